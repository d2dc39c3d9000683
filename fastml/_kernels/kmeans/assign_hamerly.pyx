# build: simd, vnni
"""Assigns dense rows to the nearest of a few centres by Hamerly's algorithm (2010), with a lane per row.

Each row keeps one upper and one lower bound (see bounds.pxd). Rows are scored a panel at a time against every centre,
so nothing is compared across lanes. Rounded rows are stored as panels already, so where many rows are active it is
quicker to score all of them in 16 bits. Those that remain are gathered into panels of float32.
"""

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport INT32_MAX, int32_t, uint16_t, uint64_t
from libc.string cimport memcpy

from ..common.atomic cimport fetch_add
from ..common.dense cimport Dense, prefetch_row, view_dense
from ..common.scratch cimport Scratch
from ..common.simd cimport (
    FLOAT_LANES, FLOAT_PANEL, TILE_VECTORS, compress_sixteen, count_bits, lowest_bit, vat_most, vf, vfill, vfrom_whole,
    vif_less, vload, vmax, vmax_whole, vmin_whole, vsplat, vsplat_whole, vsqrt, vstore, vtag,
)
from ..distances.metric cimport PairProduct, Product
from ..distances.tile cimport tile
from .bounds cimport ROUND_DOWN, ROUND_UP, UNDECIDED, Bracket, TopTwo, update_top_two
from .centres cimport Centres
from .encoding cimport RowEncoder, encode_panel, row_encoder, take_panel

cdef enum:
    TILE_CENTRES = 4  # enough independent sums to hide their latency, with registers left for the two best
    PAIR_TILE_CENTRES = 3  # one fewer, since a mask and a label take registers too
    BATCH_SIXTEENS = 128
    BATCH_ROWS = 16 * BATCH_SIXTEENS  # few enough that their bounds stay in the cache until they are written again


cdef struct Batch:  # consecutive rows, of which only the first batch's may start within a panel
    Py_ssize_t first  # among all the rows
    Py_ssize_t count
    int32_t* labels
    float* upper
    float* lower


cdef inline vf upper_bound(const Bracket* bracket, vf score, vf bias, vf slack) noexcept nogil:
    cdef vf root = vsqrt((score + (bias + slack)) * vfill(score, bracket.upper_factor))
    return (root + vfill(score, bracket.upper_gap)) * vfill(score, ROUND_UP)


cdef inline vf lower_bound(const Bracket* bracket, vf score, vf bias, vf slack) noexcept nogil:
    cdef vf root = vsqrt(vmax((score + (bias - slack)) * vfill(score, bracket.lower_factor), vfill(score, 0)))
    return root * vfill(score, ROUND_DOWN) - vfill(score, bracket.lower_gap)


cdef inline vf margin_for(const Bracket* bracket, vf bias) noexcept nogil:
    cdef vf varying = vsqrt(bias) * vsplat(bracket.margin.per_root_bias) + bias * vsplat(bracket.margin.per_bias)
    return varying + vsplat(bracket.margin.constant)


cdef Py_ssize_t mark_active(const Batch* batch, uint16_t* bits) noexcept nogil:
    """Set a bit for each row whose bounds meet, and return how many there are."""
    cdef Py_ssize_t n_whole = batch.count // 16, count = 0, i, v, row
    cdef unsigned own
    for i in range(n_whole):
        own = 0
        for v in range(16 // FLOAT_LANES):
            row = 16 * i + v * FLOAT_LANES
            own |= vat_most(vload(batch.lower + row), vload(batch.upper + row)) << v * FLOAT_LANES
        bits[i], count = own, count + count_bits(own)
    own = 0
    for row in range(16 * n_whole, batch.count):
        own |= <unsigned>(batch.lower[row] <= batch.upper[row]) << row % 16
    bits[n_whole] = own
    return count + count_bits(own)


cdef inline void rank_pairs(const float* centres, Py_ssize_t label, Py_ssize_t height, const float* panel,
                            Py_ssize_t n_words, vf mask, TopTwo* top) noexcept nogil:
    """Score `height` rounded centres. A score's lowest bits are replaced by its label, which saves a blend."""
    cdef vf totals[PAIR_TILE_CENTRES * TILE_VECTORS]
    cdef vf key
    cdef Py_ssize_t j, v
    centres += label * (n_words + 1)
    for j in range(height * TILE_VECTORS):
        totals[j] = vsplat(centres[j // TILE_VECTORS * (n_words + 1)])
    tile(<PairProduct*>NULL, NULL, &totals[0], centres + 1, n_words + 1, height, panel, n_words, NULL)
    for j in range(height):
        for v in range(TILE_VECTORS):
            key = vtag(totals[j * TILE_VECTORS + v], mask, vsplat_whole(label + j))
            top[v].second = vmin_whole(top[v].second, vmax_whole(top[v].best, key))
            top[v].best = vmin_whole(top[v].best, key)


@cython.final
cdef class HamerlyAssigner:
    """Updates the labels and bounds of all the rows, a block at a time. The centres must have one lane.

    A new row has label 0, an infinite upper bound and a lower bound of 0. No bound is ever NaN.
    """

    cdef Centres centres
    cdef int32_t[::1] labels
    cdef float[::1] upper
    cdef float[:, ::1] lower
    cdef int32_t label_mask
    cdef int32_t ramp[BATCH_ROWS + 16]  # each row's position in its batch
    cdef double min_active_share  # of a batch, from which all its rows are scored in 16 bits

    def __init__(self, Centres centres not None, labels, upper, lower):
        self.centres, self.labels, self.upper, self.lower = centres, labels, upper, lower
        cdef Py_ssize_t row
        for row in range(BATCH_ROWS + 16):
            self.ramp[row] = row
        self.label_mask = (1 << (<object>centres.k).bit_length()) - 1
        cdef double d = centres.floats.n_words, k = centres.k  # the costs of a row are in cycles of 512-bit vectors
        self.min_active_share = (k * (d / 2 + 4) / 32 + d / 6 + 2) / (k * (d + 5) / 32 + 2 * d + 24)
        if centres.lanes != 1 or not len(labels) == len(upper) == len(lower) or lower.shape[1] != 1:
            raise ValueError("The bounds do not fit the labels.")
        if centres.rounded_rows is not None and (centres.rounded_rows.shape[0] * FLOAT_PANEL < len(labels)
                                                 or centres.rounded_rows.shape[2] != FLOAT_PANEL):
            raise ValueError("The rounded rows do not fit the labels.")

    def assign(self, rows, Py_ssize_t first):
        """Assign a block that starts at row `first`, and return how many of its rows are UNDECIDED."""
        cdef Scratch scratch = Scratch()
        cdef RowEncoder encoding = row_encoder(self.centres.encoder, view_dense(rows), scratch)
        cdef Py_ssize_t stop = first + encoding.X.n_rows, start = first, count, at, n_undecided = 0
        if first < 0 or stop > self.labels.shape[0] or self.centres.exact is None:
            raise ValueError("The rows do not fit their bounds.")
        cdef float* words = take_panel(scratch, encoding.X.n_features)
        cdef float* panel = take_panel(scratch, encoding.X.n_features)
        cdef int32_t active[BATCH_ROWS + 16]
        cdef uint16_t bits[BATCH_SIXTEENS + 1]
        cdef bint is_quantized = self.centres.rounded_rows is not None
        cdef float max_drift = 0
        cdef Batch batch
        with nogil:
            for at in range(self.centres.k):
                max_drift = max(max_drift, self.centres.drifts[at])
            while start < stop:
                count = min(stop - start, BATCH_ROWS - start % FLOAT_PANEL)
                batch = Batch(start, count, &self.labels[start], &self.upper[start], &self.lower[start, 0])
                self.loosen_bounds(&batch, max_drift)
                if mark_active(&batch, bits) > self.min_active_share * batch.count and is_quantized:
                    count = self.assign_rounded(&batch, active)
                    fetch_add(&self.centres.n_screened, batch.count)
                    fetch_add(&self.centres.n_undecided, count)
                else:
                    count = 0
                    for at in range(batch.count // 16 + 1):
                        compress_sixteen(active + count, &self.ramp[16 * at], bits[at])
                        count += count_bits(bits[at])
                at = 0
                while at < count:
                    n_undecided += self.assign_panel(&encoding, start - first, &batch, active + at, count - at, words,
                                                     panel)
                    at += FLOAT_PANEL
                start += batch.count
        return n_undecided

    cdef void loosen_bounds(self, const Batch* batch, float max_drift) noexcept nogil:
        cdef const float* drifts = self.centres.drifts
        cdef float own[BATCH_ROWS]
        cdef Py_ssize_t row
        for row in range(batch.count):
            own[row] = drifts[batch.labels[row]]
        for row in range(batch.count):  # loops of their own, so that the compiler vectorises them
            batch.upper[row] = (batch.upper[row] + own[row]) * ROUND_UP
        for row in range(batch.count):
            batch.lower[row] = (batch.lower[row] - max_drift) * ROUND_DOWN

    cdef Py_ssize_t assign_rounded(self, const Batch* batch, int32_t* undecided) noexcept nogil:
        """Set every row's label and bounds from its 16-bit scores. List the undecided rows, and return their number."""
        cdef Py_ssize_t row = 0, lane, count, position, n_undecided = 0
        cdef float results[3][FLOAT_PANEL]
        cdef uint64_t bits
        while row < batch.count:
            position, lane = (batch.first + row) // FLOAT_PANEL, (batch.first + row) % FLOAT_PANEL
            count = min(FLOAT_PANEL - lane, batch.count - row)
            if count == FLOAT_PANEL:
                bits = self.score_rounded(position, <float*>batch.labels + row, batch.upper + row, batch.lower + row)
            else:
                bits = self.score_rounded(position, results[0], results[1], results[2]) >> lane & ((1ULL << count) - 1)
                memcpy(batch.labels + row, results[0] + lane, count * sizeof(int32_t))
                memcpy(batch.upper + row, results[1] + lane, count * sizeof(float))
                memcpy(batch.lower + row, results[2] + lane, count * sizeof(float))
            for lane in range(count if self.centres.has_clipped else 0):
                bits |= <uint64_t>self.centres.is_clipped[batch.labels[row + lane]] << lane
            while bits:
                undecided[n_undecided] = row + lowest_bit(bits)
                n_undecided += 1
                bits &= bits - 1
            row += count
        return n_undecided

    cdef uint64_t score_rounded(self, Py_ssize_t position, float* labels, float* upper, float* lower) noexcept nogil:
        """Score one panel of rounded rows, and return a bit for each undecided one. Labels are the bits of integers."""
        cdef const float* panel = &self.centres.rounded_rows[position, 0, 0]
        cdef const float* centres = self.centres.pairs.panels
        cdef Py_ssize_t n_words = self.centres.pairs.n_words, k = self.centres.k, label = 0, v
        cdef vf mask = vsplat_whole(self.label_mask)
        cdef TopTwo top[TILE_VECTORS]
        for v in range(TILE_VECTORS):
            top[v].best = vsplat_whole(INT32_MAX)
            top[v].second = top[v].best
        while k - label >= PAIR_TILE_CENTRES and k - label != PAIR_TILE_CENTRES + 1:
            rank_pairs(centres, label, PAIR_TILE_CENTRES, panel + FLOAT_PANEL, n_words, mask, top)
            label += PAIR_TILE_CENTRES
        while label < k:
            rank_pairs(centres, label, 2, panel + FLOAT_PANEL, n_words, mask, top)
            label += 2

        cdef const Bracket* bracket = &self.centres.pairs.bracket
        cdef vf unit = vsplat(self.centres.pairs.score_unit), tagging = vfill(unit, self.label_mask) * unit
        cdef vf slack = vfill(unit, bracket.min_slack) + tagging, bias, best, second, own, others
        cdef uint64_t bits = 0
        for v in range(TILE_VECTORS):
            bias = vload(panel + v * FLOAT_LANES)
            best = vfrom_whole(top[v].best) * unit
            second = vfrom_whole(top[v].second) * unit
            own = upper_bound(bracket, best, bias, slack)
            others = lower_bound(bracket, second, bias, slack)
            vstore(labels + v * FLOAT_LANES, vtag(vsplat_whole(0), mask, top[v].best))
            vstore(upper + v * FLOAT_LANES, own)
            vstore(lower + v * FLOAT_LANES, others)
            bits |= <uint64_t>(vat_most(others, own) & vat_most(
                second - best, margin_for(bracket, bias) + (tagging + tagging))) << v * FLOAT_LANES
        return bits

    cdef inline void score(self, const float* panel, TopTwo* top, const Dense* X, Py_ssize_t first,
                           const int32_t* upcoming, Py_ssize_t n_upcoming) noexcept nogil:
        """Find each lane's two best centres. Meanwhile prefetch the next panel's rows, a few in each step."""
        cdef Py_ssize_t n_steps = self.centres.n_panels // TILE_CENTRES, n_prefetched = 0
        cdef Py_ssize_t n_words = self.centres.floats.n_words, step, j, v
        cdef const float* centres = self.centres.floats.panels
        cdef vf totals[TILE_CENTRES * TILE_VECTORS]
        cdef vf label = vsplat(<float>0), infinity = vsplat(<float>INFINITY)
        for v in range(TILE_VECTORS):
            top[v].best = top[v].second = top[v].index = infinity
        for step in range(n_steps):
            while n_prefetched * n_steps < n_upcoming * (step + 1):
                prefetch_row(X, first + upcoming[n_prefetched])
                n_prefetched += 1
            for j in range(TILE_CENTRES * TILE_VECTORS):
                totals[j] = vsplat(centres[j // TILE_VECTORS * (n_words + 1)])
            tile(<Product*>NULL, NULL, &totals[0], centres + 1, n_words + 1, TILE_CENTRES, panel, n_words, NULL)
            for j in range(TILE_CENTRES):
                for v in range(TILE_VECTORS):
                    update_top_two(top + v, totals[j * TILE_VECTORS + v], label)
                label = label + vfill(label, 1)
            centres += TILE_CENTRES * (n_words + 1)

    cdef inline void decide(self, const TopTwo* top, vf bias, float* labels, float* upper, float* lower) noexcept nogil:
        """Write the labels, as floats, and the bounds of one vector of rows."""
        cdef const Bracket* bracket = &self.centres.floats.bracket
        cdef vf zero = vfill(bias, 0)
        cdef vf slack = bias * vfill(bias, bracket.slack_per_bias) + vfill(bias, bracket.min_slack)
        cdef vf own = upper_bound(bracket, top.best, bias, slack)
        cdef vf others = lower_bound(bracket, top.second, bias, slack)
        cdef vf label = vif_less(own, others, top.index, vfill(own, UNDECIDED))
        label = vif_less(margin_for(bracket, bias), top.second - top.best, top.index, label)
        vstore(labels, label)
        vstore(upper, vif_less(label, zero, vfill(own, INFINITY), own))
        vstore(lower, vif_less(label, zero, zero, others))

    cdef Py_ssize_t assign_panel(self, const RowEncoder* rows, Py_ssize_t first, const Batch* batch,
                                 const int32_t* active, Py_ssize_t count, float* words, float* panel) noexcept nogil:
        """Assign the first panel of the `count` active rows that are left, and return how many are UNDECIDED."""
        cdef Py_ssize_t lane, at, v, n_upcoming = min(count - FLOAT_PANEL, FLOAT_PANEL) * (rows.X.feature_stride <= 8)
        cdef Py_ssize_t n_undecided = 0
        cdef float biases[FLOAT_PANEL]
        cdef float results[3][FLOAT_PANEL]  # labels, upper bounds and lower bounds
        cdef TopTwo top[TILE_VECTORS]
        cdef int32_t label
        encode_panel(self.centres.encoder, rows, first, active, count, words, panel, biases)
        self.score(panel, top, &rows.X, first, active + FLOAT_PANEL, n_upcoming)
        for v in range(TILE_VECTORS):
            at = v * FLOAT_LANES
            self.decide(top + v, vload(biases + at), results[0] + at, results[1] + at, results[2] + at)
        for lane in range(min(count, FLOAT_PANEL)):
            at, label = active[lane], <int32_t>results[0][lane]
            if label == UNDECIDED:
                label = self.centres.nearest(&rows.X, first + at, rows.z, &self.centres.order[0], self.centres.k)
                n_undecided += label == UNDECIDED
            batch.labels[at], batch.upper[at], batch.lower[at] = label, results[1][lane], results[2][lane]
        return n_undecided
