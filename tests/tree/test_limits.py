"""Limits that rounding must not move, and inputs whose cost must not explode."""

import itertools

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from fastml import config_context
from fastml._core.parallel import machine
from fastml.tree import DecisionTreeClassifier, DecisionTreeRegressor, _grower, _memory
from tests.tree.test_splits import CRITERIA, tree_for


@pytest.mark.parametrize("criterion", CRITERIA)
def test_a_side_may_have_exactly_the_least_fraction_of_the_weight(criterion):
    for (n_rows, n_left), weights in itertools.product([(20, 10), (100, 7)], [None, [0.1], [1 / 3], [1e-7]]):
        X, y = np.arange(n_rows)[:, None], 1 + (np.arange(n_rows) >= n_left)
        model = tree_for(criterion, min_weight_fraction_leaf=n_left / n_rows)
        assert model.fit(X, y, weights and weights * n_rows).tree_.n_node_samples[1] == n_left
        if n_left < n_rows / 2:
            model.set_params(min_weight_fraction_leaf=np.nextafter(n_left / n_rows, 1))
            assert model.fit(X, y, weights and weights * n_rows).tree_.n_node_samples[1] == n_left + 1
    X, y, model = np.arange(40)[:, None], np.repeat([1, 2], 20), tree_for(criterion, min_weight_fraction_leaf=0.5)
    for pair in [(0.1, 0.3), (0.1, 0.7), (1e-9, 0.1)]:
        assert model.fit(X, y, np.tile(pair, 20)).get_n_leaves() == 2
    assert model.fit(X, y, np.repeat([0.1, 0.1 + 1e-9], 20)).get_n_leaves() == 1


def test_so_it_may_on_dask():
    X, y = da.arange(20.0, chunks=7)[:, None], da.arange(20, chunks=7) // 10
    model = DecisionTreeClassifier(min_weight_fraction_leaf=0.5, max_bins=32)
    assert [model.fit(X, y, da.full(20, weight, chunks=7)).get_n_leaves() for weight in (0.1, 0.3, 0.7)] == [2] * 3


@pytest.mark.parametrize("criterion", CRITERIA)
def test_equal_weights_give_the_tree_of_weights_of_one(rng, criterion):
    X, y, ones = rng.integers(0, 9, (500, 4)), rng.integers(1, 4, 500), rng.random(500) < 0.9
    whole, tenths = (tree_for(criterion).fit(X, y, ones * weight).tree_ for weight in (1.0, 0.1))
    assert_allclose(tenths.weighted_n_node_samples, whole.weighted_n_node_samples / 10, rtol=1e-15)
    for name in ("feature", "threshold", "value", "impurity"):
        assert_array_equal(getattr(tenths, name), getattr(whole, name))


@pytest.mark.parametrize("criterion", CRITERIA)
def test_tied_categories_are_halved(rng, criterion):
    X, y = np.repeat(np.arange(64), 2)[:, None], np.tile([1, 2], 64)
    model = tree_for(criterion, categorical_features=[0])
    if criterion != "entropy":  # whose logarithms round, so that the scores are not quite equal
        assert model.fit(X, y).get_depth() == 6
    X = rng.integers(0, 2000, (20_000, 1))
    for n_classes, by_class in [(2, None), (2, [0.3, 0.7]), (3, None)]:
        y = rng.integers(0, n_classes, len(X))
        assert model.fit(X, y, by_class and np.take(by_class, y)).get_depth() < 35


@pytest.fixture
def small_machine(monkeypatch):
    for module in (machine, _memory):
        monkeypatch.setattr(module, "memory_limit", lambda: 1 << 25)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_identifiers_as_labels_are_refused_before_the_tree_is_grown(rng, monkeypatch, small_machine, form):
    X, y = rng.normal(size=(3000, 3)), np.arange(3000)
    for options in ({"max_depth": 2}, {"max_leaf_nodes": 5}, {"min_samples_split": 2900}, {"min_samples_leaf": 500}):
        assert DecisionTreeClassifier(**options).fit(form(X), y).get_n_leaves() > 1
    assert DecisionTreeClassifier().fit(form(X.round().clip(0, 1) * np.sign(X)), y).get_n_leaves() == 8
    monkeypatch.delattr(_grower, "_grow_nodes")
    with pytest.raises(MemoryError, match=r"3,000 classes in 5,999 or more nodes .* If y holds identifiers"):
        DecisionTreeClassifier().fit(form(X), y)


def test_a_limited_tree_is_refused_as_soon_as_it_is_too_large(rng, monkeypatch, small_machine):
    monkeypatch.delattr(_grower, "assemble_tree")
    with pytest.raises(MemoryError, match=r"6,000 classes in (\d+|1,\d+) or more nodes"):
        DecisionTreeClassifier(min_samples_leaf=2).fit(rng.normal(size=(6000, 1)), np.arange(6000))


@pytest.mark.parametrize(
    ("options", "n_rows", "n_outputs"),
    [
        ({"criterion": "absolute_error"}, 200_000, 1),
        ({"criterion": "absolute_error", "splitter": "random"}, 3000, 300),
        ({"criterion": "poisson"}, 10_000, 300),
        ({"categorical_features": [0]}, 30_000, 12),
    ],
)
def test_the_search_of_one_column_can_be_interrupted(rng, monkeypatch, options, n_rows, n_outputs):
    calls = []
    monkeypatch.setattr(_grower, "checkpoint", lambda: calls.append(1))
    model = DecisionTreeRegressor(max_depth=1, random_state=0, **options)
    with config_context(n_threads=1):
        model.fit(np.arange(n_rows)[:, None], rng.random((n_rows, n_outputs)))
    assert len(calls) >= 5


@pytest.mark.parametrize("form", [pd.DataFrame, lambda columns: list(zip(*columns.values(), strict=True))])
@pytest.mark.parametrize("listed", [None, [0]])
def test_a_refusal_of_text_names_categorical_features(form, listed):
    X = form({"floor": [1, 2], "town": ["Oslo", "Rome"]})
    with pytest.raises(ValueError, match=r"'Oslo' at row 0, column ('town'|1).*categorical_features"):
        DecisionTreeRegressor(categorical_features=listed).fit(X, [0, 1])
