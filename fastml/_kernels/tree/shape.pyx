"""Passes over a whole tree, none recursive. Its links must be checked: each child comes after its one parent."""

from libc.math cimport INFINITY
from libc.stdint cimport int8_t, int32_t, int64_t, uint8_t

from ..common.scratch cimport Scratch
from .node cimport Bounded, pass_bounds

cdef enum:
    LEAF = -1


def preorder(const int64_t[::1] left, const int64_t[::1] right, const uint8_t[::1] is_cut, int64_t[::1] nodes,
             int64_t[::1] depths):
    """List the nodes, with nothing below one that is cut. `depths` is by node. Returns how many are listed."""
    cdef Scratch scratch = Scratch()
    cdef int64_t* waiting = <int64_t*>scratch.take((left.shape[0] + 1) * sizeof(int64_t))
    cdef Py_ssize_t n_waiting = 1, count = 0, node
    waiting[0] = depths[0] = 0
    with nogil:
        while n_waiting:
            n_waiting -= 1
            node = nodes[count] = waiting[n_waiting]
            count += 1
            if left[node] != LEAF and not is_cut[node]:
                depths[left[node]] = depths[right[node]] = depths[node] + 1
                waiting[n_waiting], waiting[n_waiting + 1] = right[node], left[node]
                n_waiting += 2
    return count


def write_paths(const int64_t[::1] parents, const int64_t[::1] leaves, const int64_t[::1] ends, int64_t[::1] paths):
    """Each leaf's nodes from the root, ending just before its `ends`."""
    cdef Py_ssize_t row, node, at
    with nogil:
        for row in range(leaves.shape[0]):
            node, at = leaves[row], ends[row]
            while node >= 0:
                at -= 1
                paths[at], node = node, parents[node]


def count_classes(const int64_t[::1] parents, const int64_t[::1] leaves, const int32_t[:, ::1] slots,
                  double[:, ::1] sums):
    cdef Py_ssize_t row, output, node, slot
    with nogil:
        for row in range(leaves.shape[0]):
            for output in range(slots.shape[1]):
                sums[leaves[row], slots[row, output]] += 1
        for node in range(parents.shape[0] - 1, 0, -1):
            for slot in range(sums.shape[1]):
                sums[parents[node], slot] += sums[node, slot]


def weigh_classes(const int64_t[::1] parents, const int64_t[::1] leaves, const int32_t[:, ::1] slots,
                  const double[::1] weights, double[:, ::1] sums):
    """Each node adds its rows in their own order, so its sums do not depend on the tree below it."""
    cdef Py_ssize_t row, output, node
    with nogil:
        for row in range(leaves.shape[0]):
            node = leaves[row]
            while node >= 0:
                for output in range(slots.shape[1]):
                    sums[node, slots[row, output]] += weights[row]
                node = parents[node]


def bound_values(const int64_t[::1] left, const int64_t[::1] right, const int8_t[::1] directions, double[:] values):
    """Hold each value within its monotonic bounds, which the search, on its grid, may miss by a rounding."""
    cdef Scratch scratch = Scratch()
    cdef Bounded* nodes = <Bounded*>scratch.take(left.shape[0] * sizeof(Bounded))
    cdef Py_ssize_t node
    nodes[0] = Bounded(values[0], -INFINITY, INFINITY)
    with nogil:
        for node in range(left.shape[0]):
            values[node] = min(max(values[node], nodes[node].lowest), nodes[node].highest)
            if left[node] != LEAF:
                nodes[left[node]] = Bounded(values[left[node]], nodes[node].lowest, nodes[node].highest)
                nodes[right[node]] = Bounded(values[right[node]], nodes[node].lowest, nodes[node].highest)
                pass_bounds(nodes + left[node], nodes + right[node], directions[node])


cdef struct Collapse:  # of a node, with whatever below it has not collapsed by then
    Py_ssize_t n_leaves  # lost
    Py_ssize_t first  # children in a skew heap, with the largest alpha on top
    Py_ssize_t second


cdef Py_ssize_t meld(Collapse* heap, const double* alphas, Py_ssize_t a, Py_ssize_t b) noexcept nogil:
    cdef Py_ssize_t top
    cdef Py_ssize_t* link = &top
    while a >= 0 and b >= 0:
        if alphas[a] < alphas[b]:
            a, b = b, a
        link[0], link = a, &heap[a].first
        heap[a].second, a = heap[a].first, heap[a].second
    link[0] = max(a, b)
    return top


def weakest_links(const int64_t[::1] left, const int64_t[::1] right, const double[::1] risks, double[::1] alphas,
                  double[::1] rises):
    """The alpha at which each inner node becomes a leaf, and the rise in risk: -1 if an ancestor goes no later.

    From the leaves up, a node takes over the collapses below it that would come after its own. That is O(n log n),
    where looking for the weakest link again after each cut is O(n^2).
    """
    cdef Scratch scratch = Scratch()
    cdef Collapse* heap = <Collapse*>scratch.take(left.shape[0] * sizeof(Collapse))
    cdef Py_ssize_t node, top, n_leaves
    cdef double rise
    with nogil:
        for node in range(left.shape[0] - 1, -1, -1):
            alphas[node], rises[node] = 0, -1
            if left[node] == LEAF:
                continue
            top = meld(heap, &alphas[0], left[node] if left[left[node]] != LEAF else -1,
                       right[node] if left[right[node]] != LEAF else -1)
            rise, n_leaves = max(risks[node] - risks[left[node]] - risks[right[node]], 0.0), 1
            while top >= 0 and alphas[top] >= rise / n_leaves:
                rise, n_leaves, rises[top] = rise + rises[top], n_leaves + heap[top].n_leaves, -1
                top = meld(heap, &alphas[0], heap[top].first, heap[top].second)
            alphas[node], rises[node] = rise / n_leaves, rise
            heap[node] = Collapse(n_leaves, top, -1)
