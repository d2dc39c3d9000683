import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from fastml import config_context
from fastml._core.parallel.blas import one_blas_thread
from fastml._kernels.linalg.products import combine_shifted_rows
from fastml._linalg import gram, qr
from fastml._linalg.centring import WeightedRows
from fastml._linalg.cholesky import factorise
from fastml._linalg.lanczos import largest_eigenpairs
from fastml._linalg.orthogonal import thin_qr
from fastml._linalg.products import shifted_product, sparse_product, sparse_product_twice


def on_any_threads(call):
    """Its result, which must have the same bits on one thread and on five."""
    found = []
    for n_threads in (1, 5):
        with config_context(n_threads=n_threads), one_blas_thread:
            found.append(call())
    assert_array_equal(*found)
    return found[0]


@pytest.mark.kernels
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_products_with_a_narrow_matrix(dtype, rng):
    """Whole numbers make them exact."""
    X, origin = rng.integers(9, size=(103, 131)) * (rng.random((103, 131)) < 0.1), rng.integers(9, size=131)
    for width in (1, 7, 8, 19, 50, 117):
        right, factors = rng.integers(9, size=(131, width)).astype(dtype), np.arange(103.0)
        for rows in (X, X.astype(np.float32), np.asfortranarray(X, dtype)):
            assert_array_equal(shifted_product(rows, origin, right, np.dtype(dtype)), (X - origin) @ right)
            columns = rows.T.astype(dtype)
            assert_array_equal(combine_shifted_rows(columns, factors, right.T.astype(float)), right.T @ (X.T - factors))
        found = sparse_product(sparse.csr_array(X.astype(dtype)), right, (factors, right[0] * np.float64(1)), dtype)
        assert_array_equal(found, X @ right - np.outer(factors, right[0]))
        for offsets in (origin * 1.0, origin * 0.0):
            found = sparse_product_twice(sparse.csr_array(X.astype(dtype)), right, factors, offsets)
            centred = X - np.outer(factors, offsets)
            assert_array_equal(found, centred.T @ centred @ right)


@pytest.mark.kernels
@pytest.mark.parametrize("single", [False, True])
@pytest.mark.parametrize("n_columns", [37, 290])
def test_the_gram_matrix_by_rows_and_by_tiles(single, n_columns, rng, monkeypatch):
    monkeypatch.setattr(gram, "_MIN_TILED_COLUMNS", 100)
    monkeypatch.setattr(gram, "_PACKED_VALUES", 0)
    X, weights = rng.normal(1e6, size=(1200, n_columns)), rng.random(1200)
    expected = np.cov(X.T, aweights=weights, ddof=0) * weights.sum()
    for rows in (WeightedRows(X, None, weights), WeightedRows(np.asfortranarray(X[:, :-1]), X[:, -1:], weights)):
        found = on_any_threads(lambda rows=rows: gram.compute_gram(rows, True, single=single).matrix)
        assert_allclose(found, expected, atol=1e-3 if single else 1e-10)


@pytest.mark.parametrize("alpha", [1, 1e-4])
def test_a_large_cholesky_factor(alpha, rng):
    A = rng.normal(size=(40, 800))
    root = on_any_threads(lambda: factorise(A.T @ A / 40, alpha).root)
    assert_array_equal(root, np.triu(root))
    assert_allclose(root.T @ root, A.T @ A / 40 + alpha * np.eye(800), rtol=0, atol=1e-14)


@pytest.mark.parametrize("max_columns", [1, 1000])
def test_r_of_many_blocks(max_columns, rng, monkeypatch):
    for name, value in [("VALUES_PER_BLOCK", 0), ("BLOCKS_PER_BATCH", 3), ("PRODUCTS_PER_CALL", 10**5)]:
        monkeypatch.setattr(qr, f"_{name}", value)
    monkeypatch.setattr(qr, "_MAX_BLOCK_COLUMNS", max_columns)
    A = rng.normal(size=(2000, 70))
    R = on_any_threads(lambda: qr.r_factor_of_blocks(A.__getitem__, A.shape))
    assert_allclose(R.T @ R, A.T @ A, atol=1e-10)


@pytest.mark.parametrize("least", [1, 1e-3, 1e-9, 0])
def test_thin_qr_at_any_condition(least, rng):
    A = rng.normal(size=(4200, 6)) * np.r_[np.ones(5), least] @ np.linalg.qr(rng.normal(size=(6, 6)))[0]
    Q = on_any_threads(lambda: thin_qr(A).q_times())
    assert_allclose(Q.T @ Q, np.eye(6), atol=1e-14)
    assert_allclose(Q @ thin_qr(A).R, A, atol=1e-12)


@pytest.mark.parametrize("values", [np.linspace(1, 0, 99), np.repeat([3.0, 2, 0], 33), np.eye(99)[0], np.zeros(99)])
def test_lanczos_through_restarts_and_invariant_subspaces(values):
    found, vectors = largest_eigenpairs(lambda block: values[:, None] * block, 99, 9, 2, 1000)
    assert_allclose(found, values[:9], atol=1e-13)
    assert_allclose(vectors.T @ vectors, np.eye(9), atol=1e-13)
    assert_allclose(values[:, None] * vectors, vectors * found, atol=1e-13)
