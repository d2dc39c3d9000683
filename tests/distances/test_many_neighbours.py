"""Searches whose answers are large, by radius or with a large k, and searches by unusual queries."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from fastml._distances import index_for, join_lists, nearest, radius, resolve_metric, within_in_batches
from fastml._distances.kdtree import KDTreeIndex
from fastml._kernels.distances import kdsearch
from fastml._kernels.distances.collect import Nearest
from fastml._kernels.distances.quantize import GRID_LEVELS
from fastml._kernels.distances.within import Within
from fastml.metrics import pairwise_distances
from fastml.neighbors import NearestNeighbors
from tests import naive
from tests.distances.cases import METRICS, SCREENED, index_on

pytestmark = pytest.mark.kernels


def new_nearest(n_queries, k):
    found = np.empty((n_queries, k)), np.empty((n_queries, k), np.int64)
    return Nearest(*found), found


@pytest.mark.parametrize(
    ("route", "metric"), [*((route, "euclidean") for route in ("exact", "floats", "tree", "sparse")), ("tree", "p=3")]
)
def test_batches_that_overflow_lose_no_match(rng, monkeypatch, route, metric):
    monkeypatch.setattr(radius, "_MAX_TREE_MATCHES", 3000)
    monkeypatch.setattr(radius, "_MAX_SCAN_MATCHES", 3000)
    X = np.r_[rng.random((4000, 3)), rng.integers(0, 2, (2000, 3))][rng.permutation(6000)]
    index, distances = (
        index_on(route, X, *METRICS[metric]),
        naive.distances(X[:40], X, metric=METRICS[metric][0], **METRICS[metric][1]),
    )
    radii = rng.choice([0, 0.05, 0.2, 0.7, np.inf], 40)
    for by_distance, keeps_distances, exclude_self, n_jobs in [(0, 0, 0, 1), (0, 0, 1, 3), (0, 1, 1, 1), (1, 0, 0, 3)]:
        options = {"distances": keeps_distances, "exclude_self": exclude_self}
        batches = within_in_batches(index, X[:40], radii, by_distance, n_jobs, **options)
        assert len(batches) > 3
        lists = join_lists(batches)
        queries, rows = np.nonzero((distances <= radii[:, None]) & ~(np.eye(40, 6000, dtype=bool) & bool(exclude_self)))
        if by_distance:
            rows = rows[np.lexsort((distances[queries, rows], queries))]
        assert_array_equal(lists.offsets, np.searchsorted(queries, np.arange(41)))
        assert_array_equal(lists.rows, rows)
        np.testing.assert_allclose(lists.distances, distances[queries, rows] if by_distance or keeps_distances else [])


@pytest.mark.parametrize("metric", ["euclidean", "sqeuclidean", "manhattan", "chebyshev", "p=3", "p=0.5"])
@pytest.mark.parametrize("route", ["tree", "sparse"])
def test_without_distances_the_boundary_is_still_exact(rng, route, metric):
    X = 1 + rng.integers(0, 400, (2000, 2)) * 2.0**-52 * rng.choice([1, 2**20, 2**33], (2000, 1))
    index, Q = index_on(route, X, *METRICS[metric]), np.zeros((9, 2))
    distances, rows = (part[0] for part in nearest(index_on("exact", X, *METRICS[metric]), Q[:1], 2000, 1))
    radii = distances[::240]
    lists = join_lists(within_in_batches(index, Q, radii, False, 1, distances=False))
    assert_array_equal(lists.rows, np.concatenate([np.sort(rows[distances <= edge]) for edge in radii]))


@pytest.mark.parametrize("count", [24, 25, 150, 3000])
@pytest.mark.parametrize("row_step", [1, 15, 17, 2**40])
def test_collectors_order_any_distances_and_rows(rng, count, row_step):
    rows = rng.permutation(count) * row_step
    odd = rng.choice([-np.inf, -3, -0.0, 0, 5e-324, 1e300, np.inf], count)
    for distances in (rng.normal(size=count), odd, np.ones(count), np.r_[0, 1 + 1e-13 * rng.random(count - 1)]):
        nearest_first = np.lexsort((rows, distances))
        for by_distance, order in [(True, nearest_first), (False, np.argsort(rows))]:
            collector = Within(np.array([np.inf]), 10)
            collector.offer_lists(np.array([0, count]), rows, distances)
            np.testing.assert_array_equal(
                collector.finish(by_distance, None, None)[1:], (rows[order], distances[order])
            )
        for k in (count, count // 3):
            collector, found = new_nearest(1, k)
            collector.offer_lists(np.array([0, count]), rows, distances)
            collector.finish()
            assert_array_equal(found[1][0], rows[nearest_first[:k]])
            assert_array_equal(found[0][0], distances[nearest_first[:k]])


@pytest.mark.parametrize("return_distance", [False, True])
def test_a_search_by_radius_needs_little_more_than_its_output(rng, return_distance):
    model = NearestNeighbors(radius=2, n_jobs=2).fit(rng.random((30_000, 2)))
    tracemalloc.start()
    try:
        found = model.radius_neighbors(rng.random((100, 2)), return_distance=return_distance)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert_array_equal(found[1][99] if return_distance else found[99], np.arange(30_000))
    assert peak < 1.2 * 100 * 30_000 * (16 if return_distance else 8)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "chebyshev", "hamming", "p=1.5"])
@pytest.mark.parametrize("weighted", [False, True])
def test_a_sweep_of_sparse_rows_gives_the_bits_of_the_formula(rng, metric, weighted):
    """The rows span two stripes, a date spoils every bound, and the queries have a feature that no row has.

    In one stripe the queries share sweeps, of which the last is not full.
    """
    X = np.c_[rng.normal(size=(33_000, 4)) * (rng.random((33_000, 4)) < 0.4), np.full(33_000, 2e9), np.zeros(33_000)]
    Q, (name, parameters) = X[:7] + np.array([0, 0, 0, 0, 0, 1]), METRICS[metric]
    parameters = parameters | {"w": np.array([2, 0, 1, 0.3, 1, 1])} if weighted else parameters
    for rows in (X, X[:500].astype(np.float32)):
        found, expected = (nearest(index_on(route, rows, name, parameters), Q, 400, 1) for route in ("sparse", "exact"))
        np.testing.assert_equal(found, expected)


def interrupt():
    raise KeyboardInterrupt


def test_ctrl_c_is_noticed_within_a_single_query(rng):
    X = rng.random((1_100_000, 1))
    tree = index_on("tree", X[:5000], "euclidean", {})
    with pytest.raises(KeyboardInterrupt):
        kdsearch.scan(tree.tree, tree.metric, tree.box, X[:1], new_nearest(1, 5000)[0], interrupt, 1000)

    collector, _ = new_nearest(1, len(X))
    collector.offer_table(X.T, 0)
    with pytest.raises(KeyboardInterrupt):
        collector.finish(interrupt)

    lists = index_on("sparse", np.ones((100, 1000)), "euclidean", {}).postings
    with pytest.raises(KeyboardInterrupt):
        lists.scan(sparse.csr_matrix(np.ones((100, 1000))), 0, 100, Within(np.ones(100), 10**6), interrupt)


@pytest.mark.parametrize("metric", ["euclidean", "sqeuclidean", "manhattan", "p=3"])
def test_distant_queries_visit_as_few_rows_of_a_tree_as_near_ones(rng, metric):
    X, Q = rng.random((20_000, 2)), rng.random((20, 2))
    tree, exact = (index_on(route, X, *METRICS[metric]) for route in ("tree", "exact"))
    assert isinstance(tree, KDTreeIndex)

    def count_leaves(queries):
        leaves = []
        kdsearch.scan(tree.tree, tree.metric, tree.box, queries, new_nearest(20, 5)[0], lambda: leaves.append(1), 0)
        return len(leaves)

    assert count_leaves(Q + 1e7) <= 2 * count_leaves(Q)
    for far in (Q + 1e7, Q - 1e13, Q + 1e15, Q * [1e9, 1]):
        np.testing.assert_equal(nearest(tree, far, 5, 1), nearest(exact, far, 5, 1))


@pytest.mark.skipif(not GRID_LEVELS, reason="this instruction set has no byte screen")
def test_only_the_fitted_rows_can_switch_a_screen_off(rng):
    X, Q, kind = rng.normal(size=(8000, 32)), rng.normal(size=(200, 32)), SCREENED["bytes"]
    index = index_for(X, resolve_metric("euclidean", {}, 32, "test"))
    nearest(index, 30 * Q, 5, 1)
    assert index.screens[kind]
    assert index._may_use(kind, 5)

    X = 1e-3 * rng.normal(size=(30_000, 32)) + rng.integers(0, 2, (30_000, 1))
    index = index_for(X, resolve_metric("euclidean", {}, 32, "test"))
    nearest(index, X[:200], 5, 1)
    assert not index._may_use(kind, 5)


@pytest.mark.parametrize("n_queries", [1, 7, 60])
def test_a_matrix_of_sparse_distances_has_the_same_bits_whichever_rows_are_swept(rng, n_queries):
    X = np.c_[rng.random((4000, 200)) * (rng.random((4000, 200)) < 0.1), np.arange(4000) < 2000]
    X[:, -1] *= 50  # it spoils the overlaps among the first half of the rows
    X = sparse.csr_array(X)
    by_stripe = np.hstack(
        [pairwise_distances(X[:n_queries], X[start : start + 1000]) for start in range(0, 4000, 1000)]
    )
    np.testing.assert_array_equal(pairwise_distances(X[:n_queries], X), by_stripe)
