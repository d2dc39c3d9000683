"""Scaling rows or columns to unit length."""

from typing import Any

import numpy as np

from .._core.parallel.blocks import map_blocks, spans
from .._core.validation.arrays import Matrix, check_matrix
from .._core.validation.constraints import BOOL, constrained, integer, one_of
from .._core.validation.sparse import row_block

_VALUES_PER_BLOCK = 1 << 16


def _normalize_rows(X: Matrix, norm: str) -> np.ndarray:
    """Divide each row by its norm, in place, and return the norms."""
    if isinstance(X, np.ndarray):
        values = X

        def reduce_rows(operation: np.ufunc, terms: np.ndarray) -> np.ndarray:
            return operation.reduce(terms, axis=1)

        def broadcast(by_row: np.ndarray) -> np.ndarray:
            return by_row[:, None]
    else:
        values, counts = X.data, np.diff(X.indptr)

        def reduce_rows(operation: np.ufunc, terms: np.ndarray) -> np.ndarray:
            return np.where(counts, operation.reduceat(np.append(terms, 0), X.indptr[:-1]), 0)

        def broadcast(by_row: np.ndarray) -> np.ndarray:
            return np.repeat(by_row, counts)

    # Dividing each row by a power of two near its maximum is exact, and keeps the squares in range.
    exponents = np.frexp(reduce_rows(np.maximum, np.abs(values)))[1]
    scaled = np.ldexp(values, broadcast(-exponents), dtype=np.float64)
    if norm == "l2":
        norms = np.sqrt(reduce_rows(np.add, np.square(scaled)))
    else:
        norms = reduce_rows(np.add if norm == "l1" else np.maximum, np.abs(scaled))
    norms[norms == 0] = 1
    values[...] = scaled / broadcast(norms)
    return np.ldexp(norms, exponents)


@constrained(norm=[one_of("l1", "l2", "max")], axis=[integer(0, 1)], copy=[BOOL], return_norm=[BOOL])
@np.errstate(over="ignore", under="ignore")
def normalize(X: Any, norm: str = "l2", *, axis: int = 1, copy: bool = True, return_norm: bool = False) -> Any:
    """Scale each row, or each column, to a norm of 1.

    After it, the dot product of two rows under the default norm is their cosine similarity. A row of zeros stays as it
    is. Values whose squares would overflow or underflow are scaled correctly.

    Parameters
    ----------
    X : array-like, table or sparse matrix of shape (n_samples, n_features)
        Finite numbers. Dask input is refused.
    norm : {"l2", "l1", "max"}, default="l2"
        The Euclidean length, the sum of the absolute values, or the greatest absolute value.
    axis : {1, 0}, default=1
        1 scales each row, and 0 each column.
    copy : bool, default=True
        If False, a writable float array, or with `axis=1` a CSR matrix of floats, may be overwritten.
    return_norm : bool, default=False
        Whether to return the norms too.

    Returns
    -------
    X_normalized : ndarray or sparse matrix of shape (n_samples, n_features)
        The scaled values, in float32 if X is float32 and otherwise in float64. A sparse X gives CSR for `axis=1` and
        CSC for `axis=0`.
    norms : ndarray of shape (n_samples,) or (n_features,)
        What each row or column was divided by, which is 1 for one of zeros. It is returned only with `return_norm`.

    See Also
    --------
    StandardScaler : Centres and scales each column by statistics that it learns.

    Examples
    --------
    >>> from fastml.preprocessing import normalize
    >>> normalize([[3, 4], [0, 0]]).tolist()
    [[0.6, 0.8], [0.0, 0.0]]
    >>> normalize([[1, 3]], norm="l1").tolist()
    [[0.25, 0.75]]
    """
    matrix = check_matrix(X)
    vectors = matrix if axis == 1 else matrix.T  # its rows are what is normalised
    if isinstance(vectors, np.ndarray):
        vectors = vectors if not copy and vectors.flags.writeable else vectors.copy(order="K")
    else:
        vectors = vectors.tocsr(copy=copy or not vectors.data.flags.writeable)
    blocks = spans(vectors.shape[0], max(_VALUES_PER_BLOCK * vectors.shape[0] // (vectors.size + 1), 1))
    norms = map_blocks(lambda rows: _normalize_rows(row_block(vectors, rows), norm), blocks, label="Normalising")
    result = vectors if axis == 1 else vectors.T
    return (result, np.concatenate(norms).astype(matrix.dtype)) if return_norm else result
