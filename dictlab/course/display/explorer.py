"""Explorers: controls above panels that follow them."""

import gc
import traceback
from collections.abc import Callable
from html import escape
from importlib.resources import files
from types import FunctionType
from typing import Any

import ipywidgets as widgets
from IPython import get_ipython
from IPython.display import display

from .controls import reading, slider
from .pictures import Picture
from .plots import Canvas, Plot
from .stills import (
    Closeup,
    Panel,
    Panels,
    Rows,
    as_rows,
    closeup_place,
    panel_width,
    png,
    show,
    with_closeups,
)
from .style import PAGE


def explore(
    view: Callable[..., Panels],
    /,
    *,
    closeup: Closeup = False,
    live: bool = True,
    **controls: widgets.Widget,
) -> "Explorer":
    """Redraw the panels that `view` returns whenever a control moves. End a cell with this call.

    Parameters
    ----------
    view : function
        Takes each control's value by keyword. Returns a panel, a list of panels, or a list of
        such rows. It goes on seeing the notebook's variables as they are now, whatever later
        cells assign to the same names.
    closeup : bool, (x, y) or (x, y, side)
        Add a magnified square below each picture, and two sliders that move it.
    live : bool
        Redraw while a slider is dragged. If False, redraw when it is let go.
    **controls
        Made by `slider`, `choice` and `toggle`, or any other widgets that have a value.
    """
    explorer = Explorer(_pinned(view), controls, closeup, live)
    _succeed_earlier_runs(explorer)
    return explorer


class Explorer:
    """The widget that `explore` returns.

    Attributes
    ----------
    controls : dict
        The widgets, by the names of the view's arguments.
    error : Exception or None
        What the view raised at the current settings. It is shown in place of the panels.
    """

    def __init__(
        self, view: Callable[..., Panels], controls: dict[str, Any], closeup: Closeup, live: bool
    ) -> None:
        self.view, self.controls, self.live = view, controls, live
        self.error: Exception | None = None
        self.rows: Rows = []
        self.cards: list[list[_Card]] = []
        self.lens: list[Any] = []
        if closeup:
            x, y, self.side = closeup_place(closeup)
            self.lens = [
                slider(f"Close-up {direction}", 0.0, 1.0, 0.01, value=start, format=".0%")
                for direction, start in (("across", x), ("down", y))
            ]
        for control in controls.values():
            if control.has_trait("continuous_update") and not live:
                control.continuous_update = False
        for control in self._observed():
            control.observe(self._changed, "value")
        self.message = widgets.HTML().add_class("dictlab-error")
        self.board = widgets.VBox()
        groups = (list(controls.values()), self.lens)
        bars = [widgets.Box(group, layout={"flex_flow": "row wrap"}) for group in groups]
        self.widget = widgets.VBox([*bars, self.message, self.board]).add_class("dictlab-explorer")
        self._compute()  # a failure at the start is the cell's own error
        self._draw()

    def frame(self) -> list[tuple[str, bytes, str]]:
        """Return the title, PNG and caption of each panel as it is shown now."""
        cards = [card for row in self.cards for card in row]
        return [(c.title.value, bytes(c.image.value), c.caption.value) for c in cards]

    def close(self) -> None:
        """Stop following the controls, and let go of the view's variables and pictures."""
        for control in self._observed():
            control.unobserve(self._changed, "value")
        for card in (card for row in self.cards for card in row):
            card.image.value = b""
        self.widget.close()
        self.view, self.rows, self.cards, self.error = list, [], [], None

    def _observed(self) -> set[Any]:
        return {*self.controls.values(), *self.lens}

    def _changed(self, change: Any) -> None:
        self._update(compute=change.owner not in self.lens or self.error is not None)

    def _update(self, *, compute: bool) -> None:
        try:
            if compute:
                self._compute()
            self._draw()
        except Exception as error:  # ipywidgets would only log it
            self.error = error
            self.message.value = f"<pre>{escape(_report(error))}</pre>"
        else:
            self.error, self.message.value = None, ""
        self.board.layout.visibility = "hidden" if self.error else None

    def _compute(self) -> None:
        self.rows = as_rows(self.view(**{name: c.value for name, c in self.controls.items()}))

    def _shown(self) -> Rows:
        if not self.lens:
            return self.rows
        return with_closeups(self.rows, self.lens[0].value, self.lens[1].value, self.side)

    def _draw(self) -> None:
        rows = self._shown()
        if list(map(len, rows)) != list(map(len, self.cards)):
            self.cards = [[_Card() for _ in row] for row in rows]
            boxes = [widgets.HBox([card.box for card in cards]) for cards in self.cards]
            self.board.children = [box.add_class("dictlab-row") for box in boxes]
        for row, cards in zip(rows, self.cards, strict=True):
            titled = any(panel.title for panel in row)
            for panel, card in zip(row, cards, strict=True):
                card.draw(panel, panel_width(row, PAGE), titled)

    def _ipython_display_(self) -> None:
        style = files(__package__).joinpath("explorer.css").read_text(encoding="utf-8")
        display({"text/html": f'<style class="dictlab-style">{style}</style>'}, raw=True)
        hint = {"text/plain": "Run the lesson up to this cell to get the controls."}
        display(self.widget._repr_mimebundle_() | hint, raw=True)
        heading = "  ·  ".join(filter(None, map(reading, self.controls.values())))
        show(self._shown(), heading=heading)


class _Card:
    """The widgets of one panel. They stay on the page and only their contents change."""

    def __init__(self) -> None:
        self.title, self.caption = widgets.HTML().add_class("dictlab-title"), widgets.HTML()
        self.image, self.canvas = widgets.Image(format="png"), Canvas()
        self.box = widgets.VBox([self.title, self.image, self.caption]).add_class("dictlab-card")

    def draw(self, panel: Panel, width: int, titled: bool) -> None:
        if isinstance(panel, Plot):
            panel.canvas = self.canvas
        (self.box.add_class if isinstance(panel, Picture) else self.box.remove_class)(
            "dictlab-picture"
        )
        picture = panel.render(width)
        # Compressing a photograph takes longer than sending it; drawings shrink at little cost.
        self.image.value = png(picture, effort=0 if isinstance(panel, Picture) else 1)
        self.title.value, self.caption.value = (
            escape(panel.title or " " * titled),
            escape(panel.caption),
        )
        self.box.layout.flex = f"0 1 {width}px"


def _succeed_earlier_runs(explorer: Explorer) -> None:
    """Close the explorers that the running cell made before. They have left the page.

    IPython and ipywidgets would keep each for ever, and with it a copy of a whole photograph.
    """
    request = getattr(get_ipython(), "parent_header", {})
    if cell := request.get("metadata", {}).get("cellId"):
        run, made = _last_runs.get(cell, ("", []))
        if made and run != request["header"]["msg_id"]:
            while made:
                made.pop().close()
            gc.collect()  # a pinned view and its variables refer to each other
        _last_runs[cell] = request["header"]["msg_id"], [*made, explorer]


def _pinned(view: Callable[..., Panels]) -> Callable[..., Panels]:
    """Copy `view`, and the notebook's other functions, onto a snapshot of their variables."""
    if not isinstance(view, FunctionType):
        return view
    snapshot = dict(view.__globals__)

    def copied(old: FunctionType) -> FunctionType:
        new = FunctionType(old.__code__, snapshot, old.__name__, old.__defaults__, old.__closure__)
        new.__kwdefaults__ = old.__kwdefaults__
        return new

    for name, value in list(snapshot.items()):
        if isinstance(value, FunctionType) and value.__globals__ is view.__globals__:
            snapshot[name] = copied(value)
    return copied(view)


def _report(error: Exception) -> str:
    """Return the exception and the line of the student's cell that led to it."""
    steps = [
        step for step in traceback.extract_tb(error.__traceback__) if step.filename != __file__
    ]
    where = f"\nin {steps[0].name}, line {steps[0].lineno}: {steps[0].line}" if steps else ""
    return f"{type(error).__name__}: {error}{where}"


_last_runs: dict[str, tuple[str, list[Explorer]]] = {}  # by cell
