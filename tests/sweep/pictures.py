"""The kinds of picture that people bring, for the sweep: square, with values from 0 to 1.

Each is a function of the side and a random generator. Photographs are crops of the samples and
the rest are drawn here, so another seed gives other pictures of the same kinds.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from scipy.ndimage import gaussian_filter

import dictlab

Picture = Callable[[int, np.random.Generator], np.ndarray]

WORDS = "a patch is the sum of few atoms, with little left over. Fig. 17: (it fits!) Why? Quiz"
INKS = ("black", "red", "blue", "green", "orange", "purple")


def photograph(
    side: int, rng: np.random.Generator, name: str, color: bool = False, exposure: float = 1
) -> np.ndarray:
    """Return a crop of a sample, multiplied by `exposure` and clipped."""
    whole = dictlab.sample_image(name, color=color)
    top, left = (rng.integers(max(length - side, 0) + 1) for length in whole.shape[:2])
    return np.minimum(exposure * whole[top : top + side, left : left + side], 1)


def black_corner(side: int, rng: np.random.Generator) -> np.ndarray:
    """Return the corner of `astronaut` where much is exactly black."""
    return dictlab.sample_image("astronaut")[-side - 40 : -40, -side - 40 : -40]


def night_sky(
    side: int, rng: np.random.Generator, blur: float, glow: float = 0, color: bool = False
) -> np.ndarray:
    """Return stars, most of them faint, spread by a Gaussian of `blur` pixels."""
    sky, count = np.zeros((side, side, 3)), side**2 // 300
    tints = rng.uniform(0.7, 1, (count, 3))
    sky[tuple(rng.integers(side, size=(2, count)))] = tints * rng.uniform(0.3, 1.1, (count, 1)) ** 2
    sky = 2 * np.pi * blur**2 * gaussian_filter(sky, (blur, blur, 0))
    sky += glow * (1 + rng.standard_normal(sky.shape) / 5)
    return (sky if color else sky[..., 0]).clip(0, 1)


def text(side: int, rng: np.random.Generator, size: int, smooth: bool = True) -> np.ndarray:
    """Return black letters `size` pixels high on white, anti-aliased if `smooth`."""
    page = Image.new("L", (side, side), "white")
    pen = ImageDraw.Draw(page)
    pen.fontmode = "L" if smooth else "1"
    for top in range(2, side, round(1.4 * size)):
        line = " ".join(rng.choice(WORDS.split(), side // size))
        pen.text((3, top), line, "black", ImageFont.load_default(size))
    return np.asarray(page) / 255


def scan(side: int, rng: np.random.Generator) -> np.ndarray:
    """Return text as a scanner sees it: blurred, on grainy paper that is unevenly lit."""
    page = 0.15 + 0.75 * gaussian_filter(text(side, rng, 16), 0.6)
    return page * np.linspace(0.8, 1, side) + 0.005 * rng.standard_normal(page.shape)


def drawing(side: int, rng: np.random.Generator, zoom: int = 1, color: bool = False) -> np.ndarray:
    """Return lines and ellipses one pixel wide on white; a `zoom` above 1 anti-aliases them."""
    sheet = Image.new("RGB", (zoom * side, zoom * side), "white")
    pen = ImageDraw.Draw(sheet)
    for _ in range(side // 24):
        ink = str(rng.choice(INKS)) if color else "black"
        ends, box = rng.integers(zoom * side, size=(2, 2, 2))
        pen.line(ends.ravel().tolist(), ink, zoom)
        pen.ellipse(np.sort(box, axis=0).ravel().tolist(), None, ink, zoom)
    return np.asarray(sheet.reduce(zoom).convert("RGB" if color else "L")) / 255


def blobs(side: int, rng: np.random.Generator) -> np.ndarray:
    """Return rounded shapes of black and white."""
    return 1.0 * (gaussian_filter(rng.standard_normal((side, side)), 7) > 0)


def boxes(side: int, rng: np.random.Generator, greys: tuple[float, ...]) -> np.ndarray:
    """Return overlapping flat rectangles on black."""
    sheet = np.zeros((side, side))
    for grey in greys:
        (top, left), (height, width) = rng.integers(side // 8, side // 2, (2, 2))
        sheet[top : top + height, left : left + width] = grey
    return sheet


PICTURES: dict[str, Picture] = {
    "photograph": partial(photograph, name="camera"),
    "colour photograph": partial(photograph, name="coffee", color=True),
    "texture": partial(photograph, name="gravel"),
    "overexposed": partial(photograph, name="astronaut", exposure=1.8),
    "black corner": black_corner,
    "sharp stars": partial(night_sky, blur=0.7),
    "colour night sky": partial(night_sky, blur=1.2, glow=0.05, color=True),
    "small text": partial(text, size=11),
    "two-tone text": partial(text, size=14, smooth=False),
    "scan": scan,
    "line drawing": drawing,
    "smooth colour drawing": partial(drawing, zoom=4, color=True),
    "binary blobs": blobs,
    "binary boxes": partial(boxes, greys=(1, 1, 1)),
    "grey boxes": partial(boxes, greys=(1, 0.2, 0.3, 0.6)),
}
