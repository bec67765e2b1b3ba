import numpy as np

import dictlab as dl
from dictlab.experiments.wohlberg_tables import COLUMNS, Case

WRONG = {
    "12.1": [(0, "smaller weight"), (20, "Square it")],
    "12.2": [
        (dl.nearest_atoms, "means are still in"),
        (lambda P, v, r: dl.nearest_atoms(P - P.mean(axis=0), v - v.mean(), r), "reversed"),
    ],
}


def claims(lesson):
    errors, trial, busy = lesson["errors"], lesson["trial"], lesson["busiest"][:40]
    assert errors["Itself included"] > 0.9 * errors["Noisy"] > 2.5 * errors["Itself left out"]
    signals, subsets = trial.noisy[:, busy], lesson["nearest"][:, busy]
    own = dl.bpdn(lesson["pool"], signals, penalty=20, subsets=subsets)
    assert own.nnz < dl.bpdn(lesson["atoms"], signals, penalty=20).nnz

    kept, removed = lesson["both"].values()
    assert np.all(np.diff(np.nanmin(kept[Case("Standard", 10, 8, "KSVD test")].by_penalty, 1)) > 0)
    for method in ("NN test", "NN train (nrm)"):
        assert kept[Case("Standard", 5, 5, method)].known_noise.min() > 1485 / 2
    for column in COLUMNS:
        before, after = (
            np.array(
                [run[Case("Standard", *column, m)].known_noise.min() for m in lesson["methods"]]
            )
            for run in (kept, removed)
        )
        assert after.max() < min(7 / 6 * after.min(), before.min())
