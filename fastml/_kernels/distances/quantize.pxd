cimport cython

from ..common.dense cimport Dense
from .metric cimport Metric
from ..common.scratch cimport Scratch
from ..common.simd cimport (
    DOUBLE_LANES, FLOAT_LANES, real, vd, vf, vload, vload_doubles, vmuladd, vsplat, vstore, vstore_floats, vsum,
    vsum_floats,
)


cdef extern from *:
    const double MAX_SQUARED_NORM "1e28"  # of a row's length, below which no score can overflow


cpdef enum Score:
    DOT  # |x|^2 / 2 - q.x, which is |q - x|^2 / 2 less the query's share
    MAXIMA  # sum of max(q, x) - x / 2, which is half the Manhattan distance less the query's share
    LARGEST_GAP
    POWERS
    BYTE_DOT  # this and the next two are between the nearest points of a grid: see grid.pxd
    BYTE_GAP_SUM
    BYTE_LARGEST_GAP


cdef struct Code:
    bint in_range  # so that no score can be NaN
    double bias  # the row's own part of a score
    double magnitude  # of its distance from the centre, or from its point of the grid


@cython.final
cdef class Encoder:
    cdef Metric metric
    cdef Score score
    cdef int n_levels
    cdef readonly Py_ssize_t n_words
    cdef readonly Py_ssize_t n_lines  # of a panel: the words, below a line of shares if they are floats
    cdef const double[::1] centre
    cdef const double[::1] factors
    cdef const float[::1] float_centre  # where it and `float_factor`, for all features, are exact as floats
    cdef float float_factor  # otherwise 0

    cdef double* allocate_row(self, Scratch scratch) except NULL
    cdef bint reads_in_place(self, const Dense* X) noexcept nogil
    cdef bint reads_float32_in_place(self, const Dense* X) noexcept nogil
    cdef Code encode_bytes(self, double* z, bint is_query, float* words) noexcept nogil
    cdef Code encode(self, const Dense* X, Py_ssize_t row, bint is_query, double* z, float* words) noexcept nogil


cdef inline bint fits_a_float(double square) noexcept nogil:
    return square < MAX_SQUARED_NORM


cdef inline Code encode_for_dot(const real* values, Py_ssize_t count, const double* centre, const double* factors,
                                double sign, float* words) noexcept nogil:
    """The usual case, in one pass."""
    cdef vd z, squares = vsplat(0.0)
    cdef Py_ssize_t i, at
    cdef double value, square = 0
    for i in range(count // DOUBLE_LANES):
        at = i * DOUBLE_LANES
        z = (vload_doubles(values + at) - vload(centre + at)) * vload(factors + at)
        squares = vmuladd(z, z, squares)
        vstore_floats(words + at, z * vsplat(sign))
    for i in range(count // DOUBLE_LANES * DOUBLE_LANES, count):
        value = (values[i] - centre[i]) * factors[i]
        square += value * value
        words[i] = <float>(sign * value)
    square += vsum(squares)
    return Code(fits_a_float(square), square / 2, square / 2)


cdef inline Code encode_for_dot32(const float* values, Py_ssize_t count, const float* centre, float factor,
                                  float* words) noexcept nogil:
    """The same for float32 rows. The factor is a power of two, so a word is still rounded only once."""
    cdef vf z, squares = vsplat(<float>0)
    cdef Py_ssize_t i, at
    cdef float square = 0
    for i in range(count // FLOAT_LANES):
        at = i * FLOAT_LANES
        z = (vload(values + at) - vload(centre + at)) * vsplat(factor)
        squares = vmuladd(z, z, squares)
        vstore(words + at, z)
    for i in range(count // FLOAT_LANES * FLOAT_LANES, count):
        words[i] = (values[i] - centre[i]) * factor
        square += words[i] * words[i]
    square += vsum_floats(squares)
    return Code(fits_a_float(square), square / 2, square / 2)
