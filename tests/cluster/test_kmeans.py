import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
import sklearn.cluster
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from fastml import config_context
from fastml.cluster import KMeans, kmeans_plusplus
from fastml.datasets import make_blobs
from fastml.exceptions import ConvergenceWarning
from tests.twins import assert_twins

X = make_blobs(2500, 6, centers=9, cluster_std=3, random_state=1)[0]
WEIGHTS = np.random.default_rng(0).random(len(X)) * (np.arange(len(X)) % 5 > 0)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix, pd.DataFrame])
@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["plain", "weighted"])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"init": "random"},
        {"n_init": 3, "algorithm": "elkan"},
        {"init": X[:8], "tol": 0},
        {"max_iter": 2},
        {"tol": 0.01},
        {
            "init": lambda X, k, random_state: sparse.csr_array(X)[random_state.permutation(100)[:k]].toarray(),
            "n_init": 2,
        },
    ],
)
def test_a_fit_matches_scikit_learn(form, weights, options):
    def call(library):
        model = library.KMeans(random_state=3, **options)
        distances = model.fit_transform(form(X), sample_weight=weights)
        fitted = model.cluster_centers_, model.labels_, model.inertia_, model.n_iter_, model.get_feature_names_out()
        return distances, fitted, model.predict(form(X[:50] + 1)), model.score(form(X[:50]))

    assert_twins(call, rtol=1e-9)


def test_float32_stays_float32():
    def call(library):
        model = library.KMeans(9, random_state=0).fit(X.astype(np.float32))
        return model.cluster_centers_, model.transform(X[:5].astype(np.float32)), model.inertia_

    assert_twins(call, rtol=1e-5)


@pytest.mark.kernels
@pytest.mark.parametrize("form", [np.asarray, np.asfortranarray, sparse.csr_matrix])
@pytest.mark.parametrize("n_trials", [None, 1, 8, 20])
@pytest.mark.parametrize("weighted", [False, True])
def test_seeds_of_float32_rows_are_those_that_scikit_learn_picks_in_float64(rng, form, n_trials, weighted):
    X = (rng.normal(size=(40_003, 5)) + 3).astype(np.float32)
    options = {"random_state": 5, "n_local_trials": n_trials, "sample_weight": rng.random(len(X)) if weighted else None}
    centres, rows = kmeans_plusplus(form(X), 12, **options)
    assert_array_equal(rows, sklearn.cluster.kmeans_plusplus(X.astype(np.float64), 12, **options)[1])
    assert_array_equal(centres, X[rows], strict=True)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize("values", [(3, 8), (0.1, 0.7)])
@pytest.mark.parametrize("init", ["k-means++", "random", [[0], [1], [50]]])
def test_fewer_points_than_clusters(form, values, init):
    with pytest.warns(ConvergenceWarning, match=r"distinct clusters \(2\)"):
        model = KMeans(3, init=init, random_state=0).fit(form(np.repeat(values, 4)[:, None]))
    assert model.inertia_ == 0
    assert np.isfinite(model.cluster_centers_).all()
    assert model.n_iter_ <= (1 if init == "k-means++" else 4)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize("options", [{}, {"init": "random", "n_init": 3}, {"metric": "cosine"}])
@pytest.mark.parametrize("scale", [2.0**1020, 2.0**900, 2.0**-1060])
def test_weights_of_any_scale_give_the_same_clusters(form, options, scale):
    rows, weights = form(X), np.ceil(4 * WEIGHTS)
    plain, scaled = (KMeans(random_state=0, **options).fit(rows, None, w) for w in (weights, weights * scale))
    assert_array_equal(scaled.cluster_centers_, plain.cluster_centers_)
    assert scaled.inertia_ == -scaled.score(rows, None, weights * scale) == plain.inertia_ * scale
    seeds = (kmeans_plusplus(rows, 5, sample_weight=w, random_state=0)[1] for w in (weights, weights * scale))
    assert_array_equal(*seeds)


@pytest.mark.parametrize(("metric", "label", "distances"), [("euclidean", 0, [1, 8]), ("cosine", 1, [1, 0])])
def test_centres_can_be_set_by_hand(metric, label, distances):
    model = KMeans(2, metric=metric)
    model.cluster_centers_ = [[1e-30, 0], [0, 9]]
    model = pickle.loads(pickle.dumps(model))
    assert model.predict([[0, 1]]).tolist() == [label]
    assert model.transform([[0, 1]]).tolist() == [distances]
    assert model.score([[0, 1]]) == -min(distances)
    assert model.get_feature_names_out().tolist() == ["kmeans0", "kmeans1"]
    with pytest.raises(ValueError, match=r"X has 1 features, but cluster_centers_ has shape \(2, 2\)"):
        model.predict([[0]])


def test_inertia_far_from_the_origin():
    assert KMeans(2, random_state=0).fit(np.float32([[-5001], [-4999], [4999], [5001]])).inertia_ == 4


def test_an_empty_cluster_takes_the_farthest_row_that_has_weight():
    model = KMeans(2, init=[[0], [-99]], max_iter=1).fit([[0], [1], [5], [50]], sample_weight=[1, 3, 1, 0])
    assert model.cluster_centers_.tolist() == [[0.75], [5]]


def test_spherical_clusters_ignore_length_and_rows_of_zeros(rng):
    rows = np.r_[X, np.zeros((3, 6))]
    plain = KMeans(5, metric="cosine", random_state=0).fit(rows)
    for scaled in (rows * np.ldexp(1.0, rng.integers(-600, 600, (len(rows), 1))), sparse.csr_matrix(rows)):
        assert_array_equal(KMeans(5, metric="cosine", random_state=0).fit_predict(scaled), plain.labels_)
    assert plain.labels_[-1] == 0
    assert np.allclose(np.linalg.norm(plain.cluster_centers_, axis=1), 1)


@pytest.mark.parametrize(
    ("shape", "k"), [((200_000, 2), 3), ((200_000, 2), 1500), ((60_000, 64), 1500), ((200_000, 16), 300)]
)
def test_beside_copies_of_the_centres_a_fit_needs_the_size_of_x_or_64_bytes_a_row(rng, shape, k):
    X = rng.random(shape, np.float32)
    tracemalloc.start()
    try:
        with config_context(n_threads=2):
            KMeans(k, init="k-means++" if k < 10 else "random", n_init=2, max_iter=2).fit(X)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak <= max(X.nbytes, 64 * len(X)) + 10 * k * shape[1] * 8


def test_an_empty_spherical_cluster_is_filled_with_no_copy_of_x(rng):
    X = rng.random((40_000, 100))
    tracemalloc.start()
    try:
        with config_context(n_threads=2):
            model = KMeans(3, init=np.r_[X[:2], -X[:1]], metric="cosine", max_iter=2).fit(X)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert np.bincount(model.labels_, minlength=3).all()
    assert peak < X.nbytes / 2  # the rows in 16 bits take a quarter


@pytest.mark.parametrize("is_dense", [True, False])
def test_an_empty_spherical_cluster_takes_no_row_of_zeros(is_dense):
    rows = sparse.csr_array(([0.0, 1, 1, 1, 1], [0, 0, 0, 0, 1], [0, 1, 1, 2, 3, 5]))  # one zero is stored
    model = KMeans(2, init=[[1, 0], [-1, -1]], metric="cosine").fit(rows.toarray() if is_dense else rows)
    assert model.labels_.tolist() == [0, 0, 0, 0, 1]


@pytest.mark.parametrize(
    ("options", "fit_arguments", "message"),
    [
        ({"n_clusters": 4}, {}, "n_samples=3 should be >= n_clusters=4"),
        ({"init": [[0], [1], [2]]}, {}, r"\(3, 1\) does not match the number of clusters 2"),
        ({"init": [[0, 0], [1, 1]]}, {}, "number of features of the data 1"),
        ({"init": [[0], [np.nan]]}, {}, "init contains NaN"),
        ({"metric": "manhattan"}, {}, "'metric' parameter"),
        ({"init": "random"}, {"sample_weight": [1, 0, 0]}, "weight above zero"),
        ({}, {"sample_weight": [1, -1, 1]}, "Negative.*row 1"),
        ({}, {"sample_weight": [0, 0, 0]}, "non-zero"),
        ({}, {"X": [[0], [np.nan]]}, "NaN.*row 1"),
    ],
)
def test_a_refusal_names_the_cause_and_leaves_the_model_unchanged(options, fit_arguments, message):
    model = KMeans(2, init=[[0], [9]]).fit([[0], [9]])
    with pytest.raises(ValueError, match=message):
        model.set_params(**{"init": "k-means++", **options}).fit(**{"X": [[0], [1], [2]], **fit_arguments})
    assert model.predict([[8]]) == [1]


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("density", [0.05, 0.6])
def test_empty_columns_of_sparse_rows_change_no_cluster(rng, metric, density):
    dense, weights = np.zeros((400, 300)), rng.random(400) * 1e40
    dense[:, 7::5] = rng.random((400, 59)) * (rng.random((400, 59)) < density)
    model, expected = (
        KMeans(5, metric=metric, random_state=0).fit(X, sample_weight=weights) for X in (sparse.csr_array(dense), dense)
    )
    assert_array_equal(model.labels_, expected.labels_)
    assert_allclose(model.cluster_centers_, expected.cluster_centers_, atol=1e-14)
    assert_allclose([model.inertia_, model.n_iter_], [expected.inertia_, expected.n_iter_])
