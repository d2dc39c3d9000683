"""Grows a tree on gradients, always splitting the leaf that gains most."""

cimport cython
from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_FromStringAndSize
from cpython.mem cimport PyMem_Free, PyMem_Realloc
from cpython.pycapsule cimport PyCapsule_GetPointer
from libc.math cimport INFINITY, NAN, ceil, ldexp
from libc.stdint cimport int8_t, int32_t, int64_t, uint8_t
from libc.string cimport memset

from ..common.scratch cimport Scratch
from ..common.team cimport Team
from .binning cimport N_CODES, BinnedTable, Column
from .features cimport BitGenerator, FeatureRules, allow_features, draw_features
from .gradients cimport Gradients, min_leaf_hessian
from .histogram cimport PADDING, Histogram, minus
from .line_search cimport Residual, residual_quantile, restore_monotonicity
from .losses cimport LossKind
from .node cimport Node
from .partition cimport Leaf, Partition, Rows
from .search cimport Request, Search
from .splitting cimport Criterion, Parent, Split, has_code, value_of

cdef double MAX_L2 = 1e100  # in fixed point: it keeps scores finite, and already makes every value negligible
# Where all rows have one value, a score is the square of six roundings: under (6 * 2^-53)^2 G^2 A B / (A + B)^2.
cdef double SCORE_ERROR = 2.0 ** -100

cdef enum:
    MAX_SLOTS = 1024
    MIN_SLOT_BYTES = 1 << 27  # for all of them, or as much as the codes take if that is more


cdef packed struct Record:  # NODE of ensemble/_hist_boosting/_trees.py
    double value
    double threshold
    double gain
    int32_t left
    int32_t right
    int32_t feature
    int32_t count
    uint8_t last_left_bin
    uint8_t missing_goes_left


cdef struct Slot:
    Histogram histogram
    Py_ssize_t owner  # a node, or -1


cdef void* resized(void* memory, Py_ssize_t n_bytes) except NULL:
    memory = PyMem_Realloc(memory, n_bytes)
    if memory == NULL:
        raise MemoryError
    return memory


cdef void line_search_task(void* context, Py_ssize_t index, Py_ssize_t worker) noexcept nogil:
    (<Grower>context).search_line(index)


@cython.final
cdef class Grower:
    """Grows one tree after another on a table, and adds each to the predictions of the training and validation rows.

    `parameters` is a `GrowthParameters` of ensemble/_hist_boosting/_grower.py.
    """

    cdef Team team
    cdef BinnedTable table
    cdef Gradients gradients
    cdef Partition training, validation
    cdef Search search
    cdef Scratch scratch
    cdef object parameters
    cdef Py_ssize_t max_leaves, max_depth
    cdef double l2, learning_rate
    cdef Criterion criterion
    cdef FeatureRules rules
    cdef uint8_t* masks  # the allowed features, and the candidates of each child

    cdef Node* nodes
    cdef int32_t* heap  # the leaves that have a split, by falling gain
    cdef Leaf* leaves
    cdef Py_ssize_t n_nodes, capacity, heap_size

    cdef Slot* slots
    cdef Py_ssize_t n_slots, max_slots

    def __cinit__(self, BinnedTable table not None, Gradients gradients not None, Partition training not None,
                  Partition validation, parameters):
        cdef const int8_t[::1] directions = parameters.directions
        cdef const uint8_t[:, ::1] groups = parameters.interaction_groups
        cdef Py_ssize_t n_features = table.n_features
        self.team, self.table, self.gradients, self.parameters = gradients.team, table, gradients, parameters
        self.training, self.validation = training, validation
        self.search, self.scratch = Search(table, gradients), Scratch()
        if (
            gradients.pairs == NULL
            or not table.n_rows == gradients.objective.n_rows == training.n_rows
            or not self.suits(training)
            or not (validation is None or self.suits(validation))
            or not (directions is None or directions.shape[0] == n_features)
            or not (groups is None or groups.shape[1] == n_features)
            or not 0 < parameters.max_features <= 1
        ):
            raise ValueError("The arguments of the grower do not fit each other.")
        self.max_leaves, self.max_depth = parameters.max_leaf_nodes, parameters.max_depth
        self.l2, self.learning_rate = parameters.l2_regularization, parameters.learning_rate
        self.criterion.min_count = parameters.min_samples_leaf
        if directions is not None:
            self.criterion.directions = &directions[0]
        self.rules = FeatureRules(n_features, parameters.max_features_per_path, 0, NULL, parameters.max_features,
                                  <BitGenerator*>PyCapsule_GetPointer(parameters.random.capsule, "BitGenerator"))
        if groups is not None:
            self.rules.n_groups, self.rules.groups = groups.shape[0], &groups[0, 0]
        self.masks = <uint8_t*>self.scratch.take(3 * n_features)
        # At most half of the leaves can still be split when they exist, so the others' histograms can be taken.
        cdef Py_ssize_t affordable = max(MIN_SLOT_BYTES, table.n_rows * n_features) // (20 * table.total_codes)
        self.max_slots = max(min(self.max_leaves // 2 + 2, affordable, MAX_SLOTS), 3)
        self.slots = <Slot*>self.scratch.take(self.max_slots * sizeof(Slot))

    def __dealloc__(self):
        PyMem_Free(self.nodes)
        PyMem_Free(self.heap)
        PyMem_Free(self.leaves)

    cdef bint suits(self, Partition rows):
        return rows.codes.shape[0] == self.table.n_features and rows.raw.shape[0] == self.gradients.objective.n_outputs

    def grow(self, Py_ssize_t output):
        """Grow a tree on the latest derivatives. Return its records, and the bits of each categorical split."""
        cdef Py_ssize_t parent
        if not 0 <= output < self.gradients.objective.n_outputs:
            raise ValueError("The loss has no such output.")
        with nogil:
            self.gradients.fix(output)
            self.make_root()
            while self.heap_size and self.n_nodes < 2 * self.max_leaves - 1:
                parent = self.pop_best()
                self.split(parent)
                self.search_children(parent)
            self.set_values()
            self.add_values(self.training, 0, output)
            if self.validation is not None:
                self.add_values(self.validation, 1, output)
        return self.records()

    cdef int make_root(self) except -1 nogil:
        cdef Py_ssize_t slot
        self.criterion.unit_hessian = ldexp(1, self.gradients.hessian_exponent)
        self.criterion.l2 = min(self.l2 * self.criterion.unit_hessian, MAX_L2)
        self.criterion.min_hessian = <int64_t>ceil(min(min_leaf_hessian() * self.criterion.unit_hessian, ldexp(1, 62)))
        self.n_nodes = self.heap_size = 0
        for slot in range(self.n_slots):
            self.slots[slot].owner = -1
        self.add_node(-1, Parent(self.gradients.total, -INFINITY, INFINITY))
        self.nodes.rows[0] = Rows(self.training.lists, self.training.n_rows)
        if self.validation is not None:
            self.nodes.rows[1] = Rows(self.validation.lists, self.validation.n_rows)
        cdef Request request
        if self.can_split(self.nodes):
            allow_features(&self.rules, self.nodes, -1, self.masks)
            self.prepare_search(0, 1, &request)
            self.search.run(&self.criterion, self.masks, self.nodes.rows[0], &request, 1)
            self.queue(0)
        return 0

    cdef int add_node(self, Py_ssize_t parent, Parent totals) except -1 nogil:
        """Append a leaf, which may move the others. The root's value is 0, as in scikit-learn."""
        if self.n_nodes == self.capacity:
            with gil:
                self.nodes = <Node*>resized(self.nodes, 2 * (self.n_nodes + 32) * sizeof(Node))
                self.heap = <int32_t*>resized(self.heap, 2 * (self.n_nodes + 32) * sizeof(int32_t))
                self.leaves = <Leaf*>resized(self.leaves, 2 * (self.n_nodes + 32) * sizeof(Leaf))
                self.capacity = 2 * (self.n_nodes + 32)
        cdef Node* node = <Node*>memset(self.nodes + self.n_nodes, 0, sizeof(Node))
        node.totals, node.parent, node.left, node.slot, node.split.feature = totals, parent, -1, -1, -1
        if parent >= 0:
            node.depth, node.value = self.nodes[parent].depth + 1, value_of(&totals, &self.criterion)
        self.n_nodes += 1
        return 0

    cdef int split(self, Py_ssize_t index) except -1 nogil:
        """Give a leaf the two children of its best split."""
        cdef Split split = self.nodes[index].split
        cdef Parent totals = self.nodes[index].totals
        self.nodes[index].left = self.n_nodes
        self.add_node(index, Parent(split.left, totals.lower, totals.upper))
        self.add_node(index, Parent(minus(totals.sums, split.left), totals.lower, totals.upper))
        cdef Node* parent = self.nodes + index
        cdef Node* children = self.nodes + parent.left
        cdef int direction = 0 if self.criterion.directions == NULL else self.criterion.directions[split.feature]
        if direction:
            children[direction < 0].totals.upper = (children[0].value + children[1].value) / 2
            children[direction > 0].totals.lower = children[direction < 0].totals.upper

        cdef const Column* column = self.table.columns + split.feature
        cdef uint8_t goes_left[N_CODES]
        cdef Py_ssize_t code
        memset(goes_left, False, N_CODES)
        if column.is_categorical:
            for code in range(column.n_bins):
                goes_left[code] = has_code(&split, code)
        else:
            memset(goes_left, True, split.last_left_bin + 1)
        goes_left[column.n_bins] = split.missing_goes_left
        self.training.split(parent.rows[0], split.feature, goes_left, &children[0].rows[0], &children[1].rows[0])
        if parent.rows[1].count:
            self.validation.split(parent.rows[1], split.feature, goes_left, &children[0].rows[1], &children[1].rows[1])
        return 0

    cdef int search_children(self, Py_ssize_t parent) except -1 nogil:
        """Sum the smaller child's rows. The larger has what remains of their parent's histogram, if that was kept."""
        cdef Py_ssize_t left = self.nodes[parent].left, slot = self.nodes[parent].slot, side
        cdef Py_ssize_t smaller = self.nodes[left + 1].rows[0].count < self.nodes[left].rows[0].count
        cdef Py_ssize_t larger = left + 1 - smaller
        cdef Request requests[2]
        self.release(parent)
        if self.n_nodes >= 2 * self.max_leaves - 1 or not self.can_split(self.nodes + larger):
            return 0
        if slot >= 0:
            self.slots[slot].owner, self.nodes[larger].slot = larger, slot
        allow_features(&self.rules, self.nodes, parent, self.masks)
        for side in range(2):
            self.prepare_search(left + side, 1 + side, requests + (side != smaller))
        self.search.run(&self.criterion, self.masks, self.nodes[left + smaller].rows[0], requests, 1 + (slot >= 0))
        if slot < 0:
            self.search.run(&self.criterion, self.masks, self.nodes[larger].rows[0], requests + 1, 1)
        for side in range(2):
            self.queue(left + side)
        return 0

    cdef inline bint can_split(self, const Node* node) noexcept nogil:
        return node.depth < self.max_depth and node.totals.sums.count >= 2 * self.criterion.min_count

    cdef int prepare_search(self, Py_ssize_t index, Py_ssize_t mask, Request* request) except -1 nogil:
        """Fill the request for a new leaf, whose split must beat the score of keeping its present value."""
        cdef Node* node = self.nodes + index
        cdef double gradient = node.totals.sums.gradient, l2 = self.criterion.l2, share
        if self.criterion.directions != NULL:
            node.split.score = -gradient * node.value
        else:
            share = l2 / (node.totals.sums.hessian + l2) + SCORE_ERROR
            node.split.score = gradient * gradient * (share if index else -1.0)
        if node.slot < 0:
            self.acquire(index)
        request[0] = Request(self.slots[node.slot].histogram, node.totals, NULL, &node.split)
        if self.can_split(node):
            request.is_candidate = draw_features(&self.rules, self.masks, self.masks + mask * self.rules.n_features)
        return 0

    cdef void queue(self, Py_ssize_t index) noexcept nogil:
        """Put a leaf that has been searched on the heap, if it has a split."""
        cdef Node* node = self.nodes + index
        if node.split.feature < 0:
            self.release(index)
            return
        cdef double gradient = node.totals.sums.gradient, hessian = node.totals.sums.hessian, l2 = self.criterion.l2
        if self.criterion.directions != NULL:
            node.gain = node.split.score + gradient * value_of(&node.totals, &self.criterion)
        else:
            node.gain = (node.split.score - gradient * gradient * (l2 / (hessian + l2))) / (hessian + 2 * l2)
        cdef Py_ssize_t at = self.heap_size
        self.heap_size += 1
        while at and self.precedes(index, self.heap[(at - 1) // 2]):
            self.heap[at] = self.heap[(at - 1) // 2]
            at = (at - 1) // 2
        self.heap[at] = index

    cdef Py_ssize_t pop_best(self) noexcept nogil:
        self.heap_size -= 1
        cdef Py_ssize_t best = self.heap[0], last = self.heap[self.heap_size], at = 0, child = 1
        while child < self.heap_size:
            child += child + 1 < self.heap_size and self.precedes(self.heap[child + 1], self.heap[child])
            if self.precedes(last, self.heap[child]):
                break
            self.heap[at] = self.heap[child]
            at, child = child, 2 * child + 1
        self.heap[at] = last
        return best

    cdef inline bint precedes(self, Py_ssize_t a, Py_ssize_t b) noexcept nogil:
        return self.nodes[a].gain > self.nodes[b].gain or (self.nodes[a].gain == self.nodes[b].gain and a < b)

    cdef int acquire(self, Py_ssize_t index) except -1 nogil:
        """Give a new leaf a free histogram, or a new one, or that of the older leaf that will be split last."""
        cdef Py_ssize_t slot = 0, size = self.table.total_codes + PADDING, other, owner
        cdef int64_t* memory
        while slot < self.n_slots and self.slots[slot].owner >= 0:
            slot += 1
        if slot == self.max_slots:
            slot = -1
            for other in range(self.n_slots):
                owner = self.slots[other].owner
                if owner < self.n_nodes - 2 and (slot < 0 or self.precedes(self.slots[slot].owner, owner)):
                    slot = other
            self.release(self.slots[slot].owner)
        elif slot == self.n_slots:
            with gil:
                memory = <int64_t*>self.scratch.take(20 * size)
            self.slots[slot].histogram = Histogram(memory, memory + size, <int32_t*>(memory + 2 * size))
            self.n_slots += 1
        self.slots[slot].owner, self.nodes[index].slot = index, slot
        return 0

    cdef void release(self, Py_ssize_t index) noexcept nogil:
        if self.nodes[index].slot >= 0:
            self.slots[self.nodes[index].slot].owner = -1
            self.nodes[index].slot = -1

    cdef int set_values(self) except -1 nogil:
        """Turn the values from fixed point into steps of the raw prediction."""
        cdef int exponent = self.gradients.hessian_exponent - self.gradients.gradient_exponent
        cdef LossKind kind = self.gradients.objective.kind
        cdef Py_ssize_t i
        for i in range(self.n_nodes):
            self.nodes[i].value = ldexp(self.nodes[i].value, exponent)
        if kind == LossKind.ABSOLUTE_ERROR or kind == LossKind.PINBALL:
            self.team.run(line_search_task, <void*>self, self.n_nodes, 15.0 * self.table.n_rows)
            if self.criterion.directions != NULL:
                restore_monotonicity(self.nodes, self.n_nodes, self.criterion.directions)
        for i in range(self.n_nodes):
            if self.nodes[i].left < 0:
                self.nodes[i].value *= self.learning_rate
        return 0

    cdef void search_line(self, Py_ssize_t index) noexcept nogil:
        """Replace a leaf's value by a quantile. The pairs are no longer needed, so its range of them is free."""
        cdef Node* node = self.nodes + index
        cdef Py_ssize_t start = (node.rows[0].rows - self.training.lists) % self.training.n_rows
        if node.left < 0:
            node.value = residual_quantile(&self.gradients.objective, node.rows[0],
                                           <Residual*>self.gradients.pairs + start)

    cdef int add_values(self, Partition partition, Py_ssize_t which, Py_ssize_t output) except -1 nogil:
        cdef Py_ssize_t n_leaves = 0, i
        for i in range(self.n_nodes):
            if self.nodes[i].left < 0:
                self.leaves[n_leaves] = Leaf(self.nodes[i].rows[which], self.nodes[i].value)
                n_leaves += 1
        return partition.add_values(self.leaves, n_leaves, output)

    cdef tuple records(self):
        cdef bytes result = PyBytes_FromStringAndSize(NULL, self.n_nodes * sizeof(Record))
        cdef Record* records = <Record*>PyBytes_AS_STRING(result)
        cdef int exponent = self.gradients.hessian_exponent - 2 * self.gradients.gradient_exponent
        cdef list bitsets = []
        cdef const Node* node
        cdef double threshold
        cdef Py_ssize_t i
        for i in range(self.n_nodes):
            node = self.nodes + i
            if node.left < 0:
                records[i] = Record(node.value, 0, 0, -1, -1, -1, node.totals.sums.count, 0, False)
                continue
            threshold = self.table.edges[node.split.feature, node.split.last_left_bin]
            if self.table.columns[node.split.feature].is_categorical:
                threshold = NAN
                bitsets.append((<const char*>node.split.left_codes)[:sizeof(node.split.left_codes)])
            records[i] = Record(node.value, threshold, ldexp(max(node.gain, 0.0), exponent), node.left, node.left + 1,
                                node.split.feature, node.totals.sums.count, node.split.last_left_bin,
                                node.split.missing_goes_left)
        return result, b"".join(bitsets)
