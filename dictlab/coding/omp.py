"""Orthogonal matching pursuit.

The residual itself is never formed. The choice of an atom needs only the residual's correlations
with the atoms, and those can be updated from the Gram matrix (the idea of Batch-OMP, by
Rubinstein, Zibulevsky and Elad).
"""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csc_array

from .._checks import check_peak, coding_problem, mask_array, real_number, whole_number
from .._compute import kernel, map_blocks, single_threaded_blas
from ..dictionaries import unit_columns
from ._codes import MAX_GRAM_ATOMS, CodeBlock, codes_like, warn_if_missed

BATCH = 128  # signals correlated in one product: few enough to stay in the cache
BLOCK_WORK = 2**29  # the most multiplications in one thread's turn: some tenths of a second
SIGNAL_WORK = 2**12  # what any signal costs however small it is, counted in multiplications


def omp(
    dictionary: ArrayLike,
    signals: ArrayLike,
    *,
    sparsity: int | None = None,
    max_error: float | None = None,
    known: ArrayLike | None = None,
) -> csc_array | np.ndarray:
    """Approximate each signal by a few atoms, chosen greedily.

    For each signal v, OMP seeks the h that minimises ``‖v − W h‖`` with at most `sparsity`
    non-zero entries, or the sparsest h with ``‖v − W h‖ ≤ max_error``. Each step adds the atom at
    the smallest angle to the residual, then refits all chosen atoms by least squares. Given both
    limits, it stops at the first one reached. It also stops when nothing is left to fit.

    Parameters
    ----------
    dictionary : array_like, shape (n, n_atoms)
        The atoms W, of any norm.
    signals : array_like, shape (n, m) or (n,)
    sparsity : int, optional
        The most atoms that one signal may use.
    max_error : float, optional
        A bound on the Euclidean norm (not squared) of each residual.
    known : array_like of bool, shape of `signals` or (n,), optional
        The entries to fit. The others may hold anything, and count in no norm or angle.

    Returns
    -------
    csc_array, shape (n_atoms, m)
        The codes; a dense vector for a 1-D signal.

    Warns
    -----
    RuntimeWarning
        If `max_error` is the only limit and the dictionary cannot meet it.

    Examples
    --------
    >>> omp(np.eye(3), [3, 0.5, 0], sparsity=1)
    array([3., 0., 0.])
    >>> omp(np.eye(3), [3, 0.5, 0], max_error=0.4)
    array([3. , 0.5, 0. ])
    """
    dictionary, signals = coding_problem(dictionary, signals, finite=False)  # checked in blocks
    if sparsity is None and max_error is None:
        raise TypeError("omp needs sparsity, max_error or both, to know when to stop")
    limit = len(signals) if sparsity is None else whole_number("sparsity", sparsity, low=0)
    bound = 0.0 if max_error is None else real_number("max_error", max_error)
    columns = signals.reshape(len(signals), -1)
    if known is not None:
        known = mask_array("known", known, signals.shape, signals.shape[:1])
        known = np.broadcast_to(known.reshape(len(signals), -1), columns.shape)
    blocks = omp_blocks(dictionary, columns, limit, bound, known)
    if sparsity is None:
        warn_if_missed(blocks)
    return codes_like(signals, blocks, dictionary.shape[1])


@single_threaded_blas
def omp_blocks(
    dictionary: np.ndarray,
    signals: np.ndarray,
    limit: int,
    bound: float,
    known: np.ndarray | None = None,
) -> list[CodeBlock]:
    """Run `omp` on 2-D arrays of one float dtype. Signals in Fortran order are not copied."""
    (n, n_atoms), m = dictionary.shape, signals.shape[1]
    limit = min(limit, n, n_atoms)
    unit, norms = unit_columns(np.ascontiguousarray(dictionary))
    # The Gram matrix pays when most of its rows get used, and no mask changes them.
    tabulate = known is None and 8 * m * limit > n_atoms and n_atoms <= MAX_GRAM_ATOMS
    gram = unit.T @ unit if tabulate else unit[:0]
    squares = unit if known is None else unit**2
    eps = float(np.finfo(unit.dtype).eps)
    peaks = []

    def code(block: slice) -> CodeBlock:
        rows, seen, visible = signals.T[block], unit[:0], unit[:0]
        if known is not None:
            rows = np.where(known.T[block], rows, 0)
            seen = known.T[block].astype(unit.dtype, order="C")
            visible = seen @ squares  # the squared norm of each atom on each signal's entries
        rows = np.require(rows, requirements=["C", "W"])
        *found, peak = _code_rows(unit, norms, gram, rows, seen, visible, limit, bound, eps)
        peaks.append(peak)
        return CodeBlock(*found)

    work = SIGNAL_WORK + n_atoms * (n + limit**2 if tabulate else n * (limit + 1))
    largest = 4096 if known is None else 256
    block = max(1, min(BLOCK_WORK // work, largest, max(2**22 // work, -(-m // 8))))
    blocks = map_blocks(code, m, block, "OMP")
    check_peak("signals", np.max(peaks), signals)
    return blocks


@kernel
def _code_rows(
    unit: np.ndarray,
    norms: np.ndarray,
    gram: np.ndarray,
    signals: np.ndarray,
    seen: np.ndarray,
    visible: np.ndarray,
    limit: int,
    bound: float,
    eps: float,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, int, float]:
    """Code the rows of `signals`: return a `CodeBlock`'s fields, and the largest magnitude met."""
    (m, n), n_atoms = signals.shape, len(norms)
    counts, atoms = np.empty(m, np.int32), np.empty(m * limit, np.int32)
    weights = np.empty(m * limit, unit.dtype)
    batch, overlaps = np.empty((BATCH, n), unit.dtype), np.empty((limit, n_atoms), unit.dtype)
    all_correlations = np.empty((min(m, BATCH), n_atoms), unit.dtype)
    energies, peaks, scales = np.empty(m, np.float64), np.empty(m, unit.dtype), norms.copy()
    used = missed = stop = 0
    while stop < m:
        # Collect a batch. A signal that is within the bound already stays out of the product.
        start, size = stop, 0
        while stop < m and size < BATCH:
            signal, energy = signals[stop], 0.0
            for i in range(n):
                batch[size, i] = signal[i]
                energy += np.float64(signal[i]) ** 2
            energies[stop], peaks[stop] = energy, signal[_strongest(signal)]
            size += energy > bound**2
            stop += 1
        if size:
            np.dot(batch[:size], unit, all_correlations[:size])

        size = 0
        for s in range(start, stop):
            counts[s] = 0
            if not energies[s] > bound**2:
                continue
            correlations, chosen, found = all_correlations[size], atoms[used:], weights[used:]
            size += 1
            if len(seen):  # give each atom unit norm on the known entries
                for j in range(n_atoms):
                    scales[j] = 1 / np.sqrt(visible[s, j]) if visible[s, j] > eps else 0
                    correlations[j] *= scales[j]
            count, met = _pursue(
                unit, gram, seen[s : s + 1], scales, correlations, energies[s], bound, eps,
                overlaps, chosen, found,
            )  # fmt: skip
            for k in range(count):  # undo the scaling, and sort by atom
                atom, place = chosen[k], k
                weight = found[k] * (scales[atom] if len(seen) else 1) / norms[atom]
                while place and chosen[place - 1] > atom:
                    chosen[place], found[place] = chosen[place - 1], found[place - 1]
                    place -= 1
                chosen[place], found[place] = atom, weight
            counts[s] = count
            used += count
            missed += not met
    return counts, atoms[:used].copy(), weights[:used].copy(), missed, abs(peaks[_strongest(peaks)])


@kernel
def _pursue(
    unit: np.ndarray,
    gram: np.ndarray,
    seen: np.ndarray,
    scales: np.ndarray,
    correlations: np.ndarray,
    energy: float,
    bound: float,
    eps: float,
    overlaps: np.ndarray,
    chosen: np.ndarray,
    weights: np.ndarray,
) -> tuple[int, bool]:
    """Fill `chosen` and `weights` for one signal; return their count and whether `bound` was met.

    Each chosen atom adds one direction, at right angles to the earlier ones (Gram-Schmidt), and
    ``overlaps[k, j]`` is the inner product of direction k with atom j. `energy` and `correlations`
    are the squared norm of the residual and its inner products with the atoms.
    """
    limit, n_atoms = overlaps.shape
    real = overlaps.dtype.type
    rounding = 16 * eps
    start_energy, blur = energy, rounding * energy
    count = 0
    while count < limit:
        atom = _strongest(correlations)
        fresh = 1.0  # the squared length of the atom's part outside the earlier directions
        for k in range(count):
            fresh -= overlaps[k, atom] ** 2
        if correlations[atom] ** 2 <= rounding**2 * start_energy or fresh <= rounding:
            break  # nothing is left that an atom could fit
        length, new = np.sqrt(fresh), overlaps[count]
        step, stretch = real(correlations[atom] / length), real(1 / length)
        chosen[count], weights[count] = atom, step
        energy -= step**2
        count += 1
        done = count == limit or (energy <= bound**2 and blur < bound**2)
        if not done:
            if len(gram):
                row = gram[atom]
                for j in range(n_atoms):
                    new[j] = row[j] * stretch
            else:
                _gram_row(unit, seen, scales, atom, stretch, new)
            for k in range(count - 1):
                old = overlaps[k]
                share = old[atom] * stretch
                for j in range(n_atoms):
                    new[j] -= share * old[j]
            for j in range(n_atoms):
                correlations[j] -= step * new[j]
        new[atom], correlations[atom] = length, 0
        if done:
            break
    # The steps are coordinates along the directions; back-substitution makes them atom weights.
    for k in range(count - 1, -1, -1):
        for later in range(k + 1, count):
            weights[k] -= overlaps[k, chosen[later]] * weights[later]
        weights[k] /= overlaps[k, chosen[k]]
    return count, energy <= bound**2 + len(unit) * blur


@kernel
def _gram_row(
    unit: np.ndarray, seen: np.ndarray, scales: np.ndarray, atom: int, gain: float, out: np.ndarray
) -> None:
    """Write `gain` times the inner products of `atom` with all atoms, over the known entries."""
    for j in range(len(out)):
        out[j] = 0
    for i in range(len(unit)):
        if not len(seen) or seen[0, i]:
            row = unit[i]
            value = row[atom] * gain
            for j in range(len(out)):
                out[j] += value * row[j]
    if len(seen):
        scale = scales[atom]
        for j in range(len(out)):
            out[j] *= scale * scales[j]


@kernel
def _strongest(values: np.ndarray) -> int:
    """Return ``argmax(abs(values))``, several times faster than a loop with a branch.

    Magnitudes sort as their bit patterns do. With the last 24 bits replaced by the position, one
    integer maximum finds the winner; magnitudes equal to eight digits go to the first of them.
    """
    best = 0
    for j in range(len(values)):
        bits = np.float64(values[j]).view(np.int64)
        best = max(best, int(bits & 0x7FFFFFFFFF000000) | (0xFFFFFF - j))
    return 0xFFFFFF - (best & 0xFFFFFF)
