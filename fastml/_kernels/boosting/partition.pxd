cimport cython
from libc.stdint cimport uint8_t, uint16_t, uint32_t

from ..common.team cimport Team


cdef struct Rows:  # a node's rows, in rising order
    uint32_t* rows
    Py_ssize_t count


cdef struct Leaf:
    Rows rows
    double value


@cython.final
cdef class Partition:
    cdef Team team
    cdef const uint8_t[:, ::1] codes
    cdef double[:, ::1] raw
    cdef Py_ssize_t n_rows
    cdef object scratch
    cdef uint32_t* lists  # three of `n_rows`: the root's, and one each for the odd and the even depths below it
    cdef uint16_t* masks  # a bit for each row of the node that is being split
    cdef Py_ssize_t* left_starts  # for each of its blocks

    cdef int split(self, Rows parent, Py_ssize_t feature, const uint8_t* goes_left, Rows* left,
                   Rows* right) except -1 nogil
    cdef int add_values(self, const Leaf* leaves, Py_ssize_t n_leaves, Py_ssize_t output) except -1 nogil
