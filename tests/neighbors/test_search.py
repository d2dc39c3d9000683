import bz2
import json
import tracemalloc

import numpy as np
import pandas as pd
import pytest
import sklearn.neighbors
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer

from fastml import neighbors
from fastml.neighbors import NearestNeighbors
from tests import naive
from tests.programs import run


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("options", [{}, {"p": 1}, {"p": 3}, {"p": np.inf}, {"metric": "cosine"}], ids=str)
@pytest.mark.parametrize("own_rows", [False, True])
def test_every_method_matches_scikit_learn(rng, dtype, options, own_rows):
    X, Q = rng.normal(size=(120, 6)).astype(dtype), None if own_rows else rng.normal(size=(30, 6)).astype(dtype)
    radius = 0.3 if "metric" in options else 2
    ours, theirs = (
        library.NearestNeighbors(radius=radius, **options).fit(X) for library in (neighbors, sklearn.neighbors)
    )
    assert ours.effective_metric_ == theirs.effective_metric_
    assert ours.effective_metric_params_ == theirs.effective_metric_params_
    for found, expected in zip(ours.kneighbors(Q), theirs.kneighbors(Q), strict=True):
        assert_allclose(found, expected, atol=1e-6, strict=True)
    lists = (model.radius_neighbors(Q, sort_results=True) for model in (ours, theirs))
    for found, expected in zip(*lists, strict=True):
        assert (found.shape, found.dtype) == (expected.shape, object)
        assert_allclose(np.concatenate(found), np.concatenate(expected), atol=1e-6, strict=True)
    for method in ("kneighbors_graph", "radius_neighbors_graph"):
        for mode in ("connectivity", "distance"):
            found, expected = (getattr(model, method)(Q, mode=mode) for model in (ours, theirs))
            assert type(found) is type(expected)
            assert_allclose(found.toarray(), expected.toarray(), atol=1e-6, strict=True)


@pytest.mark.parametrize("name", ["kneighbors_graph", "radius_neighbors_graph"])
@pytest.mark.parametrize("include_self", [False, True, "auto"])
def test_the_graph_functions_match_scikit_learn(rng, name, include_self):
    X = rng.normal(size=(40, 4))
    expected = getattr(sklearn.neighbors, name)(X, 2, include_self=include_self).toarray()
    for source in (X, NearestNeighbors().fit(X)):
        assert_array_equal(getattr(neighbors, name)(source, 2, include_self=include_self).toarray(), expected)


def test_a_row_is_not_its_own_neighbour_but_its_duplicates_are():
    model = NearestNeighbors(n_neighbors=2).fit([[1]] * 5)
    assert model.kneighbors(return_distance=False).tolist() == [[1, 2], [0, 2], [0, 1], [0, 1], [0, 1]]
    assert model.radius_neighbors(radius=0)[1][2].tolist() == [0, 1, 3, 4]


def test_single_queries_give_the_batchs_answer_before_and_after_the_screen_is_built(rng):
    X, Q = rng.normal(size=(2000, 20)), rng.normal(size=(10, 20))
    model = NearestNeighbors().fit(X)
    singly = [model.kneighbors(query[None]) for query in Q]
    np.testing.assert_equal(
        [np.vstack(part) for part in zip(*singly, strict=True)], naive.nearest(naive.distances(Q, X), 5)
    )


def test_precomputed_distances_dense_and_sparse(rng):
    X, Q = rng.integers(0, 4, (60, 3)), rng.integers(0, 4, (9, 3))
    direct = NearestNeighbors().fit(X)
    graphs = [direct.kneighbors_graph(rows, 20, "distance") for rows in (X, Q)]
    for fitted, queries in [(naive.distances(X, X), naive.distances(Q, X)), graphs]:
        model = NearestNeighbors(metric="precomputed").fit(fitted)
        np.testing.assert_equal(model.kneighbors(queries), direct.kneighbors(Q))
        np.testing.assert_equal(model.kneighbors(), direct.kneighbors())
    with pytest.raises(ValueError, match="only 20 neighbors"):
        model.kneighbors(queries, 21)


def test_sift_descriptors(data_folder):
    X = np.loadtxt(data_folder / "sift5k.tsv.gz", delimiter="\t")[:, :-1].astype(np.uint8)
    found = NearestNeighbors(n_neighbors=10).fit(X[100:]).kneighbors(X[:100])
    np.testing.assert_equal(found, naive.nearest(naive.distances(X[:100], X[100:]), 10))


@pytest.mark.parametrize("metric", ["cosine", "euclidean", "manhattan"])
def test_text(data_folder, metric):
    with bz2.open(data_folder / "newsgroups20.jsonl.bz2", "rt", encoding="utf-8") as lines:
        X = TfidfVectorizer().fit_transform(json.loads(next(lines))["body"] for _ in range(1500))
    ours = NearestNeighbors(metric=metric).fit(X).kneighbors(X[:99])
    X.sort_indices()  # or scikit-learn's Manhattan search is wrong
    theirs = sklearn.neighbors.NearestNeighbors(metric=metric).fit(X).kneighbors(X[:99])
    assert_allclose(ours[0], theirs[0], atol=1e-7)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
def test_a_search_holds_no_matrix_of_queries_by_rows(rng, form):
    X = form(rng.normal(size=(10_000, 12)))
    model = NearestNeighbors(n_jobs=2).fit(X)
    tracemalloc.start()
    try:
        model.kneighbors(X[:4000])
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 4000 * 10_000 / 8


def test_ctrl_c_ends_a_search_of_hours_and_the_model_still_works():
    program = """
import os, signal, threading, numpy as np
from fastml.neighbors import NearestNeighbors
signal.signal(signal.SIGINT, signal.default_int_handler)
X = np.random.default_rng(0).random((400_000, 30))
for algorithm in ("brute", "kd_tree"):
    model = NearestNeighbors(p=2.5, algorithm=algorithm, n_jobs=2).fit(X)
    threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
    try:
        model.kneighbors()
    except KeyboardInterrupt:
        print(model.kneighbors(X[7:8], 1, return_distance=False))
"""
    assert run("-c", program).stdout.split() == ["[[7]]", "[[7]]"]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda model: model.kneighbors(pd.DataFrame({"a": [0], "b": [0]}), 4), "n_neighbors = 4, n_samples_fit = 3"),
        (lambda model: model.kneighbors(None, 3), "n_neighbors < n_samples_fit"),
        (lambda model: model.kneighbors(None, 1.5), "'n_neighbors' parameter"),
        (lambda model: model.radius_neighbors(None, np.nan), "'radius' parameter"),
        (lambda model: model.kneighbors_graph(mode="weights"), "Unsupported mode"),
        (lambda model: model.kneighbors(pd.DataFrame({"a": [0], "c": [0]})), "unseen at fit time:\n- c"),
        (lambda model: model.kneighbors(pd.DataFrame({"b": [0], "a": [0]})), "same order"),
        (lambda model: model.set_params(p=-1).fit([[0]]), "'p' parameter"),
        (lambda model: model.set_params(p=None).fit([[0]]), "'p' parameter"),
        (lambda model: model.set_params(metric="gower").fit([[0]]), "'metric' parameter"),
        (lambda model: model.set_params(metric="precomputed").fit([[0, 1]]), "square"),
        (lambda model: NearestNeighbors().fit([[0]]).kneighbors([[0, 1]]), "X has 2 features"),
        (lambda model: NearestNeighbors().kneighbors(), "not fitted"),
    ],
)
def test_bad_calls_are_named_and_leave_the_model_as_it_was(call, message):
    model = NearestNeighbors(n_neighbors=1).fit(pd.DataFrame({"a": [0, 1, 5], "b": [0, 0, 0]}))
    with pytest.raises(ValueError, match=message):
        call(model)
    assert (model.n_features_in_, model.effective_metric_) == (2, "euclidean")
    assert model.kneighbors()[1].tolist() == [[1], [0], [1]]


def test_a_radius_is_compared_with_the_float64_distance_though_float32_is_reported(rng):
    X, Q = rng.normal(size=(2, 200, 8)).astype(np.float32)
    model = NearestNeighbors(metric="cosine").fit(X)
    least = model.kneighbors(Q.astype(np.float64))[0][:, 0]
    assert {len(rows) for rows in model.radius_neighbors(Q, least - 1e-12)[1]} == {0}
    assert_array_equal(np.concatenate(model.radius_neighbors(Q, least)[0]), least.astype(np.float32), strict=True)


def test_rows_that_became_nan_after_fit_are_an_error(rng):
    X = rng.random((20, 3))
    model = NearestNeighbors().fit(X)
    X[:, 0] = np.nan
    with pytest.raises(ValueError, match="edited since fit"):
        model.kneighbors_graph([[0, 0, 0]])


def test_a_radius_that_matches_more_than_memory_holds_is_refused(monkeypatch):
    monkeypatch.setattr("fastml._distances.radius.memory_limit", lambda: 1 << 20)
    with pytest.raises(MemoryError, match="smaller radius"):
        NearestNeighbors().fit(np.zeros((1000, 20))).radius_neighbors()


def test_a_tree_is_not_chosen_where_powers_overflow(rng):
    X = rng.random((5000, 3))
    assert [type(NearestNeighbors(p=20).fit(X * scale)._searcher.index).__name__ for scale in (1, 1e12)] == [
        "KDTreeIndex",
        "BruteIndex",
    ]
