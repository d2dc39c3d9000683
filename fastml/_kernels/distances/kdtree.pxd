"""A kd-tree over a transposed copy of the rows, so that a leaf is read a vector of rows at a time.

    columns[feature, position]    a node owns a run of positions, with its rows in increasing order
    order[position]               the row of X at that position
"""

from libc.stdint cimport int32_t

cdef enum:
    LEAF = -1
    DUPLICATES = -2  # a leaf of any size whose rows are all equal
    PADDING = 32  # values after each column and after the order, since a vector may reach past the last leaf


cdef struct Node:
    int32_t start
    int32_t stop
    int32_t feature  # or LEAF, or DUPLICATES
    int32_t left  # the right child follows it
    double left_max  # the feature's largest value in the left child
    double right_min  # its smallest value in the right child


cdef class KDTree:
    cdef Node* nodes
    cdef int32_t* order
    cdef char* columns  # NULL if `finish` has freed them
    cdef Py_ssize_t n_nodes, capacity, n_rows, n_features, column_length, leaf_size
    cdef bint is_double
    cdef const double[::1] scales
    cdef readonly object rows
    cdef object node_memory, order_memory, column_memory
