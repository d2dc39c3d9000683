"""Starting centres for rows in this process: greedy k-means++, and random rows.

Random numbers are drawn in the same order as in scikit-learn, so a seed gives the same centres.
"""

import math
from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from ..._core.data.summation import pass_blocks
from ..._core.parallel.blocks import available_threads, map_blocks, spans, thread_spans
from ..._core.parallel.progress import Progress
from ..._core.validation.arrays import FLOAT64, check_matrix, check_weights
from ..._core.validation.constraints import ARRAY, NONE, SEED, constrained, integer, random_state_from
from ..._distances import index_for, table
from ..._kernels.kmeans.seeding import LANES, trial_potentials
from ._points import Points, normalize_rows

_SEGMENT_ROWS = 512  # a draw finds its segment from the segments' sums, and then reads only that segment's rows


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
    """Choose rows of X that make well-spread starting centres, by greedy k-means++.

    The first centre is a random row. For each later one, a few rows are drawn in proportion to their squared distance
    from the centres so far, and the one that lowers the inertia most is kept. `KMeans` does this by default, so call
    it yourself only to inspect or reuse the centres.

    Parameters
    ----------
    X : {array-like, table, sparse matrix} of shape (n_samples, n_features)
        The rows to choose from. Dask input is refused.
    n_clusters : int
        The number of centres, at most `n_samples`.
    sample_weight : array-like of shape (n_samples,), default=None
        Non-negative weights, which multiply each row's chance of being drawn and its share of the inertia. None
        weights all rows equally.
    x_squared_norms : array-like of shape (n_samples,), default=None
        The rows' squared norms. It is only a hint: its length is checked, and its values are not used.
    random_state : int or numpy.random.RandomState, default=None
        The source of randomness. An int gives the rows that scikit-learn chooses from the same data in float64, and
        None uses NumPy's global generator.
    n_local_trials : int, default=None
        How many rows are tried for each centre. None means `2 + int(log(n_clusters))`, and 1 gives plain k-means++.

    Returns
    -------
    centers : ndarray of shape (n_clusters, n_features)
        The chosen rows, dense even if X is sparse.
    indices : ndarray of shape (n_clusters,)
        Their positions in X.

    See Also
    --------
    KMeans : Improves these centres by Lloyd's algorithm.

    References
    ----------
    .. [1] D. Arthur and S. Vassilvitskii, "k-means++: The Advantages of Careful Seeding", SODA 2007.

    Examples
    --------
    >>> centers, indices = kmeans_plusplus([[0], [0], [0], [9]], 2)
    >>> sorted(centers.ravel().tolist())
    [0.0, 9.0]
    """
    matrix = check_matrix(X)
    points = Points(matrix, check_weights(sample_weight, matrix.shape[0]))
    check_enough_rows(points.n_rows, n_clusters)
    if x_squared_norms is not None and len(x_squared_norms) != points.n_rows:
        raise ValueError(
            f"The length of x_squared_norms {len(x_squared_norms)} should be equal to the length of n_samples "
            f"{points.n_rows}."
        )
    indices = plusplus_indices(points, n_clusters, random_state_from(random_state), n_local_trials)
    return points.take_dense(indices), indices


def check_enough_rows(n_rows: int, k: int) -> None:
    if n_rows < k:
        raise ValueError(f"n_samples={n_rows} should be >= n_clusters={k}.")


def random_indices(points: Points, k: int, random: "np.random.RandomState") -> np.ndarray:
    """Return the indices of k rows drawn by weight without replacement, or of fewer if fewer have a positive weight."""
    probabilities, chosen = _probabilities(points), dict[int, None]()
    k = min(k, int(np.count_nonzero(probabilities)))
    while len(chosen) < k:  # the draws of `random.choice`, which would keep two more copies of the probabilities
        probabilities[list(chosen)] = 0
        chosen.update(dict.fromkeys(_locate(probabilities, random.random_sample(k - len(chosen))).tolist()))
    return np.array(list(chosen), np.int64)


def plusplus_indices(
    points: Points, k: int, random: "np.random.RandomState", n_trials: int | None = None
) -> np.ndarray:
    """Return the indices of k rows chosen by greedy k-means++, with `n_trials` candidates for each."""
    n_trials = 2 + int(math.log(k)) if n_trials is None else n_trials
    chosen = [_first_row(points, random)]
    if k == 1:
        return np.array(chosen)
    potentials = _DensePotentials(points) if points.is_dense else _SparsePotentials(points)
    by_segment = potentials.evaluate(chosen[0], np.empty(0, np.int64))[:, 0]
    with Progress("Seeding", k) as progress:
        while len(chosen) < k:
            trials = potentials.locate(random.uniform(size=n_trials) * by_segment.sum(), by_segment, chosen[-1])
            by_trial = potentials.evaluate(chosen[-1], trials)[:, 1:]
            best = np.argmin(np.einsum("ij->j", by_trial))
            chosen.append(trials[best])
            by_segment = by_trial[:, best]
            progress.reach(len(chosen))
    return np.array(chosen)


def _first_row(points: Points, random: "np.random.RandomState") -> int:
    """Return what `random.choice` draws by weight. With equal weights, it seldom needs their sums."""
    n, draw = points.n_rows, random.random_sample()
    if points.weights is None and abs(draw * n - round(draw * n)) > equal_weights_margin(n):
        return int(draw * n)
    return int(_locate(_probabilities(points), np.array(draw)))


def _locate(probabilities: np.ndarray, draws: np.ndarray) -> np.ndarray:
    """Return the row in whose share each uniform draw falls."""
    edges = probabilities.cumsum()
    edges /= edges[-1]
    return edges.searchsorted(draws, side="right")


def equal_weights_margin(n: int) -> float:
    """Bound the error of the cumulative sums of n equal shares, times n. Two sums each err by under n / 2^53."""
    return n * (n + 4) * 2.0**-52


def _probabilities(points: Points) -> np.ndarray:
    n, weights = points.n_rows, points.weights
    return np.full(n, 1 / n) if weights is None else weights / weights.sum()


class _Potentials(ABC):
    """Each row's squared distance to its closest centre, and the weighted sums of those over segments of rows.

    `closest` lags one centre behind. The newest is added in the pass that evaluates the next trials, so that each
    centre costs one pass over X rather than two. Centres and trials are given as indices of rows.
    """

    def __init__(self, points: Points) -> None:
        self.points, self.closest = points, np.full(points.n_rows, np.inf)
        self.segments = spans(points.n_rows, _SEGMENT_ROWS)

    @abstractmethod
    def evaluate(self, newest: int, trials: np.ndarray) -> np.ndarray:
        """Add the newest centre. Return each segment's potential in column 0, and with each trial in the others."""

    @abstractmethod
    def add_to_segments(self, segments: set[int], newest: int) -> None:
        """Add the newest centre, which was one of the last call's centres or trials, for some segments' rows only."""

    def locate(self, targets: np.ndarray, by_segment: np.ndarray, newest: int) -> np.ndarray:
        """Return the first row at which the cumulative potential reaches each target."""
        ends, rows, weights = by_segment.cumsum(), [], self.points.weights
        segments = np.minimum(ends.searchsorted(targets), len(ends) - 1).tolist()
        self.add_to_segments(set(segments), newest)
        for target, segment in zip(targets.tolist(), segments, strict=True):
            span = self.segments[segment]
            cumulative = (self.closest[span] if weights is None else self.closest[span] * weights[span]).cumsum()
            remainder = min(target - (ends[segment - 1] if segment else 0), cumulative[-1])
            rows.append(span.start + cumulative.searchsorted(remainder))
        return np.minimum(rows, self.points.n_rows - 1)


class _DensePotentials(_Potentials):
    """Measures dense rows against all the trials in one kernel, and stores none of the distances."""

    def __init__(self, points: Points) -> None:
        super().__init__(points)
        n_threads = available_threads(None)  # the sums are by segment, so the blocks change no bit
        n_blocks = max(len(pass_blocks(points.X)), min(len(pass_blocks(points.X, cost=8)), 4 * n_threads))
        self.blocks = thread_spans(len(self.segments), n_blocks, n_threads)

    def evaluate(self, newest: int, trials: np.ndarray) -> np.ndarray:
        panels = self._panels([newest, *trials.tolist()])
        potentials = np.concatenate(map_blocks(lambda segments: self._evaluate_segments(segments, panels), self.blocks))
        return potentials[:, : len(trials) + 1]

    def add_to_segments(self, segments: set[int], newest: int) -> None:
        panels = self._panels([newest])
        for segment in segments:
            self._evaluate_segments(slice(segment, segment + 1), panels)

    def _panels(self, rows: list[int]) -> np.ndarray:
        """Return these rows as scaled centres, indexed by vector, feature and lane. Repeats fill the last vector."""
        centres = self.points.X[rows + rows[:1] * (-len(rows) % LANES)].astype(FLOAT64)
        centres = normalize_rows(centres) if self.points.spherical else centres * self.points.scale
        return np.ascontiguousarray(centres.reshape(-1, LANES, self.points.n_features).swapaxes(1, 2))

    def _evaluate_segments(self, segments: slice, panels: np.ndarray) -> np.ndarray:
        points, rows = self.points, slice(segments.start * _SEGMENT_ROWS, segments.stop * _SEGMENT_ROWS)
        block, closest = points.dense_block(rows), self.closest[rows]
        weights = None if points.weights is None else points.weights[rows]
        potentials = np.zeros((segments.stop - segments.start, len(panels) * LANES))
        trial_potentials(block, panels, weights, points.scale, points.spherical, closest, _SEGMENT_ROWS, potentials)
        return potentials


class _SparsePotentials(_Potentials):
    """Measures sparse rows through an index of X, and keeps the last call's distances."""

    def __init__(self, points: Points) -> None:
        super().__init__(points)
        self.index = index_for(points.X, points.metric)
        if points.spherical:  # a row of zeros has no direction, so it is never drawn
            self.closest[points.is_zero()] = 0

    def evaluate(self, newest: int, trials: np.ndarray) -> np.ndarray:
        points, self.measured = self.points, np.append(newest, trials)
        distances = table(self.index, points.X[self.measured], FLOAT64, None)
        with np.errstate(over="ignore"):  # between unit rows, the squared distance is twice the cosine distance
            scaled = np.multiply(distances, 2 if points.spherical else points.scale, out=distances)
            self.squares = scaled if points.spherical else np.square(scaled, out=scaled)
        np.minimum(self.closest, self.squares[0], out=self.closest)
        potentials = np.minimum(self.squares, self.closest)
        if points.weights is not None:
            potentials *= points.weights
        return np.ascontiguousarray(np.add.reduceat(potentials, np.arange(0, points.n_rows, _SEGMENT_ROWS), axis=1).T)

    def add_to_segments(self, segments: set[int], newest: int) -> None:
        squares = self.squares[np.argmax(self.measured == newest)]
        for span in (self.segments[segment] for segment in segments):
            np.minimum(self.closest[span], squares[span], out=self.closest[span])
