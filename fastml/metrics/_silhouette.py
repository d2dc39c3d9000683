"""Silhouettes, from each row's total distance to each cluster. No distance is kept."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np

from .._core.config import config_context
from .._core.parallel.blocks import map_blocks, spans
from .._core.parallel.machine import thread_count
from .._core.parallel.progress import Progress
from .._core.validation.arrays import Matrix, as_array, check_matrix, check_same_length
from .._core.validation.constraints import NONE, SEED, constrained, integer, random_state_from
from .._core.validation.sparse import row_block
from .._distances import check_precomputed, index_for, resolve_metric
from .._distances.metrics import finite_for, with_estimates
from .._distances.search import scan_in_steps
from .._kernels.distances.cluster_sums import ClusterSums
from .._kernels.distances.metric import Metric
from ._clustering import check_clusters

_BLOCK_ROWS = 240
_SUMS_PER_BLOCK = 1 << 18
_WAVE = 32  # blocks whose mirrored sums are held at once
_SMALLEST_MEAN_CLUSTER = 100  # for the symmetric route, whose blocks end with each cluster


class _Silhouettes:
    def __init__(self, X: Matrix, codes: np.ndarray, sizes: np.ndarray, metric: Any, is_sorted: bool) -> None:
        self.X, self.codes, self.sizes, self.n_rows = X, codes, sizes, len(codes)
        self.index = index_for(X, metric)
        self.run_ends = np.cumsum(sizes)[codes] if is_sorted else np.arange(1, self.n_rows + 1)
        self.own, self.nearest_other = np.zeros(self.n_rows), np.full(self.n_rows, np.inf)

    def _sums(self, block: slice, first_row: int, mirror: np.ndarray | None) -> np.ndarray:
        sums = np.zeros((block.stop - block.start, len(self.sizes)))
        collector = ClusterSums(self.codes, self.run_ends, block.start, sums, mirror)
        scan_in_steps(self.index, row_block(self.X, block), slice(first_row, self.n_rows), collector)
        return sums

    def _note(self, block: slice, sums: np.ndarray, first_cluster: int = 0) -> None:
        own = np.arange(len(sums)), self.codes[block]
        self.own[block] += sums[own]
        sums[own] = np.inf
        means = (sums / self.sizes)[:, first_cluster:].min(axis=1)
        np.minimum(self.nearest_other[block], means, out=self.nearest_other[block])

    def measure_all_pairs(self) -> None:
        blocks = spans(self.n_rows, max(min(_BLOCK_ROWS, _SUMS_PER_BLOCK // len(self.sizes)), 1))
        n_jobs = None if self.index.is_parallel else 1
        map_blocks(lambda block: self._note(block, self._sums(block, 0, None)), blocks, n_jobs, "Silhouettes")

    def measure_each_pair_once(self) -> None:
        """A block measures to itself and to later rows, and hands those rows their share. Rows are in cluster order."""
        edges = np.append(0, np.cumsum(self.sizes)).tolist()
        blocks = [
            slice(at, min(at + _BLOCK_ROWS, stop))
            for start, stop in pairwise(edges)
            for at in range(start, stop, _BLOCK_ROWS)
        ]

        def measure(block: slice) -> np.ndarray:
            mirror = np.zeros(self.n_rows - block.stop)
            self._note(block, self._sums(block, block.start, mirror), self.codes[block.start])
            return mirror

        to_cluster = np.zeros(self.n_rows)  # from each later row, to the cluster that is being passed
        with Progress("Silhouettes", self.n_rows**2) as progress:
            for wave in spans(len(blocks), _WAVE):
                for block, mirror in zip(blocks[wave], map_blocks(measure, blocks[wave]), strict=True):
                    to_cluster[block.stop :] += mirror
                    cluster = self.codes[block.start]
                    if block.stop == edges[cluster + 1]:
                        inside, later = slice(edges[cluster], block.stop), slice(block.stop, None)
                        self.own[inside] += to_cluster[inside]
                        self.nearest_other[later] = np.minimum(
                            self.nearest_other[later], to_cluster[later] / self.sizes[cluster]
                        )
                        to_cluster[:] = 0
                progress.reach(self.n_rows**2 - (self.n_rows - block.stop) ** 2)

    def scores(self) -> np.ndarray:
        n_others = self.sizes[self.codes] - 1
        within = self.own / np.maximum(n_others, 1)
        larger = np.maximum(within, self.nearest_other)
        if not np.isfinite(larger).all():
            raise ValueError(f"The distances from row {np.argmin(np.isfinite(larger))} do not have a finite sum.")
        return np.divide(
            self.nearest_other - within, larger, out=np.zeros(self.n_rows), where=(n_others > 0) & (larger > 0)
        )


def silhouette_samples(
    X: Any, labels: Any, *, metric: str | Callable[..., float] = "euclidean", **kwds: Any
) -> np.ndarray:
    """For each row, (b - a) / max(a, b): a is its mean distance to its own cluster, and b to the nearest other.

    A row that is alone in its cluster scores 0.

    Parameters
    ----------
    X : array, table or sparse matrix of shape (n_samples, n_features)
    labels : array-like of shape (n_samples,)
    metric, **kwds
        As for `pairwise_distances`.

    Examples
    --------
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
    silhouettes = _Silhouettes(X[order] if is_built_in else X, codes[order], sizes, resolved, is_built_in)
    with config_context(n_threads=n_threads):
        if is_built_in and sizes.mean() >= _SMALLEST_MEAN_CLUSTER:
            silhouettes.measure_each_pair_once()
        else:
            silhouettes.measure_all_pairs()
    scores = np.empty(len(codes))
    scores[order] = silhouettes.scores()
    return scores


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
    """The mean of `silhouette_samples`, from -1 to 1. Greater is better.

    Its time grows with the square of the rows. `sample_size` scores only that many, drawn by `random_state`.

    Examples
    --------
    >>> silhouette_score([[0], [0], [8], [8]], [0, 0, 1, 1])
    1.0
    """
    if sample_size is not None:
        X, labels = check_matrix(X, finite=finite_for(metric)), as_array(labels, "labels")
        check_same_length(X=X.shape[0], labels=labels.size)
        rows = random_state_from(random_state).permutation(X.shape[0])[:sample_size]
        if metric == "precomputed":
            check_precomputed(X, X.shape[0])
        X, labels = X[rows][:, rows] if metric == "precomputed" else X[rows], labels[rows]
    return float(silhouette_samples(X, labels, metric=metric, **kwds).mean())
