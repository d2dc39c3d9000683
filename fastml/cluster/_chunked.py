"""K-Means on Dask. Each chunk is its own `Members`, whose labels and bounds stay on its worker."""

import copy
import operator
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .._core.data.dask import DaskDataset, refuse_sparse_chunk
from .._core.data.fingerprint import check_unchanged, fingerprint
from .._core.data.moments import ChunkMoments
from .._core.data.tasks import persist
from .._core.validation.arrays import check_matrix, check_weights
from .._distances.centroids import Points, Scales, Sums, scales_for
from ._members import Members, Outliers, assign_all

_SAMPLE_ROWS = 32


class _Survey(NamedTuple):
    chunks: dict[int, tuple[int, str]]  # each one's size and fingerprint
    moments: ChunkMoments
    sample: np.ndarray


def _survey(X: Any, weights: Any, position: int) -> _Survey:
    refuse_sparse_chunk(X, "KMeans")
    chunk, X = X, check_matrix(X, convert=False)
    moments, sample = ChunkMoments.of(X, weights, weighted=False), X[:: -(-len(X) // _SAMPLE_ROWS)].copy()
    return _Survey({position: (len(X), fingerprint(chunk))}, moments, sample)


def _merge_surveys(first: _Survey, second: _Survey) -> _Survey:
    sample = max(first.sample, second.sample, key=len)
    return _Survey(first.chunks | second.chunks, first.moments.merge(second.moments), sample)


def _on_points(
    function: Callable[..., Any], spherical: bool, scales: Scales, X: Any, weights: Any, expected: str, *more: Any
) -> Any:
    check_unchanged(X, expected)
    X = check_matrix(X, finite=False, convert=False)
    return function(Points(X, check_weights(weights, len(X), allow_zeros=True), spherical, scales), *more)


class ChunkedPoints:
    """Checks every chunk, and finds the scales that they must share."""

    def __init__(self, chunks: DaskDataset, spherical: bool) -> None:
        survey = chunks.merge(chunks.map(_survey, range(len(chunks.chunks))), _merge_surveys)
        sizes, self.fingerprints = zip(
            *(survey.chunks.get(at, (0, "")) for at in range(len(chunks.chunks))), strict=True
        )
        chunks.known_sizes = list(sizes)
        self.chunks, self.n_rows, self.moments = chunks, survey.moments.n_rows, survey.moments.finish()
        self.scales = scales_for(np.array([self.moments.least, self.moments.greatest]), survey.moments.largest_weight)
        self.sample = Points(survey.sample, None, spherical, self.scales)  # tells the layout, type and unit of all

    def map(self, function: Callable[..., Any], *by_chunk: Any) -> list[Any]:
        """`function(points, *by_chunk)` of each chunk."""
        return self.chunks.map(
            partial(_on_points, function, self.sample.spherical, self.scales), self.fingerprints, *by_chunk
        )


class _Outcome:
    """A summary, and the labels and bounds that the chunk's next task takes over.

    Those only save time, so they are neither copied nor sent: a task that finds none works them out again. Nor
    do they count in its size, or Dask would take its network for very fast, and move whole chunks about.
    """

    def __init__(self, summary: Any, remembered: dict[str, Any] | None = None) -> None:
        self.summary, self.remembered = summary, remembered

    def take(self) -> dict[str, Any] | None:
        return vars(self).pop("remembered", None)

    def __reduce__(self) -> tuple[Any, ...]:
        return _Outcome, (self.summary,)


class _Labelling(NamedTuple):
    """Each row is with the nearest of `centres`, but for `rows`, which were given `labels`."""

    centres: np.ndarray
    rows: np.ndarray = np.zeros(0, np.int64)
    labels: np.ndarray = np.zeros(0, np.int64)

    def exceptions(self, first_row: int, n_rows: int) -> tuple[np.ndarray, np.ndarray]:
        is_own = (first_row <= self.rows) & (self.rows < first_row + n_rows)
        return self.rows[is_own] - first_row, self.labels[is_own]


def _advance(
    step: Callable[..., Any], k: int, labelling: _Labelling | None, points: Points, last: Any, first_row: int
) -> _Outcome:
    members = Members(points, k)
    if last is not None and (remembered := last.take()):
        vars(members.assignment).update(remembered)
    elif labelling is not None:
        members.assignment.aim(labelling.centres)
        rows, labels = labelling.exceptions(first_row, points.n_rows)
        assign_all(members.assignment)[rows] = labels
        members.assignment.forget(rows)
    return _Outcome(step(members, first_row), members.assignment.remembered())


def _merge_outcomes(merge: Callable[[Any, Any], Any], first: _Outcome, second: _Outcome) -> _Outcome:
    return _Outcome(merge(first.summary, second.summary))


def _add(first: Any, second: Any) -> Any:
    """Numbers, arrays, or tuples of them."""
    if not isinstance(first, tuple):
        return first + second
    return Sums(*map(operator.add, first, second)) if isinstance(first, Sums) else tuple(map(_add, first, second))


def _call(name: str, arguments: tuple[Any, ...], members: Members, first_row: int) -> Any:
    return getattr(members, name)(*arguments)


def _sum_afresh(anchors: Any, labelling: _Labelling, members: Members, first_row: int) -> Sums:
    return members.sum_afresh(anchors, *labelling.exceptions(first_row, members.points.n_rows))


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
        self.outcomes: list[Any] = [None] * len(self.first_rows)
        self.labelling: _Labelling | None = None
        self.sums = self.points.no_sums(k)

    def _round(self, step: Callable[[Members, int], Any], merge: Callable[[Any, Any], Any] = _add) -> Any:
        advance = partial(_advance, step, self.k, self.labelling)
        self.outcomes = persist(self.chunked.map(advance, self.outcomes, self.first_rows))
        return self.chunked.chunks.merge(self.outcomes, partial(_merge_outcomes, merge)).summary

    def reassign(self, centres: np.ndarray, travelled: Any, anchors: Any, is_first: bool) -> tuple[int, Sums]:
        """A chunk's sums start from zero, so it reports their change."""
        centres = centres.copy()
        n_moved, change = self._round(partial(_call, "reassign", (centres, copy.copy(travelled), anchors, is_first)))
        self.sums, self.labelling = _add(self.sums, change), _Labelling(centres)
        return n_moved, self.sums

    def sum_afresh(self, anchors: np.ndarray | None, rows: np.ndarray, labels: np.ndarray) -> Sums:
        assert self.labelling is not None
        centres, earlier_rows, earlier_labels = self.labelling
        labelling = _Labelling(centres, np.append(earlier_rows, rows), np.append(earlier_labels, labels))
        self.sums, self.labelling = self._round(partial(_sum_afresh, anchors, labelling)), labelling
        return self.sums

    def outliers(self, centres: np.ndarray) -> Outliers:
        return self._round(partial(_outliers, centres.copy()), partial(_farthest, self.k))

    def potential(self, centres: np.ndarray) -> float:
        return self._round(partial(_call, "potential", (centres.copy(),)))

    def settle(self, centres: np.ndarray, travelled: np.ndarray | None) -> tuple[float, np.ndarray]:
        return self._round(partial(_call, "settle", (centres, travelled)))
