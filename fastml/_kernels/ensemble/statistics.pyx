"""Recomputes the statistics of inner nodes from their children's, so that a forest need store only the leaves'.

`sum_children` and `pool_shares` take the links of a checked tree. They write the inner nodes, and return whether those
already held exactly that.
"""

from libc.stdint cimport int64_t

from ..common.scratch cimport Scratch
from .packed cimport Node, PackedTree, TreeView, is_leaf, number_of, right_child

cdef double ROUNDER = 1.5 * 2.0**52  # adding and subtracting it gives the nearest whole number


cdef int check_links(const int64_t[::1] left, const int64_t[::1] right, Py_ssize_t n) except -1 nogil:
    cdef Py_ssize_t node
    if not left.shape[0] == right.shape[0] == n:
        raise ValueError("The statistics need a row for each node.")
    for node in range(n):
        if (left[node] >= n) | ((left[node] >= 0) & (<size_t>right[node] >= <size_t>n)):  # no branch on the leaves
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
