"""Calls to matplotlib's axes, recorded now and carried out later."""

from __future__ import annotations

import copy
import difflib
import functools
import itertools
import re
from collections.abc import Iterable, MappingView
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from .outlines import main_color
from .style import color_of

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes

ONE_COLOR = {
    *("plot", "scatter", "step", "stairs", "errorbar", "bar", "barh", "hist", "quiver"),
    *("fill", "fill_between", "fill_betweenx", "text", "annotate"),
    *("axhline", "axvline", "axline", "axhspan", "axvspan", "hlines", "vlines"),
}
# These add artists, and change nothing about the axes that a `Canvas` cannot put back.
ADDING = ONE_COLOR | {"contour", "contourf", "imshow", "stem"}
LOGARITHMIC = {
    "semilogx": {"xscale": "log"},
    "semilogy": {"yscale": "log"},
    "loglog": {"xscale": "log", "yscale": "log"},
}
# What ``Axes`` inherits is mostly machinery, apart from these and the setters.
INHERITED = {
    *("set", "axis", "grid", "margins", "autoscale", "autoscale_view", "label_outer"),
    *("tick_params", "ticklabel_format", "locator_params", "minorticks_on", "minorticks_off"),
    *("invert_xaxis", "invert_yaxis", "xaxis_date", "yaxis_date"),
    *("add_artist", "add_collection", "add_image", "add_line", "add_patch", "add_table"),
}
# These are called for their result, or with the result of another call.
WITH_RESULTS = ("get_", "inset_", "secondary_", "indicate_inset_zoom", "bar_label", "clabel")
# These drop infinite data without a trace. For each, the names of its first arguments.
DROPPING = {
    "scatter": ("x", "y"),
    "vlines": ("x", "ymin", "ymax"),
    "hlines": ("y", "xmin", "xmax"),
    "fill_between": ("x", "y1", "y2"),
    "fill_betweenx": ("y", "x1", "x2"),
}


class Call(NamedTuple):
    """A method of the axes with its arguments; what a `backdrop` call draws is not data."""

    method: str
    args: tuple[Any, ...]
    options: dict[str, Any]
    backdrop: bool

    def only_adds(self) -> bool:
        """Say whether the call is known to leave the scales, ticks and labels as they were."""
        return self.method in ADDING and not self.options.keys() & {"log", "tick_label"}


def recorded(method: str, args: tuple[Any, ...], options: dict[str, Any], backdrop: bool) -> Call:
    """Return a call with its own copy of the data, and the colour that its label stands for."""
    label = options.get("label")
    color = color_of(label) if isinstance(label, str) and method in ONE_COLOR else None
    if color and not _has_color(args, options):
        options = {"color": color} | options
    return Call(method, snapshot(args), snapshot(options), backdrop)


def snapshot(value: Any) -> Any:
    """Copy the arrays and containers in `value`, which their owner may go on to change."""
    if type(value) in (list, tuple):
        return type(value)(map(snapshot, value))
    if isinstance(value, dict):
        return {key: snapshot(item) for key, item in value.items()}
    if isinstance(value, MappingView) and isinstance(value, Iterable):
        return snapshot(list(value))
    return copy.copy(value) if hasattr(value, "__array__") else value


def replay(calls: Iterable[Call], axes: Axes) -> tuple[list[Artist], list[Artist]]:
    """Make the calls. Return the artists that they added, and those of them that show data."""
    fixtures = set(axes.get_children())
    scenery: set[Artist] = set()
    for method, args, options, backdrop in calls:
        before = set(axes.get_children()) if backdrop else set()
        if method.startswith("add_"):  # an artist can join only one figure
            args = copy.deepcopy(args)
        result = getattr(axes, method)(*args, **options)
        if backdrop:
            scenery |= set(axes.get_children()) - before
        if method == "stem":
            scenery.add(result.baseline)
        if method in DROPPING and not backdrop:
            given = dict(zip(DROPPING[method], args, strict=False)) | options
            _keep_infinities(axes, {n: given[n] for n in DROPPING[method] if n in given}, result)
    added = [artist for artist in axes.get_children() if artist not in fixtures]
    return added, [artist for artist in added if artist not in scenery]


def check_method(name: str) -> None:
    """Raise an AttributeError unless `name` is a method of the axes that draws or sets."""
    if name.startswith("_"):
        raise AttributeError(f"a Plot has no attribute {name!r}")
    if name in ADDING or name in _methods():
        return
    from matplotlib.axes import Axes

    guesses = [] if hasattr(Axes, name) else difflib.get_close_matches(name, _methods(), 1, 0.7)
    hint = f" (did you mean {guesses[0]!r}?)" if guesses else ""
    raise AttributeError(
        f"a Plot has no {name!r}{hint}: it takes only the Axes methods that draw or set something. "
        "For the rest, make a matplotlib Figure and return or show that."
    )


@functools.cache
def _methods() -> frozenset[str]:
    from matplotlib.axes import Axes

    names = {*vars(Axes), *INHERITED, *(name for name in dir(Axes) if name.startswith("set_"))}
    public = {name for name in names if not name.startswith(("_", *WITH_RESULTS))}
    return frozenset(name for name in public if callable(getattr(Axes, name)))


def _keep_infinities(axes: Axes, data: dict[str, Any], drawn: Artist) -> None:
    """Add the infinite points of `data` to the axes. They are not drawn, but they get marked."""
    from matplotlib.lines import Line2D

    arrays = {name: np.ravel(values) for name, values in data.items()}
    if not any(part.dtype.kind == "f" and np.isinf(part).any() for part in arrays.values()):
        return
    across = [axes.convert_xunits(part) for name, part in arrays.items() if name[0] == "x"]
    up = [axes.convert_yunits(part) for name, part in arrays.items() if name[0] == "y"]
    for pair in itertools.product(across, up):
        points = np.array(np.broadcast_arrays(*pair), float)
        x, y = points[:, np.isinf(points).any(axis=0)]
        axes.add_artist(Line2D(x, y, linestyle="", color=main_color(drawn)))


def _has_color(args: tuple[Any, ...], options: dict[str, Any]) -> bool:
    formats = [arg for arg in (*args[1:], options.get("fmt")) if isinstance(arg, str)]
    named = options.keys() & {"c", "colors", "facecolor", "fc"}
    return bool(named) or any(re.search("[bgrcmykwC#]", text) for text in formats)
