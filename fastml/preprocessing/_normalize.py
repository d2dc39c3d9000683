"""Scaling rows or columns to unit length."""

from typing import Any

import numpy as np

from .._core.parallel.blocks import map_blocks
from .._core.validation.arrays import Matrix, check_matrix, is_own_copy
from .._core.validation.constraints import BOOL, constrained, integer, one_of
from .._core.validation.sparse import SparseMatrix, row_spans, with_values
from .._kernels.preprocessing.norms import normalize_dense, normalize_sparse

_VALUES_PER_BLOCK = 1 << 17
_MIN_STRIDED_ROWS = 64  # where columns are contiguous, so that a block reads whole cache lines


def _normalize_dense(X: np.ndarray, norm: str, in_place: bool, norms: np.ndarray) -> np.ndarray:
    if not (X.flags.c_contiguous or X.flags.f_contiguous):
        result = _normalize_dense(X.copy(order="K"), norm, True, norms)
        if in_place:
            X[...] = result
        return X if in_place else result
    out = X if in_place else np.empty_like(X)
    blocks = row_spans(X, _VALUES_PER_BLOCK, 1 if X.flags.c_contiguous else _MIN_STRIDED_ROWS)
    map_blocks(lambda rows: normalize_dense(X[rows], norm, out[rows], norms[rows]), blocks, label="Normalising")
    return out


def _normalize_sparse(X: SparseMatrix, norm: str, in_place: bool, norms: np.ndarray) -> SparseMatrix:
    out = with_values(X, X.data.copy()) if X.format == "csr" and not in_place else X.tocsr()
    blocks = row_spans(out, _VALUES_PER_BLOCK)
    map_blocks(lambda rows: normalize_sparse(out, rows.start, norm, norms[rows]), blocks, label="Normalising")
    return out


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
    result, norms = normalize_checked(check_matrix(X, ordered="if-duplicates"), X, norm, axis, copy)
    return (result, norms.astype(result.dtype)) if return_norm else result


def normalize_checked(matrix: Matrix, X: Any, norm: str, axis: int, copy: bool) -> tuple[Any, np.ndarray]:
    """Return the result and the float64 norms, given the user's X and the checked matrix that was made of it."""
    vectors = matrix if axis == 1 else matrix.T  # its rows are what is normalised
    norms = np.empty(vectors.shape[0])
    if isinstance(vectors, np.ndarray):
        in_place = (not copy and vectors.flags.writeable) or is_own_copy(matrix, X)
        vectors = _normalize_dense(vectors, norm, in_place, norms)
    else:
        vectors = _normalize_sparse(vectors, norm, not copy and vectors.data.flags.writeable, norms)
    return vectors if axis == 1 else vectors.T, norms
