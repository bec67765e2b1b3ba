"""NMF beside scikit-learn's coordinate descent, and NNLS beside SciPy.

The peer's iterations are not ours, so the race is to the error that our 40 iterations reach.
An untimed run finds how many iterations scikit-learn needs, rounded down in its favour.
"""

import warnings
from functools import partial

import numpy as np
import scipy.optimize

import dictlab

from .harness import Race, Row

STRIDE = 5  # scikit-learn's iterations between looks at its error
PATIENCE = 400  # its time is counted to here if it still has not reached our error


def patches(name: str, m: int, size: int, dtype: type = np.float64) -> np.ndarray:
    found = dictlab.extract_patches(dictlab.sample_image(name), size, step=size if m <= 4096 else 1)
    return found[:, np.arange(m) % found.shape[1]].astype(dtype)


def nmf_race(name: str, m: int, size: int, n_atoms: int, dtype: type = np.float64) -> Race:
    from sklearn.decomposition import non_negative_factorization

    signals = patches(name, m, size, dtype)
    rows = np.ascontiguousarray(signals.T)
    ours = partial(dictlab.nmf, signals, n_atoms, rng=0)

    def peer(n_iter: int, *start: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        options = {"init": "custom" if start else "random", "tol": 0, "random_state": 0}
        with warnings.catch_warnings(action="ignore"):
            return non_negative_factorization(
                rows, *start, n_components=n_atoms, max_iter=n_iter, **options
            )[:2]

    goal, n_iter, factors = ours().errors[-1], STRIDE, peer(STRIDE)
    while n_iter < PATIENCE:
        factors = peer(STRIDE, *factors)
        if np.linalg.norm(rows - factors[0] @ factors[1]) < goal:
            break
        n_iter += STRIDE

    def judge(mine: dictlab.Factorization, theirs: tuple[np.ndarray, np.ndarray]) -> str:
        assert min(factor.min() for factor in (*mine[:2], *theirs)) >= 0, "a negative factor"
        error = np.linalg.norm(signals - mine.dictionary @ mine.codes)
        their_error = np.linalg.norm(rows - theirs[0] @ theirs[1])
        assert error <= their_error, "worse than scikit-learn"
        return f"error {error:.3g}; scikit-learn {their_error:.3g} after {n_iter} iterations"

    return Race(ours, partial(peer, n_iter), judge)


def nnls_race(m: int, size: int, n_atoms: int, dtype: type = np.float64) -> Race:
    training = patches("brick", 1024, size)
    dictionary = dictlab.nmf(training, n_atoms, n_iter=3, rng=0).dictionary.astype(dtype)
    signals = patches("gravel", m, size, dtype)

    def peer() -> np.ndarray:
        return np.array([scipy.optimize.nnls(dictionary, v, maxiter=10**5)[0] for v in signals.T]).T

    def judge(*answers: np.ndarray) -> str:
        assert min(codes.min() for codes in answers) >= 0, "a negative weight"
        ours, theirs = (np.linalg.norm(signals - dictionary @ h, axis=0) for h in answers)
        rounding = 100 * np.finfo(dtype).eps * np.linalg.norm(signals, axis=0)
        assert np.all(np.abs(ours - theirs) <= rounding), "the residuals differ"
        return "the same residuals"

    return Race(partial(dictlab.nnls, dictionary, signals), peer, judge)


def nmf_row(work: str, target: float, *args: object) -> Row:
    return Row(f"NMF, {work}", "scikit-learn", target, partial(nmf_race, *args))


def nnls_row(work: str, *args: object) -> Row:
    return Row(f"NNLS, {work}", "SciPy", 1, partial(nnls_race, *args))


ROWS = [
    nmf_row("64x4096, 120 atoms, to the error of 40 iterations", 2, "matches_train", 4096, 8, 120),
    nnls_row("64x120, 4,096 patches", 4096, 8, 120),
]
WIDE = [
    nmf_row("64x100, 16 atoms", 1, "gravel", 100, 8, 16),
    nmf_row("25x4096, 16 atoms", 1, "gravel", 4096, 5, 16),
    nmf_row("25x100,000, 16 atoms", 1, "gravel", 100_000, 5, 16),
    nmf_row("256x1024, 256 atoms", 1, "gravel", 1024, 16, 256),
    nmf_row("float32", 1, "gravel", 4096, 8, 120, np.float32),
    nnls_row("1 signal", 1, 8, 120),
    nnls_row("100 signals", 100, 8, 120),
    nnls_row("25x16, 100,000 signals", 100_000, 5, 16),
    nnls_row("256x2048, 20 signals", 20, 16, 2048),
    nnls_row("float32", 1024, 8, 120, np.float32),
]
