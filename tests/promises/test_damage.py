"""Malformed input and damaged models give an answer or an exception, and never a crash or a read out of bounds.

A damaged array ends where readable memory does, so reading past it kills the process; `pytest -s` then shows which
it was. A build with AddressSanitizer sees the other stray reads.
"""

import copy
import ctypes
import itertools
import mmap
import operator
import warnings

import numpy as np
import pytest
from scipy import sparse

from fastml import metrics, model_selection, preprocessing, tree
from fastml.base import BaseEstimator
from tests.promises.subjects import (
    SUBJECTS,
    answers,
    bits,
    counts,
    fit,
    input_for,
    new,
    questions,
    takes_documents,
    takes_only_labels,
    takes_sparse,
)

X, Y, WEIGHTS = counts(40)
SPARSE_SUBJECTS = [name for name, model in SUBJECTS.items() if takes_sparse(model)]
LIBC = ctypes.CDLL(None)


def fenced(array):
    """A copy that is followed by a page that cannot be read."""
    if array.dtype == object:
        return array.copy()
    size = (array.nbytes // mmap.PAGESIZE + 1) * mmap.PAGESIZE
    memory = np.frombuffer(mmap.mmap(-1, size + mmap.PAGESIZE), np.uint8)
    assert LIBC.mprotect(ctypes.c_void_p(memory.ctypes.data + size), ctypes.c_size_t(mmap.PAGESIZE), 0) == 0
    result = np.ndarray(array.shape, array.dtype, memory, size - array.nbytes)
    result[...] = array
    return result


def damaged_arrays(array):
    yield "empty", array[:0]
    yield "short", array[:-1]
    yield "one row", array[:1]
    yield "long", np.concatenate([array] * 9)
    yield "with one more axis", array[..., None]
    yield "reversed", array[::-1]
    if array.ndim > 1:
        yield "narrow", array[..., :-1]
        yield "wide", np.concatenate([array] * 9, axis=-1)
        yield "transposed", array.T
        yield "flat", array.ravel()
    if array.dtype.kind in "biuf":
        with np.errstate(invalid="ignore", over="ignore"):
            retyped = [array.astype(dtype) for dtype in ("i1", "i4", "f4", ">f8", object) if dtype != array.dtype]
        yield from ((f"as {other.dtype}", other) for other in retyped)
    if array.dtype.kind in "if" and array.size:
        extremes = [np.nan, np.inf, 1e30] if array.dtype.kind == "f" else [np.iinfo(array.dtype).max, 1000]
        for value in [0, -7, *extremes]:
            yield f"all {value}", np.full_like(array, value)
            for position in (0, array.size // 2) if array.dtype.kind == "i" else ():
                changed = array.copy()
                changed.flat[position] = value
                yield f"{value} at {position}", changed


def damaged(value, loaded):
    """Copies of a value, each with a fault in one part, as pairs of a description and a function that makes it."""
    if isinstance(value, np.ndarray) and value.ndim:
        yield from ((fault, lambda array=array: fenced(array)) for fault, array in damaged_arrays(value))
    elif isinstance(value, (bool, np.bool_)):
        yield "negated", lambda: not value
    elif isinstance(value, (int, np.integer)):
        yield from ((f"= {other}", lambda other=other: other) for other in (-1, 0, value - 1, value + 50))
    elif isinstance(value, float):
        yield "= NaN", lambda: np.nan
    elif isinstance(value, (list, tuple)) and value:
        yield "short", lambda: value[:-1]
        yield "long", lambda: value * 2
        for fault, make in damaged(value[-1], loaded):
            yield f"[-1] {fault}", lambda make=make: type(value)([*value[:-1], make()])
    elif isinstance(value, dict):
        for key in list(value)[-1:] if len(value) > 40 else value.keys() - {"cv_results_"}:  # one term of a vocabulary
            for fault, make in damaged(value[key], loaded):
                yield f"{key} {fault}", lambda key=key, make=make: value | {key: make()}
    elif isinstance(value, (BaseEstimator, tree._tree.Tree)) or sparse.issparse(value):
        for fault, make in damaged(vars(value), loaded):
            yield fault, lambda make=make: with_attributes(value, make(), loaded)


def with_attributes(original, attributes, loaded):
    result = object.__new__(type(original))
    vars(result).update(attributes)
    return copy.copy(result) if loaded else result  # a copy goes through __getstate__ and __setstate__


def uses(model, rows):
    """Every call that reads fitted state."""
    given = input_for(model, rows, Y)
    calls = [lambda model, name=name: getattr(model, name)(given.copy()) for name in questions(model)]
    if hasattr(model, "inverse_transform"):
        transformed = model.transform(given)
        calls.append(lambda model: model.inverse_transform(transformed.copy()))
    if hasattr(model, "tree_"):
        calls += [tree.export_text, lambda model: model.feature_importances_, lambda model: model.get_depth()]
    if hasattr(model, "kneighbors"):
        calls.append(lambda model: model.kneighbors_graph())
    if hasattr(model, "partial_fit"):
        calls.append(lambda model: fit(model, rows, Y, method="partial_fit"))
    if getattr(model, "warm_start", False):
        calls.append(lambda model: fit(model, rows, Y))
    return calls


def is_refused(call, *arguments):
    try:
        with warnings.catch_warnings(action="ignore"):
            call(*arguments)
    except (ValueError, TypeError, LookupError, AttributeError, ArithmeticError):
        return True
    return False


def is_refused_at_any_point(make, calls):
    made = []
    return is_refused(lambda: made.append(make())) or sum(is_refused(call, made[0]) for call in calls) > 0


def assert_survives_damage(model, rows):
    calls, before = uses(model, rows), bits(answers(model, rows, Y))
    n_refused = 0
    checks_on_loading = type(model)._restore is not BaseEstimator._restore  # or else loading is just editing
    for loaded in {False, checks_on_loading}:
        for fault, make in damaged(model, loaded):
            print("loaded with" if loaded else "edited to", fault, flush=True)
            n_refused += is_refused_at_any_point(make, calls)
    assert n_refused or not calls
    assert bits(answers(model, rows, Y)) == before


@pytest.mark.parametrize("name", SUBJECTS)
def test_a_damaged_model_never_crashes(name):
    assert_survives_damage(fit(new(name), X, Y, WEIGHTS), X)


@pytest.mark.parametrize("name", SPARSE_SUBJECTS)
def test_a_damaged_model_of_sparse_rows_never_crashes(name):
    rows = sparse.csr_array(X)
    model = fit(new(name), rows, Y, WEIGHTS)
    assert_survives_damage(model.sparsify() if name == "Perceptron" else model, rows)


@pytest.mark.parametrize("name", SUBJECTS)
def test_overwriting_the_rows_after_a_fit_never_crashes(name):
    """A model that keeps the rows may answer differently. Any other must not notice."""
    edits = [(np.array, lambda rows: rows, value) for value in (np.nan, np.inf, -1e300)]
    for part, value in itertools.product(("indices", "indptr"), (-(2**31), 2**31 - 1)):
        edits += [(sparse.csr_array, operator.attrgetter(part), value)] * (name in SPARSE_SUBJECTS)
    for hold, part_of, value in edits:
        rows, clean = hold(X), hold(X)
        model = fit(new(name), rows, Y)
        calls, before = uses(model, X) + uses(model, clean), bits(answers(model, clean, Y))
        part_of(rows)[1::2] = value
        assert hasattr(model, "kneighbors") or bits(answers(model, clean, Y)) == before
        for call in calls:
            is_refused(call, model)


def changed(array, position, value):
    array = array.copy()
    array[position] = value
    return fenced(array)


def malformed_matrices():
    def broken(layout, part, change):
        matrix = sparse.csr_array(X).asformat(layout)
        setattr(matrix, part, change(getattr(matrix, part)))
        return matrix

    def short(array):
        return fenced(array[:1])

    for layout in ("csr", "csc", "bsr"):
        for part in ("indices", "indptr"):
            for position, value in ((1, -1), (1, 2**31 - 1), (-1, 1000), (0, -(2**31))):
                fault = f"{layout} with {part}[{position}] = {value}"
                yield fault, broken(layout, part, lambda array: changed(array, position, value))  # noqa: B023
            yield f"{layout} with NaN in {part}", broken(layout, part, lambda array: array * np.nan)
            yield f"{layout} with {part} that wrap", broken(layout, part, lambda array: array + np.int64(2**32))
        for part in ("indices", "indptr", "data"):
            yield f"{layout} with short {part}", broken(layout, part, short)
            yield f"{layout} with an axis more in {part}", broken(layout, part, lambda array: array[..., None][..., :0])
    for part in ("row", "col"):
        for value in (-1, 2**31 - 1):
            yield f"coo with {part} {value}", broken("coo", part, lambda array: changed(array, 1, value))  # noqa: B023
        yield f"coo with short {part}", broken("coo", part, short)
    yield "coo with short data", broken("coo", "data", short)
    yield "dia with short data", broken("dia", "data", short)
    yield "dia with short offsets", broken("dia", "offsets", short)
    yield "lil with short rows", broken("lil", "rows", short)
    yield "lil with short data", broken("lil", "data", short)
    yield "lil with a far column", broken("lil", "rows", lambda rows: changed(rows, 0, [2**30] * len(rows[0])))
    yield "lil with too many values", broken("lil", "data", lambda data: changed(data, -1, [1.0] * 100_000))


MALFORMED = dict(malformed_matrices())
FUNCTIONS = {
    "pairwise_distances": lambda rows: metrics.pairwise_distances(X, rows),
    "cosine_similarity": metrics.pairwise.cosine_similarity,
    "silhouette_score": lambda rows: metrics.silhouette_score(rows, Y),
    "sampled silhouette_score": lambda rows: metrics.silhouette_score(rows, Y, sample_size=30, random_state=0),
    "normalize": preprocessing.normalize,
    "train_test_split": model_selection.train_test_split,
    "cross_val_score": lambda rows: model_selection.cross_val_score(new("Ridge"), rows, Y, error_score="raise"),
    "cross_val_predict": lambda rows: model_selection.cross_val_predict(new("Ridge"), rows, Y),
    "sparse targets": lambda rows: new("KNeighborsRegressor").fit(X, rows),
    "accuracy_score": lambda rows: metrics.accuracy_score(rows, rows),
}


def assert_refuses_malformed_matrices(call):
    for fault, matrix in MALFORMED.items():
        print(fault, flush=True)
        with pytest.raises((ValueError, TypeError), match=r"malformed|dense data is required"):
            call(matrix)


READERS_OF_X = [
    name
    for name, model in SUBJECTS.items()
    if not (takes_only_labels(model) or takes_documents(model) or "Dummy" in name)
]


@pytest.mark.parametrize("name", READERS_OF_X)
def test_estimators_refuse_malformed_sparse_matrices(name):
    assert_refuses_malformed_matrices(lambda rows: fit(new(name), rows, Y))
    model = fit(new(name), X, Y)
    for question in questions(model):
        assert_refuses_malformed_matrices(getattr(model, question))


@pytest.mark.parametrize("name", FUNCTIONS)
def test_functions_refuse_malformed_sparse_matrices(name):
    assert_refuses_malformed_matrices(FUNCTIONS[name])
