"""Panels that show a dictionary: one tile for each atom."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageDraw

from ..._core.checks import real_array
from .pictures import as_tiles
from .style import font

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


@dataclass(eq=False)
class Mosaic:
    """A grid of tiles with their indices. `mosaic` makes one."""

    tiles: np.ndarray
    title: str
    caption: str
    columns: int
    labels: list[str]
    marks: Mapping[int, str]

    def render(self, width: int, *, exact: bool = False) -> Image.Image:
        """Draw the grid `width` pixels wide."""
        count, tall, wide = self.tiles.shape[:3]
        margin, head = (2, 16) if self.labels else (8 * len(str(count)) + 4, 0)
        pitch = max(2, (width - margin) // self.columns)
        gap = 5 if pitch > 36 else 3 if pitch > 16 else 1
        across = pitch - gap
        down = max(1, round(across * tall / wide))
        rows = -(-count // self.columns)
        rise, left = head + down + gap, margin + max(0, width - margin - self.columns * pitch) // 2
        sheet = Image.new("RGB", (width, rows * rise + gap + 2), "white")
        pen = ImageDraw.Draw(sheet)

        def corner(index: int) -> tuple[int, int]:
            return left + index % self.columns * pitch, 2 + head + index // self.columns * rise

        for index, tile in enumerate(self.tiles):
            x, y = corner(index)
            pen.rectangle((x - 1, y - 1, x + across, y + down), fill=FRAME)
            sheet.paste(
                Image.fromarray(tile).resize((across, down), Image.Resampling.NEAREST), (x, y)
            )
        for index, label in enumerate(self.labels):
            x, y = corner(index)
            pen.text((x + across / 2, y - 3), label, "black", font(12 if pitch > 32 else 10), "ms")
        if not self.labels:
            for index in range(0, count, self.columns * math.ceil(14 / rise)):
                x, y = corner(index)
                pen.text((x - 5, y + down / 2), str(index), "dimgrey", font(11), "rm")
        for index, color in self.marks.items():
            x, y = corner(index)
            pen.rectangle((x - 2, y - 2, x + across + 1, y + down + 1), outline=color, width=3)
        return sheet
