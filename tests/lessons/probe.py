"""Runs inside a lesson's kernel after Run All, and does what nbval cannot: moves the controls."""

import runpy
from pathlib import Path

import ipywidgets as widgets

from dictlab.course.checking import exercises_of
from dictlab.course.display.explorer import Explorer
from dictlab.course.own_images import ImagePicker


def positions(control):
    """The minimum, middle and maximum of a slider; every setting of a menu or check box."""
    if isinstance(control, widgets.Checkbox):
        return "value", [False, True]
    if isinstance(control, widgets.SelectionSlider):
        return "index", sorted({0, len(control.options) // 2, len(control.options) - 1})
    if hasattr(control, "options"):
        return "index", range(len(control.options))
    steps = round((control.max - control.min) / control.step)
    return "value", [control.min, control.min + steps // 2 * control.step, control.max]


def explorers(namespace):
    return [value for value in namespace["Out"].values() if isinstance(value, Explorer)]


def move_every_control(explorer):
    first = explorer.frame()
    for control in [*explorer.controls.values(), *explorer.lens]:
        if isinstance(control, ImagePicker):  # no scale to move along: see test_own_images.py
            continue
        trait, values = positions(control)
        start, frames = getattr(control, trait), set()
        for value in values:
            setattr(control, trait, value)
            assert explorer.error is None, f"{control.description} = {value}: {explorer.error!r}"
            frames.add(tuple(image for _, image, _ in explorer.frame()))
        assert len(frames) > 1, f"{control.description} changes no picture"
        setattr(control, trait, start)
    assert explorer.frame() == first, "the same settings gave another picture after Run All"


def probe(namespace, lesson):
    own = runpy.run_path(str(Path(__file__).with_name(f"lesson{lesson:02}.py")))
    assert explorers(namespace), "the lesson has no explorer"
    for explorer in explorers(namespace):
        move_every_control(explorer)
    for task in exercises_of(lesson).values():
        assert task.judge(namespace[task.name]).status == "unsolved", task.label
    own["claims"](namespace)
