"""HDBSCAN, against its definition and scikit-learn."""

import pickle
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from sklearn import cluster as theirs

from fastml.cluster import HDBSCAN
from fastml.datasets import make_blobs, make_circles, make_moons
from fastml.metrics import adjusted_rand_score, pairwise_distances
from fastml.neighbors import NearestNeighbors

X = make_blobs(400, centers=6, cluster_std=[0.3, 0.5, 0.5, 1, 1, 1.5], random_state=3)[0]
GRID = np.array(np.divmod(np.random.default_rng(0).choice(625, 120, replace=False), 25), float).T


def by_first_row(labels):
    numbers = {label: number for number, label in enumerate(dict.fromkeys(labels[labels >= 0]))}
    return np.array([numbers.get(label, label) for label in labels])


def naive_hdbscan(X, min_size, min_samples, method="eom", epsilon=0):
    """Campello's definition: remove all links of the greatest weight together, and follow the large components."""
    distances = pairwise_distances(X)
    cores = np.sort(distances)[:, min_samples - 1]
    weights = np.maximum(distances, np.maximum.outer(cores, cores))
    exits = np.zeros(len(X))
    for via in range(len(X)):  # each pair's least maximum over paths, which leaves few distinct levels
        weights = np.minimum(weights, np.maximum.outer(weights[via], weights[via]))

    def best_choice(rows, birth):
        members, stability, parts = rows, 0, [rows]
        while len(parts) == 1:
            rows = parts[0]
            links = weights[np.ix_(rows, rows)]
            exits[rows] = death = links.max()
            count, found = connected_components(links < death)
            parts = [part for part in (rows[found == i] for i in range(count)) if len(part) >= min_size]
            stability += (len(rows) - (len(parts[0]) if len(parts) == 1 else 0)) * (1 / death - 1 / birth)
        below = [best_choice(part, death) for part in parts]
        best = sum(total for total, _ in below)
        is_best = stability >= best if method == "eom" else not parts
        if birth < np.inf and (is_best or death < epsilon):
            return max(stability, best), [(members, death)]
        return best, [cluster for _, chosen in below for cluster in chosen]

    labels, probabilities = np.full(len(X), -1), np.zeros(len(X))
    for label, (members, death) in enumerate(best_choice(np.arange(len(X)), np.inf)[1]):
        labels[members], probabilities[members] = label, np.minimum(death / exits[members], 1)
    return by_first_row(labels), probabilities


@pytest.mark.parametrize(
    ("rows", "min_size", "min_samples", "method", "epsilon"),
    [(X[:200], 8, 5, "eom", 0), (GRID, 5, 5, "eom", 0), (GRID, 3, 2, "eom", 2.1), (X[:200], 4, 3, "leaf", 0.5)],
)
def test_the_clusters_are_those_of_the_definition(rows, min_size, min_samples, method, epsilon):
    model = HDBSCAN(min_size, min_samples, epsilon, cluster_selection_method=method).fit(rows)
    labels, probabilities = naive_hdbscan(rows, min_size, min_samples, method, epsilon)
    assert labels.max() > 1
    assert_array_equal(model.labels_, labels)
    assert_allclose(model.probabilities_, probabilities)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"cluster_selection_method": "leaf"},
        {"min_cluster_size": 190, "allow_single_cluster": True, "cluster_selection_epsilon": 0.7},
        {"min_cluster_size": 190, "allow_single_cluster": True},
        {"max_cluster_size": 40},
        {"metric": "manhattan", "alpha": 0.5},
    ],
    ids=str,
)
def test_without_tied_links_the_result_is_scikit_learns(options):
    """With `min_samples=1` no two links have the same weight."""
    options = {"min_cluster_size": 10, "min_samples": 1, "store_centers": "both", "copy": True} | options
    model, reference = HDBSCAN(**options).fit(X), theirs.HDBSCAN(**options).fit(X)
    assert_array_equal(model.labels_, by_first_row(reference.labels_))
    assert_allclose(model.probabilities_, reference.probabilities_)
    order = list(dict.fromkeys(reference.labels_[reference.labels_ >= 0]))
    assert_allclose(model.centroids_, reference.centroids_[order])
    assert_allclose(model.medoids_, reference.medoids_[order])
    assert_array_equal(model.predict(X), model.labels_)


def test_a_large_epsilon_undoes_the_first_split_only_if_a_single_cluster_is_allowed():
    assert HDBSCAN(cluster_selection_epsilon=99).fit_predict(X).max() == 1
    assert set(HDBSCAN(cluster_selection_epsilon=99, allow_single_cluster=True).fit_predict(X)) == {0}


@pytest.mark.parametrize("alpha", [1, 1.7])
def test_the_hierarchy_is_scikit_learns(alpha):
    model, reference = (kind(8, alpha=alpha, copy=True).fit(X) for kind in (HDBSCAN, theirs.HDBSCAN))
    assert adjusted_rand_score(model.labels_, reference.labels_) > 0.97
    for radius in (0.2, 0.5, 1):
        assert_array_equal(model.dbscan_clustering(radius), by_first_row(reference.dbscan_clustering(radius)))


@pytest.mark.parametrize(
    "data", [make_moons(600, noise=0.04, random_state=0), make_circles(600, factor=0.4, noise=0.03, random_state=0)]
)
def test_it_separates_shapes_that_k_means_cannot(data):
    assert adjusted_rand_score(HDBSCAN(20).fit_predict(data[0]), data[1]) == 1


@pytest.mark.parametrize("algorithm", ["kd_tree", "brute"])
def test_the_order_of_rows_changes_nothing(algorithm):
    first = HDBSCAN(5).fit(GRID)
    for seed in range(10):
        order = np.random.default_rng(seed).permutation(len(GRID))
        model = HDBSCAN(5, algorithm=algorithm).fit(GRID[order])
        assert_array_equal(model.labels_, by_first_row(first.labels_[order]))
        assert_array_equal(model.probabilities_, first.probabilities_[order])


def test_precomputed_distances_give_the_same_clusters_and_stay_unchanged():
    expected, distances = HDBSCAN(8, alpha=2).fit(X), pairwise_distances(X)
    graph = sparse.csr_array((distances.ravel(), np.divmod(np.arange(distances.size), len(X))))
    rounded = distances * (1 + 1e-15 * np.tri(len(X))) - 1e-16 * np.eye(len(X))
    distances.flags.writeable = graph.data.flags.writeable = rounded.flags.writeable = False
    for given in (distances, graph, rounded):
        model = HDBSCAN(8, alpha=2, metric="precomputed", copy=False).fit(given)
        assert_array_equal(model.labels_, expected.labels_)
    assert_array_equal(model.predict(pairwise_distances(X + 0.1, X)), expected.predict(X + 0.1))
    with pytest.raises(ValueError, match="Negative values"):
        model.fit(distances - 0.1)


def test_a_graph_needs_enough_neighbours_or_a_distance_for_the_missing():
    graph = NearestNeighbors(n_neighbors=10).fit(X).kneighbors_graph(mode="distance") + 50 * sparse.eye(len(X), k=1)
    with pytest.raises(ValueError, match=r"graph\.maximum"):
        HDBSCAN(metric="precomputed").fit(graph)
    graph = graph.maximum(graph.T)
    with pytest.raises(ValueError, match="fewer than 13 neighbors"):
        HDBSCAN(10, 13, metric="precomputed").fit(graph)
    labels = HDBSCAN(10, 13, metric="precomputed", metric_params={"max_distance": 99}).fit_predict(graph)
    assert labels.max() > 0
    assert set(labels[np.diff(graph.indptr) < 13]) == {-1}


def test_infinite_distances_separate_clusters():
    distances = pairwise_distances(X[:60, :1])
    distances[:30, 30:] = distances[30:, :30] = np.inf
    with pytest.warns(UserWarning, match="infinity"):
        assert_array_equal(HDBSCAN(20, 2, metric="precomputed").fit_predict(distances), np.repeat([0, 1], 30))


@pytest.mark.parametrize("hold", [np.array, sparse.csr_array])
def test_rows_that_are_not_finite_are_set_aside(hold):
    rows = np.vstack([[[np.inf, -np.inf], [np.nan, np.inf]], X])
    model, clean = HDBSCAN(store_centers="both").fit(hold(rows)), HDBSCAN(store_centers="both").fit(X)
    assert_array_equal(model.labels_, [-2, -3, *clean.labels_])
    assert_array_equal(model.probabilities_, [0, np.nan, *clean.probabilities_])
    assert_array_equal(model.predict(hold(rows)), model.labels_)
    assert_array_equal(model.dbscan_clustering(0.5), [-2, -3, *clean.dbscan_clustering(0.5)])
    assert_allclose(model.centroids_, clean.centroids_)
    assert_allclose(model.medoids_, clean.medoids_)


def test_sparse_rows_give_the_clusters_of_dense_ones():
    rows = sparse.csr_array(np.pad(X, [(0, 0), (0, 30)]))
    model, dense = (HDBSCAN(store_centers="both").fit(given) for given in (rows, rows.toarray()))
    assert_array_equal(model.probabilities_, dense.probabilities_)
    assert_array_equal(model.predict(rows), dense.labels_)
    assert_allclose(model.centroids_, dense.centroids_)
    assert_array_equal(model.medoids_, dense.medoids_)


def test_new_rows_join_a_cluster_only_within_the_height_at_which_it_is_born():
    rows = np.array([0, 1, 2, 3, 13, 14, 15, 16.0])[:, None]
    model = HDBSCAN(3, 2).fit(rows)
    rows[:] = 0
    for fitted in (model.set_params(min_samples=7, metric="cosine"), pickle.loads(pickle.dumps(model))):
        assert_array_equal(fitted.predict([[-9], [-8.9], [7.9], [8.1], [24.9], [25]]), [-1, 0, 0, 1, 1, -1])


def test_equal_rows_are_noise_or_one_cluster():
    rows = np.ones((300, 2))
    assert set(HDBSCAN().fit_predict(rows)) == {-1}
    assert set(HDBSCAN(allow_single_cluster=True).fit(rows).probabilities_) == {1}
    rows[150:] = 2
    assert_array_equal(HDBSCAN().fit_predict(rows), np.repeat([0, 1], 150))


@pytest.mark.parametrize("n_features", [2, 20])
def test_memory_is_linear_in_the_rows(n_features):
    rows = make_blobs(6000, n_features, random_state=0)[0]
    tracemalloc.start()
    try:
        HDBSCAN(n_jobs=2).fit(rows)
        assert tracemalloc.get_traced_memory()[1] < 2000 * len(rows)
    finally:
        tracemalloc.stop()
