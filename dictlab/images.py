"""Read and write image files, and load the course's sample images."""

from __future__ import annotations

import io
import os
import struct
import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageCms, ImageOps, UnidentifiedImageError
from PIL.ExifTags import Base as Tag

from ._checks import image_array, whole_number
from ._files import bundled, replacing

MAX_PIXELS = 250_000_000  # phone cameras go up to 200 million
READABLE = ("PNG", "JPEG", "TIFF", "BMP", "GIF", "WEBP", "PPM")
WRITABLE = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".webp", ".pgm", ".ppm")
MAX_OVERSHOOT = 4  # heavy noise on a 0..1 image stays below this; a 0..255 image does not

ImageSource = str | os.PathLike[str] | bytes | bytearray | memoryview | IO[bytes]


def load_image(
    source: ImageSource, *, color: bool = False, max_side: int | None = None
) -> np.ndarray:
    """Read an image file as a photo viewer shows it.

    The picture is turned upright, converted from its colour profile to sRGB, and laid over white
    where it is transparent. Of several frames, the first is read.

    Parameters
    ----------
    source : path, bytes or binary file object
        A PNG, JPEG, TIFF, BMP, GIF, WebP or PBM/PGM/PPM file of at most 250 million pixels.
    color : bool
        Return red, green and blue. The default is grey: 0.299 R + 0.587 G + 0.114 B.
    max_side : int, optional
        Shrink the picture, keeping its proportions, until no side is longer than this.

    Returns
    -------
    ndarray of float64, shape (height, width) or (height, width, 3)
        Integer pixels are divided by the largest value of their bit depth; float pixels keep
        their values. Grey files keep all their bits, colour files 8 per channel.

    Examples
    --------
    >>> load_image(b"P2 2 1 255 0 255")
    array([[0., 1.]])
    """
    if max_side is not None:
        max_side = whole_number("max_side", max_side)
    with ExitStack() as stack:
        file: IO[bytes]
        if isinstance(source, str | os.PathLike):
            file = stack.enter_context(Path(source).expanduser().open("rb"))
        elif isinstance(source, bytes | bytearray | memoryview):
            file = io.BytesIO(source)
        elif hasattr(source, "read") and not isinstance(source, io.TextIOBase):
            file = source
        else:
            kind = type(source).__name__
            raise TypeError(f"source must be a path, bytes or a binary file object, got {kind}")
        name = repr(file.name) if hasattr(file, "name") else "the file"
        with _decoding(name):
            picture: Image.Image = Image.open(file, formats=READABLE)
            if max_side:
                picture.draft(None, (2 * max_side, 2 * max_side))  # JPEG can decode less
            picture.load()
            ImageOps.exif_transpose(picture, in_place=True)

    picture, white = _as_viewed(picture)
    if not color:
        picture = picture.convert("F") if picture.mode == "RGB" else picture
    if max_side:
        picture.thumbnail((max_side, max_side), Image.Resampling.HAMMING)  # it cannot overshoot
    image = np.asarray(picture) / np.float64(white)
    return np.stack([image] * 3, axis=-1) if color and image.ndim == 2 else image


def save_image(path: str | os.PathLike[str], image: ArrayLike) -> None:
    """Write an image file with 8 bits per channel, completely or not at all.

    Parameters
    ----------
    path : path
        Its extension chooses the format: png, jpg, tif, bmp, webp, pgm or ppm.
        An existing file is replaced.
    image : array_like, shape (height, width) or (height, width, 3)
        Floats run from 0 (black) to 1 (white), and overshoot is clipped. uint16 runs to 65535,
        other integers to 255.

    Examples
    --------
    >>> save_image("ramp.png", [[-0.01, 0.2, 1.004]])
    >>> load_image("ramp.png")
    array([[0. , 0.2, 1. ]])
    """
    path = Path(path).expanduser()
    if path.suffix.lower() not in WRITABLE:
        raise ValueError(f"cannot save {path.name!r}: end its name in one of {' '.join(WRITABLE)}")
    values, dtype = image_array("image", image), np.asarray(image).dtype
    if values.ndim == 3 and values.shape[2] not in (1, 3):
        raise ValueError(f"image must be grey or have 3 channels, got shape {values.shape}")
    white = 1 if dtype.kind in "fb" else 65535 if dtype.type is np.uint16 else 255
    low, high = values.min(), values.max()
    slack = MAX_OVERSHOOT - 1 if dtype.kind == "f" else 0
    if low < -slack or high > white + slack:
        raise ValueError(
            f"image runs from {low:g} to {high:g}, but a {dtype} image must run from 0 to "
            f"{white}: rescale it first (divide a 0..255 float image by 255)"
        )
    pixels = np.rint(np.clip(values * (255 / white), 0, 255)).astype(np.uint8)
    with replacing(path) as draft:
        picture = Image.fromarray(pixels[..., 0] if pixels.shape[2:] == (1,) else pixels)
        jpeg = path.suffix.lower() in (".jpg", ".jpeg")
        picture.save(draft, None, **({"quality": 95} if jpeg else {"lossless": True}))


def sample_image(name: str, *, color: bool = False) -> np.ndarray:
    """Load one of the images that come with the course.

    Parameters
    ----------
    name : str
        A photograph: "astronaut", "brick", "camera", "chelsea", "coffee", "gravel" or "rocket".
        A rendered pile of matches: "matches_train" or "matches_test".
        A face: "face_test", or "face_01" to "face_40", which show other people.
    color : bool
        Return red, green and blue instead of grey.

    Returns
    -------
    ndarray of float64, from 0 to 1

    Examples
    --------
    >>> sample_image("camera").shape
    (512, 512)
    """
    files = {path.stem: path for path in sorted(bundled("data").rglob("*.png"))}
    if not isinstance(name, str) or name not in files:
        names = ", ".join(stem for stem in files if not stem[-1].isdigit())
        raise ValueError(f"no sample image is called {name!r}; try {names} or face_01 to face_40")
    return load_image(files[name], color=color)


@contextmanager
def _decoding(name: str) -> Iterator[None]:
    """Apply our pixel limit, and turn each way that decoding fails into one sentence."""
    # Pillow's limit is global. It refuses twice the value set, from the header, and warns before.
    with _pillow_lock, warnings.catch_warnings(action="ignore"):
        default, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, MAX_PIXELS // 2
        try:
            yield
        except Image.DecompressionBombError:
            raise ValueError(f"{name} is over the limit of {MAX_PIXELS:,} pixels") from None
        except UnidentifiedImageError:
            raise ValueError(
                f"{name} is not a readable PNG, JPEG, TIFF, BMP, GIF, WebP or PGM/PPM image "
                "(export a HEIC, PDF or raw file as PNG or JPEG first)"
            ) from None
        except (OSError, ValueError, SyntaxError, EOFError, struct.error) as error:
            raise ValueError(f"{name} is truncated or damaged: {error}") from None
        finally:
            Image.MAX_IMAGE_PIXELS = default


def _as_viewed(picture: Image.Image) -> tuple[Image.Image, int]:
    """Return an opaque picture in mode L, RGB or F, and the value that stands for white."""
    if picture.mode == "F":
        return picture, 1
    if picture.mode.startswith("I"):  # grey with more than 8 bits; only TIFF has other than 16
        tags = getattr(picture, "tag_v2", {})
        signed = tags.get(Tag.SampleFormat) == (2,)
        white = 2 ** (tags.get(Tag.BitsPerSample, (16,))[0] - signed) - 1
        values = np.asarray(picture).astype(np.int32 if signed else np.uint32)
        if tags.get(Tag.PhotometricInterpretation) == 0:  # zero is white
            values = white - values
        values[values == picture.info.get("transparency")] = white
        return Image.fromarray(values.astype(np.float32)), white

    profile, opacity = picture.info.get("icc_profile"), None
    if picture.has_transparency_data:
        picture = picture.convert("RGBA")
        opacity = picture.getchannel("A")
    if picture.mode not in ("L", "RGB", "CMYK"):
        picture = picture.convert("L" if picture.mode == "1" else "RGB")
    if profile and picture.mode != "L":
        with suppress(ImageCms.PyCMSError):  # viewers ignore a profile that does not fit
            srgb = ImageCms.createProfile("sRGB")
            shown = ImageCms.profileToProfile(picture, io.BytesIO(profile), srgb, outputMode="RGB")
            picture = shown or picture
    if picture.mode == "CMYK":
        picture = picture.convert("RGB")
    if opacity:
        picture = Image.composite(picture, Image.new("RGB", picture.size, "white"), opacity)
    return picture, 255


_pillow_lock = threading.Lock()
