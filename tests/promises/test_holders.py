"""The same answer however the data is held."""

import functools
import pickle
import tempfile

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from fastml import clone
from fastml.linear_model import Perceptron, SGDClassifier, SGDRegressor
from tests.promises.subjects import (
    SUBJECTS,
    answers,
    arrays_in,
    bits,
    counts,
    fit,
    input_for,
    new,
    questions,
    takes_documents,
    takes_labels,
    takes_only_labels,
    takes_sparse,
    takes_weights,
)


def read_only(values):
    values = values.copy()
    values.flags.writeable = False
    return values


def mapped(values):
    with tempfile.TemporaryFile() as file:
        values.tofile(file)
        return np.memmap(file, values.dtype, "r", shape=values.shape)


def columns_of(values):
    return {f"x{position}": column for position, column in enumerate(values.T)}


def in_pandas(values):
    index = np.arange(len(values))[::-1]  # rows are matched by position
    return pd.Series(values, index) if values.ndim == 1 else pd.DataFrame(columns_of(values), index)


def in_polars(values):
    return pl.Series(values) if values.ndim == 1 else pl.DataFrame(columns_of(values))


def in_arrow(values, convert=pa.array):
    if values.ndim == 1:
        return convert(values)
    return pa.table({name: convert(column) for name, column in columns_of(values).items()})


def in_chunks(column):
    return pa.chunked_array([column[:1], column[:7], column[7:]])[1:]


def backwards_categories(values):
    return in_pandas(values).astype(pd.CategoricalDtype(np.arange(9.0)[::-1]))


def long_indices(values, layout):
    matrix = sparse.csr_array(values).asformat(layout)
    matrix.indices, matrix.indptr = matrix.indices.astype(np.int64), matrix.indptr.astype(np.int64)
    return matrix


def untidy(values, kind, shares):
    """With falling indices, and each value stored in several parts."""
    tidy = kind(values)
    lines = np.repeat(np.arange(len(tidy.indptr) - 1), np.diff(tidy.indptr))
    order = np.lexsort((-tidy.indices, lines))
    data, indices = np.outer(tidy.data[order], shares).ravel(), tidy.indices[order].repeat(len(shares))
    return kind((data, indices, tidy.indptr * len(shares)), tidy.shape)


def stored_zeros(values):
    matrix = sparse.csr_array(values + 1)
    matrix.data -= 1
    return matrix


def read_only_csr(values):
    matrix = untidy(values, sparse.csr_array, [1])
    matrix.data, matrix.indices, matrix.indptr = map(read_only, (matrix.data, matrix.indices, matrix.indptr))
    return matrix


DENSE = {
    "lists": np.ndarray.tolist,
    "lists of integers": lambda values: values.astype(int).tolist(),
    **{
        np.dtype(kind).name: functools.partial(np.array, dtype=kind)
        for kind in (bool, np.int8, np.uint8, np.int32, np.int64, np.uint64, np.float16, np.float32, np.longdouble)
    },
    "objects": lambda values: values.astype(object),
    "Fortran order": np.asfortranarray,
    "negative strides": lambda values: np.flip(np.flip(values).copy()),
    "every other value": lambda values: values.repeat(2, axis=-1)[..., ::2],
    "unaligned": lambda values: np.frombuffer(bytearray(b"." + values.tobytes()), offset=1).reshape(values.shape),
    "big-endian": lambda values: values.astype(">f8"),
    "big-endian float32": lambda values: values.astype(">f4"),
    "big-endian integers": lambda values: values.astype(">i4"),
    "read-only": read_only,
    "memory-mapped": mapped,
    "nothing masked": lambda values: np.ma.masked_array(values, False, copy=True),
    "pandas": in_pandas,
    "pandas, nullable": lambda values: in_pandas(values).astype("Int64"),
    "pandas, nullable floats": lambda values: in_pandas(values).astype("Float64"),
    "pandas, nullable bool": lambda values: in_pandas(values).astype("boolean"),
    "pandas, categorical": backwards_categories,
    "pandas, on Arrow": lambda values: in_pandas(values).astype("double[pyarrow]"),
    "polars": in_polars,
    "polars, integers": lambda values: in_polars(values.astype(np.int32)),
    "Arrow": in_arrow,
    "Arrow, a batch": lambda values: in_arrow(values) if values.ndim == 1 else in_arrow(values).to_batches()[0],
    "Arrow, in chunks": lambda values: in_arrow(values, in_chunks),
    "Arrow, dictionary": lambda values: in_arrow(values, lambda column: pa.array(column).dictionary_encode()),
}
SPARSE = {
    **{
        layout: lambda values, layout=layout: sparse.csr_array(values).asformat(layout)
        for layout in ("csr", "csc", "coo", "lil", "dok", "dia", "bsr")
    },
    "csr_matrix": sparse.csr_matrix,
    "csr of integers": lambda values: sparse.csr_array(values.astype(np.uint8)),
    "csr of bool": lambda values: sparse.csr_array(values.astype(bool)),
    "csr with 64-bit indices": lambda values: long_indices(values, "csr"),
    "csc with 64-bit indices": lambda values: long_indices(values, "csc"),
    "csr, unsorted": lambda values: untidy(values, sparse.csr_array, [1]),
    "csc, unsorted": lambda values: untidy(values, sparse.csc_array, [1]),
    "csr with duplicates": lambda values: untidy(values, sparse.csr_array, [2, -1]),
    "csc with duplicates": lambda values: untidy(values, sparse.csc_array, [2, -1]),
    "coo with duplicates": lambda values: untidy(values, sparse.csr_array, [2, -1]).tocoo(),
    "csr with stored zeros": stored_zeros,
    "csr, read-only": read_only_csr,
}

TEXT = {
    "tuple": tuple,
    "generator": lambda texts: (text for text in texts),
    "values of a dict": lambda texts: dict(enumerate(texts)).values(),
    "bytes": lambda texts: [text.encode() for text in texts],
    "NumPy's strings": lambda texts: list(np.array(texts)),
    "array": np.array,
    "array of bytes": lambda texts: np.char.encode(texts, "utf-8"),
    "array of objects": lambda texts: np.array(texts, object),
    "memory-mapped": lambda texts: mapped(np.array(texts)),
    **{
        f"pandas, {dtype}": lambda texts, dtype=dtype: in_pandas(np.array(texts)).astype(dtype)
        for dtype in ("object", "string[python]", "string[pyarrow]", "category")
    },
    "pandas, an index": pd.Index,
    "polars": pl.Series,
    "polars, categorical": lambda texts: pl.Series(texts, dtype=pl.Categorical),
    "Arrow": pa.array,
    "Arrow, in chunks": in_chunks,
    "Arrow, dictionary": lambda texts: pa.array(texts).dictionary_encode(),
    "Arrow, binary": lambda texts: pa.array(texts).cast(pa.large_binary()),
}
READERS_OF_TEXT = [name for name, model in SUBJECTS.items() if takes_documents(model)]
READERS_OF_NUMBERS = [name for name in SUBJECTS if name not in READERS_OF_TEXT]

DECLARING_CATEGORIES = {"bool", "pandas, nullable bool", "pandas, categorical", "Arrow, dictionary"}


def data_for(holder):
    return counts(48, top=2 if "bool" in holder else 4)


def made(name, holder):
    model = new(name)
    if holder in SPARSE and isinstance(model, (SGDClassifier, SGDRegressor, Perceptron)):
        # As in scikit-learn, sparse rows damp the intercept's steps and defer an L1 penalty.
        model.set_params(fit_intercept=False, penalty="l2")
    if getattr(model, "categorical_features", None) == "from_dtype" and holder in DECLARING_CATEGORIES:
        model.set_params(categorical_features=None)
    return model


def stored(held):
    """What a change to the holder would show in."""
    if sparse.issparse(held) and held.format in ("csr", "csc", "coo"):
        return bits([held.data, *(held.coords if held.format == "coo" else (held.indices, held.indptr))])
    return bits(held) if sparse.issparse(held) else pickle.dumps(np.asarray(held).tolist())


def assert_same_numbers(found, expected, tolerance):
    for own, other in zip(arrays_in(found), arrays_in(expected), strict=True):
        assert own.shape == other.shape
        assert_allclose(own.astype(float), other.astype(float), rtol=tolerance, atol=tolerance)


def check_holder(name, clean_answers, holder):
    X, y, weights = data_for(holder)
    hold = (DENSE | SPARSE)[holder]
    held = [hold(X.copy()), *((y, weights) if holder in SPARSE else map(hold, (y.copy(), weights.copy())))]
    before = list(map(stored, held))
    model = made(name, holder)
    key = repr(model), X.max()
    if key not in clean_answers:
        clean_answers[key] = answers(fit(clone(model), X, y, weights), X, y)
    found = answers(fit(model, *held), *held[:2])
    assert list(map(stored, held)) == before, "the input was modified"
    assert_same_numbers(found, clean_answers[key], 1e-5 if "float32" in holder else 1e-9 if holder in SPARSE else 1e-12)


def assert_for_every(holders, check):
    failures = []
    for holder in holders:
        try:
            check(holder)
        except Exception as error:
            failures.append(f"{holder}: {error!r:.300}")
    assert not failures, "\n".join(failures)


@pytest.mark.parametrize("name", READERS_OF_TEXT)
def test_every_holder_of_text_gives_the_answer_of_a_list(name):
    texts = input_for(new(name), counts(48)[0])
    expected = bits(new(name).fit_transform(texts))

    def check(holder):
        assert bits(new(name).fit(TEXT[holder](texts)).transform(TEXT[holder](texts))) == expected

    assert_for_every(TEXT, check)


@pytest.mark.parametrize("name", READERS_OF_NUMBERS)
def test_every_dense_holder_gives_the_answer_of_a_clean_array(name):
    assert_for_every(DENSE, functools.partial(check_holder, name, {}))


@pytest.mark.filterwarnings("ignore::scipy.sparse.SparseEfficiencyWarning")
@pytest.mark.parametrize("name", [name for name in READERS_OF_NUMBERS if not takes_only_labels(SUBJECTS[name])])
def test_every_sparse_holder_gives_the_dense_answer_or_all_are_refused(name):
    def check_refused(holder):
        X, y, _ = data_for(holder)
        with pytest.raises((TypeError, ValueError), match=r"(?i)sparse"):
            answers(fit(new(name), SPARSE[holder](X), y), SPARSE[holder](X), y)

    assert_for_every(
        SPARSE, functools.partial(check_holder, name, {}) if takes_sparse(SUBJECTS[name]) else check_refused
    )


def masked(values):
    """An ordinary value lies under the mask."""
    return np.ma.masked_array(values, np.arange(values.size).reshape(values.shape) == 2)


def nullable(values):
    array = masked(values)
    if array.ndim == 1:
        return pd.Series(pd.arrays.FloatingArray(array.data, array.mask))
    columns = columns_of(array).items()
    return pd.DataFrame({name: pd.arrays.FloatingArray(column.data, column.mask) for name, column in columns})


def with_nulls(values):
    return in_arrow(masked(values), lambda column: pa.array(column.data, mask=column.mask))


GAPS = {
    "masked": masked,
    "masked integers": lambda values: masked(values.astype(int)),
    "a list of masked rows": lambda values: list(masked(values)),
    "pandas": nullable,
    "Arrow": with_nulls,
    "polars": lambda values: pl.from_arrow(with_nulls(values)),
}


def outcome(call, *arguments):
    try:
        return [array.astype(float) for array in arrays_in(call(*arguments))]
    except ValueError:
        return None


@pytest.mark.filterwarnings("ignore:X (has|does not have valid) feature names")
@pytest.mark.parametrize("name", READERS_OF_NUMBERS)
def test_a_masked_value_counts_as_nan(name):
    X, y, weights = counts(48)
    model = fit(new(name), X, y, weights)
    roles = {"X": (X, lambda X: answers(fit(new(name), X, y, weights), X, y))}
    for question in questions(model):
        roles[question] = (y if takes_only_labels(model) else X, getattr(model, question))
    if takes_labels(model):
        roles["y"] = (y, lambda y: answers(fit(new(name), X, y, weights), X, y))
    if takes_weights(model):
        roles["sample_weight"] = (weights, lambda weights: answers(fit(new(name), X, y, weights), X, y))

    with_nan = {role: outcome(call, masked(values).filled(np.nan)) for role, (values, call) in roles.items()}

    def check(case):
        (values, call), expected = roles[case[0]], with_nan[case[0]]
        found = outcome(call, GAPS[case[1]](values))
        assert (found is None) == (expected is None)
        assert_same_numbers(found or [], expected or [], 1e-12)

    assert_for_every([(role, gap) for role in roles for gap in GAPS], check)


@pytest.mark.parametrize("name", ["MixedNB", "DecisionTreeClassifier, categories"])
@pytest.mark.parametrize("gap", [None, pd.NA, pd.NaT])
def test_every_kind_of_gap_in_a_list_of_text_counts_as_nan(name, gap):
    def answers_with(gap):
        rows, y = [["a"], ["b"], [gap], ["a"], [gap]], [0, 1, 2, 0, 1]
        return bits(answers(fit(new(name), rows, y), rows, y))

    assert answers_with(gap) == answers_with(np.nan)
