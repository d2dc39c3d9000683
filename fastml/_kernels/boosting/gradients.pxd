cimport cython

from ..common.team cimport Team
from .histogram cimport Magnitudes, Pair, Sums
from .losses cimport Objective


cdef inline double min_leaf_hessian() noexcept nogil:
    return 1e-3  # as in scikit-learn and LightGBM


@cython.final
cdef class Gradients:
    cdef Team team
    cdef object arrays
    cdef Objective objective
    cdef Py_ssize_t n_blocks
    cdef double* block_losses
    cdef Magnitudes* block_magnitudes  # for each output, by block
    cdef Sums* block_sums

    # One output in fixed point. Its integers are the derivatives times 2 to these powers.
    cdef Py_ssize_t output
    cdef int gradient_exponent
    cdef int hessian_exponent
    cdef bint pairs_hold_counts
    cdef Pair* pairs
    cdef Sums total

    cdef Magnitudes magnitudes(self, Py_ssize_t output) noexcept nogil
    cdef int fix(self, Py_ssize_t output) except -1 nogil
