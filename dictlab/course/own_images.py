"""Controls that read a student's own image file, and save a result."""

from __future__ import annotations

import functools
import hashlib
import inspect
import math
from collections.abc import Callable
from dataclasses import dataclass
from html import escape
from pathlib import Path
from types import FrameType
from typing import Any

import ipywidgets as widgets
import numpy as np
from numpy.typing import ArrayLike

from .._core.checks import real_number
from .._core.files import bundled, replacing
from ..images import image_shape, load_image, save_image
from .display.board import Board
from .display.cells import close_widget, made_here, succeed_earlier_runs
from .display.controls import toggle
from .display.style import GREEN, GREY, VERMILION

SMALLEST = 64  # pixels on each side: enough to crop, to score and to learn from


@dataclass(eq=False)
class Photo:
    """An image file that has been chosen: its name, and its path or contents.

    It is read as `load_image` does, but a float file that leaves the range 0 to 1 is stretched
    to it. Its proportions never change.
    """

    name: str
    source: Path | bytes

    @functools.cached_property
    def shape(self) -> tuple[int, int]:
        """The height and width of the picture in the file."""
        return image_shape(self.source)

    def load(self, *, color: bool = False, max_side: int | None = None) -> np.ndarray:
        """Read it at its own size, or as a copy to experiment on, of at most `max_side`² pixels.

        Such a copy has at least 64 pixels each way. So a panorama is shrunk less, an icon is
        enlarged by repeating its pixels, and of a very long strip only the middle is taken.
        """
        if max_side is None:
            return self._read(color, None)
        image = self._read(color, max(max_side, -(-SMALLEST * max(self.shape) // min(self.shape))))
        zoom = -(-SMALLEST // min(image.shape[:2]))
        longest = max(SMALLEST, max_side) ** 2 // (min(image.shape[:2]) * zoom**2)
        longest = max(longest, min(image.shape[:2]))
        top, left = (max(0, side - longest) // 2 for side in image.shape[:2])
        return image[top : top + longest, left : left + longest].repeat(zoom, 0).repeat(zoom, 1)

    def whole(self, megapixels: float) -> np.ndarray:
        """Read all of it in colour, shrunk only if it has more than so many million pixels."""
        share = 1e6 * real_number("megapixels", megapixels, 0.001) / math.prod(self.shape)
        max_side = max(1, int(max(self.shape) * math.sqrt(share)))
        return self._read(True, max_side if share < 1 else None).astype(np.float32)

    def describe(self, image: np.ndarray) -> str:
        """Say how large `image` is, and whether that is the size of the file's picture."""
        own = image.shape[:2] == self.shape
        origin = "its full size" if own else f"resized from {_size(self.shape)}"
        return f"{self.name} at {_size(image.shape)}, {origin}"

    def _read(self, color: bool, max_side: int | None) -> np.ndarray:
        image = load_image(self.source, color=color, max_side=max_side)
        low, high = image.min(), image.max()
        if not np.isfinite([low, high]).all():
            raise ValueError("the file has pixels that are NaN or infinite")
        return (image - low) / (high - low or 1) if low < 0 or high > 1 else image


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
        self.upload.observe(self._upload_failed, "error")
        self.path.observe(self._typed, "value")
        self.path.on_msg(self._typed)  # its one message is Enter, sent even if the text is the same
        made_here(self)

    def _uploaded(self, change: Any) -> None:
        if change.new:
            self.path.value = ""
            self._choose(_sent(change.new))
            # Empty it, or the same file, sent again, would be no change.
            self.upload.set_trait("value", type(change.new)())

    def _upload_failed(self, change: Any) -> None:
        if change.new:
            self.message.value = _notice("The browser could not read that file.", VERMILION)
            self.upload.error = ""

    def _typed(self, *_: Any) -> None:
        if self.path.value.strip():
            path = _typed_path(self.path.value)
            self._choose(Photo(path.name or str(path), path))

    def _choose(self, photo: Photo) -> None:
        self.message.value = _notice(f"Opening {photo.name}…", GREY)
        try:
            photo.load(max_side=SMALLEST)
        except Exception as error:  # ipywidgets would only log it
            self.message.value = _notice(f"Cannot open {photo.name}: {_reason(error)}.", VERMILION)
        else:
            self.value = photo
            opened = f"Opened {photo.name}, {_size(photo.shape)}. Now run the cells below."
            self.message.value = _notice(opened, GREEN)


class SaveButton:
    """A file name and a button. An existing file is replaced only if a box is ticked, each time.

    Parameters
    ----------
    name : str
        The name suggested. One that ends in ``.npy`` stores `array` exactly, for ``np.load``;
        any other is for `save_image`.
    array : array_like or function
        If this is a variable of the notebook, a press saves what that variable holds by then.
        A function is called at each press, and returns the array.
    """

    def __init__(self, name: str, array: ArrayLike | Callable[[], ArrayLike]) -> None:
        here = inspect.currentframe()
        self._latest = array if callable(array) else _following(array, here and here.f_back)
        self._written: tuple[object, ...] = ()
        self.name, self.replace = widgets.Text(name), toggle("Replace an existing file")
        self.replace.indent, self.replace.layout.width = False, "auto"
        self.button = widgets.Button(description="Save")
        self.message = widgets.HTML(layout={"width": "100%"})
        self.button.on_click(self._clicked)
        self.controls: dict[str, Any] = {}  # none that an explorer could share
        self.board = Board([self.name, self.button, self.replace, self.message])
        succeed_earlier_runs(self)

    def close(self) -> None:
        """Leave the page, and let go of the array."""
        close_widget(self.board.page)
        self._latest = list

    def _clicked(self, _: widgets.Button) -> None:
        self.message.value = _notice("Saving…", GREY)
        try:
            path = self._save(np.asarray(self._latest()))
        except Exception as error:  # ipywidgets would only log it
            self.message.value = _notice(f"Not saved: {_reason(error)}.", VERMILION)
        else:
            self.message.value = _notice(f"Saved as {path.resolve()}", GREEN)
        self.replace.value = False

    def _save(self, array: np.ndarray) -> Path:
        path = _typed_path(self.name.value).expanduser()
        if path.is_dir():
            raise ValueError("give the name of a file")
        if path.exists() and _fingerprint(path, array) == self._written:
            return path  # as on the second click of a double click
        if path.exists() and not self.replace.value:
            raise FileExistsError(f"{path.name} exists. Choose another name, or tick the box")
        if path.suffix.lower() == ".npy":
            with replacing(path) as draft, draft.open("wb") as file:
                np.save(file, array)
        else:
            save_image(path, array)
        self._written = _fingerprint(path, array)
        return path

    def _ipython_display_(self) -> None:
        self.board.show()


def _sent(files: Any) -> Photo:
    """Return the file in an upload button's value: a tuple, or in ipywidgets 7 a dict by name."""
    named = files if isinstance(files, dict) else {file["name"]: file for file in files}
    [(name, file)] = named.items()
    return Photo(name, bytes(file["content"]))


def _following(array: ArrayLike, caller: FrameType | None) -> Callable[[], ArrayLike]:
    """Return a function that gives the present value of the variable that `caller` passed.

    Running an earlier cell again gives the variable a new array and shows it, but leaves the
    button as it was.
    """
    variables, mentioned = (caller.f_globals, caller.f_code.co_names) if caller else ({}, ())
    name = next((name for name in mentioned if variables.get(name) is array), "")
    return (lambda: variables[name]) if name else (lambda: array)


def _fingerprint(path: Path, array: np.ndarray) -> tuple[object, ...]:
    """Return something that changes whenever the file or the array does."""
    status, digest = path.stat(), hashlib.sha256(np.ascontiguousarray(array).data).digest()
    return path.resolve(), status.st_mtime_ns, status.st_size, array.shape, array.dtype, digest


def _typed_path(text: str) -> Path:
    """Read a path as people paste it: Windows's "Copy as path" adds quotation marks."""
    return Path(text.strip().strip("\"'"))


def _size(shape: tuple[int, ...]) -> str:
    return f"{shape[1]:,} × {shape[0]:,} pixels"


def _reason(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "there is not enough memory"
    return (getattr(error, "strerror", None) or str(error) or type(error).__name__).rstrip(".")


def _notice(text: str, color: str) -> str:
    style = f"border-left: 4px solid {color}; padding: 0 10px; line-height: 1.5"
    return f'<div style="{style}">{escape(text)}</div>'
