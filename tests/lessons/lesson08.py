import numpy as np

import dictlab as dl
from dictlab.experiments import thesis


def bright_only(f, u, p):
    return np.where(f - u > np.quantile(f - u, 1 - p), u, f)


WRONG = {
    "8.1": [(0.9306, "is missed"), (6.94, "per cent")],
    "8.2": [(bright_only, "bright impulses"), (lambda f, u, p: u, "should be replaced")],
}


def claims(lesson):
    noisy, nmf1, nmf2, ksvd1, ksvd2 = (
        np.array([trial.score.error for trial in run]) for run in lesson["series"].values()
    )
    assert np.all(ksvd2[5:] < ksvd1[5:]) and np.all(ksvd2[:4] > ksvd1[:4])
    assert np.all(nmf2 > nmf1) and np.all(nmf2 > 0.97 * noisy)
    nmf, ksvd = ([trial.noise_share for trial in run] for run in lesson["test2"].values())
    assert np.all(np.diff(nmf) > 0) and np.all(np.diff(ksvd[:6]) > 0)
    assert 0.4 < ksvd[0] < 0.6 and 0.8 < ksvd[-1] <= 5 / 6

    crop, complete = lesson["crop"], lesson["complete"]
    f = dl.add_impulse_noise(crop, 0.2, rng=0)
    six, more = (thesis.approximate(complete["K-SVD"], f, sparsity=T).image for T in (6, 16))
    assert dl.psnr(crop, more) > dl.psnr(crop, six)
    assert thesis.approximate(complete["NLS-BB-NMF"], f).image.mean() < crop.mean() - 0.05
