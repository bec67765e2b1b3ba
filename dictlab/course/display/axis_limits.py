"""Axes that hold their data, or say where they do not.

The x limits choose the part that is shown. The y limits grow to hold the data in that part, unless
that would flatten all that lies within them, as a diverging method's errors would.
Whatever still lies outside gets arrowheads at the edge, and a label of the extreme value.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from .outlines import Outline, main_color, outline_of
from .style import BLACK

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis

# Shares of an axis's length.
SLACK = 1e-3  # less than a pixel: data on the edge, give or take rounding, are inside
AIR = 0.03  # left beyond the data when an axis grows
LEAST_STEP, MOST_STEP = 0.25, 4
SPACING = 0.03  # between arrowheads


def hold(axes: Axes, artists: Sequence[Artist], *, crop: bool) -> Outline:
    """Unless `crop`, widen the y axis to hold the data of `artists`. Return these for `mark`."""
    outline = outline_of(axes, artists)
    if crop:
        return outline
    x, y = _shares(axes, outline)
    if not ((y < -SLACK) | (y > 1 + SLACK)).any():
        return outline
    crossings = [_crossings(x, y, outline.joined, edge)[1] for edge in (0, 1)]
    heights = np.concatenate([y[(x >= -SLACK) & (x <= 1 + SLACK)], *crossings])
    heights = heights[np.isfinite(heights)]
    steps = np.array([-_step(-heights.min(initial=0)), _step(heights.max(initial=1) - 1)])
    if steps.any():
        limits, scale = np.array(axes.get_ylim()), axes.yaxis.get_transform()
        low, high = ends = scale.transform(limits)
        grown = scale.inverted().transform(ends + steps * (high - low))
        axes.set_ylim(*np.where(steps, grown, limits), auto=None)
    return outline


def mark(axes: Axes, outline: Outline) -> list[Artist]:
    """Add arrowheads and a label at each edge that has data beyond it, and return them."""
    shares = _shares(axes, outline)
    outside = (shares < -SLACK) | (shares > 1 + SLACK)
    outside[1] &= ~outside[0]  # the height of what is not shown does not matter
    marks: list[Artist] = []
    for axis in np.flatnonzero(outside.any(axis=1)).tolist():
        for edge in (0, 1):
            beyond = outside[axis] & ((shares[axis] > 0.5) == edge)
            if beyond.any():
                marks += _edge_marks(axes, outline, shares, beyond, axis, edge)
    for artist in marks:
        axes.add_artist(artist).set(clip_on=False, zorder=4.5, in_layout=False)
    return marks


def _share(axis: Axis, values: np.ndarray) -> np.ndarray:
    """Return how far along `axis` values lie, from 0 to 1; infinitely far if it cannot show one."""
    scale = axis.get_transform()
    with np.errstate(all="ignore"):
        low, high = scale.transform(axis.get_view_interval())
        places = scale.transform(values)
        if axis.get_scale() in ("log", "logit"):
            places = np.where(values <= 0, -np.inf, places)
        if axis.get_scale() == "logit":
            places = np.where(values >= 1, np.inf, places)
        return (places - low) / (high - low)


def _shares(axes: Axes, outline: Outline) -> np.ndarray:
    shares = np.array([*map(_share, (axes.xaxis, axes.yaxis), outline.points)])
    shares[:, np.isnan(shares).any(axis=0)] = np.nan
    return shares


def _step(excess: float) -> float:
    """Round up to ¼, ½, ¾, 1, 1½, 2, 3 or 4, so that a plot mostly holds still; or return 0."""
    needed = excess + AIR * (1 + excess)
    if excess <= SLACK or needed > MOST_STEP:
        return 0
    unit = max(LEAST_STEP, 2.0 ** math.floor(math.log2(needed)) / 2)
    return unit * math.ceil(needed / unit)


def _crossings(
    across: np.ndarray, along: np.ndarray, joined: np.ndarray, edge: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the segments, by their second vertex, that leave or enter by an edge, and where."""
    beyond = (across > 1 + SLACK) if edge else (across < -SLACK)
    ends = 1 + np.flatnonzero(joined[1:] & (beyond[1:] != beyond[:-1]))
    outer, inner = np.where(beyond[ends], [ends, ends - 1], [ends - 1, ends])
    with np.errstate(all="ignore"):
        part = ((edge - across[inner]) / (across[outer] - across[inner])).clip(0, 1)
        places = along[inner] + part * (along[outer] - along[inner])
    drawn = np.isfinite(places) & np.isfinite(across[outer])
    return outer[drawn], places[drawn]


def _edge_marks(
    axes: Axes, outline: Outline, shares: np.ndarray, beyond: np.ndarray, axis: int, edge: int
) -> list[Artist]:
    """Point outwards where a line crosses the edge, and level with whatever never does."""
    from matplotlib.lines import Line2D

    across, along = shares[axis], shares[1 - axis]
    vertices, places = _crossings(across, along, outline.joined, edge)
    vertices, places = vertices[beyond[vertices]], places[beyond[vertices]]
    linked = outline.joined & np.isfinite(across)  # no line is drawn to infinity
    stretches = np.cumsum(~(linked & np.roll(beyond & np.isfinite(across), 1)))
    unmarked = np.flatnonzero(beyond & ~np.isin(stretches, stretches[vertices]))
    firsts = unmarked[np.unique(stretches[unmarked], return_index=True)[1]]
    vertices, places = np.r_[vertices, firsts], np.r_[places, along[firsts]].clip(0, 1)

    values = outline.points[axis]
    rising = edge != (axes.xaxis, axes.yaxis)[axis].get_inverted()
    extreme = np.flatnonzero(beyond)[(np.argmax if rising else np.argmin)(values[beyond])]
    own = stretches[vertices] == stretches[extreme]
    label = _label(axes, values[extreme], places[own][0], axis, edge)

    order = np.argsort(~own, kind="stable")  # the labelled arrowhead is never thinned out
    kept = order[np.unique(np.round(places[order] / SPACING), return_index=True)[1]]
    by_color: dict[Any, list[float]] = {}
    for vertex, place in zip(vertices[kept], places[kept], strict=True):
        by_color.setdefault(main_color(outline.owner(vertex)), []).append(place)
    marks: list[Artist] = []
    for color, spots in by_color.items():
        x, y = (spots, [edge] * len(spots))[:: 1 if axis else -1]
        look: dict[str, Any] = {"marker": ("<>", "v^")[axis][edge], "ms": 7, "mew": 0.6}
        marks.append(Line2D(x, y, ls="", mfc=color, mec="white", transform=axes.transAxes, **look))
    return [*marks, label]


def _label(axes: Axes, value: float, place: float, axis: int, edge: int) -> Artist:
    """Write `value` just inside the axes, beside the arrowhead at `place` along the edge."""
    from matplotlib.text import Text
    from matplotlib.transforms import offset_copy

    x, y = (place, edge) if axis else (edge, place)
    right, upper = x > 0.5, y > 0.5
    shift = {"x": -6 if right else 6, "y": -5 if upper else 5}
    limit = (axes.get_xlim(), axes.get_ylim())[axis][edge]
    digits = next((n for n in range(3, 17) if f"{value:.{n}g}" != f"{limit:.{n}g}"), 17)
    text = f"{value + 0:.{max(digits, 5 * (1000 <= abs(value) < 1e5))}g}"
    return Text(
        x,
        y,
        ("" if axis else "to x = ") + text.replace("inf", "∞").replace("-", "−"),
        size=7.5,
        color=BLACK,
        ha="right" if right else "left",
        va="top" if upper else "bottom",
        bbox={"facecolor": "white", "alpha": 0.9, "linewidth": 0, "pad": 1},
        transform=offset_copy(axes.transAxes, axes.figure.figure, units="points", **shift),
    )
