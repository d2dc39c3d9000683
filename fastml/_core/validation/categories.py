"""Columns of any type, their categories, and each row's position among those."""

from typing import Any

import numpy as np

from ..._kernels.common.objects import factorize_objects, mark_missing
from .arrays import as_array, as_objects, check_kind, check_shape
from .sparse import is_sparse
from .tables import exceeds_float_precision, table_columns, table_view

_TYPES_WITH_NAN = (float, np.floating, np.datetime64, np.timedelta64)
_MIN_ROWS_FOR_TABLE = 512  # fewer are found sooner by binary search


def is_nan(value: Any) -> bool:
    """Return whether a value is NaN, NaT or pandas' NA."""
    return bool(value != value) if isinstance(value, _TYPES_WITH_NAN) else type(value).__name__ in ("NAType", "NaTType")


def missing_objects(values: np.ndarray) -> np.ndarray:
    """Return whether each value in an array of objects is None, or missing as `is_nan` has it."""
    mask = np.empty_like(values, bool, order="F" if values.flags.f_contiguous else "C")
    mark_missing(values.ravel("F" if values.flags.f_contiguous else "C"), is_nan, mask.ravel("K").view(np.uint8))
    return mask


def unbox(value: Any) -> Any:
    """Return a NumPy scalar as a Python one, whose `repr` in a message does not show its type."""
    return value.item() if isinstance(value, np.generic) and value.dtype.kind not in "Mm" else value


def as_2d_array(X: Any) -> np.ndarray:
    """Return a two-dimensional array of any type. Text in a list becomes objects."""
    if is_sparse(X):
        raise TypeError("Sparse data was passed, but dense data is required. Use X.toarray().")
    array = as_array(X, "X")
    if array.ndim == 1 and hasattr(X, "to_frame"):
        raise ValueError(f"Expected a 2-dimensional container but got {type(X)} instead. Pass X.to_frame().")
    check_shape(array.shape, "X")
    if array.dtype.kind == "c":
        check_kind(array.dtype, "X")
    return array.astype(object) if array.dtype.kind in "US" and not isinstance(X, np.ndarray) else array


def _array_columns(X: Any) -> list[np.ndarray]:
    """Return the columns of an array or a list of rows.

    One float, NaN or mask makes NumPy turn all the integers into floats, so those too large for that are read again.
    """
    array = as_2d_array(X)
    columns = list(array.T)
    if (
        array.dtype.kind == "f"
        and (isinstance(X, (list, tuple)) or hasattr(X, "mask"))
        and exceeds_float_precision(array)
    ):
        for position, given in enumerate(np.asarray(X, object).T):
            if exceeds_float_precision(columns[position]) and any(
                isinstance(value, (int, np.integer)) for value in given
            ):
                columns[position] = np.where(np.isnan(columns[position]), np.nan, given)
    return columns


def raw_columns(X: Any) -> list[np.ndarray]:
    """Return each column of X as an array of its own type."""
    if (table := table_view(X)) is None:
        return _array_columns(X)
    check_shape(table.shape, "X")
    return [column.astype(object) if column.dtype.kind == "U" else column for column in table_columns(table)]


def _distinct(column: np.ndarray, label: str) -> tuple[list[Any], np.ndarray]:
    """Return the distinct values of a column of objects in order of appearance, and each row's position among them."""
    codes = np.empty(len(column), np.int64)
    try:
        return factorize_objects(column, codes), codes
    except TypeError:
        raise _mixed_types(column, label) from None


def _mixed_types(values: Any, label: str) -> TypeError:
    types = sorted({type(value).__name__ for value in values})
    return TypeError(
        f"Encoders require their input argument must be uniformly strings or numbers. Got {types} in {label}. "
        "Convert it to one type."
    )


def find_categories(column: np.ndarray, label: str) -> np.ndarray:
    """Return the distinct values in order, followed by None and NaN if they occur."""
    if column.dtype.kind == "i" and len(column) >= _MIN_ROWS_FOR_TABLE:
        least = int(column.min())
        if int(column.max()) - least <= len(column):  # counting beats hashing
            return (np.flatnonzero(np.bincount(np.subtract(column, least, dtype=np.intp))) + least).astype(column.dtype)
    if column.dtype != object:
        return np.unique(column)
    distinct = _distinct(column, label)[0]
    present = [value for value in distinct if value is not None and not is_nan(value)]
    missing = [None] * any(value is None for value in distinct) + [np.nan] * any(map(is_nan, distinct))
    try:
        return np.fromiter(sorted(present) + missing, object)
    except TypeError:
        raise _mixed_types(present, label) from None


def _look_up_integers(column: np.ndarray, categories: np.ndarray) -> np.ndarray | None:
    """Return `find_codes` of signed integers from a table of the categories' range, or None if that would be long."""
    before, after = int(categories.min()) - 1, int(categories.max()) + 1
    if after - before > len(column) or max(-before, after) > 2**62:
        return None
    codes = np.full(after - before + 1, -1)
    codes[categories.astype(np.int64) - before] = np.arange(len(categories))
    return codes.take(column.astype(np.int64, copy=False).clip(before, after) - before)


def find_codes(column: np.ndarray, categories: np.ndarray, label: str) -> np.ndarray:
    """Return each value's position in `categories`, or -1. None and NaN match each other if only one is a category."""
    kinds = column.dtype.kind + categories.dtype.kind
    if (
        kinds == "ii"
        and len(column) >= _MIN_ROWS_FOR_TABLE
        and (found := _look_up_integers(column, categories)) is not None
    ):
        return found
    if (
        kinds in ("if", "fi", "uf", "fu", "iu", "ui")
        and exceeds_float_precision(column)
        and exceeds_float_precision(categories)
    ):
        column, categories = column.astype(object), categories.astype(object)  # NumPy would compare them as floats
    elif set(kinds) <= set("biuf") or kinds in ("UU", "SS", "MM", "mm"):
        order = np.argsort(categories)
        codes = order[np.searchsorted(categories[order], column).clip(max=len(order) - 1)]
        found = categories[codes]
        return np.where((found == column) | ((found != found) & (column != column)), codes, -1)

    positions = {"nan" if is_nan(value) else (value,): code for code, value in enumerate(categories)}
    nan_code = positions.get("nan", positions.get((None,), -1))
    distinct, codes = _distinct(column if column.dtype == object else as_objects(column), label)
    known = [
        nan_code if is_nan(value) else positions.get((value,), nan_code if value is None else -1) for value in distinct
    ]
    return np.array(known, np.int64).take(codes)


def find_values(column: np.ndarray, label: str) -> np.ndarray:
    """Return `find_categories` of a column, with an error message that does not speak of encoders."""
    try:
        return find_categories(column, label)
    except TypeError:
        types = sorted({type(value).__name__ for value in column if value is not None and not is_nan(value)})
        raise TypeError(
            f"{label} must hold only text or only numbers, but has {types}. Convert it to one type."
        ) from None


def factorize(column: np.ndarray, label: str) -> np.ndarray:
    """Return each value's position among the column's own distinct values."""
    return find_codes(column, find_values(column, label), label)
