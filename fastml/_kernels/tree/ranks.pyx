"""Replaces the values of a dense matrix by their ranks: the sorted and ranked layouts of columns.pxd."""

from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t

from ..common.dense cimport Dense, view_dense
from ..common.radix cimport sort_words
from .columns cimport MISSING, NAN_KEY, TILE_ROWS, entry_of, key_at, position_of, rank_of

cdef enum:
    FLOAT32_ZERO_BITS = 29  # the low bits of a float64 that are 0 if it was converted from a float32


cdef uint64_t position_mask(Py_ssize_t n_rows) noexcept nogil:
    """Return the mask of the low bits of a word that hold a position."""
    cdef uint64_t mask = 0
    while mask < <uint64_t>n_rows:
        mask = 2 * mask + 1
    return mask


def pack_sort_keys(matrix, const int32_t[::1] rows, const int64_t[::1] features, uint64_t[:, ::1] words):
    """Write a word for each value: its key, with the low bits replaced by its position.

    Sorting these words sorts the column, except among keys that differ only in the replaced bits.
    """
    cdef Dense X = view_dense(matrix)
    cdef Py_ssize_t n = rows.shape[0], column, position, first = 0
    cdef uint64_t mask = position_mask(n)
    with nogil:
        while first < n:
            for column in range(features.shape[0]):
                for position in range(first, min(first + TILE_ROWS, n)):
                    words[column, position] = (key_at(&X, rows[position], features[column]) & ~mask) | position
            first += TILE_ROWS


def rank_column(matrix, const int32_t[::1] rows, Py_ssize_t feature, uint64_t[::1] words, uint64_t[::1] buffer):
    """Sort the words that `pack_sort_keys` wrote for a column, and turn them into entries.

    Where the high bits of several keys agree, their low bits are read from the matrix again and sorted.
    """
    cdef Dense X = view_dense(matrix)
    cdef Py_ssize_t n = rows.shape[0], first = 0, stop, i, position
    cdef uint64_t mask = position_mask(n), rank = 0, prefix, suffix
    cdef bint prefix_is_key = not X.is_double and mask >> FLOAT32_ZERO_BITS == 0
    with nogil:
        sort_words(&words[0], n, mask, &buffer[0])
        while first < n:
            prefix, stop = words[first] | mask, first + 1
            while stop < n and words[stop] | mask == prefix:
                stop += 1
            rank += 1
            if prefix == NAN_KEY or stop - first == 1 or prefix_is_key:
                for i in range(first, stop):
                    words[i] = entry_of(MISSING if prefix == NAN_KEY else rank, words[i] & mask)
            else:
                for i in range(first, stop):
                    position = words[i] & mask
                    words[i] = entry_of(key_at(&X, rows[position], feature) & mask, position)
                sort_words(&words[first], stop - first, mask, &buffer[0])
                suffix = words[first] >> 32
                for i in range(first, stop):
                    rank += words[i] >> 32 != suffix
                    suffix = words[i] >> 32
                    words[i] = entry_of(rank, position_of(words[i]))
            first = stop


def scatter_ranks(const uint64_t[:, ::1] entries, uint32_t[:, ::1] ranks):
    """Write the rank of each entry at its position."""
    cdef Py_ssize_t column, i
    with nogil:
        for column in range(entries.shape[0]):
            for i in range(entries.shape[1]):
                ranks[column, position_of(entries[column, i])] = rank_of(entries[column, i])
