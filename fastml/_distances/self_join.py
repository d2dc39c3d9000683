"""X against itself: blocks of its rows are the queries, and collectors reduce the pairs as they are found."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

from .._core.parallel.blocks import fold_blocks, map_blocks
from .._core.validation.arrays import Matrix
from .._core.validation.sparse import row_block
from .._kernels.distances.collect import Collector
from .index import Index
from .search import scan_in_steps

Result = TypeVar("Result")


class Block(NamedTuple):
    """Consecutive rows, and the disjoint ranges of rows with which they are paired."""

    queries: slice
    partners: Sequence[slice]


def all_pairs(blocks: Sequence[slice], n_rows: int) -> list[Block]:
    """Pair each block with every row, so that each pair is measured twice."""
    return [Block(queries, [slice(0, n_rows)]) for queries in blocks]


def later_pairs(blocks: Sequence[slice], n_rows: int, row_step: int = 1) -> list[Block]:
    """Pair each block with itself and the later rows, from the multiple of `row_step` at or before its start."""
    return [Block(queries, [slice(queries.start // row_step * row_step, n_rows)]) for queries in blocks]


class SelfJoin:
    """An index over X, and the blocks in which X is searched in it."""

    def __init__(self, index: Index, X: Matrix, blocks: Sequence[Block], n_jobs: int | None, label: str) -> None:
        self.index, self.X, self.blocks, self.label = index, X, blocks, label
        self.n_jobs = n_jobs if index.is_parallel else 1

    def scan(self, block: Block, collector: Collector) -> None:
        """Offer the collector the distances from a block to its partners."""
        queries = row_block(self.X, block.queries)
        for rows in block.partners:
            scan_in_steps(self.index, queries, rows, collector)

    def for_each(self, work: Callable[[Block], None]) -> None:
        """Run `work` on each block, in any order."""
        map_blocks(work, self.blocks, self.n_jobs, self.label)

    def fold(self, work: Callable[[Block], Result], merge: Callable[[Result], object]) -> None:
        """Merge the blocks' results in their order, so that sums do not depend on the number of threads."""
        fold_blocks(work, self.blocks, merge, self.n_jobs, self.label)
