"""The passes over rows between two trees of exact gradient boosting. Each takes a block of the rows."""

from libc.stdint cimport int32_t, uint8_t

from ..boosting.losses cimport Objective, evaluate_rows, view_objective


def evaluate_block(loss, y, raw, weights, gradients, hessians, Py_ssize_t start, Py_ssize_t stop):
    """Do what `total_loss` does, for the rows from `start` to `stop`."""
    cdef Objective objective = view_objective(loss, y, raw, weights, gradients, hessians)
    cdef double total
    if not 0 <= start <= stop <= objective.n_rows:
        raise ValueError("The block is not among the rows.")
    with nogil:
        total = evaluate_rows(&objective, start, stop)
    return total


def sum_by_leaf(const int32_t[::1] leaves not None, const double[::1] values not None, const double[::1] weights,
                double[::1] sums not None):
    """Add each row's value, times any weight, to the sum of its leaf."""
    cdef Py_ssize_t row
    if values.shape[0] != leaves.shape[0] or (weights is not None and weights.shape[0] != leaves.shape[0]):
        raise ValueError("The arrays differ in length.")
    with nogil:
        for row in range(leaves.shape[0]):
            if 0 <= leaves[row] < sums.shape[0]:
                sums[leaves[row]] += values[row] if weights is None else values[row] * weights[row]


def add_leaf_values(const int32_t[::1] leaves not None, const double[::1] values not None, double[::1] raw not None):
    """Add the value of each row's leaf to its raw prediction."""
    cdef Py_ssize_t row
    if raw.shape[0] != leaves.shape[0]:
        raise ValueError("The arrays differ in length.")
    with nogil:
        for row in range(leaves.shape[0]):
            if 0 <= leaves[row] < values.shape[0]:
                raw[row] += values[leaves[row]]


def select_rows(const double[::1] uniforms not None, Py_ssize_t n_wanted, uint8_t[::1] is_selected not None):
    """Mark `n_wanted` rows at random by selection sampling, Knuth's Algorithm S, given a number in [0, 1) for each."""
    cdef Py_ssize_t n_rows = uniforms.shape[0], row
    if is_selected.shape[0] != n_rows:
        raise ValueError("The arrays differ in length.")
    with nogil:
        for row in range(n_rows):
            is_selected[row] = uniforms[row] * (n_rows - row) < n_wanted
            n_wanted -= is_selected[row]
