"""SSIM and PSNR beside scikit-image, and patches beside scikit-learn."""

from functools import partial

import numpy as np

import dictlab

from .harness import Race, Row

SHAPES = [(64, 64), (321, 481), (321, 481, 3), (3000, 4000)]


def pair(shape: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    photo = dictlab.sample_image("astronaut", color=len(shape) == 3)
    clean = np.ascontiguousarray(np.tile(photo, (6, 8, 1)[: len(shape)])[: shape[0], : shape[1]])
    return clean, dictlab.add_gaussian_noise(clean, 0.1, rng=0)


def same(ours: np.ndarray, theirs: np.ndarray) -> str:
    assert np.allclose(np.ravel(ours), np.ravel(theirs), rtol=0, atol=1e-6), "the answers differ"
    return "equal to 1e-6"


def ssim(shape: tuple[int, ...]) -> Race:
    from skimage.metrics import structural_similarity

    images = pair(shape)
    options = {"gaussian_weights": True, "use_sample_covariance": False, "data_range": 1}
    axis = 2 if len(shape) == 3 else None
    theirs = partial(structural_similarity, *images, channel_axis=axis, **options)
    return Race(partial(dictlab.ssim, *images), theirs, same)


def psnr(shape: tuple[int, ...]) -> Race:
    from skimage.metrics import peak_signal_noise_ratio

    images = pair(shape)
    return Race(partial(dictlab.psnr, *images), partial(peak_signal_noise_ratio, *images), same)


def patches(shape: tuple[int, ...]) -> Race:
    from sklearn.feature_extraction.image import extract_patches_2d, reconstruct_from_patches_2d

    image, _ = pair(shape)
    return Race(
        lambda: dictlab.assemble_patches(dictlab.extract_patches(image, step=1), shape, step=1),
        lambda: reconstruct_from_patches_2d(extract_patches_2d(image, (8, 8)), shape),
        same,
    )


def sweep(work: str, peer: str, race: object, shapes: list) -> list[Row]:
    return [Row(f"{work}, {'x'.join(map(str, s))}", peer, 1, partial(race, s)) for s in shapes]


ROWS = [Row("SSIM, 512x512", "scikit-image", 3, partial(ssim, (512, 512)))]
WIDE = [
    *sweep("SSIM", "scikit-image", ssim, SHAPES),
    *sweep("PSNR", "scikit-image", psnr, SHAPES),
    *sweep("Patches out and back", "scikit-learn", patches, SHAPES[:3]),
]
