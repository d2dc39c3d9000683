"""The declarations of splitter.pyx, for the growers."""

cimport cython
from libc.stdint cimport int8_t, int32_t, int64_t, uint32_t, uint64_t

from ..common.scratch cimport Scratch
from .columns cimport Columns, EntryRange
from .gathered cimport GatheredSearch
from .node cimport Node
from .nonzeros cimport NonzeroFinder
from .scans cimport Scan, ScanFunctions
from .shuffle cimport Shuffle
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
    cdef readonly Py_ssize_t n_tasks  # the parts of a node's search that threads can take separately
    cdef const int8_t[::1] monotonic_cst  # by feature, or None without monotonic constraints
    cdef int32_t* destinations  # for each position, where the latest split there sent its row
    cdef int32_t* positions  # of each row of X, for shared sparse columns
    cdef uint32_t[::1] chain_lengths  # by the position at which the chain starts (see records.pxd)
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
    cdef Shuffle shuffle
    cdef GatheredSearch gathered  # only for dense shared columns
    cdef NonzeroFinder finder  # only for sparse shared columns
    cdef Scratch scratch, row_scratch
    cdef Py_ssize_t capacity  # the most rows that the buffers hold
    cdef uint64_t* buffer
    cdef uint64_t* reordered  # the result of `order_categories`
    cdef Category* categories
    cdef int64_t* histograms

    cdef int reserve(self, const Node* node) except -1
    cdef int search(self, Py_ssize_t feature, const Node* parent, Node* nodes) except -1 nogil
    cdef int search_draws(self, Node* node, Py_ssize_t first, Py_ssize_t stop) except -1 nogil
    cdef int search_shared_sparse(self, Node* node) except -1 nogil
    cdef const uint64_t* sorted_entries(self, Py_ssize_t feature, const Node* node) noexcept nogil
    cdef EntryRange nonzeros(self, Py_ssize_t feature, const Node* node) noexcept nogil
    cdef Py_ssize_t count_negative(self, EntryRange nonzero) noexcept nogil
    cdef const uint64_t* order_categories(self, const uint64_t* entries, Py_ssize_t count,
                                          Py_ssize_t slot) noexcept nogil

    cdef bint is_drawn(self, Py_ssize_t feature, const Node* node) noexcept nogil
    cdef bint is_drawn_at(self, Py_ssize_t index, Py_ssize_t feature, const Node* node) noexcept nogil
    cdef const Shuffle* shuffle_of(self, const Node* node) noexcept nogil
    cdef Py_ssize_t drawn_feature(self, Py_ssize_t index, const Node* node) noexcept nogil
    cdef int search_gathered(self, Py_ssize_t feature, Node* node) except -1 nogil
    cdef int search_nonzeros(self, Node* node, EntryRange nonzero, Py_ssize_t n_negative) except -1 nogil
    cdef int search_random_nonzeros(self, Node* node, EntryRange nonzero) except -1 nogil
    cdef int search_sparse(self, Node* node, EntryRange span) except -1 nogil
    cdef bint search_collected(self, Node* node, bint takes_all) except -1 nogil
    cdef int search_presorted(self, Py_ssize_t feature, Node* node) except -1 nogil
    cdef int search_categories(self, Py_ssize_t feature, Node* node) except -1 nogil
    cdef void search_histogram(self, Py_ssize_t feature, Node* node, const int64_t* histogram) noexcept nogil
    cdef void search_by_subtraction(self, Py_ssize_t feature, const Node* parent, Node* nodes) noexcept nogil
    cdef void build_histogram(self, Py_ssize_t feature, const Node* node, int64_t* histogram) noexcept nogil
    cdef bint suits_histogram(self, Py_ssize_t feature, const Node* node) noexcept nogil
