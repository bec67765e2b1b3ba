"""``dictlab reproduce wohlberg``: run the paper's protocol, and write its tables and figures."""

import hashlib
import sys
import zipfile
from contextlib import suppress
from importlib import metadata
from itertools import product
from pathlib import Path

import numpy as np

from .._core.checks import one_of, whole_number
from .._core.files import make_writable_folder, replacing, write_csv
from ..course.display.stills import still
from ..course.paper_plots import error_by_penalty, relative_error_by_size, sizes_by_penalty
from ..experiments import wohlberg
from ..experiments.wohlberg import METHODS, SIZES, SNRS, VARIANCES, DataSet, Experiment, Scores
from ..experiments.wohlberg_tables import (
    COLUMNS,
    PRINTED,
    TABLES,
    Case,
    Results,
    best_errors,
    save_results,
)
from ..images import load_image

PACKAGE = Path(wohlberg.__file__).parents[1]


def reproduce(
    out: Path,
    *,
    train: list[Path] | None = None,
    test: Path | None = None,
    blocks: int = 2000,
    means: str = "kept",
) -> None:
    """Write the paper's Tables 1 to 4 as CSV and its Figs. 1 to 5 as PNG into the folder `out`.

    ``errors.csv`` holds every error that was measured and ``settings.txt`` says how. Finished
    cases stay in ``out/cases``, so a run can be resumed. They are reused only with the same
    pixels, settings, source code and installed packages.

    Parameters
    ----------
    out : Path
    train : list of Path, optional
    test : Path, optional
        Images that take the place of the Standard set's. The noise variances stay the paper's.
    blocks : int
        How many random blocks of each test image to denoise.
    means : {"kept", "removed"}
        Whether blocks keep their means, as in the paper.
    """
    blocks = whole_number("blocks", blocks, high=wohlberg.MAX_BLOCKS)
    one_of("means", means, ("kept", "removed"))
    sets = {name: wohlberg.data_set(name) for name in VARIANCES}
    sets["Standard"] = DataSet(
        _load(train, "training images") if train else sets["Standard"].train,
        _load([test], "test image")[0] if test else sets["Standard"].test,
    )
    make_writable_folder(out)
    make_writable_folder(out / "cases")
    results = _run(sets, blocks, means, out / "cases")

    figures = {
        1: error_by_penalty(_setting(results, "Standard"), "Standard set, 8x8 blocks, 10 dB"),
        2: error_by_penalty(_setting(results, "Face"), "Face set, 8x8 blocks, 10 dB"),
        3: sizes_by_penalty(_setting(results, "Standard"), "KSVD test"),
        4: sizes_by_penalty(_setting(results, "Standard"), "NN train (nrm)"),
        5: relative_error_by_size(results, "NN train", 8),
    }
    names = [f"table{n}.csv" for n in TABLES] + [f"figure{n}.png" for n in figures]
    for name in (*names, "errors.csv"):  # an interruption must not leave old files beside new
        (out / name).unlink(missing_ok=True)
    with replacing(out / "settings.txt") as draft:
        draft.write_text(_settings(sets, train, test, blocks, means), encoding="utf-8")
    save_results(out / "errors.csv", results)
    for number in TABLES:
        write_csv(out / f"table{number}.csv", _table(results, number))
    for number, plot in figures.items():
        plot.height = 400
        if number in (3, 4):
            plot.title += ": Standard set, 8x8 blocks, 10 dB"
        with replacing(out / f"figure{number}.png") as draft:
            still(plot, width=720).save(draft)
    print(f"Wrote Tables 1 to 4 and Figures 1 to 5 to {out}")


def _load(paths: list[Path], role: str) -> list[np.ndarray]:
    """Return grey images on 0..255 that are large enough for the largest dictionary."""
    images, side = [], max(SIZES)
    for path in paths:
        image = load_image(path)
        if not 0 <= image.min() <= image.max() <= 1:
            raise ValueError(f"{path} has pixels outside 0 to 1; rescale it")
        if min(image.shape) < side:
            raise ValueError(f"{path} is smaller than a block of {side}x{side}")
        images.append((255 * image).astype(np.float32))
    count, needed = (
        sum(wohlberg.block_count(i, side) for i in images),
        max(wohlberg.FACTORS) * side**2,
    )
    if count <= needed:
        raise ValueError(
            f"the {role} must hold over {needed} blocks of {side}x{side} to fill the largest "
            f"dictionary, but {', '.join(map(str, paths))} can give only {count}"
        )
    return images


def _run(sets: dict[str, DataSet], blocks: int, means: str, folder: Path) -> dict[Case, Scores]:
    """Return the scores of every case: from `folder` if they are there, or else computed."""
    common = _software(), wohlberg.FACTORS, blocks, means
    prints = {name: _fingerprint(images) for name, images in sets.items()}
    cases = [
        Case(data, snr, size, method)
        for data, size, snr, method in product(sets, SIZES, SNRS, ("Noise", *METHODS))
    ]
    keys = {case: repr((common, case, prints[case.data])).encode() for case in cases}
    files = {case: folder / f"{hashlib.sha256(keys[case]).hexdigest()[:24]}.npz" for case in cases}
    results = {}
    for case in cases:
        damaged = OSError, ValueError, EOFError, TypeError, zipfile.BadZipFile
        with suppress(*damaged), files[case].open("rb") as file:
            results[case] = Scores(**np.load(file))
    if results:
        print(f"{len(results)} of {len(cases)} cases are done already", flush=True)

    experiment, last = None, None
    for number, case in enumerate(cases, 1):
        if case in results:
            continue
        data, snr, size, method = case
        print(f"{number:2}/{len(cases)}  {data}, {size}x{size}, {snr} dB: {method}", flush=True)
        if experiment is None or last is None or (last.data, last.size) != (data, size):
            experiment = None  # free the old pools first
            variance = VARIANCES[data][snr]
            experiment = Experiment(sets[data], size, variance, blocks=blocks, means=means)
        elif last.snr != snr:
            experiment = experiment.with_noise(VARIANCES[data][snr])
        if method == "Noise":
            results[case] = experiment.noise()
        else:
            results[case] = experiment.score(method, wohlberg.FACTORS)
        with replacing(files[case]) as draft:
            np.savez(draft, **results[case]._asdict())
        last = case
    return {case: results[case] for case in cases}


def _software() -> str:
    """Return a digest of dictlab's source and of the versions of all that is installed.

    An upgrade, or a student's edit, starts afresh. Nothing is left out as irrelevant: a list of
    what the results depend on would go out of date unnoticed.
    """
    paths = sorted(path for path in PACKAGE.rglob("*.py") if path.is_file())
    sources = [(path.relative_to(PACKAGE).as_posix(), path.read_bytes()) for path in paths]
    headers = (package.metadata for package in metadata.distributions())
    versions = sorted({str((each.get_all("Name"), each.get_all("Version"))) for each in headers})
    return hashlib.sha256(repr((sources, versions, sys.version)).encode()).hexdigest()


def _fingerprint(images: DataSet) -> list[tuple[object, ...]]:
    everything = (*images.train, images.test)
    return [(i.shape, i.dtype.str, hashlib.sha256(i.tobytes()).hexdigest()) for i in everything]


def _setting(results: Results, data: str) -> dict[str, Scores]:
    """Return the methods of the paper's Figs. 1 to 4: 8x8 blocks at 10 dB."""
    return {method: results[Case(data, 10, 8, method)] for method in METHODS[1:5]}


def _table(results: Results, number: int) -> list[tuple[object, ...]]:
    """Lay a table out as the paper does, with its figure to the right of each of ours."""
    titles = [f"{snr} dB {size}x{size}{whose}" for snr, size in COLUMNS for whose in ("", " paper")]
    lines: list[tuple[object, ...]] = [("method", *titles)]
    for method, errors in best_errors(results, number).items():
        pairs = zip(errors, PRINTED[number].get(method, [""] * len(errors)), strict=True)
        lines.append(
            (method, *(cell for ours, printed in pairs for cell in (f"{ours:.1f}", printed)))
        )
    return lines


def _settings(
    sets: dict[str, DataSet], train: list[Path] | None, test: Path | None, blocks: int, means: str
) -> str:
    lines = [
        "Errors are mean squared errors per pixel, on 0..255.",
        "Tables 1 (Standard) and 2 (Face): best penalty and best dictionary size.",
        "Tables 3 (Standard) and 4 (Face): known noise and best dictionary size.",
        f"Block means: {means}",
        f"Standard training images: {', '.join(map(str, train or ())) or 'those of dictlab'}",
        f"Standard test image: {test or 'that of dictlab'}",
    ]
    for name, images in sets.items():
        counts = [f"{min(blocks, wohlberg.block_count(images.test, n))} of {n}x{n}" for n in SIZES]
        lines.append(f"{name} test blocks: {', '.join(counts)}")
        for snr, variance in VARIANCES[name].items():
            with np.errstate(divide="ignore"):
                actual = 10 * np.log10(images.test.var() / variance)
            lines.append(f'{name} "{snr} dB": noise variance {variance}, an SNR of {actual:.1f} dB')
    return "\n".join(lines) + "\n"
