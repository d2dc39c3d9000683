"""Scaling rows or columns to unit length."""

from typing import Any

import numpy as np

from .._core.parallel.blocks import map_blocks, spans
from .._core.validation.arrays import Matrix, check_matrix
from .._core.validation.constraints import BOOL, constrained, integer, one_of
from .._core.validation.sparse import row_block

_VALUES_PER_BLOCK = 1 << 16


def _normalize_lines(X: Matrix, norm: str) -> np.ndarray:
    """Divide each row by its norm, in place, and return the norms."""
    if isinstance(X, np.ndarray):
        values = X

        def reduce(operation: np.ufunc, terms: np.ndarray) -> np.ndarray:
            return operation.reduce(terms, axis=1)

        def spread(by_row: np.ndarray) -> np.ndarray:
            return by_row[:, None]
    else:
        values, counts = X.data, np.diff(X.indptr)

        def reduce(operation: np.ufunc, terms: np.ndarray) -> np.ndarray:
            return np.where(counts, operation.reduceat(np.append(terms, 0), X.indptr[:-1]), 0)

        def spread(by_row: np.ndarray) -> np.ndarray:
            return np.repeat(by_row, counts)

    exponents = np.frexp(reduce(np.maximum, np.abs(values)))[1]  # units in which no square overflows
    scaled = np.ldexp(values, spread(-exponents), dtype=np.float64)
    if norm == "l2":
        norms = np.sqrt(reduce(np.add, np.square(scaled)))
    else:
        norms = reduce(np.add if norm == "l1" else np.maximum, np.abs(scaled))
    norms[norms == 0] = 1
    values[...] = scaled / spread(norms)
    return np.ldexp(norms, exponents)


@constrained(norm=[one_of("l1", "l2", "max")], axis=[integer(0, 1)], copy=[BOOL], return_norm=[BOOL])
@np.errstate(over="ignore", under="ignore")
def normalize(X: Any, norm: str = "l2", *, axis: int = 1, copy: bool = True, return_norm: bool = False) -> Any:
    """Scale each row, or each column, to unit norm. One that is all zeros stays so.

    Parameters
    ----------
    X : array, table or sparse matrix of shape (n_samples, n_features)
    norm : {"l2", "l1", "max"}, default="l2"
    axis : {1, 0}, default=1
        1 for rows, 0 for columns.
    copy : bool, default=True
        If False, a float array or CSR matrix is scaled in place where that is possible.
    return_norm : bool, default=False
        Whether to return the norms too, with 1 for zeros.

    Examples
    --------
    >>> normalize([[3, 4], [0, 0]]).tolist()
    [[0.6, 0.8], [0.0, 0.0]]
    """
    matrix = check_matrix(X)
    lines = matrix if axis == 1 else matrix.T
    if isinstance(lines, np.ndarray):
        lines = lines if not copy and lines.flags.writeable else lines.copy(order="K")
    else:
        lines = lines.tocsr(copy=copy or not lines.data.flags.writeable)
    blocks = spans(lines.shape[0], max(_VALUES_PER_BLOCK * lines.shape[0] // (lines.size + 1), 1))
    norms = map_blocks(lambda rows: _normalize_lines(row_block(lines, rows), norm), blocks, label="Normalising")
    result = lines if axis == 1 else lines.T
    return (result, np.concatenate(norms).astype(matrix.dtype)) if return_norm else result
