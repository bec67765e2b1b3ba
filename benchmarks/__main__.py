"""Print the speed table: ``python -m benchmarks [--wide] [WORD ...]``."""

import argparse
import importlib
import sys
from pathlib import Path

from .harness import run


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("words", nargs="*", help="run only the rows that contain all these words")
    parser.add_argument("--wide", action="store_true", help="sweep small and large inputs instead")
    parser.add_argument("--seconds", type=float, default=4.0, help="time to spend on each row")
    args = parser.parse_args()

    print("| Work | Peer | Peer time | dictlab | Ratio | Target | Answers |")
    print("|---|---|--:|--:|--:|--:|---|")
    failed = False
    for path in sorted(Path(__file__).parent.glob("rows_*.py")):
        module = importlib.import_module(f"benchmarks.{path.stem}")
        for row in module.WIDE if args.wide else module.ROWS:
            if not all(word.lower() in row.work.lower() for word in args.words):
                continue
            try:
                timing = run(row, args.seconds)
            except AssertionError as error:
                print(f"| {row.work} | {row.peer} | | | | | No ratio: {error} |", flush=True)
                failed = True
                continue
            ratio = timing.theirs / timing.ours
            target = f"{row.target:g}x" + ("" if ratio >= row.target else " (short)")
            cells = [row.work, row.peer, duration(timing.theirs), duration(timing.ours)]
            print(
                "|", " | ".join([*cells, f"{ratio:.1f}x", target, timing.quality]), "|", flush=True
            )
    return failed


def duration(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 0.9995 else f"{1000 * seconds:.3g} ms"


if __name__ == "__main__":
    sys.exit(main())
