"""Measure `denoise` when it is told nothing, and print the tables of the results page.

    python -m benchmarks.quality_camera [--pairs FOLDER...] [--clean FOLDER...]

A folder of pairs holds noisy files named ``*_real.*``, each beside the mean of many shots,
``*_mean.*``, as CC15 and PolyU do. Neither may ship with dictlab: they are at
github.com/csjunxu/MCWNNM-ICCV2017 and github.com/csjunxu/PolyU-Real-World-Noisy-Images-Dataset.
The last table needs no folder. The run takes a few minutes.
"""

import argparse
from pathlib import Path

import numpy as np

import dictlab
from tests.sweep.noises import COLOUR_ONLY, NOISES, blind_and_by_hand

from .quality_gaussian import print_header, print_row

SAMPLES = {"camera": False, "brick": False, "astronaut": True, "coffee": True, "chelsea": True}


def files(folder: Path, pattern: str) -> list[Path]:
    if not (found := sorted(folder.glob(pattern))):
        raise SystemExit(f"{folder} holds no file named {pattern}")
    return found


def pair_scores(path: Path) -> list[float]:
    """Return the PSNR of a photograph, and of each method's result, in colour and then in grey."""
    scores = []
    for color, methods in ((True, ("neighbors", "ksvd", "dct")), (False, ("neighbors",))):
        noisy = dictlab.load_image(path, color=color)
        mean = dictlab.load_image(path.with_name(path.name.replace("_real", "_mean")), color=color)
        results = (dictlab.denoise(noisy, method=method) for method in methods)
        scores += [dictlab.psnr(mean, image) for image in (noisy, *results)]
    return scores


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure blind denoising.")
    parser.add_argument("--pairs", type=Path, nargs="+", default=[], help="folders of real noise")
    parser.add_argument("--clean", type=Path, nargs="+", default=[], help="folders of clean PNGs")
    options = parser.parse_args()

    columns = ["Noisy", '`"neighbors"`', '`"ksvd"`', '`"dct"`', "Grey, noisy", "Grey, denoised"]
    print_header("Mean PSNR, dB", columns)
    for folder in options.pairs:
        print_row(folder.name, np.mean([*map(pair_scores, files(folder, "*_real.*"))], axis=0))

    print_header("Result against input, dB", ["Mean", "Least"])
    for folder in options.clean:
        for color in (True, False):
            images = (dictlab.load_image(path, color=color) for path in files(folder, "*.png"))
            # An untouched picture would score infinity. Rounding to 8 bits alone scores 59.
            scores = [min(dictlab.psnr(image, dictlab.denoise(image)), 59) for image in images]
            print_row(folder.name + ("" if color else ", in grey"), [np.mean(scores), min(scores)])

    print_header("Mean PSNR, dB", ["Noisy", "Told nothing", "Best by hand", "Least lead"])
    for name in NOISES:
        samples = [sample for sample, color in SAMPLES.items() if color or name not in COLOUR_ONLY]
        images = (dictlab.sample_image(sample, color=SAMPLES[sample]) for sample in samples)
        table = np.array([blind_and_by_hand(name, image) for image in images])
        print_row(name, [*table.mean(axis=0), min(table[:, 1] - table[:, 2])])


if __name__ == "__main__":
    main()
