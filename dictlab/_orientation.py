"""Which way up a picture is stored, read so that a fault in another tag does not matter."""

import struct
from contextlib import suppress
from typing import Any

import numpy as np
from PIL import Image
from PIL.ExifTags import Base as Tag

# The EXIF types whose value fits in the tag itself. The standard asks for 3; writers use others.
NUMBERS = {1: "B", 2: "c", 3: "H", 4: "I", 6: "b", 7: "B", 8: "h", 9: "i", 11: "f"}
TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


def orientation_of(picture: Image.Image) -> int:
    """Return the EXIF orientation, from 1 to 8, that a loaded picture has still to be given."""
    with suppress(Exception):  # metadata too damaged to read leave the picture as it is stored
        # Pillow also knows the other places for it, such as XMP, but stops at a damaged tag.
        found = _in_exif(picture.info.get("exif", b""))
        return orientation_value(found or Image.Image.getexif(picture).get(Tag.Orientation))
    return 1


def orientation_value(value: Any) -> int:
    """Read a tag's value, whether it is a number, a digit or a list of them. Nonsense gives 1."""
    if isinstance(value, tuple | bytes) and value:
        value = value[0]
    return next((n for n in range(2, 9) if value in (n, str(n), ord(str(n)))), 1)


def upright(pixels: Image.Image | np.ndarray, orientation: int) -> Image.Image | np.ndarray:
    """Return `pixels` turned and mirrored as `orientation` says."""
    if isinstance(pixels, Image.Image):  # Pillow turns a photograph faster than numpy does
        return pixels.transpose(TURNS[orientation]) if orientation > 1 else pixels
    if orientation > 4:
        pixels = pixels.swapaxes(0, 1)
    down, across = ((1, 1), (1, -1), (-1, -1), (-1, 1))[(orientation - 1) % 4]
    return pixels[::down, ::across]


def _in_exif(exif: bytes) -> Any:
    """Find the orientation among the 12-byte entries of the first directory, following none."""
    if not (exif := exif.removeprefix(b"Exif\0\0")).startswith((b"II", b"MM")):
        return None
    order = "<" if exif.startswith(b"II") else ">"
    (start,) = struct.unpack_from(order + "I", exif, 4)
    (count,) = struct.unpack_from(order + "H", exif, start)
    for place in range(start + 2, start + 2 + 12 * count, 12):
        tag, kind = struct.unpack_from(order + "HH", exif, place)
        if tag == Tag.Orientation and kind in NUMBERS:
            return struct.unpack_from(order + NUMBERS[kind], exif, place + 8)[0]
    return None
