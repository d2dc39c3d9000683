"""A new node's weight, value and impurity, from the sums over its chunks, and the scales of its fixed point."""

from libc.math cimport ceil
from libc.stdint cimport int64_t

from ..common.team cimport Team
from ..tree.criteria cimport to_double
from ..tree.node cimport int128
from ..tree.targets cimport centre_for, is_coarse, scale_for
from .growth cimport ROW_NANOSECONDS, Growth, Node, class_weights_of
from .rows cimport Moments, merge_moments, no_moments
from .splitting cimport Gini, PlainSquaredError, Search, SquaredError, sums_at
from .tasks cimport quantize_rows, sum_rows_again


cdef inline bint summarise_classes(const Growth* growth, Py_ssize_t side) noexcept nogil:
    """Set a sibling's weight, value and Gini impurity, and return whether it is pure."""
    cdef Node* node = growth.siblings + side
    cdef Py_ssize_t n_present = 0, chunk, k
    cdef double squares = 0
    node.weight = 0
    for k in range(growth.n_classes):
        node.value[k] = 0
        for chunk in range(growth.n_chunks):
            node.value[k] += class_weights_of(growth, side, chunk)[k]
        node.weight += node.value[k]
        n_present += node.value[k] > 0
    for k in range(growth.n_classes):
        node.value[k] /= node.weight
        squares += node.value[k] * node.value[k]
    node.impurity = max(1 - squares, 0.0)
    return n_present == 1


cdef inline Moments merged_moments(const Growth* growth, Py_ssize_t side) noexcept nogil:
    cdef Moments total = no_moments()
    cdef Py_ssize_t chunk
    for chunk in range(growth.n_chunks):
        total = merge_moments(total, growth.moments[side * growth.n_chunks + chunk])
    return total


cdef inline bint summarise_numbers(Growth* growth, Team team, Py_ssize_t side, double* deviations) except -1 nogil:
    """Set a sibling's weight, mean, variance and sum of absolute deviations, and return whether it is pure.

    The moments were taken about an estimate of the mean. If that missed by 1e-10 of the spread, they are taken again.
    """
    cdef Node* node = growth.siblings + side
    cdef Moments total = merged_moments(growth, side)
    if total.lowest != total.highest and total.sum / total.weight * total.sum > 1e-20 * total.squares:
        node.value[0] += total.sum / total.weight
        growth.node = node
        team.run(sum_rows_again, growth, growth.n_chunks, node.count * ROW_NANOSECONDS)
        total = merged_moments(growth, side)
    node.weight, deviations[0] = total.weight, total.magnitudes
    if total.lowest == total.highest:
        node.value[0], node.impurity = total.lowest, 0
        return True
    node.value[0] += total.sum / total.weight
    node.impurity = max(total.squares - total.sum / total.weight * total.sum, 0.0) / total.weight
    return False


cdef inline int rescale(Growth* growth, Team team, Node* node, double deviations) except -1 nogil:
    """Put a node's rows in a finer fixed point, if its parent's leaves it too few bits."""
    if not growth.is_plain and is_coarse(node.weight_scale, node.weight):
        node.weight_scale, node.is_rescaled = scale_for(node.weight), True
    if growth.y and is_coarse(node.y_scale, deviations):
        node.y_scale, node.is_rescaled = scale_for(deviations), True
        node.centre = centre_for(node.value[0], deviations / node.weight)
    if node.is_rescaled:
        growth.node = node
        team.run(quantize_rows, growth, growth.n_chunks, node.count * ROW_NANOSECONDS)
    return 0


cdef inline void read_totals(const Growth* growth, Node* node, double min_weight_leaf) noexcept nogil:
    """Set a node's fixed-point totals from its histogram, and the least weight of its children."""
    cdef Search* search = &node.search
    cdef int64_t* class_totals = <int64_t*>search.class_totals
    cdef Py_ssize_t last_cell = growth.columns[0].n_bins, k
    cdef int128 squares = 0
    if growth.n_classes:
        search.total = sums_at(<Gini*>NULL, search, last_cell)
    elif growth.is_plain:
        search.total = sums_at(<PlainSquaredError*>NULL, search, last_cell)
    else:
        search.total = sums_at(<SquaredError*>NULL, search, last_cell)
    for k in range(growth.n_classes):
        class_totals[k] = search.histogram[k * growth.n_cells + last_cell].sum
        squares += <int128>class_totals[k] * class_totals[k]
    search.unsplit_score = to_double(squares) / search.total.weight
    # A side can have lost under 1 a row when its weights were truncated.
    search.min_weight = <int64_t>ceil(min(min_weight_leaf, node.weight) * node.weight_scale)
    search.min_weight -= 0 if growth.is_plain else node.count


cdef inline double impurity_decrease(const Growth* growth, const Node* node) noexcept nogil:
    """Convert the score of a node's best split to the decrease in its impurity, times its weight."""
    cdef const Search* search = &node.search
    if growth.n_classes:
        return max(search.best.score - search.unsplit_score, 0.0) / node.weight_scale
    return search.best.score / search.total.weight / node.y_scale * node.weight_scale / node.y_scale
