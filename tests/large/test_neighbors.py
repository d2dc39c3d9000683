import pickle

import numpy as np
import pytest

from fastml._distances import nearest
from fastml.neighbors import KNeighborsClassifier, KNeighborsRegressor, NearestNeighbors
from tests.large.forms import forbidding_work, uneven

rng = np.random.default_rng(0)
X, Q = rng.integers(0, 4, (300, 4)).astype(np.float32), rng.integers(0, 8, (40, 4)).astype(np.float32) / 2
LABELS = np.array(["b", "a", "c"])[np.sort(rng.integers(0, 3, 300))]


def computed(answer):
    return [part.compute() for part in answer] if isinstance(answer, (tuple, list)) else answer.compute()


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_lists_merge_to_the_same_answer_ties_included(chunked, metric):
    alone, spread = (NearestNeighbors(metric=metric).fit(rows) for rows in (X, chunked(X)))
    for found, expected in zip(spread.kneighbors(Q, 130), alone.kneighbors(Q, 130), strict=True):
        np.testing.assert_array_equal(found, expected, strict=True)
    for model in (alone, spread):
        with forbidding_work():
            lazy = model.kneighbors(chunked(Q), n_neighbors=7)
        np.testing.assert_equal(computed(lazy), list(alone.kneighbors(Q, 7)))


@pytest.mark.parametrize(
    ("kind", "y", "method"),
    [
        (KNeighborsClassifier, LABELS, "predict"),
        (KNeighborsClassifier, np.c_[LABELS == "a", np.arange(300) % 5], "predict_proba"),
        (KNeighborsRegressor, rng.normal(size=(300, 2)), "predict"),
    ],
)
def test_predictions_on_a_cluster(client, kind, y, method):
    alone, spread = kind(weights="distance").fit(X, y), kind(weights="distance").fit(uneven(X), uneven(y))
    expected = getattr(alone, method)(Q)
    np.testing.assert_equal(getattr(spread, method)(Q), expected)
    np.testing.assert_equal(computed(getattr(spread, method)(uneven(Q))), expected)
    np.testing.assert_equal(getattr(pickle.loads(pickle.dumps(spread.gather())), method)(Q), expected)


def test_what_needs_the_rows_names_gather():
    model = NearestNeighbors().fit(uneven(X))
    for call in (lambda: pickle.dumps(model), model.kneighbors, lambda: model.radius_neighbors(Q)):
        with pytest.raises(TypeError, match=r"gather\(\)"):
            call()
    np.testing.assert_equal(model.gather().kneighbors(), NearestNeighbors().fit(X).kneighbors())


def test_bad_values_are_placed():
    bad = X.copy()
    bad[250, 1] = np.nan
    with pytest.raises(ValueError, match="row 250, column 1"):
        KNeighborsClassifier().fit(uneven(bad), LABELS)
    with pytest.raises(ValueError, match="row 250, column 1"):
        KNeighborsClassifier().fit(uneven(X), LABELS).predict(uneven(bad)).compute()


def test_a_row_of_zeros_need_not_be_a_valid_query():
    model = KNeighborsRegressor(1, weights=lambda distances: 1.0 * (distances < 0.5))
    for rows in (X + 100, uneven(X + 100)):
        assert (model.fit(rows, X[:, 0]).predict(uneven(X + 100)).compute() == X[:, 0]).all()


@pytest.mark.parametrize("hold", [np.asarray, uneven])
def test_a_later_fit_does_not_change_a_lazy_prediction(hold):
    model = KNeighborsClassifier().fit(hold(X), LABELS)
    expected, lazy = model.predict(Q), model.predict(uneven(Q))
    model.set_params(n_neighbors=1, weights="distance").fit(X[:9], np.arange(9))
    np.testing.assert_array_equal(lazy.compute(), expected, strict=True)


@pytest.mark.parametrize("hold", [np.asarray, uneven])
def test_a_bad_call_on_lazy_queries_is_refused_before_any_work(hold):
    model = NearestNeighbors().fit(hold(X))
    with forbidding_work():
        with pytest.raises(ValueError, match="n_neighbors = 301"):
            model.kneighbors(uneven(Q), 301)
        with pytest.raises(ValueError, match="X has 3 features"):
            model.kneighbors(uneven(Q[:, :3]))


def test_a_shard_that_moves_to_another_worker_rebuilds_its_index():
    shard = NearestNeighbors(algorithm="kd_tree").fit(uneven(X))._searcher.shards[0].compute()
    moved = pickle.loads(pickle.dumps(shard))
    np.testing.assert_equal(nearest(moved.index, Q, 3, None), nearest(shard.index, Q, 3, None))
