"""Lay panels out in rows, and draw them as one still picture."""

import io
import math
import textwrap
from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np
from PIL import Image, ImageDraw

from .pictures import Picture
from .style import GAP, PAGE, font

WIDEST_PICTURE = 420
LINE = 18  # pixels for a line of text
CLOSEUP_SIDE = 64
LEVELS = [(level + 1) // 3 * 3 for level in range(256)]  # 86 look like 256, and take less room


class Panel(Protocol):
    """A `Picture`, a `mosaic` or a `Plot`."""

    title: str
    caption: str

    def render(self, width: int, *, exact: bool = False) -> Image.Image: ...


Panels = Panel | Sequence[Panel] | Sequence[Sequence[Panel]]
Rows = list[list[Panel]]
Closeup = bool | tuple[float, float] | tuple[float, float, int]


def show(*panels: Panels, closeup: Closeup = False, width: int = PAGE, heading: str = "") -> None:
    """Display panels side by side, or lists of panels as rows, in a notebook.

    Parameters
    ----------
    *panels : panels, or lists of panels
    closeup : bool, (x, y) or (x, y, side)
        Add a magnified square below each picture: x and y run from 0 to 1, side is in pixels.
    width : int
        The width of the whole figure, in pixels.
    heading : str
        A line of text above it.
    """
    from IPython.display import display

    sheet = still(*panels, closeup=closeup, width=width, heading=heading)
    titles = dict.fromkeys(panel.title for row in as_rows(panels) for panel in row if panel.title)
    bundle = {"image/png": png(sheet, effort=6), "text/plain": "<figure>"}
    display(bundle, metadata={"image/png": {"alt": "; ".join(titles) or "Figure"}}, raw=True)


def still(
    *panels: Panels, closeup: Closeup = False, width: int = PAGE, heading: str = ""
) -> Image.Image:
    """Return what `show` displays, as a Pillow image."""
    rows = as_rows(panels)
    if closeup:
        rows = with_closeups(rows, *closeup_place(closeup))
    strips = [_paragraph(heading, width, "dimgrey")] if heading else []
    for row in rows:
        side = panel_width(row, width)
        titled = any(panel.title for panel in row)
        cards = [_card(panel, side, titled) for panel in row]
        strips.append(_joined(cards, across=True, gap=GAP))
    sheet = _joined(strips, across=False, gap=GAP // 2)
    in_color = any(isinstance(p, Picture) and p.pixels.ndim == 3 for row in rows for p in row)
    return sheet.point(3 * LEVELS) if in_color else _with_palette(sheet)


def png(image: Image.Image, effort: int) -> bytes:
    """Encode `image` with a zlib effort from 0 to 9."""
    file = io.BytesIO()
    image.save(file, "png", compress_level=effort)
    return file.getvalue()


def as_rows(panels: object) -> Rows:
    """Read one panel, a list of panels or a list of such lists as rows."""
    items: list[Any] = list(panels) if isinstance(panels, list | tuple) else [panels]
    if any(isinstance(item, list | tuple) for item in items):
        return [row for item in items for row in as_rows(item)]
    if strays := [type(item).__name__ for item in items if not hasattr(item, "render")]:
        raise TypeError(f"expected panels such as Picture(image) or Plot(...), got {strays[0]}")
    if not items:
        raise ValueError("there are no panels to show")
    return [items]


def panel_width(row: list[Panel], width: int) -> int:
    """Share `width` among the panels of a row."""
    share = (width - GAP * (len(row) - 1)) // len(row)
    return min(share, WIDEST_PICTURE) if isinstance(row[0], Picture) else share


def closeup_place(closeup: Closeup) -> tuple[float, float, int]:
    """Fill in the default position and side of a close-up."""
    x, y, *side = (0.5, 0.5) if isinstance(closeup, bool) else closeup
    return x, y, int(side[0]) if side else CLOSEUP_SIDE


def with_closeups(rows: Rows, x: float, y: float, side: int) -> Rows:
    """Follow each row that holds only pictures by a row of their close-ups."""
    result: Rows = []
    for row in rows:
        pairs = [p.magnified(x, y, side) for p in row if isinstance(p, Picture) and p.closeup]
        result += map(list, zip(*pairs, strict=True)) if len(pairs) == len(row) else [row]
    return result


def _card(panel: Panel, width: int, titled: bool) -> Image.Image:
    parts = [panel.render(width, exact=True).convert("RGB")]
    if isinstance(panel, Picture):  # so that a white patch has an edge
        ImageDraw.Draw(parts[0]).rectangle((0, 0, width - 1, parts[0].height - 1), outline="silver")
    if titled:
        sizes = (n for n in range(13, 8, -1) if font(n, bold=True).getlength(panel.title) <= width)
        parts.insert(0, Image.new("RGB", (width, LINE + 2), "white"))
        typeface = font(next(sizes, 9), bold=True)
        ImageDraw.Draw(parts[0]).text((width / 2, 14), panel.title, "black", typeface, "ms")
    if panel.caption:
        parts.append(_paragraph(panel.caption, width, "black"))
    return _joined(parts, across=False, gap=0)


def _paragraph(text: str, width: int, color: str) -> Image.Image:
    lines = []
    for line in text.splitlines():
        fits = len(line) * width / max(font(13).getlength(line), 1)
        lines += textwrap.wrap(line, max(1, math.floor(fits if fits >= len(line) else 0.93 * fits)))
    strip = Image.new("RGB", (width, LINE * len(lines) + 4), "white")
    for index, line in enumerate(lines):
        ImageDraw.Draw(strip).text((width / 2, 16 + LINE * index), line, color, font(13), "ms")
    return strip


def _joined(parts: list[Image.Image], *, across: bool, gap: int) -> Image.Image:
    """Put images side by side with their tops level, or one below another and centred."""
    widths, heights = zip(*(part.size for part in parts), strict=True)
    gaps = gap * (len(parts) - 1)
    size = (sum(widths) + gaps, max(heights)) if across else (max(widths), sum(heights) + gaps)
    sheet, place = Image.new("RGB", size, "white"), 0
    for part in parts:
        sheet.paste(part, (place, 0) if across else ((size[0] - part.width) // 2, place))
        place += gap + (part.width if across else part.height)
    return sheet


def _with_palette(sheet: Image.Image) -> Image.Image:
    """Store 86 greys and up to 170 colours, which makes a notebook about a third of the size."""
    pixels = np.asarray(sheet)
    red, green, blue = np.moveaxis(pixels, -1, 0)
    colored = (red != green) | (green != blue)
    indices = ((green.astype(np.uint16) + 1) // 3).astype(np.uint8)
    palette = np.arange(0, 256, 3).repeat(3).tolist()
    if colored.any():
        reduced = Image.fromarray(pixels[colored][None]).quantize(170, Image.Quantize.FASTOCTREE)
        indices[colored] = 86 + np.asarray(reduced)[0]
        palette += (reduced.getpalette() or [])[: 3 * 170]
    result = Image.fromarray(indices)
    result.putpalette(palette)
    return result
