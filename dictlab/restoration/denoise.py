"""Remove Gaussian noise from an image."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import ArrayLike
from scipy.fft import dct

from .._checks import image_array, one_of, real_number
from .._compute import progress, single_threaded_blas
from . import _sparse_denoiser as sparse
from ._neighbor_denoiser import neighbor_denoise
from .groups import TILE, restore_tiles
from .sigma import estimate_sigma

METHODS = ("neighbors", "ksvd", "dct")
MARGIN = 24  # round each tile: a search window's reach, and a patch
LARGEST_CHANGE = 7  # in units of σ: Gaussian noise exceeds it once in 4e11 values


def denoise(
    image: ArrayLike, sigma: float | None = None, *, method: str = "neighbors"
) -> np.ndarray:
    """Remove white Gaussian noise by approximating overlapping patches in a dictionary.

    ``"neighbors"`` gives each 6x6 patch its own dictionary: a group V of the 32 most similar
    patches nearby. The group is replaced by V H, where H minimises ``‖X − X H‖² + 36 σ² ‖H‖²``
    and X holds the same patches of an earlier estimate (mean patches are filtered apart). That is
    the expected error of V H if X is the clean group. Six passes each remove part of the noise.

    ``"dct"`` and ``"ksvd"`` are the methods of Elad and Aharon. Every 8x8 patch v, less its mean,
    gets the sparsest code h that OMP finds with ``‖v − W h‖ ≤ 1.15 * 8 σ``. The 256 atoms W are
    the overcomplete DCT, or are learned from the noisy patches by K-SVD.

    Overlapping patches are then averaged. Colour is first rotated into brightness and colour
    differences. The result is the same on every run, and is not clipped.

    Parameters
    ----------
    image : array_like, shape (height, width) or (height, width, channels)
        Of any size and in any units. A constant channel, such as opaque alpha, is kept.
    sigma : float, optional
        The standard deviation of the noise in each channel, in the units of `image`. By default
        it comes from `estimate_sigma`, so that a clean image is hardly changed. Noise below a
        millionth of the image's range is left alone.
    method : {"neighbors", "ksvd", "dct"}
        From the most accurate to the fastest.

    Returns
    -------
    ndarray of the same shape

    Examples
    --------
    >>> stripes = np.tile(np.repeat([0.0, 1.0], 8), (64, 4))
    >>> noisy = np.random.default_rng(0).normal(stripes, 0.2)
    >>> bool((denoise(noisy) - stripes).std() < 0.04)
    True
    """
    image = image_array("image", image)
    method = one_of("method", method, METHODS)
    sigma = estimate_sigma(image) if sigma is None else real_number("sigma", sigma)
    pixels = np.atleast_3d(image)
    span = max(float(np.ptp(channel)) for channel in np.moveaxis(pixels, 2, 0))
    if span == 0 or sigma < 1e-6 * span:  # no noise, or none that float32 could show
        return image.copy()
    sigma = min(sigma, 1e6 * span)  # by here all detail has gone; more would underflow
    forward, back = _colour_axes(pixels)
    restore = _restorer(method, pixels, forward / sigma)

    @single_threaded_blas
    def denoise_tile(tile: tuple[slice, slice]) -> np.ndarray:
        noisy = _standardise(pixels[tile].astype(np.float64) @ forward, sigma)
        noise = np.clip(noisy - restore(noisy), -LARGEST_CHANGE, LARGEST_CHANGE)
        return pixels[tile] - noise @ (sigma * back)

    return restore_tiles(denoise_tile, pixels, MARGIN, "Denoising").reshape(image.shape)


def _restorer(
    method: str, pixels: np.ndarray, forward: np.ndarray
) -> Callable[[np.ndarray], np.ndarray]:
    """Return the function that denoises one tile of ``pixels @ forward``."""
    if method == "neighbors" and min(pixels.shape[:2]) > 2:  # narrower patches all look alike
        one_tile = max(pixels.shape[:2]) <= TILE  # otherwise the tiles have the progress bar
        watch = partial(progress, label="Denoising") if one_tile else iter
        return partial(neighbor_denoise, watch=watch)
    if method == "dct" or min(pixels.shape[:2]) < sparse.SIZE:
        return partial(sparse.sparse_denoise, dictionary=sparse.fixed_dictionary())
    dictionary = sparse.learn_dictionary(sparse.sample_patches(pixels, forward))
    return partial(sparse.sparse_denoise, dictionary=dictionary)


def _standardise(tile: np.ndarray, sigma: float) -> np.ndarray:
    """Return the tile in float32, near zero and with noise of unit variance."""
    return ((tile - np.median(tile[::4, ::4], axis=(0, 1))) / sigma).astype(np.float32)


def _colour_axes(pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the matrices from channels to brightness and colour differences, and back.

    The axes are orthonormal, so the noise stays white. A constant channel has no noise and is left
    out; a copy of a channel (grey saved as RGB) has none of its own and follows the original.
    """
    channels = np.moveaxis(pixels, 2, 0)
    equal = np.array([[np.array_equal(a, b) for b in channels] for a in channels])
    own = [c for c, a in enumerate(channels) if np.ptp(a) > 0 and not equal[c, :c].any()]
    axes = dct(np.eye(len(own)), norm="ortho")
    return np.eye(len(channels))[:, own] @ axes, axes.T @ equal[own]
