import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, sparse, special
from sklearn import linear_model

from fastml import config_context
from fastml.linear_model import LogisticRegression, _data, _lbfgs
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
            *_, last = itertools.islice(_lbfgs.lbfgs(smooth, start), N_STEPS + 1)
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
