"""Replaces the values of a dense matrix by one-byte bin codes: the binned layout of columns.pxd."""

from libc.stdint cimport int32_t, uint8_t, uint64_t
from libc.string cimport memset

from ..common.dense cimport Dense, view_dense
from ..common.scratch cimport Scratch
from ..common.simd cimport prefetch
from .columns cimport MAX_BINS, NAN_KEY, TILE_ROWS, key_at

cdef enum:
    HASHED_ROWS = 2048 + 8  # rows in a tile of `bin_by_value`; the 8 keep its columns in different cache sets
    ROWS_AHEAD = 16  # the prefetch distance
    SEARCHES = 8  # as many as fit the registers
    SEARCHED_COLUMNS = 32  # their edges stay in L2 while the rows pass
    TABLE_BITS = 11


cdef struct CodeTable:  # an open-addressing hash table from a column's keys to their codes
    uint64_t keys[1 << TABLE_BITS]  # no value has the key 0, so it marks a free slot
    uint8_t codes[1 << TABLE_BITS]
    uint64_t distinct[MAX_BINS]  # the key of each code


cdef inline void read_tile(Dense X, const int32_t* rows, Py_ssize_t count, uint64_t* keys) noexcept nogil:
    """Transpose the keys of a tile of rows, so that each column can then be coded with only its own table in L1."""
    cdef Py_ssize_t i, feature
    cdef const char* ahead
    for i in range(count):
        ahead = X.data + rows[min(i + ROWS_AHEAD, count - 1)] * X.row_stride
        prefetch(ahead)
        prefetch(ahead + (X.n_features - 1) * X.feature_stride)
        for feature in range(X.n_features):
            keys[feature * HASHED_ROWS + i] = key_at(&X, rows[i], feature)


cdef inline Py_ssize_t assign_codes(const uint64_t* keys, Py_ssize_t count, CodeTable* table, Py_ssize_t n_codes,
                                    Py_ssize_t max_codes, uint8_t* codes) noexcept nogil:
    """Number the values in order of first appearance. Return how many there are so far, or -1 for too many."""
    cdef Py_ssize_t i, slot
    cdef uint64_t key
    for i in range(count):
        key = keys[i]
        slot = ((key ^ key >> 32) * <uint64_t>0x9e3779b97f4a7c15ULL) >> (64 - TABLE_BITS)
        while table.keys[slot] != key:
            if table.keys[slot]:
                slot = (slot + 1) & ((1 << TABLE_BITS) - 1)
            elif n_codes == max_codes:
                return -1
            else:
                table.keys[slot], table.codes[slot], table.distinct[n_codes] = key, n_codes, key
                n_codes += 1
        codes[i] = table.codes[slot]
    return n_codes


cdef bint sort_by_value(const uint64_t* distinct, Py_ssize_t n_codes, uint8_t* codes, Py_ssize_t count) noexcept nogil:
    """Renumber the codes in the order of their values. Return whether the last one is NaN."""
    cdef uint8_t by_value[MAX_BINS]
    cdef uint8_t ranks[MAX_BINS]
    cdef Py_ssize_t code, i
    for code in range(n_codes):
        i = code
        while i and distinct[by_value[i - 1]] > distinct[code]:
            by_value[i] = by_value[i - 1]
            i -= 1
        by_value[i] = code
    for i in range(n_codes):
        ranks[by_value[i]] = i
    for i in range(count):
        codes[i] = ranks[codes[i]]
    return distinct[by_value[n_codes - 1]] == NAN_KEY


def bin_by_value(matrix, const int32_t[::1] rows, Py_ssize_t max_bins, uint8_t[:, ::1] codes, int32_t[::1] n_bins,
                 uint8_t[::1] has_missing):
    """Give each distinct value its own bin, in the columns that have at most `max_bins` of them.

    `n_bins` must start as zeros. It receives the number of bins, or -1 for a column with too many values.
    """
    cdef Dense X = view_dense(matrix)
    cdef Scratch scratch = Scratch()
    cdef CodeTable* tables = <CodeTable*>scratch.take(X.n_features * sizeof(CodeTable))
    cdef uint64_t* keys = <uint64_t*>scratch.take(X.n_features * HASHED_ROWS * sizeof(uint64_t))
    cdef Py_ssize_t n = rows.shape[0], feature, first = 0, count
    cdef bint any_binned = True
    with nogil:
        memset(tables, 0, X.n_features * sizeof(CodeTable))
        while first < n and any_binned:
            count, any_binned = min(HASHED_ROWS, n - first), False
            read_tile(X, &rows[first], count, keys)
            for feature in range(X.n_features):
                if n_bins[feature] >= 0:
                    n_bins[feature] = assign_codes(keys + feature * HASHED_ROWS, count, tables + feature,
                                                   n_bins[feature], min(max_bins, MAX_BINS), &codes[feature, first])
                    any_binned = True
            first += count
        for feature in range(X.n_features):
            if n_bins[feature] > 0:
                has_missing[feature] = sort_by_value(tables[feature].distinct, n_bins[feature], &codes[feature, 0], n)


cdef struct EdgeTree:  # a column's edges as keys, in Eytzinger's layout: the children of entry i are 2 i and 2 i + 1
    uint64_t keys[MAX_BINS]
    Py_ssize_t depth


cdef void lay_out_edges(const Dense* edges, Py_ssize_t feature, Py_ssize_t n_bins, EdgeTree* tree) noexcept nogil:
    cdef Py_ssize_t level, i
    tree.depth = 1
    while 1 << tree.depth <= min(n_bins, MAX_BINS - 1):
        tree.depth += 1
    for level in range(tree.depth):
        for i in range(1 << level):
            tree.keys[(1 << level) + i] = key_at(edges, feature, ((2 * i + 1) << (tree.depth - 1 - level)) - 1)


cdef inline void search_edges(const EdgeTree* tree, uint64_t* keys) noexcept nogil:
    """Replace a few keys by the count of edges below. The searches advance together, and a step is two instructions."""
    cdef uint64_t at[SEARCHES]
    cdef Py_ssize_t i
    for i in range(SEARCHES):
        at[i] = 1
    for _ in range(tree.depth):
        for i in range(SEARCHES):
            at[i] += at[i] + (tree.keys[at[i]] < keys[i])
    for i in range(SEARCHES):
        keys[i] = at[i] - (1 << tree.depth)


cdef bint bin_tile(Dense X, const int32_t* rows, Py_ssize_t count, Py_ssize_t feature, const EdgeTree* tree,
                   uint8_t n_bins, uint8_t* codes) noexcept nogil:
    """Code a tile of one column, and return whether it holds NaN, whose key is above every edge and the padding."""
    cdef uint64_t keys[TILE_ROWS + SEARCHES]
    cdef bint has_missing = False
    cdef Py_ssize_t i
    for i in range(count):
        keys[i] = key_at(&X, rows[i], feature)
        has_missing |= keys[i] == NAN_KEY
    memset(keys + count, 0, SEARCHES * sizeof(uint64_t))
    for i in range((count + SEARCHES - 1) // SEARCHES):
        search_edges(tree, keys + i * SEARCHES)
    for i in range(count):
        codes[i] = min(<uint8_t>keys[i], n_bins)
    return has_missing


cdef inline void prefetch_rows(const Dense* X, const int32_t* rows, Py_ssize_t count, Py_ssize_t start,
                               Py_ssize_t stop) noexcept nogil:
    """Fetch a range of columns of some rows. A matrix that is stored by column needs no help."""
    cdef Py_ssize_t n_bytes = (stop - start) * X.feature_stride, i, line
    cdef const char* first
    for i in range(count if 0 < X.feature_stride <= 8 else 0):
        first = X.data + rows[i] * X.row_stride + start * X.feature_stride
        for line in range(n_bytes // 64 + 1):
            prefetch(first + 64 * line)


def bin_by_edges(matrix, const int32_t[::1] rows, edges, const int32_t[::1] n_bins, uint8_t[:, ::1] codes,
                 uint8_t[::1] has_missing):
    """Code each value by the number of its column's edges that are below it. NaN gets the code `n_bins`.

    Each row of `edges` holds at most `n_bins`, padded to 255 with infinity. A column whose `n_bins` is 0 is skipped.
    """
    cdef Dense X = view_dense(matrix), by_feature = view_dense(edges)
    cdef Scratch scratch = Scratch()
    cdef EdgeTree* trees = <EdgeTree*>scratch.take(SEARCHED_COLUMNS * sizeof(EdgeTree))
    cdef Py_ssize_t n = rows.shape[0], start = 0, stop, feature, tile, first, share, ahead
    with nogil:
        while start < X.n_features:
            stop = min(start + SEARCHED_COLUMNS, X.n_features)
            for feature in range(start, stop):
                lay_out_edges(&by_feature, feature, n_bins[feature], trees + feature - start)
            share = TILE_ROWS // (stop - start) + 1  # of the next tile's rows, fetched while one column is coded
            for tile in range((n + TILE_ROWS - 1) // TILE_ROWS):
                first = tile * TILE_ROWS
                for feature in range(start, stop):
                    ahead = min(first + TILE_ROWS + (feature - start) * share, n - 1)
                    prefetch_rows(&X, &rows[ahead], min(share, n - ahead), start, stop)
                    if n_bins[feature] and bin_tile(X, &rows[first], min(TILE_ROWS, n - first), feature,
                                                    trees + feature - start, n_bins[feature], &codes[feature, first]):
                        has_missing[feature] = True
            start = stop
