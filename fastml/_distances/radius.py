"""Search by radius. The number of matches is not known beforehand, so batches of queries adapt their size to it."""

import math
import threading

import numpy as np

from .._core.parallel.blocks import available_threads, checkpoint, map_blocks, spans
from .._core.parallel.machine import memory_limit
from .._core.validation.arrays import Matrix
from .._core.validation.sparse import row_block
from .._kernels.distances.within import Within
from .index import Index
from .search import Lists, plan_search, scan_in_steps

_MAX_TREE_MATCHES = 1 << 17  # in a batch; a tree takes one query at a time, so a batch may as well fit in the cache
_MAX_SCAN_MATCHES = 1 << 21  # the queries of a batch share a pass over the rows, so it should be large
_BATCH_FILL = 0.75  # leaves room for the next queries to have more matches than the last
_BLOCKS_PER_THREAD = 4
_BYTES_PER_MATCH = 32  # while the batches are joined


class _RadiusSearch:
    """One search, whose threads share what they learn about the number of matches."""

    def __init__(
        self, index: Index, queries: Matrix, radii: np.ndarray, by_distance: bool, distances: bool, exclude_self: bool
    ) -> None:
        self.index, self.queries, self.radii = index, queries, radii
        self.by_distance, self.keeps_distances, self.exclude_self = by_distance, distances or by_distance, exclude_self
        self.max_matches = _MAX_SCAN_MATCHES if index.scans_ranges else _MAX_TREE_MATCHES
        self.batch_size = len(radii)
        self.n_found, self.lock = 0, threading.Lock()

    def collector(self, batch: slice) -> Within:
        return Within(self.radii[batch], self.max_matches, self.keeps_distances)

    def _collect(self, batch: slice, stripe: slice) -> Within:
        collector = self.collector(batch)
        scan_in_steps(self.index, row_block(self.queries, batch), stripe, collector)
        return collector

    def _finish(self, collector: Within, batch: slice) -> Lists:
        lists = Lists(*collector.finish(self.by_distance, batch.start if self.exclude_self else None, checkpoint))
        self.batch_size = max(int(_BATCH_FILL * collector.n_kept * self.max_matches / (collector.capacity + 1)), 1)
        with self.lock:
            self.n_found += len(lists.rows)
        if self.n_found > _MAX_TREE_MATCHES and self.n_found * _BYTES_PER_MATCH > memory_limit():
            raise MemoryError("The neighbours within the radius do not fit in memory. Use a smaller radius.")
        return lists

    def search_block(self, block: slice) -> list[Lists]:
        """Return the lists of a block of queries, a batch at a time."""
        batches, start = [], block.start
        while start < block.stop:
            checkpoint()
            batch = slice(start, min(start + self.batch_size, block.stop))
            collector = self._collect(batch, slice(0, self.index.n_rows))
            batches.append(self._finish(collector, batch))
            start += collector.n_kept
        return batches

    def search_leading(self, stripes: list[slice], n_threads: int) -> Lists:
        """Return the lists of as many of the first queries as one batch holds. The threads divide the rows."""
        batch = slice(0, len(self.radii))
        collectors = map_blocks(lambda stripe: self._collect(batch, stripe), stripes, n_threads, "Searching")
        while len(collectors) > 1:
            collectors[0].extend(collectors.pop(1))
        return self._finish(collectors[0], batch)


def within_in_batches(
    index: Index,
    queries: Matrix,
    radii: np.ndarray,
    by_distance: bool,
    n_jobs: int | None,
    *,
    distances: bool = True,
    exclude_self: bool = False,
) -> list[Lists]:
    """Return the rows within each query's radius, boundary included, for consecutive batches of the queries.

    Each list is sorted by distance or else by index. Without `distances` or `by_distance`, the distances are left
    empty, which is quicker. With `exclude_self`, query i does not match row i.
    """
    index, n_queries = index.specialized_for(queries), queries.shape[0]
    search = _RadiusSearch(index, queries, radii, by_distance, distances, exclude_self)
    index.prepare(queries, 0, lambda count: search.collector(slice(count)), n_jobs)
    blocks, stripes, n_threads = plan_search(index, queries, 0, n_jobs)
    batches = []
    if len(blocks) == 1:  # few queries, which are worth dividing among the threads only if they have many matches
        batches.append(search.search_leading(stripes, n_threads))
        if (n_done := len(batches[0].offsets) - 1) == n_queries:
            return batches
        n_threads = available_threads(n_jobs) if index.is_parallel else 1
        size = max(math.ceil((n_queries - n_done) / (_BLOCKS_PER_THREAD * n_threads)), search.batch_size)
        blocks = [slice(n_done + block.start, n_done + block.stop) for block in spans(n_queries - n_done, size)]
    for block_batches in map_blocks(search.search_block, blocks, n_threads, "Searching"):
        batches += block_batches
    return batches


def join_lists(batches: list[Lists], row_type: type = np.int64) -> Lists:
    """Return consecutive batches as one. Each is removed from `batches` once it is copied, which frees its memory."""
    offsets = np.cumsum(np.concatenate([[0], *(np.diff(batch.offsets) for batch in batches)]))
    rows = np.empty(offsets[-1], row_type)
    distances = np.empty(sum(len(batch.distances) for batch in batches), batches[0].distances.dtype)
    stop = len(rows)
    while batches:
        batch = batches.pop()
        span = slice(stop - len(batch.rows), stop)
        rows[span], distances[span], stop = batch.rows, batch.distances, span.start
    return Lists(offsets, rows, distances)


def within(index: Index, queries: Matrix, radii: np.ndarray, by_distance: bool, n_jobs: int | None) -> Lists:
    """Return the rows within each query's radius, boundary included, sorted by distance or else by index."""
    return join_lists(within_in_batches(index, queries, radii, by_distance, n_jobs))
