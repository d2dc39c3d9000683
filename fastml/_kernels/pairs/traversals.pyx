# build: simd
"""Reductions over the pairs within a radius, on a tree of boxes.

All of a leaf's points travel together, as a set of lanes. They start at their own leaf and work outwards, through the
sibling of each ancestor. A lane drops out at a box that it cannot reach, takes a box that it covers without measuring
a pair, and stops once nothing could change its result. The levels differ only in how they count and find bits.
"""

import numpy as np

cimport cython
from libc.stdint cimport int64_t, uint64_t

from ..common.atomic cimport find_shared_root, load, store, unite_shared
from ..common.disjoint_set cimport find_root
from ..common.simd cimport count_bits, lowest_bit
from .boxes cimport MAX_LANES, Box, BoxTree, all_lanes


cdef struct Visitor:  # a leaf on its way through the tree
    const Box* leaf
    Py_ssize_t box
    uint64_t lanes  # those whose results may still change
    int64_t results[MAX_LANES]
    Py_ssize_t n_tests  # of a set of lanes against a box or a point
    Py_ssize_t last_checkpoint


cdef inline Py_ssize_t pop_lane(uint64_t* lanes) noexcept nogil:
    cdef Py_ssize_t lane = lowest_bit(lanes[0])
    lanes[0] &= lanes[0] - 1
    return lane


cdef inline Py_ssize_t lane_at(const Box* leaf, Py_ssize_t position) noexcept nogil:
    return min(position - leaf.start, leaf.width - 1)


cdef class Traversal:
    """The base class. Threads may `run` different leaves at once."""

    cdef BoxTree tree
    cdef object checkpoint
    cdef Py_ssize_t max_tests

    def set_checkpoint(self, checkpoint, Py_ssize_t max_tests):
        """Have `checkpoint` called after about this many tests. It may raise an error to end the run."""
        self.checkpoint, self.max_tests = checkpoint, max_tests

    @cython.final
    cdef inline int count_tests(self, Visitor* visitor, Py_ssize_t count) except -1 nogil:
        visitor.n_tests += count
        if visitor.n_tests - visitor.last_checkpoint > self.max_tests > 0:
            visitor.last_checkpoint = visitor.n_tests
            with gil:
                self.checkpoint()
        return 0

    cdef int begin(self, Visitor* visitor) except -1 nogil:
        """Choose the lanes that travel, and reduce the pairs within the leaf."""
        return 0

    cdef int visit(self, Visitor* visitor, uint64_t lanes, Py_ssize_t box) except -1 nogil:
        """Reduce the pairs of these lanes and the rows in a box."""
        return 0

    cdef void end(self, Visitor* visitor) noexcept nogil:
        pass

    def run(self, Py_ssize_t start, Py_ssize_t stop):
        """Take the leaves from `start` to `stop` in turn, and return how many tests that took."""
        cdef const Box* boxes = self.tree.boxes
        cdef Visitor visitor
        cdef Py_ssize_t leaf, box
        if not 0 <= start <= stop <= self.tree.n_leaves:
            raise ValueError("The leaves do not fit the tree.")
        visitor.n_tests = visitor.last_checkpoint = 0
        with nogil:
            for leaf in range(start, stop):
                box = visitor.box = self.tree.leaves[leaf]
                visitor.leaf, visitor.lanes = boxes + box, 0
                self.begin(&visitor)
                while box and visitor.lanes:
                    self.visit(&visitor, visitor.lanes, 2 * boxes[boxes[box].parent].left + 1 - box)
                    box = boxes[box].parent
                self.end(&visitor)
        return visitor.n_tests


@cython.final
cdef class TreeDegrees(Traversal):
    """Writes each row's degree, the total weight within the radius, but stops adding once that is `enough`."""

    cdef const int64_t[::1] cumulative  # the weight before each position, or None if all weights are 1
    cdef int64_t[::1] degrees
    cdef int64_t enough

    def __init__(self, BoxTree tree not None, weights, int64_t enough, int64_t[::1] degrees):
        if degrees.shape[0] != tree.n_rows:
            raise ValueError("The degrees do not fit the tree.")
        self.tree, self.enough, self.degrees = tree, enough, degrees
        self.cumulative = None if weights is None else np.append(0, np.cumsum(weights[np.asarray(tree.order)]))

    cdef inline int64_t weight(self, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
        return stop - start if self.cumulative is None else self.cumulative[stop] - self.cumulative[start]

    cdef inline void add(self, Visitor* visitor, Py_ssize_t lane, int64_t weight) noexcept nogil:
        visitor.results[lane] += weight
        visitor.lanes &= ~(<uint64_t>(visitor.results[lane] >= self.enough) << lane)

    cdef int begin(self, Visitor* visitor) except -1 nogil:
        cdef Py_ssize_t lane
        for lane in range(visitor.leaf.width):
            visitor.results[lane] = 0
        visitor.lanes = all_lanes(visitor.leaf)
        self.visit(visitor, visitor.lanes, visitor.box)

    cdef int visit(self, Visitor* visitor, uint64_t lanes, Py_ssize_t box) except -1 nogil:
        cdef const Box* other = self.tree.boxes + box
        cdef Py_ssize_t lane, position, side
        cdef uint64_t hits
        cdef int64_t weight
        self.count_tests(visitor, 1)
        lanes = self.tree.lanes_near(visitor.leaf, lanes & visitor.lanes, box)
        if not lanes:
            return 0
        hits = self.tree.lanes_covering(visitor.leaf, lanes, box)
        lanes &= ~hits
        while hits:
            self.add(visitor, pop_lane(&hits), self.weight(other.start, other.stop))
        if not other.width:
            side = other.start < visitor.leaf.start  # the child that is nearer in the tree's order
            self.visit(visitor, lanes, other.left + side)
            self.visit(visitor, lanes, other.left + 1 - side)
            return 0
        self.count_tests(visitor, count_bits(lanes))
        while lanes:
            lane = pop_lane(&lanes)
            hits, weight = self.tree.neighbours(other, all_lanes(other), visitor.leaf, lane), 0
            if hits == all_lanes(other):
                weight = self.weight(other.start, other.stop)
            elif self.cumulative is None:
                weight = count_bits(hits)
            else:
                while hits:
                    position = other.start + pop_lane(&hits)
                    weight += self.weight(position, position + 1)
            self.add(visitor, lane, weight)

    cdef void end(self, Visitor* visitor) noexcept nogil:
        cdef Py_ssize_t position
        for position in range(visitor.leaf.start, visitor.leaf.stop):
            self.degrees[self.tree.order[position]] = visitor.results[lane_at(visitor.leaf, position)]


cdef struct Cores:  # the core rows of a box
    int64_t first  # the position of one of them, or -1
    int64_t is_connected  # whether they are known to be in one set; threads may set it at any time
    uint64_t lanes  # of a leaf


@cython.final
cdef class TreeForest(Traversal):
    """A disjoint-set forest over the positions. As a traversal, it unites the pairs of core rows within each leaf."""

    cdef const unsigned char[::1] is_core
    cdef int64_t[::1] parents
    cdef Cores* cores
    cdef int64_t[:, ::1] core_memory

    def __init__(self, BoxTree tree not None, const unsigned char[::1] is_core):
        if is_core.shape[0] != tree.n_rows:
            raise ValueError("The core rows do not fit the tree.")
        self.tree, self.is_core, self.parents = tree, is_core, np.arange(tree.n_rows, dtype=np.int64)
        self.core_memory = np.zeros((tree.n_boxes, sizeof(Cores) // sizeof(int64_t)), np.int64)
        self.cores = <Cores*>&self.core_memory[0, 0]

    cdef int begin(self, Visitor* visitor) except -1 nogil:
        cdef const Box* leaf = visitor.leaf
        cdef uint64_t unreached = 0, frontier, hits
        cdef Py_ssize_t lane, root, n_sets = 0
        for lane in range(leaf.width):
            unreached |= <uint64_t>(self.is_core[self.tree.order[leaf.start + lane]] != 0) << lane
        self.cores[visitor.box] = Cores(leaf.start + lowest_bit(unreached) if unreached else -1, False, unreached)
        while unreached:  # a breadth-first search from each lane that no earlier one has reached
            root = pop_lane(&unreached)
            frontier, n_sets = 1ULL << root, n_sets + 1
            while frontier and unreached:
                self.count_tests(visitor, 1)
                hits = self.tree.neighbours(leaf, unreached, leaf, pop_lane(&frontier))
                frontier, unreached = frontier | hits, unreached & ~hits
                while hits:
                    self.parents[leaf.start + pop_lane(&hits)] = leaf.start + root
        self.cores[visitor.box].is_connected = n_sets <= 1

    def finish_leaves(self):
        """Find a core row in each box above the leaves."""
        cdef Py_ssize_t box, left
        for box in range(self.tree.n_boxes - 1, -1, -1):
            if not self.tree.boxes[box].width:
                left = self.tree.boxes[box].left
                self.cores[box].first = max(self.cores[left].first, self.cores[left + 1].first)
                self.cores[box].is_connected = self.cores[box].first < 0

    cdef inline bint are_united(self, int64_t first, int64_t second) noexcept nogil:
        return find_shared_root(&self.parents[0], first) == find_shared_root(&self.parents[0], second)

    cdef bint check_connected(self, Py_ssize_t box) noexcept nogil:
        """Return whether a box's core rows can be seen to be in one set, and remember it if so."""
        cdef const Box* node = self.tree.boxes + box
        cdef const Cores* children = self.cores + node.left
        cdef uint64_t lanes = self.cores[box].lanes
        if load(&self.cores[box].is_connected):
            return True
        while lanes:
            if not self.are_united(self.cores[box].first, node.start + pop_lane(&lanes)):
                return False
        if not node.width and not (
                load(&children[0].is_connected) and load(&children[1].is_connected)
                and (min(children[0].first, children[1].first) < 0
                     or self.are_united(children[0].first, children[1].first))):
            return False
        store(&self.cores[box].is_connected, True)
        return True

    def lowest_rows(self):
        """Return the lowest row in the set of each position that has a lane."""
        cdef int64_t[::1] lowest = np.full(self.tree.n_rows, self.tree.n_rows, np.int64)
        cdef int64_t* parents = &self.parents[0]
        cdef Py_ssize_t position
        with nogil:
            for position in range(self.tree.n_rows):  # a leaf of equal rows has its lowest first
                parents[position] = find_root(parents, position)
                lowest[parents[position]] = min(lowest[parents[position]], self.tree.order[position])
            for position in range(self.tree.n_rows):
                lowest[position] = lowest[parents[position]]
        return lowest.base


@cython.final
cdef class TreeComponents(Traversal):
    """Unites the pairs of core rows in different leaves. Each leaf visits only those before it."""

    cdef TreeForest forest

    def __init__(self, TreeForest forest not None):
        self.tree, self.forest = forest.tree, forest

    cdef int begin(self, Visitor* visitor) except -1 nogil:
        visitor.lanes = self.forest.cores[visitor.box].lanes

    cdef int visit(self, Visitor* visitor, uint64_t lanes, Py_ssize_t box) except -1 nogil:
        cdef const Box* other = self.tree.boxes + box
        cdef Cores* own = self.forest.cores + visitor.box
        cdef Cores* cores = self.forest.cores + box
        cdef int64_t* parents = &self.forest.parents[0]
        cdef Py_ssize_t lane, position
        cdef uint64_t hits
        cdef bint is_connected = load(&own.is_connected), is_other_connected = load(&cores.is_connected)
        if other.start > visitor.leaf.start or cores.first < 0:
            return 0
        if is_connected and is_other_connected and self.forest.are_united(own.first, cores.first):
            return 0
        self.count_tests(visitor, 1)
        lanes = self.tree.lanes_near(visitor.leaf, lanes, box)
        if lanes and is_other_connected and not is_connected:
            hits = lanes
            while hits:
                lane = pop_lane(&hits)
                lanes &= ~(<uint64_t>self.forest.are_united(visitor.leaf.start + lane, cores.first) << lane)
        if not lanes:
            return 0
        if not other.width:
            self.visit(visitor, lanes, other.left + 1)
            self.visit(visitor, lanes, other.left)
            self.forest.check_connected(box)
            return 0
        self.count_tests(visitor, count_bits(lanes))
        while lanes:
            lane = pop_lane(&lanes)
            hits, position = self.tree.neighbours(other, cores.lanes, visitor.leaf, lane), visitor.leaf.start + lane
            if hits and is_other_connected:
                unite_shared(parents, position, cores.first)
                if is_connected:
                    return 0
            while hits and not is_other_connected:
                unite_shared(parents, position, other.start + pop_lane(&hits))
        self.forest.check_connected(box)
        self.forest.check_connected(visitor.box)


@cython.final
cdef class TreeBorders(Traversal):
    """Writes each row's seed: the lowest row of a core row's set, and for any other the least of its core neighbours'.

    A row without one gets the number of rows.
    """

    cdef TreeForest forest
    cdef const int64_t[::1] lowest
    cdef int64_t[::1] seeds

    def __init__(self, TreeForest forest not None, int64_t[::1] seeds):
        cdef Py_ssize_t box
        if seeds.shape[0] != forest.tree.n_rows:
            raise ValueError("The seeds do not fit the tree.")
        with nogil:
            for box in range(forest.tree.n_boxes - 1, -1, -1):
                forest.check_connected(box)
        self.tree, self.forest, self.lowest, self.seeds = forest.tree, forest, forest.lowest_rows(), seeds

    cdef int begin(self, Visitor* visitor) except -1 nogil:
        cdef uint64_t cores = self.forest.cores[visitor.box].lanes
        cdef Py_ssize_t lane
        for lane in range(visitor.leaf.width):
            visitor.results[lane] = self.lowest[visitor.leaf.start + lane] if cores >> lane & 1 else self.tree.n_rows
        visitor.lanes = all_lanes(visitor.leaf) & ~cores
        self.visit(visitor, visitor.lanes, visitor.box)

    cdef int visit(self, Visitor* visitor, uint64_t lanes, Py_ssize_t box) except -1 nogil:
        cdef const Box* other = self.tree.boxes + box
        cdef const Cores* cores = self.forest.cores + box
        cdef Py_ssize_t lane
        cdef uint64_t hits
        if cores.first < 0:
            return 0
        self.count_tests(visitor, 1)
        lanes = self.tree.lanes_near(visitor.leaf, lanes, box)
        hits = lanes if cores.is_connected else 0
        while hits:  # the box has one seed, which may be no better than a lane's
            lane = pop_lane(&hits)
            lanes &= ~(<uint64_t>(visitor.results[lane] <= self.lowest[cores.first]) << lane)
        if lanes and not other.width:
            self.visit(visitor, lanes, other.left)
            self.visit(visitor, lanes, other.left + 1)
            return 0
        self.count_tests(visitor, count_bits(lanes))
        while lanes:
            lane = pop_lane(&lanes)
            hits = self.tree.neighbours(other, cores.lanes, visitor.leaf, lane)
            while hits:
                visitor.results[lane] = min(visitor.results[lane], self.lowest[other.start + pop_lane(&hits)])

    cdef void end(self, Visitor* visitor) noexcept nogil:
        cdef Py_ssize_t position
        for position in range(visitor.leaf.start, visitor.leaf.stop):
            self.seeds[self.tree.order[position]] = visitor.results[lane_at(visitor.leaf, position)]
