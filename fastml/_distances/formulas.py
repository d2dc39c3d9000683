"""Indexes for the metrics that take only dense rows. Their formulas are in _kernels/metrics."""

from collections.abc import Callable

import numpy as np

from .._core.parallel.blocks import map_blocks, spans
from .._core.validation.arrays import Matrix
from .._core.validation.sparse import row_block
from .._kernels.distances.collect import Collector, Table
from .._kernels.distances.metric import Kind, Metric
from .._kernels.metrics import booleans, formulas
from .._kernels.metrics.centring import centre_rows
from .._kernels.metrics.dense_metric import DenseKind, DenseMetric
from .brute import BruteIndex
from .duplicates import count_earlier_duplicates, has_many_duplicates
from .index import Index, as_dense, nan_distance_error

_VALUES_PER_BLOCK = 1 << 17
_DISTANCES_PER_STEP = 1 << 18
_MIN_QUERIES_TO_DEDUPLICATE, _MIN_PAIRS_TO_DEDUPLICATE = 100, 1e7
_MAX_LEADING_QUERIES, _MAX_LEADING_VALUES = 4096, 1 << 21


def _pair_nanoseconds(metric: DenseMetric) -> float:
    if metric.kind == DenseKind.HAVERSINE:
        return 6
    return 1 + 0.3 * metric.n_features * (metric.n_features / 3 if metric.kind == DenseKind.MAHALANOBIS else 1)


def row_blocks(X: np.ndarray, step: int = 1) -> list[slice]:
    """Return blocks of rows for the threads, each a multiple of `step` long."""
    return spans(len(X), max(_VALUES_PER_BLOCK // (X.shape[1] * step), 1) * step)


def leading_queries(queries: Matrix) -> np.ndarray:
    """Return the first queries: enough for an inner index to `prepare` as it would for all."""
    count = min(queries.shape[0], _MAX_LEADING_QUERIES, max(_MAX_LEADING_VALUES // queries.shape[1], 1))
    return as_dense(row_block(queries, slice(0, count)))


class DeduplicatingIndex(Index):
    """An index that searches for the k nearest among only the first k copies of each row, where that saves much."""

    def __init__(self, X: np.ndarray) -> None:
        self.X, self.n_rows = X, len(X)
        self._deduplicated: dict[int, tuple[Index, np.ndarray] | None] = {}  # cached for the last k

    def over(self, rows: np.ndarray, n_jobs: int | None) -> Index:
        """Return an index like this one, over some of its rows."""
        raise NotImplementedError

    def deduplicated(self, n_queries: int, k: int, n_jobs: int | None) -> tuple[Index, np.ndarray] | None:
        cache = self._deduplicated
        if k in cache or n_queries < _MIN_QUERIES_TO_DEDUPLICATE or n_queries * self.n_rows < _MIN_PAIRS_TO_DEDUPLICATE:
            return cache.get(k)
        found = None
        if has_many_duplicates(self.X):
            rows = np.flatnonzero(count_earlier_duplicates(self.X, n_jobs) < k)
            found = (self.over(rows, n_jobs), rows) if len(rows) < 0.9 * self.n_rows else None
        self._deduplicated = {k: found}
        return found


class FormulaIndex(Index):
    """An index that measures every pair. A distance of NaN is an error, unless the collector wants all."""

    def __init__(self, X: np.ndarray, metric: DenseMetric) -> None:
        self.X, self.metric, self.n_rows = X, metric, len(X)
        self.pair_nanoseconds = _pair_nanoseconds(metric)

    def scan(self, queries: Matrix, rows: slice, collector: Collector) -> None:
        nan_row = formulas.scan(self.metric, as_dense(queries), self.X, rows.start, rows.stop, collector)
        if nan_row is not None:
            raise nan_distance_error(nan_row)


def _pack_bits(rows: np.ndarray, row_step: int = 1) -> tuple[np.ndarray, np.ndarray]:
    """Return rows as words of 64 booleans, and how many of each row's are true. Zeros fill up a last `row_step`."""
    is_true = np.zeros((-(-len(rows) // row_step) * row_step, -(-rows.shape[1] // 64) * 64), bool)
    np.not_equal(rows, 0, out=is_true[: len(rows), : rows.shape[1]])
    words = np.packbits(is_true).view(np.uint64).reshape(len(is_true), -1)
    counts = np.empty(len(words))
    booleans.count_true(words, counts)
    return words, counts


class BooleanIndex(DeduplicatingIndex):
    """An index that measures every pair of rows, with a bit for each feature."""

    row_step = booleans.RUN_ROWS

    def __init__(self, X: np.ndarray, metric: DenseMetric, n_jobs: int | None) -> None:
        super().__init__(X)
        self.metric, self.pair_nanoseconds = metric, 1 + X.shape[1] / 300
        packed = map_blocks(lambda rows: _pack_bits(X[rows], self.row_step), row_blocks(X, self.row_step), n_jobs)
        words, self.counts = map(np.concatenate, zip(*packed, strict=True))
        self.panels = words.reshape(-1, self.row_step, words.shape[1]).transpose(0, 2, 1).copy()

    def over(self, rows: np.ndarray, n_jobs: int | None) -> Index:
        return BooleanIndex(self.X[rows], self.metric, n_jobs)

    def scan(self, queries: Matrix, rows: slice, collector: Collector) -> None:
        words, counts = _pack_bits(as_dense(queries))
        booleans.scan(self.metric, words, counts, self.panels, self.counts, rows.start, rows.stop, collector)


def _centred(X: np.ndarray, n_jobs: int | None = 1) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows less their means, and which of them are constant."""
    centred, is_constant = np.empty(X.shape), np.empty(len(X), np.uint8)
    map_blocks(lambda rows: centre_rows(X[rows], centred[rows], is_constant[rows]), row_blocks(X), n_jobs)
    return centred, is_constant.view(bool)


class CorrelationIndex(DeduplicatingIndex):
    """An index for the correlation distance, which is the cosine distance between centred rows, to the bit."""

    def __init__(self, X: np.ndarray, n_jobs: int | None) -> None:
        super().__init__(X)
        centred, is_constant = _centred(X, n_jobs)
        self.constant_rows = np.flatnonzero(is_constant)
        self.cosines = BruteIndex(centred, Metric(Kind.COSINE, X.shape[1]))
        self.row_step, self.pair_nanoseconds = self.cosines.row_step, self.cosines.pair_nanoseconds

    def over(self, rows: np.ndarray, n_jobs: int | None) -> Index:
        return CorrelationIndex(self.X[rows], n_jobs)

    def deduplicated(self, n_queries: int, k: int, n_jobs: int | None) -> tuple[Index, np.ndarray] | None:
        return None if len(self.constant_rows) else super().deduplicated(n_queries, k, n_jobs)

    def prepare(self, queries: Matrix, k: int, make_collector: Callable[[int], Collector], n_jobs: int | None) -> None:
        if len(self.constant_rows):
            raise nan_distance_error(self.constant_rows[0])
        self.cosines.prepare(_centred(leading_queries(queries))[0], k, make_collector, n_jobs)
        self.pair_nanoseconds = self.cosines.pair_nanoseconds

    def scan(self, queries: Matrix, rows: slice, collector: Collector) -> None:
        centred, is_constant = _centred(as_dense(queries))
        constant_rows = self.constant_rows[slice(*np.searchsorted(self.constant_rows, (rows.start, rows.stop)))]
        if not len(constant_rows) and not is_constant.any():
            self.cosines.scan(centred, rows, collector)
        elif not collector.wants_all:
            raise nan_distance_error(constant_rows[0] if len(constant_rows) else rows.start)
        else:
            step = max(_DISTANCES_PER_STEP // len(centred), 1)
            for first in range(rows.start, rows.stop, step):
                part = BruteIndex(self.cosines.X[first : min(first + step, rows.stop)], self.cosines.metric)
                distances = np.empty((len(centred), part.n_rows))
                part.scan(centred, slice(0, part.n_rows), Table(distances))
                distances[is_constant] = distances[:, np.isnan(part.X[:, 0])] = np.nan
                collector.offer_table(distances, first)
