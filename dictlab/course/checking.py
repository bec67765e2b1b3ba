"""Check a student's answers, and the few tools that the checks are written with."""

from __future__ import annotations

import copy
import importlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from html import escape
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from .style import GREEN, GREY, VERMILION


class Mistake(Exception):
    """What is wrong with an answer, in words for the student."""


class Verdict(NamedTuple):
    """The outcome of one exercise."""

    status: Literal["pass", "fail", "unsolved"]
    message: str


@dataclass(frozen=True)
class Exercise:
    """A check. `name` is the variable or function that holds the answer in the notebook."""

    label: str
    name: str
    test: Callable[[Any], str | None]

    def judge(self, answer: Any) -> Verdict:
        """Run the check on `answer`. This never raises, whatever the answer does."""
        try:
            if answer is ...:
                raise NotImplementedError
            with np.errstate(all="ignore"):
                return Verdict("pass", self.test(answer) or "")
        except NotImplementedError:
            return Verdict("unsolved", "")
        except Mistake as mistake:
            return Verdict("fail", str(mistake))
        except Exception as error:
            return Verdict("fail", f"The check could not use your answer ({_named(error)}).")


def exercise(label: str) -> Callable[[Callable[[Any], str | None]], Exercise]:
    """Make a function the check of exercise `label`, such as "3.1".

    The function is named after the answer and takes it as its argument. It raises `Mistake`, or
    returns nothing or a remark for those who got it right.
    """
    return lambda test: Exercise(label, test.__name__, test)


def exercises_of(lesson: int) -> dict[str, Exercise]:
    """Return a lesson's exercises by label."""
    module = importlib.import_module(f"{__package__}.exercises.lesson{lesson:02}")
    return {item.label: item for item in vars(module).values() if isinstance(item, Exercise)}


def check(label: str, answer: Any) -> None:
    """Say whether `answer` solves exercise `label`, and if not, what is probably wrong."""
    from IPython.display import display

    try:
        task = exercises_of(int(str(label).partition(".")[0]))[str(label)]
    except (ValueError, KeyError, ModuleNotFoundError):
        raise ValueError(f"there is no exercise {label!r}; labels look like '3.1'") from None
    status, message = task.judge(answer)
    words, color = {
        "pass": ("✓ Exercise {} is right.", GREEN),
        "fail": ("✗ Exercise {} is not right yet.", VERMILION),
        "unsolved": ("○ Exercise {} is waiting for your answer.", GREY),
    }[status]
    words = words.format(label)
    style = f"border-left: 4px solid {color}; padding: 4px 10px"
    html = f'<div style="{style}"><b>{words}</b> {escape(message)}</div>'
    display({"text/html": html, "text/plain": f"{words} {message}".strip()}, raw=True)


def call(function: Any, *args: Any, **options: Any) -> Any:
    """Call a student's function on copies of the arguments, and return what it returns."""
    if not callable(function):
        raise Mistake("The answer should be a function: pass its name, without calling it.")
    copies = copy.deepcopy(args)
    try:
        result = function(*copies, **options)
    except NotImplementedError:
        raise
    except Exception as error:
        shown = ", ".join(map(_described, args))
        raise Mistake(f"Given {shown}, your function raised {_named(error)}.") from None
    if result is None:
        raise Mistake("Your function returns nothing. Is a return statement missing?")
    for before, after in zip(args, copies, strict=True):
        if isinstance(before, np.ndarray) and not np.array_equal(before, after, equal_nan=True):
            raise Mistake("Your function changes an array that it was given. Work on a copy.")
    return result


def numbers(
    result: Any, shape: tuple[int, ...] | None = None, what: str = "The result"
) -> np.ndarray:
    """Return a student's result as a finite float array, of the given shape if there is one."""
    try:
        array = np.asarray(result.toarray() if sparse.issparse(result) else result)
    except ValueError:
        array = np.array(None)
    if array.dtype.kind not in "buif":
        raise Mistake(f"{what} should be made of real numbers, not a {type(result).__name__}.")
    if shape is not None and array.shape != shape:
        wanted = f"have shape {shape}" if shape else "be a single number"
        turned = " Is it transposed?" if array.shape == shape[::-1] else ""
        raise Mistake(f"{what} should {wanted}, but has shape {array.shape}.{turned}")
    if not np.isfinite(array).all():
        raise Mistake(f"{what} contains NaN or infinity. Is something divided by zero?")
    return array.astype(float)


def parts(result: Any, *names: str) -> tuple[Any, ...]:
    """Return the values of a function that should return several."""
    if not isinstance(result, tuple | list) or len(result) != len(names):
        raise Mistake(f"Your function should return {len(names)} values: {', '.join(names)}.")
    return tuple(result)


def expect(
    result: Any,
    right: ArrayLike,
    otherwise: str,
    mistakes: Mapping[str, ArrayLike] | None = None,
    *,
    tolerance: float = 1e-6,
    what: str = "The result",
) -> None:
    """Raise `Mistake` unless `result` equals `right`, to a tolerance relative to its size.

    `mistakes` maps an explanation to the value that the mistake would give. If none fits, the
    student reads `otherwise`.
    """
    values = numbers(result, np.shape(right), what)

    def equals(target: ArrayLike) -> bool:
        allowed = tolerance * (np.abs(np.asarray(target, float)).max(initial=0) or 1)
        return np.shape(target) == values.shape and bool(np.all(np.abs(values - target) <= allowed))

    if not equals(right):
        explanations = (text for text, wrong in (mistakes or {}).items() if equals(wrong))
        raise Mistake(next(explanations, otherwise))


def _described(value: Any) -> str:
    return (
        f"an array of shape {value.shape}"
        if np.ndim(value) and hasattr(value, "shape")
        else repr(value)
    )


def _named(error: Exception) -> str:
    return f"{type(error).__name__}: {error}".rstrip(". ")
