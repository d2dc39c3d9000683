"""Lloyd's iteration: assign each row to its nearest centre, move each centre to its rows' mean, and repeat."""

import math
from typing import NamedTuple

import numpy as np

from .._core.blocks import map_blocks, spans
from .._core.progress import Progress
from .._distances.centroids import Points, Sums, unit_rows
from .._kernels.centroids import recentre
from ._assignment import Assignment, assignment_for

_FEWEST_FUSED_BLOCKS = 4  # with fewer, threads would idle, so the assignment gets a pass of its own
_VALUES_PER_BLOCK = 1 << 18  # of centres
_MOST_CANCELLATION = 1e4  # by which running sums may have exceeded what they are now


class Clustering(NamedTuple):
    centres: np.ndarray  # in the type of X
    labels: np.ndarray
    potential: float  # as `Points.potential`
    n_iterations: int


def assign_all(assignment: Assignment) -> np.ndarray:
    map_blocks(assignment.assign, assignment.points.blocks(share=max(assignment.k // 16, 4)), label="Assigning")
    return assignment.labels


class _Means:
    """The clusters' sums, which follow the rows that change cluster.

    Dense rows count from an anchor near their centre, so data far from the origin loses no digits.
    """

    def __init__(self, points: Points, centres: np.ndarray) -> None:
        self.points, self.centres, self.k = points, centres, len(centres)
        self.anchors = centres.copy() if points.is_dense and not points.spherical else None
        self.sums = points.no_sums(self.k)

    def reassign(self, assignment: Assignment, is_first: bool) -> int:
        """One pass that labels the rows and updates the sums. Returns how many rows moved."""
        labels, blocks = assignment.labels, self.points.summing_blocks(self.k)
        is_fused = len(blocks) >= _FEWEST_FUSED_BLOCKS
        earlier = labels if is_fused else labels.copy()
        if not is_fused:
            assign_all(assignment)

        def summarise(rows: slice) -> tuple[int, Sums]:
            before = None if is_first else earlier[rows].copy()
            if is_fused:
                assignment.assign(rows)
            sums = self.sums if rows is blocks[0] else self.points.no_sums(self.k)
            return self.points.add_moves(rows, before, labels[rows], self.anchors, sums), sums

        results = map_blocks(summarise, blocks, label="Assigning")
        for _, part in results[1:]:
            self.sums.add(part)
        return sum(n_moved for n_moved, _ in results)

    def refresh(self, labels: np.ndarray) -> None:
        """Sum again from the present centres, without the rounding that passing rows have left behind."""
        if self.anchors is not None:
            self.anchors[:] = self.centres
        self.sums = self.points.sums(labels, self.k, self.anchors)

    def move_centres(self) -> np.ndarray:
        """Returns (each centre's move * unit)^2. An empty cluster's centre stays."""
        totals, divisors, counts = self.sums
        if self.points.spherical:
            totals = totals / np.where(divisors > 0, divisors, 1)[:, None]
            divisors = np.sqrt(np.einsum("ij,ij->i", totals, totals))
        divisors = np.where(counts > 0, divisors, 0)

        def move(features: slice) -> np.ndarray:
            shifts, anchors = np.zeros(self.k), None if self.anchors is None else self.anchors[:, features]
            recentre(totals[:, features], divisors, anchors, self.points.unit, self.centres[:, features], shifts)
            return shifts

        return np.sum(map_blocks(move, spans(self.points.n_features, max(_VALUES_PER_BLOCK // self.k, 1))), axis=0)


def _relocate(means: _Means, assignment: Assignment) -> bool:
    """Give each empty cluster one of the rows that lie farthest from their centres, and that another can spare."""
    points, labels, counts = means.points, assignment.labels, means.sums.counts.copy()
    squares = points.squares(labels, means.centres)
    if points.weights is not None:
        squares[points.weights == 0] = 0
    if points.spherical:  # a row of zeros has no direction to give, and a unit row is only unit to rounding
        squares[(squares < 1e-24) | points.is_zero()] = 0
    n_candidates = min(means.k, points.n_rows)
    farthest = np.argpartition(squares, -n_candidates)[-n_candidates:]
    empties, moved = np.flatnonzero(counts == 0).tolist(), []
    for row in farthest[np.lexsort((farthest, -squares[farthest]))]:
        if empties and squares[row] > 0 and counts[labels[row]] > 1:
            counts[labels[row]] -= 1
            labels[row] = empties.pop(0)
            moved.append(row)
    assignment.forget(np.array(moved, np.int64))
    return bool(moved)


class _Run:
    def __init__(self, points: Points, start: np.ndarray) -> None:
        self.points = points
        self.centres = points.by_cluster(unit_rows(start) if points.spherical else start)
        self.assignment = assignment_for(points, len(start), keeps_bounds=True)
        self.means, self.labels = _Means(points, self.centres), self.assignment.labels
        self.travelled: np.ndarray | None = None  # by each centre since the last pass; None forgets the bounds
        self.reach = self._typical_distance()

    def _typical_distance(self) -> float:
        """Between rows, in the points' unit. A centre that jumps far more than this was held by an outlier."""
        if not self.points.is_dense or self.points.spherical:
            return np.inf
        sample = self.points.X[:: -(-self.points.n_rows // 32)].astype(np.float64) * self.points.unit
        with np.errstate(over="ignore"):
            gaps = np.sort(np.abs(np.diff(sample, axis=0)).max(axis=1))
        return float(gaps[gaps > 0][np.count_nonzero(gaps) // 2]) if gaps.any() else np.inf

    def update(self, masses_before: np.ndarray, regroups: bool) -> float:
        """Move the centres, and return the sum of their squared moves."""
        means = self.means
        relocated = not means.sums.counts.all() and _relocate(means, self.assignment)
        if relocated or (means.sums.masses * _MOST_CANCELLATION < masses_before).any():
            means.refresh(self.labels)
        shifts = means.move_centres()
        moves = np.sqrt(shifts)
        if moves.max() > _MOST_CANCELLATION * self.reach:
            means.refresh(self.labels)
            moves += np.sqrt(means.move_centres())
        self._travel(moves)
        self.travelled = None if regroups else self.travelled
        return float(shifts.sum())

    def _travel(self, moves: np.ndarray) -> None:
        if np.isnan(moves).any():
            raise ValueError("The values in X, times their weights, are too large for float64. Divide them down first.")
        if self.points.spherical:
            moves = moves * np.where(moves > 0.99, 1.5, 1)  # a centre of zeros is at right angles to its next place
        if self.travelled is not None:
            self.travelled += moves / self.points.unit

    def aimed(self) -> Assignment:
        """The assignment, ready for one pass."""
        self.assignment.aim(self.centres, self.travelled)
        self.travelled = np.zeros(len(self.centres))
        return self.assignment

    def finish(self, n_iterations: int) -> Clustering:
        """The labels are for the centres as they are returned, so that `predict` agrees with them."""
        self.means.refresh(self.labels)
        moves = np.sqrt(self.means.move_centres())
        rounded = self.centres.astype(self.points.X.dtype, order="C")
        if rounded.dtype != self.centres.dtype:
            # Doubled, since the spherical assignment scales a rounded centre back to unit length.
            moves += 2 * np.linalg.norm(self.centres - rounded, axis=1)
            self.centres[:] = rounded
        self._travel(moves)
        assign_all(self.aimed())
        return Clustering(rounded, self.labels, potential(self.points, self.labels, self.centres), n_iterations)


def potential(points: Points, labels: np.ndarray, centres: np.ndarray) -> float:
    return points.potential(labels, points.by_cluster(unit_rows(centres)) if points.spherical else centres)


def inertia(points: Points, potential: float) -> float:
    """The weighted sum of squared distances, or of cosine distances."""
    exponent = points.weight_exponent - (1 if points.spherical else 2 * round(math.log2(points.unit)))
    with np.errstate(over="ignore", under="ignore"):
        return float(np.ldexp(potential, exponent))


def lloyd(points: Points, start: np.ndarray, max_iter: int, tolerance: float, verbose: bool = False) -> Clustering:
    """`tolerance` is for the sum of the centres' squared moves, in the points' unit."""
    run = _Run(points, start)
    with Progress("K-Means", max_iter) as progress:
        for iteration in range(max_iter):
            masses = run.means.sums.masses.copy()
            n_moved = run.means.reassign(run.aimed(), is_first=iteration == 0)
            if verbose:
                print(f"Iteration {iteration}, inertia {inertia(points, potential(points, run.labels, run.centres))}.")
            # The first move takes centres from single rows to means. No bound survives it, so they are grouped anew.
            if n_moved == 0 or (shift := run.update(masses, regroups=iteration == 0)) <= tolerance:
                if verbose:
                    reason = f"center shift {shift} within tolerance {tolerance}" if n_moved else "strict convergence"
                    print(f"Converged at iteration {iteration}: {reason}.")
                break
            progress.reach(iteration + 1)
    return run.finish(iteration + 1)
