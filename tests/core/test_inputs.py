import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from fastml._core.validation.arrays import BlockReader, check_matrix, check_weights, float_block
from tests.promises.blocks import helpers_invited

CLEAN = np.array([[1.0, 0, 3], [0, 5, 6]])
COLUMNS = {"a": [1, 0], "b": [0.0, 5.0], "c": [3, 6]}
HELD_AS = {
    "lists": CLEAN.tolist(),
    "text": CLEAN.astype(str),
    "objects": CLEAN.astype(object),
    "uint8": CLEAN.astype(np.uint8),
    "float16": CLEAN.astype(np.float16),
    "big-endian": CLEAN.astype(">f8"),
    "unaligned": np.frombuffer(b"." + CLEAN.tobytes(), offset=1).reshape(2, 3),
    "nothing masked": np.ma.masked_array(CLEAN, False),
    "pandas": pd.DataFrame(COLUMNS),
    "pandas, nullable": pd.DataFrame(COLUMNS).convert_dtypes(),
    "pandas, on Arrow": pd.DataFrame(COLUMNS).convert_dtypes(dtype_backend="pyarrow"),
    "pandas, categorical": pd.DataFrame(COLUMNS).astype("category"),
    "pandas, with bool": pd.DataFrame(COLUMNS).astype({"a": bool}),
    "polars": pl.DataFrame(COLUMNS),
    "polars, decimal": pl.DataFrame(COLUMNS).cast(pl.Decimal(5, 1)),
    "Arrow": pa.table(COLUMNS),
    **{name: sparse.csr_array(CLEAN).asformat(name) for name in ("csr", "csc", "coo", "lil", "dok", "dia", "bsr")},
    "unsorted duplicates": sparse.csr_matrix(([3, 1, 2, 6, 3], [2, 0, 1, 2, 1], [0, 2, 5])),
}


@pytest.mark.parametrize("form", HELD_AS)
def test_however_it_is_held_the_numbers_are_the_same(form):
    X = check_matrix(HELD_AS[form])
    assert X.dtype == np.float64
    if sparse.issparse(HELD_AS[form]):
        assert_array_equal(X.indices, [0, 2, 1, 2])
        X = X.toarray()
    assert X.flags.aligned
    assert_array_equal(X, CLEAN)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_floats_are_not_copied(dtype):
    X = np.ones((6, 4), dtype)
    for held in (X, X.T, X[::-2, 1::2], pd.DataFrame(X, copy=False)):
        assert np.shares_memory(check_matrix(held), X)
    rows = sparse.csr_matrix(X)
    assert np.shares_memory(check_matrix(rows).data, rows.data)


def test_the_users_sparse_matrix_is_left_alone():
    X = sparse.csr_matrix(([3.0, 1, 2], [2, 0, 2], [0, 3]))
    assert check_matrix(X).data.tolist() == [1, 5]
    assert (X.data.tolist(), X.indices.tolist()) == ([3, 1, 2], [2, 0, 2])


def test_boolean_duplicates_stay_true():
    for X in (sparse.coo_matrix(([True] * 2, ([0, 0], [0, 0]))), sparse.csr_matrix(([True] * 2, [0, 0], [0, 2]))):
        assert check_matrix(X).data.tolist() == [1]


def test_a_sparse_frame_stays_sparse():
    X = check_matrix(pd.DataFrame(CLEAN).astype(pd.SparseDtype(float, 0)))
    assert_array_equal(X.toarray(), CLEAN)


def test_narrow_duplicates_do_not_wrap_around():
    X = sparse.coo_matrix((np.array([200, 200], np.uint8), ([0, 0], [0, 0])))
    assert check_matrix(X)[0, 0] == 400


@pytest.mark.parametrize(
    ("X", "message"),
    [
        ([[1, 2], [3, np.nan]], "contains NaN. The first is at row 1, column 1"),
        ([[1, None]], "contains NaN. The first is at row 0, column 1"),
        (np.ma.masked_equal([[1, 2]], 2), "contains NaN. The first is at row 0, column 1"),
        (sparse.csc_matrix([[0, 0], [0, 0], [0, -np.inf]]), "contains infinity.* row 2, column 1"),
        (pd.DataFrame({"a": [1, 2], "b": pd.array([True, None])}), "NaN.* row 1, column 'b'"),
        (pl.DataFrame({"a": [1, None]}), "NaN.* row 1, column 'a'"),
        (pd.DataFrame({"a": [1, 2], "city": ["3", "Oslo"]}), "'Oslo' at row 1, column 'city'"),
        (pl.DataFrame({"city": ["Oslo"]}), "'Oslo' at row 0, column 'city'"),
        ([[1, "two"]], "'two' at row 0, column 1"),
        (pd.DataFrame({"when": pd.to_datetime(["2020-01-01"])}), "Column 'when' of X has dtype datetime"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), "repeats a column name"),
        (pl.LazyFrame({"a": [1]}), "Collect it"),
        ([[np.datetime64("2020"), 1.0]], "holds dates"),
        (pl.DataFrame({"vector": np.eye(2)}), "Column 'vector' holds arrays"),
        ([[1j]], "Complex data"),
        ([[1, 2], [3]], "same length"),
        ([1, 2], "Reshape your data"),
        (pd.Series([1, 2]), "Reshape your data"),
        (None, "scalar"),
        (np.ones((2, 2, 2)), "dim 3"),
        (np.ones((0, 2)), "0 sample"),
        (np.ones((2, 0)), "0 feature"),
    ],
)
def test_a_refusal_names_the_cause(X, message):
    with pytest.raises((ValueError, TypeError), match=message):
        check_matrix(X)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("order", "CF")
def test_a_bad_value_is_found_wherever_it_lies(dtype, order):
    X = np.zeros((7, 23), dtype, order)
    for position in np.ndindex(X.shape):
        X[position] = np.inf
        with pytest.raises(ValueError, match=f"row {position[0]}, column {position[1]}\\."):
            check_matrix(X, finite="allow-nan")
        X[position] = 0


def test_the_first_bad_row_is_named_across_blocks():
    X = np.zeros((700_000, 10), np.float32)
    X[[300_000, 650_000], 4] = np.nan
    with pytest.raises(ValueError, match="row 300000, column 4"):
        check_matrix(X, n_jobs=4)
    assert check_matrix(X, finite="allow-nan") is X


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ([1], "expected"),
        ([[1], [1]], "must be 1D array or scalar"),
        ([1, -1], "Negative"),
        ([0, 0], "non-zero"),
        ([1, np.nan], "NaN"),
    ],
)
def test_bad_weights(weights, message):
    with pytest.raises(ValueError, match=message):
        check_weights(weights, 2)


@pytest.mark.parametrize("index_type", [np.int32, np.int64])
@pytest.mark.parametrize("crowding", [1, 4, 30])
def test_unsorted_sparse_rows_come_out_sorted_and_summed(rng, crowding, index_type):
    lengths, width = rng.choice([0, 1, 16, 17, 200, 3000], 150), np.iinfo(index_type).max // 2
    features = (rng.random(lengths.sum()) ** crowding * (width - 1)).astype(index_type)
    X = sparse.csr_array(
        (rng.integers(1, 99, len(features)).astype(float), features, np.r_[0, lengths.cumsum()].astype(index_type)),
        (150, width),
    )
    found, expected = check_matrix(X), X.copy()
    expected.sum_duplicates()
    np.testing.assert_equal(*([part.indptr, part.indices, part.data] for part in (found, expected)))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_an_unpickled_array_is_not_copied(dtype):
    X = pickle.loads(pickle.dumps(np.ones((9, 3), dtype)))  # whose dtype equals NumPy's own, but is another object
    assert np.shares_memory(float_block(X, slice(2, 5)), X)


@pytest.mark.parametrize("order", "CF")
def test_a_block_reader_gives_each_thread_its_own_rows(order):
    X = np.arange(600, dtype=np.int16).reshape(200, 3).copy(order)
    read = BlockReader(X)
    for rows in (slice(0, 5), slice(5, 10), slice(5, 10), slice(5, 7), slice(0, 150), slice(150, 200)):
        block = read(rows)
        with ThreadPoolExecutor(1) as other:
            assert_array_equal(other.submit(read, slice(1, 4)).result(), X[1:4])
        assert_array_equal(block, X[rows].astype(float), strict=True)


@pytest.mark.parametrize("arrange", [np.asarray, np.asfortranarray, lambda X: X[::-2, ::3], lambda X: X[:, :1]])
def test_a_large_conversion_keeps_values_and_order(rng, arrange):
    X = arrange(rng.integers(-99, 99, (300_000, 6)))
    converted, expected = check_matrix(X), X.astype(float)
    assert_array_equal(converted, expected, strict=True)
    assert converted.strides == expected.strides


def test_one_job_converts_on_the_calling_thread():
    with helpers_invited() as invited:
        check_matrix(np.ones((300_000, 6), int), n_jobs=1)
    assert set(invited) == {0}
