cimport cython

from .dense cimport Dense
from .metric cimport Metric
from .scratch cimport Scratch


cpdef enum Score:
    DOT  # |x|^2 / 2 - q.x, which is |q - x|^2 / 2 less the query's share
    BYTE_DOT  # the same between the nearest points of a grid, four features to a word
    MAXIMA  # sum of max(q, x) - x / 2, which is half the Manhattan distance less the query's share
    LARGEST_GAP
    POWERS


cdef struct Code:
    bint in_range  # so that no score can be NaN
    double share  # the row's own part of a score
    double size  # of its distance from the centre, or from its point of the grid


@cython.final
cdef class Encoder:
    cdef Metric metric
    cdef Score score
    cdef readonly Py_ssize_t n_words
    cdef const double[::1] centre
    cdef const double[::1] factors

    cdef double* take_row(self, Scratch scratch) except NULL
    cdef Code encode(self, const Dense* X, Py_ssize_t row, bint is_query, double* z, float* words) noexcept nogil
