import functools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from fastml._linalg.centring import WeightedRows, choose_origin
from fastml._linalg.cholesky import factorise
from fastml._linalg.gram import compute_gram, merge_grams
from fastml._linalg.qr import centre_r_factor, merge_r_factors, shifted_r_factor
from fastml._linalg.sparse_gram import sparse_shifted_gram
from fastml._linalg.tridiagonal import Tridiagonal

pytestmark = pytest.mark.kernels


def naive_gram(columns, weights, centred):
    weights = np.ones(len(columns)) if weights is None else weights
    means = np.average(columns, 0, weights) * centred
    return (columns - means).T * weights @ (columns - means), means, weights.sum()


def assert_summary(matrix, centre, expected):
    assert_allclose(matrix, expected[0], rtol=1e-11, atol=1e-11 * abs(expected[0]).max())
    assert_allclose(centre.means, expected[1], rtol=1e-12)
    assert centre.weight == pytest.approx(expected[2])


@pytest.mark.parametrize("form", [np.asarray, np.asfortranarray, np.float32, np.int16, sparse.csr_array])
@pytest.mark.parametrize(("n", "d", "n_extra"), [(1, 1, 0), (129, 7, 0), (127, 8, 1), (5000, 25, 3)])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("centred", [False, True])
def test_both_summaries_match_numpy(form, n, d, n_extra, weighted, centred, rng):
    X, extra = rng.integers(1, 9, (n, d)) * 1.0, rng.normal(3, size=(n, n_extra))
    weights = rng.uniform(0.1, 2, n) if weighted else None
    rows, expected = (
        WeightedRows(form(X), extra if n_extra else None, weights),
        naive_gram(np.c_[X, extra], weights, centred),
    )
    assert_summary(*compute_gram(rows, centred), expected)
    origin = choose_origin(rows, centred)
    R, centre = centre_r_factor(shifted_r_factor(rows, origin, centred), origin, centred, expected[2])
    assert_array_equal(R, np.triu(R))
    assert_summary(R.T @ R, centre, expected)


@pytest.mark.parametrize("centred", [False, True])
def test_summaries_of_parts_merge_into_that_of_the_whole(centred, rng):
    X, weights = np.sort(rng.normal(5, size=(300, 4)), axis=0), np.r_[np.zeros(50), rng.random(250)]
    parts = [WeightedRows(X[rows], None, weights[rows]) for rows in np.split(np.arange(300), [50, 52, 200])]
    expected = naive_gram(X, weights, centred)
    assert_summary(*functools.reduce(merge_grams, [compute_gram(part, centred) for part in parts]), expected)
    origin = choose_origin(parts[-1], centred)
    R = functools.reduce(merge_r_factors, [shifted_r_factor(part, origin, centred) for part in parts])
    R, centre = centre_r_factor(R, origin, centred, weights.sum())
    assert_summary(R.T @ R, centre, expected)


def test_centring_far_from_zero_keeps_the_digits_and_zeroes_a_constant(rng):
    X = np.c_[rng.integers(9, size=(200, 2)), np.full(200, 0.1)]
    matrix = compute_gram(WeightedRows(X + np.array([1e15, 0, 0])), True).matrix
    assert_allclose(matrix[:2, :2], naive_gram(X[:, :2], None, True)[0], rtol=1e-12)
    assert not matrix[2].any()


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_squares_out_of_range_leave_qr_but_no_gram_matrix(scale, rng):
    X = rng.normal(size=(40, 3))
    with np.errstate(all="ignore"):
        assert compute_gram(WeightedRows(X * scale), False) is None
    R = shifted_r_factor(WeightedRows(X * scale), np.zeros(3), False) / scale
    assert_allclose(R.T @ R, X.T @ X)


@pytest.mark.parametrize("weights", [None, np.zeros(3)])
def test_the_gram_matrix_names_a_value_that_is_not_finite(weights):
    with pytest.raises(ValueError, match="row 1, column 'b'"):
        compute_gram(WeightedRows(np.array([[0, 1], [2, np.nan], [4, 5]]), None, weights), True, feature_names="ab")


def test_cholesky_solves_a_system_whatever_its_scale(rng):
    A, right, scales = rng.normal(size=(30, 4)), rng.normal(size=(4, 2)), np.array([1e-9, 1, 1e3, 1e9])
    factor = factorise((A * scales).T @ (A * scales))
    assert_allclose(factor.solve(right * scales[:, None]) * scales[:, None], np.linalg.solve(A.T @ A, right))
    assert_allclose(
        factorise(A.T @ A, 2).inverse_root, np.linalg.inv(np.linalg.cholesky(A.T @ A + 2 * np.eye(4)).T), atol=1e-14
    )


def test_cholesky_declines_a_matrix_that_is_singular_up_to_its_noise(rng):
    A = rng.normal(size=(30, 2)) @ [[1, 1], [0, 1e-2]]
    assert factorise(A.T @ A) is not None
    assert factorise(A.T @ A, noise=0.1) is None
    assert factorise(np.ones((2, 2))) is None
    assert factorise(np.ones((2, 2)), alpha=1) is not None


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("columns", [None, np.r_[0:3, 20:140]], ids=["all", "some"])
@pytest.mark.parametrize("weighted", [False, True])
def test_the_gram_matrix_of_sparse_rows_is_that_of_the_dense_ones_about_any_origin(dtype, columns, weighted, rng):
    X = (rng.integers(1, 9, (40_000, 150)) * (rng.random((40_000, 150)) < 0.03)).astype(dtype)
    X[:, 0], X[:, 1], X[:, 2] = 0.1, 1e6 + rng.integers(9, size=len(X)), rng.random(len(X)) < 0.9
    extra, weights = rng.normal(size=(len(X), 2)), rng.integers(3, size=len(X)) * 0.7 if weighted else None
    taken = np.c_[X if columns is None else X[:, columns], extra]
    origin = np.append(taken[0, 0], taken[:, 1:].mean(axis=0))
    rows = WeightedRows(sparse.csr_array(X[:, ::-1])[:, ::-1], extra, weights, columns)
    gram = sparse_shifted_gram(rows, origin, 1, "")
    assert_allclose(gram, naive_gram(np.c_[taken - origin, np.ones(len(X))], weights, False)[0], 1e-11, 1e-7)
    assert not gram[0].any()
    assert_array_equal(gram, gram.T)
    assert_array_equal(gram, sparse_shifted_gram(rows, origin, 3, ""))


def test_a_sparse_column_that_is_constant_in_the_rows_with_weight_is_centred_exactly(rng):
    X, weights = 1.0 * (rng.random((3000, 100)) < 0.02), np.r_[np.ones(300), np.zeros(2700)]
    X[:, 0] = 0.1 * weights
    gram = compute_gram(WeightedRows(sparse.csr_array(X), None, weights), True)
    assert_summary(*gram, naive_gram(X, weights, True))
    assert not gram.matrix[0].any()


def test_long_rows_that_a_sample_misses_are_left_to_the_dense_kernel():
    rows = WeightedRows(sparse.csr_array(np.outer(np.arange(6250) % 2, np.ones(100))))
    assert not rows.sample().any()
    assert sparse_shifted_gram(rows, np.zeros(100), 1, "") is None


@pytest.mark.parametrize("has_stevd", [True, False])
def test_a_tridiagonal_form_resolves_the_clustered_eigenvalues_of_one_hot_columns(has_stevd, monkeypatch):
    if not has_stevd:
        monkeypatch.delattr("scipy.linalg.lapack.dstevd", raising=False)
    matrix = np.cov(np.eye(300)[np.random.default_rng(3).integers(0, 300, 2000)].T)
    reduced = Tridiagonal(matrix.copy())
    vectors = reduced.eigenvectors(300)
    assert_allclose(vectors * reduced.eigenvalues @ vectors.T, matrix, atol=1e-15)


@pytest.mark.parametrize("count", [1, 40, 150])
@pytest.mark.parametrize("rank", [0, 30, 150])
def test_a_tridiagonal_form_gives_the_leading_eigenvectors(count, rank, rng):
    root = rng.normal(size=(rank, 150)) * (rng.random(150) < 0.9)
    reduced = Tridiagonal(matrix := root.T @ root)
    vectors = reduced.eigenvectors(count)
    assert_allclose(reduced.eigenvalues, np.linalg.eigvalsh(matrix)[::-1], atol=1e-11)
    assert_allclose(vectors.T @ vectors, np.eye(count), atol=1e-13)
    assert_allclose(matrix @ vectors, vectors * reduced.eigenvalues[:count], atol=1e-11)
