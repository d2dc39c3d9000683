"""Classification by the vote of the nearest rows."""

from collections.abc import Iterable
from functools import partial
from typing import Any, Self

import numpy as np

from .._core.data.labels import chunk_codes, class_examples
from .._core.validation.fitting import check_fitted, fitting
from .._core.validation.targets import as_one_column, check_labels, encode_labels
from .._kernels.neighbors.vote import count_votes, majority_vote
from ..base import ClassifierMixin
from ._distributed import TargetReader
from ._supervised import _SupervisedNeighbors


class KNeighborsClassifier(ClassifierMixin, _SupervisedNeighbors):
    """Classifier that predicts the most common class among a query's k nearest training rows.

    It assumes nothing about the shape of the boundaries between classes, and fitting only indexes the rows. Choose it
    when the distance between rows is meaningful, as between embeddings or images. Scale features that have different
    units first, or the largest will decide every distance. A tied vote goes to the first class in `classes_`.

    Parameters
    ----------
    n_neighbors : int, default=5
        How many neighbours each prediction uses. More give smoother predictions, and fewer follow the data closely.
    weights : {"uniform", "distance"}, callable or None, default="uniform"
        How much each neighbour counts in the vote.

        - "uniform" or None: all count equally.
        - "distance": each counts by the inverse of its distance. If some are at distance 0, only those count.
        - A function takes the distances, of shape (n_queries, n_neighbors), and returns weights of the same shape. If
          some of a query's weights are infinite, only those neighbours count.
    algorithm : {"auto", "kd_tree", "ball_tree", "brute"}, default="auto"
        A hint about the index, which never changes the result. "brute" compares each query with every row. "kd_tree"
        and "ball_tree" both use a kd-tree, if the rows are dense with at most 32 features and the metric allows one.
        "auto" uses the tree where it is expected to be quicker: for at most 9 features, and fewer if there are few
        rows.
    leaf_size : int, default=30
        Accepted for compatibility, and not used: the size of a leaf is chosen to suit the vector instructions.
    p : float, default=2
        The power of the "minkowski" metric, above 0 and up to `numpy.inf`: 1 is Manhattan distance, 2 Euclidean and
        infinity Chebyshev. Other metrics ignore it.
    metric : str or callable, default="minkowski"
        The distance between two rows.

        - "minkowski", "euclidean", "sqeuclidean", "seuclidean", "manhattan", "chebyshev", "cosine" and "hamming" are
          the quickest, and take dense or sparse rows. "l1", "l2", "cityblock", "infinity" and "p" are aliases.
        - "braycurtis", "canberra", "correlation", "haversine", "mahalanobis", "nan_euclidean", "dice", "jaccard",
          "rogerstanimoto", "russellrao", "sokalsneath" and "yule" need dense rows.
        - "precomputed" means that X holds distances to the fitted rows, and is square in `fit`. If it is sparse, only
          its stored entries can be neighbours.
        - A function takes two rows and returns a number. Numba compiles it if it can. Otherwise it runs as Python, with
          a `PerformanceWarning`.
    metric_params : dict, default=None
        The metric's own arguments: feature weights "w" for the Minkowski family and "hamming", variances "V" for
        "seuclidean", "V" or "VI" for "mahalanobis", or a function's keyword arguments.
    n_jobs : int, default=None
        The number of threads that build the index and search it. None means all that fastml's configuration allows.
        The result does not depend on it.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,), or list of such arrays
        The labels seen in `fit`, sorted. With several outputs, there is an array for each.
    outputs_2d_ : bool
        Whether the y given to `fit` had more than one column.
    effective_metric_ : str or callable
        The metric in use. It is `metric`, except that unweighted "minkowski" with a p of 1, 2 or infinity becomes
        "manhattan", "euclidean" or "chebyshev".
    effective_metric_params_ : dict
        The arguments of `effective_metric_`: those of `metric_params`, with "p" and "w" if it is "minkowski".
    n_features_in_ : int
        The number of columns of the X given to `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The names of those columns. It is set only if X was a data frame whose column names are all strings.
    n_samples_fit_ : int
        The number of fitted rows.

    See Also
    --------
    KNeighborsRegressor : Predicts numbers from the same neighbours.
    NearestNeighbors : Finds neighbours without labels, also by radius.

    Notes
    -----
    The search is exact. Distances come from the direct formula in float64, and equally distant rows are taken in order
    of index, so the neighbours are the same for every algorithm, batch size and number of threads. In scikit-learn,
    ties depend on the algorithm.

    Without a tree, a query takes time proportional to `n_samples_fit_ * n_features_in_`. The model keeps X, without a
    copy if it is float32 or float64, so do not edit X after `fit`. The index of dense rows adds at most 1.5 times
    their size as floats. Under "haversine", "mahalanobis", "correlation", "canberra" and "braycurtis", the model also
    keeps the rows transformed, in float64, and indexes those.

    X may be a memory-mapped file. One that is too large to index is read again for each call, so send queries in large
    batches. A Dask array or frame is indexed chunk by chunk on its workers, and gives the same neighbours. Call
    `gather` before pickling such a model.

    References
    ----------
    T. Cover and P. Hart, "Nearest neighbor pattern classification", IEEE Transactions on Information Theory 13(1),
    1967.

    Examples
    --------
    >>> from fastml.neighbors import KNeighborsClassifier
    >>> model = KNeighborsClassifier(3).fit([[0], [1], [2], [9]], ["low", "low", "high", "high"])
    >>> model.predict([[1.2]]).tolist()
    ['low']
    >>> model.classes_.tolist()
    ['high', 'low']
    >>> model.predict_proba([[1.2]]).round(2)
    array([[0.33, 0.67]])
    """

    _shared_parameters = ("n_neighbors", "weights")

    classes_: Any  # an array, or a list of arrays

    @fitting
    def fit(self, X: Any, y: Any) -> Self:
        """Index the training rows, and keep their labels.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The rows to search among, which may be in a memory-mapped file or on Dask. With `metric="precomputed"`,
            their distances to each other, of shape (n_samples, n_samples).
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
            The class of each row, such as an integer or a string, with a column for each output.

        Returns
        -------
        self
            The fitted estimator.
        """
        return self._fit(X, y)

    def _fit_targets(self, y: Any) -> None:
        self._y = self._fit_classes(check_labels(y))

    def _fit_chunked_targets(self, y: Any) -> TargetReader:
        _, examples = class_examples(y)
        self._fit_classes(examples)
        classes = self._classes_by_output()
        return lambda labels: chunk_codes(labels, *classes)

    def _fit_classes(self, y: np.ndarray) -> np.ndarray:
        """Set `classes_` and `outputs_2d_`, and return each label's position among its output's classes."""
        self.outputs_2d_ = y.ndim == 2 and y.shape[1] > 1
        y = y if self.outputs_2d_ else as_one_column(y)
        classes, codes = zip(*map(encode_labels, y.reshape(len(y), -1).T), strict=True)
        self.classes_ = list(classes) if self.outputs_2d_ else classes[0]
        return np.column_stack(codes) if self.outputs_2d_ else codes[0]

    def _classes_by_output(self) -> list[np.ndarray]:
        return self.classes_ if self.outputs_2d_ else [self.classes_]

    def predict(self, X: Any) -> np.ndarray:
        """Predict the class that wins the vote of each query's neighbours.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_queries, n_features), or None
            The queries. With `metric="precomputed"`, their distances to the fitted rows. None predicts each fitted row
            from the others, as in leave-one-out validation. Dask input gives a lazy result.

        Returns
        -------
        ndarray of shape (n_queries,) or (n_queries, n_outputs)
            The predicted labels. A tied vote goes to the first class in `classes_`.
        """
        check_fitted(self)
        return self._predict(X, partial(_winning_classes, self._classes_by_output()))

    def predict_proba(self, X: Any) -> Any:
        """Estimate each class's probability as its fraction of the neighbours' weighted vote.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_queries, n_features), or None
            The queries. With `metric="precomputed"`, their distances to the fitted rows. None predicts each fitted row
            from the others, as in leave-one-out validation. Dask input gives a lazy result.

        Returns
        -------
        ndarray of shape (n_queries, n_classes), or list of such arrays
            The probabilities, with columns in the order of `classes_`. With several outputs, there is an array for
            each.
        """
        check_fitted(self)
        return self._predict(X, partial(_vote_fractions, self._classes_by_output()))


def _split_outputs(classes: list[np.ndarray], codes: np.ndarray) -> Iterable[tuple[np.ndarray, np.ndarray]]:
    """Pair each output's classes with its neighbours' codes, of shape (n_queries, k)."""
    return zip(classes, [codes] if codes.ndim == 2 else np.moveaxis(codes, 2, 0).copy(), strict=True)


def _winning_classes(classes: list[np.ndarray], codes: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    predictions = []
    for output_classes, output_codes in _split_outputs(classes, codes):
        winners = np.empty(len(codes), np.int64)
        majority_vote(output_codes, weights, len(output_classes), winners)
        predictions.append(output_classes[winners])
    return np.column_stack(predictions) if len(classes) > 1 else predictions[0]


def _vote_fractions(
    classes: list[np.ndarray], codes: np.ndarray, weights: np.ndarray | None
) -> np.ndarray | list[np.ndarray]:
    fractions = []
    for output_classes, output_codes in _split_outputs(classes, codes):
        votes = np.zeros((len(codes), len(output_classes)))
        count_votes(output_codes, weights, votes)
        votes /= votes.sum(axis=1, keepdims=True)
        fractions.append(votes)
    return fractions if len(classes) > 1 else fractions[0]
