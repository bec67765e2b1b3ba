"""Total-variation denoising by the primal-dual hybrid gradient method (PDHG).

TV(u) is the largest value of ⟨∇u, p⟩ over the fields p with |p| ≤ 1 at each pixel. That makes
denoising a saddle-point problem, and each step climbs in p, then descends in u. The kernels take
images as (channels, height, width), and p as its two components `across` and `down`.
"""

import math
import warnings
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .._checks import image_array, one_of, real_number, whole_number
from .._compute import kernel, progress


class TVStep(NamedTuple):
    """The state of `tv_denoise` after one step, as its `callback` receives it."""

    iteration: int  # from 1
    image: np.ndarray
    weight: float  # changes from step to step when sigma is given
    objective: float  # with that weight
    gap: float  # the duality gap: the objective is at most this far above its minimum


def tv_denoise(
    image: ArrayLike,
    *,
    weight: float | None = None,
    sigma: float | None = None,
    fidelity: str = "l2",
    tol: float = 1e-4,
    max_iter: int = 10_000,
    callback: Callable[[TVStep], object] | None = None,
) -> np.ndarray:
    """Remove noise by trading closeness to the image against total variation.

    For an image f of N values, the result u minimises one of::

        ½ ‖u − f‖² + weight TV(u)             given weight
        ‖u − f‖₁ + weight TV(u)               given weight, with fidelity="l1"
        TV(u), subject to ‖u − f‖² ≤ N σ²     given sigma

    TV(u) is the sum over the pixels of |∇u|, the Euclidean norm of the differences to the right
    and downwards. In colour, that norm runs over the channels too, so they share their edges.

    Parameters
    ----------
    image : array_like, shape (height, width) or (height, width, channels)
    weight : float, optional
        More is smoother. With "l2" it has the units of `image`; try 0.8 times the standard
        deviation of the noise. With "l1" it has none; try 0.5 to 1.2.
    sigma : float, optional
        The standard deviation of the noise. Give either this or `weight`.
    fidelity : {"l2", "l1"}
        "l2" suits Gaussian noise, and "l1" suits impulses.
    tol : float
        Stop once the duality gap proves the objective within this share of its minimum.
    max_iter : int
        The most steps to take.
    callback : callable, optional
        Called with a `TVStep` after every step.

    Returns
    -------
    ndarray of the same shape

    Warns
    -----
    RuntimeWarning
        If `max_iter` steps do not reach `tol`.

    Examples
    --------
    An edge stays sharp but loses contrast; with "l1" it keeps its contrast too.

    >>> tv_denoise([[0, 0, 1, 1]], weight=0.4).round(2)
    array([[0.2, 0.2, 0.8, 0.8]])
    >>> tv_denoise([[1, 9, 1, 1, 5, 5]], weight=0.8, fidelity="l1").round(2)
    array([[1., 1., 1., 1., 5., 5.]])
    """
    image = image_array("image", image)
    robust = one_of("fidelity", fidelity, ("l2", "l1")) == "l1"
    if (weight is None) == (sigma is None):
        raise TypeError("tv_denoise needs either weight or sigma, and not both")
    if robust and sigma is not None:
        raise ValueError('sigma bounds a squared error: with fidelity="l1", give weight instead')
    amount = real_number("weight", weight) if sigma is None else real_number("sigma", sigma)
    tol = real_number("tol", tol, high=1)
    max_iter = whole_number("max_iter", max_iter)
    if callback is not None and not callable(callback):
        raise TypeError(f"callback must be a function, got {callback!r}")

    # Work on values from 0 to 1, so that the step sizes suit any units.
    low = float(image.min())
    span = float(image.max()) - low
    unit = 1.0 if robust else span
    if span == 0 or amount <= unit * float(np.finfo(image.dtype).eps):
        return image.copy()
    f = np.subtract(np.moveaxis(np.atleast_3d(image), 2, 0), low, order="C")
    f *= 1 / span
    amount = min(amount / unit, sum(f.shape))  # any more gives the same flat image
    weight, radius = amount, amount * math.sqrt(f.size)

    def restore(u: np.ndarray) -> np.ndarray:
        u *= span
        u += low
        return np.ascontiguousarray(np.moveaxis(u, 0, 2)).reshape(image.shape)

    # The best flat image is the answer to a large weight or sigma, which PDHG only approaches.
    flat = np.median(f, (1, 2), keepdims=True) if robust else f.mean((1, 2), keepdims=True)
    u = f - flat
    flat_cost = float(np.abs(u).sum()) if robust else _sum_of_squares(u) / 2
    if flat_cost == 0 or (sigma is not None and 2 * flat_cost <= radius**2):
        return restore(np.zeros_like(f) + flat)
    u[...] = f
    across, down = np.zeros((2, *f.shape), f.dtype)
    check = 5
    for iteration in progress(range(1, max_iter + 1), "TV"):
        climb, descend = _step_sizes(iteration, weight, flat_cost / f.size if robust else None)
        flow = _step(f, u, across, down, climb, descend, weight, robust)
        due = iteration in (check, max_iter)
        if due or callback is not None:
            cost, variation, bound = _measure(f, u, across, down, weight, robust)
            objective = cost + weight * variation
        if callback is not None:
            scale = span * unit
            state = unit * weight, scale * objective, scale * (objective - bound)
            callback(TVStep(iteration, restore(u.copy()), *state))
        if due:
            check += max(3, iteration // 8)
            on_target = sigma is None or abs(math.sqrt(2 * cost) - radius) <= tol * radius
            if sigma is None and flat_cost - bound <= tol * flat_cost and flat_cost <= objective:
                return restore(np.zeros_like(f) + flat)
            if on_target and objective - bound <= tol * objective:
                break
        if sigma is not None:  # at the optimum u − f = weight div p, and ‖u − f‖ = radius
            weight = radius / math.sqrt(flow)
    else:
        warnings.warn(
            f"tv_denoise stopped after max_iter={max_iter} steps with a relative duality gap of "
            f"{1 - bound / objective:.1e}; raise max_iter or tol",
            RuntimeWarning,
            stacklevel=2,
        )
    if sigma is not None and 2 * cost > radius**2:
        u = f + radius / math.sqrt(2 * cost) * (u - f)
    return restore(u)


def _sum_of_squares(array: np.ndarray) -> float:
    return float(np.einsum("cij,cij->ci", array, array).sum(dtype=float))


def _step_sizes(iteration: int, weight: float, deviation: float | None) -> tuple[float, float]:
    """Return the step in p and the step in u; `deviation` is the image's spread, for "l1" only."""
    if deviation is not None:  # Chambolle and Pock (2011): the product is 1 / ‖∇‖² = 1 / 8
        return 1 / deviation, deviation / 8
    climb = 0.12 + 0.08 * iteration  # Zhu and Chan (2008): ever longer in p, ever shorter in u
    share = (0.5 - 5 / (14 + iteration)) / climb
    return climb / weight, weight * share / (1 - share)


@kernel
def _step(
    f: np.ndarray,
    u: np.ndarray,
    across: np.ndarray,
    down: np.ndarray,
    climb: float,
    descend: float,
    weight: float,
    robust: bool,
) -> float:
    """Take one step in place, a row at a time so that it stays in the cache; return ‖div p‖²."""
    channels, height, width = u.shape
    real = u.dtype.type
    pull, keep = real(descend / weight), real(weight / (weight + descend))
    up, along, ahead, one = real(climb), real(descend), real(robust), real(1)
    x, y = np.zeros((channels, width), u.dtype), np.zeros((channels, width), u.dtype)
    px, py = np.zeros(width + 1, u.dtype), np.zeros((channels, width), u.dtype)
    scale, div = np.zeros(width, u.dtype), np.zeros(width, u.dtype)
    flow = 0.0
    for i in range(height):
        below = min(i + 1, height - 1)
        for c in range(channels):  # (x, y) = p + climb ∇u
            for j in range(width - 1):
                x[c, j] = across[c, i, j] + up * (u[c, i, j + 1] - u[c, i, j])
            for j in range(width):
                y[c, j] = down[c, i, j] + up * (u[c, below, j] - u[c, i, j])
            for j in range(width):
                scale[j] = (scale[j] if c else real(0)) + x[c, j] * x[c, j] + y[c, j] * y[c, j]
        for j in range(width):  # p = (x, y), shortened to length 1 at most
            scale[j] = one / np.sqrt(scale[j] if scale[j] > one else one)
        for c in range(channels):
            for j in range(width):  # (px, py) = p; for "l1", where p will be one step ahead
                new = x[c, j] * scale[j]
                px[j + 1] = new + ahead * (new - across[c, i, j])
                across[c, i, j] = new
            for j in range(width):
                new = y[c, j] * scale[j]
                above, py[c, j] = py[c, j], new + ahead * (new - down[c, i, j])
                down[c, i, j] = new
                div[j] = px[j + 1] - px[j] + py[c, j] - above
            squares = real(0)
            for j in range(width):  # u + descend div p, drawn back towards f
                offset = u[c, i, j] + along * div[j] - f[c, i, j]
                offset = offset - min(max(offset, -pull), pull) if robust else keep * offset
                u[c, i, j] = f[c, i, j] + offset
                squares += div[j] * div[j]
            flow += squares
    return flow


@kernel
def _measure(
    f: np.ndarray, u: np.ndarray, across: np.ndarray, down: np.ndarray, weight: float, robust: bool
) -> tuple[float, float, float]:
    """Return the data term, TV(u), and the lower bound on the objective that p proves.

    The bound is the least value of data term(v) − weight ⟨v, div p⟩ over all images v. For "l1"
    it is enough to try 0, f and 1 at each pixel, as the minimiser stays within the range of f.
    """
    channels, height, width = u.shape
    squares, div = np.zeros(width), np.zeros(width)
    cost = variation = bound = 0.0
    for i in range(height):
        below, above = min(i + 1, height - 1), max(i - 1, 0)
        for c in range(channels):
            for j in range(width):
                squares[j] = (squares[j] if c else 0.0) + (u[c, below, j] - u[c, i, j]) ** 2
                div[j] = across[c, i, j] + down[c, i, j] - (i > 0) * down[c, above, j]
            for j in range(width - 1):
                squares[j] += (u[c, i, j + 1] - u[c, i, j]) ** 2
                div[j + 1] -= across[c, i, j]
            for j in range(width):
                value, d = f[c, i, j], weight * div[j]
                offset = u[c, i, j] - value
                cost += abs(offset) if robust else offset * offset / 2
                bound += min(value, -value * d, 1 - value - d) if robust else -d * (value + d / 2)
        for j in range(width):
            variation += np.sqrt(squares[j])
    return cost, variation, bound
