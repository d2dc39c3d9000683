"""Iterative fits reach their optimum on ill-conditioned columns, or warn."""

import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, sparse

from fastml._linalg import qr
from fastml._linalg.active_set import solve_by_active_sets
from fastml.datasets import load_wine
from fastml.exceptions import ConvergenceWarning
from fastml.linear_model import LinearRegression, LogisticRegression, Perceptron, Ridge, SGDClassifier

from .newton import optimal_probabilities

NOW = 1.7e9  # a Unix time
COLUMNS = {
    "time": lambda a, b, c: [NOW + 86_400 * a, b, c],
    "nanoseconds": lambda a, b, c: [1e9 * NOW + 1e14 * a, b, c],
    "start and end": lambda a, b, c: [NOW + 1e7 * a, NOW + 1e7 * a + 600 * b, c],
    "scales": lambda a, b, c: [1e9 * a, 1e-6 * b, 1e3 * c],
    "duplicate and constant": lambda a, b, c: [NOW + 1e5 * a, NOW + 1e5 * a, b, NOW + 0 * c],
    "sentinel": lambda a, b, c: [np.r_[1e9, a[1:]], b, c],
    "tiny": lambda a, b, c: [1e-6 * a, 1e-7 * b, 1e-5 * c],
}


def classes(name, n_classes, n_rows=50):
    rng = np.random.default_rng(0)
    Z = rng.normal(size=(n_rows, 3))
    y = (Z @ rng.normal(size=(3, n_classes)) + rng.gumbel(size=(n_rows, n_classes))).argmax(axis=1)
    return np.column_stack(COLUMNS[name](*Z.T)), y


def beside_words(*columns, n_words=1100):
    shape = len(columns[0]), n_words
    words = sparse.random_array(shape, density=0.01, rng=np.random.default_rng(0))
    return sparse.hstack([words, np.column_stack(columns)], "csr")


@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.int64])
def test_two_days_get_their_own_frequencies(dtype):
    X, y = np.repeat([[NOW], [NOW + 86_400]], 50, axis=0).astype(dtype), np.repeat([1, 0, 1, 0], [10, 40, 40, 10])
    assert_allclose(LogisticRegression().fit(X, y).predict_proba(X[[0, -1]])[:, 1], [0.2, 0.8], atol=5e-4)


@pytest.mark.parametrize("name", COLUMNS)
@pytest.mark.parametrize(
    ("n_classes", "form", "options"),
    [
        (3, np.asarray, {}),
        (2, sparse.csr_array, {"fit_intercept": False}),
        (2, np.asarray, {"solver": "liblinear", "l1_ratio": 1}),
        (3, sparse.csr_array, {"solver": "saga", "l1_ratio": 0.5, "C": 100}),
        (2, np.asarray, {"C": np.inf}),
    ],
    ids=["default", "no intercept", "L1", "elastic net", "no penalty"],
)
def test_logistic_regression_reaches_its_optimum(name, n_classes, form, options):
    X, y = classes(name, n_classes)
    weights = np.arange(1, len(y) + 1) % 5 / 2
    model = LogisticRegression(**options).fit(form(X), y, weights)
    assert_allclose(model.predict_proba(X), optimal_probabilities(model, X, y, weights), atol=2e-3)


@pytest.mark.parametrize("scale", [1e-300, 1e300])
def test_without_a_penalty_units_do_not_matter(scale):
    X, y = classes("time", 2)
    X = X - [NOW, 0, 0]
    X /= abs(X).max(axis=0)
    model = LogisticRegression(C=np.inf, tol=1e-6)
    assert_allclose(model.fit(scale * X, y).predict_proba(scale * X), model.fit(X, y).predict_proba(X), atol=1e-4)


def test_files_and_dask_reach_it_too(tmp_path):
    X, y = classes("start and end", 3)
    np.save(tmp_path / "X.npy", X)
    expected = LogisticRegression().fit(X, y).predict_proba(X)
    for given in ((np.load(tmp_path / "X.npy", "r"), y), (da.from_array(X, 30), da.from_array(y, 30))):
        assert_allclose(LogisticRegression().fit(*given).predict_proba(X), expected, atol=1e-5)


@pytest.mark.parametrize("name", ["time", "start and end", "sentinel"])
@pytest.mark.parametrize("solver", ["lbfgs", "saga"])
def test_a_model_too_large_for_newtons_method_reaches_it(name, solver, rng):
    a, b, c = rng.normal(size=(3, 400))
    a[0], y = 9, a + b + rng.logistic(size=400) > 0
    y[0] = True
    # These columns span the same scores, and the penalty on them is as negligible.
    tame = [a, b, c] if name == "sentinel" else [100 * a, b, c] if name == "time" else [100 * a, 100 * b, c]
    X, tame = beside_words(*COLUMNS[name](a, b, c)), beside_words(*tame)
    expected = LogisticRegression(solver="newton-cg", tol=1e-8).fit(tame, y).predict_proba(tame)
    assert_allclose(LogisticRegression(solver=solver).fit(X, y).predict_proba(X), expected, atol=5e-3)


def test_a_stall_that_no_search_can_end_warns(rng):
    a = np.r_[9, rng.normal(size=399)]
    with pytest.warns(ConvergenceWarning, match="in every direction"):
        LogisticRegression(l1_ratio=1).fit(beside_words(np.r_[1e9, a[1:]]), a + rng.logistic(size=400) > 0)


def test_unscaled_columns_get_a_further_search_unless_max_iter_is_lowered():
    X, y = load_wine(return_X_y=True)
    model, exact = LogisticRegression().fit(X, y), LogisticRegression(solver="newton-cg", tol=1e-9).fit(X, y)
    assert_allclose(model.predict_proba(X), exact.predict_proba(X), atol=1e-6)
    with pytest.warns(ConvergenceWarning, match="scale the features"):
        assert model.set_params(max_iter=99).fit(X, y).n_iter_.tolist() == [99]


def test_a_further_search_gives_the_same_bits_on_any_threads():
    X, y = classes("start and end", 3, 30_000)
    assert_array_equal(*(LogisticRegression(n_jobs=n).fit(X, y).coef_ for n in (1, 7)))


@pytest.mark.parametrize("model", [Ridge(), Ridge(positive=True), LinearRegression()], ids=repr)
def test_sparse_least_squares_finds_a_small_difference_of_large_columns(model, rng):
    start, duration = NOW + 1e8 * rng.random(1500), 60 * rng.random(1500)
    X, y = beside_words(-start, start + duration, n_words=500), duration + start / 1e6
    assert_allclose(model.fit(X, y).coef_[-1], 1, rtol=1e-3)
    assert not hasattr(model, "rank_")


@pytest.mark.parametrize("kind", [SGDClassifier, Perceptron])
def test_descent_that_one_column_swamps_warns(kind):
    with pytest.warns(ConvergenceWarning, match="the same class for every"):
        kind(random_state=0).fit(*classes("time", 2))


@pytest.mark.parametrize("shape", [(60, 40), (15, 40)])
def test_active_sets_solve_non_negative_least_squares(shape, rng):
    A, z = rng.normal(0.5, size=shape), rng.normal(size=shape[0])
    A[:, 0], A[:, 2] = A[:, 1], -A[:, 3] + 1e-7 * A[:, 2]
    A /= np.linalg.norm(A, axis=0)
    x = solve_by_active_sets(A, z, np.zeros(shape[1]))
    assert x.min() == 0
    assert np.linalg.norm(A @ x - z) == pytest.approx(optimize.nnls(A, z)[1], abs=1e-7)


@pytest.mark.parametrize("shape", [(300, 100), (500, 400), (300, 700)])
def test_many_positive_coefficients(shape, rng):
    X, y = rng.normal(size=shape), rng.normal(size=shape[0])
    X[:, 0] = X[:, 1] if shape[1] == 400 else X[:, 0]
    model = LinearRegression(positive=True).fit(X, y)
    assert model.coef_.min() == 0
    expected = optimize.nnls(X - X.mean(axis=0), y - y.mean())[1]
    assert np.linalg.norm(model.predict(X) - y) == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("shape", [(300, 150), (70, 200), (129, 129)])
def test_a_large_qr_factorisation_can_be_interrupted(shape, rng, monkeypatch):
    A, calls = rng.normal(size=shape), []
    A[:, 1], A[:, 66] = A[:, 0], 0
    monkeypatch.setattr(qr, "_PRODUCTS_PER_CALL", 10**5)
    monkeypatch.setattr(qr, "checkpoint", lambda: calls.append(1))
    R = qr.r_factor(A)
    assert (R.shape, np.tril(R, -1).any(), len(calls) > 10) == ((min(shape), shape[1]), False, True)
    assert abs(R.T @ R - A.T @ A).max() < 1e-11
