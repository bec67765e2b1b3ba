"""Arrange panels in rows. Stills, saved files and live explorers share this layout."""

from collections.abc import Sequence
from typing import Any

from ..._core.checks import real_number, whole_number
from .figures import Drawing, as_panel
from .panels import Panel
from .pictures import Picture
from .style import GAP

WIDEST_PICTURE = 420
CLOSEUP_SIDE = 64

Panels = Panel | Sequence[Panel] | Sequence[Sequence[Panel]]
Rows = list[list[Panel]]
Closeup = bool | tuple[float, float] | tuple[float, float, int]


def as_rows(panels: object) -> Rows:
    """Read one panel, a list of panels or a list of such lists as rows."""
    items: list[Any] = list(panels) if isinstance(panels, list | tuple) else [panels]
    if any(isinstance(item, list | tuple) for item in items):
        return [row for item in items for row in as_rows(item)]
    if not items:
        raise ValueError("there are no panels to show")
    row = list(map(_panel, items))
    keys = [panel.figure if isinstance(panel, Drawing) else k for k, panel in enumerate(row)]
    return [list(dict(zip(keys, row, strict=True)).values())]  # `figure, axes` is one panel


def panel_widths(row: list[Panel], width: int) -> list[int]:
    """Share `width` among the panels of a row."""
    share = (width - GAP * (len(row) - 1)) // len(row)
    share = min(share, WIDEST_PICTURE) if isinstance(row[0], Picture) else share
    return [min(share, panel.width) if isinstance(panel, Drawing) else share for panel in row]


def with_widths(rows: Rows, width: int) -> list[tuple[Panel, int]]:
    """Return every panel in reading order, each with its width."""
    return [pair for row in rows for pair in zip(row, panel_widths(row, width), strict=True)]


def closeup_place(closeup: Closeup) -> tuple[float, float, int]:
    """Fill in the default position and side of a close-up."""
    x, y, *side = (0.5, 0.5) if isinstance(closeup, bool) else closeup
    return (
        real_number("the close-up's x", x, 0, 1),
        real_number("the close-up's y", y, 0, 1),
        whole_number("the close-up's side", int(side[0])) if side else CLOSEUP_SIDE,
    )


def magnifiable(row: list[Panel]) -> list[Picture]:
    """Return the pictures of a row that gets close-ups: one that holds nothing else."""
    pictures = [panel for panel in row if isinstance(panel, Picture) and panel.closeup]
    return pictures if len(pictures) == len(row) else []


def with_closeups(rows: Rows, x: float, y: float, side: int) -> Rows:
    """Follow each row that holds only pictures by a row of their close-ups."""
    result: Rows = []
    for row in rows:
        pairs = [picture.magnified(x, y, side) for picture in magnifiable(row)]
        result += map(list, zip(*pairs, strict=True)) if pairs else [row]
    return result


def _panel(item: object) -> Panel:
    if (panel := as_panel(item)) is None:
        kinds = "Picture(image), Plot(...) or a matplotlib Figure"
        raise TypeError(f"expected panels such as {kinds}, got {type(item).__name__}")
    return panel
