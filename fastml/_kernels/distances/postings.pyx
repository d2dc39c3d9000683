# build: simd
"""Distances between sparse rows, through each feature's list of the rows that have it.

Walking a query's lists gives every row its `overlap`, a sum over the features that the two share.
For cosines that is the dot product, in feature order, so the distance follows exactly. For a sum of terms t,

    total = size(q) + size(x) + overlap,    size(x) = sum of t(x, 0),    overlap = sum of t(q, x) - t(q, 0) - t(x, 0)

which can cancel: with under 2^30 terms it errs by less than 2^-22 (total + 2 size(q) + 2 size(x)). A search
uses it only to rule rows out, and measures the others by merging the two rows.

Dense rows need no lists to meet a sparse query: their overlaps are read from the rows themselves.
"""

cimport cython
from libc.math cimport INFINITY, NAN, fabs
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memset

from .collect cimport Collector, offer
from ..common.dense cimport Dense, read_row, view_dense
from .metric cimport (
    CHEBYSHEV, COSINE, HAMMING, Absolute, Formula, Metric, Power, Product, Square, Unequal, accumulate, finish,
    is_angular, is_safe_square, measure, total_limit,
)
from ..common.scratch cimport Scratch
from ..common.select cimport select
from ..common.simd cimport DOUBLE_LANES, lowest_bit, real, vabs, vat_most, vd, vfill, vif_less, vload, vsplat, vstore
from ..common.sparse cimport Sparse, SparseRow, index_at, longest_row, read_sparse_row, take_sparse_row, view_sparse

SIZE_PADDING = DOUBLE_LANES

cdef enum:
    STRIPE_ROWS = 1 << 15  # their overlaps stay in the L2 cache
    RUN_VECTORS = 16

ctypedef fused Sum:
    Product
    Absolute
    Square
    Power
    Unequal


cdef struct Cursor:
    int64_t position
    int64_t stop


cdef struct Workspace:
    Py_ssize_t query
    SparseRow point
    double size
    Cursor* cursors  # one for each of the point's features
    double* overlaps
    double* leasts
    SparseRow row
    double* merged  # the point's values, the row's and the weights, over the features that either has


cdef inline double lone_term(Sum* term, const Formula* formula, double value, Py_ssize_t feature) noexcept nogil:
    cdef double zero = 0
    return accumulate(term, formula, zero, value, value if Sum is Product else zero, formula.weights, feature)


cdef inline double sum_lone_terms(Sum* term, const Formula* formula, const SparseRow* row) noexcept nogil:
    cdef double total = 0
    cdef Py_ssize_t i
    for i in range(row.count):
        total += lone_term(term, formula, row.values[i], row.features[i])
    return total


cdef inline double overlap_term(Sum* term, const Formula* formula, double value, double other,
                                Py_ssize_t feature) noexcept nogil:
    cdef double zero = 0
    if Sum is Product:
        return value * other
    else:
        return accumulate(term, formula, zero, value, other, formula.weights, feature) - (
            lone_term(term, formula, value, feature) + lone_term(term, formula, other, feature))


cdef inline void add_overlaps(Sum* term, const Formula* formula, Workspace* work, const int32_t* rows,
                              const real* values, const Dense* X, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
    """From lists of `rows` and `values`, or else from the dense X."""
    cdef double* overlaps = work.overlaps - start
    cdef double value
    cdef Py_ssize_t i, position, feature, end
    if X != NULL:
        for position in range(start, stop):
            for i in range(work.point.count):
                feature = work.point.features[i]
                value = (<const real*>(X.data + position * X.row_stride + feature * X.feature_stride))[0]
                overlaps[position] += overlap_term(term, formula, work.point.values[i], value, feature)
        return
    for i in range(work.point.count):
        value, feature, position = work.point.values[i], work.point.features[i], work.cursors[i].position
        end = work.cursors[i].position = first_at_least(rows, position, work.cursors[i].stop, stop)
        for position in range(position, end):
            overlaps[rows[position]] += overlap_term(term, formula, value, values[position], feature)


ctypedef fused index:
    int32_t
    int64_t


cdef inline Py_ssize_t first_at_least(const index* rising, Py_ssize_t start, Py_ssize_t stop,
                                      Py_ssize_t target) noexcept nogil:
    cdef Py_ssize_t half, count = stop - start
    if count == 0 or rising[start] >= target:
        return start
    if rising[stop - 1] < target:
        return stop
    while count > 1:
        half = count // 2
        start += half * (rising[start + half] < target)
        count -= half
    return start + 1


@cython.final
cdef class Postings:
    """Feature `features[i]` is in the rows `list_rows[offsets[i]:offsets[i + 1]]`, with values `list_values[0]`.

    Dense rows are given as `list_values`, with None for `rows` and no features.
    """

    cdef Metric metric
    cdef object arrays
    cdef Sparse X
    cdef Py_ssize_t longest
    cdef readonly bint has_sizes
    cdef bint is_dense
    cdef const int64_t[::1] features
    cdef const int64_t[::1] offsets
    cdef const int32_t[::1] list_rows
    cdef Dense list_values
    cdef double[::1] sizes

    def __init__(self, Metric metric not None, rows, const int64_t[::1] features, const int64_t[::1] offsets,
                 const int32_t[::1] list_rows, list_values, double[::1] sizes):
        self.metric, self.is_dense, self.list_values = metric, rows is None, view_dense(list_values)
        if self.is_dense:
            self.arrays = list_values
            self.X.n_rows, self.longest = list_values.shape
            self.X.n_features = self.longest
        else:
            self.arrays, self.X = (rows.indptr, rows.indices, rows.data, list_values), view_sparse(rows)
            self.longest = longest_row(&self.X)
        self.features, self.offsets, self.list_rows, self.sizes = features, offsets, list_rows, sizes
        if (self.X.n_features != metric.n_features or sizes.shape[0] != self.X.n_rows + DOUBLE_LANES
                or offsets.shape[0] != features.shape[0] + 1
                or not (self.is_dense or list_rows.shape[0] == self.list_values.n_features)):
            raise ValueError("The lists do not fit their rows.")
        self.has_sizes = metric.is_moderate and metric.formula.kind != CHEBYSHEV

        cdef Scratch scratch = Scratch()
        cdef SparseRow values = take_sparse_row(scratch, self.longest)
        cdef Py_ssize_t row
        with nogil:
            for row in range(self.X.n_rows):
                self.read(row, &values)
                sizes[row] = self.size_of(&values)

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

    cdef double size_of(self, const SparseRow* row) noexcept nogil:
        """NaN where sizes are of no use, which sends all of the row's pairs to `merge`."""
        cdef const Formula* formula = &self.metric.formula
        cdef double size
        if not self.has_sizes:
            return NAN
        if is_angular(formula):
            size = sum_lone_terms(<Product*>NULL, formula, row) if row.count else 1  # its dot products are all 0
            return size if is_safe_square(size) else NAN
        if formula.kind == HAMMING:
            size = sum_lone_terms(<Unequal*>NULL, formula, row)
        else:
            size = sum_lone_terms(<Power*>NULL, formula, row)
        return size if size < 1e270 else NAN

    cdef double merge(self, Workspace* work, Py_ssize_t row) noexcept nogil:
        cdef const Formula* formula = &self.metric.formula
        cdef Py_ssize_t capacity = work.point.capacity + work.row.capacity, i = 0, j = 0, count = 0, feature
        cdef double* weights = work.merged + 2 * capacity if formula.weights != NULL else NULL
        cdef bint in_point, in_row
        if self.is_dense:
            memset(work.merged, 0, self.X.n_features * sizeof(double))
            for i in range(work.point.count):
                work.merged[work.point.features[i]] = work.point.values[i]
            read_row(&self.list_values, row, work.row.values, 1)
            return measure(formula, work.merged, work.row.values, 1, formula.weights, self.X.n_features)
        read_sparse_row(&self.X, row, &work.row)
        while i + j < work.point.count + work.row.count:
            feature = min(work.point.features[i], work.row.features[j])
            in_point, in_row = work.point.features[i] == feature, work.row.features[j] == feature
            work.merged[count] = work.point.values[i if in_point else work.point.count]
            work.merged[capacity + count] = work.row.values[j if in_row else work.row.count]
            if weights != NULL:
                weights[count] = formula.weights[feature]
            i, j, count = i + in_point, j + in_row, count + 1
        return measure(formula, work.merged, work.merged + capacity, 1, weights, count)

    cdef void begin(self, Workspace* work, Py_ssize_t start) noexcept nogil:
        cdef Py_ssize_t i, found = 0, n_lists = self.features.shape[0]
        work.size = self.size_of(&work.point)
        for i in range(work.point.count):
            if n_lists == self.X.n_features:
                found = work.point.features[i]
            elif n_lists:
                found = first_at_least(&self.features[0], found, n_lists, work.point.features[i])
            work.cursors[i] = Cursor(0, 0)
            if self.has_sizes and self.list_rows.shape[0] and found < n_lists and (
                    self.features[found] == work.point.features[i]):
                work.cursors[i].stop = self.offsets[found + 1]
                work.cursors[i].position = first_at_least(
                    &self.list_rows[0], self.offsets[found], self.offsets[found + 1], start)

    cdef void walk(self, Workspace* work, const real* values, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
        cdef Formula formula = self.metric.formula
        cdef const int32_t* rows = &self.list_rows[0] if self.list_rows.shape[0] else NULL
        cdef const Dense* X = NULL
        if self.is_dense and self.has_sizes:
            X = &self.list_values
        memset(work.overlaps, 0, (stop - start + DOUBLE_LANES) * sizeof(double))
        if is_angular(&formula):
            add_overlaps(<Product*>NULL, &formula, work, rows, values, X, start, stop)
        elif formula.kind == HAMMING:
            add_overlaps(<Unequal*>NULL, &formula, work, rows, values, X, start, stop)
        elif formula.whole_p == 1:
            add_overlaps(<Absolute*>NULL, &formula, work, rows, values, X, start, stop)
        elif formula.whole_p == 2:
            add_overlaps(<Square*>NULL, &formula, work, rows, values, X, start, stop)
        else:
            add_overlaps(<Power*>NULL, &formula, work, rows, values, X, start, stop)

    cdef double threshold(self, const Workspace* work, double bound, double ceiling) noexcept nogil:
        cdef double cosine = 1 - bound - 1e-9, limit
        if self.metric.formula.kind == COSINE:
            return cosine * fabs(cosine) * work.size
        limit = min(total_limit(&self.metric.formula, bound), ceiling)
        return limit if limit < INFINITY and not is_angular(&self.metric.formula) else NAN

    cdef double ceiling(self, Workspace* work, Py_ssize_t start, Py_ssize_t stop, Py_ssize_t k) noexcept nogil:
        """A total that k rows are sure to be within, from the least in each lane of each run. It spares most merges."""
        cdef Py_ssize_t n_runs = (stop - start) // (RUN_VECTORS * DOUBLE_LANES), run, _, at = 0
        cdef vd total, least, slack = vsplat(1 + 1.0 / (1 << 19))
        if not 0 < k <= n_runs * DOUBLE_LANES or is_angular(&self.metric.formula):
            return INFINITY
        for run in range(n_runs):
            least = vfill(slack, INFINITY)
            for _ in range(RUN_VECTORS):
                total = (vload(&self.sizes[start + at]) + vsplat(work.size)) * slack + vload(work.overlaps + at)
                least = vif_less(total, least, total, least)
                at += DOUBLE_LANES
            vstore(work.leasts + run * DOUBLE_LANES, least)
        at = n_runs * DOUBLE_LANES
        return select[double](work.leasts, at, k - 1, work.leasts + at) * (1 + 1.0 / (1 << 19)) + 1e-270

    cdef void select_rows(self, Workspace* work, Py_ssize_t start, Py_ssize_t stop, Collector collector) noexcept nogil:
        """Measure the rows that their overlaps do not rule out. A NaN rules nothing out."""
        cdef const Formula* formula = &self.metric.formula
        cdef bint angular = is_angular(formula)
        cdef const double* sizes = &self.sizes[0]
        cdef double ceiling = self.ceiling(work, start, stop, collector.k)
        cdef vd overlap, size, threshold = vsplat(self.threshold(work, collector.bounds[work.query], ceiling))
        cdef Py_ssize_t first = start, row
        cdef unsigned hits
        cdef double squares, distance, to_empty = -1
        while first < stop:
            overlap = vload(work.overlaps + first - start)
            size = vload(sizes + first)
            if angular:  # both sides squared, keeping their signs
                hits = ~vat_most(overlap * vabs(overlap), threshold * size)
            else:
                hits = ~vat_most(threshold, (size + vsplat(work.size)) * vfill(size, 1 - 1.0 / (1 << 20)) + overlap)
            hits &= (1u << min(stop - first, DOUBLE_LANES)) - 1
            while hits:
                row = first + lowest_bit(hits)
                hits &= hits - 1
                squares = work.size * sizes[row]
                if angular and squares > 0:
                    distance = finish(formula, work.overlaps[row - start], squares)
                elif self.is_empty(row):  # such rows all tie, and in text they are often the nearest
                    distance = to_empty = self.merge(work, row) if to_empty < 0 else to_empty
                else:
                    distance = self.merge(work, row)
                if offer(collector, work.query, row, distance):
                    threshold = vsplat(self.threshold(work, collector.bounds[work.query], ceiling))
            first += DOUBLE_LANES

    cdef void tabulate(self, Workspace* work, Py_ssize_t start, Py_ssize_t stop, Collector collector) noexcept nogil:
        """Where a total keeps a quarter of its sizes, it is as accurate as a direct sum, and it stands."""
        cdef const Formula* formula = &self.metric.formula
        cdef vd total, size, least = vsplat(1e-270)
        cdef Py_ssize_t first = start, lane
        cdef unsigned doubtful
        while first < stop:
            total = vload(work.overlaps + first - start)
            size = vload(&self.sizes[first])
            if is_angular(formula):
                size = size * vsplat(work.size)
                doubtful = ~vat_most(least, size)
            else:
                size = size + vsplat(work.size)
                total = total + size
                doubtful = ~(vat_most(size * vfill(size, 0.25) + least, total) & vat_most(total, vfill(size, 1e300)))
            vstore(work.overlaps + first - start, finish(formula, total, size))
            doubtful &= (1u << min(stop - first, DOUBLE_LANES)) - 1
            while doubtful:
                lane = lowest_bit(doubtful)
                doubtful &= doubtful - 1
                work.overlaps[first - start + lane] = self.merge(work, first + lane)
            first += DOUBLE_LANES
        collector.offer_run(work.query, start, work.overlaps, stop - start)

    def scan(self, queries, Py_ssize_t start, Py_ssize_t stop, Collector collector not None):
        """Offer the collector what it may want of rows `start` to `stop`."""
        cdef Sparse Q = view_sparse(queries)
        if Q.n_features != self.X.n_features:
            raise ValueError("The queries do not fit the lists.")
        collector.expect(Q.n_rows, start, stop, self.X.n_rows)

        cdef Scratch scratch = Scratch()
        cdef Py_ssize_t longest = longest_row(&Q), query, first, last
        cdef Workspace work
        work.point, work.row = take_sparse_row(scratch, longest), take_sparse_row(scratch, self.longest)
        work.cursors = <Cursor*>scratch.take(longest * sizeof(Cursor))
        work.overlaps = <double*>scratch.take((min(stop - start, STRIPE_ROWS) + DOUBLE_LANES) * sizeof(double))
        work.leasts = <double*>scratch.take(3 * STRIPE_ROWS // RUN_VECTORS * sizeof(double))
        work.merged = <double*>scratch.take(3 * (longest + self.longest) * sizeof(double))
        with nogil:
            for query in range(Q.n_rows):
                work.query, first = query, start
                read_sparse_row(&Q, query, &work.point)
                self.begin(&work, start)
                while first < stop:
                    last = min(first + STRIPE_ROWS, stop)
                    if self.list_values.is_double:
                        self.walk(&work, <const double*>self.list_values.data, first, last)
                    else:
                        self.walk(&work, <const float*>self.list_values.data, first, last)
                    if collector.wants_all:
                        self.tabulate(&work, first, last, collector)
                    else:
                        self.select_rows(&work, first, last, collector)
                    first = last
