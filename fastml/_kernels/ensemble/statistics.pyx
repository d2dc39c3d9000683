"""Recomputes the statistics of inner nodes from their children's, so that a forest need store only the leaves'.

Each function takes the links of a checked tree. It writes the inner nodes, and returns whether they already held
exactly that.
"""

from libc.stdint cimport int64_t

cdef double ROUNDER = 1.5 * 2.0**52  # adding and subtracting it gives the nearest whole number


cdef int check_links(const int64_t[::1] left, const int64_t[::1] right, Py_ssize_t n) except -1 nogil:
    cdef Py_ssize_t node
    if not left.shape[0] == right.shape[0] == n:
        raise ValueError("The statistics need a row for each node.")
    for node in range(n):
        if left[node] >= n or (left[node] >= 0 and <size_t>right[node] >= <size_t>n):
            raise ValueError("A child is not among the nodes.")
    return 0


cdef inline bint overwrite(double* place, double value) noexcept nogil:
    cdef bint was_equal = place[0] == value
    place[0] = value
    return was_equal


def sum_children(const int64_t[::1] left, const int64_t[::1] right, double[::1] totals):
    """Give each inner node the sum of its children's counts or weights."""
    cdef Py_ssize_t node
    cdef bint are_equal = True
    with nogil:
        check_links(left, right, totals.shape[0])
        for node in range(left.shape[0] - 1, -1, -1):
            if left[node] >= 0:
                are_equal &= overwrite(&totals[node], totals[left[node]] + totals[right[node]])
    return are_equal


def pool_shares(const int64_t[::1] left, const int64_t[::1] right, const double[::1] weights,
                double[:, ::1] shares):
    """Give each inner node its classes' shares, on the assumption that each class's weight is a whole number."""
    cdef Py_ssize_t node, i
    cdef double in_left, in_right
    cdef bint are_equal = True
    with nogil:
        check_links(left, right, weights.shape[0])
        check_links(left, right, shares.shape[0])
        for node in range(left.shape[0] - 1, -1, -1):
            for i in range(shares.shape[1] if left[node] >= 0 else 0):
                in_left = shares[left[node], i] * weights[left[node]] + ROUNDER - ROUNDER
                in_right = shares[right[node], i] * weights[right[node]] + ROUNDER - ROUNDER
                are_equal &= overwrite(&shares[node, i], (in_left + in_right) / weights[node])
    return are_equal
