cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t

from ..common.dense cimport Dense
from ..common.scratch cimport Scratch
from ..distances.quantize cimport Encoder
from .bounds cimport Bracket


cdef struct Screen:  # the centres in one precision
    float* panels  # [panel][line][lane], where line 0 holds the biases and the others hold words
    Py_ssize_t n_words
    float score_unit  # of an integer score
    Bracket bracket


@cython.final
cdef class Centres:
    cdef Encoder encoder
    cdef Scratch scratch
    cdef Py_ssize_t k, lanes, n_panels
    cdef Screen floats, pairs
    cdef const double[:, ::1] exact
    cdef const int64_t[::1] order
    cdef float* drifts  # by label, in the encoder's units
    cdef uint8_t* is_clipped  # by label
    cdef bint has_clipped
    cdef double error
    cdef const float[:, :, ::1] rounded_rows  # None if the 16-bit screen is not in use
    cdef float scale
    cdef double row_residual
    cdef int64_t n_screened, n_undecided  # since `move`: rows in blocks that used 16 bits, and those left to float32

    cdef void round_all(self, const Dense* X, double largest_bias, double* z, float* values) noexcept nogil
    cdef int32_t nearest(self, const Dense* X, Py_ssize_t row, double* values, const int64_t* labels,
                         Py_ssize_t count) noexcept nogil
