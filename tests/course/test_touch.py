"""Points, brushes and wipes, as the kernel sees them. `test_touch_in_browser` has the rest."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import distance_transform_edt

import dictlab as dl
from dictlab.course import Picture, Plot, Wipe, brush, choice, explore, masks, mosaic, point

shares = st.floats(-0.5, 1.5)


@given(
    st.integers(1, 90), st.integers(1, 90), st.integers(1, 20), st.integers(1, 9), shares, shares
)
def test_a_click_gives_the_nearest_square_inside_the_picture(height, width, side, step, x, y):
    corner = point("Crop", (500, -3), side=side, step=step)
    explore(lambda corner: Picture(np.zeros((height, width))), corner=corner)
    corner.act("place", x=x, y=y)
    for start, length, share in zip(corner.value, (height, width), (y, x), strict=True):
        allowed = np.arange(0, max(length - side, 0) + 1, step)
        misses = np.abs(allowed + min(side, length) / 2 - share * length)
        assert type(start) is int and misses[allowed == start] <= misses.min() + 1e-9


def test_a_point_follows_its_picture_to_another_size():
    def view(corner, size):
        return Picture(np.zeros((size, size)), f"{corner}")

    explorer = explore(view, corner=point("Crop", (70, 3), side=8), size=choice("Size", [99, 20]))
    explorer.controls["size"].value = 20
    assert explorer.frame()[0][0] == "(12, 3)"


def test_a_point_on_a_mosaic_is_the_tile_that_was_clicked():
    atoms, index = mosaic(np.eye(16)[:, :11], "Atoms", columns=4), point("Atom", 0, on="Atoms")
    explore(lambda k: [Picture(np.eye(2)), atoms], k=index)
    for k, (left, top, width, height) in enumerate(atoms.rectangles(415)):
        index.act("place", x=left + 0.9 * width, y=top + 0.1 * height)
        assert index.value == k
    for x, y, then in [(0, -1, 6), (1, 0, 7), (0, 1, 7), (0, -8, 3), (-8, 0, 0)]:
        index.act("nudge", x=x, y=y)
        assert index.value == then


def test_a_point_on_a_plot_is_in_the_units_of_its_axes():
    plot = Plot(xscale="log", xlim=(100, 0.01), ylim=(-1, 3))
    place = point("Place", (1, 1))
    explore(lambda place: plot, place=place)
    left, top, width, height = plot.box()
    place.act("place", x=left + width / 4, y=top + height / 4)
    assert place.value == pytest.approx((10, 2))
    place.act("place", x=2, y=2)
    assert place.value == pytest.approx((0.01, -1))


def test_a_drag_does_not_chase_axes_that_follow_it():
    place = point("Place", (5, 0))
    explore(lambda place: Plot().plot([0, 10], [-1, 1]).plot(*place, "o"), place=place)
    for _ in range(5):
        place.act("place", x=1, y=0, drag=1)
    assert place.value == pytest.approx((10.5, 1.1))


def test_a_lone_x_moves_in_its_steps_and_stays_on_the_axes():
    angle = point("Angle", 30.4, step=1)
    explore(lambda angle: Plot(xlim=(0, 90.7)), angle=angle)
    for keys, then in [(1, 31), (-8, 23), (800, 90)]:
        angle.act("nudge", x=keys, y=0)
        assert angle.value == then and type(angle.value) is int


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: point("P", 3), r"\(top, left\) on a picture"),
        (lambda: point("P", "here"), "a number or a pair"),
        (lambda: point("P", (0, np.nan)), "finite"),
        (lambda: point("P", (0, 0), on="Clean"), r"the panels are \['Noisy'\]"),
        (lambda: point("P", (0, 0), side=0), "side"),
        (lambda: brush("B", (4, 5)), "needs a picture of 5 × 4 pixels"),
        (lambda: brush("B", (8, 8), value=np.zeros((3, 3), bool)), "shape"),
    ],
)
def test_a_tool_that_does_not_fit_says_why(make, words):
    with pytest.raises((TypeError, ValueError), match=words):
        explore(lambda tool: Picture(np.eye(8), "Noisy"), tool=make())


@pytest.mark.parametrize("size", [1, 2, 5, 12, 31])
def test_a_stroke_covers_what_lies_within_half_its_width(size):
    paint, line = brush("Paint", (100, 200, 3)), np.zeros((100, 200), bool)
    line[50, 40:121] = line[20:51, 120] = True
    path = (np.array([[40, 50], [120, 50], [120, 20]]) + 0.5) / (200, 100)
    paint.act("stroke", points=path.tolist(), size=size, erase=False)
    distance = distance_transform_edt(~line)
    assert paint.value[line | (distance <= size / 2 - 1)].all()
    assert not paint.value[distance > size / 2 + 1].any()


def test_erasing_and_clearing_can_be_undone():
    paint = brush("Paint", (9, 9), value=np.ones((9, 9), bool))
    paint.act("stroke", points=[[0.5, 0.5]], size=1, erase=True)
    counts = [paint.value.sum()]
    for verb in ("clear", "clear", "undo", "undo", "undo"):
        paint.act(verb)
        counts.append(paint.value.sum())
    assert counts == [80, 0, 0, 80, 81, 81]


def test_undo_passes_over_a_stroke_that_was_taken_back():
    paint = brush("Paint", (9, 9))
    paint.act("stroke", points=[[0.1, 0.1]], size=1, erase=False)
    first = paint.value
    paint.act("stroke", points=[[0.5, 0.5]], size=1, erase=False)
    paint.value = first
    paint.act("undo")
    assert not paint.value.any()


def test_a_wipe_shows_before_on_the_left_and_after_on_the_right():
    wipe = Wipe(np.zeros((4, 10)), Picture(np.ones((4, 10)), "TV", "31 dB"))
    assert (wipe.title, wipe.caption) == ("Before  |  TV", "TV: 31 dB")
    wipe.position = 0.3
    assert wipe.pixels[0].tolist() == 3 * [0] + 7 * [255]
    with pytest.raises(ValueError, match="one size"):
        Wipe(np.eye(2), np.eye(3))


def test_retouching_matches_inpainting_and_redoes_only_the_new_spot(monkeypatch):
    clean = dl.sample_image("coffee", color=True)[:301, :403]
    painted = masks.scratch(clean.shape, 4)
    retouch = masks.Retoucher(np.where(painted[..., None], 1, clean))
    filled = retouch(painted)
    np.testing.assert_array_equal(filled[~painted], clean[~painted])
    assert dl.psnr(clean, filled) > dl.psnr(clean, dl.inpaint(clean, ~painted)) - 1

    sizes = []
    monkeypatch.setattr(masks, "inpaint", lambda f, k: sizes.append(f.size) or dl.inpaint(f, k))
    painted[-5:, -5:] = True
    again = retouch(painted)
    assert len(sizes) == 1 and sizes[0] < clean.size / 20
    np.testing.assert_array_equal(again, masks.Retoucher(retouch.image)(painted))


def test_a_dab_on_a_long_stroke_redoes_only_the_part_near_it(monkeypatch):
    sizes, painted = [], masks.scratch((3000, 4000), 40)
    monkeypatch.setattr(masks, "inpaint", lambda f, known: sizes.append(f.size) or f + ~known)
    retouch = masks.Retoucher(np.zeros(painted.shape, np.float32))
    np.testing.assert_array_equal(retouch(painted), painted)
    sizes.clear()
    row = painted[:, 2000].argmax()
    painted[row - 40 : row + 10, 2000:2050] = True
    np.testing.assert_array_equal(retouch(painted), painted)
    assert 0 < sum(sizes) < painted.size / 20


def test_retouching_removes_a_large_object_from_a_plain_background():
    image, painted = np.ones((300, 300)), np.zeros((300, 300), bool)
    image[:256, :256], painted[:256, :256] = dl.sample_image("camera")[:256, :256], True
    assert np.all(masks.Retoucher(image)(painted) == 1)
    with pytest.raises(ValueError, match="whole picture is painted"):
        masks.Retoucher(image)(painted | True)
