# build: simd
"""Each dense row's nearest of a few centres, with a lane for each row, so that nothing is compared across lanes.

A row keeps Hamerly's two bounds. Those that survive them meet every centre.
"""

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport int32_t

from .bounds cimport (
    IN_DOUBT, ROUND_DOWN, ROUND_UP, Lead, Leaders, RowEncoder, deciding_lead, encode_row, follow, row_encoder,
)
from ..distances.quantize cimport MAX_SQUARED_NORM, Code, Encoder
from ..common.dense cimport Dense, prefetch_row, view_dense
from ..distances.metric cimport Product, is_angular
from ..common.scratch cimport Scratch
from ..common.simd cimport (
    FLOAT_LANES, FLOAT_PANEL, TILE_VECTORS, prefetch, real, transpose_floats, vf, vfill, vif_less, vload, vmax,
    vmuladd, vsplat, vsqrt, vstore,
)
from ..distances.tile cimport tile

cdef enum:
    TILE_CENTRES = 4  # enough sums to hide their latency, with registers left for the leaders
    FEWEST_TRANSPOSED = 12  # features; with fewer, a call for each row costs more than gathering its values
    BATCH_ROWS = 2048  # whose bounds stay in the cache until they are written again

HEIGHT = TILE_CENTRES


cdef inline void transpose_panel(const float** lines, Py_ssize_t count, float* panel) noexcept nogil:
    cdef Py_ssize_t step, at, four
    for step in range((count + 3) // 4):
        at = min(4 * step, count - 4)
        for four in range(FLOAT_PANEL // 4):
            transpose_floats(lines[4 * four] + at, lines[4 * four + 1] + at, lines[4 * four + 2] + at,
                             lines[4 * four + 3] + at, panel + at * FLOAT_PANEL + 4 * four, FLOAT_PANEL)


cdef inline void gather_panel(const real* tag, const Dense* X, const float** lines, const double* centre,
                              const double* factors, float* panel) noexcept nogil:
    """Encodes a value at a time, which suits any strides."""
    cdef Py_ssize_t feature, lane
    cdef double value
    for feature in range(X.n_features):
        for lane in range(FLOAT_PANEL * <int>sizeof(real) // 32):  # the processor cannot follow so many columns
            prefetch(<const char*>lines[FLOAT_PANEL - 1] + feature * X.feature_stride + 64 * (lane + 1))
        for lane in range(FLOAT_PANEL):
            value = (<const real*>(<const char*>lines[lane] + feature * X.feature_stride))[0]
            panel[feature * FLOAT_PANEL + lane] = <float>((centre[feature] - value) * factors[feature])


cdef inline void sum_lanes(float* panel, Py_ssize_t n_features, const float* centre, float factor,
                           float* shares) noexcept nogil:
    """The shares of a panel's rows, after encoding them as `encode_for_dot32` does if there is a `centre`."""
    cdef vf squares[TILE_VECTORS]
    cdef vf z
    cdef Py_ssize_t feature, v
    for v in range(TILE_VECTORS):
        squares[v] = vsplat(<float>0)
    for feature in range(n_features):
        for v in range(TILE_VECTORS):
            z = vload(panel + v * FLOAT_LANES)
            if centre != NULL:
                z = (z - vsplat(centre[feature])) * vsplat(factor)
                vstore(panel + v * FLOAT_LANES, z)
            squares[v] = vmuladd(z, z, squares[v])
        panel += FLOAT_PANEL
    for v in range(TILE_VECTORS):
        z = squares[v]
        vstore(shares + v * FLOAT_LANES, vif_less(z, vfill(z, MAX_SQUARED_NORM), z * vfill(z, 0.5), vfill(z, INFINITY)))


@cython.final
cdef class FewAssigner:
    """`centres[j]` holds a centre's share and words, and an infinite share pads them to a multiple of HEIGHT."""

    cdef Encoder encoder
    cdef const float[:, ::1] centres
    cdef const float[::1] drifts
    cdef float largest_drift, least_factor, most_factor, slack_per_size, least_slack, pad
    cdef Lead lead

    def __init__(self, Encoder encoder not None, bracket, double error, centres, drifts):
        """Drifts bound how far each centre has moved, in the encoder's units."""
        self.encoder, self.centres, self.drifts, self.largest_drift = encoder, centres, drifts, drifts.max()
        self.least_factor, self.most_factor = 2 / bracket.upper, 2 / bracket.lower
        self.slack_per_size, self.least_slack = bracket.slack_per_magnitude, bracket.min_slack
        self.pad = (2 * bracket.min_slack) ** 0.5  # distances this far apart differ in the exact formula too
        self.lead = deciding_lead(error, centres[: len(drifts), 0].max(), bracket.min_slack)
        if centres.shape[1] != encoder.n_lines or len(centres) % TILE_CENTRES or len(drifts) > len(centres):
            raise ValueError("The centres' arrays do not fit each other.")

    cdef Py_ssize_t loosen(self, Py_ssize_t count, const int32_t* labels, float* upper, float* lower,
                           int32_t* survivors) noexcept nogil:
        cdef const float* drifts = &self.drifts[0]
        cdef float largest = self.largest_drift
        cdef float own[BATCH_ROWS]
        cdef int32_t survives[BATCH_ROWS]
        cdef Py_ssize_t row, n_survivors = 0
        for row in range(count):
            own[row] = drifts[labels[row]]
        for row in range(count):  # apart, so that the compiler vectorises it
            upper[row] = (upper[row] + own[row]) * ROUND_UP
            lower[row] = (lower[row] - largest) * ROUND_DOWN
            survives[row] = not lower[row] > upper[row]
        for row in range(count):
            survivors[n_survivors] = row
            n_survivors += survives[row]
        return n_survivors

    cdef inline void score(self, const float* panel, Leaders* leaders, const Dense* X, Py_ssize_t first,
                           const int32_t* upcoming, Py_ssize_t n_upcoming) noexcept nogil:
        """The next panel's rows are asked for a few at a time, so that they arrive during the arithmetic."""
        cdef Py_ssize_t n_steps = self.centres.shape[0] // TILE_CENTRES, asked = 0
        cdef Py_ssize_t n_words = self.encoder.n_words, step, j, v
        cdef const float* centres = &self.centres[0, 0]
        cdef vf totals[TILE_CENTRES * TILE_VECTORS]
        cdef vf label = vsplat(<float>0), never = vsplat(<float>INFINITY)
        for v in range(TILE_VECTORS):
            leaders[v].least = leaders[v].second = leaders[v].places = never
        for step in range(n_steps):
            while asked * n_steps < n_upcoming * (step + 1):
                prefetch_row(X, first + upcoming[asked])
                asked += 1
            for j in range(TILE_CENTRES * TILE_VECTORS):
                totals[j] = vsplat(centres[j // TILE_VECTORS * (n_words + 1)])
            tile(<Product*>NULL, NULL, &totals[0], centres + 1, n_words + 1, TILE_CENTRES, panel, n_words, NULL)
            for j in range(TILE_CENTRES):
                for v in range(TILE_VECTORS):
                    follow(leaders + v, totals[j * TILE_VECTORS + v], label)
                label = label + vfill(label, 1)
            centres += TILE_CENTRES * (n_words + 1)

    cdef inline void decide(self, const Leaders* leaders, vf share, float* labels, float* upper,
                            float* lower) noexcept nogil:
        cdef vf zero = vfill(share, 0), slack = share * vsplat(self.slack_per_size) + vsplat(self.least_slack)
        cdef vf own = vsqrt((leaders.least + (share + slack)) * vsplat(self.most_factor))
        cdef vf others = vsqrt(vmax((leaders.second + (share - slack)) * vsplat(self.least_factor), zero))
        own = (own + vsplat(self.pad)) * vfill(own, ROUND_UP)
        others = others * vfill(own, ROUND_DOWN)
        cdef vf lead = vsqrt(share) * vsplat(self.lead.per_root) + share * vsplat(self.lead.per_share)
        cdef vf label = vif_less(own, others, leaders.places, vfill(own, IN_DOUBT))
        label = vif_less(lead + vsplat(self.lead.least), leaders.second - leaders.least, leaders.places, label)
        vstore(labels, label)
        vstore(upper, own)
        vstore(lower, vif_less(label, zero, zero, others))

    cdef inline void fill(self, const RowEncoder* rows, Py_ssize_t first, const int32_t* survivors, Py_ssize_t count,
                          float* words, float* panel, float* shares) noexcept nogil:
        """A row out of range gets an infinite share."""
        cdef Py_ssize_t n_features = rows.X.n_features, lane
        cdef bint is_along_rows = rows.X.feature_stride <= 8 and n_features >= FEWEST_TRANSPOSED
        cdef const float* lines[FLOAT_PANEL]
        cdef const double* centre = &self.encoder.centre[0]
        cdef Code code
        for lane in range(FLOAT_PANEL):
            lines[lane] = <const float*>(rows.X.data + (first + survivors[min(lane, count - 1)]) * rows.X.row_stride)
        if rows.centre != NULL and n_features >= 4:
            transpose_panel(lines, n_features, panel)
            sum_lanes(panel, n_features, rows.centre, rows.factor, shares)
        elif is_along_rows or is_angular(&self.encoder.metric.formula):
            for lane in range(FLOAT_PANEL):
                code = encode_row(self.encoder, rows, first + survivors[min(lane, count - 1)], words)
                shares[lane], lines[lane] = code.bias if code.in_range else INFINITY, words
                words += n_features
            transpose_panel(lines, max(n_features, 4), panel)
        else:
            if rows.X.is_double:
                gather_panel(<const double*>NULL, &rows.X, lines, centre, &self.encoder.factors[0], panel)
            else:
                gather_panel(<const float*>NULL, &rows.X, lines, centre, &self.encoder.factors[0], panel)
            sum_lanes(panel, n_features, NULL, 0, shares)

    cdef void settle(self, const RowEncoder* rows, Py_ssize_t first, const int32_t* survivors, Py_ssize_t count,
                     float* words, float* panel, int32_t* labels, float* upper, float* lower) noexcept nogil:
        """Scores a panel of survivors, of which `count` are left."""
        cdef Py_ssize_t lane, at, v, n_upcoming = min(count - FLOAT_PANEL, FLOAT_PANEL) * (rows.X.feature_stride <= 8)
        cdef float shares[FLOAT_PANEL]
        cdef float found[3][FLOAT_PANEL]
        cdef Leaders leaders[TILE_VECTORS]
        self.fill(rows, first, survivors, count, words, panel, shares)
        self.score(panel, leaders, &rows.X, first, survivors + FLOAT_PANEL, n_upcoming)
        for v in range(TILE_VECTORS):
            at = v * FLOAT_LANES
            self.decide(leaders + v, vload(shares + at), found[0] + at, found[1] + at, found[2] + at)
        for lane in range(min(count, FLOAT_PANEL)):
            at = survivors[lane]
            labels[at], upper[at], lower[at] = <int32_t>found[0][lane], found[1][lane], found[2][lane]

    def assign(self, rows, int32_t[::1] labels, float[::1] upper, float[:, ::1] lower):
        """Update the labels and bounds; a row that has none starts at 0, infinity and 0. -1 marks a doubt."""
        cdef Scratch scratch = Scratch()
        cdef RowEncoder encoding = row_encoder(self.encoder, view_dense(rows), scratch)
        cdef Py_ssize_t n_rows = encoding.X.n_rows, first = 0, count, at
        if not n_rows == labels.shape[0] == upper.shape[0] == lower.shape[0] or lower.shape[1] != 1:
            raise ValueError("The rows do not fit their bounds.")
        cdef float* words = <float*>scratch.take(FLOAT_PANEL * (encoding.X.n_features + 3) * sizeof(float))
        cdef float* panel = <float*>scratch.take(FLOAT_PANEL * (encoding.X.n_features + 3) * sizeof(float))
        cdef int32_t survivors[BATCH_ROWS]
        with nogil:
            while first < n_rows:
                count = self.loosen(min(n_rows - first, BATCH_ROWS), &labels[first], &upper[first], &lower[first, 0],
                                    survivors)
                at = 0
                while at < count:
                    self.settle(&encoding, first, survivors + at, count - at, words, panel, &labels[first],
                                &upper[first], &lower[first, 0])
                    at += FLOAT_PANEL
                first += BATCH_ROWS
