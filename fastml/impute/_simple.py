"""One value for each column's gaps."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np

from .._core.compat.bridge import Traits
from .._core.data.moments import column_moments
from .._core.validation.arrays import Matrix, as_array, check_matrix
from .._core.validation.categories import find_codes, find_values, is_nan
from .._core.validation.constraints import BOOL, CALLABLE, is_real, one_of
from .._core.validation.fitting import check_fitted, fitting
from .._core.warn import warn
from ..base import BaseEstimator, TransformerMixin
from ._indicator import MissingIndicator
from ._missing import MARKERS, find_gaps, read


class SimpleImputer(TransformerMixin, BaseEstimator):
    """Fills each column's missing values with one statistic of the others.

    Parameters
    ----------
    missing_values : number, str or None, default=np.nan
        What marks a gap. Among objects, NaN, None and pandas' NA stand for each other.
    strategy : {"mean", "median", "most_frequent", "constant"} or callable, default="mean"
        The last two names also serve text. A tie for most frequent goes to the least. A callable gets a column's
        present values.
    fill_value : default=None
        For "constant". None means 0 for numbers and "missing_value" for text.
    copy : bool, default=True
        If False, gaps are filled in place where that is possible.
    add_indicator : bool, default=False
        Whether the columns of a `MissingIndicator` are appended.
    keep_empty_features : bool, default=False
        Whether a column with no value at all is filled with 0, or `fill_value`, instead of dropped.

    Attributes
    ----------
    statistics_ : ndarray of shape (n_features,)
        NaN for a column that is dropped.
    indicator_ : MissingIndicator or None
    n_features_in_, feature_names_in_

    Examples
    --------
    >>> import numpy as np
    >>> SimpleImputer().fit_transform([[1], [np.nan], [3]]).ravel()
    array([1., 2., 3.])
    """

    _constraints = {
        "missing_values": MARKERS,
        "strategy": [one_of("mean", "median", "most_frequent", "constant"), CALLABLE],
        "copy": [BOOL],
        "add_indicator": [BOOL],
        "keep_empty_features": [BOOL],
    }

    def __init__(
        self,
        *,
        missing_values: Any = np.nan,
        strategy: str | Callable[[np.ndarray], Any] = "mean",
        fill_value: Any = None,
        copy: bool = True,
        add_indicator: bool = False,
        keep_empty_features: bool = False,
    ) -> None:
        self.missing_values = missing_values
        self.strategy = strategy
        self.fill_value = fill_value
        self.copy = copy
        self.add_indicator = add_indicator
        self.keep_empty_features = keep_empty_features

    def _traits(self) -> Traits:
        return super()._traits()._replace(sparse=True, allow_nan=is_nan(self.missing_values))

    def _read(self, X: Any, learn: bool = False) -> tuple[Matrix, np.ndarray]:
        """The values, and which of them are gaps. For a sparse X, that is of its stored values."""
        numeric = self.strategy not in ("most_frequent", "constant")
        values = read(X, self.missing_values, numeric, type(self).__name__)
        if learn and isinstance(self.missing_values, str) and values.dtype != object:
            raise ValueError(
                f"X holds numbers, so it cannot hold missing_values={self.missing_values!r}: the two types are "
                "expected to be both numerical."
            )
        gaps = find_gaps(values if isinstance(values, np.ndarray) else values.data, self.missing_values)
        if numeric and values.dtype.kind != "f":  # the marker is text
            values = check_matrix(np.where(gaps, 0, values))
        return values, gaps

    @fitting
    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn each column's statistic."""
        values, gaps = self._read(X, learn=True)
        self._record_features(X, values.shape[1])
        if self.strategy == "mean":
            if not is_nan(self.missing_values):
                values = values.copy()
                (values if isinstance(values, np.ndarray) else values.data)[gaps] = np.nan
            statistics = column_moments(values).mean
        else:
            constant = self._constant_for(values.dtype)
            found = (self._statistic(constant, *column) for column in self._present_values(values, gaps))
            holds_objects = values.dtype == object or self.strategy == "constant"
            statistics = np.fromiter(found, object if holds_objects else np.float64)
        if self.keep_empty_features:
            statistics[find_gaps(statistics, np.nan)] = (
                self._constant_for(values.dtype) if self.strategy == "constant" else 0
            )
        self.statistics_ = statistics
        self.indicator_ = None
        if self.add_indicator:
            indicator = MissingIndicator(missing_values=self.missing_values, error_on_new=False)
            self.indicator_ = indicator.set_output(transform="default").fit(X)
        return self

    def _constant_for(self, dtype: np.dtype) -> Any:
        if self.fill_value is None:
            return "missing_value" if dtype.kind == "O" else 0
        if self.strategy == "constant" and dtype.kind != "O" and not is_real(self.fill_value):
            raise ValueError(
                f"fill_value={self.fill_value!r} (of type {type(self.fill_value)}) cannot be cast to X's {dtype}."
            )
        return self.fill_value

    def _present_values(self, values: Matrix, gaps: np.ndarray) -> Any:
        """For each column: its name, its values that are no gaps, and the number of zeros that are not stored."""
        names = vars(self).get("feature_names_in_", range(values.shape[1]))
        if isinstance(values, np.ndarray):
            for name, column, is_gap in zip(names, values.T, gaps.T, strict=True):
                yield f"column {name!r}", column[~is_gap], 0
        else:
            by_column = values.tocsc()
            for name, column in zip(names, np.split(by_column.data, by_column.indptr[1:-1]), strict=True):
                yield f"column {name!r}", column[~find_gaps(column, self.missing_values)], values.shape[0] - len(column)

    def _statistic(self, constant: Any, label: str, present: np.ndarray, n_zeros: int) -> Any:
        if len(present) + n_zeros == 0:
            return np.nan
        if self.strategy == "constant":
            return constant
        if callable(self.strategy):
            return self.strategy(np.append(present, np.zeros(n_zeros, present.dtype)))
        if present.dtype == object:
            distinct = find_values(present, label)
            return distinct[np.bincount(find_codes(present, distinct, label)).argmax()]
        if self.strategy == "median" and n_zeros == 0:
            return np.median(present.astype(np.float64))
        distinct, counts = np.unique(np.append(present, present.dtype.type(0)), return_counts=True)
        counts[distinct == 0] += n_zeros - 1
        if self.strategy == "most_frequent":
            return distinct[counts.argmax()]
        middles = [(counts.sum() - 1) // 2, counts.sum() // 2]
        return distinct[np.searchsorted(np.cumsum(counts), middles, side="right")].mean(dtype=np.float64)

    def _check_learned(self) -> None:
        check_fitted(self)
        self._require_consistent("statistics_", np.shape(self.statistics_) == (self.n_features_in_,))

    def _kept(self) -> np.ndarray:
        fills_with_nan = self.strategy == "constant" and is_nan(self.fill_value)
        return ~find_gaps(self.statistics_, np.nan) | fills_with_nan

    def transform(self, X: Any) -> Any:
        """X with its gaps filled."""
        self._check_learned()
        self._require_feature_names(X)
        values, gaps = self._read(X)
        self._require_n_features(values.shape[1])
        indicators = None if self.indicator_ is None else self.indicator_.transform(X)
        kept = self._kept()
        if not kept.all():
            warn(f"Skipping features without any observed values: {self._input_feature_names(None)[~kept]}.")

        fills = np.where(kept, self.statistics_, 0)
        dtype = values.dtype if all(map(is_real, fills)) else np.dtype(object)
        if dtype.kind in "biu" and (fills.astype(np.float64).astype(dtype) != fills).any():
            dtype = np.dtype(np.float64)
        is_dense = isinstance(values, np.ndarray)
        values = values.astype(dtype, copy=self.copy or not (values if is_dense else values.data).flags.writeable)
        if is_dense:
            np.copyto(values, fills.astype(dtype), where=gaps)
        else:
            values.data[gaps] = fills[values.indices[gaps]]
        values = values if kept.all() else values[:, kept]
        if is_dense:
            return values if indicators is None else np.hstack([values, indicators])
        from scipy.sparse import hstack

        return (values if indicators is None else hstack([values, indicators])).tocsc()

    def inverse_transform(self, X: Any) -> np.ndarray:
        """X with its gaps put back where its indicator columns show them. It needs `add_indicator=True`."""
        self._check_learned()
        if self.indicator_ is None:
            raise ValueError(
                f"'inverse_transform' needs 'add_indicator=True'. Got 'add_indicator={self.add_indicator}'."
            )
        values, kept, features = as_array(X, "X"), self._kept(), self.indicator_.features_
        if values.shape[1:] != (kept.sum() + len(features),):
            raise ValueError(f"X has shape {values.shape}, but transform gives {kept.sum() + len(features)} columns.")
        dtype = np.result_type(values, np.float32) if is_real(self.missing_values) else object
        result = np.full((len(values), len(kept)), self.missing_values, dtype)
        result[:, kept] = values[:, : kept.sum()]
        rows, columns = np.nonzero(values[:, kept.sum() :])
        result[rows, features[columns]] = self.missing_values
        return result

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The names of the columns that are kept, and then those of the indicators."""
        names = self._input_feature_names(input_features)
        indicators = [] if self.indicator_ is None else self.indicator_.get_feature_names_out(names)
        return np.array([*names[self._kept()], *indicators], dtype=object)
