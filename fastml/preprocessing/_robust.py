"""Scaling each column by its median and a range of its quantiles."""

from typing import Any, Self

import numpy as np

from .._core.compat.bridge import Traits
from .._core.data.row_by_row import row_by_row_streaming
from .._core.validation.arrays import Matrix, float_type
from .._core.validation.constraints import ARRAY, BOOL, is_real
from .._core.validation.fitting import fitting
from ._affine import AffineMap, apply_affine
from ._quantiles import column_quantiles
from ._scalers import _Scaler


class RobustScaler(_Scaler):
    """Subtract each column's median, and divide it by its interquartile range.

    Choose it over `StandardScaler` when columns have outliers, which move a mean and a standard deviation but hardly
    these statistics. The outliers stay far out. NaN is left out of fitting and stays NaN, and infinity is refused.

    Parameters
    ----------
    with_centering : bool, default=True
        Whether to subtract the median. Sparse input needs False, since centring would make it dense.
    with_scaling : bool, default=True
        Whether to divide by the distance between two quantiles.
    quantile_range : tuple of (float, float), default=(25.0, 75.0)
        Those quantiles, as percentages from 0 to 100, the lower first.
    copy : bool, default=True
        If False, `transform` and `inverse_transform` overwrite their input where they can: if it is a writable,
        contiguous float array or a CSR matrix of floats. Always use the returned value.
    unit_variance : bool, default=False
        Whether to adjust the scale so that a normally distributed column gets a variance of 1. The quantiles must then
        differ, and lie strictly between 0 and 100.

    Attributes
    ----------
    center_ : ndarray of shape (n_features,) or None
        The median of each column. It is None if `with_centering` is False.
    scale_ : ndarray of shape (n_features,) or None
        What each column is divided by. It is None if `with_scaling` is False. Quantiles that are equal, or differ only
        in the last two bits of a float64, count as 1 apart.
    n_features_in_ : int
        The number of columns seen in fitting.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The names of those columns. It is set only if X was a table whose column names are all strings.

    See Also
    --------
    StandardScaler : Scales by the mean and the standard deviation.
    MaxAbsScaler : Scales by the largest absolute value.

    Notes
    -----
    The quantiles are exact, and are interpolated linearly between the two nearest values. A fit sorts the columns in
    parallel, and holds a copy of only those that it is sorting. It needs whole columns, so it refuses Dask input, on
    which transforms are lazy.

    Unlike in scikit-learn, a column of tiny values is not treated as constant.

    Examples
    --------
    >>> from fastml.preprocessing import RobustScaler
    >>> RobustScaler().fit_transform([[1], [2], [3], [4], [1000]]).ravel().tolist()
    [-1.0, -0.5, 0.0, 0.5, 498.5]
    """

    _constraints = {
        "with_centering": [BOOL],
        "with_scaling": [BOOL],
        "quantile_range": [ARRAY],
        "copy": [BOOL],
        "unit_variance": [BOOL],
    }

    def __init__(
        self,
        *,
        with_centering: bool = True,
        with_scaling: bool = True,
        quantile_range: tuple[float, float] = (25.0, 75.0),
        copy: bool = True,
        unit_variance: bool = False,
    ) -> None:
        self.with_centering = with_centering
        self.with_scaling = with_scaling
        self.quantile_range = quantile_range
        self.copy = copy
        self.unit_variance = unit_variance

    def _traits(self) -> Traits:
        return super()._traits()._replace(sparse=not self.with_centering)

    @fitting
    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn each column's median and quantiles.

        Parameters
        ----------
        X : array-like, table or sparse matrix of shape (n_samples, n_features)
            The rows, in memory or in a memory-mapped file. NaN is left out.
        y : None
            Ignored. It is accepted so that the transformer can be a step of a pipeline.

        Returns
        -------
        self
            The fitted transformer.
        """
        ends = self.quantile_range
        if len(ends) != 2 or not all(map(is_real, ends)) or not 0 <= ends[0] <= ends[1] <= 100:
            raise ValueError(f"Invalid quantile range: {ends}. It needs two percentages, the lower first.")
        matrix = self._training_matrix(X, finite="allow-nan", convert=False, ordered="if-duplicates")
        self._check_centring(matrix)
        self.center_ = self.scale_ = None
        if not (self.with_centering or self.with_scaling):
            return self
        low, median, high = column_quantiles(matrix, np.array([ends[0], 50, ends[1]], np.float64) / 100)
        with np.errstate(over="ignore", invalid="ignore"):
            spread = high - low
        if (overflows := np.flatnonzero(np.isinf([low, median, high, spread]).any(axis=0))).size:
            name = vars(self).get("feature_names_in_", range(len(spread)))[overflows[0]]
            raise ValueError(f"The values in column {name!r} of X are too far apart for float64. Divide them down.")
        if self.with_centering:
            self.center_ = median.astype(float_type(matrix.dtype))
        if self.with_scaling:
            is_constant = spread <= 2 * np.finfo(np.float64).eps * np.abs(high)  # to within rounding
            self.scale_ = np.where(is_constant, 1, spread) / (self._normal_spread() if self.unit_variance else 1)
        return self

    def _normal_spread(self) -> float:
        """Return the distance between the two quantiles of a standard normal distribution."""
        from statistics import NormalDist

        low, high = self.quantile_range
        if not 0 < low < high < 100:
            raise ValueError(f"unit_variance needs a quantile_range with 0 < low < high < 100. Got {(low, high)}.")
        return NormalDist().inv_cdf(high / 100) - NormalDist().inv_cdf(low / 100)

    def _check_centring(self, X: Matrix) -> None:
        if self.with_centering and not isinstance(X, np.ndarray):
            raise ValueError("Cannot center sparse matrices, which would make them dense: use `with_centering=False`.")

    def _affine_map(self, X: Matrix) -> AffineMap:
        self._check_centring(X)
        center, scale = self.center_ if self.with_centering else 0, self.scale_ if self.with_scaling else 1
        if center is None or scale is None:
            raise ValueError("with_centering or with_scaling was switched on after fitting. Fit the scaler again.")
        return AffineMap(shift=center, divisor=scale)

    @row_by_row_streaming
    def transform(self, X: Any) -> Any:
        """Subtract `center_` from each row and divide it by `scale_`, as far as the parameters ask.

        Parameters
        ----------
        X : array-like, table or sparse matrix of shape (n_samples, n_features)
            The rows to scale. Dask input gives a lazy result.

        Returns
        -------
        ndarray or CSR matrix of shape (n_samples, n_features)
            The scaled rows, in float32 if X is float32 and otherwise in float64. `set_output` can make it a table.
        """
        matrix = self._query_matrix(X, finite=False, convert=False, ordered=False)
        return apply_affine(matrix, X, self._affine_map(matrix), self.copy, self._names())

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
            `X * scale_ + center_`, as far as `with_scaling` and `with_centering` ask.
        """
        matrix = self._scaled_matrix(X, sparse=True)
        return apply_affine(matrix, X, self._affine_map(matrix).inverse(), self.copy, self._names())
