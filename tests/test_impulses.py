"""`remove_impulses` and `inpaint`, and the patch model that they share."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from skimage.restoration import inpaint_biharmonic

import dictlab as dl
from dictlab.course.masks import lettering
from dictlab.restoration import groups, prediction

GREY = dl.sample_image("camera")[80:208, 180:308]
COLOUR = dl.sample_image("astronaut", color=True)[80:144, 190:254]
DRAWS = np.random.default_rng(0).random(GREY.shape)


def test_leave_one_out_equals_conditioning_on_the_other_pixels():
    rng = np.random.default_rng(0)
    factor = rng.standard_normal((3, 9, 20)).astype(np.float32)
    covariance, doubt = factor @ factor.mT, rng.random((3, 9), np.float32)
    y, mean = rng.standard_normal((2, 3, 9, 2)).astype(np.float32)
    centre, variance = prediction._leave_one_out(y, mean, covariance, doubt)
    for p, i in np.ndindex(3, 9):
        rest = np.arange(9) != i
        observed = (covariance[p] + np.diag(doubt[p]))[np.ix_(rest, rest)]
        gain = np.linalg.solve(observed, covariance[p, i, rest])
        assert_allclose(centre[p, i], mean[p, i] + gain @ (y - mean)[p, rest], atol=1e-4)
        assert_allclose(variance[p, i], covariance[p, i, i] - gain @ covariance[p, i, rest], 1e-4)


@pytest.mark.parametrize(("level", "lead"), [(0.1, 3.5), (0.2, 3.5), (0.5, 2), (0.7, 1.5)])
def test_beats_tv_l1_at_its_best_weight(level, lead):
    noisy = dl.add_impulse_noise(GREY, level, rng=0)
    tries = (dl.tv_denoise(noisy, weight=w, fidelity="l1") for w in np.arange(0.4, 1.5, 0.1))
    assert dl.psnr(GREY, dl.remove_impulses(noisy)) > max(dl.psnr(GREY, u) for u in tries) + lead


@pytest.mark.parametrize("name", ["camera", "gravel", "matches_test"])
@pytest.mark.parametrize("level", [0, 0.1, 0.5, 0.7])
def test_level_is_found(name, level):
    noisy = dl.add_impulse_noise(dl.sample_image(name)[:256, :256], level, rng=0)
    assert dl.estimate_impulse_level(noisy) == pytest.approx(level, abs=0.05)


def test_clean_images_are_hardly_changed():
    for image in (GREY, COLOUR):
        assert dl.psnr(image, dl.remove_impulses(image)) > 40
    assert_array_equal(dl.remove_impulses(np.full((9, 9), 3.0)), 3)


def test_other_kinds_of_impulse():
    salted = np.where(DRAWS < 0.3, DRAWS < 0.15, GREY)
    assert dl.psnr(GREY, dl.remove_impulses(salted)) > 30
    rng = np.random.default_rng(0)
    by_channel = np.where(rng.random(COLOUR.shape) < 0.2, rng.random(COLOUR.shape), COLOUR)
    for noisy in (by_channel, dl.add_impulse_noise(COLOUR, 0.2, rng=0)):
        assert dl.psnr(COLOUR, dl.remove_impulses(noisy)) > 30


@pytest.mark.parametrize(
    "known", [DRAWS > 0.5, DRAWS > 0.8, ~lettering(GREY.shape)], ids=["50 %", "80 %", "text"]
)
def test_inpainting_beats_biharmonic_and_keeps_known_pixels(known):
    result = dl.inpaint(np.where(known, GREY, np.nan), known)
    assert_array_equal(result[known], GREY[known])
    assert dl.psnr(GREY, result) > dl.psnr(GREY, inpaint_biharmonic(GREY * known, ~known)) + 0.5


def test_an_edge_crosses_a_large_hole():
    edge = np.repeat([0.2, 0.8], 48) * np.ones((96, 1))
    known = np.ones(edge.shape, bool)
    known[32:64, 32:64] = False
    ours, smooth = dl.inpaint(edge * known, known), inpaint_biharmonic(edge * known, ~known)
    assert np.abs(ours - edge).sum() < 0.5 * np.abs(smooth - edge).sum()


def test_tiles_leave_no_seams(monkeypatch):
    noisy = dl.add_impulse_noise(GREY, 0.3, rng=0)
    calls = (lambda: dl.remove_impulses(noisy), lambda: dl.inpaint(noisy, noisy == GREY))
    whole = [dl.psnr(GREY, call()) for call in calls]
    monkeypatch.setattr(groups, "TILE", 64)
    assert_allclose([dl.psnr(GREY, call()) for call in calls], whole, atol=0.3)


def test_bad_masks_and_levels_are_named():
    with pytest.raises(ValueError, match=r"known must have shape \(128, 128\)"):
        dl.inpaint(GREY, np.ones((3, 3), bool))
    with pytest.raises(ValueError, match="at least one pixel"):
        dl.inpaint(GREY, DRAWS > 1)
    with pytest.raises(ValueError, match="level must run from 0 to 1"):
        dl.remove_impulses(GREY, 20)
