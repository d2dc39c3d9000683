"""Dense rows, all of them: through the cheapest screen that pays, and otherwise on the exact tile."""

from collections.abc import Callable

import numpy as np

from .._core.inputs import Matrix
from .._kernels import exact
from .._kernels.codes import PANEL_WIDTH
from .._kernels.collect import Collector
from .._kernels.metric import Kind, Metric
from .._kernels.screen import Screen
from .index import Index
from .metrics import term_nanoseconds
from .screen import SCREENS, ScreenKind

# A screen is built once the exact tile has cost as much as building it. Costs are in queries on that tile.
_COST_OF_A_PASS = 8  # every search on the exact tile transposes the rows
_COST_OF_A_SCREEN = 24
_SPARSE_SHARE = 0.005  # a scattered value costs about as much as 200 on a screen
_TRIAL_QUERIES = 6
_FEWEST_QUERIES_FOR_A_TRIAL = 100


def as_dense(queries: Matrix) -> np.ndarray:
    return queries if isinstance(queries, np.ndarray) else queries.toarray()


class BruteIndex(Index):
    row_step = PANEL_WIDTH

    def __init__(self, X: np.ndarray, metric: Metric) -> None:
        self.X, self.metric, self.n_rows = X, metric, len(X)
        self.pair_nanoseconds = 1 + X.shape[1] * term_nanoseconds(metric)
        self.screens: dict[ScreenKind, Screen | None] = {}  # None where the rows allow none
        self._spent = 0.0
        self._for_sparse: Index | None = None

    def serving(self, queries: Matrix) -> Index:
        if isinstance(queries, np.ndarray) or queries.nnz > _SPARSE_SHARE * queries.shape[0] * queries.shape[1]:
            return self
        from .postings import DenseRowsIndex

        self._for_sparse = self._for_sparse or DenseRowsIndex(self.X, self.metric)
        return self._for_sparse if self.metric.is_moderate and self.metric.kind != Kind.CHEBYSHEV else self

    def prepare(self, queries: Matrix, k: int, collector_for: Callable[[int], Collector], n_jobs: int | None) -> None:
        n_queries, unscreened = queries.shape[0], 1.0
        for kind in SCREENS:
            if not kind.suits(self.n_rows, k):
                continue
            if kind not in self.screens:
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

    def scan(self, queries: Matrix, rows: slice, collector: Collector) -> None:
        queries, reached = as_dense(queries), rows.start
        for kind in SCREENS:
            screen = self.screens.get(kind)
            if screen and reached < rows.stop and kind.suits(self.n_rows, collector.k) and not collector.wants_all:
                reached = screen.scan(queries, reached, rows.stop, collector)
        if reached < rows.stop:
            self._spent += (_COST_OF_A_PASS + len(queries)) * (rows.stop - reached) / self.n_rows
            exact.scan(self.metric, queries, self.X, reached, rows.stop, collector)
