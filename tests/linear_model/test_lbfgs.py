import functools
import itertools
from unittest import mock

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, sparse, special
from sklearn import linear_model

from fastml import config_context
from fastml.linear_model import LogisticRegression, _data, _lbfgs, _row_space
from tests.promises.blocks import helpers_invited

N_STEPS = 14  # enough to wrap around the history


def badly_scaled_log_loss(rng, size):
    X, y = rng.normal(size=(200, size)) * 10 ** rng.uniform(-2, 3, size), rng.random(200) < 0.5

    def smooth(w):
        scores = X @ w
        value = np.mean(np.logaddexp(0, scores) - y * scores) + w @ w / 1000
        return value, X.T @ (special.expit(scores) - y) / 200 + w / 500

    return smooth


def rosenbrock(rng, size):
    return lambda w: (optimize.rosen(w), optimize.rosen_der(w))


@pytest.mark.parametrize("problem", [badly_scaled_log_loss, rosenbrock])
def test_the_steps_are_those_of_lbfgs_b(problem, monkeypatch):
    monkeypatch.setattr(_lbfgs, "_MIN_BLOCK", 16)
    for seed in range(30):
        rng = np.random.default_rng(seed)
        start = rng.normal(size=rng.integers(4, 40)) * (seed % 3)
        smooth, options = problem(rng, len(start)), {"maxiter": N_STEPS, "maxls": 50, "gtol": 0, "ftol": 1e-14}
        expected = optimize.minimize(smooth, start, jac=True, method="L-BFGS-B", options=options).x
        with np.errstate(all="ignore"):
            iterates = _lbfgs.lbfgs(functools.partial(_lbfgs.euclidean_iterate, smooth), start)
            *_, last = itertools.islice(iterates, N_STEPS + 1)
        assert_allclose(last.point, expected, atol=1e-6 * abs(expected).max())


@pytest.mark.parametrize("n_classes", [2, 3, 20])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_gradients_by_columns_give_the_same_model(n_classes, dtype, monkeypatch):
    rng = np.random.default_rng(0)
    X = sparse.random_array((301, 90), density=0.1, format="csr", rng=rng, dtype=dtype)
    y, weights = rng.integers(0, n_classes, 301), rng.random(301)
    monkeypatch.setattr(_data, "_MIN_UNCACHED_COEFFICIENTS", 0)
    monkeypatch.setattr(_data, "_MIN_TRANSPOSED_MODELS", 0)
    ours, theirs = (
        kind().fit(rows, y, sample_weight=weights)
        for kind, rows in [(LogisticRegression, X), (linear_model.LogisticRegression, X.astype(float))]
    )
    assert ours.n_iter_ == theirs.n_iter_
    assert_allclose(ours.coef_, theirs.coef_, atol=1e-6)


def test_one_job_keeps_a_wide_fit_on_the_calling_thread(rng):
    X, y = sparse.random_array((3000, 25_000), density=0.004, format="csr", rng=rng), rng.integers(0, 6, 3000)
    with config_context(n_threads=4), helpers_invited() as invited:
        LogisticRegression(n_jobs=1, tol=0.01).fit(X, y)
    assert not any(invited)


def wide_rows(rng, n_classes, dtype=np.float64):
    """With repeated and empty rows, so that the rows' products are singular."""
    X = sparse.random_array((120, 900), density=0.03, format="csr", rng=rng, dtype=dtype)
    X = sparse.vstack([X, X[:20], 0 * X[:3]], format="csr")
    return X, np.arange(X.shape[0]) % n_classes, rng.integers(0, 4, X.shape[0]).astype(float)


@pytest.fixture
def row_space_calls(monkeypatch):
    monkeypatch.setattr(_row_space, "_MIN_COEFFICIENTS", 0)
    monkeypatch.setattr(_lbfgs, "_MIN_BLOCK", 50)
    with mock.patch.object(_row_space, "RowSpace", wraps=_row_space.RowSpace) as spy:
        yield spy


@pytest.mark.parametrize("options", [{}, {"fit_intercept": False}, {"C": 100, "class_weight": "balanced"}])
@pytest.mark.parametrize("n_classes", [2, 3, 20])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_row_space_takes_scikit_learns_steps(rng, row_space_calls, n_classes, dtype, options):
    X, y, weights = wide_rows(rng, n_classes, dtype)
    ours = LogisticRegression(**options).fit(X, y, sample_weight=weights)
    theirs = linear_model.LogisticRegression(**options).fit(X.astype(float), y, sample_weight=weights)
    assert row_space_calls.call_count == 1
    assert ours.n_iter_ == theirs.n_iter_
    assert_allclose(ours.coef_, theirs.coef_, atol=1e-6)
    assert_allclose(ours.intercept_, theirs.intercept_, atol=1e-6)


@pytest.mark.parametrize("scale", [1e-3, 1, 1e3, 1e6])
def test_the_row_space_reaches_a_tight_tolerance_on_any_threads(rng, row_space_calls, scale):
    X, y, _ = wide_rows(rng, 3)
    options = {"tol": 1e-9, "max_iter": 2000, "C": 1 / scale**2}
    with config_context(n_threads=1):
        alone = LogisticRegression(**options).fit(X * scale, y)
    with config_context(n_threads=5):
        assert LogisticRegression(**options).fit(X * scale, y).coef_.tobytes() == alone.coef_.tobytes()
    assert row_space_calls.call_count == 2 * (scale < 1e4)
    expected = linear_model.LogisticRegression(solver="newton-cg", tol=1e-12).fit(X, y)
    assert_allclose(alone.coef_ * scale, expected.coef_, atol=1e-5)
