cimport cython
from libc.stdint cimport int64_t

from .collect cimport Collector
from .sorting cimport Neighbours


cdef struct Matches:
    Neighbours items
    Py_ssize_t count
    Py_ssize_t capacity


@cython.final
cdef class Within(Collector):
    cdef Matches* lists
    cdef readonly Py_ssize_t n_kept  # the leading queries, whose lists are complete; the others have been dropped
    cdef readonly bint keeps_distances
    cdef readonly Py_ssize_t capacity  # of all lists together
    cdef Py_ssize_t max_capacity
    cdef bint out_of_memory

    cdef bint grow(self, Py_ssize_t query, Py_ssize_t count) noexcept nogil
    cdef void drop_last(self) noexcept nogil


cdef inline Matches* reserve(Within collector, Py_ssize_t query, Py_ssize_t count) noexcept nogil:
    """Return a query's list with room for `count` more matches, or NULL if the query has been dropped."""
    cdef Matches* matches = collector.lists + query
    if matches.count + count <= matches.capacity or collector.grow(query, count):
        return matches
    return NULL


cdef inline double sure_total(double limit) noexcept nogil:
    """Return a total up to which a pair is certainly within the distance whose `total_limit` is given.

    That limit is at most 2^-20 above the distance's power, so the result is at least 2^-19 below it. With p up to 1000,
    the root is then 2^-29 below the distance, which covers its rounding.
    """
    return min(limit, 1e269) * (1 - 1.0 / (1 << 18)) if limit > 1e-200 else -1
