import numpy as np
from scipy import ndimage

import dictlab as dl


def by_deleting(W, v):
    return [W[i] @ np.linalg.lstsq(np.delete(W, i, 0), np.delete(v, i))[0] for i in range(len(v))]


def by_downdating(W, v):
    gram = W.T @ W + 1e-6 * np.eye(W.shape[1])
    return [
        w @ np.linalg.inv(gram - np.outer(w, w)) @ (W.T @ v - w * x)
        for w, x in zip(W, v, strict=True)
    ]


def without_the_diagonal(W, v):
    Q = np.linalg.qr(np.float32(W))[0]
    P = Q @ Q.T
    return (P - np.diag(np.diag(P))) @ v / (1 - np.diag(P) + 1e-6)


def with_scikit_learn(W, v):
    from sklearn.linear_model import LinearRegression
    from sklearn.model_selection import cross_val_predict

    return cross_val_predict(LinearRegression(fit_intercept=False), W, v, cv=len(v))


RIGHT = {
    "14.1": [
        [0.0003, 0.91],
        [0.0003, 0.9],
        (0.000297, 0.906),
        [0.000, 0.906],
        np.array([3e-4, 0.9064]),
    ],
    "14.2": [by_deleting, by_downdating, without_the_diagonal],
}
WRONG = {
    "14.1": [
        ([1, 0.094], "of an impulse"),
        ([0, 0.708], "factor"),
        ([0.009, 0.906], "Bayes"),
        ([0.003, 0.906], "Bayes"),
        ([0.00003, 0.906], "Bayes"),
        ([-0.0003, 0.906], "Bayes"),
        ([0.91, 0.0003], "flat region first"),
        ([0, 1], "too coarse"),
    ],
    "14.2": [
        (lambda W, v: W @ np.linalg.lstsq(W, v)[0], "vouches for itself"),
        (lambda W, v: v - by_deleting(W, v), "residuals"),
        (with_scikit_learn, "write it yourself"),
    ],
}
EQUIVALENT = {
    "14.2": {
        "the atoms span the same space": ["W → -W"],
        "P is symmetric": ["P @ v → v @ P", "P @ v → P.T @ v"],
        "a vector is its own transpose": ["P @ v → P @ v.T"],
    }
}


def claims(lesson):
    clean, noisy, fill, learned = (lesson[name] for name in ("clean", "noisy", "fill", "learned"))
    known = lesson["draws"] >= 0.7
    dct, ksvd = (dl.psnr(clean, fill(clean * known, known, W, 5)) for W in (lesson["dct"], learned))
    assert ksvd > dct + 1.5

    best = {}
    for name, guess in lesson["guesses"].items():
        masks = [np.abs(noisy - guess) <= limit for limit in np.arange(0.04, 0.3, 0.02)]
        scores = [dl.psnr(clean, fill(noisy, mask, learned, 6)) for mask in masks]
        best[name], trusted = max(scores), masks[np.argmax(scores)]
    assert best["the other pixels"] > best["TV-L1"] > best["a fit to all pixels"]
    assert np.sum(~trusted & (noisy == clean)) > np.sum(trusted & (np.abs(noisy - clean) > 0.1))

    def explorer_scores(name, x, y, p):
        crop = lesson["pictures"][name][y : y + 80, x : x + 80]
        f = dl.add_impulse_noise(crop, p, rng=0)
        tries = (dl.tv_denoise(f, weight=w, fidelity="l1") for w in (0.4, 0.6, 0.8, 1, 1.3))
        return max(dl.psnr(crop, u) for u in tries), dl.psnr(crop, dl.remove_impulses(f))

    for x, y, p in ((352, 352, 0.05), (432, 320, 0.2), (384, 432, 0.5)):  # much is black here
        rival, ours = explorer_scores("astronaut", x, y, p)
        assert ours > rival
    assert max(explorer_scores("matches", 208, 96, 0.85)) < 20

    cup, retouch = lesson["cup"], lesson["retouch"]
    damage = (lesson["spoilt"] != cup).any(axis=2)
    too_little = damage & (np.random.default_rng(0).random(damage.shape) < 0.8)
    too_much = ndimage.binary_dilation(damage)
    assert dl.psnr(cup, retouch(too_much)) > dl.psnr(cup, retouch(too_little)) + 3

    scores = {name: [t.score.ssim for t in run[1:]] for name, run in lesson["series"].items()}
    assert np.all(np.argmax(list(scores.values()), axis=0) == list(scores).index("Neighbours"))
