"""Ways to lose pixels and to fill them in, for the lessons on inpainting."""

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageDraw
from scipy import ndimage

from .._core.checks import image_array, mask_array
from ..restoration.inpaint import inpaint
from .display.style import font

WORDS = "A few atoms make a patch, and many patches make a picture. "
CELL, REACH = 16, 2  # a spot is filled from what lies within REACH cells of this many pixels


def lettering(shape: tuple[int, int], size: int = 17) -> np.ndarray:
    """Return a mask that is True under lines of text, `size` pixels high."""
    height, width = shape
    sheet = Image.new("1", (width, height))
    line = WORDS * (2 + width // (size * len(WORDS) // 3))
    for row, top in enumerate(range(0, height, round(1.4 * size))):
        ImageDraw.Draw(sheet).text((2, top), line[17 * row % len(WORDS) :], 1, font(size))
    return np.array(sheet)


def caption(shape: tuple[int, ...], text: str, size: int = 17) -> np.ndarray:
    """Return a mask that is True under `text`, written in the bottom right corner."""
    height, width = shape[:2]
    sheet = Image.new("1", (width, height))
    ImageDraw.Draw(sheet).text((width - size, height - size), text, 1, font(size), anchor="rs")
    return np.array(sheet)


def scratch(shape: tuple[int, ...], thickness: float = 2) -> np.ndarray:
    """Return a mask that is True along a wavering line, `thickness` pixels high."""
    height, width = shape[:2]
    x = np.linspace(0, 1, width)
    course = height * (0.75 - 0.9 * x + 0.03 * np.sin(14 * x))
    return np.abs(np.arange(height)[:, None] - course) < thickness / 2


class Retoucher:
    """Call it with a mask to get a copy of `image` in which the True pixels are filled in.

    It runs `inpaint` around each painted spot by itself, and remembers the answers. So one more
    stroke of a brush costs only its own spot, however large the photograph.
    """

    def __init__(self, image: ArrayLike) -> None:
        self.image = image_array("image", image)
        self._filled: dict[tuple[int, ...], tuple[np.ndarray, np.ndarray]] = {}

    def __call__(self, painted: ArrayLike) -> np.ndarray:
        painted = mask_array("painted", painted, self.image.shape[:2])
        if painted.all():
            raise ValueError("the whole picture is painted, so there is nothing to fill it from")
        touched = painted
        for axis, side in enumerate(painted.shape):
            touched = np.logical_or.reduceat(touched, range(0, side, CELL), axis)
        spots, _ = ndimage.label(ndimage.maximum_filter(touched, 2 * REACH + 1))
        result, filled = self.image.copy(), {}
        for number, cells in enumerate(ndimage.find_objects(spots), 1):
            part = tuple(slice(CELL * each.start, CELL * each.stop) for each in cells)
            place = tuple(end for each in cells for end in (each.start, each.stop))
            holes, earlier = painted[part], self._filled.get(place)
            if earlier and np.array_equal(holes, earlier[0]):
                patch = earlier[1]
            else:
                patch = self.image[part].copy()
                patch[holes] = 0  # or `inpaint` may take a plain background for the hole
                patch = inpaint(patch, ~holes)
            filled[place] = holes.copy(), patch
            own = (spots[cells] == number).repeat(CELL, 0).repeat(CELL, 1)
            own = holes & own[: len(holes), : holes.shape[1]]
            result[part][own] = patch[own]
        self._filled = filled
        return result
