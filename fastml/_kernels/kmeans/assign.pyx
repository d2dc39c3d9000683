# build: simd
"""Each dense row's nearest of many centres, with a lane for each centre.

Centres are in groups of whole vectors, and a row keeps a lower bound for each group, as in Yinyang K-Means. The rows
that survive are listed by group, so that tiles stay full.
"""

cimport cython
from libc.math cimport INFINITY, sqrt, sqrtf
from libc.stdint cimport int32_t

from .bounds cimport (
    IN_DOUBT, ROUND_DOWN, ROUND_UP, Lead, Leaders, RowEncoder, deciding_lead, encode_row, follow, row_encoder,
)
from ..distances.quantize cimport Code, Encoder
from ..common.dense cimport prefetch_row, view_dense
from ..distances.metric cimport Product
from ..common.scratch cimport Scratch
from ..common.simd cimport (
    FLOAT_LANES, NARROW_ROWS, TILE_ROWS, lowest_bit, vat_most, vf, vfill, vif_less, vlane, vleast, vload, vmax, vsplat,
)
from ..distances.tile cimport narrow_tile

LANES = FLOAT_LANES

cdef enum:
    MOST_BATCH_ROWS = 512
    BATCH_BYTES = 256 * 1024  # of encoded rows, which stay in the L2 cache while the groups pass
    PREFETCH_ROWS = 24


cdef struct Survivor:
    Py_ssize_t row
    double least_size  # added to a score, these bracket half the squared distance
    double most_size
    float best
    float runner_up  # among all the groups that were scored
    float second_in_group
    Py_ssize_t slot  # of the best
    Py_ssize_t group


@cython.final
cdef class Assigner:
    """`panels[v]` holds the shares and words of a vector of centres, and `centres[slot]` says which is where."""

    cdef Encoder encoder
    cdef const float[:, :, ::1] panels
    cdef const int32_t[::1] centres
    cdef const int32_t[::1] groups
    cdef const float[::1] drifts
    cdef const float[::1] group_drifts
    cdef Py_ssize_t n_groups, group_vectors
    cdef double least_factor, most_factor, slack_per_size, least_slack, pad
    cdef Lead lead

    def __init__(self, Encoder encoder not None, bracket, double error, panels, centres, groups,
                 Py_ssize_t group_vectors, drifts, group_drifts):
        """`groups` and `drifts` are by centre. Drifts bound how far each has moved, in the encoder's units."""
        self.encoder, self.panels, self.centres, self.groups = encoder, panels, centres, groups
        self.drifts, self.group_drifts = drifts, group_drifts
        self.n_groups, self.group_vectors = len(group_drifts), group_vectors
        self.least_factor, self.most_factor = 2 / bracket.upper, 2 / bracket.lower
        self.slack_per_size, self.least_slack = bracket.slack_per_magnitude, bracket.min_slack
        self.pad = sqrt(2 * bracket.min_slack)  # distances this far apart differ in the exact formula too
        self.lead = deciding_lead(error, panels[:, 0].ravel()[: len(drifts)].max(), bracket.min_slack)
        if not (panels.shape[1:] == (encoder.n_words + 1, FLOAT_LANES) and len(centres) == len(panels) * FLOAT_LANES
                and (self.n_groups - 1) * group_vectors < len(panels) <= self.n_groups * group_vectors
                and 0 <= centres.min() <= centres.max() < len(groups) == len(drifts)
                and 0 <= groups.min() <= groups.max() < self.n_groups):
            raise ValueError("The centres' arrays do not fit each other.")

    cdef inline float at_least(self, const Survivor* survivor, float score) noexcept nogil:
        return sqrtf(<float>vmax((score + survivor.least_size) * self.least_factor, 0.0)) * ROUND_DOWN

    cdef inline float at_most(self, const Survivor* survivor, float score) noexcept nogil:
        return (sqrtf(<float>((score + survivor.most_size) * self.most_factor)) + <float>self.pad) * ROUND_UP

    cdef inline bint has_lead(self, const Survivor* survivor) noexcept nogil:
        return survivor.runner_up - survivor.best > (
            self.lead.least + self.lead.per_root * sqrt(survivor.most_size) + self.lead.per_share * survivor.most_size)

    cdef inline void note(self, Survivor* survivor, Py_ssize_t group, const Leaders* leaders,
                          float* lower) noexcept nogil:
        cdef vf least = leaders.least
        cdef float best = vleast(least), runner_up = best
        cdef unsigned lanes
        cdef int lane
        if best < survivor.best:
            lanes = vat_most(least, vsplat(best))
            lane = lowest_bit(lanes)
            if lanes & (lanes - 1) == 0:
                runner_up = vleast(vif_less(vsplat(best), least, least, leaders.second))
            if survivor.group >= 0:
                lower[survivor.row * self.n_groups + survivor.group] = self.at_least(survivor, survivor.best)
            survivor.runner_up, survivor.second_in_group = min(survivor.best, runner_up), runner_up
            survivor.best, survivor.group = best, group
            survivor.slot = <Py_ssize_t>vlane(leaders.places, lane) * FLOAT_LANES + lane
        else:
            survivor.runner_up = min(survivor.runner_up, best)
            lower[survivor.row * self.n_groups + group] = self.at_least(survivor, best)

    cdef inline void score_vectors(self, const float** rows, Py_ssize_t height, Py_ssize_t first, Py_ssize_t width,
                                   Leaders* leaders) noexcept nogil:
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
                follow(leaders + i, total, vfill(total, first + v))

    cdef inline void score_members(self, Py_ssize_t group, const int32_t* members, Py_ssize_t count, Py_ssize_t height,
                                   Py_ssize_t width, Survivor* survivors, const float* words,
                                   float* lower) noexcept nogil:
        cdef Py_ssize_t first = 0, i, vector, last = min((group + 1) * self.group_vectors, self.panels.shape[0])
        cdef const float* rows[NARROW_ROWS]
        cdef Leaders leaders[NARROW_ROWS]
        cdef vf never = vsplat(<float>INFINITY)
        while first < count:
            for i in range(height):
                rows[i] = words + members[min(first + i, count - 1)] * self.encoder.n_words
                leaders[i].least = leaders[i].second = leaders[i].places = never
            vector = group * self.group_vectors
            while vector + width <= last:
                self.score_vectors(rows, height, vector, width, leaders)
                vector += width
            if vector < last:
                self.score_vectors(rows, height, vector, 1, leaders)
            for i in range(min(count - first, height)):
                self.note(survivors + members[first + i], group, leaders + i, lower)
            first += height

    cdef void score_group(self, Py_ssize_t group, const int32_t* members, Py_ssize_t count, Survivor* survivors,
                          const float* words, float* lower) noexcept nogil:
        """Two vectors at a time halve the loads of the rows' words, which limit a tile of one."""
        if self.group_vectors == 1:
            self.score_members(group, members, count, NARROW_ROWS, 1, survivors, words, lower)
        else:
            self.score_members(group, members, count, TILE_ROWS, 2, survivors, words, lower)

    cdef Py_ssize_t loosen(self, Py_ssize_t* row, Py_ssize_t stop, const int32_t* labels, float* upper, float* lower,
                           Survivor* survivors, Py_ssize_t most) noexcept nogil:
        """Move the bounds from `row` on, until `most` rows have survived."""
        cdef const float* drifts = &self.drifts[0]
        cdef const float* group_drifts = &self.group_drifts[0]
        cdef Py_ssize_t at = row[0], n_groups = self.n_groups, group, count = 0
        cdef float own, bound
        cdef int n_near
        while at < stop and count < most:
            own = upper[at] = (upper[at] + drifts[labels[at]]) * ROUND_UP
            n_near = 0
            for group in range(n_groups):
                bound = lower[at * n_groups + group] = (lower[at * n_groups + group] - group_drifts[group]) * ROUND_DOWN
                n_near += not bound > own
            survivors[count].row = at
            count += n_near > 0
            at += 1
        row[0] = at
        return count

    def assign(self, rows, int32_t[::1] labels, float[::1] upper, float[:, ::1] lower):
        """Update the labels and bounds; a row that has none starts at 0, infinity and zeros. -1 marks a doubt."""
        cdef Scratch scratch = Scratch()
        cdef RowEncoder encoding = row_encoder(self.encoder, view_dense(rows), scratch)
        cdef Py_ssize_t n_rows = encoding.X.n_rows
        cdef Py_ssize_t n_words = self.encoder.n_words, n_groups = self.n_groups, row = 0, count, group
        if not n_rows == labels.shape[0] == upper.shape[0] == lower.shape[0] or lower.shape[1] != n_groups:
            raise ValueError("The rows do not fit their bounds.")
        cdef Py_ssize_t most = max(NARROW_ROWS, min(MOST_BATCH_ROWS, BATCH_BYTES // (4 * n_words)))
        cdef Survivor* survivors = <Survivor*>scratch.take(most * sizeof(Survivor))
        cdef float* words = <float*>scratch.take(most * n_words * sizeof(float))
        cdef int32_t* members = <int32_t*>scratch.take(n_groups * most * sizeof(int32_t))
        cdef int32_t* sizes = <int32_t*>scratch.take(n_groups * sizeof(int32_t))
        cdef float* bounds = &lower[0, 0]
        with nogil:
            while row < n_rows:
                count = self.loosen(&row, n_rows, &labels[0], &upper[0], bounds, survivors, most)
                count = self.encode(&encoding, survivors, count, words, &labels[0], &upper[0], bounds)

                # First each row's own group, which tightens its upper bound, and then those still within that.
                self.list_own_groups(survivors, count, &labels[0], members, sizes, most)
                for group in range(n_groups):
                    self.score_group(group, members + group * most, sizes[group], survivors, words, bounds)
                if n_groups > 1:
                    self.list_near_groups(survivors, count, bounds, members, sizes, most)
                    for group in range(n_groups):
                        self.score_group(group, members + group * most, sizes[group], survivors, words, bounds)
                self.decide(survivors, count, &labels[0], &upper[0], bounds)

    cdef Py_ssize_t encode(self, const RowEncoder* rows, Survivor* survivors, Py_ssize_t count, float* words,
                           int32_t* labels, float* upper, float* lower) noexcept nogil:
        cdef Py_ssize_t i, row, group, kept = 0
        cdef double slack
        cdef Code code
        cdef RowEncoder own = rows[0]  # which no store can change
        for i in range(count):
            prefetch_row(&own.X, survivors[min(i + PREFETCH_ROWS, count - 1)].row)
            row = survivors[i].row
            code = encode_row(self.encoder, &own, row, words + kept * own.X.n_features)
            if code.in_range:
                slack = self.slack_per_size * code.magnitude + self.least_slack
                survivors[kept] = Survivor(row, code.bias - slack, code.bias + slack, INFINITY, INFINITY, 0, 0, -1)
                kept += 1
            else:
                labels[row], upper[row] = IN_DOUBT, INFINITY
                for group in range(self.n_groups):
                    lower[row * self.n_groups + group] = 0
        return kept

    cdef void list_own_groups(self, const Survivor* survivors, Py_ssize_t count, const int32_t* labels,
                              int32_t* members, int32_t* sizes, Py_ssize_t most) noexcept nogil:
        cdef Py_ssize_t i, group
        for group in range(self.n_groups):
            sizes[group] = 0
        for i in range(count):
            group = self.groups[labels[survivors[i].row]]
            members[group * most + sizes[group]] = i
            sizes[group] += 1

    cdef void list_near_groups(self, const Survivor* survivors, Py_ssize_t count, const float* lower, int32_t* members,
                               int32_t* sizes, Py_ssize_t most) noexcept nogil:
        cdef Py_ssize_t i, first, group
        cdef const float* bounds
        cdef float own
        cdef unsigned near
        for group in range(self.n_groups):
            sizes[group] = 0
        for i in range(count):
            own, bounds = self.at_most(survivors + i, survivors[i].best), lower + survivors[i].row * self.n_groups
            first = 0
            while first < self.n_groups:  # a vector of groups at a time, the last one overlapping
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
                    members[group * most + sizes[group]] = i
                    sizes[group] += group != survivors[i].group
                first += FLOAT_LANES

    cdef void decide(self, const Survivor* survivors, Py_ssize_t count, int32_t* labels, float* upper,
                     float* lower) noexcept nogil:
        cdef const Survivor* survivor
        cdef float others
        cdef Py_ssize_t i
        for i in range(count):
            survivor = survivors + i
            upper[survivor.row] = self.at_most(survivor, survivor.best)
            others = self.at_least(survivor, survivor.runner_up)
            if others > upper[survivor.row] or self.has_lead(survivor):
                labels[survivor.row] = self.centres[survivor.slot]
                if survivor.second_in_group != survivor.runner_up:
                    others = self.at_least(survivor, survivor.second_in_group)
            else:
                labels[survivor.row], others = IN_DOUBT, 0
            lower[survivor.row * self.n_groups + survivor.group] = others
