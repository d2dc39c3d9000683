"""What the dense assignment kernels share: distance bounds, and the tests that decide a row's label.

Each row keeps an upper bound on its distance to its own centre, and lower bounds on its distances to the others. When
centres move, the triangle inequality loosens both. A row whose upper bound stays below its lower bounds keeps its
label. The others are *active*: they are scored in float32, as |c|^2 / 2 - q.c for a row q and a centre c. Half the
squared norm of either is its *bias*.

Two tests can prove that the best score belongs to the nearest centre:

1. The screen's bracket (see ../distances/shortlist.pxd) turns scores into bounds on distances, which may not overlap.
2. With e the relative error of a sum and c the longest centre, any score errs by less than e (|c|^2 / 2 + |q| |c|), so
   a margin of twice that over the second best decides. This is far sharper where the centres lie closer together than
   the rows, as they do in many dimensions.

A row that passes neither is labelled UNDECIDED, and the caller searches for its centre exactly.
"""

from libc.math cimport sqrt

from ..common.dense cimport Dense
from ..common.scratch cimport Scratch
from ..common.simd cimport vf, vif_less, vmax, vmin
from ..distances.quantize cimport Code, Encoder, encode_for_dot, encode_for_dot32

cdef extern from *:
    const float ROUND_UP "(1 + 0x1p-21f)"  # covers the rounding of a bound's few float32 operations
    const float ROUND_DOWN "(1 - 0x1p-21f)"

cdef enum:
    UNDECIDED = -1


cdef struct TopTwo:  # in each lane, the two lowest scores so far and the index of the lowest
    vf best
    vf second
    vf index


cdef inline void update_top_two(TopTwo* top, vf score, vf index) noexcept nogil:
    top.index = vif_less(score, top.best, index, top.index)
    top.second = vmin(top.second, vmax(top.best, score))
    top.best = vmin(top.best, score)


cdef struct Margin:  # constant + per_root_bias * sqrt(bias) + per_bias * bias, for a row's bias
    float constant
    float per_root_bias
    float per_bias


cdef inline Margin decisive_margin(double e, double max_bias, double min_slack) noexcept nogil:
    """Return the margin of the second test. Its `per_bias` term covers the rounding of the exact formula itself."""
    cdef Margin margin
    margin.constant, margin.per_root_bias = 2.1 * (e * max_bias + min_slack), 4.2 * e * sqrt(max_bias)
    margin.per_bias = 1e-6 * e
    return margin


cdef struct RowEncoder:  # rows are encoded again in every iteration, so the common cases bypass the Encoder's methods
    Dense X
    double* z  # scratch space for one row
    const float* centre  # NULL unless the rows are encoded in float32 arithmetic
    float factor
    bint is_direct_double  # whether the rows are float64, and are read in place


cdef inline RowEncoder row_encoder(Encoder encoder, Dense X, Scratch scratch) except *:
    if X.n_features != encoder.n_words:
        raise ValueError("The rows do not fit the centres.")
    cdef RowEncoder rows
    rows.X, rows.z, rows.centre, rows.factor = X, encoder.allocate_row(scratch), NULL, -encoder.float_factor
    rows.is_direct_double = X.is_double and encoder.reads_in_place(&X)
    if encoder.reads_float32_in_place(&X):
        rows.centre = &encoder.float_centre[0]
    return rows


cdef inline Code encode_row(Encoder encoder, const RowEncoder* rows, Py_ssize_t row, float* words) noexcept nogil:
    """Write a row's float32 words, negated so that a dot product gives -q.c, and return its bias and magnitude."""
    cdef const char* values = rows.X.data + row * rows.X.row_stride
    if rows.is_direct_double:
        return encode_for_dot(<const double*>values, rows.X.n_features, &encoder.centre[0], &encoder.factors[0], -1.0,
                              words)
    if rows.centre == NULL:
        return encoder.encode(&rows.X, row, True, rows.z, words)
    return encode_for_dot32(<const float*>values, rows.X.n_features, rows.centre, rows.factor, words)
