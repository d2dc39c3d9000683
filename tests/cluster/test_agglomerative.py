"""AgglomerativeClustering, against its definition, SciPy and scikit-learn."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.cluster import hierarchy
from sklearn import cluster as theirs

from fastml import config_context
from fastml.cluster import AgglomerativeClustering
from fastml.cluster._hierarchy import _agglomerative, _ward
from fastml.datasets import make_blobs
from fastml.metrics import pairwise_distances
from fastml.neighbors import NearestNeighbors

LINKAGES = ["ward", "complete", "average", "single"]
X = make_blobs(330, 5, centers=4, random_state=0)[0]


def fit(rows, **options):
    return AgglomerativeClustering(compute_distances=True, **options).fit(rows)


def assert_same_fit(model, reference):
    assert_array_equal(model.children_, reference.children_)
    assert_allclose(model.distances_, reference.distances_, rtol=1e-9)
    assert_array_equal(model.labels_, reference.labels_)
    assert model.n_clusters_ == reference.n_clusters_


def assert_as_scikit_learn(rows, **options):
    reference = theirs.AgglomerativeClustering(compute_distances=True, **options).fit(rows)
    assert_same_fit(model := fit(rows, **options), reference)
    assert model.n_connected_components_ == reference.n_connected_components_


@pytest.mark.parametrize("linkage", LINKAGES)
def test_the_dendrogram_and_labels_are_scikit_learns(linkage):
    assert_as_scikit_learn(X, linkage=linkage, n_clusters=17)
    assert_as_scikit_learn(X[:2], linkage=linkage, n_clusters=1)
    assert_as_scikit_learn(X.astype(np.float32), linkage=linkage, n_clusters=None, distance_threshold=2)
    if linkage != "ward":
        upper = np.triu(pairwise_distances(X))
        assert_as_scikit_learn(upper, linkage=linkage, n_clusters=9, metric="precomputed")
        assert_as_scikit_learn(upper - 5, linkage=linkage, n_clusters=9, metric="precomputed")
        assert not np.tril(upper).any()
        for metric in ("manhattan", "canberra", pairwise_distances):
            assert_as_scikit_learn(X, linkage=linkage, n_clusters=9, metric=metric)


@pytest.mark.parametrize("linkage", LINKAGES)
def test_merging_along_a_graph_is_scikit_learns(linkage):
    rows = X[:200]
    connected, in_pieces = (NearestNeighbors(n_neighbors=k).fit(rows).kneighbors_graph() for k in (60, 2))
    assert_as_scikit_learn(rows, linkage=linkage, connectivity=connected, n_clusters=7)
    assert_as_scikit_learn(rows, linkage=linkage, connectivity=connected.toarray(), n_clusters=120)
    with pytest.warns(UserWarning, match="Completing it"):
        assert_as_scikit_learn(rows, linkage=linkage, connectivity=in_pieces, n_clusters=7)


def test_a_graph_takes_every_kind_of_metric():
    path = sparse.eye_array(100, k=1) + sparse.eye_array(100, k=3)
    for metric in ("cosine", "canberra", lambda a, b: np.abs(a - b).max()):
        distances = pairwise_distances(X[:100], metric="chebyshev" if callable(metric) else metric)
        reference = fit(distances, linkage="average", connectivity=path, metric="precomputed")
        assert_same_fit(fit(X[:100], linkage="average", connectivity=lambda rows: path, metric=metric), reference)


def assert_each_merge_is_cheapest(rows, model):
    """Replay the merges with the formulas of Lance and Williams. It holds whichever way ties are broken."""
    n_rows, linkage = len(rows), model.linkage
    distances, sizes, slots = pairwise_distances(rows), np.ones(n_rows), list(range(n_rows))
    np.fill_diagonal(distances, np.inf)
    for (left, right), height in zip(model.children_, model.distances_, strict=True):
        a, b = slots[left], slots[right]
        assert max(abs(distances[a, b] - height), abs(distances.min() - height)) <= 1e-9 * height
        if linkage == "ward":
            squares = (sizes + sizes[a]) * distances[a] ** 2 + (sizes + sizes[b]) * distances[b] ** 2
            merged = np.sqrt((squares - sizes * height**2) / (sizes + sizes[a] + sizes[b]))
        elif linkage == "average":
            merged = (sizes[a] * distances[a] + sizes[b] * distances[b]) / (sizes[a] + sizes[b])
        else:
            merged = (np.maximum if linkage == "complete" else np.minimum)(distances[a], distances[b])
        distances[b] = distances[:, b] = merged
        distances[a] = distances[:, a] = distances[b, b] = np.inf
        sizes[b] += sizes[a]
        slots.append(b)


@pytest.mark.kernels
@pytest.mark.parametrize("linkage", LINKAGES)
def test_with_ties_and_copies_each_merge_is_still_the_cheapest(linkage, monkeypatch):
    monkeypatch.setattr(_ward, "_MAX_CHAIN_CLUSTERS", 5)
    for n_rows, n_features, top in [(300, 2, 14), (260, 9, 2), (510, 1, 400), (40, 12, 2)]:
        rows = np.random.default_rng(0).integers(0, top, (n_rows, n_features)).astype(float)
        assert_each_merge_is_cheapest(rows, fit(rows, linkage=linkage))


@pytest.mark.kernels
@pytest.mark.parametrize(
    "rows",
    [
        make_blobs(2500, 2, random_state=0)[0],
        make_blobs(1100, 67, random_state=0)[0],
        make_blobs(90, 30, random_state=0)[0],
        make_blobs(600, 9, cluster_std=1e-4, random_state=0)[0],
        np.vstack([X, X[:1] * 1e30]),
        np.arange(900.0)[:, None] ** 2 + np.random.default_rng(0).random((900, 1)),
    ],
    ids=["kd-tree", "screen", "matrix", "below float32's precision", "outlier", "one pair a round"],
)
def test_ward_is_scipys_at_any_thread_count(rows):
    model, reference = fit(rows), hierarchy.ward(rows)
    assert_array_equal(model.children_, reference[:, :2])
    assert_allclose(model.distances_, reference[:, 2], rtol=1e-9)
    with config_context(n_threads=1):
        assert_array_equal(fit(rows).distances_, model.distances_)


def test_ward_loses_nothing_to_an_offset_or_a_scale():
    rows = np.round(X * 1024) / 1024
    expected = fit(rows).distances_
    assert_allclose(fit(rows + np.array([1e12, -1e12, 0, 0, 0])).distances_, expected, rtol=1e-12)
    for scale in (2.0**-900, 2.0**900):
        assert_array_equal(fit(rows * scale).distances_, expected * scale)
    with pytest.raises(ValueError, match="too far"):
        fit(np.vstack([rows, np.full(5, 1e300)]))


@pytest.mark.parametrize("linkage", LINKAGES)
def test_scipy_can_draw_the_dendrogram(linkage):
    model, sizes = fit(X, linkage=linkage), [1] * len(X)
    for left, right in model.children_:
        sizes.append(sizes[left] + sizes[right])
    matrix = np.column_stack([model.children_, model.distances_, sizes[len(X) :]])
    assert hierarchy.is_monotonic(matrix)
    assert sorted(hierarchy.dendrogram(matrix, no_plot=True)["leaves"]) == list(range(len(X)))


@pytest.mark.parametrize("linkage", ["ward", "single"])
def test_memory_is_linear_in_the_rows(linkage):
    rows = make_blobs(5000, 12, random_state=0)[0]
    tracemalloc.start()
    try:
        with config_context(n_threads=2):
            fit(rows, linkage=linkage)
        assert tracemalloc.get_traced_memory()[1] < 2000 * len(rows)
    finally:
        tracemalloc.stop()


def test_what_cannot_be_done_is_refused():
    with pytest.raises(MemoryError, match="Ward's linkage, single linkage"):
        fit(np.zeros((2_000_000, 1)), linkage="average")
    constant_row = np.vstack([X, np.ones(5)])
    for options in ({}, {"connectivity": sparse.eye_array(len(constant_row), k=1)}):
        for linkage in ("single", "complete"):
            with pytest.raises(ValueError, match=r"NaN|not finite"):
                fit(constant_row, linkage=linkage, metric="correlation", **options)


def test_a_cached_dendrogram_serves_another_cut(tmp_path, monkeypatch):
    expected = fit(X, n_clusters=9)
    fit(X, n_clusters=3, memory=str(tmp_path))
    monkeypatch.setitem(_agglomerative.build_dendrogram.__globals__, "ward_linkage", None)
    assert_same_fit(fit(X, n_clusters=9, memory=str(tmp_path)), expected)
