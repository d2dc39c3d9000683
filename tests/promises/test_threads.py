"""Threads and processes change no bit of an answer."""

import multiprocessing
import threading
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pytest

from fastml import config_context
from tests.programs import run
from tests.promises.blocks import assert_the_pool_works, helpers_invited, small_blocks
from tests.promises.subjects import SUBJECTS, answers, bits, counts, fit, new, takes_documents

X, Y, WEIGHTS = counts(600, 6)
SERIAL = ("Encoder", "Imputer", "MissingIndicator", "FunctionTransformer", "LabelBinarizer", "Dummy")


@pytest.fixture(scope="module")
def large():
    X, y, weights = counts(12_000, 12)
    rng = np.random.default_rng(0)
    X[:, 2:] += rng.random((len(X), 10))  # whole numbers would sum exactly in any order
    return X, y, weights + rng.random(len(X))


@pytest.mark.parametrize("name", [name for name in SUBJECTS if not any(part in name for part in SERIAL)])
def test_the_same_bits_on_1_2_and_7_threads(large, name):
    model = new(name)
    n_rows = 1000 if takes_documents(model) else 4000 if name == "SpectralClustering" else None
    X, y, weights = (part[:n_rows] for part in large)
    X = np.floor(X) if model._traits().categorical else X
    queries = X[:100] if hasattr(model, "kneighbors") else X[:3000]
    found = []
    for n_threads in (1, 2, 7):
        with small_blocks(n_threads), helpers_invited() as invited:
            found.append(bits(answers(fit(new(name), X, y, weights), queries, y)))
    assert max(invited, default=0) > 0, "the data is too small to be shared out"
    assert found[0] == found[1] == found[2]


@pytest.mark.parametrize("name", SUBJECTS)
def test_eight_threads_share_one_model(name):
    """It is new to them, so they also race to build whatever it builds on first use."""
    shared, alone = (fit(new(name), X, Y, WEIGHTS) for _ in range(2))
    start = threading.Barrier(8, timeout=30)

    def ask(model, first):
        with config_context(n_threads=3):
            return bits(answers(model, X[first::8], Y[first::8]))

    with small_blocks(), ThreadPoolExecutor(8) as threads:
        found = list(threads.map(lambda first: (start.wait(), ask(shared, first))[1], range(8)))
        assert found == [ask(alone, first) for first in range(8)]


def old_and_new_answers(models):
    """Of these models, and of others that are fitted here."""
    with small_blocks():
        found = [bits(answers(model, X[:99], Y)) for model in models]
        assert found == [bits(answers(fit(new(name), X, Y, WEIGHTS), X[:99], Y)) for name in SUBJECTS]
    assert_the_pool_works()
    return found


def use_other_processes():
    with small_blocks():
        models = [fit(new(name), X, Y, WEIGHTS) for name in SUBJECTS]
        expected = [bits(answers(model, X[:99], Y)) for model in models]
    assert_the_pool_works()

    child = multiprocessing.get_context("fork").Process(target=old_and_new_answers, args=(models,), daemon=True)
    child.start()
    child.join(120)
    assert child.exitcode == 0

    for backend in ("multiprocessing", "loky"):
        workers = joblib.Parallel(2, backend=backend, max_nbytes=0, timeout=120)  # arrays arrive as read-only maps
        assert workers([joblib.delayed(old_and_new_answers)(models)]) == [expected], backend


def test_models_work_after_fork_and_in_joblibs_processes():
    run("-c", f"from {__name__} import use_other_processes; use_other_processes()")
