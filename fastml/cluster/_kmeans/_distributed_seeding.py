"""k-means|| (Bahmani and others, 2012): a few rounds sample many candidates, which are then clustered in memory."""

import operator
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from ..._core.data.tasks import Delayed, persist, pluck
from ._assignment import nearest_centres
from ._distributed_points import DistributedPoints
from ._lloyd import lloyd
from ._partition import LocalPartition
from ._points import Points
from ._screens import Screens
from ._seeding import plusplus_indices

_ROUNDS = 5
_OVERSAMPLING = 2  # candidates per centre in each round; the paper finds that more of them, or more rounds, gain little
_MAX_ITER = 30  # of Lloyd's algorithm on the candidates


def kmeans_parallel(distributed: DistributedPoints, k: int, random: "np.random.RandomState") -> np.ndarray:
    """Return k starting centres. Some repeat if there are fewer distinct rows."""
    sampler, like = _Sampler(distributed, random), distributed.sample
    rounds = [like.as_centres(sampler.draw(1, None))]
    while len(rounds) <= _ROUNDS and len(drawn := sampler.draw(_OVERSAMPLING * k, rounds[-1])):
        rounds.append(like.as_centres(drawn))
    candidates = np.concatenate(rounds)
    weights = distributed.data.merge(distributed.map(partial(_candidate_weights, candidates)), operator.add)
    if np.count_nonzero(weights) <= k:
        return np.resize(candidates[weights > 0], (k, like.n_features))
    points = Points(candidates, weights, like.spherical)
    partition = LocalPartition(points, k, Screens(points, may_copy=True))
    return lloyd(partition, candidates[plusplus_indices(points, k, random)], _MAX_ITER, 0).centres


def random_rows(distributed: DistributedPoints, k: int, random: "np.random.RandomState") -> np.ndarray:
    """Return k rows drawn by weight without replacement, or fewer if fewer have a positive weight."""
    return _Sampler(distributed, random).draw(k, None)


def _candidate_weights(candidates: np.ndarray, points: Points) -> np.ndarray:
    """Return the total weight of the chunk's rows that are nearest to each candidate."""
    return np.bincount(nearest_centres(points, candidates), points.weights, len(candidates)).astype(np.float64)


class _Sampler:
    """Draws rows in rounds. Each row's squared distance to its closest candidate stays on its worker."""

    def __init__(self, distributed: DistributedPoints, random: "np.random.RandomState") -> None:
        self.distributed, self.random = distributed, random
        self.closest: Sequence[Delayed | None] = [None] * distributed.n_chunks

    def draw(self, count: int, new_candidates: np.ndarray | None) -> np.ndarray:
        """Return up to `count` rows, drawn by weight times squared distance to the new candidates and all earlier."""
        sample_chunk = partial(_sample_chunk, count, int(self.random.randint(2**31)), new_candidates)
        results = persist(self.distributed.map(sample_chunk, self.closest, range(self.distributed.n_chunks)))
        self.closest = pluck(results, 0)
        return self.distributed.data.merge(pluck(results, 1), partial(_merge_samples, count)).rows


class _Sample(NamedTuple):
    """A weighted sample without replacement, in a form that merges.

    Each row's key is exponentially distributed, with its sampling weight as the rate. The rows with the smallest keys
    in any union of chunks are a weighted sample of that union.
    """

    keys: np.ndarray
    rows: np.ndarray


def _sample_chunk(
    count: int, seed: int, new_candidates: np.ndarray | None, points: Points, closest: np.ndarray | None, position: int
) -> tuple[np.ndarray | None, _Sample]:
    """Return `closest`, updated for the new candidates, and the chunk's sample."""
    rates = np.ones(points.n_rows) if points.weights is None else points.weights
    if new_candidates is not None:
        squares = points.squared_distances(nearest_centres(points, new_candidates), new_candidates)
        closest = squares if closest is None else np.minimum(closest, squares)
        rates = rates * closest
    rows = np.flatnonzero(rates > 0)
    with np.errstate(over="ignore"):
        keys = np.random.default_rng([seed, position]).exponential(size=len(rows)) / rates[rows]
    smallest = np.argpartition(keys, count)[:count] if count < len(keys) else slice(None)
    return closest, _Sample(keys[smallest], points.take_dense(rows[smallest]))


def _merge_samples(count: int, first: _Sample, second: _Sample) -> _Sample:
    keys, rows = np.append(first.keys, second.keys), np.concatenate([first.rows, second.rows])
    smallest = np.argsort(keys, kind="stable")[:count]
    return _Sample(keys[smallest], rows[smallest])
