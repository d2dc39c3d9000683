"""A weighted, undirected graph as adjacency lists: its products with vectors, its components and its coarsening."""

cimport cython
from libc.stdint cimport int32_t, int64_t

import numpy as np

cdef enum:
    NO_GROUP = -1
    POLL_NODES = 1 << 14  # between two checks for Ctrl-C

cdef double STRONG = 0.25  # an edge is strong for a node if it weighs at least this share of the node's heaviest


cdef struct Product:
    # out = own * x + adjacent * (weights @ x) + added * b, for matrices of `width` columns
    const double* x
    const double* b
    double* out
    Py_ssize_t width
    double own, adjacent, added


@cython.final
cdef class Graph:
    """Node i has the edges from `offsets[i]` to `offsets[i + 1]`, as in CSR. Each edge is listed at both of its ends.

    The methods that visit the whole graph call `checkpoint` often enough for Ctrl-C.
    """

    cdef readonly Py_ssize_t n_nodes
    cdef readonly const int64_t[::1] offsets
    cdef readonly const int32_t[::1] neighbours
    cdef readonly const double[::1] weights

    def __init__(self, const int64_t[::1] offsets not None, const int32_t[::1] neighbours not None,
                 const double[::1] weights not None):
        cdef Py_ssize_t i, n_nodes = offsets.shape[0] - 1
        cdef bint fits = n_nodes >= 0 and offsets[0] == 0
        for i in range(n_nodes):
            fits &= offsets[i] <= offsets[i + 1]
        for i in range(neighbours.shape[0]):
            fits &= 0 <= neighbours[i] < n_nodes
        if not (fits and offsets[n_nodes] == neighbours.shape[0] == weights.shape[0]):
            raise ValueError("The edges do not fit the nodes.")
        self.n_nodes, self.offsets, self.neighbours, self.weights = n_nodes, offsets, neighbours, weights

    cdef inline void multiply_columns(self, const Product* product, Py_ssize_t node, Py_ssize_t first,
                                      Py_ssize_t count) noexcept nogil:
        """Compute up to 8 columns of a row. `count` is a constant at each call, so the sums stay in registers."""
        cdef double sums[8]
        cdef Py_ssize_t edge, j, at = node * product.width + first
        cdef const double* x
        for j in range(count):
            sums[j] = 0
        for edge in range(self.offsets[node], self.offsets[node + 1]):
            x = product.x + self.neighbours[edge] * product.width + first
            for j in range(count):
                sums[j] += self.weights[edge] * x[j]
        for j in range(count):
            product.out[at + j] = (product.own * product.x[at + j] + product.adjacent * sums[j]
                                   + product.added * product.b[at + j])

    def multiply(self, double own, double adjacent, const double[:, ::1] x not None, double added,
                 const double[:, ::1] b not None, double[:, ::1] out not None, Py_ssize_t start, Py_ssize_t stop):
        """Write rows `start` to `stop` of `own * x + adjacent * (weights @ x) + added * b` into `out`."""
        if not (0 <= start <= stop <= self.n_nodes == x.shape[0] == b.shape[0] == out.shape[0]
                and x.shape[1] == b.shape[1] == out.shape[1]):
            raise ValueError("The vectors do not fit the graph.")
        if start == stop or x.shape[1] == 0:
            return
        cdef Product product = Product(&x[0, 0], &b[0, 0], &out[0, 0], x.shape[1], own, adjacent, added)
        cdef Py_ssize_t node, first
        with nogil:
            for node in range(start, stop):
                first = 0
                while first + 8 <= product.width:
                    self.multiply_columns(&product, node, first, 8)
                    first += 8
                if product.width & 4:
                    self.multiply_columns(&product, node, first, 4)
                    first += 4
                if product.width & 2:
                    self.multiply_columns(&product, node, first, 2)
                    first += 2
                if product.width & 1:
                    self.multiply_columns(&product, node, first, 1)

    def scaled(self, const double[::1] scales not None):
        """Return the graph in which each weight is multiplied by the scales of both its ends."""
        if scales.shape[0] != self.n_nodes:
            raise ValueError("The scales do not fit the graph.")
        cdef double[::1] weights = np.empty(self.weights.shape[0])
        cdef Py_ssize_t node, edge
        with nogil:
            for node in range(self.n_nodes):
                for edge in range(self.offsets[node], self.offsets[node + 1]):
                    weights[edge] = self.weights[edge] * scales[node] * scales[self.neighbours[edge]]
        return Graph(self.offsets, self.neighbours, weights)

    def breadth_first(self, checkpoint):
        """Return the nodes in breadth-first order, and each node's component. An edge of weight 0 joins nothing."""
        cdef int64_t[::1] order = np.empty(self.n_nodes, np.int64)
        cdef int64_t[::1] components = np.full(self.n_nodes, NO_GROUP, np.int64)
        cdef Py_ssize_t position, edge, node, root = 0, n_reached = 0, n_components = 0
        with nogil:
            for position in range(self.n_nodes):
                poll(position, checkpoint)
                if position == n_reached:
                    while components[root] != NO_GROUP:
                        root += 1
                    order[position], components[root] = root, n_components
                    n_reached, n_components = n_reached + 1, n_components + 1
                for edge in range(self.offsets[order[position]], self.offsets[order[position] + 1]):
                    node = self.neighbours[edge]
                    if components[node] == NO_GROUP and self.weights[edge] != 0:
                        order[n_reached], components[node] = node, n_components - 1
                        n_reached += 1
        return np.asarray(order), np.asarray(components)

    def aggregate(self, checkpoint):
        """Return a group for each node, or -1 if it has no edge. The weights are positive, and there are no loops.

        As in Vanek, Mandel and Brezina's aggregation, a node whose strong neighbours are all free becomes the root of
        a group, and the nodes that are left over join a neighbour's. A node joins only by an edge that is strong for
        itself, so no group spans a weak cut. Every group has at least two nodes.
        """
        cdef int64_t[::1] rooted = np.full(self.n_nodes, NO_GROUP, np.int64), groups
        cdef double[::1] least = np.zeros(self.n_nodes)  # the weight of a strong edge
        cdef Py_ssize_t node, edge, other, n_groups = 0
        with nogil:
            for node in range(self.n_nodes):
                for edge in range(self.offsets[node], self.offsets[node + 1]):
                    least[node] = max(least[node], STRONG * self.weights[edge])
            for node in range(self.n_nodes):
                poll(node, checkpoint)
                if rooted[node] == NO_GROUP and self.heaviest(node, least[node], &rooted[0]) == NO_GROUP:
                    for edge in range(self.offsets[node], self.offsets[node + 1]):
                        other = self.neighbours[edge]
                        if rooted[other] == NO_GROUP and self.weights[edge] >= least[other]:
                            rooted[other] = rooted[node] = n_groups
                    n_groups += rooted[node] != NO_GROUP
        groups = np.array(rooted)
        with nogil:
            for node in range(self.n_nodes):
                poll(node, checkpoint)
                if groups[node] != NO_GROUP:
                    continue
                other = self.heaviest(node, least[node], &rooted[0])
                if other == NO_GROUP:
                    other = self.heaviest(node, 0, NULL)
                if other != NO_GROUP:
                    if groups[other] == NO_GROUP:
                        groups[other], n_groups = n_groups, n_groups + 1
                    groups[node] = groups[other]
        return np.asarray(groups)

    cdef Py_ssize_t heaviest(self, Py_ssize_t node, double least, const int64_t* groups) noexcept nogil:
        """Return the neighbour by the heaviest edge of at least this weight, among those with a group if given."""
        cdef Py_ssize_t edge, best = NO_GROUP
        for edge in range(self.offsets[node], self.offsets[node + 1]):
            if self.weights[edge] >= least and (groups == NULL or groups[self.neighbours[edge]] != NO_GROUP):
                best, least = self.neighbours[edge], self.weights[edge]
        return best

    def contracted(self, const int64_t[::1] groups not None, checkpoint):
        """Return the graph of the groups, without loops or edges of weight 0. The nodes of group -1 are left out."""
        labels = np.asarray(groups)
        if groups.shape[0] != self.n_nodes or not ((labels >= NO_GROUP) & (labels < self.n_nodes)).all():
            raise ValueError("The groups do not fit the graph.")
        cdef Py_ssize_t n_groups = labels.max(initial=NO_GROUP) + 1, group, other, node, edge, n_edges = 0, n_seen = 0
        cdef int64_t[::1] first_member = np.full(n_groups, -1, np.int64), next_member = np.empty(self.n_nodes, np.int64)
        cdef int64_t[::1] offsets = np.zeros(n_groups + 1, np.int64)
        cdef int64_t[::1] slots = np.full(n_groups, -1, np.int64)  # where the last edge to each group is
        cdef int32_t[::1] neighbours = np.empty(self.weights.shape[0], np.int32)
        cdef double[::1] weights = np.empty(self.weights.shape[0])
        with nogil:
            for node in range(self.n_nodes):
                if groups[node] != NO_GROUP:
                    next_member[node], first_member[groups[node]] = first_member[groups[node]], node
            for group in range(n_groups):
                node = first_member[group]
                while node >= 0:
                    poll(n_seen, checkpoint)
                    for edge in range(self.offsets[node], self.offsets[node + 1]):
                        other = groups[self.neighbours[edge]]
                        if other == group or other == NO_GROUP or self.weights[edge] == 0:
                            continue
                        if slots[other] < offsets[group]:
                            slots[other], neighbours[n_edges], weights[n_edges] = n_edges, other, 0
                            n_edges += 1
                        weights[slots[other]] += self.weights[edge]
                    node, n_seen = next_member[node], n_seen + 1
                offsets[group + 1] = n_edges
        return Graph(offsets, np.asarray(neighbours)[:n_edges], np.asarray(weights)[:n_edges])


cdef inline int poll(Py_ssize_t count, checkpoint) except -1 nogil:
    if count % POLL_NODES == POLL_NODES - 1:
        with gil:
            checkpoint()
    return 0
