"""Applying a shift and a scale to each column."""

from typing import Any

import numpy as np

from .._core.parallel.blocks import map_blocks, spans
from .._core.validation.arrays import Matrix, check_finite, float_type, is_own_copy
from .._kernels.preprocessing.affine import map_columns

_VALUES_PER_BLOCK = 1 << 20


def apply_terms(X: Matrix, source: Any, terms: tuple[Any, Any, Any, Any], copy: bool, names: Any) -> Matrix:
    """(X - shift) / divisor * factor + offset. `source` is what the user passed for X."""
    table = np.empty((4, X.shape[1]))
    table[0], table[1], table[2], table[3] = terms
    if not isinstance(X, np.ndarray):
        return _scale_sparse(X, table, copy, names)

    dtype = float_type(X.dtype)
    contiguous = (X.flags.c_contiguous or X.flags.f_contiguous) and X.flags.aligned and X.dtype == dtype
    in_place = contiguous and X.flags.writeable and (not copy or is_own_copy(X, source))
    if in_place:  # a refusal must find X unchanged
        check_finite(X, "X", allow_nan=True, columns=names)
    result = X if in_place else np.empty(X.shape, dtype, order="F" if X.flags.f_contiguous else "C")

    def apply(rows: slice) -> bool:
        if not contiguous:
            result[rows] = X[rows]
        return map_columns((X if contiguous else result)[rows], table, result[rows])

    n_rows = max(_VALUES_PER_BLOCK // X.shape[1], 512 if X.flags.f_contiguous else 1)
    if not all(map_blocks(apply, spans(len(X), n_rows), label="Scaling")):
        check_finite(X, "X", allow_nan=True, columns=names)
    return result


def _scale_sparse(X: Matrix, table: np.ndarray, copy: bool, names: Any) -> Matrix:
    check_finite(X, "X", allow_nan=True, columns=names)
    result = X.copy() if copy or not X.data.flags.writeable else X
    for block in spans(X.nnz, _VALUES_PER_BLOCK // 16):
        columns = X.indices[block]
        result.data[block] = X.data[block] / table[1, columns] * table[2, columns]
    return result
