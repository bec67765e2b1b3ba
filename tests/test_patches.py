import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.feature_extraction.image import extract_patches_2d, reconstruct_from_patches_2d

from dictlab import assemble_patches, extract_patches


@pytest.mark.parametrize("shape", [(8, 16), (12, 12), (13, 17)])
@pytest.mark.parametrize("step", [1, 8])
def test_all_ones_come_back_without_a_dark_border(shape, step):
    patches = extract_patches(np.ones(shape), step=step)
    assert_array_equal(assemble_patches(patches, shape, step=step), np.ones(shape))


@pytest.mark.parametrize("shape", [(11, 14), (11, 14, 3)])
def test_overlapping_patches_agree_with_scikit_learn(shape):
    rng = np.random.default_rng(0)
    image = rng.random(shape)
    theirs = extract_patches_2d(image, (5, 5))
    assert_array_equal(extract_patches(image, 5, step=1), theirs.reshape(len(theirs), -1).T)
    changed = rng.random(theirs.shape)
    ours = assemble_patches(changed.reshape(len(theirs), -1).T, shape, step=1)
    assert_allclose(ours, reconstruct_from_patches_2d(changed, shape))


@given(st.integers(1, 9), st.integers(1, 9), st.integers(0, 20), st.integers(0, 20), st.booleans())
def test_assembling_undoes_extracting(size, step, taller, wider, color):
    image = np.random.default_rng(0).random((size + taller, size + wider, 3)[: 2 + color])
    patches = extract_patches(image, size, step=min(step, size))
    assert_allclose(assemble_patches(patches, image.shape, step=min(step, size)), image)


def test_errors_give_both_sizes():
    with pytest.raises(ValueError, match="8x8 does not fit an image of 5x20"):
        extract_patches(np.ones((5, 20)))
    with pytest.raises(ValueError, match="step must run from 1 to 8"):
        extract_patches(np.ones((20, 20)), step=9)
    with pytest.raises(ValueError, match=r"has 4 patches.*\(64, 81\)"):
        assemble_patches(np.ones((64, 81)), (16, 16))
    with pytest.raises(ValueError, match="not square patches"):
        assemble_patches(np.ones((6, 64)), (16, 24))
