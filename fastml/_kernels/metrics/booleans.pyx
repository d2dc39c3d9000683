# build: simd
"""Exact scans under the boolean metrics. A row is packed into bits, and a pair costs a population count for each word.

    panels[row // RUN_ROWS, word, row % RUN_ROWS]    64 features of a row
    counts[row]                                      how many of its features are true, padded like the panels
"""

from libc.stdint cimport uint64_t

from ..common.simd cimport DOUBLE_LANES, count_bits, vd, vdivide, vload, vmax, vsplat
from ..distances.collect cimport Collector
from .dense_metric cimport DICE, JACCARD, ROGERSTANIMOTO, RUSSELLRAO, SOKALSNEATH, DenseFormula, DenseMetric
from .runs cimport RUN, RUN_VECTORS, STRIP_ROWS, deliver_run

cdef enum:
    GROUP = 8  # rows whose counts are held in registers; it divides RUN

RUN_ROWS = RUN


cdef inline vd distance(const DenseFormula* formula, vd both, vd in_query, vd in_row) noexcept nogil:
    """Return the distances for these numbers of true features. Only the division rounds, and 0 / 0 is 0."""
    cdef vd only_query = in_query - both
    cdef vd only_row = in_row - both
    cdef vd unequal = only_query + only_row
    cdef vd n_features = vsplat(<double>formula.n_features)
    cdef vd above, below
    if formula.kind == JACCARD:
        above = unequal
        below = both + unequal
    elif formula.kind == DICE:
        above = unequal
        below = in_query + in_row
    elif formula.kind == ROGERSTANIMOTO:
        above = unequal + unequal
        below = n_features + unequal
    elif formula.kind == RUSSELLRAO:
        above = n_features - both
        below = n_features
    elif formula.kind == SOKALSNEATH:
        above = unequal + unequal
        below = both + above
    else:
        above = (only_query + only_query) * only_row
        below = both * (n_features - both - unequal) + only_query * only_row
    return vdivide(above, vmax(below, vsplat(1.0)))


cdef inline void count_shared(const uint64_t* query, const uint64_t* panel, Py_ssize_t n_words,
                              double* out) noexcept nogil:
    """Write how many features are true in both the query and each row of a panel."""
    cdef Py_ssize_t counts[GROUP]
    cdef Py_ssize_t group, word, lane
    for group in range(RUN // GROUP):
        for lane in range(GROUP):
            counts[lane] = 0
        for word in range(n_words):
            for lane in range(GROUP):
                counts[lane] += count_bits(query[word] & panel[word * RUN + group * GROUP + lane])
        for lane in range(GROUP):
            out[group * GROUP + lane] = counts[lane]


cdef void scan_strip(const DenseFormula* formula, Collector collector, Py_ssize_t query, const uint64_t* bits,
                     double n_true, const uint64_t* panels, const double* counts, Py_ssize_t n_words,
                     Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
    """Offer one query its distances to some rows, whose panels hold at most STRIP_ROWS."""
    cdef double values[STRIP_ROWS]  # the shared counts, and then the distances
    cdef vd out[RUN_VECTORS]
    cdef Py_ssize_t position, at, v, first_row = start - start % RUN, n_runs = (stop - first_row + RUN - 1) // RUN
    for position in range(n_runs):
        count_shared(bits, panels + (first_row + position * RUN) * n_words, n_words, values + position * RUN)
    for position in range(n_runs):
        at = position * RUN
        for v in range(RUN_VECTORS):
            out[v] = distance(formula, vload(values + at + v * DOUBLE_LANES), vsplat(n_true),
                              vload(counts + first_row + at + v * DOUBLE_LANES))
        deliver_run(collector, query, first_row + at, out, max(start - first_row - at, 0),
                    min(stop - first_row - at, RUN), values + at)
    if collector.wants_all:
        collector.offer_run(query, start, values + start - first_row, stop - start)


def count_true(const uint64_t[:, ::1] words, double[::1] counts):
    """Write how many bits each row has set."""
    cdef Py_ssize_t row, word, count
    if counts.shape[0] != words.shape[0]:
        raise ValueError("The output does not fit the rows.")
    with nogil:
        for row in range(words.shape[0]):
            count = 0
            for word in range(words.shape[1]):
                count += count_bits(words[row, word])
            counts[row] = count


def scan(DenseMetric metric not None, const uint64_t[:, ::1] queries, const double[::1] query_counts,
         const uint64_t[:, :, ::1] panels, const double[::1] counts, Py_ssize_t start, Py_ssize_t stop,
         Collector collector not None):
    """Offer the collector every distance to the rows from `start` to `stop`."""
    cdef Py_ssize_t query, count, n_words = queries.shape[1]
    if (n_words < 1 or panels.shape[1] != n_words or panels.shape[2] != RUN or counts.shape[0] != panels.shape[0] * RUN
            or query_counts.shape[0] != queries.shape[0]):
        raise ValueError("The queries do not fit the packed rows.")
    collector.check_range(queries.shape[0], start, stop, counts.shape[0])
    with nogil:
        while start < stop:
            count = min(stop - start, STRIP_ROWS - start % RUN)
            for query in range(queries.shape[0]):
                scan_strip(&metric.formula, collector, query, &queries[query, 0], query_counts[query], &panels[0, 0, 0],
                           &counts[0], n_words, start, start + count)
            start += count
