"""Small tables for notebooks."""

from collections.abc import Iterable, Sequence
from html import escape

from IPython.display import display


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Display a table. Format numbers as text first, with only the digits that matter."""
    lines = [[str(cell) for cell in row] for row in (header, *rows)]
    html = "".join(
        "<tr>"
        + "".join(f'<{tag} style="text-align:left">{escape(cell)}</{tag}>' for cell in line)
        + "</tr>"
        for line, tag in zip(lines, ["th"] + ["td"] * len(lines), strict=False)
    )
    text = "\n".join(" | ".join(line) for line in lines)
    display({"text/html": f"<table>{html}</table>", "text/plain": text}, raw=True)
