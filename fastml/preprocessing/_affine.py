"""The parallel loop that shifts and scales each column."""

from typing import Any, NamedTuple

import numpy as np

from .._core.parallel.blocks import map_blocks, spans
from .._core.validation.arrays import Matrix, check_finite, float_type, is_own_copy
from .._core.validation.sparse import SparseMatrix, assemble
from .._kernels.preprocessing.affine import map_columns, scale_stored

_VALUES_PER_BLOCK = 1 << 20


class AffineMap(NamedTuple):
    """The map (x - shift) / divisor * factor + offset. Each coefficient is a number, or has one for each column.

    They are kept apart because a single multiplier and addend would lose digits on a column far from zero.
    """

    shift: np.ndarray | float = 0
    divisor: np.ndarray | float = 1
    factor: np.ndarray | float = 1
    offset: np.ndarray | float = 0

    def inverse(self) -> "AffineMap":
        return AffineMap(shift=self.offset, divisor=self.factor, factor=self.divisor, offset=self.shift)


def apply_affine(X: Matrix, original: Any, affine: AffineMap, copy: bool, names: np.ndarray | None) -> Matrix:
    """Return the mapped X, and refuse infinity. A sparse X is only scaled. The columns' names are for messages.

    `original` is what the user passed. If X is a private copy of it, X is overwritten even with `copy`.
    """
    if not isinstance(X, np.ndarray):
        return _scale_sparse(X, affine, copy, names)

    coefficients = np.empty((4, X.shape[1]))
    coefficients[0], coefficients[1], coefficients[2], coefficients[3] = affine
    dtype = float_type(X.dtype)
    is_contiguous = (X.flags.c_contiguous or X.flags.f_contiguous) and X.flags.aligned and X.dtype == dtype
    in_place = is_contiguous and X.flags.writeable and (not copy or is_own_copy(X, original))
    if in_place:  # checked first, so that an error leaves X unchanged
        check_finite(X, "X", allow_nan=True, columns=names)
    result = X if in_place else np.empty(X.shape, dtype, order="F" if X.flags.f_contiguous else "C")

    def apply(rows: slice) -> bool:
        if not is_contiguous:
            result[rows] = X[rows]
        return map_columns((X if is_contiguous else result)[rows], coefficients, result[rows])

    rows_per_block = max(_VALUES_PER_BLOCK // X.shape[1], 512 if X.flags.f_contiguous else 1)
    if not all(map_blocks(apply, spans(len(X), rows_per_block), label="Scaling")):
        check_finite(X, "X", allow_nan=True, columns=names)
    return result


def _scale_sparse(X: SparseMatrix, affine: AffineMap, copy: bool, names: np.ndarray | None) -> SparseMatrix:
    check_finite(X, "X", allow_nan=True, columns=names)
    divisors, factors = (np.broadcast_to(np.require(part, np.float64, "A"), X.shape[1]) for part in affine[1:3])
    in_place = not copy and X.data.flags.writeable
    indices = X.indices if in_place else np.empty_like(X.indices)
    result = X if in_place else assemble(type(X), X.shape, X.indptr.copy(), indices, np.empty_like(X.data))

    def scale(block: slice) -> None:
        if not in_place:
            indices[block] = X.indices[block]
        scale_stored(X.data[block], X.indices[block], divisors, factors, result.data[block])

    map_blocks(scale, spans(X.nnz, _VALUES_PER_BLOCK // 8), label="Scaling")
    return result
