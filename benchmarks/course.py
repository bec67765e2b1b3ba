"""Time each lesson and each slider in real JupyterLab: ``python -m benchmarks.course [NN ...]``."""

import argparse
import json
import statistics
import tempfile
import time
from pathlib import Path

from playwright.sync_api import Locator, Page

from dictlab.teaching.handouts import masters
from tests.browser import chromium, command, lab, open_lesson

# Runs in the lesson's kernel. For each explorer: the median seconds per move of its slowest
# slider or point.
IN_KERNEL = """
import json, resource, statistics, time
from dictlab.course.display.explorer import Explorer
from dictlab.course.display.touch import Point

def _seconds(control):
    trait = "index" if hasattr(control, "options") else "value"
    start = getattr(control, trait)
    if isinstance(control, Point):
        other = control.places.beside(start, 1, 0)
    else:
        low, step = (0, 1) if trait == "index" else (control.min, control.step)
        other = start - step if start > low else start + step
    times = []
    for value in 3 * [other, start]:
        began = time.perf_counter()
        setattr(control, trait, value)
        times.append(time.perf_counter() - began)
    return statistics.median(times)

_report = [
    (each.live, max(map(_seconds, moving), default=0))
    for each in Out.values() if isinstance(each, Explorer)
    for moving in [
        [c for c in each.controls.values() if c.has_trait("readout") or isinstance(c, Point)]
    ]
]
_report = json.dumps([resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024, _report])
"""
ASK_KERNEL = """async code => {
    const kernel = jupyterapp.shell.currentWidget.sessionContext.session.kernel;
    const reply = await kernel.requestExecute({code, user_expressions: {it: "_report"}}).done;
    return reply.content.user_expressions.it.data["text/plain"].slice(1, -1);
}"""
# Milliseconds from a key on a handle until the animation frame after the new panels are drawn.
PRESS = """(handle, key) => new Promise(resolve => {
    const explorer = handle.closest(".dictlab-explorer"), start = performance.now();
    let last = null, timer = setTimeout(finish, 5000);
    function finish() { explorer.removeEventListener("dictlab-drawn", drawn); resolve(last); }
    function drawn() {
        requestAnimationFrame(() => last = performance.now() - start);
        clearTimeout(timer);
        timer = setTimeout(finish, 150);
    }
    explorer.addEventListener("dictlab-drawn", drawn);
    handle.dispatchEvent(new KeyboardEvent("keydown", {key, bubbles: true}));
})"""


def browser_milliseconds(explorer: Locator) -> float:
    """Return the median time from a move to the new picture, for the slowest slider or point."""
    medians = []
    for handle in explorer.locator(".noUi-handle, .dictlab-point").all():
        handle.scroll_into_view_if_needed()
        keys = ["ArrowRight", "ArrowLeft"]
        if (handle.get_attribute("aria-valuenow") or "") == handle.get_attribute("aria-valuemax"):
            keys.reverse()
        medians.append(statistics.median(handle.evaluate(PRESS, key) or 5000 for key in 3 * keys))
    return max(medians)


def measure(page: Page, name: str, shots: Path | None) -> float:
    """Run the open lesson, print its row, and return its seconds."""
    start = time.perf_counter()
    command(page, "notebook:run-all-cells")
    seconds = time.perf_counter() - start
    megabytes, moves = json.loads(page.evaluate(ASK_KERNEL, IN_KERNEL))
    explorers = page.locator(".dictlab-explorer:has(figure)").all()
    cells = [
        f"{1000 * kernel:.0f} / {browser_milliseconds(explorer):.0f}{'' if live else ' (release)'}"
        for explorer, (live, kernel) in zip(explorers, moves, strict=True)
        if kernel
    ]
    print(f"| {name[:2]} | {seconds:.1f} s | {megabytes:.0f} MB | {', '.join(cells)} |", flush=True)
    for number, explorer in enumerate(explorers if shots else ()):
        explorer.screenshot(path=shots / f"{name[:2]}_{number}.png")
    command(page, "docmanager:save")
    page.evaluate("() => jupyterapp.shell.currentWidget.sessionContext.shutdown()")
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.course", description=__doc__)
    parser.add_argument("lessons", nargs="*", metavar="NN", help="by default, all")
    parser.add_argument("--shots", type=Path, metavar="DIR", help="save a picture of each explorer")
    args = parser.parse_args()
    names = [path.name for path in masters() if not args.lessons or path.name[:2] in args.lessons]
    print("| Lesson | Run All | Memory | A move, in ms: kernel / Chromium |\n|---|--:|--:|---|")
    total = 0.0
    with tempfile.TemporaryDirectory() as folder, lab(folder) as (_, address), chromium() as page:
        for name in names:
            open_lesson(page, address, name)
            total += measure(page, name, args.shots)
    print(f"| All | {total:.0f} s | | |")


if __name__ == "__main__":
    main()
