"""Grows a tree: applies splits, and records each node as it is made.

Threads do not number the nodes. A node's key is its first position and then its depth, so sorting the keys gives
preorder, however the work was shared.
"""

from mmap import MAP_PRIVATE, mmap

cimport cython
from libc.float cimport DBL_EPSILON
from libc.math cimport INFINITY
from libc.stdint cimport INT32_MAX, int32_t, int64_t, uint64_t

from ..common.scratch cimport Scratch
from .checkpoint cimport Checkpoint, count_work
from .columns cimport MISSING, Columns, EntryRange, count_present, position_of, rank_of
from .node cimport DESCENDING, Node, Split, mix64, propagate_bounds, update_best_split
from .splitter cimport SplitContext, Splitter
from .targets cimport NodeSummary, Targets

cdef enum:
    FIRST_PAGE_BYTES = 1 << 16
    PAGE_BYTES = 1 << 18
    ENTRIES_PER_SORTED_ROW = 16  # the cost of sorting a row in a node, in entries scanned
    MAX_STACK_SIZE = 64  # the smaller child goes first, so each stacked node has at least twice the rows of the next


cdef struct NodeRecord:  # followed in memory by the prediction for each numeric output
    int64_t node_key
    int64_t count
    double weight
    double impurity


cdef struct SplitRecord:
    int64_t node_key
    int32_t feature
    int32_t below  # the rows of X on each side of the threshold; -1 is a sparse zero, or beyond every value
    int32_t above
    int32_t missing_goes_left


cdef struct ThresholdRecord:  # a random threshold
    int64_t node_key
    double threshold


cdef struct CategoryRecord:  # a category that goes the other way from missing values
    int64_t node_key
    int64_t row  # a row of X that has the category


cdef inline int64_t key_of(const Node* node) noexcept nogil:
    return <int64_t>node.start << 32 | node.depth


@cython.final
cdef class NodeBuffer:
    """An append-only list of fixed-size records, stored in pages so that growth never copies.

    Pages after the first come from `mmap`. The heap would not return them to the system when they are freed, which
    costs 100 bytes per row of a full regression tree.
    """

    cdef list pages
    cdef char* next_record
    cdef Py_ssize_t size, n_free, capacity

    def __init__(self, Py_ssize_t size):
        self.pages, self.size = [], size

    def __len__(self):
        return self.capacity - self.n_free

    cdef int add_page(self) except -1:
        cdef Py_ssize_t count = (PAGE_BYTES if self.pages else FIRST_PAGE_BYTES) // self.size + 1
        try:
            page = mmap(-1, count * self.size, MAP_PRIVATE) if self.pages else bytearray(count * self.size)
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
    cdef readonly double impurity_decrease
    cdef readonly Py_ssize_t size  # the entries in all its columns, as a measure of work
    cdef readonly int64_t node_key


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
    cdef object callback
    cdef Checkpoint checkpoint
    cdef readonly NodeBuffer nodes, splits, thresholds, categories

    def __init__(self, SplitContext context not None, checkpoint):
        self.context, self.columns, self.targets = context, context.columns, context.targets
        self.splitter, self.callback = Splitter(context), checkpoint
        self.checkpoint.callback, self.splitter.scan.checkpoint = <void*>checkpoint, &self.checkpoint
        self.nodes = NodeBuffer(sizeof(NodeRecord) + self.targets.n_values * sizeof(double))
        self.splits, self.categories = NodeBuffer(sizeof(SplitRecord)), NodeBuffer(sizeof(CategoryRecord))
        self.thresholds = NodeBuffer(sizeof(ThresholdRecord))

    def make_root(self, uint64_t seed):
        """Record the root, and return it ready for `search`."""
        cdef Siblings root = Siblings(self.context)
        root.is_root, root.parent.count, root.parent.depth, root.parent.seed = True, self.targets.rows.n_rows, -1, seed
        root.parent.n_entries = self.columns.entries.shape[1] if self.columns.is_sparse else 0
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

    def search(self, Siblings siblings not None, Py_ssize_t first_feature, Py_ssize_t stop_feature):
        """Partition and search a range of features. Threads may take different ranges of the same siblings.

        A sparse or unsorted matrix counts as a single feature.
        """
        cdef Node[2] nodes = siblings.nodes
        cdef int side
        self.splitter.reserve(&siblings.parent)
        with nogil:
            self.search_features(siblings, nodes, first_feature, stop_feature)
        for side in range(2):
            update_best_split(&siblings.nodes[side], &nodes[side].split)
            siblings.nodes[side].first_entry = nodes[side].first_entry
            siblings.nodes[side].n_entries = nodes[side].n_entries

    def candidates(self, Siblings siblings not None):
        """Return those of the siblings that should be split, once all their features have been searched."""
        cdef SplitCandidate candidate
        cdef int side
        candidates = []
        for side in range(2):
            if self.is_candidate(&siblings.nodes[side]):
                candidate = SplitCandidate()
                candidate.node, candidate.node_key = siblings.nodes[side], key_of(&siblings.nodes[side])
                candidate.impurity_decrease = self.targets.impurity_decrease(&candidate.node)
                candidate.size = self.count_entries(&candidate.node)
                candidates.append(candidate)
        return candidates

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
                self.search_features(siblings, siblings.nodes, 0, self.columns.n_tasks)
                for i in range(2):
                    child = &siblings.nodes[i ^ (siblings.nodes[1].count > siblings.nodes[0].count)]
                    if self.is_candidate(child):
                        stack[stack_size] = child[0]
                        stack_size += 1

    cdef inline Py_ssize_t count_entries(self, const Node* node) noexcept nogil:
        return node.count + node.n_entries if self.columns.is_sparse else node.count * self.columns.n_features

    cdef inline bint is_candidate(self, const Node* node) noexcept nogil:
        """Return whether the node has a split that reaches `min_impurity_decrease`, to within rounding."""
        return (node.is_splittable and node.split.feature >= 0
                and self.targets.impurity_decrease(node) * (1 + 8 * DBL_EPSILON) >= self.context.min_impurity_decrease)

    cdef int search_features(self, Siblings siblings, Node* nodes, Py_ssize_t first, Py_ssize_t stop) except -1 nogil:
        cdef Py_ssize_t cost = (siblings.parent.count + siblings.parent.n_entries) * self.targets.rows.n_outputs
        cdef const Node* parent = NULL if siblings.is_root else &siblings.parent
        cdef Py_ssize_t feature
        cost += self.targets.rows.n_slots
        if self.columns.is_unsorted:
            cost *= self.context.max_features * ENTRIES_PER_SORTED_ROW
        if not siblings.is_splittable():
            return 0
        if self.context.draws_few and stop - first == self.columns.n_features:
            return self.splitter.search_drawn(parent, nodes)
        for feature in range(first, stop):
            self.splitter.search(feature, parent, nodes)
            count_work(&self.checkpoint, cost)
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
        node.split = Split(INT32_MAX, 0, 0, -1, 0, 0, 0)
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
        cdef Py_ssize_t n_left, position, left, right, goes_left
        record[0] = SplitRecord(key_of(parent), parent.split.feature, -1, -1, False)
        if self.context.random_thresholds and parent.split.order < 0:
            (<ThresholdRecord*>self.thresholds.append())[0] = ThresholdRecord(record.node_key, parent.split.threshold)
        # `destinations` first holds whether each row goes left, and then its new position.
        if self.columns.is_sparse:
            n_left = self.mark_sparse(parent, destinations, record)
        elif parent.split.order >= 0:
            n_left = self.mark_categories(parent, destinations, record)
        else:
            n_left = self.mark_dense(parent, destinations, record)
        left, right = parent.start, parent.start + n_left
        for position in range(parent.start, parent.start + parent.count):
            goes_left = destinations[position]
            destinations[position] = right + ((left - right) & -goes_left)
            left, right = left + goes_left, right + 1 - goes_left
        self.columns.prepare_split(parent, destinations)
        self.targets.apply_split(parent, destinations, n_left, self.splitter.buffer, &self.checkpoint)
        self.add_child(siblings, 0, parent.start, n_left)
        self.add_child(siblings, 1, parent.start + n_left, parent.count - n_left)
        if self.context.monotonic_cst is not None:
            propagate_bounds(&siblings.nodes[0].bounded, &siblings.nodes[1].bounded,
                             self.context.monotonic_cst[parent.split.feature])
        return 0

    cdef inline int32_t row_of(self, uint64_t entry) noexcept nogil:
        return self.targets.rows.row_indices[position_of(entry)]

    cdef Py_ssize_t mark_dense(self, const Node* node, int32_t* goes_left, SplitRecord* record) noexcept nogil:
        """Mark the rows that a dense numeric split sends left, complete its record, and return their number."""
        cdef const uint64_t* entries = self.columns.sorted_entries(node.split.feature, node, self.splitter.buffer)
        cdef Py_ssize_t n_present = count_present(entries, node.count), n_moved = node.split.n_moved
        cdef Py_ssize_t n_below = n_present - n_moved if node.split.order == DESCENDING else n_moved
        cdef Py_ssize_t n_left = mark_left(node, EntryRange(entries, n_present), goes_left)
        record.below = self.row_of(entries[n_below - 1])
        record.above = self.row_of(entries[n_below]) if n_below < n_present else -1
        record.missing_goes_left = node.split.order == DESCENDING if n_present < node.count else 2 * n_left > node.count
        return n_left

    cdef Py_ssize_t mark_sparse(self, const Node* node, int32_t* goes_left, SplitRecord* record) noexcept nogil:
        """Mark the rows that a sparse split sends left, complete its record, and return their number."""
        cdef EntryRange negative = self.columns.segment(2 * node.split.feature, node)
        cdef EntryRange positive = self.columns.segment(2 * node.split.feature + 1, node)
        cdef EntryRange nonzero = EntryRange(negative.entries, negative.count + positive.count)
        cdef bint descends = node.split.order == DESCENDING
        cdef Py_ssize_t n_below = nonzero.count - node.split.n_moved if descends else node.split.n_moved
        cdef bint touches_zero = n_below == negative.count and nonzero.count < node.count
        cdef Py_ssize_t n_left = mark_left(node, nonzero, goes_left)
        record.below = -1 if touches_zero and descends else self.row_of(nonzero.entries[n_below - 1])
        record.above = -1 if touches_zero and not descends else self.row_of(nonzero.entries[n_below])
        record.missing_goes_left = 2 * n_left > node.count
        return n_left

    cdef Py_ssize_t mark_categories(self, const Node* node, int32_t* goes_left, SplitRecord* record) except -1 nogil:
        """Mark the rows that a categorical split sends left, record its categories, and return the number of rows."""
        cdef const uint64_t* entries = self.columns.sorted_entries(node.split.feature, node, self.splitter.buffer)
        cdef const uint64_t* reordered = self.splitter.order_categories(entries, node.count, node.split.order)
        cdef Py_ssize_t n_left = mark_left(node, EntryRange(reordered, node.count), goes_left), i
        cdef CategoryRecord* category
        cdef uint64_t last = entries[node.count - 1]
        record.missing_goes_left = goes_left[position_of(last)] if rank_of(last) == MISSING else 2 * n_left > node.count
        for i in range(node.count):
            if i == 0 or rank_of(entries[i]) != rank_of(entries[i - 1]):
                if goes_left[position_of(entries[i])] != record.missing_goes_left:
                    category = <CategoryRecord*>self.categories.append()
                    category[0] = CategoryRecord(record.node_key, self.row_of(entries[i]))
        return n_left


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
