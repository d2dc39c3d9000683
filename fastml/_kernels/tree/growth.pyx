"""Applies splits, and writes the nodes down as they appear.

No thread numbers a node. Its label is its first position and then its depth, so sorted labels are in preorder.
"""

from mmap import MAP_PRIVATE, mmap

cimport cython
from libc.float cimport DBL_EPSILON
from libc.math cimport INFINITY
from libc.stdint cimport INT32_MAX, int32_t, int64_t, uint64_t

from ..common.scratch cimport Scratch
from .columns cimport MISSING, Columns, Run, count_present, position_of, rank_of
from .node cimport DESCENDING, Node, Split, offer, pass_bounds, scramble
from .search cimport Problem, Searcher
from .targets cimport ABSOLUTE_ERROR, Summary, Targets

cdef enum:
    FIRST_PAGE_BYTES = 1 << 16
    PAGE_BYTES = 1 << 18
    ENTRIES_PER_CHECKPOINT = 1 << 23
    ENTRIES_PER_SORTED_ROW = 16
    MOST_WAITING = 64  # the smaller child goes first, so each waiting node has at least twice the rows of the next


cdef struct NodeRecord:  # followed by the values of numeric outputs
    int64_t label
    int64_t count
    double weight
    double impurity


cdef struct SplitRecord:
    int64_t label
    int32_t feature
    int32_t below  # the rows on both sides of the threshold; -1 is a sparse zero, or past every value
    int32_t above
    int32_t missing_goes_left


cdef struct ThresholdRecord:  # one that was drawn
    int64_t label
    double threshold


cdef struct CategoryRecord:  # a category that does not go the way of missing values
    int64_t label
    int64_t row


cdef inline int64_t label_of(const Node* node) noexcept nogil:
    return <int64_t>node.start << 32 | node.depth


@cython.final
cdef class Ledger:
    """Records of one size, in pages so that none is copied as they grow in number.

    Pages after the first are mapped. The heap would keep them once freed: 100 bytes a row of a full regression tree.
    """

    cdef list pages
    cdef char* free
    cdef Py_ssize_t size, n_free

    def __init__(self, Py_ssize_t size):
        self.pages, self.size = [], size

    cdef int add_page(self) except -1:
        cdef Py_ssize_t count = (PAGE_BYTES if self.pages else FIRST_PAGE_BYTES) // self.size + 1
        try:
            page = mmap(-1, count * self.size, MAP_PRIVATE) if self.pages else bytearray(count * self.size)
        except OSError as error:
            raise MemoryError(f"No memory is left for the tree's nodes: {error}") from None
        cdef unsigned char[::1] view = page
        self.pages.append(memoryview(page))
        self.free, self.n_free = <char*>&view[0], count
        return 0

    cdef inline void* append(self) except NULL nogil:
        if self.n_free == 0:
            with gil:
                self.add_page()
        self.n_free -= 1
        self.free += self.size
        return self.free - self.size

    def take_pages(self):
        pages, self.pages = self.pages, []
        if self.n_free:
            last = pages.pop()
            pages.append(last[:len(last) - self.n_free * self.size])
        self.n_free = 0
        return pages


@cython.final
cdef class Bud:
    """A node whose split is found and not yet made."""

    cdef Node node
    cdef readonly double decrease
    cdef readonly Py_ssize_t size  # in entries
    cdef readonly int64_t label


@cython.final
cdef class Siblings:
    """The children of a node, or the root alone, while their columns are searched."""

    cdef Node parent
    cdef Node nodes[2]
    cdef bint is_root
    cdef Scratch scratch
    cdef int64_t* sums

    def __init__(self, Problem problem not None):
        self.scratch = Scratch()
        self.sums = <int64_t*>self.scratch.take(6 * problem.targets.rows.n_slots * sizeof(int64_t))

    cdef inline bint is_open(self) noexcept nogil:
        return self.nodes[0].is_open or self.nodes[1].is_open


@cython.final
cdef class Grower:
    """One thread's share of a tree. `checkpoint` is called now and then, and may raise."""

    cdef Problem problem
    cdef Columns columns
    cdef Targets targets
    cdef Searcher searcher
    cdef object checkpoint
    cdef Py_ssize_t work
    cdef readonly Ledger nodes, splits, thresholds, categories

    def __init__(self, Problem problem not None, checkpoint):
        self.problem, self.columns, self.targets = problem, problem.columns, problem.targets
        self.searcher, self.checkpoint = Searcher(problem), checkpoint
        self.nodes = Ledger(sizeof(NodeRecord) + self.targets.n_values * sizeof(double))
        self.splits, self.categories = Ledger(sizeof(SplitRecord)), Ledger(sizeof(CategoryRecord))
        self.thresholds = Ledger(sizeof(ThresholdRecord))

    def plant(self, uint64_t seed):
        cdef Siblings root = Siblings(self.problem)
        root.is_root, root.parent.count, root.parent.depth, root.parent.key = True, self.targets.rows.n_rows, -1, seed
        root.parent.n_entries = self.columns.entries.shape[1] if self.columns.is_sparse else 0
        root.parent.value.lowest, root.parent.value.highest = -INFINITY, INFINITY
        with nogil:
            self.add_child(root, 0, 0, root.parent.count)
        return root

    def divide(self, Bud bud not None):
        cdef Siblings siblings = Siblings(self.problem)
        siblings.parent = bud.node
        self.searcher.reserve(&bud.node)
        with nogil:
            self.make_split(siblings)
        return siblings

    def search(self, Siblings siblings not None, Py_ssize_t first_feature, Py_ssize_t stop_feature):
        """Threads may search different features of the same siblings. A sparse or unsorted matrix counts as one."""
        cdef Node[2] nodes = siblings.nodes
        cdef int side
        self.searcher.reserve(&siblings.parent)
        with nogil:
            self.search_features(siblings, nodes, first_feature, stop_feature)
        for side in range(2):
            offer(&siblings.nodes[side], &nodes[side].split)
            siblings.nodes[side].first_entry = nodes[side].first_entry
            siblings.nodes[side].n_entries = nodes[side].n_entries

    def buds(self, Siblings siblings not None):
        cdef Bud bud
        cdef int side
        buds = []
        for side in range(2):
            if self.is_bud(&siblings.nodes[side]):
                bud = Bud()
                bud.node, bud.label = siblings.nodes[side], label_of(&siblings.nodes[side])
                bud.decrease, bud.size = self.targets.decrease(&bud.node), self.size_of(&bud.node)
                buds.append(bud)
        return buds

    def grow(self, Bud bud not None):
        """Everything below this node."""
        cdef Siblings siblings = Siblings(self.problem)
        cdef Node waiting[MOST_WAITING]
        cdef Node* child
        cdef Py_ssize_t n_waiting = 1, i
        waiting[0] = bud.node
        self.searcher.reserve(&bud.node)
        with nogil:
            while n_waiting:
                n_waiting -= 1
                siblings.parent = waiting[n_waiting]
                self.make_split(siblings)
                self.search_features(siblings, siblings.nodes, 0, self.columns.n_parts)
                for i in range(2):
                    child = &siblings.nodes[i ^ (siblings.nodes[1].count > siblings.nodes[0].count)]
                    if self.is_bud(child):
                        waiting[n_waiting] = child[0]
                        n_waiting += 1

    cdef inline Py_ssize_t size_of(self, const Node* node) noexcept nogil:
        return node.count + node.n_entries if self.columns.is_sparse else node.count * self.columns.n_features

    cdef inline bint is_bud(self, const Node* node) noexcept nogil:
        return (node.is_open and node.split.feature >= 0
                and self.targets.decrease(node) * (1 + 8 * DBL_EPSILON) >= self.problem.least_decrease)

    cdef int search_features(self, Siblings siblings, Node* nodes, Py_ssize_t first, Py_ssize_t stop) except -1 nogil:
        cdef Py_ssize_t cost = (siblings.parent.count + siblings.parent.n_entries) * self.targets.rows.n_outputs
        cdef Py_ssize_t feature
        cost *= 1 if self.targets.is_plain else 32 if self.targets.criterion == ABSOLUTE_ERROR else 4
        if self.columns.is_unsorted:
            cost *= self.problem.max_features * ENTRIES_PER_SORTED_ROW
        for feature in range(first, stop if siblings.is_open() else first):
            self.searcher.search(feature, NULL if siblings.is_root else &siblings.parent, nodes)
            self.work += cost
            if self.work > ENTRIES_PER_CHECKPOINT:
                self.work = 0
                with gil:
                    self.checkpoint()
        return 0

    cdef int add_child(self, Siblings siblings, int side, Py_ssize_t start, Py_ssize_t count) except -1 nogil:
        cdef NodeRecord* record = <NodeRecord*>self.nodes.append()
        cdef Node* node = &siblings.nodes[side]
        node[0] = siblings.parent
        node.start, node.count, node.depth, node.key = start, count, node.depth + 1, scramble(node.key + 1 + side)
        node.totals = siblings.sums + 3 * side * self.targets.rows.n_slots
        node.terms = node.totals + self.targets.rows.n_slots
        node.means = <double*>(node.terms + self.targets.rows.n_slots)
        node.split = Split(INT32_MAX, 0, 0, -1, 0, 0, 0)
        cdef Summary summary = self.targets.summarise(node, <double*>(record + 1))
        record[0] = NodeRecord(label_of(node), count, summary.weight, summary.impurity)
        node.is_open = (not summary.is_pure and node.depth < self.problem.max_depth
                        and count >= max(self.problem.least_split, 2 * self.problem.least_leaf))
        return 0

    cdef int make_split(self, Siblings siblings) except -1 nogil:
        cdef const Node* parent = &siblings.parent
        cdef SplitRecord* record = <SplitRecord*>self.splits.append()
        cdef int32_t* destinations = self.problem.destinations
        cdef Py_ssize_t n_left, position, left, right, goes_left
        record[0] = SplitRecord(label_of(parent), parent.split.feature, -1, -1, False)
        if self.problem.draws_thresholds and parent.split.order < 0:
            (<ThresholdRecord*>self.thresholds.append())[0] = ThresholdRecord(record.label, parent.split.threshold)
        # At first the destinations only say whether a row goes left.
        if self.columns.is_sparse:
            n_left = self.part_sparse(parent, destinations, record)
        elif parent.split.order >= 0:
            n_left = self.part_categories(parent, destinations, record)
        else:
            n_left = self.part_dense(parent, destinations, record)
        left, right = parent.start, parent.start + n_left
        for position in range(parent.start, parent.start + parent.count):
            goes_left = destinations[position]
            destinations[position] = right + ((left - right) & -goes_left)
            left, right = left + goes_left, right + 1 - goes_left
        self.columns.note_split(parent, destinations)
        self.targets.move(parent, destinations, self.searcher.spare)
        self.add_child(siblings, 0, parent.start, n_left)
        self.add_child(siblings, 1, parent.start + n_left, parent.count - n_left)
        if self.problem.directions is not None:
            pass_bounds(&siblings.nodes[0].value, &siblings.nodes[1].value,
                        self.problem.directions[parent.split.feature])
        return 0

    cdef inline int32_t row_of(self, uint64_t entry) noexcept nogil:
        return self.targets.rows.originals[position_of(entry)]

    cdef Py_ssize_t part_dense(self, const Node* node, int32_t* goes_left, SplitRecord* record) noexcept nogil:
        cdef const uint64_t* entries = self.columns.in_order(node.split.feature, node, self.searcher.spare)
        cdef Py_ssize_t n_present = count_present(entries, node.count), n_moved = node.split.n_moved
        cdef Py_ssize_t n_below = n_present - n_moved if node.split.order == DESCENDING else n_moved
        cdef Py_ssize_t n_left = mark(node, Run(entries, n_present), goes_left)
        record.below = self.row_of(entries[n_below - 1])
        record.above = self.row_of(entries[n_below]) if n_below < n_present else -1
        record.missing_goes_left = node.split.order == DESCENDING if n_present < node.count else 2 * n_left > node.count
        return n_left

    cdef Py_ssize_t part_sparse(self, const Node* node, int32_t* goes_left, SplitRecord* record) noexcept nogil:
        cdef Run negative = self.columns.segment(2 * node.split.feature, node)
        cdef Run positive = self.columns.segment(2 * node.split.feature + 1, node)
        cdef Run both = Run(negative.entries, negative.count + positive.count)
        cdef bint descends = node.split.order == DESCENDING
        cdef Py_ssize_t n_below = both.count - node.split.n_moved if descends else node.split.n_moved
        cdef bint touches_zero = n_below == negative.count and both.count < node.count
        cdef Py_ssize_t n_left = mark(node, both, goes_left)
        record.below = -1 if touches_zero and descends else self.row_of(both.entries[n_below - 1])
        record.above = -1 if touches_zero and not descends else self.row_of(both.entries[n_below])
        record.missing_goes_left = 2 * n_left > node.count
        return n_left

    cdef Py_ssize_t part_categories(self, const Node* node, int32_t* goes_left, SplitRecord* record) except -1 nogil:
        cdef const uint64_t* entries = self.columns.in_order(node.split.feature, node, self.searcher.spare)
        cdef Run arranged = Run(self.searcher.arrange(entries, node.count, node.split.order), node.count)
        cdef Py_ssize_t n_left = mark(node, arranged, goes_left), i
        cdef CategoryRecord* category
        cdef uint64_t last = entries[node.count - 1]
        record.missing_goes_left = goes_left[position_of(last)] if rank_of(last) == MISSING else 2 * n_left > node.count
        for i in range(node.count):
            if i == 0 or rank_of(entries[i]) != rank_of(entries[i - 1]):
                if goes_left[position_of(entries[i])] != record.missing_goes_left:
                    category = <CategoryRecord*>self.categories.append()
                    category[0] = CategoryRecord(record.label, self.row_of(entries[i]))
        return n_left


cdef Py_ssize_t mark(const Node* node, Run run, int32_t* goes_left) noexcept nogil:
    """Rows that were moved from the low end go left, and from the high end right. Returns how many go left."""
    cdef bint descends = node.split.order == DESCENDING
    cdef Py_ssize_t n_moved = node.split.n_moved, i
    cdef const uint64_t* moved = run.entries + (run.count - n_moved if descends else 0)
    for i in range(node.start, node.start + node.count):
        goes_left[i] = descends
    for i in range(n_moved):
        goes_left[position_of(moved[i])] = not descends
    return node.count - n_moved if descends else n_moved
