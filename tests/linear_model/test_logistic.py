import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, special
from sklearn import linear_model
from sklearn.datasets import load_breast_cancer

from fastml._kernels.linear.losses import LossKind
from fastml.datasets import load_wine
from fastml.exceptions import ConvergenceWarning
from fastml.linear_model import LogisticRegression
from fastml.linear_model._data import Chunk
from fastml.linear_model._loss import Loss, loss_and_gradient
from tests.twins import assert_twins

pytestmark = pytest.mark.kernels
FORMS = [np.asarray, np.asfortranarray, sparse.csr_array]


def problem(n_rows, n_classes, d=11):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, d))
    return X, (X @ rng.normal(size=(d, n_classes)) + 3 * rng.gumbel(size=(n_rows, n_classes))).argmax(axis=1)


@given(
    st.sampled_from([1, 3, 31, 32, 33, 70]),
    st.sampled_from([1, 4, 15, 16, 17, 37]),
    st.integers(2, 8),
    st.sampled_from([*FORMS, np.float32]),
    st.sampled_from([1, 1000]),
)
def test_loss_and_gradient_are_numpys(n, d, k, form, scale):
    rng = np.random.default_rng(n * d * k)
    X, y, weights = rng.integers(-9, 9, (n, d)) / 4, rng.integers(k, size=n), rng.random(n)
    w, b = scale * rng.normal(size=(k, d)), rng.normal(size=k)
    sums = loss_and_gradient(Chunk(form(X), y * 1.0, weights), Loss(LossKind.CROSS_ENTROPY), w, b)
    logs = special.log_softmax(X @ w.T + b, axis=1)
    slopes = (np.exp(logs) - np.eye(k)[y]) * weights[:, None]
    assert_allclose(sums.losses[0], -weights @ logs[np.arange(n), y], rtol=1e-12, atol=1e-12)
    assert_allclose(np.c_[sums.gradient, sums.intercept_gradient], slopes.T @ np.c_[X, np.ones(n)], atol=1e-11)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_sparse_rows_give_the_dense_sums_for_any_number_of_classes(dtype, rng):
    X = (rng.integers(-3, 9, (40, 9)).clip(0) / 4).astype(dtype)
    for k in range(1, 27):
        arguments = Loss(LossKind.CROSS_ENTROPY), rng.normal(size=(k, 9)), rng.normal(size=k)
        found, expected = (
            loss_and_gradient(Chunk(rows, np.arange(40.0) % k), *arguments) for rows in (sparse.csr_array(X), X)
        )
        assert_allclose(np.hstack(found), np.hstack(expected), atol=1e-11)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("n_classes", [2, 5])
@pytest.mark.parametrize(
    "options", [{}, {"C": 0.01}, {"C": np.inf}, {"fit_intercept": False}, {"class_weight": "balanced"}], ids=str
)
def test_it_takes_scikit_learns_steps(form, n_classes, options):
    X, y = problem(300, n_classes)

    def call(library):
        model = library.LogisticRegression(**options).fit(form(X), np.array(list("abcde"))[y], np.arange(300) % 3)
        methods = ("predict", "decision_function", "predict_proba", "predict_log_proba")
        return model.coef_, model.intercept_, model.n_iter_, [getattr(model, name)(form(X)) for name in methods]

    assert_twins(call, 1e-9)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("l1_ratio", [0, 1])
def test_threads_change_no_bit(form, l1_ratio):
    X, y = problem(150_000, 3)
    assert_array_equal(*(LogisticRegression(l1_ratio=l1_ratio, n_jobs=n).fit(form(X), y).coef_ for n in (1, 7)))


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize(("solver", "n_classes"), [("newton-cholesky", 3), ("liblinear", 2)])
def test_other_solvers_reach_their_optimum_on_unscaled_data(solver, n_classes, fit_intercept):
    X, y = load_wine(return_X_y=True)
    options = {"solver": solver, "tol": 1e-10, "max_iter": 1000, "fit_intercept": fit_intercept}
    ours, theirs = (
        kind(**options).fit(X, y % n_classes) for kind in (LogisticRegression, linear_model.LogisticRegression)
    )
    assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-4)


def test_a_warm_start_at_the_optimum_stays_there():
    X, y = problem(200, 3)
    for solver in ("lbfgs", "saga"):
        model = LogisticRegression(warm_start=True, solver=solver).fit(X, y)
        assert model.n_iter_[0] > 3
        assert model.fit(X, y).n_iter_[0] == 0
    with pytest.raises(ValueError, match=r"warm_start has coefficients of shape \(3, 11\)"):
        model.fit(X, y > 0)


def test_no_penalty_has_two_spellings():
    X, y = problem(200, 3)
    assert_array_equal(LogisticRegression(None).fit(X, y).coef_, LogisticRegression(C=np.inf).fit(X, y).coef_)


def test_log_probabilities_stay_finite():
    model = LogisticRegression().fit([[-1], [1]], [0, 1])
    assert model.predict_proba([[1e6]]).tolist() == [[0, 1]]
    assert_allclose(model.predict_log_proba([[1e6]]), [[-model.decision_function([[1e6]])[0], 0]])


def assert_optimal(model, X, y, weights, atol):
    """A zero's gradient is within its L1 penalty, and any other coefficient's balances it."""
    w, share = model.coef_, model.l1_ratio
    misses = (model.predict_proba(X) - np.eye(len(model.classes_))[y])[:, -len(w) :] * weights[:, None] * model.C
    gradient = misses.T @ X + (1 - share) * w
    assert_allclose(gradient[w != 0], -share * np.sign(w[w != 0]), atol=atol)
    assert (abs(gradient[w == 0]) <= share + atol).all()
    assert_allclose(misses.sum(axis=0) if model.fit_intercept else model.intercept_, 0, atol=atol)


@given(
    st.sampled_from([(40, 60), (150, 11)]),
    st.integers(2, 4),
    st.sampled_from(FORMS),
    st.sampled_from([0, 0.3, 1]),
    st.sampled_from([0.02, 0.3, 3]),
    st.booleans(),
)
def test_every_penalty_meets_the_optimality_conditions(shape, n_classes, form, l1_ratio, C, fit_intercept):
    X, y = problem(shape[0], n_classes, shape[1])
    X = (X + 0.5) * np.geomspace(0.1, 10, shape[1]) * (abs(X) > 0.3)
    X, weights = np.c_[X, X[:, -1], np.zeros(len(X)), np.ones(len(X))], np.arange(len(X)) % 4 / 2
    options = {"l1_ratio": l1_ratio, "C": C, "fit_intercept": fit_intercept, "tol": 1e-11, "max_iter": 5000}
    assert_optimal(LogisticRegression(solver="saga", **options).fit(form(X), y, weights), X, y, weights, 1e-7)


@pytest.mark.parametrize(("solver", "l1_ratio", "n_classes"), [("saga", 1, 3), ("saga", 0.5, 4), ("liblinear", 1, 2)])
def test_l1_gives_scikit_learns_zeros(solver, l1_ratio, n_classes):
    X, y = problem(200, n_classes)
    options = {"solver": solver, "l1_ratio": l1_ratio, "C": 0.05, "tol": 1e-9, "max_iter": 9999, "intercept_scaling": 5}
    ours, theirs = (
        kind(random_state=0, **options).fit(X + 1, y) for kind in (LogisticRegression, linear_model.LogisticRegression)
    )
    assert 0 < np.count_nonzero(ours.coef_) < ours.coef_.size
    assert_array_equal(ours.coef_ == 0, theirs.coef_ == 0)
    assert_allclose(np.c_[ours.coef_, ours.intercept_], np.c_[theirs.coef_, theirs.intercept_], atol=1e-5)


def test_l1_converges_on_unscaled_data_with_the_defaults():
    X, y = load_wine(return_X_y=True)
    model, exact = (LogisticRegression(l1_ratio=1, **more).fit(X, y) for more in ({}, {"tol": 1e-12, "max_iter": 999}))
    assert_optimal(exact, X, y, np.ones(len(y)), 1e-7)
    assert_array_equal(model.coef_ == 0, exact.coef_ == 0)


@pytest.mark.parametrize("C", [1e-3, 1e-300])
def test_a_strong_l1_penalty_leaves_only_the_class_frequencies(C):
    X, y = problem(200, 3)
    model = LogisticRegression(l1_ratio=1, warm_start=True).fit(X, y).set_params(C=C).fit(X, y)
    assert not model.coef_.any()
    assert_allclose(model.predict_proba(X[:1])[0], np.bincount(y) / 200, atol=1e-4)


@pytest.mark.parametrize(
    ("given", "meant", "message"),
    [
        ({"penalty": "l1"}, {"l1_ratio": 1}, "Pass l1_ratio=1 alone"),
        ({"penalty": "l2", "l1_ratio": 0.5}, {}, "only used when penalty is 'elasticnet'"),
        ({"penalty": None, "C": 0.1}, {"C": np.inf}, "will ignore the C"),
    ],
)
def test_penalty_overrides_with_a_warning(given, meant, message):
    X, y = problem(200, 3)
    with pytest.warns(UserWarning, match=message):
        assert_array_equal(LogisticRegression(**given).fit(X, y).coef_, LogisticRegression(**meant).fit(X, y).coef_)


def test_elasticnet_needs_a_ratio():
    with pytest.raises(ValueError, match="l1_ratio must be specified"):
        LogisticRegression("elasticnet", l1_ratio=None).fit([[0], [1]], [0, 1])


def test_a_warm_start_that_is_not_finite_is_refused():
    for solver in ("lbfgs", "saga"):
        model = LogisticRegression(solver=solver, warm_start=True).fit(*problem(50, 2))
        model.coef_[0, 0] = np.nan
        with pytest.raises(ValueError, match="With warm_start, check coef_"):
            model.fit(*problem(50, 2))


def test_liblinear_gives_float64():
    X, y = problem(50, 2)
    assert LogisticRegression(solver="liblinear").fit(np.float32(X), y).coef_.dtype == np.float64


@pytest.mark.parametrize(("name", "part"), [("coef_", np.s_[1:]), ("coef_", np.s_[:, 1:]), ("classes_", np.s_[1:])])
def test_a_saved_model_whose_arrays_disagree_is_refused(name, part):
    model = LogisticRegression().fit(*problem(50, 3))
    setattr(model, name, getattr(model, name)[part])
    with pytest.raises(ValueError, match="LogisticRegression is damaged"):
        pickle.loads(pickle.dumps(model))


@pytest.mark.parametrize("solver", ["sag", "newton-cg", "newton-cholesky"])
def test_rounding_noise_is_not_standardised_into_a_feature(rng, solver):
    X, y = problem(300, 2)
    X[:, 0] = np.where(rng.random(300) > 0.5, 0.3, 0.1 + 0.2)
    assert abs(LogisticRegression(solver=solver, C=np.inf).fit(X, y).coef_).max() < 100


def test_no_iterations_leave_the_start():
    with pytest.warns(ConvergenceWarning, match="After 0 iteration"):
        assert not LogisticRegression(solver="newton-cg", max_iter=0).fit(*problem(50, 2)).coef_.any()


def test_a_newton_solvers_max_iter_is_enough_for_correlated_columns():
    X, y = load_breast_cancer(return_X_y=True)
    ours, theirs = (
        kind(solver="newton-cholesky").fit(X, y) for kind in (LogisticRegression, linear_model.LogisticRegression)
    )
    assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=5e-3)


@pytest.mark.parametrize("fit_intercept", [True, False])
def test_newton_cholesky_takes_a_few_newton_steps(rng, fit_intercept):
    X, y = load_breast_cancer(return_X_y=True)
    weights, options = rng.integers(0, 4, len(y)), {"solver": "newton-cholesky", "fit_intercept": fit_intercept}
    exact = linear_model.LogisticRegression(tol=1e-12, **options).fit(X, y, weights)
    model = LogisticRegression(warm_start=True, **options).fit(X, y, weights)
    assert model.n_iter_[0] <= 10
    assert_allclose(model.predict_proba(X), exact.predict_proba(X), atol=1e-4)
    assert model.fit(X, y, weights).n_iter_[0] == 0


def test_newton_cholesky_goes_on_where_the_hessian_is_singular():
    X, y = problem(300, 2)
    model, twice = LogisticRegression(solver="newton-cholesky", C=np.inf), np.hstack([X, X])
    assert_allclose(model.fit(twice, y).predict_proba(twice), model.fit(X, y).predict_proba(X), atol=1e-3)
