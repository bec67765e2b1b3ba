import numpy as np

import dictlab as dl

WRONG = {
    "15.1": [(34, "Round up"), (12, "three numbers")],
    "15.2": [(lambda f, u: np.corrcoef(u[:, :-1].flat, u[:, 1:].flat)[0, 1], "restored image")],
}


def claims(lesson):
    fixed, learned = lesson["scores"].values()
    assert np.all(np.greater(learned, fixed)[:3])
    image, compress = lesson["image"], lesson["compress"]
    (_, dct_bits), (decoded, bits) = (compress(image, lesson[W], 0.14) for W in ("dct", "learned"))
    assert dct_bits < bits
    assert dl.psnr(image, compress(image, lesson["learned"], 1)[0]) > dl.psnr(
        image, compress(image, lesson["dct"], 1)[0]
    )
    jpegs = (lesson["jpeg"](image, quality) for quality in range(5, 100, 5))
    assert next(n for u, n in jpegs if dl.psnr(image, u) >= dl.psnr(image, decoded)) < bits
    original = lesson["original"]
    assert lesson["sigma"] is None and original.shape[:2] == lesson["picker"].value.shape
    assert dl.psnr(original, lesson["restored"]) > 40
    fur = original[:96, 150:246]
    assert np.diff(dl.denoise(fur, 0.05), axis=0).std() < 0.7 * np.diff(fur, axis=0).std()
