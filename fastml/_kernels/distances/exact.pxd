from libc.stdint cimport int64_t

from ..common.dense cimport Dense
from .metric cimport Formula
from ..common.scratch cimport Scratch


cdef void measure_rows(const Formula* formula, const double* query, const Dense* X, const int64_t* rows,
                       Py_ssize_t count, double* panel, double* distances) noexcept nogil
cdef double* allocate_panels(Scratch scratch, Py_ssize_t count, Py_ssize_t n_features) except NULL
