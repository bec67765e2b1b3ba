import numpy as np


def ignoring_magnitude(W, V, budget):
    H = W.T @ V
    return np.where(np.sort(H, axis=None)[-budget] <= H, H, 0)


WRONG = {
    "1.1": [(1.69, "squared error"), (1.7, "in squares")],
    "1.2": [(ignoring_magnitude, "larger in magnitude"), (lambda W, V, b: W.T @ V, "budget of 24")],
}


def claims(lesson):
    flatness = np.abs(lesson["learned"].sum(axis=0)) / 8  # the cosine with a flat patch
    assert np.flatnonzero(flatness > 0.99).tolist() == [0]
    pile = lesson["scores"]["matches_test"]
    assert (np.argmax(list(pile.values()), axis=0)[1:] == list(pile).index("K-SVD")).all()
    matches, brick = (
        {label: values[3] for label, values in lesson["scores"][name].items()}
        for name in ("matches_test", "brick")
    )
    assert matches["K-SVD"] > matches["DCT + Haar"] + 2
    assert lesson["scores"]["brick"]["K-SVD"][-1] < lesson["scores"]["brick"]["DCT"][-1]
    assert all(0 < score["DCT + Haar"] - score["DCT"] < 1 for score in (matches, brick))
