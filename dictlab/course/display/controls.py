"""The controls of an explorer: ordinary ipywidgets with room for their labels."""

from collections.abc import Iterable
from typing import Any

import ipywidgets as widgets


def slider(
    label: str,
    *steps: Any,
    value: Any = None,
    format: str | None = None,
) -> widgets.Widget:
    """Return a slider over a range, or over listed values.

    Parameters
    ----------
    label : str
    *steps
        ``low, high`` or ``low, high, step``, as in ``slider("Atoms", 1, 16)``; or one sequence,
        as in ``slider("Noise level", [0, 0.01, 0.05, 0.2])``.
    value : optional
        Where it starts: at the low end by default.
    format : str, optional
        How the value reads, such as ".2f" or ".0%".
    """
    if len(steps) == 1:
        options = [(f"{option:{format or 'g'}}", option) for option in steps[0]]
        start = options[0][1] if value is None else value
        return widgets.SelectionSlider(options=options, value=start, **_labelled(label))
    low, high, *step = steps
    whole = all(isinstance(number, int) for number in steps)
    return (widgets.IntSlider if whole else widgets.FloatSlider)(
        low if value is None else value,
        min=low,
        max=high,
        step=step[0] if step else 1 if whole else (high - low) / 100,
        readout_format=format or ("d" if whole else ".2f"),
        **_labelled(label),
    )


def choice(label: str, options: Iterable[Any], *, value: Any = None) -> widgets.Widget:
    """Return a drop-down list of names or numbers. A dict offers its keys."""
    options = list(options)
    start = options[0] if value is None else value
    menu = widgets.Dropdown(options=options, value=start, **_labelled(label))
    if max(len(str(option)) for option in options) > 32:
        menu.layout.width = "520px"
    return menu


def toggle(label: str, *, value: bool = False) -> widgets.Widget:
    """Return a check box."""
    return widgets.Checkbox(value, **_labelled(label))


def reading(control: Any) -> str:
    """Return a control's label and value as text."""
    if isinstance(control, widgets.SelectionSlider | widgets.Dropdown):
        option = control.options[control.index]
        return f"{control.description}: {option[0] if isinstance(option, tuple) else option}"
    if hasattr(control, "readout_format"):
        return f"{control.description}: {control.value:{control.readout_format}}"
    if isinstance(control, widgets.Checkbox):
        return f"{control.description}: {'on' if control.value else 'off'}"
    return ""


def _labelled(label: str) -> dict[str, Any]:
    return {
        "description": label,
        "style": {"description_width": "132px"},
        "layout": {"width": "400px", "max_width": "98%"},
    }
