"""A metric that the user wrote: compiled if Numba can, and otherwise run as Python."""

import numpy as np

from .._core.blocks import checkpoint, spans
from .._core.inputs import Matrix
from .._core.warn import warn
from .._kernels.collect import Collector
from ..exceptions import PerformanceWarning
from .brute import as_dense
from .index import Index
from .jit import CannotCompile, compile_table
from .metrics import UserMetric

_VALUES_PER_STRIP = 1 << 14


def _read_only_doubles(rows: np.ndarray) -> np.ndarray:
    view = np.require(rows, np.float64, "C").view()
    view.flags.writeable = False
    return view


class UserIndex(Index):
    def __init__(self, X: Matrix, metric: UserMetric) -> None:
        self.X, self.metric, self.n_rows = X, metric, X.shape[0]
        self.is_dense = isinstance(X, np.ndarray)
        try:
            if not self.is_dense:
                raise CannotCompile("it is given sparse rows")
            self.fill = compile_table(metric)
            self.pair_nanoseconds = 50 + 5 * X.shape[1]
        except CannotCompile as reason:
            name = getattr(metric.function, "__name__", metric.function)
            warn(f"The metric {name} runs as Python, since Numba cannot compile it: {reason}", PerformanceWarning)
            self.fill, self.pair_nanoseconds = self._fill_in_python, 5000
            self.is_parallel = False  # it holds the GIL, and may not expect threads

    def _fill_in_python(self, queries: Matrix, rows: Matrix, out: np.ndarray) -> None:
        function, parameters = self.metric
        left, right = ([M[i] if self.is_dense else M[[i]] for i in range(M.shape[0])] for M in (queries, rows))
        for line, query in zip(out, left, strict=True):
            line[:] = [np.asarray(function(query, row, **parameters), np.float64).item() for row in right]

    def scan(self, queries: Matrix, rows: slice, collector: Collector) -> None:
        queries = _read_only_doubles(as_dense(queries)) if self.is_dense else type(self.X)(queries)
        for strip in spans(rows.stop - rows.start, min(max(_VALUES_PER_STRIP // self.X.shape[1], 16), 256)):
            checkpoint()
            first = rows.start + strip.start
            block = self.X[first : rows.start + strip.stop]
            distances = np.empty((queries.shape[0], block.shape[0]))
            self.fill(queries, _read_only_doubles(block) if self.is_dense else block, distances)
            if not collector.wants_all and np.isnan(distances).any():
                row = first + np.argwhere(np.isnan(distances))[0, 1]
                raise ValueError(f"The metric returned NaN for fitted row {row}, so neighbours cannot be ranked.")
            collector.offer_table(distances, first)
