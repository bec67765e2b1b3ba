import numpy as np

from dictlab.experiments import conclusions, thesis

WRONG = {
    "10.1": [(7, "beforehand")],
    "10.2": [(lambda V, W, H, p: np.sum((V - W @ H) ** 2) / 2 + p * H.sum(), "loophole")],
}


def claims(lesson):
    findings = lesson["findings"]
    for claim, finding in findings.items():
        assert finding.verdict != "fails", claim
        if not claim.startswith("TV"):  # all else that fails does so at 1 %
            assert np.all(finding.margins[:, -2:] > 0), claim
    for claim in ("K-SVD's approximation removes noise", "K-SVD's raw denoising beats NMF's"):
        assert np.all(findings[claim].margins[:, 0] < 0)
    assert np.abs(findings["TV beats K-SVD's raw denoising"].margins[:, -1]).max() < 0.03

    sparse, edges = lesson["sparse"], lesson["rival"].fit.dictionary
    dense, penalised = (conclusions.resemblance(sparse[p].fit.dictionary, edges) for p in (0, 0.2))
    assert penalised > dense + 0.2
    assert (
        thesis.approximate(sparse[2], lesson["clean"]).image.mean() < 0.7 * lesson["clean"].mean()
    )
