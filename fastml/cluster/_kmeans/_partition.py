"""A partition of the rows into clusters: every step of Lloyd's algorithm that reads the rows."""

from typing import NamedTuple, Protocol

import numpy as np

from ..._distances.cluster_sums import ClusterSums, RunningSums
from ..._kernels.kmeans.sums import count_labels
from ._assignment import assignment_for
from ._points import Points
from ._screens import Screens


class FarthestRows(NamedTuple):
    """Rows that lie far from their centres, with which empty clusters can be refilled."""

    squared_distances: np.ndarray
    rows: np.ndarray
    labels: np.ndarray

    def top(self, count: int) -> "FarthestRows":
        """Return the `count` farthest, in order, with ties to the lowest row."""
        order = np.lexsort((self.rows, -self.squared_distances))[:count]
        return FarthestRows(*(values[order] for values in self))


class Partition(Protocol):
    """The rows' labels and the clusters' sums, in this process or on Dask.

    `drifts` bounds how far each centre has moved since the rows were last assigned, and None resets the rows' distance
    bounds. Dense rows are summed relative to `origins`, a point near each centre, so that data far from zero loses no
    digits.
    """

    @property
    def points(self) -> Points:
        """The rows, or a sample of them with the same layout, type and scaling."""

    @property
    def labels(self) -> np.ndarray | None:
        """Each row's cluster, or None if the labels are not in this process."""

    def reassign(
        self, centres: np.ndarray, drifts: np.ndarray | None, origins: np.ndarray | None, is_first: bool
    ) -> tuple[int, ClusterSums]:
        """Assign each row to its nearest centre. Return how many changed cluster, and the sums updated for those."""

    def recompute_sums(self, origins: np.ndarray | None, rows: np.ndarray, labels: np.ndarray) -> ClusterSums:
        """Give these rows these labels, and then sum all rows anew, which clears the rounding errors of updates."""

    def farthest_rows(self, centres: np.ndarray) -> FarthestRows:
        """Return up to k rows, farthest from their centres first. One that cannot be a centre has a distance of 0."""

    def potential(self, centres: np.ndarray) -> float:
        """Return the potential of the current labels with these centres."""

    def assign_final(self, centres: np.ndarray, drifts: np.ndarray | None) -> tuple[float, np.ndarray]:
        """Assign the rows without updating the sums. Return the potential, and the number of rows in each cluster."""


class LocalPartition:
    """A `Partition` of rows in this process. If they are one chunk of many, `first_row` is the number of the first."""

    def __init__(self, points: Points, k: int, screens: Screens, first_row: int = 0) -> None:
        self.points, self.k, self.first_row = points, k, first_row
        self.assignment = assignment_for(points, k, screens)
        self.sums = RunningSums(points.block, points.weights, k, points.spherical)
        self.summed_labels: np.ndarray | None = None  # a copy of the labels, by which changes are found

    @property
    def labels(self) -> np.ndarray:
        return self.assignment.labels

    def reassign(
        self, centres: np.ndarray, drifts: np.ndarray | None, origins: np.ndarray | None, is_first: bool
    ) -> tuple[int, ClusterSums]:
        if self.summed_labels is None and not is_first:
            self.summed_labels = self.labels.copy()
        self.assignment.set_centres(centres, drifts)
        if not (is_fused := self.sums.can_fuse):
            self.assignment.assign_all()
        n_changed = self.sums.update(
            self.summed_labels, self.labels, origins, self.assignment.assign if is_fused else None
        )
        return n_changed, self.sums.total()

    def relabel(self, rows: np.ndarray, labels: np.ndarray) -> None:
        """Give these rows these labels, whatever their nearest centres. Rows of other chunks are ignored."""
        positions = rows - self.first_row
        is_own = (positions >= 0) & (positions < self.points.n_rows)
        self.labels[positions[is_own]] = labels[is_own]
        self.assignment.reset_bounds(positions[is_own])

    def recompute_sums(self, origins: np.ndarray | None, rows: np.ndarray, labels: np.ndarray) -> ClusterSums:
        self.relabel(rows, labels)
        self.sums = RunningSums(self.points.block, self.points.weights, self.k, self.points.spherical)
        self.summed_labels = None
        self.sums.update(None, self.labels, origins)
        return self.sums.total()

    def farthest_rows(self, centres: np.ndarray) -> FarthestRows:
        points, squares = self.points, self.points.squared_distances(self.labels, centres)
        if points.weights is not None:
            squares[points.weights == 0] = 0
        if points.spherical:  # a row of zeros has no direction, and a distance this small is the normalising's rounding
            squares[(squares < 1e-24) | points.is_zero()] = 0
        count = min(self.k, points.n_rows)
        threshold = np.partition(squares, -count)[-count]
        rows = np.append(np.flatnonzero(squares > threshold), np.flatnonzero(squares == threshold)[:count])
        return FarthestRows(squares[rows], self.first_row + rows, self.labels[rows]).top(count)

    def potential(self, centres: np.ndarray) -> float:
        return self.points.potential(self.labels, centres)

    def assign_final(self, centres: np.ndarray, drifts: np.ndarray | None) -> tuple[float, np.ndarray]:
        self.assignment.set_centres(centres, drifts)
        count_labels(self.assignment.assign_all(), sizes := np.zeros(self.k, np.int64))
        return self.potential(centres), sizes
