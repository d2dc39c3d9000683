"""The search for donors: for each missing cell, the nearest fitted rows that have a value in its column."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .._core.parallel.blocks import available_threads, map_blocks, spans
from .._core.validation.arrays import Matrix
from .._distances import Index, index_for
from .._distances.formulas import FormulaIndex
from .._distances.index import as_dense
from .._distances.metrics import UserMetric
from .._distances.search import scan_in_steps
from .._kernels.distances.collect import Collector, Nearest
from .._kernels.metrics import formulas
from .._kernels.metrics.dense_metric import DenseKind, DenseMetric
from .._kernels.neighbors.donors import Donors

_MAX_BLOCK_QUERIES = 256  # enough to amortise transposing the fitted rows
_MIN_BLOCK_PAIRS = 1 << 16


class FoundDonors(NamedTuple):
    """The donors of each cell, nearest first. Only the first `counts[cell]` slots of a cell hold one."""

    distances: np.ndarray
    rows: np.ndarray
    counts: np.ndarray


class _SharedFeaturesIndex(FormulaIndex):
    """An index that passes over the pairs which share no feature."""

    def scan(self, queries: Matrix, rows: slice, collector: Collector) -> None:
        formulas.scan(self.metric, as_dense(queries), self.X, rows.start, rows.stop, collector)


class DonorSearch:
    """A search among the rows of X. NaN is missing in X and in queries, but a user's metric sees `marker` instead."""

    def __init__(self, X: np.ndarray, metric: str | Callable[..., float], marker: Any) -> None:
        self.X, self.marker, self.is_user_metric = X, marker, callable(metric)
        self.index: Index
        if self.is_user_metric:
            self.index = index_for(self._as_measured(X), UserMetric(metric, {"missing_values": marker}))
        else:
            self.index = _SharedFeaturesIndex(X, DenseMetric(DenseKind.NAN_EUCLIDEAN, X.shape[1]))

    def _as_measured(self, rows: np.ndarray) -> np.ndarray:
        return np.where(np.isnan(rows), self.marker, rows) if self.is_user_metric else rows

    def nearest(self, queries: np.ndarray, is_wanted: np.ndarray, k: int) -> FoundDonors:
        """Return up to k donors for each wanted cell, in row-major order. A row at a distance of NaN is no donor."""
        columns = np.ascontiguousarray(np.nonzero(is_wanted)[1])
        offsets = np.concatenate([[0], np.cumsum(is_wanted.sum(axis=1))])
        distances, rows = np.empty((len(columns), k)), np.empty((len(columns), k), np.int64)

        def search(block: slice) -> None:
            cells = slice(offsets[block.start], offsets[block.stop])
            nearest = Nearest(distances[cells], rows[cells])
            # A user's index gives NaN only to a collector that wants every distance.
            own_offsets = offsets[block.start : block.stop + 1] - cells.start
            donors = Donors(nearest, own_offsets, columns[cells], self.X, wants_all=self.is_user_metric)
            scan_in_steps(self.index, self._as_measured(queries[block]), slice(0, len(self.X)), donors)
            nearest.settle()
            order = np.lexsort((rows[cells], distances[cells]))
            for found in (distances, rows):
                found[cells] = np.take_along_axis(found[cells], order, axis=1)

        n_threads = available_threads(None) if self.index.is_parallel else 1
        n_blocks = -(-len(queries) // (n_threads * _MAX_BLOCK_QUERIES)) * n_threads  # as many for every thread
        size = max(-(-len(queries) // max(n_blocks, 1)), _MIN_BLOCK_PAIRS // len(self.X), 1)
        map_blocks(search, spans(len(queries), size), n_threads, "Imputing")
        return FoundDonors(distances, rows, (rows < len(self.X)).sum(axis=1))
