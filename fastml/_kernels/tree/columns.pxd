"""The columns of X while a tree grows.

A row's *entry* in a column is 64 bits: its value's rank in the high half, and its position in the low half. A *code* is
a rank of one byte, in a column of few distinct values or with `max_bins`. If any value is missing, the last code is for
those.

*Presorted* columns belong to one tree, which partitions all of them at each split. They suit a search of most columns.

sorted    A node's entries fill its range of positions, sorted by value with missing values last.
binned    The code at each position.
sparse    One list of entries for all the non-zeros, sorted by feature and then by value, of which a node owns a
          range. Ranks continue from one feature to the next. A *segment* is the negative or the positive values of
          a feature: `segments[rank]` is twice the feature, plus one if the value is positive.

*Shared* columns are indexed by row of X and never written, so any number of trees may grow on them at once. A node
gathers its rows from only the columns that it draws.

ranked    The rank or the code of each row.
unranked  X itself, for random thresholds, or for so few draws that ranking every column would cost more.
sparse    The list of entries, with rows in place of positions, and the same ranks by row.

Dense shared columns may be held twice. A large node reads the copy in which a column is contiguous. A small one would
miss the cache at each of its rows there, so it reads the copy in which a row is contiguous, and its rows stay in cache
for its whole subtree.
"""

cimport cython
from libc.math cimport INFINITY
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


cdef inline double midpoint(double below, double above) noexcept nogil:
    """Return the threshold halfway between two values, or the lower value where the midpoint would round up."""
    cdef double middle = below / 2 + above / 2
    return middle if below <= middle and (middle < above or above == INFINITY) else below


@cython.final
cdef class Columns:
    cdef readonly Py_ssize_t n_features
    cdef bint is_shared, is_sparse, is_unranked
    cdef object matrix, transposed
    cdef Dense X, X_by_column
    cdef Py_ssize_t max_cached_rows  # the largest node that reads shared columns by row
    cdef const double[:, ::1] bin_edges  # None without `max_bins`
    cdef uint64_t[:, ::1] entries
    cdef const uint32_t[:, ::1] ranks
    cdef const uint32_t[:, ::1] ranks_by_row
    cdef const uint8_t[:, ::1] codes_by_row
    cdef const int64_t[::1] sorted_index  # for each feature that has no codes, its row of `entries` or `ranks`
    cdef uint8_t[:, ::1] codes
    cdef uint32_t[::1] sources  # for each position, its offset in the parent before the latest split there
    cdef const int32_t[::1] n_bins  # -1 for a column that has no codes
    cdef const uint8_t[::1] has_missing
    cdef const uint8_t[::1] is_categorical

    # For sparse X.
    cdef const uint32_t[::1] segments
    cdef const double[::1] values  # of each rank
    cdef const int32_t[::1] column_starts, row_starts, row_features, row_ranks  # shared, in CSC and CSR form

    cdef double threshold_between(self, Py_ssize_t feature, Py_ssize_t row_below, Py_ssize_t row_above) noexcept nogil
    cdef bint varies(self, Py_ssize_t feature, const Node* node) noexcept nogil
    cdef void prepare_split(self, const Node* parent, const int32_t* destinations) noexcept nogil
    cdef void apply_split(self, Py_ssize_t feature, const Node* parent, Node* children, const int32_t* destinations,
                          uint64_t* buffer) noexcept nogil
    cdef const uint64_t* sorted_entries(self, Py_ssize_t feature, const Node* node, uint64_t* buffer) noexcept nogil
    cdef EntryRange nonzeros(self, Py_ssize_t feature, const Node* node) noexcept nogil
