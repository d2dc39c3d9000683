"""The AgglomerativeClustering estimator."""

import math
from typing import Any, Self

import numpy as np

from ..._core.compat.bridge import Traits
from ..._core.validation.constraints import ARRAY, BOOL, CALLABLE, MEMORY, NONE, integer, one_of, real
from ..._core.validation.fitting import fitting
from ..._kernels.hierarchy.dendrogram import top_nodes
from ...base import BaseEstimator, ClusterMixin
from ._dendrogram import cut
from ._linkage import build_dendrogram


class AgglomerativeClustering(ClusterMixin, BaseEstimator):
    """Hierarchical clustering, which starts from single rows and always merges the two closest clusters.

    The merges form a tree, the dendrogram, which can be cut at a number of clusters or at a distance. Choose it to see
    how groups nest, or to keep each cluster connected in a graph, such as the pixels of an image.

    Parameters
    ----------
    n_clusters : int or None, default=2
        The number of clusters. It must be None if `distance_threshold` is given.
    metric : str or callable, default="euclidean"
        Any metric of `pairwise_distances`. Ward's linkage takes only "euclidean" and "l2". With "precomputed", X is a
        square matrix of distances, whose upper triangle is read. A function is given X and returns that matrix, or with
        `connectivity` is given two rows and returns their distance.
    memory : str or joblib.Memory, default=None
        A folder or a cache in which to keep the dendrogram, so that cutting it elsewhere does not build it again.
    connectivity : array-like, sparse matrix or callable, default=None
        A square matrix whose non-zero entries connect rows, or a function that makes one from X. Only connected
        clusters are merged, and except for Ward's, a linkage counts only the connected pairs. If the graph is in
        pieces, the closest rows of each two are connected, with a warning.
    compute_full_tree : "auto" or bool, default="auto"
        With `connectivity`, whether to go on merging once `n_clusters` are left. "auto" does if there is a
        `distance_threshold`, or if `n_clusters` is below 100 or below 2 % of the rows.
    linkage : {"ward", "complete", "average", "single"}, default="ward"
        The distance between two clusters. "ward" is the root of twice the increase in their sum of squares, and gives
        compact clusters of similar size. The others are the largest, the mean and the smallest distance between their
        rows. "single" follows clusters of any shape, but a few rows between two will join them.
    distance_threshold : float, default=None
        The distance at or above which clusters are not merged.
    compute_distances : bool, default=False
        Whether to keep `distances_` although there is no `distance_threshold`. It costs nothing.

    Attributes
    ----------
    n_clusters_ : int
        The number of clusters that were found.
    labels_ : ndarray of shape (n_samples,)
        Each row's cluster.
    n_leaves_ : int
        The number of rows.
    n_connected_components_ : int
        The number of pieces of the `connectivity` graph, or 1 without one.
    children_ : ndarray of shape (n_merges, 2)
        The two nodes that each merge joins, as in SciPy's linkage matrix. The rows are the nodes below `n_samples`, and
        merge i makes node `n_samples + i`.
    distances_ : ndarray of shape (n_merges,)
        The distance of each merge. It is set only with `distance_threshold` or `compute_distances`.
    n_features_in_ : int
        The number of columns seen by `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The names of those columns. It is set only if X was a table whose names are all strings.

    See Also
    --------
    HDBSCAN : A single linkage that resists noise, and chooses its own clusters.
    KMeans : Lowers the same sum of squares as Ward's linkage, on far more rows.

    Notes
    -----
    Ward's and single linkage take memory linear in the rows. Their time is near n log n with a few features, and
    quadratic with many. Average and complete linkage keep all distances, 8 n² bytes, and refuse at once if those cannot
    fit. With `connectivity`, memory is linear in its edges for every linkage.

    Where several pairs of clusters are equally close, each choice gives a valid dendrogram, and scikit-learn may make
    another.

    References
    ----------
    J. Ward, "Hierarchical grouping to optimize an objective function", 1963.

    D. Müllner, "Modern hierarchical, agglomerative clustering algorithms", 2011.

    Examples
    --------
    >>> X = [[0.0], [1.0], [3.0], [10.0], [10.5]]
    >>> model = AgglomerativeClustering(None, linkage="average", distance_threshold=4).fit(X)
    >>> model.labels_
    array([0, 0, 0, 1, 1])
    >>> model.distances_.round(2)
    array([0.5 , 1.  , 2.5 , 8.92])
    """

    _constraints = {
        "n_clusters": [integer(1), NONE],
        "memory": MEMORY,
        "connectivity": [ARRAY, CALLABLE, NONE],
        "compute_full_tree": [one_of("auto"), BOOL],
        "linkage": [one_of("ward", "complete", "average", "single")],
        "distance_threshold": [real(0, math.inf), NONE],
        "compute_distances": [BOOL],
    }

    def __init__(
        self,
        n_clusters: int | None = 2,
        *,
        metric: Any = "euclidean",
        memory: Any = None,
        connectivity: Any = None,
        compute_full_tree: bool | str = "auto",
        linkage: str = "ward",
        distance_threshold: float | None = None,
        compute_distances: bool = False,
    ) -> None:
        self.n_clusters = n_clusters
        self.metric = metric
        self.memory = memory
        self.connectivity = connectivity
        self.compute_full_tree = compute_full_tree
        self.linkage = linkage
        self.distance_threshold = distance_threshold
        self.compute_distances = compute_distances

    def _traits(self) -> Traits:
        return super()._traits()._replace(pairwise=self.metric == "precomputed")

    @fitting
    def fit(self, X: Any, y: Any = None) -> Self:
        """Build the dendrogram of the rows, and cut it into clusters.

        Parameters
        ----------
        X : array-like or table of shape (n_samples, n_features)
            The rows, or with `metric="precomputed"` the distances between them.
        y : None
            Ignored.

        Returns
        -------
        AgglomerativeClustering
            This estimator, fitted.
        """
        self._check_combination()
        rows = self._training_matrix(X, sparse=False)
        assert isinstance(rows, np.ndarray)
        self._check_rows(rows)
        n_rows = self.n_leaves_ = len(rows)
        stop_at = self._early_stop(n_rows)
        connectivity = self.connectivity(rows) if callable(self.connectivity) else self.connectivity
        self.children_, heights, self.n_connected_components_ = self._cached(build_dendrogram)(
            rows, self.linkage, self.metric, connectivity, n_rows - (stop_at or 1)
        )
        vars(self).pop("distances_", None)
        if self.compute_distances or self.distance_threshold is not None:
            self.distances_ = heights
        self.n_clusters_ = self.n_clusters or int(np.count_nonzero(heights >= self.distance_threshold)) + 1
        if stop_at:
            self.labels_ = np.unique(top_nodes(self.children_[: n_rows - stop_at], n_rows), return_inverse=True)[1]
        else:
            self.labels_ = cut(self.children_, n_rows, self.n_clusters_)
        return self

    def _check_combination(self) -> None:
        if (self.n_clusters is None) == (self.distance_threshold is None):
            raise ValueError("Exactly one of n_clusters and distance_threshold has to be set, and the other be None.")
        if self.distance_threshold is not None and not self.compute_full_tree:
            raise ValueError("compute_full_tree must be True if distance_threshold is set.")
        if self.linkage == "ward" and self.metric not in ("euclidean", "l2"):
            raise ValueError(
                f"Ward can only work with euclidean distances, but metric is {self.metric!r}. Choose another linkage."
            )

    def _check_rows(self, rows: np.ndarray) -> None:
        if len(rows) < 2:
            raise ValueError(f"Found array with 1 sample(s) (shape={rows.shape}) while a minimum of 2 is required.")
        if (self.n_clusters or 0) > len(rows):
            raise ValueError(
                f"Cannot extract more clusters than samples: n_clusters is {self.n_clusters}, and X has {len(rows)}."
            )
        if self.metric == "cosine" and not (has_direction := rows.any(axis=1)).all():
            raise ValueError(
                f"Cosine affinity cannot be used when X contains zero vectors, such as row {has_direction.argmin()}."
            )

    def _early_stop(self, n_rows: int) -> int | None:
        """Return the number of clusters at which merging stops, or None if the whole tree is built."""
        if self.connectivity is None or self.n_clusters is None:
            return None
        is_full = (
            self.n_clusters < max(100, n_rows / 50) if self.compute_full_tree == "auto" else self.compute_full_tree
        )
        return None if is_full else int(self.n_clusters)

    def _cached(self, function: Any) -> Any:
        if self.memory is None:
            return function
        import joblib

        return (joblib.Memory(self.memory, verbose=0) if isinstance(self.memory, str) else self.memory).cache(function)
