"""The local outlier factor: how much sparser a row's neighbourhood is than its neighbours' are."""

from collections.abc import Callable
from functools import partial
from typing import Any, Self

import numpy as np

from .._core.compat.available_if import available_if
from .._core.compat.bridge import Traits
from .._core.data.dataset import as_dataset
from .._core.validation.arrays import FLOAT32, FLOAT64, check_matrix
from .._core.validation.constraints import BOOL, integer, one_of, real
from .._core.validation.fitting import check_fitted, fitting
from .._core.warn import warn
from .._distances.estimated import nearest_from_estimates
from ._base import _Neighbors
from ._searcher import Neighbors, Request

_AUTO_OFFSET = -1.5
_LEAST_REACH = 1e-10  # added to each mean distance, as in scikit-learn, so that copies of a row have a finite density
_DUPLICATES_FACTOR = 1e7  # a larger factor can hardly arise but from that term


def _densities(k_distances: np.ndarray, found: Neighbors) -> np.ndarray:
    """Return each query's local reachability density. No neighbour counts as nearer than its own k-th neighbour is."""
    reach = k_distances.take(found.indices)
    return 1 / (np.maximum(reach, found.distances, out=reach).mean(axis=1) + _LEAST_REACH)


def _scores(
    k_distances: np.ndarray, densities: np.ndarray, dtype: np.dtype, offset: float, found: Neighbors
) -> np.ndarray:
    """Return minus each query's outlier factor, less the offset."""
    factors = densities.take(found.indices).mean(axis=1) / _densities(k_distances, found)
    return (-factors).astype(dtype) - offset


def _labels(scores: np.ndarray) -> np.ndarray:
    return np.where(scores < 0, -1, 1)


def _is_float32(X: Any) -> bool:
    rows = X._fit_X if isinstance(X, _Neighbors) else as_dataset(X).template
    return not hasattr(X, "query_radius") and check_matrix(rows, finite=False, convert=False).dtype == FLOAT32


def _needs_novelty(wanted: bool, method: str) -> Callable[[Callable[..., Any]], Any]:
    def check(model: "LocalOutlierFactor") -> bool:
        if bool(model.novelty) != wanted:
            raise AttributeError(
                f"{method} is not available when novelty={not wanted}. Use novelty=True to judge new rows, and "
                "novelty=False with fit_predict or negative_outlier_factor_ to judge the fitted ones."
            )
        return True

    return available_if(check)


class LocalOutlierFactor(_Neighbors):
    """Find outliers, as the rows that lie in a much sparser region than their nearest neighbours do.

    A row's density is the inverse of its mean distance to its neighbours. Its *outlier factor* is their mean density
    over its own: about 1 inside a cluster, and larger outside. As the comparison is local, it suits data whose clusters
    differ in density. Features on different scales should be standardised first.

    Parameters
    ----------
    n_neighbors : int, default=20
        The size of a neighbourhood. A group of fewer rows than this can be outliers together. It should exceed the
        number of copies of any row. If there are too few rows, all the others are used.
    algorithm : {"auto", "kd_tree", "ball_tree", "brute"}, default="auto"
        A hint about the index, which never changes the result.
    leaf_size : int, default=30
        Accepted for compatibility, and not used.
    metric : str or callable, default="minkowski"
        The distance between two rows: a name such as "euclidean", "manhattan", "cosine" or "haversine"
        (`pairwise_distances` lists them all), or a function of two rows, which Numba compiles. With "precomputed", X
        holds distances to the fitted rows. If it is sparse, only its stored entries can be neighbours.
    p : float, default=2
        The power of the "minkowski" metric. Other metrics ignore it.
    metric_params : dict, default=None
        The metric's own arguments: feature weights "w", "V" for "seuclidean", "V" or "VI" for "mahalanobis", or a
        function's keyword arguments.
    contamination : "auto" or float, default="auto"
        The share of the fitted rows to call outliers, above 0 and at most 0.5. "auto" takes those whose factor exceeds
        1.5.
    novelty : bool, default=False
        If False, `fit_predict` finds the outliers among the fitted rows. If True, the fitted rows are taken as normal,
        and `predict`, `decision_function` and `score_samples` judge new ones.
    n_jobs : int, default=None
        The number of threads. None uses the `n_threads` setting, which is all cores by default.

    Attributes
    ----------
    negative_outlier_factor_ : ndarray of shape (n_samples,)
        Minus the outlier factor of each fitted row, so the lower, the more unusual.
    offset_ : float
        The value of that below which a row is an outlier.
    n_neighbors_ : int
        The size of a neighbourhood that was used.
    effective_metric_ : str or callable
        The metric in use. Unweighted "minkowski" with a p of 1, 2 or infinity takes its own name.
    effective_metric_params_ : dict
        The arguments of `effective_metric_`.
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names. It is set only if X is a table whose columns are named by strings.
    n_samples_fit_ : int
        The number of fitted rows.

    See Also
    --------
    NearestNeighbors : The search on which this rests.
    fastml.cluster.HDBSCAN : Finds the clusters too, and sets noise apart.

    Notes
    -----
    A fit costs one exact search for every row's neighbours, with ties to the lowest index. The model keeps X, without a
    copy if it is float32 or float64, so do not edit X after `fit`. The fitted rows cannot be on Dask, but new ones can.

    References
    ----------
    M. M. Breunig, H.-P. Kriegel, R. T. Ng and J. Sander, "LOF: identifying density-based local outliers", SIGMOD, 2000.

    Examples
    --------
    >>> from fastml.neighbors import LocalOutlierFactor
    >>> X = [[0], [1], [2], [3], [20]]
    >>> LocalOutlierFactor(2).fit_predict(X)
    array([ 1,  1,  1,  1, -1])
    >>> LocalOutlierFactor(2, novelty=True).fit(X[:4]).score_samples([[1.5], [10]]).round(1)
    array([-0.7, -5. ])
    """

    _estimator_type = "outlier_detector"  # for scikit-learn before 1.6
    _constraints = _Neighbors._constraints | {
        "n_neighbors": [integer(1)],
        "contamination": [one_of("auto"), real(0, 0.5, "(]")],
        "novelty": [BOOL],
    }
    _nearest = staticmethod(nearest_from_estimates)

    n_neighbors: int

    _k_distances: np.ndarray  # from each fitted row to its furthest neighbour
    _densities: np.ndarray

    def __init__(
        self,
        n_neighbors: int = 20,
        *,
        algorithm: str = "auto",
        leaf_size: int = 30,
        metric: str | Callable[..., float] = "minkowski",
        p: float = 2,
        metric_params: dict[str, Any] | None = None,
        contamination: float | str = "auto",
        novelty: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.algorithm = algorithm
        self.leaf_size = leaf_size
        self.metric = metric
        self.p = p
        self.metric_params = metric_params
        self.contamination = contamination
        self.novelty = novelty
        self.n_jobs = n_jobs

    def _traits(self) -> Traits:
        return super()._traits()._replace(kind="outlier_detector")

    @fitting
    def fit(self, X: Any, y: Any = None) -> Self:
        """Compute the outlier factor of each row of X, and keep the rows.

        Parameters
        ----------
        X : {array-like, table, sparse matrix} of shape (n_samples, n_features)
            The rows. With `metric="precomputed"`, their distances to each other, of shape (n_samples, n_samples).
        y : object, default=None
            Not used. It is accepted so that pipelines can pass it.

        Returns
        -------
        LocalOutlierFactor
            This estimator, fitted.
        """
        self._searcher = self._fit_local(X, None)
        if self.n_neighbors > self.n_samples_fit_:
            warn(
                f"n_neighbors ({self.n_neighbors}) is greater than the total number of samples ({self.n_samples_fit_})."
                " n_neighbors will be set to (n_samples - 1) for estimation."
            )
        self.n_neighbors_ = max(min(self.n_neighbors, self.n_samples_fit_ - 1), 1)
        found = self._search_index(None, self.n_neighbors_)
        self._k_distances = found.distances[:, -1].astype(FLOAT64)
        self._densities = _densities(self._k_distances, found)
        dtype = FLOAT32 if self._fit_X.dtype == FLOAT32 and _is_float32(X) else FLOAT64
        self.negative_outlier_factor_ = scores = _scores(self._k_distances, self._densities, dtype, 0, found)
        is_auto = isinstance(self.contamination, str)
        self.offset_ = _AUTO_OFFSET if is_auto else np.percentile(scores, 100 * float(self.contamination))
        if scores.min() < -_DUPLICATES_FACTOR and not self.novelty:
            warn(
                "Duplicate values are leading to incorrect results. Increase the number of neighbors for more accurate "
                "results."
            )
        return self

    @_needs_novelty(False, "fit_predict")
    def fit_predict(self, X: Any, y: Any = None) -> np.ndarray:
        """Find the outliers among the rows of X. It needs `novelty=False`.

        Parameters
        ----------
        X : {array-like, table, sparse matrix} of shape (n_samples, n_features)
            The rows. With `metric="precomputed"`, their distances to each other, of shape (n_samples, n_samples).
        y : object, default=None
            Not used. It is accepted so that pipelines can pass it.

        Returns
        -------
        ndarray of shape (n_samples,)
            -1 for an outlier, and 1 for any other row.
        """
        self.fit(X)
        return _labels(self.negative_outlier_factor_ - self.offset_)

    def _judge(self, X: Any, is_shifted: bool, finish: Callable[[np.ndarray], np.ndarray] = np.asarray) -> Any:
        """Return `finish` of the scores of new rows, which are shifted by `offset_` if asked."""
        check_fitted(self)
        if X is None:
            raise ValueError("X must hold new rows. The scores of the fitted ones are in negative_outlier_factor_.")
        shapes = {np.shape(self._k_distances), np.shape(self._densities)}
        self._require_consistent("_densities", shapes == {(self._searcher.n_rows,)})
        dtype = FLOAT32 if self.negative_outlier_factor_.dtype == FLOAT32 and _is_float32(X) else FLOAT64
        score = partial(_scores, self._k_distances, self._densities, dtype, self.offset_ if is_shifted else 0)

        def answer(found: Neighbors) -> np.ndarray:
            return finish(score(found))

        k = self.n_neighbors_
        request: Request[LocalOutlierFactor] = Request(k, answer, answer, _Neighbors._search_index, 4 * k)
        return self._searcher.map_neighbors(self, X, request)

    @_needs_novelty(True, "predict")
    def predict(self, X: Any = None) -> Any:
        """Tell whether each new row is an outlier. It needs `novelty=True`.

        Parameters
        ----------
        X : {array-like, table, sparse matrix, Dask collection} of shape (n_queries, n_features), default=None
            New rows, or with `metric="precomputed"` their distances to the fitted rows. None judges the fitted rows.

        Returns
        -------
        ndarray of shape (n_queries,)
            -1 for an outlier, and 1 for any other row. It is a lazy Dask array for Dask input.
        """
        check_fitted(self)
        return _labels(self.negative_outlier_factor_ - self.offset_) if X is None else self._judge(X, True, _labels)

    @_needs_novelty(True, "decision_function")
    def decision_function(self, X: Any) -> Any:
        """Return each new row's score less `offset_`, which is negative for an outlier. It needs `novelty=True`.

        Parameters
        ----------
        X : {array-like, table, sparse matrix, Dask collection} of shape (n_queries, n_features)
            New rows, or with `metric="precomputed"` their distances to the fitted rows.

        Returns
        -------
        ndarray of shape (n_queries,)
            The shifted scores. It is a lazy Dask array for Dask input.
        """
        return self._judge(X, True)

    @_needs_novelty(True, "score_samples")
    def score_samples(self, X: Any) -> Any:
        """Return minus each new row's outlier factor. It needs `novelty=True`.

        Parameters
        ----------
        X : {array-like, table, sparse matrix, Dask collection} of shape (n_queries, n_features)
            New rows, or with `metric="precomputed"` their distances to the fitted rows.

        Returns
        -------
        ndarray of shape (n_queries,)
            About -1 for a normal row, and lower for an unusual one. It is a lazy Dask array for Dask input.
        """
        return self._judge(X, False)
