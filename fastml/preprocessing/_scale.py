"""Scaling in one call, with no model to keep."""

from typing import Any

import numpy as np

from .._core.validation.arrays import Matrix, as_array, check_matrix, is_own_copy
from .._core.validation.constraints import BOOL, constrained, integer
from .._core.validation.sparse import is_sparse
from .._core.validation.tables import table_view
from ._affine import apply_affine
from ._scalers import MinMaxScaler, StandardScaler


def _fit_and_scale(scaler: StandardScaler | MinMaxScaler, X: Any, axis: int) -> Matrix:
    """Return the columns or rows of X as the scaler maps them. A vector counts as one column."""
    values = X if is_sparse(X) or table_view(X) is not None else as_array(X, "X")
    is_vector = isinstance(values, np.ndarray) and values.ndim == 1
    if is_vector and axis == 1:
        raise ValueError("axis=1 scales the rows of a matrix, but X has one dimension. Use axis=0.")
    matrix = check_matrix(
        values[:, None] if is_vector else values,
        sparse=isinstance(scaler, StandardScaler),
        finite="allow-nan" if axis == 1 else False,  # after transposing, an error would name the wrong row
        convert=False,
        ordered="if-duplicates",
    )
    if axis == 1 and not isinstance(matrix, np.ndarray):
        raise ValueError("Can only scale sparse matrix on axis=0, got axis=1. Transpose X, or use normalize.")
    columns = matrix.T if axis == 1 else matrix
    copy = scaler.copy and not is_own_copy(matrix, X)
    scaler.fit(columns)
    affine = scaler._affine_map(columns) if isinstance(scaler, StandardScaler) else scaler._affine_map()
    result = apply_affine(columns, columns, affine, copy, None)
    return result[:, 0] if is_vector else result.T if axis == 1 else result


@constrained(axis=[integer(0, 1)], with_mean=[BOOL], with_std=[BOOL], copy=[BOOL])
def scale(X: Any, *, axis: int = 0, with_mean: bool = True, with_std: bool = True, copy: bool = True) -> Any:
    """Scale each column, or each row, to a mean of 0 and a standard deviation of 1.

    To prepare data for a model, put a `StandardScaler` in a pipeline instead. Scaling all the rows before they are
    split lets the test rows influence the training.

    Parameters
    ----------
    X : array-like, table or sparse matrix of shape (n_samples, n_features) or (n_samples,)
        Numbers. NaN is left out and stays NaN. Infinity and Dask input are refused.
    axis : {0, 1}, default=0
        0 scales each column, and 1 each row. Sparse input needs 0.
    with_mean : bool, default=True
        Whether to subtract the mean. Sparse input needs False.
    with_std : bool, default=True
        Whether to divide by the standard deviation.
    copy : bool, default=True
        If False, a writable, contiguous float array or a CSR matrix of floats is overwritten.

    Returns
    -------
    ndarray or CSR matrix of the shape of X
        The scaled values, in float32 if X is float32 and otherwise in float64.

    See Also
    --------
    StandardScaler : Keeps the means and deviations, to scale other rows alike.

    Examples
    --------
    >>> from fastml.preprocessing import scale
    >>> scale([[1, 100], [3, 300]]).tolist()
    [[-1.0, -1.0], [1.0, 1.0]]
    """
    return _fit_and_scale(StandardScaler(copy=copy, with_mean=with_mean, with_std=with_std), X, axis)


@constrained(axis=[integer(0, 1)], copy=[BOOL])
def minmax_scale(X: Any, feature_range: tuple[float, float] = (0, 1), *, axis: int = 0, copy: bool = True) -> Any:
    """Scale each column, or each row, so that its minimum and maximum become the ends of a range.

    To prepare data for a model, put a `MinMaxScaler` in a pipeline instead. Scaling all the rows before they are split
    lets the test rows influence the training.

    Parameters
    ----------
    X : array-like or table of shape (n_samples, n_features) or (n_samples,)
        Numbers. NaN is left out and stays NaN. Infinity, sparse matrices and Dask input are refused.
    feature_range : tuple of (float, float), default=(0, 1)
        What the minimum and the maximum become, the lower first.
    axis : {0, 1}, default=0
        0 scales each column, and 1 each row.
    copy : bool, default=True
        If False, a writable, contiguous float array is overwritten.

    Returns
    -------
    ndarray of the shape of X
        The scaled values, in float32 if X is float32 and otherwise in float64.

    See Also
    --------
    MinMaxScaler : Keeps the minima and maxima, to scale other rows alike.

    Examples
    --------
    >>> from fastml.preprocessing import minmax_scale
    >>> minmax_scale([10, 15, 30]).tolist()
    [0.0, 0.25, 1.0]
    """
    return _fit_and_scale(MinMaxScaler(feature_range, copy=copy), X, axis)
