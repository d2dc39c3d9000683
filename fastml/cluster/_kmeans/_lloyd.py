"""Lloyd's algorithm: assign each row to its nearest centre, move each centre to its rows' mean, and repeat."""

from functools import reduce
from typing import NamedTuple

import numpy as np

from ..._core.parallel.blocks import map_blocks
from ..._core.parallel.progress import Progress
from ..._distances.cluster_sums import ClusterSums
from ..._kernels.kmeans.centroids import update_centres
from ._partition import Partition
from ._points import copy_centres, feature_blocks

_MAX_CANCELLATION = 1e4  # a running sum that shrinks by more than this factor has lost digits, and is recomputed


class Clustering(NamedTuple):
    """The result of one run."""

    centres: np.ndarray  # in the float type of X
    labels: np.ndarray | None  # None on Dask
    potential: float  # the inertia, as `Points` scales it
    n_iterations: int
    sizes: np.ndarray  # the number of rows in each cluster
    weight: float  # of all the rows, as `Points` scales it
    last_shift: float  # the centres' scaled squared moves in the last iteration, which is 0 if no label changed


def lloyd(
    partition: Partition, initial_centres: np.ndarray, max_iter: int, tolerance: float, verbose: bool = False
) -> Clustering:
    """Iterate until no label changes, or until the centres' scaled squared moves sum to at most `tolerance`."""
    run = _Run(partition, initial_centres)
    with Progress("K-Means", max_iter) as progress:
        for iteration in range(max_iter):
            is_first = iteration == 0
            n_changed = run.assign(is_first)
            if verbose:
                print(f"Iteration {iteration}, inertia {partition.points.inertia(partition.potential(run.centres))}.")
            # The first update takes centres from single rows to means. No bound survives so long a move, and resetting
            # the bounds lets the centres be regrouped.
            shift = run.update(reset_bounds=is_first) if n_changed else 0.0
            if shift <= tolerance:
                if verbose:
                    reason = f"center shift {shift} within tolerance {tolerance}" if n_changed else "strict convergence"
                    print(f"Converged at iteration {iteration}: {reason}.")
                break
            progress.reach(iteration + 1)
    return run.finish(iteration + 1, shift)


class _Run:
    """The centres of one run, and the running sums from which they are updated.

    Only rows that change cluster are added to the sums or subtracted from them. When that may have cancelled many
    digits, the sums are recomputed from all the rows.
    """

    sums: ClusterSums

    def __init__(self, partition: Partition, initial_centres: np.ndarray) -> None:
        self.partition, self.points = partition, partition.points
        self.centres = self.points.as_centres(initial_centres)
        self.origins = self.centres.copy() if self.points.is_dense and not self.points.spherical else None
        self.feature_blocks = feature_blocks(self.centres)
        self.drifts: np.ndarray | None = None  # see `Partition`
        self.least_weights = np.zeros(len(self.centres))  # below which a cluster's sums have lost digits
        self.max_move = _MAX_CANCELLATION * self.points.typical_distance

    def assign(self, is_first: bool) -> int:
        """Assign each row to its nearest centre, and return how many changed cluster."""
        n_changed, self.sums = self.partition.reassign(self.centres, self.drifts, self.origins, is_first)
        self.drifts = np.zeros(len(self.centres))
        return n_changed

    def update(self, reset_bounds: bool) -> float:
        """Refill empty clusters and move the centres to their means. Return the sum of the scaled squared moves."""
        relocations = self._relocations()
        if relocations or np.count_nonzero(self.sums.weights < self.least_weights):
            self._recompute_sums(relocations)
        squared_moves = self._move_centres()
        moves, shift = np.sqrt(squared_moves), float(squared_moves.sum())
        if moves.max() > self.max_move:  # an outlier has passed through a sum
            self._recompute_sums({})
            moves += np.sqrt(self._move_centres())
        self._add_drifts(moves)
        if reset_bounds:
            self.drifts = None
        self.least_weights = self.sums.weights / _MAX_CANCELLATION
        return shift

    def finish(self, n_iterations: int, last_shift: float) -> Clustering:
        """Round the centres to the type of X, and label the rows by those, so that `predict` gives the same labels."""
        self._recompute_sums({})
        moves = np.sqrt(self._move_centres())
        rounded = copy_centres(self.centres, self.points.dtype, "C")
        if rounded.dtype != self.centres.dtype:
            # Doubled, since the spherical assignment scales a rounded centre back to unit length.
            moves += 2 * np.linalg.norm(self.centres - rounded, axis=1)
            self.centres[:] = rounded
        self._add_drifts(moves)
        potential, sizes = self.partition.assign_final(self.centres, self.drifts)
        weight = float(self.sums.weights.sum())
        return Clustering(rounded, self.partition.labels, potential, n_iterations, sizes, weight, last_shift)

    def _relocations(self) -> dict[int, int]:
        """Map the rows farthest from their centres to the empty clusters, without emptying any other cluster."""
        relocations: dict[int, int] = {}
        if np.count_nonzero(self.sums.counts) < len(self.centres):
            counts = self.sums.counts.copy()
            empty = np.flatnonzero(counts == 0).tolist()
            for squared_distance, row, label in zip(*self.partition.farthest_rows(self.centres), strict=True):
                if empty and squared_distance > 0 and counts[label] > 1:
                    counts[label] -= 1
                    relocations[row] = empty.pop(0)
        return relocations

    def _recompute_sums(self, relocations: dict[int, int]) -> None:
        """Move these rows to these clusters, and sum all rows anew relative to the current centres."""
        if self.origins is not None:
            self.origins = self.centres.copy()
        rows, labels = np.array(list(relocations.items()), np.int64).reshape(-1, 2).T
        self.sums = self.partition.recompute_sums(self.origins, rows, labels)

    def _move_centres(self) -> np.ndarray:
        """Move each centre to its cluster's mean, and return its (move * scale)^2. An empty cluster's centre stays."""
        totals, divisors = self.sums.totals, self.sums.weights
        if self.points.spherical:  # the centre is the mean at unit length
            totals = totals / np.where(divisors > 0, divisors, 1)[:, None]
            divisors = np.sqrt(np.einsum("ij,ij->i", totals, totals))
        divisors = divisors * (self.sums.counts > 0)

        def move_block(features: slice) -> np.ndarray:
            origins = None if self.origins is None else self.origins[:, features]
            centres, squared_moves = self.centres[:, features], np.zeros(len(self.centres))
            update_centres(totals[:, features], divisors, origins, self.points.scale, centres, squared_moves)
            return squared_moves

        return reduce(np.add, map_blocks(move_block, self.feature_blocks))

    def _add_drifts(self, moves: np.ndarray) -> None:
        """Record the centres' scaled moves, by which the next assignment loosens its bounds."""
        if np.count_nonzero(np.isnan(moves)):
            raise ValueError("The values in X, times their weights, are too large for float64. Divide them down first.")
        if self.points.spherical:  # a centre of zeros moves by 1, but counts as orthogonal, sqrt(2) from its next place
            moves = moves * np.where(moves > 0.99, 1.5, 1)
        if self.drifts is not None:
            self.drifts += moves / self.points.scale
