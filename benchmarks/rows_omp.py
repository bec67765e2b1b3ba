"""OMP beside SPAMS.

SPAMS picks atoms by the order-recursive rule, a different algorithm with slightly different
codes, so our answer is held to scikit-learn's on a sample, and SPAMS's to its own promises.
"""

import warnings
from functools import partial

import numpy as np

import dictlab

from .harness import Race, Row


def noisy_patches(m: int, size: int, step: int, name: str) -> np.ndarray:
    noisy = dictlab.add_gaussian_noise(dictlab.sample_image(name), 0.1, rng=0)
    patches = dictlab.extract_patches(noisy, size, step=step)
    return np.asfortranarray(patches[:, np.arange(m) % patches.shape[1]])


def race(
    m: int,
    sparsity: int | None,
    *,
    size: int = 8,
    n_atoms: int = 256,
    dtype: type = np.float64,
    masked: bool = False,
    tuned: bool = False,
) -> Race:
    import spams
    from sklearn.linear_model import orthogonal_mp

    signals = noisy_patches(m, size, size if m <= 4096 else 1, "camera" if tuned else "gravel")
    rng = np.random.default_rng(0)
    if tuned:
        dictionary = dictlab.dct_dictionary(size, n_atoms)
    else:
        dictionary = rng.standard_normal((size**2, n_atoms))
        dictionary /= np.linalg.norm(dictionary, axis=0)
    dictionary, signals = np.asfortranarray(dictionary, dtype), signals.astype(dtype)
    known = np.asfortranarray(rng.random(signals.shape) < 0.5) if masked else None
    bound = None if sparsity else 1.15 * 0.1 * size
    rule = {"L": sparsity} if sparsity else {"eps": bound**2}
    sample = np.arange(0, m, -(-m // 200))

    def judge(*answers: np.ndarray) -> str:
        seen = (
            np.ones(signals.shape[:1] + sample.shape, bool) if known is None else known[:, sample]
        )
        ours, theirs = (
            np.linalg.norm(seen * (signals[:, sample] - dictionary @ codes[:, sample]), axis=0)
            for codes in answers
        )
        reference = []
        for signal, rows in zip(signals[:, sample].T.astype(float), seen.T, strict=True):
            atoms = dictionary[rows] / np.linalg.norm(dictionary[rows], axis=0)
            with warnings.catch_warnings(action="ignore"):
                limit = {"n_nonzero_coefs": sparsity} if sparsity else {"tol": bound**2}
                code = orthogonal_mp(atoms.astype(float), signal[rows], **limit)
            reference.append(np.linalg.norm(signal[rows] - atoms @ code))
        if sparsity:
            assert ours.mean() <= 1.001 * np.mean(reference), "worse than scikit-learn"
            assert theirs.mean() <= 1.1 * np.mean(reference), "SPAMS returned wrong codes"
            return f"mean residual {ours.mean():.3f}; SPAMS {theirs.mean():.3f}"
        assert max(ours.max(), theirs.max()) <= bound * (1 + 1e-6), "a bound was missed"
        return "{:.2f} atoms each; SPAMS {:.2f}".format(*(codes.nnz / m for codes in answers))

    return Race(
        partial(dictlab.omp, dictionary, signals, sparsity=sparsity, max_error=bound, known=known),
        partial(spams.ompMask, signals, dictionary, known, **rule)
        if masked
        else partial(spams.omp, signals, dictionary, **rule),
        judge,
    )


def row(work: str, target: float, *args: int | None, **options: object) -> Row:
    return Row(f"OMP, {work}", "SPAMS", target, partial(race, *args, **options))


ROWS = [
    row("64x256, 6 atoms, 4,096 patches", 2, 4096, 6, tuned=True),
    row("64x256, 6 atoms, 255,025 patches", 3, 255_025, 6, tuned=True),
    row("64x256, error bound, 255,025 patches", 2, 255_025, None, tuned=True),
]
WIDE = [
    row("1 signal", 1, 1, 6),
    row("100 signals", 1, 100, 6),
    row("a million signals", 1, 10**6, 6),
    row("25x16, 1 atom", 1, 4096, 1, size=5, n_atoms=16),
    row("25x100, 4 atoms", 1, 4096, 4, size=5, n_atoms=100),
    row("64x256, 32 atoms", 1, 4096, 32),
    row("256x2048, 16 atoms", 1, 1024, 16, size=16, n_atoms=2048),
    row("float32", 1, 4096, 6, dtype=np.float32),
    row("half of the entries known", 1, 4096, 6, masked=True),
]
