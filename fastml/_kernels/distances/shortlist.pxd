"""Each query's shortlist: the rows that a screen has let through, and the limit on the score that admits one.

A screen gives each pair a cheap score. Its *bracket* is a proven interval around that score. For a pair at exact
distance d,

    lower * reduced(d) - slack <= score + shift <= upper * reduced(d) + slack,    reduced(d) = (scale * d)^exponent

where `shift` and `slack` depend on the query. So k rows with scores up to s are within a known distance, and any row
that could tie with them or beat them has a score up to `limit_for_score(s)`. All others are ruled out unmeasured.

A one-sided bracket, marked by `lower` = 0, says only that

    score + shift <= upper * reduced(d) + slack,    or, if it `is_rooted`,    (sqrt(upper * reduced(d)) + slack)^2

Such a score cannot prove that a row is near, so the k best are measured exactly to lower the limit. The others wait
while there is space, since a lower limit may still rule them out.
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
    Py_ssize_t prune_at  # the count at which it is next pruned
    double shift
    double slack


@cython.final
cdef class Shortlists:
    cdef Shortlist* lists
    cdef float* limits  # per query, the largest score that is admitted
    cdef Py_ssize_t base_size, min_prune_at, capacity  # of a list: its usual size, and the range of `prune_at`
    cdef Py_ssize_t n_measured  # rows, over all queries
    cdef Bracket bracket
    cdef const Formula* formula
    cdef Dense queries
    cdef Dense X
    cdef Collector collector
    cdef Scratch scratch
    cdef float* score_buffer
    cdef int64_t* row_buffer
    cdef double* query_values
    cdef double* panel
    cdef double* distances

    cdef int allocate(self, const Formula* formula, Bracket bracket, Dense queries, Dense X,
                      Collector collector, Py_ssize_t capacity_factor) except -1
    cdef void start(self, Py_ssize_t query, double shift, double slack) noexcept nogil
    cdef void compact(self, Py_ssize_t query) noexcept nogil
    cdef void flush_all(self) noexcept nogil
    cdef void prune(self, Py_ssize_t query, Py_ssize_t n_best) noexcept nogil
    cdef void flush(self, Py_ssize_t query) noexcept nogil
    cdef void measure(self, Py_ssize_t query, int64_t* rows, Py_ssize_t count) noexcept nogil
    cdef void measure_best(self, Py_ssize_t query, float highest) noexcept nogil
    cdef void tighten_limit(self, Py_ssize_t query) noexcept nogil


cdef inline void admit(Shortlists shortlists, Py_ssize_t query, int64_t row, float score) noexcept nogil:
    """Append a row to a query's shortlist. Rows must come in increasing order."""
    cdef Shortlist* shortlist = shortlists.lists + query
    shortlist.scores[shortlist.count] = score
    shortlist.rows[shortlist.count] = row
    shortlist.count += 1
    if shortlist.count == shortlist.prune_at:
        shortlists.compact(query)
