"""The metrics that take only dense rows: every index gives the answer that the whole matrix of distances gives."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal, assert_equal
from scipy import sparse
from scipy.spatial.distance import cdist

from fastml._distances import index_for, nearest, resolve_metric, table, within
from fastml._distances.embeddings import unit_vectors
from fastml._distances.metrics import BOOLEAN_METRICS
from fastml._kernels.distances.collect import Nearest
from fastml.metrics import pairwise_distances
from fastml.neighbors import NearestNeighbors
from tests import naive

pytestmark = pytest.mark.kernels


def assert_searches_match_the_matrix(name, X, Q, k=7, **parameters):
    """Return the matrix. The radii are distances themselves, so rows lie exactly on the boundary."""
    metric = resolve_metric(name, parameters, X.shape[1], "test")
    distances = table(index_for(X, metric), Q, np.dtype(float), None)
    expected = naive.nearest(distances, k)
    radii = expected[0][:, -1].copy()
    for algorithm in ("auto", "brute"):
        index = index_for(X, metric, algorithm)
        assert_equal(nearest(index, Q, k, 2), expected)
        assert_equal(nearest(index, Q[:2], k, 2), (expected[0][:2], expected[1][:2]))
        lists = within(index, Q, radii, False, 2)
        assert_array_equal(lists.rows, np.nonzero(distances <= radii[:, None])[1])
        assert_array_equal(lists.distances, distances[distances <= radii[:, None]])
    return distances


def places(rng, n):
    """Places at both poles, on the date line, on a grid full of ties, and micrometres apart."""
    noise, signs = rng.normal(size=(n, 2)), rng.choice([-1, 1], (n, 2))
    kinds = [
        np.c_[signs[:, 0] * (np.pi / 2 - np.abs(noise[:, 0].round()) * 1e-9), rng.uniform(-np.pi, np.pi, n)],
        np.c_[noise[:, 0] * 1e-3, signs[:, 1] * (np.pi - np.abs(noise[:, 1]) * 1e-3)],
        np.radians(np.c_[rng.integers(-9, 10, n), rng.integers(-18, 37, n)] * 10),
        [0.7, -2.1] + noise * 1e-15,
    ]
    return np.choose(rng.integers(0, len(kinds), (n, 1)), kinds)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("scale", [1, 57], ids=["radians", "out of range"])
def test_haversine_at_the_poles_and_across_the_date_line(rng, dtype, scale):
    X, Q = ((places(rng, n) * scale).astype(dtype) for n in (1500, 130))
    distances = assert_searches_match_the_matrix("haversine", X, Q)
    (rows, row_slacks), (queries, query_slacks) = unit_vectors(X), unit_vectors(Q)
    assert (abs(cdist(queries, rows) - 2 * np.sin(distances / 2)) <= query_slacks[:, None] + row_slacks).all()


def test_haversine_is_accurate_at_every_scale_and_the_same_in_a_search(rng):
    angles = np.r_[0, np.pi, 2 * np.pi, rng.uniform(-7, 7, 3000), 10 ** rng.uniform(-100, 12, 3000)]
    X = np.c_[np.zeros(len(angles)), angles]
    distances = assert_searches_match_the_matrix("haversine", X, X[:1], k=len(X))[0]
    # The arcsine magnifies its argument's rounding near the antipode, so sines are compared.
    assert_allclose(np.sin(distances / 2), abs(np.sin(angles / 2)), rtol=12 * 2.0**-53)
    assert distances[1] == np.pi
    X[:, 1] = np.minimum(angles, 2e6)  # now the kd-tree serves, which measures one pair at a time
    assert_searches_match_the_matrix("haversine", X, X[:1], k=len(X))


def test_haversine_finds_the_other_side_of_the_date_line_and_of_the_globe(rng):
    X = np.radians(np.r_[[[0, -179.9]], rng.uniform([-80, -170], [80, 179], (999, 2))])
    model = NearestNeighbors(n_neighbors=1, metric="haversine").fit(X)
    distance, row = model.kneighbors(np.radians([[0, 179.9]]))
    assert_allclose([distance.item(), row.item()], [np.radians(0.2), 0], rtol=1e-12)
    assert len(model.radius_neighbors([[0, X[0, 1] + np.pi]], np.pi)[1][0]) == 1000


@pytest.mark.parametrize("n_features", [3, 40])
@pytest.mark.parametrize("name", ["braycurtis", "canberra", "correlation", "mahalanobis"])
def test_numeric_metrics_with_ties_zeros_and_both_signs(rng, name, n_features):
    centres = rng.integers(-3, 30, (12, n_features)) * (rng.random((12, n_features)) < 0.8)
    centres[:, 0], centres[:, 1] = 50, 40
    X, Q = (centres[rng.integers(0, 12, n)] * rng.choice([1, 1.01, 1.03], (n, n_features)) for n in (1300, 110))
    parameters = {"VI": np.linalg.inv(np.cov(X.T) + np.eye(n_features))} if name == "mahalanobis" else {}
    distances = assert_searches_match_the_matrix(name, X, Q, **parameters)
    assert_allclose(distances[:9], cdist(Q[:9], X, name, **parameters), rtol=1e-11, atol=1e-14)


@pytest.mark.parametrize("name", ["braycurtis", "canberra"])
def test_rows_that_no_bound_can_rule_out_or_that_are_huge(rng, name):
    X, Q = rng.normal(size=(700, 9)), rng.normal(size=(110, 9))
    assert_searches_match_the_matrix(name, X, Q)
    metric, near = resolve_metric(name, {}, 9, "test"), X[np.arange(700) % 40] * rng.uniform(1, 1.01, (700, 9))
    assert index_for(X, metric, "auto").points is None
    assert index_for(near, metric, "auto").points is not None
    assert_searches_match_the_matrix(name, near, np.r_[near[:110], Q[:9]])
    assert_searches_match_the_matrix(name, near, near[:110], k=100)
    Q[0] *= 1e300
    assert_searches_match_the_matrix(name, near, Q)
    assert_searches_match_the_matrix(name, Q, X)


@pytest.mark.parametrize("case", ["far from zero", "units", "singular", "asymmetric", "unused feature", "tiny"])
def test_mahalanobis_under_hard_matrices(rng, case):
    X, factor = rng.integers(0, 9, (900, 3)).astype(float), rng.normal(size=(3, 3))
    VI, units = factor @ factor.T, np.array([1e-9, 1, 1e9])
    X, VI = {
        "far from zero": (X + np.where(np.arange(900) % 2, 1e13, 0)[:, None], VI),
        "units": (X * units, VI / units / units[:, None]),
        "singular": (X, np.array([[1.0, 1, 0], [1, 1, 0], [0, 0, 1]])),
        "asymmetric": (X, VI + np.triu(factor) - np.triu(factor).T),
        "unused feature": (X, np.diag([1.0, 0, 4])),
        "tiny": (X, VI * 1e-250),
    }[case]
    assert_searches_match_the_matrix("mahalanobis", X, X[:110], VI=VI)


@pytest.mark.parametrize("name", BOOLEAN_METRICS)
def test_boolean_metrics_across_words(rng, name):
    X, Q = rng.random((300, 131)) < 0.3, rng.random((20, 131)) < 0.3
    distances = assert_searches_match_the_matrix(name, X.astype(np.float32), Q.astype(float))
    assert_allclose(distances, cdist(Q, X, name), rtol=1e-15)


@pytest.mark.parametrize("name", ["haversine", "correlation", "jaccard"])
def test_copies_of_a_few_rows_go_to_the_lowest_index(rng, name):
    distinct = rng.normal(size=(30, 2)) if name == "haversine" else np.c_[rng.random((30, 9)) < 0.5, [[0, 1]] * 30]
    copies, distinct = rng.integers(0, 30, 10_000), distinct.astype(float)
    found = NearestNeighbors(metric=name).fit(distinct[copies]).kneighbors(distinct[copies[:1000]])
    distances, rows = naive.nearest(pairwise_distances(distinct, distinct[copies], name), 5)
    assert_equal(found, (distances[copies[:1000]], rows[copies[:1000]]))


@pytest.mark.parametrize("n_features", [12, 70])
@pytest.mark.parametrize("squared", [False, True])
def test_nan_euclidean_scales_up_the_shared_features(rng, n_features, squared):
    X = np.where(rng.random((600, n_features)) < 0.1, np.nan, rng.integers(0, 4, (600, n_features)))
    distances = assert_searches_match_the_matrix("nan_euclidean", X, X[:50], squared=squared)
    squares = np.nanmean(np.square(X[:50, None] - X), axis=2) * n_features
    assert_allclose(distances, squares if squared else np.sqrt(squares), rtol=1e-15)


def test_a_missing_value_is_compared_in_the_type_of_the_rows():
    X = np.array([[1, -999.9], [3, 5]], np.float32)
    assert pairwise_distances(X, metric="nan_euclidean", missing_values=-999.9, squared=True)[0, 1] == 8


@pytest.mark.parametrize(
    ("name", "X", "parameters"),
    [
        ("correlation", [[1, 2], [3, 3]], None),
        ("nan_euclidean", [[1, np.nan], [np.nan, 3]], None),
        ("mahalanobis", [[1, 2], [3, 3]], {"VI": np.diag([-1, 1])}),
    ],
)
def test_a_distance_of_nan_is_in_the_matrix_and_stops_a_search(name, X, parameters):
    assert np.isnan(pairwise_distances(X, metric=name, **parameters or {})[0]).tolist() == [False, True]
    with pytest.raises(ValueError, match="NaN for fitted row 1"):
        NearestNeighbors(n_neighbors=1, metric=name, metric_params=parameters).fit(X).kneighbors(X[:1])


@pytest.mark.parametrize("name", ["haversine", "canberra", "correlation", "nan_euclidean", "jaccard"])
def test_sparse_and_strided_queries_are_read_like_an_array(rng, name):
    X = rng.random((400, 2))
    model = NearestNeighbors(metric=name).fit(np.asfortranarray(X))
    expected = NearestNeighbors(metric=name).fit(X).kneighbors(X[::2].copy())
    assert_equal(model.kneighbors(sparse.csr_array(X[::2])), expected)
    assert_equal(model.kneighbors(X[::2]), expected)


def test_distant_mahalanobis_queries_measure_few_rows_and_miss_none(rng):
    X, queries = rng.random((20_000, 2)), rng.normal(size=(20, 2)) * 1e7
    metric = resolve_metric("mahalanobis", {"VI": np.array([[2, 0.5], [0.5, 1]])}, 2, "the test")
    index, found = index_for(X, metric, "auto"), (np.empty((20, 5)), np.empty((20, 5), np.int64))
    assert index._scan_points(index.points, queries, slice(0, len(X)), Nearest(*found)) < 20 * 500
    assert np.array_equal(nearest(index, queries, 5, 1), nearest(index.exact, queries, 5, 1))
