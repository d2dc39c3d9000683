# build: simd
"""Assigns sparse rows to the nearest dense centre, in time proportional to their non-zeros.

Centre j scores `biases[j] - factors[j] * x.c`, where its bias is half its squared norm. With m features, a score and
the exact formula together err by less than (m + 8) 2^-50 (|x|^2 + |c|^2) / 2.

Reading many centres is the bottleneck, so a first round reads them as bfloat16, with 8 significant bits, and sums a
row's n products in float32. That adds an error below (2^-8 + (n + 8) 2^-22) |x| |c|, and n 2^-133 (1 + |x| + |c|) by
underflow. The few centres that it cannot rule out are scored again in float64.

Dominant features would swamp both bounds, so they are left out of x and c. Half of their squared differences is added
to the bias instead, where it errs by as little, relative to itself.
"""

cimport cython
from libc.math cimport INFINITY, NAN, sqrt
from libc.stdint cimport int32_t, int64_t, uint16_t, uint32_t
from libc.string cimport memcpy, memset

from ..common.scratch cimport Scratch
from ..common.simd cimport FLOAT_LANES, prefetch, veven_halves, vf, vload, vmuladd, vodd_halves, vsplat, vstore
from ..common.source cimport Source, row_start, take_zeros, view_source
from ..common.sparse cimport SparseRow, longest_row, read_sparse_row, take_sparse_row, value_at
from ..distances.norms cimport normalize, sum_of_squares
from ..distances.metric cimport is_safe_square
from ..linear.sparse_products cimport multiply_sparse_row
from .dominant cimport check_dominant, take_dominant

cdef enum:
    UNROLL = 8  # non-zeros that share one pass over the sums
    WIDTH = 2 * FLOAT_LANES  # bfloat16 centres in a vector; a feature's last vector reads on into the next feature
    PREFETCH_LINES = 5
    SQUARED_FEATURES = 16  # that are squared as one run of values, which fills vectors even for two centres
    MAX_APPROXIMATE_NNZ = 1 << 20  # keeps float32's error linear in n
    UNDECIDED = -1

PADDING = WIDTH


cdef union Bits:
    float value
    uint32_t integer


def add_squares(const double[:, ::1] by_feature, double[::1] squares):
    """Add the squares of some features of the centres to each centre's entry."""
    cdef Py_ssize_t k = squares.shape[0], size = by_feature.shape[0] * k, width = SQUARED_FEATURES * k, start = 0, i
    if by_feature.shape[1] != k:
        raise ValueError("The centres' arrays do not fit each other.")
    cdef Scratch scratch = Scratch()
    cdef double* sums = take_zeros(scratch, width)
    cdef const double* values = &by_feature[0, 0]
    with nogil:
        while start < size:
            for i in range(min(width, size - start)):
                sums[i] += values[start + i] * values[start + i]
            start += width
        for i in range(width):
            squares[i % k] += sums[i]


def to_bfloat16(const double[:, ::1] values, uint16_t[:, ::1] out):
    cdef Py_ssize_t i
    cdef Bits bits
    if values.shape[0] != out.shape[0] or values.shape[1] != out.shape[1]:
        raise ValueError("The centres' arrays do not fit each other.")
    with nogil:
        for i in range(out.shape[0] * out.shape[1]):
            bits.value = <float>(&values[0, 0])[i]
            (&out[0, 0])[i] = (bits.integer + 0x8000) >> 16


cdef inline void approximate_dots(const SparseRow* row, const uint16_t* rounded, Py_ssize_t k,
                                  float* sums) noexcept nogil:
    """Compute the row's dot product with every centre. Each WIDTH of `sums` has the even centres, then the odd ones."""
    cdef Py_ssize_t n_vectors = (k + WIDTH - 1) // WIDTH, step, at, i, v
    cdef const uint16_t* columns[UNROLL]
    cdef const uint16_t* upcoming
    cdef vf values[UNROLL]
    cdef vf pairs, even, odd
    memset(sums, 0, n_vectors * WIDTH * sizeof(float))
    for step in range((row.count + UNROLL - 1) // UNROLL):
        for i in range(UNROLL):
            at = step * UNROLL + i
            upcoming = rounded + row.features[min(at + 2 * UNROLL, row.count - 1)] * k
            for v in range(PREFETCH_LINES):
                prefetch(upcoming + min(32 * v, k - 1))
            values[i] = vsplat(<float>row.values[min(at, row.count)])
            columns[i] = rounded + row.features[min(at, row.count - 1)] * k
        for v in range(n_vectors):
            even = vload(sums + v * WIDTH)
            odd = vload(sums + v * WIDTH + FLOAT_LANES)
            for i in range(UNROLL):
                memcpy(&pairs, columns[i] + v * WIDTH, sizeof(vf))
                even = vmuladd(values[i], veven_halves(pairs), even)
                odd = vmuladd(values[i], vodd_halves(pairs), odd)
            vstore(sums + v * WIDTH, even)
            vstore(sums + v * WIDTH + FLOAT_LANES, odd)


cdef inline double stored_squares(const Source* X, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
    cdef double total = 0
    cdef Py_ssize_t at
    if X.sparse.is_double:
        return sum_of_squares(<const double*>X.sparse.values + start, stop - start)
    for at in range(start, stop):
        total += value_at(&X.sparse, at) ** 2
    return total


cdef inline double float64_dot(const SparseRow* row, const double* centre, Py_ssize_t step) noexcept nogil:
    cdef double total = 0
    cdef Py_ssize_t i
    for i in range(row.count):
        total += row.values[i] * centre[row.features[i] * step]
    return total


@cython.final
cdef class SparseAssigner:
    """The centres of one iteration, against which blocks of rows are assigned.

    `centres` and its bfloat16 copy `rounded` are indexed by feature and then by centre. `rounded` is flat, and ends
    with PADDING extra values. Without it, all scores are in float64, and no feature may be dominant. The rows may have
    been cut down to some features, out of the `n_features` that the biases and the exact formula sum.
    """

    cdef const double[:, ::1] centres
    cdef const uint16_t[::1] rounded
    cdef const double[::1] biases
    cdef const double[::1] factors
    cdef const double[::1] norms
    cdef const int64_t[::1] dominant
    cdef double error
    cdef bint spherical

    def __init__(self, centres, rounded, biases, factors, dominant, Py_ssize_t n_features, bint spherical):
        self.centres, self.rounded, self.spherical = centres, rounded, spherical
        self.biases, self.factors, self.norms = biases, factors, (2 * biases) ** 0.5
        self.dominant, self.error = dominant, (n_features + 8) / <double>(1LL << 50)
        check_dominant(self.dominant, centres.shape[0])
        is_misfit = len(dominant) if rounded is None else len(rounded) != centres.size + WIDTH
        if is_misfit or not 0 < centres.shape[1] == len(biases) == len(factors):
            raise ValueError("The centres' arrays do not fit each other.")

    cdef const double* biases_for(self, SparseRow* row, double* values, double* biases) noexcept nogil:
        """Take the dominant features out of a row, and return the centres' biases with those features' terms."""
        cdef Py_ssize_t k = self.biases.shape[0], i, j
        cdef const double* column
        if self.dominant.shape[0] == 0:
            return &self.biases[0]
        take_dominant(row, &self.dominant[0], self.dominant.shape[0], values)
        memcpy(biases, &self.biases[0], k * sizeof(double))
        for i in range(self.dominant.shape[0]):
            column = &self.centres[self.dominant[i], 0]
            for j in range(k):
                biases[j] += (values[i] - column[j]) * (values[i] - column[j]) / 2
        return biases

    cdef Py_ssize_t prune(self, double* scores, const double* biases, double square, double dot_error) noexcept nogil:
        """Set to infinity the scores that cannot be the lowest. Return the only centre left, or else UNDECIDED."""
        cdef Py_ssize_t k = self.biases.shape[0], j, best = 0, n_candidates = 0
        cdef double limit = INFINITY, error = self.error
        cdef double per_norm = dot_error * sqrt(square), underflow = dot_error * 1e-30 * (1 + square) + 1e-270
        for j in range(k):
            if scores[j] < limit:
                best, limit = j, scores[j]
        limit += error * (biases[best] + square) + per_norm * self.norms[best] + underflow
        for j in range(k):
            if scores[j] - error * biases[j] - per_norm * self.norms[j] > limit:  # false for NaN, which is kept
                scores[j] = INFINITY
            else:
                n_candidates += 1
        return best if n_candidates == 1 else UNDECIDED

    def assign(self, rows, Py_ssize_t first, int32_t[::1] labels):
        """Label the rows from `first` on. Return how many are UNDECIDED, where rounding leaves several centres."""
        cdef Source X = view_source(rows)
        if X.is_dense or self.centres.shape[0] != X.n_features or not 0 <= first <= X.n_rows - labels.shape[0]:
            raise ValueError("The centres do not fit the rows.")
        if self.rounded is None:
            self.assign_directly(&X, first, labels)
        else:
            self.assign_by_bfloat16(&X, first, labels)
        cdef Py_ssize_t position, n_undecided = 0
        for position in range(labels.shape[0]):
            n_undecided += labels[position] == UNDECIDED
        return n_undecided

    cdef int assign_directly(self, const Source* X, Py_ssize_t first, int32_t[::1] labels) except -1:
        cdef Py_ssize_t k = self.biases.shape[0], position, j
        cdef Scratch scratch = Scratch()
        cdef double* scores = <double*>scratch.take(k * sizeof(double))
        cdef double square, unit
        with nogil:
            for position in range(labels.shape[0]):
                multiply_sparse_row(X, first + position, &self.centres[0, 0], k, 1, k, scores)
                square, unit = stored_squares(X, row_start(X, first + position), row_start(X, first + position + 1)), 1
                if self.spherical:
                    square, unit = 1, 1 / sqrt(square) if is_safe_square(square) else NAN
                for j in range(k):
                    scores[j] = self.biases[j] - self.factors[j] * (unit * scores[j])
                labels[position] = self.prune(scores, &self.biases[0], square, 0)
        return 0

    cdef int assign_by_bfloat16(self, const Source* X, Py_ssize_t first, int32_t[::1] labels) except -1:
        cdef Py_ssize_t k = self.biases.shape[0], position, j
        cdef Scratch scratch = Scratch()
        cdef SparseRow row = take_sparse_row(scratch, longest_row(&X.sparse))
        cdef float* sums = <float*>scratch.take((k + WIDTH) * sizeof(float))
        cdef double* scores = <double*>scratch.take(k * sizeof(double))
        cdef double* bias_memory = <double*>scratch.take((k + self.dominant.shape[0]) * sizeof(double))
        cdef const double* biases
        cdef double square, dot_error, total
        with nogil:
            for position in range(labels.shape[0]):
                read_sparse_row(&X.sparse, first + position, &row)
                if self.spherical:
                    normalize(row.values, row.count)
                biases = self.biases_for(&row, bias_memory + k, bias_memory)
                square = sum_of_squares(row.values, row.count)
                dot_error = 1.0 / 256 + (row.count + 8.0) / (1 << 22) if row.count < MAX_APPROXIMATE_NNZ else INFINITY
                approximate_dots(&row, &self.rounded[0], k, sums)
                for j in range(k):
                    total = sums[j // WIDTH * WIDTH + j % 2 * FLOAT_LANES + j % WIDTH // 2]
                    scores[j] = biases[j] - self.factors[j] * total + (total - total)  # NaN after an overflow
                labels[position] = self.prune(scores, biases, square, dot_error)
                if labels[position] == UNDECIDED:
                    for j in range(k):
                        if scores[j] != INFINITY:
                            scores[j] = biases[j] - self.factors[j] * float64_dot(&row, &self.centres[0, j], k)
                    labels[position] = self.prune(scores, biases, square, 0)
        return 0
