"""Ctrl-C stops a call soon, and leaves the estimator and the pool as they were."""

import os
import pickle
import signal
import sys
import threading
import time
from itertools import repeat

import numpy as np
import pytest
from scipy import sparse

from fastml import config_context
from fastml._core.parallel.blocks import fold_blocks
from tests.promises.blocks import assert_the_pool_works, small_blocks
from tests.promises.subjects import SUBJECTS, answers, bits, counts, fit, new
from tests.twins import OURS


@pytest.fixture(autouse=True)
def default_handler():
    """A process that was started in the background ignores Ctrl-C."""
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, previous)


def count_steps(call, interrupted_step=None):
    """A step is the start of one of our functions or of threading's, where Python looks for signals."""
    n_steps = 0

    def step(frame, event, argument):
        nonlocal n_steps
        is_generator = frame.f_code.co_flags & 0x20  # one that is being discarded swallows any exception
        if not is_generator and frame.f_globals.get("__name__", "").startswith(("fastml", "threading")):
            n_steps += 1
            if n_steps == interrupted_step:
                signal.raise_signal(signal.SIGINT)

    previous = sys.gettrace()
    sys.settrace(step)
    try:
        call()
    finally:
        sys.settrace(previous)
    return n_steps


def is_interrupted(call, step):
    """The number of steps varies with the blocks that helpers take, so the call may end first."""
    try:
        n_steps = count_steps(call, step)
    except KeyboardInterrupt:
        return True
    assert n_steps < step, "the interrupt was swallowed"
    return False


def test_the_pool_survives_an_interrupt_at_any_step():
    def call():
        fold_blocks(time.sleep, [0.001] * 6, lambda result: None, 3)

    call()
    for step in range(1, count_steps(call) + 10):
        is_interrupted(call, step)
        assert_the_pool_works()


@pytest.mark.parametrize(
    ("name", "method"),
    [(name, method) for name in SUBJECTS for method in ("fit", "partial_fit") if hasattr(SUBJECTS[name], method)],
)
def test_an_interrupted_fit_changes_nothing(name, method):
    (X, y, weights), other = counts(60), counts(300, seed=1)
    saved = pickle.dumps(fit(new(name), X, y, weights))
    finished, n_undone = pickle.loads(saved), 0
    with small_blocks():
        n_steps = count_steps(lambda: fit(finished, *other, method))
        for step in np.linspace(1, n_steps, 6, dtype=int)[1:]:
            model = pickle.loads(saved)
            before = pickle.dumps(model), bits(answers(model, X, y))
            interrupted = is_interrupted(lambda model=model: fit(model, *other, method), step)
            after = pickle.dumps(model), bits(answers(model, X, y))
            n_undone += after == before
            assert (interrupted and after == before) or after[1] == bits(answers(finished, X, y)), f"step {step}"
    assert n_undone >= 2
    assert_the_pool_works()


def searching(method, hold=np.asarray, **options):
    return lambda X, y: (model := OURS.NearestNeighbors(**options).fit(hold(X)), getattr(model, method))


def fitting(name, hold=np.asarray, **options):
    def prepare(X, y):
        model, rows = getattr(OURS, name)(**options), hold(X)
        return model, lambda: model.fit(rows, y)

    return prepare


# Left alone, each would run for many seconds at least.
ENDLESS = {"max_iter": 10**7, "tol": None}
LONG_CALLS = {
    "brute force": searching("kneighbors", algorithm="brute"),
    "kd-tree": searching("kneighbors", algorithm="kd_tree", p=2.5),
    "sparse search": searching("kneighbors", sparse.csr_array),
    "search by radius": searching("radius_neighbors", radius=0.1, p=1, algorithm="brute"),
    "mixture": fitting("GaussianMixture", n_components=20, init_params="random", max_iter=10**7, tol=0),
    "mini-batches": fitting("MiniBatchKMeans", max_iter=10**7, max_no_improvement=None),
    "silhouette": lambda X, y: (None, lambda: OURS.silhouette_score(X, y % 3)),
    "k-means++": fitting("KMeans", n_clusters=20_000),
    "Lloyd": fitting("KMeans", n_clusters=20_000, init="random", n_init=100),
    "DBSCAN on a tree": fitting("DBSCAN", eps=1, min_samples=999, metric="minkowski", p=2.5, algorithm="kd_tree"),
    "DBSCAN by scans": fitting("DBSCAN", eps=4, metric="manhattan", algorithm="brute"),
    "HDBSCAN": fitting("HDBSCAN", metric="manhattan"),
    "PCA": lambda X, y: fitting("PCA", svd_solver="randomized", n_components=9, iterated_power=10**7)(X[:99], y),
    "TruncatedSVD": fitting("TruncatedSVD", sparse.csr_array, n_iter=10**7),
    "Ward": fitting("AgglomerativeClustering"),
    "spectral clustering": lambda X, y: fitting("SpectralClustering", affinity="nearest_neighbors", n_clusters=40)(
        X[:40_000, :2], y
    ),
    "a stream of documents": lambda X, y: (model := OURS.TfidfVectorizer(), lambda: model.fit(repeat("a word " * 99))),
    "one long document": lambda X, y: fitting("CountVectorizer", list, analyzer="char", ngram_range=(1, 300))(
        ["abc" * 10**7], None
    ),
    "KNNImputer": lambda X, y: (None, lambda: OURS.KNNImputer().fit_transform(np.where(X < 0.1, np.nan, X))),
    "tree": fitting("DecisionTreeRegressor", criterion="absolute_error"),
    "tree of many outputs": lambda X, y: fitting("DecisionTreeRegressor", criterion="absolute_error")(
        X[:12_000, :1], X.reshape(12_000, 300)
    ),
    "histogram boosting": fitting("HistGradientBoostingClassifier", max_iter=10**7, max_leaf_nodes=None),
    "logistic regression": fitting("LogisticRegression", tol=0, C=1e9, max_iter=10**7),
    "positive least squares": lambda X, y: fitting("LinearRegression", positive=True)(X.reshape(1200, -1), y[:1200]),
    "Lasso": lambda X, y: fitting("LassoCV", alphas=[1e-7], tol=0, max_iter=10**7)(X.reshape(1200, -1), y[:1200]),
    "SVR": fitting("SVR"),
    "SVC": lambda X, y: fitting("SVC")(X, y % 5),
    "SGD": fitting("SGDRegressor", **ENDLESS),
    "sparse SGD": fitting("SGDClassifier", sparse.csr_array, **ENDLESS),
    "search of parameters": fitting("GridSearchCV", estimator=OURS.SGDRegressor(**ENDLESS), param_grid={}),
}


@pytest.fixture(scope="module")
def large():
    rng = np.random.default_rng(0)
    return rng.random((150_000, 24)), rng.integers(0, 300, 150_000)


@pytest.mark.parametrize("name", LONG_CALLS)
def test_ctrl_c_stops_a_long_call_within_a_second(large, name):
    """Seconds are those that the processor gives this process, so a busy machine does not stretch them."""
    model, call = LONG_CALLS[name](*large)
    before, start, ended = dict(getattr(model, "__dict__", {})), time.process_time(), threading.Event()

    def press():
        while not ended.wait(0.01):
            if time.process_time() > start + 0.3:
                return os.kill(os.getpid(), signal.SIGINT)

    threading.Thread(target=press).start()
    own_start = time.thread_time()
    try:
        with config_context(n_threads=2), pytest.raises(KeyboardInterrupt):
            call()
    finally:
        ended.set()
    assert time.thread_time() - own_start < 1.3
    assert_the_pool_works()
    assert time.process_time() - start < 2.3, "the helper went on working"
    after = getattr(model, "__dict__", {})
    assert after.keys() == before.keys()
    assert all(after[key] is before[key] for key in before)
