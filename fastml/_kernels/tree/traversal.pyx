"""Non-recursive passes over a whole tree. The caller must have checked that each child follows its only parent."""

from libc.math cimport INFINITY
from libc.stdint cimport int8_t, int64_t, uint8_t

from ..common.scratch cimport Scratch
from .node cimport BoundedValue, propagate_bounds

cdef enum:
    LEAF = -1


def preorder(const int64_t[::1] left, const int64_t[::1] right, const uint8_t[::1] is_pruned, int64_t[::1] nodes,
             int64_t[::1] depths):
    """List the nodes in preorder, leaving out the descendants of pruned ones, and return how many there are.

    `depths` receives the depth of each listed node, at its node number.
    """
    cdef Scratch scratch = Scratch()
    cdef int64_t* stack = <int64_t*>scratch.take((left.shape[0] + 1) * sizeof(int64_t))
    cdef Py_ssize_t stack_size = 1, count = 0, node
    stack[0] = depths[0] = 0
    with nogil:
        while stack_size:
            stack_size -= 1
            node = nodes[count] = stack[stack_size]
            count += 1
            if left[node] != LEAF and not is_pruned[node]:
                depths[left[node]] = depths[right[node]] = depths[node] + 1
                stack[stack_size], stack[stack_size + 1] = right[node], left[node]
                stack_size += 2
    return count


def write_paths(const int64_t[::1] parents, const int64_t[::1] leaves, const int64_t[::1] ends, int64_t[::1] paths):
    """Write the path from the root to each leaf into `paths`, so that it ends just before the offset in `ends`."""
    cdef Py_ssize_t row, node, index
    with nogil:
        for row in range(leaves.shape[0]):
            node, index = leaves[row], ends[row]
            while node >= 0:
                index -= 1
                paths[index], node = node, parents[node]


def clip_to_bounds(const int64_t[::1] left, const int64_t[::1] right, const int8_t[::1] directions, double[:] values):
    """Clip each value to its monotonic bounds, which the fixed-point search may have missed by a rounding error."""
    cdef Scratch scratch = Scratch()
    cdef BoundedValue* nodes = <BoundedValue*>scratch.take(left.shape[0] * sizeof(BoundedValue))
    cdef Py_ssize_t node
    nodes[0] = BoundedValue(values[0], -INFINITY, INFINITY)
    with nogil:
        for node in range(left.shape[0]):
            values[node] = min(max(values[node], nodes[node].lower), nodes[node].upper)
            if left[node] != LEAF:
                nodes[left[node]] = BoundedValue(values[left[node]], nodes[node].lower, nodes[node].upper)
                nodes[right[node]] = BoundedValue(values[right[node]], nodes[node].lower, nodes[node].upper)
                propagate_bounds(nodes + left[node], nodes + right[node], directions[node])


cdef struct Collapse:  # turning a node into a leaf, with those of its descendants that have not collapsed yet
    Py_ssize_t n_leaves  # how many leaves the tree loses
    Py_ssize_t first  # children in a skew heap, with the largest alpha on top
    Py_ssize_t second


cdef Py_ssize_t meld(Collapse* heap, const double* alphas, Py_ssize_t a, Py_ssize_t b) noexcept nogil:
    """Merge two skew heaps, and return the root. -1 is an empty heap."""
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
                  double[::1] risk_increases):
    """Find the alpha at which cost-complexity pruning makes each inner node a leaf, and the increase in risk.

    The increase is -1 for a node that is pruned together with an ancestor. Working from the leaves up, each node
    absorbs the collapses below it that would come after its own. That takes O(n log n), where searching for the weakest
    link again after each cut takes O(n^2).
    """
    cdef Scratch scratch = Scratch()
    cdef Collapse* heap = <Collapse*>scratch.take(left.shape[0] * sizeof(Collapse))
    cdef Py_ssize_t node, top, n_leaves
    cdef double increase
    with nogil:
        for node in range(left.shape[0] - 1, -1, -1):
            alphas[node], risk_increases[node] = 0, -1
            if left[node] == LEAF:
                continue
            top = meld(heap, &alphas[0], left[node] if left[left[node]] != LEAF else -1,
                       right[node] if left[right[node]] != LEAF else -1)
            increase, n_leaves = max(risks[node] - risks[left[node]] - risks[right[node]], 0.0), 1
            while top >= 0 and alphas[top] >= increase / n_leaves:
                increase += risk_increases[top]
                n_leaves += heap[top].n_leaves
                risk_increases[top] = -1
                top = meld(heap, &alphas[0], heap[top].first, heap[top].second)
            alphas[node], risk_increases[node] = increase / n_leaves, increase
            heap[node] = Collapse(n_leaves, top, -1)
