"""Each node's value and impurity, and the fixed-point targets and weights that its split search sums."""

cimport cython
from libc.math cimport M_LN2, ceil, fabs
from libc.string cimport memcpy, memset

from ..common.checkpoint cimport count_work
from .node cimport int128
from .vectors cimport partition, sum_class, word

cdef enum:
    ENTRIES_PER_TARGET = 4  # the cost of a strided pass over one output, in entries scanned for each row
    ROWS_PER_SUMMED_CLASS = 32  # with more rows for each class, a vector pass for each is faster than one pass for all
    MAX_SUMMED_CLASSES = 12


cdef inline double rounded(int128 value) noexcept nogil:
    """Convert to a double. The cast of a value that needs more than 64 bits calls the compiler's run-time library."""
    return <double><int64_t>value if value == <int64_t>value else <double>value


cdef inline void permute(word* values, Py_ssize_t stride, const Node* parent, const int32_t* destinations,
                         word* buffer) noexcept nogil:
    """Send the parent's rows of one column of an array to their positions in the children."""
    cdef Py_ssize_t start = parent.start, count = parent.count, i
    for i in range(count):
        buffer[i] = values[(start + i) * stride]
    for i in range(count):
        values[destinations[start + i] * stride] = buffer[i]


@cython.final
cdef class Targets:
    """The targets and weights of the training rows, ordered by node.

    `targets` has a column for each output, of slots for classes or else of numbers. It and `weights` are indexed by row
    of X. Weights are float64, or uint8 counts that total less than 2^31, or None.
    `row_indices` lists the rows to train on. It is permuted in place, and ends up grouped by leaf.
    Absolute error needs `y_ranks`, the place of each listed row in the sorted order of each output, and overwrites it.
    """

    def __init__(self, Criterion criterion, targets, Py_ssize_t n_slots, weights, row_indices, double min_weight_leaf,
                 bint is_monotonic, y_ranks=None):
        cdef int32_t[::1] indices_view = row_indices
        cdef Py_ssize_t n = len(row_indices), n_outputs = targets.shape[1], i, output
        cdef const int32_t[:, ::1] slots
        cdef const uint8_t[::1] counts
        self.criterion, self.row_indices, self.min_weight_leaf = criterion, row_indices, min_weight_leaf
        self.is_plain = ((weights is None or weights.itemsize == 1) and n_outputs == 1 and criterion <= SQUARED_ERROR
                         and not is_monotonic)
        self.weights = None if weights is None or self.is_plain else weights.astype("f8", copy=False)
        self.is_unweighted = weights is None
        self.n_values = 0 if criterion <= ENTROPY else n_outputs
        self.bin_width = n_slots + (criterion == SQUARED_ERROR if self.is_plain else 2)
        self.scratch = Scratch()
        self.rows.n_rows, self.rows.n_outputs, self.rows.n_slots = n, n_outputs, n_slots
        self.rows.row_indices = &indices_view[0]
        if self.is_plain:
            counts, self.rows.counts = weights, <uint8_t*>self.scratch.take(n)
            with nogil:
                for i in range(n):
                    self.rows.counts[i] = 1 if counts is None else counts[indices_view[i]]
        else:
            self.rows.weights = <int64_t*>self.scratch.take(n * sizeof(int64_t))
        if criterion <= ENTROPY:
            slots, self.rows.slots = targets, <int32_t*>self.scratch.take(n * n_outputs * sizeof(int32_t))
            with nogil:
                for i in range(n):
                    for output in range(n_outputs):
                        self.rows.slots[i * n_outputs + output] = slots[indices_view[i], output]
        else:
            self.y, self.rows.weighted_y = targets, <int64_t*>self.scratch.take(n * n_outputs * sizeof(int64_t))
        if criterion == ABSOLUTE_ERROR:
            if y_ranks is None or y_ranks.shape != (n, n_outputs):
                raise ValueError("Absolute error needs the rank of each target.")
            self.y_ranks = y_ranks
            self.rows.y_ranks = &self.y_ranks[0, 0]
            self.rows.by_y_rank = <Sums*>self.scratch.take(n * n_outputs * sizeof(Sums))
            self.rows.fenwick = <Sums*>self.scratch.take(n * n_outputs * sizeof(Sums))
        total_weight = n if weights is None else weights.sum()
        self.set_total_weight(total_weight, total_weight + 1 if self.is_plain else 0)

    def set_total_weight(self, double total_weight, Py_ssize_t table_size):
        """Set the weight of the whole training set, which may exceed that held here, and tabulate `n_log_n`."""
        cdef Py_ssize_t count
        self.total_weight, self.rows.entropy_scale = total_weight, 1.0 / 32
        if self.criterion != ENTROPY or not self.is_plain:
            return
        cdef int64_t* terms = <int64_t*>self.scratch.take(table_size * sizeof(int64_t))
        self.rows.entropy_scale = scale_for(total_weight * natural_log(total_weight + 1))
        self.rows.last_tabulated = terms[0] = 0
        with nogil:
            for count in range(1, table_size):
                terms[count] = n_log_n(&self.rows, count)
        self.rows.n_log_n_table, self.rows.last_tabulated = terms, table_size - 1

    cdef bint partition_rows(self, const Node* parent, const int32_t* goes_left, void* buffer) noexcept nogil:
        """Partition the parent's rows between its children, or return False if that needs `apply_split`."""
        cdef Py_ssize_t start = parent.start, count = parent.count
        if self.rows.n_outputs > 1 or self.criterion == ABSOLUTE_ERROR:
            return False
        goes_left += start
        partition(self.rows.row_indices + start, count, goes_left, <int32_t*>buffer)
        if not self.is_plain:
            partition(self.rows.weights + start, count, goes_left, <int64_t*>buffer)
        elif not self.is_unweighted:
            partition(self.rows.counts + start, count, goes_left, <uint8_t*>buffer)
        if self.criterion <= ENTROPY:
            partition(self.rows.slots + start, count, goes_left, <int32_t*>buffer)
        else:
            partition(self.rows.weighted_y + start, count, goes_left, <int64_t*>buffer)
        return True

    cdef int apply_split(self, const Node* parent, const int32_t* destinations, Py_ssize_t n_left, void* buffer,
                         Checkpoint* checkpoint) except -1 nogil:
        """Send the parent's rows to their positions in its children. The criterion must not be plain."""
        cdef Py_ssize_t n_outputs = self.rows.n_outputs, output
        permute(self.rows.row_indices, 1, parent, destinations, <int32_t*>buffer)
        permute(self.rows.weights, 1, parent, destinations, <int64_t*>buffer)
        for output in range(n_outputs):
            count_work(checkpoint, parent.count * ENTRIES_PER_TARGET)
            if self.criterion <= ENTROPY:
                permute(self.rows.slots + output, n_outputs, parent, destinations, <int32_t*>buffer)
            else:
                permute(self.rows.weighted_y + output, n_outputs, parent, destinations, <int64_t*>buffer)
            if self.criterion == ABSOLUTE_ERROR:
                self.split_y_ranks(parent, output, destinations, n_left, <int32_t*>buffer)
        return 0

    cdef void split_y_ranks(self, const Node* parent, Py_ssize_t output, const int32_t* destinations, Py_ssize_t n_left,
                            int32_t* by_rank) noexcept nogil:
        """Rank one output within each child. The rows keep their order in the parent, so nothing is sorted."""
        cdef int32_t* y_ranks = self.rows.y_ranks + output
        cdef Py_ssize_t stride = self.rows.n_outputs, position, y_rank, left_rank = 0, goes_left
        for position in range(parent.start, parent.start + parent.count):
            by_rank[y_ranks[position * stride]] = destinations[position]
        for y_rank in range(parent.count):
            goes_left = by_rank[y_rank] < parent.start + n_left
            y_ranks[by_rank[y_rank] * stride] = left_rank if goes_left else y_rank - left_rank
            left_rank += goes_left

    cdef inline double weight_at(self, Py_ssize_t position) noexcept nogil:
        if self.is_plain:
            return self.rows.counts[position]
        return 1.0 if self.weights is None else self.weights[self.rows.row_indices[position]]

    cdef inline double target_at(self, Py_ssize_t position, Py_ssize_t output) noexcept nogil:
        return self.y[self.rows.row_indices[position], output]

    cdef int summarise(self, Node* node, NodeSummary* summary, double* values, Checkpoint* checkpoint) except -1 nogil:
        """Compute a node's totals and its summary. `values` receives its numeric predictions.

        The node must arrive with its parent's scales, or with scales of 0 at the root.
        """
        node.is_rescaled = False
        summary[0] = NodeSummary(self.sum_weights(node), 0, True)
        self.set_min_weight_leaf(node, summary.weight)
        if self.criterion <= ENTROPY:
            self.summarise_classes(node, summary)
            node.bounded.value = <double>node.totals[self.rows.n_slots - 1] / node.weight
        else:
            self.summarise_regression(node, summary, values, checkpoint)
            node.bounded.value = values[0]
        summary.impurity = max(summary.impurity / self.rows.n_outputs, 0.0)
        return 0

    cdef inline double sum_weights(self, Node* node) noexcept nogil:
        """Return the node's weight, and set it in fixed point. Rows are rescaled if the parent's scale is coarse."""
        cdef Py_ssize_t position
        cdef int64_t total = 0
        cdef double weight = 0
        if self.is_plain:
            if self.is_unweighted:
                total = node.count
            else:
                for position in range(node.start, node.start + node.count):
                    total += self.rows.counts[position]
            node.weight_scale, node.weight = 1, total
            return total
        for position in range(node.start, node.start + node.count):
            weight += self.weight_at(position)
        if is_coarse(node.weight_scale, weight * self.rows.n_outputs):
            node.weight_scale, node.is_rescaled = scale_for(weight * self.rows.n_outputs), True
            self.write_weights(node)
        for position in range(node.start, node.start + node.count):
            total += self.rows.weights[position]
        node.weight = total
        return weight

    cdef void set_min_weight_leaf(self, Node* node, double weight) noexcept nogil:
        """Convert the limit to fixed point, less what a side can have lost by truncation, which is under 1 a row."""
        cdef double limit = min(self.min_weight_leaf, weight) * node.weight_scale
        node.min_weight_leaf = <int64_t>ceil(limit) if limit else 0
        if not self.is_plain:
            node.min_weight_leaf -= node.count

    cdef void write_weights(self, const Node* node) noexcept nogil:
        """Convert the node's weights to fixed point. None is rounded to 0."""
        cdef Py_ssize_t position
        for position in range(node.start, node.start + node.count):
            self.rows.weights[position] = max(<int64_t>(self.weight_at(position) * node.weight_scale), 1)

    cdef void summarise_classes(self, Node* node, NodeSummary* summary) noexcept nogil:
        cdef RowData rows = self.rows
        cdef Py_ssize_t position, output, slot
        cdef int64_t* totals = node.totals
        if self.is_plain and rows.n_slots <= min(node.count // ROWS_PER_SUMMED_CLASS, MAX_SUMMED_CLASSES):
            totals[0] = node.weight
            for slot in range(1, rows.n_slots):
                totals[slot] = sum_class(rows.slots + node.start, rows.counts + node.start, node.count, slot)
                totals[0] -= totals[slot]
        else:
            memset(totals, 0, rows.n_slots * sizeof(int64_t))
            for output in range(rows.n_outputs):
                for position in range(node.start, node.start + node.count):
                    totals[rows.slots[position * rows.n_outputs + output]] += fixed_weight(&rows, position)
        self.summarise_totals(node, summary)

    cdef void summarise_totals(self, Node* node, NodeSummary* summary) noexcept nogil:
        """Derive the impurity, and the terms that the criterion starts from, from the class totals."""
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
                node.terms[slot] = n_log_n(&self.rows, total) if self.is_plain else entropy_term(total, node.weight)
        if self.criterion == GINI:
            summary.impurity = n_outputs - rounded(node.squares) / rounded(<int128>node.weight * node.weight)
        summary.is_pure = n_present == n_outputs

    cdef int summarise_regression(self, Node* node, NodeSummary* summary, double* values,
                                  Checkpoint* checkpoint) except -1 nogil:
        """Compute a node's predictions and impurity and, unless it is pure, its fixed-point totals."""
        cdef Py_ssize_t n_outputs = self.rows.n_outputs, cost = node.count * ENTRIES_PER_TARGET, output, position
        cdef double deviations = 0, loss = 0
        cdef int64_t total
        for output in range(n_outputs):
            count_work(checkpoint, cost)
            if self.criterion == ABSOLUTE_ERROR:
                values[output] = self.median(node, output, summary)
            else:
                values[output] = self.mean(node, output, summary)
            deviations += self.sum_deviations(node, output, values[output], &loss)
        summary.impurity = loss / summary.weight
        if summary.is_pure:
            return 0
        # Poisson must tell a small sum from 0, which centring would blur. Targets near their mean have no small sums.
        cdef bint wants_centre = self.criterion != POISSON or node.is_centred or self.is_near_mean(node, values)
        if not wants_centre:
            deviations = 0
            for output in range(n_outputs):
                deviations += values[output] * summary.weight
        if is_coarse(node.y_scale, deviations):
            node.y_scale, node.is_rescaled, node.is_centred = scale_for(deviations), True, wants_centre
            for output in range(n_outputs):
                count_work(checkpoint, cost)
                self.quantize_targets(node, output, values[output], summary.weight)
        node.loss = 0
        for output in range(n_outputs):
            count_work(checkpoint, cost)
            total = 0
            for position in range(node.start, node.start + node.count):
                total += self.rows.weighted_y[position * n_outputs + output]
            node.totals[output] = total
            if self.criterion == ABSOLUTE_ERROR:
                self.build_fenwick(node, output)
            elif self.criterion == POISSON and node.is_centred:
                node.means[output] = values[output] * summary.weight * node.y_scale / node.weight
            elif self.criterion == POISSON:
                node.means[output] = <double>total / node.weight
        return 0

    cdef double mean(self, const Node* node, Py_ssize_t output, NodeSummary* summary) noexcept nogil:
        """Return the weighted mean of one output. If the output is constant, return that value exactly."""
        cdef double first = self.target_at(node.start, output), total = 0
        cdef Py_ssize_t position
        for position in range(node.start + 1, node.start + node.count):
            if self.target_at(position, output) != first:
                break
        else:
            return first
        for position in range(node.start, node.start + node.count):
            total += self.weight_at(position) * self.target_at(position, output)
        summary.is_pure = False
        return total / summary.weight

    cdef double median(self, const Node* node, Py_ssize_t output, NodeSummary* summary) noexcept nogil:
        """Return the weighted median of one output. If the weight divides evenly between two rows, take the middle."""
        # A node finds its medians before it builds its Fenwick trees, so it can borrow their memory.
        cdef int32_t* by_rank = <int32_t*>(self.rows.fenwick + node.start)
        cdef Py_ssize_t position, y_rank = 0
        cdef int64_t below = 0
        for position in range(node.start, node.start + node.count):
            by_rank[self.rows.y_ranks[position * self.rows.n_outputs + output]] = position
        summary.is_pure &= self.target_at(by_rank[0], output) == self.target_at(by_rank[node.count - 1], output)
        for y_rank in range(node.count):
            below += self.rows.weights[by_rank[y_rank]]
            if 2 * below >= node.weight:
                break
        cdef double lower = self.target_at(by_rank[y_rank], output)
        return (lower + self.target_at(by_rank[y_rank + 1], output)) / 2 if 2 * below == node.weight else lower

    cdef double sum_deviations(self, const Node* node, Py_ssize_t output, double value, double* loss) noexcept nogil:
        """Return the weighted sum of |y - value|, and add the criterion's loss about `value` to `loss`."""
        cdef double deviations = 0, total = 0, weight, y
        cdef Py_ssize_t position
        for position in range(node.start, node.start + node.count):
            weight, y = self.weight_at(position), self.target_at(position, output)
            deviations += weight * fabs(y - value)
            if self.criterion == POISSON:
                total += weight * half_deviance(y, value, y - value)
            else:
                total += weight * (y - value) * (y - value)
        loss[0] += deviations if self.criterion == ABSOLUTE_ERROR else total
        return deviations

    cdef bint is_near_mean(self, const Node* node, const double* means) noexcept nogil:
        """Return whether every target is within 50 % of its mean.

        If so, the targets are within a factor of 3 of one another, here and in every descendant.
        """
        cdef Py_ssize_t position, output
        for position in range(node.start, node.start + node.count):
            for output in range(self.rows.n_outputs):
                if 2 * fabs(self.target_at(position, output) - means[output]) > means[output]:
                    return False
        return True

    cdef void quantize_targets(self, Node* node, Py_ssize_t output, double value, double weight) noexcept nogil:
        """Choose the centre of one output, and convert its targets to fixed point."""
        cdef double centre = 0, unused = 0
        if node.is_centred:
            centre = centre_for(value, self.sum_deviations(node, output, value, &unused) / weight)
        node.centre = centre
        self.write_weighted_y(node, output, centre)

    cdef void write_weighted_y(self, const Node* node, Py_ssize_t output, double centre) noexcept nogil:
        """Write weight * (y - centre) in fixed point. Without centring, a positive value is never rounded to 0."""
        cdef Py_ssize_t position
        cdef double scaled
        for position in range(node.start, node.start + node.count):
            scaled = self.weight_at(position) * (self.target_at(position, output) - centre) * node.y_scale
            if not node.is_centred and scaled > 0:
                scaled = max(scaled, 1.0)
            self.rows.weighted_y[position * self.rows.n_outputs + output] = <int64_t>scaled

    cdef void build_fenwick(self, Node* node, Py_ssize_t output) noexcept nogil:
        """Build the Fenwick tree of one output over the ranks of y, and add its absolute error to the node's loss."""
        cdef Sums* by_y_rank = self.rows.by_y_rank + output * self.rows.n_rows + node.start
        cdef Sums* fenwick = self.rows.fenwick + output * self.rows.n_rows + node.start
        cdef Py_ssize_t position, index, y_rank
        for position in range(node.start, node.start + node.count):
            index = position * self.rows.n_outputs + output
            by_y_rank[self.rows.y_ranks[index]] = Sums(self.rows.weights[position], self.rows.weighted_y[index])
        memcpy(fenwick, by_y_rank, node.count * sizeof(Sums))
        for y_rank in range(node.count):
            if y_rank | (y_rank + 1) < node.count:
                fenwick[y_rank | (y_rank + 1)].weight += fenwick[y_rank].weight
                fenwick[y_rank | (y_rank + 1)].sum_y += fenwick[y_rank].sum_y
        node.loss += absolute_loss(by_y_rank, fenwick, NULL, node.count, Sums(node.weight, node.totals[output]))

    cdef double impurity_decrease(self, const Node* node) noexcept nogil:
        """Convert the score of the node's split to the decrease in the whole tree's weighted impurity."""
        cdef double score = node.split.score, gain
        if self.criterion == GINI:
            gain = (score - rounded(node.squares) / node.weight) / node.weight_scale
        elif self.criterion == ENTROPY:
            gain = score / self.rows.entropy_scale / node.weight_scale / M_LN2
        elif self.criterion == SQUARED_ERROR:
            gain = score / node.weight / node.y_scale * node.weight_scale / node.y_scale
        else:
            gain = score / node.y_scale
        return max(gain, 0.0) / self.rows.n_outputs / self.total_weight
