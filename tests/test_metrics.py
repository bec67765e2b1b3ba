import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from skimage.metrics import peak_signal_noise_ratio, structural_similarity

from dictlab import add_gaussian_noise, atom_usage, psnr, sample_image, sparseness, ssim, ssim_map


def reference_ssim(a, b, data_range, **options):
    options |= {"gaussian_weights": True, "use_sample_covariance": False, "data_range": data_range}
    return structural_similarity(a, b, channel_axis=2 if a.ndim == 3 else None, **options)


@pytest.mark.parametrize("color", [False, True])
def test_scores_of_a_photograph_equal_scikit_images(color):
    clean = sample_image("chelsea", color=color)
    noisy = add_gaussian_noise(clean, 0.1, rng=0)
    index, full = reference_ssim(clean, noisy, 1, full=True)
    assert ssim(clean, noisy) == pytest.approx(index, abs=1e-10)
    np.testing.assert_allclose(ssim_map(clean, noisy), full[5:-5, 5:-5], atol=1e-9)
    assert psnr(clean, noisy) == pytest.approx(peak_signal_noise_ratio(clean, noisy))


@given(st.integers(11, 40), st.integers(11, 40), st.sampled_from([np.uint8, np.uint16, np.int16]))
def test_integer_images_use_the_range_of_their_dtype(height, width, dtype):
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    a, b = np.random.default_rng(height).integers(low, high, (2, height, width), dtype)
    assert ssim(a, b) == pytest.approx(reference_ssim(a, b, high - low), abs=1e-10)
    assert psnr(a, b) == pytest.approx(peak_signal_noise_ratio(a, b, data_range=high - low))


@given(st.floats(1e-9, 1e9))
def test_scores_do_not_depend_on_units_or_order(scale):
    a, b = np.random.default_rng(0).random((2, 14, 17))
    for score in (psnr, ssim):
        assert score(scale * b, scale * a, data_range=scale) == pytest.approx(score(a, b))


def test_ssim_of_flat_images_and_of_a_negative():
    assert ssim(np.zeros((16, 16)), np.full((16, 16), 0.01)) == pytest.approx(0.5)
    board = np.indices((16, 16)).sum(axis=0) % 2.0
    assert ssim(board, 1 - board) < -0.99
    assert (ssim(board, board), psnr(board, board)) == (pytest.approx(1), np.inf)


def test_image_smaller_than_the_window():
    with pytest.raises(ValueError, match="11x11 pixels, got 10x30"):
        ssim(np.ones((10, 30)), np.ones((10, 30)))


@pytest.mark.parametrize("score", [psnr, ssim])
def test_an_unknown_or_mixed_scale_is_refused(score):
    unit = np.random.default_rng(0).random((12, 12))
    byte = (255 * unit).astype(np.uint8)
    for pair in ((255 * unit, 255 * unit), (byte, unit), (unit, byte), (byte.astype(int), byte)):
        with pytest.raises(ValueError, match="data_range"):
            score(*pair)
    assert score(byte, byte + 0.5) == pytest.approx(score(byte / 255, (byte + 0.5) / 255))


@pytest.mark.parametrize("kind", [np.array, sparse.csc_array, sparse.coo_matrix])
def test_measures_of_codes(kind):
    codes = kind(np.array([[3, 0, 1], [-4, 0, 0], [0, 0, 0], [0, 0, 0]]))
    assert sparseness(codes) == pytest.approx(((2 - 7 / 5) + 1) / 2)  # the zero column is left out
    np.testing.assert_allclose(atom_usage(codes), [2 / 3, 1 / 3, 0, 0])
    with pytest.raises(ValueError, match="all zero"):
        sparseness(0 * codes)
    assert not atom_usage(0 * codes).any()


@pytest.mark.parametrize("value", [np.nan, np.inf, 1e100, 1e200, 1e-200])
def test_psnr_refuses_an_image_that_it_cannot_square(value):
    with pytest.raises(ValueError, match=r"^image \(shape"):
        psnr(np.zeros((4, 4)), np.full((4, 4), value))
