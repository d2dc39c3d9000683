import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from fastml.linear_model import Ridge, RidgeClassifier, RidgeClassifierCV, RidgeCV
from fastml.metrics import roc_auc_score
from tests.linear_model.test_lasso import problem
from tests.twins import OURS, THEIRS, assert_same

ALPHAS = [0.01, 3, 300]


def left_out_predictions(X, Y, weights, alphas, **options):
    """By row, target and alpha, from one fit for each."""

    def predict(row, alpha):
        return Ridge(alpha, **options).fit(X, Y, weights * (np.arange(len(X)) != row)).predict(X[[row]]).ravel()

    return np.array([[predict(row, alpha) for alpha in alphas] for row in range(len(X))]).transpose(0, 2, 1)


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("shape", [(19, 9), (12, 40)])
def test_the_closed_form_equals_leaving_each_row_out(monkeypatch, shape, fit_intercept):
    monkeypatch.setattr("fastml.linear_model._design._FEW_VALUES", 0)
    X, y, weights = problem(*shape)
    X[:, 1] += 1000 * fit_intercept
    Y = np.column_stack([y, np.cos(np.arange(len(y)))])
    expected = left_out_predictions(X, Y, weights, ALPHAS, fit_intercept=fit_intercept)
    errors = (expected - Y[:, :, None]) ** 2 * weights[:, None, None]
    options = {"alphas": ALPHAS, "fit_intercept": fit_intercept, "store_cv_results": True}
    for rows in (X, sparse.csr_array(X)):
        assert_allclose(RidgeCV(scoring="r2", **options).fit(rows, Y, weights).cv_results_, expected, atol=1e-8)
        model = RidgeCV(alpha_per_target=True, **options).fit(rows, Y, weights)
        assert_allclose(model.cv_results_, errors, atol=1e-7)
        assert_allclose(model.best_score_, -errors.mean(axis=0).min(axis=1))
        assert_array_equal(model.alpha_, np.take(ALPHAS, errors.sum(axis=0).argmin(axis=1)))
        refitted = Ridge(model.alpha_, fit_intercept=fit_intercept).fit(X, Y, weights)
        assert_allclose(model.predict(X), refitted.predict(X), atol=1e-9)


def test_a_small_alpha_is_resolved_beside_a_huge_column():
    X, y, _ = problem(25, 8)
    X[:, 4] = np.random.default_rng(0).normal(0, 1e8, 25)
    model = RidgeCV([1e-3, 1], scoring="r2", store_cv_results=True).fit(X, y)
    assert_allclose(model.cv_results_, left_out_predictions(X, y, np.ones(25), [1e-3, 1])[:, 0], atol=1e-6)


def test_many_targets_and_blocks_of_rows():
    X, _, weights = problem(700, 8)
    Y = np.random.default_rng(0).normal(size=(700, 130)) + X[:, [0]] * np.linspace(0, 1, 130)
    ours, theirs = (
        library.RidgeCV(ALPHAS, alpha_per_target=True, store_cv_results=True).fit(X, Y, weights + 1)
        for library in (OURS, THEIRS)
    )
    for name in ("alpha_", "best_score_", "cv_results_", "coef_", "intercept_"):
        assert_same(getattr(ours, name), getattr(theirs, name), 1e-9)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("RidgeClassifier", {"alpha": 2}),
        ("RidgeClassifier", {"class_weight": "balanced", "fit_intercept": False}),
        ("RidgeClassifierCV", {"alphas": ALPHAS, "class_weight": "balanced", "store_cv_results": True}),
        ("RidgeClassifierCV", {"alphas": ALPHAS, "cv": 3}),
        ("RidgeCV", {"alphas": ALPHAS, "cv": 3, "scoring": "neg_mean_absolute_error"}),
    ],
)
def test_classes_and_splits_give_scikit_learns_models(name, options):
    X, y, weights = problem(60, 8)
    codes = np.digitize(y, np.quantile(y, [0.2, 0.6]))
    words, labels = np.array(["b", "c", "a"])[codes], np.column_stack([codes > 0, X[:, 0] > 0]).astype(int)
    for targets in (y, np.column_stack([y, codes])) if name == "RidgeCV" else (words, codes == 1, labels):
        ours, theirs = (getattr(library, name)(**options).fit(X, targets, weights + 1) for library in (OURS, THEIRS))
        assert_same(ours.predict(X), theirs.predict(X), 1e-9)
        for attribute in (key for key in vars(theirs) if key.endswith("_")):
            assert_same(getattr(ours, attribute), getattr(theirs, attribute), 1e-9)


def test_a_scorer_sees_the_true_classes():
    """scikit-learn gives it a single class when there are two."""
    X, y, _ = problem(30, 8)
    is_high = y > np.median(y)
    scores = left_out_predictions(X, 2.0 * is_high - 1, np.ones(30), [3])[:, 0, 0]
    for scoring, expected in [
        ("accuracy", np.mean((scores > 0) == is_high)),
        ("roc_auc", roc_auc_score(is_high, scores)),
    ]:
        model = RidgeClassifierCV([3], scoring=scoring).fit(X, np.where(is_high, "yes", "no"))
        assert model.best_score_ == pytest.approx(expected)


def test_a_single_class_is_always_predicted():
    model = RidgeClassifier(fit_intercept=False).fit([[1], [2]], ["a", "a"])
    assert model.predict([[-5], [5]]).tolist() == ["a", "a"]


def test_bad_arguments_are_named():
    X, y, _ = problem(9, 8)
    for model, targets, weights, message in [
        (RidgeCV(), y, np.arange(9) == 0, "needs two with a positive weight"),
        (RidgeCV(cv=[]), y, None, "no splits"),
        (RidgeCV(cv=[([], [0, 1])]), y, None, "no training row"),
        (RidgeCV(cv=[([0, 1], [9])]), y, None, "does not fit the 9 rows"),
        (RidgeClassifier(), np.arange(18).reshape(9, 2), None, "must hold 1 where"),
        (RidgeClassifier(class_weight={0: 2}), np.eye(9), None, 'must be "balanced" or None'),
    ]:
        with pytest.raises(ValueError, match=message):
            model.fit(X, targets, weights)
