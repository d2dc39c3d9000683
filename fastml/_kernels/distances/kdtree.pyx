"""Building a kd-tree. Splits are by value, near a sampled median, so duplicate rows stay together."""

import numpy as np

from libc.math cimport INFINITY
from libc.stdint cimport uint8_t, uint64_t
from libc.string cimport memcpy, memset

from ..common.dense cimport Dense, view_dense
from ..common.scratch cimport Scratch
from ..common.select cimport select
from ..common.simd cimport real

cdef extern from *:
    Py_ssize_t fetch_add "__sync_fetch_and_add"(Py_ssize_t* counter, Py_ssize_t count) nogil

cdef enum:
    MAX_SAMPLE = 63
    MAX_DEPTH = 200  # bounds the recursion; splits at sampled medians need far fewer levels for 2^31 rows
    # A node within these sizes, and a share of the rows, is grown whole by one thread, in its cache.
    MIN_SUBTREE_ROWS = 1 << 13
    MAX_SUBTREE_ROWS = 1 << 16
    SUBTREES = 24

ctypedef fused item:
    int32_t
    float
    double


cdef struct Split:
    Py_ssize_t feature  # or DUPLICATES
    double value
    bint includes_value  # whether rows equal to the value go left


cdef inline void partition(item* values, const uint8_t* goes_left, Py_ssize_t count, item* buffer) noexcept nogil:
    """Move the values that go left to the front, keeping their order. The loop has no branch."""
    cdef Py_ssize_t i, n_left = 0
    cdef item value
    for i in range(count):
        value = values[i]
        values[n_left] = value
        buffer[i - n_left] = value
        n_left += goes_left[i]
    memcpy(values + n_left, buffer, (count - n_left) * sizeof(item))


cdef inline real extreme(const real* values, Py_ssize_t count, real sign) noexcept nogil:
    """Return the largest value if `sign` is 1, and the smallest if it is -1. Four accumulators hide the latency."""
    cdef real best[4]
    cdef Py_ssize_t i, chain
    for chain in range(4):
        best[chain] = -INFINITY
    for i in range(count // 4):
        for chain in range(4):
            best[chain] = max(best[chain], sign * values[4 * i + chain])
    for i in range(count // 4 * 4, count):
        best[0] = max(best[0], sign * values[i])
    return sign * max(max(best[0], best[1]), max(best[2], best[3]))


cdef Split choose_split(KDTree tree, const real* columns, Py_ssize_t count) noexcept nogil:
    """Return a split at the sample's median, on the feature where it spreads most. Neither side is empty."""
    cdef Py_ssize_t n_sampled = min(count // 8, MAX_SAMPLE) | 1, i, feature
    cdef Py_ssize_t positions[MAX_SAMPLE]
    cdef double sample[3 * MAX_SAMPLE]
    cdef uint64_t state = count
    cdef const real* column
    cdef double spread, widest = 0
    cdef Split split = Split(DUPLICATES, 0, False)
    for i in range(n_sampled):
        state = state * 6364136223846793005ULL + 1442695040888963407ULL
        positions[i] = ((state >> 32) * count) >> 32
    for feature in range(tree.n_features):
        column, spread = columns + feature * tree.column_length, 0
        for i in range(1, n_sampled):
            spread += abs(<double>column[positions[i]] - column[positions[i - 1]])
        if spread * tree.scales[feature] > widest:
            widest, split.feature = spread * tree.scales[feature], feature
    if split.feature != DUPLICATES:
        for i in range(n_sampled):
            sample[i] = columns[split.feature * tree.column_length + positions[i]]
        split.value = select[double](sample, n_sampled, n_sampled // 2, sample + n_sampled)
        split.includes_value = split.value == extreme[double](sample, n_sampled, -1)
        return split
    for feature in range(tree.n_features):  # the sampled rows are all equal, so look for any row that differs
        column = columns + feature * tree.column_length
        if tree.scales[feature] > 0:
            for i in range(count):
                if column[i] != column[positions[0]]:
                    return Split(feature, column[positions[0]], column[i] > column[positions[0]])
    return split


cdef bint split_node(KDTree tree, Node* node, real* buffer, uint8_t* goes_left) noexcept nogil:
    """Split a node in two and partition its rows. Return False if it stays a leaf."""
    cdef real* columns = <real*>tree.columns + node.start
    cdef Py_ssize_t count = node.stop - node.start, i, feature, left, n_left = 0
    if count <= tree.leaf_size:
        return False
    cdef Split split = choose_split(tree, <const real*>columns, count)
    if split.feature == DUPLICATES:
        node.feature = DUPLICATES
        return False
    left = fetch_add(&tree.n_nodes, 2)
    if left + 2 > tree.capacity:  # out of nodes: a large leaf is slower, but still correct
        return False

    cdef const real* column = columns + split.feature * tree.column_length
    cdef real value = <real>split.value, one = 1
    for i in range(count):
        goes_left[i] = (column[i] < value) | (split.includes_value & (column[i] == value))
        n_left += goes_left[i]
    for feature in range(tree.n_features):
        partition(columns + feature * tree.column_length, goes_left, count, buffer)
    partition(tree.order + node.start, goes_left, count, <int32_t*>buffer)

    node.feature, node.left = split.feature, left
    node.left_max = value if split.includes_value else extreme(column, n_left, one)
    node.right_min = extreme(column + n_left, count - n_left, -one) if split.includes_value else value
    tree.nodes[left] = Node(node.start, node.start + n_left, LEAF, 0, 0, 0)
    tree.nodes[left + 1] = Node(node.start + n_left, node.stop, LEAF, 0, 0, 0)
    return True


cdef void grow(KDTree tree, Node* node, real* buffer, uint8_t* goes_left, int levels) noexcept nogil:
    if levels > 0 and split_node(tree, node, buffer, goes_left):
        grow(tree, tree.nodes + node.left, buffer, goes_left, levels - 1)
        grow(tree, tree.nodes + node.left + 1, buffer, goes_left, levels - 1)


cdef void transpose(KDTree tree, const Dense* X, real* columns, Py_ssize_t start, Py_ssize_t stop,
                    double* box) noexcept nogil:
    """Copy rows into the tree's columns, and write their bounding box."""
    cdef Py_ssize_t row, feature
    cdef real one = 1
    for row in range(start, stop):
        tree.order[row] = row
        for feature in range(X.n_features):
            columns[feature * tree.column_length + row] = (
                <const real*>(X.data + row * X.row_stride + feature * X.feature_stride))[0]
    for feature in range(X.n_features):
        box[feature] = extreme(<const real*>columns + feature * tree.column_length + start, stop - start, -one)
        box[X.n_features + feature] = extreme(<const real*>columns + feature * tree.column_length + start,
                                              stop - start, one)


cdef class KDTree:
    """A kd-tree, built by `load` on all rows, `grow` from node 0 down, and then `finish`.

    `scales` weigh the features when a split is chosen.
    """

    def __init__(self, rows, const double[::1] scales, Py_ssize_t leaf_size):
        cdef Dense X = view_dense(rows)
        cdef Py_ssize_t feature, itemsize = rows.itemsize
        if not 0 < X.n_rows < 1LL << 31 or scales.shape[0] != X.n_features or leaf_size < 16:
            raise ValueError("The rows do not fit a kd-tree.")
        self.rows, self.scales, self.leaf_size, self.is_double = rows, scales, leaf_size, X.is_double
        self.n_rows, self.n_features, self.column_length = X.n_rows, X.n_features, X.n_rows + PADDING
        self.n_nodes, self.capacity = 1, 6 * X.n_rows // leaf_size + 1  # twice what even splits need
        self.node_memory = np.empty(self.capacity * sizeof(Node), np.uint8)
        self.order_memory = np.empty(X.n_rows * sizeof(int32_t), np.uint8)
        self.column_memory = np.empty(X.n_features * self.column_length * itemsize, np.uint8)
        self.nodes = <Node*>address(self.node_memory)
        self.order = <int32_t*>address(self.order_memory)
        self.columns = address(self.column_memory)
        self.nodes[0] = Node(0, X.n_rows, LEAF, 0, 0, 0)
        for feature in range(X.n_features):
            memset(self.columns + (feature * self.column_length + X.n_rows) * itemsize, 0, PADDING * itemsize)

    def load(self, Py_ssize_t start, Py_ssize_t stop):
        """Copy rows `start` to `stop` into the tree, and return each feature's minimum and maximum over them."""
        cdef Dense X = view_dense(self.rows)
        cdef double[:, ::1] box = np.empty((2, self.n_features))
        start, stop = max(start, 0), min(stop, self.n_rows)
        with nogil:
            if self.is_double:
                transpose(self, &X, <double*>self.columns, start, stop, &box[0, 0])
            else:
                transpose(self, &X, <float*>self.columns, start, stop, &box[0, 0])
        return box.base

    def grow(self, Py_ssize_t index):
        """Grow a small node's whole subtree, or split a large node once. Return the nodes that are left to grow."""
        cdef Node* node = self.nodes + index
        cdef Py_ssize_t count = node.stop - node.start
        cdef Py_ssize_t subtree_rows = min(max(self.n_rows // SUBTREES, MIN_SUBTREE_ROWS), MAX_SUBTREE_ROWS)
        cdef int levels = MAX_DEPTH if count <= subtree_rows else 1
        cdef Scratch scratch = Scratch()
        cdef void* buffer = scratch.take(count * self.rows.itemsize)
        cdef uint8_t* goes_left = <uint8_t*>scratch.take(count)
        with nogil:
            if self.is_double:
                grow(self, node, <double*>buffer, goes_left, levels)
            else:
                grow(self, node, <float*>buffer, goes_left, levels)
        return [node.left, node.left + 1] if levels == 1 and node.feature >= 0 else []

    def finish(self, bint keep_columns):
        """Free the unused nodes, and optionally the columns. Without them, a search gathers each leaf from the rows."""
        self.n_nodes = self.capacity = min(self.n_nodes, self.capacity)
        self.node_memory = self.node_memory[:self.n_nodes * sizeof(Node)].copy()
        self.nodes = <Node*>address(self.node_memory)
        if not keep_columns:
            self.column_memory, self.columns = None, NULL


cdef char* address(uint8_t[::1] memory) except NULL:
    return <char*>&memory[0]
