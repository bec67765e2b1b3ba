"""Time dictlab beside a peer, and check both answers before believing either time."""

import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


@dataclass
class Race:
    """Two ways to do the same work, with their inputs already prepared."""

    ours: Callable[[], Any]
    theirs: Callable[[], Any]
    # Takes (our answer, their answer). Raises AssertionError unless both are right and ours is at
    # least as good; returns a few words on their quality for the table.
    judge: Callable[[Any, Any], str]


@dataclass
class Row:
    """One line of the table."""

    work: str
    peer: str
    target: float  # the least acceptable ratio of the peer's time to ours
    prepare: Callable[[], Race]  # imports the peer and builds the inputs; not timed


@dataclass
class Timing:
    """Median seconds for each contender, and the judge's words."""

    ours: float
    theirs: float
    quality: str


def run(row: Row, seconds: float = 4.0) -> Timing:
    """Alternate the contenders for about `seconds`, and at least three rounds unless very slow."""
    race = row.prepare()
    quality = race.judge(race.ours(), race.theirs())  # also compiles and warms the caches
    ours: list[float] = []
    theirs: list[float] = []
    start = time.perf_counter()
    while time.perf_counter() - start < seconds * (1 if len(ours) >= 3 else 8):
        ours.append(_time(race.ours))
        theirs.append(_time(race.theirs))
    return Timing(statistics.median(ours), statistics.median(theirs), quality)


def _time(contender: Callable[[], Any]) -> float:
    """Return the mean time of as many calls as fit in a tenth of a second."""
    time.sleep(0.15)  # the threads of the last contender spin for a moment after it returns
    calls, start = 0, time.perf_counter()
    while (elapsed := time.perf_counter() - start) < 0.1:
        contender()
        calls += 1
    return elapsed / calls
