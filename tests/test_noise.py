import numpy as np
import pytest
from scipy.stats import kstest

from dictlab import add_gaussian_noise, add_impulse_noise

FLAT = np.full((100, 100), 200.0)


@pytest.mark.parametrize(("level", "count"), [(0, 0), (0.5, 5000), (1, 10_000)])
def test_impulses_hit_an_exact_share(level, count):
    assert np.sum(add_impulse_noise(FLAT, level, rng=0) != FLAT) == count


def test_impulses_are_uniform_up_to_the_brightest_pixel():
    assert kstest(add_impulse_noise(FLAT, 1, rng=0).ravel(), "uniform", (0, 200)).pvalue > 0.01


def test_impulses_hit_whole_colour_pixels():
    hit = add_impulse_noise(np.ones((10, 10, 3)), 0.3, rng=0) != 1
    assert hit.all(axis=2).sum() == hit.any(axis=2).sum() == 30


def test_a_percentage_is_refused():
    with pytest.raises(ValueError, match="level must run from 0 to 1, got 20"):
        add_impulse_noise(FLAT, 20)


def test_one_seed_keeps_its_pattern_as_the_level_rises():
    few, many = (add_impulse_noise(FLAT, level, rng=3) for level in (0.1, 0.6))
    np.testing.assert_array_equal(few[few != FLAT], many[few != FLAT])
    faint, strong = (add_gaussian_noise(FLAT, sigma, rng=3) - FLAT for sigma in (1, 5))
    np.testing.assert_allclose(5 * faint, strong, atol=1e-10)


def test_gaussian_noise_is_normal_and_unclipped():
    noisy = add_gaussian_noise(np.zeros((100, 100), np.uint8), 3, rng=0)
    assert kstest(noisy.ravel() / 3, "norm").pvalue > 0.01
