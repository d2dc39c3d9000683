"""The steps of Borůvka's algorithm, and the collector that finds a row's nearest in another component."""

import numpy as np

cimport cython
from libc.math cimport INFINITY

from ..common.disjoint_set cimport find_root, unite
from ..distances.collect cimport Collector


@cython.final
cdef class Forest:
    """A spanning forest that starts without edges.

    Each row's `neighbours` are its nearest rows, at `distances` that increase. The edges are written into `edges` and
    `edge_weights`.
    """

    def __init__(self, const double[::1] cores, const int32_t[:, ::1] neighbours, const double[:, ::1] distances,
                 int64_t[:, ::1] edges, double[::1] edge_weights):
        cdef Py_ssize_t n_rows = cores.shape[0]
        if not (neighbours.shape[0] == distances.shape[0] == edges.shape[1] + 1 == edge_weights.shape[0] + 1 == n_rows
                and neighbours.shape[1] == distances.shape[1] > 0 and edges.shape[0] == 2):
            raise ValueError("The arrays do not fit the rows.")
        self.n_rows = self.n_components = n_rows
        self.cores, self.neighbours, self.distances = cores, neighbours, distances
        self.edges, self.edge_weights = edges, edge_weights
        self.components, self.targets = np.arange(n_rows, dtype=np.int64), np.arange(n_rows, dtype=np.int64)
        self.weights, self.floors = np.zeros(n_rows), np.maximum(cores, distances[:, distances.shape[1] - 1])

    cdef int check_rows(self, const int64_t[::1] rows) except -1:
        cdef Py_ssize_t i
        for i in range(rows.shape[0]):
            if not 0 <= rows[i] < self.n_rows:
                raise ValueError("A row is not in the forest.")
        return 0

    def replace_inner_edges(self, Py_ssize_t start, Py_ssize_t stop):
        """Give each row whose target has joined its component the lightest edge that its neighbours still offer."""
        cdef Py_ssize_t row, slot
        cdef int64_t own, other, target
        cdef double weight, lightest
        with nogil:
            for row in range(max(start, 0), min(stop, self.n_rows)):
                own = self.components[row]
                if self.targets[row] == NO_ROW or self.components[self.targets[row]] != own:
                    continue
                target, lightest = NO_ROW, INFINITY
                for slot in range(self.neighbours.shape[1]):
                    other, weight = self.neighbours[row, slot], max(self.distances[row, slot], self.cores[row])
                    if weight > lightest:
                        break
                    if <size_t>other < <size_t>self.n_rows and self.components[other] != own:
                        weight = max(weight, self.cores[other])
                        if is_lighter(weight, other, lightest, target):
                            target, lightest = other, weight
                self.targets[row], self.weights[row] = target, lightest

    def merge(self, const unsigned char[::1] is_chosen):
        """Add each chosen component's lightest known edge, and number the components again.

        Of equal edges, a component takes the one whose pair of rows sorts first. Any cycle consists of equal edges, so
        it does not matter which of them is left out.
        """
        if is_chosen.shape[0] != self.n_components:
            raise ValueError("The choice does not fit the components.")
        cdef int64_t[::1] parents = np.arange(self.n_components, dtype=np.int64)
        cdef int64_t[::1] best = np.full(self.n_components, NO_ROW, np.int64)
        cdef int64_t[::1] numbers = best
        cdef Py_ssize_t n_edges = self.n_rows - self.n_components, n_merged = 0
        cdef int64_t row, component, root
        with nogil:
            for row in range(self.n_rows):
                component = self.components[row]
                if is_chosen[component] and self.targets[row] != NO_ROW and (
                        best[component] == NO_ROW or edge_precedes(self, row, best[component])):
                    best[component] = row
            for component in range(self.n_components):
                row = best[component]
                if row != NO_ROW and unite(&parents[0], component, self.components[self.targets[row]]):
                    self.edges[0, n_edges], self.edges[1, n_edges] = row, self.targets[row]
                    self.edge_weights[n_edges] = self.weights[row]
                    n_edges += 1
            for component in range(self.n_components):
                root = find_root(&parents[0], component)
                numbers[component] = n_merged if root == component else numbers[root]
                n_merged += root == component
            for row in range(self.n_rows):
                self.components[row] = numbers[self.components[row]]
        if n_merged == self.n_components:
            raise ValueError("Some distances are NaN, so the rows cannot be joined in a tree.")
        self.n_components = n_merged


cdef inline bint edge_precedes(Forest forest, int64_t row, int64_t other) noexcept nogil:
    """Return whether one row's edge sorts before another's: by weight, then by its lower row, then by its higher."""
    cdef int64_t target = forest.targets[row], other_target = forest.targets[other]
    if forest.weights[row] != forest.weights[other]:
        return forest.weights[row] < forest.weights[other]
    if min(row, target) != min(other, other_target):
        return min(row, target) < min(other, other_target)
    return max(row, target) < max(other, other_target)


@cython.final
cdef class NearestOutside(Collector):
    """Keeps in the forest each query's lightest edge to another component.

    `queries` are rows of the forest. The index holds the forest's rows in the order `indexed`.
    """

    cdef Forest forest
    cdef const int64_t[::1] queries, indexed

    def __init__(self, Forest forest not None, const int64_t[::1] queries, const int64_t[::1] indexed):
        cdef Py_ssize_t query
        forest.check_rows(queries)
        Collector.__init__(self, queries.shape[0], INFINITY)
        self.forest, self.queries, self.indexed = forest, queries, indexed
        for query in range(self.n_queries):
            self.bounds[query] = forest.weights[queries[query]]

    cdef void keep(self, Py_ssize_t query, int64_t position, double distance) noexcept nogil:
        if <size_t>position >= <size_t>self.indexed.shape[0]:
            return
        cdef int64_t row = self.queries[query], other = self.indexed[position]
        if <size_t>other >= <size_t>self.forest.n_rows or self.forest.components[other] == self.forest.components[row]:
            return
        cdef double weight = max(distance, self.forest.cores[row], self.forest.cores[other])
        if is_lighter(weight, other, self.forest.weights[row], self.forest.targets[row]):
            self.forest.targets[row] = other
            self.bounds[query] = self.forest.weights[row] = weight
