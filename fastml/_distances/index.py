"""The base class of indexes."""

from collections.abc import Callable, Iterator

import numpy as np

from .._core.validation.arrays import Matrix, as_floats
from .._kernels.distances.collect import Collector


class Index:
    """Rows that can be searched. Every kind of index leaves a collector with the same answer."""

    n_rows: int
    pair_nanoseconds: float  # the approximate cost of one query against one row; it only sizes blocks
    row_step: int = 1  # a scan starts at a multiple of this
    min_block_queries = 504  # enough to amortise reading the rows from memory
    scans_ranges = True  # whether a scan can cover a range of the rows, rather than all
    is_parallel = True  # whether several threads may scan at once
    keeps_sparse = False  # whether sparse queries stay sparse, rather than becoming dense a block at a time

    def specialized_for(self, queries: Matrix) -> "Index":
        """Return this index, or another over the same rows that is quicker for these queries."""
        return self

    def parts(self) -> "Iterator[tuple[Index, int]] | None":
        """Return indexes to search in turn, each with the number of its first row, or None to scan this one."""
        return None

    def deduplicated(self, n_queries: int, k: int, n_jobs: int | None) -> "tuple[Index, np.ndarray] | None":
        """Return an index with only k copies of each row, and its rows' numbers here, or None if that saves little."""
        return None

    def query_order(self, queries: Matrix, n_jobs: int | None) -> np.ndarray | None:
        """Return an order of the queries that makes better use of the cache, or None."""
        return None

    def prepare(self, queries: Matrix, k: int, make_collector: Callable[[int], Collector], n_jobs: int | None) -> None:
        """Build whatever makes this search quicker overall.

        `k` is 0 for a search by radius. `make_collector(n_queries)` gives a collector for a trial on a few queries.
        """

    def scan(self, queries: Matrix, rows: slice, collector: Collector) -> None:
        """Offer the collector every distance to these rows that it may accept."""
        raise NotImplementedError


def as_dense(queries: Matrix) -> np.ndarray:
    """Return a block of queries as a dense array of floats."""
    floats = as_floats(queries)
    return floats if isinstance(floats, np.ndarray) else floats.toarray()


def nan_distance_error(row: int) -> ValueError:
    """Return the error for a search that meets a distance of NaN."""
    return ValueError(f"The metric returned NaN for fitted row {row}, so neighbours cannot be ranked.")
