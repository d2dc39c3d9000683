"""Kernels: similarities between every row of X and every row of Y, which are checked matrices."""

from collections.abc import Callable

import numpy as np

from .._core.parallel.blas import one_blas_thread
from .._core.parallel.blocks import map_blocks, spans
from .._core.validation.arrays import FLOAT64, Matrix
from .._core.validation.sparse import row_block
from .._distances import index_for, table
from .._distances.metrics import require_dense
from .._distances.search import empty_table
from .._distances.symmetric import symmetric_table
from .._kernels.distances.metric import Kind, Metric
from .._kernels.metrics.chi2 import chi2_distances
from ._pairwise_distances import common_dtype

KERNELS = ("additive_chi2", "chi2", "cosine", "laplacian", "linear", "poly", "polynomial", "rbf", "sigmoid")
_VALUES_PER_BLOCK = 1 << 17
_MIN_PRODUCT_ROWS = 64  # enough to amortise reading Y
_CHI2_ROWS = 16


def kernel_matrix(name: str, X: Matrix, Y: Matrix, gamma: float, degree: float = 3, coef0: float = 1) -> np.ndarray:
    """Return the matrix of one of `KERNELS`, which ignores the parameters that it does not have."""
    if name == "rbf":
        return _decayed(_measure(Kind.SQEUCLIDEAN, X, Y), gamma)
    if name == "laplacian":
        return _decayed(_measure(Kind.MANHATTAN, X, Y), gamma)
    if name == "cosine":
        return _measure(Kind.COSINE_SIMILARITY, X, Y)
    if name == "chi2":
        return _decayed(_chi2(X, Y), gamma)
    if name == "additive_chi2":
        return _transformed(_chi2(X, Y), np.negative)
    products = _products(X, Y)
    if name == "linear":
        return products
    if name == "sigmoid":
        return _transformed(products, lambda block: np.tanh(gamma * block + coef0))
    return _transformed(products, lambda block: (gamma * block + coef0) ** degree)


def _measure(kind: Kind, X: Matrix, Y: Matrix) -> np.ndarray:
    metric = Metric(kind, X.shape[1], 1 if kind == Kind.MANHATTAN else 2)
    return (symmetric_table if Y is X else table)(index_for(Y, metric), X, common_dtype(X, Y), None)


def _transformed(matrix: np.ndarray, function: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """Apply a function to each entry, in place."""

    def transform(rows: slice) -> None:
        with np.errstate(all="ignore"):
            matrix[rows] = function(matrix[rows])

    map_blocks(transform, spans(len(matrix), max(_VALUES_PER_BLOCK // matrix.shape[1], 1)), None, "Kernel")
    return matrix


def _decayed(distances: np.ndarray, gamma: float) -> np.ndarray:
    def decay(block: np.ndarray) -> np.ndarray:
        block *= -float(gamma)
        return np.exp(block, out=block)

    return _transformed(distances, decay)


def _products(X: Matrix, Y: Matrix) -> np.ndarray:
    products = empty_table((X.shape[0], Y.shape[0]), common_dtype(X, Y))
    columns = Y.T if isinstance(Y, np.ndarray) else Y.T.tocsr()

    def multiply(rows: slice) -> None:
        block = row_block(X, rows) @ columns
        products[rows] = block if isinstance(block, np.ndarray) else block.toarray()

    with one_blas_thread:
        blocks = spans(X.shape[0], max(_VALUES_PER_BLOCK // Y.shape[0], _MIN_PRODUCT_ROWS))
        map_blocks(multiply, blocks, None, "Kernel")
    return products


def _chi2(X: Matrix, Y: Matrix) -> np.ndarray:
    queries, rows = (np.ascontiguousarray(require_dense(M, "chi2"), FLOAT64) for M in (X, Y))
    if min(queries.min(), rows.min()) < 0:
        raise ValueError("X contains negative values, but the chi-squared kernels compare counts or frequencies.")
    distances = empty_table((len(queries), len(rows)), FLOAT64)
    blocks = spans(len(queries), _CHI2_ROWS)
    map_blocks(lambda block: chi2_distances(queries[block], rows, distances[block]), blocks, None, "Kernel")
    return distances
