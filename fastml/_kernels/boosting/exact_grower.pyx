"""Grows shallow trees, one after another, on columns that were sorted and binned once.

A tree is the one that the general builder of `_kernels/tree` grows, with the same scales, draws and ties. It is found
faster because a node costs one histogram, or none if its sibling's can be subtracted from its parent's. See
exact_splitting.pxd for the search.

Rows never leave their *chunk*, so a node has a list of rows in each. A *step* is a pass over chunks or panels, which
threads share if it is long enough. Floating-point sums are merged in the order of the chunks, and all others are
integers, so the threads change no bit.
"""

cimport cython
from libc.float cimport DBL_EPSILON
from libc.math cimport INFINITY, ceil, fabs, frexp, ldexp, nearbyint
from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memset

from ..common.dense cimport Dense, view_dense
from ..common.scratch cimport Scratch
from ..tree.columns cimport value_at
from ..tree.criteria cimport to_double
from ..tree.node cimport int128, mix64
from .exact_bins cimport PANEL_COLUMNS, Column, Panel
from .exact_rows cimport (
    Moments, Rows, accumulate, add_cells, add_to_cells, merge_moments, no_moments, partition, sum_moments,
)
from .exact_splitting cimport (
    WHOLE_BIN, Criterion, Gini, Pair, PlainSquaredError, Search, SquaredError, Sums, is_better, make_pair,
    search_between_bins, search_inside_bin, sums_at,
)

cdef enum:
    CHUNK_ROWS = 1 << 14
    MIN_SHARED_COST = 1 << 20  # in updates of a cell; less is not worth waking a thread for
    ROW_COST = 6  # of any other pass over a row
    CELL_COST = 12  # of searching a cell
    TASKS_PER_THREAD = 2
    SCALE_BITS = 59
    SHUFFLE_ROUNDS = 6


cdef inline double scale_for(double total) noexcept nogil:
    cdef int exponent
    frexp(total, &exponent)
    return ldexp(1, min(SCALE_BITS - exponent, 1023))


cdef inline bint is_coarse(double scale, double total) noexcept nogil:
    return scale * total < <double>(<int64_t>1 << 51)


cdef inline double centre_for(double value, double step) noexcept nogil:
    step = ldexp(1 / scale_for(step), SCALE_BITS - 1) if step > 1e-280 else 0.0
    return nearbyint(value / step) * step if step > fabs(value) * 1e-15 else value


cdef inline double midpoint(double below, double above) noexcept nogil:
    cdef double middle = below / 2 + above / 2
    return middle if below <= middle < above else below


cdef inline uint64_t swap_or_not(uint64_t seed, uint64_t index, uint64_t n_features) noexcept nogil:
    cdef uint64_t partner = ((seed >> 32) * n_features >> 32) + n_features - index
    partner -= n_features if partner >= n_features else 0
    return partner if mix64(seed + max(index, partner)) & 1 else index


cdef inline Py_ssize_t feature_at_index(uint64_t seed, uint64_t index, uint64_t n_features) noexcept nogil:
    cdef uint64_t seeds[SHUFFLE_ROUNDS]
    cdef int i
    for i in range(SHUFFLE_ROUNDS):
        seeds[i] = mix64((seeds[i - 1] if i else seed) + 1)
    for i in range(SHUFFLE_ROUNDS - 1, -1, -1):
        index = swap_or_not(seeds[i], index, n_features)
    index += n_features - mix64(~seed) % n_features
    return index - (n_features if index >= n_features else 0)


cdef struct Node:
    Search search  # its histogram is NULL unless the node may still be split
    Rows* spans  # by chunk
    Py_ssize_t count
    Py_ssize_t depth
    Py_ssize_t left  # the right child follows the left one; 0 at a leaf
    Py_ssize_t number  # in the finished tree
    bint is_splittable
    bint is_rescaled  # a scale differs from the parent's, whose histogram therefore cannot be used
    double weight
    double impurity
    double* value  # the mean, or each class's share of the weight
    double threshold
    double decrease  # in the tree's impurity, by the best split
    double weight_scale
    double y_scale
    double centre


ctypedef void (*Step)(ExactGrower, Py_ssize_t first, Py_ssize_t stop) noexcept nogil


@cython.final
cdef class ExactGrower:
    """Grows trees on the matrix that `panels` were made from. It is for one calling thread at a time.

    `n_classes` is 0 for squared error, and otherwise selects Gini. With `is_plain`, weights must be whole and sum to
    under 2^31, and `min_samples_leaf` counts them. `share(function, count)` must call `function(first, stop)` for
    ranges that cover `range(count)`, on up to `n_threads` threads.
    """

    cdef object matrix, panels, share
    cdef Scratch scratch
    cdef Dense X
    cdef Py_ssize_t n_rows, n_features, n_panels, n_chunks, n_cells, n_planes, n_classes, n_values, n_threads
    cdef bint is_plain
    cdef Column* columns
    cdef Py_ssize_t max_depth, max_leaves, max_features, min_samples_split, min_samples_leaf
    cdef bint is_best_first
    cdef double min_impurity_decrease, min_weight_leaf

    # The tree that is growing. The first five arrays are indexed by row.
    cdef const double* y
    cdef const int32_t* classes
    cdef const double* weights  # or NULL
    cdef int32_t* node_of  # -1 for a row without weight
    cdef Pair* pairs
    cdef int32_t* rows
    cdef int32_t* buffer
    cdef Node* nodes
    cdef Py_ssize_t n_nodes
    cdef Py_ssize_t* open_nodes  # those that have a split to apply
    cdef Py_ssize_t n_open
    cdef const Pair** free_histograms
    cdef Py_ssize_t n_free

    # The step that is running, its arguments and its results.
    cdef Step step
    cdef Node* parent
    cdef Node* siblings
    cdef Py_ssize_t n_siblings
    cdef Node* node
    cdef Node* subtracted  # the sibling whose histogram is the parent's less the other's, or NULL
    cdef Py_ssize_t n_parts, max_parts  # threads fill a histogram in parts, each from some of the chunks
    cdef Pair* parts
    cdef Moments* moments  # by sibling and chunk
    cdef double* class_weights  # by sibling, chunk and class
    cdef uint8_t* is_drawn  # by sibling and feature
    cdef int32_t* open_bins  # by sibling and cell
    cdef Search* searches  # by sibling and panel
    cdef int64_t* class_sums  # by panel and class

    def __init__(self, matrix, list panels, Py_ssize_t n_classes, bint is_plain, parameters, Py_ssize_t max_leaves,
                 share, Py_ssize_t n_threads):
        cdef Panel panel
        cdef Py_ssize_t feature = 0, i
        self.matrix, self.X, self.panels, self.share = matrix, view_dense(matrix), tuple(panels), share
        self.n_rows, self.n_features = matrix.shape
        self.n_panels, self.n_chunks = len(panels), (self.n_rows - 1) // CHUNK_ROWS + 1
        self.n_classes, self.n_values, self.is_plain = n_classes, max(n_classes, 1), is_plain and not n_classes
        self.n_planes, self.n_threads = n_classes or 2 - is_plain, n_threads
        self.max_depth, self.max_leaves, self.max_features = parameters.max_depth, max_leaves, parameters.max_features
        self.min_samples_split, self.min_samples_leaf = parameters.min_samples_split, parameters.min_samples_leaf
        self.min_impurity_decrease = parameters.min_impurity_decrease
        self.is_best_first = parameters.max_leaf_nodes is not None
        if [(panel.n_rows, panel.n_columns) for panel in panels] != [
                (self.n_rows, min(self.n_features - i, PANEL_COLUMNS))
                for i in range(0, self.n_features, PANEL_COLUMNS)]:
            raise ValueError("The panels do not match the matrix.")
        self.scratch = Scratch()
        self.columns = <Column*>self.scratch.take((self.n_features + 1) * sizeof(Column))
        for panel in panels:
            for i in range(panel.n_columns):
                self.columns[feature] = panel.columns[i]
                self.columns[feature].first_cell += self.n_cells
                feature += 1
            self.n_cells += panel.n_cells
        self.columns[feature].first_cell = self.n_cells
        self.allocate()

    cdef int allocate(self) except -1:
        cdef Scratch scratch = self.scratch
        cdef Py_ssize_t n_rows = self.n_rows, max_nodes = 2 * self.max_leaves - 1, i
        self.node_of = <int32_t*>scratch.take(n_rows * sizeof(int32_t))
        self.rows = <int32_t*>scratch.take(n_rows * sizeof(int32_t))
        self.buffer = <int32_t*>scratch.take(n_rows * sizeof(int32_t))
        self.pairs = <Pair*>scratch.take(n_rows * (1 if self.n_classes else self.n_planes) * sizeof(Pair))
        self.open_nodes = <Py_ssize_t*>scratch.take(max_nodes * sizeof(Py_ssize_t))
        self.free_histograms = <const Pair**>scratch.take(max_nodes * sizeof(Pair*))
        self.max_parts = min((TASKS_PER_THREAD * self.n_threads - 1) // self.n_panels + 1, self.n_chunks)
        self.parts = <Pair*>scratch.take((self.max_parts - 1) * self.n_planes * self.n_cells * sizeof(Pair))
        self.moments = <Moments*>scratch.take(2 * self.n_chunks * sizeof(Moments))
        self.class_weights = <double*>scratch.take(2 * self.n_chunks * self.n_classes * sizeof(double))
        self.is_drawn = <uint8_t*>scratch.take(2 * self.n_features)
        self.open_bins = <int32_t*>scratch.take(2 * self.n_cells * sizeof(int32_t))
        self.searches = <Search*>scratch.take(2 * self.n_panels * sizeof(Search))
        self.class_sums = <int64_t*>scratch.take(self.n_panels * self.n_classes * sizeof(int64_t))
        self.nodes = <Node*>scratch.take(max_nodes * sizeof(Node))
        cdef Rows* spans = <Rows*>scratch.take(max_nodes * self.n_chunks * sizeof(Rows))
        cdef double* values = <double*>scratch.take(max_nodes * self.n_values * sizeof(double))
        cdef int64_t* totals = <int64_t*>scratch.take(max_nodes * self.n_classes * sizeof(int64_t))
        memset(self.nodes, 0, max_nodes * sizeof(Node))
        for i in range(max_nodes):
            self.nodes[i].spans, self.nodes[i].value = spans + i * self.n_chunks, values + i * self.n_values
            self.nodes[i].search = Search(
                NULL, self.n_cells, self.n_planes, self.pairs, NULL, self.node_of, n_rows, i, 0, self.min_samples_leaf,
                0, Sums(0, 0, 0), totals + i * self.n_classes, 0, self.nodes[i].search.best)
        return 0

    def grow(self, uint64_t seed, y, const double[::1] weights, double min_weight_leaf, int32_t[::1] leaves not None):
        """Grow a tree, write the leaf of each row of positive weight or else -1, and return the number of nodes.

        `y` holds finite numbers, or int32 classes from 0 to `n_classes - 1`. Some row must have a positive weight.
        """
        cdef const double[::1] numbers = None if self.n_classes else y
        cdef const int32_t[::1] classes = y if self.n_classes else None
        if not len(y) == leaves.shape[0] == self.n_rows == (self.n_rows if weights is None else weights.shape[0]):
            raise ValueError("The targets, weights and leaves must have a value for each row.")
        self.y, self.classes = &numbers[0] if numbers is not None else NULL, &classes[0] if self.n_classes else NULL
        self.weights, self.min_weight_leaf = &weights[0] if weights is not None else NULL, min_weight_leaf
        cdef Py_ssize_t row
        with nogil:
            self.grow_nodes(seed)
            self.number_nodes()
            for row in range(self.n_rows):
                leaves[row] = self.nodes[self.node_of[row]].number if self.node_of[row] >= 0 else -1
        return self.n_nodes

    def write_tree(self, int64_t[:, ::1] integers not None, double[:, ::1] reals not None,
                   double[:, ::1] values not None):
        """Write the last tree's arrays, and return its depth.

        The rows of `integers` are the left and right children, the feature, the number of rows and whether missing
        values go left. Those of `reals` are the threshold, the impurity and the weight.
        """
        cdef Py_ssize_t n = self.n_nodes, depth = 0, i, k
        cdef const Node* node
        cdef const Node* left
        if (integers.shape[0], integers.shape[1], reals.shape[0], reals.shape[1], values.shape[0],
                values.shape[1]) != (5, n, 3, n, n, self.n_values):
            raise ValueError("The arrays do not match the tree.")
        for i in range(n):
            node, left, i = self.nodes + i, self.nodes + self.nodes[i].left, self.nodes[i].number
            integers[0, i] = left[0].number if node.left else -1
            integers[1, i] = left[1].number if node.left else -1
            integers[2, i] = node.search.best.feature if node.left else -2
            integers[3, i], integers[4, i] = node.count, node.left != 0 and 2 * left.count > node.count
            reals[0, i], reals[1, i], reals[2, i] = node.threshold if node.left else -2, node.impurity, node.weight
            for k in range(self.n_values):
                values[i, k] = node.value[k]
            depth = max(depth, node.depth)
        return depth

    # The tree

    cdef int grow_nodes(self, uint64_t seed) except -1 nogil:
        """Grow depth first, or always split the leaf that lowers the impurity most, and the oldest among equals."""
        cdef Node* root = self.nodes
        cdef Py_ssize_t chosen, i
        self.n_nodes, self.n_open = 1, 0
        root.search.seed, root.depth, root.value[0] = mix64(seed + 1), 0, 0
        root.weight_scale, root.y_scale, root.centre = self.is_plain, 0, 0
        self.parent, self.siblings, self.n_siblings = NULL, root, 1
        self.run(self.list_rows, self.n_chunks, self.n_rows * ROW_COST)
        self.search_siblings()
        while self.n_open and self.n_nodes < 2 * self.max_leaves - 1:
            chosen = 0 if self.is_best_first else self.n_open - 1
            for i in range(chosen + 1, self.n_open):
                if self.nodes[self.open_nodes[i]].decrease > self.nodes[self.open_nodes[chosen]].decrease:
                    chosen = i
            self.parent, self.n_open = self.nodes + self.open_nodes[chosen], self.n_open - 1
            for i in range(chosen, self.n_open):
                self.open_nodes[i] = self.open_nodes[i + 1]
            self.split_parent()
            self.search_siblings()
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
        cdef Node* parent = self.parent
        cdef Node* child
        cdef Sums sums = parent.search.best.left
        cdef int side
        parent.left, self.siblings, self.n_siblings = self.n_nodes, self.nodes + self.n_nodes, 2
        self.n_nodes += 2
        for side in range(2):
            child = self.siblings + side
            child.search.seed, child.depth = mix64(parent.search.seed + 1 + side), parent.depth + 1
            child.weight_scale, child.y_scale, child.centre = parent.weight_scale, parent.y_scale, parent.centre
            if not self.n_classes:  # a first estimate, which `summarise` corrects
                child.value[0] = parent.centre + <double>sums.y / sums.weight * parent.weight_scale / parent.y_scale
            sums = Sums(0, parent.search.total.weight - sums.weight, parent.search.total.y - sums.y)
        self.place_threshold(parent)
        return self.run(self.partition_rows, self.n_chunks, parent.count * ROW_COST)

    cdef void place_threshold(self, Node* node) noexcept nogil:
        """Find the node's values on either side of its split. If that is inside a bin, mark the bin's left rows."""
        cdef Py_ssize_t feature = node.search.best.feature, bin = node.search.best.bin, below = 0, above = -1, i, row
        cdef const Column* column = self.columns + feature
        while above < 0:
            if self.has_rows(node, column.first_cell + bin):
                for i in range(column.ends[bin - 1], column.ends[bin]):
                    row = <uint32_t>column.entries[i]
                    if self.node_of[row] != node.search.node and column.ends[bin] - column.ends[bin - 1] > 1:
                        continue
                    if bin > node.search.best.bin or <Py_ssize_t>(column.entries[i] >> 32) > node.search.best.rank:
                        above = row
                        break
                    below = row
                    if node.search.best.rank != WHOLE_BIN:
                        self.node_of[row] = node.left
            bin += 1
        node.threshold = midpoint(value_at(&self.X, below, feature), value_at(&self.X, above, feature))

    cdef inline bint has_rows(self, const Node* node, Py_ssize_t cell) noexcept nogil:
        cdef const Pair* pair = node.search.histogram + cell
        cdef Py_ssize_t plane
        for plane in range(self.n_planes):
            if pair[plane * self.n_cells].counts != pair[plane * self.n_cells - 1].counts:
                return True
        return False

    cdef int search_siblings(self) except -1 nogil:
        """Summarise the siblings, find their best splits, and list those that should be split as open."""
        cdef Node* node
        cdef Py_ssize_t side, n_searched = 0
        for side in range(self.n_siblings):
            self.summarise(side)
            n_searched += self.siblings[side].is_splittable
        self.build_histograms()
        if n_searched:
            for side in range(self.n_siblings):
                self.start_search(side)
            self.run(self.search_boundaries, self.n_panels, n_searched * self.n_planes * self.n_cells * CELL_COST)
            self.merge_searches()
            # Roughly one row in 32 is in a bin that must be searched.
            self.run(self.search_open_bins, self.n_panels, self.siblings.count * self.max_features * ROW_COST // 32)
            self.merge_searches()
        for side in range(self.n_siblings):
            node = self.siblings + side
            if node.is_splittable and self.finish_search(side):
                self.open_nodes[self.n_open] = node.search.node
                self.n_open += 1
            else:
                self.release_histogram(node)
        return 0

    # A node's statistics

    cdef int summarise(self, Py_ssize_t side) except -1 nogil:
        """Merge a sibling's sums over the chunks. If it can be split, put its rows in precise enough fixed point."""
        cdef Node* node = self.siblings + side
        cdef double deviations = 0
        cdef Py_ssize_t chunk
        self.node, node.left, node.count = node, 0, 0
        for chunk in range(self.n_chunks):
            node.count += node.spans[chunk].count
        cdef bint is_pure = self.summarise_classes(side) if self.n_classes else self.summarise_y(side, &deviations)
        node.is_splittable = (not is_pure and node.depth < self.max_depth and self.n_nodes < 2 * self.max_leaves - 1
                              and node.count >= max(self.min_samples_split, 2 * self.min_samples_leaf))
        node.is_rescaled = False
        if node.is_splittable and not self.is_plain and is_coarse(node.weight_scale, node.weight):
            node.weight_scale, node.is_rescaled = scale_for(node.weight), True
        if node.is_splittable and not self.n_classes and is_coarse(node.y_scale, deviations):
            node.y_scale, node.is_rescaled = scale_for(deviations), True
            node.centre = centre_for(node.value[0], deviations / node.weight)
        if node.is_rescaled:
            self.run(self.quantize_rows, self.n_chunks, node.count * ROW_COST)
        return 0

    cdef bint summarise_classes(self, Py_ssize_t side) noexcept nogil:
        """Set a sibling's weight, value and impurity, and return whether it is pure."""
        cdef Node* node = self.siblings + side
        cdef Py_ssize_t n_present = 0, chunk, k
        cdef double squares = 0
        node.weight = 0
        for k in range(self.n_classes):
            node.value[k] = 0
            for chunk in range(self.n_chunks):
                node.value[k] += self.class_weights[(side * self.n_chunks + chunk) * self.n_classes + k]
            node.weight += node.value[k]
            n_present += node.value[k] > 0
        for k in range(self.n_classes):
            node.value[k] /= node.weight
            squares += node.value[k] * node.value[k]
        node.impurity = max(1 - squares, 0.0)
        return n_present == 1

    cdef bint summarise_y(self, Py_ssize_t side, double* deviations) except -1 nogil:
        """Set a sibling's weight, value and impurity and its sum of absolute deviations. Return whether it is pure.

        The moments were taken about an estimate of the mean. If that was poor, they are taken again.
        """
        cdef Node* node = self.siblings + side
        cdef Moments total = self.merged_moments(side)
        if total.lowest != total.highest and total.sum / total.weight * total.sum > 1e-20 * total.squares:
            node.value[0] += total.sum / total.weight
            self.run(self.sum_rows_again, self.n_chunks, node.count * ROW_COST)
            total = self.merged_moments(side)
        node.weight, deviations[0] = total.weight, total.magnitudes
        if total.lowest == total.highest:
            node.value[0], node.impurity = total.lowest, 0
            return True
        node.value[0] += total.sum / total.weight
        node.impurity = max(total.squares - total.sum / total.weight * total.sum, 0.0) / total.weight
        return False

    cdef Moments merged_moments(self, Py_ssize_t side) noexcept nogil:
        cdef Moments total = no_moments()
        cdef Py_ssize_t chunk
        for chunk in range(self.n_chunks):
            total = merge_moments(total, self.moments[side * self.n_chunks + chunk])
        return total

    # Histograms

    cdef int build_histograms(self) except -1 nogil:
        """Give each splittable sibling its histogram, by subtraction for the larger one if the scales allow it."""
        cdef Node* node
        cdef Py_ssize_t side, cost
        self.subtracted = NULL
        if self.parent != NULL:
            node = self.siblings + (self.siblings[1].count > self.siblings[0].count)
            if node.is_splittable and not (self.siblings[0].is_rescaled or self.siblings[1].is_rescaled):
                self.subtracted, node.search.histogram = node, self.parent.search.histogram
                self.parent.search.histogram = NULL
            self.release_histogram(self.parent)
        for side in range(self.n_siblings):
            self.node = node = self.siblings + side
            if node == self.subtracted or not (node.is_splittable or self.subtracted != NULL):
                continue
            self.acquire_histogram(node)
            cost = node.count * self.n_features * (1 if self.n_classes else self.n_planes)
            self.n_parts = self.max_parts if cost >= MIN_SHARED_COST else 1
            self.run(self.fill_parts, self.n_parts * self.n_panels, cost)
            self.run(self.finish_histogram, self.n_panels, (self.n_parts + 1) * self.n_planes * self.n_cells)
        return 0

    cdef int acquire_histogram(self, Node* node) except -1 nogil:
        if self.n_free:
            self.n_free -= 1
            node.search.histogram = self.free_histograms[self.n_free]
        else:
            with gil:
                node.search.histogram = <Pair*>self.scratch.take(self.n_planes * self.n_cells * sizeof(Pair))
        return 0

    cdef void release_histogram(self, Node* node) noexcept nogil:
        if node.search.histogram != NULL:
            self.free_histograms[self.n_free], node.search.histogram = node.search.histogram, NULL
            self.n_free += 1

    cdef inline Py_ssize_t first_cell(self, Py_ssize_t panel) noexcept nogil:
        return self.columns[min(panel * PANEL_COLUMNS, self.n_features)].first_cell

    cdef inline Pair* part_of_histogram(self, Py_ssize_t part) noexcept nogil:
        return self.parts + (part - 1) * self.n_planes * self.n_cells if part else <Pair*>self.node.search.histogram

    # The search

    cdef void start_search(self, Py_ssize_t side) noexcept nogil:
        """Read a sibling's totals from its histogram, and draw its columns."""
        cdef Node* node = self.siblings + side
        cdef Search* search = &node.search
        cdef uint8_t* is_drawn = self.is_drawn + side * self.n_features
        cdef int64_t* class_totals = <int64_t*>search.class_totals
        cdef Py_ssize_t last_cell = self.columns.n_bins, i
        cdef int128 squares = 0
        memset(is_drawn, node.is_splittable and self.max_features == self.n_features, self.n_features)
        search.best.score, search.best.feature, search.classes = -INFINITY, -1, self.classes
        if not node.is_splittable:
            return
        for i in range(self.max_features if self.max_features < self.n_features else 0):
            is_drawn[feature_at_index(search.seed, i, self.n_features)] = True
        if self.n_classes:
            search.total = sums_at(<Gini*>NULL, search, last_cell)
        elif self.is_plain:
            search.total = sums_at(<PlainSquaredError*>NULL, search, last_cell)
        else:
            search.total = sums_at(<SquaredError*>NULL, search, last_cell)
        for i in range(self.n_classes):
            class_totals[i] = search.histogram[i * self.n_cells + last_cell].sum
            squares += <int128>class_totals[i] * class_totals[i]
        search.unsplit_score = to_double(squares) / search.total.weight
        # A side can have lost under 1 a row when its weights were truncated.
        search.min_weight = <int64_t>ceil(min(self.min_weight_leaf, node.weight) * node.weight_scale)
        search.min_weight -= 0 if self.is_plain else node.count

    cdef void merge_searches(self) noexcept nogil:
        cdef Py_ssize_t side, panel
        cdef Search* search
        for side in range(self.n_siblings):
            for panel in range(self.n_panels):
                search = self.searches + side * self.n_panels + panel
                if is_better(&search.best, &self.siblings[side].search.best):
                    self.siblings[side].search.best = search.best

    cdef bint finish_search(self, Py_ssize_t side) noexcept nogil:
        """Draw more columns until one can be split. Return whether the split reaches `min_impurity_decrease`."""
        cdef Node* node = self.siblings + side
        cdef Search* search = &node.search
        cdef Py_ssize_t index = self.max_features, feature
        while search.best.feature < 0 and index < self.n_features:
            feature, index = feature_at_index(search.seed, index, self.n_features), index + 1
            self.search_column(search, side, feature, False)
            self.search_column(search, side, feature, True)
        if search.best.feature < 0:
            return False
        if self.n_classes:
            node.decrease = (search.best.score - search.unsplit_score) / node.weight_scale
        else:
            node.decrease = search.best.score / search.total.weight / node.y_scale * node.weight_scale / node.y_scale
        node.decrease = max(node.decrease, 0.0) / self.nodes.weight
        return node.decrease * (1 + 8 * DBL_EPSILON) >= self.min_impurity_decrease

    cdef void search_column(self, Search* search, Py_ssize_t side, Py_ssize_t feature, bint is_inside) noexcept nogil:
        cdef const Column* column = self.columns + feature
        cdef int32_t* open_bins = self.open_bins + side * self.n_cells + column.first_cell
        cdef int64_t* sums = self.class_sums + feature // PANEL_COLUMNS * self.n_classes
        if self.n_classes:
            search_bins(<Gini*>NULL, search, feature, column, open_bins, sums, is_inside)
        elif self.is_plain:
            search_bins(<PlainSquaredError*>NULL, search, feature, column, open_bins, sums, is_inside)
        else:
            search_bins(<SquaredError*>NULL, search, feature, column, open_bins, sums, is_inside)

    cdef void search_panels(self, Py_ssize_t first, Py_ssize_t stop, bint is_inside) noexcept nogil:
        cdef Py_ssize_t side, panel, feature
        cdef Search search
        for side in range(self.n_siblings):
            search = self.siblings[side].search
            for panel in range(first, stop):
                for feature in range(panel * PANEL_COLUMNS, min((panel + 1) * PANEL_COLUMNS, self.n_features)):
                    if self.is_drawn[side * self.n_features + feature]:
                        self.search_column(&search, side, feature, is_inside)
                self.searches[side * self.n_panels + panel].best = search.best

    # Steps

    cdef int run(self, Step step, Py_ssize_t count, Py_ssize_t cost) except -1 nogil:
        if cost < MIN_SHARED_COST:
            step(self, 0, count)
        else:
            self.step = step
            with gil:
                self.share(self._run_range, count)
        return 0

    def _run_range(self, Py_ssize_t first, Py_ssize_t stop):
        with nogil:
            self.step(self, first, stop)

    cdef void list_rows(self, Py_ssize_t first, Py_ssize_t stop) noexcept nogil:
        """Give the root the rows of positive weight, by chunk."""
        cdef Py_ssize_t chunk, row, has_weight
        cdef Rows span
        for chunk in range(first, stop):
            span = Rows(self.rows + chunk * CHUNK_ROWS, 0)
            for row in range(chunk * CHUNK_ROWS, min((chunk + 1) * CHUNK_ROWS, self.n_rows)):
                has_weight = self.weights == NULL or self.weights[row] > 0
                span.rows[span.count], self.node_of[row] = row, has_weight - 1
                span.count += has_weight
            self.nodes.spans[chunk] = span
            self.sum_rows(0, chunk)

    cdef void partition_rows(self, Py_ssize_t first, Py_ssize_t stop) noexcept nogil:
        """Send the parent's rows to the siblings, by chunk."""
        cdef const Search* search = &self.parent.search
        cdef const Column* column = self.columns + search.best.feature
        cdef Py_ssize_t first_right = column.first_cell + search.best.bin + (search.best.rank == WHOLE_BIN)
        cdef Py_ssize_t chunk, n_left
        cdef Rows span
        first_right -= self.first_cell(search.best.feature // PANEL_COLUMNS)
        for chunk in range(first, stop):
            span = self.parent.spans[chunk]
            n_left = partition(span, column.codes, 2 * first_right, self.node_of, self.parent.left,
                               self.buffer + first * CHUNK_ROWS)
            self.siblings[0].spans[chunk] = Rows(span.rows, n_left)
            self.siblings[1].spans[chunk] = Rows(span.rows + n_left, span.count - n_left)
            self.sum_rows(0, chunk)
            self.sum_rows(1, chunk)

    cdef void sum_rows_again(self, Py_ssize_t first, Py_ssize_t stop) noexcept nogil:
        cdef Py_ssize_t chunk
        for chunk in range(first, stop):
            self.sum_rows(self.node - self.siblings, chunk)

    cdef void sum_rows(self, Py_ssize_t side, Py_ssize_t chunk) noexcept nogil:
        """Write the class weights or the moments of a sibling's rows in one chunk."""
        cdef Rows span = self.siblings[side].spans[chunk]
        cdef Py_ssize_t index = side * self.n_chunks + chunk, i
        cdef double* sums = self.class_weights + index * self.n_classes
        if not self.n_classes:
            self.moments[index] = sum_moments(span, self.y, self.weights, self.siblings[side].value[0])
            return
        memset(sums, 0, self.n_classes * sizeof(double))
        for i in range(span.count):
            sums[self.classes[span.rows[i]]] += self.weights[span.rows[i]] if self.weights else 1.0

    cdef void quantize_rows(self, Py_ssize_t first, Py_ssize_t stop) noexcept nogil:
        """Write the pairs of the node's rows in its scales, by chunk. No weight is rounded to 0."""
        cdef double weight_scale = self.node.weight_scale, y_scale = self.node.y_scale, centre = self.node.centre
        cdef const double* weights = self.weights
        cdef const double* y = self.y
        cdef Pair* pairs = self.pairs
        cdef Pair* weight_pairs = pairs if self.n_classes else NULL if self.is_plain else pairs + self.n_rows
        cdef Py_ssize_t chunk, i, row
        cdef double weight
        cdef Rows span
        for chunk in range(first, stop):
            span = self.node.spans[chunk]
            for i in range(span.count):
                row = span.rows[i]
                weight = weights[row] if weights else 1.0
                if weight_pairs:
                    weight_pairs[row] = Pair(max(<int64_t>(weight * weight_scale), 1), 1)
                if y:
                    pairs[row] = make_pair(<int64_t>(weight * (y[row] - centre) * y_scale),
                                           1 if weight_pairs else <int64_t>weight)

    cdef void fill_parts(self, Py_ssize_t first, Py_ssize_t stop) noexcept nogil:
        """Sum the node's rows into the parts of its histogram, by part and then by panel."""
        cdef Py_ssize_t task, part, panel, start, n_columns, plane, chunk
        cdef Pair* cells
        for task in range(first, stop):
            part, panel = task // self.n_panels, task % self.n_panels
            start, n_columns = self.first_cell(panel), min(self.n_features - panel * PANEL_COLUMNS, PANEL_COLUMNS)
            cells = self.part_of_histogram(part) + start
            for plane in range(self.n_planes):
                memset(cells + plane * self.n_cells, 0, (self.first_cell(panel + 1) - start) * sizeof(Pair))
            for chunk in range(part * self.n_chunks // self.n_parts, (part + 1) * self.n_chunks // self.n_parts):
                for plane in range(1 if self.n_classes else self.n_planes):
                    fill_panel(self.node.spans[chunk], self.columns[panel * PANEL_COLUMNS].codes, n_columns,
                               self.pairs + plane * self.n_rows, self.classes, self.n_cells,
                               cells + plane * self.n_cells)

    cdef void finish_histogram(self, Py_ssize_t first, Py_ssize_t stop) noexcept nogil:
        """Add up the parts of the node's histogram, make it cumulative and subtract it from the parent's, by panel."""
        cdef Py_ssize_t count = self.first_cell(stop) - self.first_cell(first), plane, part, feature, start
        cdef Pair* cells = self.part_of_histogram(0)
        for plane in range(self.n_planes):
            start = plane * self.n_cells + self.first_cell(first)
            for part in range(1, self.n_parts):
                add_cells(cells + start, self.part_of_histogram(part) + start, count, 1)
            for feature in range(first * PANEL_COLUMNS, min(stop * PANEL_COLUMNS, self.n_features)):
                accumulate(cells + plane * self.n_cells + self.columns[feature].first_cell,
                           self.columns[feature].n_bins + 1)
            if self.subtracted != NULL:
                add_cells(<Pair*>self.subtracted.search.histogram + start, cells + start, count, -1)

    cdef void search_boundaries(self, Py_ssize_t first, Py_ssize_t stop) noexcept nogil:
        self.search_panels(first, stop, False)

    cdef void search_open_bins(self, Py_ssize_t first, Py_ssize_t stop) noexcept nogil:
        self.search_panels(first, stop, True)


cdef void fill_panel(Rows span, const uint16_t* codes, Py_ssize_t n_columns, const Pair* pairs, const int32_t* planes,
                     Py_ssize_t n_cells, Pair* cells) noexcept nogil:
    """Call `add_to_cells`, with a loop of its own for a full panel."""
    if n_columns == PANEL_COLUMNS:
        add_to_cells(span, codes, PANEL_COLUMNS, pairs, planes, n_cells, cells)
    else:
        add_to_cells(span, codes, n_columns, pairs, planes, n_cells, cells)


cdef void search_bins(Criterion* tag, Search* result, Py_ssize_t feature, const Column* column, int32_t* open_bins,
                      int64_t* class_sums, bint is_inside) noexcept nogil:
    """Search a column between its bins, or inside those which that search left open."""
    cdef Search search = result[0]  # in a local copy, the compiler can see that no store changes it
    if not is_inside:
        search_between_bins(tag, &search, feature, column, open_bins, class_sums)
    while is_inside and open_bins[0]:
        search_inside_bin(tag, &search, feature, column, open_bins[0], class_sums)
        open_bins += 1
    result.best = search.best
