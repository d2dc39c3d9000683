"""What stands between a screen and the exact answer: each query's candidates, and the score that admits one.

A screen gives each pair a cheap score with a proven bracket. For a pair at exact distance d,

    lower * size(d) - slack <= score + shift <= upper * size(d) + slack,    size(d) = (scale * d)^exponent

where `shift` and `slack` belong to the query. So k rows with scores up to s are within some distance, and a
row that could tie with them or beat them has a score up to `widen(s)`. All others are out, unmeasured.

A one-sided bracket, marked by `lower` = 0, says only that

    score + shift <= upper * size(d) + slack,    or, if it `is_rooted`,    (sqrt(upper * size(d)) + slack)^2

Scores then prove no row near, so the k most promising are measured to bring the limit down. The others wait while
there is room, since a lower limit may yet rule them out.
"""

cimport cython
from libc.stdint cimport int64_t

from .collect cimport Collector
from ..common.dense cimport Dense
from .metric cimport Formula
from ..common.scratch cimport Scratch


cdef struct Bracket:
    double lower
    double upper
    double scale
    double exponent
    bint is_rooted


cdef struct Shortlist:
    float* scores
    int64_t* rows
    Py_ssize_t count
    Py_ssize_t due  # the count at which it is next thinned
    double shift
    double slack


@cython.final
cdef class Shortlists:
    cdef Shortlist* lists
    cdef float* limits  # per query, the largest score that is admitted
    cdef Py_ssize_t batch, capacity
    cdef Py_ssize_t n_measured
    cdef Bracket bracket
    cdef const Formula* formula
    cdef Dense queries
    cdef Dense X
    cdef Collector collector
    cdef Scratch scratch
    cdef float* spare_scores
    cdef int64_t* spare_rows
    cdef double* query_values
    cdef double* panel
    cdef double* distances

    cdef int allocate(self, const Formula* formula, Bracket bracket, Dense queries, Dense X,
                      Collector collector, Py_ssize_t room) except -1
    cdef void start(self, Py_ssize_t query, double shift, double slack) noexcept nogil
    cdef void make_room(self, Py_ssize_t query) noexcept nogil
    cdef void settle_all(self) noexcept nogil
    cdef void thin(self, Py_ssize_t query, Py_ssize_t n_best) noexcept nogil
    cdef void settle(self, Py_ssize_t query) noexcept nogil
    cdef void measure(self, Py_ssize_t query, int64_t* rows, Py_ssize_t count) noexcept nogil
    cdef void measure_best(self, Py_ssize_t query, float highest) noexcept nogil
    cdef void follow_collector(self, Py_ssize_t query) noexcept nogil


cdef inline void admit(Shortlists shortlists, Py_ssize_t query, int64_t row, float score) noexcept nogil:
    """Rows must come in rising order."""
    cdef Shortlist* shortlist = shortlists.lists + query
    shortlist.scores[shortlist.count] = score
    shortlist.rows[shortlist.count] = row
    shortlist.count += 1
    if shortlist.count == shortlist.due:
        shortlists.make_room(query)
