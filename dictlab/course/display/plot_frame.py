"""What surrounds a plot's data: the look of the axes, the legend and the margins.

Sizes are in pixels at `style.DPI`, at which a figure must be while it is laid out.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from .style import CYCLE

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes
    from matplotlib.legend import Legend

TICKS, LEGEND, LABELS = 8.5, 8.5, 9  # points
MARGINS = (60, 44, 14, 10)  # left, bottom, right, top: enough for most plots, so that they line up
CLEARANCE = 2  # between the outermost ink and the edge
STRETCH = 1.12  # type is fitted to the pixels, so a line may be this much longer at another scale


def dress(axes: Axes, settings: Mapping[str, Any]) -> None:
    """Give `axes` the course's look, and a plot's settings."""
    axes.set_axisbelow(True)
    axes.set_prop_cycle(color=CYCLE)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(color="#E6E6E6", linewidth=0.7)
    axes.tick_params(which="both", labelsize=TICKS)
    first = {name: settings[name] for name in ("xscale", "yscale") if name in settings}
    axes.set(**first)  # a scale resets the ticks
    axes.set(**{name: value for name, value in settings.items() if name not in first})
    for axis in (axes.xaxis, axes.yaxis):
        if f"{axis.axis_name}ticks" in settings:
            axis.set_ticks([], minor=True)
        axis.label.set_fontsize(LABELS)


def legend_below(axes: Axes, width: float) -> tuple[Legend | None, int]:
    """Make a legend that fits `width`, unless the axes have their own. Also return its height."""
    handles, labels = axes.get_legend_handles_labels()
    if axes.get_legend() or not labels:
        return None, 0

    def estimate(columns: int) -> float:  # making a legend to measure it is slow
        return sum(52 + 6.6 * max(map(len, part)) for part in np.array_split(labels, columns))

    shapes = [(n, LEGEND) for n in range(len(labels), 1, -1) if estimate(n) <= width]
    shapes += [(1, LEGEND * 0.85**k) for k in range(7)]
    look: dict[str, Any] = {"frameon": False, "borderaxespad": 0, "columnspacing": 1.2}
    for columns, size in shapes:
        legend = axes.figure.legend(
            handles, labels, loc="lower center", ncols=columns, fontsize=size, **look
        )
        extent = legend.get_window_extent()
        if STRETCH * extent.width <= width or (columns, size) == shapes[-1]:
            break
        legend.remove()
    return legend, math.ceil(extent.height)


def unclipped(artists: Iterable[Artist]) -> list[Artist]:
    """Return the artists that may show outside the axes, such as text and a legend."""
    from matplotlib.legend import Legend

    return [a for a in artists if not a.get_clip_on() or isinstance(a, Legend)]


def fit(
    axes: Axes,
    place: tuple[float, float, float, float],
    legend: tuple[Legend | None, int],
    others: Sequence[Artist],
) -> None:
    """Position the axes and what `legend_below` returned, so that all ink stays within `place`.

    `place` is the left, bottom, width and height in the figure. Room is also made for `others`.
    """
    from matplotlib.transforms import Bbox

    (left, bottom, width, height), (key, below) = place, legend
    to_figure = axes.figure.transFigure.inverted()
    if key:
        key.set_bbox_to_anchor(Bbox.from_bounds(*place).transformed(to_figure))
    room = np.array([left, bottom + below, left + width, bottom + height])
    inwards, sides = np.array([1, 1, -1, -1]), np.tile([width, height - below], 2)
    margins = np.minimum(MARGINS, 0.4 * sides)
    for _ in range(5):  # moving the axes changes their ticks
        axes.set_position(Bbox.from_extents(*room + inwards * margins).transformed(to_figure))
        axes.apply_aspect()
        _shrink_labels(axes, room)
        ink = axes.get_tightbbox(bbox_extra_artists=others) or axes.bbox
        lack = np.ceil(inwards * (room - ink.extents) + CLEARANCE).clip(0)
        wider = margins + np.ceil(STRETCH * lack) + 2 * (lack > 0)
        wider *= np.tile(np.minimum(1, 0.8 * sides[:2] / (wider[:2] + wider[2:])), 2)
        if not lack.any():
            break
        margins = wider


def _shrink_labels(axes: Axes, room: np.ndarray) -> None:
    """Make the type smaller for a centred label that no margin could make room for."""
    centre = axes.bbox.get_points().mean(axis=0)
    lengths = 2 * (np.minimum(centre - room[:2], room[2:] - centre) - CLEARANCE) / STRETCH
    for label, along in ((axes.xaxis.label, 0), (axes.yaxis.label, 1), (axes.title, 0)):
        size = float(label.get_fontsize())
        while label.get_window_extent().size[along] > lengths[along] and size > 3:
            label.set_fontsize(size := 0.93 * size)
