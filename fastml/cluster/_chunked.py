"""K-Means on Dask. Each chunk is its own `Members`, whose labels, bounds and sums stay on its worker."""

import copy
import operator
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .._core.chunks import Chunks, check_unchanged, field, fingerprint, kept
from .._core.inputs import check_matrix, check_weights
from .._core.moments import Moments, column_moments, merged_summaries
from .._distances.centroids import Points, Scales, Sums, scales_for
from ._members import Members, Outliers

_SAMPLE_ROWS = 32


class _Survey(NamedTuple):
    chunks: dict[int, tuple[int, str]]  # each one's size and fingerprint
    summary: np.ndarray
    largest_weight: float
    sample: np.ndarray


def _survey(X: Any, weights: Any, position: int) -> _Survey:
    chunk, X = X, check_matrix(X, sparse=False, convert=False)
    weights = check_weights(weights, len(X), allow_zeros=True)
    largest_weight, sample = 1.0 if weights is None else weights.max(), X[:: -(-len(X) // _SAMPLE_ROWS)].copy()
    return _Survey({position: (len(X), fingerprint(chunk))}, column_moments(X).summary, largest_weight, sample)


def _merge_surveys(first: _Survey, second: _Survey) -> _Survey:
    summary, sample = merged_summaries(first.summary, second.summary), max(first.sample, second.sample, key=len)
    return _Survey(first.chunks | second.chunks, summary, max(first.largest_weight, second.largest_weight), sample)


def _on_points(
    function: Callable[..., Any], spherical: bool, scales: Scales, X: Any, weights: Any, expected: str, *more: Any
) -> Any:
    check_unchanged(X, expected)
    X = check_matrix(X, finite=False, convert=False)
    return function(Points(X, check_weights(weights, len(X), allow_zeros=True), spherical, scales), *more)


class ChunkedPoints:
    """Checks every chunk, and finds the scales that they must share."""

    def __init__(self, chunks: Chunks, spherical: bool) -> None:
        survey = chunks.merged(chunks.map(_survey, range(len(chunks.parts))), _merge_surveys)
        check_weights(survey.largest_weight, 1)
        sizes, self.fingerprints = zip(
            *(survey.chunks.get(at, (0, "")) for at in range(len(chunks.parts))), strict=True
        )
        chunks.known_sizes = list(sizes)
        self.chunks, self.n_rows, self.moments = chunks, sum(chunks.sizes), Moments(survey.summary)
        self.scales = scales_for(np.array([self.moments.least, self.moments.greatest]), survey.largest_weight)
        self.sample = Points(survey.sample, None, spherical, self.scales)  # tells the layout, type and unit of all

    def map(self, function: Callable[..., Any], *by_chunk: Any) -> list[Any]:
        """`function(points, *by_chunk)` of each chunk."""
        return self.chunks.map(
            partial(_on_points, function, self.sample.spherical, self.scales), self.fingerprints, *by_chunk
        )


def _advance(step: Callable[..., Any], k: int, points: Points, state: Any, first_row: int) -> tuple[Any, Any]:
    members = Members(points, k)
    if state is not None:
        members.sums, remembered = copy.deepcopy(state)
        vars(members.assignment).update(remembered)
    result = step(members, first_row)
    return (members.sums, members.assignment.remembered()), result


def _add(first: Any, second: Any) -> Any:
    """Numbers, arrays, or tuples of them."""
    if not isinstance(first, tuple):
        return first + second
    return Sums(*map(operator.add, first, second)) if isinstance(first, Sums) else tuple(map(_add, first, second))


def _call(name: str, arguments: tuple[Any, ...], members: Members, first_row: int) -> Any:
    return getattr(members, name)(*arguments)


def _sum_afresh(anchors: Any, rows: np.ndarray, labels: np.ndarray, members: Members, first_row: int) -> Sums:
    is_own = (first_row <= rows) & (rows < first_row + members.points.n_rows)
    return members.sum_afresh(anchors, rows[is_own] - first_row, labels[is_own])


def _outliers(centres: np.ndarray, members: Members, first_row: int) -> Outliers:
    found = members.outliers(centres)
    return found._replace(rows=found.rows + first_row)


def _farthest(count: int, first: Outliers, second: Outliers) -> Outliers:
    return Outliers(*map(np.append, first, second)).first(count)


class ChunkedMembers:
    """`Members`, with one round of tasks for each call."""

    labels = None

    def __init__(self, chunked: ChunkedPoints, k: int) -> None:
        self.chunked, self.points, self.k = chunked, chunked.sample, k
        self.first_rows = np.cumsum([0, *chunked.chunks.sizes[:-1]]).tolist()
        self.states: list[Any] = [None] * len(self.first_rows)

    def _round(self, step: Callable[[Members, int], Any], merge: Callable[[Any, Any], Any] = _add) -> Any:
        results = kept(self.chunked.map(partial(_advance, step, self.k), self.states, self.first_rows))
        self.states = field(results, 0)
        return self.chunked.chunks.merged(field(results, 1), merge)

    def reassign(self, centres: np.ndarray, travelled: Any, anchors: Any, is_first: bool) -> tuple[int, Sums]:
        return self._round(partial(_call, "reassign", (centres.copy(), copy.copy(travelled), anchors, is_first)))

    def sum_afresh(self, anchors: np.ndarray | None, rows: np.ndarray, labels: np.ndarray) -> Sums:
        return self._round(partial(_sum_afresh, anchors, rows, labels))

    def outliers(self, centres: np.ndarray) -> Outliers:
        return self._round(partial(_outliers, centres.copy()), partial(_farthest, self.k))

    def potential(self, centres: np.ndarray) -> float:
        return self._round(partial(_call, "potential", (centres.copy(),)))

    def settle(self, centres: np.ndarray, travelled: np.ndarray | None) -> tuple[float, np.ndarray]:
        return self._round(partial(_call, "settle", (centres, travelled)))
