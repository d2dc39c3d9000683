"""Distances that the user has computed: each query is a row of them."""

import numpy as np

from .._core.validation.arrays import Matrix
from .._core.validation.sparse import SparseMatrix
from .._kernels.distances.collect import Collector
from .index import Index

_VALUES_PER_COPY = 1 << 16


class PrecomputedIndex(Index):
    """An index whose queries are rows of distances to the fitted rows.

    A sparse query's neighbours are among the distances that it stores, zeros included. If the collector wants every
    distance, those that are not stored count as 0.
    """

    pair_nanoseconds = 1
    scans_ranges = False
    keeps_sparse = True

    def __init__(self, n_rows: int) -> None:
        self.n_rows = n_rows

    def scan(self, queries: Matrix, rows: slice, collector: Collector) -> None:
        if isinstance(queries, np.ndarray):
            self._offer_columns(queries, collector)
        elif collector.wants_all:
            self._offer_columns(queries.tocsc(), collector)
        else:
            self._offer_stored(queries, collector)

    def _offer_columns(self, queries: Matrix, collector: Collector) -> None:
        step = max(_VALUES_PER_COPY // queries.shape[0], 64)
        for first in range(0, self.n_rows, step):
            part = queries[:, first : first + step]
            dense = part if isinstance(part, np.ndarray) else part.toarray()
            collector.offer_table(np.ascontiguousarray(dense, np.float64), first)

    def _offer_stored(self, queries: SparseMatrix, collector: Collector) -> None:
        min_stored = np.diff(queries.indptr).min()
        if min_stored < collector.k:
            raise ValueError(
                f"{collector.k} neighbors per samples are required, but some samples have only {min_stored} neighbors "
                "in precomputed graph matrix. Lower n_neighbors, or store more distances."
            )
        offsets, columns = queries.indptr.astype(np.int64), queries.indices.astype(np.int64)
        collector.offer_lists(offsets, columns, queries.data.astype(np.float64))
