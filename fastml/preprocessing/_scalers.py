"""Scalers, which learn each column's moments and then shift and scale it."""

import functools
from typing import Any, Self

import numpy as np

from .._core.compat.bridge import Traits
from .._core.data.dataset import as_dataset
from .._core.data.moments import Moments, dataset_moments
from .._core.data.readers import dense_chunk_reader, reusing_template
from .._core.data.row_by_row import row_by_row_streaming
from .._core.validation.arrays import Matrix, check_matrix, float_type
from .._core.validation.constraints import ARRAY, BOOL, is_real
from .._core.validation.fitting import check_fitted, fitting
from .._core.validation.sparse import is_sparse
from ..base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from ._affine import AffineMap, apply_affine


class _Scaler(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Base class of transformers that derive an affine map from statistics of the columns."""

    _summary: np.ndarray  # saved by `_update_moments`: those of all the rows so far, as `Moments` reads them

    def _traits(self) -> Traits:
        return super()._traits()._replace(allow_nan=True, preserved_dtypes=("float64", "float32"))

    @functools.wraps(TransformerMixin.fit_transform, assigned=["__doc__"])
    def fit_transform(self, X: Any, y: Any = None, **fit_params: Any) -> Any:
        if is_sparse(X) and X.format != "csr":  # or both steps would convert it
            X = check_matrix(X, finite=False, ordered="if-duplicates")
        return super().fit_transform(X, y, **fit_params)

    def _update_moments(
        self, X: Any, sample_weight: Any, is_incremental: bool, sparse: bool
    ) -> tuple[Matrix, int, Moments]:
        """Summarise X. Return its template as a matrix, its number of rows, and the moments of all the rows so far."""
        earlier = self._summary if is_incremental else None
        template, n_rows, moments = self._summarise(X, sample_weight, is_incremental, sparse, earlier)
        self._summary = moments.summary
        return template, n_rows, moments

    def _summarise(
        self, X: Any, sample_weight: Any, is_incremental: bool, sparse: bool, earlier: np.ndarray | None
    ) -> tuple[Matrix, int, Moments]:
        """Return what `_update_moments` does, for X and an earlier summary, and keep no summary."""
        data = as_dataset(X, sample_weight=sample_weight)
        check = self._query_matrix if is_incremental else self._training_matrix
        template = check(data.template, sparse=sparse, finite=False, convert=False, ordered="if-duplicates")
        read_rows = reusing_template(data, template, dense_chunk_reader("Scalers"))
        n_rows, moments = dataset_moments(data, lambda X, weights: (read_rows(X), weights), earlier, self._names())
        return template, n_rows, moments

    def _names(self) -> np.ndarray | None:
        return vars(self).get("feature_names_in_")

    def _scaled_matrix(self, X: Any, sparse: bool) -> Matrix:
        """Check the input of `inverse_transform`, whose columns need no names."""
        check_fitted(self)
        matrix = check_matrix(X, sparse=sparse, finite=False, convert=False, ordered=False)
        if vars(self).get("n_features_in_") != 1:  # one column's map serves any number, such as a forecast's steps
            self._require_n_features(matrix.shape[1])
        return matrix


class StandardScaler(_Scaler):
    """Scale each column to a mean of 0 and a standard deviation of 1.

    Use it before a model that depends on the columns' units: one that measures distances, penalises coefficients or
    follows a gradient. Trees do not need it. NaN is left out of fitting and stays NaN, and infinity is refused.

    Parameters
    ----------
    copy : bool, default=True
        If False, `transform` and `inverse_transform` overwrite their input where they can: if it is a writable,
        contiguous float array or a CSR matrix of floats. Always use the returned value.
    with_mean : bool, default=True
        Whether to subtract the mean. Sparse input needs False, since centring would make it dense.
    with_std : bool, default=True
        Whether to divide by the standard deviation.

    Attributes
    ----------
    mean_ : ndarray of shape (n_features,) or None
        The weighted mean of each column. It is None if both `with_mean` and `with_std` are False.
    var_ : ndarray of shape (n_features,) or None
        The weighted variance of each column, with no correction for bias. It is None if `with_std` is False.
    scale_ : ndarray of shape (n_features,) or None
        What each column is divided by: its standard deviation, or 1 if it is constant or varies only in the last two
        bits of a float64. It is None if `with_std` is False.
    n_samples_seen_ : float or ndarray of shape (n_features,)
        The number, or total weight, of the rows so far. It is an array if missing values make it differ by column.
    n_features_in_ : int
        The number of columns seen in fitting.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The names of those columns. It is set only if X was a table whose column names are all strings.

    See Also
    --------
    MinMaxScaler : Scales each column to a fixed range.
    normalize : Scales each row to unit length.

    Notes
    -----
    A fit is one parallel pass over X. A memory-mapped file is read in blocks. On Dask, whose chunks must be dense, only
    the moments leave the workers, and transforms are lazy.

    The moments are accumulated in float64, and lose no digits on a column far from zero or with very large or small
    values. scikit-learn treats a wider range of nearly constant columns as constant.

    References
    ----------
    T. Chan, G. Golub and R. LeVeque, "Algorithms for computing the sample variance: analysis and recommendations", The
    American Statistician 37(3), 1983.

    Examples
    --------
    >>> from fastml.preprocessing import StandardScaler
    >>> scaler = StandardScaler().fit([[1, 100], [3, 300]])
    >>> scaler.mean_.tolist(), scaler.scale_.tolist()
    ([2.0, 200.0], [1.0, 100.0])
    >>> scaler.transform([[4, 150]]).tolist()
    [[2.0, -0.5]]
    """

    _constraints = {"copy": [BOOL], "with_mean": [BOOL], "with_std": [BOOL]}

    def __init__(self, *, copy: bool = True, with_mean: bool = True, with_std: bool = True) -> None:
        self.copy = copy
        self.with_mean = with_mean
        self.with_std = with_std

    def _traits(self) -> Traits:
        return super()._traits()._replace(sparse=not self.with_mean)

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Learn each column's mean and standard deviation, forgetting any earlier fit.

        Parameters
        ----------
        X : array-like, table or sparse matrix of shape (n_samples, n_features)
            The rows, in memory, in a memory-mapped file or on Dask. NaN is left out.
        y : None
            Ignored. It is accepted so that the transformer can be a step of a pipeline.
        sample_weight : float or array-like of shape (n_samples,), default=None
            Non-negative weights, not all zero. A weight of 2 counts a row twice. None gives each row a weight of 1.

        Returns
        -------
        self
            The fitted transformer.
        """
        return self._fit(X, sample_weight, is_incremental=False)

    def partial_fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Update the means and standard deviations with one more batch of rows.

        Any split into batches gives the result of a single `fit`, to rounding.

        Parameters
        ----------
        X : array-like, table or sparse matrix of shape (n_samples, n_features)
            The batch's rows, in any form that `fit` takes, with the columns of the earlier batches.
        y : None
            Ignored. It is accepted so that the transformer can be a step of a pipeline.
        sample_weight : float or array-like of shape (n_samples,), default=None
            Non-negative weights, not all zero. A weight of 2 counts a row twice. None gives each row a weight of 1.

        Returns
        -------
        self
            The fitted transformer.
        """
        return self._fit(X, sample_weight, is_incremental=hasattr(self, "_summary"))

    @fitting
    def _fit(self, X: Any, sample_weight: Any, is_incremental: bool) -> Self:
        template, _, moments = self._update_moments(X, sample_weight, is_incremental, sparse=True)
        self._check_centring(template)
        is_constant = moments.deviation <= 2 * np.finfo(np.float64).eps * np.abs(moments.mean)  # to within rounding
        self.mean_ = moments.mean if self.with_mean or self.with_std else None
        self.var_ = moments.variance if self.with_std else None
        self.scale_ = np.where(is_constant, 1, moments.deviation) if self.with_std else None
        totals = moments.weight.copy()
        self.n_samples_seen_ = totals[0] if (totals == totals[0]).all() else totals
        return self

    def _check_centring(self, X: Matrix) -> None:
        if self.with_mean and not isinstance(X, np.ndarray):
            raise ValueError("Cannot center sparse matrices, which would make them dense: pass `with_mean=False`.")

    def _affine_map(self, X: Matrix) -> AffineMap:
        self._check_centring(X)
        mean, scale = self.mean_ if self.with_mean else 0, self.scale_ if self.with_std else 1
        if mean is None or scale is None:
            raise ValueError("with_mean or with_std was switched on after fitting. Fit the scaler again.")
        return AffineMap(shift=mean, divisor=scale)

    @row_by_row_streaming
    def transform(self, X: Any, copy: bool | None = None) -> Any:
        """Subtract `mean_` from each row and divide it by `scale_`, as far as `with_mean` and `with_std` ask.

        Parameters
        ----------
        X : array-like, table or sparse matrix of shape (n_samples, n_features)
            The rows to scale. Dask input gives a lazy result.
        copy : bool, default=None
            Overrides the scaler's `copy` for this call, unless it is None.

        Returns
        -------
        ndarray or CSR matrix of shape (n_samples, n_features)
            The scaled rows, in float32 if X is float32 and otherwise in float64. `set_output` can make it a table.
        """
        matrix = self._query_matrix(X, finite=False, convert=False, ordered=False)
        return apply_affine(matrix, X, self._affine_map(matrix), self.copy if copy is None else copy, self._names())

    @row_by_row_streaming
    def inverse_transform(self, X: Any, copy: bool | None = None) -> Any:
        """Convert scaled rows back to the original units.

        Parameters
        ----------
        X : array-like, table or sparse matrix of shape (n_samples, n_features)
            Scaled rows. A scaler that was fitted on one column takes any number. Dask input gives a lazy result.
        copy : bool, default=None
            Overrides the scaler's `copy` for this call, unless it is None.

        Returns
        -------
        ndarray or CSR matrix of the shape of X
            `X * scale_ + mean_`, as far as `with_std` and `with_mean` ask.
        """
        matrix = self._scaled_matrix(X, sparse=True)
        affine = self._affine_map(matrix).inverse()
        return apply_affine(matrix, X, affine, self.copy if copy is None else copy, self._names())


class MinMaxScaler(_Scaler):
    """Scale each column linearly, so that its minimum and maximum become the ends of a given range.

    Choose it when a model needs bounded or non-negative input. A single outlier squeezes the rest of its column
    together. NaN is left out of fitting and stays NaN, and infinity is refused. X must be dense.

    Parameters
    ----------
    feature_range : tuple of (float, float), default=(0, 1)
        What each column's minimum and maximum become, the lower first. A constant column becomes the lower end.
    copy : bool, default=True
        If False, `transform` and `inverse_transform` overwrite their input where they can: if it is a writable,
        contiguous float array. Always use the returned value.
    clip : bool, default=False
        Whether `transform` limits its result to `feature_range`, which values beyond those seen in fitting would
        leave. `inverse_transform` cannot recover a clipped value.

    Attributes
    ----------
    data_min_ : ndarray of shape (n_features,)
        The minimum of each column.
    data_max_ : ndarray of shape (n_features,)
        The maximum of each column.
    data_range_ : ndarray of shape (n_features,)
        `data_max_ - data_min_`.
    scale_ : ndarray of shape (n_features,)
        The slope of each column's map, which is `X * scale_ + min_`.
    min_ : ndarray of shape (n_features,)
        The intercept of each column's map.
    n_samples_seen_ : int
        The number of rows so far.
    n_features_in_ : int
        The number of columns seen in fitting.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The names of those columns. It is set only if X was a table whose column names are all strings.

    See Also
    --------
    StandardScaler : Scales each column to a mean of 0 and a standard deviation of 1.
    normalize : Scales each row to unit length.

    Notes
    -----
    A fit is one parallel pass over X. A memory-mapped file is read in blocks. On Dask, whose chunks must be dense, only
    the moments leave the workers, and transforms are lazy.

    Unlike in scikit-learn, the result is computed from `data_min_` and `data_max_`, which loses no digits on a column
    far from zero. So editing `scale_` or `min_` has no effect. A column of tiny values is not treated as constant.

    Examples
    --------
    >>> from fastml.preprocessing import MinMaxScaler
    >>> scaler = MinMaxScaler(feature_range=(-1, 1)).fit([[10], [15], [20]])
    >>> scaler.transform([[10], [15], [25]]).tolist()
    [[-1.0], [0.0], [2.0]]
    """

    _constraints = {"feature_range": [ARRAY], "copy": [BOOL], "clip": [BOOL]}

    n_samples_seen_: int
    data_min_: np.ndarray
    _ends: tuple[float, float]  # saved: `feature_range` as it was in fitting

    def __init__(self, feature_range: tuple[float, float] = (0, 1), *, copy: bool = True, clip: bool = False) -> None:
        self.feature_range = feature_range
        self.copy = copy
        self.clip = clip

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn each column's minimum and maximum, forgetting any earlier fit.

        Parameters
        ----------
        X : array-like or table of shape (n_samples, n_features)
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
        """Update each column's minimum and maximum with one more batch of rows.

        Parameters
        ----------
        X : array-like or table of shape (n_samples, n_features)
            The batch's rows, in any form that `fit` takes, with the columns of the earlier batches.
        y : None
            Ignored. It is accepted so that the transformer can be a step of a pipeline.

        Returns
        -------
        self
            The fitted transformer.
        """
        return self._fit(X, is_incremental=hasattr(self, "_summary"))

    @fitting
    def _fit(self, X: Any, is_incremental: bool) -> Self:
        ends = self.feature_range
        if len(ends) != 2 or not all(map(is_real, ends)) or not -np.inf < ends[0] < ends[1] < np.inf:
            raise ValueError(f"Minimum of desired feature range must be smaller than maximum. Got {ends}.")
        template, n_rows, moments = self._update_moments(X, None, is_incremental, sparse=False)
        dtype = np.result_type(float_type(template.dtype), *([self.data_min_.dtype] if is_incremental else []))
        self.n_samples_seen_ = n_rows + (self.n_samples_seen_ if is_incremental else 0)
        self.data_min_ = moments.least.astype(dtype)
        self.data_max_ = moments.greatest.astype(dtype)
        self._ends = (float(ends[0]), float(ends[1]))
        affine = self._affine_map()
        with np.errstate(over="ignore", invalid="ignore"):
            self.data_range_ = self.data_max_ - self.data_min_
            scale = np.divide(affine.factor, affine.divisor)
            self.scale_, self.min_ = scale.astype(dtype), (affine.offset - self.data_min_ * scale).astype(dtype)
        return self

    def _affine_map(self) -> AffineMap:
        low, high = self._ends
        extent = np.subtract(self.data_max_, self.data_min_, dtype=np.float64)
        return AffineMap(shift=self.data_min_, divisor=np.where(extent == 0, 1, extent), factor=high - low, offset=low)

    @row_by_row_streaming
    def transform(self, X: Any) -> Any:
        """Map each column from its fitted range to `feature_range`.

        Parameters
        ----------
        X : array-like or table of shape (n_samples, n_features)
            The rows to scale. Dask input gives a lazy result.

        Returns
        -------
        ndarray of shape (n_samples, n_features)
            The scaled rows, in float32 if X is float32 and otherwise in float64. `set_output` can make it a table.
        """
        matrix = self._query_matrix(X, sparse=False, finite=False, convert=False)
        result = apply_affine(matrix, X, self._affine_map(), self.copy, self._names())
        assert isinstance(result, np.ndarray)
        return np.clip(result, *self._ends, out=result) if self.clip else result

    @row_by_row_streaming
    def inverse_transform(self, X: Any) -> Any:
        """Convert scaled rows back to the original units.

        Parameters
        ----------
        X : array-like or table of shape (n_samples, n_features)
            Scaled rows. A scaler that was fitted on one column takes any number. Dask input gives a lazy result.

        Returns
        -------
        ndarray of the shape of X
            The rows in the units that the scaler was fitted on.
        """
        matrix = self._scaled_matrix(X, sparse=False)
        return apply_affine(matrix, X, self._affine_map().inverse(), self.copy, self._names())
