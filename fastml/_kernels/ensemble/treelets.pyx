# build: simd
"""Walks rows down large trees several levels at a step, for rows that fit a few vectors.

A treelet is a connected part of a tree, with a split in each lane but one, and an exit in each lane. A step looks up
the row's value for every split at once. As in QuickScorer, the row takes the leftmost exit that is not on the left of a
split that sends it right.

Values and thresholds are rounded to float32, which keeps their order unless it makes them equal. If such a tie or a NaN
lies on a row's path, the row goes on in the packed tree.
"""

cimport cython
from libc.math cimport INFINITY, isnan
from libc.stdint cimport int32_t, uint32_t
from libc.string cimport memset

from ..common.dense cimport Dense, read_row, view_dense
from ..common.scratch cimport Scratch
from ..common.simd cimport (
    FLOAT_LANES, compress_sixteen, count_bits, lowest_bit, prefetch, vat_most, vat_most_whole, vdisjoint, vf, vload,
    vlookup, vsplat_whole,
)
from .packed cimport Node, TreeTable, TreeView, add_slot, is_leaf, right_child, slot_of

cdef enum:
    ALL_LANES = (1 << FLOAT_LANES) - 1
    PAIR = 2 * FLOAT_LANES  # features
    MAX_PAIRS = 4
    BATCH_ROWS = 128  # that take each step together, so that their cache misses overlap
    LINE = 64
    TIED = 0  # no exit leads to the first treelet
    MAX_TIES_ONE_IN = 4  # walks; with more, the plain walk is quicker

MAX_FEATURES = MAX_PAIRS * PAIR
IS_QUICKER = FLOAT_LANES >= 8
BYTES_PER_NODE = 24  # about


cdef struct Treelet:
    float thresholds[FLOAT_LANES]
    uint32_t tests[FLOAT_LANES]  # a split's feature; from bit 16 on, the splits with this lane's exit on their left
    int32_t exits[FLOAT_LANES]  # a treelet, or `~(slot + width)` for a leaf


cdef struct Tie:
    int32_t row
    int32_t treelet


cdef struct Subtree:  # a range of packed nodes
    int32_t start
    int32_t stop


cdef inline Py_ssize_t choose_splits(const Node* nodes, Subtree root, Treelet* treelet, Subtree* exits) noexcept nogil:
    """Fill a treelet with the splits of the largest subtrees, which most rows reach. Return the number of exits."""
    cdef uint32_t lefts[FLOAT_LANES]
    cdef Py_ssize_t count = 1, largest, size, i
    cdef int32_t middle
    cdef const Node* node
    exits[0], lefts[0] = root, 0
    while count < FLOAT_LANES:
        largest = 0
        for i in range(count):
            size = (exits[i].stop - exits[i].start) * (not is_leaf(nodes + exits[i].start))
            largest = max(largest, size * FLOAT_LANES + i)
        if largest < FLOAT_LANES:
            break
        largest %= FLOAT_LANES
        node = nodes + exits[largest].start
        treelet.thresholds[count - 1], treelet.tests[count - 1] = <float>node.test.threshold, node.column >> 1
        for i in range(count, largest, -1):
            exits[i], lefts[i] = exits[i - 1], lefts[i - 1]
        middle = right_child(node) - nodes
        exits[largest], exits[largest + 1].start = Subtree(exits[largest].start + 1, middle), middle
        lefts[largest] |= 1 << count - 1
        count += 1
    for i in range(count):
        treelet.tests[i] |= lefts[i] << 16
    return count


cdef inline void copy_subtree(const Node* node, Py_ssize_t width, Treelet* treelet) noexcept nogil:
    """Fill a treelet with a whole subtree, in one pass with no branch on a node's kind.

    The splits take the lanes from the top down, so a leaf ends the left side of the lowest one that is still open.
    """
    cdef uint32_t lefts[FLOAT_LANES]
    cdef uint32_t open_splits = 0, at_leaf
    cdef Py_ssize_t lane = FLOAT_LANES - 1, n_exits = 0, i
    while n_exits + lane < FLOAT_LANES:
        treelet.thresholds[lane], treelet.tests[lane] = <float>node.test.threshold, node.column >> 1
        treelet.exits[n_exits], lefts[n_exits], at_leaf = ~(slot_of(node) + width), open_splits, is_leaf(node)
        open_splits = (open_splits & open_splits - at_leaf) | (1 - at_leaf) << lane
        node, n_exits, lane = node + 1, n_exits + at_leaf, lane - 1 + at_leaf
    treelet.thresholds[lane] = INFINITY
    for i in range(FLOAT_LANES):
        treelet.tests[i] |= lefts[i] << 16 if i < n_exits else 0


cdef Py_ssize_t cut_tree(const TreeView* tree, Py_ssize_t width, Treelet* treelets, Subtree* roots) noexcept nogil:
    """Cut a tree into treelets, breadth first, and return their number."""
    cdef Subtree exits[FLOAT_LANES]
    cdef Py_ssize_t n_treelets = 1, at = 0, i
    cdef const Node* node
    roots[0] = Subtree(0, tree.n_nodes)
    while at < n_treelets:
        for i in range(FLOAT_LANES):
            treelets[at].thresholds[i], treelets[at].tests[i] = INFINITY, 0
        if roots[at].stop - roots[at].start < 2 * FLOAT_LANES:
            copy_subtree(tree.nodes + roots[at].start, width, treelets + at)
        else:
            for i in range(choose_splits(tree.nodes, roots[at], treelets + at, exits)):
                node, roots[n_treelets] = tree.nodes + exits[i].start, exits[i]
                treelets[at].exits[i] = ~(slot_of(node) + width) if is_leaf(node) else n_treelets
                n_treelets += not is_leaf(node)
        at += 1
    return n_treelets


cdef int32_t walk_exactly(const Node* node, const Dense* X, Py_ssize_t row) noexcept nogil:
    """Return the slot of a row's leaf below this node."""
    cdef const char* address
    cdef double value
    while not is_leaf(node):
        address = X.data + row * X.row_stride + (node.column >> 1) * X.feature_stride
        value = (<const double*>address)[0] if X.is_double else (<const float*>address)[0]
        node = node + 1 if value <= node.test.threshold or isnan(value) and node.column & 1 else right_child(node)
    return slot_of(node)


cdef inline vf vload_whole(const void* values) noexcept nogil:
    return vload(<const float*>values)


cdef inline int32_t take_step(const Treelet* treelet, const float* row, int n_pairs) noexcept nogil:
    """Return a row's exit, or TIED if that depends on where a tie or a NaN goes."""
    cdef vf tests = vload_whole(treelet.tests), thresholds = vload(&treelet.thresholds[0])
    cdef vf values = vlookup(row, n_pairs, tests)
    cdef unsigned at_least = vat_most(thresholds, values), not_at_most = vat_most(values, thresholds) ^ ALL_LANES
    cdef int lane = lowest_bit(vdisjoint(tests, vsplat_whole(at_least << 16)))
    if at_least != not_at_most and lane != lowest_bit(vdisjoint(tests, vsplat_whole(not_at_most << 16))):
        return TIED
    return treelet.exits[lane]


cdef inline Py_ssize_t descend(const Treelet* treelets, const float* rows, int n_pairs, Py_ssize_t count,
                               int32_t* leaves, Tie* tied) noexcept nogil:
    """Take a batch of rows to their leaves, or list them as `tied` and return how many are. `n_pairs` is a constant.

    Rows that have arrived are dropped in a loop of its own, since a store to a place that a step decides would hold up
    the loads of the next steps.
    """
    cdef int32_t active[BATCH_ROWS + 16]
    cdef int32_t places[BATCH_ROWS + 16]
    cdef Py_ssize_t n_active = count, n_left, n_tied = 0, i, v
    cdef int32_t place
    cdef unsigned bits
    for i in range(BATCH_ROWS + 16):
        active[i], places[i] = i, 0
    while n_active:
        for i in range(n_active):
            place = take_step(treelets + places[i], rows + active[i] * n_pairs * PAIR, n_pairs)
            if place == TIED:
                tied[n_tied], place = Tie(active[i], places[i]), -1
                n_tied += 1
            places[i] = leaves[active[i]] = place
        n_left = 0
        for i in range(0, n_active, 16):
            bits = 0
            for v in range(16 // FLOAT_LANES):
                bits |= vat_most_whole(vsplat_whole(0), vload_whole(places + i + v * FLOAT_LANES)) << v * FLOAT_LANES
            bits &= (1u << min(n_active - i, 16)) - 1
            compress_sixteen(active + n_left, active + i, bits)
            compress_sixteen(places + n_left, places + i, bits)
            n_left += count_bits(bits)
        n_active = n_left
    return n_tied


@cython.final
cdef class Treelets:
    """One tree of a table without categorical splits."""

    cdef TreeTable table
    cdef const TreeView* tree
    cdef Scratch memory
    cdef Treelet* treelets
    cdef Subtree* roots
    cdef Py_ssize_t n_bytes

    def __cinit__(self, TreeTable table not None, Py_ssize_t index):
        if table.has_categories or table.n_features > MAX_PAIRS * PAIR or not 0 <= index < table.n_trees:
            raise ValueError("The tree does not suit treelets.")
        self.table, self.tree, self.memory = table, table.views + index, Scratch()
        cdef Py_ssize_t most = self.tree.n_nodes // 2 + 1  # the pages of those that are not needed cost nothing
        self.treelets = <Treelet*>self.memory.take(most * sizeof(Treelet))
        self.roots = <Subtree*>self.memory.take((most + 1) * sizeof(Subtree))
        with nogil:
            self.n_bytes = cut_tree(self.tree, table.width, self.treelets, self.roots) * sizeof(Treelet)

    cdef Py_ssize_t add_values(self, const Dense* X, const float* rows, int n_pairs, double scale, double* sums,
                               Treelets upcoming) noexcept nogil:
        """Add the tree's values for all the rows, and return the number of ties. The next tree is read ahead."""
        cdef int32_t places[BATCH_ROWS]
        cdef Tie tied[BATCH_ROWS]
        cdef Py_ssize_t width = self.table.width, n_columns = self.table.n_columns, first = 0, n_ties = 0
        cdef Py_ssize_t n_lines = min(upcoming.n_bytes // LINE * BATCH_ROWS // X.n_rows, 2 * BATCH_ROWS)
        cdef Py_ssize_t count, n_tied, i
        cdef const char* ahead = <const char*>upcoming.treelets
        cdef const double* values = self.tree.values
        cdef const Node* node
        sums += self.tree.column
        while first < X.n_rows:
            count = min(BATCH_ROWS, X.n_rows - first)
            if n_pairs == 1:
                n_tied = descend(self.treelets, rows + first * PAIR, 1, count, places, tied)
            elif n_pairs == 2:
                n_tied = descend(self.treelets, rows + first * 2 * PAIR, 2, count, places, tied)
            else:
                n_tied = descend(self.treelets, rows + first * MAX_PAIRS * PAIR, MAX_PAIRS, count, places, tied)
            for i in range(n_tied):
                node = self.tree.nodes + self.roots[tied[i].treelet].start
                places[tied[i].row] = ~(walk_exactly(node, X, first + tied[i].row) + width)
            for i in range(n_lines):
                prefetch(ahead + i * LINE)
            for i in range(count):
                add_slot(values, ~places[i] - width, width, scale, sums + (first + i) * n_columns)
            first, n_ties, ahead = first + count, n_ties + n_tied, ahead + n_lines * LINE
        return n_ties


def add_by_treelets(list trees not None, X, double[:, ::1] sums not None, double scale):
    """Add `scale` times the values of each dense row's leaves to its sums, for the `Treelets` of one table in turn.

    Return how many trees were added. It stops early if rounding leaves too many rows to the packed trees.
    """
    cdef Dense view = view_dense(X)
    cdef Scratch scratch = Scratch()
    cdef void** listed = <void**>scratch.take(len(trees) * sizeof(void*))
    cdef Py_ssize_t n_trees = len(trees), n_added = 0, n_ties = 0, row, i
    cdef Treelets tree
    for i, tree in enumerate(trees):
        if tree is None or tree.table.n_columns != sums.shape[1] or not view.n_rows:
            raise ValueError("The trees do not fit the sums.")
        tree.table.check_call(X, sums.shape[0], 0, 0)
        listed[i] = <void*>tree
    cdef int n_pairs = 1 if view.n_features <= PAIR else 2 if view.n_features <= 2 * PAIR else MAX_PAIRS
    cdef float* rows = <float*>scratch.take(view.n_rows * n_pairs * PAIR * sizeof(float))
    cdef double values[MAX_PAIRS * PAIR]
    memset(values, 0, sizeof(values))
    with nogil:
        for row in range(view.n_rows if n_trees else 0):
            read_row(&view, row, values, 1)
            for i in range(n_pairs * PAIR):
                rows[row * n_pairs * PAIR + i] = <float>values[i]
        while n_added < n_trees and n_ties * MAX_TIES_ONE_IN <= n_added * view.n_rows:
            n_ties += (<Treelets>listed[n_added]).add_values(&view, rows, n_pairs, scale, &sums[0, 0],
                                                             <Treelets>listed[min(n_added + 1, n_trees - 1)])
            n_added += 1
    return n_added
