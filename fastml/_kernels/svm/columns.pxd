from libc.stdint cimport int64_t

from ..common.scratch cimport Scratch
from ..common.simd cimport DOUBLE_PANEL
from ..common.source cimport Source


cpdef enum KernelKind:
    LINEAR
    POLY
    RBF
    SIGMOID


cdef class Queries:
    cdef readonly Py_ssize_t count
    cdef object columns  # those that read them
    cdef object matrix  # keeps the memory of X alive
    cdef Source X
    cdef Scratch scratch
    cdef int64_t* rows  # of X
    cdef double* values  # dense rows less the origin, followed by a tile of zeros
    cdef double* squares  # each row's squared norm


cdef class Columns:
    cdef readonly Py_ssize_t count
    cdef readonly Py_ssize_t padded_count  # in whole panels
    cdef readonly Py_ssize_t strip_width  # the most columns that `evaluate` takes, in whole panels
    cdef KernelKind kind
    cdef double gamma, coef0
    cdef int64_t degree
    cdef Scratch scratch

    cdef int prepare(self, Queries queries) except -1
    cdef void measure(self, Queries queries, Py_ssize_t first, Py_ssize_t height, Py_ssize_t start, Py_ssize_t stop,
                      double* out) noexcept nogil
    cdef double measure_own(self, Queries queries, Py_ssize_t position) noexcept nogil
    cdef void transform(self, double* values, Py_ssize_t count) noexcept nogil
    cdef void evaluate(self, Queries queries, Py_ssize_t first, Py_ssize_t height, Py_ssize_t start, Py_ssize_t stop,
                       double* out) noexcept nogil
    cdef int check(self, Queries queries, Py_ssize_t start, Py_ssize_t stop) except -1


cdef inline Py_ssize_t whole_panels(Py_ssize_t count) noexcept nogil:
    return (count + DOUBLE_PANEL - 1) // DOUBLE_PANEL * DOUBLE_PANEL
