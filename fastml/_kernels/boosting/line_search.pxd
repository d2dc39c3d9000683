"""The values of leaves under a loss that is not smooth: a quantile of each leaf's residuals."""

from libc.math cimport INFINITY
from libc.stdint cimport int8_t, uint64_t

from .losses cimport Objective
from .node cimport Node
from .partition cimport Rows


cdef struct Residual:
    double value
    double weight


cdef inline double select_by_weight(Residual* residuals, Py_ssize_t count, double target) noexcept nogil:
    """Return the least value at which the running weight reaches a target. The residuals are overwritten."""
    cdef uint64_t state = 0x9E3779B97F4A7C15ULL
    cdef double pivot, below, up_to, sign
    cdef Py_ssize_t n_kept, i
    cdef Residual residual
    while True:
        state = state * 6364136223846793005ULL + 1442695040888963407ULL  # random pivots, so no input is quadratic
        pivot, below, up_to, n_kept = residuals[((state >> 32) * count) >> 32].value, 0, 0, 0
        for i in range(count):
            below += residuals[i].weight * (residuals[i].value < pivot)
            up_to += residuals[i].weight * (residuals[i].value <= pivot)
        if below < target <= up_to:
            return pivot
        sign = 1 if up_to < target else -1
        target -= up_to * (sign > 0)
        for i in range(count):
            residual = residuals[i]
            residuals[n_kept] = residual
            n_kept += sign * residual.value > sign * pivot
        if n_kept == 0:  # the sums have rounded past the last value
            return pivot
        count = n_kept


cdef inline double residual_quantile(const Objective* objective, Rows leaf, Residual* residuals) noexcept nogil:
    """Return what `quantile` of _core/data/quantile.py gives. `residuals` has room for the leaf's rows."""
    cdef double share = objective.parameter, total = 0, above = INFINITY, value
    cdef Py_ssize_t count = 0, n_up_to = 0, i, row
    for i in range(leaf.count):
        row = leaf.rows[i]
        residuals[count] = Residual(objective.y[row] - objective.raw[row],
                                    1.0 if objective.weights == NULL else objective.weights[row])
        total += residuals[count].weight
        count += residuals[count].weight > 0
    if objective.weights != NULL:
        return select_by_weight(residuals, count, share * total) if count else 0
    cdef double position = share * (count - 1)
    cdef Py_ssize_t rank = <Py_ssize_t>position
    cdef double below = select_by_weight(residuals, count, rank + 1)
    if position == rank:
        return below
    for i in range(count):
        value = objective.y[leaf.rows[i]] - objective.raw[leaf.rows[i]]
        n_up_to += value <= below
        above = min(above, value if value > below else INFINITY)
    return below if n_up_to > rank + 1 else below + (above - below) * (position - rank)


cdef inline void clip_range(Node* node, double lower, double upper) noexcept nogil:
    node.least, node.greatest = min(max(node.least, lower), upper), min(max(node.greatest, lower), upper)


cdef inline void restore_monotonicity(Node* nodes, Py_ssize_t n_nodes, const int8_t* directions) noexcept nogil:
    """Clip the leaves' new values, wherever those on the two sides of a monotonic split overlap, to meet halfway.

    Later clipping keeps a side's values within their range, so sides that are apart stay so.
    """
    cdef Node* node
    cdef Node* low
    cdef Node* high
    cdef Py_ssize_t i
    for i in range(n_nodes - 1, -1, -1):
        node = nodes + i
        node.least = node.value if node.left < 0 else min(nodes[node.left].least, nodes[node.left + 1].least)
        node.greatest = node.value if node.left < 0 else max(nodes[node.left].greatest, nodes[node.left + 1].greatest)
    for i in range(n_nodes):
        node = nodes + i
        if node.left < 0:
            node.value = node.least
            continue
        low = nodes + node.left + (directions[node.split.feature] < 0)
        high = nodes + node.left + (directions[node.split.feature] >= 0)
        clip_range(low, node.least, node.greatest)
        clip_range(high, node.least, node.greatest)
        if directions[node.split.feature] and low.greatest > high.least:
            clip_range(low, -INFINITY, low.greatest / 2 + high.least / 2)
            clip_range(high, low.greatest, INFINITY)
