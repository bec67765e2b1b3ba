"""Panels that show pixels: images and patches."""

from __future__ import annotations

import copy
import math
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageColor, ImageDraw

from ..._core.checks import image_array
from ...metrics import psnr, ssim
from .style import BLUE, ORANGE, VERMILION

Side = int | tuple[int, int]  # of a square, or the height and width of a rectangle
Box = tuple[int, int, Side, str]  # top, left, side, colour
MATTE = "#F0F0F0"


@dataclass(eq=False)
class Picture:
    """An image, drawn with unsmoothed pixels.

    Parameters
    ----------
    image : array_like, shape (height, width), (height, width, 3) or (size**2,)
        A vector is shown as a square patch.
    title, caption : str
        Plain text above and below the image.
    limits : (float, float)
        The values drawn as black and as white.
    signed : bool
        Draw blue, white and red in place of black, grey and white: give limits like (-1, 1).
    boxes : sequence of (top, left, side, colour)
        Squares to outline, or rectangles if a side is (height, width).
    closeup : bool
        Whether the picture takes part when a figure asks for close-ups.
    max_height : int
        A picture that would be taller on the screen is drawn narrower, between grey margins.
    """

    image: ArrayLike
    title: str = ""
    caption: str = ""
    _: KW_ONLY
    limits: tuple[float, float] = (0, 1)
    signed: bool = False
    boxes: Sequence[Box] = ()
    closeup: bool = True
    max_height: int = 560
    pixels: np.ndarray = field(init=False, repr=False)

    def __post_init__(self) -> None:
        values = np.asarray(self.image)
        if values.ndim == 1:
            values = as_tiles(values[:, None], "image")[0]
        values = image_array("image", values, finite=False)
        if values.shape[2:] not in ((), (3,)):
            raise ValueError(f"image must be grey or have 3 channels, got shape {values.shape}")
        low, high = self.limits
        levels = np.subtract(values, low, dtype=np.float32)
        levels *= 255 / ((high - low) or 1)
        if np.isnan(levels.max()):
            raise ValueError(f"the picture {self.title!r} contains NaN")
        levels += 0.5
        self.pixels = levels.clip(0, 255, out=levels).astype(np.uint8)

    def render(self, width: int, *, exact: bool = False) -> Image.Image:
        """Draw for a place `width` pixels wide; unless `exact`, a browser finishes the scaling."""
        rows, columns = self.pixels.shape[:2]
        if (narrower := max(1, self.max_height * columns // rows)) >= width:
            return self._drawn(width, max(1, round(rows * width / columns)), exact)
        sheet = Image.new("RGB", (width, self.max_height), MATTE)
        sheet.paste(self._drawn(narrower, self.max_height, True), ((width - narrower) // 2, 0))
        return sheet

    def _drawn(self, width: int, height: int, exact: bool) -> Image.Image:
        picture = Image.fromarray(self.pixels)
        columns = picture.width
        if (zoom := math.ceil(width / columns)) > 1:
            picture = picture.resize(
                (columns * zoom, picture.height * zoom), Image.Resampling.NEAREST
            )
        if exact or columns > 2 * width:
            picture = picture.resize((width, height), Image.Resampling.BOX)
        inks = list(dict.fromkeys(box[3] for box in self.boxes))
        if picture.mode == "L" and (self.signed or self.boxes):
            # A palette keeps the file as small as a grey one. Outlines take its first entries.
            picture = picture.point([max(level, len(inks)) for level in range(256)])
            ramp = (_SIGNED if self.signed else _GREYS)[len(inks) :]
            palette = np.vstack([*map(ImageColor.getrgb, inks), ramp])
            picture.putpalette(palette.astype(np.uint8).tobytes())
        scale, line = picture.width / columns, max(2, round(2 * picture.width / width))
        for top, left, side, color in self.boxes:
            bottom, right = np.add((top, left), side)
            corners = np.array([left, top, right, bottom]) * scale + [-line, -line, 1, 1]
            corners = corners.clip(0, np.tile(picture.size, 2) - 1)  # also along an edge
            ink = inks.index(color) if picture.mode == "P" else color
            ImageDraw.Draw(picture).rectangle(corners.round().tolist(), outline=ink, width=line)
        return picture

    def marked(self, x: float, y: float, side: Side) -> tuple[Picture, tuple[slice, slice]]:
        """Return this picture with a part outlined, and its index; x and y run from 0 to 1."""
        height, width = self.pixels.shape[:2]
        down, across = np.minimum(side, (height, width)).tolist()
        top, left = round(y * (height - down)), round(x * (width - across))
        marked = copy.copy(self)
        marked.boxes = [*self.boxes, (top, left, (down, across), ORANGE)]
        return marked, np.s_[top : top + down, left : left + across]

    def magnified(self, x: float, y: float, side: int) -> tuple[Picture, Picture]:
        """Return this picture with a square marked, and that square; x and y run from 0 to 1."""
        marked, part = self.marked(x, y, min(side, *self.pixels.shape[:2]))
        return marked, Picture(self.pixels[part], limits=(0, 255), signed=self.signed)


def scored(image: ArrayLike, title: str, reference: ArrayLike) -> Picture:
    """Return a picture whose caption gives its PSNR and SSIM against `reference`."""
    decibels, similarity = (
        psnr(reference, image, data_range=1),
        ssim(reference, image, data_range=1),
    )
    quality = f"PSNR {decibels:.1f} dB" if decibels < 120 else "exact"
    return Picture(image, title, f"{quality} · SSIM {similarity:.3f}")


def as_tiles(columns: np.ndarray, name: str) -> np.ndarray:
    """Return columns as square grey or colour tiles."""
    for channels in ((), (3,)):
        size = math.isqrt(len(columns) // math.prod(channels))
        if size**2 * math.prod(channels) == len(columns):
            return columns.T.reshape(-1, size, size, *channels)
    raise ValueError(f"{name} has columns of {len(columns)} values, which are not square patches")


def _ramp(*colors: str) -> np.ndarray:
    stops = np.array([ImageColor.getrgb(color) for color in colors])
    places = np.linspace(0, len(stops) - 1, 256)
    return np.column_stack([np.interp(places, range(len(stops)), part) for part in stops.T]).round()


_GREYS = _ramp("black", "white")
_SIGNED = _ramp("#053061", BLUE, "#F7F7F7", VERMILION, "#67001F")
