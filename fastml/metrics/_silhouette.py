"""Silhouette coefficients, from each row's total distance to each cluster. The distances are never stored."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np

from .._core.config import config_context
from .._core.parallel.blocks import spans
from .._core.parallel.machine import thread_count
from .._core.validation.arrays import Matrix, as_array, check_matrix, check_same_length
from .._core.validation.constraints import NONE, SEED, constrained, integer, random_state_from
from .._core.validation.errors import row_error
from .._distances import AnyMetric, check_precomputed, index_for, resolve_metric
from .._distances.metrics import finite_for, with_estimates
from .._distances.self_join import Block, SelfJoin, all_pairs, later_pairs
from .._kernels.distances.cluster_sums import ClusterSums
from .._kernels.distances.metric import Metric
from ._clustering import check_clusters

_BLOCK_ROWS = 240
_SUMS_PER_BLOCK = 1 << 18
_MIN_MEAN_CLUSTER_SIZE = 100  # for `accumulate_symmetric`, whose blocks cannot be larger than a cluster


class _ClusterDistances:
    """Each row's total distance to its own cluster, and its least mean distance to any other.

    `codes` are the rows' clusters and `sizes` the clusters' sizes. If the rows are sorted by cluster, the kernel adds
    up each cluster's distances as one contiguous run.
    """

    def __init__(self, X: Matrix, codes: np.ndarray, sizes: np.ndarray, metric: AnyMetric, is_sorted: bool) -> None:
        self.X, self.codes, self.sizes, self.n_rows = X, codes, sizes, len(codes)
        self.index = index_for(X, metric)
        self.run_ends = np.cumsum(sizes)[codes] if is_sorted else np.arange(1, self.n_rows + 1)
        self.own_sum, self.nearest_mean = np.zeros(self.n_rows), np.full(self.n_rows, np.inf)

    def _join(self, blocks: list[Block]) -> SelfJoin:
        return SelfJoin(self.index, self.X, blocks, None, "Silhouettes")

    def _cluster_sums(self, join: SelfJoin, block: Block, mirror: np.ndarray | None = None) -> np.ndarray:
        """Return the total distance from each row of a block to each cluster, over the block's partners.

        `mirror` receives the total distance from each row after the block to the block.
        """
        sums = np.zeros((block.queries.stop - block.queries.start, len(self.sizes)))
        join.scan(block, ClusterSums(self.codes, self.run_ends, block.queries.start, sums, mirror))
        return sums

    def _record(self, block: slice, sums: np.ndarray, first_cluster: int = 0) -> None:
        """Record a block's sums, and overwrite them. Those for clusters before `first_cluster` are ignored."""
        own_cluster = np.arange(len(sums)), self.codes[block]
        self.own_sum[block] += sums[own_cluster]
        sums[own_cluster] = np.inf
        means = (sums / self.sizes)[:, first_cluster:].min(axis=1)
        np.minimum(self.nearest_mean[block], means, out=self.nearest_mean[block])

    def accumulate_all_pairs(self) -> None:
        """Compute the distance from every row to every row, so that each pair is visited twice."""
        blocks = spans(self.n_rows, max(min(_BLOCK_ROWS, _SUMS_PER_BLOCK // len(self.sizes)), 1))
        join = self._join(all_pairs(blocks, self.n_rows))
        join.for_each(lambda block: self._record(block.queries, self._cluster_sums(join, block)))

    def accumulate_symmetric(self) -> None:
        """Compute each distance once, for a symmetric metric and rows that are sorted by cluster.

        A block lies within one cluster, and is compared with itself and with later rows. The later rows' totals are
        added in the order of the blocks, so the result does not depend on the number of threads.
        """
        edges = np.append(0, np.cumsum(self.sizes)).tolist()
        blocks = [
            slice(first, min(first + _BLOCK_ROWS, stop))
            for start, stop in pairwise(edges)
            for first in range(start, stop, _BLOCK_ROWS)
        ]
        join = self._join(later_pairs(blocks, self.n_rows))
        to_cluster = np.zeros(self.n_rows)  # each later row's total distance to the current cluster's blocks so far

        def measure(block: Block) -> tuple[slice, np.ndarray, np.ndarray]:
            mirror = np.zeros(self.n_rows - block.queries.stop)
            return block.queries, self._cluster_sums(join, block, mirror), mirror

        def merge(measured: tuple[slice, np.ndarray, np.ndarray]) -> None:
            block, sums, mirror = measured
            cluster = self.codes[block.start]
            self._record(block, sums, cluster)
            to_cluster[block.stop :] += mirror
            if block.stop == edges[cluster + 1]:  # the cluster is complete
                inside, later = slice(edges[cluster], block.stop), slice(block.stop, None)
                self.own_sum[inside] += to_cluster[inside]
                self.nearest_mean[later] = np.minimum(self.nearest_mean[later], to_cluster[later] / self.sizes[cluster])
                to_cluster[:] = 0

        join.fold(measure, merge)

    def silhouettes(self, order: np.ndarray | slice) -> np.ndarray:
        """Return the coefficients in the user's order, given that the rows here are the user's `X[order]`."""
        n_others = self.sizes[self.codes] - 1
        within = self.own_sum / np.maximum(n_others, 1)
        larger = np.maximum(within, self.nearest_mean)
        if not np.isfinite(larger).all():
            row = np.arange(self.n_rows)[order][~np.isfinite(larger)].min()
            raise row_error(ValueError, "The distances from ", row, " do not have a finite sum.")
        is_defined = (n_others > 0) & (larger > 0)
        scores = np.empty(self.n_rows)
        scores[order] = np.divide(self.nearest_mean - within, larger, out=np.zeros(self.n_rows), where=is_defined)
        return scores


def silhouette_samples(
    X: Any, labels: Any, *, metric: str | Callable[..., float] = "euclidean", **kwds: Any
) -> np.ndarray:
    """Compute the silhouette coefficient of each sample in a clustering.

    It is `(b - a) / max(a, b)`, where a is the sample's mean distance to the other samples of its cluster, and b is its
    least mean distance to another cluster. It ranges from -1 to 1, and greater is better. Near 0 the sample lies
    between two clusters, and below 0 it is closer to another than to its own. A sample that is alone in its cluster
    scores 0.

    Parameters
    ----------
    X : array-like, table or sparse matrix of shape (n_samples, n_features)
        The samples. For `metric="precomputed"`, their distances, of shape (n_samples, n_samples) with zeros on the
        diagonal.
    labels : array-like of shape (n_samples,)
        The cluster of each sample. There must be at least 2 clusters, and fewer than there are samples.
    metric : str or callable, default="euclidean"
        The distance between two rows: a name such as "euclidean", "manhattan", "chebyshev", "minkowski" or "cosine"
        (`pairwise_distances` lists them all), "precomputed" if X holds the distances, or a function of two rows, which
        Numba compiles.
    **kwds : dict
        The metric's parameters: `p` for "minkowski", feature weights `w`, `V` for "seuclidean", `VI` for "mahalanobis",
        or a callable's own arguments. `n_jobs` sets the number of threads.

    Returns
    -------
    ndarray of shape (n_samples,)
        The coefficients, in float64 whatever the type of X.

    See Also
    --------
    silhouette_score : Their mean.

    Notes
    -----
    The time grows with the square of the number of samples, but the memory only in proportion to it, since no matrix of
    distances is stored. The result does not depend on the number of threads.

    References
    ----------
    .. [1] P. J. Rousseeuw, "Silhouettes: a graphical aid to the interpretation and validation of cluster analysis",
       Journal of Computational and Applied Mathematics, 1987.

    Examples
    --------
    >>> from fastml.metrics import silhouette_samples
    >>> silhouette_samples([[0], [2], [8]], [0, 0, 1])
    array([0.75      , 0.66666667, 0.        ])
    """
    X = check_matrix(X, finite=finite_for(metric))
    codes, sizes = check_clusters(X, labels)
    n_threads = thread_count(kwds.pop("n_jobs", None))
    resolved = resolve_metric(metric, with_estimates(metric, kwds, X), X.shape[1], "silhouette_samples")
    if resolved == "precomputed":
        check_precomputed(X, X.shape[0])
        if np.abs(X.diagonal()).max() > 100 * np.finfo(X.dtype).eps:
            raise ValueError("The precomputed distance matrix contains non-zero elements on the diagonal.")
    is_built_in = isinstance(resolved, Metric)
    order = np.argsort(codes, kind="stable") if is_built_in else slice(None)
    distances = _ClusterDistances(X[order] if is_built_in else X, codes[order], sizes, resolved, is_built_in)
    with config_context(n_threads=n_threads):
        if is_built_in and sizes.mean() >= _MIN_MEAN_CLUSTER_SIZE:
            distances.accumulate_symmetric()
        else:
            distances.accumulate_all_pairs()
    return distances.silhouettes(order)


@constrained(sample_size=[integer(1), NONE], random_state=SEED)
def silhouette_score(
    X: Any,
    labels: Any,
    *,
    metric: str | Callable[..., float] = "euclidean",
    sample_size: int | None = None,
    random_state: Any = None,
    **kwds: Any,
) -> float:
    """Compute the mean silhouette coefficient of a clustering.

    A sample's coefficient is `(b - a) / max(a, b)`, where a is its mean distance to the other samples of its cluster,
    and b is its least mean distance to another cluster. The mean ranges from -1 to 1, and greater is better: near 1 the
    clusters are compact and well separated, and near 0 they overlap. It needs no true labels, so it can help to choose
    the number of clusters.

    Parameters
    ----------
    X : array-like, table or sparse matrix of shape (n_samples, n_features)
        The samples. For `metric="precomputed"`, their distances, of shape (n_samples, n_samples) with zeros on the
        diagonal.
    labels : array-like of shape (n_samples,)
        The cluster of each sample. There must be at least 2 clusters, and fewer than there are samples.
    metric : str or callable, default="euclidean"
        The distance between two rows: a name such as "euclidean", "manhattan", "chebyshev", "minkowski" or "cosine"
        (`pairwise_distances` lists them all), "precomputed" if X holds the distances, or a function of two rows, which
        Numba compiles.
    sample_size : int, default=None
        Score only this many samples, drawn without replacement and compared only with each other. None uses all of
        them.
    random_state : int, RandomState or None, default=None
        The seed for drawing the samples, if `sample_size` is given. None uses NumPy's global generator.
    **kwds : dict
        The metric's parameters: `p` for "minkowski", feature weights `w`, `V` for "seuclidean", `VI` for "mahalanobis",
        or a callable's own arguments. `n_jobs` sets the number of threads.

    Returns
    -------
    float
        The mean coefficient.

    See Also
    --------
    silhouette_samples : The coefficient of each sample.
    calinski_harabasz_score : A score of a clustering whose time grows only linearly with the samples.

    Notes
    -----
    The time grows with the square of the number of samples, but the memory only in proportion to it, since no matrix of
    distances is stored. The result does not depend on the number of threads.

    References
    ----------
    .. [1] P. J. Rousseeuw, "Silhouettes: a graphical aid to the interpretation and validation of cluster analysis",
       Journal of Computational and Applied Mathematics, 1987.

    Examples
    --------
    >>> from fastml.metrics import silhouette_score
    >>> X = [[0], [1], [8], [9]]
    >>> silhouette_score(X, [0, 0, 1, 1])
    0.874...
    >>> silhouette_score(X, [0, 1, 0, 1])
    -0.4375
    """
    if sample_size is not None:
        X, labels = check_matrix(X, finite=finite_for(metric)), as_array(labels, "labels")
        check_same_length(X=X.shape[0], labels=labels.size)
        rows = random_state_from(random_state).permutation(X.shape[0])[:sample_size]
        if metric == "precomputed":
            check_precomputed(X, X.shape[0])
        X, labels = X[rows][:, rows] if metric == "precomputed" else X[rows], labels[rows]
    return float(silhouette_samples(X, labels, metric=metric, **kwds).mean())
