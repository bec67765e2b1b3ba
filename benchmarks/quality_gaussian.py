"""Measure `denoise` and `estimate_sigma` on Set12, and print the tables of the results page.

    python -m benchmarks.quality_gaussian FOLDER [--bm3d]

Set12 has no licence that lets it ship with dictlab; it is at github.com/cszn/DnCNN, under
testsets/Set12. Noise is not clipped, and neither are the results. The run takes a few minutes.
"""

import argparse
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

import numpy as np

import dictlab

NAMES = (  # in the order of DnCNN's 01.png to 12.png
    *("cameraman", "house", "peppers", "starfish", "monarch", "airplane", "parrot"),
    *("lena", "barbara", "boat", "man", "couple"),
)
SIGMAS = (15, 25, 50)
PUBLISHED = {"BM3D": (32.37, 29.97, 26.72), "WNNM": (32.70, 30.28, 27.05)}
PUBLISHED_KSVD = {"barbara": 29.61, "boat": 29.31, "house": 32.30}  # at σ = 25

Denoiser = Callable[[np.ndarray, float], np.ndarray]


def load_set12(folder: Path) -> dict[str, np.ndarray]:
    """Read the twelve images, whether they are named or numbered."""
    images = {}
    for number, name in enumerate(NAMES, 1):
        paths = [folder / f"{stem}.png" for stem in (name, f"{number:02}")]
        if not (found := [path for path in paths if path.is_file()]):
            raise SystemExit(
                f"Set12 is not in {folder}: it has neither {paths[0].name} nor {paths[1].name}. "
                "The images are at github.com/cszn/DnCNN, under testsets/Set12."
            )
        images[name] = dictlab.load_image(found[0])
    return images


def print_row(label: str, cells: Iterable[object]) -> None:
    words = (f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in cells)
    print("|", " | ".join([label, *words]), "|", flush=True)


def print_header(label: str, columns: list[str]) -> None:
    print()
    print_row(label, columns)
    print("|---|" + "---:|" * len(columns))


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure Gaussian denoising on Set12.")
    parser.add_argument("folder", type=Path, help="the folder that holds Set12")
    parser.add_argument("--bm3d", action="store_true", help="also run the bm3d package (slow)")
    options = parser.parse_args()
    images = load_set12(options.folder)

    def noisy(name: str, sigma: int) -> np.ndarray:
        return dictlab.add_gaussian_noise(images[name], sigma / 255, rng=NAMES.index(name))

    def score(denoiser: Denoiser, name: str, sigma: int) -> float:
        return dictlab.psnr(images[name], denoiser(noisy(name, sigma), sigma / 255))

    denoisers: dict[str, Denoiser] = {
        f'`"{method}"`': partial(dictlab.denoise, method=method)
        for method in ("neighbors", "ksvd", "dct")
    }
    denoisers['`"neighbors"`, σ not given'] = lambda image, _: dictlab.denoise(image)
    if options.bm3d:
        import bm3d

        denoisers["The `bm3d` package"] = bm3d.bm3d
    levels = [f"σ = {sigma}" for sigma in SIGMAS]
    print_header("Mean PSNR, dB", levels)
    scores = {}
    for label, denoiser in denoisers.items():
        scores[label] = {s: {name: score(denoiser, name, s) for name in NAMES} for s in SIGMAS}
        print_row(label, (np.mean(list(scores[label][s].values())) for s in SIGMAS))
    for label, figures in PUBLISHED.items():
        print_row(f"{label}, published", figures)

    print_header("PSNR at σ = 25, dB", [name.title() for name in PUBLISHED_KSVD])
    for label in denoisers:
        print_row(label, (scores[label][25][name] for name in PUBLISHED_KSVD))
    print_row("K-SVD, published", PUBLISHED_KSVD.values())

    print_header("`estimate_sigma`", levels)
    errors = np.array(
        [[255 * dictlab.estimate_sigma(noisy(name, s)) / s - 1 for s in SIGMAS] for name in NAMES]
    )
    print_row("Mean error", (f"{100 * error:.1f} %" for error in abs(errors).mean(axis=0)))
    print_row("Largest error", (f"{100 * error:.1f} %" for error in abs(errors).max(axis=0)))


if __name__ == "__main__":
    main()
