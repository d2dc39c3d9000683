"""Search under a metric that is a Python function: compiled if Numba can, and otherwise interpreted."""

import copy
import math
import time
from collections.abc import Callable
from typing import Any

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
_MIN_CHECKED_PAIRS, _MAX_CHECKED_PAIRS = 4, 64
_PAIRS_PER_CHECK = 10_000  # a checked pair costs about as much as a thousand compiled ones
_SAMPLING_STEPS = (0.7548776662466927, 0.5698402909980532)  # their multiples cover the unit square evenly
_TOLERANCE = 1e-6  # compiled sums run in another order, and the function may subtract them

_Fill = Callable[[Any, Any, np.ndarray], None]  # takes queries and rows, and writes their distances


def _read_only_doubles(rows: np.ndarray) -> np.ndarray:
    view = np.require(rows, np.float64, "C").view()
    view.flags.writeable = False
    return view


def _distance_or_nan(fill: _Fill, query: np.ndarray, row: np.ndarray) -> float:
    distance = np.empty((1, 1))
    try:
        with np.errstate(all="ignore"):
            fill(query, row, distance)
    except Exception:  # the user's own error, which is raised if a search needs this pair
        return math.nan
    return distance.item()


class UserIndex(Index):
    """An index that calls the metric on every pair."""

    def __init__(self, X: Matrix, metric: UserMetric) -> None:
        self.X, self.metric, self.n_rows = X, metric, X.shape[0]
        self.is_dense = isinstance(X, np.ndarray)
        self.pairs_per_fill, self.strip_rows = 4, min(max(_VALUES_PER_STRIP // X.shape[1], 16), 256)
        self.fill: _Fill = self._fill_by_object
        self.pair_nanoseconds, self.is_parallel = 50 + 5 * X.shape[1], False
        if callable(metric.function):
            self._compile_for(X)

    def _compile_for(self, queries: Matrix) -> None:
        """Use the compiled function if it agrees with Python on some pairs, and otherwise warn and use Python."""
        try:
            if not self.is_dense:
                raise CannotCompile("it is given sparse rows")
            compiled = compile_table(self.metric)
            self._check(compiled, queries)
        except CannotCompile as reason:
            name = getattr(self.metric.function, "__name__", self.metric.function)
            warn(f"The metric {name} runs as Python, since Numba cannot compile it: {reason}", PerformanceWarning)
            self.fill, self.pair_nanoseconds = self._fill_in_python, 5000
            self.is_parallel = False  # it holds the GIL, and may not expect threads
        else:
            self.fill, self.is_parallel = compiled, True

    def _check(self, compiled: _Fill, queries: Matrix) -> None:
        """Raise `CannotCompile` if Python gives another distance for one of a sample of pairs.

        Numba's arithmetic is not Python's: its integers wrap around, `2**-1` is 0, and NumPy's booleans add up to 2.
        """
        n_pairs = min(_MIN_CHECKED_PAIRS + queries.shape[0] * self.n_rows // _PAIRS_PER_CHECK, _MAX_CHECKED_PAIRS)
        found, steps = [], np.arange(1, n_pairs + 1)[:, None] * _SAMPLING_STEPS % 1 * (queries.shape[0], self.n_rows)
        for i, j in dict.fromkeys(map(tuple, steps.astype(int).tolist())):
            query, row = _read_only_doubles(as_dense(queries[i : i + 1])), _read_only_doubles(self.X[j : j + 1])
            if (query != row).any():  # between equal rows, rounding alone can be the whole distance
                found.append([_distance_or_nan(fill, query, row) for fill in (compiled, self._fill_in_python)])
            checkpoint()
        noise = _TOLERANCE**2 * max((abs(python) for _, python in found if math.isfinite(python)), default=0)
        for ours, python in found:
            if not (math.isclose(ours, python, rel_tol=_TOLERANCE, abs_tol=noise) or np.isnan([ours, python]).all()):
                raise CannotCompile(
                    f"the compiled code gives {ours} where Python gives {python}. Its integers differ from Python's, "
                    "so compute in floats: write 2.0**-i for 2**-i."
                )

    def specialized_for(self, queries: Matrix) -> Index:
        """Return an index with the function as it is now: its code or its globals may have changed."""
        if self.fill in (self._fill_by_object, self._fill_in_python):
            return self
        current = copy.copy(self)
        current._compile_for(queries)
        return current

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
