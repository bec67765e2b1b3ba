"""K-SVD beside dictlearn's approximate K-SVD, and beside the online learning of SPAMS."""

from functools import partial

import numpy as np

import dictlab

from .harness import Race, Row


def patches(m: int, size: int, name: str, dtype: type = np.float64) -> np.ndarray:
    """Return `m` patches spread over a sample image: its tiles if there are enough."""
    image = dictlab.sample_image(name)
    cut = dictlab.extract_patches(image, size, step=size if m <= image.size // size**2 else 2)
    return np.asfortranarray(cut[:, np.linspace(0, cut.shape[1] - 1, m).astype(int)], dtype)


def against_aksvd(
    m: int = 4096,
    n_atoms: int = 120,
    sparsity: int = 6,
    n_iter: int = 40,
    *,
    size: int = 8,
    name: str = "gravel",
    dtype: type = np.float64,
) -> Race:
    """Run the same number of iterations, each learner from its own default start."""
    from dictlearn import DictionaryLearning

    signals = patches(m, size, name, dtype)
    peer = DictionaryLearning(
        n_atoms, fit_algorithm="aksvd", n_nonzero_coefs=sparsity, max_iter=n_iter, random_state=0
    )

    def judge(ours: dictlab.Factorization, theirs: DictionaryLearning) -> str:
        assert theirs.n_iter_ == n_iter, "dictlearn stopped early"
        errors = [
            np.linalg.norm(signals - atoms @ dictlab.omp(atoms, signals, sparsity=sparsity))
            for atoms in (ours.dictionary, theirs.components_.T)
        ]
        assert errors[0] <= errors[1], f"our dictionary is worse: {errors}"
        return "error {:.2f}; dictlearn {:.2f}".format(*errors)

    return Race(
        partial(dictlab.ksvd, signals, n_atoms, sparsity=sparsity, n_iter=n_iter, rng=0),
        partial(peer.fit, signals.T),
        judge,
    )


def against_online(
    m: int = 4096,
    n_atoms: int = 120,
    batches: int = 400,
    *,
    max_error: float | None = None,
    name: str = "gravel",
    scorer: str = "SPAMS",
) -> Race:
    """Run K-SVD for as many iterations as it needs to match SPAMS's dictionary.

    Both dictionaries are scored by one coder: by the error at 6 atoms for each patch, or by the
    number of atoms that `max_error` takes. Each learner suits the coder that it trained with.
    """
    import spams

    signals = patches(m, 8, name)
    limit = {"max_error": max_error} if max_error else {"sparsity": 6}
    rule = {"eps": max_error**2} if max_error else {"L": 6}
    mode = {"mode": 4, "lambda1": max_error**2} if max_error else {"mode": 3, "lambda1": 6}
    online = partial(spams.trainDL, signals, K=n_atoms, iter=batches, verbose=False, **mode)
    learn = partial(dictlab.ksvd, signals, n_atoms, rng=0, **limit)

    def score(atoms: np.ndarray) -> float:
        if scorer == "SPAMS":
            codes = spams.omp(signals, np.asfortranarray(atoms), **rule)
        else:
            codes = dictlab.omp(atoms, signals, **limit)
        return codes.nnz / m if max_error else float(np.linalg.norm(signals - atoms @ codes))

    goal = score(online())
    counts = (1, 2, 3, 4, 6, 8, 12, 16, 20, 24, 32, 40, 60, 80, 120)
    n_iter = next((n for n in counts if score(learn(n_iter=n).dictionary) <= goal), counts[-1])

    def judge(ours: dictlab.Factorization, theirs: np.ndarray) -> str:
        scores = score(ours.dictionary), score(theirs)
        assert scores[0] <= scores[1], "ours ends at {:.2f}, and SPAMS at {:.2f}".format(*scores)
        measure = "atoms each" if max_error else "error"
        return f"{measure} {scores[0]:.2f} in {n_iter} iterations; SPAMS {scores[1]:.2f}"

    return Race(partial(learn, n_iter=n_iter), online, judge)


def aksvd_row(work: str, target: float, *args: int, **options: object) -> Row:
    return Row(f"K-SVD, {work}", "dictlearn", target, partial(against_aksvd, *args, **options))


def online_row(work: str, target: float, *args: int, **options: object) -> Row:
    return Row(f"K-SVD, {work}", "SPAMS", target, partial(against_online, *args, **options))


ROWS = [
    aksvd_row("64x4096, 120 atoms, 6 each, 40 iterations", 8, name="matches_train"),
    online_row("to the error of 400 batches of online learning", 2, name="matches_train"),
]
WIDE = [
    aksvd_row("100 signals, 16 atoms, 2 each", 1, 100, 16, 2, 20),
    aksvd_row("25x4096, 16 atoms, 1 each", 1, 4096, 16, 1, 10, size=5),
    aksvd_row("256x4096, 512 atoms, 16 each", 1, 4096, 512, 16, 3, size=16),
    aksvd_row("64x4096, 256 atoms, 32 each", 1, 4096, 256, 32, 3),
    aksvd_row("64x16384, 2,048 atoms, 6 each", 1, 16384, 2048, 6, 3),
    aksvd_row("64x1,000,000, 120 atoms, 6 each", 1, 10**6, 120, 6, 1),
    aksvd_row("float32", 1, 4096, 120, 6, 10, dtype=np.float32),
    online_row("to the error of online learning, on gravel", 1),
    online_row("the same, both scored by OMP", 1, scorer="OMP"),
    online_row("error bound, 60,000 patches, 256 atoms", 1, 60_000, 256, max_error=0.5),
    online_row("that bound, both scored by OMP", 1, 60_000, 256, max_error=0.5, scorer="OMP"),
]
