"""Screening: cheap scores on the register tile, tested against each query's limit before they leave it."""

cimport cython

from .codes cimport BYTE_DOT, DOT, LARGEST_GAP, MAXIMA, Code, Encoder
from .collect cimport Collector
from .dense cimport Dense, view_dense
from .metric cimport ByteProduct, Cube, Formula, Larger, Largest, Power, Product, Term
from .shortlist cimport Bracket, Shortlists, admit
from .simd cimport (
    FLOAT_LANES, FLOAT_PANEL, TILE_ROWS, TILE_SIZE, TILE_VECTORS, lowest_bit, vat_most, vf, vfrom_whole, vload, vmin,
    vmin_whole, vsplat, vstore,
)
from .tile cimport tile

cdef enum:
    STRIP_BYTES = 128 * 1024  # the panels that a block of queries shares stay in the L2 cache
    # Measuring a scattered row costs about as much as this many rows on the next route down.
    MEASURING_COST_IN_EXACT_ROWS = 8
    MEASURING_COST_IN_FLOAT_ROWS = 64
    WARM_UP_LISTS = 8  # that a one-sided bracket measures while its limit is still falling fast


cdef struct Strip:
    const float* queries
    const float* panels
    Py_ssize_t n_words
    Py_ssize_t start
    Py_ssize_t stop


cdef inline vf lesser(Term* term, vf a, vf b) noexcept nogil:
    if Term is ByteProduct:
        return vmin_whole(a, b)
    else:
        return vmin(a, b)


cdef inline vf as_score(Term* term, vf total) noexcept nogil:
    if Term is ByteProduct:
        return vfrom_whole(total)
    else:
        return total


cdef inline void screen_tile(Term* term, const Formula* formula, Strip strip, Py_ssize_t query, Py_ssize_t height,
                             Py_ssize_t first_row, Shortlists shortlists) noexcept nogil:
    cdef vf totals[TILE_SIZE]
    cdef vf least
    cdef float scores[TILE_ROWS * FLOAT_PANEL]
    cdef const float* panel = strip.panels + first_row * (strip.n_words + 1)
    cdef const float* limits = shortlists.limits + query
    cdef Py_ssize_t row, v
    cdef unsigned hit_rows = 0
    for row in range(height):
        for v in range(TILE_VECTORS):
            totals[row * TILE_VECTORS + v] = vload(panel + v * FLOAT_LANES)
    tile(term, formula, &totals[0], strip.queries + query * strip.n_words, height, panel + FLOAT_PANEL, strip.n_words,
         NULL)
    for row in range(height):
        least = totals[row * TILE_VECTORS]
        for v in range(1, TILE_VECTORS):
            least = lesser(term, least, totals[row * TILE_VECTORS + v])
        hit_rows |= <unsigned>(vat_most(as_score(term, least), vsplat(limits[row])) != 0) << row
    if hit_rows:  # seldom, once the first few thousand rows have passed
        for v in range(height * TILE_VECTORS):
            vstore(scores + v * FLOAT_LANES, as_score(term, totals[v]))
        admit_hits(scores, query, hit_rows, first_row, strip.stop, shortlists)


cdef void admit_hits(const float* scores, Py_ssize_t query, unsigned hit_rows, Py_ssize_t first_row, Py_ssize_t stop,
                     Shortlists shortlists) noexcept nogil:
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


cdef void screen_strip(Term* term, Formula formula, Strip strip, Shortlists shortlists) noexcept nogil:
    cdef Py_ssize_t n_queries = shortlists.queries.n_rows, query = 0, position
    cdef Py_ssize_t n_panels = (strip.stop - strip.start + FLOAT_PANEL - 1) // FLOAT_PANEL
    if Term is not Power:  # which needs the registers for its own series
        while query + TILE_ROWS <= n_queries:
            for position in range(n_panels):
                screen_tile(term, &formula, strip, query, TILE_ROWS, strip.start + position * FLOAT_PANEL, shortlists)
            query += TILE_ROWS
    for query in range(query, n_queries):
        for position in range(n_panels):
            screen_tile(term, &formula, strip, query, 1, strip.start + position * FLOAT_PANEL, shortlists)


@cython.final
cdef class Screen:
    """Rows, with the panels that the encoder has packed from them."""

    cdef Encoder encoder
    cdef object rows
    cdef Dense X
    cdef const float[:, :, ::1] panels
    cdef Bracket bracket
    cdef double slack_per_size, least_slack

    def __init__(self, Encoder encoder not None, rows, const float[:, :, ::1] panels, bracket):
        self.encoder, self.rows, self.X, self.panels = encoder, rows, view_dense(rows), panels
        self.bracket = Bracket(bracket.lower, bracket.upper, bracket.scale, bracket.exponent)
        self.slack_per_size, self.least_slack = bracket.slack_per_size, bracket.least_slack
        if (encoder.metric.n_features != self.X.n_features or panels.shape[1] != encoder.n_words + 1
                or panels.shape[2] != FLOAT_PANEL or panels.shape[0] * FLOAT_PANEL < self.X.n_rows):
            raise ValueError("The panels do not fit the rows.")

    cdef void scan_strip(self, Strip strip, Shortlists shortlists) noexcept nogil:
        cdef Formula formula = self.encoder.metric.formula
        if self.encoder.score == DOT:
            screen_strip(<Product*>NULL, formula, strip, shortlists)
        elif self.encoder.score == BYTE_DOT:
            screen_strip(<ByteProduct*>NULL, formula, strip, shortlists)
        elif self.encoder.score == MAXIMA:
            screen_strip(<Larger*>NULL, formula, strip, shortlists)
        elif self.encoder.score == LARGEST_GAP:
            screen_strip(<Largest*>NULL, formula, strip, shortlists)
        elif formula.whole_p == 3:
            screen_strip(<Cube*>NULL, formula, strip, shortlists)
        else:
            screen_strip(<Power*>NULL, formula, strip, shortlists)

    cdef bint is_paying(self, Shortlists shortlists, Py_ssize_t n_screened) noexcept nogil:
        cdef Py_ssize_t allowance = 2 * shortlists.capacity + n_screened // MEASURING_COST_IN_EXACT_ROWS
        if self.encoder.score == BYTE_DOT:
            allowance = WARM_UP_LISTS * shortlists.capacity + n_screened // MEASURING_COST_IN_FLOAT_ROWS
        return shortlists.n_measured <= shortlists.queries.n_rows * allowance

    def scan(self, queries, Py_ssize_t start, Py_ssize_t stop, Collector collector not None):
        """Offer the collector what it may want of rows `start` to `stop`, and return the row reached.

        That falls short of `stop` where a query is out of range, or too many rows pass the screen.
        """
        cdef Dense Q = view_dense(queries)
        if Q.n_features != self.X.n_features or start % FLOAT_PANEL:
            raise ValueError("The queries do not fit the screen.")
        collector.expect(Q.n_rows, start, stop, self.X.n_rows)

        cdef Shortlists shortlists = Shortlists()
        shortlists.allocate(&self.encoder.metric.formula, self.bracket, Q, self.X, collector)
        cdef Py_ssize_t n_words = self.encoder.n_words, query
        cdef Py_ssize_t most_rows = max(1, STRIP_BYTES // (4 * FLOAT_PANEL * (n_words + 1))) * FLOAT_PANEL
        cdef double* z = self.encoder.take_row(shortlists.scratch)
        cdef float* words = <float*>shortlists.scratch.take(Q.n_rows * n_words * sizeof(float))
        cdef Strip strip = Strip(words, &self.panels[0, 0, 0], n_words, start, start)
        cdef Code code = Code(True, 0, 0)
        with nogil:
            for query in range(Q.n_rows):
                code = self.encoder.encode(&Q, query, True, z, words + query * n_words)
                if not code.in_range:
                    break
                shortlists.start(query, code.share, self.slack_per_size * code.size + self.least_slack)
            while code.in_range and strip.stop < stop and self.is_paying(shortlists, strip.stop - start):
                strip.start = strip.stop
                # Strips start short, so that a screen that does not pay is dropped early.
                strip.stop = min(strip.start + min(strip.start - start + 8 * FLOAT_PANEL, most_rows), stop)
                self.scan_strip(strip, shortlists)
            if code.in_range:
                shortlists.settle_all()
        return strip.stop
