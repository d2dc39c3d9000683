"""The metrics beyond the Minkowski family and cosine, through the public functions."""

import pickle

import numpy as np
import pytest
import sklearn.metrics
import sklearn.neighbors
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from fastml._distances.metrics import BOOLEAN_METRICS
from fastml.exceptions import DataConversionWarning
from fastml.metrics import nan_euclidean_distances, pairwise_distances, silhouette_score
from fastml.metrics.pairwise import cosine_similarity, haversine_distances
from fastml.neighbors import NearestNeighbors

NUMERIC = ["braycurtis", "canberra", "correlation", "haversine", "mahalanobis", "nan_euclidean", "seuclidean"]


def rows_for(metric):
    X = np.random.default_rng(0).normal(size=(40, 2 if metric == "haversine" else 12))
    if metric == "nan_euclidean":
        X[X > 1] = np.nan
    return X > 0 if metric in BOOLEAN_METRICS else X


@pytest.mark.parametrize("metric", [*NUMERIC, *BOOLEAN_METRICS])
def test_distances_neighbours_and_silhouettes_agree_with_scikit_learn(metric):
    X, labels = rows_for(metric), np.arange(40) % 3
    distances = pairwise_distances(X, metric=metric)
    expected = sklearn.metrics.pairwise_distances(X, metric=metric)
    others = ~np.eye(40, dtype=bool)  # SciPy takes a row to be at 0 from itself, which is not so for russellrao
    assert_allclose(distances[others], expected[others], rtol=1e-10)
    if metric != "russellrao":
        assert not distances.diagonal().any()
    theirs = sklearn.metrics.silhouette_score(expected, labels, metric="precomputed")
    assert_allclose(silhouette_score(X, labels, metric=metric), theirs)

    parameters = {"mahalanobis": {"V": np.cov(X.T)}, "seuclidean": {"V": X.var(axis=0, ddof=1)}}.get(metric)
    model = pickle.loads(pickle.dumps(NearestNeighbors(metric=metric, metric_params=parameters).fit(X)))
    found, rows = model.kneighbors(X)
    assert_array_equal(rows, np.argsort(distances, kind="stable")[:, :5])
    assert_allclose(found, np.sort(distances)[:, :5])


@pytest.mark.parametrize("metric", ["braycurtis", "canberra", "dice", "jaccard", "sokalsneath", "yule"])
def test_rows_of_zeros_are_at_zero(metric):
    assert pairwise_distances([[0, 0]], [[0, 0]], metric=metric) == 0


def test_haversine_distances_and_nan_euclidean_distances_agree_with_scikit_learn():
    X, gapped = rows_for("haversine"), np.nan_to_num(rows_for("nan_euclidean"), nan=-1)
    assert_allclose(haversine_distances(X[:5], X), sklearn.metrics.pairwise.haversine_distances(X[:5], X), rtol=1e-12)
    assert_array_equal(haversine_distances(sparse.csr_array(X)), haversine_distances(X))
    found = nan_euclidean_distances(gapped, squared=True, missing_values=-1, copy=False)
    assert_allclose(found, sklearn.metrics.nan_euclidean_distances(gapped, squared=True, missing_values=-1))


@pytest.mark.kernels
@pytest.mark.parametrize("metric", [*NUMERIC, "cosine", "euclidean", "chebyshev"])
def test_mirroring_half_of_a_matrix_changes_no_bit(rng, metric):
    X = rng.normal(size=(601, 2 if metric == "haversine" else 25)).astype(np.float32)
    X[7] = np.nan if metric == "nan_euclidean" else 0
    parameters = {"mahalanobis": {"V": np.cov(X.T)}, "seuclidean": {"V": X.var(axis=0)}}.get(metric, {})
    expected = pairwise_distances(X, X.copy(), metric, **parameters)
    expected[7, 7] *= metric != "cosine"
    assert_array_equal(pairwise_distances(X, metric=metric, **parameters), expected)


@pytest.mark.parametrize("metric", ["cosine", "euclidean", "manhattan", "chebyshev", "hamming"])
def test_mirroring_the_matrix_of_sparse_rows_changes_no_bit(rng, metric):
    X = sparse.csr_array(rng.normal(size=(601, 20)) * (rng.random((601, 20)) < 0.4))
    assert_array_equal(pairwise_distances(X, metric=metric), pairwise_distances(X, X.copy(), metric))


@pytest.mark.parametrize("kind", [sparse.csr_matrix, sparse.csr_array])
def test_sparse_cosines_in_several_blocks_keep_their_class_and_type(rng, kind):
    X = (rng.normal(size=(601, 20)) * (rng.random((601, 20)) < 0.4)).astype(np.float32)
    cosines = cosine_similarity(kind(X), dense_output=False)
    assert (type(cosines), cosines.dtype) == (kind, np.float32)
    assert_allclose(cosines.toarray(), cosine_similarity(X), atol=1e-7)


@pytest.mark.kernels
def test_float32_cosines_are_the_float64_ones_rounded_once(rng):
    X = rng.normal(size=(601, 25)).astype(np.float32)
    assert_array_equal(cosine_similarity(X), cosine_similarity(X.astype(float)).astype(np.float32))
    found, expected = (NearestNeighbors(metric="cosine").fit(M).kneighbors(M[:12]) for M in (X, X.astype(float)))
    assert_array_equal(found[1], expected[1])


def test_correlation_is_invariant_to_offset_and_scale():
    X = np.array([[1.0, 2, 4], [4, 1, 3]])
    for moved in (X + 1e15, X * 1e200, X * 1e-200):
        assert_allclose(pairwise_distances(moved, metric="correlation"), 1 - np.corrcoef(X), atol=1e-15)
    assert np.isnan(pairwise_distances([[0.1, 0.1, 0.1]], X, metric="correlation")).all()


def test_numbers_that_are_read_as_booleans_get_a_warning():
    with pytest.warns(DataConversionWarning, match="converted to boolean"):
        assert pairwise_distances([[2, 0]], [[-1, 3]], metric="jaccard") == 0.5


def test_a_distance_metric_object():
    X, metric = rows_for("canberra"), sklearn.metrics.DistanceMetric.get_metric("canberra")
    found, expected = (NearestNeighbors(metric=each).fit(X).kneighbors() for each in (metric, "canberra"))
    assert_allclose(found, expected)


@pytest.mark.parametrize(
    ("X", "options", "message"),
    [
        (np.eye(3), {"metric": "haversine"}, "2 dimensions"),
        (sparse.eye_array(2), {"metric": "jaccard"}, "'jaccard' not valid for sparse"),
        (sparse.eye_array(2), {"metric": "mahalanobis"}, "'mahalanobis' not valid for sparse"),
        (np.eye(3), {"metric": "mahalanobis"}, "singular"),
        (np.eye(3), {"metric": "mahalanobis", "VI": np.eye(2)}, r"VI must have shape \(3, 3\)"),
        (np.eye(3), {"metric": "seuclidean", "Y": np.eye(3)}, "'V' parameter is required"),
        ([[0, 1], [0, 2]], {"metric": "seuclidean"}, "variances above 0"),
        ([[0, 1]], {"metric": "seuclidean"}, "from one row"),
        ([[0, np.inf]], {"metric": "nan_euclidean"}, "infinity"),
    ],
)
def test_bad_input_is_named(X, options, message):
    with pytest.raises(ValueError, match=message):
        pairwise_distances(X, **options)


@pytest.mark.parametrize("kind", [sparse.bsr_array, sparse.dia_array, sparse.dok_array])
def test_formats_that_do_not_preserve_explicit_zeros_cannot_hold_distances(kind):
    model = NearestNeighbors(metric="precomputed").fit(1 - np.eye(2))
    for call in (model.fit, model.kneighbors):
        with pytest.raises(TypeError, match="explicit zeros"):
            call(kind(1 - np.eye(2)))


def test_a_scikit_learn_tree_is_accepted_in_place_of_its_rows():
    model = NearestNeighbors(n_neighbors=1).fit(sklearn.neighbors.KDTree([[0, 0], [3, 4], [9, 9]]))
    assert [part.tolist() for part in model.kneighbors([[3, 3]])] == [[[1]], [[1]]]


def test_a_callable_measures_strings():
    distances = pairwise_distances(["cat", "cart"], ["at"], metric=lambda a, b: len(set(a) ^ set(b)))
    assert distances.tolist() == [[1], [2]]
