"""The plots of Wohlberg's paper, for lesson 12 and for ``dictlab reproduce wohlberg``."""

from collections.abc import Mapping

import numpy as np

from ..experiments.wohlberg import SNRS, VARIANCES, Scores
from ..experiments.wohlberg_tables import COLUMNS, PRINTED, TABLES, Case, Results, best_errors
from .display.plots import Plot
from .display.style import BLUE, COLORS, GREEN, GREY, VERMILION
from .display.tables import Scoreboard

ERROR, SIZE = "Mean squared error", "Dictionary size"
MARKERS = {
    "NN train": "o",
    "NN train (nrm)": "s",
    "KSVD train": "D",
    "NN test": "^",
    "KSVD test": "v",
}
SHADES = ("#B8DE29", "#55C667", "#1F968B", "#2D708E", "#404788", "#440154")  # viridis, darkening


def error_by_penalty(scores: Mapping[str, Scores], title: str) -> Plot:
    """Plot each method's error against λ, at its best dictionary size (Figs. 1 and 2)."""
    best = {name: np.nanmin(s.by_penalty, axis=1).argmin() for name, s in scores.items()}
    curves = {name: s.by_penalty[best[name]] for name, s in scores.items()}
    plot = _penalty_axes(title, list(curves.values()))
    for name, (factors, penalties, _, _) in scores.items():
        label = f"{name}, D{factors[best[name]]}"
        plot.plot(penalties, curves[name], label=label, marker=MARKERS[name], markersize=4)
    return plot


def sizes_by_penalty(scores: Mapping[str, Scores], method: str) -> Plot:
    """Plot one method's error against λ, for each dictionary size (Figs. 3 and 4)."""
    factors, penalties, curves, _ = scores[method]
    plot = _penalty_axes(method, list(curves))
    for factor, curve, shade in zip(factors, curves, SHADES, strict=False):
        plot.plot(penalties, curve, "o-", label=f"D{factor}", color=shade, markersize=3)
    return plot


def error_by_size(scores: Mapping[str, Scores], title: str, *, known_noise: bool = False) -> Plot:
    """Plot each method's error against the dictionary size, with the best λ or known noise."""
    plot = _size_axes(title, ERROR, next(iter(scores.values())).factors)
    for name, s in scores.items():
        errors = s.known_noise if known_noise else np.nanmin(s.by_penalty, axis=1)
        plot.plot(s.factors, errors, label=name, marker=MARKERS.get(name, "P"), markersize=4)
    return plot


def relative_error_by_size(results: Results, method: str, size: int) -> Plot:
    """Plot the error with known noise against the dictionary size, over its minimum (Fig. 5)."""
    factors = results[Case("Standard", SNRS[0], size, method)].factors
    plot = _size_axes(
        f"{method}, {size}x{size} blocks, known noise", "Error / least error", factors
    )
    for data, style in zip(VARIANCES, ("o-", "s--"), strict=True):
        for snr, color in zip(SNRS, (BLUE, VERMILION, GREEN), strict=True):
            errors = results[Case(data, snr, size, method)].known_noise
            label = f"{data}, {snr} dB"
            plot.plot(factors, errors / errors.min(), style, label=label, color=color, markersize=4)
    return plot


def beside_paper(results: Results, number: int) -> Scoreboard:
    """Lay out one of the paper's tables, with its figure in brackets after each of ours."""
    rows = [["Method", *(f"{snr} dB, {size}x{size}" for snr, size in COLUMNS)]]
    for method, errors in best_errors(results, number).items():
        printed = [f"  ({figure})" for figure in PRINTED[number].get(method, ())] or [""] * 6
        rows.append([method, *(f"{a:.0f}{b}" for a, b in zip(errors, printed, strict=True))])
    data, known = TABLES[number]
    return Scoreboard(rows, f"Table {number}: {data} set, {'known noise' if known else 'best λ'}")


def manifold(examples: np.ndarray, clean: np.ndarray, noisy: np.ndarray, count: int) -> Plot:
    """Project a point of the plane on the line that best fits its `count` nearest examples."""
    near = examples[:, np.argsort(np.linalg.norm(examples - noisy[:, None], axis=0))[:count]]
    centre = near.mean(axis=1)
    along = np.linalg.svd(near - centre[:, None])[0][:, 0]
    fit = centre + along * (along @ (noisy - centre))
    caption = f"Distance from the clean point: {np.linalg.norm(fit - clean):.2f}"
    plot = Plot("", "First pixel", "Second pixel", caption, height=330, aspect="equal")
    plot.settings |= {"xlim": (-3.2, 3.2), "ylim": (-1.3, 1.5)}
    plot.plot(*examples, ".", color="silver", label="Examples")
    plot.plot(*near, ".", label="Neighbours")
    plot.axline(centre, centre + along, color=COLORS["Neighbours"], linewidth=1)
    plot.plot(*np.column_stack([noisy, fit]), ":", color=GREY)
    plot.plot(*clean, "*", markersize=18, markerfacecolor="none", label="Clean", zorder=3)
    plot.plot(*noisy, "s", label="Noisy")
    return plot.plot(*fit, "o", color=VERMILION, label="Projected")


def _penalty_axes(title: str, curves: list[np.ndarray]) -> Plot:
    """Return axes that show the bottom of every curve."""
    least = [np.nanmin(curve) for curve in curves]
    bottoms = 0.9 * min(least), 1.5 * max(least)
    return Plot(title, "Penalty λ", ERROR, crop=True, xscale="log", ylim=bottoms)


def _size_axes(title: str, ylabel: str, factors: np.ndarray) -> Plot:
    plot = Plot(title, SIZE, ylabel, xscale="log", xticks=list(factors))
    plot.settings["xticklabels"] = [f"D{factor}" for factor in factors]
    return plot
