"""What every source of distances offers."""

from collections.abc import Callable, Iterator

import numpy as np

from .._core.validation.arrays import Matrix
from .._kernels.distances.collect import Collector


class Index:
    """Rows that can be searched. Whatever the route, a collector ends up with the same answer."""

    n_rows: int
    pair_nanoseconds: float  # roughly, for one query and one row; it only sizes blocks
    row_step: int = 1  # a scan starts at a multiple of this
    scans_part = True  # whether a scan can cover some of the rows
    is_parallel = True
    keeps_sparse = False  # or makes each block of sparse queries dense

    def specialized_for(self, queries: Matrix) -> "Index":
        """This index, or another over the same rows that suits these queries better."""
        return self

    def parts(self) -> "Iterator[tuple[Index, int]] | None":
        """Indexes to search in turn for the nearest rows, each with its first row's number, if this is no one index."""
        return None

    def deduplicated(self, n_queries: int, k: int, n_jobs: int | None) -> "tuple[Index, np.ndarray] | None":
        """An index over a part of the rows that holds any query's k nearest, and their numbers here, if that pays."""
        return None

    def query_order(self, queries: Matrix, n_jobs: int | None) -> np.ndarray | None:
        """An order in which each query finds its rows in the cache, if there is one."""
        return None

    def prepare(self, queries: Matrix, k: int, collector_for: Callable[[int], Collector], n_jobs: int | None) -> None:
        """Build whatever this search can pay for. `k` is 0 by radius; `collector_for(n_queries)` serves a trial."""

    def scan(self, queries: Matrix, rows: slice, collector: Collector) -> None:
        """Offer the collector every distance to these rows that it may want."""
        raise NotImplementedError
