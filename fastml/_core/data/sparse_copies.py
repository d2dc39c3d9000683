"""Rearranged copies of a sparse matrix. Large ones are made on all threads, where SciPy would use one."""

from typing import Any

import numpy as np

from ..._kernels.common.sparse import copy_runs, count_columns, scatter_columns
from ..parallel.blocks import available_threads, map_blocks, spans
from ..validation.sparse import SparseMatrix, assemble, check_sparse

_VALUES_PER_BLOCK = 1 << 17
_MIN_VALUES_PER_COLUMN = 2  # in a block, which keeps a count for each column


def take_sparse_rows(X: Any, rows: np.ndarray) -> SparseMatrix:
    """Return a CSR copy of the rows at these positions."""
    X = check_sparse(X).tocsr()
    if X.ndim != 2 or rows.dtype.kind not in "iu" or rows.ndim != 1 or X.nnz < _VALUES_PER_BLOCK:
        return X[rows]
    starts, lengths = X.indptr[:-1][rows].astype(np.int64), np.diff(X.indptr)[rows]
    offsets = np.append(0, np.cumsum(lengths, dtype=np.int64))
    if offsets[-1] > np.iinfo(X.indices.dtype).max or X.dtype.hasobject:
        return X[rows]
    sources = [np.ascontiguousarray(array) for array in (X.indices, X.data)]
    copies = [np.empty(offsets[-1], source.dtype) for source in sources]

    def copy(block: slice) -> None:
        for source, target in zip(sources, copies, strict=True):
            copy_runs(
                source.view(np.uint8), starts[block], offsets[block.start :], source.itemsize, target.view(np.uint8)
            )

    map_blocks(copy, spans(len(rows), _VALUES_PER_BLOCK * X.shape[0] // X.nnz + 1))
    return assemble(type(X), (len(rows), X.shape[1]), offsets.astype(X.indices.dtype), *copies)


def transpose(X: SparseMatrix, n_jobs: int | None = None) -> SparseMatrix:
    """Return the transpose of a checked CSR matrix of floats, as CSR with sorted indices."""
    n_rows, n_columns = X.shape
    n_blocks = min(X.nnz // max(_VALUES_PER_BLOCK, _MIN_VALUES_PER_COLUMN * n_columns), available_threads(n_jobs))
    if n_blocks < 2 or n_rows > np.iinfo(X.indices.dtype).max:
        return X.T.tocsr()
    edges = [0, *np.searchsorted(X.indptr, np.arange(1, n_blocks) * (X.nnz / n_blocks)).tolist(), n_rows]
    places = np.zeros((n_blocks + 1, n_columns), np.int64)  # where each block's part of each column starts
    map_blocks(lambda at: count_columns(X, edges[at], edges[at + 1], places[at + 1]), range(n_blocks), n_jobs)
    offsets = np.append(0, places.sum(axis=0).cumsum())
    places[0] = offsets[:-1]
    for at in range(1, n_blocks):
        places[at] += places[at - 1]
    rows, values = np.empty(X.nnz, X.indices.dtype), np.empty(X.nnz, X.dtype)
    map_blocks(
        lambda at: scatter_columns(X, edges[at], edges[at + 1], places[at], rows, values), range(n_blocks), n_jobs
    )
    return assemble(type(X), (n_columns, n_rows), offsets.astype(rows.dtype), rows, values)


def to_csr(X: SparseMatrix, n_jobs: int | None = None) -> SparseMatrix:
    """Return a checked CSR or CSC matrix of floats as CSR."""
    return X if X.format == "csr" else transpose(X.T, n_jobs)
