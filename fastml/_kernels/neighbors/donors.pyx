"""The collector of an imputer: for each missing cell of a query, the nearest rows that have a value in its column."""

cimport cython
from libc.math cimport INFINITY, isnan
from libc.stdint cimport int64_t

from ..common.dense cimport Dense, view_dense
from ..distances.collect cimport Collector, offer
from ..distances.sorting cimport precedes


@cython.final
cdef class Donors(Collector):
    """Passes a query's distance on to each of its cells that the row can fill, so that a pair is measured once.

    Query i has the cells from `offsets[i]` to `offsets[i + 1]`. They are the queries of `cells`, and lie in `columns`.
    The rows are those of X, in which NaN is missing. A query's bound is the loosest of its cells' bounds.
    """

    cdef Collector cells
    cdef const int64_t[::1] offsets, columns
    cdef object array
    cdef Dense X

    def __init__(self, Collector cells not None, const int64_t[::1] offsets not None,
                 const int64_t[::1] columns not None, X, bint wants_all):
        cdef Py_ssize_t i
        self.cells, self.offsets, self.columns, self.array, self.X = cells, offsets, columns, X, view_dense(X)
        cdef bint fits = offsets.shape[0] > 0 and columns.shape[0] == cells.n_queries
        for i in range(offsets.shape[0]):
            fits &= 0 <= offsets[i] <= columns.shape[0]
        for i in range(columns.shape[0]):
            fits &= 0 <= columns[i] < self.X.n_features
        if not fits:
            raise ValueError("The cells do not fit the rows.")
        Collector.__init__(self, offsets.shape[0] - 1, INFINITY)
        self.k, self.wants_all = cells.k, wants_all

    cdef inline bint has_value(self, int64_t row, int64_t column) noexcept nogil:
        cdef const char* value = self.X.data + row * self.X.row_stride + column * self.X.feature_stride
        return not isnan((<const double*>value)[0] if self.X.is_double else (<const float*>value)[0])

    cdef void keep(self, Py_ssize_t query, int64_t row, double distance) noexcept nogil:
        cdef Py_ssize_t cell, loosest = self.offsets[query]
        cdef const double* bounds = self.cells.bounds
        cdef const int64_t* tie_rows = self.cells.tie_rows
        cdef bint is_kept = False
        if not 0 <= row < self.X.n_rows:
            return
        for cell in range(self.offsets[query], self.offsets[query + 1]):
            if distance <= bounds[cell] and self.has_value(row, self.columns[cell]):
                is_kept |= offer(self.cells, cell, row, distance)
        if is_kept:
            for cell in range(self.offsets[query] + 1, self.offsets[query + 1]):
                if precedes(bounds[loosest], tie_rows[loosest], bounds[cell], tie_rows[cell]):
                    loosest = cell
            self.bounds[query], self.tie_rows[query] = bounds[loosest], tie_rows[loosest]
