"""Packs a tree for prediction. It is checked here and cannot be changed afterwards, so no prediction checks a link."""

import numpy as np

from libc.math cimport NAN, isnan
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from ..common.scratch cimport Scratch

cdef enum:
    MAX_NODES = 1 << 29  # four times as many fit a node's `skip`
    LEAF = -1
    UNDEFINED = -2

cdef uint64_t QUIET_NAN = <uint64_t>0x7FF8 << 48


cdef struct Pending:
    int32_t number
    int32_t parent  # the position of the node whose right child this is, or -1
    int32_t depth


cdef Py_ssize_t lay_out(const int64_t[::1] left, const int64_t[::1] right, Node* nodes, int32_t* numbers,
                        Pending* stack, uint8_t* is_placed) noexcept nogil:
    """Write the nodes' numbers in preorder, and their `skip`. Return the depth, or -1 if the links form no tree.

    Branches that a user has cut off, by marking their parent as a leaf, follow the tree, and no row reaches them.
    """
    cdef Py_ssize_t n = left.shape[0], position = 0, max_depth = 0, root, size, number
    cdef Pending top
    memset(is_placed, 0, n)
    for root in range(n):
        stack[0], size = Pending(root, -1, 0), not is_placed[root]
        while size:
            size -= 1
            top = stack[size]
            number = top.number
            if is_placed[number]:
                return -1
            is_placed[number], numbers[position], nodes[position].skip = True, number, LEAF_SKIP
            if top.parent >= 0:
                nodes[top.parent].skip = 4 * (position - top.parent - 1)
            if left[number] != LEAF:
                if not (number < left[number] < n and number < right[number] < n):
                    return -1
                stack[size] = Pending(right[number], position, top.depth + 1)
                stack[size + 1] = Pending(left[number], -1, top.depth + 1)
                size += 2
            elif root == 0:
                max_depth = max(max_depth, top.depth)
            position += 1
    return max_depth


cdef inline Py_ssize_t pure_class(const double* values, Py_ssize_t width) noexcept nogil:
    """Return the column of the 1 in a row that is otherwise 0, or -1. A single value is always stored as it is."""
    cdef Py_ssize_t i, column = 0, n_nonzero = 0
    for i in range(width):
        n_nonzero += values[i] != 0
        column += i * (values[i] != 0)
    return column if width > 1 and n_nonzero == 1 and values[column] == 1 else -1


cdef bint pack_categories(Node* node, const int32_t* codes, int64_t start, int64_t stop,
                          Py_ssize_t n_codes) noexcept nogil:
    """Complete a categorical split. Return False unless it has codes, which rise from 0 or more."""
    cdef Py_ssize_t i
    if not (0 <= start < stop <= n_codes and codes[start] >= 0):
        return False
    for i in range(start + 1, stop):
        if codes[i] <= codes[i - 1]:
            return False
    if codes[stop - 1] >= OTHER_CODE:
        node.test.codes = Span(start, stop)
        node.skip += CODE_LIST
        return True
    node.test.bits = <uint64_t>(node.column & 1) - 1
    for i in range(start, stop):
        node.test.bits ^= <uint64_t>1 << codes[i]
    node.skip += CODE_MASK
    return True


def _damaged(reason):
    return ValueError(f"The tree_ is damaged: {reason}. Fit the model again.")


cdef class PackedTree:
    """A tree's splits and its leaves' values. The arrays mean what those of `fastml.tree.Tree` do.

    `values` has a row for each node, of which only the leaves' are read.
    """

    def __cinit__(self, Py_ssize_t n_features, const int64_t[::1] left not None, const int64_t[::1] right not None,
                  const int64_t[::1] features not None, const double[::1] thresholds not None,
                  const uint8_t[::1] missing_goes_left not None, const double[:, ::1] values not None,
                  const int64_t[::1] category_offsets not None, const int32_t[::1] category_codes not None):
        cdef Py_ssize_t n = left.shape[0], width = values.shape[1], position, number, column, n_slots = 0, n_moved = 0
        if not (0 < n == right.shape[0] == features.shape[0] == thresholds.shape[0] == missing_goes_left.shape[0]
                == values.shape[0] == category_offsets.shape[0] - 1 and width > 0 and 0 < n_features < 1LL << 31):
            raise _damaged("its arrays differ in length, or are empty")
        if n >= MAX_NODES or category_codes.shape[0] >= 1LL << 32:
            raise ValueError(f"A tree of an ensemble takes fewer than {MAX_NODES:,} nodes. Set min_samples_leaf.")
        self.memory, self.n_features, self.n_nodes, self.width = Scratch(), n_features, n, width
        cdef Scratch scratch = Scratch()
        cdef Node* nodes = <Node*>self.take(n * sizeof(Node))
        cdef Node* node
        cdef int32_t* numbers = <int32_t*>scratch.take(n * sizeof(int32_t))
        cdef Pending* stack = <Pending*>scratch.take((n + 1) * sizeof(Pending))
        cdef uint8_t* is_placed = <uint8_t*>scratch.take(n)
        with nogil:
            self.max_depth = lay_out(left, right, nodes, numbers, stack, is_placed)
            if self.max_depth < 0:
                raise _damaged("each node must come after its one parent")
            for position in range(n):
                node, number = nodes + position, numbers[position]
                n_moved += number != position
                if is_leaf(node):
                    column = pure_class(&values[number, 0], width)
                    node.test.bits, node.column = QUIET_NAN | <uint32_t>(n_slots if column < 0 else ~column), 0
                    n_slots += column < 0
                    self.n_leaves += 1
                    continue
                if not 0 <= features[number] < n_features:
                    raise _damaged(f"a node splits a feature that is not among the {n_features}")
                node.test.threshold = thresholds[number]
                node.column = 2 * features[number] + (missing_goes_left[number] != 0)
                if isnan(thresholds[number]):
                    if not (category_codes.shape[0] and pack_categories(
                            node, &category_codes[0], category_offsets[number], category_offsets[number + 1],
                            category_codes.shape[0])):
                        raise _damaged("a node has a threshold of NaN, and no sorted categories to part")
                    self.has_masks |= node.skip & KIND_BITS == CODE_MASK
                    self.has_lists |= node.skip & KIND_BITS == CODE_LIST
                    self.n_codes += category_offsets[number + 1] - category_offsets[number]

        cdef double* slots = <double*>self.take(n_slots * width * sizeof(double))
        with nogil:
            for position in range(n if n_slots else 0):
                if is_leaf(nodes + position) and slot_of(nodes + position) >= 0:
                    memcpy(slots + slot_of(nodes + position) * width, &values[numbers[position], 0],
                           width * sizeof(double))
        self.view = TreeView(nodes, n, slots, NULL, NULL, 0)
        if n_moved:
            self.view.numbers = <int32_t*>memcpy(self.take(n * sizeof(int32_t)), numbers, n * sizeof(int32_t))
        if self.has_lists:
            n = category_codes.shape[0] * sizeof(int32_t)
            self.view.codes = <int32_t*>memcpy(self.take(n), &category_codes[0], n)

    cdef void* take(self, Py_ssize_t n_bytes) except NULL:
        self.nbytes += n_bytes
        return self.memory.take(n_bytes)

    def depths(self):
        """Return the number of splits above each node."""
        cdef int64_t[::1] depths = np.zeros(self.n_nodes, np.int64)
        cdef Py_ssize_t position, below
        cdef const Node* node
        with nogil:
            for position in range(self.n_nodes):
                node = self.view.nodes + position
                if not is_leaf(node):
                    below = depths[number_of(&self.view, node)] + 1
                    depths[number_of(&self.view, node + 1)] = depths[number_of(&self.view, right_child(node))] = below
        return depths.base

    def unpack(self):
        """Return the arrays that the tree was made from, in the same order. The values of inner nodes are 0."""
        cdef Py_ssize_t n = self.n_nodes, position, number, code, at = 0
        arrays = (np.full(n, LEAF, np.int64), np.full(n, LEAF, np.int64), np.full(n, UNDEFINED, np.int64),
                  np.full(n, UNDEFINED, np.float64), np.zeros(n, np.uint8), np.zeros((n, self.width)),
                  np.zeros(n + 1, np.int64), np.empty(self.n_codes, np.int32))
        cdef int64_t[::1] left, right, features, offsets
        cdef double[::1] thresholds
        cdef uint8_t[::1] missing_goes_left
        cdef double[:, ::1] values
        cdef int32_t[::1] codes
        left, right, features, thresholds, missing_goes_left, values, offsets, codes = arrays
        cdef int32_t[::1] positions = np.empty(n, np.int32)
        cdef const Node* node
        with nogil:
            for position in range(n):
                positions[number_of(&self.view, self.view.nodes + position)] = position
            for number in range(n):
                node = self.view.nodes + positions[number]
                if not is_leaf(node):
                    left[number] = number_of(&self.view, node + 1)
                    right[number] = number_of(&self.view, right_child(node))
                    features[number], missing_goes_left[number] = node.column >> 1, node.column & 1
                    thresholds[number] = NAN if node.skip & KIND_BITS else node.test.threshold
                elif slot_of(node) < 0:
                    values[number, ~slot_of(node)] = 1
                else:
                    memcpy(&values[number, 0], self.view.values + slot_of(node) * self.width,
                           self.width * sizeof(double))
                if node.skip & KIND_BITS == CODE_MASK:
                    for code in range(OTHER_CODE):
                        if node.test.bits >> code & 1 == node.column & 1:
                            codes[at], at = code, at + 1
                elif node.skip & KIND_BITS == CODE_LIST:
                    for code in range(node.test.codes.start, node.test.codes.stop):
                        codes[at], at = self.view.codes[code], at + 1
                offsets[number + 1] = at
        return arrays


cdef class TreeTable:
    """The packed trees of an ensemble, which it shares and does not copy.

    Tree t adds its values to the group `t % n_groups` of a row's sums, and each group is as wide as a leaf.
    """

    def __cinit__(self, trees, Py_ssize_t n_groups):
        cdef PackedTree tree
        cdef Py_ssize_t i
        self.trees, self.memory = tuple(trees), Scratch()
        self.n_trees = len(self.trees)
        if not (self.n_trees and 0 < n_groups < 1LL << 31 and all([type(item) is PackedTree for item in self.trees])):
            raise ValueError("The ensemble is damaged: it needs at least one tree. Fit the model again.")
        tree = self.trees[0]
        self.n_features, self.width, self.n_columns = tree.n_features, tree.width, n_groups * tree.width
        self.views = <TreeView*>self.memory.take(self.n_trees * sizeof(TreeView))
        for i, tree in enumerate(self.trees):
            if (tree.n_features, tree.width) != (self.n_features, self.width):
                raise ValueError("The ensemble is damaged: its trees differ in their features, outputs or classes.")
            self.views[i] = tree.view
            self.views[i].column = i % n_groups * self.width
            self.max_depth = max(self.max_depth, tree.max_depth)
            self.has_categories |= tree.has_masks or tree.has_lists

    cdef int check_call(self, X, Py_ssize_t n_rows, Py_ssize_t start, Py_ssize_t stop) except -1:
        """Raise an error unless X has these rows and the trees' features, and the range of trees exists."""
        given_rows, n_features = X.shape
        if n_features != self.n_features:
            raise ValueError(f"X has {n_features} features, but the trees are expecting {self.n_features}.")
        if not (given_rows == n_rows < 1LL << 31 and 0 <= start <= stop <= self.n_trees < 1LL << 31):
            raise ValueError("The output does not fit X, or the range of trees does not exist.")
        return 0
