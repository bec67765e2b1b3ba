"""Keep fine detail from being taken for impulses, by counting.

Impulses fall evenly and independently. So they seldom match their neighbours, and they do not
gather where other outliers are. Strokes, lines and stars do both. Pixels are sorted into classes
by these signs, and so are *decoys*: impulses imagined in their place. The decoys tell how many real
impulses each class can hold. Where a model suspects many more, it has misread the picture.
"""

import math

import numpy as np
from scipy.ndimage import convolve1d

from ._impulse_model import FAR, WHITE, Impulses, gaussian_window

ALIKE = 0.06  # a neighbour this close in value matches
MOST_MATCHES = 4  # of the eight neighbours; more tell nothing new
DISTANCES = (0.15, 0.4, 0.7)  # from the first guess: the bounds between classes
CROWDING = (1, 3)  # of outliers nearby, in standard deviations above chance: likewise
NEARBY = 2.5  # pixels: as far as from a dot to its letter
CLASSES = (MOST_MATCHES + 1, len(DISTANCES) + 1, len(CROWDING) + 1)
DECOYS = 4  # random ones for each pixel
CHANCE = 4  # standard deviations by which a class may exceed its quota; there are 60 classes
TELLING = 0.1  # this excess, as a share of all quotas together, halves that allowance


class Quota:
    """How many impulses each class of the pixels of `f` can hold, given a first `guess` at it."""

    def __init__(self, f: np.ndarray, guess: np.ndarray, impulses: Impulses) -> None:
        height, width, _ = f.shape
        planes, guess = (np.ascontiguousarray(np.moveaxis(a, 2, 0)) for a in (f, guess))
        padded = np.pad(planes, ((0, 0), (1, 1), (1, 1)), "reflect")
        around = [padded[:, i : i + height, j : j + width] for i, j in np.ndindex(3, 3)]
        del around[4]
        crowding = _grade(_crowding(_apart(planes, guess) > FAR, impulses.level), CROWDING)

        def classify(values: np.ndarray) -> np.ndarray:
            matches = np.sum([_apart(values, other) < ALIKE for other in around], 0, np.uint8)
            signs = matches.clip(0, MOST_MATCHES), _grade(_apart(values, guess), DISTANCES)
            return np.ravel_multi_index((*signs, crowding), CLASSES)

        rng, bands = np.random.default_rng(0), len(impulses.spread)
        total = impulses.spread.sum()
        draws = rng.random((DECOYS, *planes.shape), np.float32)
        if bands > 1:
            below = np.append(0, impulses.spread.cumsum()) / total
            draws = np.interp(draws, below, np.linspace(0, 1, bands + 1)).astype(np.float32)
        decoys = [(draw, total / DECOYS) for draw in draws]
        decoys += [(np.float32(tone / WHITE), rate) for tone, rate in impulses.fixed.items()]
        self.classes = classify(planes)
        self.expected = np.sum([rate * _tally(classify(decoy)) for decoy, rate in decoys], axis=0)

    def limit(self, suspicion: np.ndarray) -> np.ndarray:
        """Scale down the probabilities of being an impulse in each class that is over its quota."""
        suspected = _tally(self.classes, suspicion) + 1e-9
        # Unmatched outliers with no others nearby are impulses, and show if the level is too low.
        lone = np.s_[0, 1:, 0]
        quota = self.expected * max(suspected[lone].sum() / (self.expected[lone].sum() + 1e-9), 1)
        clump = 1 + np.arange(MOST_MATCHES + 1)[:, None, None]  # matches come two or more at once
        allowance = CHANCE * np.sqrt(clump * quota)
        # Outliers far over one quota reveal fine detail, and then chance is a poor excuse anywhere.
        excess = (suspected - quota - allowance).clip(0)[:, 1:].sum() / quota[:, 1:].sum()
        most = quota + (allowance + clump) / (1 + excess / TELLING)
        # The further a class goes over, the less of its allowance it keeps.
        scale = np.minimum(np.maximum(quota, 2 * most - suspected) / suspected, 1)
        scale[0, :, 0] = 1
        return suspicion * scale.astype(np.float32).ravel()[self.classes, None]


def _apart(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Return the largest difference over the channels, which come first."""
    return np.abs(a - b).max(axis=0)


def _grade(values: np.ndarray, bounds: tuple[float, ...]) -> np.ndarray:
    """Count the bounds that each value exceeds; for so few, this is faster than `np.digitize`."""
    return np.array([values > bound for bound in bounds]).sum(axis=0, dtype=np.uint8)


def _tally(classes: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    flat = None if weights is None else weights.ravel()
    return np.bincount(classes.ravel(), flat, math.prod(CLASSES)).reshape(CLASSES)


def _crowding(outliers: np.ndarray, level: float) -> np.ndarray:
    """Return by how many standard deviations the other outliers near each pixel exceed chance."""
    window = gaussian_window(NEARBY)
    surplus = nearby = outliers.astype(np.float32) - level
    for axis in (0, 1):
        nearby = convolve1d(nearby, window, axis, mode="constant")
    # With no impulses at all, one outlier at the rim of the window is still no crowd.
    return (nearby - surplus) / math.sqrt(((window**2).sum() ** 2 - 1) * (level + 0.002))
