"""Brute-force search of dense rows: through the cheapest screen that is effective, and otherwise by the exact scan."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .._core.validation.arrays import Matrix
from .._kernels.distances import exact
from .._kernels.distances.collect import Collector, Nearest
from .._kernels.distances.metric import Kind, Metric
from .._kernels.distances.quantize import PANEL_WIDTH
from .._kernels.distances.screen import Screen
from .duplicates import count_earlier_duplicates, has_many_duplicates
from .grid import byte_screen
from .index import Index, as_dense
from .metrics import term_nanoseconds
from .projection import ProjectedScreen, projected_screen
from .screen import float_screen

# A screen is built once exact scans have cost as much as building it. The unit of cost is one query's exact scan.
_TRANSPOSE_COST = 8  # every exact scan first transposes the rows
_BUILD_COST = 24
_MAX_SPARSE_DENSITY = 0.005  # of queries; one stored value costs about as much as 200 dense ones on a screen
_MIN_PAIRS_TO_DEDUPLICATE = 1e7  # sampling for duplicates takes 0.2 ms, and counting them as long as 200 queries
_TRIAL_QUERIES = 6
_MAX_UNSCREENED = 0.9  # a screen that leaves more in its trial is skipped: retrying in each block costs a quarter more
_MIN_QUERIES_FOR_TRIAL = 100


class ScreenKind(NamedTuple):
    """How to build one kind of screen, and when it is worth using."""

    build: Callable[[np.ndarray, Metric, int | None], Screen | ProjectedScreen | None]  # None for unsuitable rows
    min_rows_per_k: int  # with fewer, measuring the rows that pass costs more than the screen saves
    min_queries: int = 0  # that one search needs to repay building the screen
    min_pairs: float = 0

    def suits(self, n_rows: int, k: int) -> bool:
        return n_rows >= self.min_rows_per_k * (k + 4)

    def is_affordable(self, n_rows: int, n_queries: int) -> bool:
        return n_queries >= self.min_queries and n_queries * n_rows >= self.min_pairs


# Cheapest first.
SCREENS = [ScreenKind(projected_screen, 2500, 1000, 6e7), ScreenKind(byte_screen, 800), ScreenKind(float_screen, 12)]


class BruteIndex(Index):
    """An index that compares each query with every row, and builds screens as searches come to need them."""

    row_step = PANEL_WIDTH

    def __init__(self, X: np.ndarray, metric: Metric) -> None:
        self.X, self.metric, self.n_rows = X, metric, len(X)
        self.pair_nanoseconds = 1 + X.shape[1] * term_nanoseconds(metric)
        self.screens: dict[ScreenKind, Screen | ProjectedScreen | None] = {}
        self._ineffective_from: dict[ScreenKind, int] = {}  # the least k at which a screen failed on X's own rows
        self._exact_cost = 0.0  # of the exact scans since a screen was last built
        self._deduplicated: dict[int, tuple[Index, np.ndarray] | None] = {}  # cached for the last k
        self._for_sparse: Index | None = None

    def specialized_for(self, queries: Matrix) -> Index:
        if isinstance(queries, np.ndarray) or queries.nnz > _MAX_SPARSE_DENSITY * queries.shape[0] * queries.shape[1]:
            return self
        from .postings import DenseRowsIndex

        self._for_sparse = self._for_sparse or DenseRowsIndex(self.X, self.metric)
        return self._for_sparse if self.metric.allows_bounds and self.metric.kind != Kind.CHEBYSHEV else self

    def deduplicated(self, n_queries: int, k: int, n_jobs: int | None) -> tuple[Index, np.ndarray] | None:
        cache = self._deduplicated
        if k in cache or n_queries < _MIN_QUERIES_FOR_TRIAL or n_queries * self.n_rows < _MIN_PAIRS_TO_DEDUPLICATE:
            return cache.get(k)
        found = None
        if (
            has_many_duplicates(self.X)
            and len(rows := np.flatnonzero(count_earlier_duplicates(self.X, n_jobs) < k)) < self.n_rows / 2
        ):
            found = BruteIndex(self.X[rows], self.metric), rows
        self._deduplicated = {k: found}
        return found

    def prepare(self, queries: Matrix, k: int, make_collector: Callable[[int], Collector], n_jobs: int | None) -> None:
        n_queries, unscreened = queries.shape[0], 1.0  # the fraction of rows that the screens so far leave
        for kind in SCREENS:
            if not self._may_use(kind, k):
                continue
            if kind not in self.screens:
                if not kind.is_affordable(self.n_rows, n_queries):
                    continue
                if self._exact_cost + unscreened * (_TRANSPOSE_COST + n_queries) < _BUILD_COST:
                    return
                self.screens[kind], self._exact_cost = kind.build(self.X, self.metric, n_jobs), 0
            if (screen := self.screens[kind]) is None:
                continue
            self.pair_nanoseconds = (1 + self.X.shape[1] * term_nanoseconds(self.metric)) / 4
            unscreened = 0
            if n_queries >= _MIN_QUERIES_FOR_TRIAL and SCREENS[-1] not in self.screens:
                unscreened = self._try_screen(screen, queries, make_collector(_TRIAL_QUERIES))
                if k and unscreened > _MAX_UNSCREENED and self._fails_on_own_rows(screen, k):
                    self._ineffective_from[kind] = k

    def _may_use(self, kind: ScreenKind, k: int) -> bool:
        return kind.suits(self.n_rows, k) and k < self._ineffective_from.get(kind, math.inf)

    def _try_screen(self, screen: Screen | ProjectedScreen, queries: Matrix, collector: Collector) -> float:
        """Return the fraction of the rows that a screen leaves to the next one, for a sample of the queries."""
        trial = as_dense(queries[:: queries.shape[0] // _TRIAL_QUERIES][:_TRIAL_QUERIES])
        return 1 - screen.scan(trial, 0, self.n_rows, collector) / self.n_rows

    def _fails_on_own_rows(self, screen: Screen | ProjectedScreen, k: int) -> bool:
        """Return whether X itself defeats a screen. Unusual queries must not make later searches slower."""
        shape = _TRIAL_QUERIES, k + 1  # a row is its own nearest neighbour
        return self._try_screen(screen, self.X, Nearest(np.empty(shape), np.empty(shape, np.int64))) > _MAX_UNSCREENED

    def scan(self, queries: Matrix, rows: slice, collector: Collector) -> None:
        queries, reached = as_dense(queries), rows.start
        # A screen that lets too many rows through stops early, and the next one continues from there.
        for kind in SCREENS:
            screen = self.screens.get(kind)
            if screen and reached < rows.stop and self._may_use(kind, collector.k) and not collector.wants_all:
                reached = screen.scan(queries, reached, rows.stop, collector)
        if reached < rows.stop:
            self._exact_cost += (_TRANSPOSE_COST + len(queries)) * (rows.stop - reached) / self.n_rows
            exact.scan(self.metric, queries, self.X, reached, rows.stop, collector)
