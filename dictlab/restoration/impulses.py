"""Find and replace impulses: pixels whose value has nothing to do with the picture."""

from __future__ import annotations

import itertools
import math

import numpy as np
from numpy.typing import ArrayLike
from scipy.ndimage import maximum_filter, minimum_filter

from .._checks import image_array, real_number
from .._compute import kernel, map_blocks, progress
from .groups import restore_tiles
from .prediction import PatchModel, predict_pixels

MODEL = PatchModel(size=6, neighbours=32, radius=8)
TURNS = 12
CANDIDATES = np.linspace(0, 1, 32, dtype=np.float32)  # the grey values that pixels vote for
LOWEST_LEVEL, HIGHEST_LEVEL = 1e-5, 0.95  # the sample may miss a few stuck pixels
SAMPLE = 384  # the level is judged from at most this many rows and columns
CHROMA = 0.1  # the variance of a prediction's colour, as a share of that of its brightness


def remove_impulses(image: ArrayLike, level: float | None = None) -> np.ndarray:
    """Replace the pixels that impulse noise has hit, and keep the others.

    Every pixel is predicted, with a variance, from the *other* pixels of its patches, under the
    Gaussian that each patch's nearest neighbours suggest. Bayes' rule turns the surprise at its
    value into the probability that it is clean, and the next prediction trusts it that far. The
    result is the expected clean image after twelve such turns.

    Impulses may be uniform over the image's range, as from `add_impulse_noise`, or salt and
    pepper, and may hit whole colour pixels or single channels: the image shows which. The other
    pixels are taken to be nearly free of noise.

    Parameters
    ----------
    image : array_like, shape (height, width) or (height, width, channels)
    level : float, optional
        The share of pixels hit, from 0 to 1. By default, `estimate_impulse_level` finds it.

    Returns
    -------
    ndarray of the same shape

    Examples
    --------
    >>> ramp = np.add.outer(np.arange(20.0), np.arange(20.0))
    >>> damaged = ramp.copy()
    >>> damaged[3, 4], damaged[15, 12] = 35, 2
    >>> bool(np.abs(remove_impulses(damaged) - ramp).max() < 0.5)
    True
    """
    image = image_array("image", image)
    level = None if level is None else real_number("level", level, high=1)
    pixels = np.atleast_3d(image)
    low, span = image.min(), np.ptp(image)
    if span == 0 or level == 0:
        return image.copy()
    estimated, salted, together = _survey(pixels)
    level = min(max(estimated, LOWEST_LEVEL) if level is None else level, HIGHEST_LEVEL)

    def restore(tile: tuple[slice, slice]) -> np.ndarray:
        f = ((pixels[tile] - low) / span).astype(np.float32, order="C")
        parts = [f] if together else [f[..., [c]].copy() for c in range(f.shape[2])]
        change = np.concatenate([_correction(part, level, salted) for part in parts], axis=2)
        return pixels[tile] + span * change

    return restore_tiles(restore, pixels, 16, "Removing impulses").reshape(image.shape)


def estimate_impulse_level(image: ArrayLike) -> float:
    """Estimate the share of pixels that impulse noise has hit.

    A value far outside the range that the pixels around it agree on is almost surely an impulse.
    The number of those, over the number expected if every pixel were hit, is the level.

    Parameters
    ----------
    image : array_like, shape (height, width) or (height, width, channels)

    Returns
    -------
    float
        From 0 to 1.

    Examples
    --------
    >>> from dictlab import add_impulse_noise, sample_image
    >>> round(estimate_impulse_level(add_impulse_noise(sample_image("camera"), 0.3, rng=0)), 1)
    0.3
    """
    image = image_array("image", image)
    return _survey(np.atleast_3d(image))[0] if np.ptp(image) > 0 else 0.0


def _survey(image: np.ndarray) -> tuple[float, bool, bool]:
    """Return the level, whether it is salt and pepper, and whether it hits whole colour pixels."""
    f = image[np.ix_(*map(_runs, image.shape[:2]))]
    f = ((f - image.min()) / np.ptp(image)).astype(np.float32)
    extreme = (f == 0) | (f == 1)

    def outliers(salted: bool) -> tuple[np.ndarray, float]:
        lowest, highest = np.empty_like(f), np.empty_like(f)
        for i, j in np.ndindex(2, 2):  # a quarter of the pixels at a time, judged by the rest
            judged = np.s_[i::2, j::2]
            voters = np.ones((*f.shape, 1), np.float32)
            voters[judged] = 0
            guess, _ = _vote(f, 0.5, salted, voters)
            lowest[judged] = minimum_filter(guess, (3, 3, 1))[judged] - 0.3
            highest[judged] = maximum_filter(guess, (3, 3, 1))[judged] + 0.3
        below, above = lowest.clip(0), (1 - highest).clip(0)  # the room for a uniform impulse
        chance = (np.sign(below) + np.sign(above)) / 2 if salted else below + above
        far = (f < lowest) | (f > highest)
        return far & extreme if salted else far, float(chance.sum(dtype=float))

    far, expected = outliers(salted=False)
    salted = bool((far & extreme).sum() > 0.7 * far.sum())
    if salted or extreme.mean() > 0.3:  # dense salt and pepper would have won that vote
        specks, room = outliers(salted=True)
        if salted := salted or bool(specks.sum() > 0.25 * room > 0):
            far, expected = specks, room
    level = min(float(far.sum()) / max(expected, 1), 1.0)

    def coincide(a: int, b: int) -> bool:
        """Tell if two channels are hit at once, more than by chance, and with different values."""
        both = far[..., a] & far[..., b] & (f[..., a] != f[..., b])
        by_chance = far[..., a].mean() * far[..., b].sum()
        return bool(2 * level * both.sum() > (1 + level) * by_chance)

    pairs = itertools.combinations(range(f.shape[2]), 2)
    return level, salted, not salted and all(itertools.starmap(coincide, pairs))


def _runs(side: int) -> np.ndarray:
    """Return at most `SAMPLE` indices of a side, in eight runs spread along it."""
    if side <= SAMPLE:
        return np.arange(side)
    starts = np.linspace(0, side - SAMPLE // 8, 8).astype(int)
    return np.add.outer(starts, np.arange(SAMPLE // 8)).ravel()


def _correction(f: np.ndarray, level: float, salted: bool) -> np.ndarray:
    """Return what to add to `f`, which runs from 0 to 1, to get the expected clean image."""
    odds = _impulse_odds(f[..., :1], level, salted)
    mean, variance = _vote(f, level, salted)
    variance = variance.mean(axis=2, keepdims=True) + 0.04**2
    for turn in progress(range(TURNS), "Removing impulses"):
        trust = 1 / (1 + odds / _likelihood(f - mean, variance))
        estimate = mean + trust**2 * (f - mean)  # wary: an impulse kept here teaches its neighbours
        doubt = variance * (1 - trust) / (trust + 1e-6)
        new_mean, new_variance = predict_pixels(estimate, f, doubt, MODEL, turn)
        memory = 0.3 if turn else 0  # which also averages over the grids of patches
        mean = new_mean + memory * (mean - new_mean)
        variance = new_variance + memory * (variance - new_variance)
    suspicion = odds / (odds + 0.6 * _likelihood(f - mean, variance))
    return np.where(suspicion < 0.01, 0, suspicion * (mean - f))


def _impulse_odds(f: np.ndarray, level: float, salted: bool) -> np.ndarray:
    """Return the prior odds of an impulse, times the density of impulses at each value of `f`."""
    density = np.where((f == 0) | (f == 1), 200, 1e-6) if salted else np.ones_like(f)
    return (max(level, 1e-12) / (1 - level) * density).astype(np.float32)


def _likelihood(residual: np.ndarray, variance: np.ndarray | float) -> np.ndarray:
    """Return the density of a clean pixel's residual: Student's t with 3 degrees of freedom.

    In colour, brightness takes nearly all the variance, since the channels err together.
    """
    channels = residual.shape[2]
    brightness = residual.mean(axis=2, keepdims=True)
    scale = channels * (variance + 1e-5)
    surprise, volume = channels * brightness**2 / scale, scale
    if channels > 1:
        scale = CHROMA * variance + 1e-5
        surprise += ((residual - brightness) ** 2).sum(axis=2, keepdims=True) / scale
        volume = volume * scale ** (channels - 1)
    power = (3 + channels) / 2
    constant = math.gamma(power) / math.gamma(1.5) / (3 * math.pi) ** (channels / 2)
    return constant / volume**0.5 / (1 + surprise / 3) ** power


def _vote(
    f: np.ndarray, level: float, salted: bool, voters: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Return a first mean and variance for each value, from the other pixels around it.

    Each of those supports a candidate value by its log-likelihood, were the image flat there.
    Clean pixels agree and impulses do not, so this holds even when most pixels are hit.
    """
    values = np.linspace(0, 1, 256, dtype=np.float32)[:, None, None]
    likelihood = _likelihood(values - CANDIDATES[:, None], 0.02**2)
    support = np.log1p(likelihood / _impulse_odds(values, level, salted))[..., 0]
    width = min(0.8 + 0.6 * level / math.sqrt(1 - level), 3.5)  # more noise needs more voters
    reach = math.ceil(2.5 * width)
    window = np.exp(-0.5 * (np.arange(-reach, reach + 1) / width) ** 2).astype(np.float32)
    index = np.rint(255 * f).astype(np.uint8)
    mean, variance = np.empty_like(f), np.empty_like(f)

    def count(rows: slice) -> None:
        above = min(reach, rows.start)
        around = slice(rows.start - above, rows.stop + reach)
        own = support[index[around]]
        if voters is not None:
            own *= voters[around]
        keep = slice(above, above + rows.stop - rows.start)
        votes = 1.6 * (_blur(own, window, keep.start, keep.stop) - own[keep])
        belief = np.exp(votes - votes.max(axis=3, keepdims=True))
        total, first, second = (belief @ CANDIDATES**power for power in range(3))
        mean[rows] = first / total
        variance[rows] = (second / total - mean[rows] ** 2).clip(0)

    map_blocks(count, len(f), 64, "Voting")
    return mean, variance


@kernel
def _blur(values: np.ndarray, window: np.ndarray, start: int, stop: int) -> np.ndarray:
    """Return rows `start` to `stop` of a 4-D array, filtered down and across; zero lies beyond."""
    lines, reach, pixel = values.reshape(len(values), -1), len(window) // 2, values[0, 0].size
    result = np.zeros((stop - start, lines.shape[1]), np.float32)
    for i in range(start, stop):
        padded, out = np.zeros(lines.shape[1] + 2 * reach * pixel, np.float32), result[i - start]
        middle = padded[reach * pixel :]
        for row in range(max(i - reach, 0), min(i + reach + 1, len(lines))):
            for j in range(len(out)):
                middle[j] += window[row - i + reach] * lines[row, j]
        for shift in range(len(window)):
            shifted = padded[shift * pixel :]
            for j in range(len(out)):
                out[j] += window[shift] * shifted[j]
    return result.reshape((stop - start, *values.shape[1:]))
