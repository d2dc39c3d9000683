"""The kernel among the training rows: built in, precomputed, or the user's function."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .._core.data.indexing import row_count, take_rows
from .._core.validation.arrays import FLOAT64, check_matrix
from .._distances.index import as_dense
from .._distances.kernels import Kernel, KernelRows
from .._kernels.svm.columns import Columns, DenseColumns, KernelKind, PrecomputedColumns, Queries

_MIN_CACHED_NANOSECONDS = 2.5  # a cheaper value is computed again as quickly as it is stored and read
_MIN_TILED_FEATURES = 128  # with fewer, a working set stays in the cache
_UNSCALED_SIZE = 10  # the root mean square of a column that is on a much larger scale than 1


class TrainingKernel:
    """What the solver needs of a kernel. Its `columns` read rows of `X` as their queries."""

    X: Any
    nanoseconds = 2.0  # about what one value costs
    is_worth_caching = False
    prefers_tiles = False  # whether a row that is computed alone costs several times as much
    is_linear = False
    is_thread_safe = True

    def columns(self, rows: np.ndarray) -> Columns:
        raise NotImplementedError

    def max_queries(self, n_columns: int) -> int:
        """Return how many rows may be read at once."""
        return 1024

    def combine(self, columns: Columns, rows: np.ndarray, coefficients: np.ndarray) -> Queries:
        """Return the one query that stands for a weighted sum of rows, if the kernel is linear."""
        raise NotImplementedError

    def unscaled_column(self) -> tuple[int, float] | None:
        """Return the position and the size of a column that is large enough to slow the solver."""
        return None


class BuiltInKernel(TrainingKernel):
    def __init__(self, kernel: Kernel, rows: KernelRows) -> None:
        self.kernel, self.rows, self.X, self.origin = kernel, rows, rows.X, rows.origin_for(kernel)
        self.nanoseconds, self.is_linear = rows.nanoseconds, kernel.kind == KernelKind.LINEAR
        self.prefers_tiles = rows.is_dense and rows.X.shape[1] >= _MIN_TILED_FEATURES
        self.is_worth_caching = rows.nanoseconds > _MIN_CACHED_NANOSECONDS and not self.is_linear

    def columns(self, rows: np.ndarray) -> Columns:
        return self.rows.columns(self.kernel, self.origin, rows)

    def combine(self, columns: Columns, rows: np.ndarray, coefficients: np.ndarray) -> Queries:
        if isinstance(columns, DenseColumns):
            return columns.combine(self.X, rows, coefficients)
        return columns.read(type(self.X)(coefficients[None]) @ self.X[rows])

    def unscaled_column(self) -> tuple[int, float] | None:
        if self.kernel.kind not in (KernelKind.LINEAR, KernelKind.POLY):  # the others are bounded
            return None
        sample = self.X[:: 1 + self.X.shape[0] // 1000].astype(FLOAT64)
        with np.errstate(over="ignore"):
            if self.rows.is_dense:
                sizes = sample.std(axis=0) if self.is_linear else np.sqrt(np.square(sample).mean(axis=0))
            else:
                sizes = np.sqrt(np.bincount(sample.indices, np.square(sample.data), 1) / sample.shape[0])
        return (int(sizes.argmax()), float(sizes.max())) if sizes.max() > _UNSCALED_SIZE else None


class PrecomputedKernel(TrainingKernel):
    def __init__(self, matrix: np.ndarray) -> None:
        self.X = matrix

    def columns(self, rows: np.ndarray) -> Columns:
        return PrecomputedColumns(rows)


def call_kernel(function: Callable[[Any, Any], Any], X: Any, Y: Any) -> np.ndarray:
    """Return the checked matrix that the user's kernel gives for two sets of rows."""
    matrix, shape = check_matrix(function(X, Y), "the kernel's matrix"), (row_count(X), row_count(Y))
    if matrix.shape != shape:
        raise ValueError(
            f"The kernel gave a matrix of shape {matrix.shape} for {shape[0]} and {shape[1]} rows. It must have a row "
            "for each row of its first argument, and a column for each row of its second."
        )
    return as_dense(matrix)


class _CallableColumns(PrecomputedColumns):
    def __init__(self, function: Callable[[Any, Any], Any], rows: Any) -> None:
        super().__init__(np.arange(row_count(rows)))
        self.function, self.rows = function, rows

    def read(self, X: Any, rows: np.ndarray | None = None) -> Queries:
        assert rows is not None
        if len(rows) == 0 or self.count == 0:
            return super().read(np.empty((len(rows), self.count)))
        return super().read(call_kernel(self.function, take_rows(X, rows), self.rows))


class CallableKernel(TrainingKernel):
    """A function of two sets of rows, whose whole matrix would take more than `n_bytes`."""

    is_worth_caching = True
    is_thread_safe = False

    def __init__(self, function: Callable[[Any, Any], Any], X: Any, n_bytes: float) -> None:
        self.function, self.X, self.n_bytes = function, X, n_bytes

    def columns(self, rows: np.ndarray) -> Columns:
        return _CallableColumns(self.function, take_rows(self.X, rows))

    def max_queries(self, n_columns: int) -> int:
        return max(int(self.n_bytes / (32 * n_columns)), 16)
