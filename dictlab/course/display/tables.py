"""Small tables for notebooks."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from html import escape

import numpy as np
from PIL import Image, ImageDraw

from .style import font


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Display a table. Format numbers as text first, with only the digits that matter."""
    from IPython.display import display

    lines = [[str(cell) for cell in row] for row in (header, *rows)]
    html = "".join(
        "<tr>"
        + "".join(f'<{tag} style="text-align:left">{escape(cell)}</{tag}>' for cell in line)
        + "</tr>"
        for line, tag in zip(lines, ["th"] + ["td"] * len(lines), strict=False)
    )
    text = "\n".join(" | ".join(line) for line in lines)
    display({"text/html": f"<table>{html}</table>", "text/plain": text}, raw=True)


@dataclass
class Scoreboard:
    """A table drawn as a panel, for figures whose last digits differ from one CPU to another."""

    rows: Sequence[Sequence[str]]  # the header first
    title: str = ""
    caption: str = ""

    def render(self, width: int, *, exact: bool = False) -> Image.Image:
        """Draw the table `width` pixels wide."""
        needed = [
            max(map(font(13, bold=True).getlength, texts)) for texts in zip(*self.rows, strict=True)
        ]
        lefts = 10 + np.cumsum([0, *np.add(needed, (width - 10 - sum(needed)) / len(needed))])
        sheet = Image.new("RGB", (width, 26 * len(self.rows) + 4), "white")
        pen = ImageDraw.Draw(sheet)
        for index, row in enumerate(self.rows):
            if index % 2:
                pen.rectangle((0, 26 * index + 2, width, 26 * index + 27), "#F0F0F0")
            for left, text in zip(lefts, row, strict=False):
                pen.text(
                    (round(left), 26 * index + 15), text, "black", font(13, bold=not index), "lm"
                )
        return sheet
