# build: simd, vnni
"""Assigns dense rows to the nearest of many centres by Yinyang K-Means (Ding and others, 2015), with a lane per centre.

The centres form groups of whole vectors, and each row keeps one lower bound per group (see bounds.pxd). Active rows are
queued by the groups that they must be scored against, so that tiles stay full. Those that 16-bit scores leave undecided
go through the same steps in float32, by when their bounds rule out all but a group or two.
"""

cimport cython
from libc.math cimport INFINITY, sqrt, sqrtf
from libc.stdint cimport int32_t, int64_t

from ..common.atomic cimport fetch_add
from ..common.dense cimport prefetch_row, view_dense
from ..common.scratch cimport Scratch
from ..common.simd cimport (
    FLOAT_LANES, NARROW_ROWS, TILE_ROWS, lowest_bit, prefetch, vat_most, vf, vfill, vfrom_whole, vif_less, vlane,
    vleast, vload, vmax, vsplat,
)
from ..distances.metric cimport PairProduct, Product
from ..distances.quantize cimport Code
from ..distances.tile cimport narrow_tile
from .bounds cimport ROUND_DOWN, ROUND_UP, UNDECIDED, Bracket, TopTwo, update_top_two
from .centres cimport Centres, Screen
from .encoding cimport RowEncoder, encode_row, row_encoder

LANES = FLOAT_LANES

cdef enum:
    MAX_BATCH_ROWS = 512
    BATCH_BYTES = 256 * 1024  # of rows' words, so that they stay in the L2 cache while every group is scored
    PREFETCH_ROWS = 24

ctypedef fused Precision:
    Product
    PairProduct


cdef struct ActiveRow:
    const float* words
    float* lower  # its bounds for each group
    Py_ssize_t row  # among all the rows
    double min_bias  # added to a score, these two bracket half the squared distance
    double max_bias
    float best  # the lowest score so far
    float runner_up  # the second lowest, among all the groups that were scored
    float second_in_group  # the second lowest in the best centre's group
    int32_t slot  # the best centre's position in the panels
    int32_t group  # the best centre's group, or -1 before any is scored


cdef struct Batch:  # active rows that are scored together, in one precision
    Screen screen
    ActiveRow* rows
    Py_ssize_t count
    Py_ssize_t capacity
    int32_t* queues  # for each group, up to `capacity` positions in `rows`
    int32_t* lengths


cdef inline float lower_bound(const Bracket* bracket, const ActiveRow* entry, float score) noexcept nogil:
    """Return a lower bound on the distance to a centre with this score."""
    cdef float root = sqrtf(<float>vmax((score + entry.min_bias) * bracket.lower_factor, 0.0))
    return root * ROUND_DOWN - <float>bracket.lower_gap


cdef inline float upper_bound(const Bracket* bracket, const ActiveRow* entry, float score) noexcept nogil:
    return (sqrtf(<float>((score + entry.max_bias) * bracket.upper_factor)) + <float>bracket.upper_gap) * ROUND_UP


cdef inline bint has_margin(const Bracket* bracket, const ActiveRow* entry) noexcept nogil:
    """Return whether the best score beats the second by more than rounding can explain."""
    return entry.runner_up - entry.best > (bracket.margin.constant + bracket.margin.per_root_bias * sqrt(entry.max_bias)
                                           + bracket.margin.per_bias * entry.max_bias)


cdef inline void record_group(const Bracket* bracket, ActiveRow* entry, Py_ssize_t group,
                              const TopTwo* top) noexcept nogil:
    """Merge a group's two best scores into the row's, and set the lower bound of the group that does not lead."""
    cdef vf lane_best = top.best
    cdef float best = vleast(lane_best), runner_up = best
    cdef unsigned lanes
    cdef int lane
    if best < entry.best:
        lanes = vat_most(lane_best, vsplat(best))
        lane = lowest_bit(lanes)
        if lanes & (lanes - 1) == 0:
            runner_up = vleast(vif_less(vsplat(best), lane_best, lane_best, top.second))
        if entry.group >= 0:
            entry.lower[entry.group] = lower_bound(bracket, entry, entry.best)
        entry.runner_up, entry.second_in_group = min(entry.best, runner_up), runner_up
        entry.best, entry.group = best, group
        entry.slot = <int32_t>vlane(top.index, lane) * FLOAT_LANES + lane
    else:
        entry.runner_up = min(entry.runner_up, best)
        entry.lower[group] = lower_bound(bracket, entry, best)


cdef inline void score_vectors(Precision* term, const Screen* screen, const float** rows, Py_ssize_t height,
                               Py_ssize_t first, Py_ssize_t width, TopTwo* top) noexcept nogil:
    """Score a tile of `height` rows by `width` vectors of centres, from vector `first` on, and update `top`."""
    cdef Py_ssize_t stride = (screen.n_words + 1) * FLOAT_LANES, i, v
    cdef const float* panel = screen.panels + first * stride
    cdef vf totals[2 * NARROW_ROWS]
    cdef vf total
    for i in range(height):
        for v in range(width):
            totals[i * width + v] = vload(panel + v * stride)
    narrow_tile(term, NULL, &totals[0], rows, height, panel + FLOAT_LANES, width, stride, screen.n_words)
    for i in range(height):
        for v in range(width):
            total = totals[i * width + v]
            if Precision is PairProduct:
                total = vfrom_whole(total) * vsplat(screen.score_unit)
            update_top_two(top + i, total, vfill(total, first + v))


cdef inline void score_rows(Precision* term, const Batch* batch, Py_ssize_t group, Py_ssize_t start, Py_ssize_t stop,
                            Py_ssize_t height, Py_ssize_t width) noexcept nogil:
    """Score a group's queue against vectors `start` to `stop`, in tiles of `height` rows by `width` vectors."""
    cdef const int32_t* queue = batch.queues + group * batch.capacity
    cdef Py_ssize_t count = batch.lengths[group], first = 0, i, vector
    cdef const float* rows[NARROW_ROWS]
    cdef TopTwo top[NARROW_ROWS]
    cdef vf infinity = vsplat(<float>INFINITY)
    while first < count:
        for i in range(height):
            rows[i] = batch.rows[queue[min(first + i, count - 1)]].words
            top[i].best = top[i].second = top[i].index = infinity
        vector = start
        while vector + width <= stop:
            score_vectors(term, &batch.screen, rows, height, vector, width, top)
            vector += width
        if vector < stop:
            score_vectors(term, &batch.screen, rows, height, vector, 1, top)
        for i in range(min(count - first, height)):
            record_group(&batch.screen.bracket, batch.rows + queue[first + i], group, top + i)
        first += height


cdef void score_queues(Precision* term, const Batch* batch, Py_ssize_t n_vectors,
                       Py_ssize_t group_vectors) noexcept nogil:
    """Score every queue. Loading the rows' words limits a tile of one vector, and two halve those loads."""
    cdef Py_ssize_t group, start
    for group in range((n_vectors + group_vectors - 1) // group_vectors):
        start = group * group_vectors
        if group_vectors == 1 or start + 1 == n_vectors:
            score_rows(term, batch, group, start, start + 1, NARROW_ROWS, 1)
        else:
            score_rows(term, batch, group, start, min(start + group_vectors, n_vectors), TILE_ROWS, 2)


cdef inline void enqueue(Batch* batch, Py_ssize_t group, Py_ssize_t position, bint is_wanted) noexcept nogil:
    batch.queues[group * batch.capacity + batch.lengths[group]] = position
    batch.lengths[group] += is_wanted


cdef Batch take_batch(Scratch scratch, Screen screen, Py_ssize_t n_groups) except *:
    cdef Py_ssize_t capacity = max(NARROW_ROWS, min(MAX_BATCH_ROWS, BATCH_BYTES // (4 * screen.n_words)))
    cdef ActiveRow* rows = <ActiveRow*>scratch.take(capacity * sizeof(ActiveRow))
    cdef int32_t* queues = <int32_t*>scratch.take(n_groups * (capacity + 1) * sizeof(int32_t))
    return Batch(screen, rows, 0, capacity, queues, queues + n_groups * capacity)


@cython.final
cdef class YinyangAssigner:
    """Updates the labels and bounds of all the rows, a block at a time. The centres must have LANES lanes.

    A group is `group_vectors` consecutive panels. A new row has label 0, an infinite upper bound and lower bounds of 0.
    """

    cdef Centres centres
    cdef int32_t[::1] labels
    cdef float[::1] upper
    cdef float[:, ::1] lower
    cdef Scratch scratch
    cdef int32_t* groups  # by label
    cdef Py_ssize_t n_groups, group_vectors

    def __init__(self, Centres centres not None, labels, upper, lower, Py_ssize_t group_vectors):
        cdef Py_ssize_t slot
        self.centres, self.labels, self.upper, self.lower, self.scratch = centres, labels, upper, lower, Scratch()
        self.n_groups, self.group_vectors = lower.shape[1], group_vectors
        if not (centres.lanes == FLOAT_LANES and len(labels) == len(upper) == len(lower)
                and (self.n_groups - 1) * group_vectors < centres.n_panels <= self.n_groups * group_vectors):
            raise ValueError("The bounds do not fit the labels.")
        if centres.rounded_rows is not None and (
                centres.rounded_rows.shape[0] != len(labels) or centres.rounded_rows.shape[2] != 1):
            raise ValueError("The rounded rows do not fit the labels.")
        self.groups = <int32_t*>self.scratch.take(centres.k * sizeof(int32_t))
        for slot in range(centres.k):
            self.groups[centres.order[slot]] = slot // (group_vectors * FLOAT_LANES)

    def assign(self, rows, Py_ssize_t first):
        """Assign a block that starts at row `first`, and return how many of its rows are UNDECIDED."""
        cdef Scratch scratch = Scratch()
        cdef RowEncoder encoding = row_encoder(self.centres.encoder, view_dense(rows), scratch)
        cdef Py_ssize_t n_rows = encoding.X.n_rows, count, n_undecided
        if first < 0 or first + n_rows > self.labels.shape[0] or self.centres.exact is None:
            raise ValueError("The rows do not fit their bounds.")
        cdef Batch floats = take_batch(scratch, self.centres.floats, self.n_groups)
        cdef Batch pairs = take_batch(scratch, self.centres.pairs, self.n_groups)
        cdef float* words = <float*>scratch.take(floats.capacity * floats.screen.n_words * sizeof(float))
        cdef float* group_drifts = <float*>scratch.take(self.n_groups * sizeof(float))
        cdef int64_t* active = <int64_t*>scratch.take((n_rows + 1 + self.centres.k) * sizeof(int64_t))
        cdef bint is_quantized = self.centres.rounded_rows is not None
        with nogil:
            count = self.loosen_bounds(first, first + n_rows, group_drifts, active)
            if is_quantized:
                fetch_add(&self.centres.n_screened, n_rows)
                count = self.assign_rounded(&pairs, active, count)
                fetch_add(&self.centres.n_undecided, count)
            count = self.assign_floats(&floats, &encoding, first, words, active, count)
            n_undecided = self.assign_exactly(&encoding, first, active, count, active + n_rows + 1)
        return n_undecided

    cdef Py_ssize_t loosen_bounds(self, Py_ssize_t start, Py_ssize_t stop, float* group_drifts,
                                  int64_t* active) noexcept nogil:
        """Loosen the bounds of some rows, list those that are active, and return how many are."""
        cdef const float* drifts = self.centres.drifts
        cdef Py_ssize_t row, n_groups = self.n_groups, group, label, count = 0
        cdef float* lower
        cdef float own
        cdef int n_near
        for group in range(n_groups):
            group_drifts[group] = 0
        for label in range(self.centres.k):
            group_drifts[self.groups[label]] = max(group_drifts[self.groups[label]], drifts[label])
        for row in range(start, stop):
            own = self.upper[row] = (self.upper[row] + drifts[self.labels[row]]) * ROUND_UP
            lower, n_near = &self.lower[row, 0], 0
            for group in range(n_groups):
                lower[group] = (lower[group] - group_drifts[group]) * ROUND_DOWN
                n_near += not lower[group] > own
            active[count] = row
            count += n_near > 0
        return count

    cdef inline void add_row(self, Batch* batch, Py_ssize_t row, const float* words, Code code) noexcept nogil:
        cdef double slack = batch.screen.bracket.slack_per_bias * code.magnitude + batch.screen.bracket.min_slack
        batch.rows[batch.count] = ActiveRow(words, &self.lower[row, 0], row, code.bias - slack, code.bias + slack,
                                            INFINITY, INFINITY, 0, 0, -1)
        batch.count += 1

    cdef Py_ssize_t assign_rounded(self, Batch* batch, int64_t* active, Py_ssize_t count) noexcept nogil:
        """Score the active rows in 16 bits. Leave the undecided ones in `active`, and return how many there are."""
        cdef Py_ssize_t n_left = 0, i, line, n_lines = min(batch.screen.n_words // 16 + 1, 8)
        cdef const float* rounded
        for i in range(count):
            for line in range(n_lines):
                prefetch(&self.centres.rounded_rows[active[min(i + PREFETCH_ROWS, count - 1)], 0, 0] + 16 * line)
            rounded = &self.centres.rounded_rows[active[i], 0, 0]
            if rounded[0] < INFINITY:
                self.add_row(batch, active[i], rounded + 1, Code(True, rounded[0], 0))
            else:
                active[n_left] = active[i]
                n_left += 1
            if batch.count == batch.capacity or i + 1 == count:
                n_left += self.assign_batch(batch, True, active + n_left)
        return n_left

    cdef Py_ssize_t assign_floats(self, Batch* batch, const RowEncoder* rows, Py_ssize_t first, float* words,
                                  int64_t* active, Py_ssize_t count) noexcept nogil:
        """Do the same in float32."""
        cdef Py_ssize_t n_left = 0, i, group
        cdef RowEncoder local = rows[0]  # a copy, so the compiler knows that no store changes it
        cdef float* own_words
        cdef Code code
        for i in range(count):
            prefetch_row(&local.X, active[min(i + PREFETCH_ROWS, count - 1)] - first)
            own_words = words + batch.count * local.X.n_features
            code = encode_row(self.centres.encoder, &local, active[i] - first, own_words)
            if code.in_range:
                self.add_row(batch, active[i], own_words, code)
            else:
                self.upper[active[i]], active[n_left] = INFINITY, active[i]
                for group in range(self.n_groups):
                    self.lower[active[n_left], group] = 0
                n_left += 1
            if batch.count == batch.capacity or i + 1 == count:
                n_left += self.assign_batch(batch, False, active + n_left)
        return n_left

    cdef Py_ssize_t assign_exactly(self, const RowEncoder* rows, Py_ssize_t first, const int64_t* active,
                                   Py_ssize_t count, int64_t* candidates) noexcept nogil:
        """Measure rows in float64 against the groups that their bounds leave, and return how many are UNDECIDED."""
        cdef Py_ssize_t n_undecided = 0, size = self.group_vectors * FLOAT_LANES, i, group, slot, n_candidates, row
        for i in range(count):
            row, n_candidates = active[i], 0
            for group in range(self.n_groups):
                if not self.lower[row, group] > self.upper[row]:
                    for slot in range(group * size, min((group + 1) * size, self.centres.k)):
                        candidates[n_candidates] = self.centres.order[slot]
                        n_candidates += 1
            self.labels[row] = self.centres.nearest(&rows.X, row - first, rows.z, candidates, n_candidates)
            n_undecided += self.labels[row] == UNDECIDED
        return n_undecided

    cdef Py_ssize_t assign_batch(self, Batch* batch, bint is_rounded, int64_t* undecided) noexcept nogil:
        """Score and empty a batch. List its undecided rows, and return how many there are."""
        cdef Py_ssize_t step, group, i
        for step in range(min(self.n_groups, 2)):
            for group in range(self.n_groups):
                batch.lengths[group] = 0
            if step == 0:  # a row's own group goes first, since it tightens the upper bound that filters the others
                for i in range(batch.count):
                    enqueue(batch, self.groups[self.labels[batch.rows[i].row]], i, True)
            else:
                self.queue_near_groups(batch)
            if is_rounded:
                score_queues(<PairProduct*>NULL, batch, self.centres.n_panels, self.group_vectors)
            else:
                score_queues(<Product*>NULL, batch, self.centres.n_panels, self.group_vectors)
        return self.decide(batch, is_rounded, undecided)

    cdef void queue_near_groups(self, Batch* batch) noexcept nogil:
        """Queue each row for every other group whose lower bound does not exceed its upper bound."""
        cdef Py_ssize_t i, first, group, n_groups = self.n_groups
        cdef const ActiveRow* entry
        cdef float own
        cdef unsigned near
        for i in range(batch.count):
            entry, first = batch.rows + i, 0
            own = upper_bound(&batch.screen.bracket, entry, entry.best)
            if n_groups < FLOAT_LANES:
                for group in range(n_groups):
                    enqueue(batch, group, i, (entry.lower[group] <= own) & (group != entry.group))
                continue
            while first < n_groups:  # a vector of groups at a time; the last overlaps the one before
                group = min(first, n_groups - FLOAT_LANES)
                near = vat_most(vload(entry.lower + group), vsplat(own)) >> (first - group)
                while near:
                    group = first + lowest_bit(near)
                    near &= near - 1
                    enqueue(batch, group, i, group != entry.group)
                first += FLOAT_LANES

    cdef Py_ssize_t decide(self, Batch* batch, bint is_rounded, int64_t* undecided) noexcept nogil:
        """Write each row's best label, its upper bound, and the lower bound of that centre's group."""
        cdef const Bracket* bracket = &batch.screen.bracket
        cdef const ActiveRow* entry
        cdef float own, others
        cdef Py_ssize_t i, label, n_undecided = 0
        for i in range(batch.count):
            entry = batch.rows + i
            label = self.centres.order[entry.slot]
            own = INFINITY if is_rounded and self.centres.is_clipped[label] else upper_bound(bracket, entry, entry.best)
            others = lower_bound(bracket, entry, entry.runner_up)
            if not (others > own or has_margin(bracket, entry)):
                undecided[n_undecided], others = entry.row, 0
                n_undecided += 1
            elif entry.second_in_group != entry.runner_up:
                others = lower_bound(bracket, entry, entry.second_in_group)
            self.labels[entry.row], self.upper[entry.row], entry.lower[entry.group] = label, own, others
        batch.count = 0
        return n_undecided
