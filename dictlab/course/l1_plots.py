"""The plots of the lesson on basis pursuit denoising."""

import numpy as np

from ..coding.bpdn import BpdnPath
from .display.plots import Plot
from .display.style import BLACK, BLUE, COLORS, CYCLE, GREY


def weight_plot(code: np.ndarray, title: str) -> Plot:
    """Draw a code as one stem for each non-zero weight."""
    used = np.flatnonzero(code)
    caption = f"{len(used)} non-zero weights"
    plot = Plot(title, "Atom", "Weight", caption, height=230, xlim=(-5, len(code)), ylim=(-2, 0.5))
    return plot.vlines(used, 0, code[used], colors=BLUE).plot(used, code[used], ".", markersize=3)


def ball_and_line(code: np.ndarray, degrees: float, exponent: float) -> Plot:
    """Draw the line of exact codes, and the ball that touches it at `code`."""
    turn = np.radians(np.arange(361))
    ring = np.array([np.cos(turn), np.sin(turn)])
    ring *= np.linalg.norm(code, exponent) / np.linalg.norm(ring, exponent, axis=0)
    normal = np.array([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))])
    line = normal + np.outer([-5, 5], [-normal[1], normal[0]])
    title = f"The smallest code: ({code[0]:.3f}, {code[1]:.3f})"
    plot = Plot(title, "h₀", "h₁", xlim=(-2.4, 2.4), ylim=(-1.6, 1.6), aspect="equal")
    plot.fill(*ring, color=BLUE, alpha=0.3, label="the ball")
    plot.plot(*line.T, color=BLACK, label="exact codes", backdrop=True)
    return plot.plot(*code, "o", color=COLORS["BPDN"], label="first touch")


def path_plot(path: BpdnPath, penalty: float) -> Plot:
    """Draw every weight against λ, falling from left to right, and mark `penalty`."""
    high, low = 2.2, 0.0045
    grid = np.geomspace(low, high, 120)
    codes = path.codes[path.codes.any(axis=1), ::-1]
    weights = np.array([np.interp(grid, path.penalties[::-1], row) for row in codes])
    limits = 1.1 * weights.min(), 1.1 * weights.max()
    plot = Plot("The path", "Penalty λ", "Weight", xscale="log", xlim=(high, low), ylim=limits)
    weights = np.column_stack([weights, np.full(len(weights), np.nan)])
    for first, color in enumerate(CYCLE):  # one broken line for each colour draws quickly
        lines = weights[first :: len(CYCLE)]
        plot.plot(np.tile([*grid, low], len(lines)), lines.ravel(), color=color, linewidth=1)
    return plot.axvline(penalty, color=BLACK, linestyle="--")


def correlation_plot(correlations: np.ndarray, code: np.ndarray, penalty: float) -> Plot:
    """Draw each atom's correlation with the residual, in units of the penalty."""
    title = "Correlations with the residual"
    plot = Plot(title, "Atom", "Correlation / λ", xlim=(-5, len(code) + 4), ylim=(-1.3, 1.3))
    plot.axhspan(-1, 1, color=GREY, alpha=0.15)
    for chosen, style, color, label in (
        (code == 0, ".", GREY, "weight zero"),
        (code != 0, "o", COLORS["BPDN"], "in use"),
    ):
        values = correlations[chosen] / penalty
        plot.plot(np.flatnonzero(chosen), values, style, color=color, markersize=4, label=label)
    return plot
