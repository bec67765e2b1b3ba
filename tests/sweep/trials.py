"""The kinds of damage that each restorer is meant for, and the bar that it must clear.

A result must beat its input and come within half a decibel of a plain rival; an undamaged picture
must come back above 40 dB. `benchmarks.sweep` runs every row of `TRIALS` on every picture, and
`test_sweep` runs the quick rows on small ones. To add a kind of damage, add a row.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.ndimage import distance_transform_edt, median_filter

import dictlab

from .pictures import PICTURES

Damage = Callable[[np.ndarray, np.random.Generator], np.ndarray]
Restorer = Callable[[np.ndarray], np.ndarray]

UNHARMED = 40.0  # dB: no eye sees the difference
FLAWLESS = 48.0  # dB: an error of one step in 255, so a rival gains nothing by doing better
BEHIND = 0.5  # dB that a result may trail its rival


def undamaged(clean: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return clean


def white_noise(sigma: float) -> Damage:
    return lambda clean, rng: dictlab.add_gaussian_noise(clean, sigma, rng=rng)


def replaced(level: float, values: Damage, *, by_channel: bool = False) -> Damage:
    """Return the damage that puts `values` in a share of the pixels, or of the channels."""

    def damage(clean: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        draws = rng.random(clean.shape) if by_channel else _per_pixel(clean, rng)
        return np.where(draws < level, values(clean, rng), clean)

    return damage


def _per_pixel(clean: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return rng.random((*clean.shape[:2], 1)[: clean.ndim])


uniform = partial(replaced, values=lambda clean, rng: rng.random(clean.shape))
salt_and_pepper = partial(replaced, values=lambda clean, rng: _per_pixel(clean, rng) < 0.5)
missing = partial(replaced, values=lambda clean, rng: np.full(clean.shape, np.nan))


def outlier(clean: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Set one pixel to 50."""
    damaged = clean.copy()
    damaged[tuple(rng.integers(clean.shape[:2]))] = 50
    return damaged


def framed(damage: Damage, width: int = 12) -> Damage:
    """Return the same damage, but for a frame that it spares."""

    def within(clean: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        damaged, inside = clean.copy(), np.s_[width:-width, width:-width]
        damaged[inside] = damage(clean[inside], rng)
        return damaged

    return within


def both(first: Damage, second: Damage) -> Damage:
    return lambda clean, rng: second(first(clean, rng), rng)


def median(damaged: np.ndarray) -> np.ndarray:
    return median_filter(damaged, 3, axes=(0, 1))


def nearest_known(damaged: np.ndarray) -> np.ndarray:
    return damaged[tuple(distance_transform_edt(np.isnan(damaged), None, False, True))]


def fill(damaged: np.ndarray) -> np.ndarray:
    return dictlab.inpaint(damaged, ~np.isnan(damaged))


class Trial(NamedTuple):
    """A restorer, a damage that it should undo, and a rival that it should keep up with."""

    restore: Restorer
    damage: Damage
    rival: Restorer | None = None
    quick: bool = False  # whether the tests run it


def _impulse_trials() -> dict[str, Trial]:
    blind = partial(Trial, dictlab.remove_impulses, rival=median)
    trials = {"clean": Trial(dictlab.remove_impulses, undamaged, quick=True)}
    for name, kind in {"uniform": uniform, "salt and pepper": salt_and_pepper}.items():
        for percent in (1, 3, 10, 25, 50):
            trials[f"{percent} % {name}"] = blind(kind(percent / 100), quick=percent in (1, 10, 50))
        told = partial(dictlab.remove_impulses, level=0.05)
        trials |= {
            f"5 % {name}, level given": Trial(told, kind(0.05), median, quick=kind is uniform),
            f"10 % {name} by channel": blind(kind(0.1, by_channel=True)),
            f"10 % {name} and an outlier": blind(both(kind(0.1), outlier), quick=kind is uniform),
            f"10 % {name} in a frame": blind(framed(kind(0.1))),
            f"10 % {name} over noise": blind(both(white_noise(0.05), kind(0.1)), quick=True),
            f"10 % {name} under noise": blind(both(kind(0.1), white_noise(0.05))),
        }
    return trials | {"10 % of each kind": blind(both(uniform(0.1), salt_and_pepper(0.1)))}


def _denoise_trials() -> dict[str, Trial]:
    trials = {"clean": Trial(dictlab.denoise, undamaged, quick=True)}
    for sigma in (0.02, 0.1):
        blind = Trial(dictlab.denoise, white_noise(sigma), median, quick=sigma == 0.1)
        trials[f"white noise of {sigma}"] = blind
        told = partial(dictlab.denoise, sigma=sigma)
        trials[f"white noise of {sigma}, given"] = Trial(told, white_noise(sigma), median)
    return trials


def _tv_trials() -> dict[str, Trial]:
    def tv(**options: float | str) -> Restorer:
        return partial(dictlab.tv_denoise, **options)

    return {
        "white noise of 0.1, given": Trial(tv(sigma=0.1), white_noise(0.1), quick=True),
        "white noise of 0.1, weight 0.05": Trial(tv(weight=0.05), white_noise(0.1)),
        # From a weight of 1/2, the minimiser of "l1" holds no line that is one pixel wide.
        "25 % uniform, l1": Trial(tv(weight=0.45, fidelity="l1"), uniform(0.25)),
    }


def _inpaint_trials() -> dict[str, Trial]:
    return {
        f"{percent} % missing": Trial(fill, missing(percent / 100), nearest_known, percent == 50)
        for percent in (10, 50, 80)
    }


TRIALS = {
    f"{restorer}: {damage}": trial
    for restorer, trials in {
        "denoise": _denoise_trials(),
        "remove_impulses": _impulse_trials(),
        "inpaint": _inpaint_trials(),
        "tv_denoise": _tv_trials(),
    }.items()
    for damage, trial in trials.items()
}


def margin(trial: Trial, picture: str, side: int, seed: int) -> float:
    """Return by how many decibels the restorer clears the bar on one picture."""
    rng = np.random.default_rng(seed)
    clean = PICTURES[picture](side, rng)
    damaged = trial.damage(clean, rng)

    def score(image: np.ndarray) -> float:
        return min(dictlab.psnr(clean, np.nan_to_num(image), data_range=1), 99.0)

    bar = UNHARMED if trial.damage is undamaged else score(damaged)
    if trial.rival is not None:
        bar = max(bar, min(score(trial.rival(damaged)), FLAWLESS) - BEHIND)
    return score(trial.restore(damaged)) - bar
