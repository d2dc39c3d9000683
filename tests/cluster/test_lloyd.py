"""Lloyd's algorithm gives the same result with distance bounds and low-precision screens as without."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from fastml import config_context
from fastml.cluster import KMeans
from fastml.cluster._kmeans import _assignment, _lloyd, _partition, _screens
from fastml.cluster._kmeans._points import Points
from fastml.datasets import make_blobs
from tests import naive
from tests.distances.cases import DATA

pytestmark = [pytest.mark.kernels, pytest.mark.filterwarnings("ignore::fastml.exceptions.ConvergenceWarning")]


@settings(max_examples=160)
@given(
    data=st.sampled_from(list(DATA)),
    n_rows=st.sampled_from([300, 513, 1200]),
    n_features=st.sampled_from([1, 2, 7, 16, 33, 100]),
    k=st.sampled_from([1, 2, 7, 16, 17, 40, 130]),
    dtype=st.sampled_from([np.float32, np.float64]),
    form=st.sampled_from([np.asarray, np.asarray, np.asfortranarray, sparse.csr_matrix]),
    spherical=st.booleans(),
    weighted=st.booleans(),
    group_words=st.sampled_from([None, 1, 200]),
    seed=st.integers(0, 1000),
)
def test_pruning_changes_no_result(data, n_rows, n_features, k, dtype, form, spherical, weighted, group_words, seed):
    rng = np.random.default_rng(seed)
    X = DATA[data](rng, (n_rows, n_features)).astype(dtype)
    points = Points(form(X), rng.choice([0, 0.5, 3], n_rows) if weighted else None, spherical)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(_assignment, "_MIN_SCREENED_TERMS", 0)
        patch.setattr(_assignment, "_MIN_YINYANG_TERMS", 0)
        patch.setattr(_assignment, "_MIN_YINYANG_CENTRES", 0 if group_words else np.inf)
        patch.setattr(_assignment, "_WORDS_PER_GROUP", group_words)
        patch.setattr(_assignment, "_MAX_UNROUNDED_CENTRES", seed % 2 * 100)
        patch.setattr(_screens, "_MIN_QUANTIZED_ROWS", 0)
        screens = _screens.Screens(points, may_copy=seed % 4 > 0)
        pruned = _lloyd.lloyd(_partition.LocalPartition(points, k, screens), X[:k], 12, 0)
        # The base class sends every row to the exact search.
        patch.setattr(_partition, "assignment_for", lambda points, k, screens: _assignment.Assignment(points, k))
        plain = _lloyd.lloyd(_partition.LocalPartition(points, k, screens), X[:k], 12, 0)
    np.testing.assert_equal(tuple(pruned), tuple(plain))
    assert_array_equal(
        pruned.labels, naive.distances(pruned.centres, X, "cosine" if spherical else "euclidean").argmin(axis=0)
    )


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_lloyd_matches_a_naive_implementation(rng, form, metric):
    X, weights = rng.normal(size=(3000, 12)), rng.random(3000)
    rows = X / np.linalg.norm(X, axis=1, keepdims=True) if metric == "cosine" else X
    centres = rows[:20]
    for _ in range(8):
        labels = naive.distances(centres, X, metric).argmin(axis=0)
        centres = np.array([np.average(rows[labels == j], axis=0, weights=weights[labels == j]) for j in range(20)])
        centres /= np.linalg.norm(centres, axis=1, keepdims=True) if metric == "cosine" else 1
    distances = naive.distances(X, centres, metric)

    model = KMeans(20, init=X[:20], max_iter=8, tol=0, metric=metric).fit(form(X), sample_weight=weights)
    assert_allclose(model.cluster_centers_, centres, atol=1e-13)
    assert_allclose(model.transform(form(X)), distances, atol=1e-12)
    assert_allclose(model.inertia_, weights @ distances.min(axis=1) ** (1 if metric == "cosine" else 2), rtol=1e-12)
    assert model.score(form(X), sample_weight=weights) == -model.inertia_


@pytest.mark.parametrize(("n_features", "is_grouped"), [(40, False), (100, True)])
def test_bounds_skip_most_rows_of_clustered_data(n_features, is_grouped):
    X = make_blobs(20_000, n_features, centers=100, random_state=0)[0]
    centres = KMeans(100, random_state=0).fit(X).cluster_centers_
    assignment = _assignment.assignment_for(points := Points(X), 100, _screens.Screens(points, may_copy=True))
    assignment.set_centres(centres)
    assignment.assign_all()
    assert (assignment.lower.shape[1] > 1) == is_grouped
    assert np.mean(assignment.lower.min(axis=1) > 2 * assignment.upper) > 0.8


@pytest.mark.parametrize(("n_rows", "n_features", "k"), [(300_000, 8, 20), (20_000, 8, 400), (6000, 100, 50)])
def test_threads_change_no_bit(rng, n_rows, n_features, k):
    X, models = rng.normal(size=(n_rows, n_features)), []
    for n_threads in (1, 2, 7):
        with config_context(n_threads=n_threads):
            models.append(vars(KMeans(k, max_iter=4, random_state=0).fit(X)))
    np.testing.assert_equal(models[0], models[1])
    np.testing.assert_equal(models[0], models[2])


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize(("offset", "exponent"), [(2.0**40, 0), (0, -700), (0, 700), (0, 100)])
def test_data_clusters_alike_at_any_offset_and_scale(rng, form, offset, exponent):
    X = rng.integers(0, 2**10, (4000, 3)) / 8
    moved, plain = (KMeans(6, random_state=0).fit(form(rows)) for rows in (np.ldexp(X, exponent) + offset, X))
    assert_array_equal(moved.labels_, plain.labels_)
    assert moved.n_iter_ == plain.n_iter_


@pytest.mark.parametrize("n_features", [3, 5, 200])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_rows_too_large_for_the_screen_get_their_exact_labels(rng, dtype, n_features):
    X = rng.normal(size=(3000, n_features)).astype(dtype)
    model = KMeans(60, max_iter=2, random_state=0).fit(X)
    X[::7] *= np.logspace(5, 37, len(X[::7]), dtype=dtype)[:, None]
    assert_array_equal(model.predict(X), naive.distances(X, model.cluster_centers_).argmin(axis=1))


@pytest.mark.parametrize("spherical", [False, True])
@pytest.mark.parametrize("exponent", [-530, -140, -72, 0, 63, 113])
@pytest.mark.parametrize("gap", [2.0**-3, 2.0**-8, 2.0**-22, 2.0**-48])
@pytest.mark.parametrize("k", [7, 37])
def test_sparse_rows_tell_apart_centres_closer_than_their_rounding(rng, spherical, exponent, gap, k):
    """Rows that point along the centres are the worst case for the bound."""
    centres, X = (1 + gap * rng.normal(size=(count, 2)) for count in (k, 500))
    labels = _assignment.nearest_centres(
        Points(sparse.csr_matrix(np.ldexp(X, exponent)), None, spherical), np.ldexp(centres, exponent)
    )
    assert_array_equal(labels, naive.distances(centres, X, "cosine" if spherical else "euclidean").argmin(axis=0))


def test_an_outlier_that_changes_cluster_leaves_no_rounding_error(rng):
    X = np.r_[rng.normal(size=(3000, 4)), np.full((1, 4), 1e17)]
    model = KMeans(4, init=X[:4], tol=0).fit(X)
    means = [X[model.labels_ == j].mean(axis=0) for j in range(4)]
    assert_allclose(model.cluster_centers_, means, rtol=1e-13, atol=1e-13)
    assert_array_equal(model.predict(X), model.labels_)


@pytest.mark.parametrize(("n_features", "k"), [(1, 3), (2, 900), (5, 30), (33, 10), (200, 70), (700, 5)])
@pytest.mark.parametrize("spherical", [False, True])
def test_bounds_from_16_bit_scores_hold(rng, n_features, k, spherical):
    """Some rows and centres lie beyond the range of 16 bits, some coincide, and one of each is zero."""
    X = rng.normal(size=(2100, n_features)) + 3 * rng.integers(0, 2, (2100, 1))
    X[5::400] *= rng.uniform(1, 40, (6, 1))
    X[1] = 0
    points = Points(X, None, spherical)
    centres, screens = points.as_centres(X[np.r_[405, 1, 5 : k + 3]]), _screens.Screens(points, may_copy=True)
    assignment = _assignment._HamerlyAssignment(points, k, screens)
    if k > 50:
        assignment = _assignment._YinyangAssignment(points, k, screens)
    assignment.set_centres(centres)
    distances = naive.distances(X, centres, "cosine" if spherical else "euclidean")
    assert_array_equal(assignment.assign_all(), distances.argmin(axis=1))
    own, others = np.sort(np.sqrt(2 * distances) if spherical else distances, axis=1).T[:2] * screens.encoding[2]
    assert (assignment.upper >= own).all()
    assert (assignment.lower.min(axis=1) <= others).all()


@pytest.mark.parametrize("k", [5, 40])
def test_a_file_of_bytes_gives_the_bits_of_floats_in_memory(rng, tmp_path, k):
    X, weights = rng.integers(0, 256, (5000, 70), np.uint8), rng.random(5000)
    np.save(tmp_path / "X.npy", X)
    mapped, plain = (
        KMeans(k, max_iter=5, random_state=0).fit(rows, sample_weight=weights)
        for rows in (np.load(tmp_path / "X.npy", "r"), X.astype(float))
    )
    np.testing.assert_equal(vars(mapped), vars(plain))


@pytest.mark.parametrize("n_features", [3, 4, 7, 32, 700])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_fortran_rows_are_summed_to_the_same_bits(rng, n_features, dtype):
    X, weights = rng.normal(size=(1303, n_features)).astype(dtype), rng.random(1303) * (np.arange(1303) != 600)
    by_row, by_column = (
        KMeans(5, init=X[:5], max_iter=3).fit(rows, sample_weight=weights) for rows in (X, np.asfortranarray(X))
    )
    assert_array_equal(by_row.cluster_centers_, by_column.cluster_centers_)
