"""Random thresholds and monotonic constraints."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, stats

from fastml import config_context
from fastml.tree import DecisionTreeClassifier, _grower
from tests.tree import naive
from tests.tree.test_splits import CRITERIA, table, targets, tree_for


def problem(criterion, n_values, missing=0.0, n_rows=120):
    rng = np.random.default_rng(n_values)
    X = table(rng, n_rows, n_values, missing)
    return X, targets(rng, criterion, X, n_classes=2)[:, 0], rng.integers(1, 4, n_rows).astype(float)


def value_of(criterion, y, w):
    return naive.median(y, w) if criterion == "absolute_error" else np.average(y, weights=w)


@pytest.mark.parametrize("missing", [0, 0.2])
@pytest.mark.parametrize("n_values", [6, 100])
@pytest.mark.parametrize("criterion", CRITERIA)
def test_each_split_is_the_best_that_keeps_the_constraints(criterion, n_values, missing):
    (X, y, w), directions = problem(criterion, n_values, missing), [1, -1, 0]
    model = tree_for(criterion, monotonic_cst=directions).fit(X, y, w)
    tree, members, bounds = model.tree_, model.decision_path(X).toarray().astype(bool), {0: (-np.inf, np.inf)}
    assert tree.node_count > 3
    for node, rows in enumerate(members.T):
        (low, high), best = bounds[node], np.inf
        assert low <= tree.value[node, 0, -1] <= high
        assert_allclose(tree.value[node, 0, -1], value_of(criterion, y[rows], w[rows]), atol=1e-12)
        for x, direction in zip(X[rows].T, directions, strict=True):
            for left in naive.left_masks(x, False):
                if not left.all():
                    a, b = (value_of(criterion, y[rows][side], w[rows][side]) for side in (left, ~left))
                    if min(a - low, b - low, high - a, high - b, direction * (b - a) if direction else 1) > 1e-9:
                        best = min(best, naive.split_risk(criterion, y[rows], w[rows], left))
        children = tree.children_left[node], tree.children_right[node]
        if children[0] < 0:
            assert best == np.inf or np.ptp(y[rows]) == 0
            continue
        assert naive.split_risk(criterion, y[rows], w[rows], members[rows, children[0]]) <= best + 1e-12
        middle, direction = tree.value[children, 0, -1].mean(), directions[tree.feature[node]]
        halves = [(low, middle), (middle, high)][::direction] if direction else [(low, high)] * 2
        bounds.update(zip(children, halves, strict=True))


@pytest.mark.parametrize("options", [{}, {"splitter": "random"}, {"max_leaf_nodes": 20}, {"ccp_alpha": 0.001}])
@pytest.mark.parametrize("criterion", CRITERIA)
def test_predictions_are_monotonic_to_the_last_bit(criterion, options):
    X, y, w = problem(criterion, 20, n_rows=600)
    model = tree_for(criterion, monotonic_cst=[1, -1, 0], **options).fit(X, y, w / 7)
    grid = np.array(list(itertools.product(np.arange(-11, 12) / 4, repeat=3)))
    values = model.predict_proba(grid)[:, 1] if criterion in CRITERIA[:2] else model.predict(grid)
    values = values.reshape(23, 23, 23)
    assert np.diff(values, axis=0).min() >= 0 >= np.diff(values, axis=1).max()
    assert np.ptp(values) > 0


@pytest.mark.parametrize(
    "options", [{"splitter": "random"}, {"splitter": "random", "max_features": 1}, {"monotonic_cst": [1, -1, 0]}]
)
@pytest.mark.parametrize("n_values", [6, 1000])
@pytest.mark.parametrize("criterion", CRITERIA)
def test_sparse_rows_and_threads_change_nothing(criterion, n_values, options, monkeypatch):
    X, y, _ = problem(criterion, n_values, n_rows=400)
    with config_context(n_threads=1):
        expected = tree_for(criterion, **options).fit(X, y).tree_
    monkeypatch.setattr(_grower, "_MIN_PARALLEL_ENTRIES", 16)
    with config_context(n_threads=3):
        for matrix in (X, X.astype(np.float32), sparse.csr_array(X)):
            naive.assert_same_tree(tree_for(criterion, **options).fit(matrix, y).tree_, expected)


@pytest.mark.parametrize("categorical", [None, [0, 2]])
@pytest.mark.parametrize("n_values", [6, 1000])
@pytest.mark.parametrize("criterion", ["gini", "squared_error", "absolute_error"])
def test_random_thresholds_divide_the_rows_as_they_were_counted(criterion, n_values, categorical):
    X, y, w = problem(criterion, n_values, missing=0.2)
    w[::9] = 0
    model = tree_for(criterion, splitter="random", categorical_features=categorical).fit(X, y, w)
    members = model.decision_path(X[w > 0]).toarray().astype(bool)
    assert_array_equal(members.sum(axis=0), model.tree_.n_node_samples)
    for rows in members.T[model.tree_.children_left < 0]:
        assert np.ptp(y[w > 0][rows]) == 0 or len(np.unique(np.nan_to_num(X[w > 0][rows], nan=1e9), axis=0)) == 1


def test_thresholds_are_uniform_over_values_not_over_ranks():
    X, y = [[-2], [-1.9], [-1.8], [8]], [0, 1, 0, 1]
    models = (DecisionTreeClassifier(splitter="random", max_depth=1, random_state=seed) for seed in range(300))
    assert stats.kstest([model.fit(X, y).tree_.threshold[0] for model in models], "uniform", (-2, 10)).pvalue > 0.01


@pytest.mark.parametrize("pair", [(1, np.nextafter(1, 2)), (-1.7e308, 1.7e308), (0, 5e-324)])
def test_a_random_threshold_separates_any_two_values(pair):
    for seed in range(10):
        X = np.array(pair)[:, None]
        assert DecisionTreeClassifier(splitter="random", random_state=seed).fit(X, [0, 1]).score(X, [0, 1]) == 1
