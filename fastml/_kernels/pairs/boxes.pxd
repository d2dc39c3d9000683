"""A kd-tree's nodes with their bounding boxes, and tests of all of a leaf's points at once, one bit for each.

    order[position]                                     the row at a position; a node owns a run of positions
    values[leaf.start * n_features + feature * width + lane]     a leaf's points, transposed
    bounds[node, 0 or 1, feature]                       a box's lowest and highest corner

A leaf of equal rows may be of any size, and has one lane. Other leaves have a lane for each row.
"""

cimport cython
from libc.stdint cimport int32_t, uint64_t

from ..common.dense cimport Dense
from ..distances.kdtree cimport KDTree
from ..distances.metric cimport Formula, Metric

cdef enum:
    MAX_LANES = 64


cdef struct Box:
    int32_t start
    int32_t stop
    int32_t width  # a leaf's number of lanes, or 0
    int32_t left  # the right child follows it
    int32_t parent
    bint is_small  # whether it could lie within the radius of a point


cdef struct Limits:  # on a pair's total
    double inner  # up to this, the pair is within the radius
    double outer  # above this, it is not


@cython.final
cdef class BoxTree:
    cdef Box* boxes
    cdef double* bounds
    cdef double* values
    cdef const int32_t[::1] order
    cdef int32_t[::1] leaves  # in the order of their positions
    cdef readonly Py_ssize_t n_leaves, n_rows
    cdef Py_ssize_t n_boxes, n_features
    cdef Formula formula
    cdef Limits limits
    cdef double radius
    cdef bint is_haversine
    cdef Dense X
    cdef object memory

    cdef void copy_node(self, KDTree tree, Py_ssize_t node, Py_ssize_t box) noexcept nogil
    cdef void add_leaves(self, Py_ssize_t box) noexcept nogil
    cdef void measure_box(self, Py_ssize_t box) noexcept nogil
    cdef uint64_t lanes_near(self, const Box* leaf, uint64_t lanes, Py_ssize_t box) noexcept nogil
    cdef uint64_t lanes_covering(self, const Box* leaf, uint64_t lanes, Py_ssize_t box) noexcept nogil
    cdef uint64_t neighbours(self, const Box* leaf, uint64_t lanes, const Box* other, Py_ssize_t lane) noexcept nogil


cdef inline uint64_t all_lanes(const Box* leaf) noexcept nogil:
    return ~0ULL >> MAX_LANES - leaf.width
