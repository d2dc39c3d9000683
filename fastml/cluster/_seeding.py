"""Greedy k-means++. Its draws follow scikit-learn's, so a seed gives the same centres."""

import math
from typing import Any

import numpy as np

from .._core.parallel.blocks import map_blocks, spans
from .._core.parallel.progress import Progress
from .._core.validation.arrays import FLOAT64, check_matrix
from .._core.validation.constraints import ARRAY, NONE, SEED, constrained, integer, random_state_from
from .._distances import index_for, table
from .._distances.centroids import Points, unit_rows, weighted_points
from .._kernels.kmeans.seeding import LANES, score_trials
from ._assignment import metric_of

_CHUNK_ROWS = 512  # a draw finds its chunk from their sums, and then looks at that chunk's rows alone


class _Potentials:
    """Each row's weighted squared distance to its closest centre, and what trial centres would make of it."""

    def __init__(self, points: Points) -> None:
        self.points, self.closest = points, np.full(points.n_rows, np.inf)
        self.chunks = spans(points.n_rows, _CHUNK_ROWS)

    def score(self, last: int, trials: np.ndarray) -> np.ndarray:
        """Take in the centre that was chosen last. Returns each chunk's potential with it, and then with each trial."""
        raise NotImplementedError

    def take_in(self, chunk: int, last: int) -> None:
        """The same for one chunk, with no trials."""
        raise NotImplementedError

    def draw(self, values: np.ndarray, by_chunk: np.ndarray, last: int) -> np.ndarray:
        """The first row at which the running potential reaches each value."""
        ends, rows = np.cumsum(by_chunk), []
        for value in values:
            chunk = min(int(np.searchsorted(ends, value)), len(ends) - 1)
            self.take_in(chunk, last)
            span = self.chunks[chunk]
            shares = self.closest[span] * (1 if self.points.weights is None else self.points.weights[span])
            running = np.cumsum(shares)
            rows.append(
                span.start + np.searchsorted(running, min(value - (ends[chunk - 1] if chunk else 0), running[-1]))
            )
        return np.minimum(rows, self.points.n_rows - 1)


class _DensePotentials(_Potentials):
    def _panels(self, rows: np.ndarray) -> np.ndarray:
        centres = self.points.X[np.resize(rows, -(-len(rows) // LANES) * LANES)].astype(FLOAT64)
        centres = unit_rows(centres) if self.points.spherical else centres * self.points.unit
        return np.ascontiguousarray(centres.reshape(-1, LANES, self.points.n_features).swapaxes(1, 2))

    def _score_chunks(self, chunks: slice, panels: np.ndarray) -> np.ndarray:
        points, rows = self.points, slice(chunks.start * _CHUNK_ROWS, chunks.stop * _CHUNK_ROWS)
        potentials = np.zeros((chunks.stop - chunks.start, len(panels) * LANES))
        weights = None if points.weights is None else points.weights[rows]
        score_trials(
            points.block(rows),
            panels,
            weights,
            points.unit,
            points.spherical,
            self.closest[rows],
            _CHUNK_ROWS,
            potentials,
        )
        return potentials

    def score(self, last: int, trials: np.ndarray) -> np.ndarray:
        panels = self._panels(np.append(last, trials))
        blocks = spans(len(self.chunks), -(-self.points.blocks(share=2)[0].stop // _CHUNK_ROWS))
        return np.concatenate(map_blocks(lambda chunks: self._score_chunks(chunks, panels), blocks))[
            :, : len(trials) + 1
        ]

    def take_in(self, chunk: int, last: int) -> None:
        self._score_chunks(slice(chunk, chunk + 1), self._panels(np.array([last])))


class _SparsePotentials(_Potentials):
    def __init__(self, points: Points) -> None:
        super().__init__(points)
        self.index = index_for(points.X, metric_of(points))
        if points.spherical:  # no direction, so nothing to gain
            self.closest[points.is_zero()] = 0

    def score(self, last: int, trials: np.ndarray) -> np.ndarray:
        points, self.rows = self.points, np.append(last, trials)
        distances = table(self.index, points.X[self.rows], FLOAT64, None)
        with np.errstate(over="ignore"):
            squares = np.multiply(distances, 2 if points.spherical else points.unit, out=distances)
            self.squares = squares if points.spherical else np.square(squares, out=squares)
        np.minimum(self.closest, self.squares[0], out=self.closest)
        starts, weights = np.arange(0, points.n_rows, _CHUNK_ROWS), 1 if points.weights is None else points.weights
        return np.column_stack(
            [np.add.reduceat(np.minimum(line, self.closest) * weights, starts) for line in self.squares]
        )

    def take_in(self, chunk: int, last: int) -> None:
        span = self.chunks[chunk]
        np.minimum(self.closest[span], self.squares[np.argmax(self.rows == last), span], out=self.closest[span])


def chances(points: Points) -> np.ndarray:
    weights = np.ones(points.n_rows) if points.weights is None else points.weights
    return weights / weights.sum()


def check_enough_rows(n_rows: int, k: int) -> None:
    if n_rows < k:
        raise ValueError(f"n_samples={n_rows} should be >= n_clusters={k}.")


def random_seeds(points: Points, k: int, random: Any) -> np.ndarray:
    """Fewer than k if no more rows have weight."""
    shares = chances(points)
    return random.choice(points.n_rows, min(k, np.count_nonzero(shares)), replace=False, p=shares)


def greedy_seeds(points: Points, k: int, random: Any, n_trials: int | None = None) -> np.ndarray:
    """Each next centre is the best of a few rows, drawn in proportion to their squared distance from those so far."""
    n_trials = 2 + int(math.log(k)) if n_trials is None else n_trials
    seeds = [random.choice(points.n_rows, p=chances(points))]
    if k == 1:
        return np.array(seeds)
    potentials = (_DensePotentials if points.is_dense else _SparsePotentials)(points)
    by_chunk = potentials.score(seeds[0], np.empty(0, np.int64))[:, 0]
    with Progress("Seeding", k) as progress:
        while len(seeds) < k:
            trials = potentials.draw(random.uniform(size=n_trials) * by_chunk.sum(), by_chunk, seeds[-1])
            scores = potentials.score(seeds[-1], trials)[:, 1:]
            best = np.argmin(scores.sum(axis=0))
            seeds.append(trials[best])
            by_chunk = scores[:, best]
            progress.reach(len(seeds))
    return np.array(seeds)


@constrained(
    n_clusters=[integer(1)], x_squared_norms=[ARRAY, NONE], random_state=SEED, n_local_trials=[integer(1), NONE]
)
def kmeans_plusplus(
    X: Any,
    n_clusters: int,
    *,
    sample_weight: Any = None,
    x_squared_norms: Any = None,
    random_state: Any = None,
    n_local_trials: int | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Rows of X that make well-spread starting centres.

    Parameters
    ----------
    X : array, table or sparse matrix of shape (n_samples, n_features)
    n_clusters : int
    sample_weight : array-like of shape (n_samples,), default=None
    x_squared_norms : array-like, default=None
        A hint that goes unused.
    random_state : int or RandomState, default=None
        A seed gives the rows that scikit-learn picks from the same data in float64.
    n_local_trials : int, default=None
        Rows tried for each centre. None means 2 + ln(n_clusters).

    Returns
    -------
    centers : ndarray of shape (n_clusters, n_features)
    indices : ndarray of shape (n_clusters,)

    Examples
    --------
    >>> centers, indices = kmeans_plusplus([[0], [0], [0], [9]], 2)
    >>> sorted(centers.ravel().tolist())
    [0.0, 9.0]
    """
    points = weighted_points(check_matrix(X), sample_weight)
    check_enough_rows(points.n_rows, n_clusters)
    if x_squared_norms is not None and len(x_squared_norms) != points.n_rows:
        raise ValueError(
            f"The length of x_squared_norms {len(x_squared_norms)} should be equal to the length of n_samples "
            f"{points.n_rows}."
        )
    seeds = greedy_seeds(points, n_clusters, random_state_from(random_state), n_local_trials)
    return points.dense_rows(seeds), seeds
