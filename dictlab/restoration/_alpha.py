"""Keep opacity out of a restoration: the last of two or four channels is alpha, not a colour."""

import numpy as np


def without_alpha(image: np.ndarray) -> np.ndarray:
    """Return a view of the grey or colour channels, with shape (height, width, 1 or 3)."""
    pixels = np.atleast_3d(image)
    return pixels[..., :-1] if pixels.shape[2] in (2, 4) else pixels


def with_alpha(colours: np.ndarray, image: np.ndarray) -> np.ndarray:
    """Return the restored `colours` in the shape of `image`, with its alpha if it has one."""
    alpha = np.atleast_3d(image)[..., colours.shape[2] :]
    return (np.dstack([colours, alpha]) if alpha.size else colours).reshape(image.shape)
