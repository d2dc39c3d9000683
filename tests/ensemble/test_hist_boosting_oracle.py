"""The histogram boosters against scikit-learn's, on data where rounding decides no split."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import ensemble as theirs
from sklearn.ensemble._hist_gradient_boosting.binning import _find_binning_thresholds
from threadpoolctl import threadpool_limits

from fastml import ensemble as ours
from fastml.ensemble._hist_boosting._binning import quantile_edges

pytestmark = pytest.mark.kernels


def table(n_rows, seed=0):
    """Columns of many values and of few, with NaN in two, and a target that depends on all but the last."""
    random = np.random.RandomState(seed)
    X = np.column_stack([random.normal(size=(n_rows, 3)), random.randint(9, size=(n_rows, 3))])
    y = X[:, 0] * X[:, 1] + np.sin(X[:, 3]) + X[:, 2] + X[:, 4] % 3 + random.normal(size=n_rows)
    X[random.rand(n_rows) < 0.1, 1] = np.nan
    X[(random.rand(n_rows) < 0.2) & (y > 1), 3] = np.nan
    return X, y, random.rand(n_rows) * 3


def assert_same_models(kind, X, y, weights=None, queries=None, fit=None, **options):
    options = {"max_iter": 4, "max_leaf_nodes": 9, "learning_rate": 0.4, "random_state": 3} | options
    with threadpool_limits(1, "openmp"):
        expected, found = (
            getattr(library, f"HistGradientBoosting{kind}")(**options).fit(X, y, weights, **fit or {})
            for library in (theirs, ours)
        )
        for method in ("predict",) if kind == "Regressor" else ("decision_function", "predict_proba"):
            rows = X if queries is None else queries
            assert_allclose(getattr(found, method)(rows), getattr(expected, method)(rows), rtol=1e-5, atol=1e-6)
    assert found.n_iter_ == expected.n_iter_
    assert_allclose(found.train_score_, expected.train_score_, rtol=1e-5)
    assert_allclose(found.validation_score_, expected.validation_score_, rtol=1e-5)
    return found, expected


OPTIONS = {
    "defaults": {},
    "penalty": {"l2_regularization": 30.0, "max_bins": 17},
    "depth": {"max_leaf_nodes": None, "max_depth": 4, "min_samples_leaf": 60},
    "monotonic": {"monotonic_cst": [1, -1, 1, 0, 0, -1]},
    "groups": {"interaction_cst": [{0, 1}, {1, 2, 3}]},
    "pairwise": {"interaction_cst": "pairwise", "max_features": 0.7},
    "additive": {"interaction_cst": "no_interactions"},
    "drawn features": {"max_features": 0.4},
    "categories": {"categorical_features": [3, 4]},
    "poisson": {"loss": "poisson"},
    "gamma": {"loss": "gamma"},
    "median": {"loss": "absolute_error"},
    "quantile": {"loss": "quantile", "quantile": 0.83},
    "stopping": {"early_stopping": True, "max_iter": 30, "learning_rate": 0.9, "n_iter_no_change": 2},
    "stopping by a scorer": {"early_stopping": True, "scoring": "r2", "validation_fraction": 300},
    "stopping by the training rows": {"early_stopping": True, "validation_fraction": None, "tol": 9.0, "max_iter": 12},
}


@pytest.mark.parametrize("name", OPTIONS)
def test_regression_equals_scikit_learns(name):
    (X, y, weights), options = table(1500), OPTIONS[name]
    y = np.exp(y / 3) if name in ("poisson", "gamma") else y
    queries = table(300, seed=1)[0]
    queries[::7, 0], queries[::5, 4], queries[::11, 2] = np.nan, 77, np.inf
    assert_same_models("Regressor", X, y, weights, queries, **options)
    if name not in ("median", "quantile"):  # without weights their gradients take two values, so splits tie
        assert_same_models("Regressor", X, y, None, queries, **options)


@pytest.mark.parametrize("cuts", [[1], [0, 1, 2.5]])
def test_classification_equals_scikit_learns(cuts):
    (X, y, weights), (X_val, y_val, weights_val) = table(1500), table(300, seed=1)
    y, y_val = (np.array(list("dcba"))[np.digitize(values, cuts)] for values in (y, y_val))
    options = {"early_stopping": True, "scoring": "neg_log_loss", "class_weight": "balanced"}
    found, expected = assert_same_models("Classifier", X, y, weights, **options)
    for method in ("staged_predict_proba", "staged_decision_function"):
        assert_allclose(list(getattr(found, method)(X_val)), list(getattr(expected, method)(X_val)), atol=1e-5)
    assert_array_equal(list(found.staged_predict(X_val)), list(expected.staged_predict(X_val)))
    validation = {"X_val": X_val, "y_val": y_val, "sample_weight_val": weights_val}
    assert_same_models("Classifier", X, y, weights, fit=validation, early_stopping=True, categorical_features=[3])


def test_a_large_table_is_sampled_as_scikit_learn_samples_it():
    X, y, weights = table(230_000)
    options = {"max_iter": 1, "scoring": "r2", "validation_fraction": 500}
    assert_same_models("Regressor", X[:, :2], y, weights, X[:500, :2], **options)


def test_a_wide_table_and_a_frame_equal_scikit_learns():
    X, y, _ = table(700)
    assert_same_models("Regressor", np.hstack([np.random.RandomState(1).rand(700, 63), X]), y, max_bins=32)
    frame = pd.DataFrame(X, columns=list("abcdef")).astype({"e": int, "f": str})
    frame["d"] = frame["d"].map(lambda value: f"kind {value}", na_action="ignore").astype("category")
    found, expected = assert_same_models("Regressor", frame, y, monotonic_cst={"c": 1})
    assert_array_equal(found.is_categorical_, expected.is_categorical_)


def test_bin_edges_are_scikit_learns():
    random = np.random.RandomState(0)
    for size, max_bins in [(1, 255), (255, 255), (510, 255), (1000, 10), (3001, 255), (40, 2)]:
        for values in (random.normal(size=size), random.poisson(30, size).astype(float)):
            values[3::17] = np.nan
            for weights in (None, random.randint(1, 4, size).astype(float)):
                expected = _find_binning_thresholds(values, max_bins, weights)
                assert_allclose(quantile_edges(values.copy(), weights, max_bins), expected, rtol=1e-15, atol=1e-16)
