"""Every route gives the defined answer, bit for bit."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from fastml._core.validation.arrays import FLOAT64
from fastml._distances import index_for, nearest, resolve_metric, table, within
from fastml._kernels.distances.collect import Nearest
from tests import naive
from tests.distances.cases import DATA, METRICS, ROUTES, index_on

pytestmark = pytest.mark.kernels

BY_DOT_PRODUCT = ["euclidean", "sqeuclidean", "cosine"]
BY_BYTES = [*BY_DOT_PRODUCT, "manhattan", "chebyshev"]


def defined_table(Q, X, name, parameters):
    """The exact tile's distances, once they have been held against NumPy's."""
    distances = table(index_on("exact", X, name, parameters), Q, FLOAT64, 1)
    expected = naive.distances(Q, X, name, **parameters)
    if name == "minkowski":  # NumPy has its own pow, which may round the other way
        assert_allclose(distances, expected, rtol=1e-13)
    else:
        assert_array_equal(distances, expected)
    return distances


def assert_searches_agree(index, Q, distances, k, n_jobs=None):
    expected = naive.nearest(distances, k)
    found = nearest(index, Q, k, n_jobs)
    assert_array_equal(found[1], expected[1])
    assert_array_equal(found[0], expected[0])

    radius = np.sort(expected[0][:, -1])[Q.shape[0] // 2]  # some row lies exactly on the edge
    lists = within(index, Q, np.full(Q.shape[0], radius), False, n_jobs)
    queries, rows = np.nonzero(distances <= radius)
    assert_array_equal(lists.offsets, np.searchsorted(queries, np.arange(Q.shape[0] + 1)))
    assert_array_equal(lists.rows, rows)
    assert_array_equal(lists.distances, distances[queries, rows])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("data", DATA)
@pytest.mark.parametrize("metric", METRICS)
def test_every_route_gives_the_defined_answer(rng, metric, data, dtype):
    n_features = 17 if metric in BY_BYTES else 5
    X, Q = (DATA[data](rng, (n, n_features)).astype(dtype) for n in (701, 19))
    Q[:3] = X[[5, 300, 700]]
    distances = defined_table(Q, X, *METRICS[metric])
    for route in ROUTES:
        index = index_on(route, X, *METRICS[metric])
        assert_searches_agree(index, Q, distances, 7)
        if route == "sparse":
            assert_allclose(table(index, Q, FLOAT64, 1), distances, rtol=1e-12)


@settings(max_examples=250)
@given(
    metric=st.sampled_from(list(METRICS)),
    data=st.sampled_from(list(DATA)),
    query_data=st.sampled_from([None, None, *DATA]),
    n_rows=st.sampled_from([1, 2, 7, 8, 9, 31, 32, 33, 63, 64, 65, 127, 128, 129, 255, 256, 257, 1023, 1500]),
    n_features=st.sampled_from([1, 2, 3, 4, 7, 8, 9, 16, 31, 32, 33, 64, 65, 70, 131]),
    n_queries=st.sampled_from([1, 3, 4, 5, 6, 7, 13]),
    k=st.sampled_from([1, 2, 10, 48, 49, 150, 1500]),
    dtypes=st.tuples(*[st.sampled_from([np.float32, np.float64])] * 2),
    order=st.sampled_from("CF"),
    weighted=st.booleans(),
    seed=st.integers(0, 1000),
)
def test_any_shape_layout_and_weights(
    metric, data, query_data, n_rows, n_features, n_queries, k, dtypes, order, weighted, seed
):
    rng = np.random.default_rng(seed)
    X = np.asarray(DATA[data](rng, (n_rows, n_features)), dtypes[0], order)
    Q = np.asarray(DATA[query_data or data](rng, (n_queries, n_features)), dtypes[1], order)[::-1]
    name, parameters = METRICS[metric]
    if weighted and name != "cosine":
        parameters = {**parameters, "w": np.r_[1.5, rng.choice([0, 0.01, 1, 30], n_features - 1)]}
    distances = defined_table(Q, X, name, parameters)
    for route in ROUTES:
        assert_searches_agree(index_on(route, X, name, parameters), Q, distances, min(k, n_rows))


@pytest.mark.parametrize("exponent", [-1000, -600, -140, -30, 30, 140, 600, 1000])
@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "chebyshev", "cosine", "p=3", "p=1.5", "p=40"])
def test_no_scale_overflows_or_underflows(rng, metric, exponent):
    X, Q = rng.normal(size=(300, 16)), rng.normal(size=(8, 16))
    name, parameters = METRICS[metric]
    distances, rows = naive.nearest(naive.distances(Q, X, name, **parameters), 5)
    for route in ROUTES:
        found = nearest(index_on(route, np.ldexp(X, exponent), name, parameters), np.ldexp(Q, exponent), 5, None)
        assert_array_equal(found[1], rows)
        assert_allclose(found[0], distances if name == "cosine" else np.ldexp(distances, exponent), rtol=1e-12)


@pytest.mark.parametrize("metric", METRICS)
def test_extreme_rows_among_ordinary_ones(rng, metric):
    X = rng.normal(size=(400, 4))
    Q = np.r_[X[:4], [[1e300] * 4, [-1.7e308, 0, 0, 1.7e308], [1e-310] * 4, [0] * 4, [1e12] * 4, [1e20] * 4]]
    X, Q = np.tile(X, 4), np.tile(Q, 4)
    for rows in (X, np.r_[X, Q, -Q]):
        distances = table(index_on("exact", rows, *METRICS[metric]), Q, FLOAT64, 1)
        assert not np.isnan(distances).any()
        for route in ROUTES:
            index = index_on(route, rows, *METRICS[metric])
            assert_searches_agree(index, Q, distances, 5)
            assert_searches_agree(index, Q[-2:], distances[-2:], 5)


@pytest.mark.parametrize("n_queries", [1, 5, 1100])
@pytest.mark.parametrize("route", ["exact", "floats", "tree", "sparse"])
def test_the_answer_is_the_same_at_any_thread_count(rng, route, n_queries):
    X = rng.integers(0, 12, (3000 if n_queries > 5 else 700_000, 4)).astype(np.float32)
    Q = rng.integers(0, 24, (n_queries, 4)) / 2
    distances, index = naive.distances(Q, X), index_on(route, X, "euclidean", {})
    for n_jobs in (1, 2, 7):
        assert_searches_agree(index, Q, distances, 60, n_jobs)
        if route in ("exact", "sparse"):
            assert_allclose(table(index, Q, FLOAT64, n_jobs), distances, rtol=1e-14)


@pytest.mark.parametrize("metric", [metric for metric in METRICS if metric not in ("hamming", "p=0.1")])
def test_the_float_screen_scans_ordinary_data_to_the_last_row(rng, metric):
    X, Q = rng.normal(size=(20_000, 6)), rng.normal(size=(12, 6))
    collector = Nearest(np.empty((12, 3)), np.empty((12, 3), np.int64))
    assert index_on("floats", X, *METRICS[metric]).screen.scan(Q, 0, len(X), collector) == len(X)


def test_a_screen_that_rules_out_too_little_stops_early(rng):
    X, Q = DATA["tight clusters"](rng, (40_000, 6)), DATA["tight clusters"](rng, (12, 6))
    index = index_on("floats", X, "euclidean", {})
    assert 0 < index.screen.scan(Q, 0, len(X), Nearest(np.empty((12, 3)), np.empty((12, 3), np.int64))) < len(X)
    assert_searches_agree(index, Q, naive.distances(Q, X), 3)


@pytest.mark.parametrize("data", ["normal", "tight clusters", "copies", "outliers"])
def test_whichever_screens_are_chosen_they_add_at_most_one_and_a_half_times_the_rows(rng, data):
    X, Q = (DATA[data](rng, (n, 16)).astype(np.float32) for n in (30_000, 120))
    index = index_for(X, resolve_metric("euclidean", {}, 16, "test"))
    distances = naive.distances(Q, X)
    tracemalloc.start()
    try:
        for k in (3, 200):
            assert_searches_agree(index, Q, distances, k)
        added = tracemalloc.get_traced_memory()[0]
    finally:
        tracemalloc.stop()
    assert X.nbytes < added <= 1.5 * X.nbytes


@pytest.mark.parametrize("metric", METRICS)
def test_sparse_queries_of_dense_rows(rng, metric):
    Q = sparse.random(9, 2000, 0.003, "csr", random_state=0)
    X = np.asfortranarray(np.r_[DATA["mostly zero"](rng, (40, 2000)), Q[:2].toarray(), np.zeros((1, 2000))])
    distances = defined_table(Q.toarray(), X, *METRICS[metric])
    index = index_for(X, resolve_metric(*METRICS[metric], 2000, "test"))
    assert index.specialized_for(Q).keeps_sparse == (metric not in ("chebyshev", "p=0.1"))
    assert_searches_agree(index, Q, distances, 4)
    assert_allclose(table(index, Q, FLOAT64, 1), distances, rtol=1e-12)


def test_many_queries_of_a_large_tree_come_back_in_their_own_order(rng):
    X, Q = rng.integers(0, 200, (20_000, 2)).astype(float), 200 * rng.random((5000, 2))
    tree = index_on("tree", X, "euclidean", {})
    assert (np.diff(tree.query_order(Q, None)) < 0).any()
    np.testing.assert_equal(nearest(tree, Q, 3, None), nearest(index_on("floats", X, "euclidean", {}), Q, 3, None))


def test_sparse_rows_with_a_trillion_features_stay_sparse():
    X = sparse.csr_array(([3.0, 4, 1], ([0, 0, 2], [5, 10**12 - 1, 7])), shape=(3, 10**12))
    distances, rows = nearest(index_on("sparse", X, "euclidean", {}), X, 3, None)
    assert rows.tolist() == [[0, 1, 2], [1, 2, 0], [2, 1, 0]]
    assert distances[1].tolist() == [0, 1, 5]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("n_features", [1, 2, 3, 4, 30])
@pytest.mark.parametrize("route", ["floats", "tree"])
def test_an_index_adds_at_most_one_and_a_half_times_its_rows(rng, route, n_features, dtype):
    X = rng.random((100_000, n_features)).astype(dtype)
    tracemalloc.start()
    try:
        index = index_on(route, X, "euclidean", {})
        added = tracemalloc.get_traced_memory()[0]
    finally:
        tracemalloc.stop()
    assert index.n_rows == len(X)
    assert added <= 1.5 * X.nbytes


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "hamming"])
def test_only_the_first_k_duplicates_of_a_row_are_searched(rng, metric):
    distinct = rng.integers(0, 3, (30, 6)).astype(float)
    X, Q = distinct[rng.integers(0, 30, 25_000)], rng.integers(0, 3, (400, 6)).astype(float)
    X[-1], X[-2] = Q[0], Q[1] + 1e-13
    index, distances = index_for(X, resolve_metric(metric, {}, 6, "test")), naive.distances(Q, X, metric)
    for k in (1, 12):
        np.testing.assert_equal(nearest(index, Q, k, None), naive.nearest(distances, k))
        assert len(index.deduplicated(len(Q), k, None)[1]) <= 30 * k + 2
