"""Running a search on threads. The answer does not depend on the blocks, so they may depend on the thread count."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from .._core.parallel.blocks import available_threads, checkpoint, map_blocks, spans
from .._core.parallel.machine import require_memory
from .._core.validation.arrays import Matrix, as_floats
from .._core.validation.sparse import row_block
from .._kernels.distances.collect import Collector, Nearest, Table
from .index import Index

_SERIAL_NANOSECONDS = 3e5  # less work than this is not worth waking a thread for
_BLOCK_NANOSECONDS = 4e6  # long enough to hide Python's cost for each block
_SCAN_NANOSECONDS = 1e8  # between two checks for Ctrl-C
_QUERY_NANOSECONDS = 500  # the cost of a query, apart from its pairs
_KEEP_NANOSECONDS = 50  # for each row that a collector keeps
_FEW_QUERIES = 48  # for each thread; below this the threads divide the rows instead
_BLOCK_BYTES = 1 << 21  # of queries and their candidates
_HUGE_K = 1 << 16  # from here on, one query's neighbours fill a block, and keeping them dominates its cost
_TILE_QUERIES = 12  # a multiple of every tile's height


class Lists(NamedTuple):
    """A list of neighbours for each query, as in CSR: query i has the entries from `offsets[i]` to `offsets[i + 1]`."""

    offsets: np.ndarray
    rows: np.ndarray
    distances: np.ndarray


class Plan(NamedTuple):
    """How a search is divided: into several blocks of queries or several stripes of rows, never both."""

    blocks: list[slice]
    stripes: list[slice]
    n_threads: int


def _round_up(value: float, step: int) -> int:
    return max(math.ceil(value / step), 1) * step


def _query_cost(index: Index, k: int) -> float:
    return _QUERY_NANOSECONDS + index.n_rows * index.pair_nanoseconds + _KEEP_NANOSECONDS * k


def plan_search(index: Index, queries: Matrix, k: int, n_jobs: int | None) -> Plan:
    n_queries, n_features = queries.shape
    all_queries, all_rows = [slice(0, n_queries)], [slice(0, index.n_rows)]
    query_cost = _query_cost(index, k)
    if n_queries * query_cost < _SERIAL_NANOSECONDS:
        return Plan(all_queries, all_rows, 1)

    n_threads = available_threads(n_jobs) if index.is_parallel else 1
    width = queries.nnz / n_queries if index.keeps_sparse and not isinstance(queries, np.ndarray) else n_features
    max_size = max(_BLOCK_BYTES / (64 + 4 * width + 40 * k), _TILE_QUERIES if k < _HUGE_K else 1)
    if (
        index.scans_ranges
        and n_queries <= min(_FEW_QUERIES * n_threads, max_size)
        and index.n_rows > 64 * n_threads * (k + 1)
    ):
        return Plan(all_queries, spans(index.n_rows, _round_up(index.n_rows / n_threads, index.row_step)), n_threads)

    size = min(max(_BLOCK_NANOSECONDS / query_cost, index.min_block_queries if index.is_parallel else 1), max_size)
    size = n_queries / _round_up(n_queries / size, n_threads)  # so that every thread gets as many blocks
    return Plan(spans(n_queries, _round_up(size, _TILE_QUERIES if size > _TILE_QUERIES else 1)), all_rows, n_threads)


def scan_in_steps(index: Index, queries: Matrix, stripe: slice, collector: Collector) -> None:
    """Scan a stripe of rows in steps that are short enough for Ctrl-C to be noticed."""
    queries = as_floats(queries)
    pair_nanoseconds = index.pair_nanoseconds + _KEEP_NANOSECONDS * (collector.k >= _HUGE_K)
    affordable_rows = _SCAN_NANOSECONDS / (collector.n_queries * pair_nanoseconds)
    if not index.scans_ranges or stripe.stop - stripe.start <= affordable_rows:
        index.scan(queries, stripe, collector)
        return
    step = _round_up(affordable_rows, index.row_step)
    for start in range(stripe.start, stripe.stop, step):
        checkpoint()
        index.scan(queries, slice(start, min(start + step, stripe.stop)), collector)


def nearest(index: Index, queries: Matrix, k: int, n_jobs: int | None) -> tuple[np.ndarray, np.ndarray]:
    """Return the distances and indices of each query's k nearest rows, nearest first. Ties go to the lowest index."""
    n_queries = queries.shape[0]
    require_memory(16 * n_queries * k, "The neighbours", "Search in batches of queries, or ask for fewer.")
    index = index.specialized_for(queries)
    if parts := index.parts():
        return _nearest_of_parts(parts, queries, k, n_jobs)
    if deduplicated := index.deduplicated(n_queries, k, n_jobs):
        subset, original_rows = deduplicated
        distances, rows = nearest(subset, queries, k, n_jobs)
        return distances, original_rows[rows]
    index.prepare(queries, k, lambda count: Nearest(np.empty((count, k)), np.empty((count, k), np.int64)), n_jobs)
    distances, rows = np.empty((n_queries, k)), np.empty((n_queries, k), np.int64)
    if n_queries * _query_cost(index, k) < _SERIAL_NANOSECONDS:  # planning blocks would slow one query by a quarter
        collector = Nearest(distances, rows)
        index.scan(as_floats(queries), slice(0, index.n_rows), collector)
        collector.finish()
    else:
        _nearest_in_blocks(index, queries, distances, rows, n_jobs)
    return distances, rows


def _nearest_in_blocks(
    index: Index, queries: Matrix, distances: np.ndarray, rows: np.ndarray, n_jobs: int | None
) -> None:
    """Fill `distances` and `rows` on several threads."""
    k = rows.shape[1]
    blocks, stripes, n_threads = plan_search(index, queries, k, n_jobs)
    order = index.query_order(queries, n_jobs)

    def search_block(block: slice) -> None:
        chosen, shape = block if order is None else order[block], (block.stop - block.start, k)
        found = (distances[block], rows[block]) if order is None else (np.empty(shape), np.empty(shape, np.int64))
        collector = Nearest(*found)
        scan_in_steps(index, row_block(queries, block) if order is None else queries[chosen], stripes[0], collector)
        collector.finish(checkpoint)
        if order is not None:
            _as_items(distances)[chosen], _as_items(rows)[chosen] = map(_as_items, found)

    def search_stripe(stripe: slice) -> Lists:
        found = np.empty_like(distances), np.empty_like(rows)
        collector = Nearest(*found)
        scan_in_steps(index, queries, stripe, collector)
        collector.settle()
        return Lists(np.arange(0, rows.size + 1, k), found[1].ravel(), found[0].ravel())

    if len(stripes) == 1:
        map_blocks(search_block, blocks, n_threads, "Searching")
    else:
        merged = Nearest(distances, rows)
        for lists in map_blocks(search_stripe, stripes, n_threads, "Searching"):
            merged.offer_lists(*lists)
        merged.finish(checkpoint)


def _as_items(table: np.ndarray) -> np.ndarray:
    """Return a view with an item for each row, which NumPy scatters several times as quickly as the rows."""
    return table.view(f"V{table.shape[1] * table.itemsize}")[:, 0]


def _nearest_of_parts(
    parts: Iterator[tuple[Index, int]], queries: Matrix, k: int, n_jobs: int | None
) -> tuple[np.ndarray, np.ndarray]:
    """Search each part in turn, and merge the results."""
    best = np.empty((queries.shape[0], k)), np.empty((queries.shape[0], k), np.int64)
    merged = Nearest(*best)
    for index, first_row in parts:
        distances, rows = nearest(index, queries, min(k, index.n_rows), n_jobs)
        merged.offer_lists(np.arange(0, rows.size + 1, rows.shape[1]), rows.ravel() + first_row, distances.ravel())
    merged.finish(checkpoint)
    return best


def empty_table(shape: tuple[int, int], dtype: np.dtype) -> np.ndarray:
    """Allocate a matrix of distances, or raise an error if it would not fit in memory."""
    require_memory(
        math.prod(shape) * dtype.itemsize,
        f"A {shape[0]:,} x {shape[1]:,} distance matrix",
        "Use pairwise_distances_chunked to get it in pieces, or NearestNeighbors for the nearest rows alone.",
    )
    return np.empty(shape, dtype)


def table(index: Index, queries: Matrix, dtype: np.dtype, n_jobs: int | None) -> np.ndarray:
    """Return the matrix of all distances, with a row for each query."""
    distances = empty_table((queries.shape[0], index.n_rows), dtype)
    index = index.specialized_for(queries)
    blocks, stripes, n_threads = plan_search(index, queries, 0, n_jobs)

    def fill(cell: tuple[slice, slice]) -> None:
        block, stripe = cell
        scan_in_steps(index, row_block(queries, block), stripe, Table(distances[block]))

    map_blocks(fill, [(block, stripe) for block in blocks for stripe in stripes], n_threads, "Distances")
    return distances
