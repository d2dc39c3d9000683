"""Imputation from the nearest rows."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np

from .._core.compat.bridge import Traits
from .._core.data.dataset import local_dataset
from .._core.data.moments import column_moments
from .._core.data.row_by_row import row_by_row
from .._core.parallel.blocks import spans
from .._core.validation.arrays import FLOAT64, check_matrix
from .._core.validation.categories import is_nan
from .._core.validation.constraints import BOOL, CALLABLE, NONE, check_parameters, integer, one_of
from .._core.validation.fitting import check_fitted, fitting
from .._kernels.neighbors.vote import inverse_distance_weights
from ..base import BaseEstimator, TransformerMixin
from ._donors import DonorSearch, FoundDonors
from ._indicator import MissingIndicator
from ._missing import MISSING_VALUES, missing_mask, read_values

_DONORS_PER_BATCH = 1 << 21


class KNNImputer(TransformerMixin, BaseEstimator):
    """Fill in each missing value with the mean of that column over the nearest rows that have it.

    Rows are compared on the features that both have. Choose it over `SimpleImputer` when the columns are related, so
    that similar rows say more about a gap than the column's mean does. Standardise features on different scales first:
    `StandardScaler` passes NaN through.

    Parameters
    ----------
    missing_values : int, float, str or None, default=np.nan
        The value that marks an entry as missing. A null in a table is read as NaN.
    n_neighbors : int, default=5
        How many fitted rows, the *donors*, fill each gap. If fewer have the column, all of those do.
    weights : {"uniform", "distance"} or callable, default="uniform"
        How much each donor counts: all alike, or by the inverse of its distance, in which case donors at a distance of
        0 count alone. A callable gets a matrix of distances, with a row for each gap, and returns their weights.
    metric : "nan_euclidean" or callable, default="nan_euclidean"
        The distance between two rows. "nan_euclidean" is the Euclidean distance over the features that both have,
        scaled up to all features. A callable is called as `metric(x, y, missing_values=...)`, and Numba compiles it. It
        returns NaN for rows that cannot be compared.
    copy : bool, default=True
        If False, `fit` keeps a float array without copying it, and `transform` fills a writable one in place. Always
        use the returned value.
    add_indicator : bool, default=False
        Whether `transform` appends an indicator for each column that had a missing value in fitting.
    keep_empty_features : bool, default=False
        What becomes of a column that had no value at all in fitting. If True, it becomes 0. If False, it is dropped.

    Attributes
    ----------
    indicator_ : MissingIndicator or None
        The transformer that makes the appended indicators. It is None unless `add_indicator` is set.
    n_features_in_ : int
        The number of columns seen in fitting.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The names of those columns. It is set only if X was a table whose column names are all strings.

    See Also
    --------
    SimpleImputer : Fills each column with one value.
    fastml.metrics.pairwise.nan_euclidean_distances : The default distance.

    Notes
    -----
    Each incomplete row is compared once with every fitted row, however many gaps it has, and no matrix of distances is
    stored. Equally near donors are taken in order of index. A gap whose row shares no feature with any donor gets the
    column's mean. Sparse input is refused. The fitted rows cannot be on Dask, but those to transform can.

    References
    ----------
    O. Troyanskaya et al., "Missing value estimation methods for DNA microarrays", Bioinformatics 17(6), 2001.

    Examples
    --------
    >>> import numpy as np
    >>> from fastml.impute import KNNImputer
    >>> X = [[1, 10], [2, np.nan], [3, 30], [9, 90]]
    >>> KNNImputer(n_neighbors=2).fit_transform(X).tolist()
    [[1.0, 10.0], [2.0, 20.0], [3.0, 30.0], [9.0, 90.0]]
    """

    _constraints = {
        "missing_values": MISSING_VALUES,
        "n_neighbors": [integer(1)],
        "weights": [one_of("uniform", "distance"), CALLABLE, NONE],
        "metric": [one_of("nan_euclidean"), CALLABLE],
        "copy": [BOOL],
        "add_indicator": [BOOL],
        "keep_empty_features": [BOOL],
    }

    _fit_X: np.ndarray  # with NaN for each missing value
    _means: np.ndarray  # of each column, or NaN if it has no value

    def __init__(
        self,
        *,
        missing_values: Any = np.nan,
        n_neighbors: int = 5,
        weights: str | Callable[[np.ndarray], Any] = "uniform",
        metric: str | Callable[..., float] = "nan_euclidean",
        copy: bool = True,
        add_indicator: bool = False,
        keep_empty_features: bool = False,
    ) -> None:
        self.missing_values = missing_values
        self.n_neighbors = n_neighbors
        self.weights = weights
        self.metric = metric
        self.copy = copy
        self.add_indicator = add_indicator
        self.keep_empty_features = keep_empty_features

    def _traits(self) -> Traits:
        return super()._traits()._replace(allow_nan=is_nan(self.missing_values))

    def _numeric_marker(self) -> float:
        marker = self.missing_values
        return np.nan if marker is None or isinstance(marker, str) or is_nan(marker) else marker

    def _read(self, X: Any, copy: bool) -> np.ndarray:
        """Return X as floats with NaN for each missing value. With `copy`, it shares no memory with X."""
        if isinstance(self.missing_values, str):
            X = read_values(X, self.missing_values, False, type(self).__name__)
            if isinstance(X, np.ndarray):
                X = np.where(missing_mask(X, self.missing_values), np.nan, X)
        marker = self._numeric_marker()
        values = check_matrix(X, sparse=False, finite="allow-nan" if is_nan(marker) else True)
        assert isinstance(values, np.ndarray)
        if not is_nan(marker):
            return np.where(missing_mask(values, marker), np.nan, values)
        return np.array(values) if copy else values

    @fitting
    def fit(self, X: Any, y: Any = None) -> Self:
        """Keep the rows of X as donors.

        Parameters
        ----------
        X : array-like or table of shape (n_samples, n_features)
            The data, some of whose values may be missing. A memory-mapped file of floats is not copied if NaN marks
            them.
        y : None
            Ignored. It is accepted so that the transformer can be a step of a pipeline.

        Returns
        -------
        self
            The fitted transformer.
        """
        self._keep_donors(self._read(X, self.copy and local_dataset(X).may_copy))
        self._record_features(X, self._fit_X.shape[1])
        self.indicator_ = None
        if self.add_indicator:
            indicator = MissingIndicator(missing_values=self.missing_values, error_on_new=False)
            self.indicator_ = indicator.set_output(transform="default").fit(X)
        return self

    def _keep_donors(self, values: np.ndarray) -> None:
        self._fit_X, self._means = values, column_moments(values).mean

    @row_by_row
    def transform(self, X: Any) -> Any:
        """Fill in each missing value of X from the nearest fitted rows.

        Parameters
        ----------
        X : array-like, table or Dask collection of shape (n_samples, n_features)
            The data to complete.

        Returns
        -------
        ndarray of shape (n_samples, n_features_out)
            The completed columns, without any that are dropped, followed by any indicators. It is float32 if X is, and
            lazy for Dask input. `set_output` can make it a table.
        """
        check_fitted(self)
        check_parameters(type(self).__name__, self._constraints, vars(self))  # they may have been set after the fit
        self._require_consistent("_fit_X", self._fit_X.shape[1:] == self._means.shape == (self.n_features_in_,))
        self._require_feature_names(X)
        values = self._read(X, copy=False)
        self._require_n_features(values.shape[1])
        indicators = None if self.indicator_ is None else self.indicator_.transform(X)
        is_empty = np.isnan(self._means)
        is_gap = np.isnan(values) & ~is_empty
        fills = self._fills(values, is_gap)  # before any is written, since X may be the fitted array itself
        if self.copy or not values.flags.writeable or np.may_share_memory(values, self._fit_X):
            values = np.array(values)
        values[is_gap] = fills
        if self.keep_empty_features:
            values[:, is_empty] = 0
        elif is_empty.any():
            values = values[:, ~is_empty]
        return values if indicators is None else np.hstack([values, indicators])

    def _fills(self, values: np.ndarray, is_gap: np.ndarray) -> np.ndarray:
        """Return the value of each gap, in row-major order."""
        n_gaps = is_gap.sum(axis=1)
        if not len(incomplete := np.flatnonzero(n_gaps)):
            return np.empty(0)
        search = DonorSearch(self._fit_X, self.metric, self._numeric_marker())
        k, fills = min(int(self.n_neighbors), len(self._fit_X)), []
        for batch in spans(len(incomplete), max(_DONORS_PER_BATCH // (k * int(n_gaps.max())), 1)):
            rows = incomplete[batch]
            fills.append(self._average(search.nearest(values[rows], is_gap[rows], k), np.nonzero(is_gap[rows])[1]))
        return np.concatenate(fills)

    def _average(self, donors: FoundDonors, columns: np.ndarray) -> np.ndarray:
        """Return the weighted mean of each gap's donors, or its column's mean if it has none."""
        fills = self._means[columns].astype(FLOAT64)
        for count in np.unique(donors.counts[donors.counts > 0]):
            gaps = np.flatnonzero(donors.counts == count)
            given = self._fit_X[donors.rows[gaps, :count], columns[gaps, None]].astype(FLOAT64)
            fills[gaps] = np.average(given, axis=1, weights=self._weights(donors.distances[gaps, :count]))
        return fills

    def _weights(self, distances: np.ndarray) -> np.ndarray | None:
        """Return the weight of each donor, or None if all count alike."""
        if self.weights == "distance":
            weights = np.empty(distances.shape)
            inverse_distance_weights(distances, weights)
            return weights
        if not callable(self.weights) or (answer := self.weights(distances)) is None:
            return None
        weights = np.asarray(answer, FLOAT64)
        if weights.shape != distances.shape:
            raise ValueError(f"weights returned shape {weights.shape} for distances of shape {distances.shape}.")
        is_infinite = np.isposinf(weights)  # as from 1 / 0, so those donors count alone
        weights = np.where(is_infinite.any(axis=1, keepdims=True), is_infinite, np.where(np.isnan(weights), 0, weights))
        if not (is_usable := weights.sum(axis=1) > 0).all():
            raise ValueError(
                f"weights gave no positive total for the donors at distances {distances[is_usable.argmin()]}. "
                "Change it so that each gap has a donor with a weight above zero."
            )
        return weights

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
        return np.array([*names[~np.isnan(self._means) | self.keep_empty_features], *indicators], dtype=object)
