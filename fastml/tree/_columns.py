"""X in the forms that a tree grows on, which `_kernels/tree/columns.pxd` describes."""

from typing import Any

import numpy as np

from .._core.parallel.blocks import available_threads, checkpoint, map_blocks, spans
from .._core.validation.arrays import Matrix
from .._kernels.tree.columns import Columns
from .._kernels.tree.ranks import bin_columns, cut_columns, rank_words, write_words
from ._bins import bin_counts

_ROWS_PER_BIN = 4  # with fewer, a sorted column is quicker
_COLUMNS_PER_DRAWN = 48  # sorting the drawn columns in each node lost to moving them all at 32, and won at 64
_MOST_UNSORTED_VALUES = 1 << 23  # that the root sorts, in one step which Ctrl-C cannot cut short
_FEWEST_PARALLEL_VALUES = 1 << 16
_VALUES_PER_BLOCK = 1 << 25


def _column_blocks(n_columns: int, n_rows: int) -> list[slice]:
    """Up to two cache lines of each row."""
    n_blocks = min(2 * available_threads(None), n_columns * n_rows // _FEWEST_PARALLEL_VALUES + 1)
    return spans(n_columns, max(min(-(-n_columns // n_blocks), 16, _VALUES_PER_BLOCK // n_rows), 1))


def _dense_columns(
    X: np.ndarray, rows: np.ndarray, is_categorical: np.ndarray, edges: np.ndarray | None, keeps_values: bool
) -> Columns:
    n_rows, n_features = len(rows), X.shape[1]
    codes = np.empty((n_features, n_rows), np.uint8)
    n_bins, has_missing = np.zeros(n_features, np.int32), np.zeros(n_features, np.uint8)
    most_bins = min(n_rows // _ROWS_PER_BIN, 256)

    def code(block: slice) -> None:
        if edges is None or is_categorical[block].any():
            bin_columns(X[:, block], rows, most_bins, codes[block], n_bins[block], has_missing[block])
        if edges is not None:
            is_cut = ~is_categorical[block]
            counts = bin_counts(edges[block]) * is_cut
            cut_columns(X[:, block], rows, edges[block], counts, codes[block], has_missing[block])
            n_bins[block][is_cut] = (counts + has_missing[block])[is_cut]

    map_blocks(code, _column_blocks(n_features, n_rows), label="Binning")
    features = np.flatnonzero(n_bins < 0)
    if len(features) == n_features:
        codes = codes[:0].copy()
    entries = np.empty((len(features), n_rows), np.uint64)

    def sort(block: slice) -> None:
        write_words(X, rows, features[block], entries[block])
        spare = np.empty(n_rows, np.uint64)
        for feature, words in zip(features[block], entries[block], strict=True):
            checkpoint()
            rank_words(X, rows, feature, words, spare)

    map_blocks(sort, _column_blocks(len(features), n_rows), label="Sorting")
    lines = np.cumsum(n_bins < 0) - 1
    sources = np.empty(n_rows if len(codes) else 0, np.uint32)
    columns = Columns.dense(entries, lines, codes, sources, n_bins, has_missing, is_categorical.view(np.uint8))
    if keeps_values:
        distinct = map_blocks(lambda feature: np.unique(X[rows, feature]), range(n_features), label="Sorting")
        columns.values = np.concatenate(distinct, dtype=np.float64)
        columns.value_starts = np.cumsum([0, *map(len, distinct[:-1])]) - (n_bins < 0)  # sorted ranks count from 1
    return columns


def _sparse_columns(X: Any, rows: np.ndarray, keeps_values: bool) -> Columns:
    X = (X if len(rows) == X.shape[0] else X[rows]).tocsc()
    X.eliminate_zeros()
    features = np.repeat(np.arange(X.shape[1], dtype=np.int32), np.diff(X.indptr))
    entries, is_new = np.empty(X.nnz, np.uint64), np.ones(X.nnz, bool)

    def sort(block: slice) -> np.ndarray:
        order = np.lexsort((X.data[block], features[block]))
        entries[block], values = X.indices[block][order], X.data[block][order]
        is_new[block][1:] = (values[1:] != values[:-1]) | (np.diff(features[block]) != 0)
        return 2 * features[block][is_new[block]].astype(np.int64) + (values[is_new[block]] > 0)

    ends = np.unique(np.append(X.indptr[features[::_FEWEST_PARALLEL_VALUES]], X.nnz))
    segments = map_blocks(sort, list(map(slice, ends[:-1], ends[1:])), label="Sorting")
    entries |= (np.cumsum(is_new, dtype=np.uint64) - np.uint64(1)) << np.uint64(32)
    columns = Columns.sparse(entries, np.concatenate([np.empty(0, np.int64), *segments]), X.shape[1])
    if keeps_values:
        columns.values = X.data[np.lexsort((X.data, features))[is_new]].astype(np.float64)
        columns.value_starts = np.zeros(X.shape[1], np.int64)
    return columns


def columns_of(
    X: Matrix, rows: np.ndarray, is_categorical: np.ndarray, edges: np.ndarray | None, n_drawn: int, keeps_values: bool
) -> Columns:
    if not isinstance(X, np.ndarray):
        return _sparse_columns(X, rows, keeps_values)
    draws_few = n_drawn * _COLUMNS_PER_DRAWN <= X.shape[1] and n_drawn * len(rows) <= _MOST_UNSORTED_VALUES
    if draws_few and edges is None and not keeps_values:
        return Columns.unsorted(X, rows, is_categorical.view(np.uint8))
    return _dense_columns(X, rows, is_categorical, edges, keeps_values)
