"""`LinearSVC` and `LinearSVR` reach the minimum of liblinear's objectives, by each of their solvers."""

import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, sparse
from sklearn import svm as sklearn_svm

from fastml import config_context
from fastml.base import clone
from fastml.datasets import load_breast_cancer, load_iris
from fastml.exceptions import ConvergenceWarning
from fastml.svm import LinearSVC, LinearSVR
from fastml.svm._linear import _l1, _newton_system, _problem
from tests.promises.blocks import small_blocks

pytestmark = pytest.mark.filterwarnings("error")

MODELS = {
    "squared hinge": LinearSVC(),
    "hinge": LinearSVC(loss="hinge"),
    "L1": LinearSVC(penalty="l1"),
    "absolute": LinearSVR(),
    "insensitive": LinearSVR(epsilon=0.3),
    "squared insensitive": LinearSVR(epsilon=0.3, loss="squared_epsilon_insensitive"),
}
every_model = pytest.mark.parametrize("model", MODELS.values(), ids=MODELS)


def data_for(model, n_rows, n_features, density=1.0, n_classes=2):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, n_features)) * (rng.random((n_rows, n_features)) < density)
    X /= np.sqrt(n_features * density)
    y = X @ rng.normal(size=n_features) + 0.5 * rng.normal(size=n_rows) + 1
    if isinstance(model, LinearSVC):
        y = np.argsort(np.argsort(y)) * n_classes // n_rows
    return (X if density == 1 else sparse.csr_array(X)), y, rng.integers(0, 4, n_rows) / 2


def objective(model, X, y, weights=1.0):
    """The sum over all classes, straight from the definition."""
    coefficients = np.atleast_2d(model.coef_)
    scores = X @ coefficients.T + model.intercept_
    w = np.append(coefficients, model.intercept_ / model.intercept_scaling)
    if hasattr(model, "classes_"):
        distances = 1 - scores * np.where(y[:, None] == model.classes_[-len(coefficients) :], 1, -1)
    else:
        distances = abs(y[:, None] - scores) - model.epsilon
    losses = (np.maximum(distances, 0) ** (2 if "squared" in model.loss else 1)).sum(axis=1)
    return (abs(w).sum() if getattr(model, "penalty", "l2") == "l1" else w @ w / 2) + model.C * (weights * losses).sum()


def liblinear(model, X, y, weights=None, **changes):
    with warnings.catch_warnings(action="ignore"):
        options = model.get_params() | {"tol": 1e-9, "max_iter": 20_000, "random_state": 0} | changes
        return getattr(sklearn_svm, type(model).__name__)(**options).fit(X, y, weights)


def assert_optimal(model, X, y, weights):
    ours, theirs = clone(model).fit(X, y, weights), liblinear(model, X, y, weights)
    assert objective(ours, X, y, weights) == pytest.approx(objective(theirs, X, y, weights), rel=model.tol)
    closer = clone(model).set_params(tol=1e-9, max_iter=20_000).fit(X, y, weights)
    assert objective(closer, X, y, weights) <= objective(theirs, X, y, weights) * (1 + 1e-9)
    assert_allclose(closer.coef_, theirs.coef_, atol=1e-4, strict=True)
    assert_allclose(closer.intercept_, theirs.intercept_, atol=1e-4, strict=True)


@pytest.mark.kernels
@every_model
@pytest.mark.parametrize(
    "shape", [(301, 1), (277, 23), (300, 40, 0.2), (210, 165), (30, 400), (300, 210, 0.04), (150, 2100, 0.01)], ids=str
)
def test_the_model_is_liblinears(model, shape):
    assert_optimal(model, *data_for(model, *shape))


@every_model
@pytest.mark.parametrize("options", [{"fit_intercept": False}, {"intercept_scaling": 5}, {"C": 0.05}], ids=str)
@pytest.mark.parametrize("shape", [(60, 5), (60, 2100, 0.01)], ids=str)
def test_options_change_the_objective_as_in_liblinear(model, options, shape):
    assert_optimal(clone(model).set_params(**options), *data_for(model, *shape, n_classes=3))


@pytest.mark.parametrize("class_weight", ["balanced", {0: 3, 1: 0.5}], ids=str)
@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_class_weight_counts_in_its_own_problem(class_weight, n_classes):
    model = LinearSVC(class_weight=class_weight)
    X, y, weights = data_for(model, 90, 4, n_classes=n_classes)
    weights *= 1 + y
    assert_allclose(model.fit(X, y, weights).coef_, liblinear(model, X, y, weights).coef_, atol=1e-6)


def test_the_hinge_loss_agrees_with_a_general_solver():
    model = LinearSVC(loss="hinge", C=2, tol=1e-10)
    X, y, _ = data_for(model, 16, 2)
    signed = np.column_stack([X, np.ones(16)]) * (2 * y - 1)[:, None]
    best = optimize.minimize(
        lambda v: v[:3] @ v[:3] / 2 + 2 * v[3:].sum(),
        np.ones(19),
        bounds=[(None, None)] * 3 + [(0, None)] * 16,
        constraints={"type": "ineq", "fun": lambda v: signed @ v[:3] + v[3:] - 1},
        tol=1e-12,
    )
    assert_allclose(np.append(model.fit(X, y).coef_, model.intercept_), best.x[:3], atol=1e-5)


@pytest.mark.parametrize("options", [{}, {"loss": "hinge"}, {"penalty": "l1"}], ids=str)
def test_the_widest_margin(options):
    model = LinearSVC(C=1e6, intercept_scaling=1000, **options).fit([[-3], [0], [4], [9]], [0, 0, 1, 1])
    assert_allclose([model.coef_[0, 0], model.intercept_[0]], [0.5, -1], atol=1e-4)


@pytest.mark.parametrize("model", list(MODELS.values())[:3], ids=list(MODELS)[:3])
def test_unscaled_columns_converge_where_liblinear_stops_short(model):
    X, y = load_breast_cancer(return_X_y=True)
    ours, theirs = clone(model).fit(X, y), liblinear(model, X, y, tol=1e-4, max_iter=1000)
    assert objective(ours, X, y) < 0.99 * objective(theirs, X, y)
    assert objective(ours, X, y) <= objective(clone(model).set_params(tol=1e-7).fit(X, y), X, y) * (1 + 1e-4)


@pytest.mark.parametrize("width", [6, 170])
@pytest.mark.parametrize("scale", [1, 1e8])
def test_repeated_columns_share_their_weight_even_if_the_hessian_is_singular_to_rounding(width, scale):
    model = LinearSVC()
    X, y, _ = data_for(model, 600, width)
    X[:, 0] *= scale
    doubled, joined = np.column_stack([X[:, 0], X]), X * np.r_[np.sqrt(2), np.ones(width - 1)]
    expected = objective(clone(model).fit(joined, y), joined, y)
    assert objective(model.fit(doubled, y), doubled, y) == pytest.approx(expected, rel=1e-7)


def test_conjugate_gradients_finish_where_descent_stalls(monkeypatch):
    model = LinearSVC()
    X, y, _ = data_for(model, 500, 220, 0.03)
    X = sparse.hstack([X, 50 + np.arange(500)[:, None] % 7], format="csr")
    expected = objective(clone(model).fit(X, y), X, y)
    monkeypatch.setattr(_newton_system, "_MAX_FACTORISED_WIDTH", 0)
    assert objective(model.fit(X, y), X, y) == pytest.approx(expected, rel=1e-7)


def test_an_l1_fit_needs_no_gram_matrix(monkeypatch):
    monkeypatch.setattr(_l1, "_MAX_GRAM_WIDTH", 0)
    assert_optimal(MODELS["L1"], *data_for(MODELS["L1"], 100, 170))


def test_an_l1_penalty_gives_zeros_up_to_the_least_useful_c():
    X, y, _ = data_for(MODELS["L1"], 80, 6)
    least = sklearn_svm.l1_min_c(X, y)
    counts = [np.count_nonzero(LinearSVC("l1", C=least * factor).fit(X, y).coef_) for factor in (1, 1.01)]
    assert counts == [0, 1]


@pytest.mark.parametrize("loss", ["hinge", "squared_hinge"])
@pytest.mark.parametrize("shape", [(60, 5), (60, 2100, 0.01)], ids=str)
def test_a_tiny_c_gives_the_difference_of_the_classes_sums(loss, shape):
    model = LinearSVC(loss=loss, C=1e-12)
    X, y, _ = data_for(model, *shape)
    assert_allclose(model.fit(X, y).coef_[0] / 1e-12, (2 * y - 1) @ X * (1 if loss == "hinge" else 2), atol=1e-6)


@pytest.mark.kernels
@every_model
@pytest.mark.parametrize(("shape", "n_classes"), [((900, 7), 2), ((400, 170), 3), ((600, 2100, 0.01), 3)], ids=str)
def test_threads_change_no_bit(model, shape, n_classes):
    X, y, weights = data_for(model, *shape, n_classes=n_classes)
    with small_blocks():
        many = clone(model).fit(X, y, weights)
        with config_context(n_threads=1):
            one = clone(model).fit(X, y, weights)
    assert_array_equal(many.coef_, one.coef_)
    assert objective(many, X, y, weights) == pytest.approx(
        objective(clone(model).fit(X, y, weights), X, y, weights), rel=model.tol
    )


@pytest.mark.kernels
@every_model
def test_the_types_of_values_and_indices_change_no_bit(model):
    X, y, _ = data_for(model, 120, 220, 0.05)
    X = X.astype(np.float32)
    long = sparse.csr_array((X.data.astype(float), X.indices.astype(np.int64), X.indptr.astype(np.int64)), X.shape)
    assert_array_equal(clone(model).fit(X, y).coef_, clone(model).fit(long, y).coef_)
    assert_array_equal(clone(model).fit(X.toarray(), y).coef_, clone(model).fit(long.toarray("F"), y).coef_)


def test_rows_in_c_order_are_not_copied():
    X = np.ones((9, 4), np.float32)[::2, :3]
    assert _problem.Rows(X, 1).X is X


@every_model
def test_rows_without_weight_take_no_part(model):
    X, y, _ = data_for(model, 50, 3)
    weights = np.r_[0, -1, np.ones(48)]
    X[:2], model = 1e9, clone(model).set_params(tol=1e-10)
    assert_allclose(clone(model).fit(X, y, weights).coef_, model.fit(X[2:], y[2:]).coef_, atol=1e-6)


@every_model
@pytest.mark.parametrize("width", [3, 2100])
def test_rows_of_zeros_give_weights_of_zero(model, width):
    model = clone(model).set_params(fit_intercept=False).fit(sparse.csr_array((6, width)), [0, 1] * 3)
    assert not model.coef_.any()


@every_model
@pytest.mark.parametrize("max_iter", [0, 1])
@pytest.mark.parametrize("shape", [(60, 5), (60, 2100, 0.01)], ids=str)
def test_max_iter_stops_with_a_warning(model, max_iter, shape):
    with pytest.warns(ConvergenceWarning, match="Raise max_iter"):
        model = clone(model).set_params(max_iter=max_iter, C=10).fit(*data_for(model, *shape))
    assert model.n_iter_ == max_iter


def test_dual_changes_nothing_and_the_seed_only_within_tol():
    X, y, _ = data_for(LinearSVC(), 80, 2100, 0.01)
    first, second, seeded = (LinearSVC(**own).fit(X, y).coef_ for own in ({}, {"dual": False}, {"random_state": 1}))
    assert_array_equal(first, second)
    assert 0 < abs(first - seeded).max() < 1e-3


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (LinearSVC("l1", "hinge"), "Use loss='squared_hinge'"),
        (LinearSVC("l1", dual=True), "Leave dual"),
        (LinearSVC(loss="hinge", dual=False), "Leave dual"),
        (LinearSVR(dual=False), "Leave dual"),
        (LinearSVC(multi_class="crammer_singer"), "crammer_singer"),
        (LinearSVR(epsilon=-1), "epsilon"),
        (LinearSVC(C=1e300), "overflow"),
        (LinearSVR(intercept_scaling=1e200), "overflow"),
    ],
    ids=str,
)
def test_refusals_name_their_cause(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(*load_iris(return_X_y=True))
    assert not hasattr(model, "coef_")


@pytest.mark.parametrize(("x_scale", "y_scale"), [(1e200, 1), (1, 1e200)])
def test_values_whose_squares_overflow_are_refused(x_scale, y_scale):
    X, y = load_iris(return_X_y=True)
    with pytest.raises(ValueError, match="overflow"):
        LinearSVR().fit(X * x_scale, y * y_scale)
