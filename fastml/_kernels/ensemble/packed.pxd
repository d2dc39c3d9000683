"""The layout of a packed tree. Its nodes are in preorder, so a left child follows its parent.

    kind         test                                           column                    skip
    NUMERIC      the threshold                                  2 * feature + missing     4 * (right - left) + kind
    CODE_MASK    bit c is set if the code c goes right          likewise                  likewise
    CODE_LIST    where its sorted codes lie in the tree's       likewise                  likewise
    a leaf       its slot, in the low half of a NaN             0                         -4

`missing` is 1 if missing values go left. No value is at most NaN, so a row at a leaf goes "right", to that leaf again.
Rows can therefore take steps together without asking which have arrived.

A slot from 0 up is a row of the tree's values. The slot ~c stands for a row of zeros with a 1 in column c, which is
what a pure leaf of a classifier holds.
"""

from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t

from ..common.scratch cimport Scratch

cdef enum:
    NUMERIC = 0
    CODE_MASK = 1
    CODE_LIST = 2
    KIND_BITS = 3
    LEAF_SKIP = -4
    OTHER_CODE = 63  # the bit of a mask for missing values, and for every code from this one up


cdef struct Span:
    uint32_t start
    uint32_t stop


cdef union Test:
    double threshold
    uint64_t bits
    Span codes


cdef struct Node:
    Test test
    uint32_t column
    int32_t skip


cdef struct TreeView:
    const Node* nodes
    Py_ssize_t n_nodes
    const double* values
    const int32_t* codes
    const int32_t* numbers  # each node's number in the original tree, or NULL if that was in preorder too
    Py_ssize_t column  # the first column of a table's sums that the tree adds to


cdef class PackedTree:
    cdef TreeView view
    cdef Scratch memory
    cdef readonly Py_ssize_t n_features, n_nodes, n_leaves, n_codes, width, max_depth, nbytes
    cdef readonly bint has_masks, has_lists
    cdef void* take(self, Py_ssize_t n_bytes) except NULL


cdef class TreeTable:
    cdef TreeView* views
    cdef Scratch memory
    cdef readonly tuple trees
    cdef readonly Py_ssize_t n_trees, n_features, width, n_columns, max_depth
    cdef readonly bint has_categories
    cdef int check_call(self, X, Py_ssize_t n_rows, Py_ssize_t start, Py_ssize_t stop) except -1


cdef inline bint is_leaf(const Node* node) noexcept nogil:
    return node.skip == LEAF_SKIP


cdef inline const Node* right_child(const Node* node) noexcept nogil:
    return node + 1 + (node.skip >> 2)


cdef inline int32_t slot_of(const Node* leaf) noexcept nogil:
    return <int32_t>leaf.test.bits


cdef inline void add_slot(const double* values, Py_ssize_t slot, Py_ssize_t width, double scale,
                          double* sums) noexcept nogil:
    """Add `scale` times a leaf's values to a row's sums."""
    cdef Py_ssize_t i
    if slot < 0:
        sums[~slot] += scale
    elif width == 1:
        sums[0] += scale * values[slot]
    else:
        for i in range(width):
            sums[i] += scale * values[slot * width + i]


cdef inline Py_ssize_t number_of(const TreeView* tree, const Node* node) noexcept nogil:
    return tree.numbers[node - tree.nodes] if tree.numbers else node - tree.nodes


cdef inline int64_t mask_bit(double code) noexcept nogil:
    """Return the bit of a mask that decides for a category's code, or for NaN."""
    cdef Test zero, shifted  # from 2^52 on, a float's bits count in ones; this takes no branch and casts no NaN
    zero.threshold, shifted.threshold = 2.0**52, 2.0**52 + code
    return min(shifted.bits - zero.bits, <uint64_t>OTHER_CODE)
