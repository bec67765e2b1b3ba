"""BPDN beside SPAMS, and the neighbour search beside scikit-learn."""

from functools import partial

import numpy as np
from scipy.sparse import csc_array

import dictlab

from .harness import Race, Row

SIGMA = 0.08


def noisy_blocks(name: str, m: int, size: int, seed: int = 0) -> np.ndarray:
    rng = np.random.default_rng(seed)
    patches = dictlab.extract_patches(dictlab.sample_image(name), size, step=1)
    blocks = patches[:, rng.integers(patches.shape[1], size=m)]
    return np.asfortranarray(dictlab.add_gaussian_noise(blocks, SIGMA, rng=rng))


def race(
    m: int,
    form: str,
    sigmas: float,
    *,
    size: int = 8,
    n_atoms: int | None = None,
    dtype: type = np.float64,
) -> Race:
    """Code noisy blocks on the DCT, or on `n_atoms` raw patches, which are nearly parallel."""
    import spams

    signals = noisy_blocks("gravel" if n_atoms else "camera", m, size).astype(dtype)
    atoms = noisy_blocks("coffee", n_atoms, size) if n_atoms else dictlab.dct_dictionary(size, 256)
    dictionary = np.asfortranarray(atoms / np.linalg.norm(atoms, axis=0), dtype)
    value = sigmas * SIGMA * (1 if form == "penalty" else size)
    rule = {"lambda1": value, "mode": 2} if form == "penalty" else {"lambda1": value**2, "mode": 1}
    sample = np.arange(0, m, -(-m // 2000))
    tolerance = 1e-6 if dtype is np.float64 else 1e-3

    def objective(codes: csc_array) -> float:
        found = codes[:, sample].toarray().astype(float)
        errors = np.linalg.norm(signals[:, sample] - dictionary @ found, axis=0)
        if form == "penalty":
            return float(np.mean(errors**2 / 2 + value * np.abs(found).sum(axis=0)))
        assert errors.max() <= value * (1 + 100 * tolerance), "a bound was missed"
        return float(np.abs(found).sum(axis=0).mean())

    def judge(ours: csc_array, theirs: csc_array) -> str:
        ratio = objective(ours) / objective(theirs)
        assert ratio <= 1 + tolerance, "our objective is higher"
        assert ratio >= 0.99, "SPAMS returned wrong codes"
        return f"{ours.nnz / m:.0f} atoms each; objective {ratio:.6f} of SPAMS's"

    return Race(
        partial(dictlab.bpdn, dictionary, signals, **{form: value}),
        partial(spams.lasso, signals, D=dictionary, **rule),
        judge,
    )


def search(m: int, candidates: int, k: int, *, size: int = 8, dtype: type = np.float64) -> Race:
    from sklearn.neighbors import NearestNeighbors

    pool = noisy_blocks("coffee", candidates, size).astype(dtype)
    signals = noisy_blocks("camera", m, size).astype(dtype)

    def theirs() -> np.ndarray:  # Euclidean distance on unit vectors is its fastest route
        unit = (pool / np.linalg.norm(pool, axis=0)).T
        finder = NearestNeighbors(n_neighbors=k, algorithm="brute").fit(unit)
        return finder.kneighbors((signals / np.linalg.norm(signals, axis=0)).T)[1].T

    def judge(*answers: np.ndarray) -> str:
        farthest = [pool[:, found[-1]].astype(float) for found in answers]
        ours, peer = (np.sum(w * signals, axis=0) / np.linalg.norm(w, axis=0) for w in farthest)
        assert np.all(ours >= peer - 1e-12), "a nearer atom was missed"
        assert np.allclose(ours, peer, rtol=1e-5), "scikit-learn returned wrong neighbours"
        return "the same angles"

    return Race(partial(dictlab.nearest_atoms, pool, signals, k), theirs, judge)


def row(work: str, target: float, *args: object, **options: object) -> Row:
    return Row(f"BPDN, {work}", "SPAMS", target, partial(race, *args, **options))


def search_row(work: str, *args: int, **options: object) -> Row:
    return Row(f"Neighbours, {work}", "scikit-learn", 1, partial(search, *args, **options))


ROWS = [
    row("64x256, 2,000 blocks, penalty, about 7 atoms", 2, 2000, "penalty", 2.25),
    row("64x256, 2,000 blocks, penalty, about 43 atoms", 2, 2000, "penalty", 0.57),
    row("64x256, 2,000 blocks, bound, about 7 atoms", 2, 2000, "max_error", 1.13),
    row("64x256, 2,000 blocks, bound, about 43 atoms", 2, 2000, "max_error", 0.39),
]
WIDE = [
    row("1 signal", 1, 1, "penalty", 1, n_atoms=256),
    row("100 signals", 1, 100, "penalty", 1, n_atoms=256),
    row("a million signals", 1, 10**6, "penalty", 4, n_atoms=256),
    row("25x16", 1, 4096, "penalty", 2, size=5, n_atoms=16),
    row("25x100, bound", 1, 4096, "max_error", 1, size=5, n_atoms=100),
    row("64x2048", 1, 1024, "penalty", 1, n_atoms=2048),
    row("256x2048", 1, 256, "penalty", 2, size=16, n_atoms=2048),
    row("float32", 1, 4096, "penalty", 1, n_atoms=256, dtype=np.float32),
    search_row("64 of a million, 2,000 blocks", 2000, 10**6, 64),
    search_row("2,048 of 100,000, 500 blocks", 500, 10**5, 2048),
    search_row("64 of 100,000, 1 block", 1, 10**5, 64),
    search_row("16 of 2,048, 100,000 5x5 blocks", 10**5, 2048, 16, size=5),
    search_row(
        "64 of 100,000, 100 16x16 blocks, float32", 100, 10**5, 64, size=16, dtype=np.float32
    ),
]
