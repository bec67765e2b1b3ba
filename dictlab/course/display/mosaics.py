"""Panels that show a dictionary: one tile for each atom."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageDraw

from ..._core.checks import real_array
from .lettering import Text, set_type, write
from .panels import Panel
from .pictures import as_tiles
from .style import DPI

if TYPE_CHECKING:
    from matplotlib.axes import Axes

FRAME = "#8FA9C2"  # not a grey, so that a tile of any shade has an edge


def mosaic(
    atoms: ArrayLike,
    title: str = "",
    caption: str = "",
    *,
    columns: int | None = None,
    labels: Sequence[object] | bool = False,
    marks: Mapping[int, str] | None = None,
    shape: tuple[int, int] | None = None,
    limits: tuple[float, float] | None = None,
) -> Mosaic:
    """Return a panel that shows each column of `atoms` as a tile.

    Parameters
    ----------
    atoms : array_like, shape (n, n_atoms)
    title, caption : str
    columns : int, optional
        Tiles in a row. By default the mosaic is about square.
    labels : bool or sequence
        Text above each tile, or True for its index. Without labels, each row shows its first index.
    marks : mapping from index to colour, optional
        Tiles to outline.
    shape : (int, int), optional
        The shape of a tile, if it is not square.
    limits : (float, float), optional
        Black and white for all tiles. By default each is stretched by itself: zero is mid-grey,
        or black if no atom has a negative entry.
    """
    atoms = real_array("atoms", atoms, (2,))
    if limits is None:
        peaks = np.abs(atoms).max(axis=0)
        atoms, limits = atoms / np.where(peaks > 0, peaks, 1), (-1 if atoms.min() < 0 else 0, 1)
    tiles = atoms.T.reshape(-1, *shape) if shape else as_tiles(atoms, "atoms")
    levels = np.clip((tiles - limits[0]) / (limits[1] - limits[0]), 0, 1)
    texts = (range(len(tiles)) if labels else ()) if isinstance(labels, bool) else labels
    columns = columns or math.ceil(math.sqrt(len(tiles)))
    pixels = np.rint(255 * levels).astype(np.uint8)
    return Mosaic(pixels, title, caption, columns, [str(text) for text in texts], marks or {})


class _Grid(NamedTuple):
    """A mosaic's layout, in pixels."""

    height: float
    tiles: np.ndarray  # the left, top, right and bottom of each
    texts: list[Text]


@dataclass(eq=False)
class Mosaic(Panel):
    """A grid of tiles with their indices. `mosaic` makes one."""

    tiles: np.ndarray
    title: str
    caption: str
    columns: int
    labels: list[str]
    marks: Mapping[int, str]

    def render(self, width: int, scale: float = 1) -> Image.Image:
        """Lay the grid out `width` pixels wide, and draw it `scale` times as large."""
        grid = self._grid(width)
        sheet = Image.new("RGB", (round(width * scale), round(grid.height * scale)), "white")
        pen, line = ImageDraw.Draw(sheet), max(1, round(scale))
        boxes = np.rint(grid.tiles * scale).astype(int)
        boxes[:, 2:] = np.maximum(boxes[:, 2:], boxes[:, :2] + 1)
        for left, top, right, bottom in boxes.tolist():
            pen.rectangle((left - line, top - line, right + line - 1, bottom + line - 1), FRAME)
        for tile, (left, top, right, bottom) in zip(self.tiles, boxes.tolist(), strict=True):
            size = right - left, bottom - top
            sheet.paste(Image.fromarray(tile).resize(size, Image.Resampling.NEAREST), (left, top))
        write(sheet, grid.texts, scale)
        out = max(1, round(2 * scale))
        for index, color in self.marks.items():
            corners = boxes[index] + [-out, -out, out - 1, out - 1]
            pen.rectangle(corners.tolist(), outline=color, width=out + line)
        return sheet

    def draw(self, axes: Axes) -> None:
        """Draw the grid on matplotlib's `axes`."""
        from matplotlib.patches import Rectangle

        width, height = np.array(axes.bbox.size) * DPI / axes.figure.dpi
        grid = self._grid(side := round(width))
        if grid.height > height + 1:  # lay it out for the width that it will really get
            grid = self._grid(side := max(60, round(width * height / grid.height)))
        zoom = math.ceil(64 / max(self.tiles.shape[1:3]))  # some viewers blur what they enlarge
        for index, (left, top, right, bottom) in enumerate(grid.tiles):
            pixels = self.tiles[index].repeat(zoom, axis=0).repeat(zoom, axis=1)
            place = left, right, bottom, top
            axes.imshow(
                pixels, "gray", vmin=0, vmax=255, interpolation="none", origin="upper", extent=place
            )
            frame = Rectangle((left - 1, top - 1), right - left + 2, bottom - top + 2)
            axes.add_artist(frame).set(facecolor=FRAME, linewidth=0, zorder=-1)
        for index, color in self.marks.items():
            left, top, right, bottom = grid.tiles[index]
            outline = Rectangle((left, top), right - left, bottom - top, fill=False, clip_on=False)
            axes.add_artist(outline).set(edgecolor=color, linewidth=3 * 72 / DPI)
        set_type(axes, grid.texts, side, grid.height)

    def describe(self) -> str:
        """Say how many atoms there are."""
        return f"Mosaic of {len(self.tiles)} atom{'s' * (len(self.tiles) != 1)}"

    def rectangles(self, width: int) -> np.ndarray:
        """Return each tile's left, top, width and height, as fractions of the rendered image."""
        height, tiles, _ = self._grid(width)
        return np.hstack([tiles[:, :2], tiles[:, 2:] - tiles[:, :2]]) / np.tile([width, height], 2)

    def _grid(self, width: int) -> _Grid:
        count, tall, wide = self.tiles.shape[:3]
        margin, head = (2, 16) if self.labels else (8 * len(str(count)) + 4, 0)
        share = max(1, width - margin) / self.columns
        pitch = math.floor(share) if share >= 2 else share
        gap = 5 if pitch > 36 else 3 if pitch > 16 else min(1, pitch / 2)
        across = pitch - gap
        down = max(1, round(across * tall / wide))
        rise, left = head + down + gap, margin + max(0, width - margin - self.columns * pitch) // 2
        row, column = np.divmod(np.arange(count), self.columns)
        x, y = left + column * pitch, 2 + head + row * rise
        if self.labels:
            size = 12 if pitch > 32 else 10
            places = zip(self.labels, x + across / 2, y - 3, strict=False)
            texts = [Text(*place, size) for place in places]
        else:
            texts = [
                Text(str(k), x[k] - 5, y[k] + down / 2 + 4, 11, color="dimgrey", align="right")
                for k in range(0, count, self.columns * math.ceil(14 / rise))
            ]
        height = math.ceil((row[-1] + 1) * rise + gap + 2)
        return _Grid(height, np.column_stack([x, y, x + across, y + down]), texts)
