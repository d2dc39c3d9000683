"""A search for many neighbours that starts from an estimate of each query's k-th distance.

A scan that starts without a bound keeps about k ln(n / k) rows on its way to the final k, and with few features that
costs more than the scan. The estimate is a query's 4th distance in a random sample of one row in 1.5 k. It is too small
if 4 of the k - 1 nearest rows are in the sample, which happens to 1 query in 200. Those are searched again without it,
so the answer is that of `nearest`.
"""

from collections.abc import Callable

import numpy as np

from .._core.validation.arrays import Matrix
from .._kernels.distances.collect import Collector
from .brute import BruteIndex
from .index import Index
from .search import nearest

_RANK = 4
_SPACING = 1.5  # one row in this many times k is sampled
_MIN_K = 12
_MIN_SAMPLE = 400
_MIN_QUERIES = 2000
_MAX_FEATURES = 64  # with more, the scan itself takes most of the time


class _EstimatingIndex(Index):
    """Fills each query's list with placeholders at its estimate before a scan. They are numbered after the rows."""

    def __init__(self, index: BruteIndex, n_sampled: int) -> None:
        self.index, self.n_rows, self.row_step = index, index.n_rows, index.row_step
        self.pair_nanoseconds = index.pair_nanoseconds
        rows = np.random.default_rng(0).choice(index.n_rows, n_sampled, replace=False)
        self.sample = BruteIndex(index.X[rows], index.metric)

    def deduplicated(self, n_queries: int, k: int, n_jobs: int | None) -> tuple[Index, np.ndarray] | None:
        return self.index.deduplicated(n_queries, k, n_jobs)

    def prepare(self, queries: Matrix, k: int, make_collector: Callable[[int], Collector], n_jobs: int | None) -> None:
        self.index.prepare(queries, k, make_collector, n_jobs)
        self.pair_nanoseconds = self.index.pair_nanoseconds

    def scan(self, queries: Matrix, rows: slice, collector: Collector) -> None:
        if rows.start == 0:
            k, estimates = collector.k, nearest(self.sample, queries, _RANK, 1)[0][:, -1]
            estimates[estimates == 0] = np.inf  # a screen takes a bound of 0 to mean that the search is over
            placeholders = np.tile(self.n_rows + np.arange(k), len(estimates))
            collector.offer_lists(np.arange(0, len(placeholders) + 1, k), placeholders, np.repeat(estimates, k))
        self.index.scan(queries, rows, collector)


def nearest_from_estimates(index: Index, queries: Matrix, k: int, n_jobs: int | None) -> tuple[np.ndarray, np.ndarray]:
    """Return what `nearest` does, and use estimates where they save time."""
    n_sampled = int(index.n_rows / (_SPACING * k))
    is_large = k >= _MIN_K and n_sampled >= _MIN_SAMPLE and queries.shape[0] >= _MIN_QUERIES
    is_dense_scan = isinstance(queries, np.ndarray) and queries.shape[1] <= _MAX_FEATURES
    if not (is_large and is_dense_scan and isinstance(index, BruteIndex)):
        return nearest(index, queries, k, n_jobs)
    distances, rows = nearest(_EstimatingIndex(index, n_sampled), queries, k, n_jobs)
    if len(failed := np.flatnonzero(rows[:, -1] >= index.n_rows)):
        distances[failed], rows[failed] = nearest(index, queries[failed], k, n_jobs)
    return distances, rows
