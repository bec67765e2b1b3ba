"""What `show` and `table` put into a notebook."""

import io
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import matplotlib.pyplot as plt
import nbformat
import numpy as np
import pytest
from matplotlib.figure import Figure
from PIL import Image

from dictlab.course import Picture, Plot, Scoreboard, mosaic, show, table
from dictlab.course.display.figures import Drawing, as_panel
from dictlab.course.display.stills import display_still, still

EYE = np.eye(4)
SCORES = Scoreboard([["Method", "a < b"], ["<i>OMP", "1.5"]], "Title & more", "Below")


@pytest.fixture
def outputs(monkeypatch):
    bundles = []
    monkeypatch.setattr("IPython.display.display", lambda bundle, **_: bundles.append(bundle))
    return bundles


def test_a_still_fits_the_page():
    rows = [Picture(EYE, "a " * 90), mosaic(np.eye(16), labels=True)], [Plot("b", "x", "y")]
    sheet = np.asarray(still(*rows, width=500, heading="A long heading. " * 9).convert("L"))
    assert sheet.shape[1] == 500 and (sheet[:36, [0, -1]] == 255).all()


@pytest.mark.parametrize("scale", [0.4, 1.37, 4])
@pytest.mark.parametrize("panel", [mosaic(np.eye(16)), SCORES, Drawing(Figure((3, 2)))])
def test_scale_changes_the_size_and_not_the_shape(panel, scale):
    image = panel.render(333, scale)
    assert image.width == round(333 * scale)
    assert image.height == pytest.approx(panel.render(333).height * scale, abs=1 + scale / 2)


@pytest.mark.parametrize(("count", "columns", "scale"), [(7, 3, 1), (7, 7, 2.5), (250, 250, 4)])
def test_a_mosaics_rectangles_lie_on_its_tiles(count, columns, scale):
    greys = np.arange(count)
    panel = mosaic(np.tile(greys, (6, 1)), shape=(3, 2), columns=columns, limits=(0, 255))
    image, places = np.asarray(panel.render(300, scale)), panel.rectangles(300)
    x, y = ((places[:, :2] + places[:, 2:] / 2) * image.shape[1::-1]).astype(int).T
    np.testing.assert_array_equal(image[y, x], np.tile(greys, (3, 1)).T)
    assert panel.describe() == f"Mosaic of {count} atoms"


def test_tables_are_outputs_of_their_own_in_order(outputs):
    rows = [[Picture(EYE)], [Picture(EYE), SCORES, Picture(EYE)], [SCORES]]
    sizes = display_still(rows, 200, "")
    assert [size is None for size in sizes] == [False, True, False, True]
    for size, output in zip(sizes, outputs, strict=True):
        assert ("text/html" in output) == (size is None)
        assert size is None or Image.open(io.BytesIO(output["image/png"])).size == size


def test_a_scoreboard_is_html_that_can_be_read_aloud(outputs):
    show(SCORES)
    [output] = outputs
    html = ElementTree.fromstring(output["text/html"])
    assert html.attrib == {"class": "dictlab-scores"} and html.findtext("caption") == SCORES.title
    assert [cell.text for cell in html.findall("thead/tr/th[@scope='col']")] == SCORES.rows[0]
    assert html.findtext("tbody/tr/th[@scope='row']") == "<i>OMP"
    assert html.findtext("tfoot/tr/td") == "Below" and "<i>OMP | 1.5" in output["text/plain"]


def test_a_ragged_scoreboard_is_refused():
    with pytest.raises(ValueError, match=r"one length.*\[1, 2\]"):
        Scoreboard([["a", "b"], ["c"]])


def test_nbval_passes_over_scoreboards_and_compares_tables(outputs, tmp_path):
    cells = []
    for make in (lambda rows: show(Scoreboard(rows)), lambda rows: table(rows[0], rows[1:])):
        make([["Error"], ["1.51"]]), make([["Error"], ["1.52"]])
        stored = nbformat.v4.new_output("display_data", outputs.pop())
        source = f"display({outputs.pop()!r}, raw=True)"
        cells.append(nbformat.v4.new_code_cell(source, execution_count=1, outputs=[stored]))
    nbformat.write(nbformat.v4.new_notebook(cells=cells), tmp_path / "digits.ipynb")
    root = Path(__file__).parents[2]
    command = [sys.executable, "-m", "pytest", "-n0", "-v", "-c", "pyproject.toml"]
    command += ["-p", "no:cacheprovider", "--noconftest", tmp_path / "digits.ipynb"]
    report = subprocess.run(command, cwd=root, capture_output=True, text=True).stdout
    assert "Cell 0 PASSED" in report and "Cell 1 FAILED" in report, report


def test_a_pyplot_figure_is_shown_once_at_its_own_size_and_closed(outputs):
    plt.switch_backend("agg")
    figure, axes = plt.subplots(1, 2, figsize=(4, 2), dpi=100)
    axes[0].set(xlabel="A label that\nfalls off", ylabel="y")
    show(axes)
    assert not plt.fignum_exists(figure.number)
    image = np.asarray(Image.open(io.BytesIO(outputs[0]["image/png"])))
    assert 400 <= image.shape[1] < 450 and len(image) > 220 and (image[-1] == 255).all()


def test_only_figures_and_their_axes_become_drawings():
    figure = Figure()
    axes = figure.subfigures(1, 2)[0].add_subplot(xlabel="x", ylabel="y")
    assert as_panel(axes).figure is figure and as_panel(SCORES) is SCORES
    assert as_panel(figure).describe() == "Figure: y against x"
    apart = np.array([axes, Figure().add_subplot()])
    assert [as_panel(item) for item in (EYE, None, apart, apart[:0])] == [None] * 4
