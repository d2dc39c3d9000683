"""One view of dense or sparse rows, which are read in strips: a few rows in float64, padded to whole vectors."""

from libc.string cimport memset

from .dense cimport Dense, copy_values, prefetch_row, read_row, view_dense
from .scratch cimport Scratch
from .simd cimport DOUBLE_LANES, prefetch
from .sparse cimport Sparse, index_at, value_at, view_sparse


cdef struct Source:
    Dense dense
    Sparse sparse
    bint is_dense
    bint is_by_column  # dense, with a column's values closer together than a row's
    Py_ssize_t n_rows
    Py_ssize_t n_features
    Py_ssize_t n_stored  # if sparse


cdef inline Source view_source(matrix) except *:
    cdef Source X
    memset(&X, 0, sizeof(Source))
    X.n_rows, X.n_features = matrix.shape
    X.is_dense = not hasattr(matrix, "indptr")
    if X.is_dense:
        X.dense = view_dense(matrix)
        X.is_by_column = abs(X.dense.row_stride) < abs(X.dense.feature_stride)
    else:
        X.sparse = view_sparse(matrix)
        X.n_stored = row_start(&X, X.n_rows)
    return X


cdef inline Py_ssize_t padded(Py_ssize_t count) noexcept nogil:
    return (count + DOUBLE_LANES - 1) // DOUBLE_LANES * DOUBLE_LANES


cdef inline double* take_zeros(Scratch scratch, Py_ssize_t count) except NULL:
    return <double*>memset(scratch.take(count * sizeof(double)), 0, count * sizeof(double))


cdef inline Py_ssize_t row_start(const Source* X, Py_ssize_t row) noexcept nogil:
    """Return the position of a sparse row's first stored value."""
    return index_at(&X.sparse, X.sparse.offsets, row)


cdef inline Py_ssize_t feature_at(const Source* X, Py_ssize_t at) noexcept nogil:
    return index_at(&X.sparse, X.sparse.features, at)


cdef inline void read_strip(const Source* X, Py_ssize_t first, Py_ssize_t count, double* out,
                            Py_ssize_t width) noexcept nogil:
    """Copy `count` rows to `out` as float64, `width` apart. The padding between them is not written."""
    cdef Py_ssize_t i, at, feature
    cdef const char* column
    if X.is_by_column:
        for feature in range(X.n_features):
            column = X.dense.data + first * X.dense.row_stride + feature * X.dense.feature_stride
            for i in range((count + 7) // 8):  # the processor cannot follow so many streams
                prefetch(column + (count + 8 * i) * X.dense.row_stride)
            if X.dense.is_double:
                copy_values(<const double*>column, X.dense.row_stride, count, out + feature, width)
            else:
                copy_values(<const float*>column, X.dense.row_stride, count, out + feature, width)
    elif X.is_dense:
        for i in range(count):
            read_row(&X.dense, first + i, out + i * width, 1)
    else:
        for i in range(count):
            memset(out + i * width, 0, X.n_features * sizeof(double))
            for at in range(row_start(X, first + i), row_start(X, first + i + 1)):
                out[i * width + feature_at(X, at)] = value_at(&X.sparse, at)


cdef inline void prefetch_rows(const Source* X, Py_ssize_t first, Py_ssize_t count) noexcept nogil:
    """Prefetch rows of the next strip. It is called between pieces of arithmetic, which hide the latency."""
    cdef Py_ssize_t row
    if X.is_dense and not X.is_by_column:
        for row in range(first, min(first + count, X.n_rows)):
            prefetch_row(&X.dense, row)
