import functools
import types

import numba
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from fastml.exceptions import PerformanceWarning
from fastml.metrics import pairwise_distances
from fastml.neighbors import NearestNeighbors
from tests import naive

FACTOR = np.array([1.0])


def uphill(a, b, toll=1.0):
    return toll * np.maximum(b - a, 0).sum()


@pytest.mark.parametrize("metric", [uphill, functools.partial(uphill, toll=5.0), numba.njit(uphill)])
def test_a_function_is_compiled_and_gets_the_query_first(rng, metric):
    X, Q = rng.integers(0, 9, (900, 3)).astype(np.float32), rng.integers(0, 9, (150, 3))
    expected = 2 * np.maximum(X - Q[:, None], 0).sum(axis=2)
    assert_array_equal(pairwise_distances(Q, X, metric, toll=2.0), expected)
    found = NearestNeighbors(metric=metric, metric_params={"toll": 2.0}, n_jobs=3).fit(X).kneighbors(Q)
    np.testing.assert_equal(found, naive.nearest(expected, 5))


def test_a_function_that_cannot_be_compiled_runs_as_python_and_says_why():
    def metric(a, b):
        return float(format(abs(a - b).sum(), ".0f"))

    with pytest.warns(PerformanceWarning, match="metric runs as Python.*format"):
        assert pairwise_distances([[0.2]], [[3]], metric) == 3


def test_sparse_rows_reach_a_function_as_they_are():
    with pytest.warns(PerformanceWarning, match="sparse rows"):
        assert pairwise_distances(sparse.eye(2), metric=lambda a, b: (a - b).nnz).tolist() == [[0, 2], [2, 0]]


def test_a_changed_global_is_noticed():
    def metric(a, b):
        return FACTOR[0] * abs(a[0] - b[0])

    for factor in (1, 7):
        FACTOR[0] = factor
        assert pairwise_distances([[0]], [[1]], metric) == factor


def halving(x, y):
    total = 0.0
    for i in range(len(x)):
        total += 2**-i * abs(x[i] - y[i])
    return total


def test_a_function_that_numba_computes_differently_runs_as_python():
    with pytest.warns(PerformanceWarning, match="gives 1.0 where Python gives 5.0"):
        assert pairwise_distances([[0, 0, 0]], [[1, 4, 8]], halving) == 5
    with pytest.warns(PerformanceWarning, match="where Python gives"):
        model = NearestNeighbors(n_neighbors=1, metric=halving).fit([[1, 4, 8], [2, 0, 0]])
    assert [part.item() for part in model.kneighbors([[0, 0, 0]])] == [2, 1]


def test_a_fitted_model_follows_new_code_and_a_setting_deep_in_a_package():
    package = types.ModuleType("package")
    package.config = types.ModuleType("package.config")
    package.config.SCALE = 2.0

    def metric(a, b):
        return package.config.SCALE * abs(a[0] - b[0])

    model = NearestNeighbors(n_neighbors=1, metric=metric).fit([[0]])
    assert model.kneighbors([[1]])[0] == 2
    package.config.SCALE = 3.0
    assert model.kneighbors([[1]])[0] == 3
    metric.__code__ = (lambda a, b: package.config.SCALE + abs(a[0] - b[0])).__code__
    assert model.kneighbors([[1]])[0] == 4


def test_an_array_that_numba_reads_in_place_may_be_edited_or_replaced():
    factors = np.ones(4)[::2]
    model = NearestNeighbors(n_neighbors=1, metric=lambda a, b: factors[0] * abs(a[0] - b[0])).fit([[0]])
    factors[0] = 2
    assert model.kneighbors([[1]])[0] == 2
    factors = np.full(4, 3.0)[::2]
    assert model.kneighbors([[1]])[0] == 3


def test_faults_in_a_function_are_errors():
    with pytest.raises(IndexError):
        pairwise_distances([[0]], metric=lambda a, b: a[5])
    with pytest.raises(ValueError, match="NaN for fitted row 1"):
        NearestNeighbors(n_neighbors=1, metric=lambda a, b: a[0] / b[0]).fit([[1], [0]]).kneighbors([[0]])
    with pytest.raises(TypeError, match="tol"):
        pairwise_distances([[0]], metric=uphill, tol=1)


def test_a_closure_with_an_unassigned_variable_runs_as_python():
    def metric(a, b):
        return later if a[0] > 99 else 1.0

    with pytest.warns(PerformanceWarning, match="no value yet"):
        assert pairwise_distances([[0.0]], [[1.0]], metric=metric).item() == 1
    later = 2.0
