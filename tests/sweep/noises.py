"""Kinds of noise other than white, and the best that one can do about each by hand.

Each takes a clean picture from 0 to 1 and a random generator, and returns the noisy picture.
"""

import io

import numpy as np
from PIL import Image
from scipy.ndimage import convolve, gaussian_filter

import dictlab

PHOTONS = 30  # at white
BY_CHANNEL = (0.02, 0.02, 0.12)


def poisson(clean: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return rng.poisson(PHOTONS * clean) / PHOTONS


def by_channel(clean: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return rng.normal(clean, BY_CHANNEL)


def blurred(clean: np.ndarray, rng: np.random.Generator, width: float = 0.8) -> np.ndarray:
    grain = gaussian_filter(rng.standard_normal(clean.shape), width, axes=(0, 1))
    return clean + 0.05 * grain / grain.std()


def demosaiced(clean: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Add the noise of a Bayer sensor, with each colour interpolated bilinearly."""
    sensed = np.zeros(clean.shape)
    sensed[::2, ::2, 0] = sensed[::2, 1::2, 1] = sensed[1::2, ::2, 1] = sensed[1::2, 1::2, 2] = 1
    window = np.outer([1, 2, 1], [1, 2, 1])[..., None]
    noise = convolve(sensed * rng.normal(0, 0.06, clean.shape), window, mode="mirror")
    return clean + noise / convolve(sensed, window, mode="mirror")


def jpeg(clean: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return through_jpeg(rng.normal(clean, 0.06), 75)


def through_jpeg(image: np.ndarray, quality: int) -> np.ndarray:
    file, pixels = io.BytesIO(), np.rint(255 * image.clip(0, 1)).astype(np.uint8)
    Image.fromarray(pixels).save(file, "JPEG", quality=quality)
    return dictlab.load_image(file.getvalue(), color=image.ndim == 3)


def clipped(clean: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return np.rint(rng.normal(255 * clean, 75).clip(0, 255)) / 255


def framed(clean: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Add white noise inside a clean border of 12 pixels, which `frame` has made flat."""
    noisy = clean.copy()
    noisy[12:-12, 12:-12] = rng.normal(clean[12:-12, 12:-12], 0.1)
    return noisy


def frame(clean: np.ndarray) -> np.ndarray:
    return np.pad(clean, [(12, 12), (12, 12), (0, 0)][: clean.ndim], constant_values=0.5)


NOISES = {
    "Poisson": poisson,
    "By channel": by_channel,
    "Blurred": blurred,
    "Demosaiced": demosaiced,
    "JPEG": jpeg,
    "Clipped": clipped,
    "In a frame": framed,
}
COLOUR_ONLY = ("By channel", "Demosaiced")


def blind_and_by_hand(name: str, clean: np.ndarray) -> tuple[float, float, float]:
    """Return the PSNR of the noisy picture, of `denoise` told nothing, and of the best by hand.

    By hand, one knows the noise and has the clean picture to choose a white noise's σ with.
    """
    clean = frame(clean) if name == "In a frame" else clean
    noisy = NOISES[name](clean, np.random.default_rng(0))
    sigma = float(np.std(noisy - clean))
    routes = [dictlab.denoise(noisy, factor * sigma) for factor in (1, 1.2, 1.5, 1.9)]
    if name == "Poisson":  # Anscombe's square root, and its inverse without bias
        root = dictlab.denoise(2 * np.sqrt(PHOTONS * noisy + 3 / 8), 1)
        routes.append((root**2 / 4 - 1 / 8) / PHOTONS)
    if name == "By channel":
        routes.append(np.dstack(list(map(dictlab.denoise, np.moveaxis(noisy, 2, 0), BY_CHANNEL))))
    before, blind, *others = (
        dictlab.psnr(clean, u) for u in (noisy, dictlab.denoise(noisy), *routes)
    )
    return before, blind, max(others)
