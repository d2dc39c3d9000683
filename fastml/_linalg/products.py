"""Products with tall matrices, as blocks of rows on the pool.

The blocks depend on the shapes alone. Some of the functions use BLAS, so call them under `one_blas_thread`.
"""

from collections.abc import Callable, Sequence
from functools import reduce
from itertools import accumulate
from operator import iadd

import numpy as np

from .._core.data.aligned import aligned_zeros
from .._core.parallel.blocks import checkpoint, fold_blocks, map_blocks, spans
from .._core.validation.arrays import FLOAT64, float_block
from .._core.validation.sparse import SparseMatrix, balanced_row_spans, row_spans
from .._kernels.linalg.products import NARROW_WIDTH, PADDING_BYTES, add_sparse_twice, multiply_dense, multiply_sparse

_PRODUCTS_PER_BLOCK = 1 << 24
_BLAS_BLOCK_PRODUCTS = 1 << 21  # fewer, since an iterative solver's products are small
_MAX_BLAS_ROWS = 4096
_MIN_COMBINED_ROWS = 64
_MIN_SUMMED_ROWS = 512  # so that adding up the blocks' results is the smaller cost
_MIN_WIDTH = 16  # fewer columns count as this many, since reading a value then costs more than multiplying it
_SPARSE_COST = 12  # of a product whose factor is fetched by its index
_MIN_DENSE_ROWS = 48
_MAX_DENSE_VALUES = 1 << 18
_MIN_USES = 8  # of each row of a narrow factor, to repay a copy in which a row is one cache line
_COPIED_ROWS = 8192
_MAX_VALUES_WITH_GIL, _MIN_STACKED_ROWS = 500, 32
_LABEL = "Multiplying"


def _blas_blocks(parts: Sequence[np.ndarray], width: int, min_rows: int) -> list[slice]:
    n_products = max(sum(part.shape[1] for part in parts), 1) * max(width, _MIN_WIDTH)
    return spans(len(parts[0]), min(max(_BLAS_BLOCK_PRODUCTS // n_products, min_rows), _MAX_BLAS_ROWS))


def transposed_product(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Return `left.T @ right` without holding the GIL.

    NumPy releases it only for a result of over 500 values, so a smaller one is summed from a stack of products.
    """
    n_stacked = _MAX_VALUES_WITH_GIL // max(left.shape[1] * right.shape[1], 1) + 1
    if n_stacked == 1 or (height := len(left) // n_stacked) < _MIN_STACKED_ROWS or not left.size * right.size:
        return left.T @ right
    lefts, rights = (side[: height * n_stacked].reshape(n_stacked, height, -1) for side in (left, right))
    return (lefts.swapaxes(1, 2) @ rights).sum(axis=0) + left[height * n_stacked :].T @ right[height * n_stacked :]


def inner_products(parts: Sequence[np.ndarray], right: np.ndarray) -> np.ndarray:
    """Return `hstack(parts).T @ right`."""
    total = np.zeros((sum(part.shape[1] for part in parts), right.shape[1]))

    def multiply(rows: slice) -> np.ndarray:
        return np.vstack([transposed_product(part[rows], right[rows]) for part in parts])

    fold_blocks(multiply, _blas_blocks(parts, right.shape[1], _MIN_SUMMED_ROWS), total.__iadd__, label=_LABEL)
    return total


def combine(parts: Sequence[np.ndarray], coefficients: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
    """Return `hstack(parts) @ coefficients`. `out` may be one of the parts."""
    result = np.empty((len(parts[0]), coefficients.shape[1])) if out is None else out
    if not result.size:
        return result
    ends = accumulate(part.shape[1] for part in parts)
    terms = [(part, coefficients[end - part.shape[1] : end]) for part, end in zip(parts, ends, strict=True)]

    def multiply(rows: slice) -> None:
        result[rows] = reduce(iadd, (part[rows] @ own for part, own in terms if own.size))

    map_blocks(multiply, _blas_blocks(parts, coefficients.shape[1], _MIN_COMBINED_ROWS), label=_LABEL)
    return result


def shifted_product(X: np.ndarray, origin: np.ndarray, right: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """Return `(X - origin) @ right`, computed in `dtype` with no copy of X. Each row's bits depend on it alone."""
    (n_features, width), lanes = right.shape, PADDING_BYTES // dtype.itemsize
    result, origin = np.empty((len(X), width), dtype), np.require(origin, dtype, ["C", "A"])
    padded = np.zeros((n_features, width + -width % lanes), dtype)
    padded[:, :width] = right

    def multiply(rows: slice) -> None:
        multiply_dense(float_block(X, rows), origin, padded, result[rows])

    if width:
        n_values = min(_PRODUCTS_PER_BLOCK // width, _MAX_DENSE_VALUES)
        map_blocks(multiply, row_spans(X, n_values, _MIN_DENSE_ROWS), label=_LABEL)
    return result


def sparse_product(
    X: SparseMatrix,
    right: np.ndarray,
    offsets: tuple[np.ndarray, np.ndarray] | None = None,
    dtype: np.dtype = FLOAT64,
    finish: Callable[[slice, np.ndarray], object] | None = None,
) -> np.ndarray:
    """Return `X @ right - outer(*offsets)` for CSR rows, computed in float64 and rounded to `dtype`.

    `finish` is given each block of rows and its result, while that is in the cache.
    """
    (n_features, width), result = right.shape, np.empty((X.shape[0], right.shape[1]), dtype)
    factors, shift = offsets or (np.zeros(X.shape[0]), np.zeros(width))
    if not result.size:
        return result
    if width <= NARROW_WIDTH and X.nnz >= _MIN_USES * n_features:
        factor = aligned_zeros((n_features, NARROW_WIDTH))
        map_blocks(lambda rows: np.copyto(factor[rows, :width], right[rows]), spans(n_features, _COPIED_ROWS))
    else:
        factor = np.require(right, None, ["C", "A"])

    def multiply(rows: slice) -> None:
        multiply_sparse(X, rows.start, factor, factors[rows], shift, result[rows])
        if finish:
            finish(rows, result[rows])

    n_values = _PRODUCTS_PER_BLOCK // (_SPARSE_COST * max(width, _MIN_WIDTH))
    map_blocks(multiply, balanced_row_spans(X, n_values), label=_LABEL)
    return result


def sparse_product_twice(X: SparseMatrix, right: np.ndarray, factors: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Return `T.T @ T @ right`, where T is `X - outer(factors, offsets)` for CSR rows.

    Each thread takes a panel of columns through all the rows. A panel's factor and sums are a cache line for each
    column of X, so this is quicker than two products while they stay in the cache.
    """
    (n_features, width), row_blocks = right.shape, row_spans(X, _PRODUCTS_PER_BLOCK)
    result, has_offsets = np.empty(right.shape), factors.any() and offsets.any()

    def multiply(columns: slice) -> None:
        factor, sums = aligned_zeros((n_features, NARROW_WIDTH)), aligned_zeros((n_features + 1, NARROW_WIDTH))
        count = columns.stop - columns.start
        factor[:, :count] = right[:, columns]
        shift = offsets @ factor if has_offsets else np.zeros(NARROW_WIDTH)
        for rows in row_blocks:
            checkpoint()
            add_sparse_twice(X, rows.start, factor, factors[rows], shift, sums)
        if has_offsets:
            sums[:-1] -= np.outer(offsets, sums[-1])
        result[:, columns] = sums[:-1, :count]

    map_blocks(multiply, spans(width, NARROW_WIDTH), label=_LABEL)
    return result
