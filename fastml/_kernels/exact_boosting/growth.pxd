"""A growing tree. bins.pxd and splitting.pxd define the terms for its columns and histograms.

Rows never leave their *chunk*, so a node has a list of rows in each. The chunks depend only on the number of rows.
Floating-point sums are merged in their order, and all other sums are integers, so threads change no bit.

The *siblings* are the two newest nodes, or the root alone. A *side* is an index among them.
"""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t

from ..common.dense cimport Dense
from .bins cimport PANEL_COLUMNS, Column
from .rows cimport Moments, Rows
from .splitting cimport Pair, Search, Split

cdef enum:
    ROW_NANOSECONDS = 3  # a rough cost of a pass over a node, for each row
    SPARE_CLASSES = 8  # a cache line after each list of class sums, which threads must not share


cdef struct Node:
    Search search  # its histogram is NULL unless the node may still be split
    Rows* spans  # by chunk
    Py_ssize_t count
    Py_ssize_t depth
    Py_ssize_t left  # the right child follows the left one; 0 at a leaf
    Py_ssize_t number  # in the finished tree
    bint is_splittable
    bint is_rescaled  # a scale differs from the parent's, whose histogram therefore cannot be used
    double weight
    double impurity
    double* value  # the mean, or each class's share of the weight
    double threshold
    const uint16_t* codes  # of the split's column
    Py_ssize_t near_start  # lower codes go left, and those from `near_stop` right; the bins between may hold both sides
    Py_ssize_t near_stop
    double decrease  # in the tree's impurity, by the best split
    double weight_scale
    double y_scale
    double centre


cdef struct Growth:
    Py_ssize_t n_rows
    Py_ssize_t n_features
    Py_ssize_t n_classes  # 0 for squared error
    Py_ssize_t n_planes
    Py_ssize_t n_panels
    Py_ssize_t n_cells
    Py_ssize_t n_chunks
    Py_ssize_t chunk_rows
    bint is_plain
    Dense X
    Node* nodes
    Column* columns  # their cells are counted from the first panel's, and one more column marks the end

    # These are indexed by row.
    const double* y  # NULL for classes
    const int32_t* classes  # NULL for numbers
    const double* weights  # or NULL
    int32_t* node_of  # -1 for a row without weight
    Pair* pairs
    int32_t* rows  # the memory of the nodes' lists
    int32_t* leaves  # by their numbers in the finished tree

    # What the tasks work on.
    Node* parent
    Node* siblings
    Py_ssize_t n_siblings
    Node* node  # one of the siblings
    Node* subtracted  # the sibling whose histogram is the parent's less the other's, or NULL
    Py_ssize_t n_parts  # threads fill a histogram in parts, each from some of the chunks
    uint8_t* is_drawn  # by side and feature

    # What they write.
    Pair* parts  # all but the first, which is the node's own histogram
    Moments* moments  # by side and chunk
    double* class_weights  # by side, chunk and class
    int32_t* open_bins  # by side and cell
    Split* best  # by worker and side
    int64_t* class_sums  # by worker and class
    int32_t* buffers  # by worker, with room for a chunk


cdef inline Py_ssize_t code_of(const Growth* growth, Py_ssize_t feature, Py_ssize_t bin) noexcept nogil:
    return 2 * (growth.columns[feature].first_cell - growth.columns[feature - feature % PANEL_COLUMNS].first_cell + bin)


cdef inline double* class_weights_of(const Growth* growth, Py_ssize_t side, Py_ssize_t chunk) noexcept nogil:
    return growth.class_weights + (side * growth.n_chunks + chunk) * (growth.n_classes + SPARE_CLASSES)
