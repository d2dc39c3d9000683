"""Rows rounded to a grid, a byte for each feature, and the tiles that score them in whole numbers.

For sums and maxima of gaps, a code is just the levels. For dot products, it is runs of levels, each behind a word of
shares. A row's levels u are stored as they are, and a query's v as the signed H - v, with H the middle level. Then,
over any set of features,

    |u - v|^2 / 2 = (|u|^2 / 2 - H sum(u)) + u.(H - v) + |v|^2 / 2

so each of a lane's sums starts from the two shares and ends as a half square of its own. One that wraps around in
16 bits comes out too small, never too large, so it can let a row through but cannot rule one out.
"""

from libc.math cimport ceil, floor, sqrt
from libc.stdint cimport int32_t, uint8_t, uint16_t
from libc.string cimport memcpy

from .metric cimport ByteAbsolute, ByteLargest, ByteProduct
from ..common.simd cimport (
    DOT_LEVELS, DOUBLE_LANES, DOUBLE_PANEL, FLOAT_LANES, FLOAT_PANEL, LANE_SUMS, TILE_SIZE, TILE_VECTORS, vabs,
    vadd_sums, vadd_whole, vd, vf, vfill, vinterleave, vjoin_sums, vlane, vlargest_byte, vload, vmax, vmin, vmuladd,
    vsplat, vstore, vsum,
)
from .tile cimport tile

cdef enum:
    SHORT_RUN = 16  # words; 32 features to a sum, which wraps only where gaps are half the grid on average
    ONLY_RUN = 1 << 20
    SUM_BIAS = 1 << 15  # makes an int16 of an unsigned sum


cdef struct Residual:  # from a row, clipped to the grid's box, to its point of the grid
    double squares
    double total


cdef inline Py_ssize_t run_words() noexcept nogil:
    return ONLY_RUN if LANE_SUMS == 1 else SHORT_RUN


cdef inline Py_ssize_t count_runs(Py_ssize_t n_features) noexcept nogil:
    return (n_features + 4 * run_words() - 1) // (4 * run_words())


cdef inline Residual round_to_grid(double* z, Py_ssize_t count, int n_levels) noexcept nogil:
    """z is padded with zeros."""
    cdef vd value, level, zero = vsplat(0.0), rounder = vsplat(6755399441055744.0)  # 1.5 * 2^52
    cdef vd squares = zero, total = zero
    cdef Py_ssize_t i
    for i in range((count + DOUBLE_LANES - 1) // DOUBLE_LANES):
        value = vmin(vmax(vload(z + i * DOUBLE_LANES), zero), vfill(zero, n_levels - 1))
        level = (value + rounder) - rounder
        squares = vmuladd(value - level, value - level, squares)
        total = total + vabs(value - level)
        vstore(z + i * DOUBLE_LANES, level)
    return Residual(vsum(squares), vsum(total))


cdef inline void write_levels(const double* levels, Py_ssize_t n_words, int first, int step,
                              float* words) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(4 * n_words):
        (<uint8_t*>words)[i] = first + step * <int>levels[i]


cdef inline double write_runs(const double* levels, Py_ssize_t n_features, bint is_query, float* words) noexcept nogil:
    """Returns what a query adds to its scores to bring them to a half square, or to just below."""
    cdef int middle = DOT_LEVELS // 2 - 1
    cdef Py_ssize_t left = (n_features + 3) // 4, n_words, i
    cdef vd level, terms, half = vsplat(0.5), offset = vsplat(0.0 if is_query else -<double>middle)
    cdef double shares[2]
    cdef double whole, shift = 0
    cdef uint16_t short_shares[2]
    cdef int32_t long_share
    while left:
        n_words, terms = min(left, run_words()), vsplat(0.0)
        for i in range((4 * n_words + DOUBLE_LANES - 1) // DOUBLE_LANES):
            level = vload(levels + i * DOUBLE_LANES)
            terms = vmuladd(level, vmuladd(level, half, offset), terms)
        shares[0] = shares[1] = 0
        for i in range(DOUBLE_LANES):
            shares[i // 2 % LANE_SUMS] += vlane(terms, i)
        for i in range(LANE_SUMS):
            # Rounded opposite ways, since a sum of -1 would wrap upwards.
            whole = ceil(shares[i]) if is_query else floor(shares[i])
            shift += shares[i] - whole + (0 if LANE_SUMS == 1 else SUM_BIAS)
            long_share = <int32_t>whole
            short_shares[i] = <uint16_t>(long_share - SUM_BIAS * is_query)
        memcpy(words, <void*>&long_share if LANE_SUMS == 1 else <void*>short_shares, sizeof(float))
        write_levels(levels, n_words, middle * is_query, 1 - 2 * is_query, words + 1)
        levels, words, left = levels + 4 * n_words, words + n_words + 1, left - n_words
    return shift


cdef inline void add_run(vf* totals, bint is_first, const float* queries, Py_ssize_t stride, Py_ssize_t height,
                         const float* panel, Py_ssize_t n_words) noexcept nogil:
    cdef vf sums[TILE_SIZE]
    cdef Py_ssize_t row, v, i
    for row in range(height):
        for v in range(TILE_VECTORS):
            sums[row * TILE_VECTORS + v] = vadd_sums(vload(panel + v * FLOAT_LANES), vsplat(queries[row * stride]))
    tile(<ByteProduct*>NULL, NULL, &sums[0], queries + 1, stride, height, panel + FLOAT_PANEL, n_words, NULL)
    for i in range(height * TILE_VECTORS):
        if is_first:
            totals[i] = vjoin_sums(sums[i])
        else:
            totals[i] = vadd_whole(totals[i], vjoin_sums(sums[i]))


cdef inline void dot_tile(vf* totals, const float* queries, Py_ssize_t height, const float* panel,
                          Py_ssize_t n_words) noexcept nogil:
    cdef Py_ssize_t at = min(n_words, run_words() + 1)
    add_run(totals, True, queries, n_words, height, panel, at - 1)
    while LANE_SUMS > 1 and at < n_words:
        add_run(totals, False, queries + at, n_words, height, panel + at * FLOAT_PANEL,
                min(n_words - at - 1, run_words()))
        at += run_words() + 1


cdef inline void gap_sum_tile(vf* totals, const float* queries, Py_ssize_t height, const float* panel,
                              Py_ssize_t n_words) noexcept nogil:
    """A row needs a lane of 64 bits, so the panel holds its even rows and then its odd ones."""
    cdef vd even[TILE_SIZE]
    cdef vd odd[TILE_SIZE]
    cdef const double* pairs = <const double*>panel
    cdef Py_ssize_t i, n_pairs = n_words // 2
    for i in range(height * TILE_VECTORS):
        even[i] = odd[i] = vsplat(0.0)
    tile(<ByteAbsolute*>NULL, NULL, &even[0], <const double*>queries, n_pairs, height, pairs, n_pairs, NULL)
    pairs += n_pairs * DOUBLE_PANEL
    tile(<ByteAbsolute*>NULL, NULL, &odd[0], <const double*>queries, n_pairs, height, pairs, n_pairs, NULL)
    for i in range(height * TILE_VECTORS):
        totals[i] = vinterleave(even[i], odd[i])


cdef inline void largest_gap_tile(vf* totals, const float* queries, Py_ssize_t height, const float* panel,
                                  Py_ssize_t n_words) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(height * TILE_VECTORS):
        totals[i] = vsplat(<float>0)
    tile(<ByteLargest*>NULL, NULL, totals, queries, n_words, height, panel, n_words, NULL)
    for i in range(height * TILE_VECTORS):
        totals[i] = vlargest_byte(totals[i])
