import io
import weakref
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image, ImageColor

from dictlab.course import COLORS, Picture, Plot, choice, explore, mosaic, slider
from dictlab.course.display.controls import reading
from dictlab.course.display.stills import still

RAMP = np.linspace(0, 1, 64).reshape(8, 8)


def pixels(explorer, panel=0):
    return np.asarray(Image.open(io.BytesIO(explorer.frame()[panel][1])).convert("RGB"))


def test_the_picture_follows_the_slider():
    explorer = explore(lambda grey: Picture(np.full((4, 4), grey)), grey=slider("Grey", 0.0, 1.0))
    assert np.all(pixels(explorer) == 0)
    explorer.controls["grey"].value = 0.2
    assert np.all(pixels(explorer) == 51)


def test_an_exception_is_shown_as_text_and_then_cleared():
    def view(k):
        if k == 1:
            raise ValueError("<b>no</b>")
        return Picture(RAMP)

    explorer = explore(view, k=slider("k", 0, 2))
    explorer.controls["k"].value = 1
    assert isinstance(explorer.error, ValueError)
    assert "&lt;b&gt;no" in explorer.message.value and "in view" in explorer.message.value
    explorer.controls["k"].value = 2
    assert explorer.error is None and not explorer.message.value
    with pytest.raises(ValueError, match="no"):
        explore(view, k=slider("k", 1, 2))


def test_titles_and_captions_stay_text():
    title, _, caption = explore(lambda: Picture(RAMP, "<i>.png", "a & b")).frame()[0]
    assert (title, caption) == ("&lt;i&gt;.png", "a &amp; b")


def test_a_view_keeps_the_variables_that_it_started_with():
    notebook = {"Picture": Picture, "data": RAMP}
    exec("def get(): return data\ndef view(k): return Picture(k * get())", notebook)
    explorer = explore(notebook["view"], k=slider("k", 0, 1))
    notebook["data"] = 0 * RAMP
    explorer.controls["k"].value = 1
    assert pixels(explorer).max() == 255


def test_the_closeup_moves_without_running_the_view():
    calls = []
    explorer = explore(lambda: calls.append(1) or Picture(RAMP), closeup=(0, 0, 1))
    assert np.all(pixels(explorer, 1) == 0)
    explorer.lens[0].value = explorer.lens[1].value = 1
    assert np.all(pixels(explorer, 1) == 255) and len(calls) == 1


@pytest.mark.parametrize("limits", [{}, {"xlim": (0, 2), "ylim": (0, 9)}])
def test_a_redrawn_plot_equals_a_fresh_one(limits):
    def view(k):
        plot = Plot("", "x", "y", **limits).plot([0, 1, 2], [0, k, 1], label="K-SVD")
        return plot.bars([1], [k / 2]).scatter([0.5], [k])

    moved = explore(view, k=slider("k", 1, 8, value=8))
    moved.controls["k"].value = 3
    np.testing.assert_array_equal(pixels(moved), pixels(explore(view, k=slider("k", 3, 8))))
    assert (pixels(moved) == ImageColor.getrgb(COLORS["K-SVD"])).all(axis=2).any()


def test_pixels_are_not_smoothed():
    assert set(np.unique(np.asarray(Picture(np.eye(3)).render(300)))) == {0, 255}


def test_a_still_fits_the_page():
    sheet = still(
        [Picture(RAMP, "a"), mosaic(np.eye(16), labels=True)], [Plot("b", "x", "y")], width=500
    )
    assert sheet.width == 500


def test_controls_read_as_text():
    controls = [slider("p", [0, 0.5], format=".0%"), slider("T", 1, 9), choice("W", {"DCT": RAMP})]
    assert list(map(reading, controls)) == ["p: 0%", "T: 1", "W: DCT"]


def test_a_view_that_returns_no_panel_is_explained():
    with pytest.raises(TypeError, match=r"Picture\(image\).*got ndarray"):
        explore(lambda: RAMP)


@pytest.mark.parametrize("shape", [(5000, 1), (400, 100), (100, 400), (1, 5000)])
def test_a_picture_of_any_shape_fits_its_place_and_keeps_its_proportions(shape):
    drawn = np.asarray(
        Picture(np.zeros(shape), max_height=240).render(400, exact=True).convert("L")
    )
    scale = min(240 / shape[0], 400 / shape[1])
    assert drawn.shape[1] == 400 and len(drawn) <= 240
    assert (drawn == 0).sum() == np.maximum(1, np.multiply(shape, scale)).prod()


def test_a_marked_part_stays_inside_the_picture_and_shows():
    marked, part = Picture(np.zeros((50, 300))).marked(1, 0.5, (120, 200))
    assert part == np.s_[0:50, 100:300]
    assert marked.render(300).convert("RGB").getpixel((200, 0)) == ImageColor.getrgb(COLORS["DCT"])


def test_running_a_cell_again_frees_its_earlier_explorers(monkeypatch):
    def run(cell, request):
        header = {"metadata": {"cellId": cell}, "header": {"msg_id": request}}
        shell = SimpleNamespace(parent_header=header)
        monkeypatch.setattr("dictlab.course.display.explorer.get_ipython", lambda: shell)
        image = np.zeros((4, 4))
        explorer = explore(lambda k: Picture(image), k=slider("k", 0, 2))
        return explorer, weakref.ref(image)

    runs = [run("a", "1"), run("b", "2"), run("a", "3"), run("a", "3")]
    assert [image() is None for _, image in runs] == [True, False, False, False]
