"""The design matrix X read by columns, less an origin that lies amid the rows, so that centring it loses no digits."""

from typing import Any

import numpy as np

from .._core.data.sparse_copies import transpose
from .._core.parallel.blocks import checkpoint, map_blocks, spans
from .._core.validation.arrays import as_floats
from .._core.validation.sparse import row_block, row_spans
from .._kernels.linalg.products import combine_shifted_rows
from .._linalg.centring import WeightedRows, choose_origin
from .._linalg.gram import gram_of_blocks
from .._linalg.products import transposed_product
from ._data import Chunk

_CACHED_VALUES = 1 << 17
_MIN_BLOCK_COLUMNS = 64
_PRODUCTS_PER_BLOCK = 1 << 20  # of a sparse matrix
_MAX_UNSHIFTED_OFFSET = 1024  # times a column's range; a product with such a column loses about three digits
_FEW_VALUES = 1 << 16
_MAX_BLAS_RESIDUALS = 1  # BLAS reads X in place only for a single vector
_TILE_COLUMNS, _TILE_ROWS = 192, 4096


class DenseDesign:
    """Reads X where it lies."""

    def __init__(self, X: np.ndarray, weights: np.ndarray | None, centred: bool, n_jobs: int | None) -> None:
        rows = WeightedRows(X, None, weights)
        self.X, self.origin, self.n_jobs = X, choose_origin(rows, centred), n_jobs
        is_near_zero = (abs(self.origin) <= _MAX_UNSHIFTED_OFFSET * np.ptp(rows.sample(), axis=0)).all()
        self.suits_blas = is_near_zero and X.dtype == np.float64 and X.itemsize in X.strides

    def take(self, columns: np.ndarray, scales: np.ndarray) -> np.ndarray:
        """Return a new row for each of these columns, with its values multiplied by `scales`."""
        taken, origin = np.empty((len(columns), len(self.X))), self.origin[columns, None]

        def fill(rows: slice) -> None:
            np.subtract(self.X[rows, columns].T, origin, out=taken[:, rows])
            taken[:, rows] *= scales[rows]

        map_blocks(fill, spans(len(self.X), max(_CACHED_VALUES // max(len(columns), 1), 16)), self.n_jobs)
        return taken

    def select(self, columns: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Return a new row for each of these columns, with only its values in these rows of X."""
        return (self.X[np.ix_(rows, columns)] - self.origin[columns]).T

    def correlate(self, residuals: np.ndarray) -> np.ndarray:
        """Return `(X - origin).T @ residuals`."""
        if self.suits_blas and residuals.shape[1] <= _MAX_BLAS_RESIDUALS:
            return self._correlate_by_blas(residuals)
        products = np.zeros((residuals.shape[1], self.X.shape[1]))

        def fill(columns: slice) -> None:
            for rows in spans(len(self.X), _TILE_ROWS):
                checkpoint()
                tile = as_floats(self.X[rows, columns])
                products[:, columns] += combine_shifted_rows(tile, self.origin[columns], residuals[rows].T)

        map_blocks(fill, spans(self.X.shape[1], _TILE_COLUMNS), self.n_jobs)
        return products.T

    def _correlate_by_blas(self, residuals: np.ndarray) -> np.ndarray:
        n_rows, n_features = self.X.shape
        width = max(_CACHED_VALUES // n_rows, _MIN_BLOCK_COLUMNS)
        products = np.zeros((n_features, residuals.shape[1]))

        def fill(columns: slice) -> None:
            for rows in spans(n_rows, _CACHED_VALUES // width):
                products[columns] += transposed_product(self.X[rows, columns], residuals[rows])

        map_blocks(fill, spans(n_features, width), self.n_jobs)
        return products - np.outer(self.origin, residuals.sum(axis=0))

    def row_products(self) -> np.ndarray:
        """Return `(X - origin) @ (X - origin).T`."""
        return gram_of_blocks(lambda part: (self.X[:, part] - self.origin[part]).T, self.X.shape[::-1], self.n_jobs)


class SparseDesign:
    """Holds a copy of X by columns. Only those that are mostly stored are shifted, so that it stays sparse.

    The others are 0 in most rows, so 0 is amid them already.
    """

    def __init__(self, X: Any, weights: np.ndarray | None, centred: bool, n_jobs: int | None) -> None:
        from scipy.sparse import csr_array

        self.columns, self.n_jobs = csr_array(transpose(X, n_jobs), dtype=np.float64), n_jobs
        self.origin, n_rows = np.zeros(X.shape[1]), X.shape[0]
        n_counted = n_rows if weights is None else np.count_nonzero(weights)
        if len(full := np.flatnonzero(2 * np.diff(self.columns.indptr) >= n_counted)):
            self.origin[full] = choose_origin(WeightedRows(X, None, weights, full), centred)
        if self.origin.any():
            self.columns = self.columns - csr_array(self.origin[:, None]) @ csr_array(np.ones((1, n_rows)))

    def take(self, columns: np.ndarray, scales: np.ndarray) -> Any:
        """Return a new CSR row for each of these columns, with its values multiplied by `scales`."""
        taken = self.columns[columns]
        taken.data *= scales[taken.indices]
        taken.eliminate_zeros()
        return taken

    def select(self, columns: np.ndarray, rows: np.ndarray) -> Any:
        """Return a new CSR row for each of these columns, with only its values in these rows of X."""
        return self.columns[columns][:, rows]

    def correlate(self, residuals: np.ndarray) -> np.ndarray:
        """Return `(X - origin).T @ residuals`."""
        residuals = np.ascontiguousarray(residuals)
        blocks = row_spans(self.columns, _PRODUCTS_PER_BLOCK // residuals.shape[1], _MIN_BLOCK_COLUMNS)
        return np.vstack(map_blocks(lambda part: row_block(self.columns, part) @ residuals, blocks, self.n_jobs))

    def row_products(self) -> np.ndarray:
        """Return `(X - origin) @ (X - origin).T`."""
        rows = transpose(self.columns, self.n_jobs)
        products = np.empty((rows.shape[0],) * 2)

        def fill(part: slice) -> None:
            (row_block(rows, part) @ self.columns).toarray(out=products[part])

        map_blocks(fill, spans(len(products), max(_CACHED_VALUES // len(products), 16)), self.n_jobs)
        return products


Design = DenseDesign | SparseDesign


def as_design(data: Chunk, centred: bool) -> Design:
    """Return the design of finite rows. A sparse matrix that is small or largely full is quicker to use dense."""
    X, (n_rows, n_features) = data.X, data.shape
    if isinstance(X, np.ndarray):
        return DenseDesign(X, data.weights, centred, data.n_jobs)
    if n_rows * n_features <= max(3 * data.n_values, _FEW_VALUES):
        return DenseDesign(X.toarray(), data.weights, centred, data.n_jobs)
    return SparseDesign(X, data.weights, centred, data.n_jobs)
