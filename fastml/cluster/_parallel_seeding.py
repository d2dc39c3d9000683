"""k-means|| (Bahmani and others, 2012): a few rounds draw many candidates, which are then clustered in memory."""

import operator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .._core.data.tasks import persist, pluck
from .._distances.centroids import Points
from ._chunked import ChunkedPoints
from ._lloyd import lloyd
from ._members import Members, labels_for
from ._seeding import greedy_seeds

_ROUNDS = 5
_CANDIDATES_PER_CENTRE = 2  # in each round; the paper finds that more of either gain little
_ITERATIONS = 30  # on the candidates


class _Draw(NamedTuple):
    """Each row waits an exponential time at the rate of its chance, so the first few of all chunks are a fair draw."""

    waits: np.ndarray
    rows: np.ndarray


def _earliest(count: int, first: _Draw, second: _Draw) -> _Draw:
    waits, rows = np.append(first.waits, second.waits), np.concatenate([first.rows, second.rows])
    order = np.argsort(waits, kind="stable")[:count]
    return _Draw(waits[order], rows[order])


def _draw(count: int, seed: int, latest: Any, points: Points, closest: Any, position: int) -> tuple[Any, _Draw]:
    chances = np.ones(points.n_rows) if points.weights is None else points.weights
    if latest is not None:
        squares = points.squares(labels_for(points, latest), latest)
        closest = squares if closest is None else np.minimum(closest, squares)
        chances = chances * closest
    rows = np.flatnonzero(chances > 0)
    with np.errstate(over="ignore"):
        waits = np.random.default_rng([seed, position]).exponential(size=len(rows)) / chances[rows]
    first = np.argpartition(waits, count)[:count] if count < len(waits) else slice(None)
    return closest, _Draw(waits[first], points.dense_rows(rows[first]))


class _Drawer:
    def __init__(self, chunked: ChunkedPoints, random: Any) -> None:
        self.chunked, self.random = chunked, random
        self.closest: list[Any] = [None] * len(chunked.chunks.chunks)

    def draw(self, count: int, latest: np.ndarray | None) -> np.ndarray:
        """Up to `count` rows, by weight times the squared distance to `latest` and to all that came before."""
        drawing = partial(_draw, count, int(self.random.randint(2**31)), latest)
        results = persist(self.chunked.map(drawing, self.closest, range(len(self.closest))))
        self.closest = pluck(results, 0)
        return self.chunked.chunks.merge(pluck(results, 1), partial(_earliest, count)).rows


def random_rows(chunked: ChunkedPoints, k: int, random: Any) -> np.ndarray:
    """Fewer than k if no more have weight."""
    return _Drawer(chunked, random).draw(k, None)


def _masses(candidates: np.ndarray, points: Points) -> np.ndarray:
    return np.bincount(labels_for(points, candidates), points.weights, len(candidates)).astype(np.float64)


def parallel_seeds(chunked: ChunkedPoints, k: int, random: Any) -> np.ndarray:
    drawer, like = _Drawer(chunked, random), chunked.sample
    rounds = [like.as_centres(drawer.draw(1, None))]
    while len(rounds) <= _ROUNDS and len(drawn := drawer.draw(_CANDIDATES_PER_CENTRE * k, rounds[-1])):
        rounds.append(like.as_centres(drawn))
    candidates = np.concatenate(rounds)
    masses = chunked.chunks.merge(chunked.map(partial(_masses, candidates)), operator.add)
    if np.count_nonzero(masses) <= k:
        return np.resize(candidates[masses > 0], (k, like.n_features))
    points = Points(candidates, masses, like.spherical)
    return lloyd(Members(points, k), candidates[greedy_seeds(points, k, random)], _ITERATIONS, 0).centres
