import numpy as np

import dictlab as dl

WRONG = {
    "13.1": [(0.25, "plain average"), (2 / 3, "on its own")],
    "13.2": [(lambda fits, H, shape: dl.assemble_patches(fits, shape, step=1), "plain mean")],
}


def claims(lesson):
    part, W, sparse_denoise = lesson["part"], lesson["W"], lesson["sparse_denoise"]
    f = dl.add_gaussian_noise(part, 0.1, rng=0)
    steps = np.diff([dl.psnr(part, sparse_denoise(f, W, 0.1, step)) for step in (8, 4, 2, 1)])
    assert steps[0] > steps[1] > steps[2] > 0
    pilot, mixed, library = (dl.psnr(lesson["truth"], u) for u in lesson["stages"].values())
    assert pilot + 0.5 < mixed < library
    assert np.all(np.diff(list(lesson["gains"].values()), axis=0) > 0)

    leads = {}
    for name in ("brick", "gravel"):
        crop = lesson["pictures"][name][304:400, 112:208]
        f = dl.add_gaussian_noise(crop, 0.1, rng=0)
        leads[name] = dl.psnr(crop, dl.denoise(f, 0.1)) - dl.psnr(crop, sparse_denoise(f, W, 0.1))
    assert leads["brick"] > 1.5 * leads["gravel"] > 0
