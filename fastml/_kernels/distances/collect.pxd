from libc.stdint cimport int64_t


cdef class Collector:
    cdef readonly Py_ssize_t n_queries
    cdef readonly Py_ssize_t k  # the number of rows kept per query, or 0 if there is no limit
    cdef readonly bint wants_all  # so no row may be skipped
    cdef bint only_sums  # the distances are only added up, so their last bits may depend on the processor
    # A query accepts a distance below its bound, and one equal to its bound from a row below its tie row.
    cdef double* bounds
    cdef int64_t* tie_rows
    cdef object scratch

    cdef void keep(self, Py_ssize_t query, int64_t row, double distance) noexcept nogil
    cdef void offer_run(self, Py_ssize_t query, int64_t first_row, const double* distances,
                        Py_ssize_t count) noexcept nogil
    cdef int check_range(self, Py_ssize_t n_queries, Py_ssize_t start, Py_ssize_t stop, Py_ssize_t n_rows) except -1


cdef inline bint offer(Collector collector, Py_ssize_t query, int64_t row, double distance) noexcept nogil:
    """Pass one distance to the collector if it is within the query's bound, and return whether it was."""
    cdef double bound = collector.bounds[query]
    if distance < bound or (distance == bound and row < collector.tie_rows[query]):
        collector.keep(query, row, distance)
        return True
    return False
