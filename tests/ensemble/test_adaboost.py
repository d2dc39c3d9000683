"""AdaBoost, against a naive twin and scikit-learn."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import ensemble as theirs

import fastml
from fastml._kernels.exact_boosting.medians import weighted_medians
from fastml._kernels.exact_boosting.sampling import count_draws
from fastml.base import clone
from fastml.dummy import DummyClassifier
from fastml.ensemble import AdaBoostClassifier, AdaBoostRegressor
from fastml.linear_model import LinearRegression
from fastml.model_selection import GridSearchCV, cross_val_score
from fastml.naive_bayes import GaussianNB
from fastml.neighbors import KNeighborsClassifier
from fastml.pipeline import make_pipeline
from fastml.preprocessing import OneHotEncoder
from fastml.tree import DecisionTreeClassifier, DecisionTreeRegressor

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(400, 4)).astype(np.float32)
Y = X[:, 0] + np.abs(X[:, 1]) - X[:, 2] + RANDOM.normal(size=400) / 2
TWO, THREE = np.where(Y > 0.8, "yes", "no"), np.digitize(Y, [0, 1.5])
WEIGHTS = RANDOM.random(400) * (RANDOM.random(400) < 0.9)
METHODS = ("predict", "predict_proba", "decision_function")


class SeparateClassifier(DecisionTreeClassifier):
    """A subclass, which AdaBoost fits and calls like any other estimator."""


class SeparateRegressor(DecisionTreeRegressor):
    """Likewise."""


def test_equals_the_naive_twin():
    signs, weights, votes = np.where(TWO == "yes", 1, -1), np.ones(400), []
    for _ in range(6):
        guesses = DecisionTreeClassifier(max_depth=1).fit(X, signs, weights).predict(X)
        error = weights[guesses != signs].sum() / weights.sum()
        votes.append((np.log(1 / error - 1), guesses))
        weights[guesses != signs] *= 1 / error - 1
    expected = 2 * np.average([guesses for _, guesses in votes], axis=0, weights=[vote for vote, _ in votes])
    assert_allclose(AdaBoostClassifier(n_estimators=6).fit(X, TWO).decision_function(X), expected, atol=1e-12)


@pytest.mark.parametrize(
    ("name", "y", "weights", "options"),
    [
        ("Classifier", TWO, None, {}),
        ("Classifier", THREE, WEIGHTS, {"learning_rate": 0.5}),
        ("Classifier", THREE, None, {"estimator": GaussianNB()}),
        ("Regressor", Y, WEIGHTS, {"estimator": DecisionTreeRegressor(max_depth=2), "loss": "square"}),
        ("Regressor", Y, None, {"estimator": DecisionTreeRegressor(max_depth=2), "learning_rate": 0.3}),
        ("Regressor", Y, None, {"estimator": LinearRegression(), "loss": "exponential"}),
    ],
    ids=lambda value: str(value) if isinstance(value, dict) else "",
)
@pytest.mark.filterwarnings("ignore:divide by zero:RuntimeWarning:sklearn")
def test_equals_scikit_learn(name, y, weights, options):
    model = getattr(fastml.ensemble, f"AdaBoost{name}")(n_estimators=7, random_state=0, **options)
    oracle = getattr(theirs, f"AdaBoost{name}")(**model.get_params(deep=False)).fit(X, y, weights)
    assert len(model.fit(X, y, weights)) == len(oracle) > 2
    for attribute in ("estimator_weights_", "estimator_errors_", "feature_importances_"):
        assert_allclose(getattr(model, attribute, -1), getattr(oracle, attribute, -1), 1e-9, 1e-12, err_msg=attribute)
    for method in (*METHODS, "predict_log_proba", *(f"staged_{method}" for method in METHODS)):
        if hasattr(oracle, method):
            found, expected = (np.array(list(getattr(one, method)(X[:60]))) for one in (model, oracle))
            if expected.dtype.kind == "f":
                assert_allclose(found, expected, 1e-9, 1e-12, err_msg=method)
            else:
                assert_array_equal(found, expected, strict=True)
    assert_allclose(list(model.staged_score(X, y, WEIGHTS)), list(oracle.staged_score(X, y, WEIGHTS)), rtol=1e-6)


@pytest.mark.parametrize(
    "options",
    [
        {"max_features": 2},
        {"criterion": "entropy", "class_weight": {0: 0.0, 1: 2, 2: 1}},
        {"class_weight": "balanced", "min_weight_fraction_leaf": 0.2},
        {"criterion": "absolute_error"},
        {"criterion": "squared_error", "min_samples_leaf": 30},
        {"criterion": "squared_error", "min_weight_fraction_leaf": 0.2, "max_features": 2},
    ],
    ids=str,
)
def test_shared_ranks_give_the_trees_of_separate_fits(options):
    booster, trees, y = AdaBoostClassifier, (DecisionTreeClassifier, SeparateClassifier), THREE
    if "error" in options.get("criterion", ""):
        booster, trees, y = AdaBoostRegressor, (DecisionTreeRegressor, SeparateRegressor), Y
    rows = scipy.sparse.csc_matrix(X.clip(min=-0.5) + 0.5) if "max_features" in options else X
    shared, separate = (
        booster(tree(max_depth=2, **options), n_estimators=4, random_state=0).fit(rows, y, WEIGHTS) for tree in trees
    )
    for found, expected in zip(shared, separate, strict=True):
        assert found.get_params() == expected.get_params()
        for name in ("threshold", "n_node_samples", "value"):
            assert_allclose(getattr(found.tree_, name), getattr(expected.tree_, name), 1e-9, 1e-12)
    assert_allclose(shared.predict(rows), separate.predict(rows), rtol=1e-9)


def test_estimators_may_take_text():
    table = pd.DataFrame({"size": X[:, 0], "kind": np.array(["a", "b", "c"])[THREE]})
    tree = DecisionTreeClassifier(max_depth=1, categorical_features=["kind"])
    assert AdaBoostClassifier(tree, n_estimators=5).fit(table, THREE == 1).score(table, THREE == 1) == 1
    encoded = make_pipeline(OneHotEncoder(), DecisionTreeRegressor())
    model = AdaBoostRegressor(encoded, random_state=0).fit(table[["kind"]], THREE)
    assert_array_equal(model.predict(table[["kind"]]), THREE)
    assert isinstance(model[0][-1].random_state, int)


def test_the_boosting_ends_early():
    perfect = AdaBoostClassifier(n_estimators=3).fit(X, X[:, 0] > 0)
    assert (len(perfect), *perfect.estimator_weights_, *perfect.estimator_errors_) == (1, 1, 0, 0, 0, 1, 1)
    assert_array_equal(AdaBoostClassifier().fit(X, np.ones(400)).predict_proba(X), np.ones((400, 1)))
    with pytest.warns(UserWarning, match="infinite values"):
        assert len(AdaBoostClassifier(learning_rate=1e4).fit(X, TWO)) == 1
    poor = AdaBoostRegressor(random_state=0).fit(np.ones((400, 1)), np.arange(400) % 2)
    assert (len(poor), poor.estimator_weights_[0], *poor.feature_importances_) == (1, 0, 0)
    assert poor.predict([[1]]) == poor[0].predict([[1]])
    with pytest.raises(ValueError, match="worse than random"):
        AdaBoostClassifier(DummyClassifier()).fit(X[:4], [0, 1, 0, 1])
    with pytest.raises(ValueError, match="KNeighborsClassifier doesn't support sample_weight"):
        AdaBoostClassifier(KNeighborsClassifier()).fit(X, TWO)


def test_a_search_shares_its_fits():
    for model, y in ((AdaBoostClassifier(random_state=0), THREE), (AdaBoostRegressor(random_state=0), Y)):
        expected = [cross_val_score(clone(model).set_params(n_estimators=n), X, y, cv=2).mean() for n in (2, 5)]
        search = GridSearchCV(model, {"n_estimators": [2, 5]}, cv=2, refit=False).fit(X, y)
        assert_array_equal(search.cv_results_["mean_test_score"], expected)
        short, long = model._fit_together([clone(model).set_params(n_estimators=n) for n in (2, 5)], X, y)
        assert short.estimators_ == long.estimators_[:2]


def test_weighted_medians():
    random = np.random.default_rng(1)
    for count in (1, 2, 4, 31):
        values, weights = random.integers(0, 9, (200, count)) * 1.0, random.integers(0, 3, count) + np.eye(count)[0]
        weighted_medians(values, weights, medians := np.empty(200))
        repeated = np.sort(values.repeat(weights.astype(int), axis=1))
        assert_array_equal(medians, repeated[:, (repeated.shape[1] - 1) // 2])


def test_the_bootstrap_counts_are_those_of_numpys_choice():
    random = np.random.default_rng(2)
    for weights in (np.ones(1), np.ones(64), random.random(999) ** 40, *(np.eye(9)[[0, 4, 8]]), WEIGHTS):
        shares, counts = weights / weights.sum(), np.empty(len(weights), np.int64)
        count_draws(np.random.RandomState(0).random_sample(3000), shares, counts)
        rows = np.random.RandomState(0).choice(len(shares), 3000, p=shares)
        assert_array_equal(counts, np.bincount(rows, minlength=len(shares)))
