"""A float32 or float64 matrix with any strides, read where it lies."""

from .simd cimport prefetch, real


cdef struct Dense:
    const char* data
    Py_ssize_t n_rows
    Py_ssize_t n_features
    Py_ssize_t row_stride  # in bytes
    Py_ssize_t feature_stride
    bint is_double


cdef Dense view_dense(array) except *


cdef inline void copy_values(const real* values, Py_ssize_t stride, Py_ssize_t count,
                             double* out, Py_ssize_t out_step) noexcept nogil:
    cdef Py_ssize_t i
    if stride == sizeof(real):  # a separate loop, so that the compiler vectorises it
        for i in range(count):
            out[i * out_step] = values[i]
    else:
        for i in range(count):
            out[i * out_step] = (<const real*>(<const char*>values + i * stride))[0]


cdef inline void read_row(const Dense* X, Py_ssize_t row, double* out, Py_ssize_t out_step) noexcept nogil:
    cdef const char* values = X.data + row * X.row_stride
    if X.is_double:
        copy_values(<const double*>values, X.feature_stride, X.n_features, out, out_step)
    else:
        copy_values(<const float*>values, X.feature_stride, X.n_features, out, out_step)


cdef inline void prefetch_row(const Dense* X, Py_ssize_t row) noexcept nogil:
    """Ask for a row's first cache lines; the processor's own prefetcher follows a longer one."""
    cdef Py_ssize_t line
    for line in range(min(16, X.n_features * X.feature_stride // 64 + 1)):
        prefetch(X.data + row * X.row_stride + 64 * line)
