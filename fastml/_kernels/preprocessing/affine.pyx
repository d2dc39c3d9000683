# build: simd
"""(x - shift) / divisor * factor + offset, column by column, in float64. The loops are left for C to vectorise."""

from libc.math cimport INFINITY, fabs

from ..common.dense cimport Dense, view_dense
from ..common.simd cimport real


cdef inline bint map_run(const real* values, real* out, Py_ssize_t count, const double* terms, Py_ssize_t n_features,
                         Py_ssize_t step) noexcept nogil:
    """`step` is a constant: 1 along a row, 0 down a column."""
    cdef Py_ssize_t i, n_infinite = 0
    cdef double value
    for i in range(count):
        value = values[i]
        n_infinite += fabs(value) == INFINITY
        out[i] = <real>((value - terms[i * step]) / terms[n_features + i * step] * terms[2 * n_features + i * step]
                        + terms[3 * n_features + i * step])
    return n_infinite == 0


cdef bint map_runs(const Dense* X, const Dense* out, const real* data, const double* terms) noexcept nogil:
    cdef Py_ssize_t i
    cdef bint finite = True
    if X.n_features > 1 and X.feature_stride == out.feature_stride == sizeof(real):
        for i in range(X.n_rows):
            finite &= map_run(<const real*>(X.data + i * X.row_stride), <real*>(out.data + i * out.row_stride),
                              X.n_features, terms, X.n_features, 1)
    else:
        for i in range(X.n_features):
            finite &= map_run(<const real*>(X.data + i * X.feature_stride), <real*>(out.data + i * out.feature_stride),
                              X.n_rows, terms + i, X.n_features, 0)
    return finite


def map_columns(rows, const double[:, ::1] terms, result):
    """Returns whether no value was infinite. `rows` and `result` may be one array, and share a contiguous axis."""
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
            finite = map_runs(&X, &out, <const double*>X.data, &terms[0, 0])
        else:
            finite = map_runs(&X, &out, <const float*>X.data, &terms[0, 0])
    return finite
