# build: simd
"""The centres of dense rows, in each precision that the assignment kernels read."""

cimport cython
from libc.math cimport INFINITY, sqrt
from libc.stdint cimport INT32_MAX, int32_t, int64_t, uint8_t
from libc.string cimport memcpy, memset

from ..common.dense cimport Dense, read_row
from ..common.scratch cimport Scratch
from ..common.simd cimport DOUBLE_LANES, FLOAT_LANES, vd, vload, vmuladd, vsplat, vsum
from ..distances.metric cimport is_angular
from ..distances.quantize cimport Code, Encoder
from .bounds cimport UNDECIDED, Bracket, Margin, decisive_margin
from .quantized cimport MAX_NORM, SCORE_SLACK, Rounded, count_words, round_row

cdef enum:
    SLOT_MULTIPLE = 4  # the tallest tile of centres
    MAX_REFINEMENT = 256  # of the centres' grid beside the rows'
    MIN_DECIDED_SHARE = 70  # per cent of the rows; with fewer, the 16-bit screen costs more than it saves


cdef float* take_panels(Centres centres, Py_ssize_t n_words, const void* padding_bias) except NULL:
    """Allocate panels whose slots all have a bias that never wins."""
    cdef Py_ssize_t size = (1 + n_words) * centres.lanes, panel, lane
    cdef float* panels = <float*>centres.scratch.take(centres.n_panels * size * sizeof(float))
    memset(panels, 0, centres.n_panels * size * sizeof(float))
    for panel in range(centres.n_panels):
        for lane in range(centres.lanes):
            memcpy(panels + panel * size + lane, padding_bias, sizeof(float))
    return panels


cdef inline void write_slot(Screen* screen, Py_ssize_t lanes, Py_ssize_t slot, const void* bias,
                            const float* words) noexcept nogil:
    cdef float* lines = screen.panels + slot // lanes * (1 + screen.n_words) * lanes + slot % lanes
    cdef Py_ssize_t word
    memcpy(lines, bias, sizeof(float))
    for word in range(screen.n_words):
        memcpy(lines + (1 + word) * lanes, words + word, sizeof(float))


cdef inline double unordered_total(const double* a, const double* b, Py_ssize_t count) noexcept nogil:
    cdef vd gap, totals = vsplat(0.0)
    cdef double total = 0
    cdef Py_ssize_t i
    for i in range(count // DOUBLE_LANES):
        gap = vload(a + i * DOUBLE_LANES) - vload(b + i * DOUBLE_LANES)
        totals = vmuladd(gap, gap, totals)
    for i in range(count // DOUBLE_LANES * DOUBLE_LANES, count):
        total += (a[i] - b[i]) * (a[i] - b[i])
    return total + vsum(totals)


@cython.final
cdef class Centres:
    """Centres in panels of `lanes`, where slot i holds the centre whose label is `order[i]`.

    `bracket` and `error` are those of the encoder's float32 screen. `quantized` holds the rounded rows, their scale and
    their largest residual, or is None.
    """

    def __init__(self, Encoder encoder not None, bracket, double error, const int64_t[::1] order not None,
                 Py_ssize_t lanes, quantized):
        cdef float infinity = INFINITY
        cdef int32_t largest = INT32_MAX
        cdef Py_ssize_t slot
        self.encoder, self.error, self.order, self.lanes, self.k = encoder, error, order, lanes, order.shape[0]
        for slot in range(self.k):
            if not 0 <= order[slot] < self.k:
                raise ValueError("The order does not fit the centres.")
        self.scratch, self.exact, self.rounded_rows = Scratch(), None, None
        self.n_panels = ((self.k + SLOT_MULTIPLE - 1) // SLOT_MULTIPLE * SLOT_MULTIPLE + lanes - 1) // lanes
        self.drifts = <float*>self.scratch.take(self.k * sizeof(float))
        self.floats.n_words, self.pairs.n_words = encoder.n_words, count_words(encoder.n_words)
        self.floats.panels = take_panels(self, self.floats.n_words, &infinity)
        self.floats.bracket.lower_factor, self.floats.bracket.upper_factor = 2 / bracket.upper, 2 / bracket.lower
        self.floats.bracket.slack_per_bias = bracket.slack_per_magnitude
        self.floats.bracket.min_slack, self.floats.bracket.lower_gap = bracket.min_slack, 0
        self.floats.bracket.upper_gap = sqrt(2 * bracket.min_slack)  # the exact formula resolves gaps of this size
        if quantized is not None:
            self.rounded_rows, self.scale, self.row_residual = quantized
            if self.rounded_rows.shape[1] != 1 + self.pairs.n_words:
                raise ValueError("The rounded rows do not fit the centres.")
            self.pairs.panels = take_panels(self, self.pairs.n_words, &largest)
            self.is_clipped = <uint8_t*>self.scratch.take(self.k)
            self.pairs.bracket.lower_factor = self.pairs.bracket.upper_factor = 2 / (<double>self.scale * self.scale)
            self.pairs.bracket.slack_per_bias, self.pairs.bracket.min_slack = 0, SCORE_SLACK

    def move(self, const double[:, ::1] centres not None, const double[::1] drifts, double unit):
        """Take new centres, and return whether all are within float32's range.

        `drifts` bounds the move of each, or is None for no move. Times `unit`, it is in the encoder's units.
        """
        cdef Py_ssize_t n_features = self.floats.n_words, slot, label
        cdef bint has_drifts = drifts is not None
        if centres.shape[0] != self.k or centres.shape[1] != n_features or (has_drifts and drifts.shape[0] != self.k):
            raise ValueError("The centres have changed their shape.")
        if 100 * (self.n_screened - self.n_undecided) < MIN_DECIDED_SHARE * self.n_screened:
            self.rounded_rows = None
        self.exact, self.n_screened, self.n_undecided, self.has_clipped = None, 0, 0, False
        cdef Scratch scratch = Scratch()
        cdef double* z = self.encoder.allocate_row(scratch)
        cdef float* values = <float*>scratch.take(2 * (n_features + FLOAT_LANES) * sizeof(float))
        cdef Dense X = Dense(<const char*>&centres[0, 0], self.k, n_features, n_features * sizeof(double),
                             sizeof(double), True)
        cdef double largest_bias = 0
        cdef float bias
        cdef Code code
        cdef bint is_quantized = self.rounded_rows is not None
        with nogil:
            for slot in range(self.k):
                label = self.order[slot]
                self.drifts[label] = min(drifts[label] * unit * (1 + 1e-6), 1e38) + 1e-30 if has_drifts else 0
                code = self.encoder.encode(&X, label, False, z, values)
                bias = <float>code.bias if code.in_range else INFINITY
                largest_bias = max(largest_bias, bias)
                write_slot(&self.floats, self.lanes, slot, &bias, values)
            if is_quantized and largest_bias < INFINITY:
                self.round_all(&X, largest_bias, z, values)
        if largest_bias == INFINITY:
            return False
        self.exact = centres
        self.floats.bracket.margin = decisive_margin(self.error, largest_bias, self.floats.bracket.min_slack)
        return True

    cdef void round_all(self, const Dense* X, double largest_bias, double* z, float* values) noexcept nogil:
        """Fill the 16-bit panels, and set their bracket."""
        cdef double longest = 1.001 * sqrt(2 * largest_bias) * self.scale + 1, residual = 0
        cdef float fine_scale = self.scale * min(max(MAX_NORM / longest, 1.0), MAX_REFINEMENT), scale
        cdef double unit = <double>self.scale / fine_scale
        cdef float* words = values + X.n_features + FLOAT_LANES
        cdef Py_ssize_t slot, label
        cdef int32_t bias
        cdef Rounded rounded
        cdef Code code
        for slot in range(self.k):
            label = self.order[slot]
            code = self.encoder.encode(X, label, False, z, values)
            scale = min(fine_scale, MAX_NORM / sqrt(2 * code.magnitude))
            rounded = round_row(values, X.n_features, scale, words)
            bias, residual = <int32_t>(rounded.square * unit / 2), max(residual, rounded.residual * unit)
            write_slot(&self.pairs, self.lanes, slot, &bias, words)
            # For cosines, a centre of zeros lies along an axis that has no word, so it too seems nearer than it is.
            self.is_clipped[label] = scale < fine_scale or code.bias != code.magnitude
            self.has_clipped |= self.is_clipped[label]
        cdef Bracket* bracket = &self.pairs.bracket
        cdef double resolution = self.floats.bracket.upper_gap, r = self.row_residual
        bracket.lower_gap = (r + residual) / self.scale + resolution
        bracket.upper_gap, self.pairs.score_unit = bracket.lower_gap + resolution, unit
        cdef double error = (r + residual) * (longest + residual) + (resolution * self.scale) ** 2 + SCORE_SLACK * unit
        bracket.margin = Margin(INFINITY if self.has_clipped else 2.01 * error, 2.01 * sqrt(2) * residual, 1e-9)

    cdef int32_t nearest(self, const Dense* X, Py_ssize_t row, double* values, const int64_t* labels,
                         Py_ssize_t count) noexcept nogil:
        """Return the nearest of some centres by float64 sums. Ties and cosines are UNDECIDED, for the exact formula.

        Sums of up to 100,000 squares in two orders differ by under 2^-35 of their size.
        """
        cdef double total, best = INFINITY, second = INFINITY
        cdef Py_ssize_t i, label = UNDECIDED
        if is_angular(&self.encoder.metric.formula):
            return UNDECIDED
        read_row(X, row, values, 1)
        for i in range(count):
            total = unordered_total(values, &self.exact[labels[i], 0], X.n_features)
            label = labels[i] if total < best else label
            best, second = min(best, total), min(second, max(best, total))
        return label if best < 1e270 and second > best * (1 + 1.0 / (1 << 30)) + 1e-270 else UNDECIDED
