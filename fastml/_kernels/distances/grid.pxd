"""Scalar quantisation: rows rounded to a grid with one byte per feature, and the tiles that score them as integers.

For sums and maxima of absolute differences, a row's code is just its levels on the grid. For dot products, the code is
cut into runs of levels, each preceded by a word of biases. A row's levels u are stored as they are, and a query's
levels v as H - v, where H is the instruction set's DOT_MIRROR. Then, over any set of features,

    |u - v|^2 / 2 = (|u|^2 / 2 - H sum(u)) + u.(H - v) + |v|^2 / 2

The first and last terms are the row's and the query's bias. Each sum in a lane starts from the two biases, and so ends
as half the squared distance over its own features. A sum that wraps around in 16 bits comes out too small, never too
large, so it can let a row through but cannot rule one out.
"""

from libc.math cimport ceil, floor, sqrt
from libc.stdint cimport int32_t, uint8_t, uint16_t
from libc.string cimport memcpy

from .metric cimport ByteAbsolute, ByteLargest, ByteProduct
from ..common.simd cimport (
    DOT_MIRROR, DOUBLE_LANES, DOUBLE_PANEL, FLOAT_LANES, FLOAT_PANEL, LANE_SUMS, TILE_SIZE, TILE_VECTORS, vabs,
    vadd_sums, vadd_whole, vd, vf, vfill, vinterleave, vjoin_sums, vlane, vlargest_byte, vload, vmax, vmin, vmuladd,
    vsplat, vstore, vsum,
)
from .tile cimport tile

cdef enum:
    SHORT_RUN = 16  # in words: 32 features to a sum, which wraps only if differences average half the grid
    UNLIMITED_RUN = 1 << 20  # 32-bit sums cannot wrap, so one run holds all features
    SUM_BIAS = 1 << 15  # shifts an unsigned 16-bit sum into the range of int16


cdef struct Residual:  # the rounding error of a row, after clipping to the grid's box
    double squares  # its squared Euclidean norm
    double total  # its 1-norm


cdef inline Py_ssize_t run_words() noexcept nogil:
    return UNLIMITED_RUN if LANE_SUMS == 1 else SHORT_RUN


cdef inline Py_ssize_t count_runs(Py_ssize_t n_features) noexcept nogil:
    return (n_features + 4 * run_words() - 1) // (4 * run_words())


cdef inline Residual round_to_grid(double* z, Py_ssize_t count, int n_levels) noexcept nogil:
    """Clip z to the grid and round it to levels, in place. z must be padded with zeros to a whole vector."""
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
    """Store `first + step * level` as one byte for each level."""
    cdef Py_ssize_t i
    for i in range(4 * n_words):
        (<uint8_t*>words)[i] = first + step * <int>levels[i]


cdef inline double write_runs(const double* levels, Py_ssize_t n_features, bint is_query, float* words) noexcept nogil:
    """Store a dot-product code.

    Return what a query adds to its scores to bound half the squared distance from below.
    """
    cdef Py_ssize_t left = (n_features + 3) // 4, n_words, i
    cdef vd level, terms, half = vsplat(0.5), offset = vsplat(0.0 if is_query else -<double>DOT_MIRROR)
    cdef double biases[2]
    cdef double rounded, shift = 0
    cdef uint16_t short_biases[2]
    cdef int32_t long_bias
    while left:
        n_words, terms = min(left, run_words()), vsplat(0.0)
        for i in range((4 * n_words + DOUBLE_LANES - 1) // DOUBLE_LANES):
            level = vload(levels + i * DOUBLE_LANES)
            terms = vmuladd(level, vmuladd(level, half, offset), terms)
        biases[0] = biases[1] = 0
        for i in range(DOUBLE_LANES):
            biases[i // 2 % LANE_SUMS] += vlane(terms, i)
        for i in range(LANE_SUMS):
            # The two biases are rounded in opposite directions, since a sum of -1 would wrap to a large value.
            rounded = ceil(biases[i]) if is_query else floor(biases[i])
            shift += biases[i] - rounded + (0 if LANE_SUMS == 1 else SUM_BIAS)
            long_bias = <int32_t>rounded
            short_biases[i] = <uint16_t>(long_bias - SUM_BIAS * is_query)
        memcpy(words, <void*>&long_bias if LANE_SUMS == 1 else <void*>short_biases, sizeof(float))
        write_levels(levels, n_words, DOT_MIRROR * is_query, 1 - 2 * is_query, words + 1)
        levels, words, left = levels + 4 * n_words, words + n_words + 1, left - n_words
    return shift


cdef inline void add_run(vf* totals, bint is_first, const float* queries, Py_ssize_t stride, Py_ssize_t height,
                         const float* panel, Py_ssize_t n_words) noexcept nogil:
    """Add one run's sums to the totals, or start the totals from them if the run `is_first`."""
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
    """Score a tile by half the squared distance between grid points."""
    cdef Py_ssize_t at = min(n_words, run_words() + 1)
    add_run(totals, True, queries, n_words, height, panel, at - 1)
    while LANE_SUMS > 1 and at < n_words:
        add_run(totals, False, queries + at, n_words, height, panel + at * FLOAT_PANEL,
                min(n_words - at - 1, run_words()))
        at += run_words() + 1


cdef inline void gap_sum_tile(vf* totals, const float* queries, Py_ssize_t height, const float* panel,
                              Py_ssize_t n_words) noexcept nogil:
    """Score a tile by Manhattan distance. A sum takes a 64-bit lane, so a panel has its even rows and then its odd."""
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
    """Score a tile by the Chebyshev distance between grid points."""
    cdef Py_ssize_t i
    for i in range(height * TILE_VECTORS):
        totals[i] = vsplat(<float>0)
    tile(<ByteLargest*>NULL, NULL, totals, queries, n_words, height, panel, n_words, NULL)
    for i in range(height * TILE_VECTORS):
        totals[i] = vlargest_byte(totals[i])
