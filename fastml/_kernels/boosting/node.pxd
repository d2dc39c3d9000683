"""A node of the tree that is growing. Children are adjacent, and come after their parent."""

from libc.stdint cimport int32_t

from .partition cimport Rows
from .splitting cimport Parent, Split


cdef struct Node:
    Parent totals
    Split split
    Rows rows[2]  # for training and for validation
    double gain  # of its best split
    double value
    double least  # the range of the values of the leaves below it
    double greatest
    int32_t parent  # -1 for the root
    int32_t left  # -1 for a leaf
    int32_t depth
    int32_t slot  # of its histogram, or -1
