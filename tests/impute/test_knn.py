import tracemalloc

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import impute as theirs

from fastml.impute import KNNImputer, _knn
from tests.promises.blocks import small_blocks


def with_gaps(rng, X, share):
    return np.where(rng.random(X.shape) < share, np.nan, X)


def naive_impute(fitted, X, k):
    result = X.copy()
    for row, column in np.argwhere(np.isnan(X)):
        squares = np.square(fitted - X[row])
        n_shared = (~np.isnan(squares)).sum(axis=1)
        donors = np.flatnonzero((n_shared > 0) & ~np.isnan(fitted[:, column]))
        distances = np.sqrt(np.nansum(squares[donors], axis=1) * (X.shape[1] / n_shared[donors]))
        nearest = donors[np.argsort(distances, kind="stable")[:k]]
        result[row, column] = np.nanmean(fitted[nearest if len(nearest) else slice(None), column])
    return result


@pytest.mark.kernels
@pytest.mark.parametrize("k", [1, 5, 60, 999])
def test_each_gap_gets_its_nearest_donors_with_ties_to_the_lowest(rng, k):
    fitted, X = (with_gaps(rng, rng.integers(0, 4, (n_rows, 5)), 0.4) for n_rows in (531, 70))
    fitted[3:, 4], fitted[0, 4], X[0] = np.nan, 7, np.nan  # a column with hardly a donor, and a row with no feature
    assert_allclose(KNNImputer(n_neighbors=k).fit(fitted).transform(X), naive_impute(fitted, X, k), rtol=1e-13)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"weights": "distance", "add_indicator": True},
        {"weights": lambda distances: np.exp(-distances), "keep_empty_features": True},
        {"missing_values": -1, "n_neighbors": 2, "add_indicator": True},
    ],
)
def test_it_agrees_with_scikit_learn(rng, options):
    X = with_gaps(rng, rng.normal(size=(150, 9)), [0.15] * 7 + [1, 0])
    X = np.nan_to_num(X, nan=options.get("missing_values", np.nan))
    ours, expected = (kind(**options).fit(X[:100]) for kind in (KNNImputer, theirs.KNNImputer))
    assert_allclose(ours.transform(X), expected.transform(X), atol=1e-6, strict=True)
    if ours.keep_empty_features:  # scikit-learn leaves out the names of the empty columns that it keeps
        assert list(ours.get_feature_names_out()) == [f"x{column}" for column in range(9)]
    else:
        assert_array_equal(ours.get_feature_names_out(), expected.get_feature_names_out())


def test_a_callable_metric_sees_the_marker_and_may_return_nan():
    def first_gap(x, y, missing_values):
        return np.nan if missing_values in (x[0], y[0]) else abs(x[0] - y[0])

    X = [[-1, 50], [1, 10], [2, -1], [9, 90]]
    imputer = KNNImputer(missing_values=-1, metric=first_gap, n_neighbors=1)
    assert imputer.fit_transform(X).tolist() == [[4, 50], [1, 10], [2, 10], [9, 90]]


def test_the_result_does_not_depend_on_how_the_rows_are_held_or_divided(rng, monkeypatch, tmp_path):
    X = with_gaps(rng, rng.integers(0, 99, (600, 4)), 0.2)
    model = KNNImputer(weights="distance").fit(X)
    expected = model.transform(X)
    np.save(tmp_path / "X.npy", X)
    for held in (X + 0, np.asfortranarray(X), pd.DataFrame(X).astype("Int64"), np.load(tmp_path / "X.npy", "r")):
        assert_array_equal(KNNImputer(weights="distance", copy=False).fit_transform(held), expected)
    text = np.where(np.isnan(X), "?", X.astype(object))
    assert_array_equal(KNNImputer(weights="distance", missing_values="?").fit_transform(text), expected)
    assert_array_equal(model.transform(X.astype(np.float32)), expected.astype(np.float32), strict=True)
    assert_array_equal(model.transform(da.from_array(X, (250, -1))).compute(scheduler="sync"), expected)
    monkeypatch.setattr(_knn, "_DONORS_PER_BATCH", 5000)
    with small_blocks(3):
        assert_array_equal(model.transform(X), expected)


def test_no_matrix_of_distances_is_stored(rng):
    X = with_gaps(rng, rng.random((4000, 3)), 0.3)
    tracemalloc.start()
    KNNImputer().fit_transform(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(X) ** 2 / 2


def test_unusable_weights_are_refused():
    for weights, message in [(np.zeros_like, "no positive total"), (np.ravel, "returned shape")]:
        with pytest.raises(ValueError, match=message):
            KNNImputer(weights=weights).fit_transform([[1, 2], [2, np.nan], [3, 4]])
