"""The 16-bit screen, whose products take half the instructions and half the memory of float32 ones.

A row's float32 words are multiplied by a *scale* and rounded to int16 values. That moves it by its *residual*, so by
the triangle inequality a distance is within both residuals of the distance between the rounded points. Their score is
exact in an int32 if both lie within MAX_NORM of the origin. A row that does not is left to the float32 screen. A centre
that does not is *clipped* to that norm, which brings it no further from any row, so only its lower bounds hold.

Where the centres are shorter than the rows, they are rounded on a finer grid, and the scores are scaled back. With
residuals r and s, and c the longest centre, a score then errs by at most r |c| + s (|q| + r + |c| + s). A margin of
twice that over the second best decides, as in bounds.pxd.

With n words, word i holds features i and n + i. A rounded row is stored as its float32 bias and then its words.
"""

from libc.math cimport sqrt
from libc.stdint cimport int32_t
from libc.string cimport memcpy

from ..common.simd cimport (
    FLOAT_LANES, vdot_pairs, vf, vload, vmuladd, vpack_pairs, vround, vsplat, vstore, vsum_floats,
)

cdef enum:
    MAX_NORM = 32_000  # rounding 100,000 features adds under 160, so values fit an int16 and scores an int32
    SCORE_SLACK = 768  # covers a centre's whole bias, and six float32 roundings of numbers below 2^31


cdef struct Rounding:  # sums over the features, in each lane
    vf squares  # of the rounded values, as int32
    vf errors  # squared


cdef struct Rounded:
    int32_t square
    double residual


cdef inline Py_ssize_t count_words(Py_ssize_t n_features) noexcept nogil:
    return (n_features + 1) // 2


cdef inline float max_bias(float scale) noexcept nogil:
    """Return a bias below which a scaled row is within MAX_NORM. A float32 bias errs by under 1 %."""
    return 0.99 * (MAX_NORM / scale) * (MAX_NORM / scale) / 2


cdef inline vf round_pair(vf low, vf high, Rounding* sums) noexcept nogil:
    """Return two vectors of scaled values as one of words."""
    cdef vf word = vpack_pairs(vround(low), vround(high))
    low = low - vround(low)
    high = high - vround(high)
    sums.squares = vdot_pairs(sums.squares, word, word)
    sums.errors = sums.errors + vmuladd(low, low, high * high)
    return word


cdef inline double residual_for(float squared_errors) noexcept nogil:
    """Bound a residual. Encoding and scaling each moved the row by up to 2^-24 MAX_NORM, and so may clipping."""
    return 1.01 * sqrt(squared_errors) + 0.02


cdef inline Rounded round_row(float* values, Py_ssize_t n_features, float scale, float* words) noexcept nogil:
    """Round a row that is within MAX_NORM. Both arrays need room for FLOAT_LANES more, and `values` is overwritten."""
    cdef Py_ssize_t n_words = count_words(n_features), n_whole = n_words - n_words % FLOAT_LANES, at = 0, lane
    cdef float rest[FLOAT_LANES]
    cdef int32_t squares[FLOAT_LANES]
    cdef int32_t square = 0
    cdef vf factor = vsplat(scale), zero = vsplat(<float>0)
    cdef Rounding sums
    sums.squares = zero
    sums.errors = zero
    vstore(values + n_features, zero)
    while at < n_whole:
        vstore(words + at, round_pair(vload(values + at) * factor, vload(values + n_words + at) * factor, &sums))
        at += FLOAT_LANES
    if at < n_words:
        for lane in range(FLOAT_LANES):
            rest[lane] = values[at + lane] if at + lane < n_words else 0
        vstore(words + at, round_pair(vload(&rest[0]) * factor, vload(values + n_words + at) * factor, &sums))
    memcpy(squares, &sums.squares, sizeof(squares))
    for lane in range(FLOAT_LANES):
        square += squares[lane]
    return Rounded(square, residual_for(vsum_floats(sums.errors)))
