"""Distances that the user has computed: each query is a row of them."""

import numpy as np

from .._core.validation.arrays import Matrix
from .._kernels.distances.collect import Collector
from .index import Index

_VALUES_PER_COPY = 1 << 16


class PrecomputedIndex(Index):
    """A sparse query's neighbours are among the distances that it stores, zeros included.

    Where every distance is wanted, those that it does not store are 0.
    """

    pair_nanoseconds = 1
    scans_part = False
    keeps_sparse = True

    def __init__(self, n_rows: int) -> None:
        self.n_rows = n_rows

    def scan(self, queries: Matrix, rows: slice, collector: Collector) -> None:
        is_dense = isinstance(queries, np.ndarray)
        if is_dense or collector.wants_all:
            step, by_column = max(_VALUES_PER_COPY // queries.shape[0], 64), queries if is_dense else queries.tocsc()
            for first in range(0, self.n_rows, step):
                part = by_column[:, first : first + step]
                collector.offer_table(np.ascontiguousarray(part if is_dense else part.toarray(), np.float64), first)
            return
        fewest = np.diff(queries.indptr).min()
        if fewest < collector.k:
            raise ValueError(
                f"{collector.k} neighbors per samples are required, but some samples have only {fewest} neighbors in "
                "precomputed graph matrix. Lower n_neighbors, or store more distances."
            )
        offsets, columns = queries.indptr.astype(np.int64), queries.indices.astype(np.int64)
        collector.offer_lists(offsets, columns, queries.data.astype(np.float64))
