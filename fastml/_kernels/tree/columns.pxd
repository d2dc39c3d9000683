"""The columns of X while a tree grows. A column is stored in one of four layouts.

sorted    One 64-bit *entry* for each row: its value's rank in the high half, and its position in the low half. A
          node's entries fill its range of positions, sorted by value with missing values last.
binned    One byte for each position, the bin *code*, for a column of few distinct values or with `max_bins`. Codes
          rise with the values. If any value is missing, the last bin holds those.
sparse    One list of entries for all the non-zeros, sorted by feature and then by value, of which a node owns a
          range. Ranks continue from one feature to the next. A *segment* is the negative or the positive values of
          a feature: `segments[rank]` is twice the feature, plus one if the value is positive.
unsorted  X itself, which is never partitioned. A node sorts only the few columns that it draws.
"""

cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t

from ..common.dense cimport Dense
from ..common.logarithm cimport Bits
from .node cimport Node

cdef extern from "<stdint.h>":
    const uint64_t NAN_KEY "UINT64_MAX"

cdef enum:
    MAX_BINS = 256
    TILE_ROWS = 256  # the cache lines of this many rows of X stay in L1 while each column of a block is read
    MISSING = 0x7fffffff  # the rank of a missing value
    UNSORTED_BUFFER_WORDS = 4  # the working memory for sorting a column, in words per row


cdef struct EntryRange:
    const uint64_t* entries
    Py_ssize_t count


cdef inline double value_at(const Dense* X, Py_ssize_t row, Py_ssize_t feature) noexcept nogil:
    cdef const char* address = X.data + row * X.row_stride + feature * X.feature_stride
    return (<const double*>address)[0] if X.is_double else (<const float*>address)[0]


cdef inline uint64_t key_at(const Dense* X, Py_ssize_t row, Py_ssize_t feature) noexcept nogil:
    """Return an integer that sorts as the value does, with NaN last. +0 and -0 have the same key."""
    cdef Bits value
    value.real = value_at(X, row, feature) + 0.0
    cdef uint64_t key = value.whole ^ ((value.whole >> 63) | (<uint64_t>1 << 63))
    return key if value.real == value.real else NAN_KEY


cdef inline uint64_t entry_of(uint64_t rank, uint64_t position) noexcept nogil:
    return rank << 32 | position


cdef inline Py_ssize_t rank_of(uint64_t entry) noexcept nogil:
    return entry >> 32


cdef inline Py_ssize_t position_of(uint64_t entry) noexcept nogil:
    return <uint32_t>entry


cdef inline Py_ssize_t count_present(const uint64_t* entries, Py_ssize_t count) noexcept nogil:
    """Return how many of these sorted entries are not missing."""
    while count and rank_of(entries[count - 1]) == MISSING:
        count -= 1
    return count


@cython.final
cdef class Columns:
    cdef readonly Py_ssize_t n_features
    cdef readonly Py_ssize_t n_tasks  # the parts that threads can search separately: each column, or all as one
    cdef readonly bint is_sparse
    cdef bint is_unsorted
    cdef object matrix
    cdef Dense X
    cdef const int32_t[::1] row_indices  # the row of X at each position; `Targets` keeps it up to date
    cdef uint64_t[:, ::1] entries
    cdef const int64_t[::1] sorted_index  # for each sorted feature, its row of `entries`
    cdef uint8_t[:, ::1] codes
    cdef uint32_t[::1] sources  # for each position, its offset in the parent before the latest split there
    cdef const int32_t[::1] n_bins  # -1 for a sorted column
    cdef const uint8_t[::1] has_missing
    cdef const uint8_t[::1] is_categorical
    cdef const int64_t[::1] segments
    cdef public const double[::1] values  # the value of each rank, kept only for random thresholds
    cdef public const int64_t[::1] value_starts  # where each feature's ranks begin in `values`

    cdef bint varies(self, Py_ssize_t feature, const Node* node) noexcept nogil
    cdef void prepare_split(self, const Node* parent, const int32_t* destinations) noexcept nogil
    cdef void apply_split(self, Py_ssize_t feature, const Node* parent, Node* children, const int32_t* destinations,
                          uint64_t* buffer) noexcept nogil
    cdef const uint64_t* sorted_entries(self, Py_ssize_t feature, const Node* node, uint64_t* buffer) noexcept nogil
    cdef EntryRange segment(self, Py_ssize_t segment, const Node* node) noexcept nogil
