# build: simd
"""Bounding boxes over a kd-tree, for one radius.

A point's total to a box's nearest or farthest corner is computed by the metric's own formula. Rounding is monotonic,
so it bounds the computed total to every point in the box, with no margin. Only `pow` is not known to be monotonic.
"""

import numpy as np

cimport cython
from libc.math cimport INFINITY, nextafter, sqrt

from ..common.dense cimport prefetch_row, read_row, view_dense
from ..common.simd cimport DOUBLE_LANES, lowest_bit, vat_most, vd, vload, vmax, vmin, vsplat
from ..distances.kdtree cimport DUPLICATES, LEAF, Node
from ..distances.metric cimport (
    CHEBYSHEV, EUCLIDEAN, HAMMING, MINKOWSKI, Absolute, Largest, Power, Square, accumulate, is_angular, pair_distance,
    power, total_limit,
)
from ..metrics.haversine cimport haversine, max_chord, min_chord

cdef enum:
    MAX_FEATURES = 32
    RUN_VECTORS = 2
    RUN = RUN_VECTORS * DOUBLE_LANES  # lanes tested at once
    PREFETCH_ROWS = 16

cdef enum Target:
    POINT
    NEAREST_CORNER
    FARTHEST_CORNER

ctypedef fused BoxTerm:
    Absolute
    Square
    Power
    Largest


cdef struct Lanes:
    uint64_t inner  # those whose totals are within the inner limit
    uint64_t outer


cdef double largest_square(double root) noexcept nogil:
    """Return the largest float whose rounded square root is at most `root`, which is from 1e-100 to 1e100."""
    cdef double square = root * root * (1 + 1e-15)
    while sqrt(square) > root:
        square = nextafter(square, 0)
    return square


cdef Limits limits_for(const Formula* formula, double radius) noexcept nogil:
    """Return the limits for a metric. They are equal where the total decides, so that ties need no second look."""
    if formula.kind != EUCLIDEAN and formula.kind != MINKOWSKI:
        return Limits(radius, radius)
    if formula.kind == EUCLIDEAN and 1e-100 < radius < 1e100:  # a total that under- or overflows is far from these
        return Limits(largest_square(radius), largest_square(radius))
    # The inner margins mirror those of `total_limit`.
    return Limits(min(power(formula, radius), 1e269) * (1 - 1.0 / (1 << 20)) - 1e-270, total_limit(formula, radius))


cdef Limits chord_limits(double radius, double slack) noexcept nogil:
    """Return the limits on the squared chord for a haversine radius."""
    cdef double inner = min(min_chord(radius, slack), 3), outer = min(max_chord(radius, slack), 3)
    return Limits(largest_square(nextafter(inner, 0)) if inner > 1e-99 else -1, largest_square(outer))


cdef inline Lanes test_by_term(BoxTerm* term, Target target, BoxTree tree, const Box* leaf, uint64_t lanes,
                               const double* low, Py_ssize_t step, const double* weights) noexcept nogil:
    cdef const double* values = tree.values + leaf.start * tree.n_features
    cdef Py_ssize_t first, feature, v, n_features = tree.n_features
    cdef vd totals[RUN_VECTORS]
    cdef vd column, lowest, highest, zero = vsplat(0.0)
    cdef uint64_t left = lanes, inner = 0, outer = 0
    while left:
        first = lowest_bit(left)
        left &= ~(((1ULL << RUN) - 1) << first)
        for v in range(RUN_VECTORS):
            totals[v] = zero
        for feature in range(n_features):
            lowest = highest = vsplat(low[feature * step])
            if target != POINT:
                highest = vsplat(low[n_features + feature])
            for v in range(RUN_VECTORS):
                column = vload(values + feature * leaf.width + first + v * DOUBLE_LANES)
                if target == POINT:
                    totals[v] = accumulate(term, &tree.formula, totals[v], column, lowest, weights, feature)
                elif target == NEAREST_CORNER:
                    totals[v] = accumulate(term, &tree.formula, totals[v], column,
                                           <vd>vmin(vmax(column, lowest), highest), weights, feature)
                else:
                    totals[v] = accumulate(term, &tree.formula, totals[v], <vd>vmax(column - lowest, highest - column),
                                           zero, weights, feature)
        for v in range(RUN_VECTORS):
            inner |= <uint64_t>vat_most(totals[v], vsplat(tree.limits.inner)) << v * DOUBLE_LANES << first
            outer |= <uint64_t>vat_most(totals[v], vsplat(tree.limits.outer)) << v * DOUBLE_LANES << first
    return Lanes(inner & lanes, outer & lanes)


cdef inline Lanes test_lanes(Target target, BoxTree tree, const Box* leaf, uint64_t lanes, const double* low,
                             Py_ssize_t step) noexcept nogil:
    """Compare with the limits the totals from a leaf's lanes to a box, or to a point whose values are `step` apart."""
    cdef const double* weights = tree.formula.weights
    if tree.formula.integer_p == 2 and weights == NULL:
        return test_by_term(<Square*>NULL, target, tree, leaf, lanes, low, step, NULL)
    if tree.formula.integer_p == 2:
        return test_by_term(<Square*>NULL, target, tree, leaf, lanes, low, step, weights)
    if tree.formula.kind == CHEBYSHEV:
        return test_by_term(<Largest*>NULL, target, tree, leaf, lanes, low, step, weights)
    if tree.formula.integer_p == 1:
        return test_by_term(<Absolute*>NULL, target, tree, leaf, lanes, low, step, weights)
    return test_by_term(<Power*>NULL, target, tree, leaf, lanes, low, step, weights)


cdef bint is_within(BoxTree tree, Py_ssize_t position, Py_ssize_t other) noexcept nogil:
    """Return whether the exact distance between the rows at two positions is within the radius."""
    cdef double a[MAX_FEATURES]
    cdef double b[MAX_FEATURES]
    read_row(&tree.X, tree.order[position], a, 1)
    read_row(&tree.X, tree.order[other], b, 1)
    if tree.is_haversine:
        return haversine(a, b) <= tree.radius
    return pair_distance(&tree.formula, a, b, 1, tree.formula.weights, tree.n_features) <= tree.radius


cdef bint has_equal_angles(BoxTree tree, const Box* box) noexcept nogil:
    """Return whether rows whose points on the sphere are equal are so themselves."""
    cdef double first[2]
    cdef double other[2]
    cdef Py_ssize_t position
    read_row(&tree.X, tree.order[box.start], first, 1)
    for position in range(box.start + 1, box.stop):
        read_row(&tree.X, tree.order[position], other, 1)
        if first[0] != other[0] or first[1] != other[1]:
            return False
    return True


cdef double* doubles(double[::1] array) except NULL:
    return &array[0]


@cython.final
cdef class BoxTree:
    """It is built by `load` on all leaves, and then `finish`.

    The kd-tree is over the rows of X under `metric`. If a `slack` is given, it is over their unit vectors instead, the
    radius is a haversine distance, and the slack is as in metrics/haversine.pxd.
    """

    def __init__(self, KDTree tree not None, Metric metric not None, X, double radius, slack=None):
        self.X, self.formula, self.radius, self.is_haversine = view_dense(X), metric.formula, radius, slack is not None
        self.n_rows, self.n_features = tree.n_rows, tree.n_features
        self.order = tree.order_memory.view(np.int32)[:tree.n_rows]
        if (not metric.n_features == self.n_features <= MAX_FEATURES or self.X.n_rows != self.n_rows
                or self.X.n_features != (2 if self.is_haversine else self.n_features)
                or is_angular(&self.formula) or self.formula.kind == HAMMING):
            raise ValueError("The tree does not fit the rows or the metric.")
        self.limits = chord_limits(radius, slack) if self.is_haversine else limits_for(&self.formula, radius)

        # Halving an oversized leaf makes leaves of at least MAX_LANES / 2 rows, and two boxes for each.
        cdef Py_ssize_t capacity = tree.n_nodes + 4 * self.n_rows // MAX_LANES
        boxes = np.empty(capacity * sizeof(Box) // sizeof(double) + 1)
        self.boxes, self.leaves, self.n_boxes = <Box*>doubles(boxes), np.empty(capacity, np.int32), 1
        self.boxes[0] = Box(0, self.n_rows, 0, 0, 0, False)
        with nogil:
            self.copy_node(tree, 0, 0)
        bounds, values = np.empty(2 * self.n_boxes * self.n_features), np.zeros(self.n_rows * self.n_features + RUN)
        self.bounds, self.values, self.memory = doubles(bounds), doubles(values), (boxes, bounds, values, metric, X)

    cdef void copy_node(self, KDTree tree, Py_ssize_t node, Py_ssize_t box) noexcept nogil:
        """Copy a subtree. A child's number is always above its parent's."""
        cdef const Node* source = tree.nodes + node
        cdef Py_ssize_t side, left = self.n_boxes
        if source.feature == DUPLICATES and (not self.is_haversine or has_equal_angles(self, self.boxes + box)):
            self.boxes[box].width, self.leaves[self.n_leaves] = 1, box
            self.n_leaves += 1
        elif source.feature == DUPLICATES or source.feature == LEAF:
            self.add_leaves(box)
        else:
            self.boxes[box].left, self.n_boxes = left, left + 2
            for side in range(2):
                node = source.left + side
                self.boxes[left + side] = Box(tree.nodes[node].start, tree.nodes[node].stop, 0, 0, box, False)
                self.copy_node(tree, node, left + side)

    cdef void add_leaves(self, Py_ssize_t box) noexcept nogil:
        """Make a box a leaf, or halve it until its parts have a lane for each row."""
        cdef Py_ssize_t start = self.boxes[box].start, stop = self.boxes[box].stop, left = self.n_boxes
        if stop - start <= MAX_LANES:
            self.boxes[box].width, self.leaves[self.n_leaves] = stop - start, box
            self.n_leaves += 1
            return
        self.boxes[box].left, self.n_boxes = left, left + 2
        self.boxes[left] = Box(start, (start + stop) // 2, 0, 0, box, False)
        self.boxes[left + 1] = Box((start + stop) // 2, stop, 0, 0, box, False)
        self.add_leaves(left)
        self.add_leaves(left + 1)

    def load(self, points, Py_ssize_t first_leaf, Py_ssize_t last_leaf):
        """Copy the points of a range of leaves from the kd-tree's rows, and compute the leaves' boxes."""
        cdef Dense P = view_dense(points)
        cdef Py_ssize_t i, lane, feature
        cdef const Box* leaf
        cdef double* values
        cdef double* low
        cdef double lowest, highest
        if P.n_rows != self.n_rows or P.n_features != self.n_features:
            raise ValueError("The points do not fit the tree.")
        with nogil:
            for i in range(max(first_leaf, 0), min(last_leaf, self.n_leaves)):
                leaf = self.boxes + self.leaves[i]
                values, low = self.values + leaf.start * P.n_features, self.bounds + 2 * self.leaves[i] * P.n_features
                for lane in range(leaf.width):
                    prefetch_row(&P, self.order[min(leaf.start + lane + PREFETCH_ROWS, self.n_rows - 1)])
                    read_row(&P, self.order[leaf.start + lane], values + lane, leaf.width)
                for feature in range(P.n_features):
                    lowest, highest = INFINITY, -INFINITY
                    for lane in range(feature * leaf.width, (feature + 1) * leaf.width):
                        lowest, highest = min(lowest, values[lane]), max(highest, values[lane])
                    low[feature], low[P.n_features + feature] = lowest, highest

    def finish(self):
        """Compute the boxes above the leaves."""
        cdef Py_ssize_t box
        with nogil:
            for box in range(self.n_boxes - 1, -1, -1):
                self.measure_box(box)

    cdef void measure_box(self, Py_ssize_t box) noexcept nogil:
        cdef Py_ssize_t n_features = self.n_features, feature
        cdef double* low = self.bounds + 2 * box * n_features
        cdef double* high = low + n_features
        cdef const double* children = self.bounds + 2 * self.boxes[box].left * n_features
        cdef double centre[MAX_FEATURES]
        for feature in range(n_features):
            if not self.boxes[box].width:
                low[feature] = min(children[feature], children[2 * n_features + feature])
                high[feature] = max(children[n_features + feature], children[3 * n_features + feature])
            centre[feature] = low[feature] / 2 + high[feature] / 2
        self.boxes[box].is_small = pair_distance(
            &self.formula, centre, low, 1, self.formula.weights, n_features) <= self.radius

    cdef uint64_t lanes_near(self, const Box* leaf, uint64_t lanes, Py_ssize_t box) noexcept nogil:
        """Return those of a leaf's lanes that may have a neighbour in a box."""
        return test_lanes(NEAREST_CORNER, self, leaf, lanes, self.bounds + 2 * box * self.n_features, 1).outer

    cdef uint64_t lanes_covering(self, const Box* leaf, uint64_t lanes, Py_ssize_t box) noexcept nogil:
        """Return those of a leaf's lanes that certainly have the whole of a box within the radius."""
        if not self.boxes[box].is_small:
            return 0
        return test_lanes(FARTHEST_CORNER, self, leaf, lanes, self.bounds + 2 * box * self.n_features, 1).inner

    cdef uint64_t neighbours(self, const Box* leaf, uint64_t lanes, const Box* other, Py_ssize_t lane) noexcept nogil:
        """Return those of a leaf's lanes that are within the radius of one lane of another leaf, or of the same."""
        cdef Lanes found = test_lanes(POINT, self, leaf, lanes, self.values + other.start * self.n_features + lane,
                                      other.width)
        cdef uint64_t doubtful = found.outer & ~found.inner
        while doubtful:
            if is_within(self, leaf.start + lowest_bit(doubtful), other.start + lane):
                found.inner |= doubtful & -doubtful
            doubtful &= doubtful - 1
        return found.inner
