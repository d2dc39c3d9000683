"""The nearest-neighbour chain, which builds a whole dendrogram with at most three searches for each merge.

The chain steps from a cluster to its nearest until two are each other's nearest, and merges those. For Ward's, average
and complete linkage, a union is never nearer to a third cluster than both its parts were. So the rest of the chain
stays valid, and the merges are those of always joining the closest pair.
"""

import numpy as np

cimport cython
from libc.stdint cimport int64_t
from libc.string cimport memmove

from .linkage cimport merge_centroids, merged_distance, ward_cost


cdef struct Neighbour:
    int64_t cluster
    double cost


cdef class Chain:
    """The base class. Merge i joins cluster `edges[0, i]` to `edges[1, i]`, whose number the union keeps."""

    cdef readonly object edges, costs
    cdef double[::1] sizes
    cdef int64_t[::1] active, chain
    cdef unsigned char[::1] is_in_chain
    cdef Py_ssize_t n_active, length

    def __init__(self, sizes):
        self.sizes = np.array(sizes, np.float64)
        self.n_active = self.sizes.shape[0]
        self.active, self.chain = np.arange(self.n_active, dtype=np.int64), np.empty(self.n_active, np.int64)
        self.is_in_chain = np.zeros(self.n_active, np.uint8)
        self.edges, self.costs = np.empty((2, self.n_active - 1), np.int64), np.empty(self.n_active - 1)

    cdef Neighbour nearest(self, int64_t cluster, int64_t preferred) noexcept nogil:
        """Return the nearest active cluster. Ties go to `preferred`, and then to the lowest."""
        return Neighbour(preferred, 0)

    cdef void merge(self, int64_t source, int64_t target) noexcept nogil:
        """Make `target` the union of the two. The source is no longer active, and the sizes are still the old ones."""
        pass

    cdef inline void push(self, int64_t cluster) noexcept nogil:
        self.chain[self.length], self.is_in_chain[cluster] = cluster, True
        self.length += 1

    cdef inline void pop(self) noexcept nogil:
        self.length -= 1
        self.is_in_chain[self.chain[self.length]] = False

    cdef void deactivate(self, int64_t cluster) noexcept nogil:
        cdef Py_ssize_t slot = 0
        while self.active[slot] != cluster:
            slot += 1
        self.n_active -= 1
        memmove(&self.active[slot], &self.active[slot] + 1, (self.n_active - slot) * sizeof(int64_t))

    def advance(self, Py_ssize_t n_pairs):
        """Go on until about `n_pairs` pairs have been compared, and return the number of merges so far."""
        cdef int64_t[:, ::1] edges = self.edges
        cdef double[::1] costs = self.costs
        cdef Py_ssize_t merge
        cdef int64_t last, previous, source, target
        cdef Neighbour found
        with nogil:
            while self.n_active > 1 and n_pairs > 0:
                n_pairs -= self.n_active
                if self.length == 0:
                    self.push(self.active[0])
                last = self.chain[self.length - 1]
                previous = self.chain[self.length - 2] if self.length > 1 else self.active[last == self.active[0]]
                found = self.nearest(last, previous)
                if not self.is_in_chain[found.cluster]:
                    self.push(found.cluster)
                elif found.cluster != previous:  # only rounding can lead further back
                    while self.chain[self.length - 1] != found.cluster:
                        self.pop()
                else:
                    source, target = min(last, previous), max(last, previous)
                    merge = self.sizes.shape[0] - self.n_active
                    edges[0, merge], edges[1, merge], costs[merge] = source, target, found.cost
                    self.pop()
                    self.pop()
                    self.deactivate(source)
                    self.merge(source, target)
                    self.sizes[target] += self.sizes[source]
        return self.sizes.shape[0] - self.n_active


cdef inline double merged_square(double to_a, double a_size, double to_b, double b_size, double between,
                                 double size) noexcept nogil:
    """Return a cluster's squared Ward distance to the union of a and b, by Lance and Williams' formula."""
    return ((size + a_size) * to_a + (size + b_size) * to_b - size * between) / (size + a_size + b_size)


@cython.final
cdef class MatrixChain(Chain):
    """Linkage on a symmetric matrix, which it overwrites: of distances, or for Ward's linkage of their squares."""

    cdef double[:, ::1] distances
    cdef bint is_average, is_ward

    def __init__(self, double[:, ::1] distances, str linkage):
        if distances.shape[0] != distances.shape[1]:
            raise ValueError("The distances must be square.")
        Chain.__init__(self, np.ones(distances.shape[0]))
        self.distances, self.is_average, self.is_ward = distances, linkage == "average", linkage == "ward"

    cdef Neighbour nearest(self, int64_t cluster, int64_t preferred) noexcept nogil:
        cdef const double* line = &self.distances[cluster, 0]
        cdef const int64_t* active = &self.active[0]
        cdef Neighbour best = Neighbour(preferred, line[preferred])
        cdef Py_ssize_t slot
        for slot in range(self.n_active):
            if line[active[slot]] < best.cost and active[slot] != cluster:
                best = Neighbour(active[slot], line[active[slot]])
        return best

    cdef void merge(self, int64_t source, int64_t target) noexcept nogil:
        cdef const double* source_line = &self.distances[source, 0]
        cdef double* line = &self.distances[target, 0]
        cdef double source_size = self.sizes[source], size = self.sizes[target], between = line[source]
        cdef Py_ssize_t slot, other
        for slot in range(self.n_active):
            other = self.active[slot]
            if self.is_ward:
                line[other] = merged_square(source_line[other], source_size, line[other], size, between,
                                            self.sizes[other])
            else:
                line[other] = merged_distance(self.is_average, source_line[other], source_size, line[other], size)
        for slot in range(self.n_active):  # a loop of its own, so that many cache misses overlap
            self.distances[self.active[slot], target] = line[self.active[slot]]


@cython.final
cdef class WardChain(Chain):
    """Ward's linkage on the clusters' centroids, which it overwrites."""

    cdef double[:, ::1] centroids

    def __init__(self, double[:, ::1] centroids, sizes):
        if centroids.shape[0] != len(sizes) or centroids.shape[1] < 1:
            raise ValueError("The sizes do not fit the centroids.")
        Chain.__init__(self, sizes)
        self.centroids = centroids

    cdef inline double cost(self, int64_t a, int64_t b) noexcept nogil:
        return ward_cost(&self.centroids[a, 0], self.sizes[a], &self.centroids[b, 0], self.sizes[b],
                         self.centroids.shape[1])

    cdef Neighbour nearest(self, int64_t cluster, int64_t preferred) noexcept nogil:
        cdef Neighbour best = Neighbour(preferred, self.cost(cluster, preferred))
        cdef Py_ssize_t slot
        cdef double cost
        for slot in range(self.n_active):
            cost = self.cost(cluster, self.active[slot])
            if cost < best.cost and self.active[slot] != cluster:
                best = Neighbour(self.active[slot], cost)
        return best

    cdef void merge(self, int64_t source, int64_t target) noexcept nogil:
        merge_centroids(&self.centroids[source, 0], self.sizes[source], &self.centroids[target, 0], self.sizes[target],
                        self.centroids.shape[1])
