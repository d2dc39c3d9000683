"""The exact totals between a few sparse points and all the rows of an inverted index, in one pass over its lists.

Every feature's term is added to all the rows' totals, in feature order, which gives the bits of merging each pair.
"""

from libc.stdint cimport int32_t, int64_t
from libc.string cimport memcpy, memset

from ..common.simd cimport DOUBLE_LANES, real, vd, vload, vmax, vstore
from ..common.sparse cimport SparseRow, index
from .metric cimport CHEBYSHEV, HAMMING, Absolute, Formula, Largest, Power, Square, Unequal, accumulate

cdef enum:
    SWEPT_QUERIES = 4  # at once; each one's terms are added to the totals of all, so more would be slower
    TERM_RUN = 16  # totals, which are whole vectors and whole rows of a sweep
    TERM_VECTORS = TERM_RUN // DOUBLE_LANES

ctypedef fused SweepTerm:
    Absolute
    Square
    Power
    Unequal
    Largest


cdef struct Cursor:
    int64_t position
    int64_t stop


cdef struct Lists:
    const int64_t* features
    const int64_t* offsets
    const int32_t* rows
    Py_ssize_t count
    Py_ssize_t n_rows
    Py_ssize_t n_features


cdef struct Sweep:
    const SparseRow* points
    Py_ssize_t width  # the number of points: 1 or SWEPT_QUERIES
    Py_ssize_t start  # the rows
    Py_ssize_t stop
    double* totals  # by row and then point, with room for a whole last TERM_RUN
    double* listed  # as much room, for the totals of the rows in one list


cdef inline Py_ssize_t lower_bound(const index* increasing, Py_ssize_t start, Py_ssize_t stop,
                                   Py_ssize_t target) noexcept nogil:
    """Return the first position from `start` whose value is at least `target`, or else `stop`."""
    cdef Py_ssize_t half, count = stop - start
    if count == 0 or increasing[start] >= target:
        return start
    if increasing[stop - 1] < target:
        return stop
    while count > 1:
        half = count // 2
        start += half * (increasing[start + half] < target)
        count -= half
    return start + 1


cdef inline Cursor part_of_list(Lists lists, Py_ssize_t at, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
    """Return the positions in one list of rows `start` to `stop`."""
    cdef Py_ssize_t first = lower_bound(lists.rows, lists.offsets[at], lists.offsets[at + 1], start)
    return Cursor(first, lower_bound(lists.rows, first, lists.offsets[at + 1], stop))


cdef inline double with_term(SweepTerm* term, double total, double value) noexcept nogil:
    return max(total, value) if SweepTerm is Largest else total + value


cdef inline void add_unshared(SweepTerm* term, const Formula* formula, Lists lists, const real* values, Cursor part,
                              Py_ssize_t feature, Py_ssize_t width, double* totals) noexcept nogil:
    """Add the terms of values in a feature that none of `width` queries has."""
    cdef double sums[SWEPT_QUERIES]
    cdef double value, zero = 0
    cdef double* own
    cdef Py_ssize_t position, i
    for position in range(part.position, part.stop):
        own, value = totals + lists.rows[position] * width, values[position]
        value = accumulate(term, formula, zero, zero, value, formula.weights, feature)
        for i in range(width):
            sums[i] = with_term(term, own[i], value)
        for i in range(width):
            own[i] = sums[i]


cdef inline void add_terms(SweepTerm* term, double* totals, Py_ssize_t n_runs, const double* terms) noexcept nogil:
    """Add the same terms to each run of totals."""
    cdef vd held[TERM_VECTORS]
    cdef double* own
    cdef Py_ssize_t run, v
    for v in range(TERM_VECTORS):
        held[v] = vload(terms + v * DOUBLE_LANES)
    for run in range(n_runs):
        for v in range(TERM_VECTORS):
            own = totals + run * TERM_RUN + v * DOUBLE_LANES
            if SweepTerm is Largest:
                vstore(own, vmax(vload(own), held[v]))
            else:
                vstore(own, vload(own) + held[v])


cdef inline void sweep_lists(SweepTerm* term, Formula formula, Sweep work, Py_ssize_t width, Lists lists,
                             const real* values) noexcept nogil:
    """`width` is that of the sweep, as a constant."""
    cdef Py_ssize_t start = work.start, stop = work.stop
    cdef const SparseRow* points = work.points
    cdef double* totals = work.totals - start * width
    cdef double* listed = work.listed
    cdef double own[SWEPT_QUERIES]
    cdef double alone[TERM_RUN]
    cdef Py_ssize_t heads[SWEPT_QUERIES]
    cdef double value, zero = 0
    cdef Py_ssize_t n_runs = ((stop - start) * width + TERM_RUN - 1) // TERM_RUN, at = 0, end, position, feature, i
    cdef Cursor part
    memset(work.totals, 0, n_runs * TERM_RUN * sizeof(double))
    memset(heads, 0, sizeof(heads))
    while True:
        feature = points[0].features[heads[0]]
        for i in range(1, width):
            feature = min(feature, points[i].features[heads[i]])
        end = feature if lists.count == lists.n_features else lower_bound(lists.features, at, lists.count, feature)
        while at < end:  # the features before this one, which the points lack
            if stop - start == lists.n_rows and formula.weights == NULL:  # their lists can be read as one
                part, at = Cursor(lists.offsets[at], lists.offsets[end]), end
            else:
                part, at = part_of_list(lists, at, start, stop), at + 1
            add_unshared(term, &formula, lists, values, part, lists.features[at - 1], width, totals)
        if feature == lists.n_features:
            return
        for i in range(width):
            own[i] = points[i].values[heads[i]] if points[i].features[heads[i]] == feature else 0
            heads[i] += points[i].features[heads[i]] == feature
            alone[i] = accumulate(term, &formula, zero, own[i], zero, formula.weights, feature)
        for i in range(width, TERM_RUN):
            alone[i] = alone[i - width]
        part = Cursor(0, 0)
        if at < lists.count and lists.features[at] == feature:
            part, at = part_of_list(lists, at, start, stop), at + 1
        for position in range(part.position, part.stop):
            value = values[position]
            for i in range(width):
                listed[(position - part.position) * width + i] = accumulate(
                    term, &formula, totals[lists.rows[position] * width + i], own[i], value, formula.weights, feature)
        add_terms(term, work.totals, n_runs, alone)
        for position in range(part.position, part.stop):
            memcpy(totals + lists.rows[position] * width, listed + (position - part.position) * width,
                   width * sizeof(double))


cdef inline void sweep_by_width(SweepTerm* term, Formula formula, Sweep work, Lists lists,
                                const real* values) noexcept nogil:
    if work.width == 1:
        sweep_lists(term, formula, work, 1, lists, values)
    else:
        sweep_lists(term, formula, work, SWEPT_QUERIES, lists, values)


cdef inline void sweep(Formula formula, Sweep work, Lists lists, const real* values) noexcept nogil:
    """Write the totals, for a metric that is not angular."""
    if formula.kind == CHEBYSHEV:
        sweep_by_width(<Largest*>NULL, formula, work, lists, values)
    elif formula.kind == HAMMING:
        sweep_by_width(<Unequal*>NULL, formula, work, lists, values)
    elif formula.integer_p == 1:
        sweep_by_width(<Absolute*>NULL, formula, work, lists, values)
    elif formula.integer_p == 2:
        sweep_by_width(<Square*>NULL, formula, work, lists, values)
    else:
        sweep_by_width(<Power*>NULL, formula, work, lists, values)
