"""The declarations of splitter.pyx, for the growers."""

cimport cython
from libc.stdint cimport int8_t, int32_t, int64_t, uint64_t

from ..common.scratch cimport Scratch
from .columns cimport Columns, EntryRange
from .node cimport Node
from .scans cimport Scan, ScanFunctions
from .targets cimport Targets


cdef struct Category:
    double mean
    int32_t first  # its range in the node's sorted entries
    int32_t count


@cython.final
cdef class SplitContext:
    cdef Columns columns
    cdef Targets targets
    cdef Py_ssize_t max_depth, min_samples_split, min_samples_leaf, max_features, max_categories
    cdef double min_impurity_decrease
    cdef bint random_thresholds
    cdef bint draws_few  # whether `max_features` draws at most half of the sorted or binned columns
    cdef const int8_t[::1] monotonic_cst  # by feature, or None without monotonic constraints
    cdef int32_t* destinations  # for each position, where the latest split there sent its row
    cdef int64_t* histogram_cache  # the histograms of large nodes, from which a child's is subtracted
    cdef Py_ssize_t* cache_starts  # by feature
    cdef Scratch scratch

    cdef Py_ssize_t min_rows_to_cache(self, Py_ssize_t feature) noexcept nogil
    cdef int64_t* cached_histogram(self, Py_ssize_t feature, const Node* node) noexcept nogil


@cython.final
cdef class Splitter:
    cdef SplitContext context
    cdef Columns columns
    cdef ScanFunctions scans
    cdef Scan scan
    cdef Scratch scratch, row_scratch
    cdef Py_ssize_t capacity  # the most rows that the buffers hold
    cdef uint64_t* buffer
    cdef uint64_t* reordered  # the result of `order_categories`
    cdef Category* categories
    cdef int64_t* histograms

    cdef int reserve(self, const Node* node) except -1
    cdef int search(self, Py_ssize_t feature, const Node* parent, Node* nodes) except -1 nogil
    cdef int search_drawn(self, const Node* parent, Node* nodes) except -1 nogil
    cdef const uint64_t* order_categories(self, const uint64_t* entries, Py_ssize_t count,
                                          Py_ssize_t slot) noexcept nogil

    cdef bint is_drawn(self, Py_ssize_t feature, const Node* node) noexcept nogil
    cdef bint is_drawn_at(self, Py_ssize_t index, Py_ssize_t feature, const Node* node) noexcept nogil
    cdef int scan_range(self, Node* node, EntryRange span) except -1 nogil
    cdef void draw_threshold(self, const Node* node, EntryRange span, bint has_zeros) noexcept nogil
    cdef double value_of(self, uint64_t entry) noexcept nogil
    cdef int search_segment(self, Py_ssize_t segment, Node* node, EntryRange span) except -1 nogil
    cdef bint search_sparse_drawn(self, Node* node) except -1 nogil
    cdef int search_sparse(self, Node* node) except -1 nogil
    cdef int search_in_draw_order(self, Node* node) except -1 nogil
    cdef int search_dense(self, Py_ssize_t feature, Node* node) except -1 nogil
    cdef int search_sorted(self, Py_ssize_t feature, Node* node) except -1 nogil
    cdef int search_categories(self, Py_ssize_t feature, Node* node) except -1 nogil
    cdef void search_histogram(self, Py_ssize_t feature, Node* node, const int64_t* histogram) noexcept nogil
    cdef void search_by_subtraction(self, Py_ssize_t feature, const Node* parent, Node* nodes) noexcept nogil
    cdef void build_histogram(self, Py_ssize_t feature, const Node* node, int64_t* histogram) noexcept nogil
    cdef bint suits_histogram(self, Py_ssize_t feature, const Node* node) noexcept nogil
