"""Exact gradient boosting, against a naive twin and scikit-learn."""

import pickle

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import ensemble as theirs

import fastml
from fastml.base import clone
from fastml.dummy import DummyRegressor
from fastml.ensemble import GradientBoostingClassifier, GradientBoostingRegressor
from fastml.ensemble._gradient_descent import GradientDescent
from fastml.linear_model import LinearRegression, LogisticRegression
from fastml.model_selection import GridSearchCV, cross_val_score
from fastml.neighbors import KNeighborsRegressor

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(500, 4)).astype(np.float32)
Y = X[:, 0] * X[:, 1] + X[:, 2] + RANDOM.normal(size=500) / 2
TWO, THREE = np.where(Y > 0.3, "yes", "no"), np.digitize(Y, [-0.5, 0.5])
WEIGHTS = RANDOM.random(500) * (RANDOM.random(500) < 0.9)
STAGED = ("staged_predict", "staged_predict_proba", "staged_decision_function")


def naive_stumps(X, y, n_stages, learning_rate):
    """Return the log-odds after boosting stumps, with every threshold tried."""
    raw = np.full(len(y), np.log(y.mean() / (1 - y.mean())))
    for _ in range(n_stages):
        p = 1 / (1 + np.exp(-raw))
        sides = [column <= value for column in X.T for value in np.unique(column)[:-1]]
        left = max(sides, key=lambda s: (y - p)[s].sum() ** 2 / s.sum() + (y - p)[~s].sum() ** 2 / (~s).sum())
        for side in (left, ~left):
            raw[side] += learning_rate * (y - p)[side].sum() / (p * (1 - p))[side].sum()
    return raw


def test_equals_the_naive_twin():
    rows, y = X[:90], (Y[:90] > 0) * 1.0
    model = GradientBoostingClassifier(n_estimators=6, max_depth=1, learning_rate=0.5).fit(rows, y)
    assert_allclose(model.decision_function(rows), naive_stumps(rows, y, 6, 0.5), rtol=1e-12)


@pytest.mark.parametrize(
    ("name", "y", "weights", "options"),
    [
        ("Regressor", Y, None, {"init": "zero", "max_leaf_nodes": 5}),
        ("Regressor", Y, WEIGHTS, {"subsample": 0.7, "ccp_alpha": 0.02}),
        ("Regressor", Y, WEIGHTS, {"loss": "absolute_error"}),
        ("Regressor", Y, None, {"loss": "huber", "alpha": 0.8, "subsample": 0.8}),
        ("Regressor", Y, WEIGHTS + 0.1, {"loss": "quantile", "alpha": 0.3}),
        ("Regressor", Y, None, {"n_iter_no_change": 2, "tol": 0.1, "learning_rate": 0.6}),
        ("Regressor", Y, None, {"max_depth": None, "min_samples_leaf": 60, "init": LinearRegression()}),
        ("Classifier", TWO, WEIGHTS, {"n_iter_no_change": 1, "tol": 0.03}),
        ("Classifier", TWO, WEIGHTS, {"loss": "exponential", "subsample": 0.6}),
        ("Classifier", THREE, None, {"init": LogisticRegression()}),
    ],
    ids=lambda value: str(value) if isinstance(value, dict) else "",
)
def test_equals_scikit_learn(name, y, weights, options):
    options = {"n_estimators": 8, "max_depth": 2, "min_samples_leaf": 15, "random_state": 1} | options
    model, oracle = (
        getattr(module, f"GradientBoosting{name}")(**options).fit(X, y, weights) for module in (fastml.ensemble, theirs)
    )
    assert model.n_estimators_ == oracle.n_estimators_ == len(model)
    assert (model.n_estimators_ < 8) == ("tol" in options)
    assert model.estimators_.shape == oracle.estimators_.shape
    if model.loss == "huber":  # scikit-learn measures the start with another limit than the first stage
        assert 0 < model.oob_improvement_[0] < 0.1 * model.oob_scores_[0]
        oracle.oob_improvement_[0] = model.oob_improvement_[0]
    for attribute in ("train_score_", "feature_importances_", "oob_scores_", "oob_improvement_", "oob_score_"):
        assert_allclose(getattr(model, attribute, -1), getattr(oracle, attribute, -1), 1e-9, 1e-12, err_msg=attribute)
    for method in ("apply", "predict", "predict_proba", "predict_log_proba", "decision_function", *STAGED):
        if hasattr(oracle, method):
            found, expected = (np.array(list(getattr(one, method)(X[:60]))) for one in (model, oracle))
            if expected.dtype.kind == "f":
                assert_allclose(found, expected, 1e-9, 1e-12, err_msg=method, strict=True)
            else:
                assert_array_equal(found, expected, strict=True)
    assert_allclose(model.estimators_[-1, -1].tree_.value, oracle.estimators_[-1, -1].tree_.value, 1e-9, 1e-12)


def test_weights_are_repeats():
    rows, y = np.arange(600.0)[:, None], np.sin(np.arange(600) / 40) + RANDOM.normal(size=600)
    counts = np.random.default_rng(1).integers(0, 5, 600)
    for model, targets in (
        (GradientBoostingRegressor(n_estimators=10), y),
        (GradientBoostingRegressor(n_estimators=10, loss="huber", init="zero"), y),
        (GradientBoostingClassifier(n_estimators=10), y > 0),
    ):
        repeated = clone(model).fit(rows.repeat(counts, axis=0), targets.repeat(counts))
        assert_allclose(model.fit(rows, targets, counts).train_score_, repeated.train_score_, rtol=1e-12)
        assert_allclose(model.predict(rows), repeated.predict(rows), atol=1e-12)


def test_sparse_rows_give_the_dense_model():
    for share in (0.5, 0.05):  # the first is made dense
        rows = X * (np.random.default_rng(2).random(X.shape) < share)
        model = GradientBoostingClassifier(n_estimators=4, subsample=0.8, n_iter_no_change=9, random_state=0)
        found = clone(model).fit(scipy.sparse.csc_matrix(rows), THREE).predict_proba(scipy.sparse.coo_array(rows))
        assert_allclose(found, model.fit(rows, THREE).predict_proba(rows), rtol=1e-12)


def test_threads_change_no_bit():
    rows = np.random.default_rng(3).normal(size=(70_000, 2))
    model, answers = GradientBoostingClassifier(n_estimators=2, subsample=0.9, random_state=0), []
    for n_threads in (1, 3):
        with fastml.config_context(n_threads=n_threads):
            model.fit(rows, rows.prod(axis=1) > 0.1)
        answers.append(np.concatenate([model.decision_function(rows[:99]), model.train_score_, model.oob_scores_]))
    assert_array_equal(*answers)


def test_a_warm_start_continues_the_fit_even_after_saving():
    options = {"subsample": 0.5, "max_features": 2, "random_state": 0}
    whole = GradientBoostingClassifier(n_estimators=6, **options).fit(X, THREE)
    model = GradientBoostingClassifier(n_estimators=3, warm_start=True, **options).fit(X, THREE)
    model = pickle.loads(pickle.dumps(model)).set_params(n_estimators=6)
    for rows, y, message in ((X, TWO, "needs the classes"), (X[:, :2], THREE, "expecting 4 features")):
        with pytest.raises(ValueError, match=message):
            model.fit(rows, y)
    with pytest.raises(ZeroDivisionError):
        model.fit(X, THREE, monitor=lambda *_: 1 / 0)
    assert_array_equal(model.fit(X, THREE).decision_function(X), whole.decision_function(X))
    assert_array_equal(model.oob_improvement_, whole.oob_improvement_)
    model.set_params(n_estimators=7, subsample=1.0, max_depth=1).fit(X, THREE)
    assert [tree.max_depth for tree in model.estimators_[:, 2]] == [3] * 6 + [1]
    assert_array_equal(model.oob_scores_, [*whole.oob_scores_, 0])
    with pytest.raises(ValueError, match="must be larger or equal"):
        model.set_params(n_estimators=6).fit(X, THREE)


def test_the_monitor_sees_the_model_so_far_and_can_stop_it(capsys):
    def monitor(i, model, variables):
        assert_array_equal(model.decision_function(X), variables["raw_predictions"])
        assert model.estimators_.shape == (len(model.train_score_), 3) == (i + 1, 3)
        assert variables["sample_mask"].sum() == 250
        return i == 20

    model = GradientBoostingClassifier(subsample=0.5, max_depth=1, verbose=1).fit(X, THREE, monitor=monitor)
    assert (model.n_estimators, model.n_estimators_, len(model.oob_scores_)) == (100, 21, 21)
    header, *lines = capsys.readouterr().out.splitlines()
    assert header.split() == ["Iter", "Train", "Loss", "OOB", "Improve", "Remaining", "Time"]
    assert [int(line.split()[0]) for line in lines] == [*range(1, 11), 20]
    assert lines[-1].split()[1:3] == [f"{model.train_score_[19]:.4f}", f"{model.oob_improvement_[19]:.4f}"]


def test_edits_to_the_stages_and_the_start_take_effect():
    model = GradientBoostingClassifier(n_estimators=4).fit(X, THREE)
    expected = list(model.staged_decision_function(X))[1]
    model.estimators_ = model.estimators_[:2]
    assert_array_equal(pickle.loads(pickle.dumps(model)).decision_function(X), expected)
    model.estimators_ = model.estimators_[:, :2]
    with pytest.raises(ValueError, match="damaged: estimators_"):
        model.predict(X)
    model = GradientBoostingRegressor(n_estimators=2).fit(X, Y)
    expected = model.predict(X) + 5
    model.init_ = DummyRegressor().fit(X, Y + 5)
    assert_allclose(model.predict(X), expected)


def test_a_search_fits_once_for_each_fold(monkeypatch):
    model, stages = GradientBoostingRegressor(subsample=0.8, n_iter_no_change=9, random_state=0), []
    expected = [cross_val_score(clone(model).set_params(n_estimators=n), X, Y, cv=2).mean() for n in (2, 5, 3)]
    add_stage = GradientDescent.add_stage
    monkeypatch.setattr(GradientDescent, "add_stage", lambda *arguments: stages.append(0) or add_stage(*arguments))
    search = GridSearchCV(model, {"n_estimators": [2, 5, 3]}, cv=2, refit=False).fit(X, Y)
    assert_array_equal(search.cv_results_["mean_test_score"], expected)
    assert len(stages) == 2 * 5


def test_separable_classes_and_a_single_row_stay_finite():
    model = GradientBoostingClassifier(n_estimators=400, learning_rate=1.0).fit([[0], [1]], [0, 1])
    assert_allclose(model.decision_function([[0], [1]]), [-346, 346], atol=1)
    model = GradientBoostingRegressor(n_estimators=2, subsample=0.5).fit([[1]], [3])
    assert model.predict([[0]]) == 3
    assert np.isnan(model.oob_score_)
    assert not model.feature_importances_.any()


@pytest.mark.parametrize(
    ("model", "y", "weights", "message"),
    [
        (GradientBoostingRegressor(learning_rate=1e30), Y, None, "has diverged"),
        (GradientBoostingRegressor(subsample=0.01, random_state=0), Y, np.arange(500) < 2, "only rows of weight 0"),
        (GradientBoostingRegressor(n_iter_no_change=2, random_state=0), Y, np.arange(500) < 1, "held out"),
        (GradientBoostingRegressor(init=KNeighborsRegressor()), Y, WEIGHTS, "does not support sample weights"),
        (GradientBoostingRegressor(), X, None, "y should be a 1d array"),
        (GradientBoostingClassifier(), TWO, TWO == "no", "y contains 1 class"),
        (GradientBoostingClassifier(loss="exponential"), THREE, None, "only suitable for a binary"),
        (GradientBoostingClassifier(init=LinearRegression()), TWO, None, "'fit' and 'predict_proba'"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals_name_their_cause(model, y, weights, message):
    with pytest.raises(ValueError, match=message):
        model.fit(X, y, weights)
    assert not hasattr(model, "n_features_in_")
