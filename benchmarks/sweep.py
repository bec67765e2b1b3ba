"""Try every restorer on every kind of picture, with every kind of damage that it is meant for.

    python -m benchmarks.sweep [--side 192] [--seed 0] [--only WORDS]

The pictures, the damages and the bar to clear are in `tests/sweep`. The table gives the margin
over that bar, and the exit status is 1 if it is missed anywhere. The run takes a few minutes.
"""

import argparse

import numpy as np

from tests.sweep.pictures import PICTURES
from tests.sweep.trials import TRIALS, margin

from .quality_gaussian import print_header, print_row


def main() -> None:
    parser = argparse.ArgumentParser(description="Try the restorers on all kinds of picture.")
    parser.add_argument("--side", type=int, default=192, help="of the pictures, in pixels")
    parser.add_argument("--seed", type=int, default=0, help="chooses the pictures and the damage")
    parser.add_argument("--only", default="", help="run the rows whose names contain this")
    options = parser.parse_args()

    print_header("Margin, dB", ["Median", "Least", "On", "Missed"])
    misses = 0
    for name, trial in TRIALS.items():
        if options.only in name:
            margins = {kind: margin(trial, kind, options.side, options.seed) for kind in PICTURES}
            worst = min(margins, key=margins.__getitem__)
            missed = sum(value <= 0 for value in margins.values())
            print_row(name, [np.median(list(margins.values())), margins[worst], worst, missed])
            misses += missed
    raise SystemExit(misses > 0)


if __name__ == "__main__":
    main()
