# build: simd
"""Candidates are thinned by their scores for as long as that works, and measured exactly only then."""

cimport cython
from libc.math cimport INFINITY, fabs, pow, sqrt

from .collect cimport offer
from ..common.dense cimport read_row
from .exact cimport measure_rows, take_panels
from ..common.select cimport select
from .prefilter cimport MIN_PREFILTER_FEATURES, prefilter
from ..common.simd cimport DOUBLE_PANEL

cdef enum:
    SPARE_ROOM = 24  # beyond 2 k: more thins less often, but admits more rows meanwhile
    PROMISING_SHARE = 12  # of a long list, one part in this many brings the limit close to its last value
    STRIP_VALUES = 1 << 20  # stay in the last cache


cdef inline float to_limit(double size, const Bracket* bracket, const Shortlist* shortlist) noexcept nogil:
    """The largest score of a row whose distance has this size, rounded up to a float."""
    cdef double highest = bracket.upper * size + shortlist.slack
    if bracket.is_rooted:
        highest = (sqrt(bracket.upper * size) + shortlist.slack) ** 2
    if not highest < 1e30:  # float32 scores may have saturated
        return INFINITY
    highest -= shortlist.shift
    return <float>(highest + fabs(highest) / (1 << 22) + 1e-37)


cdef inline float widen(float score, const Bracket* bracket, const Shortlist* shortlist) noexcept nogil:
    return to_limit((score + shortlist.shift + shortlist.slack) / bracket.lower, bracket, shortlist)


@cython.final
cdef class Shortlists:
    cdef int allocate(self, const Formula* formula, Bracket bracket, Dense queries, Dense X,
                      Collector collector, Py_ssize_t room) except -1:
        cdef Py_ssize_t query, batch = 2 * collector.k + SPARE_ROOM, capacity = room * batch
        cdef Scratch scratch = Scratch()
        self.formula, self.bracket, self.queries, self.X = formula, bracket, queries, X
        self.collector, self.scratch, self.batch, self.capacity = collector, scratch, batch, capacity
        self.lists = <Shortlist*>scratch.take(queries.n_rows * sizeof(Shortlist))
        self.limits = <float*>scratch.take(queries.n_rows * sizeof(float))
        self.spare_scores = <float*>scratch.take(2 * capacity * sizeof(float))
        self.spare_rows = <int64_t*>scratch.take(capacity * sizeof(int64_t))
        self.query_values = <double*>scratch.take(X.n_features * sizeof(double))
        self.panel = take_panels(scratch, 1, X.n_features)
        self.distances = <double*>scratch.take((capacity + DOUBLE_PANEL) * sizeof(double))
        cdef float* scores = <float*>scratch.take(queries.n_rows * capacity * sizeof(float))
        cdef int64_t* rows = <int64_t*>scratch.take(queries.n_rows * capacity * sizeof(int64_t))
        for query in range(queries.n_rows):
            self.lists[query] = Shortlist(scores + query * capacity, rows + query * capacity, 0, batch, 0, 0)
        return 0

    cdef void start(self, Py_ssize_t query, double shift, double slack) noexcept nogil:
        self.lists[query].shift, self.lists[query].slack = shift, slack
        self.limits[query] = INFINITY
        self.follow_collector(query)

    cdef void make_room(self, Py_ssize_t query) noexcept nogil:
        cdef Shortlist* shortlist = self.lists + query
        self.thin(query, self.collector.k)
        if 4 * shortlist.count > 3 * self.capacity:
            self.settle(query)
        shortlist.due = min(max(2 * shortlist.count, self.batch), self.capacity)

    cdef void settle_all(self) noexcept nogil:
        """Long lists are measured a strip of rows at a time, so that the queries share the rows' trip from memory."""
        cdef Shortlist* shortlist
        cdef Py_ssize_t query, count, n_waiting = 0, stop = 0, step = self.X.n_rows
        for query in range(self.queries.n_rows):
            self.thin(query, self.collector.k)
            if self.bracket.lower == 0 and self.collector.k and self.lists[query].count > self.batch:
                self.thin(query, self.lists[query].count // PROMISING_SHARE)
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

    cdef void thin(self, Py_ssize_t query, Py_ssize_t n_best) noexcept nogil:
        cdef Shortlist* shortlist = self.lists + query
        cdef Py_ssize_t i, kept = 0
        cdef float score, limit
        if 0 < n_best < shortlist.count:
            score = select[float](shortlist.scores, shortlist.count, n_best - 1, self.spare_scores)
            if self.bracket.lower == 0:
                self.measure_best(query, score)
            else:
                self.limits[query] = min(self.limits[query], widen(score, &self.bracket, shortlist))
        limit = self.limits[query]
        for i in range(shortlist.count):
            score = shortlist.scores[i]
            shortlist.scores[kept], shortlist.rows[kept] = score, shortlist.rows[i]
            kept += score <= limit
        shortlist.count = kept

    cdef void settle(self, Py_ssize_t query) noexcept nogil:
        cdef Py_ssize_t count = self.lists[query].count
        if count > 0:
            self.lists[query].count = 0
            self.measure(query, self.lists[query].rows, count)

    cdef void measure_best(self, Py_ssize_t query, float highest) noexcept nogil:
        cdef Shortlist* shortlist = self.lists + query
        cdef Py_ssize_t i, n_best = 0
        cdef float score
        for i in range(shortlist.count):
            score = shortlist.scores[i - n_best] = shortlist.scores[i]
            self.spare_rows[n_best] = shortlist.rows[i - n_best] = shortlist.rows[i]
            n_best += score <= highest
        shortlist.count -= n_best
        self.measure(query, self.spare_rows, n_best)

    cdef void measure(self, Py_ssize_t query, int64_t* rows, Py_ssize_t count) noexcept nogil:
        cdef Py_ssize_t i
        read_row(&self.queries, query, self.query_values, 1)
        self.n_measured += count
        if self.bracket.lower == 0:  # most of whose rows turn out too far
            count = prefilter(self.formula, self.query_values, &self.X, rows, count, self.collector.bounds[query])
        measure_rows(self.formula, self.query_values, &self.X, rows, count, self.panel, self.distances)
        for i in range(count):
            offer(self.collector, query, rows[i], self.distances[i])
        self.follow_collector(query)

    cdef void follow_collector(self, Py_ssize_t query) noexcept nogil:
        cdef double bound = self.collector.bounds[query]
        cdef double size = self.bracket.scale * bound
        if self.bracket.exponent != 1:
            size = size * size if self.bracket.exponent == 2 else pow(size, self.bracket.exponent)
        self.limits[query] = min(self.limits[query], to_limit(size, &self.bracket, self.lists + query))
        if bound == 0 and self.collector.k and self.lists[query].count == 0:
            self.limits[query] = -INFINITY  # k copies of the query are in, and a later row loses a tie
