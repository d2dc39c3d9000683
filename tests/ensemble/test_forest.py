"""Forests, against single trees on the same samples and against scikit-learn."""

import copy
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import ensemble as theirs

from fastml import from_sklearn, to_sklearn
from fastml._core.parallel import machine
from fastml.base import clone
from fastml.datasets import load_iris, make_classification
from fastml.ensemble import ExtraTreesClassifier, ExtraTreesRegressor, RandomForestClassifier, RandomForestRegressor
from fastml.ensemble._bootstrap import Bootstrap
from fastml.model_selection import GridSearchCV
from fastml.pipeline import Pipeline
from fastml.tree import DecisionTreeClassifier
from fastml.tree._builder import TreeBuilder

X, LABELS = make_classification(240, 8, n_informative=5, n_classes=3, random_state=0)
X = X.astype(np.float32).astype(np.float64)  # so that scikit-learn sees the same values
TARGETS = X[:, 0] * X[:, 1] + X[:, 2]
WEIGHTS = np.arange(len(X)) % 4 / 2
GAPS = np.where(np.random.default_rng(0).random(X.shape) < 0.1, np.nan, X)
KINDS = [RandomForestClassifier, RandomForestRegressor, ExtraTreesClassifier, ExtraTreesRegressor]
each_kind = pytest.mark.parametrize("kind", KINDS)


def y_for(kind):
    return LABELS if "Classifier" in kind.__name__ else TARGETS


def answer(model, rows=X):
    return getattr(model, "predict_proba", model.predict)(rows)


def assert_same_trees(first, second):
    for one, other in zip(first, second, strict=True):
        np.testing.assert_equal(vars(one.tree_), vars(other.tree_))


@each_kind
@pytest.mark.parametrize(
    "options", [{}, {"max_leaf_nodes": 9, "bootstrap": True}, {"ccp_alpha": 0.01, "bootstrap": False}]
)
def test_a_forest_is_the_mean_of_single_trees_on_its_samples(kind, options):
    forest = kind(4, random_state=0, **options).fit(GAPS, y_for(kind), WEIGHTS)
    predictions, leaves, importances = answer(forest, GAPS), forest.apply(GAPS), forest.feature_importances_
    weights = [
        np.bincount(rows, minlength=len(X)) if forest.bootstrap else WEIGHTS for rows in forest.estimators_samples_
    ]
    trees = [clone(tree).fit(GAPS, y_for(kind), own) for tree, own in zip(forest, weights, strict=True)]
    assert_same_trees(forest.estimators_, trees)
    np.testing.assert_array_equal(predictions, sum(answer(tree, GAPS) for tree in trees) / 4)
    np.testing.assert_array_equal(leaves.T, [tree.apply(GAPS) for tree in forest])
    np.testing.assert_allclose(importances, np.mean([tree.feature_importances_ for tree in trees], axis=0))
    assert (forest.decision_path(GAPS)[0] != sparse.hstack([tree.decision_path(GAPS) for tree in trees])).nnz == 0


@pytest.mark.filterwarnings("ignore:Some inputs do not have OOB scores")
@pytest.mark.parametrize("weights", [None, WEIGHTS])
@pytest.mark.parametrize(
    "options",
    [{"class_weight": "balanced"}, {"class_weight": "balanced_subsample", "max_samples": 0.8}, {"max_samples": 300}],
)
def test_stumps_on_all_features_are_scikit_learns_own(options, weights):
    """Nothing is random in them but the rows, which a seed draws alike."""
    options = options | {"max_depth": 1, "max_features": None, "oob_score": True, "random_state": 1}
    ours, other = (
        kind(25, **options).fit(X[:, :3], LABELS, weights)
        for kind in (RandomForestClassifier, theirs.RandomForestClassifier)
    )
    np.testing.assert_array_equal(ours.estimators_samples_, other.estimators_samples_, strict=True)
    for name in ("oob_decision_function_", "oob_score_", "feature_importances_"):
        np.testing.assert_allclose(getattr(ours, name), getattr(other, name), strict=True)
    np.testing.assert_allclose(ours[3].tree_.weighted_n_node_samples, other[3].tree_.weighted_n_node_samples)
    np.testing.assert_array_equal(ours[3].classes_, other[3].classes_, strict=True)


def test_out_of_bag_predictions_of_several_outputs_come_from_the_trees_that_left_a_row_out():
    y, rows = np.c_[TARGETS, LABELS], sparse.csr_matrix(X)
    with pytest.warns(UserWarning, match="do not have OOB scores"):
        forest = RandomForestRegressor(5, oob_score=lambda y, p: abs(y - p).max(), random_state=0).fit(rows, y)
    is_out = np.array([np.bincount(drawn, minlength=len(X)) == 0 for drawn in forest.estimators_samples_])[..., None]
    expected = (is_out * [tree.predict(X) for tree in forest]).sum(axis=0) / is_out.sum(axis=0).clip(1)
    np.testing.assert_array_equal(forest.oob_prediction_, expected)
    assert forest.oob_score_ == abs(y - expected).max()
    assert not hasattr(forest.set_params(oob_score=False).fit(rows, y), "oob_prediction_")


@each_kind
def test_warm_starts_and_threads_change_no_bit(kind):
    whole, rows = kind(6, n_jobs=1, random_state=0).fit(X, y_for(kind)), np.tile(X, (20, 1))
    grown = kind(2, warm_start=True, n_jobs=3, random_state=0).fit(X, y_for(kind))
    assert_same_trees(grown, whole[:2])
    assert_same_trees(grown.set_params(n_estimators=6).fit(X, y_for(kind)), whole)
    with pytest.raises(ValueError, match="agree with the old in n_features_in_"):
        grown.set_params(n_estimators=7).fit(X[:, 1:], y_for(kind))
    np.testing.assert_array_equal(answer(grown, rows), answer(whole, rows))


@pytest.mark.kernels
@pytest.mark.parametrize(("n_rows", "n_draws"), [(1, 5), (2, 624), (1024, 625), (1025, 5000), (70_000, 3)])
def test_the_counts_of_a_bootstrap_are_those_of_numpys_draws(n_rows, n_draws):
    for seed in (0, 2**31 - 2):
        expected = np.bincount(np.random.RandomState(seed).randint(0, n_rows, n_draws), minlength=n_rows)
        np.testing.assert_array_equal(Bootstrap(n_rows, n_draws, None).counts(seed), expected)


def test_a_warm_start_refuses_other_classes():
    forest = RandomForestClassifier(2, warm_start=True).fit(X, LABELS).set_params(n_estimators=3)
    with pytest.raises(ValueError, match="agree with the old in classes_"):
        forest.fit(X, LABELS + 1)


@pytest.mark.parametrize(
    ("options", "n_grown"), [({}, 5), ({"monotonic_cst": [1] + [0] * 7}, 5), ({"max_leaf_nodes": 12}, 15)]
)
def test_a_search_grows_one_forest_a_fold_and_scores_as_separate_fits(monkeypatch, options, n_grown):
    forest, grow, calls = RandomForestRegressor(random_state=0, **options), TreeBuilder.grow, []
    grid, (train, test) = {"n_estimators": [2, 5], "max_depth": [2, None, 4]}, np.split(np.arange(240), [160])
    monkeypatch.setattr(TreeBuilder, "grow", lambda *arguments: calls.append(1) or grow(*arguments))
    results = GridSearchCV(forest, grid, cv=[(train, test)], refit=False).fit(X, TARGETS).cv_results_
    assert len(calls) == n_grown
    alone = [clone(forest).set_params(**chosen).fit(X[train], TARGETS[train]) for chosen in results["params"]]
    assert results["mean_test_score"].tolist() == [model.score(X[test], TARGETS[test]) for model in alone]


def test_forests_can_be_the_candidates_for_a_step():
    steps = [RandomForestClassifier(2).fit(X, LABELS), ExtraTreesClassifier(2)]
    search = GridSearchCV(Pipeline([("last", steps[1])]), {"last": steps}, cv=2).fit(X, LABELS)
    assert list(map(type, search.cv_results_["param_last"])) == list(map(type, steps))


def test_edits_to_the_list_of_estimators_take_effect_and_are_saved():
    forest, other = (RandomForestClassifier(3, random_state=seed).fit(X, LABELS) for seed in (0, 1))

    def assert_predicts_from_its_list():
        expected = sum(tree.predict_proba(X) for tree in forest.estimators_) / len(forest)
        for model in (forest, pickle.loads(pickle.dumps(forest)), to_sklearn(forest)):
            np.testing.assert_array_equal(model.predict_proba(X), expected)

    forest.estimators_ += other.estimators_
    assert len(forest) == 6
    assert_predicts_from_its_list()
    forest.estimators_.pop(0)
    assert_predicts_from_its_list()
    with pytest.raises(ValueError, match="read-only"):
        forest[0].tree_.threshold[0] = 9
    forest[0].tree_.threshold = forest[0].tree_.threshold + 1
    assert_predicts_from_its_list()
    forest[0].tree_.threshold[0] = 9
    forest[1].fit(X[:50], LABELS[:50])
    assert_predicts_from_its_list()
    forest.estimators_ = [DecisionTreeClassifier().fit(X, LABELS > 0), forest[0]]
    with pytest.raises(ValueError, match="differ in their features, outputs or classes"):
        forest.predict(X)
    forest.estimators_ = []
    with pytest.raises(ValueError, match="one or more of fastml's fitted decision trees"):
        forest.predict(X)


def test_a_table_needs_no_encoding():
    kinds = np.array([f"kind {i}" for i in range(80)])[np.arange(240) % 80]
    table, y = pd.DataFrame({"kind": kinds, "noise": X[:, 0]}), np.arange(240) % 80 % 3 == 0
    forest = ExtraTreesClassifier(3, max_features=None, categorical_features="from_dtype", random_state=0).fit(table, y)
    assert forest.score(table, y) == 1
    unseen = table.assign(kind="new")
    np.testing.assert_array_equal(forest.predict_proba(unseen), sum(tree.predict_proba(unseen) for tree in forest) / 3)


def test_max_bins_limits_the_thresholds():
    forest = RandomForestRegressor(3, max_bins=4, random_state=0).fit(X[:, :1], TARGETS)
    assert len({threshold for tree in forest for threshold in tree.tree_.threshold[tree.tree_.feature == 0]}) == 3


@each_kind
def test_a_pickle_is_at_most_half_of_scikit_learns(kind):
    for rows, y in ((X, y_for(kind)), load_iris(return_X_y=True)):
        forest = kind(20, random_state=0).fit(rows, y)
        size = len(pickle.dumps(forest))
        assert size <= len(pickle.dumps(to_sklearn(forest))) / 2
        assert len(forest.estimators_) == 20
        assert len(pickle.dumps(forest)) == size


def test_a_forest_that_cannot_fit_in_memory_is_refused_after_its_first_trees(monkeypatch, capsys):
    monkeypatch.setattr(machine, "memory_limit", lambda: 1 << 25)
    with pytest.raises(MemoryError, match="max_depth or min_samples_leaf"):
        RandomForestRegressor(10_000, n_jobs=1, verbose=1).fit(X, TARGETS)
    assert capsys.readouterr().out == "building tree 1 of 10000\n"
    with pytest.raises(MemoryError, match="Lower n_estimators"):
        RandomForestRegressor(10**12).fit(X, TARGETS)
    with pytest.raises(ValueError, match="scale the weights down"):
        RandomForestRegressor(max_samples=0.5).fit(X, TARGETS, WEIGHTS * 1e30)


@each_kind
def test_a_converted_forest_gives_scikit_learns_bits(kind):
    """Its thresholds were for float32, and these rows are not."""
    other, rows = getattr(theirs, kind.__name__)(3, random_state=0).fit(GAPS, y_for(kind)), GAPS * (1 + 3e-8)
    ours = from_sklearn(other)
    np.testing.assert_array_equal(answer(ours, rows), answer(other, rows))
    np.testing.assert_array_equal(ours.apply(rows), other.apply(rows), strict=True)
    np.testing.assert_array_equal(ours.estimators_samples_, other.estimators_samples_)
    assert type(to_sklearn(ours)[0]) is type(other[0])
    assert len(copy.deepcopy(ours).set_params(n_estimators=4, warm_start=True).fit(GAPS, y_for(kind))) == 4
