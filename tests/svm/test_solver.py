"""A fit meets the optimality conditions, whichever way it goes."""

import itertools
import tracemalloc
from unittest import mock

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, sparse
from sklearn import svm as libsvm

from fastml import config_context
from fastml._core.parallel import progress
from fastml.datasets import load_breast_cancer, make_classification, make_moons
from fastml.exceptions import ConvergenceWarning, PerformanceWarning
from fastml.metrics.pairwise import rbf_kernel
from fastml.svm import SVC, SVR, _kernel_matrix, _one_vs_one, _solver
from tests.promises.blocks import small_blocks
from tests.svm.naive import classifier_violation, coefficients_of, kernel_of, objective, violation

pytestmark = pytest.mark.kernels


@pytest.fixture
def small_working_sets(monkeypatch):
    """A few hundred rows then take the path of many thousands."""
    for module in (_kernel_matrix, _one_vs_one, _solver):
        monkeypatch.setattr(module, "MAX_WHOLE_ROWS", 48)


def classes(n_rows, n_features, n_classes=2):
    return make_classification(n_rows, n_features, n_informative=3, n_classes=n_classes, random_state=0)


def sparse_classes(n_rows, n_features, n_classes=2):
    X, y = classes(n_rows, 5, n_classes)
    rest = sparse.random(n_rows, n_features, 8 / n_features, random_state=np.random.default_rng(0))
    return sparse.hstack([X, rest], format="csr"), y


DATA = {
    "narrow": classes(301, 5),
    "medium": classes(301, 21),
    "wide": classes(301, 131),
    "sparse": sparse_classes(301, 300),
}


@pytest.mark.parametrize("is_decomposed", [False, True])
@pytest.mark.parametrize("form", DATA)
def test_every_kernel_reaches_libsvms_objective_and_the_conditions(form, is_decomposed, request):
    if is_decomposed:
        request.getfixturevalue("small_working_sets")
    X, y = DATA[form]
    weights, targets = np.arange(len(y)) % 3 + 0.5, y + np.sin(np.arange(len(y))) / 2
    for kernel, shrinking in [("rbf", True), ("rbf", False), ("poly", True), ("linear", True), ("sigmoid", True)]:
        options = {"kernel": kernel, "coef0": 0.5, "C": 0.1 if kernel == "linear" else 2, "shrinking": shrinking}
        classifier, regressor = SVC(**options).fit(X, y, weights), SVR(**options).fit(X, targets, weights)
        K, bounds = kernel_of(classifier, X, X), options["C"] * weights
        of_classes, of_targets = (coefficients_of(model, len(y)) for model in (classifier, regressor))
        decisions, predictions = K @ of_classes + classifier.intercept_, K @ of_targets + regressor.intercept_
        assert classifier_violation(decisions, of_classes, y == 1, bounds) < 1e-3
        assert violation(targets - predictions, of_targets, -bounds, bounds, 0.1) < 1e-3
        assert_allclose(classifier.decision_function(X), decisions, atol=1e-10)
        assert_allclose(regressor.predict(X), predictions, atol=1e-10)
        if kernel != "sigmoid" and shrinking:  # whose problem is not convex
            for kind, ours, given, epsilon in [
                (libsvm.SVC, of_classes, 2 * y - 1, 0),
                (libsvm.SVR, of_targets, targets, 0.1),
            ]:
                theirs = coefficients_of(kind(kernel="precomputed", C=options["C"]).fit(K, given, weights), len(y))
                assert_allclose(objective(K, given, ours, epsilon), objective(K, given, theirs, epsilon), rtol=1e-5)


def test_tiny_problems_have_a_general_solvers_optimum():
    rng = np.random.default_rng(0)
    for n_rows in (2, 5, 9):
        X, targets = rng.normal(size=(n_rows, 2)), rng.normal(size=n_rows)
        signs = np.resize([1.0, -1.0], n_rows)
        for model, y, epsilon in [(SVC(C=3, tol=1e-10), signs, 0), (SVR(C=3, tol=1e-10), targets, 0.1)]:
            K = kernel_of(model.fit(X, y), X, X)
            may_be = np.r_[y > 0, y < 0] | (epsilon > 0)  # the positive and the negative part of each coefficient
            parts = np.c_[np.eye(n_rows), -np.eye(n_rows)]
            best = optimize.minimize(
                lambda z, K=K, y=y, parts=parts, epsilon=epsilon: objective(K, y, parts @ z) + epsilon * z.sum(),
                np.zeros(2 * n_rows),
                method="SLSQP",
                bounds=[(0, 3 * allowed) for allowed in may_be],
                constraints=optimize.LinearConstraint(parts.sum(axis=0), 0, 0),
                tol=1e-13,
            )
            assert_allclose(objective(K, y, coefficients_of(model, n_rows), epsilon), best.fun, atol=1e-9)


def test_the_widest_margin():
    model = SVC(kernel="linear", C=1e6).fit([[-3], [0], [4], [9]], [0, 0, 1, 1])
    assert (model.coef_.item(), model.intercept_.item()) == (0.5, -1)


@pytest.mark.parametrize("form", ["wide", "sparse"])
def test_neither_the_cache_nor_threads_change_a_bit_and_every_pair_is_optimal(form, small_working_sets):
    X, y = classes(333, 131, 4) if form == "wide" else sparse_classes(333, 40_000, 4)
    with config_context(n_threads=1):
        model = SVC(decision_function_shape="ovo").fit(X, y)
    for cache_size, n_threads in [(200, 2), (0.1, 2), (0.1, 7), (1e-6, 1)]:
        with small_blocks(n_threads), mock.patch.object(_one_vs_one, "_MIN_SPLIT_ROWS", 0):
            other = SVC(decision_function_shape="ovo", cache_size=cache_size).fit(X, y)
            assert_array_equal(other.decision_function(X), model.decision_function(X))
    coefficients = np.zeros((3, len(y)))
    coefficients[:, model.support_] = sparse.csr_array(model.dual_coef_).toarray()
    for (first, second), decisions in zip(
        itertools.combinations(range(4), 2), model.decision_function(X).T, strict=True
    ):
        rows, own = np.isin(y, [first, second]), np.where(y == first, coefficients[second - 1], coefficients[first])
        assert classifier_violation(decisions[rows], own[rows], y[rows] == first, 1) < 1e-3


def test_precomputed_and_callable_kernels_give_the_built_in_model(small_working_sets):
    (X, y), shapes = classes(200, 5, 3), []

    def kernel(rows, others):
        shapes.append((len(rows), len(others)))
        return rbf_kernel(rows, others, gamma=0.2)

    expected, K = SVC(gamma=0.2, tol=1e-9).fit(X, y).decision_function(X), rbf_kernel(X, gamma=0.2)
    assert_allclose(SVC(kernel="precomputed", tol=1e-9).fit(K, y).decision_function(K), expected, atol=1e-7)
    assert_allclose(SVC(kernel=kernel, tol=1e-9).fit(X, y).decision_function(X), expected, atol=1e-7)
    assert shapes == [(200, 200)] * 2
    in_parts = SVC(kernel=kernel, tol=1e-9, cache_size=0.05).fit(X.tolist(), y)
    assert_allclose(in_parts.decision_function(X.tolist()), expected, atol=1e-7)
    assert max(8 * height * width for height, width in shapes[2:]) <= 0.05 * 2**20


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_nothing_is_lost_far_from_the_origin(kernel):
    X, y = classes(100, 12)
    X, model = np.round(X * 16) / 16, SVC(kernel=kernel, gamma=0.1, tol=1e-9)
    expected = model.fit(X, y).decision_function(X)
    assert_allclose(
        model.fit(X + 1e9, y).decision_function(X + 1e9), expected, atol=1e-5 if kernel == "linear" else 1e-8
    )


def test_groups_that_are_far_apart_lose_nothing_under_the_rbf_kernel():
    X, y = sparse_classes(100, 400)
    X = sparse.hstack([X, 1e9 * (np.arange(100)[:, None] % 2)], format="csr")
    for rows in (X, X.toarray()):
        model = SVC(gamma=0.1).fit(rows, y)
        decisions = kernel_of(model, X, X) @ coefficients_of(model, 100) + model.intercept_
        assert_allclose(model.decision_function(rows), decisions, atol=1e-12)
        assert classifier_violation(decisions, coefficients_of(model, 100), y == 1, 1) < 1e-3
    model = SVC().fit(*classes(50, 12))
    assert model.decision_function(np.full((1, 12), 1e308)) == model.intercept_


def test_unscaled_columns_take_few_steps_or_are_named(monkeypatch):
    X, y = load_breast_cancer(return_X_y=True)
    model = SVC(kernel="linear").fit(X, y)
    assert classifier_violation(model.decision_function(X), coefficients_of(model, len(y)), y == 1, 1) < 1e-3
    assert model.n_iter_[0] < 20_000  # libsvm takes millions
    monkeypatch.setattr(_solver, "_SLOW_STEPS", 500)
    with pytest.warns(PerformanceWarning, match="column 23 has values of about 569. Scale the columns"):
        model.fit(X, y)
    assert model.set_params(C=100).fit(X / X.std(axis=0), y).n_iter_[0] > 500  # and no warning


@pytest.mark.parametrize("is_decomposed", [False, True])
def test_a_fit_that_cannot_converge_warns(is_decomposed, request):
    if is_decomposed:
        request.getfixturevalue("small_working_sets")
    X, y = classes(120, 5)
    with pytest.warns(ConvergenceWarning, match="max_iter=30"):
        model = SVC(max_iter=30).fit(X, y)
    assert (model.n_iter_[0], model.fit_status_) == (30, 1)
    with pytest.warns(ConvergenceWarning, match="Rounding stopped"):
        model = SVC(tol=1e-300).fit(X, y)
    assert classifier_violation(model.decision_function(X), coefficients_of(model, 120), y == 1, 1) < 1e-12
    with pytest.warns(ConvergenceWarning, match="Rounding stopped"):
        SVC(C=np.inf, kernel="linear").fit(X, np.arange(120) % 2)
    for options in [{}, {"kernel": "linear", "gamma": 1}, {"kernel": "poly", "gamma": 1}]:
        with pytest.raises(ValueError, match="the kernel overflows"):
            SVC(**options).fit(X * 1e200, y)


def test_many_rows_take_little_memory_and_show_progress(monkeypatch, capsys):
    X, y = make_moons(20_000, noise=0.1, random_state=0)
    monkeypatch.setattr(progress, "DELAY_SECONDS", 0)
    with config_context(progress=True):
        SVC().fit(X, y)
    assert "SVC" in capsys.readouterr().err
    tracemalloc.start()
    try:
        model = SVC().fit(X, y)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 30 * 2**20
    assert classifier_violation(model.decision_function(X), coefficients_of(model, len(y)), y == 1, 1) < 1e-3
