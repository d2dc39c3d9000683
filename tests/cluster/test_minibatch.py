"""MiniBatchKMeans against plain NumPy and scikit-learn, and the k_means function."""

import pickle
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import cluster as reference

from fastml.cluster import KMeans, MiniBatchKMeans, k_means
from fastml.cluster._kmeans._minibatch import BatchSampler
from fastml.cluster._kmeans._points import Points
from fastml.datasets import make_blobs

X = np.maximum(make_blobs(900, 9, centers=5, cluster_std=3, random_state=0)[0], 0)
WEIGHTS = np.random.default_rng(0).integers(0, 4, len(X)) / 2

each_form = pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])


@each_form
def test_a_centre_is_the_mean_of_all_the_rows_that_it_was_given(form):
    model, centres, labels = MiniBatchKMeans(40, init=X[:40], reassignment_ratio=0), X[:40].copy(), []
    for stop in (300, 600, 900):
        batch = slice(stop - 300, stop)
        model.partial_fit(form(X[batch]), sample_weight=WEIGHTS[batch])
        labels.extend(np.square(X[batch, None] - centres).sum(axis=2).argmin(axis=1))
        for c in range(40):
            if (weights := WEIGHTS[:stop] * np.equal(labels, c)).any():
                centres[c] = np.average(X[:stop], axis=0, weights=weights)
        assert_allclose(model.cluster_centers_, centres, atol=1e-12)


@each_form
@pytest.mark.parametrize(
    ("options", "weights"),
    [
        ({}, None),
        ({"batch_size": 400}, None),  # enough for a screen, which is kept from batch to batch
        ({"init": "random", "tol": 1e-3, "max_no_improvement": None}, WEIGHTS),
        ({"reassignment_ratio": 0.6, "batch_size": 10, "init_size": 50, "n_init": 2}, WEIGHTS),
        ({"init": X[:12], "max_iter": 1, "compute_labels": False}, None),
    ],
)
def test_a_seed_gives_the_model_of_scikit_learn(form, options, weights):
    options = {"n_clusters": 12, "batch_size": 64, "random_state": 0} | options
    ours, theirs = MiniBatchKMeans(**options), reference.MiniBatchKMeans(**options)
    for model in (ours, theirs):
        model.fit(form(X), sample_weight=weights)
    assert (ours.n_steps_, ours.n_iter_) == (theirs.n_steps_, theirs.n_iter_)
    assert ours.inertia_ == pytest.approx(theirs.inertia_)
    assert hasattr(ours, "labels_") == hasattr(theirs, "labels_")
    for pair in [(ours, theirs), (MiniBatchKMeans(**options), reference.MiniBatchKMeans(**options))]:
        for model in pair:
            for start in range(0, 900, 300):
                model.partial_fit(form(X[start : start + 300]))
        assert_allclose(pair[0].cluster_centers_, pair[1].cluster_centers_, atol=1e-10)


def test_labels_and_inertia_are_those_of_the_rounded_centres():
    rows = (X + 3e4).astype(np.float32)
    model = MiniBatchKMeans(5, batch_size=100, random_state=0).fit(rows)
    exact = MiniBatchKMeans(5, batch_size=100, random_state=0).fit(rows.astype(float) - 3e4)
    assert_array_equal(model.cluster_centers_, (exact.cluster_centers_ + 3e4).astype(np.float32), strict=True)
    assert_array_equal(model.labels_, model.predict(rows))
    assert model.inertia_ == -model.score(rows)


def test_a_saved_model_goes_on_with_the_same_draws_and_a_failed_batch_changes_nothing():
    model = MiniBatchKMeans(12, reassignment_ratio=0.6, random_state=0).partial_fit(X[:200])
    saved = pickle.loads(pickle.dumps(model))
    with pytest.raises(ValueError, match="too large"):
        model.partial_fit(X[:200], sample_weight=np.full(200, 1e308))
    assert_array_equal(model.partial_fit(X[200:]).cluster_centers_, saved.partial_fit(X[200:]).cluster_centers_)


def test_a_few_rows_with_weight_among_many_without():
    weights = np.isin(np.arange(len(X)), [5, 500]).astype(float)
    model = MiniBatchKMeans(2, batch_size=10, random_state=0).fit(X, sample_weight=weights)
    assert_allclose(model.cluster_centers_[model.labels_[[5, 500]]], X[[5, 500]])


def test_a_file_gives_the_model_of_memory_and_dask_is_only_predicted(tmp_path):
    rows = X.astype(np.uint8)
    np.save(tmp_path / "rows.npy", rows)
    expected = MiniBatchKMeans(5, batch_size=100, random_state=0).fit(rows.astype(float))
    model = MiniBatchKMeans(5, batch_size=100, random_state=0).fit(np.load(tmp_path / "rows.npy", mmap_mode="r"))
    assert_array_equal(model.cluster_centers_, expected.cluster_centers_)
    lazy = pytest.importorskip("dask.array").from_array(rows, chunks=(500, -1))
    assert_array_equal(model.predict(lazy).compute(scheduler="synchronous"), expected.labels_)
    for method in (model.fit, model.partial_fit):
        with pytest.raises(TypeError, match="Dask"):
            method(lazy)


def test_k_means_returns_what_the_estimator_fits():
    options = {"init": "random", "n_init": 2, "max_iter": 4, "random_state": 0}
    model = KMeans(5, **options).fit(X, sample_weight=WEIGHTS)
    result = k_means(X, 5, sample_weight=WEIGHTS, return_n_iter=True, **options)
    np.testing.assert_equal(result, (model.cluster_centers_, model.labels_, model.inertia_, model.n_iter_))
    assert len(k_means(X, 5)) == 3


@pytest.mark.parametrize("n_rows", [3, 49, 100_003])
def test_a_draw_beside_an_edge_takes_the_row_that_owns_it(n_rows):
    sampler = BatchSampler(Points(np.zeros((n_rows, 1))), None)
    inner = sampler.edges[1:-1]
    draws = np.concatenate([inner, np.nextafter(inner, 0), np.arange(n_rows) / n_rows, inner + 0.3 / n_rows])
    sampler.random = SimpleNamespace(random_sample=lambda count: draws)
    assert_array_equal(sampler.draw(len(draws)), sampler.edges.searchsorted(draws, side="right") - 1)
