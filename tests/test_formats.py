"""Files that hold more than 8 bits of sRGB, or hold them untidily."""

import io
import itertools
import struct
import zlib
from pathlib import Path

import imagecodecs
import numpy as np
import pytest
import tifffile
from heic.make import RAMPS
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from dictlab import load_image

HEIC = Path(__file__).with_name("heic")
DEEP = np.random.default_rng(0).integers(0, 65536, (6, 10, 4), np.uint16)
RGB, PIXELS = DEEP[..., :3], (DEEP[..., :3] >> 8).astype(np.uint8)
D65, LUMA = (0.3127, 0.329), [0.299, 0.587, 0.114]
LINEAR = {
    1: imagecodecs.cms_profile("gray", whitepoint=D65, gamma=1.0),
    3: imagecodecs.cms_profile(
        "rgb", whitepoint=D65, primaries=(0.64, 0.33, 0.3, 0.6, 0.15, 0.06), gamma=1.0
    ),
}
P3_TO_SRGB = [[1.22494, -0.22494, 0], [-0.04206, 1.04206, 0], [-0.01964, -0.07864, 1.09827]]


def srgb(light):
    return np.where(light < 0.0031308, 12.92 * light, 1.055 * np.abs(light) ** (1 / 2.4) - 0.055)


def light(level):
    return np.where(level < 0.04045, level / 12.92, ((level + 0.055) / 1.055) ** 2.4)


def over_white(colors, alpha):
    return colors * alpha + 1 - alpha


def exif(*entries, order="<"):
    """EXIF data from (tag, type, count, value or offset) entries, with no check at all."""
    start = (b"II*\0" if order == "<" else b"MM\0*") + struct.pack(order + "IH", 8, len(entries))
    packed = [struct.pack(order + "HHI4s", *entry) for entry in sorted(entries)]
    return start + b"".join(packed) + bytes(40)


def png_of(*chunks):
    framed = (struct.pack(">I", len(c) - 4) + c + struct.pack(">I", zlib.crc32(c)) for c in chunks)
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


def png(samples, profile=None, orientation=1, transparent=None):
    height, width, channels = samples.shape
    kind = (0, 4, 2, 6)[channels - 1]
    chunks = [b"IHDR" + struct.pack(">IIBB3x", width, height, 8 * samples.itemsize, kind)]
    chunks += [b"iCCPname\0\0" + zlib.compress(profile)] if profile else []
    chunks += [] if transparent is None else [b"tRNS" + transparent.astype(">u2").tobytes()]
    rows = samples.astype(samples.dtype.newbyteorder(">"))
    chunks += [b"IDAT" + zlib.compress(b"".join(b"\0" + row.tobytes() for row in rows))]
    chunks += [b"eXIf" + exif((274, 3, 1, bytes([orientation]))), b"IEND"]
    return png_of(*chunks)


def tiff(samples, profile=None, orientation=1, **options):
    channels, file = samples.shape[2], io.BytesIO()
    usual = {"photometric": "rgb" if channels > 2 else "minisblack", "metadata": None}
    usual |= {"extrasamples": ["unassalpha"]} if channels in (2, 4) else {}
    tags = [(274, 3, 1, orientation, False)]
    tags += [(34675, 7, len(profile), profile, False)] if profile else []
    samples = np.moveaxis(samples, 2, 0) if "planarconfig" in options else samples
    samples = samples[..., 0] if channels == 1 else samples
    tifffile.imwrite(file, samples, extratags=tags, **usual | options)
    return file.getvalue()


def with_entry(data, old_tag, entry):
    """Overwrite one entry in the first directory of a little-endian TIFF file."""
    data = bytearray(data)
    places = range(10, 10 + 12 * data[8], 12)
    place = next(p for p in places if struct.unpack_from("<H", data, p) == (old_tag,))
    struct.pack_into("<HHI4s", data, place, *entry)
    return data


@pytest.mark.parametrize("write", [png, tiff])
@pytest.mark.parametrize("channels", [1, 2, 3, 4])
@pytest.mark.parametrize("linear", [False, True], ids=["plain", "profile"])
@pytest.mark.parametrize("orientation", [1, 6])
def test_all_16_bits_are_kept(write, channels, linear, orientation, capfd, caplog):
    colors = 1 if channels < 3 else 3
    data = write(DEEP[..., :channels], LINEAR[colors] if linear else None, orientation)
    shown = (srgb if linear else np.array)(DEEP[..., :colors] / 65535)
    if channels > colors:
        shown = over_white(shown, DEEP[..., colors:channels] / 65535)
    shown = np.rot90(shown * np.ones(3), -1 if orientation == 6 else 0)
    tolerance = 2e-4 if linear else 2e-7  # a profile stores its matrix in 16 bits
    assert_allclose(load_image(data, color=True), shown, atol=tolerance)
    assert_allclose(load_image(data), shown @ LUMA, atol=tolerance)
    assert not capfd.readouterr().err and not caplog.records


@pytest.mark.parametrize("write", [png, tiff])
@pytest.mark.parametrize("profile", [None, imagecodecs.cms_profile("srgb")], ids=["plain", "sRGB"])
def test_12_bit_data_in_16_bits_keeps_its_levels(write, profile):
    ramp = np.arange(4096, dtype=np.uint16).reshape(64, 64, 1).repeat(3, axis=2)
    assert_allclose(load_image(write(ramp, profile), color=True) * 65535, ramp, atol=0.4)
    assert len(np.unique(load_image(write(ramp, profile), color=True, max_side=32))) > 1000


@pytest.mark.parametrize("orientation", range(1, 9))
def test_deep_files_turn_as_shallow_ones_do(orientation):
    deep, shallow = tiff(PIXELS * np.uint16(257), None, orientation), png(PIXELS, None, orientation)
    assert_allclose(load_image(deep, color=True), load_image(shallow, color=True))


@pytest.mark.parametrize(
    "options",
    [
        {"compression": "lzw", "predictor": True},
        {"compression": "zlib", "byteorder": ">"},
        {"planarconfig": "separate"},
        {"tile": (16, 16), "bigtiff": True},
    ],
    ids=str,
)
@pytest.mark.parametrize("dtype", ["u2", "u4", "i2", "f2", "f4", "f8"])
def test_tiff_layouts_and_types(options, dtype):
    white = 1 if dtype[0] == "f" else np.iinfo(dtype).max
    values = (RGB / 65537 * (1000 * np.pi if dtype[0] == "f" else white)).astype(dtype)
    assert_array_equal(load_image(tiff(values, **options), color=True), values / np.float64(white))


def test_float_tiff():
    values = np.array([[[-3.5], [1 + 1e-12], [1e100]]])
    assert_array_equal(load_image(tiff(values)), values[..., 0])
    assert_allclose(
        load_image(tiff(RGB / 65535, LINEAR[3]), color=True), srgb(RGB / 65535), atol=2e-4
    )
    assert_allclose(load_image(tiff(np.full((6, 10, 3), 7.0)), max_side=5), np.full((3, 5), 7))
    with pytest.raises(ValueError, match="not real numbers"):
        load_image(tiff(values.astype(complex)))


def test_what_the_channels_of_a_tiff_mean():
    values = DEEP / 65535
    colors, last = values[..., :3], values[..., 3:]
    premultiplied = np.dstack([RGB * last, DEEP[..., 3]]).round().astype(np.uint16)
    palette = np.random.default_rng(0).integers(0, 256, (3, 256), np.uint16)
    cases = [
        (tiff(premultiplied, extrasamples=["assocalpha"]), over_white(colors, last)),
        (tiff(DEEP, extrasamples=["unspecified"]), colors),
        (tiff(DEEP, photometric="separated", extrasamples=None), (1 - colors) * (1 - last)),
        (tiff(DEEP[..., 3:], photometric="miniswhite"), (1 - last) * np.ones(3)),
    ]
    for scale in (1, 256, 257):
        data = tiff(PIXELS[..., :1], photometric="palette", colormap=palette * scale)
        cases.append((data, palette.T[PIXELS[..., 0]] / 255))
    for data, shown in cases:
        assert_allclose(load_image(data, color=True), shown, atol=1e-5)


@pytest.mark.parametrize(
    ("mode", "compression"),
    [("1", "group4"), ("RGB", "jpeg"), ("YCbCr", "jpeg"), ("YCbCr", "tiff_lzw"), ("LAB", "raw")],
)
def test_coded_tiffs_look_as_in_pillow(mode, compression):
    file = io.BytesIO()
    picture = Image.fromarray(PIXELS).resize((40, 24)).convert(mode)
    picture.save(file, "TIFF", compression=compression, tiffinfo={274: 6})
    shown = np.asarray(Image.open(file).convert("RGB")) / 255
    assert shown.shape == (40, 24, 3)
    assert_allclose(load_image(file, color=True), shown, atol=1.01 / 255)


@pytest.mark.parametrize("white", [15, 255, 1023, 65535])
def test_ppm_and_pgm_keep_every_level(white):
    values = RGB.astype(int) % (white + 1)
    for text, raw, samples in ((3, 6, values), (2, 5, values[..., 0])):
        header = f"# 3 4\n\n# made by hand\n10\t6 {white}\n".encode()
        binary = samples.astype("u1" if white < 256 else ">u2").tobytes()
        words = " # a comment\n".join(map(str, samples.flat)).encode()
        for data in (b"P%d " % raw + header + binary, b"P%d " % text + header + words):
            assert_array_equal(load_image(data, color=samples.ndim == 3), samples / white)
            with pytest.raises(ValueError, match="truncated"):
                load_image(data[:-40])


@pytest.mark.parametrize("samples", [RGB, RGB[..., :1], PIXELS, PIXELS[..., :1]])
def test_a_png_may_name_one_colour_as_transparent(samples):
    shown = samples / np.iinfo(samples.dtype).max * np.ones(3)
    shown[(samples == samples[0, 0]).all(axis=2)] = 1
    assert_allclose(load_image(png(samples, transparent=samples[0, 0]), color=True), shown, 1e-6)


@pytest.mark.parametrize(("bits", "row", "grey"), [(2, b"\x10", b"\1"), (4, b"\x05", b"\5")])
def test_so_may_a_png_of_few_greys(bits, row, grey):
    header, pixels = struct.pack(">IIB4x", 2, 1, bits), zlib.compress(b"\0" + row)
    data = png_of(b"IHDR" + header, b"tRNS\0" + grey, b"IDAT" + pixels, b"IEND")
    assert_array_equal(load_image(data), [[0, 1]])


@pytest.mark.parametrize("scale", [np.uint8(1), np.uint16(257)])
def test_a_cmyk_profile_is_applied(scale):
    """In this profile, lightness falls evenly with the black ink and the others do nothing."""
    ramp, corners = bytes(range(256)), bytes([255, 128, 128, 0, 128, 128]) * 8
    table = b"mft1" + struct.pack(">4x3Bx9I", 4, 3, 2, *(np.eye(3, dtype=int) << 16).flat)
    table += 4 * ramp + corners + 3 * ramp
    header = struct.pack(">I4xB3x12s12x4s88x", 144 + len(table), 2, b"prtrCMYKLab ", b"acsp")
    profile = header + struct.pack(">I4sII", 1, b"A2B0", 144, len(table)) + table
    inks = np.array([[[0, 0, 0, 0], [200, 90, 0, 102]]], np.uint8) * scale
    data = tiff(inks, profile, photometric="separated", extrasamples=None)
    assert_allclose(load_image(data), [[1, srgb(((60 + 16) / 116) ** 3)]], atol=0.01)


@pytest.mark.parametrize("format", ["PNG", "TIFF", "JPEG"])
def test_a_grey_profile_is_applied_unless_it_does_not_fit(format):
    picture = Image.fromarray(np.arange(256, dtype=np.uint8).reshape(16, 16))
    for profile, curve in ((LINEAR[1], srgb), (LINEAR[3], np.array), (LINEAR[1][:140], np.array)):
        file = io.BytesIO()
        picture.save(file, format, icc_profile=profile)
        assert_allclose(load_image(file), curve(np.asarray(Image.open(file)) / 255), atol=1e-4)


@pytest.mark.parametrize(("name", "turns"), [("turned_p3_profile", -1), ("named_p3", 0)])
def test_heic_is_turned_once_and_converted_from_display_p3(name, turns):
    shown = srgb(np.clip(light((RAMPS[..., :3] >> 2) / 255) @ np.transpose(P3_TO_SRGB), 0, 1))
    for source in (HEIC / f"{name}.heic", (HEIC / f"{name}.heic").read_bytes()):
        assert_allclose(load_image(source, color=True), np.rot90(shown, turns), atol=1 / 255)


def test_heic_keeps_10_bits_and_lies_over_white():
    values = RAMPS / 1023
    shown = over_white(values[..., :3], values[..., 3:]).swapaxes(0, 1)
    assert_allclose(load_image(HEIC / "mirrored_10_bit_alpha.heic", color=True), shown, atol=2e-7)
    assert_array_equal(load_image(HEIC / "grey_10_bit.heic"), values[..., 0])


def mistyped(tags):
    """Entries of many types and lengths, whose values are zero, a digit, or point past the end."""
    values = (bytes(4), b"7\0\0\0", b"\xff\xff\xff\x7f")
    return itertools.product(tags, (0, 1, 2, 3, 5, 7, 12), (0, 1, 9), values)


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP"])
def test_a_mistyped_exif_tag_changes_nothing(format):
    def loaded(*entries, order="<"):
        file = io.BytesIO()
        Image.fromarray(PIXELS).save(file, format, exif=b"Exif\0\0" + exif(*entries, order=order))
        return load_image(file)

    stored = loaded()
    for entry in mistyped([271, 282, 306, 34665, 34853]):  # maker, resolution, date, two pointers
        assert_array_equal(
            loaded((274, 3, 1, b"\6"), (296, 3, 1, b"\2"), entry), np.rot90(stored, -1)
        )
    for kind, value in ((1, b"\6"), (2, b"6"), (3, b"\0\6"), (4, b"\0\0\0\6"), (7, b"\6")):
        assert_array_equal(loaded((274, kind, 1, value), order=">"), np.rot90(stored, -1))
    for entry in ((274, 3, 1, b"\0"), (274, 3, 1, b"\x09"), (274, 5, 1, b"\xff\xff")):
        assert_array_equal(loaded(entry), stored)


def test_a_mistyped_tiff_tag_changes_nothing(caplog):
    data = tiff(RGB, orientation=6)
    for entry in mistyped([271, 282, 700, 34665, 34675]):
        damaged = with_entry(data, 282, entry)
        assert_array_equal(load_image(damaged, color=True), np.rot90(RGB, -1) / 65535)
    assert not caplog.records


def test_orientation_in_xmp():
    file = io.BytesIO()
    Image.fromarray(PIXELS).save(file, "JPEG", xmp=b'<x tiff:Orientation="6"/>')
    assert load_image(file).shape == (10, 6)


def test_every_decoder_refuses_too_many_pixels_from_the_header():
    side, file = 20_000, io.BytesIO()
    Image.fromarray(PIXELS).save(file, "JPEG")
    jpeg = file.getvalue().replace(
        struct.pack(">BHH", 8, 6, 10), struct.pack(">BHH", 8, side, side)
    )
    wide = with_entry(tiff(RGB), 256, (256, 4, 1, struct.pack("<I", side**2)))
    heic = bytearray((HEIC / "grey_10_bit.heic").read_bytes())
    struct.pack_into(">II", heic, heic.index(b"ispe") + 8, side, side)
    deep = bytearray(png(RGB))
    struct.pack_into(">II", deep, 16, side, side)
    struct.pack_into(">I", deep, 29, zlib.crc32(deep[12:29]))
    for data in (jpeg, wide, heic.replace(b"clap", b"free"), deep, b"P6 20000 20000 65535\n"):
        with pytest.raises(ValueError, match="limit of 250,000,000 pixels"):
            load_image(data, max_side=100)


def test_a_file_that_is_cut_short_is_refused():
    heic = (HEIC / "named_p3.heic").read_bytes()
    for data in (heic, png(DEEP), tiff(DEEP), tiff(DEEP, compression="zlib")):
        for share in (0.05, 0.3, 0.8):
            with pytest.raises(ValueError, match=r"truncated|not a readable"):
                load_image(data[: int(share * len(data))])
