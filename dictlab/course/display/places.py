"""The places that a point can take on a picture, a mosaic and a plot."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from .mosaics import Mosaic
from .panels import Panel
from .pictures import Picture
from .plots import Plot
from .style import BLACK, ORANGE

KEY_STEP = 0.01  # of a plot's axis, if the point has no step of its own


class Places(Protocol):
    """Positions are in fractions of the panel's width and height, from the top left."""

    def nearest(self, value: Any) -> Any:
        """Return the nearest value that is allowed."""

    def at(self, value: Any, x: float, y: float) -> Any:
        """Return the value that takes the place of `value` on a click at this position."""

    def beside(self, value: Any, across: int, down: int) -> Any:
        """Return the value so many presses of the arrow keys away."""

    def outline(self, value: Any) -> Sequence[float]:
        """Return the left, top, width and height of the marker."""

    def marked(self, panel: Any, value: Any) -> Panel:
        """Return a copy of the panel with the marker drawn in."""

    def reading(self, value: Any) -> str:
        """Return the value as text."""


def places_on(
    panel: Panel, width: int, value: Any, side: Sequence[int], step: float | None
) -> Places:
    """Return the places on `panel` for a point that is like `value`."""
    pair = isinstance(value, tuple)
    if isinstance(panel, Picture) and pair:
        return _Squares(np.array(panel.shape), np.minimum(side, panel.shape), round(step or 1) or 1)
    if isinstance(panel, Mosaic) and not pair:
        return _Tiles(panel.rectangles(width), panel.columns)
    if isinstance(panel, Plot):
        return _Coordinates(panel, step)
    raise TypeError(
        "a point is (top, left) on a picture, an index on a mosaic, and x or (x, y) on a plot; "
        f"got {value!r} on a {type(panel).__name__}"
    )


@dataclass
class _Squares:
    shape: np.ndarray
    side: np.ndarray
    step: int

    def nearest(self, value: Any) -> tuple[int, ...]:
        if np.shape(value) != (2,):
            raise TypeError(f"a point on a picture is (top, left), got {value!r}")
        last = (self.shape - self.side) // self.step
        steps = np.floor(np.divide(value, self.step) + 0.5).clip(0, last)
        return tuple((self.step * steps.astype(int)).tolist())

    def at(self, value: Any, x: float, y: float) -> tuple[int, ...]:
        return self.nearest(self.shape * (y, x) - self.side / 2)

    def beside(self, value: Any, across: int, down: int) -> tuple[int, ...]:
        stride = np.maximum(1, self.side // (8 * self.step)) * self.step  # an eighth of a crop
        return self.nearest(value + stride * (down, across))

    def outline(self, value: Any) -> Sequence[float]:
        return *(value / self.shape)[::-1], *(self.side / self.shape)[::-1]

    def marked(self, panel: Picture, value: Any) -> Panel:
        return panel.outlined(value[0], value[1], (self.side[0], self.side[1]))

    def reading(self, value: Any) -> str:
        return f"row {value[0]}, column {value[1]}"


@dataclass
class _Tiles:
    rectangles: np.ndarray
    columns: int

    def nearest(self, value: Any) -> int:
        if np.ndim(value):
            raise TypeError(f"a point on a mosaic is an index, got {value!r}")
        return min(max(round(value), 0), len(self.rectangles) - 1)

    def at(self, value: Any, x: float, y: float) -> int:
        centres = self.rectangles[:, :2] + self.rectangles[:, 2:] / 2
        return int(np.linalg.norm(centres - (x, y), axis=1).argmin())

    def beside(self, value: Any, across: int, down: int) -> int:
        rows = np.clip(
            down, -(value // self.columns), (len(self.rectangles) - 1 - value) // self.columns
        )
        return self.nearest(value + across + self.columns * rows)

    def outline(self, value: Any) -> Sequence[float]:
        return self.rectangles[value]

    def marked(self, panel: Mosaic, value: Any) -> Panel:
        marked = copy.copy(panel)
        marked.marks = {**panel.marks, value: ORANGE}
        return marked

    def reading(self, value: Any) -> str:
        return str(value)


@dataclass
class _Coordinates:
    plot: Plot
    step: float | None

    def nearest(self, value: Any) -> Any:
        if self.step is None:
            return value
        steps = (round(number / self.step) for number in np.ravel(value).tolist())
        return _like(value, [round(count * self.step, 12) for count in steps])

    def at(self, value: Any, x: float, y: float) -> Any:
        left, top, width, height = self.plot.box()
        low, high = np.sort(
            [self.plot.to_data(left, top), self.plot.to_data(left + width, top + height)], axis=0
        )
        if self.step:  # so that rounding does not take it off the axes
            low = np.ceil(low / self.step - 1e-9) * self.step
            high = np.floor(high / self.step + 1e-9) * self.step
        return _like(value, np.clip(self.plot.to_data(x, y), low, high).tolist())

    def beside(self, value: Any, across: int, down: int) -> Any:
        here, keys = np.array(self._pair(value)), np.array([across, down])
        size = np.array(self.plot.box()[2:])
        there = self.plot.to_picture(*here) + KEY_STEP * size * keys
        if self.step:
            way = np.sign(self.plot.to_data(*there) - here)
            there = self.plot.to_picture(*(here + way * np.abs(keys) * self.step))
        return self.at(value, *there)

    def outline(self, value: Any) -> Sequence[float]:
        x, y = self.plot.to_picture(*self._pair(value))
        _, top, _, height = self.plot.box()
        return (x, y, 0, 0) if isinstance(value, tuple) else (x, top, 0, height)

    def marked(self, panel: Plot, value: Any) -> Panel:
        if isinstance(value, tuple):
            return copy.copy(panel).plot(*value, "o", color=ORANGE, mec=BLACK, markersize=9)
        return copy.copy(panel).axvline(value, color=ORANGE, linestyle="--", linewidth=1)

    def reading(self, value: Any) -> str:
        return ", ".join(f"{number:.4g}" for number in np.ravel(value))

    def _pair(self, value: Any) -> tuple[float, ...]:
        """Give a lone x the height of the middle of the axes."""
        left, top, _, height = self.plot.box()
        middle = self.plot.to_data(left, top + height / 2)[1]
        return value if isinstance(value, tuple) else (value, middle)


def _like(value: Any, numbers: list[float]) -> Any:
    return tuple(numbers) if isinstance(value, tuple) else numbers[0]
