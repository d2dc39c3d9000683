# build: simd
"""Assigns dense rows to the nearest of a few centres by Hamerly's algorithm (2010), with a lane per row.

Each row keeps one upper and one lower bound (see bounds.pxd). Active rows are transposed into a panel and scored
against every centre, so nothing is compared across lanes.
"""

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport int32_t

from ..common.dense cimport Dense, prefetch_row, view_dense
from ..common.scratch cimport Scratch
from ..common.simd cimport (
    FLOAT_LANES, FLOAT_PANEL, TILE_VECTORS, prefetch, real, transpose_floats, vf, vfill, vif_less, vload, vmax,
    vmuladd, vsplat, vsqrt, vstore,
)
from ..distances.metric cimport Product, is_angular
from ..distances.quantize cimport MAX_SQUARED_NORM, Code, Encoder
from ..distances.tile cimport tile
from .bounds cimport (
    ROUND_DOWN, ROUND_UP, UNDECIDED, Margin, RowEncoder, TopTwo, decisive_margin, encode_row, row_encoder,
    update_top_two,
)

cdef enum:
    TILE_CENTRES = 4  # enough independent sums to hide their latency, with registers left for TopTwo
    MIN_TRANSPOSED_FEATURES = 12  # with fewer, a call for each row costs more than gathering its values
    BATCH_ROWS = 2048  # few enough that their bounds stay in the cache until they are written again

TILE_HEIGHT = TILE_CENTRES


cdef inline void transpose_panel(const float** sources, Py_ssize_t count, float* panel) noexcept nogil:
    """Copy `count` values of each source row into its lane of the panel. `count` must be at least 4."""
    cdef Py_ssize_t step, at, four
    for step in range((count + 3) // 4):
        at = min(4 * step, count - 4)
        for four in range(FLOAT_PANEL // 4):
            transpose_floats(sources[4 * four] + at, sources[4 * four + 1] + at, sources[4 * four + 2] + at,
                             sources[4 * four + 3] + at, panel + at * FLOAT_PANEL + 4 * four, FLOAT_PANEL)


cdef inline void gather_panel(const real* tag, const Dense* X, const float** sources, const double* centre,
                              const double* factors, float* panel) noexcept nogil:
    """Encode the source rows into the panel one value at a time, which works for any strides."""
    cdef Py_ssize_t feature, lane
    cdef double value
    for feature in range(X.n_features):
        for lane in range(FLOAT_PANEL * <int>sizeof(real) // 32):  # too many streams for the hardware prefetcher
            prefetch(<const char*>sources[FLOAT_PANEL - 1] + feature * X.feature_stride + 64 * (lane + 1))
        for lane in range(FLOAT_PANEL):
            value = (<const real*>(<const char*>sources[lane] + feature * X.feature_stride))[0]
            panel[feature * FLOAT_PANEL + lane] = <float>((centre[feature] - value) * factors[feature])


cdef inline void compute_biases(float* panel, Py_ssize_t n_features, const float* centre, float factor,
                                float* biases) noexcept nogil:
    """Compute the biases of a panel's rows. With a `centre`, first encode them as `encode_for_dot32` does."""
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
        vstore(biases + v * FLOAT_LANES, vif_less(z, vfill(z, MAX_SQUARED_NORM), z * vfill(z, 0.5), vfill(z, INFINITY)))


@cython.final
cdef class HamerlyAssigner:
    """The centres of one iteration, against which blocks of rows are assigned.

    `centres[j]` holds a centre's bias and then its words. Rows of infinite bias pad them to a multiple of TILE_HEIGHT.
    """

    cdef Encoder encoder
    cdef const float[:, ::1] centres
    cdef const float[::1] drifts
    cdef float max_drift, lower_factor, upper_factor, slack_per_magnitude, min_slack, resolution
    cdef Margin margin

    def __init__(self, Encoder encoder not None, bracket, double error, centres, drifts):
        """`drifts` bounds the last move of each centre, in the encoder's units."""
        self.encoder, self.centres, self.drifts, self.max_drift = encoder, centres, drifts, drifts.max()
        self.lower_factor, self.upper_factor = 2 / bracket.upper, 2 / bracket.lower
        self.slack_per_magnitude, self.min_slack = bracket.slack_per_magnitude, bracket.min_slack
        self.resolution = (2 * bracket.min_slack) ** 0.5  # the exact formula resolves gaps of this size
        self.margin = decisive_margin(error, centres[: len(drifts), 0].max(), bracket.min_slack)
        if centres.shape[1] != encoder.n_lines or len(centres) % TILE_CENTRES or len(drifts) > len(centres):
            raise ValueError("The centres' arrays do not fit each other.")

    cdef Py_ssize_t update_bounds(self, Py_ssize_t count, const int32_t* labels, float* upper, float* lower,
                                  int32_t* active) noexcept nogil:
        """Loosen the bounds of `count` rows, list those that are active, and return how many are."""
        cdef const float* drifts = &self.drifts[0]
        cdef float max_drift = self.max_drift
        cdef float own[BATCH_ROWS]
        cdef int32_t is_active[BATCH_ROWS]
        cdef Py_ssize_t row, n_active = 0
        for row in range(count):
            own[row] = drifts[labels[row]]
        for row in range(count):  # a loop of its own, so that the compiler vectorises it
            upper[row] = (upper[row] + own[row]) * ROUND_UP
            lower[row] = (lower[row] - max_drift) * ROUND_DOWN
            is_active[row] = not lower[row] > upper[row]
        for row in range(count):
            active[n_active] = row
            n_active += is_active[row]
        return n_active

    cdef inline void score(self, const float* panel, TopTwo* top, const Dense* X, Py_ssize_t first,
                           const int32_t* upcoming, Py_ssize_t n_upcoming) noexcept nogil:
        """Find each lane's two best centres. Meanwhile prefetch the next panel's rows, a few in each step."""
        cdef Py_ssize_t n_steps = self.centres.shape[0] // TILE_CENTRES, n_prefetched = 0
        cdef Py_ssize_t n_words = self.encoder.n_words, step, j, v
        cdef const float* centres = &self.centres[0, 0]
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
        cdef vf zero = vfill(bias, 0), slack = bias * vsplat(self.slack_per_magnitude) + vsplat(self.min_slack)
        cdef vf own = vsqrt((top.best + (bias + slack)) * vsplat(self.upper_factor))
        cdef vf others = vsqrt(vmax((top.second + (bias - slack)) * vsplat(self.lower_factor), zero))
        own = (own + vsplat(self.resolution)) * vfill(own, ROUND_UP)
        others = others * vfill(own, ROUND_DOWN)
        cdef vf margin = vsqrt(bias) * vsplat(self.margin.per_root_bias) + bias * vsplat(self.margin.per_bias)
        cdef vf label = vif_less(own, others, top.index, vfill(own, UNDECIDED))
        label = vif_less(margin + vsplat(self.margin.constant), top.second - top.best, top.index, label)
        vstore(labels, label)
        vstore(upper, own)
        vstore(lower, vif_less(label, zero, zero, others))

    cdef inline void encode_panel(self, const RowEncoder* rows, Py_ssize_t first, const int32_t* active,
                                  Py_ssize_t count, float* words, float* panel, float* biases) noexcept nogil:
        """Encode active rows into the panel, and compute their biases. One too large for float32 gets infinity."""
        cdef Py_ssize_t n_features = rows.X.n_features, lane
        cdef bint is_row_major = rows.X.feature_stride <= 8 and n_features >= MIN_TRANSPOSED_FEATURES
        cdef const float* sources[FLOAT_PANEL]
        cdef const double* centre = &self.encoder.centre[0]
        cdef Code code
        for lane in range(FLOAT_PANEL):
            sources[lane] = <const float*>(rows.X.data + (first + active[min(lane, count - 1)]) * rows.X.row_stride)
        if rows.centre != NULL and n_features >= 4:
            transpose_panel(sources, n_features, panel)
            compute_biases(panel, n_features, rows.centre, rows.factor, biases)
        elif is_row_major or is_angular(&self.encoder.metric.formula):
            for lane in range(FLOAT_PANEL):
                code = encode_row(self.encoder, rows, first + active[min(lane, count - 1)], words)
                biases[lane], sources[lane] = code.bias if code.in_range else INFINITY, words
                words += n_features
            transpose_panel(sources, max(n_features, 4), panel)
        else:
            if rows.X.is_double:
                gather_panel(<const double*>NULL, &rows.X, sources, centre, &self.encoder.factors[0], panel)
            else:
                gather_panel(<const float*>NULL, &rows.X, sources, centre, &self.encoder.factors[0], panel)
            compute_biases(panel, n_features, NULL, 0, biases)

    cdef void assign_panel(self, const RowEncoder* rows, Py_ssize_t first, const int32_t* active, Py_ssize_t count,
                           float* words, float* panel, int32_t* labels, float* upper, float* lower) noexcept nogil:
        """Label the first panel of the `count` active rows that are left, and set their bounds."""
        cdef Py_ssize_t lane, at, v, n_upcoming = min(count - FLOAT_PANEL, FLOAT_PANEL) * (rows.X.feature_stride <= 8)
        cdef float biases[FLOAT_PANEL]
        cdef float results[3][FLOAT_PANEL]  # labels, upper bounds and lower bounds
        cdef TopTwo top[TILE_VECTORS]
        self.encode_panel(rows, first, active, count, words, panel, biases)
        self.score(panel, top, &rows.X, first, active + FLOAT_PANEL, n_upcoming)
        for v in range(TILE_VECTORS):
            at = v * FLOAT_LANES
            self.decide(top + v, vload(biases + at), results[0] + at, results[1] + at, results[2] + at)
        for lane in range(min(count, FLOAT_PANEL)):
            at = active[lane]
            labels[at], upper[at], lower[at] = <int32_t>results[0][lane], results[1][lane], results[2][lane]

    def assign(self, rows, int32_t[::1] labels, float[::1] upper, float[:, ::1] lower):
        """Update the labels and bounds. A new row has label 0, an infinite upper bound and a lower bound of 0."""
        cdef Scratch scratch = Scratch()
        cdef RowEncoder encoding = row_encoder(self.encoder, view_dense(rows), scratch)
        cdef Py_ssize_t n_rows = encoding.X.n_rows, first = 0, count, at
        if not n_rows == labels.shape[0] == upper.shape[0] == lower.shape[0] or lower.shape[1] != 1:
            raise ValueError("The rows do not fit their bounds.")
        cdef float* words = <float*>scratch.take(FLOAT_PANEL * (encoding.X.n_features + 3) * sizeof(float))
        cdef float* panel = <float*>scratch.take(FLOAT_PANEL * (encoding.X.n_features + 3) * sizeof(float))
        cdef int32_t active[BATCH_ROWS]
        with nogil:
            while first < n_rows:
                count = self.update_bounds(min(n_rows - first, BATCH_ROWS), &labels[first], &upper[first],
                                           &lower[first, 0], active)
                at = 0
                while at < count:
                    self.assign_panel(&encoding, first, active + at, count - at, words, panel, &labels[first],
                                      &upper[first], &lower[first, 0])
                    at += FLOAT_PANEL
                first += BATCH_ROWS
