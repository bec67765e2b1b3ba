"""Controls that read a student's own image file, and save a result."""

from __future__ import annotations

from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import Any

import ipywidgets as widgets
import numpy as np
from IPython.display import display
from numpy.typing import ArrayLike

from .._files import bundled, replacing
from ..images import load_image, save_image
from .controls import toggle
from .style import GREEN, VERMILION

SMALLEST = 64  # pixels on each side: enough to crop, to score and to learn from


@dataclass(eq=False)
class Photo:
    """An image file that has been chosen: its name, and its path or contents."""

    name: str
    source: Path | bytes

    def load(self, *, color: bool = False, max_side: int | None = None) -> np.ndarray:
        """Read it as `load_image` does, then fit it to the lesson.

        A float file that leaves the range 0 to 1 is stretched to it, and an icon is enlarged by
        repeating its pixels.
        """
        image = load_image(self.source, color=color, max_side=max_side)
        if not np.isfinite(image).all():
            raise ValueError("the file has pixels that are NaN or infinite")
        if image.min() < 0 or image.max() > 1:
            image = (image - image.min()) / (np.ptp(image) or 1)
        if (zoom := -(-SMALLEST // min(image.shape[:2]))) > 1:
            for axis, side in enumerate(image.shape[:2]):  # a thin strip only gets thicker
                image = image.repeat(zoom if side < SMALLEST else 1, axis)
        return image


class ImagePicker(widgets.VBox, widgets.ValueWidget):
    """An upload button and a box for a path. Its `value` is the last `Photo` that could be read.

    Parameters
    ----------
    path : path, optional
        The file to start with. By default it is a sample photograph.
    """

    def __init__(self, path: str | Path | None = None) -> None:
        start = bundled("data") / "chelsea.png" if path is None else _typed_path(str(path))
        self.upload = widgets.FileUpload(description="Upload", multiple=False)
        self.path = widgets.Text(
            placeholder="or type a path and press Enter",
            continuous_update=False,
            layout={"width": "480px"},
        )
        self.message = widgets.HTML()
        super().__init__([widgets.HBox([self.upload, self.path]), self.message])
        self.value = Photo(start.name, start)
        self.upload.observe(self._uploaded, "value")
        self.path.observe(self._typed, "value")

    def _uploaded(self, change: Any) -> None:
        if change.new:
            self._choose(Photo(change.new[0]["name"], bytes(change.new[0]["content"])))

    def _typed(self, change: Any) -> None:
        if change.new.strip():
            path = _typed_path(change.new)
            self._choose(Photo(path.name or str(path), path))

    def _choose(self, photo: Photo) -> None:
        try:
            photo.load(max_side=SMALLEST)
        except (OSError, ValueError, RuntimeError) as error:  # the last is an unknown "~name"
            reason = getattr(error, "strerror", None) or error
            self.message.value = _notice(f"Cannot open {photo.name}: {reason}.", VERMILION)
        else:
            self.message.value = _notice(f"Opened {photo.name}. Now run the cells below.", GREEN)
            self.value = photo


class SaveButton:
    """A file name and a button. An existing file is replaced only if a box is ticked, each time.

    Parameters
    ----------
    name : str
        The name suggested. One that ends in ``.npy`` stores `array` exactly, for ``np.load``;
        any other is for `save_image`.
    array : array_like
    """

    def __init__(self, name: str, array: ArrayLike) -> None:
        self.array = np.array(array)
        self.name, self.replace = widgets.Text(name), toggle("Replace an existing file")
        self.replace.indent = False
        self.button, self.message = widgets.Button(description="Save"), widgets.HTML()
        self.button.on_click(self._clicked)
        row = widgets.HBox([self.name, self.button, self.replace])
        self.widget = widgets.VBox([row, self.message])

    def _clicked(self, _: widgets.Button) -> None:
        try:
            path = self._save()
        except (OSError, ValueError, RuntimeError) as error:
            self.message.value = _notice(f"Not saved: {error}.", VERMILION)
        else:
            self.message.value = _notice(f"Saved as {path.resolve()}", GREEN)
        self.replace.value = False

    def _save(self) -> Path:
        path = _typed_path(self.name.value).expanduser()
        if path.is_dir():
            raise ValueError("give the name of a file")
        if path.exists() and not self.replace.value:
            raise FileExistsError(f"{path.name} exists. Choose another name, or tick the box")
        if path.suffix.lower() == ".npy":
            with replacing(path) as draft, draft.open("wb") as file:
                np.save(file, self.array)
        else:
            save_image(path, self.array)
        return path

    def _ipython_display_(self) -> None:
        hint = {"text/plain": "Run the lesson up to this cell to get a button that saves."}
        display(self.widget._repr_mimebundle_() | hint, raw=True)


def _typed_path(text: str) -> Path:
    """Read a path as people paste it: Windows's "Copy as path" adds quotation marks."""
    return Path(text.strip().strip("\"'"))


def _notice(text: str, color: str) -> str:
    style = f"border-left: 4px solid {color}; padding: 0 10px; line-height: 1.5"
    return f'<div style="{style}">{escape(text)}</div>'
