"""Search of sparse rows through an inverted index, which lists the rows that have each feature."""

import numpy as np
from scipy import sparse

from .._core.data.sparse_copies import transpose
from .._core.parallel.blocks import checkpoint
from .._core.validation.arrays import Matrix
from .._core.validation.sparse import SparseMatrix, assemble, canonical_csr
from .._kernels.distances.collect import Collector
from .._kernels.distances.metric import Metric
from .._kernels.distances.postings import NORM_PADDING, Postings
from .index import Index
from .metrics import term_nanoseconds


class PostingsIndex(Index):
    """An index over sparse rows. Dense queries are made sparse a block at a time."""

    keeps_sparse = True
    min_block_queries = 24  # they share no work, and their costs differ widely

    def __init__(self, X: SparseMatrix, metric: Metric, n_jobs: int | None = None) -> None:
        self.n_rows = X.shape[0]
        if self.n_rows >= 2**31:
            raise ValueError(f"A sparse index holds fewer than 2**31 rows, and X has {self.n_rows}.")
        if X.shape[1] > X.nnz:  # as with hashed features: keep lists only for those that some row has
            features, columns = np.unique(X.indices, return_inverse=True)
            columns = columns.astype(X.indptr.dtype)
        else:
            features, columns = np.arange(X.shape[1]), X.indices
        lists = transpose(assemble(sparse.csr_matrix, (self.n_rows, len(features)), X.indptr, columns, X.data), n_jobs)
        self.postings = Postings(
            metric,
            X,
            features.astype(np.int64, copy=False),
            lists.indptr.astype(np.int64, copy=False),
            lists.indices.astype(np.int32, copy=False),
            lists.data[None],
            np.ones(self.n_rows + NORM_PADDING),
        )
        shared_features = np.square(np.diff(lists.indptr) / self.n_rows).sum()  # expected between two rows
        terms = shared_features if self.postings.has_norms else 2 * X.nnz / self.n_rows
        self.pair_nanoseconds = 1 + terms * (2 + 2 * term_nanoseconds(metric))

    def scan(self, queries: Matrix, rows: slice, collector: Collector) -> None:
        if isinstance(queries, np.ndarray):
            queries = canonical_csr(sparse.csr_matrix(queries), "X", queries.dtype)
        self.postings.scan(queries, rows.start, rows.stop, collector, checkpoint)


class DenseRowsIndex(Index):
    """An index over dense rows for sparse queries, such as centroids for text. It reads only their non-zeros."""

    keeps_sparse = True

    def __init__(self, X: np.ndarray, metric: Metric) -> None:
        self.n_rows, self.pair_nanoseconds = len(X), 1 + X.shape[1] * term_nanoseconds(metric)
        no_lists = np.empty(0, np.int64), np.zeros(1, np.int64), np.empty(0, np.int32)
        self.postings = Postings(metric, None, *no_lists, X, np.ones(len(X) + NORM_PADDING))

    def scan(self, queries: Matrix, rows: slice, collector: Collector) -> None:
        self.postings.scan(queries, rows.start, rows.stop, collector, checkpoint)
