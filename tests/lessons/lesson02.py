import numpy as np

import dictlab as dl

WRONG = {
    "2.1": [(10 / 18, "other step"), (5, "reciprocal")],
    "2.2": [
        (lambda W, V, H, steps: H * (W.T @ W @ H) / (W.T @ V), "upside down"),
        (lambda W, V, H, steps: H * (W.T @ V) / (W.T @ W @ H), "one step, whatever"),
    ],
}


def claims(lesson):
    needed, rises, learned = lesson["needed"], lesson["rises"], lesson["learned"]
    assert 0 < 3 * max(needed["BB"], needed["BB + Armijo"]) < needed["Fixed"]
    assert rises["BB + Armijo"] == rises["Fixed"] == 0
    assert np.all(np.diff([dl.sparseness(learned[r]) for r in sorted(learned)]) > 0)

    W, U = learned[48], lesson["signed"][:, :48]
    ratios = {}
    for name, face in lesson["people"].items():
        v = face.ravel()
        ratios[name] = np.linalg.norm(v - W @ dl.nnls(W, v)) / np.linalg.norm(v - U @ (U.T @ v))
    assert max(ratios["a training face"], ratios["a stranger"]) < 1.15
    assert ratios["a negative"] > 1.25

    W = np.array([[1, 19 / 21], [0, np.sqrt(1 - (19 / 21) ** 2)]])
    v = W @ [1.8, 0.6]
    for rule, rising in (("Fixed", True), ("BB + Armijo", False)):
        path = np.array(lesson["descend"](W, v, np.array([0.5, 2.5]), 30, rule, 1.2))
        assert (np.diff(np.linalg.norm(path @ W.T - v, axis=1)) > 1e-9).any() == rising
