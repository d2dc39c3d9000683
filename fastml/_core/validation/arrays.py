"""Conversion of users' input to checked arrays.

Messages keep the phrases that scikit-learn's estimator checks look for.
"""

import datetime
import threading
from collections.abc import Callable
from typing import Any, Literal, TypeVar

import numpy as np

from ..._kernels.common.dense import all_finite
from ..data.sparse_copies import to_csr
from ..parallel.blocks import map_blocks, spans
from .errors import row_error
from .sparse import Ordered, SparseMatrix, canonical_compressed, is_sparse, row_block, row_spans
from .table_libraries import TableView
from .tables import (
    as_series,
    common_number_type,
    is_sparse_frame,
    plain_values,
    refuse_lazy,
    series_values,
    table_columns,
    table_view,
)

Matrix = np.ndarray | SparseMatrix  # checked rows: a two-dimensional array, or a CSR matrix of float32 or float64
SameMatrix = TypeVar("SameMatrix", np.ndarray, SparseMatrix, Matrix)  # dense for dense, and sparse for sparse
Finite = bool | Literal["allow-nan"]

FLOAT32, FLOAT64 = np.dtype(np.float32), np.dtype(np.float64)
_CONVERTED_VALUES_PER_BLOCK = 1 << 18
_VALUES_PER_BLOCK = 1 << 21
_CHECKED_VALUES = 1 << 18  # the fewest that repay a block of their own
_TIME_TYPES = (np.datetime64, np.timedelta64, datetime.date, datetime.time, datetime.timedelta)


def check_matrix(
    X: Any,
    name: str = "X",
    *,
    sparse: bool = True,
    finite: Finite = True,
    compact: bool = False,
    convert: bool = True,
    ordered: Ordered = True,
    n_jobs: int | None = None,
) -> Matrix:
    """Return rows of numbers as a float array in any memory order, or as a canonical CSR matrix.

    float32 and float64 arrays are not copied. Other types become float64, or with `compact` float32 if that is exact.
    `finite` refuses NaN and infinity, or with "allow-nan" only infinity.
    Without `convert`, an array of numbers keeps its type, and the caller reads it through `float_block`.
    Without `ordered`, sparse indices are not sorted nor their duplicates summed, which suits work that is linear in X.
    With "if-duplicates", they are sorted only if there are duplicates to sum.
    """
    columns = None
    if type(X) is np.ndarray and suits_kernels(X):
        check_shape(X.shape, name)
    elif is_sparse(X) or (sparse and is_sparse_frame(X)):
        if not is_sparse(X):
            X, columns = X.sparse.to_coo(), X.columns
        if not sparse:
            raise TypeError(f"Sparse data was passed for {name}, but dense data is required. Use {name}.toarray().")
        check_shape(X.shape, name)
        check_kind(X.dtype, name)
        X = to_csr(canonical_compressed(X, name, float_type(X.dtype, compact), ordered), n_jobs)
    elif (table := table_view(X, name)) is not None:
        check_shape(table.shape, name)
        X, columns = _table_to_floats(table, name, compact, convert), table.names() if finite else None
    else:
        X = as_array(X, name)
        check_shape(X.shape, name)
        if X.dtype.kind in "biu" and convert:
            X = _converted(X, float_type(X.dtype, compact), n_jobs)
        elif X.dtype.kind not in "biuf" or convert:
            X = to_floats(X, name, compact)
    if finite:
        check_finite(X, name, finite == "allow-nan", columns, n_jobs)
    return X


def suits_kernels(X: np.ndarray) -> bool:
    """Return whether a kernel can read an array where it lies."""
    return X.dtype in (FLOAT64, FLOAT32) and X.flags.aligned


def as_floats(X: SameMatrix) -> SameMatrix:
    """Return checked rows as aligned float32 or float64 values, which is what a kernel takes."""
    return X.astype(float_type(X.dtype)) if isinstance(X, np.ndarray) and not suits_kernels(X) else X


def _converted(X: np.ndarray, dtype: np.dtype, n_jobs: int | None) -> np.ndarray:
    """Return a copy in another type. A large one is made in blocks, which threads share and Ctrl-C can stop."""
    if X.size <= _CONVERTED_VALUES_PER_BLOCK:
        return X.astype(dtype)
    result = np.empty_like(X, dtype)
    source, target = (X.T, result.T) if result.flags.f_contiguous else (X, result)
    blocks = row_spans(source, _CONVERTED_VALUES_PER_BLOCK)
    map_blocks(lambda rows: np.copyto(target[rows], source[rows]), blocks, n_jobs)
    return result


def float_block(X: SameMatrix, rows: slice) -> SameMatrix:
    """Return consecutive rows of a checked matrix as a kernel takes them, converting only those rows."""
    return as_floats(row_block(X, rows))


class BlockReader(threading.local):
    """A `float_block` for many passes over X, which converts into one buffer for each thread.

    A block is valid until the same thread reads its next. The buffer is reused because Dask's workers return all freed
    memory to the system, so that a new one would take page faults every time.
    """

    def __init__(self, X: Matrix) -> None:
        self.X, self.rows, self.buffer = X, slice(0), np.empty(0)

    def __call__(self, rows: slice) -> Matrix:
        block = row_block(self.X, rows)
        if not isinstance(block, np.ndarray) or suits_kernels(block):
            return block
        if len(self.buffer) < len(block):
            self.rows, self.buffer = slice(0), np.empty_like(block, float_type(block.dtype))
        if rows != self.rows:
            self.rows, self.buffer[: len(block)] = rows, block
        return self.buffer[: len(block)]


def first_where(X: Matrix, test: Callable[[np.ndarray], np.ndarray]) -> tuple[int, int, float] | None:
    """Return the row, column and value of the first stored value that passes a test, for an error message."""
    for rows in row_spans(X, _VALUES_PER_BLOCK):
        block = float_block(X, rows)
        if isinstance(block, np.ndarray):
            for row, column in np.argwhere(test(block))[:1].tolist():
                return rows.start + row, column, float(block[row, column])
        else:
            for at in np.flatnonzero(test(block.data))[:1]:
                row = int(np.searchsorted(block.indptr, at, side="right")) - 1
                return rows.start + row, int(block.indices[at]), float(block.data[at])
    return None


def is_own_copy(matrix: Matrix, X: Any) -> bool:
    """Return whether `check_matrix` made this dense matrix as a copy of X, so that it may be overwritten."""
    if not isinstance(matrix, np.ndarray) or not matrix.flags.writeable:
        return False
    if (table := table_view(X)) is not None:
        X = np.asarray(table.column(0))
    return type(X) is list or (isinstance(X, np.ndarray) and not np.may_share_memory(matrix, X))


def as_array(values: Any, name: str) -> np.ndarray:
    """Return a plain array of any type and shape, with NaN for masked and missing values."""
    if type(values) is np.ndarray:
        return _without_string_nulls(values) if values.dtype.kind == "T" else values
    if (plain := plain_values(values)) is not None:
        return plain
    if (table := table_view(values, name)) is not None and table.shape[1]:
        common = common_number_type(table)
        return stack_columns(table_columns(table)) if common is None or table.has_nulls() else table.to_numpy(common)
    if (series := as_series(values)) is not None:
        return series_values(series)
    refuse_lazy(values, name)
    if type(values).__module__.startswith("sparse."):
        raise TypeError(f"{name} is a {type(values).__name__} of the `sparse` package. Make it SciPy's, with tocsr().")
    if hasattr(values, "mask") and np.ma.is_masked(values):
        if values.dtype.kind in "Mm":
            return values.filled(np.array("NaT", values.dtype))
        wider = np.result_type(values.dtype, FLOAT32) if values.dtype.kind in "biuf" else object
        return values.astype(wider).filled(np.nan)
    if isinstance(values, (list, tuple)) and any(hasattr(kind, "filled") for kind in set(map(type, values))):
        values = [as_array(item, name)[()] if hasattr(item, "filled") else item for item in values]  # masked rows
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise ValueError(f"The rows of {name} must all have the same length: {error}") from None
    if array.dtype.kind in "US" and isinstance(values, (list, tuple)):
        objects = np.asarray(values, dtype=object)
        if not all(isinstance(value, (str, bytes)) for value in objects.flat):
            return objects  # NumPy would have turned the numbers into text
    return _without_string_nulls(array) if array.dtype.kind == "T" else array


def _without_string_nulls(strings: np.ndarray) -> np.ndarray:
    """Return an array of `StringDType` unchanged, or as objects with NaN if any value is its `na_object`."""
    if not hasattr(strings.dtype, "na_object"):
        return strings
    with_nan = strings.astype(np.dtypes.StringDType(na_object=np.nan))
    return with_nan.astype(object) if np.isnan(with_nan).any() else strings


def as_objects(array: np.ndarray) -> np.ndarray:
    """Return an array of objects that holds the same values."""
    if array.dtype.kind in "Mm":  # `astype` would turn nanoseconds into plain integers
        return np.fromiter(array.flat, object, array.size).reshape(array.shape)
    return array.astype(object)


def stack_columns(columns: list[np.ndarray]) -> np.ndarray:
    """Return the columns side by side, as objects if NumPy would otherwise turn numbers into text or the like."""
    alike = len({column.dtype.kind in "biuf" or column.dtype.kind for column in columns}) == 1
    return np.column_stack(columns if alike else list(map(as_objects, columns)))


def to_floats(array: np.ndarray, name: str, compact: bool = False, column: Any = None) -> np.ndarray:
    """Convert an array to `float_type`, or raise an error that names the first value that is not a number."""
    subject = name if column is None else f"Column {column!r} of {name}"
    check_kind(array.dtype, subject)
    types = set(map(type, array.flat)) if array.dtype == object else set()
    if any(issubclass(kind, _TIME_TYPES) or kind.__name__ == "Period" for kind in types):
        raise ValueError(
            f"{subject} holds dates or durations, which are not numbers. Convert them in the unit that you mean, such "
            "as days since a given date."
        )
    if any(kind.__name__ == "NAType" for kind in types):  # pandas' missing value, which unlike None has no float
        array = np.frompyfunc(lambda value: None if type(value).__name__ == "NAType" else value, 1, 1)(array)
        array = np.asarray(array, object)
    try:
        return np.require(array, float_type(array.dtype, compact), "A")
    except (ValueError, TypeError, OverflowError):
        for position, value in np.ndenumerate(array):
            try:
                np.array([value], dtype=array.dtype).astype(FLOAT64).item()
            except (ValueError, TypeError, OverflowError) as error:
                value = value.item() if isinstance(value, np.generic) else value
                raise _error_at(
                    TypeError if isinstance(error, TypeError) else ValueError,
                    f"{name} must hold numbers, but has {value!r} at ",
                    position if column is None else (*position, column),
                    f" ({error}). Encode text as numbers, or drop the column.",
                ) from None
        raise


def check_finite(X: Matrix, name: str, allow_nan: bool = False, columns: Any = None, n_jobs: int | None = None) -> None:
    """Raise an error that names the first infinity, or NaN unless that is allowed. X may be one-dimensional."""
    values = X if isinstance(X, np.ndarray) else X.data
    matrix = values if values.ndim == 2 else values[:, None]
    if matrix.dtype.kind != "f" or (matrix.size <= 2 * _CHECKED_VALUES and all_finite(as_floats(matrix), allow_nan)):
        return

    def check_block(rows: slice) -> None:
        if all_finite(float_block(matrix, rows), allow_nan):
            return
        row, column = np.argwhere(np.isinf(matrix[rows]) if allow_nan else ~np.isfinite(matrix[rows]))[0].tolist()
        row += rows.start
        if np.isnan(matrix[row, column]):
            problem, remedy = "NaN.", "Impute missing values, or drop their rows."
        else:
            problem, remedy = f"infinity or a value too large for {matrix.dtype!r}.", "Replace it, or drop its row."
        if not isinstance(X, np.ndarray):
            row, column = int(np.searchsorted(X.indptr, row, side="right")) - 1, int(X.indices[row])
        position = (row, column if columns is None else columns[column])[: X.ndim]
        raise _error_at(ValueError, f"Input {name} contains {problem} The first is at ", position, f". {remedy}")

    n_values = min(max(matrix.size // 32, _CHECKED_VALUES), _VALUES_PER_BLOCK)
    if matrix.flags.f_contiguous and matrix.shape[1] > 1:  # one long run is quicker to read than a part of each column
        run = matrix.T.reshape(-1, 1)
        if all(map_blocks(lambda at: all_finite(float_block(run, at), allow_nan), spans(len(run), n_values), n_jobs)):
            return
    map_blocks(check_block, spans(len(matrix), max(n_values // matrix.shape[1], 1)), n_jobs, f"Checking {name}")


def check_weights(
    sample_weight: Any, n_rows: int, *, allow_negative: bool = False, allow_zeros: bool = False
) -> np.ndarray | None:
    """Return `sample_weight` as a float64 weight for each row, or None. `allow_zeros` lets all of them be zero."""
    if sample_weight is None:
        return None
    weights = to_floats(as_array(sample_weight, "sample_weight"), "sample_weight").astype(FLOAT64, copy=False)
    if weights.ndim == 0:
        weights = np.full(n_rows, weights)
    if weights.ndim > 1:
        raise ValueError(f"Sample weights must be 1D array or scalar. Got sample_weight of shape {weights.shape}.")
    if weights.shape != (n_rows,):
        raise ValueError(f"sample_weight.shape == {weights.shape}, expected {(n_rows,)}: one weight for each row.")
    check_finite(weights, "sample_weight")
    if not allow_negative and weights.min() < 0:
        row = int(np.argmax(weights < 0))
        raise row_error(ValueError, "Negative values in data passed to `sample_weight`, first at ", row, ".")
    if not allow_zeros and (not weights.any() or (allow_negative and weights.sum() == 0)):
        raise ValueError("Sample weights must contain at least one non-zero number, and must not sum to zero.")
    return np.ascontiguousarray(weights)


def check_same_length(**lengths: int) -> None:
    """Raise an error unless the named arguments have equally many rows."""
    if len(set(lengths.values())) > 1:
        counts = ", ".join(f"{name} has {length}" for name, length in lengths.items())
        raise ValueError(
            f"Found input variables with inconsistent numbers of samples: {list(map(int, lengths.values()))}. {counts}."
        )


def _error_at(kind: type[Exception], before: str, position: tuple[Any, ...], after: str) -> Exception:
    """Return an error whose message names a row, and a column if the position has one. A scalar has neither."""
    if not position:
        return kind(before + after)
    return row_error(kind, before, position[0], f", column {position[1]!r}{after}" if position[1:] else after)


def float_type(dtype: np.dtype, compact: bool = False) -> np.dtype:
    """Return the float type that values are computed in. With `compact`, small integers fit float32 exactly."""
    is_float32 = dtype.kind == "f" and dtype.itemsize == 4
    return FLOAT32 if is_float32 or (compact and dtype.kind in "biuf" and dtype.itemsize <= 2) else FLOAT64


def check_kind(dtype: np.dtype, name: str) -> None:
    """Raise an error for complex numbers, dates, durations and records."""
    if dtype.kind == "c":
        raise ValueError(f"Complex data not supported: {name} has dtype {dtype}.")
    if dtype.kind in "MmV":
        raise ValueError(f"{name} has dtype {dtype}, which is not a number. Convert it in the unit that you mean.")


def check_shape(shape: tuple[int, ...], name: str) -> None:
    """Raise an error unless the shape is two-dimensional and not empty."""
    if len(shape) < 2:
        raise ValueError(
            f"Expected 2D array, got {'1D' if shape else 'scalar'} array instead for {name}. Reshape your data with "
            "array.reshape(-1, 1) if it is one column, or array.reshape(1, -1) if it is one row."
        )
    if len(shape) > 2:
        raise ValueError(f"Found array with dim {len(shape)} for {name}. Flatten it with reshape(len({name}), -1).")
    if 0 in shape:
        unit = "sample" if shape[0] == 0 else "feature"
        raise ValueError(
            f"Found array with 0 {unit}(s) (shape={tuple(shape)}) while a minimum of 1 is required. {name} is empty."
        )


def _table_to_floats(table: TableView, name: str, compact: bool, convert: bool) -> np.ndarray:
    """Return a table as a matrix. Without `convert`, one of numbers and no nulls keeps their common type."""
    if (common := common_number_type(table)) is not None:
        needs_floats = convert or (common.kind != "f" and table.has_nulls())
        return table.to_numpy(float_type(common, compact) if needs_floats else common)
    parts = table_columns(table)
    common = np.result_type(*{part.dtype if part.dtype.kind in "biuf" else FLOAT64 for part in parts})
    X = np.empty(table.shape, float_type(common, compact), order="F")
    for out, column, part in zip(X.T, table.names(), parts, strict=True):
        out[:] = part if part.dtype.kind in "biuf" else to_floats(part, name, column=column)
    return X
