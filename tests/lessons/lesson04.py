import numpy as np

import dictlab as dl


def one_step(E, w, steps):
    w = E @ E.T @ w / np.linalg.norm(E @ E.T @ w)
    return w, E.T @ w


WRONG = {
    "4.1": [([0.707, -0.707], "k-means"), ([1, 1], "not normalised")],
    "4.2": [(lambda E, w, steps: (E @ E.T @ w, w), "not normalised"), (one_step, "one step")],
}


def claims(lesson):
    assert lesson["after"] < lesson["before"]
    final = {name: states[-1].errors[-1] for name, states in lesson["history"].items()}
    assert max(final, key=final.get) == "raw patches"
    assert 42 <= np.mean(lesson["found"][False]) < np.mean(lesson["found"][True])

    def found(decibels, T, split):
        truth, signals = lesson["plant"](T, decibels, 0)
        W = dl.ksvd(signals, 50, sparsity=T, n_iter=80, split=split, rng=0).dictionary
        return np.sum(lesson["distances"](truth, W) < 0.01)

    assert found(20, 3, False) < found(20, 3, True) == 50
    assert found(10, 3, False) > 35
    assert max(found(0, 3, False), found(40, 8, False)) < 8
