import numpy as np

import dictlab as dl


def unnormalised(W, v, max_error):
    h, S = np.zeros(W.shape[1]), []
    while np.linalg.norm(v - W @ h) > max_error:
        S.append(np.argmax(np.abs(W.T @ (v - W @ h))))
        h[S] = np.linalg.lstsq(W[:, S], v)[0]
    return h


WRONG = {
    "3.1": [(np.arccos(2 * 2**0.5 / 3), "radians"), (45, "have changed")],
    "3.2": [
        (unnormalised, "length 1"),
        (lambda W, v, bound: dl.omp(W, v, max_error=bound**0.5), "squared error"),
    ],
}


def claims(lesson):
    image, W, means = lesson["image"], lesson["W"], lesson["means"]
    largest, omp = (dl.psnr(image, u) for u in lesson["results"].values())
    assert omp > largest + 5
    assert np.all(np.diff((means["MP"] / means["OMP"])[[2, 4, 8, 16]]) > 0)
    assert np.flatnonzero(lesson["histories"]["OMP"][1]).tolist() == [0]

    clean = dl.extract_patches(image)
    noisy = dl.extract_patches(dl.add_gaussian_noise(image, 0.06, rng=0))
    by_count = max(dl.psnr(clean, W @ dl.omp(W, noisy, sparsity=t)) for t in range(1, 17))
    assert dl.psnr(clean, W @ dl.omp(W, noisy, max_error=1.1 * 0.48)) > by_count + 1
    assert dl.omp(W, noisy, max_error=0.5 * 0.48).nnz >= 12 * 1024
    assert np.diff(dl.omp(W, noisy, max_error=3 * 0.48).indptr).min() == 0
    for degrees, fooled in ((44, True), (46, False)):
        assert (dl.omp(lesson["trap"](degrees), [1, 1, 0], sparsity=2)[2] != 0) == fooled
