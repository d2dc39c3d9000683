# build: simd
"""A collector for silhouettes: each query's total distance to each cluster."""

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t

from .collect cimport Collector
from ..common.simd cimport DOUBLE_LANES, vd, vload, vsplat, vsum

cdef enum:
    SUM_STEP = 4 * DOUBLE_LANES  # four vectors a step, to shorten the chain of dependent additions


cdef inline double vector_sum(const double* values, Py_ssize_t count) noexcept nogil:
    cdef vd totals = vsplat(0.0)
    cdef double total = 0
    cdef Py_ssize_t i, at
    for i in range(count // SUM_STEP):
        at = i * SUM_STEP
        totals = totals + ((vload(values + at) + vload(values + at + DOUBLE_LANES))
                           + (vload(values + at + 2 * DOUBLE_LANES) + vload(values + at + 3 * DOUBLE_LANES)))
    if count >= SUM_STEP:
        total = vsum(totals)
    for i in range(count // SUM_STEP * SUM_STEP, count):
        total += values[i]
    return total


@cython.final
cdef class ClusterSums(Collector):
    """Adds each query's distances into `sums[query, label]`, leaving out a row's distance to itself.

    The queries are the rows from `first_query` on. The rows from `row` up to `run_ends[row]` share a label, and are
    summed together.

    If `transposed_sums` is given, all queries must share a label. It covers the last rows, and receives each one's
    total distance to the queries, so that a symmetric metric computes each pair only once.
    """

    cdef const int32_t[::1] labels
    cdef const int64_t[::1] run_ends
    cdef double[:, ::1] sums
    cdef double[::1] transposed_sums
    cdef Py_ssize_t first_query, first_transposed

    def __init__(self, const int32_t[::1] labels, const int64_t[::1] run_ends, Py_ssize_t first_query,
                 double[:, ::1] sums, double[::1] transposed_sums):
        Collector.__init__(self, sums.shape[0], INFINITY)
        self.labels, self.run_ends, self.first_query = labels, run_ends, first_query
        self.sums, self.transposed_sums = sums, transposed_sums
        self.first_transposed = labels.shape[0] - (0 if transposed_sums is None else transposed_sums.shape[0])
        self.wants_all = self.only_sums = True
        if run_ends.shape[0] != labels.shape[0]:
            raise ValueError("The runs do not fit the labels.")

    cdef int check_range(self, Py_ssize_t n_queries, Py_ssize_t start, Py_ssize_t stop, Py_ssize_t n_rows) except -1:
        return Collector.check_range(self, n_queries, start, stop, min(n_rows, self.labels.shape[0]))

    cdef void offer_run(self, Py_ssize_t query, int64_t first_row, const double* distances,
                        Py_ssize_t count) noexcept nogil:
        cdef Py_ssize_t row = first_row, stop = first_row + count, own = self.first_query + query, end
        cdef double* transposed_sums
        distances -= first_row
        while row < stop:
            end = max(min(self.run_ends[row], own if row <= own else stop, stop), row + 1)
            if row != own and <size_t>self.labels[row] < <size_t>self.sums.shape[1]:
                self.sums[query, self.labels[row]] += vector_sum(distances + row, end - row)
            row = end
        if stop > self.first_transposed:
            transposed_sums = &self.transposed_sums[0] - self.first_transposed
            for row in range(max(first_row, self.first_transposed), stop):
                transposed_sums[row] += distances[row]
