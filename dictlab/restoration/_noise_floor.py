"""Find the floor under the energies of an image's blocks.

Detail only adds to a block's energy, so the noise is what the quietest blocks hold. But blocks
that are picked for being quiet are quiet partly by chance. The DCT coefficients (i, j) with i + j
even describe the part of a block that is symmetric about its centre, and the odd ones the rest. For
stationary Gaussian noise of any spectrum the two halves are independent. So one half picks the
blocks and the other measures them, without bias, and then the halves change places.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from ._noise_samples import SIZE

_DOWN, _ACROSS = np.indices((SIZE, SIZE)).reshape(2, -1)
RING = np.rint(np.hypot(_DOWN, _ACROSS)).astype(int)  # of each coefficient: cycles in 32 pixels
MIDDLE, FINE, FINEST = (RING >= 3) & (RING <= 10), RING >= 13, RING >= 17  # bands of them
ODD = (_DOWN + _ACROSS) % 2 == 1
SECTOR = np.arctan2(_DOWN, _ACROSS) * 5.99 // np.pi  # horizontal, diagonal or vertical
QUIET_SHARE, FEWEST_QUIET = 0.1, 32
KNOTS = np.linspace(0, 1, 65)  # the brightnesses at which the gain is stored
STEEPEST = 1.5  # photon noise has a variance in proportion to brightness, an exponent of 1
FLAT = 0.06  # a gain that varies less than this over the image is taken for chance


class Floor(NamedTuple):
    """The quietest blocks' spectra, and two signs that they hold texture; noise makes both 0."""

    gain: np.ndarray  # at each of the KNOTS
    spectra: np.ndarray  # (axes, rings)
    unevenness: float  # the log of the energy of the fairly quiet over that of the very quietest
    direction: float  # how unequal the logs of a block's energies in the three sectors are


def find_floor(
    energies: np.ndarray, light: np.ndarray, gain: np.ndarray, usable: np.ndarray | slice = np.s_[:]
) -> Floor:
    """Measure the quietest blocks, after dividing out the `gain` at the brightness of each.

    `energies` holds squared DCT coefficients, as (blocks, axes, SIZE²), and `light` is (blocks,
    axes). Axis 0 picks among the `usable` blocks, and its middle band shows their texture.
    """
    gain = gain / np.interp(light, KNOTS, gain).mean()
    energies = energies[usable] / np.interp(light[usable], KNOTS, gain)[..., None]
    count = max(int(QUIET_SHARE * len(energies)), FEWEST_QUIET)
    power, unevenness = np.empty(energies.shape[1:]), 0.0
    for half in (ODD, ~ODD):
        order = np.argsort(energies[:, 0, ~half & (RING > 1)].sum(axis=1))  # slopes do not count
        power[:, half] = energies[order[:count]][..., half].mean(axis=0)
        logs = np.log(energies[:, 0, half & MIDDLE].mean(axis=1))[order]
        unevenness += (logs[count // 2 : 3 * count // 2].mean() - logs[: count // 5].mean()) / 2
    # The median round each ring passes over the few strong coefficients of a regular pattern.
    spectra = np.array([np.median(power[:, ring == RING], axis=1) for ring in np.unique(RING)]).T

    whitened = energies[order[:count], 0] / spectra[0, RING]
    sectors = np.log([whitened[:, MIDDLE & (sector == SECTOR)].mean(axis=1) for sector in range(3)])
    direction = sectors.std(axis=0).mean() - 0.2  # chance alone gives 0.2
    return Floor(gain, spectra, max(unevenness, 0), max(direction, 0))


def fit_gain(energy: np.ndarray, light: np.ndarray, share: float, penalty: float = 0) -> np.ndarray:
    """Return, at the `KNOTS`, the curve of brightness that has `share` of the blocks below it.

    This is quantile regression, with the curve ``light**a * (1 − light)**b``. Photon noise rises
    from black, and a camera's tone curve or clipping takes it away again towards white. The
    exponents cost `penalty` each, which flattens a curve that the blocks hardly ask for.
    """

    def terms(light: np.ndarray) -> np.ndarray:
        return np.log(np.stack([light + 0.01, 1.01 - light], axis=1))

    logs, centre = np.log(energy), terms(light).mean(axis=0)
    design = np.column_stack([np.ones_like(light), terms(light) - centre])
    prices = np.array([0, penalty, penalty])

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        excess = 20 * (logs - design @ weights)  # the loss's corner is rounded over 5 % in energy
        value = np.mean(excess + np.logaddexp(0, -excess) / share) / 20
        slope = design.T @ (expit(-excess) / share - 1) / len(logs)
        return value + prices @ weights, slope + prices

    start, bounds = [np.quantile(logs, share), 0, 0], [(None, None), (0, STEEPEST), (0, STEEPEST)]
    weights = minimize(loss, start, jac=True, bounds=bounds).x
    fitted = design @ weights
    if fitted.std() < FLAT:
        return np.full_like(KNOTS, np.exp(np.quantile(logs, share)))
    seen = np.quantile(light[logs < fitted + 0.5], (0.01, 0.99))  # beyond these it would be a guess
    return np.exp(weights[0] + (terms(KNOTS.clip(*seen)) - centre) @ weights[1:])
