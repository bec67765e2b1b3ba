"""Panels that show pixels: images and patches."""

from __future__ import annotations

import copy
import math
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageColor, ImageDraw

from ..._core.checks import image_array
from ...metrics import psnr, ssim
from .panels import Panel
from .style import BLUE, ORANGE, VERMILION

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Side = int | tuple[int, int]  # of a square, or the height and width of a rectangle
Box = tuple[int, int, Side, str]  # top, left, side, colour
Part = tuple[slice, slice]
PAINT = (0, 224, 255, 150)  # what a brush leaves: a cyan that photographs lack, and see-through
TOP_LEVEL = 2**16 - 1
REACH = 255  # how many times the range of its limits a picture keeps of values that exceed them


@dataclass(eq=False)
class Picture(Panel):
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
        A picture that would be taller on the screen is drawn narrower.

    Attributes
    ----------
    levels : ndarray of uint16
        A copy of the image, in equal steps from ``span[0]`` to ``span[1]``. Sixteen bits are enough
        for a browser both to draw a pixel and to tell its value.
    """

    image: ArrayLike = field(repr=False)
    title: str = ""
    caption: str = ""
    _: KW_ONLY
    limits: tuple[float, float] = (0, 1)
    signed: bool = False
    boxes: Sequence[Box] = ()
    closeup: bool = True
    max_height: int = 560

    def __post_init__(self) -> None:
        values = np.asarray(self.image)
        if values.ndim == 1:
            values = as_tiles(values[:, None], "image")[0]
        values = image_array("image", values, finite=False)
        if values.shape[2:] not in ((), (3,)):
            raise ValueError(f"image must be grey or have 3 channels, got shape {values.shape}")
        least, most = float(values.min()), float(values.max())
        if math.isnan(most):
            raise ValueError(f"the picture {self.title!r} contains NaN")
        black, white = map(float, self.limits)
        self.limits = black, white if white != black else black + 255
        low, high = sorted(self.limits)
        reach = REACH * (high - low)
        self.span = min(low, max(least, low - reach)), max(high, min(most, high + reach))
        self.clipped = least < self.span[0], most > self.span[1]
        levels = values - self.span[0]
        levels *= TOP_LEVEL / (self.span[1] - self.span[0])
        levels += 0.5
        self.levels = levels.clip(0, TOP_LEVEL, out=levels).astype(np.uint16, order="C")
        self.paint: np.ndarray | None = None  # a brush's mask

    @property
    def shape(self) -> tuple[int, int]:
        """The height and width, in pixels."""
        return self.levels.shape[0], self.levels.shape[1]

    @property
    def pixels(self) -> np.ndarray:
        """The image in 8 bits, from black to white."""
        black, white = self.limits
        shades = (np.linspace(*self.span, TOP_LEVEL + 1) - black) / (white - black)
        return np.rint(255 * shades.clip(0, 1)).astype(np.uint8)[self.levels]

    def size(self, width: int) -> tuple[int, int]:
        """Return the width and height at which it is drawn in a place `width` pixels wide."""
        rows, columns = self.shape
        if (narrower := max(1, self.max_height * columns // rows)) < width:
            return narrower, self.max_height
        return width, max(1, round(rows * width / columns))

    def render(self, width: int, scale: float = 1) -> Image.Image:
        across, down = (max(1, round(scale * side)) for side in self.size(width))
        picture = self._colored()
        zoom = math.ceil(across / picture.width)
        picture = picture.resize([zoom * side for side in picture.size], Image.Resampling.NEAREST)
        picture = picture.resize((across, down), Image.Resampling.BOX)
        line = max(1, round(2 * scale))
        for top, left, side, color in self.boxes:
            bottom, right = np.add((top, left), side)
            corners = np.array([left, top, right, bottom]) * across / self.shape[1]
            corners += [-line, -line, line - 1, line - 1]
            corners = corners.clip(0, np.tile(picture.size, 2) - 1)  # also along an edge
            ImageDraw.Draw(picture).rectangle(corners.round().tolist(), outline=color, width=line)
        return picture

    def draw(self, axes: Axes) -> None:
        from matplotlib.patches import Rectangle

        rows, columns = self.shape
        enlarged = axes.get_window_extent().width >= columns
        axes.imshow(self._colored(), interpolation="none" if enlarged else "antialiased")
        for top, left, side, color in self.boxes:
            down, across = np.broadcast_to(side, 2)
            corner = (left - 0.5, top - 0.5)
            axes.add_patch(Rectangle(corner, across, down, fill=False, edgecolor=color, lw=1.4))
        axes.set(xticks=[], yticks=[], xlim=(-0.5, columns - 0.5), ylim=(rows - 0.5, -0.5))
        axes.spines[:].set_color("silver")

    def describe(self) -> str:
        kind = "Colour" if self.levels.ndim == 3 else "Red and blue" if self.signed else "Grey"
        return f"{kind} picture of {self.shape[1]} × {self.shape[0]} pixels"

    def part(self, x: float, y: float, side: Side) -> Part:
        """Return the index of a part of the picture; x and y run from 0 to 1."""
        down, across = np.minimum(side, self.shape).tolist()
        top, left = int(y * (self.shape[0] - down) + 0.5), int(x * (self.shape[1] - across) + 0.5)
        return np.s_[top : top + down, left : left + across]

    def outlined(self, top: int, left: int, side: Side) -> Self:
        """Return this picture with one more box."""
        outlined = copy.copy(self)
        outlined.boxes = [*self.boxes, (top, left, side, ORANGE)]
        return outlined

    def marked(self, x: float, y: float, side: Side) -> tuple[Self, Part]:
        """Return this picture with a part outlined, and its index; x and y run from 0 to 1."""
        rows, columns = part = self.part(x, y, side)
        side = rows.stop - rows.start, columns.stop - columns.start
        return self.outlined(rows.start, columns.start, side), part

    def magnified(self, x: float, y: float, side: int) -> tuple[Self, Self]:
        """Return this picture with a square marked, and that square; x and y run from 0 to 1."""
        marked, part = self.marked(x, y, min(side, *self.shape))
        return marked, self._cropped(part)

    def _cropped(self, part: Part) -> Self:
        crop = copy.copy(self)
        crop.levels, crop.title, crop.caption, crop.boxes = self.levels[part], "", "", ()
        crop.paint = None if self.paint is None else self.paint[part]
        return crop

    def _colored(self) -> Image.Image:
        picture = Image.fromarray(self.pixels)
        if self.signed and picture.mode == "L":
            picture.putpalette(SIGNED.tobytes())
        picture = picture.convert("RGB")
        if self.paint is not None:
            picture.paste(PAINT[:3], mask=Image.fromarray(self.paint * np.uint8(PAINT[3])))
        return picture


class Wipe(Picture):
    """Two pictures of one size in one place, parted by a line that an explorer lets one drag.

    Parameters
    ----------
    before, after : Picture or array_like
        Shown to the left and to the right of the line.
    title, caption : str, optional
        By default they are put together from those of the two pictures.
    """

    def __init__(
        self,
        before: Picture | ArrayLike,
        after: Picture | ArrayLike,
        title: str | None = None,
        caption: str | None = None,
    ) -> None:
        left, right = self.sides = [
            side if isinstance(side, Picture) else Picture(side, name)
            for side, name in ((before, "Before"), (after, "After"))
        ]
        if left.shape != right.shape:
            raise ValueError(f"a wipe needs pictures of one size, got {left.shape}, {right.shape}")
        vars(self).update(vars(left), sides=self.sides)
        scores = [f"{side.title}: {side.caption}" for side in self.sides if side.caption]
        self.title = f"{left.title}  |  {right.title}" if title is None else title
        self.caption = "\n".join(scores) if caption is None else caption
        self.position = 0.5

    @property
    def pixels(self) -> np.ndarray:
        left, right = (np.asarray(side._colored()) for side in self.sides)
        line = round(self.position * self.shape[1])
        both = np.hstack([left[:, :line], right[:, line:]])
        grey = all(side.levels.ndim == 2 and not side.signed for side in self.sides)
        return both[..., 0] if grey else both

    def render(self, width: int, scale: float = 1) -> Image.Image:
        sheet = super().render(width, scale)
        x = round(self.position * self.shape[1]) / self.shape[1] * sheet.width
        for color, thickness in (("black", 4), ("white", 2)):
            ImageDraw.Draw(sheet).line((x, 0, x, sheet.height), color, round(scale * thickness))
        return sheet

    def draw(self, axes: Axes) -> None:
        super().draw(axes)
        for color, thickness in (("black", 2.8), ("white", 1.4)):
            axes.axvline(round(self.position * self.shape[1]) - 0.5, color=color, lw=thickness)

    def describe(self) -> str:
        return f"{super().describe()}, with a wipe from one version to another"

    def _cropped(self, part: Part) -> Self:
        crop = super()._cropped(part)
        crop.sides = [side._cropped(part) for side in self.sides]
        return crop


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
    shades = [np.interp(places, range(len(stops)), part) for part in stops.T]
    return np.column_stack(shades).round().astype(np.uint8)


SIGNED = _ramp("#053061", BLUE, "#F7F7F7", VERMILION, "#67001F")
