"""The columns of X while a tree grows, in four forms.

sorted   An entry for each row: its value's rank in the high half, its position in the low. A node's entries lie at
         its own positions, in order of value with missing values last.
binned   Few distinct values, so a byte by position: the value's rank. The last bin may be that of missing values.
sparse   One list of entries for all the non-zeros, by feature and then by value, of which a node owns a range. Ranks
         run on across features, and `segments[rank]` is twice the feature, plus one if the value is positive.
unsorted X itself, of which a node sorts the few columns that it draws. Nothing moves.
"""

cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t

from ..common.dense cimport Dense
from ..common.logarithm cimport Bits
from .node cimport Node

cdef extern from "<stdint.h>":
    const uint64_t NAN_KEY "UINT64_MAX"

cdef enum:
    MOST_BINS = 256
    MISSING = 0x7fffffff  # as a rank
    UNSORTED_SPARE_WORDS = 4  # for each row, to sort in


cdef struct Run:
    const uint64_t* entries
    Py_ssize_t count


cdef inline double value_at(const Dense* X, Py_ssize_t row, Py_ssize_t feature) noexcept nogil:
    cdef const char* address = X.data + row * X.row_stride + feature * X.feature_stride
    return (<const double*>address)[0] if X.is_double else (<const float*>address)[0]


cdef inline uint64_t key_at(const Dense* X, Py_ssize_t row, Py_ssize_t feature) noexcept nogil:
    """Keys order as the values do, with NaN last. Both zeros have one key."""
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
    while count and rank_of(entries[count - 1]) == MISSING:
        count -= 1
    return count


@cython.final
cdef class Columns:
    cdef readonly Py_ssize_t n_features
    cdef readonly Py_ssize_t n_parts  # that can be searched apart: the columns, or else the whole matrix
    cdef readonly bint is_sparse
    cdef bint is_unsorted
    cdef object matrix
    cdef Dense X
    cdef const int32_t[::1] originals  # the rows of X by position, which the targets keep up to date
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
