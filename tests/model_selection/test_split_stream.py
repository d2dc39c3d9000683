"""Cross-validation holds few splits at a time."""

import tracemalloc

import numpy as np
import pytest
from joblib import parallel_config
from numpy.testing import assert_array_equal

from fastml.base import BaseEstimator, RegressorMixin
from fastml.model_selection import GridSearchCV, KFold, ShuffleSplit, _split_stream, cross_val_predict, cross_validate

X = np.arange(20_000.0)[:, None]
y = X[:, 0] % 7
N_SPLITS = 80


class Mean(RegressorMixin, BaseEstimator):
    def __init__(self, shift=0):
        self.shift = shift

    def fit(self, X, y):
        self.mean_ = y.mean() + self.shift
        return self

    def predict(self, X):
        return self.mean_ + X[:, 0] / 1e5


class Uncounted:
    def split(self, X, y, groups):
        return KFold(N_SPLITS).split(X)


class Miscounted(Uncounted):
    def get_n_splits(self, X, y, groups):
        return 3


CALLS = {
    "validate": lambda cv: cross_validate(Mean(), X, y, cv=cv)["test_score"],
    "predict": lambda cv: cross_val_predict(Mean(), X, y, cv=cv),
    "search": lambda cv: GridSearchCV(Mean(), {"shift": [0, 1]}, cv=cv).fit(X, y).cv_results_["split79_test_score"],
}


@pytest.fixture(autouse=True)
def short_read_ahead(monkeypatch):
    monkeypatch.setattr(_split_stream, "_INDICES_READ_AHEAD", 2 * len(X))


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_memory_does_not_grow_with_the_splits_and_no_result_depends_on_their_count(call):
    expected = call(list(KFold(N_SPLITS).split(X)))
    for cv in (N_SPLITS, KFold(N_SPLITS).split(X)):
        tracemalloc.start()
        found = call(cv)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert_array_equal(found, expected)
        assert peak < N_SPLITS * X.nbytes / 4
    assert_array_equal(call(Uncounted()), expected)
    with parallel_config("threading", n_jobs=2):
        assert_array_equal(call(Miscounted()), expected)


def test_reports_and_indices_cover_every_split(capsys):
    search = GridSearchCV(Mean(), {"shift": [0]}, cv=KFold(5).split(X), verbose=2).fit(X, y)
    report = capsys.readouterr().out
    assert (search.n_splits_, "Fitting 5 folds" in report, "[CV 5/5]" in report) == (5, True, True)
    assert_array_equal(np.concatenate(cross_validate(Mean(), X, y, return_indices=True)["indices"]["test"]), X[:, 0])


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_streamed_test_sets_must_still_be_a_partition(n_jobs):
    folds = list(KFold(9).split(X))
    train, test = folds.pop()
    endings = [[], [(train, test)] * 2, [(train, test - len(X))], [(train, np.append(test[1:], test[1]))]]
    for cv in [ShuffleSplit(random_state=0), *(folds + ending for ending in endings)]:
        with parallel_config("threading", n_jobs=n_jobs), pytest.raises(ValueError, match="only works for partitions"):
            cross_val_predict(Mean(), X, y, cv=cv)
