"""K-SVD: learn a dictionary in which every signal has a sparse code."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csc_array, csr_array

from .._checks import Seed, coding_problem, real_array, real_number, whole_number
from .._compute import kernel, map_blocks, progress, single_threaded_blas
from ..coding._codes import join_codes
from ..coding.omp import omp_blocks
from ..dictionaries import unit_columns
from .factorization import Factorization

MAX_STEPS = 256  # of the search for one singular vector, which usually takes under ten
CALL_WORK = 2**28  # entries that one compiled call may visit: about a tenth of a second


def ksvd(
    signals: ArrayLike,
    n_atoms: int,
    *,
    sparsity: int | None = None,
    max_error: float | None = None,
    n_iter: int = 40,
    init: ArrayLike | None = None,
    rng: Seed = None,
    callback: Callable[[Factorization], object] | None = None,
) -> Factorization:
    """Learn a dictionary and sparse codes."""
    signals = real_array("signals", signals, (2,))
    n_atoms = whole_number("n_atoms", n_atoms)
    n_iter = whole_number("n_iter", n_iter)
    if sparsity is None and max_error is None:
        raise TypeError("ksvd needs sparsity, max_error or both, to know how sparse a code must be")
    limit = len(signals) if sparsity is None else whole_number("sparsity", sparsity)
    bound = 0.0 if max_error is None else real_number("max_error", max_error)
    rows = np.require(signals.T, requirements="CW")
    if init is None:
        rng = np.random.default_rng(rng)
        init = rng.standard_normal((len(signals), n_atoms)) * 1e-9 * np.abs(rows).max()
        picked = rows[rng.integers(len(rows), size=n_atoms)].T
        init += picked - picked.mean(axis=0)
        init[:, 0] = 1
    init = coding_problem(init, signals[:, :1], name="init")[0]
    atoms = np.array(unit_columns(init)[0].T, rows.dtype, order="C")
    residual, errors = np.empty_like(rows), np.empty(n_iter)
    with single_threaded_blas():
        for iteration in progress(range(n_iter), "K-SVD"):
            codes = join_codes(omp_blocks(atoms.T, rows.T, limit, bound), n_atoms)
            _find_residual(rows, atoms, codes, residual)
            uses = codes.tocsr()
            _update_atoms(residual, atoms, uses)
            misfit = np.einsum("ij,ij->i", residual, residual)
            errors[iteration] = np.sqrt(misfit.sum(dtype=np.float64))
            if callback:
                callback(Factorization(atoms.T.copy(), uses.tocsc(), errors[: iteration + 1].copy()))
            if iteration < n_iter - 1:
                _replace(rows, residual, misfit, atoms, uses)
    return Factorization(atoms.T.copy(), uses.tocsc(), errors)


def _replace(rows, residual, misfit, atoms, uses):
    dead = np.flatnonzero(np.diff(uses.indptr) == 0)
    for k, j in zip(dead, np.argsort(-misfit) if len(dead) else (), strict=False):
        if misfit[j] > 0:
            atoms[k] = rows[j] / np.linalg.norm(rows[j])


def _find_residual(
    rows: np.ndarray, atoms: np.ndarray, codes: csc_array, residual: np.ndarray
) -> None:
    """Write what the codes leave of each signal into `residual`."""

    def subtract(block: slice) -> None:
        starts = codes.indptr[block.start : block.stop + 1]
        _subtract(rows[block], atoms, starts, codes.indices, codes.data, residual[block])

    map_blocks(subtract, len(rows), max(1, 2**20 // rows.shape[1]), "Residuals")


def _update_atoms(residual: np.ndarray, atoms: np.ndarray, uses: csr_array) -> None:
    """Refit each atom and its weights in turn, keeping `residual` up to date."""
    eps = float(np.finfo(atoms.dtype).eps)
    for atom, (start, stop) in zip(atoms, pairwise(uses.indptr.tolist()), strict=True):
        if start < stop:
            users, weights = uses.indices[start:stop], uses.data[start:stop]
            steps = min(max(CALL_WORK // (len(users) * len(atom)), 4), MAX_STEPS)
            for _ in range(MAX_STEPS // steps):  # one call, unless Ctrl-C would have to wait
                if _refit(residual, users, weights, atom, steps, eps):
                    break


@kernel
def _subtract(
    rows: np.ndarray,
    atoms: np.ndarray,
    starts: np.ndarray,
    chosen: np.ndarray,
    weights: np.ndarray,
    residual: np.ndarray,
) -> None:
    for j in range(len(rows)):
        for i in range(rows.shape[1]):
            residual[j, i] = rows[j, i]
        for p in range(starts[j], starts[j + 1]):
            _add(residual[j], -weights[p], atoms[chosen[p]])


@kernel
def _refit(
    residual: np.ndarray,
    users: np.ndarray,
    weights: np.ndarray,
    atom: np.ndarray,
    steps: int,
    eps: float,
) -> bool:
    """Replace one atom and its weights by the best rank-one fit to what its users still need."""
    for p in range(len(users)):  # E: the users' residuals, with this atom's share put back
        _add(residual[users[p]], weights[p], atom)
    converged = _turn_to_singular_vector(residual, users, atom, steps, eps)
    for p in range(len(users)):  # Eᵀu₁ = σ₁y₁
        weights[p] = _dot(residual[users[p]], atom)
        _add(residual[users[p]], -weights[p], atom)
    return converged


@kernel
def _turn_to_singular_vector(
    rows: np.ndarray, users: np.ndarray, u: np.ndarray, steps: int, eps: float
) -> bool:
    n = len(u)
    work = np.zeros((5, n), u.dtype)
    au, slope, search, d, ad = work[0], work[1], work[2], work[3], work[4]
    _scatter(rows, users, u, au)
    previous = np.inf
    for _ in range(steps):
        height = _dot(u, au)
        for i in range(n):
            slope[i] = au[i] / height - u[i]
        steepness = _dot(slope, slope)
        if not steepness > max(eps, 1e4 * eps * eps):
            return True
        for i in range(n):
            search[i] = slope[i] + steepness / previous * search[i]
        previous = steepness
        _add(search, -_dot(search, u), u)
        length = np.sqrt(_dot(search, search))
        for i in range(n):
            d[i] = search[i] / length
        _scatter(rows, users, d, ad)
        angle = np.arctan2(2 * _dot(d, au), height - _dot(d, ad)) / 2
        cos, sin = np.cos(angle), np.sin(angle)
        for i in range(n):
            search[i] = length * (cos * d[i] - sin * u[i])
            u[i] = cos * u[i] + sin * d[i]
            au[i] = cos * au[i] + sin * ad[i]
    return False


@kernel
def _scatter(rows: np.ndarray, users: np.ndarray, x: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(out)):
        out[i] = 0
    for j in users:
        _add(out, _dot(rows[j], x), rows[j])


@kernel
def _dot(x: np.ndarray, y: np.ndarray) -> float:
    total = x.dtype.type(0)
    for i in range(len(x)):
        total += x[i] * y[i]
    return total


@kernel
def _add(x: np.ndarray, scale: float, y: np.ndarray) -> None:
    for i in range(len(x)):
        x[i] += scale * y[i]
