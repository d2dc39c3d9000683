"""A kd-tree over a transposed copy of the rows, so that a leaf is read a vector of rows at a time.

    columns[feature, position]    a node owns a run of positions, with its rows in rising order
    order[position]               the row of X that lies there
"""

from libc.stdint cimport int32_t

cdef enum:
    LEAF = -1
    FLAT = -2  # a leaf of any size whose rows are all alike
    PADDING = 32  # after each column, for the vectors that overhang its last leaf


cdef struct Node:
    int32_t start
    int32_t stop
    int32_t feature  # or LEAF, or FLAT
    int32_t left  # the right child follows it
    double left_edge  # the largest value on the left
    double right_edge  # the smallest on the right


cdef class KDTree:
    cdef Node* nodes
    cdef int32_t* order
    cdef char* columns  # or NULL, once dropped
    cdef Py_ssize_t n_nodes, capacity, n_rows, n_features, column_length, leaf_size
    cdef bint is_double
    cdef const double[::1] scales
    cdef readonly object rows
    cdef object node_memory, order_memory, column_memory
