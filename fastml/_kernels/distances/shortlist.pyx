# build: simd
"""Shortlists are pruned by their scores for as long as that frees space, and only then measured exactly."""

cimport cython
from libc.math cimport INFINITY, fabs, pow, sqrt

from .collect cimport offer
from ..common.dense cimport read_row
from .exact cimport allocate_panels, measure_rows
from ..common.select cimport select
from .prefilter cimport MIN_PREFILTER_FEATURES, prefilter
from ..common.simd cimport DOUBLE_PANEL

cdef enum:
    EXTRA_ROWS = 24  # in a list, beyond 2 k: with more, it is pruned less often but admits more rows meanwhile
    BEST_ONE_IN = 12  # measuring the best twelfth of a long list brings the limit close to its final value
    WIDE_LISTS = 4  # times the usual size
    STRIP_VALUES = 1 << 20  # this many values of X stay in the last-level cache


cdef inline float limit_for_distance(double reduced, const Bracket* bracket, const Shortlist* shortlist) noexcept nogil:
    """Return the largest score of a row at this reduced distance, rounded up to a float32."""
    cdef double highest = bracket.upper * reduced + shortlist.slack
    if bracket.is_rooted:
        highest = (sqrt(bracket.upper * reduced) + shortlist.slack) ** 2
    if not highest < 1e30:  # float32 scores may have saturated
        return INFINITY
    highest -= shortlist.shift
    return <float>(highest + fabs(highest) / (1 << 22) + 1e-37)


cdef inline float limit_for_score(float score, const Bracket* bracket, const Shortlist* shortlist) noexcept nogil:
    """Return the largest score of a row that could be as near as a row with this score."""
    return limit_for_distance((score + shortlist.shift + shortlist.slack) / bracket.lower, bracket, shortlist)


@cython.final
cdef class Shortlists:
    cdef int allocate(self, const Formula* formula, Bracket bracket, Dense queries, Dense X,
                      Collector collector, Py_ssize_t capacity_factor) except -1:
        cdef Py_ssize_t query, base_size = 2 * collector.k + EXTRA_ROWS
        cdef Py_ssize_t capacity = capacity_factor * base_size
        cdef Scratch scratch = Scratch()
        self.formula, self.bracket, self.queries, self.X = formula, bracket, queries, X
        self.collector, self.scratch, self.base_size, self.capacity = collector, scratch, base_size, capacity
        # Each pruning under a one-sided bracket measures k rows, so wide ones are pruned less often.
        self.min_prune_at = base_size
        if bracket.lower == 0 and X.n_features >= MIN_PREFILTER_FEATURES:
            self.min_prune_at = min(WIDE_LISTS * base_size, capacity)
        self.lists = <Shortlist*>scratch.take(queries.n_rows * sizeof(Shortlist))
        self.limits = <float*>scratch.take(queries.n_rows * sizeof(float))
        self.score_buffer = <float*>scratch.take(2 * capacity * sizeof(float))
        self.row_buffer = <int64_t*>scratch.take(capacity * sizeof(int64_t))
        self.query_values = <double*>scratch.take(X.n_features * sizeof(double))
        self.panel = allocate_panels(scratch, 1, X.n_features)
        self.distances = <double*>scratch.take((capacity + DOUBLE_PANEL) * sizeof(double))
        cdef float* scores = <float*>scratch.take(queries.n_rows * capacity * sizeof(float))
        cdef int64_t* rows = <int64_t*>scratch.take(queries.n_rows * capacity * sizeof(int64_t))
        for query in range(queries.n_rows):
            self.lists[query] = Shortlist(scores + query * capacity, rows + query * capacity, 0, self.min_prune_at,
                                          0, 0)
        return 0

    cdef void start(self, Py_ssize_t query, double shift, double slack) noexcept nogil:
        """Set a query's part of the bracket, and its first limit."""
        self.lists[query].shift, self.lists[query].slack = shift, slack
        self.limits[query] = INFINITY
        self.tighten_limit(query)

    cdef void compact(self, Py_ssize_t query) noexcept nogil:
        """Prune a list that has reached `prune_at`, and flush it if it is still nearly full."""
        cdef Shortlist* shortlist = self.lists + query
        self.prune(query, self.collector.k)
        if 4 * shortlist.count > 3 * self.capacity:
            self.flush(query)
        shortlist.prune_at = min(max(2 * shortlist.count, self.min_prune_at), self.capacity)

    cdef void flush_all(self) noexcept nogil:
        """Measure every waiting row.

        Long lists go a strip of X at a time, so that the queries share it in the cache.
        """
        cdef Shortlist* shortlist
        cdef Py_ssize_t query, count, n_waiting = 0, stop = 0, step = self.X.n_rows
        for query in range(self.queries.n_rows):
            self.prune(query, self.collector.k)
            if self.bracket.lower == 0 and self.collector.k and self.lists[query].count > self.base_size:
                self.prune(query, self.lists[query].count // BEST_ONE_IN)
            n_waiting += self.lists[query].count
        if 2 * n_waiting > self.X.n_rows and self.X.n_features >= MIN_PREFILTER_FEATURES:
            step = STRIP_VALUES // self.X.n_features + 1
        while stop < self.X.n_rows:
            stop += step
            for query in range(self.queries.n_rows):
                shortlist, count = self.lists + query, 0
                while count < shortlist.count and shortlist.rows[count] < stop:
                    count += 1
                if count:
                    self.measure(query, shortlist.rows, count)
                    shortlist.rows, shortlist.count = shortlist.rows + count, shortlist.count - count

    cdef void prune(self, Py_ssize_t query, Py_ssize_t n_best) noexcept nogil:
        """Lower the limit by the `n_best` lowest scores, and drop the rows above it."""
        cdef Shortlist* shortlist = self.lists + query
        cdef Py_ssize_t i, kept = 0
        cdef float score, limit
        if 0 < n_best < shortlist.count:
            score = select[float](shortlist.scores, shortlist.count, n_best - 1, self.score_buffer)
            if self.bracket.lower == 0:
                self.measure_best(query, score)
            else:
                self.limits[query] = min(self.limits[query], limit_for_score(score, &self.bracket, shortlist))
        limit = self.limits[query]
        for i in range(shortlist.count):
            score = shortlist.scores[i]
            shortlist.scores[kept], shortlist.rows[kept] = score, shortlist.rows[i]
            kept += score <= limit
        shortlist.count = kept

    cdef void flush(self, Py_ssize_t query) noexcept nogil:
        """Measure all rows of a query's list, and empty it."""
        cdef Py_ssize_t count = self.lists[query].count
        if count > 0:
            self.lists[query].count = 0
            self.measure(query, self.lists[query].rows, count)

    cdef void measure_best(self, Py_ssize_t query, float highest) noexcept nogil:
        """Measure the rows with scores up to `highest`, and remove them from the list."""
        cdef Shortlist* shortlist = self.lists + query
        cdef Py_ssize_t i, n_best = 0
        cdef float score
        for i in range(shortlist.count):
            score = shortlist.scores[i - n_best] = shortlist.scores[i]
            self.row_buffer[n_best] = shortlist.rows[i - n_best] = shortlist.rows[i]
            n_best += score <= highest
        shortlist.count -= n_best
        self.measure(query, self.row_buffer, n_best)

    cdef void measure(self, Py_ssize_t query, int64_t* rows, Py_ssize_t count) noexcept nogil:
        """Offer the collector the exact distances to these rows, and tighten the limit."""
        cdef Py_ssize_t i
        read_row(&self.queries, query, self.query_values, 1)
        self.n_measured += count
        if self.bracket.lower == 0:  # most rows that a one-sided bracket admits turn out too far
            count = prefilter(self.formula, self.query_values, &self.X, rows, count, self.collector.bounds[query])
        measure_rows(self.formula, self.query_values, &self.X, rows, count, self.panel, self.distances)
        for i in range(count):
            offer(self.collector, query, rows[i], self.distances[i])
        self.tighten_limit(query)

    cdef void tighten_limit(self, Py_ssize_t query) noexcept nogil:
        """Lower a query's limit to match the collector's bound."""
        cdef double bound = self.collector.bounds[query]
        cdef double reduced = self.bracket.scale * bound
        if self.bracket.exponent != 1:
            reduced = reduced * reduced if self.bracket.exponent == 2 else pow(reduced, self.bracket.exponent)
        self.limits[query] = min(self.limits[query], limit_for_distance(reduced, &self.bracket, self.lists + query))
        if bound == 0 and self.collector.k and self.lists[query].count == 0:
            self.limits[query] = -INFINITY  # k rows at distance 0 are kept, and later rows lose ties
