"""Explorers under a mouse, a finger and a keyboard, in JupyterLab at 1280 x 720."""

import ast
import io
import os

import nbformat
import numpy as np
import pytest
from browser import CHROMIUM, chromium, command, go_to_cell, lab, open_lesson
from PIL import Image
from playwright.sync_api import expect

expect.set_options(timeout=60_000)
pytestmark = pytest.mark.skipif(
    not CHROMIUM and not os.environ.get("DICTLAB_NEED_BROWSER"),
    reason="neither Chromium nor Chrome is on the PATH",
)

SETUP = """
import time
import numpy as np
from dictlab.course import *
ramp = np.arange(10_000).reshape(100, 100) / 10_000
calls = []
"""
CELLS = {
    "closeup": """
        explore(lambda: calls.append(1) or 3 * [Picture(ramp, "Ramp", "score")], closeup=(0, 0, 20))
    """,
    "point": """
        explore(
            lambda corner, k, x: [
                Picture(ramp, "", f"at {corner}"),
                mosaic(np.eye(16), "", f"atom {k}"),
                Plot("", "x", "y", f"x = {x}", xlim=(0, 10)),
            ],
            corner=point("Patch", (0, 0), side=10, step=10),
            k=point("Atom", 0, on=1),
            x=point("Place", 1, on=2, step=1),
        )
    """,
    "brush": """
        explore(lambda mask: Picture(ramp, "", f"{mask.sum()}."), mask=brush("Paint", ramp.shape))
    """,
    "large": """
        explore(
            lambda mask: Picture(np.tile(np.linspace(0, 1, 2000), (1000, 1))),
            mask=brush("Paint", (1000, 2000)),
            closeup=(0.5, 0.5, 20),
        )
    """,
    "wipe": "explore(lambda: Wipe(0 * ramp, 0 * ramp + 1))",
    "typing": """
        explore(
            lambda sigma, p, n: Picture(ramp, "", f"{sigma:.2f} {p:.2f} {n}"),
            sigma=slider("Sigma", 0.0, 0.3, 0.01, value=0.1),
            p=slider("Share", 0.0, 1.0, 0.01, value=0.68, format=".0%"),
            n=slider("Listed", [1, 2, 5, 10]),
        )
    """,
    "slow": """
        explore(lambda t: time.sleep(t) or Picture(ramp, "", f"{t} s"), t=slider("Wait", [0, 600]))
    """,
    "text": """
        explore(
            lambda fail: print("<u>", fail) or 1 / (not fail) and [
                Picture(ramp, "<img src=x>", "<b>a & b</b>"),
                Scoreboard([["<i>Method", "dB"], ["TV", "31.2"]]),
            ],
            fail=toggle("Fail"),
        )
    """,
}


class Session:
    """A page with the notebook open."""

    def __init__(self, page):
        self.page = page
        self.cell = page.locator(".jp-Cell.jp-mod-active")
        self.explorer = self.cell.locator(".dictlab-explorer")
        self.captions = self.explorer.locator("figcaption")

    def run(self, name):
        go_to_cell(self.page, f"# {name}\n")
        command(self.page, "notebook:run-cell")
        expect(self.explorer.locator("canvas").first).to_be_visible()
        expect(self.cell.locator(".dictlab-hint")).to_be_hidden()
        self.explorer.evaluate("explorer => explorer.scrollIntoView({block: 'center'})")

    def ask(self, expression):
        """Return the value of an expression in the kernel, where `it` is the last explorer."""
        script = """async it => {
            const kernel = jupyterapp.shell.currentWidget.sessionContext.session.kernel;
            const request = {code: "", silent: true, user_expressions: {it}};
            return (await kernel.requestExecute(request).done).content.user_expressions.it;
        }"""
        return ast.literal_eval(self.page.evaluate(script, expression)["data"]["text/plain"])

    def at(self, panel, x, y):
        """Return the place on the screen that lies at these shares of a panel."""
        stage = self.explorer.locator(".dictlab-picture, .dictlab-bitmap").nth(panel)
        stage.hover(trial=True)  # waits until it holds still
        box = stage.bounding_box()
        return box["x"] + x * box["width"], box["y"] + y * box["height"]

    def mouse(self, start, end):
        self.page.mouse.move(*start)
        self.page.mouse.down()
        self.page.mouse.move(*end, steps=8)
        self.page.mouse.up()

    def finger(self, start, end):
        screen = self.page.context.new_cdp_session(self.page)
        for step, (x, y) in enumerate(np.linspace(start, end, 9).tolist()):
            event = {"type": "touchMove" if step else "touchStart"}
            screen.send("Input.dispatchTouchEvent", event | {"touchPoints": [{"x": x, "y": y}]})
        screen.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
        screen.detach()

    def expect_shade(self, panel, x, y, shade):
        """Wait until a picture has this grey level at these shares of its width and height."""
        script = """([canvas, x, y, shade]) => 1 >= Math.abs(shade - canvas.getContext("2d")
            .getImageData(x * canvas.width, y * canvas.height, 1, 1).data[0])"""
        canvas = self.explorer.get_by_role("img").nth(panel).element_handle()
        self.page.wait_for_function(script, arg=[canvas, x, y, shade], timeout=30_000)


@pytest.fixture(scope="module")
def session(tmp_path_factory):
    assert CHROMIUM, "DICTLAB_NEED_BROWSER is set, but there is no browser"
    folder = tmp_path_factory.mktemp("course")
    sources = [SETUP, *(f"# {name}\n(it := {code.strip()})" for name, code in CELLS.items())]
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, sources)))
    notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}
    nbformat.write(notebook, folder / "touch.ipynb")
    with lab(folder) as (_, address), chromium(height=720) as page:
        open_lesson(page, address, "touch.ipynb")
        command(page, "notebook:run-cell")
        yield Session(page)


@pytest.mark.parametrize("hand", ["mouse", "finger"])
def test_the_closeup_is_dragged_and_resized_while_the_kernel_is_busy(session, hand):
    session.run("closeup")
    drag, at, calls = getattr(session, hand), session.at, session.ask("len(calls)")
    session.page.evaluate("""() => void jupyterapp.shell.currentWidget.sessionContext.session.kernel
        .requestExecute({code: "while len(calls) < 1e9: time.sleep(0.01)", silent: true})""")
    drag(at(0, 0.1, 0.1), at(0, 0.4, 0.6))
    session.expect_shade(4, 0, 0, 255 * 0.5030)
    drag(at(2, 0.5, 0.7), at(2, 0.7, 0.9))
    session.expect_shade(3, 0.999, 0.999, 255 * 0.8969)
    command(session.page, "notebook:interrupt-kernel")
    session.page.wait_for_function(
        "jupyterapp.shell.currentWidget.sessionContext.kernelDisplayStatus == 'idle'"
    )
    assert session.ask("len(calls)") == calls
    assert session.ask("it.closeup") == pytest.approx((30 / 60, 50 / 60, 40))


def test_a_tiny_closeup_can_be_dragged_on_a_picture_that_takes_paint(session):
    session.run("large")
    session.mouse(session.at(0, 0.5, 0.5), session.at(0, 0.25, 0.5))
    session.expect_shade(1, 0.5, 0.5, 255 * 0.25)
    assert session.ask("it.closeup[2], int(it.controls['mask'].value.sum())") == (20, 0)


def test_the_closeup_follows_keys_and_python_and_a_pixel_tells_its_value(session):
    session.run("closeup")
    session.page.mouse.move(*session.at(1, 0.785, 0.425))
    expect(session.explorer.locator(".dictlab-value").nth(1)).to_have_text("[42, 78]  0.428")
    session.explorer.get_by_label("The close-up.").first.focus()
    for _ in range(4):
        session.page.keyboard.press("ArrowDown")
    session.expect_shade(3, 0, 0, 255 * 0.12)
    session.ask("setattr(it, 'closeup', (1, 1, 10)) or 0")
    session.expect_shade(3, 0, 0, 255 * 0.909)


def test_an_explorer_fits_a_small_window_and_grows_with_a_large_one(session):
    session.run("closeup")
    expect(session.explorer).to_be_in_viewport(ratio=0.99)
    session.page.set_viewport_size({"width": 1920, "height": 1200})
    picture = session.explorer.get_by_role("img").first.element_handle()
    try:
        session.page.wait_for_function("picture => picture.clientWidth > 400", arg=picture)
    finally:
        session.page.set_viewport_size({"width": 1280, "height": 720})


@pytest.mark.parametrize("hand", ["mouse", "finger"])
def test_a_point_is_dragged_on_a_picture_a_mosaic_and_a_plot(session, hand):
    session.run("point")
    drag, at = getattr(session, hand), session.at
    left, _, width, _ = session.ask("it.rows[0][2].box()")
    drag(at(0, 0.5, 0.5), at(0, 0.75, 0.25))
    drag(at(1, 0.9, 0.9), at(1, 0.9, 0.9))
    drag(at(2, 0.5, 0.5), at(2, left + 0.8 * width, 0.5))
    expect(session.captions).to_have_text(["at (20, 70)", "atom 15", "x = 8"])


def test_a_point_follows_the_arrow_keys(session):
    session.run("point")
    for label in ("Patch", "Atom", "Place"):
        session.explorer.get_by_label(f"{label}. Arrow keys").focus()
        for key in ("ArrowRight", "ArrowRight", "ArrowDown"):
            session.page.keyboard.press(key)
    expect(session.captions).to_have_text(["at (10, 20)", "atom 6", "x = 3"])


@pytest.mark.parametrize("hand", ["mouse", "finger"])
def test_a_brush_paints_erases_and_clears(session, hand):
    session.run("brush")
    drag, at = getattr(session, hand), session.at
    drag(at(0, 0.205, 0.305), at(0, 0.805, 0.305))
    expect(session.captions).to_have_text("185.")  # 61 x 3, and a tip at each end
    assert session.ask("bool(it.controls['mask'].value[29:32, 20:81].all())")
    session.explorer.get_by_role("button", name="Erase").click()
    drag(at(0, 0.505, 0.1), at(0, 0.505, 0.9))
    expect(session.captions).to_have_text("176.")
    for name, count in [("Clear", "0."), ("Undo", "176.")]:
        session.explorer.get_by_role("button", name=name).click()
        expect(session.captions).to_have_text(count)


def test_a_brush_paints_by_keyboard(session):
    session.run("brush")
    session.explorer.get_by_label("Paint. Arrow keys").focus()
    session.page.keyboard.press("Shift+ArrowRight")
    expect(session.captions).to_have_text("11.")


@pytest.mark.parametrize("hand", ["mouse", "finger"])
def test_a_wipe_is_dragged_and_follows_keys(session, hand):
    session.run("wipe")
    session.expect_shade(0, 0.7, 0.5, 255)
    getattr(session, hand)(session.at(0, 0.5, 0.5), session.at(0, 0.8, 0.5))
    session.expect_shade(0, 0.7, 0.5, 0)
    session.explorer.get_by_role("slider").press("Home")
    session.expect_shade(0, 0.05, 0.5, 255)


def test_what_is_typed_is_what_is_shown(session):
    session.run("typing")
    boxes = session.explorer.locator(".widget-readout")
    for box, text, key, reads, shown in [
        (0, "0.30", "Tab", "0.30", "0.30 0.68 1"),
        (1, "50%", "Enter", "50%", "0.30 0.50 1"),
        (0, "0,15", None, "0.15", "0.15 0.50 1"),
        (2, "9", "Tab", "10", "0.15 0.50 10"),
        (2, "2", "Escape", "10", "0.15 0.50 10"),
        (2, "lots", "Enter", "10", "0.15 0.50 10"),
    ]:
        boxes.nth(box).click()
        session.page.keyboard.type(text)
        session.page.keyboard.press(key) if key else session.captions.click()
        expect(session.captions).to_have_text(shown)
        expect(boxes.nth(box)).to_have_text(reads)
    expect(session.explorer.get_by_role("alert")).to_have_text("Listed has no setting “lots”")
    for text in ("2", "5"):  # with no click between
        session.page.keyboard.type(f"{text}\n")
        expect(session.captions).to_have_text(f"0.15 0.50 {text}")


def test_a_slow_view_shows_work_and_an_interrupt_takes_the_slider_back(session):
    session.run("slow")
    session.explorer.get_by_role("slider").press("ArrowRight")
    expect(session.explorer.get_by_role("status")).to_have_text("Working…")
    command(session.page, "notebook:interrupt-kernel")
    expect(session.explorer.get_by_role("alert")).to_contain_text("Interrupted")
    expect(session.explorer.locator(".widget-readout")).to_have_text("0")
    expect(session.explorer.get_by_role("status")).to_be_empty()
    expect(session.captions).to_have_text("0 s")


def test_text_stays_text_and_all_can_be_read_aloud_and_saved(session):
    session.run("text")
    expect(session.captions.first).to_have_text("<b>a & b</b>")
    expect(session.explorer.get_by_role("img")).to_have_accessible_name(
        "<img src=x>: Grey picture of 100 × 100 pixels"
    )
    expect(session.cell.get_by_role("columnheader")).to_have_text(["<i>Method", "dB"])
    with session.page.expect_download() as download:
        session.explorer.get_by_label("Save the figure as PNG").click()
    assert Image.open(io.BytesIO(download.value.path().read_bytes())).width == 1680
    session.explorer.get_by_role("checkbox").check()
    expect(session.explorer.get_by_role("alert")).to_contain_text("ZeroDivisionError")
    expect(session.cell.locator("pre:visible")).to_have_text("<u> True")


def test_a_kernel_that_was_shut_down_leaves_the_still(session):
    session.run("typing")
    context = "jupyterapp.shell.currentWidget.sessionContext"
    session.page.evaluate(f"() => {context}.shutdown()")
    try:
        session.explorer.get_by_role("slider").first.press("ArrowRight")
        expect(session.explorer).to_be_hidden()
        expect(session.cell.locator("img")).to_be_visible()
    finally:
        session.page.evaluate(f"async () => void await {context}.changeKernel({{name: 'python3'}})")
        go_to_cell(session.page, "import time")
        command(session.page, "notebook:run-cell")
