"""The smallest inputs that have broken libraries like this one, through every public route."""

import numpy as np
import pytest
from scipy import sparse

from fastml._distances import nearest
from fastml.metrics import pairwise_distances, pairwise_distances_argmin_min
from fastml.neighbors import KNeighborsRegressor, NearestNeighbors
from tests.distances.cases import DATA, index_on

pytestmark = pytest.mark.kernels

ALGORITHMS = ["auto", "brute", "kd_tree", "ball_tree"]


def by_every_route(a, b, metric="minkowski", **parameters):
    """The set of answers for one pair. Zero columns and copies bring in the screen and the tree."""
    answers = set()
    for n_copies, n_zeros in [(1, 0), (300, 3)]:
        A, B = (np.tile(np.pad(row, (0, n_zeros)), (n_copies, 1)) for row in (a, b))
        for form in (np.asarray, sparse.csr_matrix):
            answers.update(pairwise_distances(form(A), form(B), metric, **parameters).flat)
            answers.update(pairwise_distances_argmin_min(form(A), form(B), metric=metric, metric_kwargs=parameters)[1])
            for algorithm in ALGORITHMS:
                model = NearestNeighbors(n_neighbors=1, algorithm=algorithm, metric=metric, **parameters).fit(form(B))
                answers.update(model.kneighbors(form(A))[0].flat)
                answers.update(model.radius_neighbors(form(A), 1000)[0][0])
    return answers


@pytest.mark.parametrize("far", [np.float32(3e4), np.float64(1e9)])
def test_cancellation(far):
    a = np.array([far, far])
    assert by_every_route(a, a + np.array([3, 4], far.dtype), "euclidean") == {5}
    assert by_every_route(a, a, "euclidean") == {0}


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_ties(algorithm):
    model = NearestNeighbors(n_neighbors=3, algorithm=algorithm).fit([[2], [-2]] * 200)
    assert model.kneighbors([[0]], return_distance=False).tolist() == [[0, 1, 2]]


def test_zero_distance():
    assert KNeighborsRegressor(3, weights="distance").fit([[5], [5], [6]], [10, 20, 900]).predict([[5]]) == [15]


@pytest.mark.parametrize(
    ("point", "p", "distance"), [((300, 400), 200, 400), ((0.003, 0.004), 200, 0.004), ((9, 16), 0.5, 49)]
)
def test_extreme_p(point, p, distance):
    assert by_every_route((0, 0), point, p=p) == {distance}


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("factor", "distance"), [(2, 0), (-1, 2), (0, 1)])
def test_cosine_range(dtype, factor, distance):
    u = np.array([0.1, 0.7, 0.3], dtype)
    assert by_every_route(u, factor * u, "cosine") == {distance}


def test_cosines_of_parallel_rows_stay_in_range(rng):
    distances = pairwise_distances(rng.normal(size=(200, 1)) * rng.normal(size=7), metric="cosine")
    assert (distances.min(), distances.max()) == (0, 2)


@pytest.mark.parametrize("kind", ["normal", "copies", "grid", "outliers", "two corners"])
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_a_tree_whose_top_is_grown_on_a_sample_finds_what_the_formula_does(rng, kind, dtype):
    X = DATA[kind](rng, (40_000, 3)).astype(dtype)
    X[1] = 1e7  # outside every box of the sample
    for rows in (X, np.sort(X, axis=0)):
        found, expected = (nearest(index_on(way, rows, "euclidean", {}), X[:60], 7, 2) for way in ("tree", "exact"))
        np.testing.assert_array_equal(found, expected)
