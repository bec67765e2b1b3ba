"""Panels that show plots, quickly enough to follow a slider.

Most of matplotlib's time goes into axes, ticks and text. A `Canvas` keeps those as a bitmap, and
draws only the data over it for as long as they stay the same.
"""

from __future__ import annotations

import itertools
import threading
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from .style import CYCLE, color_of

if TYPE_CHECKING:
    from matplotlib.artist import Artist

DRAWING = (
    *("plot", "scatter", "step", "errorbar", "bar", "barh", "fill", "fill_between"),
    *("contour", "contourf", "quiver", "imshow", "text", "annotate"),
    *("axhline", "axvline", "axline", "axhspan", "axvspan", "hlines", "vlines"),
)


class Plot:
    """A plot. Draw on it as on matplotlib's axes: ``plot.plot(x, y, "o-", label="K-SVD")``.

    A label that starts with a method's name gets that method's colour, and labels make a legend.

    Parameters
    ----------
    title, xlabel, ylabel, caption : str
    height : int
        In pixels, without the legend.
    **settings
        Passed to ``Axes.set``: `xlim`, `ylim`, `yscale`, `xticks`, `aspect` and so on. In an
        explorer, fix both limits: the plot then holds still, and redraws several times faster.
    """

    def __init__(
        self,
        title: str,
        xlabel: str,
        ylabel: str,
        caption: str = "",
        *,
        height: int = 280,
        **settings: Any,
    ) -> None:
        self.title, self.caption, self.height = title, caption, height
        self.settings = {"xlabel": xlabel, "ylabel": ylabel, **settings}
        self.calls: list[tuple[str, tuple[Any, ...], dict[str, Any]]] = []
        self.canvas = Canvas()

    def __getattr__(self, method: str) -> Callable[..., Plot]:
        if method not in DRAWING:
            raise AttributeError(f"a Plot can draw with bars, {', '.join(DRAWING)}; not {method}")

        def record(*args: Any, **options: Any) -> Plot:
            if color := color_of(options.get("label", "")):
                options = options if {"c", "colors"} & set(options) else {"color": color} | options
            self.calls.append((method, args, options))
            return self

        return record

    def bars(self, x: ArrayLike, heights: ArrayLike, *, width: float = 0.8, **options: Any) -> Plot:
        """Draw many bars of one colour as a single shape, which is far quicker than ``bar``."""
        edges = np.add.outer(np.ravel(x), np.array([-0.5, -0.5, 0.5, 0.5]) * width)
        outline = np.outer(np.ravel(heights), [0, 1, 1, 0])
        return self.fill(edges.ravel(), outline.ravel(), linewidth=0, **options)

    def render(self, width: int, *, exact: bool = False) -> Image.Image:
        """Draw the plot `width` pixels wide."""
        with _matplotlib:
            return self.canvas.draw(self, width)


def curves(
    x: ArrayLike,
    series: Mapping[str, ArrayLike],
    title: str,
    xlabel: str,
    ylabel: str,
    **settings: Any,
) -> Plot:
    """Return a `Plot` with one labelled curve over `x` for each entry of `series`."""
    plot = Plot(title, xlabel, ylabel, **settings)
    colors = [color_of(label) for label in series]
    spare = itertools.cycle([color for color in CYCLE if color not in colors] or CYCLE)
    for k, ((label, y), marker) in enumerate(zip(series.items(), itertools.cycle("osD^vP*X"))):
        line = ("-", "--", ":")[colors[:k].count(colors[k]) % 3 if colors[k] else 0]
        style = {"color": colors[k] or next(spare), "marker": marker * (np.size(x) <= 20)}
        plot.plot(x, y, line, label=label, markersize=4, **style)
    return plot


class Canvas:
    """A matplotlib figure that remembers its last background."""

    def __init__(self) -> None:
        self.settings = self.scene = ""
        self.drawn: Sequence[Artist] = ()

    def draw(self, plot: Plot, width: int) -> Image.Image:
        """Return `plot` as an image."""
        if (settings := repr((plot.settings, plot.height, width))) != self.settings:
            self._new_axes(plot, width)
        self.settings = ""  # if a drawing call fails, start afresh next time
        axes = self.axes
        for artist in self.drawn:
            artist.remove()
        axes.containers.clear()
        axes.relim()
        axes.set_prop_cycle(color=CYCLE)
        fixtures = set(axes.get_children())
        for method, args, options in plot.calls:
            getattr(axes, method)(*args, **options)
        self.drawn = [artist for artist in axes.get_children() if artist not in fixtures]
        for artist in self.drawn:
            artist.set_animated(True)  # leaves it out of the background

        keys = [(m, o.get("label"), o.get("color")) for m, _, o in plot.calls if "label" in o]
        surface: Any = axes.figure.canvas
        if (scene := repr((settings, axes.axis(), keys))) != self.scene:
            self._lay_out(plot, width)
            self.background = surface.copy_from_bbox(axes.figure.bbox)
        surface.restore_region(self.background)
        for artist in sorted(self.drawn, key=lambda artist: artist.zorder):
            axes.draw_artist(artist)
        self.settings, self.scene = settings, scene
        return Image.fromarray(np.asarray(surface.buffer_rgba())).convert("RGB")

    def _new_axes(self, plot: Plot, width: int) -> None:
        from matplotlib.backends.backend_agg import FigureCanvasAgg
        from matplotlib.figure import Figure

        self.figure = Figure((width / 100, plot.height / 100), dpi=100, facecolor="white")
        FigureCanvasAgg(self.figure)
        self.axes = self.figure.add_subplot(axisbelow=True)
        self.axes.spines[["top", "right"]].set_visible(False)
        self.axes.grid(color="#E6E6E6", linewidth=0.7)
        self.axes.tick_params(which="both", labelsize=8.5)
        first = {
            name: plot.settings[name] for name in ("xscale", "yscale") if name in plot.settings
        }
        self.axes.set(**first)  # a scale resets the ticks
        self.axes.set(**{name: value for name, value in plot.settings.items() if name not in first})
        for axis in (self.axes.xaxis, self.axes.yaxis):
            if f"{axis.axis_name}ticks" in plot.settings:
                axis.set_ticks([], minor=True)
            axis.label.set_fontsize(9)
        self.drawn, self.scene = (), ""

    def _lay_out(self, plot: Plot, width: int) -> None:
        """Put the legend below the axes, fit the margins to the labels, and draw."""
        figure = self.figure
        figure.legends.clear()
        handles, labels = self.axes.get_legend_handles_labels()
        below = 0.0
        for columns in range(len(labels), 0, -1):
            rows = -(-len(labels) // columns)
            needed = sum(52 + 6.6 * max(map(len, part)) for part in np.array_split(labels, columns))
            if needed <= width or columns == 1:
                options: dict[str, Any] = {"fontsize": 8.5, "frameon": False, "borderaxespad": 0}
                figure.legend(
                    handles, labels, loc="lower center", ncols=columns, columnspacing=1.2, **options
                )
                below = 18 * rows + 4
                break
        height = plot.height + below
        figure.set_size_inches((width + 0.5) / 100, (height + 0.5) / 100)
        figure.subplots_adjust(60 / width, (44 + below) / height, 1 - 14 / width, 1 - 10 / height)
        box = self.axes.yaxis.get_tightbbox()
        if box and box.x0 < 2:  # long tick labels
            figure.subplots_adjust(left=(62 - box.x0) / width)
        images = self.axes.get_images()  # matplotlib draws images even when they are animated
        for image in images:
            image.set_visible(False)
        figure.canvas.draw()
        for image in images:
            image.set_visible(True)


_matplotlib = threading.Lock()  # JupyterLab may serve a slider while a cell is running
