"""DBSCAN, as reductions over the graph of rows within `eps` of each other."""

import math
from collections.abc import Callable
from typing import Any, Self

import numpy as np

from .._core.compat.bridge import Traits
from .._core.parallel.blocks import spans
from .._core.validation.arrays import Matrix, as_floats, check_weights
from .._core.validation.constraints import N_JOBS, NONE, check_parameters, instance_of, integer, one_of, real
from .._core.validation.fitting import fitting
from .._distances import AnyMetric, check_precomputed, index_for, resolve_metric, within
from .._distances.metrics import finite_for, with_estimates, with_power
from .._distances.radius_graph import RadiusGraph, radius_graph
from ..base import BaseEstimator, ClusterMixin

_NEVER_ENOUGH = 2**63 - 1
_NEIGHBOURS_PER_BATCH = 1 << 22


class _Neighbourhoods:
    """The rows within a radius of each row, itself included."""

    def __init__(self, X: Matrix, metric: AnyMetric, radius: float, algorithm: str, n_jobs: int | None) -> None:
        self.X, self.metric, self.radius, self.n_jobs, self.n_rows = X, metric, radius, n_jobs, X.shape[0]
        self.graph: RadiusGraph = radius_graph(X, metric, radius, algorithm, n_jobs)

    def have_weight(self, weights: np.ndarray | None, least: int) -> np.ndarray:
        """Return whether each neighbourhood weighs at least this much, when NumPy sums it in the order of the rows.

        Threads add the weights as integers, in units that keep every sum within 2^61. Rounding the weights moves a sum
        by under half a unit for each row, and NumPy's pairwise sum errs by under 2^-47 of 2^61 units. The sums that
        this leaves in doubt, such as ten times 0.1 against 1, are taken again by NumPy.
        """
        if weights is None:
            least = min(least, self.n_rows + 1)
            return self.graph.degrees(None, least) >= least
        limit, lightest = float(min(least, 2**1000)), float(weights.min())
        clipped = np.minimum(weights, 2 * limit) if lightest >= 0 else weights
        exponent = 61 - self.n_rows.bit_length() - math.frexp(max(np.abs(clipped).max(), limit))[1]
        units = np.rint(np.ldexp(clipped, exponent)).astype(np.int64)
        sums_are_exact = not (units % 2**9).any() and (np.ldexp(units, -exponent) == clipped).all()
        threshold, margin = math.ceil(math.ldexp(limit, exponent)), 0 if sums_are_exact else self.n_rows + 2**15
        degrees = self.graph.degrees(units, threshold + margin if lightest >= 0 else _NEVER_ENOUGH)
        is_heavy = degrees >= threshold + margin
        if len(doubtful := np.flatnonzero(~is_heavy & (degrees >= threshold - margin))):
            max_size = 2 * limit / lightest if 2 * limit < self.n_rows * lightest else self.n_rows
            is_heavy[doubtful] = self._sums(doubtful, weights, math.ceil(max_size)) >= limit
        return is_heavy

    def _sums(self, rows: np.ndarray, weights: np.ndarray, max_size: int) -> np.ndarray:
        """Return the total weights of some rows' neighbourhoods, which have at most `max_size` rows."""
        index, sums = index_for(self.X, self.metric, "auto", self.n_jobs), np.empty(len(rows))
        has_self = self.X.diagonal() <= self.radius if self.metric == "precomputed" else np.ones(self.n_rows, bool)
        for batch in spans(len(rows), max(_NEIGHBOURS_PER_BATCH // max_size, 4)):
            queries = rows[batch]
            lists = within(index, self.X[queries], np.full(len(queries), self.radius), False, self.n_jobs)
            keys = np.arange(len(queries)) * self.n_rows
            pairs, own = np.repeat(keys, np.diff(lists.offsets)) + lists.rows, (keys + queries)[has_self[queries]]
            own = own[np.searchsorted(pairs, own) == np.searchsorted(pairs, own, "right")]  # those not found
            pairs = np.insert(pairs, np.searchsorted(pairs, own), own)
            starts, sizes = np.searchsorted(pairs, keys), np.bincount(pairs // self.n_rows, minlength=len(queries))
            for size in np.unique(sizes):  # a row of a matrix is summed as a vector is
                members = pairs[starts[sizes == size, None] + np.arange(size)] % self.n_rows
                sums[batch][sizes == size] = weights[members].sum(axis=1)
        return sums


class DBSCAN(ClusterMixin, BaseEstimator):
    """Find clusters of any shape, as dense regions that sparser ones separate, and mark the other rows as noise.

    A row is a *core sample* if at least `min_samples` rows, itself included, lie within `eps` of it. Core samples
    within `eps` of each other are in the same cluster. Any other row joins the cluster of a core sample within `eps`,
    or is noise if there is none. Choose DBSCAN when the number of clusters is unknown, they are about equally dense,
    and a distance such as 500 metres has a meaning. Features on different scales should be standardised first.

    Parameters
    ----------
    eps : float, default=0.5
        The largest distance at which two rows are neighbours. It does not limit the size of a cluster. Too small a
        value makes most rows noise, and too large a one merges clusters. The bend in the sorted distances from each row
        to its `min_samples`-th neighbour is a good first choice.
    min_samples : int, default=5
        The number of neighbours, or their total weight, that makes a core sample. The row itself counts. Larger values
        need denser clusters, and leave more noise.
    metric : str or callable, default="euclidean"
        The distance between two rows: a name such as "euclidean", "manhattan", "cosine" or "haversine"
        (`pairwise_distances` lists them all), or a symmetric function of two rows, which Numba compiles. "haversine"
        takes latitude and longitude in radians, and `eps` as an angle: kilometres divided by 6371. With "precomputed",
        X is a square matrix of distances. If that is sparse, only stored entries and the diagonal can be neighbours.
    metric_params : dict, default=None
        The metric's parameters: feature weights `w`, `V` for "seuclidean", `VI` for "mahalanobis", or a callable's own
        arguments. `V` and `VI` are estimated from X unless given.
    algorithm : {"auto", "ball_tree", "kd_tree", "brute"}, default="auto"
        A hint that never changes the result. Either tree asks for a kd-tree, where the metric and the number of
        features allow one, and "brute" for none.
    leaf_size : int, default=30
        Not used. It is accepted for compatibility with scikit-learn.
    p : float, default=None
        The power of the "minkowski" metric. None means 2. Other metrics ignore it.
    n_jobs : int, default=None
        The number of threads. None uses the `n_threads` setting, which is all cores by default.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        Each row's cluster, or -1 for noise. Clusters are numbered in the order of their first core samples, and a row
        within reach of several takes the lowest number.
    core_sample_indices_ : ndarray of shape (n_core_samples,)
        The rows that are core samples, in increasing order.
    components_ : {ndarray, sparse matrix} of shape (n_core_samples, n_features)
        A copy of those rows.
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names. It is set only if X is a table whose columns are named by strings.

    See Also
    --------
    dbscan : The same clustering, as a function.
    KMeans : A given number of compact clusters, which can also label new rows.

    Notes
    -----
    No neighbourhood is stored, so memory grows in proportion to the rows whatever `eps`. With few features, and for
    "haversine", the time is close to proportional too. With many it may grow with the square of the rows.

    The result is the one that scikit-learn gives on exact float64 distances, for any `algorithm` and number of threads.

    References
    ----------
    .. [1] M. Ester, H.-P. Kriegel, J. Sander and X. Xu, "A density-based algorithm for discovering clusters in large
       spatial databases with noise", KDD, 1996.

    Examples
    --------
    >>> from fastml.cluster import DBSCAN
    >>> X = [[0, 0], [0, 1], [0, 2], [5, 5], [5, 6], [6, 5], [20, 0]]
    >>> model = DBSCAN(eps=1.2, min_samples=3).fit(X)
    >>> model.labels_
    array([ 0,  0,  0,  1,  1,  1, -1])
    >>> model.core_sample_indices_
    array([1, 3])
    """

    _constraints = {
        "eps": [real(0, math.inf, "()")],
        "min_samples": [integer(1)],
        "metric_params": [instance_of(dict), NONE],
        "algorithm": [one_of("auto", "ball_tree", "kd_tree", "brute")],
        "leaf_size": [integer(1)],
        "p": [real(0, math.inf, "[]"), NONE],
        "n_jobs": N_JOBS,
    }

    def __init__(
        self,
        eps: float = 0.5,
        *,
        min_samples: int = 5,
        metric: str | Callable[..., float] = "euclidean",
        metric_params: dict[str, Any] | None = None,
        algorithm: str = "auto",
        leaf_size: int = 30,
        p: float | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.eps = eps
        self.min_samples = min_samples
        self.metric = metric
        self.metric_params = metric_params
        self.algorithm = algorithm
        self.leaf_size = leaf_size
        self.p = p
        self.n_jobs = n_jobs

    def _traits(self) -> Traits:
        precomputed = isinstance(self.metric, str) and self.metric == "precomputed"
        return Traits(
            "clusterer",
            sparse=True,
            pairwise=precomputed,
            positive_only=precomputed,
            allow_nan=self.metric == "nan_euclidean",
        )

    @fitting
    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Cluster the rows of X.

        Parameters
        ----------
        X : {array-like, table, sparse matrix} of shape (n_samples, n_features)
            The rows to cluster. For `metric="precomputed"`, their distances, of shape (n_samples, n_samples).
        y : object, default=None
            Not used. It is accepted so that pipelines can pass it.
        sample_weight : array-like of shape (n_samples,), default=None
            How many rows each one stands for, so a weight of `min_samples` makes a core sample by itself. A negative
            weight counts against its neighbours. None gives each row a weight of 1.

        Returns
        -------
        DBSCAN
            This estimator, fitted.
        """
        rows = self._training_matrix(X, finite=finite_for(self.metric), convert=False, n_jobs=self.n_jobs)
        weights = check_weights(sample_weight, rows.shape[0], allow_negative=True, allow_zeros=True)
        if weights is not None and not weights.any():
            raise ValueError("Sample weights must contain at least one non-zero number.")
        neighbourhoods = self._neighbourhoods(as_floats(rows))
        is_core = neighbourhoods.have_weight(weights, int(self.min_samples))
        seeds = neighbourhoods.graph.seeds(is_core)
        del neighbourhoods

        cores = np.flatnonzero(is_core)
        first_cores, numbers = cores[seeds[cores] == cores], np.full(len(seeds) + 1, -1, np.intp)
        numbers[first_cores] = np.arange(len(first_cores))
        self.labels_, self.core_sample_indices_ = numbers[seeds], cores
        if not len(cores):
            self.components_ = np.empty((0, rows.shape[1]))
        else:
            self.components_ = rows.take(cores, axis=0) if isinstance(rows, np.ndarray) else rows[cores]
        return self

    def _neighbourhoods(self, X: Matrix) -> _Neighbourhoods:
        parameters = with_estimates(self.metric, with_power(self.metric, self.metric_params, self.p), X)
        metric, radius = resolve_metric(self.metric, parameters, X.shape[1], "DBSCAN"), float(self.eps)
        if metric == "precomputed":
            if X.shape[0] != X.shape[1]:
                raise ValueError(f"Precomputed matrix must be square. Input is a {X.shape[0]}x{X.shape[1]} matrix.")
            check_precomputed(X, X.shape[0])
            with np.errstate(over="ignore"):  # as in `X <= eps`, a float32 distance of 0.1 is within 0.1
                radius = float(np.result_type(X.dtype, self.eps).type(self.eps))
        return _Neighbourhoods(X, metric, radius, self.algorithm, self.n_jobs)

    def fit_predict(self, X: Any, y: Any = None, sample_weight: Any = None) -> np.ndarray:  # type: ignore[override]
        """Cluster the rows of X, and return each row's cluster.

        Parameters
        ----------
        X : {array-like, table, sparse matrix} of shape (n_samples, n_features)
            The rows to cluster. For `metric="precomputed"`, their distances, of shape (n_samples, n_samples).
        y : object, default=None
            Not used. It is accepted so that pipelines can pass it.
        sample_weight : array-like of shape (n_samples,), default=None
            How many rows each one stands for. It may be negative. None gives each row a weight of 1.

        Returns
        -------
        ndarray of shape (n_samples,)
            Each row's cluster, or -1 for noise.
        """
        return self.fit(X, sample_weight=sample_weight).labels_


def dbscan(
    X: Any,
    eps: float = 0.5,
    *,
    min_samples: int = 5,
    metric: str | Callable[..., float] = "minkowski",
    metric_params: dict[str, Any] | None = None,
    algorithm: str = "auto",
    leaf_size: int = 30,
    p: float | None = 2,
    sample_weight: Any = None,
    n_jobs: int | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Cluster rows by density, and return the core samples and the labels.

    A row is a core sample if at least `min_samples` rows, itself included, lie within `eps` of it. Core samples within
    `eps` of each other are in the same cluster. Any other row joins the cluster of a core sample within `eps`, or is
    noise if there is none.

    Parameters
    ----------
    X : {array-like, table, sparse matrix} of shape (n_samples, n_features)
        The rows to cluster. For `metric="precomputed"`, their distances, of shape (n_samples, n_samples).
    eps : float, default=0.5
        The largest distance at which two rows are neighbours.
    min_samples : int, default=5
        The number of neighbours, or their total weight, that makes a core sample. The row itself counts.
    metric : str or callable, default="minkowski"
        The distance between two rows: a name that `pairwise_distances` knows, "precomputed", or a symmetric function of
        two rows, which Numba compiles. "haversine" takes latitude and longitude in radians, and `eps` as an angle.
    metric_params : dict, default=None
        The metric's parameters: feature weights `w`, `V` for "seuclidean", `VI` for "mahalanobis", or a callable's own
        arguments.
    algorithm : {"auto", "ball_tree", "kd_tree", "brute"}, default="auto"
        A hint that never changes the result.
    leaf_size : int, default=30
        Not used. It is accepted for compatibility with scikit-learn.
    p : float, default=2
        The power of the "minkowski" metric. Other metrics ignore it.
    sample_weight : array-like of shape (n_samples,), default=None
        How many rows each one stands for. It may be negative. None gives each row a weight of 1.
    n_jobs : int, default=None
        The number of threads. None uses the `n_threads` setting, which is all cores by default.

    Returns
    -------
    core_samples : ndarray of shape (n_core_samples,)
        The rows that are core samples, in increasing order.
    labels : ndarray of shape (n_samples,)
        Each row's cluster, or -1 for noise.

    See Also
    --------
    DBSCAN : The estimator, with notes on cost and on choosing `eps`.

    Examples
    --------
    >>> from fastml.cluster import dbscan
    >>> dbscan([[0], [1], [2], [9]], eps=1, min_samples=3)
    (array([1]), array([ 0,  0,  0, -1]))
    """
    model = DBSCAN(
        eps,
        min_samples=min_samples,
        metric=metric,
        metric_params=metric_params,
        algorithm=algorithm,
        leaf_size=leaf_size,
        p=p,
        n_jobs=n_jobs,
    )
    check_parameters("dbscan", DBSCAN._constraints, model.get_params())
    model.fit(X, sample_weight=sample_weight)
    return model.core_sample_indices_, model.labels_
