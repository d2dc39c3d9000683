"""Search under a metric that is a Python function: compiled if Numba can, and otherwise interpreted."""

import time
from collections.abc import Callable

import numpy as np

from .._core.parallel.blocks import checkpoint
from .._core.validation.arrays import Matrix
from .._core.warn import warn
from .._kernels.distances.collect import Collector
from ..exceptions import PerformanceWarning
from .index import Index, as_dense, nan_distance_error
from .jit import CannotCompile, compile_table
from .metrics import UserMetric

_VALUES_PER_STRIP = 1 << 14
_FILL_SECONDS = 0.05  # between two checks for Ctrl-C


def _read_only_doubles(rows: np.ndarray) -> np.ndarray:
    view = np.require(rows, np.float64, "C").view()
    view.flags.writeable = False
    return view


class UserIndex(Index):
    """An index that calls the metric on every pair."""

    def __init__(self, X: Matrix, metric: UserMetric) -> None:
        self.X, self.metric, self.n_rows = X, metric, X.shape[0]
        self.is_dense = isinstance(X, np.ndarray)
        self.pairs_per_fill, self.strip_rows = 4, min(max(_VALUES_PER_STRIP // X.shape[1], 16), 256)
        if not callable(metric.function):
            self.fill: Callable[[Matrix, Matrix, np.ndarray], None] = self._fill_by_object
            self.pair_nanoseconds, self.is_parallel = 50 + 5 * X.shape[1], False
            return
        try:
            if not self.is_dense:
                raise CannotCompile("it is given sparse rows")
            compiled = compile_table(metric)
            self.fill = lambda queries, rows, out: compiled(as_dense(queries), as_dense(rows), out)
            self.pair_nanoseconds = 50 + 5 * X.shape[1]
        except CannotCompile as reason:
            name = getattr(metric.function, "__name__", metric.function)
            warn(f"The metric {name} runs as Python, since Numba cannot compile it: {reason}", PerformanceWarning)
            self.fill, self.pair_nanoseconds = self._fill_in_python, 5000
            self.is_parallel = False  # it holds the GIL, and may not expect threads

    def _fill_by_object(self, queries: Matrix, rows: Matrix, out: np.ndarray) -> None:
        out[:] = self.metric.function.pairwise(queries, rows, **self.metric.parameters)

    def _fill_in_python(self, queries: Matrix, rows: Matrix, out: np.ndarray) -> None:
        function, parameters = self.metric
        left, right = ([M[i] if self.is_dense else M[[i]] for i in range(M.shape[0])] for M in (queries, rows))
        for line, query in zip(out, left, strict=True):
            line[:] = [np.asarray(function(query, row, **parameters), np.float64).item() for row in right]

    def scan(self, queries: Matrix, rows: slice, collector: Collector) -> None:
        if self.is_dense:
            queries = _read_only_doubles(as_dense(queries))
        else:
            sparse_class: Callable[[Matrix], Matrix] = type(self.X)
            queries = sparse_class(queries)
        first = rows.start
        while first < rows.stop:
            block = self.X[first : min(first + min(self.pairs_per_fill, self.strip_rows), rows.stop)]
            distances = self._measure(queries, _read_only_doubles(block) if self.is_dense else block)
            if not collector.wants_all and np.isnan(distances).any():
                raise nan_distance_error(first + np.argwhere(np.isnan(distances))[0, 1])
            collector.offer_table(distances, first)
            first += block.shape[0]

    def _measure(self, queries: Matrix, rows: Matrix) -> np.ndarray:
        """Return all distances from the queries to the rows.

        The function's cost is unknown, so each call is timed to size the next, which keeps Ctrl-C responsive.
        """
        distances, first = np.empty((queries.shape[0], rows.shape[0])), 0
        while first < len(distances):
            checkpoint()
            part, started = slice(first, first + max(self.pairs_per_fill // rows.shape[0], 1)), time.perf_counter()
            self.fill(queries[part], rows, distances[part])
            affordable = distances[part].size * _FILL_SECONDS / (time.perf_counter() - started + 1e-6)
            self.pairs_per_fill, first = max(int(min(affordable, 8 * self.pairs_per_fill)), 1), part.stop
        return distances
