"""The dual problem of both classification and regression, with one signed coefficient b[t] for each row:

    minimise   b'Kb / 2 - y'b + epsilon sum |b[t]|     subject to   sum b[t] = 0,   lower[t] <= b[t] <= upper[t]

Classification has targets y of +1 and -1, an epsilon of 0, and 0 as one of each row's bounds. The residuals are
y - Kb. The objective falls at the rate `residual + rise` as a coefficient grows, and climbs at the rate
`residual + fall` as it shrinks. So the optimum is where no row's first rate is above any row's second. The *gap* is the
greatest first rate less the least second one, which is what libsvm compares with its tolerance.
"""

from libc.math cimport INFINITY
from libc.stdint cimport int64_t


cdef struct Variables:
    Py_ssize_t count
    double epsilon
    double* coefficients
    double* residuals
    double* lower
    double* upper


cdef class Dual:
    cdef Variables variables
    cdef readonly object state
    cdef readonly object coefficients
    cdef readonly object residuals


cdef double find_gap(const Variables* v) noexcept nogil
cdef double find_intercept(const Variables* v) noexcept nogil
cdef bint all_below(const int64_t[::1] values, Py_ssize_t limit) noexcept nogil


cdef inline double rise(const Variables* v, Py_ssize_t t) noexcept nogil:
    cdef double offset = -v.epsilon if v.coefficients[t] >= 0 else v.epsilon
    return offset if v.coefficients[t] < v.upper[t] else -INFINITY


cdef inline double fall(const Variables* v, Py_ssize_t t) noexcept nogil:
    cdef double offset = v.epsilon if v.coefficients[t] <= 0 else -v.epsilon
    return offset if v.coefficients[t] > v.lower[t] else INFINITY


cdef inline bint is_free(const Variables* v, Py_ssize_t t) noexcept nogil:
    return (v.lower[t] < v.coefficients[t]) & (v.coefficients[t] < v.upper[t]) & (v.coefficients[t] != 0)
