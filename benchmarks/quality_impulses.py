"""Measure `remove_impulses` and `inpaint` on Set12, and print the tables of the results page.

    python -m benchmarks.quality_impulses FOLDER

The seven images of 256x256 are used. TV gets the best weight for each image and noise level.
"""

import argparse
from pathlib import Path

import numpy as np
from skimage.restoration import inpaint_biharmonic

import dictlab
from dictlab.course.masks import lettering

from .quality_gaussian import NAMES, load_set12, print_header, print_row

LEVELS = (0.1, 0.2, 0.5, 0.7)
WEIGHTS = {"l1": np.arange(0.4, 2.01, 0.1), "l2": np.geomspace(0.03, 0.7, 16)}


def impulse_scores(clean: np.ndarray, level: float, seed: int) -> list[float]:
    """Return the PSNR of TV, TV-L1 and `remove_impulses`, and the error in the level."""
    noisy = dictlab.add_impulse_noise(clean, level, rng=seed)

    def best_tv(fidelity: str) -> float:
        tries = (dictlab.tv_denoise(noisy, weight=w, fidelity=fidelity) for w in WEIGHTS[fidelity])
        return max(dictlab.psnr(clean, image) for image in tries)

    ours = dictlab.psnr(clean, dictlab.remove_impulses(noisy))
    return [best_tv("l2"), best_tv("l1"), ours, abs(dictlab.estimate_impulse_level(noisy) - level)]


def inpainting_scores(clean: np.ndarray, known: np.ndarray) -> list[float]:
    """Return the PSNR of biharmonic inpainting and of `inpaint`."""
    results = inpaint_biharmonic(clean * known, ~known), dictlab.inpaint(clean * known, known)
    return [dictlab.psnr(clean, image) for image in results]


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure impulse removal and inpainting on Set12.")
    parser.add_argument("folder", type=Path, help="the folder that holds Set12")
    images = load_set12(parser.parse_args().folder)
    small = [images[name] for name in NAMES[:7]]

    print_header("Mean PSNR, dB", [f"{100 * level:.0f} % impulses" for level in LEVELS])
    scores = np.array([[impulse_scores(u, p, n) for n, u in enumerate(small)] for p in LEVELS])
    squared, absolute, ours, _ = scores.mean(axis=1).T
    print_row("TV, best weight", squared)
    print_row("TV-L1, best weight", absolute)
    print_row("`remove_impulses`, level not given", ours)
    print_row("Gain over TV-L1", ours - absolute)
    print_row("Largest error of `estimate_impulse_level`", scores[..., 3].max(axis=1))

    draws = np.random.default_rng(0).random((256, 256))
    masks = {"50 % missing": draws >= 0.5, "80 % missing": draws >= 0.8}
    masks["Text"] = ~lettering((256, 256))
    print_header("Mean PSNR, dB", list(masks))
    theirs, ours = np.mean([[inpainting_scores(u, m) for m in masks.values()] for u in small], 0).T
    print_row("Biharmonic (scikit-image)", theirs)
    print_row("`inpaint`", ours)
    print_row("Gain", ours - theirs)


if __name__ == "__main__":
    main()
