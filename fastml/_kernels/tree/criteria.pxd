"""The split criteria. Each updates its state as rows or bins move to one side, and scores the split. Higher is better.

Every score is symmetric in the two sides, to the bit. The *plain* criteria are faster special cases for one output with
counts as weights and no monotonic constraints. Functions take the fused type `State`, so each is compiled once per
criterion.

A bin of a histogram holds the sum of each slot, then the weight, then the number of rows. For a plain criterion it
holds a tally for each class, or the sum of the targets and then a tally.
"""

from libc.math cimport INFINITY
from libc.stdint cimport int64_t
from libc.string cimport memcpy, memset

from .node cimport Node, int128, tallied_rows, tallied_weight, tally_of
from .targets cimport RowData, Sums, absolute_loss, entropy_term, find_median, half_deviance, n_log_n

cdef struct PlainGini:
    int64_t squares  # the sum of squared class counts among the moved rows
    int64_t rest_squares

cdef struct PlainEntropy:
    int64_t term_change  # the entropy terms of both sides, less those of the node

cdef struct PlainSquaredError:
    int64_t sum_y

cdef struct Gini:
    int128 squares
    int128 rest_squares

cdef struct Entropy:
    int64_t term_change

cdef struct SquaredError:
    char unused

cdef struct Poisson:
    char unused

cdef struct AbsoluteError:
    char unused

ctypedef fused State:
    PlainGini
    PlainEntropy
    PlainSquaredError
    Gini
    Entropy
    SquaredError
    Poisson
    AbsoluteError


cdef struct MovedRows:
    Py_ssize_t count
    int64_t weight
    int64_t* sums  # by slot
    int64_t* terms  # entropy: the terms of both sides, by slot. Gini borrows it for the class counts of a block.
    Sums* fenwick  # absolute error: a Fenwick tree for each output, all zeros between scans


cdef inline double to_double(int128 value) noexcept nogil:
    """Convert 0 <= value < 2^125 to a double. A cast would call the compiler's run-time library."""
    return <int64_t>(value >> 62) * 4611686018427387904.0 + <int64_t>(value & ((<int128>1 << 62) - 1))


cdef inline void reset(State* state, const RowData* rows, const Node* node, MovedRows* moved) noexcept nogil:
    """Start a scan, with no rows moved."""
    moved.count = moved.weight = 0
    if State is PlainSquaredError:
        state.sum_y = 0
    else:
        memset(moved.sums, 0, rows.n_slots * sizeof(int64_t))
    if State is PlainGini or State is Gini:
        state.squares, state.rest_squares = 0, node.squares
    if State is PlainEntropy or State is Entropy:
        state.term_change = 0
        memcpy(moved.terms, node.terms, rows.n_slots * sizeof(int64_t))


cdef inline void add(State* state, const RowData* rows, const Node* node, MovedRows* moved, Py_ssize_t slot,
                     int64_t increment) noexcept nogil:
    """Move `increment` of one slot from the rest of the node to the moved side."""
    cdef int64_t before, after, rest, term
    if State is PlainSquaredError:
        state.sum_y += increment
    else:
        before = moved.sums[slot]
        after = moved.sums[slot] = before + increment
        rest = node.totals[slot] - after
    if State is PlainGini:
        state.squares += increment * (before + after)
        state.rest_squares -= increment * (2 * rest + increment)
    elif State is Gini:
        state.squares += <int128>increment * (before + after)
        state.rest_squares -= <int128>increment * (2 * rest + increment)
    elif State is PlainEntropy or State is Entropy:
        if State is PlainEntropy:
            term = n_log_n(rows, after) + n_log_n(rows, rest)
        else:
            term = entropy_term(after, node.weight) + entropy_term(rest, node.weight)
        state.term_change += term - moved.terms[slot]
        moved.terms[slot] = term


cdef inline void move_row(State* state, const RowData* rows, const Node* node, MovedRows* moved,
                          Py_ssize_t position) noexcept nogil:
    """Move one row to the moved side."""
    cdef Py_ssize_t output, index, y_rank
    moved.count += 1
    if State is PlainGini or State is PlainEntropy:
        moved.weight += rows.counts[position]
        add(state, rows, node, moved, rows.slots[position], rows.counts[position])
    elif State is PlainSquaredError:
        moved.weight += rows.counts[position]
        add(state, rows, node, moved, 0, rows.weighted_y[position])
    else:
        moved.weight += rows.weights[position]
        for output in range(rows.n_outputs):
            index = position * rows.n_outputs + output
            if State is Gini or State is Entropy:
                add(state, rows, node, moved, rows.slots[index], rows.weights[position])
            else:
                add(state, rows, node, moved, output, rows.weighted_y[index])
            if State is AbsoluteError:
                y_rank = rows.y_ranks[index]
                while y_rank < node.count:
                    moved.fenwick[output * node.count + y_rank].weight += rows.weights[position]
                    moved.fenwick[output * node.count + y_rank].sum_y += rows.weighted_y[index]
                    y_rank |= y_rank + 1


cdef inline void clear_fenwick_path(const RowData* rows, const Node* node, MovedRows* moved,
                                    Py_ssize_t position) noexcept nogil:
    """Zero a row's path through the Fenwick trees, stopping where another row's path has been cleared."""
    cdef Py_ssize_t output, y_rank
    for output in range(rows.n_outputs):
        y_rank = rows.y_ranks[position * rows.n_outputs + output]
        while y_rank < node.count and moved.fenwick[output * node.count + y_rank].weight:
            moved.fenwick[output * node.count + y_rank] = Sums(0, 0)
            y_rank |= y_rank + 1


cdef inline void bin_row(State* state, const RowData* rows, int64_t* bin, Py_ssize_t position) noexcept nogil:
    """Add one row to a bin of a histogram."""
    cdef Py_ssize_t output
    if State is PlainGini or State is PlainEntropy:
        bin[rows.slots[position]] += tally_of(rows.counts[position])
    elif State is PlainSquaredError:
        bin[0] += rows.weighted_y[position]
        bin[1] += tally_of(rows.counts[position])
    else:
        for output in range(rows.n_outputs):
            if State is Gini or State is Entropy:
                bin[rows.slots[position * rows.n_outputs + output]] += rows.weights[position]
            else:
                bin[output] += rows.weighted_y[position * rows.n_outputs + output]
        bin[rows.n_slots] += rows.weights[position]
        bin[rows.n_slots + 1] += 1


cdef inline void move_bin(State* state, const RowData* rows, const Node* node, MovedRows* moved,
                          const int64_t* bin) noexcept nogil:
    """Move all the rows of a bin to the moved side."""
    cdef Py_ssize_t slot
    cdef int64_t tally = 0
    if State is PlainGini or State is PlainEntropy or State is PlainSquaredError:
        if State is PlainSquaredError:
            add(state, rows, node, moved, 0, bin[0])
            tally = bin[1]
        else:
            for slot in range(rows.n_slots):
                add(state, rows, node, moved, slot, tallied_weight(bin[slot]))
                tally += bin[slot]
        moved.weight += tallied_weight(tally)
        moved.count += tallied_rows(tally)
    elif bin[rows.n_slots + 1]:
        for slot in range(rows.n_slots):
            if bin[slot]:
                add(state, rows, node, moved, slot, bin[slot])
        moved.weight += bin[rows.n_slots]
        moved.count += bin[rows.n_slots + 1]


cdef inline bint skip_block(PlainGini* state, const RowData* rows, const Node* node, MovedRows* moved,
                            const int64_t* block_counts, Py_ssize_t n_rows, double best) noexcept nogil:
    """Move a whole block of rows if no threshold in it or at its end can reach `best`. Return whether it was moved.

    The score is the node's weight less, for each side, its weight times its impurity. That product never falls when a
    side gains a row. So an upper bound on the block's scores pairs the moved side before the block with the rest after
    it.
    """
    cdef int64_t squares = 0, rest_squares = 0, weight = 0, after
    cdef Py_ssize_t slot
    for slot in range(rows.n_slots):
        after = moved.sums[slot] + block_counts[slot]
        weight += after
        squares += after * after
        rest_squares += (node.totals[slot] - after) * (node.totals[slot] - after)
    cdef double n_before = max(moved.weight, 1), n_rest = max(node.weight - weight, 1)
    # The margin of 1e-12 is far larger than the rounding error of either side.
    cdef double needed = best * (1 - 1e-12) - (weight - moved.weight)
    if state.squares * n_rest + rest_squares * n_before >= needed * (n_before * n_rest):
        return False
    for slot in range(rows.n_slots):
        moved.sums[slot] += block_counts[slot]
    state.squares, state.rest_squares, moved.weight, moved.count = squares, rest_squares, weight, moved.count + n_rows
    return True


cdef inline double gini_score(double squares, double rest_squares, double weight, double rest_weight) noexcept nogil:
    return (squares * rest_weight + rest_squares * weight) / (weight * rest_weight)


cdef inline double squared_error_score(double sum_y, double rest_y, double weight, double rest_weight) noexcept nogil:
    cdef double gap = sum_y * rest_weight - rest_y * weight  # between the sides' means, times both weights
    return gap * gap / (weight * rest_weight)


cdef inline double score(State* state, const RowData* rows, const Node* node, const MovedRows* moved) noexcept nogil:
    """Return the score of the current split, or -inf if it is not allowed.

    The score is a proxy that orders splits as the decrease in impurity does. `Targets.impurity_decrease` converts it.
    """
    cdef int64_t weight = moved.weight, rest_weight, node_term, part, rest
    if not (State is PlainGini or State is PlainEntropy or State is PlainSquaredError):
        if min(weight, node.weight - weight) < node.min_weight_leaf:
            return -INFINITY
    rest_weight = node.weight - weight
    cdef double w_moved = weight, w_rest = rest_weight, total = 0, gap
    cdef Py_ssize_t slot

    if State is PlainGini:
        return gini_score(state.squares, state.rest_squares, w_moved, w_rest)
    elif State is Gini:
        return gini_score(to_double(state.squares), to_double(state.rest_squares), w_moved, w_rest)
    elif State is PlainEntropy:
        node_term = n_log_n(rows, node.weight)
        return state.term_change + (node_term - n_log_n(rows, weight) - n_log_n(rows, rest_weight))
    elif State is Entropy:
        return state.term_change - rows.n_outputs * (entropy_term(weight, node.weight)
                                                     + entropy_term(rest_weight, node.weight))
    elif State is PlainSquaredError:
        return squared_error_score(state.sum_y, node.totals[0] - state.sum_y, w_moved, w_rest)
    elif State is SquaredError:
        for slot in range(rows.n_slots):
            gap = moved.sums[slot] * w_rest - (node.totals[slot] - moved.sums[slot]) * w_moved
            total += gap * gap
        return total / (w_moved * w_rest)
    elif State is Poisson:
        for slot in range(rows.n_slots):
            part, rest = moved.sums[slot], node.totals[slot] - moved.sums[slot]
            if not node.is_centred and (part == 0) != (rest == 0):  # a mean of 0 has infinite deviance on any count
                return -INFINITY
            # The moved sum less its share of the total. Any centre cancels out.
            gap = (part * w_rest - rest * w_moved) / node.weight
            if gap != 0:
                total += (side_deviance(node, part, w_moved * node.means[slot], gap)
                          + side_deviance(node, rest, w_rest * node.means[slot], -gap))
        return total
    else:
        return node.loss - absolute_losses(rows, node, moved)


cdef inline double side_deviance(const Node* node, int64_t sum_y, double expected, double excess) noexcept nogil:
    """Return how much one side lowers the half Poisson deviance by predicting its own mean."""
    return half_deviance(expected + excess if node.is_centred else <double>sum_y, expected, excess)


cdef inline int64_t absolute_losses(const RowData* rows, const Node* node, const MovedRows* moved) noexcept nogil:
    """Return the absolute error of both sides about their medians, summed over the outputs."""
    cdef Py_ssize_t output, first
    cdef const Sums* moved_fenwick
    cdef int64_t loss = 0
    for output in range(rows.n_outputs):
        first, moved_fenwick = output * rows.n_rows + node.start, moved.fenwick + output * node.count
        loss += absolute_loss(rows.by_y_rank + first, moved_fenwick, NULL, node.count,
                              Sums(moved.weight, moved.sums[output]))
        loss += absolute_loss(rows.by_y_rank + first, rows.fenwick + first, moved_fenwick, node.count,
                              Sums(node.weight - moved.weight, node.totals[output] - moved.sums[output]))
    return loss


cdef inline double unscaled_mean(const Node* node, Sums sums) noexcept nogil:
    """Return the weighted mean that fixed-point sums stand for, in the units of y."""
    return node.centre + <double>sums.sum_y / sums.weight * node.weight_scale / node.y_scale


cdef inline double median_of(const RowData* rows, const Node* node, const Sums* fenwick, const Sums* excluded,
                             int64_t weight) noexcept nogil:
    """Return the weighted median of the rows that are in `fenwick` and not in `excluded`."""
    cdef const Sums* by_y_rank = rows.by_y_rank + node.start
    cdef Sums unused
    return (unscaled_mean(node, by_y_rank[find_median(fenwick, excluded, node.count, weight, &unused)])
            + unscaled_mean(node, by_y_rank[find_median(fenwick, excluded, node.count, weight + 1, &unused)])) / 2


cdef inline bint is_monotonic(State* state, const RowData* rows, const Node* node, const MovedRows* moved,
                              int direction) noexcept nogil:
    """Return whether both sides' values are within the node's bounds, and in the required order.

    `direction` is the sign that the change from the moved side to the rest must have, or 0 for either.
    """
    cdef Py_ssize_t slot = rows.n_slots - 1
    cdef Sums part = Sums(moved.weight, moved.sums[slot])
    cdef Sums rest = Sums(node.weight - part.weight, node.totals[slot] - part.sum_y)
    cdef double moved_value, rest_value
    if State is Gini or State is Entropy:
        moved_value, rest_value = <double>part.sum_y / part.weight, <double>rest.sum_y / rest.weight
    elif State is AbsoluteError:
        moved_value = median_of(rows, node, moved.fenwick, NULL, part.weight)
        rest_value = median_of(rows, node, rows.fenwick + node.start, moved.fenwick, rest.weight)
    else:
        moved_value, rest_value = unscaled_mean(node, part), unscaled_mean(node, rest)
    return (node.bounded.lower <= min(moved_value, rest_value) and max(moved_value, rest_value) <= node.bounded.upper
            and direction * (rest_value - moved_value) >= 0)
