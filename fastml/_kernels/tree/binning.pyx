"""Replaces the values of a dense matrix by one-byte bin codes: the binned layout of columns.pxd."""

from libc.stdint cimport int32_t, uint8_t, uint64_t
from libc.string cimport memset

from ..common.dense cimport Dense, view_dense
from ..common.scratch cimport Scratch
from ..common.simd cimport prefetch
from .columns cimport MAX_BINS, NAN_KEY, TILE_ROWS, key_at, value_at

cdef enum:
    HASHED_ROWS = 2048 + 8  # rows in a tile of `bin_by_value`; the 8 keep its columns in different cache sets
    ROWS_AHEAD = 16  # the prefetch distance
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


def bin_by_edges(matrix, const int32_t[::1] rows, const double[:, ::1] edges, const int32_t[::1] n_bins,
                 uint8_t[:, ::1] codes, uint8_t[::1] has_missing):
    """Code each value by the number of its column's edges that are below it. NaN gets the code `n_bins`.

    Each row of `edges` holds at most `n_bins`, padded to 255 with infinity. A column whose `n_bins` is 0 is skipped.
    """
    cdef Dense X = view_dense(matrix)
    cdef Py_ssize_t n = rows.shape[0], feature, first = 0, count, i, step
    cdef double values[TILE_ROWS]
    cdef Py_ssize_t found[TILE_ROWS]
    cdef const double* column_edges
    with nogil:
        while first < n:
            count = min(TILE_ROWS, n - first)
            for feature in range(X.n_features):
                if n_bins[feature] == 0:
                    continue
                for i in range(count):
                    values[i], found[i] = value_at(&X, rows[first + i], feature), 0
                column_edges, step = &edges[feature, 0], MAX_BINS // 2
                while step > n_bins[feature]:
                    step //= 2
                while step:  # the tile's binary searches advance together, so their loads overlap
                    for i in range(count):
                        found[i] += step & -<Py_ssize_t>(column_edges[found[i] + step - 1] < values[i])
                    step //= 2
                for i in range(count):
                    codes[feature, first + i] = found[i]
                    if values[i] != values[i]:
                        codes[feature, first + i], has_missing[feature] = n_bins[feature], True
            first += TILE_ROWS
