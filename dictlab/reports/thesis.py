"""``dictlab reproduce thesis``: run the thesis's experiments, and write its tables and figures."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from .._core.files import make_writable_folder, replacing, write_csv
from .._core.threads import map_batches
from ..course import thesis_figures as panels
from ..course.display.layout import Panels
from ..course.display.pictures import Picture
from ..course.display.stills import still
from ..experiments import thesis
from ..experiments.thesis import LEVELS, METHODS, Results, Trial
from ..experiments.thesis_tables import PRINTED, PRINTED_SPARSENESS
from ..images import load_image, sample_image
from ..metrics import WINDOW

SIDE = 512  # the thesis shrinks its photographs to this
CLOSEUP = 96
Table = list[tuple[object, ...]]


def reproduce(out: Path, *, train: Path | None = None, test: Path | None = None) -> None:
    """Write Table 3.1 and the numbers behind each plot as CSV, and Figs. 3.5 to 3.22 as PNG.

    Parameters
    ----------
    out : Path
        The folder to write to. It is made if need be.
    train, test : Path, optional
        Images that take the place of the rendered piles of matches. They are read as grey, and
        shrunk to at most 512 pixels a side.
    """
    pile, clean = _load(train, "matches_train"), _load(test, "matches_test")
    make_writable_folder(out)
    total = 3 * len(METHODS) + len(thesis.TV_WEIGHTS) + 1
    stages = iter(range(1, total + 1))

    def report(stage: str) -> None:
        print(f"[{next(stages)}/{total}] {stage}", flush=True)

    results = thesis.run(pile, clean, report=report)
    report("Tables and figures")
    tables, figures = _tables(results), list(_figures(results, pile, clean))
    for name, lines in tables.items():
        write_csv(out / f"{name}.csv", lines)

    def draw(batch: slice) -> None:
        [(number, heading, rows)] = figures[batch]
        with replacing(out / f"figure3.{number:02}.png") as draft:
            still(rows, width=_width(rows), heading=f"Figure 3.{number}. {heading}").save(draft)

    map_batches(draw, len(figures), 1, "Figures")
    print(f"Wrote {len(tables)} tables and Figures 3.5 to 3.22 to {out}")


def _load(path: Path | None, default: str) -> np.ndarray:
    if path is None:
        return sample_image(default)
    image = load_image(path, max_side=SIDE)
    if not 0 <= image.min() <= image.max() <= 1:
        raise ValueError(f"{path} has pixels outside 0 to 1; rescale it")
    if min(image.shape) < WINDOW:
        height, width = image.shape
        raise ValueError(f"{path} gives {height}x{width} pixels; SSIM needs {WINDOW}x{WINDOW}")
    return image


def _tables(results: Results) -> dict[str, Table]:
    training: Table = [(*_HEADER, "iterations", "printed_sparseness")]
    for method, trial in results.training.items():
        extra = len(results.models[method].fit.errors), PRINTED_SPARSENESS[method]
        training.append((*_line("Training", method, trial), *extra))
    tables = {"table3.1": training}
    for name, series in (("Test 1", results.test1), ("Test 2", results.test2)):
        trials = [(m, t) for m, run in ({"Noisy": results.noisy} | series).items() for t in run]
        lines = [(*_line(name, m, t), *_rounded(t.noise_share, t.weight)) for m, t in trials]
        tables[name.lower().replace(" ", "")] = [(*_HEADER, "noise_share", "tv_weight"), *lines]
    errors = zip(*(results.models[method].fit.errors for method in METHODS), strict=True)
    steps = [(done, *_rounded(*pair)) for done, pair in enumerate(errors, 1)]
    tables["convergence"] = [("iteration", *METHODS), *steps]
    tables["atom_distributions"] = [("method", "noise_level", "atom", "share")] + [
        (method, trial.level, atom, *_rounded(share))
        for method in METHODS
        for trial in results.test2[method]
        for atom, share in enumerate(np.asarray(trial.usage))
    ]
    return tables


_HEADER = (
    *("method", "noise_level", "error", "ssim", "ssim_thesis_scale", "sparseness"),
    *("printed_error", "printed_ssim"),
)


def _line(experiment: str, method: str, trial: Trial) -> tuple[object, ...]:
    printed = PRINTED.get((experiment, method, trial.level), (None, None))
    return method, trial.level, *_rounded(*trial.score, trial.sparseness, *printed)


def _rounded(*values: float | None) -> list[str]:
    return ["" if value is None or np.isnan(value) else f"{value:.5g}" for value in values]


def _figures(
    results: Results, pile: np.ndarray, clean: np.ndarray
) -> Iterator[tuple[int, str, Panels]]:
    """Yield the number, heading and panels of each figure."""
    models, noisy = results.models, {"Noisy": results.noisy}
    test1, test2 = noisy | results.test1, noisy | results.test2

    def row(series: dict[str, list[Trial]], level: float) -> list[Picture]:
        titles = {"Noisy": f"Noise level {100 * level:.0f} %"}
        at = LEVELS.index(level)
        return [panels.picture(run[at], titles.get(name, name)) for name, run in series.items()]

    def close(pictures: list[Picture]) -> list[Picture]:
        return [Picture(p.magnified(0.5, 0.5, CLOSEUP)[1].pixels / 255, p.title) for p in pictures]

    def in_threes(pictures: list[Picture]) -> list[list[Picture]]:
        return [pictures[:3], pictures[3:]]

    learned = [m._replace(noise_atoms=m.noise_atoms[:, :0]) for m in models.values()]
    fitted = [panels.picture(trial, method) for method, trial in results.training.items()]
    yield 5, "Convergence in training", panels.convergence(models, height=400)
    yield 6, "The learned dictionaries", [panels.dictionary(model) for model in learned]
    yield 7, "The training image and its approximations", [Picture(pile, "Training image"), *fitted]

    yield 8, "Test 1: error", panels.by_level(test1, "error", height=400)
    yield 9, "Test 1: similarity", panels.by_level(test1, "ssim", height=400)
    yield 10, "Test 1: approximations", [row(test1, level) for level in (0, 0.2, 0.7)]
    yield 11, "Test 1: close-ups", [close(row(test1, level)) for level in (0, 0.2)]
    yield 12, "Test 1: close-ups", close(row(test1, 0.7))
    yield 13, "Test 1: sparseness", panels.by_level(results.test1, "sparseness", height=400)

    yield 14, "The noise sample", [Picture(thesis.noise_sample(), "Noise level 1 %")]
    yield 15, "The complete dictionaries", [panels.dictionary(model) for model in models.values()]
    spreads = [
        [
            panels.distribution(model, test2[name][at].usage, f"{name}, {100 * LEVELS[at]:.0f} %")
            for name, model in models.items()
        ]
        for at in map(LEVELS.index, (0, 0.2, 0.7))
    ]
    yield 16, "Atom distributions at three noise levels", spreads
    both = {f"{m}, Test {n}": tests[m] for m in METHODS for n, tests in ((1, test1), (2, test2))}
    yield 17, "Error in both tests", panels.by_level(noisy | both, "error", height=400)
    yield 18, "Raw denoising and total variation", panels.by_level(test2, "ssim", height=400)
    for number, level in ((19, 0.1), (20, 0.5)):
        pictures = [Picture(clean, "Clean"), *row(test2, level)]
        yield number, "Raw denoising and total variation", in_threes(pictures)
        yield number + 2, f"Close-ups of Figure 3.{number}", in_threes(close(pictures))


def _width(rows: Panels) -> int:
    """Give a lone plot less room than a row of panels."""
    return 1340 if isinstance(rows, list) and len(rows) > 1 else 720
