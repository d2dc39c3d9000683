"""The HDBSCAN estimator."""

import math
from typing import Any, ClassVar, Self

import numpy as np

from ..._core.compat.bridge import Traits
from ..._core.data.row_by_row import row_by_row
from ..._core.parallel.blocks import spans
from ..._core.validation.arrays import Matrix, check_matrix
from ..._core.validation.constraints import (
    BOOL,
    N_JOBS,
    NONE,
    check_parameters,
    constrained,
    instance_of,
    integer,
    one_of,
    real,
)
from ..._core.validation.fitting import check_fitted, fitting
from ..._core.validation.sparse import row_block
from ..._distances import AnyMetric, index_for, nearest, resolve_metric
from ..._distances.metrics import with_estimates
from ..._distances.precomputed import PrecomputedIndex
from ..._distances.spanning_tree import mutual_reachability
from ..._kernels.distances.metric import Metric
from ..._kernels.hierarchy.dendrogram import top_nodes
from ...base import BaseEstimator, ClusterMixin
from ._centres import centroid, medoid, members_of_clusters
from ._condensed import NOISE, Selection, flat_clusters
from ._dendrogram import number_by_first_row
from ._reachability import checked_distances, graph_dendrogram, reachability_dendrogram, symmetric_distances

_INFINITE, _MISSING = -2, -3  # the labels of rows that hold infinity, and of those that hold NaN
_NEIGHBOURS_PER_BLOCK = 1 << 20
_MIN_DENSE_SHARE = 1 / 10
_DISTANCE = [real(0, math.inf, "[]")]


class HDBSCAN(ClusterMixin, BaseEstimator):
    """Clustering by density, which finds clusters of any shape and of different densities, and leaves noise out.

    It runs DBSCAN at every radius at once, and keeps the clusters that last over the widest range of radii. Choose it
    when the number of clusters is unknown and no single `eps` suits them all.

    A row's core distance is the radius that holds `min_samples` rows. Two rows are linked at their mutual reachability,
    which is the largest of their distance and their core distances. The clusters are chosen from the hierarchy of those
    links.

    Parameters
    ----------
    min_cluster_size : int, default=5
        The fewest rows that count as a cluster. Smaller groups that split off are noise, or stay with the cluster.
    min_samples : int, default=None
        The number of rows within a core distance, the row itself included. More leaves more rows as noise. None means
        `min_cluster_size`.
    cluster_selection_epsilon : float, default=0.0
        The distance below which clusters are not split.
    max_cluster_size : int, default=None
        The most rows in a cluster that "eom" chooses. `cluster_selection_epsilon` may still join larger ones.
    metric : str or callable, default="euclidean"
        Any metric of `pairwise_distances`, or a function of two rows. With "precomputed", X is a symmetric matrix of
        distances. A sparse one links only the pairs that it stores.
    metric_params : dict, default=None
        The metric's arguments. For sparse precomputed distances, "max_distance" is the weight of the links of a row
        that stores fewer than `min_samples`.
    alpha : float, default=1.0
        Distances between rows are divided by this, and core distances are not, as in robust single linkage.
    algorithm : {"auto", "brute", "kd_tree", "ball_tree"}, default="auto"
        A hint for the search. It never changes the result, and each value takes every metric.
    leaf_size : int, default=40
        A hint that is not used.
    n_jobs : int, default=None
        The number of threads. None follows `set_config`, which by default is all cores.
    cluster_selection_method : {"eom", "leaf"}, default="eom"
        "eom", the excess of mass, chooses the most stable clusters. "leaf" chooses the smallest, which never split.
    allow_single_cluster : bool, default=False
        Whether the root of the hierarchy may be chosen as the only cluster.
    store_centers : {"centroid", "medoid", "both"}, default=None
        Which centres of the clusters to compute. Medoids take time quadratic in a cluster's size.
    copy : bool, default="warn"
        A hint that is not used, since X is never changed.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        Each row's cluster, numbered in order of the clusters' first rows. Noise is -1. A row that holds infinity is -2,
        and one that holds NaN is -3.
    probabilities_ : ndarray of shape (n_samples,)
        The strength of each row's membership, up to 1 for the rows that stay in their cluster to its end. It is 0 for
        noise and for rows with infinity, and NaN for rows with NaN.
    centroids_ : ndarray of shape (n_clusters, n_features)
        Each cluster's mean, weighted by `probabilities_`. It is set only if `store_centers` asks for it.
    medoids_ : ndarray of shape (n_clusters, n_features)
        Each cluster's row with the least distance to the others, weighted by `probabilities_`. It is set only if
        `store_centers` asks for it.
    n_features_in_ : int
        The number of columns seen by `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The names of those columns. It is set only if X was a table whose names are all strings.

    See Also
    --------
    AgglomerativeClustering : Builds a hierarchy by other linkages, and gives every row a cluster.
    KMeans : Finds a given number of round clusters.

    Notes
    -----
    The hierarchy is an exact minimum spanning tree, found by Borůvka's algorithm. Memory is linear in the rows, and the
    model keeps a copy of them for `predict`. Time is near n log n with a few features, and quadratic with many.

    Links of equal weight are removed together, so the clusters do not depend on the order of the rows. scikit-learn
    removes them one by one, and so may give a cluster a row that is as close to another, which here is noise.

    References
    ----------
    R. Campello, D. Moulavi and J. Sander, "Density-based clustering based on hierarchical density estimates", 2013.

    Examples
    --------
    >>> X = [[0.0], [0.1], [0.2], [0.3], [5.0], [5.5], [6.0], [6.5], [20.0]]
    >>> model = HDBSCAN(min_cluster_size=3).fit(X)
    >>> model.labels_
    array([ 0,  0,  0,  0,  1,  1,  1,  1, -1])
    >>> model.predict([[0.15], [7.0], [40.0]])
    array([ 0,  1, -1])
    """

    _constraints = {
        "min_cluster_size": [integer(2)],
        "min_samples": [integer(1), NONE],
        "cluster_selection_epsilon": [real(0, math.inf)],
        "max_cluster_size": [integer(1), NONE],
        "metric_params": [instance_of(dict), NONE],
        "alpha": [real(0, math.inf, "()")],
        "algorithm": [one_of("auto", "brute", "kd_tree", "ball_tree")],
        "leaf_size": [integer(1)],
        "n_jobs": N_JOBS,
        "cluster_selection_method": [one_of("eom", "leaf")],
        "allow_single_cluster": [BOOL],
        "store_centers": [one_of("centroid", "medoid", "both"), NONE],
        "copy": [BOOL, one_of("warn")],
    }
    _unsaved: ClassVar[tuple[str, ...]] = ("_index",)

    # What `fit` used, since the parameters may be set again.
    _metric: Any
    _metric_params: dict[str, Any]
    _min_samples: int
    _alpha: float
    # These describe the finite rows alone.
    _fit_X: Matrix | None  # None for precomputed distances
    _fit_labels: np.ndarray
    _core_distances: np.ndarray
    _children: np.ndarray
    _heights: np.ndarray
    _max_heights: np.ndarray  # of each cluster: the highest at which a row can join it

    def __init__(
        self,
        min_cluster_size: int = 5,
        min_samples: int | None = None,
        cluster_selection_epsilon: float = 0.0,
        max_cluster_size: int | None = None,
        metric: Any = "euclidean",
        metric_params: dict[str, Any] | None = None,
        alpha: float = 1.0,
        algorithm: str = "auto",
        leaf_size: int = 40,
        n_jobs: int | None = None,
        cluster_selection_method: str = "eom",
        allow_single_cluster: bool = False,
        store_centers: str | None = None,
        copy: bool | str = "warn",
    ) -> None:
        self.min_cluster_size = min_cluster_size
        self.min_samples = min_samples
        self.cluster_selection_epsilon = cluster_selection_epsilon
        self.max_cluster_size = max_cluster_size
        self.metric = metric
        self.metric_params = metric_params
        self.alpha = alpha
        self.algorithm = algorithm
        self.leaf_size = leaf_size
        self.n_jobs = n_jobs
        self.cluster_selection_method = cluster_selection_method
        self.allow_single_cluster = allow_single_cluster
        self.store_centers = store_centers
        self.copy = copy

    def _traits(self) -> Traits:
        is_precomputed = self.metric == "precomputed"
        return (
            super()
            ._traits()
            ._replace(sparse=True, pairwise=is_precomputed, positive_only=is_precomputed, allow_nan=not is_precomputed)
        )

    @fitting
    def fit(self, X: Any, y: Any = None) -> Self:
        """Build the hierarchy of the rows, and choose the clusters.

        Parameters
        ----------
        X : array-like, table or sparse matrix of shape (n_samples, n_features)
            The rows, or with `metric="precomputed"` the distances between them. Rows that hold NaN or infinity are left
            out, and get labels of their own.
        y : None
            Ignored.

        Returns
        -------
        HDBSCAN
            This estimator, fitted.
        """
        rows, labels = self._finite_rows(X)
        self._min_samples, self._alpha = int(self.min_samples or self.min_cluster_size), float(self.alpha)
        if rows.shape[0] < max(self._min_samples, 2):
            raise ValueError(
                f"min_samples ({self._min_samples}) must be at most the number of finite rows in X, and HDBSCAN "
                f"requires more than one sample. Got n_samples={rows.shape[0]}."
            )
        parameters = dict(self.metric_params or {})
        max_distance = parameters.pop("max_distance", 0) if self.metric == "precomputed" else 0
        check_parameters("HDBSCAN", {"max_distance": _DISTANCE}, {"max_distance": max_distance})
        self._metric, self._metric_params = self.metric, dict(with_estimates(self.metric, parameters, rows))
        metric = self._resolved_metric()
        self._fit_X = None if metric == "precomputed" else rows
        rows = _in_quicker_form(rows, metric)
        self._index = index_for(rows, metric, self.algorithm, self.n_jobs)

        if metric == "precomputed" and not isinstance(rows, np.ndarray):
            built = graph_dendrogram(self._index, rows, self._min_samples, self._alpha, max_distance, self.n_jobs)
        else:
            built = reachability_dendrogram(self._index, rows, metric, self._min_samples, self._alpha, self.n_jobs)
        dendrogram, self._core_distances = built
        self._children, self._heights = dendrogram
        self._fit_labels, probabilities, self._max_heights = flat_clusters(dendrogram, self._selection())
        self._store_centres(rows, probabilities, metric)

        is_finite = labels == NOISE
        self.labels_, self.probabilities_ = labels, np.where(labels == _MISSING, np.nan, 0)
        self.labels_[is_finite], self.probabilities_[is_finite] = self._fit_labels, probabilities
        return self

    def _finite_rows(self, X: Any) -> tuple[Matrix, np.ndarray]:
        """Return the rows to cluster, which the model may keep, and the `_unclustered_labels` of all."""
        rows = self._training_matrix(X, finite=False)
        if self.metric == "precomputed":
            if self.store_centers is not None:
                raise ValueError("Cannot store centers when using a precomputed distance matrix.")
            return symmetric_distances(rows), np.full(rows.shape[0], NOISE, np.intp)
        labels = _unclustered_labels(rows)
        if (labels != NOISE).any():
            return rows[labels == NOISE], labels
        return rows.copy(), labels

    def _resolved_metric(self) -> AnyMetric:
        return resolve_metric(self._metric, self._metric_params, self.n_features_in_, type(self).__name__)

    def _selection(self) -> Selection:
        return Selection(
            int(self.min_cluster_size),
            self.max_cluster_size,
            self.cluster_selection_method,
            float(self.cluster_selection_epsilon),
            bool(self.allow_single_cluster),
        )

    def _store_centres(self, rows: Matrix, probabilities: np.ndarray, metric: AnyMetric) -> None:
        for name in ("centroids_", "medoids_"):
            vars(self).pop(name, None)
        clusters = members_of_clusters(self._fit_labels) if self.store_centers else []
        shape = len(clusters), rows.shape[1]
        if self.store_centers in ("centroid", "both"):
            centroids = [centroid(rows[members], probabilities[members]) for members in clusters]
            self.centroids_ = np.array(centroids, np.float64).reshape(shape)
        if self.store_centers in ("medoid", "both"):
            medoids = [medoid(rows[members], probabilities[members], metric, self.n_jobs) for members in clusters]
            self.medoids_ = np.array(medoids, np.float64).reshape(shape)

    def _restore(self) -> None:
        if not hasattr(self, "_fit_X"):
            return
        if self._fit_X is None:
            self._index = PrecomputedIndex(self.n_features_in_)
        else:
            self._fit_X = check_matrix(self._fit_X, "the saved X")
            self._require_consistent("X", self._fit_X.shape == (len(self._fit_labels), self.n_features_in_))
            metric = self._resolved_metric()
            self._index = index_for(_in_quicker_form(self._fit_X, metric), metric, self.algorithm, self.n_jobs)

    @row_by_row
    def predict(self, X: Any) -> np.ndarray:
        """Return the cluster that each new row would join, without changing the clusters.

        A row is linked to the one of its `min_samples` nearest fitted rows at the least mutual reachability. It takes
        that row's label if the link is shorter than the one that separates the cluster from the rest, and is otherwise
        noise. The fitted rows get their own `labels_`.

        Parameters
        ----------
        X : array-like, table or sparse matrix of shape (n_queries, n_features)
            The new rows, or with `metric="precomputed"` their distances to the fitted rows.

        Returns
        -------
        ndarray of shape (n_queries,)
            Each row's cluster. Noise is -1. A row that holds infinity is -2, and one that holds NaN is -3.
        """
        queries = self._query_matrix(X, finite=False)
        if not hasattr(self, "_core_distances"):
            raise ValueError("This HDBSCAN came from scikit-learn, which keeps no precomputed distances. Fit it again.")
        n_rows = self._index.n_rows
        self._require_consistent("min_samples", 0 < self._min_samples <= n_rows)
        self._require_consistent("labels_", self._fit_labels.shape == self._core_distances.shape == (n_rows,))
        if self._fit_X is None:
            queries = checked_distances(queries, n_rows)
            labels = np.full(queries.shape[0], NOISE, np.intp)
        else:
            labels = _unclustered_labels(queries)
        finite = np.flatnonzero(labels == NOISE)
        for block in spans(len(finite), max(_NEIGHBOURS_PER_BLOCK // self._min_samples, 1)):
            rows = row_block(queries, block) if len(finite) == len(labels) else queries[finite[block]]
            labels[finite[block]] = self._joined_clusters(rows)
        return labels

    def _joined_clusters(self, queries: Matrix) -> np.ndarray:
        distances, neighbours = nearest(self._index, queries, self._min_samples, self.n_jobs)
        heights = mutual_reachability(distances, distances[:, -1:], self._core_distances[neighbours], self._alpha)
        lowest = np.arange(len(heights)), heights.argmin(axis=1)  # ties go to the nearest
        labels = self._fit_labels[neighbours[lowest]]
        return np.where(heights[lowest] <= np.append(self._max_heights, 0)[labels], labels, NOISE)

    @constrained(cut_distance=_DISTANCE, min_cluster_size=[integer(1)])
    def dbscan_clustering(self, cut_distance: float, min_cluster_size: int = 5) -> np.ndarray:
        """Return the clusters that DBSCAN finds among the fitted rows at one radius, without their border points.

        Parameters
        ----------
        cut_distance : float
            The radius. Only the links that are shorter are kept.
        min_cluster_size : int, default=5
            The fewest rows that count as a cluster.

        Returns
        -------
        ndarray of shape (n_samples,)
            Each row's cluster. Noise is -1. A row that holds infinity is -2, and one that holds NaN is -3.
        """
        check_fitted(self)
        tops = top_nodes(self._children[: np.searchsorted(self._heights, cut_distance)], len(self._fit_labels))
        tops[np.bincount(tops)[tops] < min_cluster_size] = NOISE
        labels = self.labels_.copy()
        labels[labels >= NOISE] = number_by_first_row(tops)[0]
        return labels


def _in_quicker_form(X: Matrix, metric: AnyMetric) -> Matrix:
    """Return sparse rows as dense if they store so many values that the screens beat an inverted index."""
    if isinstance(X, np.ndarray) or not isinstance(metric, Metric) or X.nnz < _MIN_DENSE_SHARE * math.prod(X.shape):
        return X
    return X.toarray()


def _unclustered_labels(X: Matrix) -> np.ndarray:
    """Return the label of each row that holds NaN or infinity, and NOISE for the others."""
    labels, values = np.full(X.shape[0], NOISE, np.intp), X if isinstance(X, np.ndarray) else X.data
    if not np.isfinite(values).all():
        for label, test in ((_INFINITE, np.isinf), (_MISSING, np.isnan)):
            found = np.nonzero(test(values))[0]
            labels[found if isinstance(X, np.ndarray) else np.searchsorted(X.indptr, found, "right") - 1] = label
    return labels
