"""Ways to lose pixels, for the lessons on inpainting."""

import numpy as np
from PIL import Image, ImageDraw

from .display.style import font

WORDS = "A few atoms make a patch, and many patches make a picture. "


def lettering(shape: tuple[int, int], size: int = 17) -> np.ndarray:
    """Return a mask that is True under lines of text, `size` pixels high."""
    height, width = shape
    sheet = Image.new("1", (width, height))
    line = WORDS * (2 + width // (size * len(WORDS) // 3))
    for row, top in enumerate(range(0, height, round(1.4 * size))):
        ImageDraw.Draw(sheet).text((2, top), line[17 * row % len(WORDS) :], 1, font(size))
    return np.array(sheet)
