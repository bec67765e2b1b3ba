"""Find what kind of impulses an image holds, and how many.

Whether a pixel is hit does not depend on its surroundings, so the rate may be measured among any
pixels that are chosen by their surroundings alone. Those in calm surroundings are best: a stroke,
a star or an edge makes outliers too, but never in a calm place.
"""

import itertools
import math

import numpy as np
from scipy.ndimage import convolve1d, maximum_filter1d, minimum_filter

from ._impulse_model import FAR, WHITE, Impulses, tones, vote

SAMPLE = 384  # the impulses are judged from at most this many rows and columns
SHARES = (1, 1 / 2, 1 / 4, 1 / 8, 1 / 16)  # of the pixels: ever calmer sets to measure in
FEWEST = 400  # pixels in such a set: at a level of 1 %, fewer would often hold no outlier
CHANCE = 3  # standard deviations by which two rates may differ and still be the same
REACH = 12  # pixels: in a damaged part outliers are common this near, on all four sides
BANDS = 16  # of tones, for impulses that are neither uniform nor of fixed tones
RARE = 1e-3  # the share of the values, at each end, that may lie outside the picture's range


def value_range(image: np.ndarray) -> tuple[float, float]:
    """Return the lowest and highest value, but for a few that lie beyond a wide gap."""
    part = sample(image)
    low = float(np.quantile(part, RARE, method="higher"))
    high = float(np.quantile(part, 1 - RARE, method="lower"))
    if low >= high:
        return float(image.min()), float(image.max())

    def last(tail: np.ndarray, start: float, origin: float) -> float:
        """Walk up from `start`, and stop at a step that would widen the range by half."""
        tail = np.append(start, np.sort(tail))
        return float(tail[np.append(np.diff(tail) > (tail[:-1] - origin) / 2, True).argmax()])

    return -last(-image[image < low], -low, -high), last(image[image > high], high, low)


def normalise(image: np.ndarray, low: float, high: float) -> np.ndarray:
    """Return `image` as the model takes it, with `low` at 0 and `high` at 1."""
    return ((image.clip(low, high) - low) / (high - low)).clip(0, 1).astype(np.float32, order="C")


def survey(image: np.ndarray, low: float, high: float) -> tuple[Impulses, bool]:
    """Return the impulses in `image`, and whether they hit whole colour pixels."""
    blocks = normalise(sample(image), low, high)
    guess, _, accord = vote(blocks, Impulses(np.array([0.5]), {}))
    accord = accord.round(2)  # rounding errors hold a trace of the pixel itself
    judged = np.logical_and.outer(*map(_off_seams, image.shape[:2]))
    outliers = (np.abs(blocks - guess) > FAR).any(axis=2)
    judged = _damaged_part(judged, outliers, accord.mean(axis=2))
    f, guess, accord = blocks[judged], guess[judged], accord[judged]
    index = tones(f)
    fixed = _salt_and_pepper(index, guess, accord)

    def count(guess: np.ndarray) -> tuple[np.ndarray, np.ndarray, Impulses]:
        far = (np.abs(f - guess) > FAR) & ~np.isin(index, list(fixed))
        calm = _calm(far, _room(guess, 0, 1), accord)
        return far, calm, Impulses(_spread(index[far & calm], guess[calm]), fixed)

    far, calm, impulses = count(guess)
    if fixed or impulses.level > 0.5:  # that vote expected other impulses, and some will have won
        likelier = Impulses(np.array([0.2 if fixed else impulses.level]), fixed)
        far, calm, impulses = count(vote(blocks, likelier.at_level(likelier.level)).mean[judged])
    level = impulses.level
    if fixed and impulses.spread.sum() < level**2 / 20:  # as many as the vote's own errors make
        impulses = Impulses(np.zeros(1), fixed)

    def coincide(a: int, b: int) -> bool:
        """Tell if two channels are hit at once, more than by chance, and with different values."""
        where = calm[..., a] | calm[..., b]
        first, second = far[where, a], far[where, b]
        both = first & second & (f[where, a] != f[where, b])
        return bool(2 * level * both.sum() * len(both) > (1 + level) * first.sum() * second.sum())

    pairs = itertools.combinations(range(image.shape[2]), 2)
    uniform = not fixed and len(impulses.spread) == 1
    return impulses, uniform and all(itertools.starmap(coincide, pairs))


def _damaged_part(whole: np.ndarray, outliers: np.ndarray, accord: np.ndarray) -> np.ndarray:
    """Return where the impulses are: the `whole`, unless a part is spared, as a frame would be.

    That part would be the calmest, and give a level of zero. But text is spared in its margins
    too, so outliers must be at least a fifth as common in the calm of the rest as in all of it.
    """
    inside, offsets = whole.copy(), np.arange(-REACH, REACH + 1)
    for axis in (0, 1):
        lines = convolve1d(
            outliers.astype(np.int16), np.ones(len(offsets)), 1 - axis, mode="constant"
        )
        for side in (offsets < 0, offsets > 0):
            count = convolve1d(lines, side.astype(float), axis, mode="constant")
            inside &= count > np.quantile(count, 3 / 4) / 3
    inside = minimum_filter(inside, 5)  # its rim is calm for lying half outside
    if inside.sum() < 8 * FEWEST:  # too small to have a calmest eighth
        return whole
    calm = accord >= np.quantile(accord[inside], 7 / 8)
    hit, spared = outliers[calm & inside], outliers[calm & whole & ~inside]
    even = hit.sum() > CHANCE**2 and hit.mean() > outliers[inside].mean() / 5
    return inside if even and spared.sum() < len(spared) * hit.mean() / 2 else whole


def _room(guess: np.ndarray, start: float, stop: float) -> np.ndarray:
    """Return the chance that a value drawn from `start` to `stop` lies far from `guess`."""
    near = (guess + FAR).clip(start, stop) - (guess - FAR).clip(start, stop)
    return (1 - near / (stop - start)).clip(0)


def _rates(counts: np.ndarray, rooms: np.ndarray) -> np.ndarray:
    """Return each count over its room, or their common rate where it could be that by chance."""
    common = counts.sum() / max(rooms.sum(), 1)
    differs = np.abs(counts - common * rooms) > CHANCE * np.sqrt(common * rooms + 1)
    rates = np.where(differs, (counts + 0.1) / rooms.clip(1), common)
    # A tone with little room is the background's, and its outliers may be where the vote erred.
    return rates.clip(0, rates[rooms >= rooms.max() / 4].max())


def _spread(outliers: np.ndarray, guess: np.ndarray) -> np.ndarray:
    """Return the rates by band, from the tones of the `outliers` among pixels with this `guess`.

    Impulses count as uniform unless they pile up, as salt and pepper does under other noise.
    """
    counts = np.bincount(outliers // ((WHITE + 1) // BANDS), minlength=BANDS)
    bands = itertools.pairwise(np.linspace(0, 1, BANDS + 1).tolist())
    rooms = np.array([_room(guess, *band).sum(dtype=float) for band in bands])
    rates = _rates(counts, rooms)
    common = counts.sum() / max(rooms.sum(), 1)
    return rates if rates.max() > 2 * common else np.array([BANDS * common])


def _calm(found: np.ndarray, room: np.ndarray, accord: np.ndarray) -> np.ndarray:
    """Return as many calm pixels as possible, such that no calmer set has a lower rate.

    `room` is the chance that each pixel would be among those `found`, if it were hit.
    """
    shares = np.clip(SHARES, min(FEWEST / accord.size, 1), 1)
    places = [accord >= least for least in np.quantile(accord, 1 - shares)]
    counts = [int(found[place].sum()) for place in places]
    rooms = [max(room[place].sum(dtype=float), 1) for place in places]

    def undercuts(inner: int, outer: int) -> bool:
        share = min(rooms[inner] / rooms[outer], 1)
        expected = share * counts[outer]
        # Anscombe's transform gives a Poisson count the variance 1, even if it is small.
        shortfall = 2 * (math.sqrt(expected + 3 / 8) - math.sqrt(counts[inner] + 3 / 8))
        return shortfall > CHANCE * math.sqrt(1 - share)

    sets = range(len(places))
    k = next(k for k in sets if not any(undercuts(j, k) for j in sets[k + 1 :]))
    # Where detail has shown, some is left in the first set that passes: go one further.
    return places[min(k + 1, sets[-1]) if k else 0]


def _salt_and_pepper(index: np.ndarray, guess: np.ndarray, accord: np.ndarray) -> dict[int, float]:
    """Return the tones of pepper and salt with their rates, or nothing if there are none."""
    offset = index / WHITE - guess
    flat = accord >= min(np.median(accord), 2 / 3 * accord.max())

    def measure(beyond: np.ndarray, end: int) -> tuple[int, int, int, int]:
        """Return the tone on one side, its count and room, and the count of all outliers there."""
        # Other noise may reach past salt and pepper: go by the tone that many outliers share.
        tallies = (np.bincount(index[flat & (beyond > by)], minlength=1) for by in (FAR, FAR / 3))
        tone = next((int(t.argmax()) for t in tallies if t.max() > 2 + t.sum() / 10), end)
        visible = flat & (np.abs(tone / WHITE - guess) > FAR)
        found = visible & (index == tone)
        calm = _calm(found, visible, accord)
        return tone, found[calm].sum(), visible[calm].sum(), (flat & (beyond > FAR))[calm].sum()

    pair, counts, rooms, outliers = np.transpose([measure(-offset, 0), measure(offset, WHITE)])
    rates = _rates(counts, rooms)  # salt cannot be seen on white paper, so it takes pepper's rate
    rates[rates > 0.55] = rates.min()  # a tone that clearly has most of the calm is background
    if rates @ rooms <= 2 + outliers.sum() / 10:  # uniform impulses would give about a hundredth
        return {}
    return dict(zip(pair.tolist(), rates.tolist(), strict=True))


def sample(image: np.ndarray) -> np.ndarray:
    """Return blocks from all over `image`, joined into one image of limited size."""
    return image[np.ix_(*map(_runs, image.shape[:2]))]


def _runs(side: int) -> np.ndarray:
    """Return at most `SAMPLE` indices of a side, in eight runs spread along it."""
    if side <= SAMPLE:
        return np.arange(side)
    starts = np.linspace(0, side - SAMPLE // 8, 8).astype(int)
    return np.add.outer(starts, np.arange(SAMPLE // 8)).ravel()


def _off_seams(side: int) -> np.ndarray:
    """Tell which of `_runs` have their true neighbours: a letter cut by a seam looks like a dot."""
    seams = np.diff(_runs(side), prepend=-1) != 1
    return ~maximum_filter1d(seams, 7)
