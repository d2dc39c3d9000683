# build: simd
"""Assigns dense rows to the nearest of many centres by Yinyang K-Means (Ding and others, 2015), with a lane per centre.

The centres form groups of whole vectors, and each row keeps one lower bound per group (see bounds.pxd). Active rows are
queued by the groups that they must be scored against, so that tiles stay full.
"""

cimport cython
from libc.math cimport INFINITY, sqrt, sqrtf
from libc.stdint cimport int32_t

from ..common.dense cimport prefetch_row, view_dense
from ..common.scratch cimport Scratch
from ..common.simd cimport (
    FLOAT_LANES, NARROW_ROWS, TILE_ROWS, lowest_bit, vat_most, vf, vfill, vif_less, vlane, vleast, vload, vmax, vsplat,
)
from ..distances.metric cimport Product
from ..distances.quantize cimport Code, Encoder
from ..distances.tile cimport narrow_tile
from .bounds cimport (
    ROUND_DOWN, ROUND_UP, UNDECIDED, Margin, RowEncoder, TopTwo, decisive_margin, encode_row, row_encoder,
    update_top_two,
)

LANES = FLOAT_LANES

cdef enum:
    MAX_BATCH_ROWS = 512
    BATCH_BYTES = 256 * 1024  # of encoded rows, so that they stay in the L2 cache while every group is scored
    PREFETCH_ROWS = 24


cdef struct ActiveRow:
    Py_ssize_t row
    double min_bias  # added to a score, these two bracket half the squared distance
    double max_bias
    float best  # the lowest score so far
    float runner_up  # the second lowest, among all the groups that were scored
    float second_in_group  # the second lowest in the best centre's group
    Py_ssize_t slot  # the best centre's position in the panels
    Py_ssize_t group  # the best centre's group, or -1 before any is scored


@cython.final
cdef class YinyangAssigner:
    """The centres of one iteration, against which blocks of rows are assigned.

    `panels[v]` holds the biases and words of one vector of centres, and a group is `group_vectors` consecutive panels.
    `slot_labels` gives the label in each lane of each panel, and `groups` gives the group of each label.
    """

    cdef Encoder encoder
    cdef const float[:, :, ::1] panels
    cdef const int32_t[::1] slot_labels
    cdef const int32_t[::1] groups
    cdef const float[::1] drifts
    cdef const float[::1] group_drifts
    cdef Py_ssize_t n_groups, group_vectors
    cdef double lower_factor, upper_factor, slack_per_magnitude, min_slack, resolution
    cdef Margin margin

    def __init__(self, Encoder encoder not None, bracket, double error, panels, slot_labels, groups,
                 Py_ssize_t group_vectors, drifts, group_drifts):
        """`drifts` and `group_drifts` bound the last move of each centre and each group, in the encoder's units."""
        self.encoder, self.panels, self.slot_labels, self.groups = encoder, panels, slot_labels, groups
        self.drifts, self.group_drifts = drifts, group_drifts
        self.n_groups, self.group_vectors = len(group_drifts), group_vectors
        self.lower_factor, self.upper_factor = 2 / bracket.upper, 2 / bracket.lower
        self.slack_per_magnitude, self.min_slack = bracket.slack_per_magnitude, bracket.min_slack
        self.resolution = sqrt(2 * bracket.min_slack)  # the exact formula tells apart distances that differ by this
        self.margin = decisive_margin(error, panels[:, 0].ravel()[: len(drifts)].max(), bracket.min_slack)
        if not (panels.shape[1:] == (encoder.n_words + 1, FLOAT_LANES) and len(slot_labels) == len(panels) * FLOAT_LANES
                and (self.n_groups - 1) * group_vectors < len(panels) <= self.n_groups * group_vectors
                and 0 <= slot_labels.min() <= slot_labels.max() < len(groups) == len(drifts)
                and 0 <= groups.min() <= groups.max() < self.n_groups):
            raise ValueError("The centres' arrays do not fit each other.")

    cdef inline float lower_bound(self, const ActiveRow* entry, float score) noexcept nogil:
        """Return a lower bound on the distance to a centre with this score."""
        return sqrtf(<float>vmax((score + entry.min_bias) * self.lower_factor, 0.0)) * ROUND_DOWN

    cdef inline float upper_bound(self, const ActiveRow* entry, float score) noexcept nogil:
        """Return an upper bound on the distance to a centre with this score."""
        return (sqrtf(<float>((score + entry.max_bias) * self.upper_factor)) + <float>self.resolution) * ROUND_UP

    cdef inline bint has_margin(self, const ActiveRow* entry) noexcept nogil:
        """Return whether the best score beats the second by more than rounding can explain."""
        return entry.runner_up - entry.best > (self.margin.constant + self.margin.per_root_bias * sqrt(entry.max_bias)
                                               + self.margin.per_bias * entry.max_bias)

    cdef inline void record_group(self, ActiveRow* entry, Py_ssize_t group, const TopTwo* top,
                                  float* lower) noexcept nogil:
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
                lower[entry.row * self.n_groups + entry.group] = self.lower_bound(entry, entry.best)
            entry.runner_up, entry.second_in_group = min(entry.best, runner_up), runner_up
            entry.best, entry.group = best, group
            entry.slot = <Py_ssize_t>vlane(top.index, lane) * FLOAT_LANES + lane
        else:
            entry.runner_up = min(entry.runner_up, best)
            lower[entry.row * self.n_groups + group] = self.lower_bound(entry, best)

    cdef inline void score_vectors(self, const float** rows, Py_ssize_t height, Py_ssize_t first, Py_ssize_t width,
                                   TopTwo* top) noexcept nogil:
        """Score a tile of `height` rows by `width` vectors of centres, from vector `first` on, and update `top`."""
        cdef Py_ssize_t n_words = self.encoder.n_words, stride = (n_words + 1) * FLOAT_LANES, i, v
        cdef const float* panel = &self.panels[first, 0, 0]
        cdef vf totals[2 * NARROW_ROWS]
        cdef vf total
        for i in range(height):
            for v in range(width):
                totals[i * width + v] = vload(panel + v * stride)
        narrow_tile(<Product*>NULL, NULL, &totals[0], rows, height, panel + FLOAT_LANES, width, stride, n_words)
        for i in range(height):
            for v in range(width):
                total = totals[i * width + v]
                update_top_two(top + i, total, vfill(total, first + v))

    cdef inline void score_rows(self, Py_ssize_t group, const int32_t* queue, Py_ssize_t count, Py_ssize_t height,
                                Py_ssize_t width, ActiveRow* active, const float* words, float* lower) noexcept nogil:
        """Score the queued rows against one group, in tiles of `height` rows by `width` vectors."""
        cdef Py_ssize_t first = 0, i, vector, last = min((group + 1) * self.group_vectors, self.panels.shape[0])
        cdef const float* rows[NARROW_ROWS]
        cdef TopTwo top[NARROW_ROWS]
        cdef vf infinity = vsplat(<float>INFINITY)
        while first < count:
            for i in range(height):
                rows[i] = words + queue[min(first + i, count - 1)] * self.encoder.n_words
                top[i].best = top[i].second = top[i].index = infinity
            vector = group * self.group_vectors
            while vector + width <= last:
                self.score_vectors(rows, height, vector, width, top)
                vector += width
            if vector < last:
                self.score_vectors(rows, height, vector, 1, top)
            for i in range(min(count - first, height)):
                self.record_group(active + queue[first + i], group, top + i, lower)
            first += height

    cdef void score_group(self, Py_ssize_t group, const int32_t* queue, Py_ssize_t count, ActiveRow* active,
                          const float* words, float* lower) noexcept nogil:
        """Choose the tile's shape. Loading the rows' words limits a tile of one vector, and two halve those loads."""
        if self.group_vectors == 1:
            self.score_rows(group, queue, count, NARROW_ROWS, 1, active, words, lower)
        else:
            self.score_rows(group, queue, count, TILE_ROWS, 2, active, words, lower)

    cdef Py_ssize_t update_bounds(self, Py_ssize_t* row, Py_ssize_t stop, const int32_t* labels, float* upper,
                                  float* lower, ActiveRow* active, Py_ssize_t capacity) noexcept nogil:
        """Loosen the bounds from `row` on, and advance it, until `capacity` rows are active. Return how many are."""
        cdef const float* drifts = &self.drifts[0]
        cdef const float* group_drifts = &self.group_drifts[0]
        cdef Py_ssize_t at = row[0], n_groups = self.n_groups, group, count = 0
        cdef float own, bound
        cdef int n_near
        while at < stop and count < capacity:
            own = upper[at] = (upper[at] + drifts[labels[at]]) * ROUND_UP
            n_near = 0
            for group in range(n_groups):
                bound = lower[at * n_groups + group] = (lower[at * n_groups + group] - group_drifts[group]) * ROUND_DOWN
                n_near += not bound > own
            active[count].row = at
            count += n_near > 0
            at += 1
        row[0] = at
        return count

    def assign(self, rows, int32_t[::1] labels, float[::1] upper, float[:, ::1] lower):
        """Update the labels and bounds. A new row has label 0, an infinite upper bound and lower bounds of 0."""
        cdef Scratch scratch = Scratch()
        cdef RowEncoder encoding = row_encoder(self.encoder, view_dense(rows), scratch)
        cdef Py_ssize_t n_rows = encoding.X.n_rows
        cdef Py_ssize_t n_words = self.encoder.n_words, n_groups = self.n_groups, row = 0, count, group
        if not n_rows == labels.shape[0] == upper.shape[0] == lower.shape[0] or lower.shape[1] != n_groups:
            raise ValueError("The rows do not fit their bounds.")
        cdef Py_ssize_t capacity = max(NARROW_ROWS, min(MAX_BATCH_ROWS, BATCH_BYTES // (4 * n_words)))
        cdef ActiveRow* active = <ActiveRow*>scratch.take(capacity * sizeof(ActiveRow))
        cdef float* words = <float*>scratch.take(capacity * n_words * sizeof(float))
        cdef int32_t* queue = <int32_t*>scratch.take(n_groups * capacity * sizeof(int32_t))
        cdef int32_t* lengths = <int32_t*>scratch.take(n_groups * sizeof(int32_t))
        cdef float* bounds = &lower[0, 0]
        with nogil:
            while row < n_rows:
                count = self.update_bounds(&row, n_rows, &labels[0], &upper[0], bounds, active, capacity)
                count = self.encode(&encoding, active, count, words, &labels[0], &upper[0], bounds)

                # A row's own group goes first, since it tightens the upper bound that filters the other groups.
                self.queue_own_groups(active, count, &labels[0], queue, lengths, capacity)
                for group in range(n_groups):
                    self.score_group(group, queue + group * capacity, lengths[group], active, words, bounds)
                if n_groups > 1:
                    self.queue_near_groups(active, count, bounds, queue, lengths, capacity)
                    for group in range(n_groups):
                        self.score_group(group, queue + group * capacity, lengths[group], active, words, bounds)
                self.decide(active, count, &labels[0], &upper[0], bounds)

    cdef Py_ssize_t encode(self, const RowEncoder* rows, ActiveRow* active, Py_ssize_t count, float* words,
                           int32_t* labels, float* upper, float* lower) noexcept nogil:
        """Encode the active rows, and return how many remain. Any that is too large for float32 is left undecided."""
        cdef Py_ssize_t i, row, group, kept = 0
        cdef double slack
        cdef Code code
        cdef RowEncoder local = rows[0]  # a copy, so the compiler knows that no store changes it
        for i in range(count):
            prefetch_row(&local.X, active[min(i + PREFETCH_ROWS, count - 1)].row)
            row = active[i].row
            code = encode_row(self.encoder, &local, row, words + kept * local.X.n_features)
            if code.in_range:
                slack = self.slack_per_magnitude * code.magnitude + self.min_slack
                active[kept] = ActiveRow(row, code.bias - slack, code.bias + slack, INFINITY, INFINITY, 0, 0, -1)
                kept += 1
            else:
                labels[row], upper[row] = UNDECIDED, INFINITY
                for group in range(self.n_groups):
                    lower[row * self.n_groups + group] = 0
        return kept

    cdef void queue_own_groups(self, const ActiveRow* active, Py_ssize_t count, const int32_t* labels, int32_t* queue,
                               int32_t* lengths, Py_ssize_t capacity) noexcept nogil:
        """Queue each active row for the group of its current centre."""
        cdef Py_ssize_t i, group
        for group in range(self.n_groups):
            lengths[group] = 0
        for i in range(count):
            group = self.groups[labels[active[i].row]]
            queue[group * capacity + lengths[group]] = i
            lengths[group] += 1

    cdef void queue_near_groups(self, const ActiveRow* active, Py_ssize_t count, const float* lower, int32_t* queue,
                                int32_t* lengths, Py_ssize_t capacity) noexcept nogil:
        """Queue each active row for every other group whose lower bound does not exceed its upper bound."""
        cdef Py_ssize_t i, first, group
        cdef const float* bounds
        cdef float own
        cdef unsigned near
        for group in range(self.n_groups):
            lengths[group] = 0
        for i in range(count):
            own, bounds = self.upper_bound(active + i, active[i].best), lower + active[i].row * self.n_groups
            first = 0
            while first < self.n_groups:  # a vector of groups at a time; the last overlaps the one before
                near = 0
                if self.n_groups < FLOAT_LANES:
                    for group in range(self.n_groups):
                        near |= <unsigned>(bounds[group] <= own) << group
                else:
                    group = min(first, self.n_groups - FLOAT_LANES)
                    near = vat_most(vload(bounds + group), vsplat(own)) >> (first - group)
                while near:
                    group = first + lowest_bit(near)
                    near &= near - 1
                    queue[group * capacity + lengths[group]] = i
                    lengths[group] += group != active[i].group
                first += FLOAT_LANES

    cdef void decide(self, const ActiveRow* active, Py_ssize_t count, int32_t* labels, float* upper,
                     float* lower) noexcept nogil:
        """Write each active row's label, its upper bound, and the lower bound of its best centre's group."""
        cdef const ActiveRow* entry
        cdef float others
        cdef Py_ssize_t i
        for i in range(count):
            entry = active + i
            upper[entry.row] = self.upper_bound(entry, entry.best)
            others = self.lower_bound(entry, entry.runner_up)
            if others > upper[entry.row] or self.has_margin(entry):
                labels[entry.row] = self.slot_labels[entry.slot]
                if entry.second_in_group != entry.runner_up:
                    others = self.lower_bound(entry, entry.second_in_group)
            else:
                labels[entry.row], others = UNDECIDED, 0
            lower[entry.row * self.n_groups + entry.group] = others
