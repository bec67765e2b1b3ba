import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.fft import dctn

from dictlab import coherence, dct_dictionary, haar_dictionary


@pytest.mark.parametrize("size", [1, 5, 8, 16])
def test_dct_is_scipys_transform(size):
    patch = np.random.default_rng(0).random((size, size))
    assert_allclose(
        dct_dictionary(size).T @ patch.ravel(), dctn(patch, norm="ortho").ravel(), atol=1e-12
    )


@pytest.mark.parametrize(("size", "n_atoms"), [(8, 256), (8, 81), (5, 100), (2, 9)])
def test_overcomplete_dct_spans_with_unit_atoms(size, n_atoms):
    W = dct_dictionary(size, n_atoms)
    assert W.shape == (size**2, n_atoms) and np.linalg.matrix_rank(W) == size**2
    assert_allclose(np.linalg.norm(W, axis=0), 1)
    assert_allclose(W[:, 1:].sum(axis=0), 0, atol=1e-12)


@pytest.mark.parametrize("size", [1, 2, 8, 16])
def test_haar_is_orthonormal(size):
    W = haar_dictionary(size)
    assert_allclose(W.T @ W, np.eye(size**2), atol=1e-12)


def test_four_flat_quarters_take_four_haar_atoms():
    patch = np.kron([[1, 5], [2, 9]], np.ones((4, 4))).ravel()
    assert np.sum(np.abs(haar_dictionary().T @ patch) > 1e-12) == 4


def test_coherence_is_the_largest_cosine():
    W = np.random.default_rng(0).standard_normal((9, 600))
    unit = W / np.linalg.norm(W, axis=0)
    assert coherence(W) == pytest.approx(np.abs(unit.T @ unit - np.eye(600)).max())
    assert coherence([[1, 0], [0, 0]]) == coherence([[1], [2]]) == 0


def test_impossible_sizes():
    with pytest.raises(ValueError, match="square, like 100 or 121"):
        dct_dictionary(8, 120)
    with pytest.raises(ValueError, match="power of two"):
        haar_dictionary(6)
    with pytest.raises(ValueError, match="size must run from 1 to 64"):
        dct_dictionary(512)
