"""Dense rows, all of them: through a screen where one pays, and otherwise on the exact tile."""

import numpy as np

from .._core.inputs import Matrix
from .._kernels import exact
from .._kernels.collect import Collector
from .._kernels.metric import Metric
from .._kernels.screen import PANEL_WIDTH, Screen
from .index import Index
from .metrics import term_nanoseconds
from .screen import build_screen

# Rent until the rent would have bought: costs are in queries on the exact tile.
_COST_OF_A_PASS = 8  # every search on the exact tile transposes the rows
_COST_OF_A_SCREEN = 24


def as_dense(queries: Matrix) -> np.ndarray:
    return queries if isinstance(queries, np.ndarray) else queries.toarray()


class BruteIndex(Index):
    def __init__(self, X: np.ndarray, metric: Metric) -> None:
        self.X, self.metric, self.n_rows = X, metric, len(X)
        self.pair_nanoseconds = 1 + X.shape[1] * term_nanoseconds(metric)
        self._rent = 0.0
        self._screened: Index | None = None

    def prepare(self, n_queries: int, k: int, n_jobs: int | None) -> Index:
        if self.n_rows < 8 * k + 64:  # too few rows would be ruled out
            return self
        if self._screened is None:
            self._rent += _COST_OF_A_PASS + n_queries
            if self._rent < _COST_OF_A_SCREEN:
                return self
            screen = build_screen(self.X, self.metric, n_jobs)
            self._screened = BruteIndex(self.X, self.metric) if screen is None else _ScreenedIndex(self, screen)
        return self._screened

    def scan(self, queries: Matrix, rows: slice, collector: Collector) -> None:
        exact.scan(self.metric, as_dense(queries), self.X, rows.start, rows.stop, collector)


class _ScreenedIndex(Index):
    row_step = PANEL_WIDTH

    def __init__(self, plain: BruteIndex, screen: Screen) -> None:
        self.X, self.metric, self.n_rows, self.screen = plain.X, plain.metric, plain.n_rows, screen
        self.pair_nanoseconds = plain.pair_nanoseconds / 3

    def scan(self, queries: Matrix, rows: slice, collector: Collector) -> None:
        queries = as_dense(queries)
        reached = self.screen.scan(queries, rows.start, rows.stop, collector)
        if reached < rows.stop:
            exact.scan(self.metric, queries, self.X, reached, rows.stop, collector)
