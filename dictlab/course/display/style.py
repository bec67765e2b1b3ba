"""The course's colours, sizes and type."""

import functools
from pathlib import Path

from PIL import ImageFont

PAGE = 840  # pixels: what JupyterLab leaves for output in a window 1280 wide
GAP = 10
DPI = 100  # pixels in one of matplotlib's inches

# Hues from the colour-blind-safe palettes of Okabe and Ito, and of Paul Tol.
BLUE, VERMILION, GREEN, ORANGE = "#0072B2", "#D55E00", "#009E73", "#E69F00"
PURPLE, SKY, INDIGO, WINE, OLIVE = "#CC79A7", "#56B4E9", "#332288", "#882255", "#999933"
GREY, BLACK = "#808080", "#222222"
CYCLE = (BLUE, VERMILION, GREEN, ORANGE, PURPLE, SKY, INDIGO, WINE, OLIVE)

COLORS = {
    "Clean": BLACK,
    "Noisy": GREY,
    "DCT": ORANGE,
    "Haar": SKY,
    "DCT + Haar": OLIVE,
    "OMP": BLUE,
    "MP": ORANGE,
    "BPDN": VERMILION,
    "NMF": VERMILION,
    "NLS-BB-NMF": VERMILION,
    "K-SVD": BLUE,
    "TV": GREEN,
    "TV-L1": PURPLE,
    "Neighbours": INDIGO,
    "NN train": INDIGO,
    "NN train (nrm)": WINE,
    "NN test": PURPLE,
    "KSVD train": BLUE,
    "KSVD test": SKY,
    "PCA proj.": OLIVE,
}


def color_of(label: str) -> str | None:
    """Return the colour of the method that `label` starts with, as in "K-SVD, 6 atoms"."""
    names = [name for name in COLORS if f"{label} ".startswith((f"{name} ", f"{name},"))]
    return COLORS[max(names, key=len)] if names else None


@functools.lru_cache(maxsize=64)
def font(size: float, *, bold: bool = False) -> ImageFont.FreeTypeFont:
    """Return matplotlib's own typeface, so that labels on pictures match those on plots."""
    from matplotlib import get_data_path  # slow to import, and not needed until text is drawn

    folder = Path(get_data_path(), "fonts", "ttf")
    name = "DejaVuSans-Bold.ttf" if bold else "DejaVuSans.ttf"
    return ImageFont.truetype(folder / name, max(size, 1))
