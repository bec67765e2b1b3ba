"""Gaussian denoising beside the bm3d package. Both are told the noise level."""

from functools import partial

import numpy as np

import dictlab

from .harness import Race, Row


def race(name: str, shape: tuple[int, int], sigma: float, *, color: bool = False) -> Race:
    import bm3d

    clean = dictlab.sample_image(name, color=color)
    top, left = ((side - wanted) // 2 for side, wanted in zip(clean.shape, shape, strict=False))
    clean = clean[top : top + shape[0], left : left + shape[1]]
    noisy = dictlab.add_gaussian_noise(clean, sigma / 255, rng=0)

    def judge(*answers: np.ndarray) -> str:
        ours, theirs = (dictlab.psnr(clean, answer) for answer in answers)
        assert theirs > dictlab.psnr(clean, noisy) + 3, "bm3d left the noise in"
        assert ours > theirs, f"{ours:.2f} dB is not above bm3d's {theirs:.2f} dB"
        return f"{ours:.2f} dB; bm3d {theirs:.2f} dB"

    peer = bm3d.bm3d_rgb if color else bm3d.bm3d
    return Race(*(partial(f, noisy, sigma / 255) for f in (dictlab.denoise, peer)), judge)


def row(work: str, target: float, *args: object, **options: bool) -> Row:
    return Row(f"Gaussian denoising, {work}", "bm3d", target, partial(race, *args, **options))


ROWS = [row("512x512", 2, "camera", (512, 512), 25)]
WIDE = [
    row("64x64", 1, "matches_test", (64, 64), 25),
    row("481x321, light noise", 1, "rocket", (321, 481), 10),
    row("481x321, heavy noise", 1, "matches_test", (321, 481), 50),
    row("481x321, colour", 1, "rocket", (321, 481), 25, color=True),
]
