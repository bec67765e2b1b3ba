import multiprocessing
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csc_array
from sklearn.linear_model import orthogonal_mp

from dictlab import dct_dictionary, extract_patches, omp, sample_image

problems = st.tuples(
    st.integers(0, 999), st.integers(1, 20), st.integers(1, 40), st.integers(1, 30)
)


def problem(seed=0, n=24, n_atoms=50, m=300):
    rng = np.random.default_rng(seed)
    dictionary = rng.standard_normal((n, n_atoms))
    return dictionary / np.linalg.norm(dictionary, axis=0), rng.standard_normal((n, m))


def coded(seed):
    return omp(*problem(seed, m=3000), sparsity=5).toarray()


@pytest.mark.parametrize("sparsity", [1, 6, 20])
def test_count_rule_gives_scikit_learns_codes(sparsity):
    W, V = problem()
    codes = omp(W, V, sparsity=sparsity)
    assert isinstance(codes, csc_array) and codes.has_canonical_format
    assert_allclose(codes.toarray(), orthogonal_mp(W, V, n_nonzero_coefs=sparsity), atol=1e-9)


def test_error_rule_gives_scikit_learns_codes():
    W, V = problem()
    assert_allclose(omp(W, V, max_error=1.5).toarray(), orthogonal_mp(W, V, tol=2.25), atol=1e-9)


def test_photograph_on_the_overcomplete_dct_gives_scikit_learns_codes():
    W, V = dct_dictionary(8, 256), extract_patches(sample_image("astronaut")[:160, 100:260])
    assert_allclose(
        omp(W, V, sparsity=6).toarray(), orthogonal_mp(W, V, n_nonzero_coefs=6), atol=1e-8
    )


@pytest.mark.parametrize("rule", [{"sparsity": 4}, {"max_error": 1.0}])
def test_mask_is_the_same_as_deleting_rows(rule):
    W, V = problem(m=40)
    known = np.random.default_rng(1).random(V.shape) < 0.6
    codes = omp(W, np.where(known, V, np.nan), known=known, **rule).toarray()
    for h, v, rows in zip(codes.T, V.T, known.T, strict=True):
        assert_allclose(h, omp(W[rows], v[rows], **rule), atol=1e-9)


def test_mask_may_be_shared_or_empty_or_hide_a_whole_atom():
    known = np.array([True, False, True])
    codes = omp(np.eye(3), [[1, 4], [np.inf, 5], [3, 6]], known=known, sparsity=3)
    assert_array_equal(codes.toarray(), [[1, 4], [0, 0], [3, 6]])
    assert not omp(np.eye(3), [1, 2, 3], known=np.zeros(3, bool), sparsity=2).any()


def test_atoms_of_any_norm():
    assert_allclose(omp([[10, 0], [0, 1]], [1, 2], sparsity=1), [0, 2])
    assert_allclose(omp([[10, 0], [0, 1]], [1, 2], sparsity=2), [0.1, 2])


@pytest.mark.parametrize("scale", [1e-8, 1, 255, 65535])
def test_bound_is_a_plain_norm_at_any_scale(scale):
    v = scale * np.array([3, 0.5, 0])
    assert_allclose(omp(np.eye(3), v, max_error=0.4 * scale), v)
    assert_allclose(omp(np.eye(3), v, max_error=0.6 * scale), [3 * scale, 0, 0])
    assert not omp(np.eye(3), v, max_error=3.1 * scale).any()


def test_bound_below_the_rounding_of_squares_is_still_met():
    assert_allclose(omp(np.eye(2), [1, 1e-10], max_error=1e-12), [1, 1e-10])


def test_the_first_limit_reached_stops():
    assert np.count_nonzero(omp(np.eye(3), [3, 2, 1], sparsity=1, max_error=0.1)) == 1
    assert np.count_nonzero(omp(np.eye(3), [3, 2, 1], sparsity=3, max_error=1.0)) == 2


def test_missed_bound_warns_once_with_a_count():
    with pytest.warns(RuntimeWarning, match="2 of 3 signals") as caught:
        codes = omp([[1], [0]], [[3, 3, 3], [4, 0, 4]], max_error=1)
    assert len(caught) == 1
    assert_allclose(codes.toarray(), [[3, 3, 3]])


def test_sparsity_above_the_atom_count():
    W, V = problem(n=64, n_atoms=4)
    assert_allclose(omp(W, V, sparsity=6).toarray(), np.linalg.lstsq(W, V)[0], atol=1e-12)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_stops_when_nothing_is_left_to_fit(dtype):
    W, _ = problem()
    W = np.column_stack([W, W[:, 3], np.zeros(24)]).astype(dtype)
    with warnings.catch_warnings(action="error"):
        codes = omp(W, np.column_stack([0 * W[:, 0], 2 * W[:, :50]]), sparsity=6)
    assert codes.dtype == dtype
    assert_array_equal(np.diff(codes.indptr), [0] + [1] * 50)
    assert_allclose(codes.data, 2, rtol=1e-5)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({}, "sparsity, max_error"),
        ({"sparsity": 1.5}, "sparsity must be a whole number"),
        ({"sparsity": -1}, "sparsity must be at least 0"),
        ({"max_error": np.nan}, "max_error must be finite"),
        ({"sparsity": 1, "known": np.ones(2, bool)}, r"known must have shape \(3,\)"),
        ({"sparsity": 1, "known": [0, 1, 2]}, "known must hold only"),
    ],
)
def test_bad_options(options, words):
    with pytest.raises((TypeError, ValueError), match=words):
        omp(np.eye(3), np.ones(3), **options)


@given(problems, st.integers(1, 8))
def test_residual_is_orthogonal_to_the_chosen_atoms(sizes, sparsity):
    W, V = problem(*sizes)
    H = omp(W, V, sparsity=sparsity).toarray()
    assert np.count_nonzero(H, axis=0).max() <= sparsity
    assert_allclose((W.T @ (V - W @ H))[H != 0], 0, atol=1e-8)


@given(problems, st.floats(1e-9, 1e9))
def test_scaling_permuting_and_splitting_change_nothing(sizes, scale):
    W, V = problem(*sizes)
    rng = np.random.default_rng(0)
    order, lengths = rng.permutation(W.shape[1]), 10 ** rng.uniform(-3, 3, W.shape[1])
    fit = W @ omp(W, V, sparsity=3)
    other = (W * lengths)[:, order]
    assert_allclose(other @ omp(other, scale * V, sparsity=3) / scale, fit, atol=1e-8)
    assert_allclose(np.column_stack([W @ omp(W, v, sparsity=3) for v in V.T]), fit, atol=1e-8)


def test_threads_give_the_same_codes(monkeypatch):
    with ThreadPoolExecutor(2) as pool:
        together = list(pool.map(coded, range(4)))
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert_array_equal(together, [coded(seed) for seed in range(4)])


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="no fork here")
def test_forked_pool_gives_the_same_codes():
    before = [coded(seed) for seed in range(2)]
    with multiprocessing.get_context("fork").Pool(2) as pool:
        assert_array_equal(pool.map_async(coded, range(2)).get(timeout=120), before)
