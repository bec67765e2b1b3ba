"""Panels that show plots. A `Plot` records calls to matplotlib, and a `Canvas` carries them out."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from .axis_limits import hold, mark
from .calls import LOGARITHMIC, Call, check_method, recorded, replay, snapshot
from .canvas import Canvas, Geometry
from .panels import Panel
from .plot_frame import LEGEND, dress
from .style import CYCLE, color_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Plot(Panel):
    """A plot. Draw on it as on matplotlib's axes: ``plot.plot(x, y, "o-", label="K-SVD")``.

    Every method of ``Axes`` that draws or sets something is accepted, and returns the plot. A label
    that starts with a method's name gets that method's colour, and labels make a legend.

    No data are cut off silently. `xlim` chooses the part that is shown, and `ylim` grows to hold
    the data in that part, by up to four times its length. What still lies outside gets arrowheads
    at the edge, with the extreme value. Add ``backdrop=True`` to a call that draws scenery, which
    may run off the edge.

    Parameters
    ----------
    title, xlabel, ylabel, caption : str
    height : int
        In pixels, without the legend.
    crop : bool
        Keep `ylim` as it is, and mark the data beyond it.
    **settings
        Passed to ``Axes.set``: `xlim`, `ylim`, `yscale`, `xticks`, `aspect` and so on. In an
        explorer, fix both limits: the plot then holds still, and redraws several times faster.
    """

    def __init__(
        self,
        title: str = "",
        xlabel: str = "",
        ylabel: str = "",
        caption: str = "",
        *,
        height: int = 280,
        crop: bool = False,
        **settings: Any,
    ) -> None:
        self.title, self.caption, self.height, self.crop = title, caption, height, crop
        self.settings = {"xlabel": xlabel, "ylabel": ylabel, **snapshot(settings)}
        self.calls: list[Call] = []
        self.canvas = Canvas()
        self._geometry: Geometry | None = None

    def __getattr__(self, method: str) -> Callable[..., Plot]:
        check_method(method)

        def record(*args: Any, backdrop: bool = False, **options: Any) -> Plot:
            name = method
            if name in LOGARITHMIC and not any(key.startswith(_OF_SCALES) for key in options):
                # As a setting, the scale keeps the given ticks and the quick redrawing.
                name, self.settings = "plot", self.settings | LOGARITHMIC[name]
            self.calls.append(recorded(name, args, options, backdrop))
            return self

        return record

    def __copy__(self) -> Plot:
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), calls=list(self.calls), settings=dict(self.settings))
        return twin

    def bars(self, x: ArrayLike, heights: ArrayLike, *, width: float = 0.8, **options: Any) -> Plot:
        """Draw many bars of one colour as a single shape, which is far quicker than ``bar``."""
        edges = np.add.outer(np.ravel(x), np.array([-0.5, -0.5, 0.5, 0.5]) * width)
        outline = np.where([False, True, True, False], np.ravel(heights)[:, None], 0)
        return self.fill_between(edges.ravel(), outline.ravel(), **{"linewidth": 0} | options)

    def render(self, width: int, scale: float = 1) -> Image.Image:
        """Lay the plot out `width` pixels wide, and draw it `scale` times as large."""
        image, self._geometry = self.canvas.draw(self, width, scale)
        return image

    def draw(self, axes: Axes, *, legend: bool = True) -> None:
        """Draw the plot on matplotlib's `axes`, with a legend inside them if it has labels."""
        dress(axes, self.settings)
        added, data = replay(self.calls, axes)
        for artist in added:  # an image would lie under the grid
            artist.set_zorder(max(artist.zorder, axes.xaxis.zorder + 0.1))
        outline = hold(axes, data, crop=self.crop)
        if legend and not axes.get_legend() and axes.get_legend_handles_labels()[0]:
            axes.legend(fontsize=LEGEND)
        axes.apply_aspect()
        mark(axes, outline)

    def describe(self) -> str:
        """Name the axes and the labelled data."""
        names = [self.settings[name] for name in ("ylabel", "xlabel") if self.settings[name]]
        given = [np.ravel(call.options.get("label") or []) for call in self.calls]
        labels = dict.fromkeys(str(label) for label in itertools.chain(*given))
        shown = ", ".join(label for label in labels if not label.startswith("_"))
        subject = f"Plot of {' against '.join(names)}" if names else "Plot"
        return f"{subject}: {shown}" if shown else subject

    def box(self) -> tuple[float, float, float, float]:
        """Return the axes' left, top, width and height, as fractions of the last image."""
        return self._rendered().box

    def to_picture(self, x: float, y: float) -> tuple[float, float]:
        """Return where a point lies in the last image, as fractions from its top left."""
        across, up = self._rendered().transform.transform((x, y))
        return float(across), float(1 - up)

    def to_data(self, fx: float, fy: float) -> tuple[float, float]:
        """Return the point at fractions `fx` and `fy` from the top left of the last image."""
        x, y = self._rendered().transform.inverted().transform((fx, 1 - fy))
        return float(x), float(y)

    def _rendered(self) -> Geometry:
        if self._geometry is None:
            raise RuntimeError("the plot has no layout until it is rendered")
        return self._geometry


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


_OF_SCALES = ("base", "subs", "nonpositive")  # the keywords that ``semilogy`` gives to the scale
