# build: simd, vnni, dotprod
"""Screening: cheap scores on the register tile, compared with each query's limit while they are still in registers."""

cimport cython

from .quantize cimport BYTE_DOT, BYTE_GAP_SUM, BYTE_LARGEST_GAP, DOT, LARGEST_GAP, MAXIMA, Code, Encoder
from .collect cimport Collector
from ..common.dense cimport Dense, view_dense
from .grid cimport dot_tile, gap_sum_tile, largest_gap_tile
from .metric cimport ByteAbsolute, ByteLargest, ByteProduct, Cube, Formula, Larger, Largest, Metric, Power, Product
from .shortlist cimport Bracket, Shortlists, admit
from ..common.simd cimport (
    FLOAT_LANES, FLOAT_PANEL, HAS_BYTE_TILES, TILE_ROWS, TILE_SIZE, TILE_VECTORS, lowest_bit, vat_most, vf, vfill,
    vfrom_whole, vload, vmin, vmin_whole, vsplat, vstore,
)
from .tile cimport tile

cdef enum:
    STRIP_BYTES = 128 * 1024  # the panels that a block of queries shares stay in the L2 cache
    # The exact distance to one scattered row costs about as much as this many rows of the next, finer scan.
    MEASURING_COST_IN_EXACT_ROWS = 8
    MEASURING_COST_IN_FLOAT_ROWS = 64
    WARM_UP_LISTS = 8  # shortlists' worth of rows that a byte screen may measure while its limit is falling fast


ctypedef fused ScoreTerm:
    Product
    Larger
    Largest
    Cube
    Power
    ByteProduct
    ByteAbsolute
    ByteLargest


cdef struct Strip:  # the encoded queries, and the range of encoded rows to score them against
    const float* queries
    const float* panels
    Py_ssize_t n_words
    Py_ssize_t start
    Py_ssize_t stop


cdef inline bint is_integer(ScoreTerm* term) noexcept nogil:
    return ScoreTerm is ByteProduct or ScoreTerm is ByteAbsolute or ScoreTerm is ByteLargest


cdef inline vf as_score(ScoreTerm* term, vf total) noexcept nogil:
    if is_integer(term):
        return vfrom_whole(total)
    return total


cdef inline vf min_score(ScoreTerm* term, const vf* totals) noexcept nogil:
    cdef vf minimum = totals[0]
    cdef Py_ssize_t v
    for v in range(1, TILE_VECTORS):
        if is_integer(term):
            minimum = vmin_whole(minimum, totals[v])
        else:
            minimum = vmin(minimum, totals[v])
    return as_score(term, minimum)


cdef inline void screen_tile(ScoreTerm* term, const Formula* formula, Strip strip, Py_ssize_t query,
                             Py_ssize_t height, Py_ssize_t first_row, Shortlists shortlists) noexcept nogil:
    """Score `height` queries against one panel, and admit the rows that are within their limits."""
    cdef vf totals[TILE_SIZE]
    cdef vf margin
    cdef float scores[TILE_ROWS * FLOAT_PANEL]
    cdef const float* panel = strip.panels + first_row * (strip.n_words + (not is_integer(term)))
    cdef const float* words = strip.queries + query * strip.n_words
    cdef const float* limits = shortlists.limits + query
    cdef Py_ssize_t row, v
    cdef unsigned hit_rows = 0
    if ScoreTerm is ByteProduct:
        dot_tile(totals, words, height, panel, strip.n_words)
    elif ScoreTerm is ByteAbsolute:
        gap_sum_tile(totals, words, height, panel, strip.n_words)
    elif ScoreTerm is ByteLargest:
        largest_gap_tile(totals, words, height, panel, strip.n_words)
    else:
        for v in range(height * TILE_VECTORS):
            totals[v] = vload(panel + v % TILE_VECTORS * FLOAT_LANES)
        tile(term, formula, &totals[0], words, strip.n_words, height, panel + FLOAT_PANEL, strip.n_words, NULL)
    if is_integer(term):  # integer scores are finite, so one test can serve the whole tile
        margin = min_score(term, totals) - vsplat(limits[0])
        for row in range(1, height):
            margin = vmin(margin, min_score(term, totals + row * TILE_VECTORS) - vsplat(limits[row]))
        if not vat_most(margin, vfill(margin, 0)):
            return
    for row in range(height):
        hit_rows |= <unsigned>(vat_most(min_score(term, totals + row * TILE_VECTORS), vsplat(limits[row])) > 0) << row
    if hit_rows:  # rare, once the first few thousand rows have passed
        for v in range(height * TILE_VECTORS):
            vstore(scores + v * FLOAT_LANES, as_score(term, totals[v]))
        admit_hits(scores, query, hit_rows, first_row, strip.stop, shortlists)


cdef void admit_hits(const float* scores, Py_ssize_t query, unsigned hit_rows, Py_ssize_t first_row, Py_ssize_t stop,
                     Shortlists shortlists) noexcept nogil:
    """Add the rows within the limit to the shortlist of each query whose bit is set in `hit_rows`."""
    cdef unsigned long long lanes
    cdef Py_ssize_t row, v, lane
    while hit_rows:
        row = lowest_bit(hit_rows)
        hit_rows &= hit_rows - 1
        lanes = 0
        for v in range(TILE_VECTORS):
            lanes |= <unsigned long long>vat_most(vload(scores + row * FLOAT_PANEL + v * FLOAT_LANES),
                                                  vsplat(shortlists.limits[query + row])) << v * FLOAT_LANES
        while lanes:
            lane = lowest_bit(lanes)
            lanes &= lanes - 1
            if first_row + lane < stop:
                admit(shortlists, query + row, first_row + lane, scores[row * FLOAT_PANEL + lane])


cdef void screen_strip(ScoreTerm* term, Formula formula, Strip strip, Shortlists shortlists) noexcept nogil:
    cdef Py_ssize_t n_queries = shortlists.queries.n_rows, query = 0, position
    cdef Py_ssize_t n_panels = (strip.stop - strip.start + FLOAT_PANEL - 1) // FLOAT_PANEL
    cdef Py_ssize_t height = TILE_ROWS * 2 // 3 if ScoreTerm is Cube else TILE_ROWS  # a cube needs spare registers
    if is_integer(term) and not HAS_BYTE_TILES:
        return
    if ScoreTerm is not Power:  # the series for a power needs all the registers
        while query + height <= n_queries:
            for position in range(n_panels):
                screen_tile(term, &formula, strip, query, height, strip.start + position * FLOAT_PANEL, shortlists)
            query += height
    for query in range(query, n_queries):
        for position in range(n_panels):
            screen_tile(term, &formula, strip, query, 1, strip.start + position * FLOAT_PANEL, shortlists)


@cython.final
cdef class Screen:
    """A screen over some rows. The panels hold the encoded rows, or their encoded projections."""

    cdef Metric metric
    cdef Encoder encoder
    cdef object rows
    cdef Dense X
    cdef const float[:, :, ::1] panels
    cdef Bracket bracket
    cdef Py_ssize_t capacity_factor
    cdef double slack_per_magnitude, min_slack

    def __init__(self, Metric metric not None, Encoder encoder not None, rows, const float[:, :, ::1] panels, bracket,
                 Py_ssize_t capacity_factor=1):
        """`capacity_factor` enlarges each shortlist, for rows that wait to be measured."""
        self.metric, self.encoder, self.rows, self.X, self.panels = metric, encoder, rows, view_dense(rows), panels
        self.bracket = Bracket(bracket.lower, bracket.upper, bracket.scale, bracket.exponent, encoder.score == BYTE_DOT)
        self.capacity_factor = max(capacity_factor, 1)
        self.slack_per_magnitude, self.min_slack = bracket.slack_per_magnitude, bracket.min_slack
        if (metric.n_features != self.X.n_features or panels.shape[1] != encoder.n_lines
                or panels.shape[2] != FLOAT_PANEL or panels.shape[0] * FLOAT_PANEL < self.X.n_rows):
            raise ValueError("The panels do not fit the rows.")

    cdef void scan_strip(self, Strip strip, Shortlists shortlists) noexcept nogil:
        cdef Formula formula = self.metric.formula
        if self.encoder.score == DOT:
            screen_strip(<Product*>NULL, formula, strip, shortlists)
        elif self.encoder.score == BYTE_DOT:
            screen_strip(<ByteProduct*>NULL, formula, strip, shortlists)
        elif self.encoder.score == BYTE_GAP_SUM:
            screen_strip(<ByteAbsolute*>NULL, formula, strip, shortlists)
        elif self.encoder.score == BYTE_LARGEST_GAP:
            screen_strip(<ByteLargest*>NULL, formula, strip, shortlists)
        elif self.encoder.score == MAXIMA:
            screen_strip(<Larger*>NULL, formula, strip, shortlists)
        elif self.encoder.score == LARGEST_GAP:
            screen_strip(<Largest*>NULL, formula, strip, shortlists)
        elif formula.integer_p == 3:
            screen_strip(<Cube*>NULL, formula, strip, shortlists)
        else:
            screen_strip(<Power*>NULL, formula, strip, shortlists)

    cdef bint is_worthwhile(self, Shortlists shortlists, Py_ssize_t n_screened) noexcept nogil:
        """Return whether the screen has ruled out enough rows so far to be quicker than the next, finer scan."""
        cdef Py_ssize_t allowance = 2 * shortlists.base_size + n_screened // MEASURING_COST_IN_EXACT_ROWS
        if self.encoder.score >= BYTE_DOT:
            allowance = WARM_UP_LISTS * shortlists.base_size + n_screened // MEASURING_COST_IN_FLOAT_ROWS
        return shortlists.n_measured <= shortlists.queries.n_rows * allowance

    def scan(self, queries, Py_ssize_t start, Py_ssize_t stop, Collector collector not None, projected=None,
             double extra_slack=0):
        """Offer the collector every distance to rows `start` to `stop` that it may accept. Return the row reached.

        The scan stops early if a query is out of range, or if too many rows pass the screen. With a projection,
        `projected` holds the projected queries and `extra_slack` bounds their rounding error.
        """
        cdef Dense Q = view_dense(queries), encoded = view_dense(queries if projected is None else projected)
        if (Q.n_features != self.X.n_features or encoded.n_features != self.encoder.metric.n_features
                or encoded.n_rows != Q.n_rows or start % FLOAT_PANEL):
            raise ValueError("The queries do not fit the screen.")
        collector.check_range(Q.n_rows, start, stop, self.X.n_rows)

        cdef Shortlists shortlists = Shortlists()
        shortlists.allocate(&self.metric.formula, self.bracket, Q, self.X, collector, self.capacity_factor)
        cdef Py_ssize_t n_words = self.encoder.n_words, query
        cdef Py_ssize_t max_rows = max(1, STRIP_BYTES // (4 * FLOAT_PANEL * (n_words + 1))) * FLOAT_PANEL
        cdef double* z = self.encoder.allocate_row(shortlists.scratch)
        cdef float* words = <float*>shortlists.scratch.take(Q.n_rows * n_words * sizeof(float))
        cdef Strip strip = Strip(words, &self.panels[0, 0, 0], n_words, start, start)
        cdef Code code = Code(True, 0, 0)
        with nogil:
            for query in range(Q.n_rows):
                code = self.encoder.encode(&encoded, query, True, z, words + query * n_words)
                if not code.in_range:
                    break
                shortlists.start(query, code.bias,
                                 self.slack_per_magnitude * code.magnitude + self.min_slack + extra_slack)
            while code.in_range and strip.stop < stop and self.is_worthwhile(shortlists, strip.stop - start):
                strip.start = strip.stop
                # Strips start short, so that an ineffective screen is abandoned early.
                strip.stop = min(strip.start + min(strip.start - start + 8 * FLOAT_PANEL, max_rows), stop)
                self.scan_strip(strip, shortlists)
            if code.in_range:
                shortlists.flush_all()
        return strip.stop
