"""The widget that carries an explorer's panels to the browser, where `browser/` takes over."""

from __future__ import annotations

from collections.abc import Sequence
from html import escape
from importlib.resources import files
from typing import Any

import anywidget
import ipywidgets as widgets
import traitlets
from IPython.display import display

from .cells import close_widget

HINT = "Run the lesson up to this cell to get the controls."
WIDGET = "application/vnd.jupyter.widget-view+json"
SCRIPTS = ("elements.js", "pixels.js", "tools.js", "brush.js", "cards.js", "page.js", "board.js")


def _read(name: str) -> str:
    return files(__package__).joinpath("browser", name).read_text(encoding="utf-8")


class Board(anywidget.AnyWidget):
    """Panels under a bar of controls. The scripts of the board also look after those controls.

    Attributes
    ----------
    page : widget
        The controls and the board together.
    frame : dict
        What to show: see `frames`. Its arrays stand in the traits ``blob0``, ``blob1`` and so on,
        so that only those that have changed are sent.
    settled : dict
        For each control's id, a trait and the value of it that the kernel has dealt with. While a
        control is at another value, the browser shows that work is going on.
    answered : str
        The same for clicks, strokes and typed values: the id of the last message dealt with.
    notice : dict
        A ``text`` to show over the panels, and whether they are ``void``.
    printed : str
        What the view printed when it last ran.
    stills : list
        The outputs that the board stands in for: the size of each picture, or None for a table.
    closeup, wipe, scale
        Set by the browser: the close-up's x, y and side; the place of a wipe's line; and how many
        of the screen's pixels there are to one of the layout's.
    views : int or None
        How many times the board is on the page, or None if it has never been there.
    """

    _esm = "\n".join(map(_read, SCRIPTS))  # a module made in the browser cannot import its siblings
    _css = _read("board.css")

    frame: Any = traitlets.Dict({"rows": [], "tools": []}).tag(sync=True)
    settled: Any = traitlets.Dict().tag(sync=True)
    answered = traitlets.Unicode().tag(sync=True)
    notice: Any = traitlets.Dict().tag(sync=True)
    printed = traitlets.Unicode().tag(sync=True)
    stills: Any = traitlets.List().tag(sync=True)
    closeup: Any = traitlets.List([0.5, 0.5, 1]).tag(sync=True)
    wipe = traitlets.Float(0.5).tag(sync=True)
    scale = traitlets.Float(1).tag(sync=True)
    views = traitlets.Int(None, allow_none=True).tag(sync=True)

    def __init__(self, controls: Sequence[Any]) -> None:
        super().__init__()
        for control in controls:
            if hasattr(control, "readout"):
                control.add_class(f"dictlab-slider-{control.model_id}")
        self.bar = widgets.Box(controls, _dom_classes=["dictlab-controls"])
        self.page = widgets.VBox([self.bar, self], _dom_classes=["dictlab-explorer"])
        self._blobs = 0

    def put(self, frame: dict[str, Any], blobs: Sequence[bytes]) -> None:
        """Replace the frame and its arrays, in one message."""
        if new := range(self._blobs, len(blobs)):
            self.add_traits(**{f"blob{k}": traitlets.Bytes().tag(sync=True) for k in new})
            self._blobs = len(blobs)
        with self.hold_sync():
            for k in range(self._blobs):
                setattr(self, f"blob{k}", blobs[k] if k < len(blobs) else b"")
            self.frame = frame

    def show(self, stills: Sequence[tuple[int, int] | None] = ()) -> None:
        """Display the page below its `stills` and a hint, which it hides while it works."""
        self.stills = list(stills)
        printed = f"<pre>{escape(self.printed)}</pre>" if self.printed else ""
        html = f'<div class="dictlab-hint">{printed}<i>{HINT}</i></div>'
        display({"text/html": html, "text/plain": f"{HINT}\n{self.printed}".strip()}, raw=True)
        view = {"version_major": 2, "version_minor": 0, "model_id": self.page.model_id}
        display({WIDGET: view}, raw=True)

    def take_down(self) -> None:
        """Close every widget but the controls."""
        close_widget(self.page, spare=self.bar.children)
