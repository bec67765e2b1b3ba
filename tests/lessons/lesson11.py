import numpy as np

import dictlab as dl

WRONG = {
    "11.1": [([1.5, 0.5], "unit length"), ([0.5, 0.5], "fit Wh")],
    "11.2": [(lambda W, v, h, p: max(np.abs(W.T @ (v - W @ h)).max() - p, 0), "band's edge")],
    "11.3": [(lambda W, v: np.sort(np.abs(W.T @ v))[-2], "correlations change")],
}


def claims(lesson):
    assert np.count_nonzero(lesson["least_magnitudes"]) == 64
    assert lesson["gaps"]["Raw patches"][-1] > 10 * lesson["gaps"]["DCT"][-1]
    used = lesson["path"].codes != 0
    assert np.sum(used[:, :-1] & ~used[:, 1:]) >= 3
    for greedy, best, _ in lesson["results"].values():
        assert abs(best[0] - greedy[0]) < 1 and best[1] > 2 * greedy[1]
    assert all(1 <= row[1] <= 2 for row in lesson["rows"])
    sparse, few = lesson["denoised"](0.08, dl.bpdn, penalty=5 * 0.08)
    greedy = lesson["results"][0.08][0]
    assert few > 0.6 * greedy[1] and dl.psnr(lesson["image"], sparse) < greedy[0] - 1
