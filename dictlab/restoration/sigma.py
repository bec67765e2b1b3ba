"""Measure the Gaussian noise in an image."""

from __future__ import annotations

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike
from scipy.fft import dctn

from .._checks import image_array

SIZE = 8
MOST_PATCHES = 2**14
QUIET_SHARE = 0.1
FEWEST_QUIET = 200


def estimate_sigma(image: ArrayLike) -> float:
    """Estimate the standard deviation of the white Gaussian noise in an image.

    White noise gives every DCT coefficient of a patch the variance σ², independently, whereas the
    picture lies mostly in the low frequencies. So the low frequencies pick out the tenth of the
    8x8 patches with the least detail, and the high frequencies of those measure the noise.
    Patches that touch the darkest or brightest value may be clipped, and are used last.

    Noise that has been through JPEG or a camera's own processing is no longer white: its estimate
    is too low.

    Parameters
    ----------
    image : array_like, shape (height, width) or (height, width, channels)

    Returns
    -------
    float
        In the units of `image`; for colour, the median over the channels that are not constant.

    Examples
    --------
    >>> ramp = np.linspace(0, 1, 200) * np.ones((200, 1))
    >>> round(estimate_sigma(np.random.default_rng(0).normal(ramp, 0.1)), 2)
    0.1
    """
    channels = np.moveaxis(np.atleast_3d(image_array("image", image)), 2, 0)
    sigmas = [_channel_sigma(channel) for channel in channels if np.ptp(channel) > 0]
    return float(np.median(sigmas)) if sigmas else 0.0


def _channel_sigma(channel: np.ndarray) -> float:
    height, width = (min(SIZE, side) for side in channel.shape)
    windows = sliding_window_view(channel, (height, width))
    step = math.ceil(math.sqrt(windows.shape[0] * windows.shape[1] / MOST_PATCHES))
    patches = windows[::step, ::step].reshape(-1, height, width).astype(np.float64)
    clipped = ((patches == channel.min()) | (patches == channel.max())).any(axis=(1, 2))

    energies = dctn(patches - patches[:, :1, :1], axes=(1, 2), norm="ortho") ** 2
    frequency = np.add.outer(np.arange(height), np.arange(width))
    high = frequency > 0.6 * frequency.max()
    detail = energies[:, (frequency > 0) & ~high].sum(axis=1)
    count = max(FEWEST_QUIET, int(QUIET_SHARE * np.count_nonzero(~clipped)))
    quiet = np.lexsort((detail, clipped))[:count]
    return math.sqrt(np.median(energies[quiet][:, high].mean(axis=0)))
