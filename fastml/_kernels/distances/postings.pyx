# build: simd
"""Distances between sparse rows, through an inverted index: each feature's posting list of the rows that have it.

Traversing a query's lists gives every row its *overlap*, a sum over the features that the two share. For cosines that
is the dot product, in feature order, so the distance follows exactly. For a metric that sums terms t,

    total = norm(q) + norm(x) + overlap,    norm(x) = sum of t(x, 0),    overlap = sum of t(q, x) - t(q, 0) - t(x, 0)

This can cancel. If the two rows store n values, each sum errs by under n 2^-53 of its terms, and a term by under
(p + 4) 2^-53 of itself, so the whole errs by less than e (total + 2 norm(q) + 2 norm(x)), with e = (n + p + 8) 2^-52.
A search therefore uses it only to rule rows in or out, and computes the other distances by merging the two rows.
Where many rows need theirs, a sweep (sweep.pxd) is quicker.

Dense rows need no lists to be compared with a sparse query: their overlaps are read from the rows themselves.
"""

cimport cython
from cpython.pyport cimport PY_SSIZE_T_MAX
from libc.math cimport INFINITY, NAN, fabs, isnan
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memset

from .collect cimport Collector, offer
from ..common.dense cimport Dense, read_row, view_dense
from .metric cimport (
    CHEBYSHEV, COSINE, HAMMING, Absolute, Formula, Metric, Power, Product, Square, Unequal, accumulate,
    finish, is_angular, is_safe_square, is_safe_total, pair_distance, total_limit,
)
from ..common.scratch cimport Scratch
from ..common.select cimport select
from ..common.simd cimport (
    DOUBLE_LANES, count_bits, lowest_bit, real, vabs, vat_most, vd, vfill, vif_less, vload, vsplat, vstore,
)
from ..common.sparse cimport (
    Sparse, SparseRow, index_at, longest_row, read_sparse_row, take_sparse_row, view_sparse,
)
from .sorting cimport poll
from .sweep cimport SWEPT_QUERIES, TERM_RUN, Cursor, Lists, Sweep, lower_bound, sweep
from .within cimport Within, sure_total

NORM_PADDING = DOUBLE_LANES

cdef enum:
    STRIPE_ROWS = 1 << 15  # the overlaps of this many rows stay in the L2 cache
    RUN_VECTORS = 16
    MERGES_BEFORE_SWEEP = 4  # counting the rows that need a merge is worthwhile only once a few have
    MERGE_COST = 10  # of a value in a merge, relative to one in a sweep
    LIST_COST = 4  # of finding a stripe's part of a list, likewise
    NORM_ROWS = 8  # dense rows whose norms are summed together, which hides the latency of the sums
    POLL_VALUES = 1 << 23  # merged between two checks for Ctrl-C; how many rows need a merge is not known beforehand

ctypedef fused SumTerm:
    Product
    Absolute
    Square
    Power
    Unequal


cdef struct Waiting:  # queries that need a sweep, each from its own first row on
    Py_ssize_t count
    Py_ssize_t queries[SWEPT_QUERIES]
    Py_ssize_t firsts[SWEPT_QUERIES]
    SparseRow points[SWEPT_QUERIES]
    double* distances[SWEPT_QUERIES]  # by row in the stripe


cdef struct Workspace:
    Py_ssize_t query
    SparseRow point  # the query's values
    double norm
    double error  # e, which is at most 2^-22 for rows of under 2^29 values
    bint needs_distances  # or else a row that is certainly within the bound need not be merged
    Py_ssize_t n_merged  # values since the last check for Ctrl-C
    Cursor* cursors  # one for each of the point's features
    double* overlaps
    Waiting waiting
    bint may_wait  # only in a scan of one stripe, since a later stripe would miss the bound that a sweep gives
    double* totals  # this and the next are for a sweep
    double* listed
    double* minima  # for `kth_bound`
    SparseRow row
    double* merged  # the point's values, the row's and the weights, over the features that either has


cdef inline double norm_term(SumTerm* term, const Formula* formula, double value, Py_ssize_t feature) noexcept nogil:
    """Return one value's contribution to its row's norm."""
    cdef double zero = 0
    return accumulate(term, formula, zero, value, value if SumTerm is Product else zero, formula.weights, feature)


cdef inline double sum_norm_terms(SumTerm* term, const Formula* formula, const SparseRow* row) noexcept nogil:
    cdef double total = 0
    cdef Py_ssize_t i
    for i in range(row.count):
        total += norm_term(term, formula, row.values[i], row.features[i])
    return total


cdef inline double overlap_term(SumTerm* term, const Formula* formula, double value, double other,
                                Py_ssize_t feature) noexcept nogil:
    """Return one shared feature's contribution to the overlap."""
    cdef double zero = 0
    if SumTerm is Product:
        return value * other
    else:
        return accumulate(term, formula, zero, value, other, formula.weights, feature) - (
            norm_term(term, formula, value, feature) + norm_term(term, formula, other, feature))


cdef inline void add_overlaps(SumTerm* term, const Formula* formula, Workspace* work, const int32_t* rows,
                              const real* values, const Dense* X, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
    """Add the query's overlaps with rows `start` to `stop`, from the dense X if given and otherwise from the lists."""
    cdef double* overlaps = work.overlaps - start
    cdef double value
    cdef Py_ssize_t i, position, feature, end
    if X != NULL and X.row_stride == sizeof(real):  # a feature's values are adjacent, so they are read as vectors
        for i in range(work.point.count):
            value, feature = work.point.values[i], work.point.features[i]
            values = <const real*>(X.data + feature * X.feature_stride)
            for position in range(start, stop):
                overlaps[position] += overlap_term(term, formula, value, values[position], feature)
        return
    if X != NULL:
        for position in range(start, stop):
            for i in range(work.point.count):
                feature = work.point.features[i]
                value = (<const real*>(X.data + position * X.row_stride + feature * X.feature_stride))[0]
                overlaps[position] += overlap_term(term, formula, work.point.values[i], value, feature)
        return
    for i in range(work.point.count):
        value, feature, position = work.point.values[i], work.point.features[i], work.cursors[i].position
        end = work.cursors[i].position = lower_bound(rows, position, work.cursors[i].stop, stop)
        for position in range(position, end):
            overlaps[rows[position]] += overlap_term(term, formula, value, values[position], feature)


cdef inline void sum_squares(const real* tag, const Dense* X, Py_ssize_t first, double* norms) noexcept nogil:
    """Write the squared norms of NORM_ROWS dense rows, each summed in feature order."""
    cdef double totals[NORM_ROWS]
    cdef double value
    cdef Py_ssize_t i, feature
    for i in range(NORM_ROWS):
        totals[i] = 0
    for feature in range(X.n_features):
        for i in range(NORM_ROWS):
            value = (<const real*>(X.data + (first + i) * X.row_stride + feature * X.feature_stride))[0]
            totals[i] += value * value
    for i in range(NORM_ROWS):
        norms[i] = totals[i]


@cython.final
cdef class Postings:
    """An inverted index. Feature `features[i]` is in the rows `list_rows[offsets[i]:offsets[i + 1]]`.

    `list_values[0]` holds the matching values. For dense rows, pass them as `list_values`, with None for `rows` and no
    features. `norms` is filled by the constructor.
    """

    cdef Metric metric
    cdef object arrays
    cdef Sparse X
    cdef Py_ssize_t longest
    cdef readonly bint has_norms
    cdef bint is_dense
    cdef const int64_t[::1] features
    cdef const int64_t[::1] offsets
    cdef const int32_t[::1] list_rows
    cdef Dense list_values
    cdef double[::1] norms

    def __init__(self, Metric metric not None, rows, const int64_t[::1] features, const int64_t[::1] offsets,
                 const int32_t[::1] list_rows, list_values, double[::1] norms):
        self.metric, self.is_dense, self.list_values = metric, rows is None, view_dense(list_values)
        if self.is_dense:
            self.arrays = list_values
            self.X.n_rows, self.longest = list_values.shape
            self.X.n_features = self.longest
        else:
            self.arrays, self.X = (rows.indptr, rows.indices, rows.data, list_values), view_sparse(rows)
            self.longest = longest_row(&self.X)
        self.features, self.offsets, self.list_rows, self.norms = features, offsets, list_rows, norms
        if (self.X.n_features != metric.n_features or norms.shape[0] != self.X.n_rows + DOUBLE_LANES
                or offsets.shape[0] != features.shape[0] + 1
                or not (self.is_dense or list_rows.shape[0] == self.list_values.n_features)):
            raise ValueError("The lists do not fit their rows.")
        self.has_norms = metric.allows_bounds and metric.formula.kind != CHEBYSHEV

        cdef Scratch scratch = Scratch()
        cdef SparseRow values = take_sparse_row(scratch, self.longest)
        cdef Py_ssize_t row, n_summed = 0
        with nogil:
            if self.is_dense and metric.formula.integer_p == 2 and metric.formula.weights == NULL:
                while n_summed + NORM_ROWS <= self.X.n_rows:
                    if self.list_values.is_double:
                        sum_squares(<const double*>NULL, &self.list_values, n_summed, &norms[n_summed])
                    else:
                        sum_squares(<const float*>NULL, &self.list_values, n_summed, &norms[n_summed])
                    n_summed += NORM_ROWS
            for row in range(self.X.n_rows):
                if row >= n_summed or not is_safe_square(norms[row]):
                    self.read(row, &values)
                    norms[row] = self.norm_of(&values)

    cdef void read(self, Py_ssize_t row, SparseRow* out) noexcept nogil:
        cdef Py_ssize_t feature
        if not self.is_dense:
            read_sparse_row(&self.X, row, out)
            return
        read_row(&self.list_values, row, out.values, 1)
        out.count = 0
        for feature in range(self.X.n_features):
            out.features[out.count], out.values[out.count] = feature, out.values[feature]
            out.count += out.values[feature] != 0

    cdef bint is_empty(self, Py_ssize_t row) noexcept nogil:
        cdef const Sparse* X = &self.X
        return not self.is_dense and index_at(X, X.offsets, row) == index_at(X, X.offsets, row + 1)

    cdef double norm_of(self, const SparseRow* row) noexcept nogil:
        """Return a row's norm, or NaN if it gives no bound, which sends all of the row's pairs to `merge_rows`."""
        cdef const Formula* formula = &self.metric.formula
        cdef double norm
        if not self.has_norms:
            return NAN
        if is_angular(formula):
            norm = sum_norm_terms(<Product*>NULL, formula, row) if row.count else 1  # an empty row's products are 0
            return norm if is_safe_square(norm) else NAN
        if formula.kind == HAMMING:
            norm = sum_norm_terms(<Unequal*>NULL, formula, row)
        else:
            norm = sum_norm_terms(<Power*>NULL, formula, row)
        return norm if norm < 1e270 else NAN

    cdef double merge_rows(self, Workspace* work, Py_ssize_t row) noexcept nogil:
        """Return the exact distance from the query to a row, by merging their features."""
        cdef const Formula* formula = &self.metric.formula
        cdef Py_ssize_t capacity = work.point.capacity + work.row.capacity, i = 0, j = 0, count = 0, feature
        cdef double* weights = work.merged + 2 * capacity if formula.weights != NULL else NULL
        cdef bint in_point, in_row
        if self.is_dense:
            work.n_merged += self.X.n_features
            memset(work.merged, 0, self.X.n_features * sizeof(double))
            for i in range(work.point.count):
                work.merged[work.point.features[i]] = work.point.values[i]
            read_row(&self.list_values, row, work.row.values, 1)
            return pair_distance(formula, work.merged, work.row.values, 1, formula.weights, self.X.n_features)
        read_sparse_row(&self.X, row, &work.row)
        while i + j < work.point.count + work.row.count:
            feature = min(work.point.features[i], work.row.features[j])
            in_point, in_row = work.point.features[i] == feature, work.row.features[j] == feature
            work.merged[count] = work.point.values[i if in_point else work.point.count]
            work.merged[capacity + count] = work.row.values[j if in_row else work.row.count]
            if weights != NULL:
                weights[count] = formula.weights[feature]
            i, j, count = i + in_point, j + in_row, count + 1
        work.n_merged += count
        return pair_distance(formula, work.merged, work.merged + capacity, 1, weights, count)

    cdef void open_cursors(self, Workspace* work, Py_ssize_t start) noexcept nogil:
        """Compute the query's norm, and position a cursor at row `start` in the list of each of its features."""
        cdef Py_ssize_t i, found = 0, n_lists = self.features.shape[0]
        work.norm = self.norm_of(&work.point)
        for i in range(work.point.count):
            if n_lists == self.X.n_features:
                found = work.point.features[i]
            elif n_lists:
                found = lower_bound(&self.features[0], found, n_lists, work.point.features[i])
            work.cursors[i] = Cursor(0, 0)
            if self.has_norms and self.list_rows.shape[0] and found < n_lists and (
                    self.features[found] == work.point.features[i]):
                work.cursors[i].stop = self.offsets[found + 1]
                work.cursors[i].position = lower_bound(
                    &self.list_rows[0], self.offsets[found], self.offsets[found + 1], start)

    cdef void fill_overlaps(self, Workspace* work, const real* values, Py_ssize_t start,
                            Py_ssize_t stop) noexcept nogil:
        """Compute the query's overlaps with rows `start` to `stop`, and advance the cursors."""
        cdef Formula formula = self.metric.formula
        cdef const int32_t* rows = &self.list_rows[0] if self.list_rows.shape[0] else NULL
        cdef const Dense* X = NULL
        if self.is_dense and self.has_norms:
            X = &self.list_values
        memset(work.overlaps, 0, (stop - start + DOUBLE_LANES) * sizeof(double))
        if is_angular(&formula):
            add_overlaps(<Product*>NULL, &formula, work, rows, values, X, start, stop)
        elif formula.kind == HAMMING:
            add_overlaps(<Unequal*>NULL, &formula, work, rows, values, X, start, stop)
        elif formula.integer_p == 1:
            add_overlaps(<Absolute*>NULL, &formula, work, rows, values, X, start, stop)
        elif formula.integer_p == 2:
            add_overlaps(<Square*>NULL, &formula, work, rows, values, X, start, stop)
        else:
            add_overlaps(<Power*>NULL, &formula, work, rows, values, X, start, stop)

    cdef bint should_sweep(self, const Workspace* work, Py_ssize_t n_merges, Py_ssize_t n_rows) noexcept nogil:
        """Return whether a sweep of a stripe of `n_rows` is quicker than this many merges."""
        if self.is_dense or is_angular(&self.metric.formula) or self.list_rows.shape[0] == 0:
            return False
        cdef double row_values = self.list_rows.shape[0] / <double>self.X.n_rows
        cdef double cost = n_rows * (row_values + work.point.count / <double>DOUBLE_LANES + MERGE_COST)
        if n_rows < self.X.n_rows or self.metric.formula.weights != NULL:
            cost += LIST_COST * self.features.shape[0]
        return cost < MERGE_COST * n_merges * (row_values + work.point.count + 4)

    cdef void offer_swept(self, Workspace* work, Py_ssize_t start, Py_ssize_t first, Py_ssize_t stop,
                          Collector collector) noexcept nogil:
        """Offer the distances of a stripe's rows from `first` on, by a sweep that may wait for more queries."""
        cdef Waiting* waiting = &work.waiting
        cdef Py_ssize_t at = waiting.count
        waiting.queries[at], waiting.firsts[at], waiting.count = work.query, first, at + 1
        work.point, waiting.points[at] = waiting.points[at], work.point
        work.overlaps, waiting.distances[at] = waiting.distances[at], work.overlaps
        if not work.may_wait:
            self.offer_waiting(work, start, stop, collector)
            work.point, waiting.points[0] = waiting.points[0], work.point  # the next stripe needs it
        elif waiting.count == SWEPT_QUERIES:
            self.offer_waiting(work, start, stop, collector)

    cdef void offer_waiting(self, Workspace* work, Py_ssize_t start, Py_ssize_t stop,
                            Collector collector) noexcept nogil:
        """Sweep a stripe for the waiting queries, and offer their distances.

        A distance that `offer_all` has found is kept, so that the choice to sweep changes no bit.
        """
        cdef const Formula* formula = &self.metric.formula
        cdef SparseRow points[SWEPT_QUERIES]
        cdef SparseRow current = work.point
        cdef Py_ssize_t count = work.waiting.count, width = 1 if count == 1 else SWEPT_QUERIES, i, row, first
        cdef double* distances
        cdef double total
        if count == 0:
            return
        for i in range(width):
            points[i] = work.waiting.points[min(i, count - 1)]
        cdef Sweep job = Sweep(&points[0], width, start, stop, work.totals, work.listed)
        cdef Lists lists = Lists(&self.features[0], &self.offsets[0], &self.list_rows[0], self.features.shape[0],
                                 self.X.n_rows, self.X.n_features)
        if self.list_values.is_double:
            sweep(formula[0], job, lists, <const double*>self.list_values.data)
        else:
            sweep(formula[0], job, lists, <const float*>self.list_values.data)
        for i in range(count):
            work.point, first, distances = points[i], work.waiting.firsts[i], work.waiting.distances[i]
            work.n_merged += (self.list_rows.shape[0] // self.X.n_rows + work.point.count + 1) * (stop - start)
            for row in range(first, stop):
                if not collector.wants_all or isnan(distances[row - start]):
                    total = work.totals[(row - start) * width + i]
                    distances[row - start] = (finish(formula, total, total) if is_safe_total(formula, total)
                                              else self.merge_rows(work, row))
            collector.offer_run(work.waiting.queries[i], first, distances + first - start, stop - first)
        work.point, work.waiting.count = current, 0

    cdef Py_ssize_t count_between(self, const Workspace* work, Py_ssize_t start, Py_ssize_t first, Py_ssize_t stop,
                                  double low, double high) noexcept nogil:
        """Return about how many rows from `first` on, empty ones aside, may have a total between two values."""
        cdef Py_ssize_t count = 0
        cdef vd norm, overlap, sums
        while first < stop:
            norm = vload(&self.norms[first])
            overlap = vload(work.overlaps + first - start)
            sums = norm + vsplat(work.norm)
            count += DOUBLE_LANES - count_bits(
                vat_most(norm, vsplat(0.0)) | vat_most(sums * vsplat(1 + 4 * work.error) + overlap, vsplat(low))
                | vat_most(vsplat(high), sums * vsplat(1 - 4 * work.error) + overlap))
            first += DOUBLE_LANES
        return count

    cdef double threshold(self, const Workspace* work, double bound, double kth_bound) noexcept nogil:
        """Return the value against which `offer_nearby` tests rows, or NaN if none can be ruled out."""
        cdef double cosine = 1 - bound - 1e-9, limit
        if self.metric.formula.kind == COSINE:
            return cosine * fabs(cosine) * work.norm
        limit = min(total_limit(&self.metric.formula, bound), kth_bound)
        return limit if limit < INFINITY and not is_angular(&self.metric.formula) else NAN

    cdef double kth_bound(self, Workspace* work, Py_ssize_t start, Py_ssize_t stop, Py_ssize_t k) noexcept nogil:
        """Return an upper bound on the k-th smallest total, which saves most merges.

        It is the k-th smallest of the lanes' minima over runs of rows.
        """
        cdef Py_ssize_t n_runs = (stop - start) // (RUN_VECTORS * DOUBLE_LANES), run, _, at = 0
        cdef vd total, minimum, slack = vsplat(1 + 8 * work.error)
        if not 0 < k <= n_runs * DOUBLE_LANES or is_angular(&self.metric.formula):
            return INFINITY
        for run in range(n_runs):
            minimum = vfill(slack, INFINITY)
            for _ in range(RUN_VECTORS):
                total = (vload(&self.norms[start + at]) + vsplat(work.norm)) * slack + vload(work.overlaps + at)
                minimum = vif_less(total, minimum, total, minimum)
                at += DOUBLE_LANES
            vstore(work.minima + run * DOUBLE_LANES, minimum)
        at = n_runs * DOUBLE_LANES
        return select[double](work.minima, at, k - 1, work.minima + at) * (1 + 1.0 / (1 << 19)) + 1e-270

    cdef void offer_nearby(self, Workspace* work, Py_ssize_t start, Py_ssize_t stop,
                           Collector collector) noexcept nogil:
        """Offer the exact distances of the rows that their overlaps do not rule out. A NaN rules nothing out."""
        cdef const Formula* formula = &self.metric.formula
        cdef bint angular = is_angular(formula)
        cdef const double* norms = &self.norms[0]
        cdef double kth_bound = self.kth_bound(work, start, stop, collector.k)
        cdef vd overlap, norm, threshold = vsplat(self.threshold(work, collector.bounds[work.query], kth_bound))
        cdef Py_ssize_t first = start, row, n_merges = 0, next_count = MERGES_BEFORE_SWEEP
        cdef unsigned hits
        cdef double squares, distance, to_empty = -1
        cdef double sure = NAN
        if not work.needs_distances and not angular:
            sure = sure_total(total_limit(formula, collector.bounds[work.query]))
        while first < stop:
            overlap = vload(work.overlaps + first - start)
            norm = vload(norms + first)
            if angular:  # both sides are squared, keeping their signs
                hits = ~vat_most(overlap * vabs(overlap), threshold * norm)
            else:
                hits = ~vat_most(threshold, (norm + vsplat(work.norm)) * vsplat(1 - 4 * work.error) + overlap)
            hits &= (1u << min(stop - first, DOUBLE_LANES)) - 1
            while hits:
                row = first + lowest_bit(hits)
                hits &= hits - 1
                if (work.norm + norms[row]) * (1 + 4 * work.error) + work.overlaps[row - start] <= sure and sure > 0:
                    collector.keep(work.query, row, 0)
                    continue
                squares = work.norm * norms[row]
                if angular and squares > 0:
                    distance = finish(formula, work.overlaps[row - start], squares)
                elif self.is_empty(row):  # empty rows all tie, and in text they are often the nearest
                    distance = to_empty = self.merge_rows(work, row) if to_empty < 0 else to_empty
                else:
                    distance, n_merges = self.merge_rows(work, row), n_merges + 1
                if offer(collector, work.query, row, distance):
                    threshold = vsplat(self.threshold(work, collector.bounds[work.query], kth_bound))
            first += DOUBLE_LANES
            if n_merges >= next_count and first < stop and not angular:
                next_count = PY_SSIZE_T_MAX
                n_merges = self.count_between(work, start, first, stop, sure,
                                              self.threshold(work, collector.bounds[work.query], kth_bound))
                if self.should_sweep(work, n_merges, stop - start):
                    self.offer_swept(work, start, first, stop, collector)
                    return

    cdef void offer_all(self, Workspace* work, Py_ssize_t start, Py_ssize_t stop, Collector collector) noexcept nogil:
        """Offer every distance.

        A total that is at least a quarter of its two norms is as accurate as a direct sum, so it needs no merge.
        """
        cdef const Formula* formula = &self.metric.formula
        cdef vd total, norm, minimum = vsplat(1e-270)
        cdef Py_ssize_t first = start, row, n_merges = 0
        cdef unsigned unsafe
        while first < stop:
            total = vload(work.overlaps + first - start)
            norm = vload(&self.norms[first])
            if is_angular(formula):
                norm = norm * vsplat(work.norm)
                unsafe = ~vat_most(minimum, norm)
            else:
                norm = norm + vsplat(work.norm)
                total = total + norm
                unsafe = ~(vat_most(norm * vfill(norm, 0.25) + minimum, total) & vat_most(total, vfill(norm, 1e300)))
            vstore(work.overlaps + first - start, finish(formula, total, norm))
            unsafe &= (1u << min(stop - first, DOUBLE_LANES)) - 1
            while unsafe:
                work.overlaps[first - start + lowest_bit(unsafe)] = NAN
                unsafe &= unsafe - 1
                n_merges += 1
            first += DOUBLE_LANES
        if n_merges and self.should_sweep(work, n_merges, stop - start):
            self.offer_swept(work, start, start, stop, collector)
            return
        for row in range(start, stop if n_merges else start):
            if isnan(work.overlaps[row - start]):
                work.overlaps[row - start] = self.merge_rows(work, row)
        collector.offer_run(work.query, start, work.overlaps, stop - start)

    def scan(self, queries, Py_ssize_t start, Py_ssize_t stop, Collector collector not None, checkpoint=None):
        """Offer the collector every distance to rows `start` to `stop` that it may accept.

        `checkpoint` is called often enough for Ctrl-C, however many rows need a merge.
        """
        cdef Sparse Q = view_sparse(queries)
        if Q.n_features != self.X.n_features:
            raise ValueError("The queries do not fit the lists.")
        collector.check_range(Q.n_rows, start, stop, self.X.n_rows)

        cdef Scratch scratch = Scratch()
        cdef Py_ssize_t longest = longest_row(&Q), query, first, last
        cdef Workspace work
        work.error = (longest + self.longest + self.metric.formula.p + 8) / (1LL << 52)
        work.needs_distances, work.n_merged = not isinstance(collector, Within) or collector.keeps_distances, 0
        work.point, work.row = take_sparse_row(scratch, longest), take_sparse_row(scratch, self.longest)
        work.cursors = <Cursor*>scratch.take(longest * sizeof(Cursor))
        cdef Py_ssize_t stripe_bytes = (min(stop - start, STRIPE_ROWS) + DOUBLE_LANES) * sizeof(double)
        work.overlaps = <double*>scratch.take(stripe_bytes)
        cdef bint shares_sweeps = (Q.n_rows > 1 and 0 < stop - start <= STRIPE_ROWS and not self.is_dense
                                   and not is_angular(&self.metric.formula))
        cdef Py_ssize_t n_totals = min(stop - start, STRIPE_ROWS) * (SWEPT_QUERIES if shares_sweeps else 1) + TERM_RUN
        work.totals = <double*>scratch.take(2 * n_totals * sizeof(double))
        work.listed, work.may_wait, work.waiting.count = work.totals + n_totals, shares_sweeps, 0
        for query in range(SWEPT_QUERIES if shares_sweeps else 1):
            work.waiting.points[query] = take_sparse_row(scratch, longest)
            work.waiting.distances[query] = <double*>scratch.take(stripe_bytes)
        work.minima = <double*>scratch.take(3 * STRIPE_ROWS // RUN_VECTORS * sizeof(double))
        work.merged = <double*>scratch.take(3 * (longest + self.longest) * sizeof(double))
        with nogil:
            for query in range(Q.n_rows):
                work.query, first = query, start
                read_sparse_row(&Q, query, &work.point)
                self.open_cursors(&work, start)
                while first < stop:
                    last = min(first + STRIPE_ROWS, stop)
                    if self.list_values.is_double:
                        self.fill_overlaps(&work, <const double*>self.list_values.data, first, last)
                    else:
                        self.fill_overlaps(&work, <const float*>self.list_values.data, first, last)
                    if collector.wants_all:
                        self.offer_all(&work, first, last, collector)
                    else:
                        self.offer_nearby(&work, first, last, collector)
                    first = last
                    if work.n_merged > POLL_VALUES:
                        work.n_merged = 0
                        poll(checkpoint)
            self.offer_waiting(&work, start, stop, collector)
