"""Regression by the average of the nearest rows."""

from typing import Any, Self

import numpy as np

from .._core.validation.fitting import check_fitted, fitting
from .._core.validation.targets import check_targets
from ..base import RegressorMixin
from ._distributed import TargetReader
from ._supervised import _SupervisedNeighbors


class KNeighborsRegressor(RegressorMixin, _SupervisedNeighbors):
    """Regressor that predicts the average target of a query's k nearest training rows.

    It assumes nothing about the form of the function, and fitting only indexes the rows. Choose it when nearby rows
    have similar targets and the training rows cover the queries, since it cannot extrapolate. Scale features that have
    different units first, or the largest will decide every distance.

    Parameters
    ----------
    n_neighbors : int, default=5
        How many neighbours each prediction uses. More give smoother predictions, and fewer follow the data closely.
    weights : {"uniform", "distance"}, callable or None, default="uniform"
        How much each neighbour counts in the average.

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
    KNeighborsClassifier : Predicts classes from the same neighbours.
    NearestNeighbors : Finds neighbours without targets, also by radius.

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
    C. J. Stone, "Consistent nonparametric regression", The Annals of Statistics 5(4), 1977.

    Examples
    --------
    >>> from fastml.neighbors import KNeighborsRegressor
    >>> X, y = [[0], [1], [9]], [10, 20, 90]
    >>> KNeighborsRegressor(2).fit(X, y).predict([[0.4]])
    array([15.])
    >>> KNeighborsRegressor(2, weights="distance").fit(X, y).predict([[0.4]])
    array([14.])
    """

    _shared_parameters = ("n_neighbors", "weights")

    @fitting
    def fit(self, X: Any, y: Any) -> Self:
        """Index the training rows, and keep their targets.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The rows to search among, which may be in a memory-mapped file or on Dask. With `metric="precomputed"`,
            their distances to each other, of shape (n_samples, n_samples).
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
            The target of each row, with a column for each output.

        Returns
        -------
        self
            The fitted estimator.
        """
        return self._fit(X, y)

    def _fit_targets(self, y: Any) -> None:
        self._y = check_targets(y).copy()

    def _fit_chunked_targets(self, y: Any) -> TargetReader:
        return check_targets

    def predict(self, X: Any) -> np.ndarray:
        """Predict the weighted average of the targets of each query's neighbours.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_queries, n_features), or None
            The queries. With `metric="precomputed"`, their distances to the fitted rows. None predicts each fitted row
            from the others, as in leave-one-out validation. Dask input gives a lazy result.

        Returns
        -------
        ndarray of shape (n_queries,) or (n_queries, n_outputs)
            The predictions, with as many dimensions as the y given to `fit`.
        """
        check_fitted(self)
        return self._predict(X, _average)


def _average(targets: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """Average over the neighbours. Each output is summed as a contiguous array, so it rounds as it would alone."""
    outputs = np.moveaxis(targets.reshape(*targets.shape[:2], -1), 2, 0)
    means = np.empty((len(targets), len(outputs)), targets.dtype if weights is None else np.float64)
    for mean, values in zip(means.T, map(np.ascontiguousarray, outputs), strict=True):
        if weights is None:
            mean[:] = values.sum(axis=1, dtype=np.float64) / values.shape[1]
        else:
            mean[:] = (values * weights).sum(axis=1) / weights.sum(axis=1)
    return means.reshape(len(means), *targets.shape[2:])
