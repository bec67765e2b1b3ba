"""One explorer in each of Jupyter's front ends. `.ci/colab` repeats it under Colab's versions."""

import os
import re
from typing import NamedTuple

import ipywidgets
import nbformat
import pytest
from browser import CHROMIUM, chromium, lab, redrawn
from nbformat.v4 import new_code_cell, new_notebook
from playwright.sync_api import expect

from dictlab.teaching.running import client_for

expect.set_options(timeout=60_000)
pytestmark = pytest.mark.skipif(
    not CHROMIUM and not os.environ.get("DICTLAB_NEED_BROWSER"),
    reason="neither Chromium nor Chrome is on the PATH",
)

CELL = """\
import numpy as np
from dictlab.course import Picture, choice, explore, slider

def view(gain, name):
    return Picture(gain * np.linspace(0, 1, 4096).reshape(64, 64), name, f"gain {gain:.2f}")

gain, name = slider("Gain", 0.0, 1.0, value=0.5), choice("Name", ["Haar", "DCT"])
explore(view, gain=gain, name=name, closeup=(0.5, 0.5, 16))"""


class FrontEnd(NamedTuple):
    """Where it shows a notebook, and JavaScript for what a student would do with its menus."""

    route: str
    ready: str
    run: str
    restart: str
    cells: str


NOTEBOOK = "window.jupyterapp?.shell.currentWidget"
LAB = FrontEnd(
    "lab/tree",
    f"{NOTEBOOK}?.sessionContext?.kernelDisplayStatus == 'idle'",
    "void jupyterapp.commands.execute('notebook:run-all-cells')",
    f"{NOTEBOOK}.sessionContext.restartKernel()",
    f"{NOTEBOOK}.content.widgets.map(cell => cell.model.type)",
)
FRONT_ENDS = {
    "JupyterLab": LAB,
    "Notebook": LAB._replace(route="notebooks"),
    "nbclassic": FrontEnd(
        "nbclassic/notebooks",
        "window.Jupyter?.notebook?.kernel?.widget_manager"
        " && Jupyter.notebook.kernel.is_connected()",
        # Its widget manager asks a new kernel two questions, and drops what is shown meanwhile.
        """async () => {
            const ask = () => new Promise(done => Jupyter.notebook.kernel.kernel_info(done));
            await ask().then(ask);
            Jupyter.notebook.execute_all_cells();
        }""",
        "new Promise(done => Jupyter.notebook.kernel.restart(() => done()))",
        "Jupyter.notebook.get_cells().map(cell => cell.cell_type)",
    ),
}


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    """A server with a notebook for each front end, stored as a lesson is: with no widget."""
    folder = tmp_path_factory.mktemp("course")
    kernel = {"name": "python3", "display_name": "Python 3"}
    notebook = new_notebook(cells=[new_code_cell(CELL)], metadata={"kernelspec": kernel})
    client_for(notebook, folder).execute()
    for output in notebook.cells[0].outputs:
        output.data.pop("application/vnd.jupyter.widget-view+json", None)
    for name in FRONT_ENDS:
        nbformat.write(notebook, folder / f"{name}.ipynb")
    with lab(folder, "--JupyterNotebookApp.expose_app_in_browser=True") as (_, address):
        yield address


def drag_by(page, handle, pixels):
    handle.hover()
    box = handle.bounding_box()
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] / 2 + pixels, box["y"] + box["height"] / 2, steps=5)
    page.mouse.up()


@pytest.mark.parametrize("name", FRONT_ENDS)
def test_an_explorer_from_stored_picture_to_kernel_restart(name, address):
    assert CHROMIUM, "DICTLAB_NEED_BROWSER is set, but there is no browser"
    if name != "nbclassic" and ipywidgets.__version__ == "7.7.1":
        pytest.skip("this release installs a JupyterLab extension that shows none of its widgets")
    front_end = FRONT_ENDS[name]
    with chromium(height=1200) as page:
        page.set_default_timeout(60_000)
        stills = page.locator("img[src^='data:image/png']:visible")
        hints = page.locator(".dictlab-hint:visible")
        explorers = page.locator(".dictlab-explorer:visible")
        picture, closeup = (explorers.locator("figure canvas").nth(k) for k in range(2))
        caption = explorers.locator("figcaption").first

        def expect_one_figure(*, live):
            expect(explorers).to_have_count(int(live))
            expect(stills).to_have_count(int(not live))
            expect(hints).to_have_count(int(not live))

        page.goto(re.sub(r"/lab/.*\?", f"/{front_end.route}/{name}.ipynb?", address))
        page.wait_for_function(f"Boolean({front_end.ready})")
        expect_one_figure(live=False)
        page.evaluate(front_end.run)
        expect(caption).to_have_text("gain 0.50")
        expect_one_figure(live=True)

        handle = explorers.locator(".noUi-handle, .ui-slider-handle")  # of ipywidgets 8, and of 7
        with redrawn(picture):
            drag_by(page, handle, 200)
        expect(caption).to_have_text("gain 1.00")

        box = explorers.locator(".widget-readout")
        box.fill("0.3")
        box.press("Tab")
        expect(caption).to_have_text("gain 0.30")
        expect(box).to_have_text("0.30")

        cells = page.evaluate(front_end.cells)
        explorers.locator("select").focus()
        page.keyboard.type("ddm")
        expect(explorers.locator("figure").first).to_contain_text("DCT")
        assert page.evaluate(front_end.cells) == cells

        with redrawn(closeup):
            drag_by(page, explorers.locator(".dictlab-lens"), 40)

        page.evaluate(front_end.restart)
        expect_one_figure(live=False)
