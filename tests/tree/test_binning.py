"""`max_bins` on one machine."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from fastml.tree import DecisionTreeRegressor, _binning
from tests.tree.test_splits import CRITERIA, table, targets, tree_for


def thresholds_of(x, max_bins):
    tree = DecisionTreeRegressor(max_bins=max_bins).fit(x[:, None], x).tree_
    return np.sort(tree.threshold[tree.feature == 0])


@pytest.mark.parametrize("max_bins", [2, 7, 255])
@pytest.mark.parametrize("criterion", CRITERIA)
def test_the_tree_is_the_exact_one_of_the_binned_columns(criterion, max_bins):
    rng = np.random.default_rng(max_bins)
    X = table(rng, 900, 600, 0.1)
    y, weights = targets(rng, criterion, X)[:, 0], rng.integers(0, 3, len(X))
    edges = _binning.find_bin_edges(X, slice(None), max_bins)
    binned = np.where(np.isnan(X), np.nan, (edges < X[:, :, None]).sum(axis=2))
    model, exact = (
        tree_for(criterion, max_bins=max_bins).fit(X, y, weights),
        tree_for(criterion).fit(binned, y, weights),
    )
    assert_array_equal(model.tree_.feature, exact.tree_.feature)
    assert_array_equal(model.apply(X[weights > 0]), exact.apply(binned[weights > 0]))


def test_edges_are_at_the_quantiles():
    assert thresholds_of(np.arange(100.0), 4).tolist() == [24.5, 49.5, 74.5]
    assert thresholds_of(np.append(np.zeros(60), np.arange(1.0, 41)), 4).tolist() == [0.5, 15.5]
    assert thresholds_of(np.append(np.arange(10.0), np.full(90, 10)), 4).tolist() == [9.5]


def test_few_values_each_have_a_bin():
    assert thresholds_of(np.repeat([0.0, 1, 2, 10], [97, 1, 1, 1]), 4).tolist() == [0.5, 1.5, 6]
    neighbours = 1 + np.arange(4) * np.finfo(float).eps
    assert_array_equal(
        DecisionTreeRegressor(max_bins=4).fit(neighbours[:, None], range(4)).apply(neighbours[:, None]).argsort(),
        range(4),
    )


@pytest.mark.parametrize("x", [np.arange(2.0**18), np.arange(2.0**18) % 4 * 2**16 + np.arange(2**18) // 4])
def test_a_sample_stands_for_sorted_and_periodic_rows(x):
    assert_allclose(thresholds_of(x, 8) / len(x), np.arange(1, 8) / 8, atol=0.01)


@pytest.mark.parametrize("n_categories", [20, 300])
def test_categories_are_not_binned(n_categories):
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.normal(size=1500), rng.integers(n_categories, size=1500), np.full(1500, np.nan)])
    y = X[:, 1] % 2
    assert_array_equal(DecisionTreeRegressor(max_bins=2, max_depth=1, categorical_features=[1]).fit(X, y).predict(X), y)


@pytest.mark.parametrize(
    ("options", "container", "message"),
    [
        ({"max_bins": 1}, np.array, "max_bins"),
        ({"max_bins": 256}, np.array, "max_bins"),
        ({"max_bins": 8, "splitter": "random"}, np.array, "max_bins must be None.*splitter"),
        ({"max_bins": 8}, sparse.csr_array, "max_bins must be None.*sparse"),
    ],
)
def test_invalid_uses_of_max_bins_are_refused(options, container, message):
    with pytest.raises(ValueError, match=message):
        DecisionTreeRegressor(**options).fit(container(np.eye(3)), [0, 1, 2])
