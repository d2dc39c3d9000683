"""Quantile regression forests."""

import pickle

import numpy as np
import pytest

from fastml.ensemble import ExtraTreesRegressor, RandomForestRegressor


def noisy(n, seed):
    """The noise grows with the second feature."""
    random = np.random.default_rng(seed)
    X = random.random((n, 3))
    return X, 4 * X[:, 0] + (0.2 + 2 * X[:, 1]) * random.normal(size=n)


@pytest.mark.parametrize(("kind", "n_rows"), [(RandomForestRegressor, 200), (ExtraTreesRegressor, 4200)])
def test_quantiles_are_those_of_meinshausens_weights(kind, n_rows):
    (X, y), queries, shares = noisy(n_rows, 0), noisy(150, 1)[0], [0.9, 0, 0.37, 1]
    weights = np.random.default_rng(2).random(n_rows) * (np.arange(n_rows) % 100 > 0)
    forest = kind(3, max_leaf_nodes=30, keep_targets=True, n_jobs=2, random_state=0).fit(X, y, weights)
    is_shared = (forest.apply(queries)[:, None] == forest.apply(X)) * weights[:, None]
    by_row = (is_shared / is_shared.sum(axis=1, keepdims=True)).sum(axis=2)
    expected = [np.quantile(y[own > 0], shares, weights=own[own > 0], method="inverted_cdf") for own in by_row]
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(forest)).predict_quantiles(queries, shares), expected)
    np.testing.assert_array_equal(forest.predict_quantiles(queries, 0.9), np.array(expected)[:, 0], strict=True)


def test_intervals_cover_new_targets_and_widen_with_the_noise():
    """Splits follow the mean, so they resolve the noise only in part, and the coverage holds over all rows."""
    forest = RandomForestRegressor(30, min_samples_leaf=10, keep_targets=True, random_state=0).fit(*noisy(2000, 0))
    X, y = noisy(4000, 1)
    is_calm = X[:, 1] < 0.5
    for coverage in (0.5, 0.9):
        low, high = forest.predict_interval(X, coverage).T
        is_covered = (low <= y) & (y <= high)
        assert is_covered.mean() == pytest.approx(coverage, abs=0.03)
        assert (high - low)[~is_calm].mean() > 1.5 * (high - low)[is_calm].mean()


def test_what_quantiles_need_is_named():
    X, y = noisy(50, 0)
    with pytest.raises(ValueError, match="keep_targets=True"):
        RandomForestRegressor(2).fit(X, y).predict_interval(X)
    with pytest.raises(ValueError, match="needs one output"):
        RandomForestRegressor(2, keep_targets=True).fit(X, X)
    forest = RandomForestRegressor(2, keep_targets=True).fit(X, y)
    for quantiles in (95, [], [[0.5]], np.nan):
        with pytest.raises(ValueError, match="from 0 to 1"):
            forest.predict_quantiles(X, quantiles)
    with pytest.raises(ValueError, match="'coverage' parameter"):
        forest.predict_interval(X, 90)
    for name, array in forest._leaf_targets.items():
        damaged = pickle.loads(pickle.dumps(forest))
        damaged._leaf_targets[name] = array + 10**6 if array.dtype.kind == "i" else array[1:]
        with pytest.raises(ValueError, match="damaged"):
            damaged.predict_interval(X)
    before = forest.predict_interval(X)
    assert len(forest.estimators_) == 2
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(forest)).predict_interval(X), before)
    forest.estimators_.reverse()
    for model in (forest, pickle.loads(pickle.dumps(forest))):
        with pytest.raises(ValueError, match="do not edit estimators_"):
            model.predict_interval(X)
