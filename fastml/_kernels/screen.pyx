"""The float32 screen: rows packed into panels, and scores tested while they are still in registers.

A row x is encoded as z = (x - centre) * factors, after scaling to unit length for cosines. The bracket
that ties a score to the exact distance is derived in _distances/screen.py.
"""

cimport cython
from libc.math cimport sqrt

from .collect cimport Collector
from .dense cimport Dense, read_row, view_dense
from .metric cimport (
    Absolute, Cube, Formula, Larger, Largest, Metric, Power, Product, Square, Term, accumulate, is_angular,
    is_safe_square,
)
from .scratch cimport Scratch
from .shortlist cimport Bracket, Shortlists, admit
from .simd cimport (
    DOUBLE_LANES, DOUBLE_PANEL, FLOAT_LANES, FLOAT_PANEL, TILE_ROWS, TILE_SIZE, TILE_VECTORS, lowest_bit, vat_most, vd,
    vf, vlane, vload, vmax, vmin, vsplat, vstore,
)
from .tile cimport tile

PANEL_WIDTH = FLOAT_PANEL

cdef enum:
    STRIP_BYTES = 128 * 1024  # the panels that a block of queries shares stay in the L2 cache
    # Measuring a scattered row costs about as much as this many rows on the exact tile.
    MEASURING_COST = 8


cpdef enum Score:
    DOT  # |x|^2 / 2 - q.x, which is |q - x|^2 / 2 less the query's share
    MAXIMA  # sum of max(q, x) - x / 2, which is half the Manhattan distance less the query's share
    LARGEST_GAP
    POWERS


cdef struct Encoded:
    bint in_range  # so that no score can be NaN
    double share  # the row's own part of a score
    double size  # of its distance from the centre


cdef inline double fold(Term* term, const Formula* formula, const double* values, Py_ssize_t count) noexcept nogil:
    """The total between a zero-padded row and the origin, in no particular order."""
    cdef vd totals[TILE_VECTORS]
    cdef vd part, zero = vsplat(0.0)
    cdef Py_ssize_t step, v
    cdef double total = 0
    for v in range(TILE_VECTORS):
        totals[v] = zero
    for step in range((count + DOUBLE_PANEL - 1) // DOUBLE_PANEL):
        for v in range(TILE_VECTORS):
            part = vload(values + step * DOUBLE_PANEL + v * DOUBLE_LANES)
            totals[v] = accumulate(term, formula, totals[v], part, zero, NULL, 0)
    for v in range(1, TILE_VECTORS):
        if Term is Largest:
            totals[0] = vmax(totals[0], totals[v])
        else:
            totals[0] = totals[0] + totals[v]
    for v in range(DOUBLE_LANES):
        total = max(total, vlane(totals[0], v)) if Term is Largest else total + vlane(totals[0], v)
    return total


cdef inline void screen_tile(Term* term, const Formula* formula, const float* queries, Py_ssize_t query,
                             Py_ssize_t height, const float* panel, Py_ssize_t n_features, Py_ssize_t first_row,
                             Py_ssize_t stop, Shortlists shortlists) noexcept nogil:
    cdef vf totals[TILE_SIZE]
    cdef vf least
    cdef float scores[TILE_ROWS * FLOAT_PANEL]
    cdef const float* limits = shortlists.limits + query
    cdef Py_ssize_t row, v
    cdef unsigned hit_rows = 0
    for row in range(height):
        for v in range(TILE_VECTORS):
            totals[row * TILE_VECTORS + v] = vload(panel + v * FLOAT_LANES)
    tile(term, formula, &totals[0], queries + query * n_features, height, panel + FLOAT_PANEL, n_features, NULL)
    for row in range(height):
        least = totals[row * TILE_VECTORS]
        for v in range(1, TILE_VECTORS):
            least = vmin(least, totals[row * TILE_VECTORS + v])
        hit_rows |= vat_most(least, vsplat(limits[row]))
    if hit_rows:  # seldom, once the first few thousand rows have passed
        for v in range(height * TILE_VECTORS):
            vstore(scores + v * FLOAT_LANES, totals[v])
        admit_hits(scores, query, height, first_row, stop, shortlists)


cdef void admit_hits(const float* scores, Py_ssize_t query, Py_ssize_t height, Py_ssize_t first_row, Py_ssize_t stop,
                     Shortlists shortlists) noexcept nogil:
    cdef unsigned long long hits[TILE_ROWS]
    cdef unsigned long long lanes, hit_rows = 0
    cdef Py_ssize_t row, v, lane
    for row in range(height):
        lanes = 0
        for v in range(TILE_VECTORS):
            lanes |= <unsigned long long>vat_most(vload(scores + row * FLOAT_PANEL + v * FLOAT_LANES),
                                                  vsplat(shortlists.limits[query + row])) << v * FLOAT_LANES
        hits[row] = lanes
        hit_rows |= (lanes != 0) << row
    while hit_rows:
        row = lowest_bit(hit_rows)
        hit_rows &= hit_rows - 1
        lanes = hits[row]
        while lanes:
            lane = lowest_bit(lanes)
            lanes &= lanes - 1
            if first_row + lane < stop:
                admit(shortlists, query + row, first_row + lane, scores[row * FLOAT_PANEL + lane])


cdef inline void screen_strip(Term* term, const Formula* formula, const float* queries, const float* panels,
                              Py_ssize_t start, Py_ssize_t stop, Shortlists shortlists) noexcept nogil:
    cdef Py_ssize_t n_queries = shortlists.queries.n_rows, n_features = shortlists.queries.n_features
    cdef Py_ssize_t query = 0, n_panels = (stop - start + FLOAT_PANEL - 1) // FLOAT_PANEL, position, first
    if Term is not Power:  # which needs the registers for its own series
        while query + TILE_ROWS <= n_queries:
            for position in range(n_panels):
                first = start + position * FLOAT_PANEL
                screen_tile(term, formula, queries, query, TILE_ROWS, panels + first * (n_features + 1), n_features,
                            first, stop, shortlists)
            query += TILE_ROWS
    for query in range(query, n_queries):
        for position in range(n_panels):
            first = start + position * FLOAT_PANEL
            screen_tile(term, formula, queries, query, 1, panels + first * (n_features + 1), n_features,
                        first, stop, shortlists)


@cython.final
cdef class Screen:
    """`panels[p, 0]` holds the shares of panel p's rows, and `panels[p, 1:]` the panel itself."""

    cdef Metric metric
    cdef object rows
    cdef Dense X
    cdef Score score
    cdef const double[::1] centre
    cdef const double[::1] factors
    cdef float[:, :, ::1] panels
    cdef Bracket bracket
    cdef double slack_per_size, least_slack

    def __init__(self, Metric metric not None, rows, Score score, const double[::1] centre, const double[::1] factors,
                 float[:, :, ::1] panels, bracket):
        self.metric, self.rows, self.X, self.score = metric, rows, view_dense(rows), score
        self.centre, self.factors, self.panels = centre, factors, panels
        self.bracket = Bracket(bracket.lower, bracket.upper, bracket.scale, bracket.exponent)
        self.slack_per_size, self.least_slack = bracket.slack_per_size, bracket.least_slack
        if not (metric.n_features == self.X.n_features == centre.shape[0] == factors.shape[0] == panels.shape[1] - 1
                and panels.shape[2] == FLOAT_PANEL and panels.shape[0] * FLOAT_PANEL >= self.X.n_rows):
            raise ValueError("The screen's arrays do not fit its rows.")

    cdef double* take_row(self, Scratch scratch) except NULL:
        cdef double* values = <double*>scratch.take((self.X.n_features + DOUBLE_PANEL) * sizeof(double))
        cdef Py_ssize_t i
        for i in range(DOUBLE_PANEL):
            values[self.X.n_features + i] = 0
        return values

    cdef Encoded encode(self, const Dense* X, Py_ssize_t row, double* z) noexcept nogil:
        cdef const Formula* formula = &self.metric.formula
        cdef const double* centre = &self.centre[0]
        cdef const double* factors = &self.factors[0]
        cdef Py_ssize_t feature, n_features = X.n_features
        cdef double square, length_factor = 1, zero_share = 0, size
        read_row(X, row, z, 1)
        if is_angular(formula):
            square = fold(<Square*>NULL, formula, z, n_features)
            if is_safe_square(square):
                length_factor = 1 / sqrt(square)
            elif fold(<Largest*>NULL, formula, z, n_features) == 0:
                zero_share = self.bracket.scale / 2  # as if it had unit length, along an axis of its own
            else:
                return Encoded(False, 0, 0)
        for feature in range(n_features):
            z[feature] = (z[feature] * length_factor - centre[feature]) * factors[feature]
        square = fold(<Square*>NULL, formula, z, n_features)
        if not square < 1e28:
            return Encoded(False, 0, 0)
        if self.score == DOT:
            return Encoded(True, square / 2 + zero_share, square / 2)
        if self.score == MAXIMA:
            size = fold(<Absolute*>NULL, formula, z, n_features) / 2
            return Encoded(True, size - fold(<Larger*>NULL, formula, z, n_features), size)
        return Encoded(True, 0, 0)

    cdef double query_size(self, Encoded encoded, const double* z) noexcept nogil:
        if self.score == LARGEST_GAP:
            return fold(<Largest*>NULL, &self.metric.formula, z, self.X.n_features)
        if self.score == POWERS:
            return fold(<Power*>NULL, &self.metric.formula, z, self.X.n_features)
        return encoded.size

    def pack(self, Py_ssize_t start, Py_ssize_t stop):
        """Fill panels `start` to `stop`, and tell whether all their rows are in range."""
        cdef Scratch scratch = Scratch()
        cdef double* z = self.take_row(scratch)
        cdef Py_ssize_t row, feature
        cdef Encoded encoded = Encoded(True, 0, 0)
        cdef float* lane
        with nogil:
            for row in range(max(start, 0) * FLOAT_PANEL, min(stop, self.panels.shape[0]) * FLOAT_PANEL):
                encoded = self.encode(&self.X, min(row, self.X.n_rows - 1), z)
                if not encoded.in_range:
                    break
                lane = &self.panels[row // FLOAT_PANEL, 0, row % FLOAT_PANEL]
                lane[0] = <float>encoded.share
                for feature in range(self.X.n_features):
                    lane[(feature + 1) * FLOAT_PANEL] = <float>z[feature]
        return encoded.in_range

    cdef void scan_strip(self, const float* queries, Py_ssize_t start, Py_ssize_t stop,
                         Shortlists shortlists) noexcept nogil:
        cdef Formula formula = self.metric.formula
        cdef const float* panels = &self.panels[0, 0, 0]
        if self.score == DOT:
            screen_strip(<Product*>NULL, &formula, queries, panels, start, stop, shortlists)
        elif self.score == MAXIMA:
            screen_strip(<Larger*>NULL, &formula, queries, panels, start, stop, shortlists)
        elif self.score == LARGEST_GAP:
            screen_strip(<Largest*>NULL, &formula, queries, panels, start, stop, shortlists)
        elif formula.whole_p == 3:
            screen_strip(<Cube*>NULL, &formula, queries, panels, start, stop, shortlists)
        else:
            screen_strip(<Power*>NULL, &formula, queries, panels, start, stop, shortlists)

    def scan(self, queries, Py_ssize_t start, Py_ssize_t stop, Collector collector not None):
        """Offer the collector what it may want of rows `start` to `stop`, and return the row reached.

        That falls short of `stop` where a query is out of range, or too many rows pass the screen.
        """
        cdef Dense Q = view_dense(queries)
        cdef Py_ssize_t n_features = self.X.n_features, query, feature, first = start, last, allowance
        if Q.n_features != n_features or start % FLOAT_PANEL:
            raise ValueError("The queries do not fit the screen.")
        collector.expect(Q.n_rows, start, stop, self.X.n_rows)

        cdef Shortlists shortlists = Shortlists()
        shortlists.allocate(&self.metric.formula, self.bracket, Q, self.X, collector)
        cdef double* z = self.take_row(shortlists.scratch)
        cdef float* codes = <float*>shortlists.scratch.take(Q.n_rows * n_features * sizeof(float))
        cdef Py_ssize_t strip_rows = max(1, STRIP_BYTES // (4 * FLOAT_PANEL * (n_features + 1))) * FLOAT_PANEL
        cdef double sign = -1 if self.score == DOT else 1
        cdef Encoded encoded = Encoded(True, 0, 0)
        with nogil:
            for query in range(Q.n_rows):
                encoded = self.encode(&Q, query, z)
                if not encoded.in_range:
                    break
                for feature in range(n_features):
                    codes[query * n_features + feature] = <float>(sign * z[feature])
                shortlists.start(query, encoded.share,
                                 self.slack_per_size * self.query_size(encoded, z) + self.least_slack)
            while encoded.in_range and first < stop:
                allowance = Q.n_rows * (2 * shortlists.capacity + (first - start) // MEASURING_COST)
                if shortlists.n_measured > allowance:
                    break
                last = min(first + strip_rows, stop)
                self.scan_strip(codes, first, last, shortlists)
                first = last
            shortlists.settle_all()
        return first
