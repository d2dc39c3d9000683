# build: simd
"""Computes (x - shift) / divisor * factor + offset in float64, with four coefficients for each column.

They are the four rows of `terms`, in that order. The C compiler vectorises the loops.
"""

from libc.math cimport INFINITY, fabs

from ..common.dense cimport Dense, view_dense
from ..common.simd cimport real
from ..common.sparse cimport index


cdef inline bint map_line(const real* values, real* out, Py_ssize_t count, const double* terms, Py_ssize_t n_features,
                          Py_ssize_t step) noexcept nogil:
    """Transform `count` contiguous values, and return whether none was infinite.

    `step` must be a compile-time constant: 1 if the values are a row, and 0 if they are a column.
    """
    cdef Py_ssize_t i, n_infinite = 0
    cdef double value
    for i in range(count):
        value = values[i]
        n_infinite += fabs(value) == INFINITY
        out[i] = <real>((value - terms[i * step]) / terms[n_features + i * step] * terms[2 * n_features + i * step]
                        + terms[3 * n_features + i * step])
    return n_infinite == 0


cdef bint map_lines(const Dense* X, const Dense* out, const real* data, const double* terms) noexcept nogil:
    """Transform X along whichever axis is contiguous. `data` only selects the float type."""
    cdef Py_ssize_t i
    cdef bint finite = True
    if X.n_features > 1 and X.feature_stride == out.feature_stride == sizeof(real):
        for i in range(X.n_rows):
            finite &= map_line(<const real*>(X.data + i * X.row_stride), <real*>(out.data + i * out.row_stride),
                               X.n_features, terms, X.n_features, 1)
    else:
        for i in range(X.n_features):
            finite &= map_line(<const real*>(X.data + i * X.feature_stride), <real*>(out.data + i * out.feature_stride),
                               X.n_rows, terms + i, X.n_features, 0)
    return finite


def map_columns(rows, const double[:, ::1] terms, result):
    """Write the transformed rows to `result`, and return whether no value was infinite.

    The two must have the same type and be contiguous along the same axis. They may be one array.
    """
    cdef Dense X = view_dense(rows), out = view_dense(result)
    cdef Py_ssize_t size = rows.itemsize
    cdef bint finite
    if not (rows.shape == result.shape and X.is_double == out.is_double and result.flags.writeable
            and terms.shape[0] == 4 and terms.shape[1] == X.n_features
            and (X.n_features > 1 and X.feature_stride == out.feature_stride == size
                 or X.n_rows == 1 or X.row_stride == out.row_stride == size)):
        raise ValueError("The rows, terms and result do not fit each other.")
    with nogil:
        if X.is_double:
            finite = map_lines(&X, &out, <const double*>X.data, &terms[0, 0])
        else:
            finite = map_lines(&X, &out, <const float*>X.data, &terms[0, 0])
    return finite


def scale_stored(const real[::1] values not None, const index[::1] columns not None, const double[:] divisors not None,
                 const double[:] factors not None, real[::1] result not None):
    """Write a sparse matrix's stored values, divided and multiplied but not shifted, to `result`, which may be them."""
    cdef Py_ssize_t i
    cdef size_t column, n_features = divisors.shape[0]
    if not (values.shape[0] == columns.shape[0] == result.shape[0] and 0 < divisors.shape[0] == factors.shape[0]):
        raise ValueError("The values, columns, terms and result do not fit each other.")
    with nogil:
        for i in range(values.shape[0]):
            column = min(<size_t>columns[i], n_features - 1)
            result[i] = <real>(values[i] / divisors[column] * factors[column])
