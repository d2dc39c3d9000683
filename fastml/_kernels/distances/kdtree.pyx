"""Building a kd-tree. Splits are by value, near a sampled median, so duplicate rows stay together.

Splitting the largest nodes in turn would leave most threads idle. So a large tree takes its top from the tree of a
sample, and threads send blocks of rows straight to that top's leaves.
"""

import numpy as np

from libc.math cimport INFINITY
from libc.stdint cimport int64_t, uint8_t, uint16_t, uint64_t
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
    ROUTED_ROWS = 64  # that go down the tree together, which hides the latency of each step
    ORDER_DEPTH = 12  # of the nodes by which queries are ordered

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


cdef inline void route(const Node* nodes, const Dense* X, const real* first, Py_ssize_t count, int max_depth,
                       int32_t* reached) noexcept nogil:
    """Take a few rows from `first` on to their leaves, or to their nodes at a depth, with no branch on a row."""
    cdef Py_ssize_t i, n_moved = 1
    cdef const Node* node
    cdef real value
    memset(reached, 0, count * sizeof(int32_t))
    while n_moved and max_depth:
        n_moved, max_depth = 0, max_depth - 1
        for i in range(count):
            node = nodes + reached[i]
            value = (<const real*>(<const char*>first + i * X.row_stride + max(node.feature, 0) * X.feature_stride))[0]
            reached[i] += (node.left + (value > node.left_max) - reached[i]) & -(node.feature >= 0)
            n_moved += node.feature >= 0


cdef Py_ssize_t route_rows(const Node* nodes, const Dense* X, Py_ssize_t start, Py_ssize_t stop, int max_depth,
                           int32_t* reached) noexcept nogil:
    """Route up to ROUTED_ROWS rows, and return how many."""
    cdef Py_ssize_t count = min(stop - start, ROUTED_ROWS)
    if X.is_double:
        route(nodes, X, <const double*>(X.data + start * X.row_stride), count, max_depth, reached)
    else:
        route(nodes, X, <const float*>(X.data + start * X.row_stride), count, max_depth, reached)
    return count


cdef void scatter(KDTree tree, Dense X, real* columns, Py_ssize_t start, Py_ssize_t stop, const uint16_t* leaves,
                  int64_t* places) noexcept nogil:
    """Copy rows into the tree's columns, each to its leaf's next place."""
    cdef Py_ssize_t length = tree.column_length, row, feature, place
    for row in range(start, stop):
        place = places[leaves[row]]
        tree.order[place], places[leaves[row]] = row, place + 1
        for feature in range(X.n_features):
            columns[feature * length + place] = (
                <const real*>(X.data + row * X.row_stride + feature * X.feature_stride))[0]


cdef void measure_box(KDTree tree, const real* columns, const Node* node, double* box) noexcept nogil:
    cdef Py_ssize_t feature
    cdef const real* column
    cdef real one = 1
    for feature in range(tree.n_features):
        column = columns + feature * tree.column_length + node.start
        box[feature] = extreme(column, node.stop - node.start, -one)
        box[tree.n_features + feature] = extreme(column, node.stop - node.start, one)


cdef Py_ssize_t place_nodes(Node* nodes, Py_ssize_t index, Py_ssize_t start, int64_t[:, ::1] counts) noexcept nogil:
    """Give a node its run of positions, and return where that ends. A leaf's counts by block become their places."""
    cdef Node* node = nodes + index
    cdef Py_ssize_t block
    node.start = start
    if node.feature >= 0:
        start = place_nodes(nodes, node.left + 1, place_nodes(nodes, node.left, start, counts), counts)
    for block in range(counts.shape[0] if node.feature < 0 else 0):
        counts[block, index], start = start, start + counts[block, index]
    node.stop = start
    return start


cdef class KDTree:
    """A kd-tree, built by `count`, `place`, `load`, `measure`, `tighten`, `grow` and `finish`, in that order.

    `scales` weigh the features when a split is chosen. `top` is the finished tree of some of the rows, or None.
    """

    def __init__(self, rows, const double[::1] scales, Py_ssize_t leaf_size, KDTree top):
        cdef Dense X = view_dense(rows)
        cdef Py_ssize_t feature, itemsize = rows.itemsize, i
        if not 0 < X.n_rows < 1LL << 31 or scales.shape[0] != X.n_features or leaf_size < 16 or (
                top is not None and (top.n_features != X.n_features or top.n_nodes >= 1 << 16)):
            raise ValueError("The rows do not fit a kd-tree.")
        self.rows, self.scales, self.leaf_size, self.is_double = rows, scales, leaf_size, X.is_double
        self.n_rows, self.n_features, self.column_length = X.n_rows, X.n_features, X.n_rows + PADDING
        self.n_nodes = 1 if top is None else top.n_nodes
        self.capacity = 2 * (3 * X.n_rows // leaf_size) + self.n_nodes  # twice what even splits need
        self.node_memory = np.empty(self.capacity * sizeof(Node), np.uint8)
        self.order_memory = np.empty(self.column_length * sizeof(int32_t), np.uint8)
        self.column_memory = np.empty(X.n_features * self.column_length * itemsize, np.uint8)
        self.nodes = <Node*>address(self.node_memory)
        self.order = <int32_t*>address(self.order_memory)
        self.columns = address(self.column_memory)
        for i in range(self.n_nodes):
            self.nodes[i] = Node(0, 0, LEAF, 0, 0, 0) if top is None or top.nodes[i].feature < 0 else top.nodes[i]
        for feature in range(X.n_features):
            memset(self.columns + (feature * self.column_length + X.n_rows) * itemsize, 0, PADDING * itemsize)

    def count(self, Py_ssize_t start, Py_ssize_t stop, uint16_t[::1] leaves not None):
        """Write the leaf of each of some rows, and return how many of them each node has."""
        cdef Dense X = view_dense(self.rows)
        cdef int64_t[::1] counts = np.zeros(self.n_nodes, np.int64)
        cdef int32_t reached[ROUTED_ROWS]
        cdef Py_ssize_t i, count
        if not 0 <= start <= stop <= leaves.shape[0] == self.n_rows:
            raise ValueError("The leaves do not fit the rows.")
        with nogil:
            while start < stop:
                count = route_rows(self.nodes, &X, start, stop, MAX_DEPTH, reached)
                for i in range(count):
                    leaves[start + i] = reached[i]
                    counts[reached[i]] += 1
                start += count
        return counts.base

    def place(self, int64_t[:, ::1] counts not None):
        """Replace every block's counts by the positions at which its rows go, and return the leaves."""
        if counts.shape[1] != self.n_nodes or place_nodes(self.nodes, 0, 0, counts) != self.n_rows:
            raise ValueError("The counts do not fit the rows.")
        return [i for i in range(self.n_nodes) if self.nodes[i].feature < 0]

    def load(self, Py_ssize_t start, Py_ssize_t stop, const uint16_t[::1] leaves not None,
             int64_t[::1] places not None):
        """Copy a block that `count` has taken into the tree, given its positions."""
        cdef Dense X = view_dense(self.rows)
        if not (0 <= start <= stop <= leaves.shape[0] == self.n_rows and places.shape[0] == self.n_nodes):
            raise ValueError("The leaves do not fit the rows.")
        with nogil:
            if self.is_double:
                scatter(self, X, <double*>self.columns, start, stop, &leaves[0], &places[0])
            else:
                scatter(self, X, <float*>self.columns, start, stop, &leaves[0], &places[0])

    def measure(self, Py_ssize_t index, double[:, :, ::1] boxes not None):
        """Write each feature's minimum and maximum over a node's rows to its entry of `boxes`."""
        if not (0 <= index < boxes.shape[0] <= self.n_nodes and boxes.base.shape[1:] == (2, self.n_features)):
            raise ValueError("The boxes do not fit the tree.")
        with nogil:
            if self.is_double:
                measure_box(self, <const double*>self.columns, self.nodes + index, &boxes[index, 0, 0])
            else:
                measure_box(self, <const float*>self.columns, self.nodes + index, &boxes[index, 0, 0])

    def tighten(self, double[:, :, ::1] boxes not None):
        """Given the leaves' boxes, write those of the other nodes, and fit each split's two bounds to all the rows."""
        cdef Py_ssize_t index, feature, left
        cdef Node* node
        if boxes.base.shape != (self.n_nodes, 2, self.n_features):
            raise ValueError("The boxes do not fit the tree.")
        for index in range(self.n_nodes - 1, -1, -1):
            node, left = self.nodes + index, self.nodes[index].left
            if node.feature >= 0:
                node.left_max, node.right_min = boxes[left, 1, node.feature], boxes[left + 1, 0, node.feature]
                for feature in range(self.n_features):
                    boxes[index, 0, feature] = min(boxes[left, 0, feature], boxes[left + 1, 0, feature])
                    boxes[index, 1, feature] = max(boxes[left, 1, feature], boxes[left + 1, 1, feature])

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

    def locate(self, queries, uint16_t[::1] keys not None):
        """Write where each query's node lies among the positions, in 16 bits. Nearby queries get nearby keys."""
        cdef Dense Q = view_dense(queries)
        cdef int32_t reached[ROUTED_ROWS]
        cdef Py_ssize_t start = 0, i, count
        cdef int64_t factor = (<int64_t>0xFFFF << 32) // self.n_rows
        if Q.n_features != self.n_features or keys.shape[0] != Q.n_rows:
            raise ValueError("The queries do not fit the tree.")
        with nogil:
            while start < Q.n_rows:
                count = route_rows(self.nodes, &Q, start, Q.n_rows, ORDER_DEPTH, reached)
                for i in range(count):
                    keys[start + i] = self.nodes[reached[i]].start * factor >> 32
                start += count


cdef char* address(uint8_t[::1] memory) except NULL:
    return <char*>&memory[0]
