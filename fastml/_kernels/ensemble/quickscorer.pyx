# build: simd
"""QuickScorer (Lucchese and others, 2015) on vectors of rows, for trees of up to 64 leaves with one value each.

A row has a bit for each leaf, from left to right. Every split that would send it right clears the bits of the leaves on
its left, whether or not the row gets there. The lowest bit that remains is the row's leaf. So the splits can be tested
in any order, and for many rows at once.

The tile holds a column of ROWS values for each feature that is used, in three forms:

    as it is             NaN goes right, since it is not at most any threshold
    with -inf for NaN    for the splits that send it left; filled only if the tile has NaN
    as one bit           the bit of a category in a split's mask
"""

from libc.math cimport INFINITY
from libc.stdint cimport uint64_t

from ..common.dense cimport Dense, view_dense
from ..common.scratch cimport Scratch
from ..common.simd cimport (DOUBLE_LANES, lowest_bit, real, transpose_four, vat_most, vclear_if_shared,
                            vclear_unless_at_most, vd, vload, vnumber_or, vsplat, vstore)
from .packed cimport CODE_MASK, KIND_BITS, Node, PackedTree, Test, TreeTable, is_leaf, mask_bit, right_child

cdef enum:
    MAX_LEAVES = 64
    VECTORS = 8
    ROWS = VECTORS * DOUBLE_LANES


cdef struct Split:
    Test test
    Test left_leaves
    Py_ssize_t offsets[2]  # of its column in a tile without NaN, and in one with


cdef struct SmallTree:
    const Split* numeric
    const Split* categorical
    const Split* end
    const double* values
    Py_ssize_t column


cdef inline void copy_columns(const Dense* X, const real* first, Py_ssize_t n_rows, const Py_ssize_t* features,
                              Py_ssize_t n_used, double* tile) noexcept nogil:
    """Copy the features that are used. Beyond `n_rows`, the tile is filled with zeros."""
    cdef Py_ssize_t i = 0, row, step = X.row_stride // <Py_ssize_t>sizeof(real)
    cdef const real* values
    cdef bint may_transpose = X.feature_stride == sizeof(real) and n_rows == ROWS
    while i < n_used:
        values = <const real*>(<const char*>first + features[i] * X.feature_stride)
        if may_transpose and i + 4 <= n_used and features[i + 3] == features[i] + 3:
            for row in range(0, ROWS, 4):
                transpose_four(values + row * step, values + (row + 1) * step, values + (row + 2) * step,
                               values + (row + 3) * step, tile + i * ROWS + row, ROWS)
            i += 4
            continue
        for row in range(n_rows):
            tile[i * ROWS + row] = values[row * step]
        for row in range(n_rows, ROWS):
            tile[i * ROWS + row] = 0
        i += 1


cdef inline bint replace_nan(double* tile, Py_ssize_t n_values) noexcept nogil:
    """If the tile has NaN, write the second form after the first, and return True."""
    cdef unsigned all_lanes = (1u << DOUBLE_LANES) - 1, numbers = all_lanes
    cdef Py_ssize_t i
    cdef double lowest = -INFINITY
    cdef vd values
    for i in range(n_values // DOUBLE_LANES):
        values = vload(tile + i * DOUBLE_LANES)
        numbers &= vat_most(values, values)
    for i in range(n_values // DOUBLE_LANES if numbers != all_lanes else 0):
        vstore(tile + n_values + i * DOUBLE_LANES, vnumber_or(vload(tile + i * DOUBLE_LANES), vsplat(lowest)))
    return numbers != all_lanes


cdef inline void score_tree(const SmallTree* tree, const double* tile, bint has_nan, double scale,
                            double* sums) noexcept nogil:
    cdef vd remaining[VECTORS]
    cdef vd test, left_leaves
    cdef uint64_t bits[ROWS]
    cdef Test all_leaves
    cdef const Split* split = tree.numeric
    cdef const double* column
    cdef Py_ssize_t i
    all_leaves.bits = ~<uint64_t>0
    for i in range(VECTORS):
        remaining[i] = vsplat(all_leaves.threshold)
    while split != tree.categorical:
        column, test = tile + split.offsets[has_nan], vsplat(split.test.threshold)
        left_leaves = vsplat(split.left_leaves.threshold)
        for i in range(VECTORS):
            remaining[i] = vclear_unless_at_most(remaining[i], left_leaves, vload(column + i * DOUBLE_LANES), test)
        split += 1
    while split != tree.end:
        column, test = tile + split.offsets[0], vsplat(split.test.threshold)
        left_leaves = vsplat(split.left_leaves.threshold)
        for i in range(VECTORS):
            remaining[i] = vclear_if_shared(remaining[i], left_leaves, vload(column + i * DOUBLE_LANES), test)
        split += 1
    for i in range(VECTORS):
        vstore(<double*>bits + i * DOUBLE_LANES, remaining[i])
    for i in range(ROWS):
        sums[i] += scale * tree.values[lowest_bit(bits[i])]


def suits(TreeTable table not None):
    """Return whether a `QuickScorer` can take these trees."""
    cdef PackedTree tree
    for tree in table.trees:
        if tree.width > 1 or tree.n_leaves > MAX_LEAVES or tree.has_lists or tree.n_nodes != 2 * tree.n_leaves - 1:
            return False
    return True


cdef class QuickScorer:
    """The splits of a table's trees, as tests on the columns of a tile."""

    cdef TreeTable table
    cdef Scratch memory
    cdef SmallTree* trees
    cdef Py_ssize_t* features  # those that are used, in ascending order
    cdef bint* is_categorical
    cdef readonly Py_ssize_t n_used

    def __cinit__(self, TreeTable table not None):
        cdef PackedTree tree
        cdef Py_ssize_t i
        if not suits(table):
            raise ValueError("QuickScorer takes only small trees with one value in each leaf.")
        used = set()
        for tree in table.trees:
            for i in range(tree.n_nodes):
                if not is_leaf(tree.view.nodes + i):
                    used.add(tree.view.nodes[i].column >> 1)
        self.table, self.memory, self.n_used = table, Scratch(), len(used)
        self.features = <Py_ssize_t*>self.memory.take(self.n_used * sizeof(Py_ssize_t))
        self.is_categorical = <bint*>self.memory.take(self.n_used * sizeof(bint))
        places = {}
        for i, feature in enumerate(sorted(used)):
            self.features[i], self.is_categorical[i], places[feature] = feature, False, i
        self.trees = <SmallTree*>self.memory.take(table.n_trees * sizeof(SmallTree))
        cdef Split* splits = <Split*>self.memory.take(sum([tree.n_leaves for tree in table.trees]) * sizeof(Split))
        for i, tree in enumerate(table.trees):
            self.trees[i].numeric, self.trees[i].values = splits, tree.view.values
            splits = self.trees[i].categorical = self.list_splits(tree, False, places, splits)
            splits = self.trees[i].end = self.list_splits(tree, True, places, splits)
            self.trees[i].column = table.views[i].column

    cdef Split* list_splits(self, PackedTree tree, bint categorical, dict places, Split* split) except NULL:
        """Write a tree's splits of one kind, and return their end."""
        cdef Py_ssize_t i, place, n_left, n_before = 0, form = self.n_used * ROWS
        cdef const Node* node
        for i in range(tree.n_nodes):
            node = tree.view.nodes + i
            if is_leaf(node):
                n_before += 1
            elif (node.skip & KIND_BITS == CODE_MASK) == categorical:
                place, n_left = places[node.column >> 1], (right_child(node) - node) // 2
                self.is_categorical[place] |= categorical
                split.test, split.left_leaves.bits = node.test, ((<uint64_t>1 << n_left) - 1) << n_before
                split.offsets[0] = place * ROWS + 2 * form * categorical
                split.offsets[1] = place * ROWS + form * (node.column & 1)
                split += 1
        return split

    def add_values(self, X, double[:, ::1] sums not None, Py_ssize_t start, Py_ssize_t stop, double scale):
        """Add `scale` times the values of each dense row's leaves to its sums, for a range of trees in order."""
        self.table.check_call(X, sums.shape[0], start, stop)
        cdef Py_ssize_t n_columns = self.table.n_columns, form = self.n_used * ROWS, first = 0, n_rows, row, i
        if sums.shape[1] != n_columns:
            raise ValueError(f"The ensemble is damaged: its trees give {n_columns} values, not {sums.shape[1]}.")
        cdef Dense rows = view_dense(X)
        cdef Scratch scratch = Scratch()
        cdef double* tile = <double*>scratch.take(3 * form * sizeof(double))
        cdef double* totals = <double*>scratch.take(n_columns * ROWS * sizeof(double))
        cdef const char* data
        cdef Test bit
        cdef bint has_nan
        with nogil:
            while first < rows.n_rows:
                n_rows, data = min(<Py_ssize_t>ROWS, rows.n_rows - first), rows.data + first * rows.row_stride
                if rows.is_double:
                    copy_columns(&rows, <const double*>data, n_rows, self.features, self.n_used, tile)
                else:
                    copy_columns(&rows, <const float*>data, n_rows, self.features, self.n_used, tile)
                has_nan = replace_nan(tile, form)
                for i in range(self.n_used):
                    for row in range(i * ROWS, (i + self.is_categorical[i]) * ROWS):
                        bit.bits = <uint64_t>1 << mask_bit(tile[row])
                        tile[2 * form + row] = bit.threshold
                for i in range(n_columns):
                    for row in range(ROWS):
                        totals[i * ROWS + row] = sums[first + row, i] if row < n_rows else 0
                for i in range(start, stop):
                    score_tree(self.trees + i, tile, has_nan, scale, totals + self.trees[i].column * ROWS)
                for row in range(n_rows):
                    for i in range(n_columns):
                        sums[first + row, i] = totals[i * ROWS + row]
                first += n_rows
