"""Classification by the vote of the nearest rows."""

from typing import Any, Self

import numpy as np

from .._core.fitting import fitting
from .._core.targets import as_one_column, check_labels, encode_labels
from .._kernels.vote import elect, tally
from ..base import ClassifierMixin
from ._supervised import _SupervisedNeighbors


class KNeighborsClassifier(ClassifierMixin, _SupervisedNeighbors):
    """Predicts the class that wins the vote of a query's nearest rows. A tied vote goes to the first class.

    Parameters
    ----------
    n_neighbors : int, default=5
    weights : {"uniform", "distance"} or callable, default="uniform"
        "distance" weighs a neighbour by the inverse of its distance; any at distance 0 share the whole vote.
        A callable maps an array of distances to an array of weights.
    algorithm, leaf_size, p, metric, metric_params, n_jobs
        As for `NearestNeighbors`.

    Attributes
    ----------
    classes_ : ndarray, or a list with one for each output
    outputs_2d_ : bool
        Whether there are several outputs.
    effective_metric_, effective_metric_params_, n_features_in_, feature_names_in_, n_samples_fit_
        As for `NearestNeighbors`.

    Examples
    --------
    >>> model = KNeighborsClassifier(3).fit([[0], [1], [2], [9]], ["low", "low", "high", "high"])
    >>> model.predict([[1.2]]).tolist()
    ['low']
    """

    _shared_parameters = ("n_neighbors", "weights")

    classes_: Any

    @fitting
    def fit(self, X: Any, y: Any) -> Self:
        """Index the rows of X, whose labels may be of any type, with a column for each output."""
        self._fit_rows(X)
        y = check_labels(y)
        self.outputs_2d_ = y.ndim == 2 and y.shape[1] > 1
        y = y if self.outputs_2d_ else as_one_column(y)
        classes, codes = zip(*map(encode_labels, y.reshape(len(y), -1).T), strict=True)
        self.classes_ = list(classes) if self.outputs_2d_ else classes[0]
        self._y = np.column_stack(codes) if self.outputs_2d_ else codes[0]
        self._build_index()
        return self

    def _outputs(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """Each output's classes, and the position among them of each fitted row's label."""
        return list(zip(self.classes_, self._y.T, strict=True)) if self.outputs_2d_ else [(self.classes_, self._y)]

    def _decide(self, rows: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
        predictions = []
        for classes, codes in self._outputs():
            winners = np.empty(len(rows), np.int64)
            elect(codes[rows], weights, len(classes), winners)
            predictions.append(classes[winners])
        return np.column_stack(predictions) if self.outputs_2d_ else predictions[0]

    def predict(self, X: Any) -> np.ndarray:
        """The class of each row of X. With None, that of each fitted row, from the other rows alone."""
        return self._decide(*self._weighted_neighbours(X))

    def predict_proba(self, X: Any) -> Any:
        """Each class's share of the vote, in the order of `classes_`. Several outputs give a list."""
        rows, weights = self._weighted_neighbours(X)
        shares = []
        for classes, codes in self._outputs():
            votes = np.zeros((len(rows), len(classes)))
            tally(codes[rows], weights, votes)
            votes /= votes.sum(axis=1, keepdims=True)
            shares.append(votes)
        return shares if self.outputs_2d_ else shares[0]
