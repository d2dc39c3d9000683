"""Scaling each column by its largest absolute value."""

from typing import Any, Self

import numpy as np

from .._core.compat.bridge import Traits
from .._core.data.row_by_row import row_by_row_streaming
from .._core.validation.arrays import float_type
from .._core.validation.constraints import BOOL
from .._core.validation.fitting import fitting
from ._affine import AffineMap, apply_affine
from ._scalers import _Scaler


class MaxAbsScaler(_Scaler):
    """Divide each column by its largest absolute value, so that it lies between -1 and 1.

    Zeros stay zeros, so choose it for sparse data. NaN is left out of fitting and stays NaN, and infinity is refused.

    Parameters
    ----------
    copy : bool, default=True
        If False, `transform` and `inverse_transform` overwrite their input where they can: if it is a writable,
        contiguous float array or a CSR matrix of floats. Always use the returned value.
    clip : bool, default=False
        Whether `transform` limits its result to the range from -1 to 1, which values beyond those seen in fitting
        would leave. `inverse_transform` cannot recover a clipped value.

    Attributes
    ----------
    max_abs_ : ndarray of shape (n_features,)
        The largest absolute value of each column.
    scale_ : ndarray of shape (n_features,)
        What each column is divided by: `max_abs_`, or 1 for a column of zeros.
    n_samples_seen_ : int
        The number of rows so far.
    n_features_in_ : int
        The number of columns seen in fitting.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The names of those columns. It is set only if X was a table whose column names are all strings.

    See Also
    --------
    MinMaxScaler : Scales each column of dense data to a fixed range.
    RobustScaler : Scales by statistics that outliers do not move.

    Notes
    -----
    A fit is one parallel pass over X. A memory-mapped file is read in blocks. On Dask, whose chunks must be dense, only
    summaries leave the workers, and transforms are lazy.

    Unlike in scikit-learn, a column of tiny values is not treated as one of zeros.

    Examples
    --------
    >>> from fastml.preprocessing import MaxAbsScaler
    >>> MaxAbsScaler().fit_transform([[1, 0], [-4, 5]]).tolist()
    [[0.25, 0.0], [-1.0, 1.0]]
    """

    _constraints = {"copy": [BOOL], "clip": [BOOL]}

    n_samples_seen_: int
    max_abs_: np.ndarray

    def __init__(self, *, copy: bool = True, clip: bool = False) -> None:
        self.copy = copy
        self.clip = clip

    def _traits(self) -> Traits:
        return super()._traits()._replace(sparse=True)

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn each column's largest absolute value, forgetting any earlier fit.

        Parameters
        ----------
        X : array-like, table or sparse matrix of shape (n_samples, n_features)
            The rows, in memory, in a memory-mapped file or on Dask. NaN is left out.
        y : None
            Ignored. It is accepted so that the transformer can be a step of a pipeline.

        Returns
        -------
        self
            The fitted transformer.
        """
        return self._fit(X, is_incremental=False)

    def partial_fit(self, X: Any, y: Any = None) -> Self:
        """Update each column's largest absolute value with one more batch of rows.

        Parameters
        ----------
        X : array-like, table or sparse matrix of shape (n_samples, n_features)
            The batch's rows, in any form that `fit` takes, with the columns of the earlier batches.
        y : None
            Ignored. It is accepted so that the transformer can be a step of a pipeline.

        Returns
        -------
        self
            The fitted transformer.
        """
        return self._fit(X, is_incremental=hasattr(self, "max_abs_"))

    @fitting
    def _fit(self, X: Any, is_incremental: bool) -> Self:
        template, n_rows, moments = self._summarise(X, None, is_incremental, sparse=True, earlier=None)
        largest = np.maximum(abs(moments.least), abs(moments.greatest)).astype(float_type(template.dtype))
        self.max_abs_ = np.fmax(self.max_abs_, largest) if is_incremental else largest
        self.n_samples_seen_ = n_rows + (self.n_samples_seen_ if is_incremental else 0)
        self.scale_ = np.where(self.max_abs_ == 0, 1, self.max_abs_)
        return self

    @row_by_row_streaming
    def transform(self, X: Any) -> Any:
        """Divide each row by `scale_`.

        Parameters
        ----------
        X : array-like, table or sparse matrix of shape (n_samples, n_features)
            The rows to scale. Dask input gives a lazy result.

        Returns
        -------
        ndarray or CSR matrix of shape (n_samples, n_features)
            The scaled rows, in float32 if X is float32 and otherwise in float64. `set_output` can make it a table.
        """
        matrix = self._query_matrix(X, finite=False, convert=False, ordered=self.clip and "if-duplicates")
        result = apply_affine(matrix, X, AffineMap(divisor=self.scale_), self.copy, self._names())
        if self.clip:
            values = result if isinstance(result, np.ndarray) else result.data
            np.clip(values, -1, 1, out=values)
        return result

    @row_by_row_streaming
    def inverse_transform(self, X: Any) -> Any:
        """Convert scaled rows back to the original units.

        Parameters
        ----------
        X : array-like, table or sparse matrix of shape (n_samples, n_features)
            Scaled rows. A scaler that was fitted on one column takes any number. Dask input gives a lazy result.

        Returns
        -------
        ndarray or CSR matrix of the shape of X
            `X * scale_`.
        """
        matrix = self._scaled_matrix(X, sparse=True)
        return apply_affine(matrix, X, AffineMap(factor=self.scale_), self.copy, self._names())
