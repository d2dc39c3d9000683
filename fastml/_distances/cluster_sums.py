"""The sums of rows by cluster, on all threads, with the same bits on any number of them."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .._core.data.aligned import aligned_zeros
from .._core.data.summation import grouped_sum_blocks, values_per_row
from .._core.parallel.blocks import available_threads, map_blocks, spans
from .._core.validation.arrays import BlockReader, as_floats, suits_kernels
from .._core.validation.sparse import row_block, row_spans
from .._kernels.kmeans.sums import Summer

_MIN_SHARED_CLUSTERS, _MIN_SHARED_FEATURES = 32, 64  # from which threads share out the clusters, and not the rows
_VALUES_PER_STRETCH = 1 << 25  # of rows that all threads read at once, so that a file is read only once
_CONVERTED_VALUES = 1 << 18
_VALUES_PER_THREAD = 1 << 17
_SPARSE_COST = 16  # of a stored value, whose sum is seldom in the cache
_SUMS_PER_LINE = 8  # of the cache


class ClusterSums(NamedTuple):
    """What the update step needs to know of each cluster."""

    totals: np.ndarray  # the weighted sum of its rows, relative to its origin if there are origins
    weights: np.ndarray  # the sum of its rows' weights
    counts: np.ndarray  # the number of its rows whose weight is positive

    def merge(self, other: "ClusterSums") -> "ClusterSums":
        return ClusterSums(*map(np.add, self, other))


class RunningSums:
    """The sums of the rows that have joined each cluster, less those that have left it.

    Each block of rows has its own sums, called a part. Where those would be large, there is only one part, and each
    thread takes some of the clusters. A cluster's dense totals are adjacent, and a feature's sparse ones.
    """

    def __init__(self, read: BlockReader, weights: np.ndarray | None, k: int, spherical: bool = False) -> None:
        self.read, self.weights, self.k, self.spherical = read, weights, k, spherical
        is_dense, n_features = isinstance(read.X, np.ndarray), read.X.shape[1]
        self.is_by_cluster = k >= _MIN_SHARED_CLUSTERS and n_features >= _MIN_SHARED_FEATURES
        self.blocks = [slice(0, read.X.shape[0])] if self.is_by_cluster else grouped_sum_blocks(read.X, k)
        n_parts = len(self.blocks)
        if is_dense:  # a sum that straddled cache lines would be stored twice as slowly
            width = n_features + -n_features % _SUMS_PER_LINE * (2 * n_features > _SUMS_PER_LINE)
            totals = aligned_zeros((n_parts, k, width))[..., :n_features]
        else:
            totals = np.zeros((n_parts, n_features, k)).swapaxes(1, 2)
        self.parts = ClusterSums(totals, np.zeros((n_parts, k)), np.zeros((n_parts, k), np.int64))
        self.can_fuse = n_parts > 1 and n_parts >= available_threads(None)  # enough blocks for `before` to run in them

    def update(
        self,
        old_labels: np.ndarray | None,
        labels: np.ndarray,
        origins: np.ndarray | None,
        before: Callable[[slice], object] | None = None,
    ) -> int:
        """Move each row from its old cluster, if any, to its new one, and return how many changed cluster.

        `old_labels` are then overwritten by the new ones. `before` is first called on each block, while it is cached.
        """
        if self.is_by_cluster:
            stretches = row_spans(self.read.X, _VALUES_PER_STRETCH)
            return sum(self._update_by_cluster(rows, old_labels, labels, origins) for rows in stretches)
        summer = Summer(old_labels, labels, self.weights, origins, *self.parts, self.spherical)

        def update_part(part: int) -> int:
            rows = self.blocks[part]
            if before:
                before(rows)
            return summer.update(self.read(rows), rows.start, part)

        return sum(map_blocks(update_part, range(len(self.blocks)), label="Assigning"))

    def _update_by_cluster(
        self, stretch: slice, old_labels: np.ndarray | None, labels: np.ndarray, origins: np.ndarray | None
    ) -> int:
        X, labels = row_block(self.read.X, stretch), labels[stretch]
        old_labels, weights = (None if values is None else values[stretch] for values in (old_labels, self.weights))
        summer = Summer(old_labels, labels, weights, origins, *self.parts, self.spherical)
        is_changed = None if old_labels is None else old_labels != labels
        n_changed = len(labels) if is_changed is None else int(np.count_nonzero(is_changed))

        def update_in_place(clusters: slice) -> None:
            summer.update(X, 0, 0, clusters.start, clusters.stop)

        def update_by_copies(clusters: slice) -> None:
            is_own = (labels >= clusters.start) & (labels < clusters.stop)
            if old_labels is not None:
                is_own = is_changed & (is_own | (old_labels >= clusters.start) & (old_labels < clusters.stop))
            own = np.flatnonzero(is_own)
            for rows in (own[part] for part in spans(len(own), -(-_CONVERTED_VALUES // X.shape[1]))):
                old, own_weights = (None if values is None else values[rows] for values in (old_labels, weights))
                copied = Summer(old, labels[rows], own_weights, origins, *self.parts, self.spherical)
                copied.update(as_floats(X[rows]), 0, 0, clusters.start, clusters.stop)

        is_dense = isinstance(X, np.ndarray)
        n_values = n_changed * values_per_row(X) * (1 if is_dense else _SPARSE_COST)
        size = -(-self.k // min(2 * available_threads(None), 1 + int(n_values / _VALUES_PER_THREAD)))
        update = update_by_copies if isinstance(X, np.ndarray) and not suits_kernels(X) else update_in_place
        map_blocks(update, spans(self.k, size if is_dense else max(size, _SUMS_PER_LINE)))
        if old_labels is not None:
            old_labels[:] = labels
        return n_changed

    def total(self) -> ClusterSums:
        """Return the sums over all the parts. If there is one part, they change with it."""
        return ClusterSums(*(part[0] if len(part) == 1 else part.sum(axis=0) for part in self.parts))


def sum_by_cluster(
    read: BlockReader, weights: np.ndarray | None, labels: np.ndarray, k: int, origins: np.ndarray | None
) -> np.ndarray:
    """Return the weighted sum of each cluster's rows, each less the cluster's origin if there are origins."""
    sums = RunningSums(read, weights, k)
    sums.update(None, labels, origins)
    return sums.total().totals
