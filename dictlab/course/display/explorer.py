"""Explorers: controls above panels that follow them."""

from __future__ import annotations

import copy
import io
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import ipywidgets as widgets
import numpy as np

from ..._core.checks import real_number
from .board import Board
from .cells import pinned, succeed_earlier_runs
from .controls import reading, type_into
from .frames import Framer, is_large
from .layout import (
    Closeup,
    Panels,
    Rows,
    as_rows,
    closeup_place,
    magnifiable,
    with_closeups,
    with_widths,
)
from .pictures import Wipe
from .saving import figure_bytes, save_figure
from .stills import display_still, png
from .style import PAGE
from .touch import Tool

MOST_PRINTED = 20_000  # characters
INTERRUPTED = "Interrupted. The controls are back at the settings of these panels."


def explore(
    view: Callable[..., Panels],
    /,
    *,
    closeup: Closeup = False,
    live: bool = True,
    **controls: widgets.Widget | Tool,
) -> Explorer:
    """Redraw the panels that `view` returns whenever a control moves. End a cell with this call.

    Parameters
    ----------
    view : function
        Takes each control's value by keyword. Returns a panel or a matplotlib figure, a list of
        them, or a list of such rows. It goes on seeing the notebook's variables as they are now,
        whatever later cells assign to the same names.
    closeup : bool, (x, y) or (x, y, side)
        Add a magnified square below each picture, which one can drag and resize.
    live : bool
        Redraw while a slider or a point is dragged. If False, redraw when it is let go.
    **controls
        Made by `slider`, `choice`, `toggle`, `point` and `brush`, or any widgets that have a value.
    """
    __tracebackhide__ = True  # IPython then goes straight from the cell to the view
    explorer = Explorer(view, controls, closeup, live)
    succeed_earlier_runs(explorer)
    return explorer


class ViewError(TypeError):
    """A view does not fit its controls, or returns something that is not a panel."""

    def _render_traceback_(self) -> list[str]:  # no line that IPython could show is at fault
        return [f"{type(self).__name__}: {self}"]


class Explorer:
    """What `explore` returns.

    Attributes
    ----------
    controls : dict
        The controls, by the names of the view's arguments. Set their `value` to move them.
    rows : list of lists of panels
        What the view returned last.
    error : Exception or None
        What the view raised at the current settings. It is shown over the faded panels.
    """

    def __init__(
        self, view: Callable[..., Panels], controls: dict[str, Any], closeup: Closeup, live: bool
    ) -> None:
        __tracebackhide__ = True
        for name, control in controls.items():
            if not (isinstance(control, widgets.Widget | Tool) and control.has_trait("value")):
                raise ViewError(
                    f"{name} must be a control such as slider(...), got {control!r:.40}"
                )
        self._log = io.StringIO()
        self.view, self.controls, self.live = pinned(view, self._log), controls, live
        self.rows: Rows = []
        self.error: Exception | None = None
        self._tools = {name: tool for name, tool in controls.items() if isinstance(tool, Tool)}
        self._widgets = [control for control in controls.values() if not isinstance(control, Tool)]
        self._magnifies, self._framer = bool(closeup), Framer()
        self._held = self._moved = False
        place = closeup_place(closeup or True)

        try:
            self._compute()
        except BaseException:  # a failure at the start is the cell's own error
            print(self._log.getvalue(), end="")
            raise
        frame = self._frame(place, scale=1)
        self._drawn = self._settings()
        self.board = Board(self._widgets)
        self.board.closeup = list(place)
        self.board.put(*frame)
        self._settle()

        for control in dict.fromkeys(controls.values()):
            if control.has_trait("continuous_update") and not live:
                control.continuous_update = False
            control.observe(self._control_moved, _leading_trait(control))
        self.board.observe(self._board_changed, ["closeup", "scale"])
        self.board.on_msg(self._received)

    @property
    def closeup(self) -> tuple[float, float, int] | None:
        """The close-up's x and y, from 0 to 1, and its side in pixels. Set it to move it."""
        return tuple(self.board.closeup) if self._magnifies else None

    @closeup.setter
    def closeup(self, place: Closeup) -> None:
        self._magnifies = bool(place)
        with self._as_one_move():
            self.board.closeup = list(closeup_place(place or True))
        self._update(compute=False)

    @property
    def wipe(self) -> float:
        """Where the line of a `Wipe` stands, from 0 to 1. Set it to move it."""
        return self.board.wipe

    @wipe.setter
    def wipe(self, position: float) -> None:
        self.board.wipe = real_number("wipe", position, 0, 1)

    def save(self, path: str | Path, *, width: int | None = None) -> None:
        """Write the panels and the controls' readings to a file: see `save_figure`."""
        save_figure(path, *self._shown(), width=width, heading=self._heading())

    def frame(self) -> list[tuple[str, bytes, str]]:
        """Return the title, PNG and caption of each panel as it is shown now."""
        return [
            (panel.title, png(panel.render(width), effort=0), panel.caption)
            for panel, width in with_widths(self._shown(), PAGE)
        ]

    def close(self) -> None:
        """Leave the page, and let go of the controls, the view's variables and the pictures."""
        for control in dict.fromkeys(self.controls.values()):
            control.unobserve(self._control_moved, _leading_trait(control))
        self.board.put({"rows": [], "tools": {}}, [])
        self.board.take_down()
        self.view, self.rows, self.error, self._framer = list, [], None, Framer()
        self.controls, self._tools, self._widgets, self._drawn = {}, {}, [], {}

    def _settings(self) -> dict[str, Any]:
        return {name: control.value for name, control in self.controls.items()}

    def _compute(self) -> None:
        """Run the view; and again if its panels have no room for a point where it was."""
        __tracebackhide__ = True
        for _ in range(2):
            settings = self._settings()
            self._log.truncate(self._log.seek(0))
            returned = self.view(**settings)
            if returned is None:
                raise ViewError("the view returned nothing: end it with `return` and its panels")
            try:
                rows = as_rows(returned)
                places = with_widths(rows, PAGE)
                for tool in self._tools.values():
                    tool.attach(*places[tool.index_in([panel for panel, _ in places])])
            except (TypeError, ValueError) as error:
                raise ViewError(str(error)) from None
            self.rows = rows
            if all(np.array_equal(settings[name], t.value) for name, t in self._tools.items()):
                break

    def _frame(self, closeup: Any, scale: float) -> tuple[dict[str, Any], list[bytes]]:
        lens = closeup if self._magnifies else None
        frame, blobs = self._framer.frame(self.rows, self._tools, lens, scale)
        return frame | {"live": self.live}, blobs

    def _update(self, *, compute: bool) -> None:
        """Bring the panels to the controls or, if that is interrupted, the controls back."""
        if self.error and not compute:
            return
        rows, notice = self.rows, {}
        with self.board.hold_sync(), self._as_one_move():
            try:
                if compute:
                    self._compute()
                self.board.put(*self._frame(self.board.closeup, self.board.scale))
                self._drawn, self.error = self._settings(), None
            except Exception as error:  # ipywidgets would only log it
                self.error, notice = error, {"text": _report(error), "void": True}
            except KeyboardInterrupt:
                self.rows, self.error, notice = rows, None, {"text": INTERRUPTED}
                for name, value in self._drawn.items():
                    self.controls[name].value = value
            self.board.notice = notice
            self._settle()

    def _settle(self) -> None:
        self.board.printed = self._log.getvalue()[-MOST_PRINTED:].rstrip()
        traits = {control: _leading_trait(control) for control in self._widgets}
        self.board.settled = {
            control.model_id: [trait, getattr(control, trait)]
            for control, trait in traits.items()
            if trait in control.keys and isinstance(getattr(control, trait), int | float | str)
        }

    @contextmanager
    def _as_one_move(self) -> Iterator[None]:
        """Within this, a change redraws nothing, and only sets `_moved`."""
        self._held, self._moved = True, False
        try:
            yield
        finally:
            self._held = False

    def _control_moved(self, _: Any) -> None:
        self._moved = True
        if not self._held:
            self._update(compute=True)

    def _board_changed(self, change: Any) -> None:
        if change.name == "closeup":
            needed = any(is_large(picture) for row in self.rows for picture in magnifiable(row))
        else:
            needed = any(c["kind"] == "bitmap" for row in self.board.frame["rows"] for c in row)
        if needed and not self._held:
            self._update(compute=False)

    def _received(self, _: Board, message: dict[str, Any], __: Any) -> None:
        """Do what was done in the browser since the last answer, and redraw once."""
        if not message:  # the browser only tries whether the kernel is there
            return
        refusal = None
        with self.board.hold_sync():
            self.board.answered = message["id"]
            with self._as_one_move():
                for action in message["actions"]:
                    try:
                        self._act(**action)
                    except Exception as error:  # ipywidgets would only log it
                        refusal = str(error)
            if self._moved:
                self._update(compute=True)
            if refusal and not self.error:
                self.board.notice = {"text": refusal, "about": message["id"]}

    def _act(self, verb: str, target: str, **details: Any) -> None:
        if verb == "type":
            type_into(next(c for c in self._widgets if c.model_id == target), details["text"])
        elif verb == "save":
            file = figure_bytes(self._shown(), details["format"], heading=self._heading())
            self.board.send({"target": target, "format": details["format"]}, [file])
        else:
            self._tools[target].act(verb, **details)

    def _shown(self) -> Rows:
        """Return the rows with all that the browser draws over them."""
        if self.error:
            raise RuntimeError("the view fails at the present settings") from self.error
        panels = [panel for row in self.rows for panel in row]
        for tool in self._tools.values():
            index = tool.index_in(panels)
            panels[index] = tool.shown_on(panels[index])
        for index, panel in enumerate(panels):
            if isinstance(panel, Wipe):
                panels[index] = wipe = copy.copy(panel)
                wipe.position = self.wipe
        remaining = iter(panels)
        rows = [[next(remaining) for _ in row] for row in self.rows]
        return with_closeups(rows, *self.closeup) if self.closeup else rows

    def _heading(self) -> str:
        return "  ·  ".join(filter(None, map(reading, self.controls.values(), self.controls)))

    def _ipython_display_(self) -> None:
        shown = self.rows and not self.error
        self.board.show(display_still(self._shown(), PAGE, self._heading()) if shown else [])


def _leading_trait(control: Any) -> str:
    """The browser sets a list's index, and its value follows."""
    return "index" if control.has_trait("index") else "value"


def _report(error: Exception) -> str:
    """Return the exception and the line of the student's cell that led to it."""
    stack = traceback.extract_tb(error.__traceback__)
    steps = [step for step in stack if Path(step.filename).parent != Path(__file__).parent]
    where = f"\nin {steps[0].name}, line {steps[0].lineno}: {steps[0].line}" if steps else ""
    return f"{type(error).__name__}: {error}{where}"
