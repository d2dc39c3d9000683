"""The pairs within a radius in a square matrix of distances, which need not be symmetric."""

import numpy as np

cimport cython
from libc.stdint cimport int64_t

from ..common.dense cimport Dense, view_dense
from ..common.scratch cimport Scratch
from ..common.sparse cimport Sparse, index_at, longest_row, value_at, view_sparse

ctypedef fused distance:
    float
    double


cdef inline Py_ssize_t list_columns(const distance* values, const Dense* D, double radius, int64_t* out) noexcept nogil:
    cdef Py_ssize_t column, count = 0
    for column in range(D.n_features):
        out[count] = column
        count += (<const distance*>(<const char*>values + column * D.feature_stride))[0] <= radius
    return count


@cython.final
cdef class StoredPairs:
    """Row i has an edge to each column within the radius. A sparse matrix's diagonal is 0 unless it is stored."""

    cdef object arrays
    cdef Dense dense
    cdef Sparse sparse
    cdef bint is_dense
    cdef double radius
    cdef Py_ssize_t n_rows, max_edges  # of a row
    # The state of `expand`.
    cdef int64_t[::1] stack
    cdef Py_ssize_t depth, next_seed

    def __init__(self, distances, double radius):
        self.is_dense, self.radius, self.n_rows = isinstance(distances, np.ndarray), radius, distances.shape[0]
        if distances.shape[1] != self.n_rows:
            raise ValueError("The distances must be square.")
        if self.is_dense:
            self.arrays, self.dense, self.max_edges = distances, view_dense(distances), self.n_rows
        else:
            self.arrays, self.sparse = (distances.indptr, distances.indices, distances.data), view_sparse(distances)
            self.max_edges = longest_row(&self.sparse) + 1
        self.stack = np.empty(self.n_rows, np.int64)

    cdef Py_ssize_t list_edges(self, Py_ssize_t row, int64_t* out) noexcept nogil:
        """Write the rows to which a row has an edge, and return their number."""
        cdef const Sparse* D = &self.sparse
        cdef const char* values
        cdef Py_ssize_t i, count = 0
        cdef bint has_diagonal = False
        if self.is_dense:
            values = self.dense.data + row * self.dense.row_stride
            if self.dense.is_double:
                return list_columns(<const double*>values, &self.dense, self.radius, out)
            return list_columns(<const float*>values, &self.dense, self.radius, out)
        for i in range(index_at(D, D.offsets, row), index_at(D, D.offsets, row + 1)):
            out[count] = index_at(D, D.features, i)
            has_diagonal |= out[count] == row
            count += (value_at(D, i) <= self.radius) & (<size_t>out[count] < <size_t>self.n_rows)
        out[count] = row
        return count + (not has_diagonal)

    def count(self, Py_ssize_t start, Py_ssize_t stop, const int64_t[::1] weights, int64_t[::1] degrees):
        """Write the total weight of the rows to which each row from `start` to `stop` has an edge."""
        if not 0 <= start <= stop <= self.n_rows == weights.shape[0] == degrees.shape[0]:
            raise ValueError("The arrays do not fit the distances.")
        cdef Scratch scratch = Scratch()
        cdef int64_t* edges = <int64_t*>scratch.take(self.max_edges * sizeof(int64_t))
        cdef int64_t total
        cdef Py_ssize_t row, i
        with nogil:
            for row in range(start, stop):
                total = 0
                for i in range(self.list_edges(row, edges)):
                    total += weights[edges[i]]
                degrees[row] = total

    def expand(self, const unsigned char[::1] is_core, int64_t[::1] seeds, Py_ssize_t max_rows):
        """Give each row the lowest core row from which a path of core rows leads to it, by depth-first search.

        `seeds` starts at the number of rows, which means none. Return False once the search is complete, or True after
        reading `max_rows` rows, to be called again.
        """
        if not self.n_rows == is_core.shape[0] == seeds.shape[0]:
            raise ValueError("The arrays do not fit the distances.")
        cdef Scratch scratch = Scratch()
        cdef int64_t* edges = <int64_t*>scratch.take(self.max_edges * sizeof(int64_t))
        cdef Py_ssize_t row, i
        with nogil:
            while max_rows > 0 and (self.depth or self.next_seed < self.n_rows):
                if self.depth:
                    self.depth -= 1
                    row = self.stack[self.depth]
                else:
                    row, self.next_seed = self.next_seed, self.next_seed + 1
                    if not is_core[row] or seeds[row] != self.n_rows:
                        continue
                    seeds[row] = row
                max_rows -= 1
                for i in range(self.list_edges(row, edges)):
                    if seeds[edges[i]] == self.n_rows:  # so a row enters the stack only once
                        seeds[edges[i]], self.stack[self.depth] = seeds[row], edges[i]
                        self.depth += is_core[edges[i]] != 0
        return max_rows <= 0
