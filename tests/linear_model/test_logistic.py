import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, special
from sklearn import linear_model

from fastml._kernels.losses import Loss
from fastml.datasets import load_wine
from fastml.exceptions import ConvergenceWarning
from fastml.linear_model import LogisticRegression
from fastml.linear_model._goal import Goal, errors_of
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
    errors = errors_of(form(X), Goal(Loss.CROSS_ENTROPY, y[:, None] * 1.0, weights), w, b)
    logs = special.log_softmax(X @ w.T + b, axis=1)
    slopes = (np.exp(logs) - np.eye(k)[y]) * weights[:, None]
    assert_allclose(errors.losses[0], -weights @ logs[np.arange(n), y], rtol=1e-12, atol=1e-12)
    assert_allclose(np.c_[errors.gradient, errors.slopes], slopes.T @ np.c_[X, np.ones(n)], atol=1e-11)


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
def test_threads_change_no_bit(form):
    X, y = problem(150_000, 3)
    assert_array_equal(*(LogisticRegression(n_jobs=n).fit(form(X), y).coef_ for n in (1, 7)))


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


def test_reaching_max_iter_warns():
    with pytest.warns(ConvergenceWarning, match="Scale the features"):
        assert LogisticRegression().fit(*load_wine(return_X_y=True)).n_iter_.tolist() == [100]


@pytest.mark.parametrize("options", [{"penalty": "l1"}, {"penalty": "elasticnet"}, {"l1_ratio": 0.5}])
def test_l1_is_refused_by_name(options):
    with pytest.raises(ValueError, match="L1 and elastic-net penalties are not supported"):
        LogisticRegression(**options).fit([[0], [1]], [0, 1])


def test_rounding_noise_is_not_standardised_into_a_feature(rng):
    X, y = problem(300, 2)
    X[:, 0] = np.where(rng.random(300) > 0.5, 0.3, 0.1 + 0.2)
    assert abs(LogisticRegression(solver="newton-cg", C=np.inf).fit(X, y).coef_).max() < 100


def test_no_iterations_leave_the_start():
    assert not LogisticRegression(solver="newton-cg", max_iter=0).fit(*problem(50, 2)).coef_.any()
