"""Describe rows of panels to the browser.

Pictures go as their values, so that the browser can magnify them and read them out by itself.
Tables go as text, and all else as PNG.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from PIL import ImageColor

from .canvas import Canvas
from .controls import reading
from .layout import Rows, magnifiable, panel_widths
from .panels import Panel
from .pictures import PAINT, SIGNED, TOP_LEVEL, Part, Picture, Wipe
from .plots import Plot
from .stills import png
from .style import PAGE
from .tables import Scoreboard
from .touch import Brush, Point, Tool

# A larger picture is sent averaged over blocks, and only its close-up pixel for pixel. The first is
# about what a panel covers on a dense screen; the second is a canvas that every browser allows.
MOST_PIXELS, LONGEST_SIDE = 800**2, 4096
Json = dict[str, Any]


class Sent(NamedTuple):
    """Part of a picture as the browser gets it."""

    levels: np.ndarray  # the whole, kept so that no other array gets its id
    block: int
    shape: tuple[int, ...]
    data: bytes


class Framer:
    """Turns the rows of one explorer into frames, and keeps what serves from one to the next."""

    def __init__(self) -> None:
        self._canvases: dict[int, Canvas] = defaultdict(Canvas)
        self._blobs: list[bytes] = []
        self._sent: dict[tuple[int, ...], Sent] = {}  # the layers of the last frame
        self._earlier = self._sent

    def frame(
        self,
        rows: Rows,
        tools: Mapping[str, Tool],
        closeup: tuple[float, float, int] | None,
        scale: float,
    ) -> tuple[Json, list[bytes]]:
        """Return a frame, and the arrays that it refers to by their index."""
        blobs = self._blobs = []
        self._earlier, self._sent = self._sent, {}
        panels = [panel for row in rows for panel in row]
        hosts = {name: tool.index_in(panels) for name, tool in tools.items()}
        lines, index = [], 0
        for row in rows:
            cards, lens = [], closeup if magnifiable(row) else None
            for panel, width in zip(row, panel_widths(row, PAGE), strict=True):
                own = {name: tool for name, tool in tools.items() if hosts[name] == index}
                if isinstance(panel, Picture):
                    card = self._picture(panel, width, lens, own)
                elif isinstance(panel, Scoreboard):
                    card = {"kind": "table", "rows": [list(map(str, line)) for line in panel.rows]}
                else:
                    card = self._bitmap(panel, index, width, scale)
                texts = {"title": str(panel.title), "caption": str(panel.caption)}
                cards.append(
                    card | texts | {"alt": panel.describe(), "slot": width, "tools": [*own]}
                )
                index += 1
            lines.append(cards)
            if lens:
                lines.append(list(map(_magnified, cards, magnifiable(row))))
        self._blobs, self._earlier = [], {}
        described = {name: _tool(tool) for name, tool in tools.items()}
        return {"rows": lines, "tools": described, "width": PAGE}, blobs

    def _bitmap(self, panel: Panel, index: int, width: int, scale: float) -> Json:
        if isinstance(panel, Plot):
            panel.canvas = self._canvases[index]
        image = panel.render(width, scale)
        size = [side / scale for side in image.size]
        return {"kind": "bitmap", "size": size, "blob": self._blob(png(image, effort=1))}

    def _picture(
        self,
        picture: Picture,
        width: int,
        lens: tuple[float, float, int] | None,
        tools: Mapping[str, Tool],
    ) -> Json:
        parts = [np.s_[0 : picture.shape[0], 0 : picture.shape[1]]]
        if lens and is_large(picture):
            parts.append(picture.part(lens[0], lens[1], min(lens[2], *picture.shape)))
        sides = picture.sides if isinstance(picture, Wipe) else [picture]
        masks = [tool.value for tool in tools.values() if isinstance(tool, Brush)]
        boxes = [
            [float(top), float(left), *np.broadcast_to(side, 2).tolist(), ImageColor.getrgb(color)]
            for top, left, side, color in picture.boxes
        ]
        return {
            "kind": "picture",
            "size": picture.size(width),
            "shape": picture.shape,
            "lens": lens is not None,
            "boxes": boxes,
            "images": [self._image(side, parts) for side in sides],
            "masks": [
                {"layers": self._layers(mask * np.uint16(TOP_LEVEL), parts), "paint": PAINT[:3]}
                for mask in masks
            ],
        }

    def _image(self, picture: Picture, parts: list[Part]) -> Json:
        return {
            "layers": self._layers(picture.levels, parts),
            "span": picture.span,
            "limits": picture.limits,
            "clipped": picture.clipped,
            "ramp": self._blob(SIGNED.tobytes()) if picture.signed else None,
        }

    def _layers(self, levels: np.ndarray, parts: list[Part]) -> list[Json]:
        layers = []
        for rows, columns in parts:
            key = id(levels), rows.start, rows.stop, columns.start, columns.stop
            sent = self._sent[key] = self._earlier.get(key) or _layer(levels, (rows, columns))
            place = {"top": rows.start, "left": columns.start, "block": sent.block}
            layers.append(place | {"shape": sent.shape, "blob": self._blob(sent.data)})
        return layers

    def _blob(self, data: bytes) -> int:
        self._blobs.append(data)
        return len(self._blobs) - 1


def is_large(picture: Picture) -> bool:
    """Whether the browser gets less than every pixel of `picture`."""
    return _block_side(*picture.shape) > 1


def _layer(levels: np.ndarray, part: Part) -> Sent:
    crop = levels[part]
    block = _block_side(crop.shape[0], crop.shape[1])
    means = np.atleast_3d(crop if block == 1 else _averaged(crop, block))
    return Sent(levels, block, means.shape, means.astype("<u2", copy=False).tobytes())


def _block_side(height: int, width: int) -> int:
    return math.ceil(
        max(math.sqrt(height * width / MOST_PIXELS), max(height, width) / LONGEST_SIDE)
    )


def _averaged(levels: np.ndarray, block: int) -> np.ndarray:
    """Return the means of blocks, of which those at the far edges may be smaller."""
    means = levels
    for _ in range(2):  # down the columns, then along the rows
        sums = np.zeros(means[::block].shape, np.float32)
        counts = np.zeros(len(sums), np.float32)
        for first in range(block):
            lines = means[first::block]
            sums[: len(lines)] += lines
            counts[: len(lines)] += 1
        means = (sums.T / counts).T.swapaxes(0, 1)
    return np.rint(means)


def _magnified(card: Json, picture: Picture) -> Json:
    side = min(card["slot"], picture.max_height)
    alt = f"Close-up of {card['title'] or 'the picture above'}"
    changes = {"title": "", "caption": "", "alt": alt, "size": (side, side), "boxes": []}
    return card | changes | {"magnified": True}


def _tool(tool: Tool) -> Json:
    outline = tool.outline() if isinstance(tool, Point) else None
    kind = type(tool).__name__.lower()
    return {"kind": kind, "label": tool.description, "reading": reading(tool), "outline": outline}
