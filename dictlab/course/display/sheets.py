"""Lay rows of panels out on one sheet, with their titles and captions."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import NamedTuple

from PIL import Image, ImageDraw

from .layout import Rows, panel_widths
from .lettering import Text, wrapped, write
from .panels import Panel
from .pictures import Picture
from .style import GAP, font

LINE = 18  # pixels for a line of text
EDGE = "silver"  # around a picture, so that a white patch has an edge


class Cell(NamedTuple):
    """A panel, its rendered image, and its place in pixels of the layout."""

    panel: Panel
    image: Image.Image
    left: int
    top: int
    width: int
    height: int


@dataclass
class Sheet:
    """Panels and text in their places. The images are `scale` times as large as the layout."""

    width: int
    scale: float
    height: int = 0
    cells: list[Cell] = field(default_factory=list)
    texts: list[Text] = field(default_factory=list)

    def image(self) -> Image.Image:
        """Return the whole sheet in full colour."""
        scale = self.scale
        sheet = Image.new("RGB", (round(self.width * scale), round(self.height * scale)), "white")
        for cell in self.cells:
            left = min(round(cell.left * scale), sheet.width - cell.image.width)
            top = min(round(cell.top * scale), sheet.height - cell.image.height)
            sheet.paste(cell.image.convert("RGB"), (left, top))
            if isinstance(cell.panel, Picture):
                corners = left, top, left + cell.image.width - 1, top + cell.image.height - 1
                ImageDraw.Draw(sheet).rectangle(corners, None, EDGE, math.ceil(scale / 2))
        write(sheet, self.texts, scale)
        return sheet


def arrange(rows: Rows, width: int, heading: str, scale: float = 1) -> Sheet:
    """Render `rows` for a page `width` pixels wide, each row centred below the last."""
    sheet = Sheet(sheet_width(rows, width, heading), scale)
    top = _paragraph(sheet, heading, 0, 0, sheet.width, "dimgrey") + GAP // 2 if heading else 0
    for row in rows:
        sides = panel_widths(row, width)
        left = (sheet.width - _span(sides)) // 2
        titles = [_title(panel.title, side) for panel, side in zip(row, sides, strict=True)]
        tallest = max(len(lines) for lines, _ in titles)
        top += tallest and LINE * tallest + 2
        for panel, side, (lines, size) in zip(row, sides, titles, strict=True):
            for k, line in enumerate(reversed(lines)):
                sheet.texts.append(Text(line, left + side / 2, top - 6 - LINE * k, size, bold=True))
            image = panel.render(side, scale)
            height = math.ceil(image.height / scale)
            across = panel.size(side)[0] if isinstance(panel, Picture) else side
            sheet.cells.append(Cell(panel, image, left + (side - across) // 2, top, across, height))
            bottom = _paragraph(sheet, panel.caption, left, top + height, side, "black")
            sheet.height = max(sheet.height, bottom)
            left += side + GAP
        top = sheet.height + GAP // 2
    return sheet


def sheet_width(rows: Rows, width: int, heading: str) -> int:
    """Return how much of a page `width` pixels wide the rows and the heading take."""
    lines = [math.ceil(font(13).getlength(line)) + GAP for line in heading.splitlines()]
    return min(width, max(lines + [_span(panel_widths(row, width)) for row in rows]))


def _span(sides: list[int]) -> int:
    return sum(sides) + GAP * (len(sides) - 1)


def _title(title: str, width: int) -> tuple[list[str], int]:
    """Return a title's lines and their size: smaller type if that saves breaking a line."""
    fitting = (n for n in range(13, 8, -1) if font(n, bold=True).getlength(title) <= width)
    size = next(fitting, 11)
    return wrapped(title, width, size, bold=True), size


def _paragraph(sheet: Sheet, text: str, left: int, top: int, width: int, color: str) -> int:
    """Add centred lines to the sheet, and return where they end."""
    lines = wrapped(text, width)
    for k, line in enumerate(lines):
        sheet.texts.append(Text(line, left + width / 2, top + 16 + LINE * k, color=color))
    return top + LINE * len(lines) + 4 if lines else top
