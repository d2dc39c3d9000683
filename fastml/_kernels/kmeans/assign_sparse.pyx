# build: simd
"""Each sparse row's nearest dense centre, in time that follows the row's non-zeros.

Centre j scores `halves[j] - factors[j] * x.c`, with `halves` half its squared norm. With m features, a score and the
exact formula together err by less than (m + 8) 2^-50 (|x|^2 + |c|^2) / 2.

Reading the centres is the limit, so a first round reads them as 16-bit floats, with 8 significant bits, and sums a
row's n products in float32. That adds under (2^-8 + (n + 8) 2^-22) |x| |c|, and n 2^-133 (1 + |x| + |c|) by underflow.
The few centres that it leaves close are scored again in float64.
"""

cimport cython
from libc.math cimport INFINITY, sqrt
from libc.stdint cimport int32_t, uint16_t, uint32_t
from libc.string cimport memcpy, memset

from ..distances.norms cimport normalize, sum_of_squares
from ..common.scratch cimport Scratch
from ..common.simd cimport FLOAT_LANES, prefetch, veven_halves, vf, vload, vmuladd, vodd_halves, vsplat, vstore
from ..common.sparse cimport Sparse, SparseRow, longest_row, read_sparse_row, take_sparse_row, view_sparse

cdef enum:
    STEP = 8  # non-zeros that share one pass over the sums
    RUN = 2 * FLOAT_LANES  # centres in a vector; the last one reads on into the next feature
    PREFETCH_LINES = 5
    LONGEST_ROUGH_ROW = 1 << 20  # keeps float32's error linear in n
    IN_DOUBT = -1

SPARE_VALUES = RUN


cdef union Bits:
    float value
    uint32_t whole


def narrow(const double[:, ::1] by_feature, uint16_t[:, ::1] out, double[::1] squares):
    """Round some features of the centres to 16 bits, and add their squares to each centre's."""
    cdef Py_ssize_t k = squares.shape[0], feature, j
    cdef Bits bits
    if not (by_feature.shape[1] == out.shape[1] == k and by_feature.shape[0] == out.shape[0]):
        raise ValueError("The centres' arrays do not fit each other.")
    with nogil:
        for feature in range(out.shape[0]):
            for j in range(k):
                bits.value = <float>by_feature[feature, j]
                out[feature, j] = (bits.whole + 0x8000) >> 16
                squares[j] += by_feature[feature, j] * by_feature[feature, j]


cdef inline void sum_roughly(const SparseRow* row, const uint16_t* narrowed, Py_ssize_t k, float* sums) noexcept nogil:
    """Each run of sums holds its even centres and then its odd ones."""
    cdef Py_ssize_t n_runs = (k + RUN - 1) // RUN, step, at, i, run
    cdef const uint16_t* columns[STEP]
    cdef const uint16_t* upcoming
    cdef vf values[STEP]
    cdef vf pairs, even, odd
    memset(sums, 0, n_runs * RUN * sizeof(float))
    for step in range((row.count + STEP - 1) // STEP):
        for i in range(STEP):
            at = step * STEP + i
            upcoming = narrowed + row.features[min(at + 2 * STEP, row.count - 1)] * k
            for run in range(PREFETCH_LINES):
                prefetch(upcoming + min(32 * run, k - 1))
            values[i] = vsplat(<float>row.values[min(at, row.count)])
            columns[i] = narrowed + row.features[min(at, row.count - 1)] * k
        for run in range(n_runs):
            even = vload(sums + run * RUN)
            odd = vload(sums + run * RUN + FLOAT_LANES)
            for i in range(STEP):
                memcpy(&pairs, columns[i] + run * RUN, sizeof(vf))
                even = vmuladd(values[i], veven_halves(pairs), even)
                odd = vmuladd(values[i], vodd_halves(pairs), odd)
            vstore(sums + run * RUN, even)
            vstore(sums + run * RUN + FLOAT_LANES, odd)


cdef inline double sum_closely(const SparseRow* row, const double* centre, Py_ssize_t step) noexcept nogil:
    cdef double total = 0
    cdef Py_ssize_t i
    for i in range(row.count):
        total += row.values[i] * centre[row.features[i] * step]
    return total


@cython.final
cdef class SparseAssigner:
    """Both tables go by feature and then by centre. `narrowed` ends with SPARE_VALUES more."""

    cdef const double[:, ::1] centres
    cdef const uint16_t[::1] narrowed
    cdef const double[::1] halves
    cdef const double[::1] factors
    cdef const double[::1] lengths
    cdef bint spherical

    def __init__(self, centres, narrowed, halves, factors, bint spherical):
        self.centres, self.narrowed, self.spherical = centres, narrowed, spherical
        self.halves, self.factors, self.lengths = halves, factors, (2 * halves) ** 0.5
        if len(narrowed) != centres.size + RUN or not 0 < centres.shape[1] == len(halves) == len(factors):
            raise ValueError("The centres' arrays do not fit each other.")

    cdef Py_ssize_t rule_out(self, double* scores, double square, double roughness) noexcept nogil:
        """Make infinite the scores that are surely not the least. Returns the winner, if only one is left."""
        cdef Py_ssize_t k = self.halves.shape[0], j, best = 0, n_close = 0
        cdef double least = INFINITY, error = (self.centres.shape[0] + 8) / <double>(1LL << 50)
        cdef double per_length = roughness * sqrt(square), underflow = roughness * 1e-30 * (1 + square) + 1e-270
        for j in range(k):
            if scores[j] < least:
                best, least = j, scores[j]
        least += error * (self.halves[best] + square) + per_length * self.lengths[best] + underflow
        for j in range(k):
            if scores[j] - error * self.halves[j] - per_length * self.lengths[j] > least:  # never a NaN
                scores[j] = INFINITY
            else:
                n_close += 1
        return best if n_close == 1 else IN_DOUBT

    def assign(self, rows, int32_t[::1] labels):
        """-1 marks a doubt."""
        cdef Sparse X = view_sparse(rows)
        cdef Py_ssize_t k = self.halves.shape[0], position, j
        if self.centres.shape[0] != X.n_features or labels.shape[0] != X.n_rows:
            raise ValueError("The centres do not fit the rows.")
        cdef Scratch scratch = Scratch()
        cdef SparseRow row = take_sparse_row(scratch, longest_row(&X))
        cdef float* sums = <float*>scratch.take((k + RUN) * sizeof(float))
        cdef double* scores = <double*>scratch.take(k * sizeof(double))
        cdef double square, roughness, total
        with nogil:
            for position in range(X.n_rows):
                read_sparse_row(&X, position, &row)
                if self.spherical:
                    normalize(row.values, row.count)
                square = sum_of_squares(row.values, row.count)
                roughness = 1.0 / 256 + (row.count + 8.0) / (1 << 22) if row.count < LONGEST_ROUGH_ROW else INFINITY
                sum_roughly(&row, &self.narrowed[0], k, sums)
                for j in range(k):
                    total = sums[j // RUN * RUN + j % 2 * FLOAT_LANES + j % RUN // 2]
                    scores[j] = self.halves[j] - self.factors[j] * total + (total - total)  # NaN after an overflow
                labels[position] = self.rule_out(scores, square, roughness)
                if labels[position] == IN_DOUBT:
                    for j in range(k):
                        if scores[j] != INFINITY:
                            scores[j] = self.halves[j] - self.factors[j] * sum_closely(&row, &self.centres[0, j], k)
                    labels[position] = self.rule_out(scores, square, 0)
