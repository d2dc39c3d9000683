"""The columns of X while a tree grows, in three forms.

sorted   An entry for each row: its value's rank in the high half, its position in the low. A node's entries lie at
         its own positions, in order of value with missing values last.
binned   Few distinct values, so a byte by position: the value's rank. The last bin may be that of missing values.
sparse   One list of entries for all the non-zeros, by feature and then by value, of which a node owns a range. Ranks
         run on across features, and `segments[rank]` is twice the feature, plus one if the value is positive.
"""

cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t

from .tree_node cimport Node

cdef enum:
    MOST_BINS = 256
    MISSING = 0x7fffffff  # as a rank


cdef struct Run:
    const uint64_t* entries
    Py_ssize_t count


cdef inline uint64_t entry_of(uint64_t rank, uint64_t position) noexcept nogil:
    return rank << 32 | position


cdef inline Py_ssize_t rank_of(uint64_t entry) noexcept nogil:
    return entry >> 32


cdef inline Py_ssize_t position_of(uint64_t entry) noexcept nogil:
    return <uint32_t>entry


cdef inline Py_ssize_t count_present(const uint64_t* entries, Py_ssize_t count) noexcept nogil:
    while count and rank_of(entries[count - 1]) == MISSING:
        count -= 1
    return count


@cython.final
cdef class Columns:
    cdef readonly Py_ssize_t n_features
    cdef readonly bint is_sparse
    cdef uint64_t[:, ::1] entries
    cdef const int64_t[::1] lines  # of `entries`, by feature
    cdef uint8_t[:, ::1] codes
    cdef uint32_t[::1] sources  # for moving codes: by position, its place in the parent before the latest split there
    cdef const int32_t[::1] n_bins  # -1 for a sorted column
    cdef const uint8_t[::1] has_missing
    cdef const uint8_t[::1] is_categorical
    cdef const int64_t[::1] segments
    cdef public const double[::1] values  # by rank, from each feature's start. Only drawn thresholds need them.
    cdef public const int64_t[::1] value_starts

    cdef bint varies(self, Py_ssize_t feature, const Node* node) noexcept nogil
    cdef void note_split(self, const Node* parent, const int32_t* destinations) noexcept nogil
    cdef void move(self, Py_ssize_t feature, const Node* parent, Node* children, const int32_t* destinations,
                   uint64_t* spare) noexcept nogil
    cdef const uint64_t* in_order(self, Py_ssize_t feature, const Node* node, uint64_t* spare) noexcept nogil
    cdef Run segment(self, Py_ssize_t segment, const Node* node) noexcept nogil
