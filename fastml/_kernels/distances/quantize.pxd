cimport cython

from ..common.dense cimport Dense
from .metric cimport Metric
from ..common.scratch cimport Scratch
from ..common.simd cimport (
    DOUBLE_LANES, FLOAT_LANES, real, vd, vf, vload, vload_doubles, vmuladd, vsplat, vstore, vstore_floats, vsum,
    vsum_floats,
)


cdef extern from *:
    const double MAX_SQUARED_NORM "1e28"  # no score of rows below this can overflow


cpdef enum Score:
    DOT  # |x|^2 / 2 - q.x, which is |q - x|^2 / 2 less the query's bias
    MAXIMA  # sum of max(q, x) - x / 2, which is half the Manhattan distance less the query's bias
    LARGEST_GAP  # max |q - x|
    POWERS  # sum of |q - x|^p
    BYTE_DOT  # this and the next two compare rows rounded to a grid: see grid.pxd
    BYTE_GAP_SUM
    BYTE_LARGEST_GAP


cdef struct Code:  # what encoding a row gives, beside its words
    bint in_range  # whether the row is small enough that no score can be NaN
    double bias  # the term of a score that depends on this row alone
    double magnitude  # how far it is from the centre, or from its grid point; error bounds grow with it


@cython.final
cdef class Encoder:
    cdef Metric metric
    cdef Score score
    cdef int n_levels
    cdef readonly Py_ssize_t n_words
    cdef readonly Py_ssize_t n_lines  # of a panel: one for each word, after a line of biases if the words are floats
    cdef const double[::1] centre
    cdef const double[::1] factors
    cdef const float[::1] float_centre  # set if the centre is exact in float32, and all factors are equal
    cdef float float_factor  # that factor if it is a power of two, otherwise 0

    cdef double* allocate_row(self, Scratch scratch) except NULL
    cdef bint reads_in_place(self, const Dense* X) noexcept nogil
    cdef bint reads_float32_in_place(self, const Dense* X) noexcept nogil
    cdef Code encode_bytes(self, double* z, bint is_query, float* words) noexcept nogil
    cdef Code encode(self, const Dense* X, Py_ssize_t row, bint is_query, double* z, float* words) noexcept nogil


cdef inline bint is_in_range(double square) noexcept nogil:
    return square < MAX_SQUARED_NORM


cdef inline Code encode_for_dot(const real* values, Py_ssize_t count, const double* centre, const double* factors,
                                double sign, float* words) noexcept nogil:
    """Encode a contiguous row for the DOT score, in one pass."""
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
    return Code(is_in_range(square), square / 2, square / 2)


cdef inline Code encode_for_dot32(const float* values, Py_ssize_t count, const float* centre, float factor,
                                  float* words) noexcept nogil:
    """Like `encode_for_dot`, in float32. The factor is a power of two, so each word is still rounded only once."""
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
    return Code(is_in_range(square), square / 2, square / 2)
