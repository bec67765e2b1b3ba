"""Elad and Aharon's denoiser: code every patch in one dictionary, and average the overlaps.

Images here are float32, (height, width, channels), in units of the noise's standard deviation.
"""

import math
from functools import partial

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..coding._codes import join_codes
from ..coding.omp import omp_blocks
from ..dictionaries import dct_dictionary
from ..learning.ksvd import ksvd
from ..patches import gather_patches, patch_corners
from .groups import Estimates, pool_patches

SIZE = 8
N_ATOMS = 256
BOUND = 1.15 * SIZE  # 1.15 times the norm of a patch of noise
TRAINING_ATOMS = 10  # the most that one patch uses in training, which bounds its time at low noise
TRAINING_PATCHES = 60_000
ITERATIONS = 10
BLOCK = 8192


def fixed_dictionary() -> np.ndarray:
    """Return the overcomplete DCT."""
    return dct_dictionary(SIZE, N_ATOMS).astype(np.float32)


def learn_dictionary(patches: np.ndarray) -> np.ndarray:
    """Adapt the overcomplete DCT to noisy `patches` (rows), each coded down to the noise."""
    patches = (patches - patches.mean(axis=1, keepdims=True)).astype(np.float32)
    patches = patches[np.linalg.norm(patches, axis=1) > BOUND]  # the others would use no atom
    if len(patches) < N_ATOMS:
        return fixed_dictionary()
    return ksvd(
        patches.T,
        N_ATOMS,
        sparsity=TRAINING_ATOMS,
        max_error=BOUND,
        n_iter=ITERATIONS,
        init=fixed_dictionary(),
        rng=0,
    ).dictionary


def sample_patches(image: np.ndarray, forward: np.ndarray) -> np.ndarray:
    """Return up to `TRAINING_PATCHES` patches of the channels of ``image @ forward``, as rows."""
    windows = sliding_window_view(image, (SIZE, SIZE), axis=(0, 1))
    total = math.prod(windows.shape[:2])
    count = min(total, TRAINING_PATCHES // forward.shape[1])
    drawn = np.sort(np.random.default_rng(0).choice(total, count, replace=False))
    patches = windows[np.unravel_index(drawn, windows.shape[:2])].reshape(count, -1, SIZE**2)
    return (forward.T @ patches).reshape(-1, SIZE**2)


def sparse_denoise(noisy: np.ndarray, dictionary: np.ndarray) -> np.ndarray:
    """Code each patch, less its mean, down to the noise; average the fits and the noisy image."""
    height, width, _ = noisy.shape
    shortfall = ((0, max(SIZE - height, 0)), (0, max(SIZE - width, 0)), (0, 0))
    noisy = np.pad(noisy, shortfall, mode="symmetric")
    tops, lefts = patch_corners(noisy.shape, SIZE, 1)

    def estimate(plane: np.ndarray, block: slice) -> Estimates:
        patches = gather_patches(plane, tops[block], lefts[block], SIZE)
        means = patches.mean(axis=1, keepdims=True)
        patches -= means
        codes = join_codes(omp_blocks(dictionary, patches.T, SIZE**2, BOUND), N_ATOMS)
        fits = codes.T @ dictionary.T + means
        return Estimates(fits, np.ones(len(fits), np.float32), tops[block], lefts[block])

    result = np.empty_like(noisy)
    for c in range(noisy.shape[2]):
        plane = noisy[..., c : c + 1].copy()
        sums, cover = pool_patches(partial(estimate, plane), len(tops), BLOCK, plane, SIZE, "OMP")
        # Where all 64 patches overlap, the noisy pixel counts as one more.
        result[..., c : c + 1] = (SIZE**2 * sums / cover + plane) / (SIZE**2 + 1)
    return result[:height, :width]
