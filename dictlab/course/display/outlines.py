"""Read back from matplotlib's artists where their data lie."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from .style import BLACK

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes
    from matplotlib.path import Path
    from matplotlib.transforms import Transform


class Outline(NamedTuple):
    """The vertices of all the data on some axes."""

    points: np.ndarray  # x and y in two rows; NaN where there is none
    joined: np.ndarray  # whether a line comes from the vertex before
    owners: list[Artist]
    ends: np.ndarray  # where each owner's vertices end

    def owner(self, vertex: int) -> Artist:
        return self.owners[np.searchsorted(self.ends, vertex, "right")]


class _Trace(NamedTuple):
    vertices: Any  # shape (n, 2)
    transform: Transform
    joined: np.ndarray | bool = False
    standing: bool = False  # a shape or a stem, whose baseline at 0 an axis need not reach


def outline_of(axes: Axes, artists: Sequence[Artist]) -> Outline:
    """Collect the data of `artists`. Text and endless slanted lines have none."""
    logarithmic = np.array([axes.get_xscale(), axes.get_yscale()]) == "log"
    points, joined, owners = [np.empty((0, 2))], [np.empty(0, bool)], []
    for artist in artists:
        for trace in _traces(axes, artist) if artist.get_visible() else ():
            vertices = _in_data(axes, np.array(trace.vertices, float), trace.transform)
            if not len(vertices):
                continue
            if trace.standing and logarithmic.any():
                vertices[((vertices == 0) & logarithmic).any(axis=1)] = np.nan
            elif trace.standing and min(axes.get_ylim()) > 0 and vertices[:, 1].any():
                vertices[vertices[:, 1] == 0] = np.nan
            points.append(vertices)
            joined.append(np.full(len(vertices), trace.joined))
            joined[-1][0] = False
            owners.append(artist)
    ends = np.cumsum([len(part) for part in points[1:]])
    return Outline(np.concatenate(points).T.copy(), np.concatenate(joined), owners, ends)


def main_color(artist: Any) -> Any:
    """Return an artist's main colour, made opaque."""
    from matplotlib.colors import to_hex, to_rgba_array

    for name in ("get_facecolor", "get_edgecolor", "get_color"):
        for color in to_rgba_array(getattr(artist, name, list)())[:1]:
            if color[3]:
                return to_hex(color)
    return BLACK


def _traces(axes: Axes, artist: Any) -> Iterator[_Trace]:
    from matplotlib import collections, image, lines, patches, quiver

    if isinstance(artist, lines.Line2D):
        if not isinstance(artist, lines.AxLine):
            solid = artist.get_linestyle() != "None"
            vertices = artist.get_path().vertices if solid else artist.get_xydata()
            yield _Trace(vertices, artist.get_transform(), solid)
    elif isinstance(artist, patches.Rectangle) and not artist.get_angle():
        box = artist.get_bbox()  # unlike the path, it survives an infinite height
        corners = [(box.x0, box.y0), (box.x0, box.y1), (box.x1, box.y1), (box.x1, box.y0)]
        yield _Trace(corners, artist.get_data_transform(), True, standing=True)
    elif isinstance(artist, patches.Patch):
        path = artist.get_path()
        if not isinstance(artist, patches.Polygon | patches.PathPatch):
            path = path.transformed(artist.get_patch_transform())
        yield _along([path], artist.get_data_transform())
    elif isinstance(artist, image.AxesImage):
        left, right, bottom, top = artist.get_extent()
        corners = [(left, bottom), (left, top), (right, top), (right, bottom), (left, bottom)]
        yield _Trace(corners, artist.get_transform(), True)
    elif isinstance(artist, collections.QuadMesh):
        mesh = np.asarray(artist.get_coordinates())
        rim = np.concatenate([mesh[0], mesh[:, -1], mesh[-1, ::-1], mesh[::-1, 0]])
        yield _Trace(rim, artist.get_transform(), True)
    elif isinstance(artist, collections.Collection):
        places: Any = np.ma.filled(np.ma.asarray(artist.get_offsets(), float), np.nan)
        if artist.get_offset_transform() is axes.transData or places.any():
            yield _Trace(places, axes.transData)
        else:
            yield _along(artist.get_paths(), artist.get_transform())
        if isinstance(artist, quiver.Quiver) and artist.scale_units == "xy" and artist.scale:
            arrows = np.column_stack([artist.U, artist.V]) / artist.scale
            share = {"tail": 1, "middle": 0.5, "tip": -1}[artist.pivot]
            yield _Trace(places + share * arrows, axes.transData)


def _along(paths: Sequence[Path], transform: Transform) -> _Trace:
    """Return the outlines of shapes, or the lines of a collection, as one trace."""
    from matplotlib.path import Path

    vertices = np.concatenate([np.empty((0, 2)), *(np.asarray(path.vertices) for path in paths)])
    codes, start = np.full(len(vertices) + 1, Path.LINETO), 0
    for path in paths:
        if path.codes is not None:
            codes[start : start + len(path)] = path.codes
        codes[start] = Path.MOVETO
        start += len(path)
    moves, closes = np.flatnonzero(codes == Path.MOVETO), np.flatnonzero(codes == Path.CLOSEPOLY)
    vertices[closes] = vertices[moves[np.searchsorted(moves, closes) - 1]]  # their own is a dummy
    return _Trace(vertices, transform, codes[:-1] != Path.MOVETO, standing=True)


def _in_data(axes: Axes, vertices: np.ndarray, transform: Transform) -> np.ndarray:
    """Convert to data coordinates. A line across the whole axes is put in the middle of them."""
    if transform is axes.transData:
        return vertices
    for free, spanning in enumerate((axes.get_yaxis_transform(), axes.get_xaxis_transform())):
        if transform is spanning:
            axis = (axes.xaxis, axes.yaxis)[free]
            scale = axis.get_transform()
            middle = scale.transform(axis.get_view_interval()).mean(keepdims=True)
            vertices[:, free] = scale.inverted().transform(middle)
            return vertices
    if transform.contains_branch(axes.transData):
        return (transform - axes.transData).transform(vertices)
    return vertices[:0]
