"""Sums of squares, in a fixed order that compilers can vectorise, and normalisation of rows."""

from libc.math cimport fabs, sqrt

from .metric cimport is_safe_square

cdef enum:
    CHAINS = 8  # independent partial sums


cdef inline double sum_of_squares(const double* values, Py_ssize_t count) noexcept nogil:
    cdef double totals[CHAINS]
    cdef double total = 0
    cdef Py_ssize_t i, chain
    for chain in range(CHAINS):
        totals[chain] = 0
    for i in range(count // CHAINS):
        for chain in range(CHAINS):
            totals[chain] += values[i * CHAINS + chain] * values[i * CHAINS + chain]
    for i in range(count // CHAINS * CHAINS, count):
        total += values[i] * values[i]
    for chain in range(CHAINS // 2):
        totals[chain] += totals[chain + CHAINS // 2]
    return total + ((totals[0] + totals[2]) + (totals[1] + totals[3]))


cdef inline bint normalize(double* values, Py_ssize_t count) noexcept nogil:
    """Scale a row to unit norm in place. Return False for a row of zeros, which is left unchanged."""
    cdef double square = sum_of_squares(values, count), largest = 0, factor
    cdef Py_ssize_t i
    if not is_safe_square(square):
        for i in range(count):
            largest = max(largest, fabs(values[i]))
        if largest == 0:
            return False
        for i in range(count):
            values[i] /= largest
        square = sum_of_squares(values, count)
    factor = 1 / sqrt(square)
    for i in range(count):
        values[i] *= factor
    return True
