"""Dendrograms, as SciPy numbers them: rows are the nodes 0 to n - 1, and merge i joins `children[i]` as node n + i."""

import numpy as np

from libc.math cimport INFINITY
from libc.stdint cimport int64_t

from ..common.disjoint_set cimport find_root


cdef int check_edges(const int64_t[:, :] edges, Py_ssize_t n_rows) except -1:
    cdef Py_ssize_t edge
    if edges.shape[0] != 2:
        raise ValueError("An edge has two ends.")
    for edge in range(edges.shape[1]):
        if not (0 <= edges[0, edge] < n_rows and 0 <= edges[1, edge] < n_rows):
            raise ValueError("An edge leaves the rows.")
    return 0


cdef int check_children(const int64_t[:, ::1] children, Py_ssize_t n_rows) except -1:
    cdef Py_ssize_t merge
    if children.shape[1] != 2 or children.shape[0] >= n_rows:
        raise ValueError("The dendrogram does not fit the rows.")
    for merge in range(children.shape[0]):
        if not (0 <= children[merge, 0] < n_rows + merge and 0 <= children[merge, 1] < n_rows + merge):
            raise ValueError("The dendrogram merges a node that does not exist.")
    return 0


def link(const int64_t[:, :] edges, Py_ssize_t n_rows):
    """Merge the clusters at the ends of each edge in turn, unless they are one. Return the children and those edges.

    On edges that are sorted by weight, this is Kruskal's algorithm.
    """
    check_edges(edges, n_rows)
    children_array, used_array = np.empty((n_rows - 1, 2), np.int64), np.empty(n_rows - 1, np.int64)
    cdef int64_t[:, ::1] children = children_array
    cdef int64_t[::1] used = used_array
    cdef int64_t[::1] parents = np.arange(n_rows, dtype=np.int64), nodes = np.arange(n_rows, dtype=np.int64)
    cdef Py_ssize_t edge, n_merges = 0
    cdef int64_t left, right
    with nogil:
        for edge in range(edges.shape[1]):
            left, right = find_root(&parents[0], edges[0, edge]), find_root(&parents[0], edges[1, edge])
            if left != right:
                children[n_merges, 0], children[n_merges, 1], used[n_merges] = nodes[left], nodes[right], edge
                parents[max(left, right)], nodes[min(left, right)] = min(left, right), n_rows + n_merges
                n_merges += 1
    return children_array[:n_merges], used_array[:n_merges]


def edges_towards_first_row(const int64_t[:, :] edges):
    """Return, for each row of a spanning tree but the first, the edge by which its path to the first row starts."""
    cdef Py_ssize_t n_rows = edges.shape[1] + 1, edge, end, leaf
    cdef int64_t row
    check_edges(edges, n_rows)
    incident_array = np.zeros(n_rows, np.int64)
    cdef int64_t[::1] incident = incident_array  # the XOR of a row's edges, which for a leaf is its one edge
    cdef int64_t[::1] degrees = np.zeros(n_rows, np.int64)
    with nogil:
        for edge in range(n_rows - 1):
            for end in range(2):
                incident[edges[end, edge]] ^= edge
                degrees[edges[end, edge]] += 1
        for leaf in range(1, n_rows):
            row = leaf
            while row != 0 and degrees[row] == 1:
                edge, degrees[row] = incident[row], 0
                row = edges[0, edge] + edges[1, edge] - row
                incident[row] ^= edge
                degrees[row] -= 1
    return incident_array[1:]


def remove_inversions(const int64_t[:, :] edges, double[::1] heights):
    """Raise each merge to the height of the earlier ones that it builds on, which rounding may have put above it.

    An edge names each cluster by one of its rows, and the merged cluster keeps the second.
    """
    cdef Py_ssize_t merge, n_rows = heights.shape[0] + 1
    check_edges(edges, n_rows)
    cdef double[::1] levels = np.full(n_rows, -np.inf)
    with nogil:
        for merge in range(min(edges.shape[1], n_rows - 1)):
            heights[merge] = max(heights[merge], levels[edges[0, merge]], levels[edges[1, merge]])
            levels[edges[1, merge]] = heights[merge]


def top_nodes(const int64_t[:, ::1] children, Py_ssize_t n_rows):
    """Return the highest node above each row, given the first few merges."""
    check_children(children, n_rows)
    tops_array = np.arange(n_rows + children.shape[0], dtype=np.int64)
    cdef int64_t[::1] tops = tops_array
    cdef Py_ssize_t merge
    with nogil:
        for merge in range(children.shape[0] - 1, -1, -1):
            tops[children[merge, 0]] = tops[n_rows + merge]
            tops[children[merge, 1]] = tops[n_rows + merge]
    return tops_array[:n_rows]


cdef enum State:  # of a node, as the hierarchy is condensed from the top down
    STARTS_LEVEL  # it is in a cluster, and lower than its parent
    SHRINKS  # it is at its parent's height, where at most one part is large
    SPLITS  # it is at its parent's height, where the large parts become new clusters
    HAS_LEFT  # its rows have left the clusters


cdef inline double density(double height) noexcept nogil:
    return 1 / height if height > 0 else INFINITY


def condense(const int64_t[:, ::1] children, const double[::1] heights, Py_ssize_t min_size):
    """Return the fields of a `CondensedTree` for a dendrogram whose heights never decrease.

    Connected merges of one height count as one, whose *parts* are the lower nodes under them. The result then depends
    neither on the order of tied edges nor on which of them the spanning tree has.
    """
    cdef Py_ssize_t n_rows = children.shape[0] + 1, n_nodes = 2 * n_rows - 1, node, side, n_clusters = 1
    check_children(children, n_rows)
    if heights.shape[0] != n_rows - 1 or min_size < 2:
        raise ValueError("The heights or the size do not fit the dendrogram.")
    cdef int64_t[::1] sizes = np.ones(n_nodes, np.int64), clusters = np.zeros(n_nodes, np.int64)
    cdef int64_t[::1] n_large = np.zeros(n_nodes, np.int64), rows_in_large = np.zeros(n_nodes, np.int64)  # of parts
    cdef unsigned char[::1] states = np.zeros(n_nodes, np.uint8)
    cdef double[::1] exits = np.zeros(n_nodes)
    cdef Py_ssize_t capacity = 2 * (n_rows // min_size) + 1
    cdef int64_t[::1] parents = np.zeros(capacity, np.int64), cluster_sizes = np.full(capacity, n_rows, np.int64)
    cdef double[::1] births = np.full(capacity, np.inf), deaths = np.zeros(capacity), stabilities = np.zeros(capacity)
    cdef int64_t child, cluster, n_leaving
    cdef double height
    with nogil:
        for node in range(n_rows, n_nodes):
            sizes[node] = sizes[children[node - n_rows, 0]] + sizes[children[node - n_rows, 1]]
            for side in range(2):
                child = children[node - n_rows, side]
                if child >= n_rows and heights[child - n_rows] == heights[node - n_rows]:
                    n_large[node] += n_large[child]
                    rows_in_large[node] += rows_in_large[child]
                elif sizes[child] >= min_size:
                    n_large[node] += 1
                    rows_in_large[node] += sizes[child]
        for node in range(n_nodes - 1, n_rows - 1, -1):
            cluster, height = clusters[node], heights[node - n_rows]
            if states[node] == STARTS_LEVEL:
                states[node] = SPLITS if n_large[node] > 1 else SHRINKS
                n_leaving = sizes[node] - (rows_in_large[node] if n_large[node] == 1 else 0)
                stabilities[cluster] += n_leaving * (density(height) - density(births[cluster]))
                deaths[cluster] = height
            for side in range(2):
                child = children[node - n_rows, side]
                clusters[child] = cluster
                if states[node] == HAS_LEFT or (child >= n_rows and heights[child - n_rows] == height):
                    states[child], exits[child] = states[node], exits[node]
                elif sizes[child] < min_size:
                    states[child], exits[child] = HAS_LEFT, height
                elif states[node] == SPLITS and n_clusters < capacity:
                    parents[n_clusters], cluster_sizes[n_clusters], births[n_clusters] = cluster, sizes[child], height
                    clusters[child] = n_clusters
                    n_clusters += 1
    cdef list fields = [parents, cluster_sizes, births, deaths, stabilities]
    by_cluster = [np.array(values)[:n_clusters] for values in fields]
    return *by_cluster, np.array(clusters[:n_rows]), np.array(exits[:n_rows])
