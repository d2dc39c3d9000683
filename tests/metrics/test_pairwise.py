import numpy as np
import pytest
import sklearn.metrics.pairwise
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist

from fastml import metrics
from fastml.metrics import pairwise_distances, pairwise_distances_argmin_min, pairwise_distances_chunked

NAMES = [
    "euclidean",
    "l2",
    "sqeuclidean",
    "manhattan",
    "cityblock",
    "l1",
    "chebyshev",
    "minkowski",
    "cosine",
    "hamming",
]
FUNCTIONS = ["euclidean_distances", "manhattan_distances", "cosine_distances", "cosine_similarity"]
FORMS = [np.asarray, sparse.csr_matrix]


@pytest.fixture(params=[np.float32, np.float64])
def pair(rng, request):
    X, Y = (rng.normal(size=(n, 9)).astype(request.param) * (rng.random((n, 9)) < 0.6) for n in (23, 40))
    X[3] = 0
    return X, Y


def assert_like(ours, theirs, X):
    assert_allclose(ours, theirs, atol=1e-5 if X.dtype == np.float32 else 1e-13, strict=True)


@pytest.mark.parametrize("metric", NAMES)
def test_values_and_types_match_scikit_learn(pair, metric):
    X, Y = pair
    for other in (Y, None):
        theirs = sklearn.metrics.pairwise_distances(X, other, metric)
        for left, right in [(a, b) for a in FORMS for b in FORMS]:
            assert_like(pairwise_distances(left(X), None if other is None else right(Y), metric), theirs, X)


@pytest.mark.parametrize("name", FUNCTIONS)
@pytest.mark.parametrize("form", FORMS)
def test_the_named_functions_match_scikit_learn(pair, name, form):
    X, Y = pair
    assert getattr(metrics, name) is getattr(metrics.pairwise, name)
    assert_like(getattr(metrics, name)(form(X), form(Y)), getattr(sklearn.metrics.pairwise, name)(X, Y), X)


def test_sparse_cosines_can_stay_sparse(pair):
    X, Y = pair
    cosines = metrics.cosine_similarity(sparse.csr_matrix(X), sparse.csr_matrix(Y), dense_output=False)
    assert_like(cosines.toarray(), metrics.cosine_similarity(X, Y), X)


@pytest.mark.parametrize("p", [0.5, 1, 2, 2.5, np.inf])
def test_feature_weights_match_scipy(rng, pair, p):
    w = np.r_[0, rng.random(8)]
    assert_allclose(pairwise_distances(*pair, "minkowski", p=p, w=w), cdist(*pair, "minkowski", p=p, w=w), rtol=1e-13)


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "chebyshev"])
@pytest.mark.parametrize("axis", [0, 1])
def test_argmin_is_the_argmin_of_the_matrix(pair, metric, axis):
    matrix = pairwise_distances(*(rows.astype(float) for rows in pair), metric)
    rows, distances = pairwise_distances_argmin_min(*pair, axis=axis, metric=metric)
    assert_array_equal(rows, matrix.argmin(axis))
    assert_array_equal(distances, matrix.min(axis).astype(distances.dtype))
    assert_array_equal(metrics.pairwise_distances_argmin(matrix, pair[1], axis=axis, metric="precomputed"), rows)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_chunks_make_up_the_matrix(pair, form, metric):
    X = form(pair[0])
    chunks = list(pairwise_distances_chunked(X, metric=metric, working_memory=5 * 23 * 8 / 2**20))
    assert [len(chunk) for chunk in chunks] == [5, 5, 5, 5, 3]
    assert_array_equal(np.vstack(chunks), pairwise_distances(X, metric=metric))


def test_a_reduction_is_given_its_first_row_and_must_keep_the_length():
    X = [[0], [1], [2]]
    assert list(pairwise_distances_chunked(X, reduce_func=lambda _, start: [start], working_memory=0)) == [
        [0],
        [1],
        [2],
    ]
    with pytest.raises(ValueError, match=r"length 2\. Expected same length as input: 3"):
        next(pairwise_distances_chunked(X, reduce_func=lambda chunk, start: chunk[:2]))


@pytest.mark.parametrize("form", FORMS)
def test_missing_values_that_are_let_in_give_nan(form):
    distances = pairwise_distances(form([[0, 1], [np.nan, 1], [0, 4]]), metric="chebyshev", ensure_all_finite=False)
    assert_array_equal(distances, [[0, np.nan, 3], [np.nan] * 3, [3, np.nan, 0]])


def test_a_matrix_too_large_for_memory_is_refused_with_its_size():
    with pytest.raises(MemoryError, match=r"2,000,000 x 2,000,000 .* 29,802.3 GiB.*pairwise_distances_chunked"):
        pairwise_distances(np.zeros((2_000_000, 1)))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"mertic": "l1"}, "unexpected argument 'mertic'"),
        ({"metric": "hellinger"}, "'hellinger'.*function of two rows"),
        ({"metric": "minkowski", "p": 0}, "'p' parameter"),
        ({"metric": "minkowski", "p": np.nan}, "'p' parameter"),
        ({"metric": "minkowski", "w": [1]}, "one weight for each of the 2"),
        ({"metric": "minkowski", "w": [1, -1]}, "negative"),
        ({"metric": "precomputed"}, "requires shape"),
        ({"Y": [[1, 2, 3]]}, "Incompatible dimension"),
        ({"Y": [[1, np.inf]]}, "Y contains infinity"),
        ({"n_jobs": 0}, "'n_jobs' parameter"),
    ],
)
def test_bad_arguments_are_named(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        pairwise_distances([[0, 1]], **options)
