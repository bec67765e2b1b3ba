"""Panels that show a matplotlib figure of the student's own."""

from __future__ import annotations

import io
import sys
from typing import TYPE_CHECKING, Any

import numpy as np
from PIL import Image

from .canvas import MATPLOTLIB
from .panels import Panel

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from matplotlib.transforms import Bbox

PADDING = 0.03  # inches around the outermost label


class Drawing(Panel):
    """A matplotlib figure as a panel. It is closed, so that pyplot neither shows nor keeps it.

    Attributes
    ----------
    width : int
        Its natural width in pixels, with any labels that stick out.
    """

    def __init__(self, figure: Figure, title: str = "", caption: str = "") -> None:
        from matplotlib.backends.backend_agg import FigureCanvasAgg

        self.figure, self.title, self.caption = figure, title, caption
        with MATPLOTLIB:
            if pyplot := sys.modules.get("matplotlib.pyplot"):
                pyplot.close(figure)
            FigureCanvasAgg(figure)
            if engine := figure.get_layout_engine():
                engine.execute(figure)
            self.bounds = self._bounds()
        self.width = round(self.bounds.width * figure.dpi)

    def render(self, width: int, scale: float = 1) -> Image.Image:
        """Draw the figure ``width * scale`` pixels wide."""
        across, file = round(width * scale), io.BytesIO()
        dpi = across / self.bounds.width
        with MATPLOTLIB:
            quickly = {"compress_level": 0}
            self.figure.savefig(
                file, format="png", dpi=dpi, bbox_inches=self.bounds, pil_kwargs=quickly
            )
        drawn = Image.open(file).convert("RGBA")
        sheet = Image.new("RGB", (across, max(1, round(self.bounds.height * dpi))), "white")
        sheet.paste(drawn, mask=drawn)
        return sheet

    def draw(self, axes: Axes) -> None:
        """Show the figure on `axes` as a fine image: an artist cannot move to another figure."""
        axes.imshow(np.asarray(self.render(self.width, 3)), interpolation="none", origin="upper")
        axes.set_axis_off()

    def describe(self) -> str:
        """Name the figure's titles, or else its axes."""
        names = [self.figure.get_suptitle()]
        for axes in self.figure.axes:
            labels = filter(None, [axes.get_ylabel(), axes.get_xlabel()])
            names.append(axes.get_title() or " against ".join(labels))
        return ": ".join(filter(None, ["Figure", "; ".join(filter(None, names))]))

    def write(self, file: io.BytesIO, heading: str, **options: Any) -> None:
        """Save the figure itself, under a `heading`. The options go to ``savefig``."""
        place = (self.bounds.x0 + self.bounds.x1) / 2, self.bounds.y1
        across, up = place / self.figure.get_size_inches()
        look = {"ha": "center", "va": "bottom", "size": 9, "color": "dimgrey", "parse_math": False}
        with MATPLOTLIB:
            line = self.figure.text(across, up, heading, look)
            try:
                self.figure.savefig(file, bbox_inches=self._bounds(), **options)
            finally:
                line.remove()

    def _bounds(self) -> Bbox:
        """Return the figure's own rectangle, widened to hold all of its ink, in inches."""
        from matplotlib.transforms import Bbox

        whole = self.figure.bbox_inches
        ink = self.figure.get_tightbbox()
        return Bbox.union([whole, ink.padded(PADDING)])


def as_panel(item: object) -> Panel | None:
    """Return a panel as it is, a figure or its axes as a `Drawing`, and anything else as None."""
    if isinstance(item, Panel):
        return item
    if "matplotlib.figure" not in sys.modules:
        return None
    from matplotlib.axes import Axes
    from matplotlib.figure import FigureBase

    several = isinstance(item, np.ndarray) and item.dtype == object
    parts: list[Any] = list(np.asarray(item).flat) if several else [item]
    if not all(isinstance(part, Axes | FigureBase) for part in parts):
        return None
    figures = {part.figure.figure for part in parts}  # past any subfigure
    return Drawing(figures.pop()) if len(figures) == 1 else None
