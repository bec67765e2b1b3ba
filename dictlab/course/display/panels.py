"""What every panel can do."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from PIL import Image

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Panel:
    """A part of a figure: a `Picture`, a `Wipe`, a `mosaic`, a `Plot` or a `Scoreboard`."""

    title: str
    caption: str

    def render(self, width: int, scale: float = 1) -> Image.Image:
        """Lay the panel out for a place `width` pixels wide, and draw it `scale` times as large."""
        raise NotImplementedError

    def draw(self, axes: Axes) -> None:
        """Draw the panel, without its title and caption, on matplotlib's `axes`."""
        raise NotImplementedError

    def describe(self) -> str:
        """Say what kind of thing the panel shows, for a reader who cannot see it."""
        raise NotImplementedError

    def save(self, path: str | Path, *, width: int | None = None) -> None:
        """Write the panel to a PNG, PDF or SVG file: see `save_figure`."""
        from .saving import save_figure  # which needs every kind of panel

        save_figure(path, self, width=width)
