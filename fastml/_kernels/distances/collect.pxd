from libc.stdint cimport int64_t


cdef class Collector:
    cdef readonly Py_ssize_t n_queries
    cdef readonly Py_ssize_t k  # rows kept per query, or 0 where their number has no limit
    cdef readonly bint wants_all
    cdef bint only_sums
    # Per query, the largest distance that is still wanted, and the row up to which a tie with it is.
    cdef double* bounds
    cdef int64_t* tie_rows
    cdef object scratch

    cdef void keep(self, Py_ssize_t query, int64_t row, double distance) noexcept nogil
    cdef void offer_run(self, Py_ssize_t query, int64_t first_row, const double* distances,
                        Py_ssize_t count) noexcept nogil
    cdef int expect(self, Py_ssize_t n_queries, Py_ssize_t start, Py_ssize_t stop, Py_ssize_t n_rows) except -1


cdef inline bint offer(Collector collector, Py_ssize_t query, int64_t row, double distance) noexcept nogil:
    """Show the collector one distance, and tell whether it was wanted."""
    cdef double bound = collector.bounds[query]
    if distance < bound or (distance == bound and row < collector.tie_rows[query]):
        collector.keep(query, row, distance)
        return True
    return False
