"""Converts X to the ranks and bin codes that a tree grows on. _kernels/tree/columns.pxd describes the layouts."""

import numpy as np

from .._core.parallel.blocks import available_threads, checkpoint, map_blocks, spans
from .._core.validation.sparse import SparseMatrix
from .._kernels.tree.binning import bin_by_edges, bin_by_value
from .._kernels.tree.columns import Columns
from .._kernels.tree.ranks import pack_sort_keys, rank_column
from ._binning import count_bins
from ._training import GrowthParameters, TrainingSet

_MIN_ROWS_PER_BIN = 4  # with fewer rows for each distinct value, a sorted column is faster than a binned one
_COLUMNS_PER_DRAWN = 48  # sorting in each node was slower than presorting at 32 columns per draw, and faster at 64
_MAX_UNSORTED_VALUES = 1 << 23  # the root sorts its drawn columns in one step, which Ctrl-C cannot interrupt
_MIN_PARALLEL_VALUES = 1 << 16
_VALUES_PER_BLOCK = 1 << 25


def make_columns(training: TrainingSet, rows: np.ndarray, parameters: GrowthParameters) -> Columns:
    """Return these rows of X in the layout that is fastest to search. The choice does not change the tree."""
    X, edges, n_drawn = training.X, training.bin_edges, parameters.max_features
    keep_values = parameters.random_thresholds  # otherwise the search needs only the order of the values
    if not isinstance(X, np.ndarray):
        return _sparse_columns(X, rows, keep_values)
    draws_few = n_drawn * _COLUMNS_PER_DRAWN <= X.shape[1] and n_drawn * len(rows) <= _MAX_UNSORTED_VALUES
    if draws_few and edges is None and not keep_values:
        return Columns.unsorted(X, rows, training.is_categorical.view(np.uint8))
    return _dense_columns(X, rows, training.is_categorical, edges, keep_values)


def _column_blocks(n_columns: int, n_rows: int) -> list[slice]:
    """Cut the columns into blocks for the threads, each at most two cache lines wide."""
    n_blocks = min(2 * available_threads(None), n_columns * n_rows // _MIN_PARALLEL_VALUES + 1)
    return spans(n_columns, max(min(-(-n_columns // n_blocks), 16, _VALUES_PER_BLOCK // n_rows), 1))


def _sorted_entries(X: np.ndarray, rows: np.ndarray, features: np.ndarray) -> np.ndarray:
    """Return the entries of each of these columns, sorted by value and then by position."""
    n_rows = len(rows)
    entries = np.empty((len(features), n_rows), np.uint64)

    def sort_block(block: slice) -> None:
        pack_sort_keys(X, rows, features[block], entries[block])
        buffer = np.empty(n_rows, np.uint64)
        for feature, words in zip(features[block], entries[block], strict=True):
            checkpoint()
            rank_column(X, rows, feature, words, buffer)

    map_blocks(sort_block, _column_blocks(len(features), n_rows), label="Sorting")
    return entries


def rank_targets(y: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Return the place of each of these rows in the sorted order of each output. Equal targets keep their order."""
    ranks = np.empty((len(rows), y.shape[1]), np.int32)
    for column, entries in zip(ranks.T, _sorted_entries(y, rows, np.arange(y.shape[1])), strict=True):
        checkpoint()
        column[entries.astype(np.uint32)] = np.arange(len(rows), dtype=np.int32)
    return ranks


def _dense_columns(
    X: np.ndarray, rows: np.ndarray, is_categorical: np.ndarray, edges: np.ndarray | None, keep_values: bool
) -> Columns:
    """Bin the columns that have edges or few distinct values, and sort the others."""
    n_rows, n_features = len(rows), X.shape[1]
    codes = np.empty((n_features, n_rows), np.uint8)
    n_bins, has_missing = np.zeros(n_features, np.int32), np.zeros(n_features, np.uint8)
    max_bins = min(n_rows // _MIN_ROWS_PER_BIN, 256)

    def bin_block(block: slice) -> None:
        if edges is None or is_categorical[block].any():
            bin_by_value(X[:, block], rows, max_bins, codes[block], n_bins[block], has_missing[block])
        if edges is not None:
            is_numeric = ~is_categorical[block]
            counts = count_bins(edges[block]) * is_numeric
            bin_by_edges(X[:, block], rows, edges[block], counts, codes[block], has_missing[block])
            n_bins[block][is_numeric] = (counts + has_missing[block])[is_numeric]

    map_blocks(bin_block, _column_blocks(n_features, n_rows), label="Binning")
    features = np.flatnonzero(n_bins < 0)  # those with too many values to bin
    if len(features) == n_features:
        codes = codes[:0].copy()
    entries = _sorted_entries(X, rows, features)
    sorted_index = np.cumsum(n_bins < 0) - 1
    sources = np.empty(n_rows if len(codes) else 0, np.uint32)
    columns = Columns.dense(entries, sorted_index, codes, sources, n_bins, has_missing, is_categorical.view(np.uint8))
    if keep_values:
        distinct = map_blocks(lambda feature: np.unique(X[rows, feature]), range(n_features), label="Sorting")
        columns.values = np.concatenate(distinct, dtype=np.float64)
        columns.value_starts = np.cumsum([0, *map(len, distinct[:-1])]) - (n_bins < 0)  # sorted ranks count from 1
    return columns


def _sparse_columns(X: SparseMatrix, rows: np.ndarray, keep_values: bool) -> Columns:
    """Sort the non-zeros by feature and then by value, and rank them."""
    X = (X if len(rows) == X.shape[0] else X[rows]).tocsc()
    X.eliminate_zeros()
    features = np.repeat(np.arange(X.shape[1], dtype=np.int32), np.diff(X.indptr))
    entries, is_new = np.empty(X.nnz, np.uint64), np.ones(X.nnz, bool)

    def sort_block(block: slice) -> np.ndarray:
        values, places = X.data[block], np.arange(block.stop - block.start, dtype=np.int32)
        by_value = _sorted_entries(values[:, None], places, np.zeros(1, np.int64))[0].astype(np.uint32)
        order = by_value[np.sort(features[block][by_value].astype(np.int64) << 32 | places).astype(np.uint32)]
        entries[block], values[:] = X.indices[block][order], values[order]  # X is a copy, so its values may move
        is_new[block][1:] = (values[1:] != values[:-1]) | (np.diff(features[block]) != 0)
        return 2 * features[block][is_new[block]].astype(np.int64) + (values[is_new[block]] > 0)

    ends = np.unique(np.append(X.indptr[features[::_MIN_PARALLEL_VALUES]], X.nnz))
    segments = map_blocks(sort_block, list(map(slice, ends[:-1], ends[1:])), label="Sorting")
    entries |= (np.cumsum(is_new, dtype=np.uint64) - np.uint64(1)) << np.uint64(32)
    columns = Columns.sparse(entries, np.concatenate([np.empty(0, np.int64), *segments]), X.shape[1])
    if keep_values:
        columns.values = X.data[is_new].astype(np.float64)
        columns.value_starts = np.zeros(X.shape[1], np.int64)
    return columns
