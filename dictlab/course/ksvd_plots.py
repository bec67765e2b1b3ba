"""Plotting chores for the lesson on K-SVD."""

from collections.abc import Sequence

import numpy as np

from .display.plots import Plot
from .display.style import BLACK, COLORS, CYCLE, GREY

FOUND = 0.01  # a planted atom is found if 1 − |cos| to some learned atom is below this


def points_in_the_plane(shape: str) -> tuple[np.ndarray, np.ndarray]:
    """Return 300 points as columns, in three "streaks" or "blobs", and three starting vectors."""
    rng = np.random.default_rng(0)
    if shape == "streaks":
        angles, lengths, spread = [10, 70, 125], rng.uniform(-2.6, 2.6, 300), 0.07
    else:
        angles, lengths, spread = [20, 115, 200], np.full(300, 1.8), 0.25
    points = lengths * _directions(np.repeat(angles, 100)) + spread * rng.standard_normal((2, 300))
    return points, _directions([80, 100, 165])


def clusters(points: np.ndarray, vectors: np.ndarray, title: str, *, lines: bool = False) -> Plot:
    """Colour each point by the nearest of `vectors`, taken as centres or as unit atoms' `lines`."""
    weights = vectors.T @ points if lines else np.ones((vectors.shape[1], 1))
    misfits = np.sum((points[:, None] - vectors[:, :, None] * weights) ** 2, axis=0)
    caption = f"error {np.sqrt(misfits.min(axis=0).sum()):.1f}"
    plot = Plot(
        title, "First entry", "Second entry", caption, xlim=(-4, 4), ylim=(-3, 3), height=310
    )
    for k, (vector, color) in enumerate(zip(vectors.T, CYCLE, strict=False)):
        plot.plot(*points[:, misfits.argmin(axis=0) == k], ".", color=color, markersize=4)
        if lines:
            plot.plot(*np.outer(vector, [-6, 6]), color=color, linewidth=1, backdrop=True)
        plot.plot(*vector, "o", color=color, markeredgecolor=BLACK, markersize=9, zorder=3)
    return plot


def recovery(distances: Sequence[np.ndarray]) -> list[Plot]:
    """Plot a recovery test from each planted atom's 1 − |cos|, given after every iteration."""
    counts, total, color = (
        (np.array(distances) < FOUND).sum(axis=1),
        len(distances[0]),
        COLORS["K-SVD"],
    )
    progress = Plot(
        "Planted atoms found",
        "Iteration",
        "Atoms",
        f"{counts[-1]} of {total} in the end",
        xlim=(0, len(counts)),
        ylim=(-1, total + 2),
    )
    progress.plot(np.arange(len(counts)) + 1, counts, color=color)
    final = Plot(
        "Distance to the nearest learned atom",
        "Planted atoms, sorted",
        "1 − |cos θ|",
        "Atoms below the line count as found",
        xlim=(-1, total),
        yscale="log",
        ylim=(1e-6, 1),
        crop=True,  # without noise, a distance falls to rounding error
    )
    final.axhline(FOUND, color=GREY, linestyle="--")
    final.plot(np.sort(distances[-1]), "o", color=color, markersize=4)
    return [progress, final]


def _directions(degrees: Sequence[float] | np.ndarray) -> np.ndarray:
    return np.array([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))])
