"""Each sparse row's nearest dense centre, in time that follows the row's non-zeros."""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t

from .lengths cimport make_unit
from .metric cimport squared_norm
from .scratch cimport Scratch
from .simd cimport prefetch
from .sparse cimport Sparse, SparseRow, longest_row, read_sparse_row, take_sparse_row, view_sparse

cdef enum:
    STEP = 4  # non-zeros that share one pass over the scores


def assign_sparse(rows, const float[:, ::1] by_feature, const double[::1] halves, const double[::1] factors,
                  bint spherical, int32_t[::1] labels):
    """Centre j scores `halves[j] - factors[j] * x.c`, with `halves` half its squared norm. -1 marks a doubt.

    With m features, a score and the exact formula together err by less than (m + 8) 2^-50 (|x|^2 + |c|^2) / 2.
    Centres are read in float32, since their memory is the limit, which adds 2^-24 |x| |c|, and 2^-150 a value where
    they underflow.
    """
    cdef Sparse X = view_sparse(rows)
    cdef Py_ssize_t k = by_feature.shape[1], position, step, at, i, j, best
    if by_feature.shape[0] != X.n_features or not 0 < k == halves.shape[0] == factors.shape[0] or (
            labels.shape[0] != X.n_rows):
        raise ValueError("The centres do not fit the rows.")
    cdef Scratch scratch = Scratch()
    cdef SparseRow row = take_sparse_row(scratch, longest_row(&X))
    cdef double* scores = <double*>scratch.take(k * sizeof(double))
    cdef const float* column
    cdef const float* columns[STEP]
    cdef double values[STEP]
    cdef double least, error = (X.n_features + 8) / <double>(1LL << 50) + 1.0 / (1 << 23)
    cdef int n_close
    with nogil:
        for position in range(X.n_rows):
            read_sparse_row(&X, position, &row)
            if spherical:
                make_unit(row.values, row.count)
            for j in range(k):
                scores[j] = 0
            for step in range((row.count + STEP - 1) // STEP):
                for i in range(STEP):
                    at = step * STEP + i
                    column = &by_feature[row.features[min(at + 2 * STEP, row.count - 1)], 0]
                    for j in range((min(k, 256) + 30) // 16):
                        prefetch(column + 16 * j)
                    values[i] = row.values[at] if at < row.count else 0.0
                    columns[i] = &by_feature[row.features[min(at, row.count - 1)], 0]
                for j in range(k):
                    scores[j] += ((values[0] * columns[0][j] + values[1] * columns[1][j])
                                  + (values[2] * columns[2][j] + values[3] * columns[3][j]))
            best, least = 0, INFINITY
            for j in range(k):
                scores[j] = halves[j] - factors[j] * scores[j]
                if scores[j] < least:
                    best, least = j, scores[j]
            least += error * (halves[best] + squared_norm(row.values, 1, row.count)) + 1e-70
            n_close = 0
            for j in range(k):
                n_close += not scores[j] - error * halves[j] > least  # a NaN is close
            labels[position] = best if n_close == 1 else -1
