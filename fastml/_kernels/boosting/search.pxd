cimport cython
from libc.stdint cimport uint8_t, uint16_t

from ..common.team cimport Team
from .binning cimport BinnedTable
from .gradients cimport Gradients
from .histogram cimport Histogram, Pair
from .partition cimport Rows
from .splitting cimport Criterion, Parent, Split


cdef struct Request:  # a node whose histogram is wanted
    Histogram histogram
    Parent node
    const uint8_t* is_candidate  # for each feature, or NULL if the node is not to be split
    Split* split  # it starts with the score to beat


@cython.final
cdef class Search:
    cdef Team team
    cdef BinnedTable table
    cdef Gradients gradients
    cdef object scratch
    cdef Pair* partials  # for each slab and range of rows, or for each worker
    cdef uint16_t* counts  # beside them, where the pairs hold none
    cdef Split* found  # for each task, and each request

    # The search under way.
    cdef const Criterion* criterion
    cdef const uint8_t* is_allowed
    cdef Rows rows
    cdef Request* requests
    cdef Py_ssize_t n_requests
    cdef Py_ssize_t n_ranges
    cdef Py_ssize_t n_tasks

    cdef int run(self, const Criterion* criterion, const uint8_t* is_allowed, Rows rows, Request* requests,
                 Py_ssize_t n_requests) except -1 nogil
    cdef Py_ssize_t count_ranges(self, Py_ssize_t n_rows) noexcept nogil
    cdef bint is_by_slab(self, Py_ssize_t n_ranges) noexcept nogil
    cdef Pair* partial(self, Py_ssize_t index) noexcept nogil
    cdef uint16_t* counts_beside(self, const Pair* partial) noexcept nogil
    cdef void accumulate_range(self, Py_ssize_t slab, Py_ssize_t index, Pair* partial) noexcept nogil
    cdef void search_features(self, Py_ssize_t task, Py_ssize_t start, Py_ssize_t stop,
                              const Pair* own_partial) noexcept nogil
