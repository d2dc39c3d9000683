"""Grows shallow trees, one after another, on columns that were sorted and binned once. growth.pxd defines the terms.

A tree is the one that the general builder of `_kernels/tree` grows, with the same scales, draws and ties. It is found
faster because a node costs one histogram, or none if its sibling's can be subtracted from its parent's.
"""

cimport cython
from libc.float cimport DBL_EPSILON
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memset

from ..common.dense cimport view_dense
from ..common.scratch cimport Scratch
from ..common.team cimport Task, Team
from ..tree.columns cimport midpoint, position_of, rank_of, value_at
from ..tree.node cimport mix64
from ..tree.shuffle cimport Shuffle, feature_at_index, make_shuffle
from .bins cimport PANEL_COLUMNS, Column, Panel, has_one_value
from .growth cimport ROW_NANOSECONDS, SPARE_CLASSES, Growth, Node, code_of
from .rows cimport Moments, Rows
from .splitting cimport WHOLE_BIN, Pair, Search, Split, Sums, has_rows, is_better
from .statistics cimport impurity_decrease, read_totals, rescale, summarise_classes, summarise_numbers
from .tasks cimport (
    fill_part, finish_histogram, list_rows, partition_rows, search_boundaries, search_column, search_open_bins,
    write_leaves,
)

cdef enum:
    MIN_CHUNK_ROWS = 2048
    MAX_CHUNKS = 128
    TASKS_PER_WORKER = 2
    ROWS_PER_PART_CELL = 16  # a part of a histogram has this many rows for each cell of a column, to repay its merging
    CELL_NANOSECONDS = 6  # a rough cost of searching a cell
    ROWS_PER_OPEN_ROW = 16  # roughly one row in this many is in a bin that is left open


@cython.final
cdef class ExactGrower:
    """Grows trees on the matrix that `panels` were made from, for one team of up to `n_workers` at a time.

    `n_classes` is 0 for squared error, and otherwise selects Gini. With `is_plain`, which is for squared error, weights
    must be whole and sum to under 2^31, and `min_samples_leaf` counts them.
    """

    cdef Growth growth
    cdef object matrix, panels
    cdef Scratch scratch
    cdef Team team
    cdef Py_ssize_t n_workers, max_parts, max_depth, max_nodes, max_features, min_samples_split, min_samples_leaf
    cdef bint is_best_first
    cdef double min_impurity_decrease, min_weight_leaf
    cdef Node* nodes
    cdef Py_ssize_t* open_nodes  # those that have a split to apply
    cdef const Pair** free_histograms
    cdef Py_ssize_t n_nodes, n_open, n_free

    def __init__(self, matrix, list panels, Py_ssize_t n_classes, bint is_plain, parameters, Py_ssize_t max_leaves,
                 Py_ssize_t n_workers):
        cdef Growth* growth = &self.growth
        cdef Py_ssize_t feature = 0, i
        cdef Panel panel
        self.matrix, growth.X, self.panels, self.scratch = matrix, view_dense(matrix), tuple(panels), Scratch()
        self.n_workers, self.max_nodes, self.max_depth = n_workers, 2 * max_leaves - 1, parameters.max_depth
        self.min_samples_split, self.min_samples_leaf = parameters.min_samples_split, parameters.min_samples_leaf
        self.max_features, self.min_impurity_decrease = parameters.max_features, parameters.min_impurity_decrease
        self.is_best_first = parameters.max_leaf_nodes is not None
        growth.n_rows, growth.n_features = matrix.shape
        growth.n_classes, growth.is_plain, growth.n_planes = n_classes, is_plain, n_classes or 2 - is_plain
        growth.chunk_rows = max((growth.n_rows - 1) // MAX_CHUNKS + 1, MIN_CHUNK_ROWS)
        growth.n_panels, growth.n_chunks = len(panels), (growth.n_rows - 1) // growth.chunk_rows + 1
        if [(panel.n_rows, panel.n_columns) for panel in panels] != [
                (growth.n_rows, min(growth.n_features - i, PANEL_COLUMNS))
                for i in range(0, growth.n_features, PANEL_COLUMNS)]:
            raise ValueError("The panels do not match the matrix.")
        growth.columns = <Column*>self.scratch.take((growth.n_features + 1) * sizeof(Column))
        for panel in panels:
            for i in range(panel.n_columns):
                growth.columns[feature] = panel.columns[i]
                growth.columns[feature].first_cell += growth.n_cells
                feature += 1
            growth.n_cells += panel.n_cells
        growth.columns[feature].first_cell = growth.n_cells
        self.allocate_for_tasks()
        self.allocate_nodes()

    cdef int allocate_for_tasks(self) except -1:
        cdef Growth* growth = &self.growth
        cdef Scratch scratch = self.scratch
        cdef Py_ssize_t n_rows = growth.n_rows, n_sums = growth.n_classes + SPARE_CLASSES
        cdef Py_ssize_t n_pairs = n_rows * (1 if growth.n_classes else growth.n_planes)
        self.max_parts = min((TASKS_PER_WORKER * self.n_workers - 1) // growth.n_panels + 1, growth.n_chunks)
        growth.node_of = <int32_t*>scratch.take_for_rows(n_rows * sizeof(int32_t))
        growth.rows = <int32_t*>scratch.take_for_rows(n_rows * sizeof(int32_t))
        growth.pairs = <Pair*>scratch.take_for_rows(n_pairs * sizeof(Pair))
        growth.is_drawn = <uint8_t*>scratch.take(2 * growth.n_features)
        growth.parts = <Pair*>scratch.take((self.max_parts - 1) * growth.n_planes * growth.n_cells * sizeof(Pair))
        growth.moments = <Moments*>scratch.take(2 * growth.n_chunks * sizeof(Moments))
        growth.class_weights = <double*>scratch.take(2 * growth.n_chunks * n_sums * sizeof(double))
        growth.open_bins = <int32_t*>scratch.take(2 * growth.n_cells * sizeof(int32_t))
        growth.best = <Split*>scratch.take(2 * self.n_workers * sizeof(Split))
        growth.class_sums = <int64_t*>scratch.take(self.n_workers * n_sums * sizeof(int64_t))
        growth.buffers = <int32_t*>scratch.take(self.n_workers * growth.chunk_rows * sizeof(int32_t))
        return 0

    cdef int allocate_nodes(self) except -1:
        cdef const Growth* growth = &self.growth
        cdef Py_ssize_t count = self.max_nodes, n_values = max(growth.n_classes, 1), i
        cdef Rows* spans = <Rows*>self.scratch.take(count * growth.n_chunks * sizeof(Rows))
        cdef double* values = <double*>self.scratch.take(count * n_values * sizeof(double))
        cdef int64_t* totals = <int64_t*>self.scratch.take(count * growth.n_classes * sizeof(int64_t))
        cdef Search* search
        self.nodes = <Node*>memset(self.scratch.take(count * sizeof(Node)), 0, count * sizeof(Node))
        self.growth.nodes = self.nodes
        self.open_nodes = <Py_ssize_t*>self.scratch.take(count * sizeof(Py_ssize_t))
        self.free_histograms = <const Pair**>self.scratch.take(count * sizeof(Pair*))
        for i in range(count):
            self.nodes[i].spans, self.nodes[i].value = spans + i * growth.n_chunks, values + i * n_values
            search = &self.nodes[i].search
            search.n_rows, search.n_cells, search.n_planes = growth.n_rows, growth.n_cells, growth.n_planes
            search.pairs, search.node_of, search.node = growth.pairs, growth.node_of, i
            search.min_count, search.class_totals = self.min_samples_leaf, totals + i * growth.n_classes
        return 0

    def grow(self, Team team not None, uint64_t seed, y not None, const double[::1] weights, double min_weight_leaf,
             int32_t[::1] leaves not None):
        """Grow a tree, write the leaf of each row, and return the number of nodes.

        `y` holds finite numbers, or int32 classes from 0 to `n_classes - 1`. Some row must have a positive weight.
        After an exception, the grower must not be used again.
        """
        cdef Growth* growth = &self.growth
        cdef const double[::1] numbers = None if growth.n_classes else y
        cdef const int32_t[::1] classes = y if growth.n_classes else None
        cdef Py_ssize_t n_rows = growth.n_rows
        if not len(y) == leaves.shape[0] == n_rows == (n_rows if weights is None else weights.shape[0]):
            raise ValueError("The targets, weights and leaves must have a value for each row.")
        if team.n_workers > self.n_workers:
            raise ValueError("The team is too large.")
        growth.y = &numbers[0] if numbers is not None else NULL
        growth.classes = &classes[0] if classes is not None else NULL
        growth.weights = &weights[0] if weights is not None else NULL
        self.team, self.min_weight_leaf, growth.leaves = team, min_weight_leaf, &leaves[0]
        with nogil:
            self.grow_nodes(seed)
            self.number_nodes()
            team.run(write_leaves, growth, growth.n_chunks, n_rows * ROW_NANOSECONDS)
        return self.n_nodes

    def write_tree(self, int64_t[:, ::1] integers not None, double[:, ::1] reals not None,
                   double[:, ::1] values not None):
        """Write the last tree's arrays, and return its depth.

        The rows of `integers` are the left and right children, the feature, the number of rows and whether missing
        values go left. Those of `reals` are the threshold, the impurity and the weight.
        """
        cdef Py_ssize_t n = self.n_nodes, n_values = max(self.growth.n_classes, 1), depth = 0, i, number, k
        cdef const Node* node
        cdef const Node* left
        if (integers.shape[0], integers.shape[1], reals.shape[0], reals.shape[1], values.shape[0],
                values.shape[1]) != (5, n, 3, n, n, n_values):
            raise ValueError("The arrays do not match the tree.")
        for i in range(n):
            node, left, number = self.nodes + i, self.nodes + self.nodes[i].left, self.nodes[i].number
            integers[0, number] = left[0].number if node.left else -1
            integers[1, number] = left[1].number if node.left else -1
            integers[2, number] = node.search.best.feature if node.left else -2
            integers[3, number], integers[4, number] = node.count, node.left != 0 and 2 * left.count > node.count
            reals[0, number] = node.threshold if node.left else -2
            reals[1, number], reals[2, number] = node.impurity, node.weight
            for k in range(n_values):
                values[number, k] = node.value[k]
            depth = max(depth, node.depth)
        return depth

    cdef int grow_nodes(self, uint64_t seed) except -1 nogil:
        """Grow depth first, or always split the leaf that lowers the impurity most, and the oldest among equals."""
        cdef Growth* growth = &self.growth
        cdef Node* root = self.nodes
        cdef Py_ssize_t chosen, i
        self.n_nodes, self.n_open = 1, 0
        root.search.seed, root.depth, root.value[0] = mix64(seed + 1), 0, 0
        root.weight_scale, root.y_scale, root.centre = growth.is_plain, 0, 0
        growth.parent, growth.siblings, growth.n_siblings = NULL, root, 1
        self.team.run(list_rows, growth, growth.n_chunks, growth.n_rows * ROW_NANOSECONDS)
        self.open_siblings()
        while self.n_open and self.n_nodes < self.max_nodes:
            chosen = 0 if self.is_best_first else self.n_open - 1
            for i in range(chosen + 1, self.n_open):
                if self.nodes[self.open_nodes[i]].decrease > self.nodes[self.open_nodes[chosen]].decrease:
                    chosen = i
            growth.parent, self.n_open = self.nodes + self.open_nodes[chosen], self.n_open - 1
            for i in range(chosen, self.n_open):
                self.open_nodes[i] = self.open_nodes[i + 1]
            self.split_parent()
            self.open_siblings()
        for i in range(self.n_open):
            self.release_histogram(self.nodes + self.open_nodes[i])
        return 0

    cdef void number_nodes(self) noexcept nogil:
        """Number the nodes as they were made after best-first growth, and otherwise in preorder."""
        cdef Py_ssize_t* stack = self.open_nodes
        cdef Py_ssize_t size = 1, number
        cdef Node* node
        stack[0] = 0
        for number in range(self.n_nodes):
            size -= 1
            node = self.nodes + stack[size]
            node.number = node.search.node if self.is_best_first else number
            if node.left:
                stack[size], stack[size + 1], size = node.left + 1, node.left, size + 2

    cdef int split_parent(self) except -1 nogil:
        """Apply the parent's best split, and make its children the siblings."""
        cdef Growth* growth = &self.growth
        cdef Node* parent = growth.parent
        cdef Node* child
        cdef Sums sums = parent.search.best.left
        cdef int side
        parent.left, growth.siblings, growth.n_siblings = self.n_nodes, self.nodes + self.n_nodes, 2
        self.n_nodes += 2
        for side in range(2):
            child = growth.siblings + side
            child.search.seed, child.depth = mix64(parent.search.seed + 1 + side), parent.depth + 1
            child.weight_scale, child.y_scale, child.centre = parent.weight_scale, parent.y_scale, parent.centre
            if growth.y:  # an estimate, which `summarise_numbers` corrects
                child.value[0] = parent.centre + <double>sums.y / sums.weight * parent.weight_scale / parent.y_scale
            sums = Sums(0, parent.search.total.weight - sums.weight, parent.search.total.y - sums.y)
        self.place_threshold(parent)
        return self.team.run(partition_rows, growth, growth.n_chunks, 2 * parent.count * ROW_NANOSECONDS)

    cdef void place_threshold(self, Node* node) noexcept nogil:
        """Find the node's values on either side of its split. If that is inside a bin, mark the bin's left rows."""
        cdef Split split = node.search.best
        cdef const Column* column = self.growth.columns + split.feature
        cdef Py_ssize_t bin = split.bin, below = 0, above = -1, i, row
        while above < 0:
            if has_rows(&node.search, column.first_cell + bin):
                for i in range(column.ends[bin - 1], column.ends[bin]):
                    row = position_of(column.entries[i])
                    if self.growth.node_of[row] != node.search.node and not has_one_value(column, bin):
                        continue
                    if bin > split.bin or rank_of(column.entries[i]) > split.rank:
                        above = row
                        break
                    below = row
                    if split.rank != WHOLE_BIN:
                        self.growth.node_of[row] = node.left
            bin += 1
        node.codes = column.codes
        node.near_start = code_of(&self.growth, split.feature, split.bin + has_one_value(column, split.bin))
        node.near_stop = code_of(&self.growth, split.feature, bin - has_one_value(column, bin - 1))
        node.threshold = midpoint(value_at(&self.growth.X, below, split.feature),
                                  value_at(&self.growth.X, above, split.feature))

    cdef int open_siblings(self) except -1 nogil:
        """Summarise the siblings, find their best splits, and list those that should be split as open."""
        cdef Growth* growth = &self.growth
        cdef Node* node
        cdef Py_ssize_t side, n_searched = 0, n_rows = 0
        for side in range(growth.n_siblings):
            self.summarise(side)
            n_searched, n_rows = n_searched + growth.siblings[side].is_splittable, n_rows + growth.siblings[side].count
        self.build_histograms()
        if n_searched:
            for side in range(growth.n_siblings):
                self.start_search(side)
            self.search(search_boundaries, n_searched * growth.n_planes * growth.n_cells * CELL_NANOSECONDS)
            self.search(search_open_bins, n_rows * growth.n_features * ROW_NANOSECONDS // ROWS_PER_OPEN_ROW)
        for side in range(growth.n_siblings):
            node = growth.siblings + side
            if node.is_splittable and self.finish_search(side):
                self.open_nodes[self.n_open] = node.search.node
                self.n_open += 1
            else:
                self.release_histogram(node)
        return 0

    cdef int summarise(self, Py_ssize_t side) except -1 nogil:
        cdef Growth* growth = &self.growth
        cdef Node* node = growth.siblings + side
        cdef double deviations = 0
        cdef Py_ssize_t chunk
        node.left, node.count, node.is_rescaled = 0, 0, False
        for chunk in range(growth.n_chunks):
            node.count += node.spans[chunk].count
        cdef bint is_pure = (summarise_classes(growth, side) if growth.n_classes
                             else summarise_numbers(growth, self.team, side, &deviations))
        node.is_splittable = (not is_pure and node.depth < self.max_depth and self.n_nodes < self.max_nodes
                              and node.count >= max(self.min_samples_split, 2 * self.min_samples_leaf))
        return rescale(growth, self.team, node, deviations) if node.is_splittable else 0

    cdef int build_histograms(self) except -1 nogil:
        """Give each splittable sibling its histogram, by subtraction for the larger one if the scales allow it."""
        cdef Growth* growth = &self.growth
        cdef Node* node
        cdef Py_ssize_t side, n_updates
        growth.subtracted = NULL
        if growth.parent != NULL:
            node = growth.siblings + (growth.siblings[1].count > growth.siblings[0].count)
            if node.is_splittable and not (growth.siblings[0].is_rescaled or growth.siblings[1].is_rescaled):
                growth.subtracted, node.search.histogram = node, growth.parent.search.histogram
                growth.parent.search.histogram = NULL
            self.release_histogram(growth.parent)
        for side in range(growth.n_siblings):
            growth.node = node = growth.siblings + side
            if node == growth.subtracted or not (node.is_splittable or growth.subtracted != NULL):
                continue
            self.acquire_histogram(node)
            n_updates = node.count * growth.n_features * (growth.n_planes if growth.y else 1)
            growth.n_parts = min(n_updates // (ROWS_PER_PART_CELL * growth.n_planes * growth.n_cells) + 1,
                                 self.max_parts if self.team.n_workers > 1 else 1)
            self.team.run(fill_part, growth, growth.n_parts * growth.n_panels, n_updates)
            self.team.run(finish_histogram, growth, growth.n_features,
                          (growth.n_parts + 1) * growth.n_planes * growth.n_cells)
        return 0

    cdef int acquire_histogram(self, Node* node) except -1 nogil:
        if self.n_free:
            self.n_free -= 1
            node.search.histogram = self.free_histograms[self.n_free]
        else:
            with gil:
                node.search.histogram = <Pair*>self.scratch.take(
                    self.growth.n_planes * self.growth.n_cells * sizeof(Pair))
        return 0

    cdef void release_histogram(self, Node* node) noexcept nogil:
        if node.search.histogram != NULL:
            self.free_histograms[self.n_free], node.search.histogram = node.search.histogram, NULL
            self.n_free += 1

    cdef void start_search(self, Py_ssize_t side) noexcept nogil:
        """Prepare a sibling's search, and draw its columns. One that cannot be split draws none."""
        cdef Node* node = self.growth.siblings + side
        cdef Py_ssize_t n_features = self.growth.n_features, index
        cdef uint8_t* is_drawn = self.growth.is_drawn + side * n_features
        cdef Shuffle shuffle
        node.search.best.score, node.search.best.feature, node.search.classes = -INFINITY, -1, self.growth.classes
        memset(is_drawn, node.is_splittable and self.max_features == n_features, n_features)
        if node.is_splittable:
            read_totals(&self.growth, node, self.min_weight_leaf)
            make_shuffle(&shuffle, node.search.seed, n_features)
            for index in range(self.max_features if self.max_features < n_features else 0):
                is_drawn[feature_at_index(&shuffle, index)] = True

    cdef int search(self, Task task, double nanoseconds_for_all_columns) except -1 nogil:
        """Let each worker try to beat the siblings' best splits in some of the columns, and keep the best of theirs."""
        cdef Growth* growth = &self.growth
        cdef Py_ssize_t side, worker
        for side in range(growth.n_siblings):
            for worker in range(self.team.n_workers):
                growth.best[2 * worker + side] = growth.siblings[side].search.best
        self.team.run(task, growth, growth.n_features,
                      nanoseconds_for_all_columns * self.max_features / growth.n_features)
        for side in range(growth.n_siblings):
            for worker in range(self.team.n_workers):
                if is_better(&growth.best[2 * worker + side], &growth.siblings[side].search.best):
                    growth.siblings[side].search.best = growth.best[2 * worker + side]
        return 0

    cdef bint finish_search(self, Py_ssize_t side) noexcept nogil:
        """Draw more columns until one can be split. Return whether the split reaches `min_impurity_decrease`."""
        cdef Node* node = self.growth.siblings + side
        cdef Py_ssize_t index = self.max_features, feature
        cdef Shuffle shuffle
        make_shuffle(&shuffle, node.search.seed, self.growth.n_features)
        while node.search.best.feature < 0:
            if index == self.growth.n_features:
                return False
            feature, index = feature_at_index(&shuffle, index), index + 1
            search_column(&self.growth, &node.search, side, feature, 0, False)
            search_column(&self.growth, &node.search, side, feature, 0, True)
        node.decrease = impurity_decrease(&self.growth, node) / self.nodes[0].weight
        return node.decrease * (1 + 8 * DBL_EPSILON) >= self.min_impurity_decrease
