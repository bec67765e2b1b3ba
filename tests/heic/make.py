"""Write the HEIC files beside this one. It needs pillow-heif, as pi-heif cannot encode."""

from pathlib import Path

import numpy as np
from PIL import Image

_DOWN, _ACROSS = np.mgrid[:16, :24]
RAMPS = np.dstack(  # red, green, blue and alpha in 10 bits
    [
        40 * _ACROSS + _DOWN,
        60 * _DOWN + _ACROSS,
        1023 - 25 * _ACROSS - 20 * _DOWN,
        np.minimum(60 * _ACROSS, 1023),
    ]
)


def write(name, mode, pixels, orientation=1, **options):
    import pillow_heif

    exif = Image.Exif()
    exif[0x0112] = orientation  # as on an iPhone, the container is told the same
    lossless = {"quality": -1, "chroma": 444} | (
        {"matrix_coefficients": 0} if "RGB" in mode else {}
    )
    path = Path(__file__).with_name(f"{name}.heic")
    data = pixels.tobytes()
    pillow_heif.encode(mode, (24, 16), data, path, exif=exif.tobytes(), **lossless, **options)


if __name__ == "__main__":
    from dictlab._viewing import profile_from_primaries

    shallow, deep = (RAMPS[..., :3] >> 2).astype("u1"), (RAMPS << 6).astype("<u2")
    display_p3 = profile_from_primaries((0.3127, 0.329), (0.68, 0.32, 0.265, 0.69, 0.15, 0.06))
    write("turned_p3_profile", "RGB", shallow, 6, icc_profile=display_p3)
    write("named_p3", "RGB", shallow, color_primaries=12, transfer_characteristics=13)
    write("mirrored_10_bit_alpha", "RGBA;16", deep, 5)
    write("grey_10_bit", "I;16", deep[..., 0])
