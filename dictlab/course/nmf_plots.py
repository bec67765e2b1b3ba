"""The plots of the lesson on non-negative matrix factorisation."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .display.plots import Plot
from .display.style import BLACK, BLUE, GREEN, GREY, ORANGE, VERMILION

RULES = {"Fixed": ORANGE, "BB": GREEN, "BB + Armijo": VERMILION}


def valley() -> list[Plot]:
    """Draw ``½ (1 − w h)²`` as contours, and along three straight lines."""
    w, h = np.meshgrid(*2 * [np.linspace(0, 3, 121)])
    square: dict[str, Any] = {"xlim": (0, 3), "ylim": (0, 3), "aspect": "equal"}
    above = Plot("F(w, h) from above", "w", "h", "The black curve is F = 0", height=280, **square)
    above.contour(w, h, (1 - w * h) ** 2 / 2, [0.03, 0.12, 0.3, 1, 3, 9], colors="silver")
    above.plot(w[0, 10:], 1 / w[0, 10:], color=BLACK, backdrop=True)
    along = Plot("F along the three lines", "Position on the line", "F", xlim=(0, 1), ylim=(0, 1))
    t = np.linspace(0, 1, 101)
    for label, start, end, color in (
        ("only w moves", (0, 0.8), (2.8, 0.8), BLUE),
        ("only h moves", (0.7, 0), (0.7, 2), GREEN),
        ("both move", (0.4, 2.5), (2.5, 0.4), VERMILION),
    ):
        line = np.outer(start, 1 - t) + np.outer(end, t)
        above.plot(*line, color=color)
        along.plot(t, (1 - line[0] * line[1]) ** 2 / 2, color=color, label=label)
    return [above, along]


def descent(
    atoms: np.ndarray, signal: np.ndarray, best: np.ndarray, paths: Mapping[str, np.ndarray]
) -> list[list[Plot]]:
    """Draw each rule's path through the plane of codes, and its distance from the minimum."""
    turn = np.append(np.linspace(0, 2 * np.pi, 121), np.nan)
    radii = np.array([0.05, 0.15, 0.3, 0.6, 1, 1.5])[:, None]
    rings = np.array([radii * np.cos(turn), radii * np.sin(turn)]).reshape(2, -1)
    contours = np.linalg.solve(atoms, signal)[:, None] + np.linalg.inv(atoms) @ rings
    # Both kinds of plot crop: a path may diverge, or come within rounding error of the minimum.
    falls = Plot("", "Step", "F − minimum", height=190, crop=True, yscale="log", ylim=(1e-8, 100))
    falls.settings |= {"xlim": (0, 30), "yticks": [1e-8, 1e-4, 1]}
    forbidden = [-2, 0, 0, 4, 4, -2], [4, 4, 0, 0, -2, -2]
    planes = []
    for (rule, path), line in zip(paths.items(), ("-", "-", "--"), strict=True):
        plane = Plot(rule, "h₀", "h₁", height=250, crop=True, xlim=(-0.4, 2.8), ylim=(-0.4, 2.8))
        plane.fill(*forbidden, color=GREY, alpha=0.15, linewidth=0, backdrop=True)
        plane.plot(*contours, color="silver", linewidth=0.8, backdrop=True)
        plane.plot(*path.T, ".-", color=RULES[rule], linewidth=1)
        planes.append(plane.plot(*best, "k*", markersize=9))
        values = np.sum((np.vstack([path, best]) @ atoms.T - signal) ** 2, axis=1) / 2
        gaps = np.round(values[:-1] - values[-1], 14)  # rounding errors have either sign
        falls.plot(gaps, line, color=RULES[rule], label=rule)
    return [planes, [falls]]
