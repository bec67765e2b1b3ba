"""What an explorer keeps of its notebook, and when it lets go."""

from __future__ import annotations

import dis
import functools
import gc
from collections.abc import Callable, Container, Iterator
from types import CodeType, FunctionType
from typing import Any, NamedTuple, Protocol, TextIO, TypeVar
from weakref import WeakKeyDictionary

import ipywidgets as widgets
from IPython import get_ipython

Control = TypeVar("Control")


class Run(NamedTuple):
    """One run of a cell. A front end that gives its cells no id leaves only their code to go by."""

    request: str
    cell: str | None
    code: str


class Shown(Protocol):
    """Something that a cell put on the page."""

    controls: dict[str, Any]
    board: Any

    def close(self) -> None: ...


def made_here(control: Control) -> Control:
    """Note that the running cell made `control`, so that it can go with that cell's explorer."""
    _origins[control] = _present_run()
    return control


def succeed_earlier_runs(shown: Shown) -> None:
    """Close what the running cell showed before, and the controls that it made for that.

    IPython and ipywidgets would keep each for ever, and with it perhaps a whole photograph.
    """
    if (now := _present_run()) is None:
        return
    ended = {old: run for old, run in _open.items() if _replaces(now, run, old)}
    for old in ended:
        del _open[old]
    _open[shown] = now
    in_use = {control for each in _open for control in each.controls.values()}
    for old, run in ended.items():
        own = {control for control in old.controls.values() if _origins.get(control) == run}
        old.close()
        for control in own - in_use:
            close_widget(control)
    if ended:
        gc.collect()  # a pinned view and its variables refer to each other


def close_widget(widget: Any, spare: Container[Any] = ()) -> None:
    """Close a widget with its children, layout and style, which ipywidgets leaves open."""
    if isinstance(widget, widgets.Widget) and widget not in spare:
        for part in (*getattr(widget, "children", ()), *_dress(widget)):
            close_widget(part, spare)
        widget.close()


def pinned(view: Callable[..., Any], log: TextIO) -> Callable[..., Any]:
    """Copy `view`, and the notebook's functions that it calls, onto the variables that they use.

    The copies print to `log`. Redirecting stdout would also catch a cell that runs meanwhile.
    """
    if not isinstance(view, FunctionType):
        return view
    notebook = view.__globals__
    snapshot = _Snapshot(notebook)
    if "print" not in notebook:
        snapshot["print"] = functools.partial(print, file=log)

    def copied(old: FunctionType) -> FunctionType:
        for name in _globals_in(old.__code__):
            if name in notebook and name not in snapshot:
                value = snapshot[name] = notebook[name]
                if isinstance(value, FunctionType) and value.__globals__ is notebook:
                    snapshot[name] = copied(value)
        new = FunctionType(old.__code__, snapshot, old.__name__, old.__defaults__, old.__closure__)
        new.__kwdefaults__ = old.__kwdefaults__
        return new

    return copied(view)


class _Snapshot(dict[str, Any]):
    """Some of a notebook's variables. Any other name is looked up in the notebook as it is now."""

    def __init__(self, notebook: dict[str, Any]) -> None:
        super().__init__(__name__=notebook.get("__name__"))
        self.notebook = notebook

    def __missing__(self, name: str) -> Any:
        return self.notebook[name]


def _globals_in(code: CodeType) -> Iterator[str]:
    for instruction in dis.get_instructions(code):
        if instruction.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
            yield instruction.argval
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _globals_in(inner)


def _dress(widget: Any) -> list[Any]:
    return [getattr(widget, name) for name in ("layout", "style") if widget.has_trait(name)]


def _replaces(now: Run, then: Run, shown: Shown) -> bool:
    if now.request == then.request:
        return False
    return now.cell == then.cell if now.cell else now.code == then.code or shown.board.views == 0


def _present_run() -> Run | None:
    kernel = getattr(get_ipython(), "kernel", None)
    request = kernel.get_parent() if kernel else {}
    if "code" not in request.get("content", {}):
        return None
    cell = request.get("metadata", {}).get("cellId")
    return Run(request["header"]["msg_id"], cell, request["content"]["code"])


_open: dict[Shown, Run] = {}
_origins: WeakKeyDictionary[Any, Run | None] = WeakKeyDictionary()
