"""Save panels for a slide or a report: as PNG at any size, or as PDF or SVG."""

from __future__ import annotations

import copy
import io
import numbers
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..._core.files import replacing
from .canvas import MATPLOTLIB, Canvas
from .figures import Drawing
from .layout import Closeup, Panels, Rows
from .lettering import set_type, wrapped
from .panels import Panel
from .pictures import Picture
from .plot_frame import fit, legend_below, unclipped
from .plots import Plot
from .sheets import EDGE, Sheet, arrange, sheet_width
from .stills import figure_rows, png
from .style import DPI, PAGE

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FORMATS = ("png", "pdf", "svg")
WIDTH = 2 * PAGE
NARROWEST, WIDEST = 100, 10_000
MOST_PIXELS = 150_000_000  # about 1 GB of memory while it is drawn

# Text stays text, which can be searched and edited, and the same figure gives the same bytes.
VECTOR_SETTINGS: Any = {"pdf.fonttype": 42, "svg.fonttype": "none", "svg.hashsalt": "dictlab"}
UNDATED = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}


def save_figure(
    path: str | Path,
    *panels: Panels,
    closeup: Closeup = False,
    width: int | None = None,
    heading: str = "",
) -> None:
    """Write what `show` would display to a file, with its titles and captions.

    Parameters
    ----------
    path : str or Path
        Ends in .png, .pdf or .svg. In the last two, plots and text are vectors.
    *panels : panels or matplotlib figures, or lists of them
    closeup : bool, (x, y) or (x, y, side)
        As for `show`.
    width : int, default 1680
        Of a PNG, from 100 to 10,000 pixels, with at most 150 million pixels in all. The layout is
        the same at any width. A PDF or SVG has no pixels, and is up to 8.4 inches wide.
    heading : str
        A line of text above the figure.
    """
    if not isinstance(path, str | Path):
        raise TypeError(f"the file's name comes first, got {type(path).__name__}")
    path = Path(path).expanduser()
    if (format := path.suffix[1:].lower()) not in FORMATS:
        raise ValueError(f"the file's name must end in .png, .pdf or .svg, got {path.name!r}")
    content = figure_bytes(figure_rows(panels, closeup), format, width, heading)
    with replacing(path) as draft:
        draft.write_bytes(content)


def figure_bytes(rows: Rows, format: str, width: int | None = None, heading: str = "") -> bytes:
    """Return the content of the file that `save_figure` writes, in one of `FORMATS`."""
    if format not in FORMATS:
        raise ValueError(f"format must be 'png', 'pdf' or 'svg', got {format!r}")
    width = WIDTH if width is None else width
    if not isinstance(width, numbers.Integral) or not NARROWEST <= width <= WIDEST:
        raise ValueError(f"width must be {NARROWEST} to {WIDEST:,} whole pixels, got {width!r}")
    rows = [list(map(_detached, row)) for row in rows]
    return (
        _pixels(rows, int(width), heading) if format == "png" else _vectors(rows, format, heading)
    )


def _detached(panel: Panel) -> Panel:
    """Give a plot a canvas of its own: an explorer may still need the old one, and its layout."""
    if isinstance(panel, Plot):
        panel = copy.copy(panel)
        panel.canvas = Canvas()
    return panel


def _pixels(rows: Rows, width: int, heading: str) -> bytes:
    scale = width / sheet_width(rows, PAGE, heading)
    height = round(arrange(rows, PAGE, heading).height * scale)
    if width * height > MOST_PIXELS:
        raise ValueError(
            f"the figure would have {width:,} x {height:,} pixels, and the limit is "
            f"{MOST_PIXELS:,} in all: give a smaller width"
        )
    return png(arrange(rows, PAGE, heading, scale).image(), effort=6)


def _vectors(rows: Rows, format: str, heading: str) -> bytes:
    from matplotlib import rc_context

    file, (first, *others) = io.BytesIO(), [panel for row in rows for panel in row]
    options: dict[str, Any] = {"format": format, "metadata": UNDATED[format], "dpi": 3 * DPI}
    with MATPLOTLIB, rc_context(VECTOR_SETTINGS | {"savefig.bbox": "standard"}):
        if isinstance(first, Drawing) and not (others or first.title or first.caption):
            first.write(file, "\n".join(wrapped(heading, first.width)), **options)
        else:
            _page(arrange(rows, PAGE, heading)).savefig(file, **options)
    return file.getvalue()


def _page(sheet: Sheet) -> Figure:
    """Return a matplotlib figure with the layout of `sheet`."""
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure
    from matplotlib.patches import Rectangle

    across, down = sheet.width, sheet.height
    figure = Figure((across / DPI, down / DPI), dpi=DPI, facecolor="white")
    figure.set_layout_engine("none")
    FigureCanvasAgg(figure)
    lettering = figure.add_axes((0, 0, 1, 1), zorder=1)
    set_type(lettering, sheet.texts, across, down)
    for panel, _, left, top, width, height in sheet.cells:
        bottom = down - top - height
        axes = figure.add_axes((left / across, bottom / down, width / across, height / down))
        if isinstance(panel, Plot):
            fixtures = set(axes.get_children())
            panel.draw(axes, legend=False)
            loose = unclipped(a for a in axes.get_children() if a not in fixtures)
            fit(axes, (left, bottom, width, height), legend_below(axes, width), loose)
        else:
            panel.draw(axes)
        if isinstance(panel, Picture):
            edge = Rectangle((0, 0), 1, 1, transform=axes.transAxes, fill=False, clip_on=False)
            axes.add_artist(edge).set(edgecolor=EDGE, linewidth=0.5)
    return figure
