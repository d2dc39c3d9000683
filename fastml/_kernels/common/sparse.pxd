"""A CSR matrix of float32 or float64 values with 32- or 64-bit indices, read where it lies."""

from libc.stdint cimport int32_t, int64_t

from .scratch cimport Scratch

ctypedef fused index:
    int32_t
    int64_t


cdef struct Sparse:
    const void* offsets
    const void* features
    const void* values
    Py_ssize_t n_rows
    Py_ssize_t n_features
    Py_ssize_t n_values
    bint has_long_indices
    bint is_double


cdef struct SparseRow:
    int64_t* features  # the last is followed by n_features, which ends a merge
    double* values
    Py_ssize_t count
    Py_ssize_t capacity


cdef Sparse view_sparse(matrix) except *
cdef Py_ssize_t longest_row(const Sparse* X) noexcept nogil
cdef SparseRow take_sparse_row(Scratch scratch, Py_ssize_t capacity) except *
cdef void read_sparse_row(const Sparse* X, Py_ssize_t row, SparseRow* out) noexcept nogil


cdef inline Py_ssize_t index_at(const Sparse* X, const void* indices, Py_ssize_t i) noexcept nogil:
    return (<const int64_t*>indices)[i] if X.has_long_indices else (<const int32_t*>indices)[i]


cdef inline double value_at(const Sparse* X, Py_ssize_t i) noexcept nogil:
    return (<const double*>X.values)[i] if X.is_double else (<const float*>X.values)[i]
