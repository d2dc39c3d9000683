"""The kernel matrix of one dual problem, which is held whole only if it is small.

A large one is cut into blocks. Its columns come in *parts*, one for each class, which every pair of classes shares.
So does the cache of a class's block with itself, if there is room for all of those.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .._core.parallel.blocks import available_threads, map_blocks, spans
from .._kernels.svm.columns import PANEL_WIDTH, Columns, Queries
from .._kernels.svm.smo import Subproblem
from .._kernels.svm.sums import add_rows
from ._cache import RowCache
from ._training_kernel import TrainingKernel

MAX_WHOLE_ROWS = 1024  # their matrix takes 8 MiB
_BLOCK_NANOSECONDS = 200_000  # a shorter block does not repay waking a thread
_MAX_BLOCK_NANOSECONDS = 30_000_000
_BLOCKS_PER_THREAD = 4


class Part(NamedTuple):
    """Some training rows as columns, and perhaps a cache of their kernel among themselves."""

    columns: Columns
    own_cache: RowCache | None = None


class _Block(NamedTuple):
    rows: slice  # of the matrix
    cache: RowCache | None


class _Terms(NamedTuple):
    """The rows of a block that are to be added up: the arguments of `add_rows` that no stripe changes."""

    queries: Queries
    coefficients: np.ndarray
    cache: np.ndarray | None = None
    slots: np.ndarray | None = None
    is_cached: np.ndarray | None = None


def _stripe_width(n_columns: int, column_nanoseconds: float) -> int:
    """Return how many columns a thread takes at a time. It changes no bit of a result."""
    share = n_columns * column_nanoseconds / (_BLOCKS_PER_THREAD * available_threads(None))
    nanoseconds = min(max(share, _BLOCK_NANOSECONDS), _MAX_BLOCK_NANOSECONDS)
    return (int(nanoseconds / column_nanoseconds) // PANEL_WIDTH + 1) * PANEL_WIDTH


def make_subproblem(kernel: TrainingKernel, rows: np.ndarray) -> Subproblem:
    """Return the solver for a few training rows."""
    columns = kernel.columns(rows)
    subproblem = Subproblem(columns, columns.read(kernel.X, rows))
    if kernel.prefers_tiles:
        stripes = spans(len(rows), _stripe_width(len(rows), len(rows) * kernel.nanoseconds / 2))
        map_blocks(lambda stripe: subproblem.fill(stripe.start, stripe.stop), stripes)
    return subproblem


class KernelMatrix:
    """The kernel among some training rows, with `n_bytes` for its caches and those of the problems that it shrinks to.

    `parts` are the same rows, in the same order.
    """

    def __init__(self, kernel: TrainingKernel, rows: np.ndarray, n_bytes: float, parts: Sequence[Part] = ()) -> None:
        self.kernel, self.rows, self.n_bytes, self.parts = kernel, rows, n_bytes, parts
        self.whole = make_subproblem(kernel, rows) if len(rows) <= MAX_WHOLE_ROWS else None

    @cached_property
    def _layout(self) -> list[tuple[slice, Columns, list[_Block]]]:
        """Each part's range, its columns, and its blocks from top to bottom."""
        layout, start, n_rows = [], 0, len(self.rows)
        for columns, own_cache in self.parts or [Part(self.kernel.columns(self.rows))]:
            own, start = slice(start, start + columns.count), start + columns.count
            ranges = [slice(0, n_rows)] if own_cache is None else [slice(0, own.start), own, slice(own.stop, n_rows)]
            share = self.n_bytes / 2 * columns.count / n_rows
            blocks = [
                _Block(rows, own_cache if rows is own else self._new_cache(rows, columns, share))
                for rows in ranges
                if rows.start < rows.stop
            ]
            layout.append((own, columns, blocks))
        return layout

    def _new_cache(self, rows: slice, columns: Columns, n_bytes: float) -> RowCache | None:
        return RowCache(rows.stop - rows.start, columns.padded_count, n_bytes) if self.kernel.is_worth_caching else None

    def subset(self, positions: np.ndarray) -> "KernelMatrix":
        return KernelMatrix(self.kernel, self.rows[positions], self.n_bytes / 2)

    def add_product(self, positions: np.ndarray, coefficients: np.ndarray, sums: np.ndarray) -> None:
        """Add a weighted sum of the rows at these ascending positions to `sums`, on all threads."""
        for batch in spans(len(positions), self.kernel.max_queries(len(self.rows))):
            self._add_batch(positions[batch], coefficients[batch], sums)

    def _add_batch(self, positions: np.ndarray, coefficients: np.ndarray, sums: np.ndarray) -> None:
        kernel, tasks, written = self.kernel, [], []
        n_queries = 4 if kernel.is_linear else len(positions)  # one query takes as long as a few in a tile
        width = _stripe_width(len(self.rows), n_queries * kernel.nanoseconds)
        for own, columns, blocks in self._layout:
            terms = []
            for rows, cache in blocks:
                inside = slice(*np.searchsorted(positions, [rows.start, rows.stop]))
                chosen, weights = self.rows[positions[inside]], coefficients[inside]
                if kernel.is_linear:
                    terms.append(_Terms(kernel.combine(columns, chosen, weights), np.ones(1)))
                elif cache is None:
                    terms.append(_Terms(columns.read(kernel.X, chosen), weights))
                else:
                    slots, is_cached = cache.reserve(lines := positions[inside] - rows.start)
                    queries = columns.read(kernel.X, chosen[~is_cached])
                    terms.append(_Terms(queries, weights, cache.values, slots, is_cached))
                    written.append((cache, lines))
            tasks += [(columns, terms, stripe, sums[own]) for stripe in spans(columns.count, width)]
        map_blocks(_add_stripe, tasks)
        for cache, lines in written:
            cache.commit(lines)


def _add_stripe(task: tuple[Columns, list[_Terms], slice, np.ndarray]) -> None:
    columns, terms, stripe, sums = task
    for block in terms:
        add_rows(columns, *block, stripe.start, stripe.stop, sums)
