import numpy as np

import dictlab as dl

WRONG = {
    "5.1": [(10 * np.log10(512**2 / 16.4), "Square it")],
    "5.2": [
        (lambda f, noise, size: f + size * noise, "varies most"),
        (lambda f, noise, size: f + size * noise * f, "root mean square"),
        (lambda f, noise, size: f + size, "given noise"),
    ],
}


def claims(lesson):
    image, damaged, dct = lesson["image"], lesson["damaged"], lesson["dct"]
    assert len({row[2] for row in lesson["rows"]}) == 1
    assert all(float(row[4]) >= float(row[3]) for row in lesson["rows"])
    moved, blurred = np.roll(image, 2, axis=1), damaged("Blurred", 0.06)
    assert dl.psnr(image, moved) < dl.psnr(image, blurred)
    assert dl.ssim(image, moved) < dl.ssim(image, blurred)

    codes = {
        n: dl.omp(dct, dl.extract_patches(p), sparsity=6) for n, p in lesson["pictures"].items()
    }
    wall = dl.atom_usage(codes["brick"]).reshape(8, 8)
    assert wall[0, 1:].sum() > 2 * wall[1:, 0].sum()
    assert dl.atom_usage(codes["pure noise"])[1:].max() < 0.025
    assert dl.sparseness(codes["pure noise"]) > 0.85
