"""One move of a slider, beside the usual way of building such a widget."""

import contextlib
import io
import itertools

import numpy as np

import dictlab

from .harness import Race, Row


def race() -> Race:
    """Add noise to 512x512 pixels, code with 6 atoms, score by SSIM, and redraw three panels."""
    import ipywidgets
    import matplotlib.pyplot as plt
    from skimage.metrics import structural_similarity
    from sklearn.linear_model import orthogonal_mp_gram

    from dictlab.course import Picture, explore, slider

    plt.switch_backend("agg")
    clean, atoms = dictlab.sample_image("camera"), dictlab.dct_dictionary(8, 256)
    gram, scores = atoms.T @ atoms, {}

    def view(sigma: float) -> list[Picture]:
        noisy = dictlab.add_gaussian_noise(clean, sigma, rng=0)
        codes = dictlab.omp(atoms, dictlab.extract_patches(noisy), sparsity=6)
        rebuilt = dictlab.assemble_patches(atoms @ codes, clean.shape)
        scores["ours"] = dictlab.ssim(clean, rebuilt)
        return [Picture(clean), Picture(noisy), Picture(rebuilt, f"SSIM {scores['ours']:.3f}")]

    def usual(sigma: float) -> None:
        noisy = clean + sigma * np.random.default_rng(0).standard_normal(clean.shape)
        patches = noisy.reshape(64, 8, 64, 8).swapaxes(1, 2).reshape(-1, 64).T
        codes = orthogonal_mp_gram(gram, atoms.T @ patches, n_nonzero_coefs=6)
        rebuilt = (atoms @ codes).T.reshape(64, 64, 8, 8).swapaxes(1, 2).reshape(clean.shape)
        scores["theirs"] = structural_similarity(
            clean, rebuilt, data_range=1, gaussian_weights=True, use_sample_covariance=False
        )
        figure, axes = plt.subplots(1, 3, figsize=(12, 4))
        for panel, image in zip(axes, (clean, noisy, rebuilt), strict=True):
            panel.imshow(image, cmap="gray", vmin=0, vmax=1)
        axes[2].set_title(f"SSIM {scores['theirs']:.3f}")
        figure.savefig(io.BytesIO(), format="png", bbox_inches="tight")  # as Jupyter shows it
        plt.close(figure)

    ours, theirs = slider("σ", 0.0, 0.3), slider("σ", 0.0, 0.3)
    explore(view, sigma=ours)
    quiet = contextlib.redirect_stdout(io.StringIO())  # the peer clears a terminal's line
    with quiet:
        ipywidgets.interactive(usual, sigma=theirs)
    our_values, their_values = itertools.tee(itertools.cycle([0.1, 0.11]))

    def move_theirs() -> None:
        with quiet:
            theirs.value = next(their_values)

    def judge(*_: None) -> str:
        assert abs(scores["ours"] - scores["theirs"]) < 1e-6, "the pictures differ"
        return "the same SSIM"

    return Race(lambda: setattr(ours, "value", next(our_values)), move_theirs, judge)


PEER = "`interact`, scikit-learn, pyplot"
ROWS = [Row("Slider move: 512x512, noise, OMP, SSIM, redraw", PEER, 20, race)]
WIDE: list[Row] = []
