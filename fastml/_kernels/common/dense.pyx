"""Views of dense matrices, and the scan for values that are not finite."""

from cpython.buffer cimport PyBUF_RECORDS_RO, PyBuffer_Release, PyObject_GetBuffer
from libc.math cimport INFINITY, fabs, isinf, isnan
from libc.stdlib cimport labs

from .simd cimport vat_most, vd, vec, vf, vload, vsplat


cdef Dense view_dense(array) except *:
    """Return a view that is valid for as long as the caller holds `array`."""
    cdef Py_buffer buffer
    PyObject_GetBuffer(array, &buffer, PyBUF_RECORDS_RO)
    try:
        if buffer.ndim != 2 or array.dtype.kind != "f" or buffer.itemsize not in (4, 8):
            raise TypeError("A kernel needs a two-dimensional float32 or float64 array.")
        return Dense(<const char*>buffer.buf, buffer.shape[0], buffer.shape[1], buffer.strides[0],
                     buffer.strides[1], buffer.itemsize == 8)
    finally:
        PyBuffer_Release(&buffer)


cdef inline bint all_finite_run(const real* values, Py_ssize_t count, vec zero) noexcept nogil:
    """Return whether contiguous values are all finite. x - x is 0 for those and NaN otherwise, and so is its sum."""
    cdef Py_ssize_t lanes = sizeof(vec) // sizeof(real), i = 0, part
    cdef vec totals[4]
    cdef real tail = 0
    if (real is float and vec is vf) or (real is double and vec is vd):
        for part in range(4):
            totals[part] = zero
        while i + 4 * lanes <= count:
            for part in range(4):
                totals[part] += vload(values + i + part * lanes) - vload(values + i + part * lanes)
            i += 4 * lanes
        for i in range(i, count):
            tail += values[i] - values[i]
        return tail == 0 and vat_most(totals[0] + totals[1] + totals[2] + totals[3], zero) == (1u << lanes) - 1
    else:
        return False


cdef inline bint has_infinity(const real* values, Py_ssize_t count) noexcept nogil:
    """Return whether any of the contiguous values is infinite. No branch depends on where the NaNs lie."""
    cdef Py_ssize_t i
    cdef real found = 0
    for i in range(count):
        found = 1 if fabs(values[i]) == INFINITY else found
    return found != 0


cdef bint scan_values(const Dense* X, const real* first, bint allow_nan) noexcept nogil:
    cdef Py_ssize_t row, feature
    cdef const char* values
    cdef real value, zero = 0
    for row in range(X.n_rows):
        values = <const char*>first + row * X.row_stride
        if X.feature_stride == sizeof(real):
            if real is float:
                if all_finite_run[float, vf](<const float*>values, X.n_features, vsplat(zero)):
                    continue
            elif all_finite_run[double, vd](<const double*>values, X.n_features, vsplat(zero)):
                continue
            if allow_nan and not has_infinity(<const real*>values, X.n_features):
                continue
        for feature in range(X.n_features):
            value = (<const real*>(values + feature * X.feature_stride))[0]
            if isinf(value) or (isnan(value) and not allow_nan):
                return False
    return True


def all_finite(array, bint allow_nan):
    cdef Dense X = view_dense(array)
    cdef bint accepted
    if labs(X.row_stride) < labs(X.feature_stride):  # walk in memory order
        X = Dense(X.data, X.n_features, X.n_rows, X.feature_stride, X.row_stride, X.is_double)
    if X.row_stride == X.n_features * X.feature_stride:  # one long run
        X = Dense(X.data, 1, X.n_rows * X.n_features, 0, X.feature_stride, X.is_double)
    with nogil:
        if X.is_double:
            accepted = scan_values(&X, <const double*>X.data, allow_nan)
        else:
            accepted = scan_values(&X, <const float*>X.data, allow_nan)
    return accepted
