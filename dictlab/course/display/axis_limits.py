"""Axes that hold their data, or say where they do not."""

from typing import Any


def hold(axes: Any, artists: Any, *, crop: bool) -> None:
    """Widen the y axis to hold the data."""


def mark(axes: Any, outline: Any) -> list[Any]:
    """Mark the data that lie outside."""
    return []
