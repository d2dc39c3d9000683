"""The criteria, as a split's score while rows or bins move out of a node. Higher is better.

Each score is symmetric in the two sides, to the bit. The plain criteria are for one output without weights.

A bin of a histogram is its sums by slot, then its weight unless plain, then its count unless the sums are counts.
"""

from libc.math cimport INFINITY
from libc.stdint cimport int64_t
from libc.string cimport memcpy, memset

from .node cimport Node, int128
from .targets cimport Mass, Rows, absolute_loss, count_term, half_deviance, halfway, weight_term

cdef struct PlainGini:
    int64_t squares  # of the moved sums
    int64_t other_squares

cdef struct PlainEntropy:
    int64_t rise  # of the slots' terms on both sides, above the node's

cdef struct PlainSquaredError:
    int64_t amount

cdef struct Gini:
    int128 squares
    int128 other_squares

cdef struct Entropy:
    int64_t rise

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


cdef struct Moved:
    Py_ssize_t count
    int64_t weight
    int64_t* sums  # by slot
    int64_t* terms  # by slot, of both sides. Gini has none, and counts a block here.
    Mass* fenwick  # by output; all zeros between scans


cdef inline double to_double(int128 value) noexcept nogil:
    """For 0 <= value < 2^125. A cast would call the compiler's run-time library."""
    return <int64_t>(value >> 62) * 4611686018427387904.0 + <int64_t>(value & ((<int128>1 << 62) - 1))


cdef inline void begin(State* state, const Rows* rows, const Node* node, Moved* moved) noexcept nogil:
    moved.count = moved.weight = 0
    if State is PlainSquaredError:
        state.amount = 0
    else:
        memset(moved.sums, 0, rows.n_slots * sizeof(int64_t))
    if State is PlainGini or State is Gini:
        state.squares, state.other_squares = 0, node.squares
    if State is PlainEntropy or State is Entropy:
        state.rise = 0
        memcpy(moved.terms, node.terms, rows.n_slots * sizeof(int64_t))


cdef inline void add(State* state, const Rows* rows, const Node* node, Moved* moved, Py_ssize_t slot,
                     int64_t amount) noexcept nogil:
    cdef int64_t before, after, other, term
    if State is PlainSquaredError:
        state.amount += amount
    else:
        before = moved.sums[slot]
        after = moved.sums[slot] = before + amount
        other = node.totals[slot] - after
    if State is PlainGini:
        state.squares += amount * (before + after)
        state.other_squares -= amount * (2 * other + amount)
    elif State is Gini:
        state.squares += <int128>amount * (before + after)
        state.other_squares -= <int128>amount * (2 * other + amount)
    elif State is PlainEntropy or State is Entropy:
        if State is PlainEntropy:
            term = count_term(rows, after) + count_term(rows, other)
        else:
            term = weight_term(after, node.weight) + weight_term(other, node.weight)
        state.rise += term - moved.terms[slot]
        moved.terms[slot] = term


cdef inline void move_row(State* state, const Rows* rows, const Node* node, Moved* moved,
                          Py_ssize_t position) noexcept nogil:
    cdef Py_ssize_t output, at, place
    moved.count += 1
    if State is PlainGini or State is PlainEntropy:
        add(state, rows, node, moved, rows.slots[position], 1)
    elif State is PlainSquaredError:
        add(state, rows, node, moved, 0, rows.amounts[position])
    else:
        moved.weight += rows.weights[position]
        for output in range(rows.n_outputs):
            at = position * rows.n_outputs + output
            if State is Gini or State is Entropy:
                add(state, rows, node, moved, rows.slots[at], rows.weights[position])
            else:
                add(state, rows, node, moved, output, rows.amounts[at])
            if State is AbsoluteError:
                place = rows.places[at]
                while place < node.count:
                    moved.fenwick[output * node.count + place].weight += rows.weights[position]
                    moved.fenwick[output * node.count + place].amount += rows.amounts[at]
                    place |= place + 1


cdef inline void forget_row(const Rows* rows, const Node* node, Moved* moved, Py_ssize_t position) noexcept nogil:
    """Clear its path through the Fenwick trees, as far as another row has not."""
    cdef Py_ssize_t output, place
    for output in range(rows.n_outputs):
        place = rows.places[position * rows.n_outputs + output]
        while place < node.count and moved.fenwick[output * node.count + place].weight:
            moved.fenwick[output * node.count + place] = Mass(0, 0)
            place |= place + 1


cdef inline void bin_row(State* state, const Rows* rows, int64_t* bin, Py_ssize_t position) noexcept nogil:
    cdef Py_ssize_t output
    if State is PlainGini or State is PlainEntropy:
        bin[rows.slots[position]] += 1
    elif State is PlainSquaredError:
        bin[0] += rows.amounts[position]
        bin[1] += 1
    else:
        for output in range(rows.n_outputs):
            if State is Gini or State is Entropy:
                bin[rows.slots[position * rows.n_outputs + output]] += rows.weights[position]
            else:
                bin[output] += rows.amounts[position * rows.n_outputs + output]
        bin[rows.n_slots] += rows.weights[position]
        bin[rows.n_slots + 1] += 1


cdef inline void move_bin(State* state, const Rows* rows, const Node* node, Moved* moved,
                          const int64_t* bin) noexcept nogil:
    cdef Py_ssize_t slot
    if State is PlainGini or State is PlainEntropy:
        for slot in range(rows.n_slots):
            add(state, rows, node, moved, slot, bin[slot])
            moved.count += bin[slot]
    elif State is PlainSquaredError:
        add(state, rows, node, moved, 0, bin[0])
        moved.count += bin[1]
    elif bin[rows.n_slots + 1]:
        for slot in range(rows.n_slots):
            if bin[slot]:
                add(state, rows, node, moved, slot, bin[slot])
        moved.weight += bin[rows.n_slots]
        moved.count += bin[rows.n_slots + 1]


cdef inline bint pass_over(PlainGini* state, const Rows* rows, const Node* node, Moved* moved, const int64_t* more,
                           double best) noexcept nogil:
    """Move a block of rows, counted by class in `more`, if no threshold in it or at its end can reach `best`.

    The score is the node's rows less each side's rows times impurity, and that product never falls as a side gains a
    row. So no threshold beats the moved side as it is before the block, with the other as it is after.
    """
    cdef int64_t squares = 0, other_squares = 0, count = 0, after
    cdef Py_ssize_t slot
    for slot in range(rows.n_slots):
        after = moved.sums[slot] + more[slot]
        count += after
        squares += after * after
        other_squares += (node.totals[slot] - after) * (node.totals[slot] - after)
    cdef double near = max(moved.count, 1), far = max(node.count - count, 1)
    # The factor is far above the rounding of either side.
    if state.squares * far + other_squares * near >= (best * (1 - 1e-12) - (count - moved.count)) * (near * far):
        return False
    for slot in range(rows.n_slots):
        moved.sums[slot] += more[slot]
    state.squares, state.other_squares, moved.count = squares, other_squares, count
    return True


cdef inline double score(State* state, const Rows* rows, const Node* node, const Moved* moved) noexcept nogil:
    cdef int64_t weight = moved.count, other_weight, whole, part, rest
    if not (State is PlainGini or State is PlainEntropy or State is PlainSquaredError):
        weight = moved.weight
        if min(weight, node.weight - weight) < node.least_weight:
            return -INFINITY
    other_weight = node.weight - weight
    cdef double near = weight, far = other_weight, total = 0, gap
    cdef Py_ssize_t slot

    if State is PlainGini:
        return (state.squares * far + state.other_squares * near) / (near * far)
    elif State is Gini:
        return (to_double(state.squares) * far + to_double(state.other_squares) * near) / (near * far)
    elif State is PlainEntropy:
        whole = count_term(rows, node.weight)
        return state.rise + (whole - count_term(rows, weight) - count_term(rows, other_weight))
    elif State is Entropy:
        return state.rise - rows.n_outputs * (weight_term(weight, node.weight) + weight_term(other_weight, node.weight))
    elif State is PlainSquaredError:
        gap = state.amount * far - (node.totals[0] - state.amount) * near  # between the means, times both weights
        return gap * gap / (near * far)
    elif State is SquaredError:
        for slot in range(rows.n_slots):
            gap = moved.sums[slot] * far - (node.totals[slot] - moved.sums[slot]) * near
            total += gap * gap
        return total / (near * far)
    elif State is Poisson:
        for slot in range(rows.n_slots):
            part, rest = moved.sums[slot], node.totals[slot] - moved.sums[slot]
            if not node.is_centred and (part == 0) != (rest == 0):  # a mean of 0 has infinite deviance on any count
                return -INFINITY
            gap = (part * far - rest * near) / node.weight  # the moved sum's excess over its share, from any centre
            if gap != 0:
                total += (side_deviance(node, part, near * node.means[slot], gap)
                          + side_deviance(node, rest, far * node.means[slot], -gap))
        return total
    else:
        return node.loss - absolute_losses(rows, node, moved)


cdef inline double side_deviance(const Node* node, int64_t amount, double expected, double excess) noexcept nogil:
    return half_deviance(expected + excess if node.is_centred else <double>amount, expected, excess)


cdef inline int64_t absolute_losses(const Rows* rows, const Node* node, const Moved* moved) noexcept nogil:
    cdef Py_ssize_t output, first
    cdef const Mass* own
    cdef int64_t loss = 0
    for output in range(rows.n_outputs):
        first, own = output * rows.n_rows + node.start, moved.fenwick + output * node.count
        loss += absolute_loss(rows.by_place + first, own, NULL, node.count, Mass(moved.weight, moved.sums[output]))
        loss += absolute_loss(rows.by_place + first, rows.fenwick + first, own, node.count,
                              Mass(node.weight - moved.weight, node.totals[output] - moved.sums[output]))
    return loss


cdef inline double on_grid(const Node* node, Mass mass) noexcept nogil:
    return node.centre + <double>mass.amount / mass.weight * node.weight_scale / node.amount_scale


cdef inline double median_of(const Rows* rows, const Node* node, const Mass* fenwick, const Mass* without,
                             int64_t weight) noexcept nogil:
    cdef const Mass* by_place = rows.by_place + node.start
    cdef Mass unused
    return (on_grid(node, by_place[halfway(fenwick, without, node.count, weight, &unused)])
            + on_grid(node, by_place[halfway(fenwick, without, node.count, weight + 1, &unused)])) / 2


cdef inline bint is_monotonic(State* state, const Rows* rows, const Node* node, const Moved* moved,
                              int direction) noexcept nogil:
    """Whether both sides' values are in the node's bounds, and go in `direction` from the moved rows to the rest."""
    cdef Py_ssize_t slot = rows.n_slots - 1
    cdef Mass part = Mass(moved.weight, moved.sums[slot])
    cdef Mass rest = Mass(node.weight - part.weight, node.totals[slot] - part.amount)
    cdef double near, far
    if State is Gini or State is Entropy:
        near, far = <double>part.amount / part.weight, <double>rest.amount / rest.weight
    elif State is AbsoluteError:
        near = median_of(rows, node, moved.fenwick, NULL, part.weight)
        far = median_of(rows, node, rows.fenwick + node.start, moved.fenwick, rest.weight)
    else:
        near, far = on_grid(node, part), on_grid(node, rest)
    return (node.value.lowest <= min(near, far) and max(near, far) <= node.value.highest
            and direction * (far - near) >= 0)
