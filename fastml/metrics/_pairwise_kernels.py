"""Kernels: similarities between every row of X and every row of Y, which are checked matrices."""

from collections.abc import Callable

import numpy as np

from .._core.data.sparse_copies import transpose
from .._core.parallel.blas import one_blas_thread
from .._core.parallel.blocks import even_spans, map_blocks, spans
from .._core.validation.arrays import FLOAT64, Matrix
from .._core.validation.sparse import SparseMatrix, row_block
from .._distances import index_for, table
from .._distances.kernels import Kernel, KernelRows
from .._distances.metrics import require_dense
from .._distances.search import empty_table
from .._distances.symmetric import symmetric_table
from .._kernels.distances.metric import Kind, Metric
from .._kernels.metrics.chi2 import chi2_distances
from .._kernels.svm.columns import PANEL_WIDTH, Columns, KernelKind
from ._pairwise_distances import common_dtype

KERNELS = ("additive_chi2", "chi2", "cosine", "laplacian", "linear", "poly", "polynomial", "rbf", "sigmoid")
_VALUES_PER_BLOCK = 1 << 17
_MIN_PRODUCT_ROWS = 64  # enough to amortise reading Y
_CHI2_ROWS = 16
_PRODUCTS_PER_BLOCK = 1 << 20  # SciPy takes about a millisecond to set up a sparse product
_BLOCK_ROWS, _BLOCK_COLUMNS = 6 * PANEL_WIDTH, 128 * PANEL_WIDTH
_MAX_TILED_DEGREE = 100  # each multiplication adds a rounding


def kernel_matrix(name: str, X: Matrix, Y: Matrix, gamma: float = 1, degree: float = 3, coef0: float = 1) -> np.ndarray:
    """Return the matrix of one of `KERNELS`, which ignores the parameters that it does not have."""
    if name == "rbf":
        return _rbf(X, Y, gamma)
    if name == "laplacian":
        return _decayed(_measure(Kind.MANHATTAN, X, Y), gamma)
    if name == "cosine":
        return _measure(Kind.COSINE_SIMILARITY, X, Y)
    if name == "chi2":
        return _decayed(_chi2(X, Y), gamma)
    if name == "additive_chi2":
        return _transformed(_chi2(X, Y), np.negative)
    if name.startswith("poly") and degree in range(_MAX_TILED_DEGREE) and _suits_tiles(X, Y):
        return _tiled(KernelRows(Y).columns(Kernel(KernelKind.POLY, gamma, int(degree), coef0), None), X, Y)
    products = _products(X, Y)
    if name == "linear":
        return products
    if name == "sigmoid":
        return _transformed(products, lambda block: np.tanh(gamma * block + coef0))
    return _transformed(products, lambda block: (gamma * block + coef0) ** degree)


def _suits_tiles(X: Matrix, Y: Matrix) -> bool:
    """Return whether both are held alike, and there are enough rows to repay packing Y."""
    return isinstance(X, np.ndarray) == isinstance(Y, np.ndarray) and X.shape[0] >= _MIN_PRODUCT_ROWS


def _rbf(X: Matrix, Y: Matrix, gamma: float) -> np.ndarray:
    """Return the RBF kernel, from dot products if they are accurate."""
    kernel, origin = Kernel(KernelKind.RBF, gamma), None
    if isinstance(X, np.ndarray) and _suits_tiles(X, Y):
        origin = (rows := KernelRows(Y)).origin_for(kernel)
    if origin is None:
        return _decayed(_measure(Kind.SQEUCLIDEAN, X, Y), gamma)
    matrix = _tiled(rows.columns(kernel, origin), X, Y)
    if Y is X:
        np.fill_diagonal(matrix, 1)
    return matrix


def _tiled(columns: Columns, X: Matrix, Y: Matrix) -> np.ndarray:
    """Return the kernel between X and the columns that were made of Y. If Y is X, half of it is mirrored."""
    matrix = empty_table((X.shape[0], Y.shape[0]), common_dtype(X, Y))

    def fill(cell: tuple[slice, slice]) -> None:
        block, stripe = cell
        values = matrix[cell] if matrix.dtype == FLOAT64 else np.empty(matrix[cell].shape)
        columns.fill(columns.read(X, np.arange(block.start, block.stop)), stripe.start, stripe.stop, values)
        with np.errstate(over="ignore"):
            matrix[cell] = values
        if Y is X:
            below = slice(max(stripe.start, block.stop), stripe.stop)
            matrix[below, block] = matrix[block, below].T

    cells = [
        (block, slice(start, min(start + _BLOCK_COLUMNS, columns.count)))
        for block in spans(X.shape[0], _BLOCK_ROWS)
        for start in range(block.start if Y is X else 0, columns.count, _BLOCK_COLUMNS)
    ]
    map_blocks(fill, cells, None, "Kernel")
    return matrix


def _measure(kind: Kind, X: Matrix, Y: Matrix) -> np.ndarray:
    metric = Metric(kind, X.shape[1], 1 if kind == Kind.MANHATTAN else 2)
    dtype = FLOAT64 if kind == Kind.MANHATTAN else common_dtype(X, Y)  # as in `pairwise_distances`
    return (symmetric_table if Y is X else table)(index_for(Y, metric), X, dtype, None)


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
    if _suits_tiles(X, Y):
        return _tiled(KernelRows(Y).columns(Kernel(KernelKind.LINEAR), None), X, Y)
    products = empty_table((X.shape[0], Y.shape[0]), common_dtype(X, Y))
    if isinstance(X, np.ndarray) and isinstance(Y, np.ndarray):  # X has few rows, so the threads share out those of Y
        stripes = spans(len(Y), max(_VALUES_PER_BLOCK // Y.shape[1], _MIN_PRODUCT_ROWS))
        with one_blas_thread:
            map_blocks(lambda stripe: np.copyto(products[:, stripe], (Y[stripe] @ X.T).T), stripes, None, "Kernel")
        return products
    columns = Y.T if isinstance(Y, np.ndarray) else transpose(Y)

    def multiply(rows: slice) -> None:
        block = row_block(X, rows) @ columns
        products[rows] = block if isinstance(block, np.ndarray) else block.toarray()

    with one_blas_thread:
        blocks = spans(X.shape[0], max(_VALUES_PER_BLOCK // Y.shape[0], _MIN_PRODUCT_ROWS))
        map_blocks(multiply, blocks, None, "Kernel")
    return products


def sparse_products(
    X: SparseMatrix, Y: SparseMatrix, finish: Callable[[np.ndarray], np.ndarray] = np.asarray
) -> SparseMatrix:
    """Return what `finish` makes of the rows' dot products, without visiting the pairs that share no feature."""
    from scipy import sparse

    columns = transpose(Y)

    def multiply(block: slice) -> SparseMatrix:
        products = X[block] @ columns
        products.data = finish(products.data)
        return products

    n_products = int(np.diff(columns.indptr)[X.indices].sum())
    n_blocks = 1 + n_products // max(_PRODUCTS_PER_BLOCK, 8 * Y.shape[0])  # a product first clears a row of sums
    return sparse.vstack(map_blocks(multiply, even_spans(X.shape[0], n_blocks), None), format="csr")


def sparse_cosines(X: SparseMatrix, Y: SparseMatrix) -> SparseMatrix:
    def clip(cosines: np.ndarray) -> np.ndarray:
        return np.clip(cosines, -1, 1, out=cosines).astype(common_dtype(X, Y), copy=False)

    rows = _normalize_rows(X)
    return sparse_products(rows, rows if Y is X else _normalize_rows(Y), clip)


def _normalize_rows(X: SparseMatrix) -> SparseMatrix:
    """Return a float64 copy of X in which every non-zero row has a Euclidean norm of 1."""
    unit = X.astype(np.float64)
    unit.eliminate_zeros()
    counts = np.diff(unit.indptr)
    norms = np.hypot.reduceat(np.abs(unit.data), unit.indptr[:-1][counts > 0])  # no square is formed, so none overflows
    unit.data /= np.repeat(norms, counts[counts > 0])
    return unit


def _chi2(X: Matrix, Y: Matrix) -> np.ndarray:
    queries, rows = (np.ascontiguousarray(require_dense(M, "chi2"), FLOAT64) for M in (X, Y))
    if min(queries.min(), rows.min()) < 0:
        raise ValueError("X contains negative values, but the chi-squared kernels compare counts or frequencies.")
    distances = empty_table((len(queries), len(rows)), FLOAT64)
    blocks = spans(len(queries), _CHI2_ROWS)
    map_blocks(lambda block: chi2_distances(queries[block], rows, distances[block]), blocks, None, "Kernel")
    return distances
