"""Rows and columns of whatever users hold, in the container that they came in."""

import copy
from typing import Any

import numpy as np

from ..parallel.blocks import map_blocks, spans
from ..validation.sparse import is_sparse
from ..validation.table_libraries import is_instance
from ..validation.tables import as_series, as_table, refuse_lazy, table_view
from .sparse_copies import take_sparse_rows

_VALUES_PER_BLOCK = 1 << 18


def row_count(X: Any) -> int:
    """Return the number of rows of any array-like in memory, without converting it."""
    refuse_lazy(X, "X")
    shape = getattr(X, "shape", None)
    if shape is not None and len(shape) > 0:
        return int(shape[0])
    if shape is None and hasattr(X, "__len__") and not hasattr(X, "fit"):
        return len(X)
    if shape is None and hasattr(X, "__array__"):
        return row_count(np.asarray(X))
    raise TypeError(f"Expected sequence or array-like with a row for each sample, got {X!r}.")


def take_rows(X: Any, rows: np.ndarray) -> Any:
    """Return a copy of some rows, by position."""
    if X is None or isinstance(X, np.ndarray):
        return X if X is None else _take_array_rows(X, rows)
    if hasattr(X, "iloc") or is_instance(X, "pyarrow", "RecordBatch", "Array"):
        return X.take(rows)
    if is_sparse(X):
        return take_sparse_rows(X, rows)
    for view in (as_table, as_series):
        if (wrapped := view(X)) is not None:
            return wrapped[rows].to_native()
    if hasattr(X, "__array__"):
        return X[rows] if hasattr(X, "shape") and hasattr(X, "__getitem__") else np.asarray(X)[rows]
    return [X[row] for row in rows.tolist()]


def _take_array_rows(X: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Return `X[rows]`, which all threads copy if it is large."""
    row_size = X[:1].size
    is_plain = type(X) is np.ndarray and X.flags.c_contiguous and X.flags.aligned and X.dtype.kind in "biuf"
    if not is_plain or np.size(rows) * row_size < 2 * _VALUES_PER_BLOCK or rows.ndim != 1 or rows.dtype.kind != "i":
        return X[rows]
    if rows.min() < 0 or rows.max() >= len(X):
        return X[rows]
    taken = np.empty((len(rows), *X.shape[1:]), X.dtype)
    blocks = spans(len(rows), _VALUES_PER_BLOCK // row_size + 1)
    map_blocks(lambda block: X.take(rows[block], 0, taken[block], "clip"), blocks)  # "raise" would copy twice
    return taken


def take_columns(X: Any, positions: list[int] | int) -> Any:
    """Return a copy of some columns of a table, array or CSR matrix. A single position gives one dimension."""
    if (table := table_view(X)) is not None:
        return copy_data(table.column(positions)) if isinstance(positions, int) else table.select(positions)
    return np.take(X, positions, axis=1) if isinstance(X, np.ndarray) else X[:, positions]


def with_column_reordered(X: Any, position: int, order: np.ndarray) -> Any:
    """Return an array or table with the rows of one column taken in this order. X itself may be overwritten."""
    if isinstance(X, np.ndarray):
        X[:, position] = X[:, position][order]
    elif hasattr(X, "iloc"):
        X.isetitem(position, X.iloc[:, position].take(order).set_axis(X.index))
    else:
        table = as_table(X)
        X = table.with_columns(table[:, position][order]).to_native()
    return X


def copy_data(X: Any) -> Any:
    """Return a copy that a step may overwrite. Immutable data is returned as it is."""
    if isinstance(X, np.ndarray):
        return X.copy(order="K")
    if is_sparse(X):
        return X.copy()
    if hasattr(X, "iloc"):
        return copy.deepcopy(X)
    return list(X) if type(X) is list else X.clone() if hasattr(X, "clone") and hasattr(X, "shape") else X
