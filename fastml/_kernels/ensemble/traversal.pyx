"""Walks rows down packed trees.

A walk is one row in one tree. A batch of them holds many rows in one tree or, if there are few rows, in many trees.
Some dozens of walks, each in a lane, take every step together with no branch on where a row goes, so their cache
misses overlap. While many rows walk one tree, the next is read ahead in order, which is far quicker than missing it
node by node.
"""

from libc.math cimport isnan
from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.stdlib cimport calloc, free, labs

from ..common.dense cimport Dense, view_dense
from ..common.scratch cimport Scratch
from ..common.simd cimport prefetch, real
from ..common.sparse cimport Sparse, SparseRow, longest_row, read_sparse_row, take_sparse_row, view_sparse
from .packed cimport (CODE_LIST, CODE_MASK, KIND_BITS, Node, TreeTable, TreeView, add_slot, is_leaf, mask_bit,
                      number_of, right_child, slot_of)

cdef extern from * nogil:
    void prefetch_near "__builtin_prefetch"(const void* address)

cdef enum:
    BATCH_SIZE = 1024
    LANES = 64  # the rows of more would not stay in the L1 cache
    MAX_STEPS_PER_ROUND = 6  # more would keep lanes waiting at their leaves
    LINE = 64
    LINES_PER_STEP = 8  # that are read ahead; more would hold up the walk's own misses
    MAX_NODES_PER_ROW = 16  # the rows would use too little of a larger tree to repay reading it ahead
    SPARSE_TILE_VALUES = 1 << 20
    STEPS_PER_TREE = 8  # a rough figure, to weigh a scan of X against the walk

# What a step must allow for. Each costs a few more instructions than the one before.
cdef enum:
    THRESHOLDS = 0
    MISSING = 1
    CATEGORIES = 2


cdef struct Batch:
    Py_ssize_t size
    int32_t trees[BATCH_SIZE]
    int32_t rows[BATCH_SIZE]
    const Node* leaves[BATCH_SIZE]
    const char* ahead  # what is left to read of the next tree
    const char* ahead_stop


cdef struct Lanes:
    const Node* nodes[LANES]
    const char* rows[LANES]
    int32_t walks[LANES]  # their places in the batch


cdef struct Task:
    const TreeView* trees
    Py_ssize_t start
    Py_ssize_t stop
    Py_ssize_t width
    bint has_categories
    Py_ssize_t steps_per_round
    Py_ssize_t n_columns  # of the output, which is one of the next two
    double* sums
    int64_t* leaves
    double scale
    const uint8_t* selected  # NULL, or a bit for each tree and row
    Py_ssize_t selected_stride
    Py_ssize_t first_selected


cdef bint lists_code(const int32_t* codes, const Node* node, double code) noexcept nogil:
    cdef Py_ssize_t first = node.test.codes.start, count = node.test.codes.stop - first, half
    while count > 1:
        half = count // 2
        first += half & -<Py_ssize_t>(codes[first + half] <= code)
        count -= half
    return codes[first] == code


cdef inline void take_step(const Task* task, const Batch* batch, Lanes* lanes, Py_ssize_t n_lanes, Py_ssize_t stride,
                           int allowing, real value) noexcept nogil:
    """Move each lane to a child. `value` only gives the type of X."""
    cdef Py_ssize_t i, goes_right, skip
    cdef const Node* node
    for i in range(n_lanes):
        node = lanes.nodes[i]
        value, skip = (<const real*>(lanes.rows[i] + (node.column >> 1) * stride))[0], node.skip
        goes_right = not value <= node.test.threshold
        if allowing >= MISSING:
            goes_right &= ~((value != value) & node.column)
        if allowing == CATEGORIES:
            if skip & CODE_LIST:
                goes_right = lists_code(task.trees[batch.trees[lanes.walks[i]]].codes, node, value) ^ (~node.column & 1)
            goes_right ^= (goes_right ^ node.test.bits >> mask_bit(value)) & skip & CODE_MASK
            skip &= ~KIND_BITS
        node = <const Node*>(<const char*>(node + 1) + 4 * (skip & -goes_right))
        prefetch_near(node)
        lanes.nodes[i] = node


cdef void descend(const Task* task, Batch* batch, const Dense* X, int allowing, real value) noexcept nogil:
    """Find the leaf of each walk in the batch. After each round of steps, new walks take the lanes that are free."""
    cdef Lanes lanes
    cdef Py_ssize_t stride = X.feature_stride, n_lanes = 0, n_begun = 0, n_left, i, _
    cdef const Node* node
    while n_lanes or n_begun < batch.size:
        for i in range(n_begun, min(n_begun + LANES - n_lanes, batch.size)):
            lanes.nodes[n_lanes], lanes.walks[n_lanes] = task.trees[batch.trees[i]].nodes, i
            lanes.rows[n_lanes] = X.data + batch.rows[i] * X.row_stride
            n_lanes, n_begun = n_lanes + 1, i + 1
        for _ in range(task.steps_per_round):  # constant arguments give each case a loop of its own
            if batch.ahead < batch.ahead_stop:
                for i in range(LINES_PER_STEP):
                    prefetch(batch.ahead + i * LINE)
                batch.ahead += LINES_PER_STEP * LINE
            if allowing == CATEGORIES:
                take_step(task, batch, &lanes, n_lanes, stride, CATEGORIES, value)
            elif allowing == MISSING:
                take_step(task, batch, &lanes, n_lanes, stride, MISSING, value)
            elif stride == sizeof(real):
                take_step(task, batch, &lanes, n_lanes, sizeof(real), THRESHOLDS, value)
            else:
                take_step(task, batch, &lanes, n_lanes, stride, THRESHOLDS, value)
        n_left = 0
        for i in range(n_lanes):
            node = lanes.nodes[i]
            batch.leaves[lanes.walks[i]] = node
            lanes.nodes[n_left], lanes.rows[n_left], lanes.walks[n_left] = node, lanes.rows[i], lanes.walks[i]
            n_left += not is_leaf(node)
        n_lanes = n_left


cdef void finish_batch(const Task* task, Batch* batch, const Dense* X, int allowing) noexcept nogil:
    """Find the batch's leaves, and write them or add their values. A row's walks are in the order of the trees."""
    cdef Py_ssize_t i, width = task.width, n_columns = task.n_columns
    cdef const TreeView* tree
    cdef double scale = task.scale
    if X.is_double:
        descend[double](task, batch, X, allowing, 0)
    else:
        descend[float](task, batch, X, allowing, 0)
    for i in range(batch.size):
        tree = task.trees + batch.trees[i]
        if task.leaves:
            task.leaves[batch.rows[i] * n_columns + batch.trees[i] - task.start] = batch.leaves[i] - tree.nodes
            continue
        add_slot(tree.values, slot_of(batch.leaves[i]), width, scale,
                 task.sums + batch.rows[i] * n_columns + tree.column)


cdef void walk(const Task* task, const Dense* X, bint may_have_nan) noexcept nogil:
    cdef int allowing = CATEGORIES if task.has_categories else MISSING if may_have_nan else THRESHOLDS
    cdef Py_ssize_t tree, row, bit, size = 0
    cdef Batch batch
    batch.ahead = batch.ahead_stop = NULL
    for tree in range(task.start, task.stop):
        if tree + 1 < task.stop and task.trees[tree + 1].n_nodes <= MAX_NODES_PER_ROW * X.n_rows:
            batch.ahead = <const char*>task.trees[tree + 1].nodes
            batch.ahead_stop = batch.ahead + task.trees[tree + 1].n_nodes * sizeof(Node)
        for row in range(X.n_rows):
            batch.trees[size], batch.rows[size] = tree, row
            bit = task.first_selected + row
            size += task.selected[tree * task.selected_stride + (bit >> 3)] >> (bit & 7) & 1 if task.selected else 1
            if size == BATCH_SIZE:
                batch.size, size = size, 0
                finish_batch(task, &batch, X, allowing)
    batch.size = size
    finish_batch(task, &batch, X, allowing)


cdef bint has_nan(Dense X, real found) noexcept nogil:
    """Return whether X holds NaN. Rows that are contiguous in neither direction are assumed to."""
    cdef Py_ssize_t row, i
    cdef const real* values
    if labs(X.row_stride) < labs(X.feature_stride) and X.n_rows > 1:
        X = Dense(X.data, X.n_features, X.n_rows, X.feature_stride, X.row_stride, X.is_double)
    if X.feature_stride != sizeof(real):
        return True
    if X.row_stride == X.n_features * X.feature_stride:
        X.n_rows, X.n_features = 1, X.n_rows * X.n_features
    for row in range(X.n_rows):
        values = <const real*>(X.data + row * X.row_stride)
        for i in range(X.n_features):
            found = 1 if values[i] != values[i] else found
    return found != 0


cdef void walk_dense(const Task* task, const Dense* X) noexcept nogil:
    if task.has_categories or X.n_features > STEPS_PER_TREE * (task.stop - task.start):
        walk(task, X, True)
    else:
        walk(task, X, has_nan[double](X[0], 0) if X.is_double else has_nan[float](X[0], 0))


cdef int walk_sparse(Task task, const Sparse* X, SparseRow entries, real value) except -1 nogil:
    """Scatter a few rows at a time into a dense tile of zeros, walk them, and clear what they wrote."""
    cdef Py_ssize_t height = max(min(SPARSE_TILE_VALUES // X.n_features, X.n_rows), 1), first = 0, row, i
    cdef real* values = <real*>calloc(height * X.n_features, sizeof(real))  # pages that no row uses cost nothing
    cdef Dense tile = Dense(<char*>values, 0, X.n_features, X.n_features * sizeof(real), sizeof(real), real is double)
    cdef bint found_nan
    if not values:
        raise MemoryError(f"There is no room for a dense row of {X.n_features:,} features.")
    while first < X.n_rows:
        tile.n_rows, found_nan = min(height, X.n_rows - first), False
        for row in range(tile.n_rows):
            read_sparse_row(X, first + row, &entries)
            for i in range(entries.count):
                values[row * X.n_features + entries.features[i]] = entries.values[i]
                found_nan |= isnan(entries.values[i])
        walk(&task, &tile, found_nan)
        for row in range(tile.n_rows):
            read_sparse_row(X, first + row, &entries)
            for i in range(entries.count):
                values[row * X.n_features + entries.features[i]] = 0
        first += tile.n_rows
        task.first_selected += tile.n_rows
        if task.leaves:
            task.leaves += tile.n_rows * task.n_columns
        else:
            task.sums += tile.n_rows * task.n_columns
    free(values)
    return 0


cdef int run(Task task, X) except -1:
    cdef Dense dense
    cdef Sparse sparse
    cdef SparseRow entries
    if not hasattr(X, "indptr"):
        dense = view_dense(X)
        with nogil:
            walk_dense(&task, &dense)
        return 0
    sparse, scratch = view_sparse(X), Scratch()
    entries = take_sparse_row(scratch, longest_row(&sparse))
    with nogil:
        if sparse.is_double:
            walk_sparse[double](task, &sparse, entries, 0)
        else:
            walk_sparse[float](task, &sparse, entries, 0)
    return 0


cdef Task new_task(TreeTable table, Py_ssize_t start, Py_ssize_t stop, Py_ssize_t n_columns) noexcept:
    cdef Py_ssize_t n_rounds = (table.max_depth - 1) // MAX_STEPS_PER_ROUND + 1  # that the deepest walk takes
    return Task(table.views, start, stop, table.width, table.has_categories, (table.max_depth - 1) // n_rounds + 1,
                n_columns, NULL, NULL, 1, NULL, 0, 0)


def add_values(TreeTable table not None, X, double[:, ::1] sums not None, Py_ssize_t start, Py_ssize_t stop,
               double scale, const uint8_t[:, ::1] selected=None, Py_ssize_t first_row=0):
    """Add `scale` times the values of each row's leaves to its sums, for a range of trees and in their order.

    With `selected`, a tree takes only the rows whose bit is set in its line, where X begins at the bit `first_row`.
    """
    table.check_call(X, sums.shape[0], start, stop)
    if sums.shape[1] != table.n_columns:
        raise ValueError(f"The ensemble is damaged: its trees give {table.n_columns} values, not {sums.shape[1]}.")
    if not sums.shape[0]:
        return
    cdef Task task = new_task(table, start, stop, table.n_columns)
    task.sums, task.scale = &sums[0, 0], scale
    if selected is not None:
        if selected.shape[0] < stop or not 0 <= first_row <= 8 * selected.shape[1] - sums.shape[0]:
            raise ValueError("selected needs a bit for each tree and row.")
        task.selected, task.selected_stride, task.first_selected = &selected[0, 0], selected.shape[1], first_row
    run(task, X)


def find_leaves(TreeTable table not None, X, int64_t[:, ::1] leaves not None, bint in_preorder=False):
    """Write each row's leaf in each tree: its number in the original tree, or else its position in the packed one."""
    cdef Py_ssize_t row, tree
    cdef const TreeView* view
    table.check_call(X, leaves.shape[0], 0, leaves.shape[1])
    if not leaves.shape[0] * leaves.shape[1]:
        return
    cdef Task task = new_task(table, 0, leaves.shape[1], leaves.shape[1])
    task.leaves = &leaves[0, 0]
    run(task, X)
    with nogil:
        for tree in range(leaves.shape[1]):
            view = table.views + tree
            for row in range(leaves.shape[0] if view.numbers and not in_preorder else 0):
                leaves[row, tree] = view.numbers[leaves[row, tree]]


def trace_paths(TreeTable table not None, const int64_t[:, ::1] leaves not None,
                const int64_t[::1] first_nodes not None, int64_t[::1] lengths not None, int64_t[::1] paths not None):
    """Write how many nodes each row passes on the way to its leaves, and as many of those nodes as `paths` holds.

    The leaves are positions in preorder. A tree's nodes are numbered from its entry in `first_nodes`.
    """
    cdef Py_ssize_t row, tree, at = 0, row_start
    cdef const TreeView* view
    cdef const Node* node
    if not (leaves.shape[0] == lengths.shape[0] and leaves.shape[1] == table.n_trees <= first_nodes.shape[0]):
        raise ValueError("The shapes of the leaves, the offsets and the lengths do not agree.")
    with nogil:
        for row in range(leaves.shape[0]):
            row_start = at
            for tree in range(table.n_trees):
                view = table.views + tree
                node = view.nodes
                while True:
                    if at < paths.shape[0]:
                        paths[at] = first_nodes[tree] + number_of(view, node)
                    at += 1
                    if is_leaf(node):
                        break
                    node = right_child(node) if right_child(node) - view.nodes <= leaves[row, tree] else node + 1
            lengths[row] = at - row_start
