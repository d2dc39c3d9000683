"""The matrix of distances among one set of rows, with each pair measured once."""

import math

import numpy as np

from .._core.parallel.blocks import map_blocks, spans
from .._core.validation.arrays import Matrix
from .._core.validation.sparse import row_block
from .._kernels.distances.collect import Table
from .index import Index
from .search import empty_table, scan_in_steps, table

_BLOCK_ROWS = 192  # enough to amortise transposing the later rows, and few enough to mirror within the cache
_MIN_BLOCKS = 3
_PAGE_BYTES = 4096
_MIN_PAIR_NANOSECONDS = 3  # a cheaper distance is measured as quickly as it is mirrored


def symmetric_table(
    index: Index, X: Matrix, dtype: np.dtype, n_jobs: int | None, block_rows: int = _BLOCK_ROWS
) -> np.ndarray:
    """Return `table(index, X)`, for an index over X whose metric gives the same bits in both directions."""
    n_rows, step = index.n_rows, math.lcm(block_rows, index.row_step)
    if n_rows < _MIN_BLOCKS * step or index.pair_nanoseconds < _MIN_PAIR_NANOSECONDS:
        return table(index, X, dtype, n_jobs)
    distances = empty_table((n_rows, n_rows), dtype)

    def fill(block: slice) -> None:
        scan_in_steps(index, row_block(X, block), slice(block.start, n_rows), Table(distances[block]))
        distances[block.stop :, block] = distances[block, block.stop :].T

    # Mirroring the first block would otherwise take the page faults of the whole matrix, on one thread.
    map_blocks(lambda block: distances[block, :: _PAGE_BYTES // dtype.itemsize].fill(0), spans(n_rows, step), n_jobs)
    map_blocks(fill, spans(n_rows, step), n_jobs if index.is_parallel else 1, "Distances")
    return distances
