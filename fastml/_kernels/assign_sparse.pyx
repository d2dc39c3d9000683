"""Each sparse row's nearest dense centre, in time that follows the row's non-zeros."""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t

from .lengths cimport make_unit
from .metric cimport squared_norm
from .scratch cimport Scratch
from .simd cimport prefetch
from .sparse cimport Sparse, SparseRow, longest_row, read_sparse_row, take_sparse_row, view_sparse

cdef enum:
    PREFETCH_FEATURES = 3


def assign_sparse(rows, const double[:, ::1] by_feature, const double[::1] halves, const double[::1] factors,
                  bint spherical, int32_t[::1] labels):
    """Centre j scores `halves[j] - factors[j] * x.c`, with `halves` half its squared norm. -1 marks a doubt.

    With m features, a score and the exact formula together err by less than (m + 8) 2^-50 (|x|^2 + |c|^2) / 2.
    """
    cdef Sparse X = view_sparse(rows)
    cdef Py_ssize_t k = by_feature.shape[1], position, i, j, best
    if by_feature.shape[0] != X.n_features or not 0 < k == halves.shape[0] == factors.shape[0] or (
            labels.shape[0] != X.n_rows):
        raise ValueError("The centres do not fit the rows.")
    cdef Scratch scratch = Scratch()
    cdef SparseRow row = take_sparse_row(scratch, longest_row(&X))
    cdef double* scores = <double*>scratch.take(k * sizeof(double))
    cdef const double* column
    cdef double value, least, error = (X.n_features + 8) / <double>(1LL << 50)
    cdef int n_close
    with nogil:
        for position in range(X.n_rows):
            read_sparse_row(&X, position, &row)
            if spherical:
                make_unit(row.values, row.count)
            for j in range(k):
                scores[j] = 0
            for i in range(row.count):
                column = &by_feature[row.features[min(i + PREFETCH_FEATURES, row.count - 1)], 0]
                for j in range((min(k, 256) + 7) // 8):
                    prefetch(column + 8 * j)
                value, column = row.values[i], &by_feature[row.features[i], 0]
                for j in range(k):
                    scores[j] += value * column[j]
            best, least = 0, INFINITY
            for j in range(k):
                scores[j] = halves[j] - factors[j] * scores[j]
                if scores[j] < least:
                    best, least = j, scores[j]
            least += error * (halves[best] + squared_norm(row.values, 1, row.count)) + 1e-290
            n_close = 0
            for j in range(k):
                n_close += not scores[j] - error * halves[j] > least  # a NaN is close
            labels[position] = best if n_close == 1 else -1
