"""Lloyd's iteration: assign each row to its nearest centre, move each centre to its rows' mean, and repeat."""

import math
from typing import Any, NamedTuple

import numpy as np

from .._core.parallel.blocks import map_blocks
from .._core.parallel.progress import Progress
from .._distances.centroids import Points, Sums, feature_blocks, rearranged
from .._kernels.kmeans.centroids import recentre
from ._chunked import ChunkedMembers
from ._members import Members, typical_distance

_MOST_CANCELLATION = 1e4  # by which running sums may have exceeded what they are now


class Clustering(NamedTuple):
    centres: np.ndarray  # in the type of X
    labels: Any  # None for chunks
    potential: float  # as `Points.potential`
    n_iterations: int
    sizes: np.ndarray


class _Run:
    sums: Sums

    def __init__(self, members: Members | ChunkedMembers, start: np.ndarray) -> None:
        self.members, self.points, points = members, members.points, members.points
        self.centres = points.as_centres(start)
        self.anchors = self.centres.copy() if points.is_dense and not points.spherical else None
        self.travelled: np.ndarray | None = None  # by each centre since the last pass; None forgets the bounds
        self.masses_before, self.reach = np.zeros(len(start)), typical_distance(points)

    def reassign(self, is_first: bool) -> int:
        n_moved, self.sums = self.members.reassign(self.centres, self.travelled, self.anchors, is_first)
        self.travelled = np.zeros(len(self.centres))
        return n_moved

    def _refresh(self, relocated: dict[int, int] | None = None) -> None:
        if self.anchors is not None:
            self.anchors = self.centres.copy()
        rows, labels = np.array(list((relocated or {}).items()), np.int64).reshape(-1, 2).T
        self.sums = self.members.sum_afresh(self.anchors, rows, labels)

    def _relocations(self) -> dict[int, int]:
        """For each empty cluster, one of the rows that lie farthest from their centres, and that another can spare."""
        counts, relocated = self.sums.counts.copy(), {}
        if empties := np.flatnonzero(counts == 0).tolist():
            for square, row, label in zip(*self.members.outliers(self.centres), strict=True):
                if empties and square > 0 and counts[label] > 1:
                    counts[label] -= 1
                    relocated[row] = empties.pop(0)
        return relocated

    def _move_centres(self) -> np.ndarray:
        """Returns (each centre's move * unit)^2. An empty cluster's centre stays."""
        (totals, divisors, counts), k = self.sums, len(self.centres)
        if self.points.spherical:
            totals = totals / np.where(divisors > 0, divisors, 1)[:, None]
            divisors = np.sqrt(np.einsum("ij,ij->i", totals, totals))
        divisors = np.where(counts > 0, divisors, 0)

        def move(features: slice) -> np.ndarray:
            shifts, anchors = np.zeros(k), None if self.anchors is None else self.anchors[:, features]
            recentre(totals[:, features], divisors, anchors, self.points.unit, self.centres[:, features], shifts)
            return shifts

        return np.sum(map_blocks(move, feature_blocks(self.centres)), axis=0)

    def update(self, regroups: bool) -> float:
        """Move the centres, and return the sum of their squared moves."""
        if (relocated := self._relocations()) or (self.sums.masses * _MOST_CANCELLATION < self.masses_before).any():
            self._refresh(relocated)
        shifts = self._move_centres()
        moves = np.sqrt(shifts)
        if moves.max() > _MOST_CANCELLATION * self.reach:
            self._refresh()
            moves += np.sqrt(self._move_centres())
        self._travel(moves)
        self.travelled, self.masses_before = None if regroups else self.travelled, self.sums.masses.copy()
        return float(shifts.sum())

    def _travel(self, moves: np.ndarray) -> None:
        if np.isnan(moves).any():
            raise ValueError("The values in X, times their weights, are too large for float64. Divide them down first.")
        if self.points.spherical:
            moves = moves * np.where(moves > 0.99, 1.5, 1)  # a centre of zeros is at right angles to its next place
        if self.travelled is not None:
            self.travelled += moves / self.points.unit

    def finish(self, n_iterations: int) -> Clustering:
        """The labels are for the centres as they are returned, so that `predict` agrees with them."""
        self._refresh()
        moves = np.sqrt(self._move_centres())
        rounded = rearranged(self.centres, self.points.dtype, "C")
        if rounded.dtype != self.centres.dtype:
            # Doubled, since the spherical assignment scales a rounded centre back to unit length.
            moves += 2 * np.linalg.norm(self.centres - rounded, axis=1)
            self.centres[:] = rounded
        self._travel(moves)
        potential, sizes = self.members.settle(self.centres, self.travelled)
        return Clustering(rounded, self.members.labels, potential, n_iterations, sizes)


def inertia(points: Points, potential: float) -> float:
    """The weighted sum of squared distances, or of cosine distances."""
    exponent = points.weight_exponent - (1 if points.spherical else 2 * round(math.log2(points.unit)))
    with np.errstate(over="ignore", under="ignore"):
        return float(np.ldexp(potential, exponent))


def lloyd(
    members: Members | ChunkedMembers, start: np.ndarray, max_iter: int, tolerance: float, verbose: bool = False
) -> Clustering:
    """`tolerance` is for the sum of the centres' squared moves, in the points' unit."""
    run = _Run(members, start)
    with Progress("K-Means", max_iter) as progress:
        for iteration in range(max_iter):
            n_moved = run.reassign(is_first=iteration == 0)
            if verbose:
                print(f"Iteration {iteration}, inertia {inertia(run.points, members.potential(run.centres))}.")
            # The first move takes centres from single rows to means. No bound survives it, so they are grouped anew.
            if n_moved == 0 or (shift := run.update(regroups=iteration == 0)) <= tolerance:
                if verbose:
                    reason = f"center shift {shift} within tolerance {tolerance}" if n_moved else "strict convergence"
                    print(f"Converged at iteration {iteration}: {reason}.")
                break
            progress.reach(iteration + 1)
    return run.finish(iteration + 1)
