"""Scalers: each learns its columns' moments, and then shifts and scales them."""

from functools import partial
from typing import Any, Self

import numpy as np

from .._core.compat.bridge import Traits
from .._core.data.dask import DaskDataset, refuse_sparse_chunk
from .._core.data.moments import ChunkMoments, Moments, column_moments
from .._core.data.row_by_row import row_by_row_streaming
from .._core.validation.arrays import Matrix, check_matrix, check_weights, float_type
from .._core.validation.constraints import ARRAY, BOOL, is_real
from .._core.validation.dask_input import is_dask
from .._core.validation.fitting import check_fitted, fitting
from ..base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from ._affine import apply_terms


def _summarise(names: Any, X: Any, sample_weight: Any) -> ChunkMoments:
    refuse_sparse_chunk(X, "Scalers")
    return ChunkMoments.of(check_matrix(X, finite=False, convert=False), sample_weight, names)


class _Scaler(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    _summary: np.ndarray

    def _traits(self) -> Traits:
        return super()._traits()._replace(allow_nan=True, preserved_dtypes=("float64", "float32"))

    def _learn(self, X: Any, sample_weight: Any, afresh: bool, sparse: bool) -> tuple[Matrix, int, Moments]:
        """X or a row like its own, the number of rows, and the moments of all the rows so far."""
        earlier = None if afresh else vars(self).get("_summary")
        read = self._training_matrix if earlier is None else self._query_matrix
        if is_dask(X):
            chunks = DaskDataset({"X": X, "sample_weight": sample_weight})
            matrix = read(chunks.template)
            whole = chunks.reduce(partial(_summarise, self._names()), ChunkMoments.merge)
            n_rows, moments = whole.n_rows, whole.finish(earlier, self._names())
        else:
            matrix = read(X, sparse=sparse, finite=False, convert=False)
            n_rows = matrix.shape[0]
            moments = column_moments(matrix, check_weights(sample_weight, n_rows), earlier, self._names())
        self._summary = moments.summary
        return matrix, n_rows, moments

    def _names(self) -> Any:
        return vars(self).get("feature_names_in_")

    def _scaled_matrix(self, X: Any, sparse: bool) -> Matrix:
        """The input of `inverse_transform`, whose columns need no names."""
        check_fitted(self)
        matrix = check_matrix(X, sparse=sparse, finite=False, convert=False, ordered=False)
        if vars(self).get("n_features_in_") != 1:  # one column's scale serves any number, as forecasts need
            self._require_n_features(matrix.shape[1])
        return matrix


class StandardScaler(_Scaler):
    """Gives each column a mean of 0 and a standard deviation of 1. NaN is ignored in fitting, and kept.

    Parameters
    ----------
    copy : bool, default=True
        If False, a float array is scaled in place where that is possible.
    with_mean : bool, default=True
        Whether to subtract the mean. Sparse input needs False.
    with_std : bool, default=True
        Whether to divide by the standard deviation.

    Attributes
    ----------
    mean_, var_, scale_ : ndarray of shape (n_features,), or None where unused
        `scale_` is 1 for a column that is constant, or varies only in the last two bits of a float64.
    n_samples_seen_ : number or ndarray of shape (n_features,)
        The total weight, for each column if missing values make them differ.
    n_features_in_, feature_names_in_

    Examples
    --------
    >>> StandardScaler().fit_transform([[1e9 + 1], [1e9 + 3]]).tolist()
    [[-1.0], [1.0]]
    """

    _constraints = {"copy": [BOOL], "with_mean": [BOOL], "with_std": [BOOL]}

    def __init__(self, *, copy: bool = True, with_mean: bool = True, with_std: bool = True) -> None:
        self.copy = copy
        self.with_mean = with_mean
        self.with_std = with_std

    def _traits(self) -> Traits:
        return super()._traits()._replace(sparse=not self.with_mean)

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Learn each column's mean and variance."""
        return self._fit(X, sample_weight, afresh=True)

    def partial_fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Add a batch of rows to those seen so far."""
        return self._fit(X, sample_weight, afresh=False)

    @fitting
    def _fit(self, X: Any, sample_weight: Any, afresh: bool) -> Self:
        matrix, _, moments = self._learn(X, sample_weight, afresh, sparse=True)
        self._check_centring(matrix)
        is_noise = moments.deviation <= 2 * np.finfo(np.float64).eps * np.abs(moments.mean)
        self.mean_ = moments.mean if self.with_mean or self.with_std else None
        self.var_ = moments.variance if self.with_std else None
        self.scale_ = np.where(is_noise, 1, moments.deviation) if self.with_std else None
        seen = moments.weight.copy()
        self.n_samples_seen_ = seen[0] if (seen == seen[0]).all() else seen
        return self

    def _check_centring(self, X: Matrix) -> None:
        if self.with_mean and not isinstance(X, np.ndarray):
            raise ValueError("Cannot center sparse matrices, which would make them dense: pass `with_mean=False`.")

    def _shift_and_scale(self, X: Matrix) -> tuple[Any, Any]:
        self._check_centring(X)
        if (self.with_mean and self.mean_ is None) or (self.with_std and self.scale_ is None):
            raise ValueError("with_mean or with_std was switched on after fitting. Fit the scaler again.")
        return self.mean_ if self.with_mean else 0, self.scale_ if self.with_std else 1

    @row_by_row_streaming
    def transform(self, X: Any, copy: bool | None = None) -> Any:
        """(X - mean_) / scale_. `copy` overrides the estimator's."""
        matrix = self._query_matrix(X, finite=False, convert=False, ordered=False)
        mean, scale = self._shift_and_scale(matrix)
        return apply_terms(matrix, X, (mean, scale, 1, 0), self.copy if copy is None else copy, self._names())

    @row_by_row_streaming
    def inverse_transform(self, X: Any, copy: bool | None = None) -> Any:
        """X * scale_ + mean_."""
        matrix = self._scaled_matrix(X, sparse=True)
        mean, scale = self._shift_and_scale(matrix)
        return apply_terms(matrix, X, (0, 1, scale, mean), self.copy if copy is None else copy, self._names())


class MinMaxScaler(_Scaler):
    """Maps each column's least and greatest value to the ends of a range. NaN is ignored in fitting, and kept.

    Parameters
    ----------
    feature_range : (float, float), default=(0, 1)
    copy : bool, default=True
        If False, a float array is scaled in place where that is possible.
    clip : bool, default=False
        Whether values beyond those fitted are held to the range.

    Attributes
    ----------
    data_min_, data_max_, data_range_ : ndarray of shape (n_features,)
    scale_, min_ : ndarray of shape (n_features,)
        The result is X * scale_ + min_, but computed from `data_min_` and `data_range_`, which loses no digits.
    n_samples_seen_ : int
    n_features_in_, feature_names_in_

    Examples
    --------
    >>> MinMaxScaler((-1, 1)).fit_transform([[10], [15], [20]]).ravel()
    array([-1.,  0.,  1.])
    """

    _constraints = {"feature_range": [ARRAY], "copy": [BOOL], "clip": [BOOL]}

    n_samples_seen_: int

    def __init__(self, feature_range: tuple[float, float] = (0, 1), *, copy: bool = True, clip: bool = False) -> None:
        self.feature_range = feature_range
        self.copy = copy
        self.clip = clip

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn each column's least and greatest value."""
        return self._fit(X, afresh=True)

    def partial_fit(self, X: Any, y: Any = None) -> Self:
        """Add a batch of rows to those seen so far."""
        return self._fit(X, afresh=not hasattr(self, "_summary"))

    @fitting
    def _fit(self, X: Any, afresh: bool) -> Self:
        ends = self.feature_range
        if len(ends) != 2 or not all(map(is_real, ends)) or not -np.inf < ends[0] < ends[1] < np.inf:
            raise ValueError(f"Minimum of desired feature range must be smaller than maximum. Got {ends}.")
        matrix, n_rows, moments = self._learn(X, None, afresh, sparse=False)
        dtype = np.result_type(float_type(matrix.dtype), *([] if afresh else [self.data_min_.dtype]))
        self.n_samples_seen_ = n_rows + (0 if afresh else self.n_samples_seen_)
        self.data_min_: np.ndarray = moments.least.astype(dtype)
        self.data_max_ = moments.greatest.astype(dtype)
        self._ends = (float(ends[0]), float(ends[1]))
        least, extent, width, low = self._terms()
        with np.errstate(over="ignore", invalid="ignore"):
            self.data_range_ = self.data_max_ - self.data_min_
            self.scale_, self.min_ = (width / extent).astype(dtype), (low - least * (width / extent)).astype(dtype)
        return self

    def _terms(self) -> tuple[Any, Any, float, float]:
        extent = np.subtract(self.data_max_, self.data_min_, dtype=np.float64)
        return self.data_min_, np.where(extent == 0, 1, extent), self._ends[1] - self._ends[0], self._ends[0]

    @row_by_row_streaming
    def transform(self, X: Any) -> Any:
        """X in the feature range."""
        result = apply_terms(
            self._query_matrix(X, sparse=False, finite=False, convert=False), X, self._terms(), self.copy, self._names()
        )
        return np.clip(result, *self._ends, out=result) if self.clip else result

    @row_by_row_streaming
    def inverse_transform(self, X: Any) -> Any:
        """X in the fitted units."""
        matrix = self._scaled_matrix(X, sparse=False)
        least, extent, width, low = self._terms()
        return apply_terms(matrix, X, (low, width, extent, least), self.copy, self._names())
