"""The controls of an explorer: ordinary ipywidgets with room for their labels."""

import math
import numbers
import re
from collections.abc import Iterable
from typing import Any

import ipywidgets as widgets
import numpy as np

from .cells import made_here
from .touch import Tool


def slider(
    label: str,
    *steps: Any,
    step: float | None = None,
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
    step : number, optional
        The same as a third number. By default 1 between whole numbers, or else a hundredth.
    value : optional
        Where it starts: at the low end by default.
    format : str, optional
        How the value reads, such as ".2f" or ".0%".
    """
    if len(steps) == 1:
        numeric = all(isinstance(option, numbers.Real) for option in steps[0])
        options = [(f"{option:{format or 'g' * numeric}}", option) for option in steps[0]]
        if numeric and value is not None:  # 0.3 stands for linspace's 0.30000000000000004
            value = next((each for _, each in options if math.isclose(each, value)), value)
        start = options[0][1] if value is None else value
        return _control(widgets.SelectionSlider, label, options=options, value=start)
    steps += () if step is None else (step,)
    low, high, *given = steps
    whole = all(isinstance(number, numbers.Integral) for number in steps)
    stride = given[0] if given else 1 if whole else (high - low) / 100
    decimals = max(2, *map(_decimals, (low, stride)))  # so that every step reads differently
    return _control(
        widgets.IntSlider if whole else widgets.FloatSlider,
        label,
        value=low if value is None else value,
        min=low,
        max=high,
        step=stride,
        readout_format=format or ("d" if whole else f".{decimals}f"),
    )


def choice(label: str, options: Iterable[Any], *, value: Any = None) -> widgets.Widget:
    """Return a drop-down list of names or numbers. A dict offers its keys."""
    options = list(options)
    start = options[0] if value is None else value
    menu = _control(widgets.Dropdown, label, options=options, value=start)
    if max(len(str(option)) for option in options) > 32:
        menu.layout.width = "40em"
    return menu


def toggle(label: str, *, value: bool = False) -> widgets.Widget:
    """Return a check box."""
    return _control(widgets.Checkbox, label, value=value)


def reading(control: Any, name: str = "") -> str:
    """Return a control's label, or else `name`, and its value as text, if that has a reading."""
    if isinstance(control, Tool):
        text = control.reading()
    elif hasattr(control, "options"):  # its `label` is empty until it has moved
        chosen = np.ravel([] if control.index is None else control.index)
        text = " – ".join(_labels(control)[index] for index in chosen)
    elif hasattr(control, "readout_format"):
        text = " – ".join(f"{n:{control.readout_format}}" for n in np.ravel(control.value))
    elif isinstance(control.value, bool):
        text = "on" if control.value else "off"
    elif isinstance(control.value, numbers.Real | str) and not isinstance(
        control, widgets.Password
    ):
        text = f"{control.value}"[:60]
    else:
        return ""
    return f"{getattr(control, 'description', '') or name}: {text}"


def type_into(slider: Any, text: str) -> None:
    """Set a slider to the nearest that it has to what was typed into its box.

    A comma may stand for the decimal point. Where the box shows a percentage, 50%, 50 and 0.5 are
    the same.
    """
    trait = "index" if hasattr(slider, "options") else "value"
    both_ends = isinstance(getattr(slider, trait), tuple)
    parts = re.split(r"–|(?<=[\d%])\s*-", text) if both_ends else [text]
    if len(parts) != 1 + both_ends:
        raise ValueError(f"{slider.description} needs two numbers, as in 2 – 5")
    settings = sorted(_setting(slider, part.strip()) for part in parts)
    setattr(slider, trait, tuple(settings) if both_ends else settings[0])


def _setting(slider: Any, text: str) -> float:
    """Return the index of the nearest option, or the nearest value of a range."""
    if hasattr(slider, "options"):
        labels = _labels(slider)
        if text in labels:
            return labels.index(text)
        return int(
            np.abs([_number(slider, each) - _number(slider, text) for each in labels]).argmin()
        )
    number = _number(slider, text)
    if hasattr(slider, "base"):  # a logarithmic slider keeps to its range by itself
        return number
    last = np.floor((slider.max - slider.min) / slider.step + 1e-9)
    steps = round(np.clip((number - slider.min) / slider.step, 0, last))
    return round(slider.min + steps * slider.step, 12)


def _labels(control: Any) -> list[str]:
    options = control.options.items() if isinstance(control.options, dict) else control.options
    return [str(option[0] if isinstance(option, tuple) else option) for option in options]


def _number(slider: Any, text: str) -> float:
    digits = re.sub(r"[\s%]", "", text).replace("−", "-")
    thousands = re.fullmatch(r"[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?", digits)
    digits = digits.replace(",", "" if thousands else ".")
    if not re.fullmatch(r"(?i)[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d{1,2})?", digits):
        raise ValueError(f"{slider.description} has no setting “{text}”")
    number = float(digits)
    percent = "%" in text or (reading(slider).endswith("%") and abs(number) >= 1)
    return number / 100 if percent else number


def _decimals(number: float) -> int:
    digits = np.format_float_positional(float(number), precision=3, fractional=False, trim=".")
    return len(digits.partition(".")[2])


def _control(kind: Any, label: str, **traits: Any) -> Any:
    style, layout = {"description_width": "10.2em"}, {"width": "31em", "max_width": "98%"}
    return made_here(kind(description=label, style=style, layout=layout, **traits))
