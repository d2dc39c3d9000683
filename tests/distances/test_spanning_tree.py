"""Borůvka's algorithm, on each kind of index, against Kruskal's on all pairs."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.sparse import csgraph

from fastml import config_context
from fastml._distances import components, index_for, resolve_metric, spanning_tree, table
from fastml._distances.metrics import with_estimates
from fastml.datasets import make_blobs
from fastml.exceptions import PerformanceWarning

pytestmark = pytest.mark.kernels


def blobs(n_rows, n_features):
    return make_blobs(n_rows, n_features, centers=5, cluster_std=0.4, random_state=0)[0]


def grid(n_rows, n_features, top):
    return np.random.default_rng(0).integers(0, top, (n_rows, n_features)).astype(float)


def with_copies(X):
    X[100:300] = X[7]
    return X


CASES = {  # the rows, the metric and the search that they must reach
    "tree": (blobs(700, 2), "euclidean", "tree"),
    "tree, float32": (blobs(500, 3).astype(np.float32), "manhattan", "tree"),
    "tree, ties": (grid(600, 2, 40), "chebyshev", "tree"),
    "tree, copies": (with_copies(blobs(600, 2)), "sqeuclidean", "tree"),
    "tree, tiny": (blobs(300, 2) * 1e-170, "euclidean", "tree"),
    "haversine": (with_copies(blobs(700, 2)) / 8, "haversine", "tree"),
    "screen": (blobs(700, 20), "euclidean", "scan"),
    "cosine": (blobs(500, 20), "cosine", "scan"),
    "hamming": (grid(400, 12, 2), "hamming", "scan"),
    "jaccard": (grid(400, 12, 2), "jaccard", "scan"),
    "mahalanobis": (blobs(500, 3), "mahalanobis", "scan"),
    "sparse": (sparse.csr_array(np.maximum(blobs(500, 12), 0)), "euclidean", "scan"),
}


def solve(X, name, **options):
    metric = resolve_metric(name, with_estimates(name, {}, X), X.shape[1], "test")
    return spanning_tree.minimum_spanning_tree(index_for(X, metric, "auto"), X, metric, None, **options)


def all_distances(X, name):
    dense = X.toarray() if sparse.issparse(X) else X
    metric = resolve_metric(name, with_estimates(name, {}, dense), X.shape[1], "test")
    return table(index_for(dense, metric), dense, np.dtype(float), None)


def kruskal(weights):
    """The edges of the tree that prefers the lowest pair of rows among equals, in order of their rows."""
    first, second = np.triu_indices(len(weights), 1)
    ranks = np.empty(len(first))
    ranks[np.argsort(weights[first, second], kind="stable")] = np.arange(1, len(first) + 1)
    tree = csgraph.minimum_spanning_tree(sparse.csr_array((ranks, (first, second)), weights.shape))
    return by_rows(np.array(tree.nonzero()))


def by_rows(edges):
    return np.unique(np.sort(edges, axis=0), axis=1)


@pytest.mark.parametrize("case", CASES)
def test_the_tree_is_minimal(case, monkeypatch):
    X, name, search = CASES[case]
    monkeypatch.delattr(components.ScanSearch if search == "tree" else components.TreeSearch, "run")
    monkeypatch.setattr(components, "_TREE_BLOCK_QUERIES", 100)
    monkeypatch.setattr(spanning_tree, "_ENTRIES_PER_SEARCH", 3000)
    distances = all_distances(X, name)
    edges, weights, _ = solve(X, name)
    assert_array_equal(by_rows(edges), kruskal(distances))
    assert_array_equal(weights, distances[tuple(edges)])

    for min_samples, alpha in [(4, 1), (40, 0.5)]:
        cores = np.sort(distances)[:, min_samples - 1]
        reachability = np.maximum(distances / alpha, np.maximum.outer(cores, cores))
        found = solve(X, name, min_samples=min_samples, alpha=alpha)
        assert_array_equal(found.cores, cores)
        assert_array_equal(found.weights, reachability[tuple(found.edges)])
        assert_array_equal(np.sort(found.weights), np.sort(reachability[tuple(kruskal(reachability))]))
        assert (
            csgraph.connected_components(sparse.coo_array((np.ones(len(weights)), found.edges), distances.shape))[0]
            == 1
        )
    with config_context(n_threads=1):
        assert_array_equal(solve(X, name, min_samples=40, alpha=0.5).edges, found.edges)


def test_the_byte_screen_finds_the_tree_that_the_kd_tree_does():
    X, metric = blobs(4000, 16), resolve_metric("euclidean", {}, 16, "test")
    scanned, searched = (
        spanning_tree.minimum_spanning_tree(index_for(X, metric, algorithm), X, metric, None).edges
        for algorithm in ("brute", "kd_tree")
    )
    assert_array_equal(by_rows(scanned), by_rows(searched))


def test_a_metric_in_python_measures_few_pairs_twice(monkeypatch):
    X, calls = blobs(100, 2), []

    def metric(a, b):
        calls.append(None)
        return np.abs(a - b).sum()

    expected = np.sort(solve(X, "manhattan", min_samples=3).weights)
    with pytest.warns(PerformanceWarning):
        assert_allclose(np.sort(solve(X, metric, min_samples=3).weights), expected)
    assert len(calls) < 0.6 * len(X) ** 2
    monkeypatch.setattr(spanning_tree, "_MAX_TABLE_ROWS", 0)
    with pytest.warns(PerformanceWarning):
        assert_allclose(np.sort(solve(X, metric, min_samples=3).weights), expected)
