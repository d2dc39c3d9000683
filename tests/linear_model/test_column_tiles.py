"""Losses and gradients over sparse rows in column tiles, against NumPy on the dense rows."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, special

from fastml._kernels.linear.column_tiles import TILE_ROWS, ColumnTiles
from fastml._kernels.linear.losses import LossKind
from fastml.linear_model import LogisticRegression, Ridge, _tiling
from fastml.linear_model._data import Chunk
from fastml.linear_model._loss import Loss, loss_and_gradient

pytestmark = pytest.mark.kernels


def mixed_columns(n_rows, rng):
    """Return indicators and numbers, from empty columns to full ones, so that every kind of run occurs."""
    is_stored = rng.random((n_rows, 40)) < np.tile(np.append(0, np.geomspace(3e-4, 1, 19)), 2)
    return is_stored * np.c_[np.ones((n_rows, 20)), rng.integers(-8, 9, (n_rows, 20)) / 4]


@pytest.mark.parametrize("n_rows", [1, 33, TILE_ROWS, 2 * TILE_ROWS + 45])
@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize(("dtype", "index"), [(np.float64, np.int32), (np.float32, np.int64)])
def test_cross_entropy_is_that_of_the_dense_rows(n_rows, n_classes, dtype, index, rng):
    dense, y = mixed_columns(n_rows, rng), rng.integers(n_classes, size=n_rows)
    X = sparse.csr_array(dense, dtype=dtype)
    X.indices, X.indptr = X.indices.astype(index), X.indptr.astype(index)
    k = n_classes if n_classes > 2 else 1
    coefficients, intercepts = rng.normal(0, 4, (k, 40)), rng.normal(size=k)
    logs = special.log_softmax(np.c_[np.zeros((n_rows, n_classes - k)), dense @ coefficients.T + intercepts], axis=1)
    for weights in (None, rng.random(n_rows)):
        chunk = Chunk(X, y * 1.0, weights, tiles=[(slice(0, n_rows), ColumnTiles(X))])
        sums = loss_and_gradient(chunk, Loss(LossKind.CROSS_ENTROPY), coefficients, intercepts)
        derivatives = ((np.exp(logs) - np.eye(n_classes)[y]) * chunk.weights_or_ones[:, None])[:, -k:]
        assert sums.losses[0] == pytest.approx(-chunk.weights_or_ones @ logs[range(n_rows), y], rel=1e-13, abs=1e-14)
        assert_allclose(sums.gradient, derivatives.T @ dense, 1e-12, 1e-11)
        assert_allclose(sums.intercept_gradient, derivatives.sum(axis=0), 1e-12, 1e-11)


def test_a_fit_on_tiles_is_that_on_dense_rows_and_the_same_on_any_threads(rng):
    dense = mixed_columns(50_000, rng)
    X, y = sparse.csr_array(dense), dense @ rng.normal(size=40) + rng.normal(size=len(dense)) > 0
    assert len(Chunk(X, y).for_many_gradients(1).tiles) > 1
    one, many = (LogisticRegression(n_jobs=n_jobs).fit(X, y).coef_ for n_jobs in (1, 3))
    assert_array_equal(one, many)
    assert_allclose(one, LogisticRegression().fit(dense, y).coef_, atol=1e-6)


def test_conjugate_gradients_on_tiles_solve_the_normal_equations(rng):
    X = sparse.random_array((3000, 2500), density=0.004, format="csr", random_state=rng)
    Y, alphas = rng.normal(size=(3000, 3)), np.array([0.5, 2, 9])
    assert _tiling.suits_tiles(X, 3)
    model = Ridge(alphas, tol=1e-10).fit(X, Y)
    assert model.solver_ == "sparse_cg"
    assert_allclose(X.T @ (Y - model.predict(X)), model.coef_.T * alphas, atol=1e-7)
