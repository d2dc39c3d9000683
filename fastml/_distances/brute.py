"""Dense rows, all of them: through the cheapest screen that pays, and otherwise on the exact tile."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .._core.validation.arrays import Matrix, as_floats
from .._kernels.distances import exact
from .._kernels.distances.collect import Collector
from .._kernels.distances.metric import Kind, Metric
from .._kernels.distances.quantize import PANEL_WIDTH
from .._kernels.distances.screen import Screen
from .copies import earlier_copies, has_many_copies
from .grid import byte_screen
from .index import Index
from .metrics import term_nanoseconds
from .projection import ProjectedScreen, projected_screen
from .screen import float_screen

# A screen is built once the exact tile has cost as much as building it. Costs are in queries on that tile.
_COST_OF_A_PASS = 8  # every search on the exact tile transposes the rows
_COST_OF_A_SCREEN = 24
_SPARSE_SHARE = 0.005  # a scattered value costs about as much as 200 on a screen
_FEWEST_PAIRS_FOR_COPIES = 1e7  # looking for them takes 0.2 ms, and counting them as long as 200 queries
_TRIAL_QUERIES = 6
_HOPELESS_SHARE = 0.9  # of the rows that a trial leaves; trying again for each block cost a quarter more
_FEWEST_QUERIES_FOR_A_TRIAL = 100


class ScreenKind(NamedTuple):
    build: Callable[[np.ndarray, Metric, int | None], Screen | ProjectedScreen | None]  # None where the rows allow none
    rows_per_k: int  # with fewer, measuring the rows that pass costs more than the screen saves
    fewest_queries: int = 0  # in one search, to pay for the building
    fewest_pairs: float = 0

    def suits(self, n_rows: int, k: int) -> bool:
        return n_rows >= self.rows_per_k * (k + 4)

    def is_affordable(self, n_rows: int, n_queries: int) -> bool:
        return n_queries >= self.fewest_queries and n_queries * n_rows >= self.fewest_pairs


# Cheapest first.
SCREENS = [ScreenKind(projected_screen, 2500, 1000, 6e7), ScreenKind(byte_screen, 800), ScreenKind(float_screen, 12)]


def as_dense(queries: Matrix) -> np.ndarray:
    return as_floats(queries) if isinstance(queries, np.ndarray) else queries.toarray()


class BruteIndex(Index):
    row_step = PANEL_WIDTH

    def __init__(self, X: np.ndarray, metric: Metric) -> None:
        self.X, self.metric, self.n_rows = X, metric, len(X)
        self.pair_nanoseconds = 1 + X.shape[1] * term_nanoseconds(metric)
        self.screens: dict[ScreenKind, Screen | ProjectedScreen | None] = {}
        self._spent = 0.0
        self._deduplicated: dict[int, tuple[Index, np.ndarray] | None] = {}  # for the last k
        self._for_sparse: Index | None = None

    def specialized_for(self, queries: Matrix) -> Index:
        if isinstance(queries, np.ndarray) or queries.nnz > _SPARSE_SHARE * queries.shape[0] * queries.shape[1]:
            return self
        from .postings import DenseRowsIndex

        self._for_sparse = self._for_sparse or DenseRowsIndex(self.X, self.metric)
        return self._for_sparse if self.metric.is_moderate and self.metric.kind != Kind.CHEBYSHEV else self

    def deduplicated(self, n_queries: int, k: int, n_jobs: int | None) -> tuple[Index, np.ndarray] | None:
        known = self._deduplicated
        if k in known or n_queries < _FEWEST_QUERIES_FOR_A_TRIAL or n_queries * self.n_rows < _FEWEST_PAIRS_FOR_COPIES:
            return known.get(k)
        found = None
        if (
            has_many_copies(self.X)
            and len(rows := np.flatnonzero(earlier_copies(self.X, n_jobs) < k)) < self.n_rows / 2
        ):
            found = BruteIndex(self.X[rows], self.metric), rows
        self._deduplicated = {k: found}
        return found

    def prepare(self, queries: Matrix, k: int, collector_for: Callable[[int], Collector], n_jobs: int | None) -> None:
        n_queries, unscreened = queries.shape[0], 1.0
        for kind in SCREENS:
            if not kind.suits(self.n_rows, k):
                continue
            if kind not in self.screens:
                if not kind.is_affordable(self.n_rows, n_queries):
                    continue
                if self._spent + unscreened * (_COST_OF_A_PASS + n_queries) < _COST_OF_A_SCREEN:
                    return
                self.screens[kind], self._spent = kind.build(self.X, self.metric, n_jobs), 0
            if (screen := self.screens[kind]) is None:
                continue
            self.pair_nanoseconds = (1 + self.X.shape[1] * term_nanoseconds(self.metric)) / 4
            unscreened = 0
            if n_queries >= _FEWEST_QUERIES_FOR_A_TRIAL and SCREENS[-1] not in self.screens:
                trial = as_dense(queries[:: n_queries // _TRIAL_QUERIES][:_TRIAL_QUERIES])
                unscreened = 1 - screen.scan(trial, 0, self.n_rows, collector_for(len(trial))) / self.n_rows
                if k and _HOPELESS_SHARE < unscreened < 1:  # at 1, a query was out of range, which says nothing of X
                    self.screens[kind] = None

    def scan(self, queries: Matrix, rows: slice, collector: Collector) -> None:
        queries, reached = as_dense(queries), rows.start
        for kind in SCREENS:
            screen = self.screens.get(kind)
            if screen and reached < rows.stop and kind.suits(self.n_rows, collector.k) and not collector.wants_all:
                reached = screen.scan(queries, reached, rows.stop, collector)
        if reached < rows.stop:
            self._spent += (_COST_OF_A_PASS + len(queries)) * (rows.stop - reached) / self.n_rows
            exact.scan(self.metric, queries, self.X, reached, rows.stop, collector)
