"""Shuffles the rows of an epoch, and copies rows in the shuffled order."""

from libc.stdint cimport int64_t, uint32_t

from ..common.dense cimport Dense, view_dense
from ..common.simd cimport prefetch, real

cdef enum:
    BATCH = 32  # random draws whose entries of `order` are prefetched together
    PREFETCH_DISTANCE = 48  # values


def shuffle(int64_t[::1] order, uint32_t seed):
    """Shuffle in place, by Fisher-Yates on Marsaglia's xorshift (13, 17, 5). A seed gives scikit-learn's order."""
    cdef Py_ssize_t n = order.shape[0], first = 0, count, i
    cdef Py_ssize_t partners[BATCH]
    seed = seed or 1
    with nogil:
        while first < n - 1:
            count = min(BATCH, n - 1 - first)
            for i in range(count):
                seed ^= seed << 13
                seed ^= seed >> 17
                seed ^= seed << 5
                partners[i] = first + i + (seed & 0x7fffffff) % <uint32_t>min(n - first - i, <int64_t>1 << 31)
                prefetch(&order[partners[i]])
            for i in range(count):
                order[first + i], order[partners[i]] = order[partners[i]], order[first + i]
            first += count


cdef void gather_column(const real* column, Py_ssize_t stride, const int64_t* rows, Py_ssize_t count, double* out,
                        Py_ssize_t width) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(count):
        prefetch(<const char*>column + rows[min(i + PREFETCH_DISTANCE, count - 1)] * stride)
        out[i * width] = (<const real*>(<const char*>column + rows[i] * stride))[0]


def gather_rows(matrix, const int64_t[::1] rows not None, double[:, ::1] out not None):
    """Copy these rows, whose numbers are not checked, into the first columns of `out`.

    It copies a column at a time, so that few pages of a Fortran-ordered matrix are in use at once.
    """
    cdef Dense X = view_dense(matrix)
    cdef Py_ssize_t count = rows.shape[0], width = out.shape[1], i
    cdef const char* column
    if out.shape[0] != count or width < X.n_features:
        raise ValueError("The output does not fit the rows.")
    with nogil:
        for i in range(X.n_features):
            column = X.data + i * X.feature_stride
            if X.is_double:
                gather_column(<const double*>column, X.row_stride, &rows[0], count, &out[0, i], width)
            else:
                gather_column(<const float*>column, X.row_stride, &rows[0], count, &out[0, i], width)
