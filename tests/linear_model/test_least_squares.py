import re
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, sparse

import fastml
from fastml._linalg import gram
from fastml.exceptions import ConvergenceWarning
from fastml.linear_model import LinearRegression, Ridge
from fastml.linear_model._data import Chunk
from fastml.linear_model._iterative import IterativeSolver
from fastml.linear_model._problem import Problem
from fastml.model_selection import GridSearchCV, cross_val_score
from tests.twins import assert_twins

pytestmark = pytest.mark.kernels


def naive(X, Y, alpha=0.0, weights=None, fit_intercept=True):
    weights = np.ones(len(X)) if weights is None else weights
    means, target_means = (np.average(part, 0, weights) * fit_intercept for part in (X, Y))
    A, Z = (X - means) * np.sqrt(weights)[:, None], ((Y - target_means).T * np.sqrt(weights)).T
    A, Z = np.vstack([A, alpha**0.5 * np.eye(X.shape[1])]), np.concatenate([Z, np.zeros((X.shape[1], *Z.shape[1:]))])
    coefficients = np.linalg.lstsq(A, Z, rcond=1e-11)[0].T
    return coefficients, target_means - coefficients @ means


def assert_model(model, expected, tolerance=1e-9):
    assert_allclose(model.coef_, expected[0], rtol=tolerance, atol=tolerance)
    assert_allclose(model.intercept_, expected[1], rtol=tolerance, atol=tolerance)


@given(
    st.sampled_from([1, 2, 5, 17, 127, 129, 300]),
    st.sampled_from([1, 2, 3, 7, 8, 9, 13, 25, 40]),
    st.sampled_from([0, 0, 1e-3, 10]),
    st.sampled_from([np.asarray, np.asfortranarray, sparse.csr_array, lambda X: X[::-1].copy()[::-1]]),
    st.booleans(),
    st.booleans(),
    st.booleans(),
    st.integers(0, 100),
)
def test_every_solver_gives_the_minimum_norm_solution(n, d, alpha, form, weighted, fit_intercept, collinear, seed):
    rng = np.random.default_rng(seed)
    X, Y = rng.normal(1, 2, (n, d)), rng.normal(size=(n, 2))
    if collinear and d > 2:
        X[:, 0], X[:, 1] = 3 * X[:, 2], 0.7
    weights = np.append(1, rng.integers(0, 4, n - 1) / 2) if weighted else None
    model = Ridge(alpha, fit_intercept=fit_intercept) if alpha else LinearRegression(fit_intercept=fit_intercept)
    assert_model(model.fit(form(X), Y, weights), naive(X, Y, alpha, weights, fit_intercept), 1e-8)
    assert_allclose(model.predict(form(X)), X @ model.coef_.T + model.intercept_, atol=1e-11)


NIST = {"Norris": 11, "Pontius": 10, "Longley": 10, "Filip": 6.5, "NoInt1": 14, "NoInt2": 14}
NIST |= {f"Wampler{i}": digits for i, digits in enumerate([8, 9, 8, 7, 5], 1)}


@pytest.mark.parametrize(("name", "digits"), NIST.items())
def test_certified_answers(data_folder, name, digits):
    lines = (data_folder / f"nist/{name}.dat").read_text().splitlines()
    values, errors = np.array([line.split()[1:] for line in lines[:60] if re.match(r"\s+B\d+ ", line)], float).T
    y, X = np.hsplit(np.loadtxt(lines[60:]), [1])
    has_intercept = not name.startswith("NoInt")
    X = X if name == "Longley" else X ** np.arange(1, len(values) + (not has_intercept))
    model = LinearRegression(fit_intercept=has_intercept).fit(X, y[:, 0])
    assert model.rank_ == X.shape[1]
    assert_allclose([model.intercept_] * has_intercept + [*model.coef_], values, rtol=10.0**-digits)
    found = [model.intercept_std_error_] * has_intercept + [*model.coef_std_errors_]
    assert_allclose(found, errors, rtol=10.0**-digits, atol=0 if errors.any() else 10.0**-digits)


@pytest.mark.parametrize("copies", [1, 20_000])
@pytest.mark.parametrize("scale", [1e7, 1e-200, 1e200])
def test_columns_of_different_scale(copies, scale):
    X = np.tile([[1, 1], [1, -1], [-1, 1], [-1, -1]], (copies, 1))
    model = LinearRegression().fit(X * [scale, 1], X @ [2e7, 3] + 7)
    assert_allclose(model.coef_, [2e7 / scale, 3], rtol=1e-8)
    assert model.intercept_ == pytest.approx(7, abs=2e7 * 1e-13)  # it is the mean of values of that size


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("copies", [1, 20_000])
def test_collinear_columns_get_the_minimum_norm(dtype, copies):
    x = np.tile([0.1, 0.2, 0.3, 0.4], copies)
    model = LinearRegression().fit(np.c_[x, x + 100].astype(dtype), np.tile([0.5, 0.7, 1.1, 1.7], copies))
    assert model.rank_ == 1
    assert_allclose(model.coef_, [2, 2], rtol=1e-4 if dtype == np.float32 else 1e-12)


def test_rank_does_not_depend_on_units_or_tol(rng):
    X = rng.normal(size=(50, 3)) * [1e-12, 1, 1e12]
    model = LinearRegression(tol=0.5).fit(np.c_[X, X[:, 2] * 2, X[:, 0] * 3], X @ [1e13, 1, 5e-12])
    assert model.rank_ == 3
    assert_allclose(model.coef_, [1e12, 1, 1e-12, 2e-12, 3e12], rtol=1e-10)


def exact_line(x, y):
    x, y = ([Fraction(value) for value in values] for values in (x, y))
    mean = sum(x) / len(x)
    centred = [value - mean for value in x]
    return float(sum(a * b for a, b in zip(centred, y, strict=True)) / sum(a * a for a in centred))


@pytest.mark.parametrize("unusual_start", [False, True])
def test_data_far_from_the_origin_loses_no_digits(rng, monkeypatch, unusual_start):
    x = 1e9 + rng.normal(size=500)
    y = 1e12 + 3 * (x - 1e9) + rng.normal(size=500)
    if unusual_start:
        monkeypatch.setattr(gram, "choose_origin", lambda rows, centred: np.array([1e9 + 1e5, 0]))
    assert LinearRegression().fit(x[:, None], y).coef_[0] == pytest.approx(exact_line(x, y), rel=1e-5)
    assert LinearRegression().fit(x[:, None], y - 1e12).coef_[0] == pytest.approx(exact_line(x, y), rel=1e-13)


@pytest.mark.parametrize("gap", [1, 1e-3, 1e-6])  # plain, refined and by QR
def test_many_blocks_give_the_same_bits_on_any_threads(rng, gap):
    X = rng.normal(size=(140_000, 5))
    X[:, 0] = X[:, 1] + gap * X[:, 0]
    y, weights = X @ np.arange(5) + 1e-3 * rng.normal(size=len(X)), rng.random(len(X))
    one, seven = (LinearRegression(n_jobs=n).fit(X, y, weights) for n in (1, 7))
    assert_array_equal(one.coef_, seven.coef_)
    assert_model(one, naive(X, y, 0, weights), 1e-13 / gap * 10)
    design = np.c_[X, np.ones(len(X))] * np.sqrt(weights)[:, None]
    variance = (weights * (y - one.predict(X)) ** 2).sum() / (len(X) - 6)
    expected = np.linalg.norm(np.linalg.pinv(design), axis=1) * variance**0.5
    assert_allclose([*one.coef_std_errors_, one.intercept_std_error_], expected, rtol=1e-6)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("n_targets", [(), (1,), (3,)])
@pytest.mark.parametrize("shape", [(40, 6), (6, 40)])
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_attributes_are_scikit_learns(rng, dtype, n_targets, shape, fit_intercept):
    X, y = rng.normal(size=shape).astype(dtype), rng.normal(size=(shape[0], *n_targets)).astype(dtype)

    def call(library):
        plain, ridge = (
            kind(fit_intercept=fit_intercept).fit(X, y) for kind in (library.LinearRegression, library.Ridge)
        )
        fitted = [[model.coef_, model.intercept_, model.predict(X)] for model in (plain, ridge)]
        return fitted, plain.singular_, int(plain.rank_), ridge.n_iter_, ridge.solver_

    assert_twins(call, 1e-4 if dtype == np.float32 else 1e-10)


def test_california_housing(data_folder):
    table = pd.read_csv(data_folder / "housing.csv.gz").dropna()
    X, y = table.iloc[:, :8], table["median_house_value"]
    assert_twins(
        lambda library: [(m.fit(X, y).coef_, m.predict(X)) for m in (library.LinearRegression(), library.Ridge())], 1e-8
    )


@pytest.mark.parametrize("shape", [(50, 8), (8, 50)])
def test_each_target_has_its_own_alpha(rng, shape):
    X, Y, alphas = rng.normal(size=shape), rng.normal(size=(shape[0], 4)), [3, 0, 1e-9, 3]
    X[:, 0], X[0] = X[:, 1], X[1]
    model = Ridge(alphas).fit(X, Y)
    for target in (0, 1, 3):
        assert_allclose(model.coef_[target], naive(X, Y[:, target], alphas[target])[0], atol=1e-10)
    assert_allclose(model.coef_[2], naive(X, Y[:, 2])[0], atol=1e-4)


@pytest.mark.parametrize("shape", [(200, 6), (6, 20), (30, 1100)])
@pytest.mark.parametrize("alpha", [0, 2])
@pytest.mark.parametrize("collinear", [False, True])
def test_positive(rng, shape, alpha, collinear):
    X, y = rng.normal(size=shape), rng.normal(size=shape[0])
    if collinear:
        X[:, 0] = X[:, 1]
    model = (Ridge(alpha, positive=True, tol=1e-9) if alpha else LinearRegression(positive=True)).fit(X, y)
    A, z = np.vstack([X - X.mean(0), alpha**0.5 * np.eye(shape[1])]), np.append(y - y.mean(), np.zeros(shape[1]))
    assert model.coef_.min() == 0
    assert np.linalg.norm(A @ model.coef_ - z) == pytest.approx(optimize.nnls(A, z)[1], abs=1e-9)
    assert model.predict(X).mean() == pytest.approx(y.mean())


@pytest.mark.parametrize("shape", [(1500, 500), (400, 3000)])
@pytest.mark.parametrize("alpha", [0, 0.5])
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_large_sparse_problems_iterate(rng, shape, alpha, fit_intercept):
    X, Y = sparse.random_array(shape, density=0.02, rng=rng, format="csr"), rng.normal(3, size=(shape[0], 3))
    Y[:, 2], weights = 0, rng.random(shape[0]) + 0.5
    model = Ridge(alpha, tol=1e-12, fit_intercept=fit_intercept).fit(X, Y, weights)
    assert model.solver_ == "sparse_cg"
    assert model.n_iter_[2] == 0
    assert_model(model, (lambda fit: (fit.coef_, fit.intercept_))(fastml.clone(model).fit(X.toarray(), Y, weights)))
    with pytest.warns(ConvergenceWarning, match="in 2 iterations"):
        model.set_params(max_iter=2).fit(X, Y)


def test_statistics_that_a_solver_cannot_give_are_nan_or_unset(rng):
    model = LinearRegression().fit(np.eye(3), [1, 2, 4])
    assert np.isnan([*model.coef_std_errors_, model.intercept_std_error_]).all()
    model.fit(sparse.eye_array(3000), rng.normal(size=3000))
    assert np.isnan(model.coef_std_errors_).all()
    assert not hasattr(model, "rank_")


@pytest.mark.parametrize("n_rows", [1, 2, 9])
def test_constant_columns_predict_the_mean(n_rows):
    model = LinearRegression().fit(np.full((n_rows, 3), 0.7), np.arange(n_rows))
    assert (model.coef_.tolist(), model.rank_) == ([0, 0, 0], 0)
    assert model.intercept_ == pytest.approx((n_rows - 1) / 2)


def test_a_search_builds_one_gram_matrix_a_fold(rng, monkeypatch):
    X, y, alphas, calls = rng.normal(size=(60, 4)), rng.normal(size=60), [0, 0.1, 10, 1000], []
    alone = [cross_val_score(Ridge(alpha), X, y, cv=3).mean() for alpha in alphas]
    shifted_gram = gram.shifted_gram
    monkeypatch.setattr(gram, "shifted_gram", lambda *arguments: calls.append(1) or shifted_gram(*arguments))
    search = GridSearchCV(Ridge(), {"alpha": alphas}, cv=3, refit=False).fit(X, y)
    assert (len(calls), search.cv_results_["mean_test_score"].tolist()) == (3, alone)


@pytest.mark.parametrize("shape", [(9, 3), (3, 9), (1500, 1500)])
@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_bad_value_is_named_even_in_a_row_without_weight(rng, shape, value):
    X, weights = np.eye(*shape), np.arange(shape[0]) != 1
    model = LinearRegression().fit(np.eye(shape[1]) if shape[1] < 10 else sparse.csr_array(X), np.ones(shape[1]))
    before, X[1, 2] = model.coef_, value
    X = X if shape[1] < 10 else sparse.csr_array(X)
    for call in (lambda: model.fit(X, np.ones(shape[0]), weights), lambda: model.predict(X)):
        with pytest.raises(ValueError, match="row 1, column 2"):
            call()
    assert model.coef_ is before


@pytest.mark.parametrize(
    ("model", "X", "y", "message"),
    [
        (Ridge([1, 2]), [[0], [1]], [0, 1], "number of penalties do not correspond: 2 != 1"),
        (Ridge([-1]), [[0], [1]], [0, 1], "at least 0"),
        (LinearRegression(), [[0], [1e-200]], [0, 1e200], "too large for float64"),
        (LinearRegression(), [[-1.7e308], [1.7e308], [1.7e308]], [0, 1, 2], "too far apart"),
        (LinearRegression(), [[0], [1]], [0, 1, 2], "inconsistent numbers of samples"),
    ],
)
def test_refusals(model, X, y, message):
    with pytest.raises(ValueError, match=message):
        model.fit(X, y)


def test_coefficients_set_by_hand():
    model = LinearRegression()
    model.coef_, model.intercept_ = [1, 2], 3
    assert model.predict([[1, 1]]).tolist() == [6]
    with pytest.raises(ValueError, match="are for 2 features"):
        model.predict([[1, 1, 1]])


def test_very_many_targets_are_taken_a_few_at_a_time(rng):
    X, Y, alphas = rng.normal(size=(30, 3)), rng.normal(size=(30, 300)), np.arange(300) % 2
    assert_allclose(Ridge(alphas).fit(X, Y).coef_[1::2], naive(X, Y[:, 1::2], 1)[0])
    errors = LinearRegression().fit(X, Y).coef_std_errors_
    assert_allclose(errors[-1], LinearRegression().fit(X, Y[:, -1]).coef_std_errors_)


def test_a_huge_column_in_wide_ridge_is_as_good_as_unpenalised(rng):
    X, y = rng.normal(size=(20, 60)), rng.normal(size=20)
    huge, less = (Ridge().fit(X * scales, y).coef_ * scales for scales in np.c_[[1e16, 1e6], np.ones((2, 59))])
    assert_allclose(huge, less, atol=1e-10)


def test_a_row_of_great_weight_pins_the_fit(rng):
    X, y = rng.normal(5, size=(50, 3)).astype(np.float32), rng.normal(size=50)
    model = LinearRegression().fit(X, y, np.r_[1e16, np.ones(49)])
    assert_allclose(model.coef_, naive(np.float64(X[1:]) - X[0], y[1:] - y[0], fit_intercept=False)[0], atol=1e-6)


def test_a_column_within_its_own_rounding_is_named():
    with pytest.warns(UserWarning, match="Column 0 of X varies only in the last bits of float32"):
        assert LinearRegression().fit(np.float32([[2e7], [2e7 + 2], [2e7]]), [0, 1, 0]).coef_.tolist() == [0]


@pytest.mark.parametrize(("solver", "n_iter"), [("svd", None), ("sparse_cg", None), ("lsqr", [1, 1]), ("sag", [1, 1])])
def test_a_named_solver_is_reported_and_changes_nothing(solver, n_iter, rng):
    X, Y = rng.normal(size=(20, 3)), rng.normal(size=(20, 2))
    model = Ridge(solver=solver).fit(X, Y)
    assert (model.solver_, np.asarray(model.n_iter_).tolist()) == (solver, n_iter)
    assert (model.coef_ == Ridge().fit(X, Y).coef_).all()


@pytest.mark.parametrize("offset", [0, 1e9])
@pytest.mark.parametrize("centred", [False, True])
def test_the_iterative_solver_finds_sparse_columns_squares_at_any_offset(rng, offset, centred):
    X, weights = rng.normal(size=(90, 7)) * (rng.random((90, 7)) < 0.2), rng.integers(0, 3, 90).astype(float)
    X[:, 0], X[:, 1] = X[:, 0] + offset, 0
    solver = IterativeSolver(Chunk(sparse.csr_array(X), X[:, 2], weights), Problem(centred, False, False, 0, 9, None))
    means, squares = solver.means, solver.squares
    expected = np.average(X, axis=0, weights=weights) * centred
    assert_allclose(means, expected, rtol=1e-13)
    assert_allclose(squares, weights @ (X - expected) ** 2, rtol=1e-11)
