"""Draw plots quickly enough to follow a slider.

Most of matplotlib's time goes into axes, ticks and text. A `Canvas` keeps those as a bitmap, and
draws only the data over it for as long as they stay the same.
"""

from __future__ import annotations

import sys
import threading
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from PIL import Image

from .axis_limits import hold, mark
from .calls import replay
from .plot_frame import dress, fit, legend_below, unclipped
from .style import CYCLE, DPI

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.transforms import Transform

    from .plots import Plot

MATPLOTLIB = threading.RLock()  # JupyterLab may serve a slider while a cell is running
SLIVER = 1e-6  # of a pixel: matplotlib rounds the size of an image down

# Keywords that carry data. Their values reach a legend only through colours and sizes, if at all.
DATA = {
    *("x", "y", "x1", "x2", "y1", "y2", "xmin", "xmax", "ymin", "ymax", "xerr", "yerr"),
    *("height", "width", "bottom", "left", "where", "bins", "weights", "slope", "s", "c"),
}


class Geometry(NamedTuple):
    """Where the axes lie in an image, in fractions of its size."""

    box: tuple[float, float, float, float]  # left, top, width, height
    transform: Transform  # from data, with the origin at the bottom left


class Canvas:
    """A matplotlib figure that remembers its last background."""

    def __init__(self) -> None:
        self.settings: object = None  # what the axes were made for
        self.scene: object = None  # what the background shows
        self.drawn: list[Artist] = []
        self.fonts: list[Any] = []  # the labels' sizes, before any shrank to fit

    def draw(self, plot: Plot, width: int, scale: float) -> tuple[Image.Image, Geometry]:
        """Return `plot` as an image, with the place of its axes."""
        with MATPLOTLIB:
            settings = _fingerprint(plot.settings)
            only_adds = all(call.only_adds() for call in plot.calls)
            reuse, self.settings = only_adds and settings == self.settings, None  # a call may fail
            if reuse:
                self._clear()
            else:
                self._new_axes(plot)
            axes = self.axes
            self.drawn, data = replay(plot.calls, axes)
            outline = hold(axes, data, crop=plot.crop)

            # Words and dates as data change the ticks, and a free aspect changes the limits.
            plain = not (axes.xaxis.have_units() or axes.yaxis.have_units())
            plain &= only_adds and axes.get_adjustable() == "box"
            size = width, plot.height, scale
            scene = size, self._view(), self._legend_look(plot)
            if not plain or scene != self.scene:
                self._lay_out(*size, others=())
            self.scene = scene
            if self._overhangs(loose := unclipped(self.drawn)):
                self._lay_out(*size, others=loose)
                self.scene = None
            self.drawn += mark(axes, outline)
            image = self._painted()
            self.settings = settings if plain else None
            return image, self.geometry

    def _new_axes(self, plot: Plot) -> None:
        from matplotlib.backends.backend_agg import FigureCanvasAgg
        from matplotlib.figure import Figure

        self.figure = Figure(dpi=DPI, facecolor="white")
        self.figure.set_layout_engine("none")
        self.surface = FigureCanvasAgg(self.figure)
        self.axes = axes = self.figure.add_subplot()
        dress(axes, plot.settings)
        self.first_view = self._view()
        self.drawn, self.scene, self.fonts = [], None, []

    def _view(self) -> tuple[Any, ...]:
        axes = self.axes
        automatic = axes.get_autoscalex_on(), axes.get_autoscaley_on()
        return axes.get_xlim(), axes.get_ylim(), *automatic, axes.get_aspect()

    def _clear(self) -> None:
        """Put the axes back as `_new_axes` left them."""
        axes = self.axes
        for artist in self.drawn:
            artist.remove()
        axes.containers.clear()
        axes.relim()
        axes.autoscale_view(tight=False, scalex=False, scaley=False)
        if self._view() != self.first_view:
            xlim, ylim, auto_x, auto_y, aspect = self.first_view
            axes.set_xlim(xlim, auto=auto_x)
            axes.set_ylim(ylim, auto=auto_y)
            axes.set_aspect(aspect)
        axes.set_prop_cycle(color=CYCLE)

    def _legend_look(self, plot: Plot) -> object:
        """Return all that decides how the legend looks: what was asked, and what was chosen."""
        from matplotlib.cbook import flatten

        asked = [
            (
                method,
                [arg if isinstance(arg, str) else arg is None for arg in args],
                {key: value is None if key in DATA else value for key, value in options.items()},
            )
            for method, args, options, _ in plot.calls
            if "label" in options
        ]
        if not asked:
            return None
        handles, labels = self.axes.get_legend_handles_labels()
        chosen = [_appearance(part) for handle in handles for part in flatten([handle]) if part]
        return _fingerprint((asked, labels)), chosen

    def _overhangs(self, artists: Sequence[Artist]) -> bool:
        """Say whether any of `artists` reaches past the edge, or down into the legend."""
        left, bottom, right, top = self.room
        boxes = (artist.get_tightbbox() for artist in artists)
        return any(b.x0 < left or b.y0 < bottom or b.x1 > right or b.y1 > top for b in boxes if b)

    def _lay_out(self, width: int, height: int, scale: float, others: Sequence[Artist]) -> None:
        """Fit the legend and the margins at scale 1, and draw the background at `scale`."""
        figure, axes = self.figure, self.axes
        figure.set_dpi(DPI)
        figure.legends.clear()
        labels = axes.xaxis.label, axes.yaxis.label, axes.title
        self.fonts = self.fonts or [label.get_fontsize() for label in labels]
        for label, size in zip(labels, self.fonts, strict=True):
            label.set_fontsize(size)
        legend, below = legend_below(axes, width)
        height += below
        figure.set_size_inches((width + SLIVER) / DPI, (height + SLIVER) / DPI)
        fit(axes, (0, 0, width, height), (legend, below), others)

        scale = round(width * scale) / width
        figure.set_dpi(DPI * scale)
        shown = [artist for artist in self.drawn if artist.get_visible()]
        for artist in shown:
            artist.set_visible(False)
        self.surface.draw()
        for artist in shown:
            artist.set_visible(True)
        self.background = self.surface.copy_from_bbox(figure.bbox)
        self.room = 0, below * scale, width * scale, height * scale
        box = axes.get_position()
        to_fractions: Any = axes.transData + figure.transFigure.inverted()
        self.geometry = Geometry(
            (float(box.x0), float(1 - box.y1), float(box.width), float(box.height)),
            to_fractions.frozen(),
        )

    def _painted(self) -> Image.Image:
        self.surface.restore_region(self.background)
        for artist in sorted(self.drawn, key=lambda artist: artist.zorder):
            self.axes.draw_artist(artist)
        pixels = self.surface.buffer_rgba()
        return Image.frombytes("RGB", pixels.shape[1::-1], pixels, "raw", "RGBX")


def _appearance(artist: Any) -> list[bytes]:
    """Return the colours and sizes that matplotlib took from its cycle, or from the data."""
    from matplotlib.collections import Collection
    from matplotlib.colors import to_rgba
    from matplotlib.patches import Patch

    parts: list[Any]
    if isinstance(artist, Collection):
        artist.update_scalarmappable()
        sizes = np.ravel(getattr(artist, "get_sizes", list)())
        parts = [artist.get_facecolor()[:1], artist.get_edgecolor()[:1]]
        parts += [sizes.min(), sizes.max()] if sizes.size else []
    elif isinstance(artist, Patch):
        parts = [artist.get_facecolor(), artist.get_edgecolor()]
    else:
        parts = [to_rgba(artist.get_color())]
    return [np.asarray(part).tobytes() for part in parts]


def _fingerprint(value: object) -> object:
    """Return something that equals another fingerprint only if their values are the same."""
    with np.printoptions(floatmode="unique", threshold=sys.maxsize):
        text = repr(value)
    return object() if " at 0x" in text else text  # an address says nothing of the contents
