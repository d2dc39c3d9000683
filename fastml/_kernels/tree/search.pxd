cimport cython
from libc.stdint cimport int8_t, int32_t, int64_t, uint64_t

from ..common.scratch cimport Scratch
from .columns cimport Columns, Run
from .node cimport Node
from .scans cimport Scan, Scans
from .targets cimport Keyed, Targets


@cython.final
cdef class Problem:
    cdef Columns columns
    cdef Targets targets
    cdef Py_ssize_t max_depth, least_split, least_leaf, max_features, most_categories
    cdef double least_decrease
    cdef bint draws_thresholds
    cdef const int8_t[::1] directions  # by feature, or None without monotonic constraints
    cdef int32_t* destinations  # by position, through the latest split there
    cdef int64_t* kept  # histograms of large nodes, from which a child's is subtracted
    cdef Py_ssize_t* kept_starts  # by feature
    cdef Scratch scratch

    cdef Py_ssize_t rows_per_kept(self, Py_ssize_t feature) noexcept nogil
    cdef int64_t* kept_for(self, Py_ssize_t feature, const Node* node) noexcept nogil


@cython.final
cdef class Searcher:
    cdef Problem problem
    cdef Columns columns
    cdef Scans scans
    cdef Scan scan
    cdef Scratch scratch, row_scratch
    cdef Py_ssize_t capacity
    cdef uint64_t* spare
    cdef uint64_t* arranged
    cdef Keyed* categories
    cdef int64_t* histograms

    cdef int reserve(self, const Node* node) except -1
    cdef void search(self, Py_ssize_t feature, const Node* parent, Node* nodes) noexcept nogil
    cdef const uint64_t* arrange(self, const uint64_t* entries, Py_ssize_t count, Py_ssize_t slot) noexcept nogil

    cdef bint is_drawn(self, Py_ssize_t feature, const Node* node) noexcept nogil
    cdef void scan_run(self, Node* node, Run run) noexcept nogil
    cdef void draw_threshold(self, const Node* node, Run run, bint has_zeros) noexcept nogil
    cdef double value_of(self, uint64_t entry) noexcept nogil
    cdef void search_segment(self, Py_ssize_t segment, Node* node, Run run) noexcept nogil
    cdef bint search_sparse_by_turns(self, Node* node) noexcept nogil
    cdef void search_sparse(self, Node* node) noexcept nogil
    cdef void search_unsorted(self, Node* node) noexcept nogil
    cdef void search_rows(self, Py_ssize_t feature, Node* node) noexcept nogil
    cdef void search_categories(self, Py_ssize_t feature, Node* node) noexcept nogil
    cdef void search_bins(self, Py_ssize_t feature, Node* node, const int64_t* histogram) noexcept nogil
    cdef void search_by_subtraction(self, Py_ssize_t feature, const Node* parent, Node* nodes) noexcept nogil
    cdef void fill(self, Py_ssize_t feature, const Node* node, int64_t* histogram) noexcept nogil
    cdef bint suits_histogram(self, Py_ssize_t feature, const Node* node) noexcept nogil
