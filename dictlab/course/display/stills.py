"""Show rows of panels in a notebook, as still pictures and HTML tables."""

import io
import itertools

import numpy as np
from PIL import Image

from .figures import Drawing
from .layout import Closeup, Panels, Rows, as_rows, closeup_place, with_closeups
from .pictures import Picture
from .sheets import arrange
from .style import PAGE
from .tables import Scoreboard

LEVELS = [(level + 1) // 3 * 3 for level in range(256)]  # 86 look like 256, and take less room


def show(*panels: Panels, closeup: Closeup = False, width: int = PAGE, heading: str = "") -> None:
    """Display panels side by side, or lists of panels as rows, in a notebook.

    Parameters
    ----------
    *panels : panels or matplotlib figures, or lists of them
    closeup : bool, (x, y) or (x, y, side)
        Add a magnified square below each picture: x and y run from 0 to 1, side is in pixels.
    width : int
        The width of the whole figure, in pixels.
    heading : str
        A line of text above it.
    """
    display_still(figure_rows(panels, closeup), width, heading)


def display_still(rows: Rows, width: int, heading: str) -> list[tuple[int, int] | None]:
    """Display `rows`. Return the size in pixels of each output's PNG, or None for a table."""
    from IPython.display import display

    sizes: list[tuple[int, int] | None] = []
    for part in _outputs(rows):
        if isinstance(part, Scoreboard):
            display(part.bundle(heading), raw=True)
            sizes.append(None)
        else:
            sheet = still(*part, width=width, heading=heading)
            bundle = {"image/png": png(sheet, effort=6), "text/plain": "<figure>"}
            names = dict.fromkeys(p.title or p.describe() for row in part for p in row)
            display(bundle, metadata={"image/png": {"alt": "; ".join(names)}}, raw=True)
            sizes.append(sheet.size)
        heading = ""
    return sizes


def still(
    *panels: Panels, closeup: Closeup = False, width: int = PAGE, heading: str = ""
) -> Image.Image:
    """Return the panels as one Pillow image, with few enough colours to make a small file."""
    rows = figure_rows(panels, closeup)
    sheet = arrange(rows, width, heading).image()
    in_color = any(isinstance(p, Picture) and p.pixels.ndim == 3 for row in rows for p in row)
    in_color |= any(isinstance(panel, Drawing) for row in rows for panel in row)
    return sheet.point(3 * LEVELS) if in_color else _with_palette(sheet)


def figure_rows(panels: object, closeup: Closeup) -> Rows:
    """Read `panels` as rows, with their close-ups if these are asked for."""
    rows = as_rows(panels)
    return with_closeups(rows, *closeup_place(closeup)) if closeup else rows


def png(image: Image.Image, effort: int) -> bytes:
    """Encode `image` with a zlib effort from 0 to 9."""
    file = io.BytesIO()
    image.save(file, "png", compress_level=effort)
    return file.getvalue()


def _outputs(rows: Rows) -> list[Rows | Scoreboard]:
    """Cut the rows at each table, keeping the order of reading."""
    outputs: list[Rows | Scoreboard] = []
    for row in rows:
        for are_tables, run in itertools.groupby(row, lambda p: isinstance(p, Scoreboard)):
            if are_tables:
                outputs += [panel for panel in run if isinstance(panel, Scoreboard)]
            elif outputs and isinstance(outputs[-1], list):
                outputs[-1].append(list(run))
            else:
                outputs.append([list(run)])
    return outputs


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
