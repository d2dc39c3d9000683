"""The declarations of gathered.pyx."""

cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t

from ..common.scratch cimport Scratch
from .bounds cimport Buckets
from .columns cimport Columns
from .node cimport Node
from .scans cimport Scan, ScanFunctions
from .vectors cimport Cut, RankRange


cdef void read_values(Columns columns, Py_ssize_t feature, const int32_t* rows, Py_ssize_t count,
                      double* values) noexcept nogil
cdef void read_ranks(Columns columns, Py_ssize_t feature, const int32_t* rows, Py_ssize_t count,
                     uint32_t* ranks) noexcept nogil
cdef const uint64_t* sort_entries(uint64_t* entries, Py_ssize_t count, Py_ssize_t lowest, Py_ssize_t highest,
                                  uint64_t* buffer) noexcept nogil


@cython.final
cdef class GatheredSearch:
    cdef Columns columns
    cdef ScanFunctions scans
    cdef Scan* scan  # its owner sets the draw round, feature and order before each search
    cdef bint has_histograms, has_bounds, sums_sides
    cdef Scratch scratch, row_scratch
    cdef int64_t* histogram
    cdef int64_t* moved_bin
    cdef int64_t* empty_bin
    cdef Buckets* buckets
    cdef uint8_t* survives  # by bucket
    cdef uint8_t* survives_at  # by the offset of a bin

    # These are indexed by a row's offset in the node.
    cdef uint32_t* ranks
    cdef double* values
    cdef uint64_t* entries
    cdef uint64_t* buffer
    cdef uint16_t* offsets  # of each row's bin in the histogram
    cdef uint8_t* is_low  # whether the target is below the node's mean
    cdef Py_ssize_t low_start, low_count  # the node that `is_low` describes

    cdef int reserve(self, Py_ssize_t n_rows) except -1
    cdef int search_best(self, Py_ssize_t feature, Node* node) except -1 nogil
    cdef int search_random(self, Py_ssize_t feature, Node* node) except -1 nogil
    cdef const uint64_t* sorted_entries(self, Py_ssize_t feature, const Node* node) noexcept nogil
    cdef Cut mark_best(self, const Node* node, int32_t* goes_left) noexcept nogil
    cdef Cut mark_random(self, const Node* node, int32_t* goes_left) noexcept nogil

    cdef void gather_ranks(self, Py_ssize_t feature, const Node* node) noexcept nogil
    cdef void gather_values(self, Py_ssize_t feature, const Node* node) noexcept nogil
    cdef const uint64_t* sort_ranks(self, const Node* node, RankRange found) noexcept nogil
    cdef void sum_left_side(self, const Node* node) noexcept nogil
    cdef int scan_side(self, Node* node, Py_ssize_t order) except -1 nogil
    cdef void fill_histogram(self, const Node* node, RankRange found, int shift, const uint8_t* is_low,
                             Py_ssize_t n_present) noexcept nogil
    cdef void compare_with_mean(self, const Node* node) noexcept nogil
    cdef int search_buckets(self, Node* node, RankRange found, Py_ssize_t max_buckets) except -1 nogil
    cdef const int64_t* moved_at(self, Py_ssize_t bucket) noexcept nogil
    cdef bint find_survivors(self, const Node* node, const int64_t* on_left) noexcept nogil
    cdef int scan_survivors(self, Node* node, RankRange found, int shift) except -1 nogil
