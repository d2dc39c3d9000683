"""K-Means beside a column that dwarfs the others, and with few rows for its centres."""

import tracemalloc

import numpy as np
import pytest
import sklearn.cluster
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from fastml._distances.centres import dominant_features
from fastml.cluster import KMeans
from fastml.cluster._kmeans import _assignment
from fastml.datasets import make_blobs
from tests import naive

pytestmark = pytest.mark.kernels


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
def test_a_timestamp_does_not_stop_a_run_early(rng, form):
    small = rng.normal(size=(1000, 2)) + rng.choice([-3, 3], (1000, 1))
    X = np.c_[1.7e9 + 86_400 * (np.arange(1000) % 2), small]
    init = np.c_[X[:4, 0], [5, 5, 6, 6], [5, 5, 6, 6]]
    model, converged = (KMeans(4, init=init, tol=tol).fit(form(X)) for tol in (1e-4, 0))
    assert_array_equal(model.labels_, converged.labels_)
    assert model.inertia_ == pytest.approx(2000, rel=0.1)
    assert 1 < model.n_iter_ <= converged.n_iter_
    assert KMeans(4, init=init, max_iter=2).fit(form(X)).n_iter_ == 2


def test_tight_clusters_that_have_converged_stop_where_they_do_in_scikit_learn():
    X = make_blobs(300, cluster_std=0.001, random_state=0)[0]
    ours, theirs = (model(3, random_state=0).fit(X) for model in (KMeans, sklearn.cluster.KMeans))
    assert ours.n_iter_ == theirs.n_iter_ == 1


@pytest.mark.parametrize(
    "dates",
    [
        lambda rng: 20_240_101 + rng.integers(0, 28, (600, 1)),
        lambda rng: (20_240_101 + rng.integers(0, 5, (600, 1))) * (rng.random((600, 1)) < 0.7),
        lambda rng: [1.7e9, 2020] + rng.random((600, 2)) * [30, 3],
    ],
    ids=["dates", "some missing", "two scales"],
)
def test_sparse_rows_beside_dates_are_screened_and_cluster_as_dense_ones(rng, monkeypatch, dates):
    columns = dates(rng)
    dense = np.c_[np.eye(40)[rng.integers(0, 40, 600)], columns, rng.random((600, 30)) * (rng.random((600, 30)) < 0.1)]
    X = sparse.csr_matrix(dense)
    assert dominant_features(X).tolist() == list(range(40, 40 + columns.shape[1]))
    model, expected = (KMeans(12, random_state=0).fit(rows) for rows in (X, dense))
    assert_array_equal(model.labels_, expected.labels_)
    assert_allclose(model.inertia_, expected.inertia_, rtol=1e-9)
    monkeypatch.setattr(_assignment, "nearest", None)  # no row needs the exact search
    assert_array_equal(model.predict(X), model.labels_)
    assert_array_equal(model.predict(X[:3]), model.labels_[:3])


def test_text_has_no_dominant_features():
    assert len(dominant_features(sparse.random(300, 2000, 0.02, "csr", random_state=0))) == 0


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
def test_a_few_rows_are_labelled_without_a_copy_of_the_centres(rng, form, metric):
    model = KMeans(metric=metric)
    model.cluster_centers_ = centres = rng.normal(size=(200, 1000)).astype(np.float32)
    centres[150], centres[:2] = centres[7], centres[7] * np.array([[1.000001], [0.999999]])
    X = centres[[3, 150, 9, 0]] * (rng.random((4, 1000)) < 0.1) * [[30], [30], [30], [0]]
    expected = naive.distances(X, centres, metric).argmin(axis=1)
    assert_array_equal(model.predict(form(X)), expected)
    row = form(X[:1])
    tracemalloc.start()
    try:
        labels = model.predict(row)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert (labels.tolist(), labels.dtype) == ([3], np.int32)
    assert peak < centres.nbytes
    centres[199, 999] = np.nan
    for method in (model.predict, model.transform, model.score):
        with pytest.raises(ValueError, match="cluster_centers_ contains NaN"):
            method(row)
