"""Panels saved as PNG, PDF and SVG, and drawn on a student's own axes."""

import io
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from dictlab.course import Picture, Plot, Scoreboard, mosaic
from dictlab.course.display.figures import Drawing
from dictlab.course.display.saving import figure_bytes, save_figure

SVG = "{http://www.w3.org/2000/svg}"
AWKWARD = r"$5 < $\x & y"


def plot():
    return Plot(AWKWARD, "Step", "Error", "A caption").plot([0, 1], label="OMP")


def words(svg):
    return {element.text for element in ElementTree.fromstring(svg).iter(f"{SVG}text")}


def test_a_png_has_the_width_asked_for_and_one_layout(tmp_path):
    rows = [plot(), mosaic(np.eye(4)), Picture(np.eye(4))], [Scoreboard([["a"], ["b"]])]
    shapes = []
    for width in (None, 100, 1001):
        save_figure(tmp_path / "figure.PNG", *rows, width=width, heading="Above")
        with Image.open(tmp_path / "figure.PNG") as image:
            assert image.width == (width or 1680)
            shapes.append(image.height / image.width)
    np.testing.assert_allclose(shapes, shapes[0], atol=0.02)


def test_a_png_keeps_every_colour_and_smooths_no_pixel(tmp_path):
    colors = np.random.default_rng(0).integers(0, 256, (20, 20, 3))
    Picture(colors, limits=(0, 255)).save(tmp_path / "picture.png", width=840)
    with Image.open(tmp_path / "picture.png") as image:
        inside_the_edge = np.asarray(image)[1:-1, 1:-1]
    np.testing.assert_array_equal(inside_the_edge, colors.repeat(42, 0).repeat(42, 1)[1:-1, 1:-1])


def test_plots_and_tables_are_vectors_and_their_text_stays_text():
    rows = [[plot(), Scoreboard([["$a$"], ["1.5"]])]]
    svg, pdf = (figure_bytes(rows, format, heading="$1 or $2") for format in ("svg", "pdf"))
    assert {AWKWARD, "Step", "OMP", "A caption", "$a$", "1.5", "$1 or $2"} <= words(svg)
    assert b"<image" not in svg and pdf.startswith(b"%PDF") and b"/Subtype /Image" not in pdf
    assert figure_bytes(rows, "svg", heading="$1 or $2") == svg


def test_a_lone_figure_stays_vectors_under_its_heading():
    figure = Figure()
    figure.add_subplot(xlabel="Mine").plot([0, 1])
    svg = figure_bytes([[Drawing(figure)]], "svg", heading=AWKWARD)
    assert {"Mine", AWKWARD} <= words(svg) and b"<image" not in svg and not figure.texts


def test_saving_leaves_a_shown_plot_as_it_was():
    shown = plot()
    shown.render(300)
    box = shown.box()
    assert Image.open(io.BytesIO(figure_bytes([[shown]], "png", 400))).width == 400
    assert shown.box() == box


def test_a_mosaic_is_drawn_on_a_students_axes():
    figure = Figure((6, 2))
    other, axes = figure.subplots(1, 2)
    mosaic(np.tile([0, 100, 200], (4, 1)), limits=(0, 255), marks={1: "red"}).draw(axes)
    surface = FigureCanvasAgg(figure)
    surface.draw()
    image = np.asarray(surface.buffer_rgba())[::-1]
    centres = [tile.get_window_extent().get_points().mean(axis=0) for tile in axes.images]
    greys = [image[int(y), int(x), 0] for x, y in centres]
    np.testing.assert_allclose(greys, [0, 100, 200], atol=1)
    assert all(axes.bbox.contains(*centre) for centre in centres) and not other.has_data()


@pytest.mark.parametrize(
    ("name", "panels", "width", "message"),
    [
        ("old.jpg", [plot()], None, r"\.png, \.pdf or \.svg, got 'old.jpg'"),
        ("old.png", [plot()], 10_001, "100 to 10,000"),
        ("old.png", [plot()], 500.5, "whole pixels"),
        ("old.png", [[Picture(np.eye(2))]] * 2, 10_000, "smaller width"),
        ("old.pdf", [Plot().plot([1], [1, 2])], None, "same first dimension"),
        ("old.svg", [], None, "no panels"),
    ],
)
def test_a_failure_is_explained_and_spares_the_old_file(tmp_path, name, panels, width, message):
    (tmp_path / name).write_text("old")
    with pytest.raises(ValueError, match=message):
        save_figure(tmp_path / name, *panels, width=width)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
