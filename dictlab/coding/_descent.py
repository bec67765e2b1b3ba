"""Projected gradient descent with the Barzilai-Borwein step and an Armijo search.

`nnls` and both halves of `nmf` solve one problem, many times over with the same matrix G::

    minimise  f(h) = ½ hᵀ G h − bᵀ h  over  h ≥ 0,    with gradient  g = G h − b.

Here each h is a *row*, so that it lies together in memory.
"""

import numpy as np

from .._compute import kernel

ARMIJO = 0.01  # the share of the promised decrease that a step must deliver
CALL_WORK = 2**30  # multiplications in one compiled call: about a twentieth of a second


def block_rows(n_rows: int, n_atoms: int) -> int:
    """Return how many problems to solve together, so that they stay in the cache."""
    return min(max(64, 2**14 // n_atoms), max(32, -(-n_rows // 4)))


def descend(
    factors: tuple[np.ndarray, ...], codes: np.ndarray, gradient: np.ndarray, n_steps: int
) -> None:
    """Take `n_steps` steps on each row of `codes`, in place, and keep `gradient` up to date.

    `factors` is ``(G,)``, or ``(Wᵀ, W)`` where two thin products are cheaper than one with G.
    G must have a diagonal of at most 1. All arrays are contiguous and of one dtype.
    """
    left, right = factors if len(factors) == 2 else (factors[0], factors[0][:0])
    steps = np.full(len(codes), 1 / codes.shape[1], codes.dtype)  # safe: trace(G) ≤ n_atoms
    at_once = max(1, CALL_WORK // (len(codes) * (left.size + right.size + 1000)))
    for done in range(0, n_steps, at_once):
        if not _descend(left, right, codes, gradient, steps, min(at_once, n_steps - done)):
            break


@kernel
def _descend(
    left: np.ndarray,
    right: np.ndarray,
    h: np.ndarray,
    g: np.ndarray,
    steps: np.ndarray,
    n_steps: int,
) -> bool:
    """Run the steps, with ``G = left @ right`` or just `left`. Return whether any row still moves.

    Along a move s, f(h + t s) − f(h) = t ⟨g, s⟩ + ½ t² ⟨s, y⟩ and the gradient becomes g + t y,
    where y = G s. So one product serves the whole Armijo search and the next gradient.
    """
    n_rows, n_atoms = h.shape
    zero = h.dtype.type(0)
    s = np.empty((n_rows, n_atoms), h.dtype)
    for _ in range(n_steps):
        for i in range(n_rows):  # step against the gradient, then project on h ≥ 0
            step = steps[i]
            for k in range(n_atoms):
                s[i, k] = max(h[i, k] - step * g[i, k], zero) - h[i, k]
        y = np.dot(s, left)
        if len(right):
            y = np.dot(y, right)
        moving = False
        for i in range(n_rows):
            gs = sy = yy = zero
            for k in range(n_atoms):
                free = y[i, k] if s[i, k] != 0 else zero  # weights held at 0 have no say
                gs += g[i, k] * s[i, k]
                sy += s[i, k] * free
                yy += free * free
            if not (gs < 0 and sy < np.inf):
                continue
            moving = True
            t = 1.0
            while gs + t * sy / 2 > ARMIJO * gs:  # Armijo's test, divided by t
                t /= 2
            share = h.dtype.type(t)
            for k in range(n_atoms):
                h[i, k] += share * s[i, k]
                g[i, k] += share * y[i, k]
            if sy > 0 and yy > 0:  # the Barzilai-Borwein step, safeguarded against 0/0
                steps[i] = min(sy / yy, 1e6)
        if not moving:
            return False
    return True
