"""Grows a tree: applies splits, and records each node as it is made."""

from mmap import MAP_PRIVATE, mmap

cimport cython
from cpython.bytearray cimport PyByteArray_FromStringAndSize
from libc.float cimport DBL_EPSILON
from libc.math cimport INFINITY, NAN
from libc.stdint cimport int32_t, int64_t, uint64_t

from ..common.checkpoint cimport Checkpoint, count_work
from ..common.dense cimport Dense
from ..common.scratch cimport Scratch
from ..common.simd cimport prefetch
from ..subtrees.grower cimport SubtreeGrower
from .columns cimport MISSING, Columns, EntryRange, count_present, midpoint, position_of, rank_of, value_at
from .node cimport DESCENDING, Node, mix64, no_split, propagate_bounds, update_best_split
from .nonzeros cimport expected_nonzeros
from .records cimport CategoryRecord, NodeKey, NodeRecord, SplitRecord, key_of
from .splitter cimport SplitContext, Splitter
from .targets cimport NodeSummary, Targets
from .vectors cimport Cut

cdef enum:
    FIRST_PAGE_BYTES = 1 << 16
    PAGE_BYTES = 1 << 18
    MAX_STACK_SIZE = 64  # the smaller child goes first, so each stacked node has at least twice the rows of the next


@cython.final
cdef class NodeBuffer:
    """An append-only list of fixed-size records, stored in pages so that growth never copies.

    For a lone tree, pages after the first come from `mmap`. The heap would not return them to the system when they are
    freed, which costs 100 bytes per row of a full regression tree. In an ensemble, the next tree reuses them.
    """

    cdef list pages
    cdef char* next_record
    cdef Py_ssize_t size, n_free, capacity
    cdef bint uses_heap

    def __init__(self, Py_ssize_t size, bint uses_heap):
        self.pages, self.size, self.uses_heap = [], size, uses_heap

    def __len__(self):
        return self.capacity - self.n_free

    cdef int add_page(self) except -1:
        cdef Py_ssize_t count = (PAGE_BYTES if self.pages else FIRST_PAGE_BYTES) // self.size + 1
        try:
            if self.uses_heap or not self.pages:
                page = PyByteArray_FromStringAndSize(NULL, count * self.size)
            else:
                page = mmap(-1, count * self.size, MAP_PRIVATE)
        except OSError as error:
            raise MemoryError(f"No memory is left for the tree's nodes: {error}") from None
        cdef unsigned char[::1] view = page
        self.pages.append(memoryview(page))
        self.next_record, self.n_free, self.capacity = <char*>&view[0], count, self.capacity + count
        return 0

    cdef inline void* append(self) except NULL nogil:
        if self.n_free == 0:
            with gil:
                self.add_page()
        self.n_free -= 1
        self.next_record += self.size
        return self.next_record - self.size

    def take_pages(self):
        """Return the filled part of each page, and leave the buffer empty."""
        pages, self.pages = self.pages, []
        if self.n_free:
            last = pages.pop()
            pages.append(last[:len(last) - self.n_free * self.size])
        self.n_free = self.capacity = 0
        return pages


@cython.final
cdef class SplitCandidate:
    """A node whose best split has been found but not yet applied."""

    cdef Node node
    cdef readonly Py_ssize_t size  # the entries that a split of it handles, as a measure of work


cdef struct QueuedNode:
    double impurity_decrease
    Py_ssize_t number  # in order of arrival; the earlier node wins a tie
    Node node


cdef inline bint precedes(const QueuedNode* first, const QueuedNode* second) noexcept nogil:
    if first.impurity_decrease != second.impurity_decrease:
        return first.impurity_decrease > second.impurity_decrease
    return first.number < second.number


@cython.final
cdef class Frontier:
    """The leaves that best-first growth may split next, in a binary heap.

    `split_keys` has a row for each split that is allowed, and receives the keys of the nodes that are taken out.
    """

    cdef Scratch scratch
    cdef QueuedNode* heap
    cdef Py_ssize_t size, n_queued
    cdef int32_t[:, ::1] split_keys
    cdef readonly Py_ssize_t n_splits

    def __init__(self, split_keys):
        self.split_keys, self.scratch = split_keys, Scratch()
        self.heap = <QueuedNode*>self.scratch.take((len(split_keys) + 1) * sizeof(QueuedNode))

    cdef void push(self, const Node* node, double impurity_decrease) noexcept nogil:
        cdef QueuedNode queued = QueuedNode(impurity_decrease, self.n_queued, node[0])
        cdef Py_ssize_t at = self.size
        while at and precedes(&queued, self.heap + (at - 1) // 2):
            self.heap[at] = self.heap[(at - 1) // 2]
            at = (at - 1) // 2
        self.heap[at], self.size, self.n_queued = queued, self.size + 1, self.n_queued + 1

    cdef bint pop(self, Node* node) noexcept nogil:
        """Take out the best leaf, to be split. Return False if there is none, or no further split is allowed."""
        if self.size == 0 or self.n_splits == self.split_keys.shape[0]:
            return False
        node[0] = self.heap[0].node
        (<NodeKey*>&self.split_keys[self.n_splits, 0])[0] = key_of(node)
        self.size, self.n_splits = self.size - 1, self.n_splits + 1
        cdef Py_ssize_t at = 0, child
        while 2 * at + 1 < self.size:
            child = 2 * at + 1
            child += child + 1 < self.size and precedes(self.heap + child + 1, self.heap + child)
            if precedes(self.heap + self.size, self.heap + child):
                break
            self.heap[at], at = self.heap[child], child
        self.heap[at] = self.heap[self.size]
        return True


@cython.final
cdef class Siblings:
    """The two children of a node, or the root alone, while their columns are searched."""

    cdef Node parent
    cdef Node nodes[2]
    cdef bint is_root
    cdef Scratch scratch
    cdef int64_t* sums

    def __init__(self, SplitContext context not None):
        self.scratch = Scratch()
        self.sums = <int64_t*>self.scratch.take(6 * context.targets.rows.n_slots * sizeof(int64_t))

    cdef inline bint is_splittable(self) noexcept nogil:
        return self.nodes[0].is_splittable or self.nodes[1].is_splittable


@cython.final
cdef class Grower:
    """One thread's builder of a tree, with the records of the nodes that it made.

    `checkpoint` is called at intervals, and may raise to stop the growth.
    """

    cdef SplitContext context
    cdef Columns columns
    cdef Targets targets
    cdef Splitter splitter
    cdef SubtreeGrower small  # None unless it suits the tree
    cdef object callback
    cdef Checkpoint checkpoint
    cdef Py_ssize_t row_below, row_above  # the rows of X on each side of the latest dense threshold
    cdef readonly NodeBuffer nodes, splits, categories
    cdef readonly Py_ssize_t max_depth

    def __init__(self, SplitContext context not None, checkpoint, bint is_in_ensemble):
        self.context, self.columns, self.targets = context, context.columns, context.targets
        self.splitter, self.callback = Splitter(context), checkpoint
        self.checkpoint.callback, self.splitter.scan.checkpoint = <void*>checkpoint, &self.checkpoint
        self.nodes = NodeBuffer(sizeof(NodeRecord) + self.targets.n_values * sizeof(double), is_in_ensemble)
        self.splits = NodeBuffer(sizeof(SplitRecord), is_in_ensemble)
        self.categories = NodeBuffer(sizeof(CategoryRecord), is_in_ensemble)
        self.small = SubtreeGrower(context) if SubtreeGrower.suits_tree(context) else None

    def make_root(self, uint64_t seed):
        """Record the root, and return it ready for `search`."""
        cdef Siblings root = Siblings(self.context)
        root.is_root, root.parent.count, root.parent.depth, root.parent.seed = True, self.targets.rows.n_rows, -1, seed
        root.parent.n_left_steps = -1
        if self.columns.is_sparse and not self.columns.is_shared:
            root.parent.n_entries = self.columns.entries.shape[1]
        root.parent.bounded.lower, root.parent.bounded.upper = -INFINITY, INFINITY
        with nogil:
            self.add_child(root, 0, 0, root.parent.count)
        return root

    def split_node(self, SplitCandidate candidate not None):
        """Apply a candidate's split to the targets, and return its children ready for `search`."""
        cdef Siblings siblings = Siblings(self.context)
        siblings.parent = candidate.node
        self.splitter.reserve(&candidate.node)
        with nogil:
            self.apply_split(siblings)
        return siblings

    def search(self, Siblings siblings not None, Py_ssize_t first_task, Py_ssize_t stop_task):
        """Do a range of the context's `n_tasks`. Threads may take different ranges of the same siblings."""
        cdef Node[2] nodes = siblings.nodes
        cdef int side
        self.splitter.reserve(&siblings.parent)
        with nogil:
            self.search_features(siblings, nodes, first_task, stop_task)
        for side in range(2):
            update_best_split(&siblings.nodes[side], &nodes[side].split)
            siblings.nodes[side].constant_features |= nodes[side].constant_features
            siblings.nodes[side].first_entry = nodes[side].first_entry
            siblings.nodes[side].n_entries = nodes[side].n_entries

    def candidates(self, Siblings siblings not None):
        """Return those of the siblings that should be split, once all their features have been searched."""
        return [self.make_candidate(&siblings.nodes[side]) for side in range(2)
                if self.is_candidate(&siblings.nodes[side])]

    def grow_subtree(self, SplitCandidate candidate not None):
        """Grow the whole subtree of a candidate, depth first."""
        cdef Siblings siblings = Siblings(self.context)
        cdef Node stack[MAX_STACK_SIZE]
        cdef Node* child
        cdef Py_ssize_t stack_size = 1, i
        stack[0] = candidate.node
        self.splitter.reserve(&candidate.node)
        with nogil:
            while stack_size:
                stack_size -= 1
                siblings.parent = stack[stack_size]
                self.apply_split(siblings)
                for i in range(2):
                    child = &siblings.nodes[i]
                    if child.is_splittable and self.small is not None and self.small.suits_node(child):
                        self.grow_small_subtree(child)
                self.search_features(siblings, siblings.nodes, 0, self.context.n_tasks)
                for i in range(2):
                    child = &siblings.nodes[i ^ (siblings.nodes[1].count > siblings.nodes[0].count)]
                    if self.is_candidate(child):
                        stack[stack_size] = child[0]
                        stack_size += 1

    def grow_best_first(self, Frontier frontier not None, list candidates, Py_ssize_t max_size):
        """Add candidates to the frontier, and keep splitting its best leaf.

        Return the first leaf in turn that is larger than `max_size`, for the caller to split, or None at the end.
        """
        cdef Siblings siblings = Siblings(self.context)
        cdef SplitCandidate candidate
        cdef bint is_large = False
        cdef int side
        for candidate in candidates:
            frontier.push(&candidate.node, self.targets.impurity_decrease(&candidate.node))
        with nogil:
            while frontier.pop(&siblings.parent):
                is_large = self.count_entries(&siblings.parent) > max_size
                if is_large:
                    break
                if max(siblings.parent.count, siblings.parent.n_entries) > self.splitter.capacity:
                    with gil:
                        self.splitter.reserve(&siblings.parent)
                self.apply_split(siblings)
                self.search_features(siblings, siblings.nodes, 0, self.context.n_tasks)
                for side in range(2):
                    if self.is_candidate(&siblings.nodes[side]):
                        frontier.push(&siblings.nodes[side], self.targets.impurity_decrease(&siblings.nodes[side]))
        return self.make_candidate(&siblings.parent) if is_large else None

    cdef int grow_small_subtree(self, Node* node) except -1 nogil:
        """Grow and record everything below a node that has not been searched, which then needs nothing more."""
        cdef NodeRecord* record
        cdef Py_ssize_t i
        self.small.grow(node, &self.checkpoint)
        for i in range(self.small.n_splits):
            (<SplitRecord*>self.splits.append())[0] = self.small.splits[i]
        for i in range(2 * self.small.n_splits):
            record = <NodeRecord*>self.nodes.append()
            record[0] = self.small.nodes[i]
            if self.targets.n_values:
                (<double*>(record + 1))[0] = self.small.means[i]
        node.is_splittable, self.max_depth = False, max(self.max_depth, self.small.max_depth)
        return 0

    cdef SplitCandidate make_candidate(self, const Node* node):
        cdef SplitCandidate candidate = SplitCandidate()
        candidate.node, candidate.size = node[0], self.count_entries(node)
        return candidate

    cdef inline Py_ssize_t count_entries(self, const Node* node) noexcept nogil:
        if self.columns.is_sparse and self.columns.is_shared:
            return node.count + <Py_ssize_t>expected_nonzeros(self.columns, node)
        return node.count * self.context.n_tasks + node.n_entries

    cdef inline bint is_candidate(self, const Node* node) noexcept nogil:
        """Return whether the node has a split that reaches `min_impurity_decrease`, to within rounding."""
        cdef double needed = self.context.min_impurity_decrease
        return (node.is_splittable and node.split.feature >= 0
                and (needed == 0 or self.targets.impurity_decrease(node) * (1 + 8 * DBL_EPSILON) >= needed))

    cdef int search_features(self, Siblings siblings, Node* nodes, Py_ssize_t first, Py_ssize_t stop) except -1 nogil:
        cdef Py_ssize_t cost = (siblings.parent.count + siblings.parent.n_entries) * self.targets.rows.n_outputs
        cdef const Node* parent = NULL if siblings.is_root else &siblings.parent
        cdef Py_ssize_t feature, side
        if self.columns.is_shared:
            for side in range(2):
                if nodes[side].is_splittable and self.columns.is_sparse:
                    self.splitter.search_shared_sparse(nodes + side)
                elif nodes[side].is_splittable:
                    self.splitter.search_draws(nodes + side, first, stop)
        elif siblings.is_splittable():
            for feature in range(first, stop):
                self.splitter.search(feature, parent, nodes)
                count_work(&self.checkpoint, cost + self.targets.rows.n_slots)
        return 0

    cdef int add_child(self, Siblings siblings, int side, Py_ssize_t start, Py_ssize_t count) except -1 nogil:
        """Set up and record one child, which starts as a copy of its parent."""
        cdef NodeRecord* record = <NodeRecord*>self.nodes.append()
        cdef Node* node = &siblings.nodes[side]
        node[0] = siblings.parent
        node.start, node.count, node.depth, node.seed = start, count, node.depth + 1, mix64(node.seed + 1 + side)
        node.totals = siblings.sums + 3 * side * self.targets.rows.n_slots
        node.terms = node.totals + self.targets.rows.n_slots
        node.means = <double*>(node.terms + self.targets.rows.n_slots)
        node.split, node.n_left_steps = no_split(), 0 if side else node.n_left_steps + 1
        self.context.chain_lengths[start], self.max_depth = node.n_left_steps + 1, max(self.max_depth, node.depth)
        cdef NodeSummary summary
        self.targets.summarise(node, &summary, <double*>(record + 1), &self.checkpoint)
        record[0] = NodeRecord(key_of(node), count, summary.weight, summary.impurity)
        node.is_splittable = (not summary.is_pure and node.depth < self.context.max_depth
                              and count >= max(self.context.min_samples_split, 2 * self.context.min_samples_leaf))
        return 0

    cdef int apply_split(self, Siblings siblings) except -1 nogil:
        """Record the parent's split, partition its targets and add its children. `search` partitions the columns."""
        cdef const Node* parent = &siblings.parent
        cdef SplitRecord* record = <SplitRecord*>self.splits.append()
        cdef int32_t* destinations = self.context.destinations
        cdef Py_ssize_t start = parent.start, stop = start + parent.count, n_left, position
        record[0] = SplitRecord(key_of(parent), parent.split.threshold, parent.split.feature, 0, False)
        # `destinations` first holds whether each row goes left, and then, if anything needs it, its new position.
        if self.columns.is_sparse:
            n_left = self.mark_sparse(parent, destinations, record)
        elif parent.split.order >= 0:
            n_left = self.mark_categories(parent, destinations, record)
        else:
            n_left = self.mark_dense(parent, destinations, record)
        record.right_start = start + n_left
        cdef bint is_partitioned = self.targets.partition_rows(parent, destinations, self.splitter.buffer)
        if not (is_partitioned and self.columns.is_shared):
            find_destinations(parent, n_left, destinations)
            self.columns.prepare_split(parent, destinations)
        if not is_partitioned:
            self.targets.apply_split(parent, destinations, n_left, self.splitter.buffer, &self.checkpoint)
        if self.context.positions != NULL:
            for position in range(start, stop):
                self.context.positions[self.targets.rows.row_indices[position]] = position
        self.add_child(siblings, 0, parent.start, n_left)
        self.add_child(siblings, 1, parent.start + n_left, parent.count - n_left)
        if not (self.columns.is_sparse or parent.split.order >= 0 or self.context.random_thresholds):
            record.threshold = self.columns.threshold_between(record.feature, self.row_below, self.row_above)
        if self.context.monotonic_cst is not None:
            propagate_bounds(&siblings.nodes[0].bounded, &siblings.nodes[1].bounded,
                             self.context.monotonic_cst[parent.split.feature])
        return 0

    cdef Py_ssize_t mark_dense(self, const Node* node, int32_t* goes_left, SplitRecord* record) noexcept nogil:
        """Mark the rows that a dense numeric split sends left, and return their number.

        A threshold that is not random needs two values of X, which are fetched while the split is applied.
        """
        cdef const int32_t* rows = self.targets.rows.row_indices + node.start
        cdef const Dense* X = &self.columns.X
        cdef Cut cut
        if self.context.random_thresholds:
            cut = self.splitter.gathered.mark_random(node, goes_left + node.start)
        else:
            if self.columns.is_shared and not self.columns.is_unranked:
                cut = self.splitter.gathered.mark_best(node, goes_left + node.start)
            else:
                cut = mark_sorted(node, self.splitter.sorted_entries(node.split.feature, node), goes_left)
            self.row_below, self.row_above = rows[cut.below], -1 if cut.above < 0 else rows[cut.above]
            prefetch(X.data + self.row_below * X.row_stride + node.split.feature * X.feature_stride)
            prefetch(X.data + max(self.row_above, 0) * X.row_stride + node.split.feature * X.feature_stride)
        record.missing_goes_left = node.split.order == DESCENDING if cut.has_missing else 2 * cut.n_left > node.count
        return cut.n_left

    cdef Py_ssize_t mark_sparse(self, const Node* node, int32_t* goes_left, SplitRecord* record) noexcept nogil:
        """Mark the rows that a sparse split sends left, complete its record, and return their number."""
        cdef EntryRange nonzero = self.splitter.nonzeros(node.split.feature, node)
        cdef bint descends = node.split.order == DESCENDING
        cdef Py_ssize_t n_below = nonzero.count - node.split.n_moved if descends else node.split.n_moved
        cdef bint touches_zero = n_below == self.splitter.count_negative(nonzero) and nonzero.count < node.count
        cdef Py_ssize_t n_left = mark_left(node, nonzero, goes_left)
        cdef double below, above
        if not self.context.random_thresholds:
            below = 0 if touches_zero and descends else self.columns.values[rank_of(nonzero.entries[n_below - 1])]
            above = 0 if touches_zero and not descends else self.columns.values[rank_of(nonzero.entries[n_below])]
            record.threshold = midpoint(below, above)
        record.missing_goes_left = 2 * n_left > node.count
        return n_left

    cdef Py_ssize_t mark_categories(self, const Node* node, int32_t* goes_left, SplitRecord* record) except -1 nogil:
        """Mark the rows that a categorical split sends left, record its categories, and return the number of rows."""
        cdef const uint64_t* entries = self.splitter.sorted_entries(node.split.feature, node)
        cdef const uint64_t* reordered = self.splitter.order_categories(entries, node.count, node.split.order)
        cdef Py_ssize_t n_left = mark_left(node, EntryRange(reordered, node.count), goes_left), i, row
        cdef int32_t code
        cdef uint64_t last = entries[node.count - 1]
        record.threshold = NAN
        record.missing_goes_left = goes_left[position_of(last)] if rank_of(last) == MISSING else 2 * n_left > node.count
        for i in range(node.count):
            if i == 0 or rank_of(entries[i]) != rank_of(entries[i - 1]):
                if goes_left[position_of(entries[i])] != record.missing_goes_left:
                    row = self.targets.rows.row_indices[position_of(entries[i])]
                    code = <int32_t>value_at(&self.columns.X, row, node.split.feature)
                    (<CategoryRecord*>self.categories.append())[0] = CategoryRecord(record.key, code)
        return n_left


cdef inline void find_destinations(const Node* parent, Py_ssize_t n_left, int32_t* destinations) noexcept nogil:
    """Replace whether each row goes left by its position in its child."""
    cdef Py_ssize_t left = parent.start, right = left + n_left, position, goes_left
    for position in range(parent.start, parent.start + parent.count):
        goes_left = destinations[position]
        destinations[position] = right + ((left - right) & -goes_left)
        left, right = left + goes_left, right + 1 - goes_left


cdef Cut mark_sorted(const Node* node, const uint64_t* entries, int32_t* goes_left) noexcept nogil:
    """Mark the rows that go left, given all the node's entries in the column of its numeric split."""
    cdef Py_ssize_t n_present = count_present(entries, node.count), n_moved = node.split.n_moved
    cdef Py_ssize_t n_below = n_present - n_moved if node.split.order == DESCENDING else n_moved
    cdef Py_ssize_t n_left = mark_left(node, EntryRange(entries, n_present), goes_left)
    cdef Py_ssize_t above = position_of(entries[n_below]) - node.start if n_below < n_present else -1
    return Cut(n_left, position_of(entries[n_below - 1]) - node.start, above, n_present < node.count)


cdef Py_ssize_t mark_left(const Node* node, EntryRange span, int32_t* goes_left) noexcept nogil:
    """Mark the rows that go left, and return their number.

    Rows that the scan moved go left if it was ascending, and right if it was descending.
    """
    cdef bint descends = node.split.order == DESCENDING
    cdef Py_ssize_t n_moved = node.split.n_moved, i
    cdef const uint64_t* moved = span.entries + (span.count - n_moved if descends else 0)
    for i in range(node.start, node.start + node.count):
        goes_left[i] = descends
    for i in range(n_moved):
        goes_left[position_of(moved[i])] = not descends
    return node.count - n_moved if descends else n_moved
