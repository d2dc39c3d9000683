# build: simd
"""Ward's linkage by reciprocal nearest neighbours: each round merges all clusters that are each other's nearest.

A union is never nearer to a third cluster than both its parts were, so a cluster keeps its nearest until one of the two
is merged. The others search again, through a kd-tree or a float32 screen. Either only rules clusters out, and
`ward_cost` decides among the rest.

The screen. Write q and x for two centroids, shifted and scaled, a and b for their sizes, and m for the number of
features. The merge costs at most `best`, in the same units, only if

    |q - x|^2 / 2 <= best / 2 * (1 / a + 1 / b)

The left side is |x|^2 / 2 - q.x + |q|^2 / 2. In float32, with the rounding of q and x, that errs by under
e (|q|^2 + |x|^2), where e = 1.1 (m + 8) 2^-24, and by under m 2^-100 through underflow. Shrinking both half squares by
the factor 1 - 4 e takes off twice that error. The second half, and a margin of 2^-20 on `best`, cover the few roundings
of the comparison itself.
"""

import numpy as np

cimport cython
from libc.math cimport INFINITY, sqrt
from libc.stdint cimport INT64_MAX, int64_t
from libc.string cimport memcpy

from ..common.scratch cimport Scratch
from ..common.simd cimport (
    FLOAT_LANES, FLOAT_PANEL, TILE_ROWS, TILE_SIZE, TILE_VECTORS, lowest_bit, vat_most, vf, vload, vmin, vmuladd,
    vsplat, vstore,
)
from ..distances.collect cimport Collector
from ..distances.metric cimport Formula, Product
from ..distances.tile cimport tile
from .linkage cimport merge_centroids, ward_cost

PANEL_WIDTH = FLOAT_PANEL

cdef enum:
    UNKNOWN = -1  # in place of a cluster's nearest
    STRIP_BYTES = 128 * 1024  # the panels that a block of queries shares stay in the L2 cache
    EXTRA_LINES = 2  # a panel starts with each cluster's shrunken half square, and then the inverse of its size

cdef enum Fate:
    UNCHANGED
    GROWN
    ABSORBED


@cython.final
cdef class Clusters:
    """The clusters that are left, which are the first `n_active` of `centroids`, `sizes`, `rows` and `nearest`.

    Merge i joins the cluster of row `edges[0, i]` to that of row `edges[1, i]`, which goes on to stand for the union.
    """

    cdef readonly Py_ssize_t n_active
    cdef readonly double[:, ::1] centroids
    cdef readonly double[::1] sizes, merge_costs
    cdef readonly int64_t[::1] rows, nearest
    cdef readonly int64_t[:, ::1] edges
    cdef double[::1] costs  # of merging each cluster with its nearest

    def __init__(self, double[:, ::1] centroids):
        cdef Py_ssize_t n_rows = centroids.shape[0]
        if centroids.shape[1] < 1:
            raise ValueError("The centroids need at least one feature.")
        self.n_active, self.centroids, self.sizes = n_rows, centroids, np.ones(n_rows)
        self.rows, self.nearest = np.arange(n_rows, dtype=np.int64), np.full(n_rows, UNKNOWN, np.int64)
        self.costs = np.full(n_rows, np.inf)
        self.edges, self.merge_costs = np.empty((2, n_rows - 1), np.int64), np.empty(n_rows - 1)

    cdef int check_queries(self, const int64_t[::1] queries) except -1:
        cdef Py_ssize_t i
        for i in range(queries.shape[0]):
            if not 0 <= queries[i] < self.n_active:
                raise ValueError("A query is not an active cluster.")
        return 0

    cdef bint consider(self, int64_t cluster, int64_t other) noexcept nogil:
        """Make `other` the cluster's nearest if it is nearer, or as near and lower. Return whether it is."""
        cdef bint wins_ties = <size_t>other < <size_t>self.nearest[cluster]
        if other == cluster or other >= self.n_active or (self.costs[cluster] == 0 and not wins_ties):
            return False
        cdef double cost = ward_cost(&self.centroids[cluster, 0], self.sizes[cluster], &self.centroids[other, 0],
                                     self.sizes[other], self.centroids.shape[1])
        if cost < self.costs[cluster] or (cost == self.costs[cluster] and wins_ties):
            self.nearest[cluster], self.costs[cluster] = other, cost
            return True
        return False

    def merge_reciprocal(self):
        """Merge each cluster with its nearest, if that has none nearer and neither has been merged in this round.

        Equal centroids all name the lowest of them, and are merged together. The merged clusters, and those whose
        nearest was one of them, are left with an unknown nearest.
        """
        cdef unsigned char[::1] fates = np.zeros(self.n_active, np.uint8)
        cdef int64_t[::1] numbers = np.empty(self.n_active, np.int64)
        cdef Py_ssize_t n_features = self.centroids.shape[1], merge = self.centroids.shape[0] - self.n_active
        cdef int64_t cluster, other, n_kept = 0
        with nogil:
            for cluster in range(self.n_active):
                other = self.nearest[cluster]
                if other == UNKNOWN or fates[cluster] != UNCHANGED or self.costs[other] < self.costs[cluster]:
                    continue
                if self.costs[cluster] == 0:
                    if other > cluster or fates[other] == ABSORBED:
                        continue
                elif fates[other] != UNCHANGED:
                    continue
                self.edges[0, merge], self.edges[1, merge] = self.rows[cluster], self.rows[other]
                self.merge_costs[merge] = self.costs[cluster]
                merge_centroids(&self.centroids[cluster, 0], self.sizes[cluster], &self.centroids[other, 0],
                                self.sizes[other], n_features)
                self.sizes[other] += self.sizes[cluster]
                fates[cluster], fates[other], merge = ABSORBED, GROWN, merge + 1
            for cluster in range(self.n_active):
                numbers[cluster] = n_kept
                n_kept += fates[cluster] != ABSORBED
            for cluster in range(self.n_active):
                if fates[cluster] != ABSORBED:
                    other = self.nearest[cluster]
                    if other == UNKNOWN or fates[cluster] != UNCHANGED or fates[other] != UNCHANGED:
                        self.move(cluster, numbers[cluster], UNKNOWN, INFINITY)
                    else:
                        self.move(cluster, numbers[cluster], numbers[other], self.costs[cluster])
        self.n_active = n_kept

    cdef inline void move(self, int64_t cluster, int64_t number, int64_t nearest, double cost) noexcept nogil:
        if number != cluster:
            memcpy(&self.centroids[number, 0], &self.centroids[cluster, 0], self.centroids.shape[1] * sizeof(double))
        self.sizes[number], self.rows[number] = self.sizes[cluster], self.rows[cluster]
        self.nearest[number], self.costs[number] = nearest, cost


@cython.final
cdef class NearestCluster(Collector):
    """Finds the queries' nearest clusters from an index over the centroids, where none is smaller than `min_size`."""

    cdef Clusters clusters
    cdef const int64_t[::1] queries
    cdef double min_size

    def __init__(self, Clusters clusters not None, const int64_t[::1] queries, double min_size):
        clusters.check_queries(queries)
        Collector.__init__(self, queries.shape[0], INFINITY)
        self.clusters, self.queries, self.min_size = clusters, queries, min_size

    cdef void keep(self, Py_ssize_t query, int64_t row, double distance) noexcept nogil:
        cdef int64_t cluster = self.queries[query]
        if row >= 0 and self.clusters.consider(cluster, row):
            # The margin covers the rounding of two sums of a million squares.
            self.bounds[query] = (1 + 1e-9) * sqrt(
                self.clusters.costs[cluster] * (1 / self.clusters.sizes[cluster] + 1 / self.min_size))
            self.tie_rows[query] = row if self.bounds[query] == 0 else INT64_MAX


cdef struct Query:  # a cluster passes if its score - limit / size <= threshold
    int64_t cluster
    double half_square
    float limit
    float threshold


@cython.final
cdef class WardScreen:
    """The active centroids as float32 panels, less `centre` and times `scale`. No value may then exceed 2^32."""

    cdef Clusters clusters
    cdef Scratch scratch
    cdef const double[::1] centre
    cdef double scale
    cdef float* panels
    cdef Py_ssize_t n_features

    def __init__(self, Clusters clusters not None, const double[::1] centre, double scale):
        self.clusters, self.centre, self.scale, self.n_features = clusters, centre, scale, clusters.centroids.shape[1]
        if centre.shape[0] != self.n_features:
            raise ValueError("The centre does not fit the centroids.")
        self.scratch = Scratch()
        self.panels = <float*>self.scratch.take(
            (clusters.n_active + FLOAT_PANEL) * (self.n_features + EXTRA_LINES) * sizeof(float))

    cdef inline float* lane_of(self, int64_t cluster) noexcept nogil:
        return self.panels + cluster // FLOAT_PANEL * FLOAT_PANEL * (self.n_features + EXTRA_LINES) + (
            cluster % FLOAT_PANEL)

    def pack(self, Py_ssize_t first_panel, Py_ssize_t stop_panel):
        """Fill these panels from the present centroids. Unused lanes repeat the last cluster."""
        cdef Clusters clusters = self.clusters
        cdef Py_ssize_t panel, lane, feature, cluster
        cdef double value, shrink = 1 - 4.4 * (self.n_features + 8) / (1 << 24)
        cdef double squares[FLOAT_PANEL]
        cdef const double* centroid
        cdef float* lines
        with nogil:
            for panel in range(max(first_panel, 0), min(stop_panel, (clusters.n_active - 1) // FLOAT_PANEL + 1)):
                lines = self.lane_of(panel * FLOAT_PANEL)
                for lane in range(FLOAT_PANEL):
                    cluster = min(panel * FLOAT_PANEL + lane, clusters.n_active - 1)
                    centroid, squares[lane] = &clusters.centroids[cluster, 0], 0
                    lines[FLOAT_PANEL + lane] = <float>(1 / clusters.sizes[cluster])
                    for feature in range(self.n_features):
                        lines[(EXTRA_LINES + feature) * FLOAT_PANEL + lane] = <float>(
                            (centroid[feature] - self.centre[feature]) * self.scale)
                for feature in range(EXTRA_LINES, EXTRA_LINES + self.n_features):
                    for lane in range(FLOAT_PANEL):
                        value = lines[feature * FLOAT_PANEL + lane]
                        squares[lane] += value * value
                for lane in range(FLOAT_PANEL):
                    lines[lane] = <float>(squares[lane] / 2 * shrink)

    cdef inline void set_limit(self, Query* query) noexcept nogil:
        cdef double limit = self.clusters.costs[query.cluster] * self.scale * self.scale / 2 * (1 + 1.0 / (1 << 20))
        limit = limit + 1e-20 if limit < 1e37 else INFINITY  # the term keeps products from being subnormal
        query.limit = <float>limit
        query.threshold = <float>(limit / self.clusters.sizes[query.cluster] - query.half_square
                                  + self.n_features * 1e-30)

    cdef void consider_hits(self, Query* query, const float* scores, Py_ssize_t first) noexcept nogil:
        """Measure the clusters of a panel that pass the screen. Each one that is nearer tightens it for the rest."""
        cdef const float* inverse_sizes = self.lane_of(first) + FLOAT_PANEL
        cdef Py_ssize_t v, lane
        cdef unsigned lanes
        cdef vf margins
        for v in range(TILE_VECTORS):
            margins = vmuladd(vsplat(-query.limit), vload(inverse_sizes + v * FLOAT_LANES),
                              vload(scores + v * FLOAT_LANES))
            lanes = vat_most(margins, vsplat(query.threshold))
            while lanes:
                lane = v * FLOAT_LANES + lowest_bit(lanes)
                lanes &= lanes - 1
                if scores[lane] - query.limit * inverse_sizes[lane] <= query.threshold and self.clusters.consider(
                        query.cluster, first + lane):
                    self.set_limit(query)

    cdef inline void screen_tile(self, Query* queries, const float* words, Py_ssize_t first) noexcept nogil:
        """Score TILE_ROWS queries against the panel that starts at cluster `first`."""
        cdef vf totals[TILE_SIZE]
        cdef vf least, margins, limit
        cdef float scores[TILE_ROWS * FLOAT_PANEL]
        cdef const float* panel = self.panels + first * (self.n_features + EXTRA_LINES)
        cdef Py_ssize_t row, v
        cdef unsigned hit_rows = 0
        for v in range(TILE_SIZE):
            totals[v] = vload(panel + v % TILE_VECTORS * FLOAT_LANES)
        tile(<Product*>NULL, <const Formula*>NULL, &totals[0], words, self.n_features, TILE_ROWS,
             panel + EXTRA_LINES * FLOAT_PANEL, self.n_features, NULL)
        for row in range(TILE_ROWS):
            limit = vsplat(-queries[row].limit)
            least = vmuladd(limit, vload(panel + FLOAT_PANEL), totals[row * TILE_VECTORS])
            for v in range(1, TILE_VECTORS):
                margins = vmuladd(limit, vload(panel + FLOAT_PANEL + v * FLOAT_LANES), totals[row * TILE_VECTORS + v])
                least = vmin(least, margins)
            hit_rows |= <unsigned>(vat_most(least, vsplat(queries[row].threshold)) > 0) << row
        if hit_rows:
            for v in range(TILE_SIZE):
                vstore(scores + v * FLOAT_LANES, totals[v])
            while hit_rows:
                row = lowest_bit(hit_rows)
                hit_rows &= hit_rows - 1
                self.consider_hits(queries + row, scores + row * FLOAT_PANEL, first)

    def search(self, const int64_t[::1] clusters):
        """Find the nearest of each of these clusters."""
        self.clusters.check_queries(clusters)
        if clusters.shape[0] == 0:
            return
        cdef Py_ssize_t n_features = self.n_features, n_tiles = (clusters.shape[0] - 1) // TILE_ROWS + 1
        cdef Py_ssize_t n_panels = (self.clusters.n_active - 1) // FLOAT_PANEL + 1
        cdef Py_ssize_t strip_panels = max(STRIP_BYTES // (4 * FLOAT_PANEL * (n_features + EXTRA_LINES)), 1)
        cdef Py_ssize_t n_strips = (n_panels - 1) // strip_panels + 1, step, start, panel, i, feature
        cdef Scratch scratch = Scratch()
        cdef Query* queries = <Query*>scratch.take(n_tiles * TILE_ROWS * sizeof(Query))
        cdef float* words = <float*>scratch.take(n_tiles * TILE_ROWS * n_features * sizeof(float))
        cdef const float* lane
        with nogil:
            for i in range(n_tiles * TILE_ROWS):  # the last tile is filled up with copies
                queries[i].cluster = clusters[min(i, clusters.shape[0] - 1)]
                lane = self.lane_of(queries[i].cluster)
                queries[i].half_square = lane[0]
                for feature in range(n_features):
                    words[i * n_features + feature] = -lane[(EXTRA_LINES + feature) * FLOAT_PANEL]
                # In sorted rows, the adjacent one sets a close limit. Each would otherwise be nearer than the last.
                self.clusters.consider(queries[i].cluster, queries[i].cluster - 1 if queries[i].cluster else 1)
                self.set_limit(queries + i)
            for step in range(n_strips):
                start = (clusters[0] // FLOAT_PANEL // strip_panels + step) % n_strips * strip_panels
                for i in range(n_tiles):
                    for panel in range(start, min(start + strip_panels, n_panels)):
                        self.screen_tile(queries + i * TILE_ROWS, words + i * TILE_ROWS * n_features,
                                         panel * FLOAT_PANEL)
