"""DBSCAN gives scikit-learn's answer on our exact distances, by every route through the engine."""

import tracemalloc
from unittest import mock

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from sklearn import cluster as theirs

from fastml import config_context
from fastml._distances import pivots, radius_graph, resolve_metric
from fastml.cluster import DBSCAN, dbscan
from fastml.datasets import make_blobs, make_circles, make_moons
from fastml.exceptions import PerformanceWarning
from fastml.metrics import adjusted_rand_score, pairwise_distances
from fastml.neighbors import kneighbors_graph
from tests import naive
from tests.distances.cases import DATA, METRICS


def naive_dbscan(distances, eps, min_samples):
    is_near = distances <= eps
    cores = np.flatnonzero(is_near.sum(axis=1) >= min_samples)
    clusters = connected_components(is_near[np.ix_(cores, cores)], directed=False)[1]
    labels = np.where(is_near[:, cores], clusters, len(is_near)).min(axis=1, initial=len(is_near))
    return cores, np.where(labels < len(is_near), labels, -1)


def exact_distances(X, metric="euclidean", **parameters):
    distances = pairwise_distances(X.astype(float), metric=metric, **parameters)
    np.fill_diagonal(distances, 0)
    return distances


def tied_radius(distances, rank):
    """A distance that occurs, within which a typical row has about `rank` others."""
    radii = np.sort(np.partition(distances[::7], rank, axis=1)[:, rank])
    return max(radii[len(radii) // 2], distances[distances > 0].min())


def assert_same(found, expected):
    assert_array_equal(found[0], expected[0])
    assert_array_equal(found[1], expected[1])


def assert_as_scikit_learn(X, distances, eps, min_samples, weights=None, algorithms=("kd_tree", "brute"), **options):
    expected = theirs.dbscan(distances, eps, min_samples=min_samples, metric="precomputed", sample_weight=weights)
    for algorithm in algorithms:
        found = dbscan(X, eps, min_samples=min_samples, sample_weight=weights, algorithm=algorithm, p=None, **options)
        assert_same(found, expected)
    return expected


@pytest.mark.kernels
@pytest.mark.parametrize("name", [name for name in METRICS if name not in ("p=0.1", "p=0.3", "p=4", "p=20")])
def test_every_kernel_metric_matches_the_definition_with_ties_at_eps(rng, name):
    metric, own = METRICS[name]
    for number, draw in enumerate(DATA.values()):
        X = draw(rng, (200, 1 + number % 4 + (metric == "cosine"))).astype(np.float32 if number % 2 else np.float64)
        is_weighted = metric != "cosine" and number % 3 == 2
        parameters = own | ({"w": np.arange(X.shape[1]) + (X.shape[1] == 1)} if is_weighted else {})
        distances = exact_distances(X, metric, **parameters)
        for rank, min_samples in [(2, 1), (4, 6), (80, 85)]:
            eps = tied_radius(distances, rank) if distances.any() else 1
            expected = naive_dbscan(distances, eps, min_samples)
            options = {"min_samples": min_samples, "metric": metric, "metric_params": parameters, "p": None}
            assert_same(dbscan(X, eps, algorithm="kd_tree", **options), expected)
            with mock.patch.object(radius_graph, "_MIN_DENSITY", 2):  # so that sparse rows stay sparse
                rows = sparse.csr_array(X) if rank == 4 else X
                assert_same(dbscan(rows, eps, algorithm="brute", **options), expected)


def test_the_other_named_metrics(rng):
    X = make_blobs(400, 5, centers=6, random_state=0)[0]
    flags = np.c_[rng.random((400, 11)) < 0.4, np.ones(400, bool), np.zeros(400, bool)]
    gaps = np.where(np.arange(2000).reshape(400, 5) % 13 == 0, np.nan, X)
    rows = dict.fromkeys(["braycurtis", "canberra", "correlation", "mahalanobis", "seuclidean"], X)
    rows |= dict.fromkeys(["dice", "jaccard", "rogerstanimoto", "sokalsneath", "yule", "russellrao"], flags)
    for metric, values in (rows | {"nan_euclidean": gaps}).items():
        distances = pairwise_distances(values, metric=metric)
        np.fill_diagonal(distances, 0)
        assert_as_scikit_learn(values, distances, tied_radius(distances, 4), 6, None, ("auto", "brute"), metric=metric)


@pytest.mark.kernels
def test_haversine_at_the_poles_across_the_date_line_and_on_a_grid(rng):
    corners = np.radians([[90, 0], [-89.9, 40], [0, 180], [37, -122]])
    grid = corners[rng.integers(0, 4, 700)] + np.radians(rng.integers(-8, 9, (700, 2)) / 100)
    grid[:100], grid[100:200] = grid[0], np.c_[np.full(100, np.pi / 2), rng.random(100) * 1e-17]
    globe = rng.uniform(-1.5, 1.5, (700, 2)) * [1, 2]
    for X in (grid, globe.astype(np.float32), np.degrees(globe)):
        distances = exact_distances(X, "haversine")
        for eps, min_samples in [(tied_radius(distances, 5), 7), (np.radians(0.01), 4), (1e-40, 2), (3, 699), (4, 700)]:
            assert_as_scikit_learn(X, distances, eps, min_samples, metric="haversine")


@pytest.mark.kernels
def test_extreme_scales_and_many_copies(rng):
    X = np.repeat(rng.integers(0, 9, (40, 2)) / 10, rng.choice([1, 2, 3, 70], 40), axis=0)
    X = X[rng.permutation(len(X))]
    for scale in (1, 1e-200, 1e200):
        distances = exact_distances(X * scale)
        for min_samples in (4, 72):
            assert_as_scikit_learn(X * scale, distances, 0.1 * scale, min_samples)
    assert_same(dbscan([[1e308], [-1e308], [1e308]], 1e308, min_samples=2), ([0, 2], [0, -1, 0]))
    assert_same(dbscan([[0]], min_samples=10**30), ([], [-1]))


@pytest.mark.kernels
@pytest.mark.parametrize("name", ["euclidean", "sqeuclidean", "cosine", "chebyshev", "p=0.5"])
def test_pivots_rule_out_most_pairs_and_no_neighbour(rng, name):
    metric, parameters = METRICS[name]
    X = make_blobs(1200, 20, centers=12, cluster_std=0.3 if name != "p=0.5" else 0.05, random_state=0)[0]
    X[::40], X[1:4] = rng.uniform(-10, 10, (30, 20)), 0
    distances = exact_distances(X, metric, **parameters)
    eps, resolved = tied_radius(distances, 4), resolve_metric(metric, parameters, 20, "test")
    with mock.patch.object(pivots, "_MIN_ROWS", 0):
        order, blocks = pivots.pair_by_pivots(X, resolved, eps, 48, None)
        assert_as_scikit_learn(X, distances, eps, 5, None, ["brute"], metric=metric, metric_params=parameters)
    times_paired = np.zeros(distances.shape, int)
    for queries, partners in blocks:
        for rows in partners:
            times_paired[queries, rows] += 1
    assert times_paired.max() == 1
    assert times_paired.mean() < 0.4
    assert times_paired[np.triu(distances[np.ix_(order, order)] <= eps)].all()


def test_weights_are_summed_as_scikit_learn_sums_them(rng):
    X = rng.random((500, 2))
    X[:80] = X[0]
    distances = naive.distances(X, X)
    for weights, least in [
        (rng.integers(0, 4, 500), 9),
        (np.full(500, 0.1), 1),
        (rng.integers(0, 10, 500) / 10, 4),
        (rng.integers(-3, 10, 500) / 3, 8),
        (rng.choice([1e300, 1e-300, 0.5], 500, p=[0.02, 0.1, 0.88]), 4),
        (rng.choice([1e20, -1e20, 1], 500, p=[0.05, 0.05, 0.9]), 6),
        (np.resize([1, -1], 500), 2),
    ]:
        cores, labels = assert_as_scikit_learn(X, distances, 0.08, least, weights)
        assert 0 < len(cores) < 500
        assert_same(
            dbscan(distances, 0.08, min_samples=least, metric="precomputed", sample_weight=weights), (cores, labels)
        )


def test_a_scan_without_room_to_defer_pairs_scans_again():
    X = make_blobs(600, 3, centers=5, random_state=1)[0]
    with mock.patch.object(radius_graph, "_MAX_DEFERRED_PER_ROW", 1):
        cores, labels = assert_as_scikit_learn(X, exact_distances(X), 1.2, 20, None, ["brute"])
    assert labels.max() > 1
    assert len(cores) < np.count_nonzero(labels >= 0) < 600


def test_precomputed_distances_may_be_asymmetric_and_are_left_unchanged(rng):
    graph = kneighbors_graph(rng.random((400, 2)), 6, mode="distance")
    graph.data[::17] = 0
    far_from_self = graph + sparse.diags_array((np.arange(400) % 3 == 0) * 1.0)
    dense = (np.round(rng.random((300, 300)) * 100) / 1000 + (rng.random((300, 300)) > 0.01)).astype(np.float32)
    for distances, min_samples in [(graph, 5), (far_from_self, 4), (dense, 2), (np.asfortranarray(dense, float), 2)]:
        before = distances.copy()
        _, labels = assert_as_scikit_learn(distances, before, 0.05, min_samples, None, ["auto"], metric="precomputed")
        assert labels.max() > 1
        for part in ("data", "indices", "indptr") if sparse.issparse(before) else ("real",):
            assert_array_equal(getattr(distances, part), getattr(before, part))


def test_a_callable_is_called_about_once_for_each_pair(rng):
    X, calls = rng.random((200, 2)), []

    def gap(a, b, scale):
        calls.append(None)
        return scale * abs(a[0] - b[0])

    with pytest.warns(PerformanceWarning):
        found = dbscan(X, 0.02, metric=gap, metric_params={"scale": 2})
    assert_same(found, naive_dbscan(2 * abs(X[:, :1] - X[:, 0]), 0.02, 5))
    assert len(calls) < 0.65 * 200**2


def test_threads_and_routes_agree_over_many_blocks():
    for X, eps in [
        (make_blobs(20_000, 2, centers=9, random_state=0)[0], 0.1),
        (make_blobs(5000, 12, centers=20)[0], 3),
    ]:
        found = []
        for n_threads, algorithm in [(1, "auto"), (7, "kd_tree"), (7, "brute")]:
            with config_context(n_threads=n_threads):
                found.append(dbscan(X, eps, min_samples=8, algorithm=algorithm))
        assert found[0][1].max() > 8
        assert_same(found[1], found[0])
        assert_same(found[2], found[0])


def test_shapes_that_kmeans_cannot_separate():
    for X, y in (
        make_moons(600, noise=0.04, random_state=0),
        make_circles(600, factor=0.4, noise=0.03, random_state=0),
    ):
        assert adjusted_rand_score(y, DBSCAN(0.2).fit_predict(X)) == 1


@pytest.mark.parametrize("options", [{}, {"algorithm": "brute"}, {"metric": "haversine"}, {"min_samples": 4000}])
def test_memory_is_linear_when_every_pair_is_within_eps(rng, options):
    X = rng.random((4000, 2))
    DBSCAN(2, **options).fit(X[:9])
    tracemalloc.start()
    try:
        labels = DBSCAN(2, n_jobs=2, **options).fit_predict(X)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert not labels.any()
    assert peak < 500 * len(X)


def test_attributes_are_scikit_learns():
    X = np.array([[0, 0], [0, 1], [0, 2], [9, 9]])
    for rows, eps in [(X, 1), (X.astype(np.float32), 1), (sparse.csr_matrix(X * 1.0), 1), (X, 0.1)]:
        ours, expected = (kind(eps, min_samples=3).fit(rows) for kind in (DBSCAN, theirs.DBSCAN))
        for name in ("labels_", "core_sample_indices_", "components_"):
            found, wanted = getattr(ours, name), getattr(expected, name)
            assert (type(found), found.dtype, found.shape) == (type(wanted), wanted.dtype, wanted.shape)
            assert (found != wanted).sum() == 0


@pytest.mark.parametrize(
    ("X", "options", "message"),
    [
        (np.ones((3, 2)), {"metric": "precomputed"}, "must be square"),
        (-np.ones((2, 2)), {"metric": "precomputed"}, "Negative values"),
        (np.ones((3, 3)), {"metric": "haversine"}, "2 dimensions"),
        (sparse.eye_array(2), {"metric": "haversine"}, "sparse input"),
        ([[np.nan, 0], [0, np.nan]], {"metric": "nan_euclidean"}, "returned NaN"),
        ([[0], [np.nan]], {}, "NaN"),
        ([[0], [1]], {"eps": 0}, "'eps' parameter of dbscan"),
        ([[0], [1]], {"p": 0}, "'p' parameter"),
        ([[0], [1]], {"metric": "near"}, "'metric' parameter"),
        ([[0], [1]], {"sample_weight": [0, 0]}, "non-zero"),
    ],
)
def test_bad_input_is_refused_by_its_cause(X, options, message):
    with pytest.raises(ValueError, match=message):
        dbscan(X, **options)
