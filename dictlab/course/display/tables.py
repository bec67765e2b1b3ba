"""Small tables: HTML in a notebook, and drawn only in a saved figure."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from html import escape
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image, ImageDraw

from .lettering import Text, set_type, write
from .panels import Panel
from .style import DPI, font

if TYPE_CHECKING:
    from matplotlib.axes import Axes

ROW = 26  # pixels
STRIPE = "#F0F0F0"
LEFT = 'style="text-align:left"'  # Jupyter would align to the right


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Display a table. Format numbers as text first, with only the digits that matter."""
    from IPython.display import display

    lines = [[str(cell) for cell in row] for row in (header, *rows)]
    html = f"<table>{_markup(lines)}</table>"
    display({"text/html": html, "text/plain": _plain(lines)}, raw=True)


@dataclass
class Scoreboard(Panel):
    """A table as a panel, for figures whose last digits differ from one CPU to another."""

    rows: Sequence[Sequence[str]]  # the header first
    title: str = ""
    caption: str = ""

    def __post_init__(self) -> None:
        self.rows = [[str(cell) for cell in row] for row in self.rows]
        lengths = sorted({len(row) for row in self.rows})
        if len(lengths) != 1 or not lengths[0]:
            raise ValueError(f"a Scoreboard needs rows of one length, got lengths {lengths}")

    def bundle(self, heading: str = "") -> dict[str, str]:
        """Return the table as HTML and as plain text. The course's tests compare neither."""
        above = [text for text in (heading, self.title) if text]
        parts = [f"<caption>{'<br>'.join(map(escape, above))}</caption>"] if above else []
        parts.append(_markup(self.rows))
        if self.caption:
            cell = f'<td colspan="{len(self.rows[0])}" {LEFT}>{escape(self.caption)}</td>'
            parts.append(f"<tfoot><tr>{cell}</tr></tfoot>")
        lines = ["<scoreboard>", *above, _plain(self.rows), self.caption]
        return {
            "text/html": f'<table class="dictlab-scores">{"".join(parts)}</table>',
            "text/plain": "\n".join(filter(None, lines)),
        }

    def render(self, width: int, scale: float = 1) -> Image.Image:
        """Lay the table out `width` pixels wide, and draw it `scale` times as large."""
        sheet = Image.new("RGB", (round(width * scale), round(self._height() * scale)), "white")
        for top in self._stripes():
            corners = 0, top * scale, sheet.width, (top + ROW) * scale - 1
            ImageDraw.Draw(sheet).rectangle(corners, STRIPE)
        write(sheet, self._texts(width), scale)
        return sheet

    def draw(self, axes: Axes) -> None:
        """Draw the table on matplotlib's `axes`."""
        width = axes.bbox.width * DPI / axes.figure.dpi
        for top in self._stripes():
            axes.axhspan(top, top + ROW, color=STRIPE, linewidth=0)
        set_type(axes, self._texts(width), width, self._height())

    def describe(self) -> str:
        """Name the columns."""
        return f"Table of {', '.join(filter(None, self.rows[0]))}"

    def _height(self) -> int:
        return ROW * len(self.rows) + 4

    def _stripes(self) -> range:
        return range(ROW + 2, ROW * len(self.rows), 2 * ROW)

    def _texts(self, width: float) -> list[Text]:
        """Share the spare room among the columns; if there is none, make the type smaller."""
        length = font(13, bold=True).getlength
        needed = np.array([10 + max(map(length, cells)) for cells in zip(*self.rows, strict=True)])
        shrink = min(1, (width - 10) / needed.sum())
        spare = (width - 10 - shrink * needed.sum()) / len(needed)
        lefts = 10 + np.cumsum([0, *(shrink * needed + spare)])
        return [
            Text(" ".join(cell.splitlines()), left, ROW * k + 20, 13 * shrink, not k, align="left")
            for k, row in enumerate(self.rows)
            for left, cell in zip(lefts.round(), row, strict=False)
        ]


def _markup(rows: Sequence[Sequence[str]]) -> str:
    """Return a table's head and body. The first cell of each row is the row's header."""
    head = "".join(f'<th scope="col" {LEFT}>{escape(cell)}</th>' for cell in rows[0])
    body = ""
    for row in rows[1:]:
        cells = [f'<th scope="row" {LEFT}>{escape(cell)}</th>' for cell in row[:1]]
        cells += [f"<td {LEFT}>{escape(cell)}</td>" for cell in row[1:]]
        body += f"<tr>{''.join(cells)}</tr>"
    return f"<thead><tr>{head}</tr></thead><tbody>{body}</tbody>"


def _plain(rows: Sequence[Sequence[str]]) -> str:
    return "\n".join(" | ".join(row) for row in rows)
