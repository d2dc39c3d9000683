"""Univariate imputation: one fill value for each column."""

from collections.abc import Callable, Iterator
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
from ._missing import MISSING_VALUES, missing_mask, read_values


class SimpleImputer(TransformerMixin, BaseEstimator):
    """Fill in each column's missing values with one value, such as the mean of the others.

    Use it before a model that refuses NaN. Each column is treated alone. Numbers can take any strategy, and text the
    most frequent value or a constant.

    Parameters
    ----------
    missing_values : int, float, str or None, default=np.nan
        The value that marks an entry as missing. In an array of objects, NaN, None and `pandas.NA` stand for each
        other. A null in a table is read as NaN. For sparse input it cannot be 0.
    strategy : {"mean", "median", "most_frequent", "constant"} or callable, default="mean"
        What fills a column. "mean" and "median" need numbers. "most_frequent" takes the commonest value, or the
        smallest of several. "constant" takes `fill_value`. A callable gets a one-dimensional array of the column's
        numbers that are not missing, and returns a number.
    fill_value : number or str, default=None
        The value for "constant". None means 0 for numbers, and "missing_value" for text and other objects.
    copy : bool, default=True
        If False, `transform` fills a writable array or CSR matrix in place, provided that its type can stay as it is.
        Always use the returned value.
    add_indicator : bool, default=False
        Whether `transform` appends an indicator for each column that had a missing value in fitting.
    keep_empty_features : bool, default=False
        What becomes of a column that had no value at all in fitting. If True, it is filled with 0, or under "constant"
        with `fill_value`. If False, `transform` drops it with a warning.

    Attributes
    ----------
    statistics_ : ndarray of shape (n_features,)
        The fill value of each column, or NaN for a column that is dropped.
    indicator_ : MissingIndicator or None
        The transformer that makes the appended indicators. It is None unless `add_indicator` is set.
    n_features_in_ : int
        The number of columns seen in fitting.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The names of those columns. It is set only if X was a table whose column names are all strings.

    See Also
    --------
    MissingIndicator : Marks missing values without filling them.
    fastml.naive_bayes.MixedNB : A classifier that takes missing values as they are.

    Notes
    -----
    The zeros that a sparse matrix does not store count as values. Dask input is refused.

    Unlike in scikit-learn, None among objects counts as NaN, and the output's type is widened if it could not hold a
    fill value.

    Examples
    --------
    >>> import numpy as np
    >>> from fastml.impute import SimpleImputer
    >>> SimpleImputer().fit_transform([[1], [np.nan], [3]]).tolist()
    [[1.0], [2.0], [3.0]]
    >>> SimpleImputer(strategy="most_frequent").fit_transform([["a"], [None], ["a"], ["b"]]).tolist()
    [['a'], ['a'], ['a'], ['b']]
    """

    _constraints = {
        "missing_values": MISSING_VALUES,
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

    def _read(self, X: Any, is_training: bool = False) -> tuple[Matrix, np.ndarray]:
        """Return X's values, and whether each is missing. For a sparse X, the mask covers its stored values."""
        numeric = self.strategy not in ("most_frequent", "constant")
        values = read_values(X, self.missing_values, numeric, type(self).__name__)
        if is_training and isinstance(self.missing_values, str) and values.dtype != object:
            raise ValueError(
                f"X holds numbers, so it cannot hold missing_values={self.missing_values!r}: the two types are "
                "expected to be both numerical."
            )
        is_missing = missing_mask(_stored(values), self.missing_values)
        if numeric and values.dtype.kind != "f":  # the marker is text
            values = check_matrix(np.where(is_missing, 0, _stored(values)))
        return values, is_missing

    @fitting
    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the fill value of each column.

        Parameters
        ----------
        X : array-like, table or sparse matrix of shape (n_samples, n_features)
            The data, some of whose values may be missing.
        y : None
            Ignored. It is accepted so that the transformer can be a step of a pipeline.

        Returns
        -------
        self
            The fitted transformer.
        """
        values, is_missing = self._read(X, is_training=True)
        self._record_features(X, values.shape[1])
        if self.strategy == "mean":
            if not is_nan(self.missing_values):
                values = values.copy()
                _stored(values)[is_missing] = np.nan
            statistics = column_moments(values).mean
        else:
            statistics = self._other_statistics(values, is_missing)
        if self.keep_empty_features:
            fallback = self._constant_for(values.dtype) if self.strategy == "constant" else 0
            statistics[missing_mask(statistics, np.nan)] = fallback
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

    def _other_statistics(self, values: Matrix, is_missing: np.ndarray) -> np.ndarray:
        """Return each column's fill value under any strategy but the mean, or NaN if it has no value."""
        n_rows, n_features = values.shape
        statistics = np.full(n_features, np.nan, object if values.dtype == object else np.float64)
        if isinstance(values, np.ndarray):
            n_missing, n_zeros = np.count_nonzero(is_missing, axis=0), np.zeros(n_features, int)
        else:
            n_missing = np.bincount(values.indices[is_missing], minlength=n_features)
            n_zeros = n_rows - np.bincount(values.indices, minlength=n_features)  # that are not stored
        is_pending = n_missing < n_rows
        if self.strategy == "constant":
            statistics = statistics.astype(object)
            statistics[is_pending] = np.fromiter([self._constant_for(values.dtype)], object)
            return statistics
        if not callable(self.strategy):  # a majority is both the median and the most frequent value
            is_mostly_zero = 2 * n_zeros > n_rows - n_missing
            statistics[is_mostly_zero], is_pending = 0, is_pending & ~is_mostly_zero
        pending = np.flatnonzero(is_pending)
        for position, present in zip(pending.tolist(), self._present_values(values, is_missing, pending), strict=True):
            statistics[position] = self._statistic(self._describe(position), present, n_zeros[position])
        return statistics

    def _describe(self, position: int) -> str:
        return f"column {vars(self).get('feature_names_in_', range(self.n_features_in_))[position]!r}"

    def _present_values(self, values: Matrix, is_missing: np.ndarray, positions: np.ndarray) -> Iterator[np.ndarray]:
        """Yield the stored values of each of these columns that are not missing."""
        if isinstance(values, np.ndarray):
            for position in positions:
                yield values[:, position][~is_missing[:, position]]
        elif len(positions):
            by_column = values[:, positions].tocsc()
            for column in np.split(by_column.data, by_column.indptr[1:-1]):
                yield column[~missing_mask(column, self.missing_values)]

    def _statistic(self, label: str, present: np.ndarray, n_zeros: int) -> Any:
        """Return the fill value of a column that has these values, and that many more zeros."""
        if callable(self.strategy):
            return self.strategy(np.append(present, np.zeros(n_zeros, present.dtype)))
        if present.dtype == object:
            distinct = find_values(present, label)
            return distinct[np.bincount(find_codes(present, distinct, label)).argmax()]
        if self.strategy == "median" and n_zeros == 0:
            return np.median(present.astype(np.float64))
        distinct, counts = np.unique(np.append(present, present.dtype.type(0)), return_counts=True)
        counts[distinct == 0] += n_zeros - 1  # one zero was appended, so that 0 is among the distinct values
        if self.strategy == "most_frequent":
            return distinct[counts.argmax()]
        middles = [(counts.sum() - 1) // 2, counts.sum() // 2]
        return distinct[np.searchsorted(np.cumsum(counts), middles, side="right")].mean(dtype=np.float64)

    def _check_state(self) -> None:
        check_fitted(self)
        self._require_consistent("statistics_", np.shape(self.statistics_) == (self.n_features_in_,))

    def _kept_columns(self) -> np.ndarray:
        """Return whether each input column is in the output."""
        fills_with_nan = self.strategy == "constant" and is_nan(self.fill_value)
        return ~missing_mask(self.statistics_, np.nan) | fills_with_nan

    def transform(self, X: Any) -> Any:
        """Replace each missing value by its column's entry in `statistics_`.

        Parameters
        ----------
        X : array-like, table or sparse matrix of shape (n_samples, n_features)
            The data to complete.

        Returns
        -------
        ndarray or CSC matrix of shape (n_samples, n_features_out)
            The completed columns, without any that are dropped, followed by any indicators. It is sparse if X is.
            `set_output` can make a dense result a table.
        """
        self._check_state()
        self._require_feature_names(X)
        values, is_missing = self._read(X)
        self._require_n_features(values.shape[1])
        indicators = None if self.indicator_ is None else self.indicator_.transform(X)
        kept = self._kept_columns()
        if not kept.all():
            warn(f"Skipping features without any observed values: {self._input_feature_names(None)[~kept]}.")

        fills = np.where(kept, self.statistics_, 0)
        dtype = values.dtype if fills.dtype != object or all(map(is_real, fills)) else np.dtype(object)
        if dtype.kind in "biu" and (fills.astype(np.float64).astype(dtype) != fills).any():
            dtype = np.dtype(np.float64)
        values = values.astype(dtype, copy=self.copy or not _stored(values).flags.writeable)
        if isinstance(values, np.ndarray):
            np.copyto(values, fills.astype(dtype), where=is_missing)
        else:
            values.data[is_missing] = fills[values.indices[is_missing]]
        values = values if kept.all() else values[:, kept]
        if isinstance(values, np.ndarray):
            return values if indicators is None else np.hstack([values, indicators])
        from scipy.sparse import hstack

        return (values if indicators is None else hstack([values, indicators])).tocsc()

    def inverse_transform(self, X: Any) -> np.ndarray:
        """Put the missing values back where the indicator columns show them, which needs `add_indicator=True`.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features_out)
            Dense output of `transform`, with its indicator columns.

        Returns
        -------
        ndarray of shape (n_samples, n_features)
            The original columns, with `missing_values` wherever an indicator is set and throughout a dropped column. A
            column with no indicator keeps its fill values.
        """
        self._check_state()
        if self.indicator_ is None:
            raise ValueError(
                f"'inverse_transform' needs 'add_indicator=True'. Got 'add_indicator={self.add_indicator}'."
            )
        values, kept, features = as_array(X, "X"), self._kept_columns(), self.indicator_.features_
        if values.shape[1:] != (kept.sum() + len(features),):
            raise ValueError(f"X has shape {values.shape}, but transform gives {kept.sum() + len(features)} columns.")
        dtype = np.result_type(values, np.float32) if is_real(self.missing_values) else object
        result = np.full((len(values), len(kept)), self.missing_values, dtype)
        result[:, kept] = values[:, : kept.sum()]
        rows, columns = np.nonzero(values[:, kept.sum() :])
        result[rows, features[columns]] = self.missing_values
        return result

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return the names of the output's columns.

        Parameters
        ----------
        input_features : array-like of str, default=None
            The names of the input columns. They must equal `feature_names_in_` if that is set. None means
            `feature_names_in_`, or else "x0", "x1" and so on.

        Returns
        -------
        ndarray of str objects of shape (n_features_out,)
            The names of the columns that are kept, followed by those of any indicators.
        """
        names = self._input_feature_names(input_features)
        indicators = [] if self.indicator_ is None else self.indicator_.get_feature_names_out(names)
        return np.array([*names[self._kept_columns()], *indicators], dtype=object)


def _stored(values: Matrix) -> np.ndarray:
    """Return an array itself, or the stored values of a sparse matrix."""
    return values if isinstance(values, np.ndarray) else values.data
