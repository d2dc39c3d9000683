"""The boosters' grower gives the trees of the general builder."""

import numpy as np
import pytest
import scipy.sparse

import fastml
from fastml.ensemble._shallow_trees import GeneralBuilder, ShallowBuilder, sequential_builder
from fastml.tree import DecisionTreeClassifier, DecisionTreeRegressor

STRUCTURE = ("children_left", "children_right", "feature", "threshold", "missing_go_to_left", "n_node_samples")
STATISTICS = ("value", "impurity", "weighted_n_node_samples")


def table(random, n_rows, n_features=11):
    """Return columns with distinct values, few values, one heavy value and one value, and a copy that ties."""
    X = random.normal(size=(n_rows, n_features))
    X[:, 1], X[:, 2], X[:, 3] = X[:, 1].round(), X[:, 2].round(2), X[:, 3].clip(min=0)
    X[:, 4], X[:, -1] = 7, 2 * X[:, 0]
    return X


def assert_same_tree(template, X, y, weights, seed=0):
    training = template._prepare_training(X, y, None)
    leaves, expected_leaves = np.empty((2, X.shape[0]), np.int32)
    expected = GeneralBuilder(template, training).grow(seed, weights, None, expected_leaves)
    builder = ShallowBuilder(template, training)
    builder.grow(seed + 1, None, training.y[::-1, 0].copy(), leaves)  # nothing of an earlier tree may remain
    tree = builder.grow(seed, weights, None, leaves)
    for name in STRUCTURE:
        np.testing.assert_array_equal(getattr(tree, name), getattr(expected, name), name, strict=True)
    for name in STATISTICS:
        np.testing.assert_allclose(getattr(tree, name), getattr(expected, name), 1e-9, 1e-14, err_msg=name)
    np.testing.assert_array_equal(leaves, expected_leaves)
    np.testing.assert_array_equal(leaves, tree._apply(training.X))
    assert tree.max_depth == expected.max_depth
    return tree


def draw_weights(random, kind, n_rows):
    return [
        None,
        (random.random(n_rows) < 0.6) * 0.1,
        random.poisson(1, n_rows),
        random.random(n_rows) * (random.random(n_rows) < 0.9),
        10.0 ** random.uniform(-12, 0, n_rows),
    ][kind]


@pytest.mark.parametrize(
    "options",
    [
        {"max_depth": 5},
        {"max_leaf_nodes": 9},
        {"max_depth": 4, "min_samples_leaf": 7, "min_samples_split": 30},
        {"max_depth": 4, "min_weight_fraction_leaf": 0.05},
        {"max_depth": 4, "max_features": 1},
        {"max_depth": 4, "max_features": 5, "min_impurity_decrease": 0.004},
        {"max_depth": 4, "ccp_alpha": 0.01},
    ],
    ids=str,
)
def test_same_trees_as_the_general_builder(options):
    random, sizes = np.random.default_rng(0), []
    for seed in range(10):
        n_rows = (40, 400, 2500)[seed % 3]
        X, weights = table(random, n_rows), draw_weights(random, seed % 5, n_rows)
        y = X[:, 0] * X[:, 1] + X[:, 2] - X[:, 3] + random.normal(size=n_rows)
        labels = np.digitize(y, [-1, 0, 1][: 1 + seed % 4])
        sizes.append(assert_same_tree(DecisionTreeRegressor(**options), X, y, weights, seed).node_count)
        sizes.append(assert_same_tree(DecisionTreeRegressor(**options), X, labels, weights, seed).node_count)
        sizes.append(assert_same_tree(DecisionTreeClassifier(**options), X, labels, weights, seed).node_count)
    assert np.median(sizes) >= 7


def test_targets_of_very_different_sizes():
    random = np.random.default_rng(1)
    X = table(random, 3000)
    noise = X[:, 2] + random.normal(size=3000)
    for y in (noise + 1e8, np.where(X[:, 1] > 0, 1e30, 1e-20 * noise), np.exp(12 * noise), random.normal(size=3000)):
        assert assert_same_tree(DecisionTreeRegressor(max_depth=4), X, y, None).max_depth == 4


def test_nothing_to_split():
    X, y = np.arange(20.0)[:, None], np.arange(20.0)
    for rows, targets in ((X * 0, y), (X, y * 0), (X[:1], y[:1])):
        assert assert_same_tree(DecisionTreeRegressor(max_depth=2), rows, targets, None).node_count == 1


def test_sparse_and_float32_input():
    random = np.random.default_rng(2)
    X = table(random, 600) * (random.random((600, 11)) < 0.4)
    for rows in (scipy.sparse.csr_matrix(X), np.asfortranarray(X, np.float32)):
        assert_same_tree(DecisionTreeRegressor(max_depth=4), rows, X[:, 0] + random.normal(size=600), None)


def test_threads_share_the_steps_of_a_large_tree_and_change_no_bit():
    random = np.random.default_rng(3)
    X = table(random, 40_000, 9)
    y, weights = X[:, 0] * X[:, 2] + random.normal(size=len(X)), random.random(len(X))
    template, leaves = DecisionTreeRegressor(max_depth=2), np.empty(len(X), np.int32)
    with fastml.config_context(n_threads=5):
        tree = assert_same_tree(template, X, y, weights)
    with fastml.config_context(n_threads=1):
        alone = ShallowBuilder(template, template._prepare_training(X, y, None)).grow(0, weights, None, leaves)
    for name in STRUCTURE + STATISTICS:
        np.testing.assert_array_equal(getattr(alone, name), getattr(tree, name))


def test_other_options_take_the_general_builder():
    X = table(np.random.default_rng(4), 2000)

    def is_shallow(rows=X, **options):
        template = DecisionTreeRegressor(**{"max_depth": 3} | options)
        return isinstance(sequential_builder(template, template._prepare_training(rows, X[:, 4], None)), ShallowBuilder)

    assert is_shallow()
    assert is_shallow(max_depth=None, max_leaf_nodes=8)
    assert not is_shallow(scipy.sparse.eye(2000, format="csr"))
    for options in (
        {"max_depth": None},
        {"max_features": 1},
        {"criterion": "poisson"},
        {"splitter": "random"},
        {"max_bins": 8},
        {"categorical_features": [4]},
        {"monotonic_cst": [1] * 11},
    ):
        assert not is_shallow(**options)
