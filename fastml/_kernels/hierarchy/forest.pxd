"""The state of Borůvka's algorithm: each row's component, and its lightest known edge to another component.

An edge weighs the largest of its distance and its two rows' core distances. For each row,

    targets[row], weights[row]    the lightest edge that is known, or NO_ROW and infinity
    floors[row]                   a weight below which no other edge to another component can lie

Components only grow, so a floor stays true, and an edge that is no heavier than its floor is the row's lightest.
"""

cimport cython
from libc.stdint cimport int32_t, int64_t

cdef enum:
    NO_ROW = -1


@cython.final
cdef class Forest:
    cdef readonly Py_ssize_t n_rows, n_components
    cdef readonly int64_t[::1] components, targets
    cdef readonly double[::1] weights, floors
    cdef const double[::1] cores
    cdef const int32_t[:, ::1] neighbours
    cdef const double[:, ::1] distances
    cdef int64_t[:, ::1] edges
    cdef double[::1] edge_weights

    cdef int check_rows(self, const int64_t[::1] rows) except -1


cdef inline bint is_lighter(double weight, int64_t target, double other_weight, int64_t other_target) noexcept nogil:
    """Return whether one edge of a row precedes another. Ties go to the lowest target, and NO_ROW comes last."""
    return weight < other_weight or (weight == other_weight and <size_t>target < <size_t>other_target)
