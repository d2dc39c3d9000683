# build: simd
"""A collector for silhouettes: each query's total distance to each cluster."""

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t

from .collect cimport Collector
from ..common.simd cimport DOUBLE_LANES, vd, vload, vsplat, vsum

cdef enum:
    SUM_STEP = 4 * DOUBLE_LANES  # so that few additions wait for the one before


cdef inline double add_up(const double* values, Py_ssize_t count) noexcept nogil:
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
    """The queries are the rows from `first_query` on, and a row's distance to itself is left out.

    Rows up to `run_ends[row]` share its label and are summed together. If there is a `mirror`, the queries must
    share a label, and it gets each later row's total distance to them.
    """

    cdef const int32_t[::1] labels
    cdef const int64_t[::1] run_ends
    cdef double[:, ::1] sums
    cdef double[::1] mirror
    cdef Py_ssize_t first_query, first_mirrored

    def __init__(self, const int32_t[::1] labels, const int64_t[::1] run_ends, Py_ssize_t first_query,
                 double[:, ::1] sums, double[::1] mirror):
        Collector.__init__(self, sums.shape[0], INFINITY)
        self.labels, self.run_ends, self.first_query = labels, run_ends, first_query
        self.sums, self.mirror = sums, mirror
        self.first_mirrored = labels.shape[0] - (0 if mirror is None else mirror.shape[0])
        self.wants_all = self.only_sums = True
        if run_ends.shape[0] != labels.shape[0]:
            raise ValueError("The runs do not fit the labels.")

    cdef int expect(self, Py_ssize_t n_queries, Py_ssize_t start, Py_ssize_t stop, Py_ssize_t n_rows) except -1:
        return Collector.expect(self, n_queries, start, stop, min(n_rows, self.labels.shape[0]))

    cdef void offer_run(self, Py_ssize_t query, int64_t first_row, const double* distances,
                        Py_ssize_t count) noexcept nogil:
        cdef Py_ssize_t row = first_row, stop = first_row + count, own = self.first_query + query, end
        cdef double* mirror
        distances -= first_row
        while row < stop:
            end = max(min(self.run_ends[row], own if row <= own else stop, stop), row + 1)
            if row != own and <size_t>self.labels[row] < <size_t>self.sums.shape[1]:
                self.sums[query, self.labels[row]] += add_up(distances + row, end - row)
            row = end
        if stop > self.first_mirrored:
            mirror = &self.mirror[0] - self.first_mirrored
            for row in range(max(first_row, self.first_mirrored), stop):
                mirror[row] += distances[row]
