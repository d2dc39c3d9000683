"""The training rows of a linear machine, and one problem on them."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..._core.parallel.blocks import map_blocks, spans
from ..._core.validation.arrays import Matrix, as_floats
from ..._core.validation.sparse import row_spans
from ..._kernels.svm.linear_loss import MAX_KEPT_DENSE_WIDTH, PiecewiseLoss, sum_squares

_VALUES_PER_BLOCK = 1 << 18
_MAX_VALUES_PER_BLOCK = 1 << 24
_MAX_BLOCKS = 64  # each has sums of its own
_VALUES_PER_SUM = 8  # that a block reads, at least, for each number that it hands back
_MAX_KEPT_SPARSE_WIDTH = 200
_SMALL_MATRIX = 1 << 12


class Rows:
    """X as the kernels read it, followed by a constant column, which is 0 if there is no intercept."""

    def __init__(self, X: Matrix, constant: float) -> None:
        self.X: Any = _readable(X)
        self.constant, self.is_dense = constant, isinstance(self.X, np.ndarray)
        self.count, self.width = X.shape[0], X.shape[1] + 1
        self.n_values = self.X.size + self.count
        self.keeps_hessian = self.width <= (MAX_KEPT_DENSE_WIDTH if self.is_dense else _MAX_KEPT_SPARSE_WIDTH)
        self.squares = np.empty(self.count)  # each row's product with itself, without the constant
        blocks = row_spans(self.X, 4 * _VALUES_PER_BLOCK)
        map_blocks(lambda rows: sum_squares(self.X, rows.start, self.squares[rows]), blocks)

    @property
    def block_rows(self) -> int:
        n_sums = self.width**2 if self.keeps_hessian else self.width
        n_blocks = min(self.n_values // max(_VALUES_PER_BLOCK, _VALUES_PER_SUM * n_sums), _MAX_BLOCKS)
        return -(-self.count // max(n_blocks, self.n_values // _MAX_VALUES_PER_BLOCK, 1))

    def scaled(self, rows: np.ndarray, scales: np.ndarray, columns: np.ndarray | None = None) -> np.ndarray:
        """Return some rows, each times its scale, as an array. Given `columns` must rise and end with the constant."""
        part = self.X[rows] if columns is None or len(columns) == self.width else self.X[np.ix_(rows, columns[:-1])]
        result = np.empty((len(rows), part.shape[1] + 1))
        np.multiply(part if self.is_dense else part.toarray(), scales[:, None], out=result[:, :-1])
        result[:, -1] = self.constant * scales
        return result


def _readable(X: Any) -> Matrix:
    """Return dense rows of adjacent floats, or sparse ones of float64. Largely full sparse rows become dense."""
    if not isinstance(X, np.ndarray):
        if X.shape[0] * X.shape[1] > max(2 * X.nnz, _SMALL_MATRIX):
            return X if X.dtype == np.float64 else type(X)((X.data.astype(np.float64), X.indices, X.indptr), X.shape)
        X = X.toarray()
    first = as_floats(X[:1])
    if first.dtype == X.dtype and X.flags.aligned and X.strides[1] == X.itemsize:
        return X
    copy = np.empty(X.shape, first.dtype)
    map_blocks(
        lambda rows: np.copyto(copy[rows], X[rows]), spans(len(X), max(_VALUES_PER_BLOCK // 4 // X.shape[1], 16))
    )
    return copy


class Problem(NamedTuple):
    """The loss `sum(costs * distance(rows @ w, [lower, upper]) ** p)`, where p is 2 if `is_squared` and otherwise 1.

    The interval is [1, inf) for a positive row, (-inf, -1] for a negative one, and y ± epsilon for a target y.
    """

    rows: Rows
    lower: np.ndarray
    upper: np.ndarray
    costs: np.ndarray
    is_squared: bool
    unit: float = 1.0  # the size of a typical distance at w = 0

    def piecewise_loss(self) -> PiecewiseLoss:
        rows, intervals = self.rows, (self.lower, self.upper)
        return PiecewiseLoss(
            rows.X, rows.constant, *intervals, self.costs, rows.block_rows, rows.keeps_hessian, map_blocks
        )


class Stopping(NamedTuple):
    """When the solvers of one problem stop."""

    tol: float
    max_iter: int
    n_iter: np.ndarray  # one int64, to which each of them adds its iterations
    checkpoint: Callable[[], None]  # which they call now and then


class Solution(NamedTuple):
    weights: np.ndarray
    has_converged: bool
