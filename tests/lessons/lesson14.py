import numpy as np

import dictlab as dl

WRONG = {
    "14.1": [([1, 0.094], "of an impulse"), ([0, 0.708], "factor")],
    "14.2": [(lambda W, v: W @ np.linalg.lstsq(W, v)[0], "vouches for itself")],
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

    scores = {name: [t.score.ssim for t in run[1:]] for name, run in lesson["series"].items()}
    assert np.all(np.argmax(list(scores.values()), axis=0) == list(scores).index("Neighbours"))
