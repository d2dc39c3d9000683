# build: simd
"""QuickScorer (Lucchese and others, 2015) on vectors of rows, for small trees with one value in each leaf.

A row has a bit for each leaf, from left to right. Every split that would send it right clears the bits of the leaves on
its left, whether or not the row gets there. The lowest bit that remains is the row's leaf. So the splits can be tested
in any order, and for many rows at once. A tree with more than 64 leaves has several words of such bits, and each word
has the splits that clear any of its own.

The tile holds a column of ROWS values for each feature that is used, in three forms:

    as it is             NaN goes right, since it is not at most any threshold
    with -inf for NaN    for the splits that send it left; filled only if the tile has NaN
    as one bit           the bit of a category in a split's mask
"""

from libc.math cimport INFINITY
from libc.stdint cimport int64_t, uint64_t

from ..common.dense cimport Dense, view_dense
from ..common.scratch cimport Scratch
from ..common.simd cimport (DOUBLE_LANES, lowest_bit, real, transpose_four, vat_most, vclear_if_shared,
                            vclear_unless_at_most, vd, vload, vnumber_or, vsplat, vstore)
from .packed cimport CODE_MASK, KIND_BITS, Node, PackedTree, Test, TreeTable, is_leaf, mask_bit, right_child

cdef enum:
    WORD_BITS = 64
    MAX_LEAVES = 32 * DOUBLE_LANES  # in the average tree; with more, the walk is quicker
    VECTORS = 8
    ROWS = VECTORS * DOUBLE_LANES


cdef struct Split:
    Test test
    Test left_leaves
    Py_ssize_t offsets[2]  # of its column in a tile without NaN, and in one with


cdef struct Word:
    const Split* numeric
    const Split* categorical
    const Split* end


cdef struct SmallTree:
    const Word* words
    Py_ssize_t n_words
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


cdef inline void find_remaining(const Word* word, const double* tile, bint has_nan, uint64_t* bits) noexcept nogil:
    """Write each row's bits that no split clears."""
    cdef vd remaining[VECTORS]
    cdef vd test, left_leaves
    cdef Test all_leaves
    cdef const Split* split = word.numeric
    cdef const double* column
    cdef Py_ssize_t i
    all_leaves.bits = ~<uint64_t>0
    for i in range(VECTORS):
        remaining[i] = vsplat(all_leaves.threshold)
    while split != word.categorical:
        column, test = tile + split.offsets[has_nan], vsplat(split.test.threshold)
        left_leaves = vsplat(split.left_leaves.threshold)
        for i in range(VECTORS):
            remaining[i] = vclear_unless_at_most(remaining[i], left_leaves, vload(column + i * DOUBLE_LANES), test)
        split += 1
    while split != word.end:
        column, test = tile + split.offsets[0], vsplat(split.test.threshold)
        left_leaves = vsplat(split.left_leaves.threshold)
        for i in range(VECTORS):
            remaining[i] = vclear_if_shared(remaining[i], left_leaves, vload(column + i * DOUBLE_LANES), test)
        split += 1
    for i in range(VECTORS):
        vstore(<double*>bits + i * DOUBLE_LANES, remaining[i])


cdef inline void score_tree(const SmallTree* tree, const double* tile, bint has_nan, double scale,
                            double* sums) noexcept nogil:
    cdef uint64_t bits[ROWS]
    cdef uint64_t earlier[ROWS]
    cdef int64_t first_leaves[ROWS]  # of the word that `bits` is from
    cdef Py_ssize_t i, word = tree.n_words - 1
    find_remaining(tree.words + word, tile, has_nan, bits)  # no split clears the last leaf
    if word == 0:
        for i in range(ROWS):
            sums[i] += scale * tree.values[lowest_bit(bits[i])]
        return
    for i in range(ROWS):
        first_leaves[i] = word * WORD_BITS
    for word in range(tree.n_words - 2, -1, -1):
        find_remaining(tree.words + word, tile, has_nan, earlier)
        for i in range(ROWS):
            first_leaves[i] ^= (first_leaves[i] ^ word * WORD_BITS) & -<int64_t>(earlier[i] != 0)
            bits[i] = earlier[i] | bits[i] & -<uint64_t>(earlier[i] == 0)
    for i in range(ROWS):
        sums[i] += scale * tree.values[first_leaves[i] + lowest_bit(bits[i])]


cdef inline uint64_t bits_below(Py_ssize_t count) noexcept nogil:
    return 0 if count <= 0 else ~<uint64_t>0 >> max(WORD_BITS - count, 0)


def suits(TreeTable table not None):
    """Return whether a `QuickScorer` can take these trees."""
    cdef PackedTree tree
    for tree in table.trees:
        if tree.width > 1 or tree.n_leaves > 4 * MAX_LEAVES or tree.has_lists or tree.n_nodes != 2 * tree.n_leaves - 1:
            return False
    return sum([tree.n_leaves for tree in table.trees]) <= MAX_LEAVES * table.n_trees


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
        for i, tree in enumerate(table.trees):
            self.trees[i].n_words = (tree.n_leaves - 1) // WORD_BITS + 1
            self.trees[i].words = self.list_words(tree, self.trees[i].n_words, places)
            self.trees[i].values, self.trees[i].column = tree.view.values, table.views[i].column

    cdef Word* list_words(self, PackedTree tree, Py_ssize_t n_words, dict places) except NULL:
        # A split clears bits in a word if its first leaf is there, or if it lies above that word's first leaf.
        cdef Py_ssize_t max_splits = tree.n_leaves + (n_words - 1) * tree.max_depth, i
        cdef Word* words = <Word*>self.memory.take(n_words * sizeof(Word) + max_splits * sizeof(Split))
        cdef Split* splits = <Split*>(words + n_words)
        for i in range(n_words):
            words[i].numeric = splits
            splits = words[i].categorical = self.list_splits(tree, i * WORD_BITS, False, places, splits)
            splits = words[i].end = self.list_splits(tree, i * WORD_BITS, True, places, splits)
        return words

    cdef Split* list_splits(self, PackedTree tree, Py_ssize_t first_leaf, bint categorical, dict places,
                            Split* split) except NULL:
        """Write a tree's splits of one kind for the word that starts at `first_leaf`, and return their end."""
        cdef Py_ssize_t i, place, n_before = -first_leaf, form = self.n_used * ROWS
        cdef uint64_t left_leaves
        cdef const Node* node
        for i in range(tree.n_nodes):
            node = tree.view.nodes + i
            if is_leaf(node):
                n_before += 1
                continue
            left_leaves = bits_below(n_before + (right_child(node) - node) // 2) & ~bits_below(n_before)
            if left_leaves and (node.skip & KIND_BITS == CODE_MASK) == categorical:
                place = places[node.column >> 1]
                self.is_categorical[place] |= categorical
                split.test, split.left_leaves.bits = node.test, left_leaves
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
