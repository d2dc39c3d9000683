import pickle

import dask
import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fastml.cluster import KMeans
from fastml.datasets import make_blobs
from fastml.exceptions import ConvergenceWarning
from tests.large.forms import forbidding_work, uneven

X = make_blobs(3000, 6, centers=12, cluster_std=3, random_state=0)[0]


def assert_fits_alike(X, chunks, weights=None, **options):
    local, distributed = (
        KMeans(len(options["init"]), **options).fit(rows, sample_weight=weights) for rows in (X, chunks)
    )
    assert distributed.n_iter_ == local.n_iter_
    assert distributed.cluster_centers_.dtype == local.cluster_centers_.dtype
    assert_allclose(distributed.cluster_centers_, local.cluster_centers_, rtol=1e-12, atol=1e-13 * np.abs(X).max())
    assert_allclose(distributed.inertia_, local.inertia_, rtol=1e-12)
    assert_array_equal(distributed.labels_.compute(), local.labels_)
    return distributed


def test_the_same_start_gives_the_same_model(chunked):
    weights = np.where(np.arange(3000) < 1200, 0, np.arange(3000) % 3)
    model = assert_fits_alike(X, chunked(X), weights, init=X[:9], max_iter=6)
    assert_allclose(model.score(chunked(X), sample_weight=weights), -model.inertia_, rtol=1e-12)


def test_on_a_cluster(client):
    model = assert_fits_alike(X, uneven(X).persist(), init=X[:9], max_iter=5)
    assert_array_equal(model.transform(uneven(X)).compute(), model.transform(X))
    saved = pickle.dumps(model)
    assert b"dask" not in saved
    assert_array_equal(pickle.loads(saved).predict(X), model.predict(X))


@pytest.mark.parametrize(
    ("rows", "options"),
    [
        (X, {"metric": "cosine"}),
        (X.astype(np.float32), {}),
        (X.astype(np.int16), {}),
        (X + 1e9, {}),
        (X * 1e-200, {}),
        (X, {"init": np.r_[X[:3], np.full((4, 6), 1e3)]}),  # four clusters start empty
        (np.tile(X, 20), {"init": np.tile(X[:70], 20)}),  # bounds for each group of centres
    ],
)
def test_dask_matches_memory_on_every_code_path(rows, options):
    assert_fits_alike(rows, uneven(rows), **{"init": rows[:7], "max_iter": 5, **options})


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("init", [X[:9], np.r_[X[:3], np.full((4, 6), 1e3)]], ids=["rows", "empty clusters"])
def test_lost_labels_and_bounds_change_no_bit(init, metric):
    def sending_every_result(graph, keys, **options):
        return pickle.loads(pickle.dumps(dask.get(graph, keys)))

    expected = KMeans(len(init), init=init, metric=metric, max_iter=6).fit(uneven(X))
    with dask.config.set(scheduler=sending_every_result):
        model = assert_fits_alike(X, uneven(X), init=init, metric=metric, max_iter=6)
    assert_array_equal(model.cluster_centers_, expected.cluster_centers_)
    assert model.inertia_ == expected.inertia_


def test_a_score_without_weight_is_refused_as_on_one_machine():
    model = KMeans(3, random_state=0).fit(X)
    for rows in (X, uneven(X)):
        with pytest.raises(ValueError, match="at least one non-zero"):
            model.score(rows, sample_weight=np.zeros(len(X)))


def test_a_score_checks_the_features_and_names_the_bad_row():
    model, bad = KMeans(3, random_state=0).fit(X), X.copy()
    bad[2500, 2] = np.nan
    with pytest.raises(ValueError, match="expecting 6 features"):
        model.score(uneven(X[:, :2]))
    with pytest.raises(ValueError, match="row 2500, column 2"):
        model.score(uneven(bad))


def test_a_file_of_integers_is_clustered_and_scored_as_in_memory(tmp_path):
    rows = np.tile(X, (50, 1)).astype(np.int16)  # several blocks
    np.save(tmp_path / "X.npy", rows)
    mapped = np.load(tmp_path / "X.npy", mmap_mode="r")
    local, streamed = (KMeans(5, max_iter=3, random_state=0).fit(data) for data in (rows, mapped))
    np.testing.assert_equal(vars(streamed), vars(local))
    assert streamed.score(mapped) == -local.inertia_


def test_parallel_seeding_finds_every_blob_and_is_repeatable():
    rows, blobs = make_blobs(4000, 8, centers=20, cluster_std=0.1, random_state=1)
    first, second = (KMeans(20, random_state=0).fit(uneven(rows[np.argsort(blobs)])) for _ in range(2))
    assert len(set(zip(first.predict(rows), blobs, strict=True))) == len(set(first.predict(rows))) == 20
    assert_array_equal(first.cluster_centers_, second.cluster_centers_)


def test_seeding_with_too_few_rows():
    rows = uneven(np.repeat([[1.0], [5]], 10, axis=0))
    with pytest.warns(ConvergenceWarning, match=r"distinct clusters \(2\)"):
        assert KMeans(3).fit(rows).inertia_ == 0
    assert KMeans(2, init="random", n_init=2, random_state=0).fit(rows).inertia_ == 0
    with pytest.raises(ValueError, match="weight above zero"):
        KMeans(2, init="random").fit(rows, sample_weight=np.arange(20) == 3)


def test_answers_are_lazy_and_outlive_a_refit(chunked):
    model, bad = KMeans(4, random_state=0).fit(X), X.copy()
    expected, bad[2500, 2] = model.predict(X), np.inf
    with forbidding_work():
        labels, failing = model.predict(chunked(X)), model.predict(chunked(bad))
        with pytest.raises(ValueError, match="expecting 6 features"):
            model.predict(chunked(X[:, :2]))
    model.fit(-X)
    assert isinstance(labels, da.Array)
    assert_array_equal(labels.compute(), expected, strict=True)
    with pytest.raises(ValueError, match=r"row (2500|\d+ of chunk \d), column 2"):
        failing.compute()
