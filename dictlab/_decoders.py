"""Read what an image file stores. Its header chooses the decoder, and no other is tried.

Pillow holds 8 bits for each colour, so formats that can store more have decoders of their own:
libheif for HEIC, tifffile for TIFF, and libpng for 16-bit PNG. Each is imported when it is needed.
"""

import logging
import re
import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import IO

import numpy as np
from PIL import Image, UnidentifiedImageError
from PIL.JpegImagePlugin import JpegImageFile

from ._orientation import orientation_of, orientation_value
from ._viewing import CHANNELS, Stored, profile_from_primaries

MAX_PIXELS = 250_000_000  # phone cameras go up to 200 million
HEADER = 65536  # bytes: room for the comments that may come before a PPM file's size
HEIC = re.compile(rb"....ftyp(hei[cxms]|hev[cxms]|mif1|msf1)", re.DOTALL)
TIFF = re.compile(rb"II[*+]\0|MM\0[*+]")
NETPBM = re.compile(rb"P([2356])" + 3 * rb"(?:\s|#[^\r\n]*)++(\d+)" + rb"(?:#[^\r\n]*+)?\s")


def decode(file: IO[bytes], name: str, max_side: int | None) -> Stored:
    """Read the first picture of `file`. Given `max_side`, it may come back partly shrunk."""
    file.seek(0)
    header = file.read(HEADER)
    file.seek(0)
    with _decoding(name):
        if HEIC.match(header):
            return _heic(file)
        if TIFF.match(header):
            return _tiff(file)
        if found := NETPBM.match(header):
            return _netpbm(file, found)
        if header[12:16] == b"IHDR" and header[24:25] in (b"\x02", b"\x04", b"\x10"):
            return _png(file)
        if header.startswith(b"\xff\xd8\xff"):
            return _jpeg(file, max_side)
        return _pillow(Image.open(file, formats=("PNG", "BMP", "GIF", "WEBP", "PPM")))


class _JpegFile(JpegImageFile):
    """Pillow looks in the EXIF tags for the print size, and gives up if one is mistyped."""

    def getexif(self) -> Image.Exif:
        return Image.Exif()


def _jpeg(file: IO[bytes], max_side: int | None) -> Stored:
    picture = _JpegFile(file)
    _check_size(*picture.size)
    if max_side:
        picture.draft(None, (2 * max_side, 2 * max_side))  # JPEG can decode less
    return _pillow(picture)


def _pillow(picture: Image.Image) -> Stored:
    picture.load()
    profile, orientation = picture.info.get("icc_profile"), orientation_of(picture)
    if picture.mode == "F":
        return Stored(picture, 1, "gray")
    if picture.mode == "CMYK" and profile:
        return Stored(picture, 255, "cmyk", None, profile, orientation)
    space, mode = ("gray", "L") if picture.mode in ("1", "L", "LA") else ("rgb", "RGB")
    alpha, mode = ("straight", mode + "A") if picture.has_transparency_data else (None, mode)
    pixels = picture if picture.mode == mode else picture.convert(mode)
    return Stored(pixels, 255, space, alpha, profile, orientation)


def _png(file: IO[bytes]) -> Stored:
    """For 16 bits, which Pillow cuts to 8, and for 2 and 4, whose transparent grey it misses."""
    from imagecodecs import png_decode

    picture = Image.open(file, formats=("PNG",))
    picture.load()  # libpng's binding gives only pixels, and the orientation may follow them
    file.seek(0)
    samples = np.atleast_3d(png_decode(file.read()))
    space = "gray" if samples.shape[2] < 3 else "rgb"
    alpha = "straight" if samples.shape[2] in (2, 4) else None
    profile = picture.info.get("icc_profile")
    return Stored(
        samples, np.iinfo(samples.dtype).max, space, alpha, profile, orientation_of(picture)
    )


def _heic(file: IO[bytes]) -> Stored:
    """libheif turns the picture as the container says. The EXIF tag only repeats that."""
    from pi_heif import open_heif

    container = open_heif(file, convert_hdr_to_8bit=False, hdr_to_16bit=False)
    picture = container[container.primary_index]
    _check_size(*picture.size)
    samples = np.array(np.atleast_3d(picture))  # a copy, as libheif frees its own with `picture`
    space = "gray" if samples.shape[2] < 3 else "rgb"
    alpha = "premultiplied" if picture.premultiplied_alpha else "straight"
    profile = picture.info.get("icc_profile")
    named = picture.info.get("nclx_profile", {})
    if not profile and named.get("color_primaries", 1) > 2:  # 1 is sRGB's, and 2 is "unspecified"
        corners = ("white", "red", "green", "blue")
        xy = [named[f"color_primary_{corner}_{axis}"] for corner in corners for axis in "xy"]
        profile = profile_from_primaries(xy[:2], xy[2:])
    white = 2 ** picture.info["bit_depth"] - 1
    return Stored(samples, white, space, alpha if picture.has_alpha else None, profile)


def _tiff(file: IO[bytes]) -> Stored:
    from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, TiffFile

    spaces: dict[int, str] = {
        PHOTOMETRIC.MINISWHITE: "gray",
        PHOTOMETRIC.MINISBLACK: "gray",
        PHOTOMETRIC.RGB: "rgb",
        PHOTOMETRIC.PALETTE: "rgb",
        PHOTOMETRIC.SEPARATED: "cmyk",
    }
    with TiffFile(file, name="image.tif") as tiff:
        page = tiff.pages.first
        _check_size(page.imagewidth, page.imagelength * page.imagedepth)
        if page.compression == COMPRESSION.JPEG:
            spaces[PHOTOMETRIC.YCBCR] = "rgb"
        if page.photometric not in spaces or page.bitspersample == 1:
            # tifffile leaves faxes, Lab and plain YCbCr coded. None has more bits than Pillow.
            return _pillow(Image.open(file, formats=("TIFF",)))
        planes, palette = page.asarray(squeeze=False)[:, 0], page.colormap
        profile, orientation = page.tags.valueof(34675), orientation_value(page.tags.valueof(274))
    samples = planes[0] if len(planes) == 1 else np.moveaxis(planes[..., 0], 0, -1)
    if samples.dtype.kind not in "uif":
        raise ValueError(f"its pixels are {samples.dtype}, not real numbers")
    kind, space = samples.dtype.kind, spaces[page.photometric]
    white = 1 if kind == "f" else 2 ** (page.bitspersample - (kind == "i")) - 1
    if page.photometric == PHOTOMETRIC.MINISWHITE and kind != "f":
        samples[..., 0] = white - samples[..., 0]
    if page.photometric == PHOTOMETRIC.PALETTE and palette is not None:
        samples, white = _looked_up(samples, white, palette.T)
    if samples.shape[2] < CHANNELS[space]:
        raise ValueError(f"it has too few channels for {space.upper()}")
    alphas: dict[int, str] = {
        EXTRASAMPLE.ASSOCALPHA: "premultiplied",
        EXTRASAMPLE.UNASSALPHA: "straight",
    }
    unlabelled = "straight" if (space, samples.shape[2]) == ("rgb", 4) else None
    alpha = alphas.get(page.extrasamples[0]) if page.extrasamples else unlabelled
    return Stored(samples, white, space, alpha, profile, orientation)


def _looked_up(samples: np.ndarray, white: int, palette: np.ndarray) -> tuple[np.ndarray, int]:
    """Replace the first channel by its colours, and return the new white too."""
    if palette.max() > 255 and (palette % 256).any():
        full = 65535
    else:  # 8-bit colours, which many programs store as they are, or shifted, instead of scaled
        palette, full = palette // (256 if palette.max() > 255 else 1), 255
    others = samples[..., 1:] * np.float32(full / white)
    return np.dstack([palette[samples[..., 0]], others]), full


def _netpbm(file: IO[bytes], header: re.Match[bytes]) -> Stored:
    """A PGM or PPM file has nothing to decode: the samples follow the header, raw or as text."""
    kind, width, height, white = map(int, header.groups())
    _check_size(width, height)
    if not 0 < white < 65536:
        raise ValueError(f"its white is {white}")
    space, channels = ("rgb", 3) if kind in (3, 6) else ("gray", 1)
    count, dtype = height * width * channels, np.dtype("u1" if white < 256 else ">u2")
    file.seek(header.end())
    if kind in (2, 3):
        samples = np.array(re.sub(rb"#[^\r\n]*", b"", file.read()).split()[:count], dtype)
    else:
        samples = np.frombuffer(file.read(count * dtype.itemsize), dtype)
    if samples.size < count:
        raise ValueError(f"it has {samples.size:,} of its {count:,} values")
    return Stored(np.minimum(samples, white).reshape(height, width, channels), white, space)


def _check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise Image.DecompressionBombError
    if width * height == 0:
        raise ValueError("it has no pixels")


@contextmanager
def _decoding(name: str) -> Iterator[None]:
    """Apply our pixel limit, and turn each way that decoding fails into one sentence."""

    def silence(_: logging.LogRecord) -> bool:
        return False

    with _settings_lock, warnings.catch_warnings(action="ignore"), ExitStack() as undo:
        for logger in map(logging.getLogger, ("tifffile", "imagecodecs")):  # they log odd tags
            undo.callback(logger.removeFilter, silence)
            logger.addFilter(silence)
        # Pillow's limit is global. It refuses twice the value set, from the header.
        undo.callback(setattr, Image, "MAX_IMAGE_PIXELS", Image.MAX_IMAGE_PIXELS)
        Image.MAX_IMAGE_PIXELS = MAX_PIXELS // 2
        try:
            yield
        except Image.DecompressionBombError:
            raise ValueError(f"{name} is over the limit of {MAX_PIXELS:,} pixels") from None
        except UnidentifiedImageError:
            raise ValueError(
                f"{name} is not a readable PNG, JPEG, HEIC, TIFF, BMP, GIF, WebP or PGM/PPM image "
                "(export a PDF or raw file as PNG or JPEG first)"
            ) from None
        except (MemoryError, ImportError):  # no fault of the file's
            raise
        except Exception as error:  # damaged bytes make the decoders raise every kind
            raise ValueError(f"{name} is truncated or damaged: {str(error).strip()}") from None


_settings_lock = threading.Lock()
