"""The layout of class scores, and their softmax.

Rows are scored a strip of STRIP at a time. The scores are stored as `scores[class * STRIP + row]`, so that each lane of
a vector belongs to one row.
"""

from libc.math cimport INFINITY

from ..common.scratch cimport Scratch
from ..common.simd cimport DOUBLE_LANES, vd, vif_less, vload, vmax, vmuladd, vpower_of_two, vsplat, vstore
from ..common.source cimport Source

cdef enum:
    STRIP = 32  # rows
    TILE_HEIGHT = 4  # rows; their dot products with three classes fill twelve registers


cpdef enum Link:
    RAW  # the scores themselves
    ARGMAX  # the position of the greatest score, or of the first of several
    SOFTMAX
    LOG_SOFTMAX


cdef class Terms:
    cdef object rows  # keeps the memory of X alive
    cdef Source X
    cdef Py_ssize_t n_classes, width  # `width` is the number of features, padded to whole vectors
    cdef Scratch scratch
    cdef double* strip  # the dense rows that were last read

    cdef int bind(self, rows, Py_ssize_t n_classes, Py_ssize_t n_features) except -1
    cdef double* copy_padded(self, const double[:, :] by_class) except NULL
    cdef bint add(self, Py_ssize_t first, Py_ssize_t count, double* scores) noexcept nogil


cdef inline void fill_scores(double* scores, const double* offsets, Py_ssize_t n_classes) noexcept nogil:
    """Set every row's score for each class to that class's offset."""
    cdef Py_ssize_t c, v
    for c in range(n_classes):
        for v in range(STRIP // DOUBLE_LANES):
            vstore(scores + c * STRIP + v * DOUBLE_LANES, vsplat(offsets[c]))


cdef inline vd exponential(vd x) noexcept nogil:
    """Return exp(x) for x <= 0, or 0 where that would be subnormal.

    With x = n ln 2 + r and |r| <= ln 2 / 2, it is 2^n times the Taylor series of exp(r), whose terms beyond degree 13
    are below 1e-17. Adding and subtracting 1.5 * 2^52 rounds to an integer, and ln 2 is split in two for accuracy.
    """
    cdef vd rounder = vsplat(6755399441055744.0), floor = vsplat(-708.0), clamped = vmax(floor, x)
    cdef vd n = (clamped * vsplat(1.4426950408889634) + rounder) - rounder
    cdef vd r = (clamped - n * vsplat(0.6931471803691238)) - n * vsplat(1.9082149292705877e-10)
    cdef double factorial = 6227020800.0
    cdef vd series = vsplat(1 / factorial)
    cdef int degree
    for degree in range(13, 0, -1):
        factorial /= degree
        series = vmuladd(series, r, vsplat(1 / factorial))
    return vif_less(x, floor, vsplat(0.0), series * vpower_of_two(n))


cdef inline void exponentiate_two(double* scores, double* powers, double* totals) noexcept nogil:
    """Do the work of `exponentiate` for two classes, where the greater score's exponential is 1."""
    cdef Py_ssize_t at, v
    cdef vd first, second, top, power, one = vsplat(1.0)
    for v in range(STRIP // DOUBLE_LANES):
        at = v * DOUBLE_LANES
        top = vmax(vload(scores + at), vload(scores + STRIP + at))
        first = vload(scores + at) - top
        second = vload(scores + STRIP + at) - top
        power = exponential(first + second)
        vstore(scores + at, first)
        vstore(scores + STRIP + at, second)
        vstore(powers + at, vif_less(second, first, one, power))
        vstore(powers + STRIP + at, vif_less(first, second, one, power))
        vstore(totals + at, one + power)


cdef inline void exponentiate(double* scores, Py_ssize_t n_classes, double* powers, double* totals) noexcept nogil:
    """Subtract each row's maximum from its scores. Write their exponentials to `powers`, and row sums to `totals`."""
    cdef Py_ssize_t v, c, at
    cdef vd top, total, value
    if n_classes == 2:
        exponentiate_two(scores, powers, totals)
        return
    for v in range(STRIP // DOUBLE_LANES):
        top, total = vsplat(<double>-INFINITY), vsplat(0.0)
        for c in range(n_classes):
            top = vmax(top, vload(scores + c * STRIP + v * DOUBLE_LANES))
        for c in range(n_classes):
            at = c * STRIP + v * DOUBLE_LANES
            value = vload(scores + at) - top
            vstore(scores + at, value)
            value = exponential(value)
            vstore(powers + at, value)
            total = total + value
        vstore(totals + v * DOUBLE_LANES, total)
