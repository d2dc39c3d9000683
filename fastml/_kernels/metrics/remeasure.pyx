"""A collector that lets an index over embedded rows search under another metric. See _distances/embeddings.py."""

cimport cython
from libc.math cimport INFINITY, atanh, cos, fabs, isnan, sqrt
from libc.stdint cimport int64_t

from ..common.dense cimport Dense, read_row, view_dense
from ..common.scratch cimport Scratch
from ..distances.collect cimport Collector, offer
from .dense_metric cimport BRAYCURTIS, CANBERRA, HAVERSINE, MAHALANOBIS, DenseFormula, DenseMetric
from .haversine cimport haversine_of_gaps, max_chord


# These three repeat the arithmetic of formulas.pyx for one pair, and give the same bits.

cdef inline double braycurtis(const double* a, const double* b, Py_ssize_t n_features) noexcept nogil:
    cdef double gaps = 0, sums = 0
    cdef Py_ssize_t i
    for i in range(n_features):
        gaps += fabs(a[i] - b[i])
        sums += fabs(a[i] + b[i])
    return gaps / sums if gaps > 0 else gaps


cdef inline double canberra(const double* a, const double* b, Py_ssize_t n_features) noexcept nogil:
    cdef double total = 0
    cdef Py_ssize_t i
    for i in range(n_features):
        if a[i] != b[i]:
            total += fabs(a[i] - b[i]) / (fabs(a[i]) + fabs(b[i]))
    return total


cdef inline double mahalanobis(const DenseFormula* formula, const double* a, double* b) noexcept nogil:
    """Return the distance, and overwrite b."""
    cdef double line, total = 0
    cdef Py_ssize_t i, j
    for j in range(formula.n_features):
        b[j] = a[j] - b[j]
    for i in range(formula.n_features):
        line = 0
        for j in range(formula.n_features):
            line += formula.inverse_covariance[i * formula.n_features + j] * b[j]
        total += line * b[i]
    return sqrt(total)


@cython.final
cdef class Remeasuring(Collector):
    """Takes distances between embedded rows, and offers `target` the exact distance of each pair that may be near.

    Its bounds are the target's, translated to the embedding and widened by each query's slack. Its k is 0, because
    the k nearest rows in the embedding need not be the k nearest.
    """

    cdef Collector target
    cdef DenseMetric metric
    cdef object rows, memory
    cdef Dense X
    cdef const double[::1] slacks
    cdef double* queries
    cdef double* factors  # of each query: the cosine of its latitude, or for BRAYCURTIS its 1-norm
    cdef double* values  # of the row that is being measured
    cdef readonly bint loses_bound  # whether some query's finite radius says nothing about the embedding
    cdef readonly Py_ssize_t n_measured
    cdef readonly Py_ssize_t nan_row  # a row at a distance of NaN, or -1

    def __init__(self, DenseMetric metric not None, queries, const double[::1] slacks, rows, Collector target not None):
        cdef Dense Q = view_dense(queries)
        cdef Py_ssize_t query, feature, n_features = metric.formula.n_features
        cdef Scratch scratch = Scratch()
        cdef double* point
        self.X = view_dense(rows)
        if metric.formula.kind not in (BRAYCURTIS, CANBERRA, HAVERSINE, MAHALANOBIS):
            raise ValueError("The metric has no embedding.")
        if not Q.n_features == self.X.n_features == n_features or not Q.n_rows == slacks.shape[0] == target.n_queries:
            raise ValueError("The rows do not fit the metric and the collector.")
        Collector.__init__(self, Q.n_rows, INFINITY)
        self.target, self.metric, self.rows, self.slacks, self.memory = target, metric, rows, slacks, scratch
        self.queries = <double*>scratch.take(Q.n_rows * n_features * sizeof(double))
        self.factors = <double*>scratch.take(Q.n_rows * sizeof(double))
        self.values = <double*>scratch.take(n_features * sizeof(double))
        self.nan_row = -1
        with nogil:
            for query in range(Q.n_rows):
                point = self.queries + query * n_features
                read_row(&Q, query, point, 1)
                self.factors[query] = cos(point[0]) if metric.formula.kind == HAVERSINE else 0
                if metric.formula.kind == BRAYCURTIS:
                    for feature in range(n_features):
                        self.factors[query] += fabs(point[feature])
                self.bounds[query] = self.embedded_bound(query)
                self.loses_bound |= target.bounds[query] < self.bounds[query] == INFINITY

    cdef int check_range(self, Py_ssize_t n_queries, Py_ssize_t start, Py_ssize_t stop, Py_ssize_t n_rows) except -1:
        return self.target.check_range(n_queries, start, stop, min(n_rows, self.X.n_rows))

    cdef inline double embedded_bound(self, Py_ssize_t query) noexcept nogil:
        """Return the largest distance in the embedding of any row that the target may accept."""
        cdef double bound = self.target.bounds[query], slack = self.slacks[query]
        cdef double margin = 1 + 1.0 / (1 << 20)  # covers the rounding of a sum of 2^30 terms
        if bound < 0:
            return -1
        if self.metric.formula.kind == HAVERSINE:
            return max_chord(bound, slack)
        if self.metric.formula.kind == MAHALANOBIS:
            # A Euclidean distance errs by under (m + 4) u. The margin must be tight, since all of a distant query's
            # distances share their leading digits.
            return (bound + slack) * (1 + (self.X.n_features + 8.0) / (1LL << 50)) + 1e-300
        bound = bound * margin + 1e-300
        if bound >= 1:
            return INFINITY
        if self.metric.formula.kind == CANBERRA:
            return 2 * atanh(bound) * margin + slack
        return 2 * bound / (1 - bound) * self.factors[query] * margin + slack

    cdef void keep(self, Py_ssize_t query, int64_t row, double embedded_distance) noexcept nogil:
        cdef const DenseFormula* formula = &self.metric.formula
        cdef const double* a = self.queries + query * formula.n_features
        cdef double* b = self.values
        cdef double distance, bound = self.target.bounds[query]
        if not 0 <= row < self.X.n_rows:
            return
        read_row(&self.X, row, b, 1)
        if formula.kind == HAVERSINE:
            distance = haversine_of_gaps[double](a[0] - b[0], a[1] - b[1], self.factors[query] * cos(b[0]))
        elif formula.kind == MAHALANOBIS:
            distance = mahalanobis(formula, a, b)
        elif formula.kind == CANBERRA:
            distance = canberra(a, b, formula.n_features)
        else:
            distance = braycurtis(a, b, formula.n_features)
        self.n_measured += 1
        if isnan(distance):
            self.nan_row = row
        elif offer(self.target, query, row, distance) and self.target.bounds[query] != bound:
            self.bounds[query] = self.embedded_bound(query)
