"""Regression by the average of the nearest rows."""

from typing import Any, Self

import numpy as np

from .._core.data.dask import DaskDataset
from .._core.validation.dask_input import is_dask
from .._core.validation.fitting import fitting
from .._core.validation.targets import check_targets
from ..base import RegressorMixin
from ._chunked import searching
from ._supervised import _SupervisedNeighbors


class KNeighborsRegressor(RegressorMixin, _SupervisedNeighbors):
    """Predicts the average target of a query's nearest rows.

    Parameters
    ----------
    n_neighbors, weights, algorithm, leaf_size, p, metric, metric_params, n_jobs
        As for `KNeighborsClassifier`.

    Attributes
    ----------
    effective_metric_, effective_metric_params_, n_features_in_, feature_names_in_, n_samples_fit_
        As for `NearestNeighbors`.

    Examples
    --------
    >>> KNeighborsRegressor(2).fit([[0], [1], [9]], [10, 20, 90]).predict([[0.4]])
    array([15.])
    """

    _shared_parameters = ("n_neighbors", "weights")

    @fitting
    def fit(self, X: Any, y: Any) -> Self:
        """Index the rows of X. `y` has one dimension, or a column for each output."""
        if is_dask(X):
            return self._fit_chunks(DaskDataset({"X": X, "y": y}), check_targets)
        self._fit_rows(X)
        self._y = check_targets(y).copy()
        self._build_index()
        return self

    def _means(self, neighbours: np.ndarray, weights: np.ndarray | None) -> list[np.ndarray]:
        outputs = np.moveaxis(neighbours.reshape(*neighbours.shape[:2], -1), 2, 0)
        means = np.empty((len(neighbours), len(outputs)), neighbours.dtype if weights is None else np.float64)
        for mean, targets in zip(means.T, map(np.ascontiguousarray, outputs), strict=True):
            if weights is None:
                mean[:] = targets.sum(axis=1, dtype=np.float64) / targets.shape[1]
            else:
                mean[:] = (targets * weights).sum(axis=1) / weights.sum(axis=1)
        return [means.reshape(len(means), *neighbours.shape[2:])]

    @searching
    def predict(self, X: Any) -> np.ndarray:
        """The target of each row of X. With None, that of each fitted row, from the other rows alone."""
        return self._answers(self._means, X)[0]
