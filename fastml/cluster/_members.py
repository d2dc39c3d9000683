"""Rows in memory with their clusters: everything in Lloyd's iteration that reads a row."""

from typing import Any, NamedTuple

import numpy as np

from .._core.parallel.blocks import map_blocks
from .._distances.centroids import Points, Sums
from ._assignment import Assignment, assignment_for

_FEWEST_FUSED_BLOCKS = 4  # with fewer, threads would idle, so the assignment gets a pass of its own


class Outliers(NamedTuple):
    """Rows that lie farthest from their centres, farthest first."""

    squares: np.ndarray
    rows: np.ndarray
    labels: np.ndarray

    def first(self, count: int) -> "Outliers":
        order = np.lexsort((self.rows, -self.squares))[:count]
        return Outliers(*(values[order] for values in self))


def assign_all(assignment: Assignment) -> np.ndarray:
    map_blocks(assignment.assign, assignment.points.blocks(share=max(assignment.k // 16, 4)), label="Assigning")
    return assignment.labels


def labels_for(points: Points, centres: np.ndarray) -> np.ndarray:
    assignment = assignment_for(points, len(centres), keeps_bounds=False)
    assignment.aim(centres)
    return assign_all(assignment)


def potential(points: Points, labels: np.ndarray, centres: np.ndarray) -> float:
    return points.potential(labels, points.as_centres(centres) if points.spherical else centres)


def typical_distance(points: Points) -> float:
    """Between rows, in the points' unit. A centre that jumps far more than this was held by an outlier."""
    if not points.is_dense or points.spherical:
        return np.inf
    sample = points.X[:: -(-points.n_rows // 32)].astype(np.float64) * points.unit
    with np.errstate(over="ignore"):
        gaps = np.sort(np.abs(np.diff(sample, axis=0)).max(axis=1, initial=0))
    return float(gaps[gaps > 0][np.count_nonzero(gaps) // 2]) if gaps.any() else np.inf


class Members:
    """The clusters' sums follow the rows that change cluster.

    Dense rows count from an anchor near their centre, so data far from the origin loses no digits. `travelled` is how
    far each centre has gone since the last pass, and None forgets the bounds.
    """

    def __init__(self, points: Points, k: int) -> None:
        self.points, self.k, self.sums = points, k, points.no_sums(k)
        self.assignment = assignment_for(points, k, keeps_bounds=True)

    @property
    def labels(self) -> Any:
        return self.assignment.labels

    def reassign(
        self, centres: np.ndarray, travelled: np.ndarray | None, anchors: np.ndarray | None, is_first: bool
    ) -> tuple[int, Sums]:
        """One pass that labels the rows and updates the sums. Returns how many rows moved, too."""
        assignment, labels, blocks = self.assignment, self.labels, self.points.summing_blocks(self.k)
        assignment.aim(centres, travelled)
        is_fused = len(blocks) >= _FEWEST_FUSED_BLOCKS
        earlier = labels if is_fused else labels.copy()
        if not is_fused:
            assign_all(assignment)

        def summarise(rows: slice) -> tuple[int, Sums]:
            before = None if is_first else earlier[rows].copy()
            if is_fused:
                assignment.assign(rows)
            sums = self.sums if rows is blocks[0] else self.points.no_sums(self.k)
            return self.points.add_moves(rows, before, labels[rows], anchors, sums), sums

        results = map_blocks(summarise, blocks, label="Assigning")
        for _, part in results[1:]:
            self.sums.add(part)
        return sum(n_moved for n_moved, _ in results), self.sums

    def sum_afresh(self, anchors: np.ndarray | None, rows: np.ndarray, labels: np.ndarray) -> Sums:
        """Without the rounding that passing rows have left behind, once these rows have taken these labels."""
        self.labels[rows] = labels
        self.assignment.forget(rows)
        self.sums = self.points.sums(self.labels, self.k, anchors)
        return self.sums

    def outliers(self, centres: np.ndarray) -> Outliers:
        points, squares = self.points, self.points.squares(self.labels, centres)
        if points.weights is not None:
            squares[points.weights == 0] = 0
        if points.spherical:  # a row of zeros has no direction to give, and a unit row is only unit to rounding
            squares[(squares < 1e-24) | points.is_zero()] = 0
        count = min(self.k, points.n_rows)
        least = np.partition(squares, -count)[-count]
        rows = np.append(np.flatnonzero(squares > least), np.flatnonzero(squares == least)[:count])
        return Outliers(squares[rows], rows, self.labels[rows]).first(count)

    def potential(self, centres: np.ndarray) -> float:
        return potential(self.points, self.labels, centres)

    def settle(self, centres: np.ndarray, travelled: np.ndarray | None) -> tuple[float, np.ndarray]:
        """Label the rows for the last time. Returns their potential, and the clusters' sizes."""
        self.assignment.aim(centres, travelled)
        sizes = np.bincount(assign_all(self.assignment), minlength=self.k)
        return self.potential(centres), sizes
