"""Converts X to the ranks and bin codes that trees grow on. _kernels/tree/columns.pxd describes the layouts.

The choice of a layout changes only the time and memory that a fit takes, never the tree.
"""

from collections.abc import Callable
from functools import partial
from typing import Literal, NamedTuple

import numpy as np

from .._core.data.sparse_copies import transpose
from .._core.parallel.blocks import available_threads, checkpoint, map_blocks, spans
from .._core.validation.sparse import SparseMatrix
from .._kernels.tree.binning import bin_by_edges, bin_by_value
from .._kernels.tree.columns import Columns
from .._kernels.tree.ranks import pack_sort_keys, rank_column, scatter_ranks
from ._binning import count_bins
from ._training import GrowthParameters, TrainingSet

ColumnSource = Callable[[np.ndarray], Columns]  # gives the columns for a tree on these rows of X

_MIN_ROWS_PER_BIN = 4  # with fewer rows for each distinct value, a sorted column is faster than a binned one
_COLUMNS_PER_DRAWN_TO_SHARE = 2  # a lone tree that draws more than one dense column in this many is faster presorted
_SPARSE_COLUMNS_PER_DRAWN_TO_SHARE = 4  # likewise for any tree on sparse columns
_COLUMNS_PER_DRAWN_UNRANKED = 48  # a lone tree that draws at most one column in this many is faster reading X itself
_MAX_UNRANKED_ROWS = 1 << 22  # a node sorts an unranked column in one step, which Ctrl-C cannot interrupt
_MIN_PARALLEL_VALUES = 1 << 16
_VALUES_PER_BLOCK = 1 << 25
_COLUMNS_PER_BLOCK = 16  # two cache lines of a row
_CACHE_BYTES = 1 << 19  # a node whose rows fit in this much of the L2 cache reads them by row
_MISSING = 2**31 - 1  # the rank of NaN
_RANKED_PER_BLOCK = 4  # each takes a thread 8 bytes a row while it is sorted


def columns_for_one_tree(training: TrainingSet, parameters: GrowthParameters, rows: np.ndarray) -> Columns:
    """Return X in the layout that is fastest to prepare and search once."""
    X, n_drawn = training.X, parameters.max_features
    if not isinstance(X, np.ndarray):
        if _draws_few_sparse(X, parameters):
            return _shared_sparse(X)
        return Columns.presorted_sparse(X.shape[1], *_rank_sparse(X if len(rows) == X.shape[0] else X[rows])[:3])
    draws_very_few = n_drawn * _COLUMNS_PER_DRAWN_UNRANKED <= X.shape[1]
    if draws_very_few and training.bin_edges is None and len(rows) <= _MAX_UNRANKED_ROWS:
        return Columns.unranked(X, training.is_categorical.view(np.uint8))
    if parameters.random_thresholds or n_drawn * _COLUMNS_PER_DRAWN_TO_SHARE <= X.shape[1]:
        return _shared_dense(X, training, parameters)
    return _presorted_dense(X, training, rows)


def columns_for_many_trees(training: TrainingSet, parameters: GrowthParameters) -> ColumnSource:
    """Prepare X once, and return the function that gives each tree its columns."""
    X = training.X
    if isinstance(X, np.ndarray):
        columns = _shared_dense(X, training, parameters)
    elif _draws_few_sparse(X, parameters):
        columns = _shared_sparse(X)
    else:
        return partial(_presorted_sparse_rows, _rank_sparse(X), X.shape[0])
    return lambda _rows: columns


def _column_blocks(n_columns: int, n_rows: int, max_width: int = _COLUMNS_PER_BLOCK) -> list[slice]:
    """Cut the columns into blocks for the threads."""
    n_blocks = min(2 * available_threads(None), n_columns * n_rows // _MIN_PARALLEL_VALUES + 1)
    return spans(n_columns, max(min(-(-n_columns // n_blocks), max_width, _VALUES_PER_BLOCK // n_rows), 1))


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


class _BinnedColumns(NamedTuple):
    """The codes of the dense columns that have edges or few distinct values. The others are left to be sorted."""

    codes: np.ndarray
    n_bins: np.ndarray  # -1 for a column that has no codes
    has_missing: np.ndarray
    sorted_index: np.ndarray  # the place of such a column among those like it


def _bin_columns(X: np.ndarray, training: TrainingSet, rows: np.ndarray) -> _BinnedColumns:
    is_categorical, edges = training.is_categorical, training.bin_edges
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
    return _BinnedColumns(
        codes if n_bins.max() > 0 else codes[:0].copy(), n_bins, has_missing, np.cumsum(n_bins < 0) - 1
    )


def _presorted_dense(X: np.ndarray, training: TrainingSet, rows: np.ndarray) -> Columns:
    binned = _bin_columns(X, training, rows)
    entries = _sorted_entries(X, rows, np.flatnonzero(binned.n_bins < 0))
    sources = np.empty(len(rows) if len(binned.codes) else 0, np.uint32)
    return Columns.presorted(X, training.is_categorical.view(np.uint8), training.bin_edges, *binned, entries, sources)


def _shared_dense(X: np.ndarray, training: TrainingSet, parameters: GrowthParameters) -> Columns:
    is_categorical = training.is_categorical.view(np.uint8)
    if parameters.random_thresholds:
        is_by_column = X.strides[0] == X.itemsize
        columns = Columns.unranked(_copy(X, "C") if is_by_column else X, is_categorical)
        columns.add_values_by_column(X if is_by_column else _copy(X, "F"), _CACHE_BYTES // X[0].nbytes)
        return columns
    rows = np.arange(len(X), dtype=np.int32)
    binned = _bin_columns(X, training, rows)
    features = np.flatnonzero(binned.n_bins < 0)
    ranks = np.empty((len(features), len(X)), np.uint32)

    def rank_block(block: slice) -> None:
        scatter_ranks(entries := _sorted_entries(X, rows, features[block]), ranks[block])
        binned.has_missing[features[block]] = entries[:, -1] >> np.uint64(32) == _MISSING

    map_blocks(rank_block, _column_blocks(len(features), len(X), _RANKED_PER_BLOCK), label="Sorting")
    columns = Columns.ranked(X, is_categorical, training.bin_edges, *binned, ranks)
    row_bytes = X.shape[1] + 3 * len(features)
    if row_bytes * len(X) > _CACHE_BYTES // 2 and 2 * row_bytes <= X[0].nbytes:  # both copies are then within X's size
        codes = binned.codes[binned.n_bins[: len(binned.codes)] > 0] if len(features) else binned.codes
        columns.add_ranks_by_row(_copy(ranks.T, "C"), _copy(codes.T, "C"), min(_CACHE_BYTES // row_bytes, len(X) // 32))
    return columns


def _copy(matrix: np.ndarray, order: Literal["C", "F"]) -> np.ndarray:
    """Return a copy in this order. It is made by blocks of rows, which stay in cache."""
    copy = np.empty_like(matrix, order=order)
    blocks = spans(len(matrix), max(_MIN_PARALLEL_VALUES // max(matrix.shape[1], 1), 128))
    map_blocks(lambda rows: np.copyto(copy[rows], matrix[rows]), blocks, label="Transposing")
    return copy


class _RankedSparse(NamedTuple):
    """The non-zeros of a matrix, sorted by feature and then by value."""

    entries: np.ndarray  # with rows in place of positions
    segments: np.ndarray  # of each rank
    values: np.ndarray  # of each rank
    column_starts: np.ndarray


def _draws_few_sparse(X: SparseMatrix, parameters: GrowthParameters) -> bool:
    return X.nnz > 0 and parameters.max_features * _SPARSE_COLUMNS_PER_DRAWN_TO_SHARE <= X.shape[1]


def _rank_sparse(X: SparseMatrix) -> _RankedSparse:
    X = transpose(X).T
    X.eliminate_zeros()
    features = np.repeat(np.arange(X.shape[1], dtype=np.int32), np.diff(X.indptr))
    entries, is_new = np.empty(X.nnz, np.uint64), np.ones(X.nnz, bool)

    def sort_block(block: slice) -> np.ndarray:
        values, places = X.data[block], np.arange(block.stop - block.start, dtype=np.int32)
        by_value = _sorted_entries(values[:, None], places, np.zeros(1, np.int64))[0].astype(np.uint32)
        order = by_value[np.sort(features[block][by_value].astype(np.int64) << 32 | places).astype(np.uint32)]
        entries[block], values[:] = X.indices[block][order], values[order]  # X is a copy, so its values may move
        is_new[block][1:] = (values[1:] != values[:-1]) | (np.diff(features[block]) != 0)
        return 2 * features[block][is_new[block]].astype(np.uint32) + (values[is_new[block]] > 0)

    ends = np.unique(np.append(X.indptr[features[::_MIN_PARALLEL_VALUES]], X.nnz))
    segments = map_blocks(sort_block, list(map(slice, ends[:-1], ends[1:])), label="Sorting")
    entries |= (np.cumsum(is_new, dtype=np.uint64) - np.uint64(1)) << np.uint64(32)
    values, column_starts = X.data[is_new].astype(np.float64, copy=False), X.indptr.astype(np.int32, copy=False)
    return _RankedSparse(entries, np.concatenate([np.empty(0, np.uint32), *segments]), values, column_starts)


def _shared_sparse(X: SparseMatrix) -> Columns:
    from scipy.sparse import csc_array

    ranked = _rank_sparse(X)
    ranks, rows = (ranked.entries >> np.uint64(32)).astype(np.int32), ranked.entries.astype(np.int32)
    by_row = csc_array((ranks, rows, ranked.column_starts), X.shape).tocsr()
    return Columns.shared_sparse(*ranked, by_row.indptr, by_row.indices, by_row.data)


def _presorted_sparse_rows(ranked: _RankedSparse, n_rows: int, rows: np.ndarray) -> Columns:
    """Return one tree's own copy of the entries in these rows. They are already in order."""
    positions = np.full(n_rows, -1, np.int32)
    positions[rows] = np.arange(len(rows))
    positions = positions[ranked.entries.astype(np.int32)]
    is_kept = positions >= 0
    entries = ranked.entries[is_kept] >> np.uint64(32) << np.uint64(32) | positions[is_kept].view(np.uint32)
    return Columns.presorted_sparse(len(ranked.column_starts) - 1, entries, ranked.segments, ranked.values)
