"""Controls that lie on a panel: a point to choose a place with, and a brush.

The browser only reports where it was touched, in fractions of the panel's width and height from the
top left. What that means is worked out here.
"""

from __future__ import annotations

import copy
import numbers
from collections import deque
from collections.abc import Sequence
from typing import Any

import numpy as np
import traitlets
from numpy.typing import ArrayLike
from PIL import Image, ImageDraw

from ..._core.checks import mask_array, real_number, whole_number
from .panels import Panel
from .pictures import Picture, Side
from .places import Places, places_on

UNDO_STEPS = 30


def point(
    label: str,
    value: float | tuple[float, float],
    *,
    on: int | str = 0,
    side: Side = 1,
    step: float | None = None,
) -> Point:
    """Return a control that one sets by clicking or dragging on a panel, or with the arrow keys.

    Parameters
    ----------
    label : str
    value
        Where it starts. On a picture it is the ``(top, left)`` of a square that stays inside; on a
        mosaic, an atom's index; on a plot, ``(x, y)``, or x alone.
    on : int or str
        The panel: its title, or its place among those that the view returns, counted from 0.
    side : int or (int, int)
        On a picture, the side of the square in pixels, or a rectangle's height and width.
    step : float, optional
        On a picture or a plot, the coordinates are multiples of this. With ``side=8, step=8`` one
        chooses among an image's patches.
    """
    return Point(label, value, on, side, step)


def brush(
    label: str, shape: Sequence[int], *, value: ArrayLike | None = None, on: int | str = 0
) -> Brush:
    """Return a control that one paints with on a picture. Its value is True where there is paint.

    Parameters
    ----------
    label : str
    shape : (height, width)
        Of the picture, and so of the mask. The shape of a colour image will do.
    value : array_like of bool, optional
        The paint to start with.
    on : int or str
        The picture: its title, or its place among the panels that the view returns, counted from 0.
    """
    height, width = (whole_number("each side of shape", side) for side in shape[:2])
    return Brush(label, np.zeros((height, width), bool) if value is None else value, on, shape[:2])


class Tool(traitlets.HasTraits):
    """A control on a panel. Like a widget, it has a `description` and a `value` to set."""

    value: Any = traitlets.Any()

    def __init__(self, label: str, on: int | str) -> None:
        super().__init__()
        self.description, self.on = label, on

    def index_in(self, panels: Sequence[Panel]) -> int:
        """Return the index of the panel that it lies on."""
        titles = [panel.title for panel in panels]
        if self.on in titles:
            return titles.index(str(self.on))
        if isinstance(self.on, numbers.Integral) and -len(panels) <= self.on < len(panels):
            return int(self.on) % len(panels)
        raise ValueError(f"{self.description!r} is on={self.on!r}, but the panels are {titles}")

    def attach(self, panel: Panel, width: int) -> None:
        """Lie on `panel` from now on, and fit the value to it."""
        raise NotImplementedError

    def shown_on(self, panel: Panel) -> Panel:
        """Return a copy of `panel` that shows the value, for a still picture."""
        raise NotImplementedError

    def reading(self) -> str:
        """Return the value as text."""
        raise NotImplementedError

    def act(self, verb: str, **details: Any) -> None:
        """Do what the browser reports."""
        raise NotImplementedError


class Point(Tool):
    """What `point` returns."""

    def __init__(
        self, label: str, value: Any, on: int | str, side: Side, step: float | None
    ) -> None:
        super().__init__(label, on)
        self.side = tuple(whole_number("side", length) for length in np.broadcast_to(side, 2))
        if step is not None:
            real_number("step", step, np.finfo(float).tiny)
        self.step = step  # a whole step gives whole values
        self.places: Places | None = None
        self._drag: object = None
        self.value = value

    @traitlets.validate("value")
    def _allowed(self, proposal: Any) -> Any:
        value = np.asarray(proposal.value)
        if value.shape not in ((), (2,)) or value.dtype.kind not in "iuf":
            raise TypeError(f"a point is a number or a pair of numbers, got {proposal.value!r}")
        if not np.isfinite(value).all():
            raise ValueError(f"a point must be finite, got {proposal.value!r}")
        plain = tuple(value.tolist()) if value.ndim else value.item()
        return self.places.nearest(plain) if self.places else plain

    def attach(self, panel: Panel, width: int) -> None:
        self.places = places_on(panel, width, self.value, self.side, self.step)
        self.value = self.value

    def shown_on(self, panel: Panel) -> Panel:
        return self._places.marked(panel, self.value)

    def reading(self) -> str:
        return self._places.reading(self.value)

    def outline(self) -> list[float]:
        """Return the left, top, width and height of its marker, in fractions of the panel."""
        return [float(number) for number in self._places.outline(self.value)]

    def act(self, verb: str, **details: Any) -> None:
        # A whole drag is read against the axes at its start: they may follow the point outwards.
        drag = details.get("drag")
        if drag is None or drag != self._drag:
            self._drag, self._grabbed = drag, self._places
        go = self._grabbed.at if verb == "place" else self._grabbed.beside
        self.value = go(self.value, details["x"], details["y"])

    @property
    def _places(self) -> Places:
        if self.places is None:
            raise RuntimeError("this point is not part of an explorer")
        return self.places


class Brush(Tool):
    """What `brush` returns."""

    def __init__(self, label: str, value: ArrayLike, on: int | str, shape: Sequence[int]) -> None:
        super().__init__(label, on)
        self.shape = int(shape[0]), int(shape[1])
        self._history: deque[np.ndarray] = deque(maxlen=UNDO_STEPS)
        self.value = value

    @traitlets.validate("value")
    def _allowed(self, proposal: Any) -> np.ndarray:
        mask = mask_array("a brush's value", proposal.value, self.shape).copy()
        mask.flags.writeable = False  # a change in place would reach no picture
        return mask

    def attach(self, panel: Panel, width: int) -> None:
        if not isinstance(panel, Picture) or panel.shape != self.shape:
            wanted = f"a picture of {self.shape[1]} × {self.shape[0]} pixels"
            raise ValueError(f"{self.description!r} needs {wanted}, got: {panel.describe()}")

    def shown_on(self, panel: Any) -> Panel:
        painted = copy.copy(panel)
        painted.paint = self.value
        return painted

    def reading(self) -> str:
        return f"{np.count_nonzero(self.value):,} pixels"

    def act(self, verb: str, **details: Any) -> None:
        if verb == "undo":
            now = self.value  # an interrupt may have taken the last stroke back already
            while self._history and np.array_equal(self.value, now):
                bits = np.unpackbits(self._history.pop(), count=now.size)
                self.value = bits.reshape(self.shape) > 0
            return
        mask = self._stroked(**details) if verb == "stroke" else np.zeros(self.shape, bool)
        if not np.array_equal(mask, self.value):
            self._history.append(np.packbits(self.value))
            self.value = mask

    def _stroked(self, points: list[list[float]], size: int, erase: bool) -> np.ndarray:
        """Return the mask after a stroke `size` pixels wide, with round ends."""
        sheet = Image.fromarray(self.value)
        pen, radius = ImageDraw.Draw(sheet), (size - 1) / 2
        path = np.floor(np.multiply(points, self.shape[::-1]))
        pen.line(path.ravel().tolist(), not erase, width=size)
        pen.point(path.ravel().tolist(), not erase)  # Pillow leaves out a circle of one pixel
        for x, y in path:
            pen.ellipse((x - radius, y - radius, x + radius, y + radius), not erase)
        return np.asarray(sheet.convert("L")) > 0
