import gc
import io
import weakref
from types import SimpleNamespace
from uuid import uuid4

import matplotlib.pyplot as plt
import numpy as np
import pytest
from ipywidgets import FloatText, Widget
from PIL import Image, ImageColor
from skimage.measure import block_reduce

from dictlab.course import COLORS, Picture, Plot, choice, explore, slider
from dictlab.course.display import cells
from dictlab.course.display.controls import reading, type_into
from dictlab.course.own_images import ImagePicker, SaveButton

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
    assert explorer.board.notice["text"].startswith("ValueError: <b>no</b>\nin view")
    explorer.controls["k"].value = 2
    assert explorer.error is None and not explorer.board.notice
    with pytest.raises(ValueError, match="no"):
        explore(view, k=slider("k", 1, 2))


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
    explorer.closeup = 1, 1, 1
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


def test_controls_read_as_text():
    controls = [slider("p", [0, 0.5], format=".0%"), slider("T", 1, 9), choice("W", {"DCT": RAMP})]
    assert list(map(reading, controls)) == ["p: 0%", "T: 1", "W: DCT"]


def test_a_slider_takes_what_numpy_gives_and_a_step_by_name():
    assert slider("a", 0, np.int64(8)).step == 1 and slider("a", 0, 1, step=0.25).step == 0.25
    assert slider("a", np.linspace(0, 1, 11), value=0.3).index == 3
    assert reading(slider("a", ["low", "high"])) == "a: low"
    assert reading(FloatText(0.5), "gain") == "gain: 0.5"


def test_what_a_view_printed_before_it_failed_is_not_lost(capsys):
    with pytest.raises(ZeroDivisionError):
        explore(lambda: print("so far") or 1 / 0)
    assert capsys.readouterr().out == "so far\n"


def test_a_view_that_returns_no_panel_is_explained():
    with pytest.raises(TypeError, match=r"Picture\(image\).*got ndarray"):
        explore(lambda: RAMP)


@pytest.mark.parametrize("shape", [(5000, 1), (400, 100), (100, 400), (1, 5000)])
def test_a_picture_of_any_shape_fits_its_place_and_keeps_its_proportions(shape):
    drawn = np.asarray(Picture(np.zeros(shape), max_height=240).render(400).convert("L"))
    scale = min(240 / shape[0], 400 / shape[1])
    assert drawn.shape == tuple(np.maximum(1, np.multiply(shape, scale)))


def test_a_marked_part_stays_inside_the_picture_and_shows():
    marked, part = Picture(np.zeros((50, 300))).marked(1, 0.5, (120, 200))
    assert part == np.s_[0:50, 100:300]
    assert marked.render(300).convert("RGB").getpixel((200, 0)) == ImageColor.getrgb(COLORS["DCT"])


@pytest.mark.parametrize(
    ("returned", "words"), [(None, "end it with `return`"), ([], "no panels"), ("x", "got str")]
)
def test_a_view_without_panels_gets_one_line(returned, words):
    with pytest.raises(TypeError, match=words) as caught:
        explore(lambda: returned)
    assert len(caught.value._render_traceback_()) == 1


def test_a_view_may_return_a_figure_which_pyplot_then_forgets():
    def view(k):
        figure, axes = plt.subplots(figsize=(4, 2))
        axes.hist(np.arange(k) ** 2)
        return figure, axes

    explorer = explore(view, k=slider("k", 5, 50))
    before = pixels(explorer)
    explorer.controls["k"].value = 50
    assert not plt.get_fignums() and not np.array_equal(before, pixels(explorer))
    [[card]] = explorer.board.frame["rows"]
    assert card["size"][0] == pytest.approx(400, abs=10)


def test_an_interrupt_takes_the_controls_back_to_the_picture():
    def view(k):
        if k == 2:
            raise KeyboardInterrupt
        return Picture(RAMP, f"{k}")

    explorer = explore(view, k=slider("k", 0, 2))
    for value in (1, 2):
        explorer.controls["k"].value = value
    assert explorer.controls["k"].value == 1 and explorer.frame()[0][0] == "1"
    assert "Interrupted" in explorer.board.notice["text"]


@pytest.mark.parametrize(
    ("steps", "format", "text", "value"),
    [
        ((0.0, 0.3, 0.01), None, "0.30", 0.3),
        ((0.0, 0.3, 0.01), None, "0,15", 0.15),
        ((0.0, 0.3, 0.01), None, "0.123", 0.12),
        ((0.0, 0.3, 0.01), None, "7", 0.3),
        ((-1.0, 1.0, 0.1), None, "−.5", -0.5),
        ((0.0, 0.9, 0.01), ".0%", "50%", 0.5),
        ((0.0, 0.9, 0.01), ".0%", "50 %", 0.5),
        ((0.0, 0.9, 0.01), ".0%", "50", 0.5),
        ((0.0, 0.9, 0.01), ".0%", "0.5", 0.5),
        ((0, 5000), None, "1,500", 1500),
        ((1, 24), None, "3.7", 4),
        (([1, 2, 5, 10, 20],), None, "10", 10),
        (([1, 2, 5, 10, 20],), None, "17", 20),
        (([1, 2.55, 10],), None, "2,55", 2.55),
        (([0.01, 0.1, 0.475],), ".1%", "47", 0.475),
    ],
)
def test_typed_text_moves_a_slider_to_the_nearest_setting(steps, format, text, value):
    control = slider("x", *steps, format=format)
    type_into(control, text)
    assert control.value == value


@pytest.mark.parametrize("text", ["many", "nan", "1e999", "1.2.3", "<b>"])
def test_typed_nonsense_is_refused_and_moves_nothing(text):
    control = slider("Gain", 0.0, 1.0, value=0.5)
    with pytest.raises(ValueError, match="Gain has no setting"):
        type_into(control, text)
    assert control.value == 0.5


def test_a_large_picture_is_sent_small_and_its_closeup_whole():
    image = np.random.default_rng(0).random((1001, 2000))
    explorer = explore(lambda: Picture(image), closeup=(0, 0, 8))
    explorer.closeup = 1, 1, 16

    def sent(layer):
        blob = getattr(explorer.board, f"blob{layer['blob']}")
        return np.frombuffer(blob, "<u2").reshape(layer["shape"][:2]) / 65535

    whole, part = explorer.board.frame["rows"][0][0]["images"][0]["layers"]
    np.testing.assert_allclose(sent(whole), block_reduce(image, 2, np.nanmean, np.nan), atol=2e-5)
    np.testing.assert_allclose(sent(part), image[-16:, -16:], atol=1e-5)


def test_a_saved_frame_shows_the_present_settings(tmp_path):
    explorer = explore(lambda k: Plot("T", "x", "y").plot([0, k]), k=slider("Slope", 1, 9))
    explorer.controls["k"].value = 7
    explorer.save(tmp_path / "frame.svg")
    explorer.save(tmp_path / "frame.png", width=500)
    assert "Slope: 7" in (tmp_path / "frame.svg").read_text("utf-8")
    with Image.open(tmp_path / "frame.png") as saved:
        assert saved.width == 500


@pytest.fixture
def running(monkeypatch):
    """Return a function that has a kernel start on a cell, with or without its id."""

    def start(cell, code):
        request = {"metadata": {"cellId": cell}, "header": {"msg_id": uuid4().hex}}
        kernel = SimpleNamespace(get_parent=lambda: request | {"content": {"code": code}})
        monkeypatch.setattr(cells, "get_ipython", lambda: SimpleNamespace(kernel=kernel))

    monkeypatch.setattr(cells, "_open", {})
    return start


@pytest.mark.parametrize("ids", [True, False])
def test_running_a_cell_again_frees_its_arrays_and_widgets(running, ids):
    def run(cell):
        running(cell if ids else None, f"code of {cell}")
        image = np.zeros((4, 4))
        explorer = explore(
            lambda k, picker: Picture(image), k=slider("k", 0, 2), picker=ImagePicker()
        )
        return explorer, SaveButton("a.png", image), weakref.ref(image)

    def open_widgets():
        return sum(isinstance(w, Widget) and w.comm is not None for w in gc.get_objects())

    runs = [run("a"), run("b")]
    count = open_widgets()
    runs += [run("a"), run("a")]
    assert [image() is None for *_, image in runs] == [True, False, True, False]
    assert open_widgets() == count


def test_a_control_from_another_cell_outlives_the_explorer(running):
    running("a", "")
    shared = slider("k", 0, 2)
    for _ in range(2):
        running("b", "")
        explorer = explore(lambda k: Picture(RAMP, f"{k}"), k=shared)
    shared.value = 2
    assert shared.comm is not None and explorer.frame()[0][0] == "2"


def test_a_view_keeps_no_variable_that_it_does_not_use():
    notebook = {"Picture": Picture, "data": RAMP, "other": np.zeros(9)}
    exec("def view(): return Picture(data)", notebook)
    explorer, other = explore(notebook["view"]), weakref.ref(notebook.pop("other"))
    assert other() is None and explorer.rows
