"""Plots: axes that hold their data, a cache that never shows, and matplotlib's own methods."""

import copy

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.figure import Figure
from matplotlib.patches import Circle
from PIL import ImageColor

from dictlab.course import COLORS, Plot
from dictlab.course.display.canvas import Canvas

UNIT = {"xlim": (0, 4), "ylim": (0, 1)}
REACHING_THREE = {
    "line": lambda p: p.plot([1, 2], [0.5, 3]),
    "steps": lambda p: p.step([1, 2], [0.5, 3]),
    "stairs": lambda p: p.stairs([0.5, 3]),
    "scatter": lambda p: p.scatter([1, 2, 3], [0.5, 3, np.nan]),
    "bar": lambda p: p.bar([1, 2], [0.5, 3]),
    "bars": lambda p: p.bars([1, 2, 3], [0.5, 3, np.nan]),
    "fill_between": lambda p: p.fill_between([1, 2], 0.5, [1, 3]),
    "vlines": lambda p: p.vlines([1, 2], 0, [0.5, 3]),
    "errorbar": lambda p: p.errorbar([1], [0.5], [[0.1], [2.5]]),
    "stem": lambda p: p.stem([1, 2], [0.5, 3]),
    "hist": lambda p: p.hist([1, 2, 2, 2]),
    "axhline": lambda p: p.axhline(3),
    "axhspan": lambda p: p.axhspan(0.5, 3),
    "image": lambda p: p.imshow(np.eye(2), extent=(1, 2, 0, 3), aspect="auto"),
    "mesh": lambda p: p.pcolormesh([1, 2], [0, 3], [[1]]),
    "circle": lambda p: p.add_patch(Circle((2, 2), 1)),
    "quiver": lambda p: p.quiver(1, 0, 1, 3, angles="xy", scale_units="xy", scale=1),
}


def drawn(plot):
    axes = Figure().add_subplot()
    plot.draw(axes)
    return axes


def labels(axes):
    return sorted(text.get_text() for text in axes.texts)


def arrowheads(axes, marker):
    """Return their places, in fractions of the axes."""
    return [tuple(xy) for a in axes.lines if a.get_marker() == marker for xy in a.get_xydata()]


def pixels(plot, width=240, scale=1):
    return np.asarray(plot.render(width, scale))


@pytest.mark.parametrize("kind", REACHING_THREE)
def test_every_kind_of_data_is_held_or_marked(kind):
    grown = drawn(REACHING_THREE[kind](Plot(**UNIT)))
    assert grown.axis() == (0, 4, 0, 4) and not labels(grown)
    cropped = drawn(REACHING_THREE[kind](Plot(crop=True, **UNIT)))
    assert cropped.axis() == (0, 4, 0, 1) and labels(cropped) == ["3"]
    assert arrowheads(cropped, "^")


@pytest.mark.parametrize("scale", ["linear", "log", "symlog"])
@pytest.mark.parametrize("ylim", [(1, 10), (10, 1)])
def test_limits_grow_in_few_steps_and_keep_their_direction(scale, ylim):
    seen = set()
    for value in np.geomspace(0.5, 20, 12):
        axes = drawn(Plot(yscale=scale, ylim=ylim).plot([2, value]))
        low, high = sorted(axes.get_ylim())
        assert low <= min(1, value) and high >= max(10, value) and not labels(axes)
        assert axes.yaxis_inverted() == (ylim[0] > ylim[1])
        seen.add((low, high))
    assert len(seen) <= 6


@pytest.mark.parametrize(
    "plot",
    [
        Plot().plot([0, 3]).set_ylim(0, 1),
        Plot().axis([0, 1, 0, 1]).plot([0, 3]),
        Plot(ylim=(0, 1), aspect="equal").plot([0, 3]),
    ],
)
def test_limits_grow_however_they_were_set(plot):
    assert drawn(plot).get_ylim() == (0, 4)


def test_a_diverging_curve_is_marked_and_flattens_no_other():
    axes = drawn(Plot(**UNIT).plot([1, 0.5, 0.2]).plot(10.0 ** np.array([0, 5, 15])))
    assert axes.get_ylim() == (0, 1) and labels(axes) == ["1e+15"]


def test_only_the_shown_part_decides_the_height():
    axes = drawn(Plot(**UNIT).plot([0, 400], [0, 110]))  # 1.1 at the edge
    assert axes.axis() == (0, 4, 0, 1.25) and labels(axes) == ["to x = 400"]
    np.testing.assert_allclose(arrowheads(axes, ">"), [(1, 1.1 / 1.25)])


@pytest.mark.parametrize(
    ("plot", "marker", "place", "label"),
    [
        (Plot(**UNIT).plot([0.5, np.inf, 0.5]), "^", (0.25, 1), "∞"),
        (Plot(**UNIT).scatter([1], [-np.inf]), "v", (0.25, 0), "−∞"),
        (Plot(**UNIT).bars([1], [np.inf], width=0), "^", (0.25, 1), "∞"),
        (Plot(**UNIT).vlines([1], 0, [np.inf]), "^", (0.25, 1), "∞"),
        (Plot(**UNIT).fill_between([0, 1, 2], [1, np.inf, 1]), "^", (0.25, 1), "∞"),
        (Plot(**UNIT).plot([1], [1e300]), "^", (0.25, 1), "1e+300"),
        (Plot(**UNIT).axvline(-2), "<", (0, 0.5), "to x = −2"),
        (Plot(xlim=(4, 0), ylim=(0, 1)).plot([5], [0.5]), "<", (0, 0.5), "to x = 5"),
        (Plot(xlim=(0, 4), ylim=(1, 0), crop=True).plot([1], [2]), "v", (0.25, 0), "2"),
        (Plot(xlim=(0, 4)).semilogy([1, 0, 10]), "v", (0.25, 0), "0"),
        (Plot(xlim=(0, 4), ylim=(1, 9), yscale="log").bar(1, -2, 0), "v", (0.25, 0), "−2"),
        (Plot(crop=True, **UNIT).plot([1], [1.004]), "^", (0.25, 1), "1.004"),
    ],
)
def test_what_cannot_be_shown_is_marked_at_its_edge(plot, marker, place, label):
    axes = drawn(plot)
    np.testing.assert_allclose(arrowheads(axes, marker), [place])
    assert labels(axes) == [label]


@pytest.mark.parametrize("method", ["bar", "bars", "stem", "fill_between"])
@pytest.mark.parametrize("scale", ["linear", "log"])
def test_a_baseline_below_the_axis_is_not_data(method, scale):
    axes = drawn(getattr(Plot(yscale=scale, ylim=(1, 10)), method)([1, 2], [2, 5]))
    assert axes.get_ylim() == (1, 10) and not labels(axes)


def test_scenery_gaps_and_rounding_errors_leave_the_axes_alone():
    plot = Plot(**UNIT).plot([-9, 9], [-9, 9], backdrop=True).axline((0, 0), slope=5).axvline(2)
    plot.plot([-1e-16, np.nan, 1 + 1e-9]).plot([np.nan], [7]).plot([]).scatter([], [])
    axes = drawn(plot.scatter([1, 2], np.ma.masked_greater([0.5, 7], 1)))
    assert axes.axis() == (0, 4, 0, 1) and not labels(axes)


def test_marks_reach_the_rendered_image():
    plot = Plot(crop=True, **UNIT).plot([2], [5], "o", color="red")
    rows, columns = np.nonzero((pixels(plot) == (255, 0, 0)).all(axis=2))
    place = np.multiply(plot.to_picture(2, 1), (240, 280))
    np.testing.assert_allclose((columns.mean(), rows.mean()), place, atol=3)


def varied(plot, kind, k):
    """Draw one of several kinds of thing, in one of three ways."""
    y, named = [0.2, 0.4 + 0.5 * k], {"label": "a"}
    return [
        lambda: plot.plot([1, 2], y, label="K-SVD").bars([1], [k / 2]).scatter([0.5], [k]),
        lambda: plot.plot([1, 2], ["-", "o-", "r:"][k], **named),
        lambda: plot.plot([1, 1], dashes=[1 + 2 * k, 2], **named),
        lambda: plot.plot([1, 1], linewidth=1 + k, **named),
        lambda: plot.bar([1], [1], alpha=0.3 + k / 4, **named),
        lambda: plot.plot(np.ones((2, k + 1))).plot([1, 1], **named),  # the cycle's next colour
        lambda: plot.scatter([1], [1], s=10 + 50 * k, **named),
        lambda: plot.scatter([1], [1], c=[k], vmin=0, vmax=2, **named),
        lambda: plot.errorbar([1], [0.5], yerr=[None, 0.1, 0.2][k], **named),
        lambda: plot.stem([1], [1], markerfmt="os^"[k], **named),
        lambda: plot.imshow(np.eye(2 + k)) if k else plot,
        lambda: plot.contour(np.eye(2 + k)) if k else plot.plot(y),
        lambda: plot.bar(["a", "bc"[k % 2]], y) if k else plot.bar([0, 1], y),
        lambda: plot.hist(y, log=k == 1),
        lambda: plot.text(2 * k, 0.5, "some words"),
        lambda: plot.set_title("title") if k == 1 else plot.plot([0, 3 * k], y),
    ][kind]()


def assert_same_as_fresh(frames, limits):
    canvas = Canvas()
    for kind, k, scale in frames:
        plot = varied(Plot("", "x", "y", height=130, **limits), kind, k)
        fresh = pixels(plot, scale=scale)
        plot.canvas = canvas
        np.testing.assert_array_equal(pixels(plot, scale=scale), fresh)


@pytest.mark.parametrize("kind", range(10))
def test_a_legend_follows_its_artist(kind):
    assert_same_as_fresh([(kind, 0, 1), (kind, 1, 1)], {"xlim": (-1, 4), "ylim": (-1, 4)})


@settings(max_examples=12)
@given(
    st.lists(
        st.tuples(st.integers(0, 15), st.integers(0, 2), st.sampled_from([1, 1, 1.5])),
        min_size=3,
        max_size=4,
    ),
    st.sampled_from([{}, UNIT]),
)
def test_any_sequence_of_plots_gives_the_pixels_of_a_fresh_canvas(frames, limits):
    assert_same_as_fresh(frames, limits)


def test_the_background_serves_while_only_data_change():
    canvas, backgrounds = Canvas(), []
    for top in (1.1, 1.15, 1.2):
        plot = Plot(**UNIT).plot([0, 9], [top, top], label="K-SVD").text(top, 0.5, "moves")
        plot.canvas = canvas
        assert (pixels(plot) == ImageColor.getrgb(COLORS["K-SVD"])).all(axis=2).any()
        backgrounds.append(canvas.background)
    assert backgrounds[0] is backgrounds[2]


def test_a_failed_call_leaves_nothing_behind():
    good, bad = Plot(**UNIT).plot([0, 1]), Plot(**UNIT).plot([1, 0]).plot([1], [1, 2])
    before, bad.canvas = pixels(good), good.canvas
    with pytest.raises(ValueError, match="same first dimension"):
        bad.render(240)
    np.testing.assert_array_equal(pixels(good), before)


@pytest.mark.parametrize(
    "axes", [{"xscale": "log", "ylim": (9, 1)}, {"aspect": "equal", "ylim": (0, 30)}]
)
def test_places_in_the_image_match_the_data_at_any_scale(axes):
    plot = Plot("", "x", "y", xlim=(1, 9), **axes).plot(3, 4, "s", color="red", label="a")
    boxes = []
    for scale in (0.4, 1, 2.37):
        image = pixels(plot, 333, scale)
        left, top, width, height = box = plot.box()
        above_legend = image[: int((top + height) * len(image))]
        rows, columns = np.nonzero((above_legend == (255, 0, 0)).all(axis=2))
        place = np.multiply(plot.to_picture(3, 4), image.shape[1::-1])
        assert image.shape[1] == round(333 * scale)
        np.testing.assert_allclose((columns.mean() + 0.5, rows.mean() + 0.5), place, atol=1.6)
        np.testing.assert_allclose(plot.to_data(left + width, top), (9, axes["ylim"][1]))
        boxes.append(box)
    assert boxes[0] == boxes[1] == boxes[2]


def test_a_plot_keeps_its_own_data_and_a_copy_its_own_calls():
    values = np.array([0.2, 0.8])
    plot = Plot().plot(values).scatter(x=[0, 1], y=values)
    before = pixels(plot)
    values[:] = 5
    assert not np.array_equal(pixels(copy.copy(plot).semilogy([0.5], "o")), before)
    np.testing.assert_array_equal(pixels(plot), before)


@pytest.mark.parametrize(
    ("method", "args"),
    [
        ("hist", ([1, 2, 2],)),
        ("loglog", ([1, 10], [1, 100])),
        ("boxplot", ([1, 2, 3, 9],)),
        ("pcolormesh", (np.eye(3),)),
        ("hexbin", ([1, 2, 3], [5, 4, 6])),
        ("contourf", (np.eye(3),)),
        ("pie", ([1, 2],)),
    ],
)
def test_axes_methods_do_as_in_matplotlib(method, args):
    ours, theirs = drawn(getattr(Plot(), method)(*args)), Figure().add_subplot()
    getattr(theirs, method)(*args)
    assert (ours.axis(), ours.get_yscale()) == (theirs.axis(), theirs.get_yscale())
    assert list(map(type, ours.get_children())) == list(map(type, theirs.get_children()))


def test_a_students_legend_and_colour_replace_ours():
    plot = Plot(height=150).plot([0, 1], "r", label="OMP")
    assert len(pixels(plot)) > 150 and drawn(plot).lines[0].get_color() == (1, 0, 0, 1)
    assert len(pixels(plot.legend(["mine"]))) == 150
    assert [text.get_text() for text in drawn(plot).get_legend().texts] == ["mine"]


@pytest.mark.parametrize("name", ["twinx", "get_xlim", "inset_axes", "spines", "clear", "scater"])
def test_other_attributes_point_to_a_figure(name):
    with pytest.raises(AttributeError, match=f"no '{name}'.*Figure") as error:
        getattr(Plot(), name)
    assert ("did you mean 'scatter'" in str(error.value)) == (name == "scater")


@pytest.mark.parametrize(
    "plot",
    [
        Plot("", "a long label " * 4, "a long label " * 3).plot([0, 1], label="long words " * 5),
        Plot("", "x", "y").barh(["a long name", "b"], [1, 2]).text(2.1, 1, "outside"),
        Plot("", "two\nlines").plot([0, 1]).set_title("Title").tick_params(labelsize=20),
        Plot().plot([0, 1], label="a").legend(loc="upper left", bbox_to_anchor=(1, 1)),
    ],
)
def test_no_ink_reaches_the_edge(plot):
    for scale in (1, 3):
        image = pixels(plot, 300, scale)
        assert (image[[0, -1]] == 255).all() and (image[:, [0, -1]] == 255).all()


def test_a_plot_describes_itself():
    plot = Plot("", "Step", "Error").plot([1], label="OMP").plot([2], label="MP").plot([3])
    assert plot.describe() == "Plot of Error against Step: OMP, MP"
