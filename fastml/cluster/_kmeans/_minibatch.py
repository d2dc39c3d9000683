"""Mini-batch K-Means (Sculley, 2010): each centre is the running mean of all the rows that it has ever been given.

Random numbers are drawn in the same order as in scikit-learn, so a seed gives the same batches.
"""

import math
from collections.abc import Callable

import numpy as np

from ..._distances.cluster_sums import sum_by_cluster
from ..._kernels.kmeans.sums import Summer
from ._assignment import Assignment, assignment_for
from ._points import Points
from ._seeding import equal_weights_margin

_ROWS_PER_REASSIGNMENT = 10  # for each centre, between two checks for centres with little weight


class RunningMeans:
    """The centres, in float64 and `in_centre_layout`, and the weight of the rows that each has been given.

    `step` modifies both arrays.
    """

    def __init__(self, centres: np.ndarray, counts: np.ndarray, n_since_reassignment: int) -> None:
        self.centres, self.counts, self.n_since_reassignment = centres, counts, n_since_reassignment
        self._assignment: Assignment | None = None

    def assign(self, batch: Points) -> np.ndarray:
        """Return the index of each row's nearest centre, in an array that the next call may overwrite."""
        if self._assignment is None or self._assignment.points.n_rows != batch.n_rows:
            self._assignment = assignment_for(batch, len(self.centres))
        self._assignment.set_points(batch)
        self._assignment.set_centres(self.centres)
        return self._assignment.assign_all()

    def is_reassignment_due(self, batch_size: int) -> bool:
        """Count one more batch, and return whether to call `reassign` after its step."""
        self.n_since_reassignment += batch_size
        if self.counts.all() and self.n_since_reassignment < _ROWS_PER_REASSIGNMENT * len(self.centres):
            return False
        self.n_since_reassignment = 0
        return True

    def step(self, batch: Points, labels: np.ndarray) -> None:
        """Add each row to its centre's mean."""
        k, earlier = len(self.centres), self.counts.copy()
        weights = None if batch.weights is None else np.ldexp(batch.weights, batch.weight_exponent)
        self.counts += np.bincount(labels, weights, k)
        totals = self.counts.take(labels)
        shares = 1 / totals if weights is None else np.divide(weights, totals, np.zeros_like(totals), where=weights > 0)
        if batch.is_dense:  # rows count from their centres, so that data far from zero loses no digits
            self.centres += sum_by_cluster(batch.block, shares, labels, k, self.centres)
        else:
            self.centres *= np.divide(earlier, self.counts, out=np.ones(k), where=self.counts > 0)[:, None]
            unused = np.zeros((1, k)), np.zeros((1, k), np.int64)
            Summer(None, labels, shares, None, self.centres[None], *unused, False).update(batch.X, 0, 0)

    def reassign(self, batch: Points, ratio: float, get_random: Callable[[], "np.random.RandomState"]) -> int:
        """Move the centres with under `ratio` of the greatest weight to random rows, at most half of the batch's.

        They take the least weight of the others, or the next check would move them again. Return how many moved.
        """
        is_light = self.counts < ratio * self.counts.max()
        if np.count_nonzero(is_light) > batch.n_rows / 2:
            is_light[np.argsort(self.counts)[batch.n_rows // 2 :]] = False
        if n_light := int(np.count_nonzero(is_light)):
            self.centres[is_light] = batch.take_dense(get_random().choice(batch.n_rows, n_light, replace=False))
            self.counts[is_light] = self.counts.min(where=~is_light, initial=self.counts.max())
        return n_light


class BatchSampler:
    """Draws rows by weight, with replacement, as `RandomState.choice` does. That would sum the weights in each call."""

    def __init__(self, points: Points, random: "np.random.RandomState") -> None:
        self.random, self.edges = random, np.zeros(points.n_rows + 1)  # row i owns edges[i] <= draw < edges[i + 1]
        shares = self.edges[1:]
        shares[:] = 1 / points.n_rows if points.weights is None else points.weights / points.weights.sum()
        np.cumsum(shares, out=shares)
        self.edges /= self.edges[-1]
        self.margin = equal_weights_margin(points.n_rows) if points.weights is None else 1.0

    def draw(self, count: int) -> np.ndarray:
        """Return the indices of `count` rows."""
        draws = self.random.random_sample(count)
        positions = draws * (len(self.edges) - 1)
        rows = positions.astype(np.intp)
        is_unsure = np.abs(positions - np.rint(positions)) <= self.margin  # looking up an edge misses the cache
        if is_unsure.any():
            rows[is_unsure] = self.edges.searchsorted(draws[is_unsure], side="right") - 1
        return rows


class SmoothedPotential:
    """An exponentially weighted mean of the batches' potential for each row, and how long ago it was lowest."""

    def __init__(self, batch_size: int, n_rows: int) -> None:
        self.rate = min(2 * batch_size / (n_rows + 1), 1)  # it remembers about one pass over the rows
        self.value, self.lowest, self.n_steps, self.n_without_improvement = math.nan, math.inf, 0, 0

    def add(self, potential: float) -> None:
        """Count one step. The first measured the starting centres, so the second replaces it."""
        self.n_steps += 1
        self.value = potential if self.n_steps <= 2 else self.value * (1 - self.rate) + potential * self.rate
        if self.n_steps > 1:
            self.n_without_improvement = 0 if self.value < self.lowest else self.n_without_improvement + 1
            self.lowest = min(self.lowest, self.value)
