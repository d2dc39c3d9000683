"""Recomputes the statistics of inner nodes from their children's, so that a forest need store only the leaves'.

`sum_children` and `pool_shares` take three rows: the inner nodes in ascending order, and their left and right children.
They write the inner nodes, and return whether those already held exactly that.
"""

from libc.stdint cimport int64_t

from ..common.scratch cimport Scratch
from .packed cimport Node, PackedTree, TreeView, is_leaf, number_of, right_child

cdef double ROUNDER = 1.5 * 2.0**52  # adding and subtracting it gives the nearest whole number


cdef int check_splits(const int64_t[:, ::1] splits, size_t n_nodes) except -1 nogil:
    cdef Py_ssize_t part, i
    cdef size_t highest = 0
    for part in range(splits.shape[0]):
        for i in range(splits.shape[1]):
            highest = max(highest, <size_t>splits[part, i])
    if splits.shape[0] != 3 or highest >= n_nodes:
        raise ValueError("The statistics need a row for each node of a split.")
    return 0


cdef inline bint overwrite(double* place, double value) noexcept nogil:
    cdef bint was_equal = place[0] == value
    place[0] = value
    return was_equal


def sum_children(const int64_t[:, ::1] splits not None, double[::1] totals not None):
    """Give each inner node the sum of its children's counts or weights."""
    cdef Py_ssize_t i
    cdef bint are_equal = True
    with nogil:
        check_splits(splits, totals.shape[0])
        for i in range(splits.shape[1] - 1, -1, -1):
            are_equal &= overwrite(&totals[splits[0, i]], totals[splits[1, i]] + totals[splits[2, i]])
    return are_equal


def pool_shares(const int64_t[:, ::1] splits not None, const double[::1] weights not None,
                double[:, ::1] shares not None):
    """Give each inner node its classes' shares, on the assumption that each class's weight is a whole number."""
    cdef Py_ssize_t i, node, left, right, column
    cdef double in_left, in_right
    cdef bint are_equal = True
    with nogil:
        check_splits(splits, min(weights.shape[0], shares.shape[0]))
        for i in range(splits.shape[1] - 1, -1, -1):
            node, left, right = splits[0, i], splits[1, i], splits[2, i]
            for column in range(shares.shape[1]):
                in_left = shares[left, column] * weights[left] + ROUNDER - ROUNDER
                in_right = shares[right, column] * weights[right] + ROUNDER - ROUNDER
                are_equal &= overwrite(&shares[node, column], (in_left + in_right) / weights[node])
    return are_equal


def add_impurity_decreases(PackedTree tree not None, const double[::1] impurity not None,
                           const double[::1] stored_weights not None, double[::1] totals not None):
    """Add each split's decrease in weighted impurity to its feature's total.

    The weights are those of all nodes or of the leaves alone, in the order of their numbers.
    """
    cdef Py_ssize_t n = tree.n_nodes, position, number, left, right, n_read = 0
    if not (impurity.shape[0] == n and stored_weights.shape[0] in (n, tree.n_leaves)
            and totals.shape[0] == tree.n_features):
        raise ValueError("The statistics do not fit the tree.")
    cdef Scratch scratch = Scratch()
    cdef double* weights = <double*>scratch.take(n * sizeof(double))
    cdef bint has_all = stored_weights.shape[0] == n
    cdef const TreeView* view = &tree.view
    cdef const Node* node
    cdef const Node* last = view.nodes
    cdef double decrease
    with nogil:
        for position in range(n):
            weights[number_of(view, view.nodes + position)] = has_all or is_leaf(view.nodes + position)
        for number in range(n):
            if weights[number]:
                weights[number], n_read = stored_weights[n_read], n_read + 1
        for position in range(-1 if has_all else n - 1, -1, -1):
            node = view.nodes + position
            if not is_leaf(node):
                left, right = number_of(view, node + 1), number_of(view, right_child(node))
                weights[number_of(view, node)] = weights[left] + weights[right]
        while not is_leaf(last):  # branches that were cut off lie beyond the last leaf
            last = right_child(last)
        for position in range(last - view.nodes):
            node = view.nodes + position
            if not is_leaf(node):
                number = number_of(view, node)
                left, right = number_of(view, node + 1), number_of(view, right_child(node))
                decrease = (impurity[number] * (weights[number] / weights[0])
                            - impurity[left] * (weights[left] / weights[0])
                            - impurity[right] * (weights[right] / weights[0]))
                totals[node.column >> 1] += max(decrease, 0)
