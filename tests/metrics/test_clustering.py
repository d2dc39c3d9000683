import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from fastml import config_context, metrics
from fastml.datasets import make_blobs
from tests.twins import assert_twins

X, LABELS = make_blobs([700, 1, 2, 241, 300], 5, cluster_std=5, random_state=0)


@pytest.mark.kernels
@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan"])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize(
    "labels", [LABELS, np.array(list("zyxwv"))[LABELS], np.arange(len(X)) % 400], ids=["few", "text", "many"]
)
def test_silhouettes_match_scikit_learn(metric, form, labels):
    assert_twins(lambda library: library.silhouette_samples(form(X), labels, metric=metric), rtol=1e-9)


def test_silhouettes_of_a_sample_of_given_distances_and_of_a_function():
    options = {"sample_size": 200, "random_state": 1}
    expected = metrics.silhouette_score(X, LABELS, metric="minkowski", p=1, **options)
    assert_twins(lambda library: library.silhouette_score(X, LABELS, metric="l1", **options))
    assert_allclose(
        metrics.silhouette_score(metrics.manhattan_distances(X), LABELS, metric="precomputed", **options), expected
    )
    assert_allclose(metrics.silhouette_score(X, LABELS, metric=lambda a, b: np.abs(a - b).sum(), **options), expected)


@pytest.mark.parametrize("form", [sparse.csr_matrix, sparse.coo_array])
@pytest.mark.parametrize("farthest", [np.inf, 20])
def test_distances_that_a_sparse_matrix_leaves_out_are_zero(form, farthest):
    distances = metrics.euclidean_distances(X)
    distances[distances > farthest] = 0
    assert_array_equal(
        metrics.silhouette_samples(form(distances), LABELS, metric="precomputed"),
        metrics.silhouette_samples(distances, LABELS, metric="precomputed"),
    )
    options = {"metric": "precomputed", "sample_size": 300, "random_state": 0}
    assert_twins(lambda library: library.silhouette_score(form(distances), LABELS, **options))


@pytest.mark.parametrize("n_labels", [3, 4000])
def test_silhouettes_hold_no_matrix_and_threads_change_no_bit(rng, n_labels):
    X, labels, scores = rng.normal(size=(12_000, 3)), rng.integers(0, n_labels, 12_000), []
    tracemalloc.start()
    try:
        for n_threads in (1, 3):
            with config_context(n_threads=n_threads):
                scores.append(metrics.silhouette_samples(X, labels))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert_array_equal(*scores)
    assert peak < len(X) ** 2 / 4


@pytest.mark.parametrize("name", ["calinski_harabasz_score", "davies_bouldin_score"])
def test_scores_from_centres_match_scikit_learn_at_any_offset_and_scale(name):
    score, rows = getattr(metrics, name), np.round(X * 64) / 64
    assert_twins(lambda library: getattr(library, name)(X, LABELS), rtol=1e-7)
    for moved in (rows + 2.0**30, rows * 1e200, rows * 1e-200, sparse.csr_matrix(rows)):
        assert_allclose(score(moved, LABELS), score(rows, LABELS), rtol=1e-7)


@pytest.mark.parametrize(
    "pair", [(LABELS, LABELS[::-1]), (LABELS, LABELS % 2), ([0, 0], [1, 1]), ([0, 1], [0, 0]), ([], [])]
)
def test_the_rand_index_matches_scikit_learn(pair):
    assert_twins(lambda library: library.adjusted_rand_score(*pair))


def test_pair_counts_do_not_overflow():
    rows = np.arange(400_000)
    assert metrics.adjusted_rand_score(rows % 2, rows // 2 % 2) == -1 / 399_998


@pytest.mark.parametrize(
    "score", [metrics.silhouette_score, metrics.calinski_harabasz_score, metrics.davies_bouldin_score]
)
@pytest.mark.parametrize(
    ("labels", "message"),
    [([0, 0, 0], "Number of labels is 1"), ([0, 1, 2], "is 3"), ([0, 1], "labels has 2"), ([0, 1, np.nan], "NaN")],
)
def test_invalid_input_is_refused(score, labels, message):
    with pytest.raises(ValueError, match=message):
        score([[0], [1], [5]], labels)


def test_labels_of_mixed_types_are_refused_by_name():
    with pytest.raises(TypeError, match=r"^labels_true must hold only text or only numbers, but has \['int', 'str'\]"):
        metrics.adjusted_rand_score([1, "a"], [0, 1])
    with pytest.raises(TypeError, match=r"^labels must hold only text"):
        metrics.silhouette_score([[0], [1], [5]], [1, 1, "a"])
