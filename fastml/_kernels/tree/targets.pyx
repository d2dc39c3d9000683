"""The targets of a growing tree: each node's value and impurity, and the whole numbers that its search sums."""

cimport cython
from libc.math cimport M_LN2, ceil, fabs, frexp, ldexp, nearbyint
from libc.stdlib cimport qsort
from libc.string cimport memcpy, memset

from .node cimport int128

ctypedef fused word:
    int32_t
    int64_t


cdef int compare_keyed(const void* first, const void* second) noexcept nogil:
    cdef const Keyed* a = <const Keyed*>first
    cdef const Keyed* b = <const Keyed*>second
    return (a.key > b.key) - (a.key < b.key) if a.key != b.key else (a.index > b.index) - (a.index < b.index)


cdef void sort_keyed(Keyed* items, Py_ssize_t count) noexcept nogil:
    qsort(items, count, sizeof(Keyed), compare_keyed)


cdef inline double scale_for(double total) noexcept nogil:
    """A power of two, so that whole weights and targets stay exact."""
    cdef int exponent
    frexp(total, &exponent)
    return ldexp(1, min(GRID_BITS - exponent, 1023))


cdef inline bint is_coarse(double scale, double total) noexcept nogil:
    return scale * total < <double>(<int64_t>1 << LEAST_GRID_BITS)


cdef void move_column(word* values, Py_ssize_t width, const Node* parent, const int32_t* destinations,
                      word* spare) noexcept nogil:
    cdef Py_ssize_t i, column
    if values == NULL:
        return
    for column in range(width):
        for i in range(parent.count):
            spare[i] = values[(parent.start + i) * width + column]
        for i in range(parent.count):
            values[destinations[parent.start + i] * width + column] = spare[i]


@cython.final
cdef class Targets:
    """`targets` has a column for each output, of slots for classes or of numbers. It and `weights` are by row of X.

    `originals` are the rows to grow on, and end in the order of the leaves. Plain targets have one output, no
    weights and no constraints, and a faster search.
    """

    def __init__(self, Criterion criterion, targets, Py_ssize_t n_slots, weights, originals, double least_weight,
                 bint is_monotonic):
        cdef int32_t[::1] rows_of_x = originals
        cdef Py_ssize_t n = len(originals), n_outputs = targets.shape[1], i, output
        cdef const int32_t[:, ::1] slots
        self.criterion, self.weights, self.originals, self.least_weight = criterion, weights, originals, least_weight
        self.is_plain = weights is None and n_outputs == 1 and criterion <= SQUARED_ERROR and not is_monotonic
        self.n_values = 0 if criterion <= ENTROPY else n_outputs
        self.bin_width = n_slots + (criterion == SQUARED_ERROR if self.is_plain else 2)
        self.scratch = Scratch()
        self.rows.n_rows, self.rows.n_outputs, self.rows.n_slots = n, n_outputs, n_slots
        self.rows.originals = &rows_of_x[0]
        if not self.is_plain:
            self.rows.weights = <int64_t*>self.scratch.take(n * sizeof(int64_t))
        if criterion <= ENTROPY:
            slots, self.rows.slots = targets, <int32_t*>self.scratch.take(n * n_outputs * sizeof(int32_t))
            for i in range(n):
                for output in range(n_outputs):
                    self.rows.slots[i * n_outputs + output] = slots[rows_of_x[i], output]
        else:
            self.y, self.rows.amounts = targets, <int64_t*>self.scratch.take(n * n_outputs * sizeof(int64_t))
        if criterion == ABSOLUTE_ERROR:
            self.rows.places = <int32_t*>self.scratch.take(n * n_outputs * sizeof(int32_t))
            self.rows.by_place = <Mass*>self.scratch.take(n * n_outputs * sizeof(Mass))
            self.rows.fenwick = <Mass*>self.scratch.take(n * n_outputs * sizeof(Mass))
            self.by_target = <Keyed*>self.rows.fenwick  # of one size; a node has its medians before its Fenwick trees
        self.stand_for(n, n if weights is None else weights.sum(), n + 1)

    def stand_for(self, Py_ssize_t n_rows, double total_weight, Py_ssize_t n_terms):
        """Score the splits of a tree of so many rows, which need not be those that are held here."""
        cdef Py_ssize_t count
        self.total_weight, self.rows.term_scale = total_weight, 1.0 / 32
        if self.criterion != ENTROPY or not self.is_plain:
            return
        cdef int64_t* terms = <int64_t*>self.scratch.take(n_terms * sizeof(int64_t))
        self.rows.term_scale, self.rows.last_term, terms[0] = scale_for(n_rows * natural_log(n_rows + 1)), 0, 0
        with nogil:
            for count in range(1, n_terms):
                terms[count] = count_term(&self.rows, count)
        self.rows.count_terms, self.rows.last_term = terms, n_terms - 1

    cdef void move(self, const Node* parent, const int32_t* destinations, void* spare) noexcept nogil:
        move_column(self.rows.originals, 1, parent, destinations, <int32_t*>spare)
        move_column(self.rows.slots, self.rows.n_outputs, parent, destinations, <int32_t*>spare)
        move_column(self.rows.weights, 1, parent, destinations, <int64_t*>spare)
        move_column(self.rows.amounts, self.rows.n_outputs, parent, destinations, <int64_t*>spare)

    cdef inline double weight_at(self, Py_ssize_t position) noexcept nogil:
        return 1.0 if self.weights is None else self.weights[self.rows.originals[position]]

    cdef inline double target_at(self, Py_ssize_t position, Py_ssize_t output) noexcept nogil:
        return self.y[self.rows.originals[position], output]

    cdef Summary summarise(self, Node* node, double* values) noexcept nogil:
        """The node comes with its parent's grid, or with scales of 0. `values` gets those of numeric outputs."""
        cdef Summary summary = Summary(node.count, 0, True)
        cdef Py_ssize_t position
        if self.weights is not None:
            summary.weight = 0
            for position in range(node.start, node.start + node.count):
                summary.weight += self.weight_at(position)
        node.has_new_grid = False
        self.round_weights(node, summary.weight)
        if self.criterion <= ENTROPY:
            self.summarise_classes(node, &summary)
            node.value.own = <double>node.totals[self.rows.n_slots - 1] / node.weight
        else:
            self.summarise_numbers(node, &summary, values)
            node.value.own = values[0]
        summary.impurity = max(summary.impurity / self.rows.n_outputs, 0.0)
        return summary

    cdef void round_weights(self, Node* node, double weight) noexcept nogil:
        cdef Py_ssize_t position
        if self.is_plain:
            node.weight_scale, node.weight = 1, node.count
        else:
            if is_coarse(node.weight_scale, weight * self.rows.n_outputs):
                node.weight_scale, node.has_new_grid = scale_for(weight * self.rows.n_outputs), True
                self.write_weights(node)
            node.weight = 0
            for position in range(node.start, node.start + node.count):
                node.weight += self.rows.weights[position]
        node.least_weight = <int64_t>ceil(min(self.least_weight, weight) * node.weight_scale)

    cdef void write_weights(self, const Node* node) noexcept nogil:
        cdef Py_ssize_t position
        for position in range(node.start, node.start + node.count):
            self.rows.weights[position] = max(<int64_t>(self.weight_at(position) * node.weight_scale), 1)

    cdef void summarise_classes(self, Node* node, Summary* summary) noexcept nogil:
        cdef Py_ssize_t n_outputs = self.rows.n_outputs, position, output, slot
        memset(node.totals, 0, self.rows.n_slots * sizeof(int64_t))
        for position in range(node.start, node.start + node.count):
            for output in range(n_outputs):
                slot = self.rows.slots[position * n_outputs + output]
                node.totals[slot] += 1 if self.is_plain else self.rows.weights[position]
        self.weigh_classes(node, summary)

    cdef void weigh_classes(self, Node* node, Summary* summary) noexcept nogil:
        """What follows from the node's totals."""
        cdef Py_ssize_t n_outputs = self.rows.n_outputs, slot, n_present = 0
        cdef int64_t total
        cdef double share
        node.squares = 0
        for slot in range(self.rows.n_slots):
            total, node.terms[slot] = node.totals[slot], 0
            if total == 0:
                continue
            n_present += 1
            if self.criterion == GINI:
                node.squares += <int128>total * total
            else:
                share = <double>total / node.weight
                summary.impurity -= share * natural_log(share) / M_LN2
                node.terms[slot] = count_term(&self.rows, total) if self.is_plain else weight_term(total, node.weight)
        if self.criterion == GINI:
            summary.impurity = n_outputs - <double>node.squares / <double>(<int128>node.weight * node.weight)
        summary.is_pure = n_present == n_outputs

    cdef void summarise_numbers(self, Node* node, Summary* summary, double* values) noexcept nogil:
        cdef Py_ssize_t n_outputs = self.rows.n_outputs, output, position
        cdef double spread = 0, loss = 0
        cdef int64_t total
        for output in range(n_outputs):
            if self.criterion == ABSOLUTE_ERROR:
                values[output] = self.median(node, output, summary)
            else:
                values[output] = self.mean(node, output, summary)
            spread += self.spread(node, output, values[output], &loss)
        summary.impurity = loss / summary.weight
        if summary.is_pure:
            return
        # Poisson must tell a small sum from 0, which a centre would blur. Close targets have no small sums.
        cdef bint wants_centre = self.criterion != POISSON or node.is_centred or self.is_narrow(node, values)
        if not wants_centre:
            spread = 0
            for output in range(n_outputs):
                spread += values[output] * summary.weight
        if is_coarse(node.amount_scale, spread):
            node.amount_scale, node.has_new_grid, node.is_centred = scale_for(spread), True, wants_centre
            for output in range(n_outputs):
                self.round_targets(node, output, values[output], summary.weight)
        node.loss = 0
        for output in range(n_outputs):
            total = 0
            for position in range(node.start, node.start + node.count):
                total += self.rows.amounts[position * n_outputs + output]
            node.totals[output] = total
            if self.criterion == ABSOLUTE_ERROR:
                self.index_places(node, output)
            elif self.criterion == POISSON and node.is_centred:
                node.means[output] = values[output] * summary.weight * node.amount_scale / node.weight
            elif self.criterion == POISSON:
                node.means[output] = <double>total / node.weight

    cdef double mean(self, const Node* node, Py_ssize_t output, Summary* summary) noexcept nogil:
        cdef double first = self.target_at(node.start, output), total = 0, y
        cdef Py_ssize_t position
        cdef bint varies = False
        for position in range(node.start, node.start + node.count):
            y = self.target_at(position, output)
            total += self.weight_at(position) * y
            varies |= y != first
        summary.is_pure &= not varies
        return total / summary.weight if varies else first

    cdef double median(self, const Node* node, Py_ssize_t output, Summary* summary) noexcept nogil:
        """Halfway between two rows if the weight parts evenly there. It also gives the rows their places."""
        cdef Keyed* rows = self.by_target + node.start
        cdef Py_ssize_t place = 0
        cdef int64_t below = 0
        for place in range(node.count):
            rows[place] = Keyed(self.target_at(node.start + place, output), node.start + place, 1)
        sort_keyed(rows, node.count)
        for place in range(node.count):
            self.rows.places[rows[place].index * self.rows.n_outputs + output] = place
        summary.is_pure &= rows[0].key == rows[node.count - 1].key
        for place in range(node.count):
            below += self.rows.weights[rows[place].index]
            if 2 * below >= node.weight:
                break
        return (rows[place].key + rows[place + 1].key) / 2 if 2 * below == node.weight else rows[place].key

    cdef double spread(self, const Node* node, Py_ssize_t output, double value, double* loss) noexcept nogil:
        """The sum of the deviations from `value`. The criterion's loss about it is added to `loss`."""
        cdef double spread = 0, total = 0, weight, y
        cdef Py_ssize_t position
        for position in range(node.start, node.start + node.count):
            weight, y = self.weight_at(position), self.target_at(position, output)
            spread += weight * fabs(y - value)
            if self.criterion == POISSON:
                total += weight * half_deviance(y, value, y - value)
            else:
                total += weight * (y - value) * (y - value)
        loss[0] += spread if self.criterion == ABSOLUTE_ERROR else total
        return spread

    cdef bint is_narrow(self, const Node* node, const double* means) noexcept nogil:
        """Whether every target is within half of its mean. They are then within a factor of 3 in each node below."""
        cdef Py_ssize_t position, output
        for position in range(node.start, node.start + node.count):
            for output in range(self.rows.n_outputs):
                if 2 * fabs(self.target_at(position, output) - means[output]) > means[output]:
                    return False
        return True

    cdef void round_targets(self, Node* node, Py_ssize_t output, double value, double weight) noexcept nogil:
        cdef double centre = 0, unused = 0, step
        if node.is_centred:
            # A round number within the mean deviation, so that whole targets stay whole and their ties exact.
            step = self.spread(node, output, value, &unused) / weight
            step = ldexp(1 / scale_for(step), GRID_BITS - 1) if step > 1e-280 else 0.0
            centre = nearbyint(value / step) * step if step > fabs(value) * 1e-15 else value
        node.centre = centre
        self.write_amounts(node, output, centre)

    cdef void write_amounts(self, const Node* node, Py_ssize_t output, double centre) noexcept nogil:
        cdef Py_ssize_t position
        cdef double amount
        for position in range(node.start, node.start + node.count):
            amount = self.weight_at(position) * (self.target_at(position, output) - centre) * node.amount_scale
            if not node.is_centred and amount > 0:
                amount = max(amount, 1.0)
            self.rows.amounts[position * self.rows.n_outputs + output] = <int64_t>amount

    cdef void index_places(self, Node* node, Py_ssize_t output) noexcept nogil:
        cdef Mass* by_place = self.rows.by_place + output * self.rows.n_rows + node.start
        cdef Mass* fenwick = self.rows.fenwick + output * self.rows.n_rows + node.start
        cdef Py_ssize_t position, at, place
        for position in range(node.start, node.start + node.count):
            at = position * self.rows.n_outputs + output
            by_place[self.rows.places[at]] = Mass(self.rows.weights[position], self.rows.amounts[at])
        memcpy(fenwick, by_place, node.count * sizeof(Mass))
        for place in range(node.count):
            if place | (place + 1) < node.count:
                fenwick[place | (place + 1)].weight += fenwick[place].weight
                fenwick[place | (place + 1)].amount += fenwick[place].amount
        node.loss += absolute_loss(by_place, fenwick, NULL, node.count, Mass(node.weight, node.totals[output]))

    cdef double decrease(self, const Node* node) noexcept nogil:
        """What the node's split takes off the whole tree's impurity, from its score (see criteria.pxd)."""
        cdef double score = node.split.score, gain
        if self.criterion == GINI:
            gain = (score - <double>node.squares / node.weight) / node.weight_scale
        elif self.criterion == ENTROPY:
            gain = score / self.rows.term_scale / node.weight_scale / M_LN2
        elif self.criterion == SQUARED_ERROR:
            gain = score / node.weight / node.amount_scale * node.weight_scale / node.amount_scale
        else:
            gain = score / node.amount_scale
        return max(gain, 0.0) / self.rows.n_outputs / self.total_weight
