"""Search of a file that is too large to index. Each search reads it once, and indexes one part at a time."""

from collections.abc import Callable, Iterator

import numpy as np

from .._core.parallel.blocks import checkpoint
from .._core.validation.arrays import FLOAT64, Matrix, float_block
from .._core.validation.sparse import row_spans
from .._kernels.distances.collect import Collector
from .index import Index
from .search import table

_VALUES_PER_PART = 1 << 22
_DISTANCES_PER_STEP = 1 << 18


class StreamedIndex(Index):
    """An index that keeps only X. `index_for` builds the temporary index of a part."""

    def __init__(self, X: np.ndarray, index_for: Callable[[Matrix], Index]) -> None:
        self.X, self.index_for, self.n_rows = X, index_for, len(X)
        self.pair_nanoseconds = index_for(float_block(X, slice(0, 1))).pair_nanoseconds

    def parts(self) -> Iterator[tuple[Index, int]]:
        return ((self.index_for(float_block(self.X, rows)), rows.start) for rows in row_spans(self.X, _VALUES_PER_PART))

    def scan(self, queries: Matrix, rows: slice, collector: Collector) -> None:
        step = max(_DISTANCES_PER_STEP // max(queries.shape), 1)
        for start in range(rows.start, rows.stop, step):
            checkpoint()
            part = self.index_for(float_block(self.X, slice(start, min(start + step, rows.stop))))
            collector.offer_table(table(part, queries, FLOAT64, 1), start)
