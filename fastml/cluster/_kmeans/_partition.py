"""A partition of the rows into clusters: every step of Lloyd's algorithm that reads the rows."""

from typing import NamedTuple, Protocol

import numpy as np

from ..._core.data.summation import grouped_sum_blocks
from ..._core.parallel.blocks import map_blocks
from ._assignment import assignment_for
from ._points import ClusterSums, Points

_MIN_FUSED_BLOCKS = 4  # with fewer, threads would idle, so assigning gets a pass of its own in smaller blocks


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

    def __init__(self, points: Points, k: int, first_row: int = 0) -> None:
        self.points, self.k, self.first_row = points, k, first_row
        self.sums, self.blocks = points.zero_sums(k), grouped_sum_blocks(points.X, k)
        self.assignment = assignment_for(points, k, is_iterated=True)

    @property
    def labels(self) -> np.ndarray:
        return self.assignment.labels

    def reassign(
        self, centres: np.ndarray, drifts: np.ndarray | None, origins: np.ndarray | None, is_first: bool
    ) -> tuple[int, ClusterSums]:
        assignment, labels, blocks = self.assignment, self.labels, self.blocks
        assignment.set_centres(centres, drifts)
        is_fused = len(blocks) >= _MIN_FUSED_BLOCKS  # whether a block is assigned and summed in one visit
        previous = labels if is_fused else labels.copy()
        if not is_fused:
            assignment.assign_all()

        def update_block(rows: slice) -> tuple[int, ClusterSums]:
            old_labels = None if is_first else previous[rows].copy()
            if is_fused:
                assignment.assign(rows)
            sums = self.sums if rows is blocks[0] else self.points.zero_sums(self.k)
            return self.points.update_sums(sums, rows, old_labels, labels[rows], origins), sums

        results = map_blocks(update_block, blocks, label="Assigning")
        for _, change in results[1:]:
            self.sums += change
        return sum(n_changed for n_changed, _ in results), self.sums

    def relabel(self, rows: np.ndarray, labels: np.ndarray) -> None:
        """Give these rows these labels, whatever their nearest centres. Rows of other chunks are ignored."""
        positions = rows - self.first_row
        is_own = (positions >= 0) & (positions < self.points.n_rows)
        self.labels[positions[is_own]] = labels[is_own]
        self.assignment.reset_bounds(positions[is_own])

    def recompute_sums(self, origins: np.ndarray | None, rows: np.ndarray, labels: np.ndarray) -> ClusterSums:
        self.relabel(rows, labels)
        self.sums = self.points.cluster_sums(self.labels, self.k, origins)
        return self.sums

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
        sizes = np.bincount(self.assignment.assign_all(), minlength=self.k)
        return self.potential(centres), sizes
