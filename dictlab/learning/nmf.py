"""Non-negative matrix factorisation by alternating projected gradient (NLS-BB-NMF)."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from .._checks import Seed, real_array, real_number, whole_number
from .._compute import map_blocks, progress, single_threaded_blas
from ..coding._descent import block_rows, descend
from ..dictionaries import unit_columns
from .factorization import Factorization

BLOCK_WORK = 2**24  # multiplications in one thread's share of a sum over rows


@single_threaded_blas()
def nmf(
    signals: ArrayLike,
    n_atoms: int,
    *,
    n_iter: int = 40,
    penalty: float = 0.0,
    init: ArrayLike | None = None,
    code_steps: int = 20,
    dictionary_steps: int = 40,
    callback: Callable[[Factorization], object] | None = None,
    rng: Seed = None,
) -> Factorization:
    """Learn non-negative atoms and non-negative codes for non-negative signals.

    Minimises ``½ ‖V − W H‖² + penalty * sum(H)`` over ``W ≥ 0`` and ``H ≥ 0``, with the atoms (the
    columns of W) of unit norm. Each iteration improves H and then W by projected gradient steps,
    as `nnls` takes them. The objective never rises, so without a penalty nor does the error. The
    problem is not convex: another start gives other atoms.

    Parameters
    ----------
    signals : array_like, shape (n, m)
        V, with no negative entry.
    n_atoms : int
    n_iter : int
    penalty : float
        In the units of `signals`. The larger it is, the fewer atoms each signal uses.
    init : array_like, shape (n, n_atoms), optional
        The starting atoms, with no negative entry. By default they are uniformly random.
    code_steps, dictionary_steps : int
        The gradient steps on H and on W in each iteration.
    callback : callable, optional
        Called after each iteration with the `Factorization` so far, which it may keep.
    rng : int or numpy.random.Generator, optional

    Returns
    -------
    Factorization
        The `dictionary` W, the dense `codes` H, and the `errors` ``‖V − W H‖``.

    Examples
    --------
    >>> W, H, errors = nmf([[3, 6, 0], [4, 8, 0], [0, 0, 2]], 2, rng=0)
    >>> sorted(W.T.round(3).tolist())
    [[0.0, 0.0, 1.0], [0.6, 0.8, 0.0]]
    >>> bool(errors[-1] < 1e-9)
    True
    """
    signals = _non_negative("signals", signals)
    n_atoms = whole_number("n_atoms", n_atoms)
    n_iter = whole_number("n_iter", n_iter)
    penalty = real_number("penalty", penalty)
    code_steps = whole_number("code_steps", code_steps)
    dictionary_steps = whole_number("dictionary_steps", dictionary_steps)
    (n, m), dtype = signals.shape, signals.dtype
    if init is None:
        init = np.random.default_rng(rng).random((n, n_atoms))
    init = _non_negative("init", init)
    if init.shape != (n, n_atoms):
        raise ValueError(f"init must have shape {(n, n_atoms)}, got {init.shape}")

    atoms = np.ascontiguousarray(unit_columns(init)[0], dtype)
    codes = np.zeros((m, n_atoms), dtype)  # Hᵀ, so that Vᵀ ≈ Hᵀ Wᵀ looks just like V ≈ W H
    errors = np.empty(n_iter)
    for iteration in progress(range(n_iter), "NMF"):
        _improve(codes, atoms, signals, code_steps, l1=penalty)
        ridge = penalty * codes.sum(axis=0) if penalty else 0.0
        _improve(atoms, codes, signals.T, dictionary_steps, ridge=ridge)
        atoms, norms = unit_columns(atoms)
        codes *= norms
        errors[iteration] = _error(signals, atoms, codes)
        if callback is not None:
            callback(Factorization(atoms.copy(), codes.copy().T, errors[: iteration + 1].copy()))
    return Factorization(atoms, codes.T, errors)


def _improve(
    free: np.ndarray,
    fixed: np.ndarray,
    data: np.ndarray,
    n_steps: int,
    l1: float = 0.0,
    ridge: np.ndarray | float = 0.0,
) -> None:
    """Lower ``½ ‖data − fixed @ free.T‖² + sum(l1 * free + ½ ridge * free²)``, in place."""
    n_atoms = free.shape[1]
    gram = fixed.T @ fixed
    gram[np.diag_indices(n_atoms)] += ridge
    scale = np.sqrt(gram.diagonal())
    scale[scale == 0] = 1
    gram /= np.outer(scale, scale)

    def improve(block: slice) -> None:
        rows = free[block] * scale
        descend((gram,), rows, rows @ gram + (l1 - data.T[block] @ fixed) / scale, n_steps)
        np.divide(rows, scale, out=free[block])

    map_blocks(improve, len(free), block_rows(*free.shape), "NMF")


def _error(signals: np.ndarray, atoms: np.ndarray, codes: np.ndarray) -> float:
    def energy(block: slice) -> float:
        residual = codes[block] @ atoms.T - signals.T[block]
        return np.einsum("ij,ij->", residual, residual, dtype=float)

    block = max(64, BLOCK_WORK // atoms.size)
    return sum(map_blocks(energy, len(codes), block, "NMF")) ** 0.5


def _non_negative(name: str, value: ArrayLike) -> np.ndarray:
    array = real_array(name, value, (2,))
    if (low := array.min()) < 0:
        raise ValueError(
            f"{name} (shape {array.shape}) must have no negative entry, but holds {low:.3g}; "
            "clip or shift it, or use ksvd"
        )
    return array
