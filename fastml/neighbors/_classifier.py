"""Classification by the vote of the nearest rows."""

from collections.abc import Iterable
from typing import Any, Self

import numpy as np

from .._core.data.dask import DaskDataset
from .._core.data.labels import chunk_codes, class_examples
from .._core.validation.dask_input import is_dask
from .._core.validation.fitting import fitting
from .._core.validation.targets import as_one_column, check_labels, encode_labels
from .._kernels.neighbors.vote import elect, tally
from ..base import ClassifierMixin
from ._chunked import searching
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
        if is_dask(X):
            chunks = DaskDataset({"X": X, "y": y})
            self._learn_classes(class_examples(y)[1])
            classes = self.classes_ if self.outputs_2d_ else [self.classes_]
            return self._fit_chunks(chunks, lambda labels: chunk_codes(labels, *classes))
        self._fit_rows(X)
        self._y = self._learn_classes(check_labels(y))
        self._build_index()
        return self

    def _learn_classes(self, y: np.ndarray) -> np.ndarray:
        """Returns each label's position among its output's classes."""
        self.outputs_2d_ = y.ndim == 2 and y.shape[1] > 1
        y = y if self.outputs_2d_ else as_one_column(y)
        classes, codes = zip(*map(encode_labels, y.reshape(len(y), -1).T), strict=True)
        self.classes_ = list(classes) if self.outputs_2d_ else classes[0]
        return np.column_stack(codes) if self.outputs_2d_ else codes[0]

    def _by_output(self, codes: np.ndarray) -> Iterable[tuple[np.ndarray, np.ndarray]]:
        if not self.outputs_2d_:
            return [(self.classes_, codes)]
        return zip(self.classes_, np.moveaxis(codes, 2, 0).copy(), strict=True)

    def _winners(self, neighbours: np.ndarray, weights: np.ndarray | None) -> list[np.ndarray]:
        predictions = []
        for classes, codes in self._by_output(neighbours):
            winners = np.empty(len(codes), np.int64)
            elect(codes, weights, len(classes), winners)
            predictions.append(classes[winners])
        return predictions

    def _shares(self, neighbours: np.ndarray, weights: np.ndarray | None) -> list[np.ndarray]:
        shares = []
        for classes, codes in self._by_output(neighbours):
            votes = np.zeros((len(codes), len(classes)))
            tally(codes, weights, votes)
            votes /= votes.sum(axis=1, keepdims=True)
            shares.append(votes)
        return shares

    @searching
    def predict(self, X: Any) -> np.ndarray:
        """The class of each row of X. With None, that of each fitted row, from the other rows alone."""
        predictions = self._answers(self._winners, X)
        return np.column_stack(predictions) if self.outputs_2d_ else predictions[0]

    @searching
    def predict_proba(self, X: Any) -> Any:
        """Each class's share of the vote, in the order of `classes_`. Several outputs give a list."""
        shares = self._answers(self._shares, X)
        return shares if self.outputs_2d_ else shares[0]
