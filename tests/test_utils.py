import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn import utils as theirs
from sklearn.utils.random import sample_without_replacement as their_sample

from fastml._core.data.sampling import sample_without_replacement
from fastml.utils import resample, shuffle

ROWS = np.arange(50)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"replace": False, "n_samples": 9},
        {"sample_weight": ROWS % 3, "n_samples": 80},
        {"stratify": ROWS % 4, "n_samples": 21},
        {"stratify": np.c_[ROWS % 2, ROWS % 3], "replace": False, "n_samples": 21},
    ],
)
def test_a_seed_draws_scikit_learns_rows(options):
    assert_array_equal(resample(ROWS, random_state=1, **options), theirs.resample(ROWS, random_state=1, **options))


def test_each_container_keeps_its_kind_and_gets_the_same_order():
    given = [ROWS.tolist(), pd.Series(ROWS), pl.DataFrame({"a": ROWS}), sparse.csr_array(ROWS[:, None])]
    for before, after in zip(given, shuffle(*given, random_state=0), strict=True):
        assert type(after) is type(before)
        values = after.toarray() if sparse.issparse(after) else np.asarray(after)
        assert_array_equal(values.ravel(), theirs.shuffle(ROWS, random_state=0))
    with pytest.raises(ValueError, match="stratify has 3"):
        resample(ROWS, stratify=[0, 1, 1])


@pytest.mark.parametrize("size", [0, 200, 201, 19_799, 19_800, 20_000])
def test_each_way_to_sample_gives_scikit_learns_numbers_and_leaves_the_generator_alike(size):
    first, second = np.random.RandomState(0), np.random.RandomState(0)
    assert_array_equal(sample_without_replacement(20_000, size, first), their_sample(20_000, size, random_state=second))
    assert first.rand() == second.rand()


@pytest.mark.parametrize("kind", [sparse.csr_matrix, sparse.csr_array, sparse.csc_array])
@pytest.mark.parametrize("dtype", [np.float32, np.int8, bool])
def test_large_sparse_rows_are_taken_as_scipy_takes_them(rng, kind, dtype):
    X = kind((rng.integers(1, 9, (3000, 400)) * (rng.random((3000, 400)) < rng.random((3000, 1)) ** 2)).astype(dtype))
    taken, rows = resample(X, np.arange(3000), n_samples=4000, random_state=0)
    taken.check_format()
    assert (type(taken), taken.dtype) == (type(X.tocsr()), X.dtype)
    assert (taken != X.tocsr()[rows]).nnz == 0


def test_a_subclass_of_a_sparse_matrix_keeps_its_own_state(rng):
    class Noted(sparse.csr_matrix):
        def __init__(self, *args, **kwargs):
            super().__init__(*args, **kwargs)
            self.notes = []

    first, second = (resample(Noted(rng.random((600, 300))), random_state=0) for _ in range(2))
    assert first.notes == []
    assert first.notes is not second.notes
