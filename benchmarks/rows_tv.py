"""Total variation beside scikit-image and SPORCO."""

from functools import partial

import numpy as np

import dictlab

from .harness import Race, Row
from .rows_metrics import SHAPES, pair, sweep


def objective(u: np.ndarray, f: np.ndarray, weight: float, fidelity: str) -> float:
    slopes = np.diff(u, axis=0, append=u[-1:]), np.diff(u, axis=1, append=u[:, -1:])
    cost = np.abs(u - f).sum() if fidelity == "l1" else ((u - f) ** 2).sum() / 2
    return float(cost + weight * np.hypot(*slopes).sum())


def to_the_same_objective(f: np.ndarray, weight: float, fidelity: str, theirs: partial) -> Race:
    """Give `tv_denoise` the loosest tolerance at which its objective is as low as the peer's."""
    score = partial(objective, f=f, weight=weight, fidelity=fidelity)
    goal = score(theirs())
    for tol in 0.1 * 0.7 ** np.arange(25):
        ours = partial(dictlab.tv_denoise, f, weight=weight, fidelity=fidelity, tol=tol)
        if score(ours()) <= goal:
            break

    def judge(our_image: np.ndarray, their_image: np.ndarray) -> str:
        assert score(our_image) <= score(their_image) < score(f), "our objective is higher"
        return f"objective {score(our_image):.0f} against {score(their_image):.0f}"

    return Race(ours, theirs, judge)


def squared(shape: tuple[int, ...], dtype: type = np.float64, **options: float) -> Race:
    from skimage.restoration import denoise_tv_chambolle

    f = pair(shape)[1].astype(dtype)
    axis = 2 if len(shape) == 3 else None
    theirs = partial(denoise_tv_chambolle, f, 0.1, channel_axis=axis, **options)
    return to_the_same_objective(f, 0.1, "l2", theirs)


def absolute(shape: tuple[int, ...]) -> Race:
    from sporco.admm.tvl1 import TVL1Denoise

    f = dictlab.add_impulse_noise(pair(shape)[0], 0.2, rng=0)
    theirs = partial(lambda: TVL1Denoise(f, 0.7, TVL1Denoise.Options({"MaxMainIter": 100})).solve())
    return to_the_same_objective(f, 0.7, "l1", theirs)


CHAMBOLLE = "scikit-image Chambolle"
# By default the peer stops about 2 % above the minimum; eps=1e-6 takes it to about 0.1 %.
ROWS = [
    Row(
        f"TV, 512x512, to the objective of {stop}",
        CHAMBOLLE,
        20,
        partial(squared, (512, 512), eps=eps),
    )
    for stop, eps in (("the peer at eps=1e-6", 1e-6), ("the peer's default stop", 2e-4))
]
WIDE = [
    *sweep("TV", CHAMBOLLE, squared, SHAPES),
    *sweep("TV, float32", CHAMBOLLE, partial(squared, dtype=np.float32), SHAPES[1:2]),
    *sweep("TV-L1", "SPORCO", absolute, SHAPES[:2]),
]
