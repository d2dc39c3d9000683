"""From the values of a dense matrix to their order, which is all that a split search needs (see columns.pxd)."""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memset

from ..common.dense cimport Dense, view_dense
from ..common.radix cimport sort_words
from ..common.scratch cimport Scratch
from ..common.simd cimport prefetch
from .columns cimport MISSING, MOST_BINS, NAN_KEY, entry_of, key_at, position_of, value_at

cdef enum:
    TILE_ROWS = 256  # whose cache lines stay in L1 while each of a block's columns is read
    CODED_ROWS = 2048 + 8  # the 8 keep a tile's columns out of one set of the cache
    ROWS_AHEAD = 16
    TABLE_BITS = 11
    FLOAT32_ZERO_BITS = 29  # at the end of a float32 that is widened


cdef struct Table:
    uint64_t keys[1 << TABLE_BITS]  # 0 is no value's key, and marks a free slot
    uint8_t codes[1 << TABLE_BITS]
    uint64_t distinct[MOST_BINS]  # by code


cdef inline void read_tile(Dense X, const int32_t* rows, Py_ssize_t count, uint64_t* keys) noexcept nogil:
    """Row by row into columns, so that each column is then coded with its own table in L1."""
    cdef Py_ssize_t i, feature
    cdef const char* ahead
    for i in range(count):
        ahead = X.data + rows[min(i + ROWS_AHEAD, count - 1)] * X.row_stride
        prefetch(ahead)
        prefetch(ahead + (X.n_features - 1) * X.feature_stride)
        for feature in range(X.n_features):
            keys[feature * CODED_ROWS + i] = key_at(&X, rows[i], feature)


cdef inline Py_ssize_t code_rows(const uint64_t* keys, Py_ssize_t count, Table* table, Py_ssize_t n_codes,
                                 Py_ssize_t most_codes, uint8_t* codes) noexcept nogil:
    """Number the values as they first appear. Returns how many there are so far, or -1 for too many."""
    cdef Py_ssize_t i, slot
    cdef uint64_t key
    for i in range(count):
        key = keys[i]
        slot = ((key ^ key >> 32) * <uint64_t>0x9e3779b97f4a7c15ULL) >> (64 - TABLE_BITS)
        while table.keys[slot] != key:
            if table.keys[slot]:
                slot = (slot + 1) & ((1 << TABLE_BITS) - 1)
            elif n_codes == most_codes:
                return -1
            else:
                table.keys[slot], table.codes[slot], table.distinct[n_codes] = key, n_codes, key
                n_codes += 1
        codes[i] = table.codes[slot]
    return n_codes


cdef bint order_codes(const uint64_t* distinct, Py_ssize_t n_codes, uint8_t* codes, Py_ssize_t count) noexcept nogil:
    """Renumber the codes in the order of their values. Returns whether the last is NaN."""
    cdef uint8_t by_value[MOST_BINS]
    cdef uint8_t ranks[MOST_BINS]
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


def bin_columns(matrix, const int32_t[::1] rows, Py_ssize_t most_bins, uint8_t[:, ::1] codes, int32_t[::1] n_bins,
                uint8_t[::1] has_missing):
    """Code the columns that have at most `most_bins` distinct values. `n_bins` starts at 0, and is -1 for others."""
    cdef Dense X = view_dense(matrix)
    cdef Scratch scratch = Scratch()
    cdef Table* tables = <Table*>scratch.take(X.n_features * sizeof(Table))
    cdef uint64_t* keys = <uint64_t*>scratch.take(X.n_features * CODED_ROWS * sizeof(uint64_t))
    cdef Py_ssize_t n = rows.shape[0], feature, first = 0, count
    cdef bint goes_on = True
    with nogil:
        memset(tables, 0, X.n_features * sizeof(Table))
        while first < n and goes_on:
            count, goes_on = min(CODED_ROWS, n - first), False
            read_tile(X, &rows[first], count, keys)
            for feature in range(X.n_features):
                if n_bins[feature] >= 0:
                    n_bins[feature] = code_rows(keys + feature * CODED_ROWS, count, tables + feature, n_bins[feature],
                                                min(most_bins, MOST_BINS), &codes[feature, first])
                    goes_on = True
            first += count
        for feature in range(X.n_features):
            if n_bins[feature] > 0:
                has_missing[feature] = order_codes(tables[feature].distinct, n_bins[feature], &codes[feature, 0], n)


cdef uint64_t position_mask(Py_ssize_t n_rows) noexcept nogil:
    cdef uint64_t mask = 0
    while mask < <uint64_t>n_rows:
        mask = 2 * mask + 1
    return mask


def write_words(matrix, const int32_t[::1] rows, const int64_t[::1] features, uint64_t[:, ::1] words):
    """Each value's key, with its position in place of the last bits. Sorting these nearly sorts the column."""
    cdef Dense X = view_dense(matrix)
    cdef Py_ssize_t n = rows.shape[0], line, position, first = 0
    cdef uint64_t mask = position_mask(n)
    with nogil:
        while first < n:
            for line in range(features.shape[0]):
                for position in range(first, min(first + TILE_ROWS, n)):
                    words[line, position] = (key_at(&X, rows[position], features[line]) & ~mask) | position
            first += TILE_ROWS


def rank_words(matrix, const int32_t[::1] rows, Py_ssize_t feature, uint64_t[::1] words, uint64_t[::1] spare):
    """Sort the words, and turn them into entries. Where the keys' first bits agree, their last bits are read again."""
    cdef Dense X = view_dense(matrix)
    cdef Py_ssize_t n = rows.shape[0], first = 0, stop, i, position
    cdef uint64_t mask = position_mask(n), rank = 0, head, tail
    cdef bint is_whole_key = not X.is_double and mask >> FLOAT32_ZERO_BITS == 0
    with nogil:
        sort_words(&words[0], n, mask, &spare[0])
        while first < n:
            head, stop = words[first] | mask, first + 1
            while stop < n and words[stop] | mask == head:
                stop += 1
            rank += 1
            if head == NAN_KEY or stop - first == 1 or is_whole_key:
                for i in range(first, stop):
                    words[i] = entry_of(MISSING if head == NAN_KEY else rank, words[i] & mask)
            else:
                for i in range(first, stop):
                    position = words[i] & mask
                    words[i] = entry_of(key_at(&X, rows[position], feature) & mask, position)
                sort_words(&words[first], stop - first, mask, &spare[0])
                tail = words[first] >> 32
                for i in range(first, stop):
                    rank += words[i] >> 32 != tail
                    tail = words[i] >> 32
                    words[i] = entry_of(rank, position_of(words[i]))
            first = stop


def cut_columns(matrix, const int32_t[::1] rows, const double[:, ::1] edges, const int32_t[::1] n_bins,
                uint8_t[:, ::1] codes, uint8_t[::1] has_missing):
    """A value's code is the number of its column's edges below it, or its `n_bins` for NaN.

    `edges` are padded to 255 with infinity. A column of 0 bins is passed over.
    """
    cdef Dense X = view_dense(matrix)
    cdef Py_ssize_t n = rows.shape[0], feature, first = 0, count, i, step
    cdef double values[TILE_ROWS]
    cdef Py_ssize_t found[TILE_ROWS]
    cdef const double* own
    with nogil:
        while first < n:
            count = min(TILE_ROWS, n - first)
            for feature in range(X.n_features):
                if n_bins[feature] == 0:
                    continue
                for i in range(count):
                    values[i], found[i] = value_at(&X, rows[first + i], feature), 0
                own, step = &edges[feature, 0], MOST_BINS // 2
                while step:  # a tile's binary searches keep in step, so that none waits for its last load
                    for i in range(count):
                        found[i] += step & -<Py_ssize_t>(own[found[i] + step - 1] < values[i])
                    step //= 2
                for i in range(count):
                    codes[feature, first + i] = found[i]
                    if values[i] != values[i]:
                        codes[feature, first + i], has_missing[feature] = n_bins[feature], True
            first += TILE_ROWS
