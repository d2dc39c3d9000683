"""The decision function of a fitted machine, for each pair of classes. A regressor counts as one pair."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from .._core.parallel.blas import one_blas_thread
from .._core.parallel.blocks import available_threads, map_blocks, spans
from .._core.validation.arrays import FLOAT64, Matrix, float_block
from .._core.validation.sparse import SparseMatrix
from .._distances.kernels import Kernel, KernelRows
from .._kernels.svm.columns import Columns, KernelKind, PrecomputedColumns, SparseColumns
from .._kernels.svm.sums import add_decisions

_BLOCK_NANOSECONDS = 500_000  # a shorter block does not repay waking a thread
_MAX_BLOCK_NANOSECONDS = 100_000_000
_MAX_BLOCK_VALUES = 1 << 17  # of its rows and decisions, which then stay in the cache
_BLOCKS_PER_THREAD = 4
_TILE_ROWS = 12  # a multiple of every level's


def _pair_numbers(n_classes: int) -> np.ndarray:
    """Return, for each class, the numbers of its pairs with the other classes in order."""
    numbers = np.zeros((n_classes, n_classes), np.int64)
    numbers[np.triu_indices(n_classes, 1)] = np.arange(n_classes * (n_classes - 1) // 2)
    return (numbers + numbers.T)[~np.eye(n_classes, dtype=bool)].reshape(n_classes, -1)


def primal_weights(vectors: Matrix, coefficients: np.ndarray, counts: np.ndarray) -> Matrix:
    """Return each pair's weighted sum of its support vectors, which is the linear kernel's weight for each feature."""
    X, n_pairs = KernelRows(vectors).X, len(counts) * (len(counts) - 1) // 2
    numbers = _pair_numbers(len(counts)) if n_pairs > 1 else np.zeros((2, 1), np.int64)
    if not isinstance(X, np.ndarray):
        pairs, columns = np.repeat(numbers, counts, axis=0).T, np.indices(coefficients.shape)[1]
        by_pair: SparseMatrix = type(X)((coefficients.ravel(), (pairs.ravel(), columns.ravel())), (n_pairs, X.shape[0]))
        return (by_pair @ X).sorted_indices()
    # A pair's coefficients sum to 0, so counting from one vector changes nothing but the digits that an offset costs.
    weights, ends = np.zeros((n_pairs, X.shape[1])), np.cumsum(counts)
    with one_blas_thread:
        for pairs, start, stop in zip(numbers, ends - counts, ends, strict=True):
            if start < stop:
                weights[pairs] += coefficients[:, start:stop] @ np.subtract(X[start:stop], X[0], dtype=FLOAT64)
    return weights


class Decisions:
    """Support vectors as the columns of a kernel matrix, with their coefficients and their count in each class.

    Without coefficients, the columns are the pairs' primal weights.
    """

    def __init__(self, columns: Columns, coefficients: np.ndarray | None, counts: np.ndarray, cost: float) -> None:
        self.columns, self.coefficients, self.counts = columns, coefficients, counts
        self.n_pairs = len(counts) * (len(counts) - 1) // 2
        self.row_nanoseconds = 20 + columns.padded_count * cost + 10 * self.n_pairs

    @classmethod
    def of_kernel(cls, kernel: Kernel, vectors: Matrix, coefficients: np.ndarray, counts: np.ndarray) -> "Decisions":
        if kernel.kind == KernelKind.LINEAR:
            rows = KernelRows(primal_weights(vectors, coefficients, counts), math.inf)  # the queries are far sparser
            return cls(rows.columns(kernel, None), None, counts, rows.nanoseconds)
        rows = KernelRows(vectors)
        return cls(rows.columns(kernel, rows.origin_for(kernel)), coefficients, counts, rows.nanoseconds)

    @classmethod
    def of_precomputed(cls, support: np.ndarray, coefficients: np.ndarray, counts: np.ndarray) -> "Decisions":
        return cls(PrecomputedColumns(support), coefficients, counts, 2)

    def _of_block(self, X: Matrix) -> np.ndarray:
        """Return the decisions for some rows, without the intercepts."""
        if isinstance(self.columns, SparseColumns) and isinstance(X, np.ndarray):
            from scipy.sparse import csr_array

            X = csr_array(X)
        queries, decisions = self.columns.read(X), np.zeros((X.shape[0], self.n_pairs))
        if self.coefficients is None:
            self.columns.fill(queries, 0, self.n_pairs, decisions)
        else:
            add_decisions(self.columns, queries, self.coefficients, self.counts, decisions)
        return decisions

    def map(self, X: Matrix, finish: Callable[[np.ndarray], Any]) -> np.ndarray:
        """Return what `finish` makes of the decisions, which it is given a block of rows at a time."""
        n_rows, cost = X.shape[0], self.row_nanoseconds
        if n_rows <= _TILE_ROWS:
            return finish(self._of_block(float_block(X, slice(0, n_rows))))
        width = self.n_pairs + (X.size / n_rows if isinstance(self.columns, SparseColumns) else X.shape[1])
        size = max(n_rows / (_BLOCKS_PER_THREAD * available_threads(None)), _BLOCK_NANOSECONDS / cost)
        size = min(size, _MAX_BLOCK_NANOSECONDS / cost, _MAX_BLOCK_VALUES / width)
        blocks = spans(n_rows, (int(size) // _TILE_ROWS + 1) * _TILE_ROWS)
        answers = map_blocks(lambda rows: finish(self._of_block(float_block(X, rows))), blocks, None, "Predicting")
        return np.concatenate(answers)
