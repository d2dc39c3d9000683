"""Agglomeration along the edges of a graph. A union may be nearer than its parts, so the closest pair is always next.

A merge makes a new node, and hands it the edges of both parts. So a node's edges to older nodes never change their
cost, and can only go. A heap holds each node under the cheapest of those, which is looked for again if it has gone by
the time that the node comes up.

Edge e has the halves 2 e and 2 e + 1, one at each end. `owners` gives a half's node, and a node's halves form a linked
list from its `head` through `following`.
"""

import numpy as np

cimport cython
from libc.stdint cimport int64_t

from ..common.dense cimport Dense, read_row, view_dense
from ..common.scratch cimport Scratch
from ..distances.metric cimport Metric, pair_distance
from .linkage cimport merge_centroids, merged_distance, ward_cost

cdef enum:
    NONE = -1


cdef struct Entry:
    double cost
    int64_t node
    int64_t partner


cdef struct Vertex:
    int64_t head
    int64_t row  # whose place in `centroids` the node has
    int64_t seen_by  # the last new node that was given an edge to this one
    int64_t edge  # that edge
    double size  # 0 once it has been merged


cdef inline bint precedes(Entry a, Entry b) noexcept nogil:
    return a.cost < b.cost or (a.cost == b.cost and a.node < b.node)


@cython.final
cdef class GraphLinkage:
    """Merges along distinct `edges`, given as pairs of rows.

    For average and complete linkage, `values` are the edges' distances as one line. For Ward's, they are the rows. They
    are overwritten.
    """

    cdef readonly object children, heights
    cdef Scratch scratch
    cdef bint is_ward, is_average
    cdef double[:, ::1] centroids
    cdef double[::1] costs
    cdef Vertex* vertices
    cdef int64_t* owners
    cdef int64_t* following
    cdef Entry* heap
    cdef Py_ssize_t n_rows, n_merges, heap_size, n_steps

    def __init__(self, str linkage, const int64_t[:, :] edges, double[:, ::1] values, Py_ssize_t n_rows,
                 Py_ssize_t n_merges):
        cdef Py_ssize_t n_edges = edges.shape[1], half, node
        self.is_ward, self.is_average, self.n_rows = linkage == "ward", linkage == "average", n_rows
        if edges.shape[0] != 2 or not 0 <= n_merges < n_rows or values.shape[0] != (n_rows if self.is_ward else 1) or (
                not self.is_ward and values.shape[1] != n_edges):
            raise ValueError("The values do not fit the graph.")
        self.centroids = values
        self.costs = np.empty(n_edges) if self.is_ward else np.asarray(values)[0]
        self.children, self.heights = np.empty((n_merges, 2), np.int64), np.empty(n_merges)
        self.scratch = Scratch()
        self.vertices = <Vertex*>self.scratch.take(2 * n_rows * sizeof(Vertex))
        self.heap = <Entry*>self.scratch.take(2 * n_rows * sizeof(Entry))
        self.owners = <int64_t*>self.scratch.take(2 * n_edges * sizeof(int64_t))
        self.following = <int64_t*>self.scratch.take(2 * n_edges * sizeof(int64_t))
        for node in range(n_rows):
            self.vertices[node] = Vertex(NONE, node, NONE, NONE, 1)
        for half in range(2 * n_edges):
            if not 0 <= edges[half % 2, half // 2] < n_rows:
                raise ValueError("An edge leaves the rows.")
            self.attach(half, edges[half % 2, half // 2])

    cdef inline void attach(self, int64_t half, int64_t node) noexcept nogil:
        self.owners[half], self.following[half] = node, self.vertices[node].head
        self.vertices[node].head = half

    cdef void push(self, Entry entry) noexcept nogil:
        cdef Py_ssize_t hole = self.heap_size
        self.heap_size += 1
        while hole and precedes(entry, self.heap[(hole - 1) // 2]):
            self.heap[hole] = self.heap[(hole - 1) // 2]
            hole = (hole - 1) // 2
        self.heap[hole] = entry

    cdef Entry pop(self) noexcept nogil:
        cdef Entry first = self.heap[0], last = self.heap[self.heap_size - 1]
        cdef Py_ssize_t hole = 0, child = 1
        self.heap_size -= 1
        while child < self.heap_size:
            child += child + 1 < self.heap_size and precedes(self.heap[child + 1], self.heap[child])
            if not precedes(self.heap[child], last):
                break
            self.heap[hole] = self.heap[child]
            hole, child = child, 2 * child + 1
        self.heap[hole] = last
        return first

    cdef void enqueue(self, int64_t node, bint is_new) noexcept nogil:
        """Put a node on the heap under its cheapest edge to an older one, if it has any. Ties go to the oldest."""
        cdef Entry best = Entry(0, node, NONE)
        cdef Vertex own = self.vertices[node]
        cdef int64_t half = own.head, other
        cdef double cost
        while half != NONE:
            other = self.owners[half ^ 1]
            self.n_steps += 1
            if other != NONE and other < node:
                if is_new and self.is_ward:
                    self.costs[half // 2] = ward_cost(
                        &self.centroids[own.row, 0], own.size, &self.centroids[self.vertices[other].row, 0],
                        self.vertices[other].size, self.centroids.shape[1])
                cost = self.costs[half // 2]
                if best.partner == NONE or cost < best.cost or (cost == best.cost and other < best.partner):
                    best.cost, best.partner = cost, other
            half = self.following[half]
        if best.partner != NONE:
            self.push(best)

    cdef void merge(self, int64_t first, int64_t second, int64_t node) noexcept nogil:
        """Make a new node of two. It drops the edge between them, and joins their two edges to any third node."""
        cdef Vertex a = self.vertices[first], b = self.vertices[second]
        cdef Vertex* neighbour
        cdef int64_t half, following, other
        cdef Py_ssize_t side
        if self.is_ward:
            merge_centroids(&self.centroids[a.row, 0], a.size, &self.centroids[b.row, 0], b.size,
                            self.centroids.shape[1])
        self.vertices[node] = Vertex(NONE, b.row, NONE, NONE, a.size + b.size)
        self.vertices[first].size = self.vertices[second].size = 0
        for side in range(2):
            following = b.head if side else a.head
            while following != NONE:
                half, following = following, self.following[following]
                other = self.owners[half ^ 1]
                if other == NONE or other == first or other == second:
                    continue
                neighbour = self.vertices + other
                if neighbour.seen_by != node:
                    neighbour.seen_by, neighbour.edge = node, half // 2
                    self.attach(half, node)
                else:
                    self.costs[neighbour.edge] = merged_distance(self.is_average, self.costs[neighbour.edge], a.size,
                                                                 self.costs[half // 2], b.size)
                    self.owners[half] = self.owners[half ^ 1] = NONE

    def start(self, Py_ssize_t start, Py_ssize_t stop):
        """Put these rows on the heap. Each must be put there once, before `advance`."""
        cdef Py_ssize_t row
        with nogil:
            for row in range(max(start, 0), min(stop, self.n_rows)):
                if self.heap_size < self.n_rows:
                    self.enqueue(row, True)

    def advance(self, Py_ssize_t n_pairs):
        """Go on until about `n_pairs` edges have been read, and return the number of merges so far."""
        cdef int64_t[:, ::1] children = self.children
        cdef double[::1] heights = self.heights
        cdef Entry entry
        self.n_steps = 0
        with nogil:
            while self.n_merges < heights.shape[0] and self.heap_size and self.n_steps < n_pairs:
                entry = self.pop()
                if self.vertices[entry.node].size == 0:
                    continue
                if self.vertices[entry.partner].size == 0:
                    self.enqueue(entry.node, False)
                    continue
                children[self.n_merges, 0], children[self.n_merges, 1] = entry.partner, entry.node
                heights[self.n_merges] = entry.cost
                self.merge(entry.node, entry.partner, self.n_rows + self.n_merges)
                self.enqueue(self.n_rows + self.n_merges, True)
                self.n_merges += 1
        if self.heap_size == 0 and self.n_merges < heights.shape[0]:
            raise ValueError("The graph is not connected.")
        return self.n_merges


def edge_distances(Metric metric not None, rows, const int64_t[:, :] edges, double[::1] distances):
    """Write the distance between the two rows of each edge."""
    cdef Dense X = view_dense(rows)
    if X.n_features != metric.n_features or edges.shape[0] != 2 or edges.shape[1] != distances.shape[0]:
        raise ValueError("The edges do not fit the rows.")
    cdef Scratch scratch = Scratch()
    cdef double* pair = <double*>scratch.take(2 * X.n_features * sizeof(double))
    cdef Py_ssize_t edge, end
    with nogil:
        for edge in range(edges.shape[1]):
            for end in range(2):
                read_row(&X, min(max(edges[end, edge], 0), X.n_rows - 1), pair + end * X.n_features, 1)
            distances[edge] = pair_distance(&metric.formula, pair, pair + X.n_features, 1, metric.formula.weights,
                                            X.n_features)
