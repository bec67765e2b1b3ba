"""Cut an image into patches, one per column, and put it together again."""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import ArrayLike

from ._checks import image_array, real_array, whole_number
from ._compute import kernel


def extract_patches(image: ArrayLike, size: int = 8, *, step: int | None = None) -> np.ndarray:
    """Cut an image into square patches and return each as a column.

    Patches run in reading order, and so do the pixels in each. Where `step` does not fit the
    image, the last row and column of patches move inwards, so every pixel is covered.

    Parameters
    ----------
    image : array_like, shape (height, width) or (height, width, channels)
        Values are only copied, so a mask or an image with NaN for missing pixels works too.
    size : int
        The side of a patch, in pixels.
    step : int, optional
        The distance between patches, from 1 to `size`. By default they tile the image.

    Returns
    -------
    ndarray, shape (size**2 * channels, m)

    Examples
    --------
    >>> extract_patches(np.arange(8).reshape(2, 4), size=2).T
    array([[0., 1., 4., 5.],
           [2., 3., 6., 7.]])
    """
    image = image_array("image", image, finite=False)
    size = whole_number("size", size)
    tops, lefts = patch_corners(image.shape, size, step)
    return gather_patches(
        np.atleast_3d(np.require(image, requirements=["C", "W"])), tops, lefts, size
    ).T


def assemble_patches(
    patches: ArrayLike, shape: tuple[int, ...], *, step: int | None = None
) -> np.ndarray:
    """Undo `extract_patches`. A pixel that lies in several patches gets their average.

    Parameters
    ----------
    patches : array_like, shape (size**2 * channels, m)
    shape : tuple of int
        The shape of the image that the patches came from.
    step : int, optional
        The step that they were cut with.

    Returns
    -------
    ndarray of the given shape

    Examples
    --------
    >>> image = np.arange(15.0).reshape(3, 5)
    >>> np.array_equal(assemble_patches(extract_patches(image, 2), image.shape), image)
    True
    """
    patches = real_array("patches", patches, (2,))
    if np.shape(shape) not in ((2,), (3,)):
        raise ValueError(f"shape must be (height, width) or (height, width, channels), got {shape}")
    shape = tuple(whole_number("each entry of shape", side) for side in shape)
    height, width, channels = (*shape, 1)[:3]
    size = math.isqrt(len(patches) // channels)
    if size**2 * channels != len(patches):
        raise ValueError(
            f"patches has shape {patches.shape}, but columns of {len(patches)} values are not "
            f"square patches of an image of shape {shape}"
        )
    tops, lefts = patch_corners(shape, size, step)
    if len(tops) != patches.shape[1]:
        raise ValueError(
            f"an image of shape {shape} has {len(tops)} patches of {size}x{size} at step "
            f"{step or size}, but patches has shape {patches.shape}"
        )
    total = np.zeros((height, width, channels), patches.dtype)
    cover = np.zeros_like(total)
    rows = np.require(patches.T, requirements=["C", "W"])
    add_patches(total, cover, rows, np.ones(len(rows), rows.dtype), tops, lefts, size)
    total /= cover
    return total.reshape(shape)


def patch_corners(
    shape: tuple[int, ...], size: int, step: int | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Return the top row and the left column of each patch that `extract_patches` cuts."""
    height, width = shape[:2]
    if size > min(height, width):
        raise ValueError(f"a patch of {size}x{size} does not fit an image of {height}x{width}")
    step = size if step is None else whole_number("step", step, high=size)
    tops, lefts = (np.append(np.arange(0, n - size, step), n - size) for n in (height, width))
    return tops.repeat(len(lefts)), np.tile(lefts, len(tops))


@kernel
def gather_patches(image: np.ndarray, tops: np.ndarray, lefts: np.ndarray, size: int) -> np.ndarray:
    """Copy patches of a contiguous (height, width, channels) image into the rows of a matrix."""
    run = size * image.shape[2]
    lines = image.reshape(len(image), -1)
    patches = np.empty((len(tops), size * run), image.dtype)
    for p in range(len(tops)):
        for i in range(size):
            line, out = lines[tops[p] + i, lefts[p] * image.shape[2] :], patches[p, i * run :]
            for j in range(run):
                out[j] = line[j]
    return patches


@kernel
def add_patches(
    total: np.ndarray,
    cover: np.ndarray,
    patches: np.ndarray,
    weights: np.ndarray,
    tops: np.ndarray,
    lefts: np.ndarray,
    size: int,
) -> None:
    """Add each weighted row of `patches` to its place in `total`, and its weight to `cover`.

    The vector `weights` has one entry for each patch, or one for each of their values.
    """
    run = size * total.shape[2]
    totals, covers = total.reshape(len(total), -1), cover.reshape(len(total), -1)
    for p in range(len(tops)):
        left, weight = lefts[p] * total.shape[2], weights[p]
        for i in range(size):
            sums, counts = totals[tops[p] + i, left:], covers[tops[p] + i, left:]
            values = patches[p, i * run :]
            if len(weights) == len(tops):
                for j in range(run):
                    sums[j] += weight * values[j]
                    counts[j] += weight
            else:
                own = weights[(p * size + i) * run :]
                for j in range(run):
                    sums[j] += own[j] * values[j]
                    counts[j] += own[j]
