# build: simd
"""Searching a kd-tree for the nearest row in another component.

A node is skipped if all its rows are in the query's component, or if its box or its least core distance is beyond the
bound. The bound is the lightest edge of the query's whole component, so a row deep inside one ends its search at once.
"""

import numpy as np

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t

from ..common.dense cimport Dense, read_row, view_dense
from ..common.scratch cimport Scratch
from ..common.simd cimport DOUBLE_LANES, lowest_bit, vat_most, vd, vload, vmax, vmin, vsplat, vstore
from ..distances.kdtree cimport DUPLICATES, KDTree, Node
from ..distances.metric cimport (
    CHEBYSHEV, HAMMING, Absolute, Formula, Largest, Metric, Power, Square, accumulate, finish, is_angular,
    is_safe_total, pair_distance, total_limit,
)
from ..metrics.haversine cimport haversine, max_chord
from .forest cimport NO_ROW, Forest, is_lighter

cdef enum:
    MIXED = -1  # in place of the component of a node that has several
    RUN_VECTORS = 4
    RUN = RUN_VECTORS * DOUBLE_LANES  # rows measured at once
    CACHED_BOUNDS = 256

ctypedef fused TreeTerm:
    Absolute
    Square
    Power
    Largest


cdef struct Summary:  # of a node's rows
    int64_t component
    double min_core
    bint are_equal


cdef struct Search:
    Formula formula
    double* point
    int64_t row
    int64_t component
    int64_t target  # of the lightest edge so far, or NO_ROW
    double bound  # the weight of that edge, or else the most that one may weigh
    double limit  # the largest total of a row within the bound
    Py_ssize_t n_visited  # rows and nodes, counted against the budget


@cython.final
cdef class ComponentTree:
    """A kd-tree over a forest's rows, whose nodes know their components.

    For the haversine distance the tree holds unit vectors. `angles` are then the rows themselves, and `slack` is the
    one of metrics/haversine.pxd for any pair.
    """

    cdef KDTree tree
    cdef Metric metric
    cdef Forest forest
    cdef Scratch scratch
    cdef Py_ssize_t n_features, column_length
    cdef const Node* nodes
    cdef const int32_t* rows
    cdef readonly object order
    cdef double* columns  # [feature, position]
    cdef double* cores  # by position
    cdef double* components  # by position, as floats so that vectors can compare them
    cdef double* boxes  # [node, feature, low or high]
    cdef Summary* summaries
    cdef const double[:, ::1] angles
    cdef bint has_angles
    cdef double slack

    def __init__(self, KDTree tree not None, Metric metric not None, Forest forest not None,
                 const double[:, ::1] angles=None, double slack=0):
        cdef Dense X = view_dense(tree.rows)
        cdef Py_ssize_t position, line
        self.has_angles = angles is not None
        if X.n_rows != forest.n_rows or X.n_features != metric.n_features or (
                self.has_angles and (angles.shape[0] != X.n_rows or angles.shape[1] != 2)):
            raise ValueError("The tree does not fit the forest.")
        if is_angular(&metric.formula) or metric.formula.kind == HAMMING:
            raise ValueError("A kd-tree cannot serve this metric.")
        self.tree, self.metric, self.forest, self.angles, self.slack = tree, metric, forest, angles, slack
        self.nodes, self.rows, self.n_features = tree.nodes, tree.order, X.n_features
        self.scratch, self.column_length = Scratch(), X.n_rows + RUN
        self.columns = <double*>self.scratch.take((X.n_features + 2) * self.column_length * sizeof(double))
        self.cores = self.columns + X.n_features * self.column_length
        self.components = self.cores + self.column_length
        self.boxes = <double*>self.scratch.take(2 * tree.n_nodes * X.n_features * sizeof(double))
        self.summaries = <Summary*>self.scratch.take(tree.n_nodes * sizeof(Summary))
        self.order = np.empty(X.n_rows, np.int64)
        cdef int64_t[::1] order = self.order
        with nogil:
            for position in range(X.n_rows):
                order[position], self.cores[position] = self.rows[position], forest.cores[self.rows[position]]
                read_row(&X, self.rows[position], self.columns + position, self.column_length)
            for line in range(X.n_features + 2):
                for position in range(X.n_rows, self.column_length):
                    self.columns[line * self.column_length + position] = 0
            self.summarise(0)

    cdef void summarise(self, Py_ssize_t index) noexcept nogil:
        """Compute the box and the least core distance of a node and of all below it."""
        cdef const Node* node = self.nodes + index
        cdef double* box = self.boxes + 2 * index * self.n_features
        cdef const double* left
        cdef Py_ssize_t feature, position
        cdef double low, high, min_core = INFINITY
        if node.feature >= 0:
            self.summarise(node.left)
            self.summarise(node.left + 1)
            min_core = vmin(self.summaries[node.left].min_core, self.summaries[node.left + 1].min_core)
            for feature in range(self.n_features):
                left = self.boxes + 2 * (node.left * self.n_features + feature)
                box[2 * feature] = vmin(left[0], left[2 * self.n_features])
                box[2 * feature + 1] = vmax(left[1], left[2 * self.n_features + 1])
        else:
            for position in range(node.start, node.stop):
                min_core = vmin(min_core, self.cores[position])
            for feature in range(self.n_features):
                low, high = INFINITY, -INFINITY
                for position in range(node.start, node.stop):
                    low = vmin(low, self.columns[feature * self.column_length + position])
                    high = vmax(high, self.columns[feature * self.column_length + position])
                box[2 * feature], box[2 * feature + 1] = low, high
        self.summaries[index] = Summary(MIXED, min_core, node.feature == DUPLICATES and self.has_equal_angles(node))

    cdef bint has_equal_angles(self, const Node* leaf) noexcept nogil:
        """Return whether a leaf of equal points has equal rows too. Different angles may round to one unit vector."""
        cdef Py_ssize_t position, feature
        for feature in range(2 if self.has_angles else 0):
            for position in range(leaf.start + 1, leaf.stop):
                if self.angles[self.rows[position], feature] != self.angles[self.rows[leaf.start], feature]:
                    return False
        return True

    cdef int64_t label(self, Py_ssize_t index) noexcept nogil:
        """Record the component of a node and of all below it, and return it."""
        cdef const Node* node = self.nodes + index
        cdef int64_t component, other
        cdef Py_ssize_t position
        if node.feature >= 0:
            component = self.label(node.left)
            if self.label(node.left + 1) != component:
                component = MIXED
        else:
            component = self.forest.components[self.rows[node.start]]
            if self.summaries[index].component == MIXED:  # a leaf of one component stays so, and needs no lanes
                for position in range(node.start, node.stop):
                    other = self.forest.components[self.rows[position]]
                    self.components[position] = other
                    component = component if other == component else MIXED
        self.summaries[index].component = component
        return component

    def update(self):
        """Take over the forest's present components."""
        with nogil:
            self.label(0)

    cdef inline void set_bound(self, Search* search, double bound) noexcept nogil:
        search.bound = bound
        search.limit = total_limit(&search.formula, max_chord(bound, self.slack) if self.has_angles else bound)

    cdef void consider(self, Search* search, Py_ssize_t position, double total) noexcept nogil:
        """Measure the edge to a row of another component, and keep it if it is the lightest."""
        cdef int64_t other = self.rows[position]
        cdef double distance
        if self.has_angles:
            distance = haversine(&self.angles[search.row, 0], &self.angles[other, 0])
        elif is_safe_total(&search.formula, total):
            distance = finish(&search.formula, total, total)
        else:
            distance = pair_distance(&search.formula, search.point, self.columns + position, self.column_length,
                                     search.formula.weights, self.n_features)
        cdef double weight = max(distance, self.cores[position], self.forest.cores[search.row])
        if is_lighter(weight, other, search.bound, search.target):
            search.target = other
            self.set_bound(search, weight)

    def search(self, const int64_t[::1] positions, const double[::1] bounds, Py_ssize_t budget):
        """Find the lightest edge of the row at each position, unless its component has a lighter one.

        `bounds` holds the weight of each component's lightest known edge. The search stops once `budget` rows have
        been visited, and returns how many positions are done.
        """
        cdef Forest forest = self.forest
        cdef Scratch scratch = Scratch()
        cdef int64_t cached_components[CACHED_BOUNDS]
        cdef double cached_bounds[CACHED_BOUNDS]  # threads share none, so that the result does not depend on them
        cdef Py_ssize_t n_done = 0, position, slot, feature
        cdef Search search
        search.formula, search.n_visited = self.metric.formula, 0
        search.point = <double*>scratch.take(self.n_features * sizeof(double))
        forest.check_rows(positions)
        if bounds.shape[0] != forest.n_components:
            raise ValueError("The bounds do not fit the components.")
        with nogil:
            for slot in range(CACHED_BOUNDS):
                cached_components[slot] = MIXED
            while n_done < positions.shape[0] and search.n_visited <= budget:
                position, n_done = positions[n_done], n_done + 1
                search.row, search.target = self.rows[position], NO_ROW
                search.component = forest.components[search.row]
                slot = search.component % CACHED_BOUNDS
                if cached_components[slot] != search.component:
                    cached_components[slot], cached_bounds[slot] = search.component, bounds[search.component]
                if forest.floors[search.row] > cached_bounds[slot]:
                    continue
                for feature in range(self.n_features):
                    search.point[feature] = self.columns[feature * self.column_length + position]
                self.set_bound(&search, cached_bounds[slot])
                if search.formula.kind == CHEBYSHEV:
                    visit(<Largest*>NULL, self, &search, 0)
                elif search.formula.integer_p == 1:
                    visit(<Absolute*>NULL, self, &search, 0)
                elif search.formula.integer_p == 2:
                    visit(<Square*>NULL, self, &search, 0)
                else:
                    visit(<Power*>NULL, self, &search, 0)
                forest.floors[search.row] = cached_bounds[slot] = search.bound
                if search.target != NO_ROW:
                    forest.targets[search.row], forest.weights[search.row] = search.target, search.bound
        return n_done


cdef inline double box_total(TreeTerm* term, ComponentTree tree, const Search* search, Py_ssize_t index) noexcept nogil:
    """Return the total from the query to the nearest point of a node's box."""
    cdef const double* box = tree.boxes + 2 * index * tree.n_features
    cdef double value, nearest, total = 0
    cdef Py_ssize_t feature
    for feature in range(tree.n_features):
        value = search.point[feature]
        nearest = vmin(vmax(value, box[2 * feature]), box[2 * feature + 1])
        total = accumulate(term, &search.formula, total, value, nearest, search.formula.weights, feature)
    return total


cdef inline void scan_run(TreeTerm* term, ComponentTree tree, Search* search, Py_ssize_t first, Py_ssize_t count,
                          bint is_mixed) noexcept nogil:
    """Compute the totals of up to RUN rows, and consider those in other components that are within the bound."""
    cdef vd totals[RUN_VECTORS]
    cdef vd value, column, own = vsplat(<double>search.component)
    cdef double lane_totals[RUN]
    cdef Py_ssize_t feature, v, lane
    cdef unsigned lanes
    cdef unsigned long long hits = 0
    for v in range(RUN_VECTORS):
        totals[v] = vsplat(0.0)
    for feature in range(tree.n_features):
        value = vsplat(search.point[feature])
        for v in range(RUN_VECTORS):
            column = vload(tree.columns + feature * tree.column_length + first + v * DOUBLE_LANES)
            totals[v] = accumulate(term, &search.formula, totals[v], value, column, search.formula.weights, feature)
    for v in range(RUN_VECTORS):
        lanes = vat_most(totals[v], vsplat(search.limit))
        lanes &= vat_most(vload(tree.cores + first + v * DOUBLE_LANES), vsplat(search.bound))
        if is_mixed:
            column = vload(tree.components + first + v * DOUBLE_LANES)
            lanes &= ~(vat_most(column, own) & vat_most(own, column))
        hits |= <unsigned long long>lanes << v * DOUBLE_LANES
        vstore(lane_totals + v * DOUBLE_LANES, totals[v])
    hits &= (1ULL << count) - 1
    while hits:
        lane = lowest_bit(hits)
        hits &= hits - 1
        if lane_totals[lane] <= search.limit:
            tree.consider(search, first + lane, lane_totals[lane])


cdef void visit(TreeTerm* term, ComponentTree tree, Search* search, Py_ssize_t index) noexcept nogil:
    cdef const Node* node = tree.nodes + index
    cdef Summary summary = tree.summaries[index]
    cdef Py_ssize_t first = node.start, stop = node.stop, nearer
    cdef double totals[2]
    if summary.component == search.component or summary.min_core > search.bound:
        return
    if node.feature >= 0:
        totals[0], totals[1] = box_total(term, tree, search, node.left), box_total(term, tree, search, node.left + 1)
        nearer = totals[1] < totals[0]
        search.n_visited += 2
        if totals[nearer] <= search.limit:
            visit(term, tree, search, node.left + nearer)
        if totals[1 - nearer] <= search.limit:
            visit(term, tree, search, node.left + 1 - nearer)
        return
    if summary.are_equal and summary.component != MIXED:
        stop = first + 1  # equal rows have equal core distances, and the first wins the tie
    search.n_visited += stop - first
    while first < stop:
        scan_run(term, tree, search, first, min(stop - first, RUN), summary.component == MIXED)
        first += RUN
