"""What the dense assignment kernels share: distance bounds, and the tests that decide a row's label.

Each row keeps an upper bound on its distance to its own centre, and lower bounds on its distances to the others. When
centres move, the triangle inequality loosens both. A row whose upper bound stays below its lower bounds keeps its
label. The others are *active*: they are scored as |c|^2 / 2 - q.c for a row q and a centre c. Half the squared norm of
either is its *bias*. Values are in 16 bits (see quantized.pxd) where a fit keeps rounded rows, and then in float32.

Two tests can prove that the best score belongs to the nearest centre:

1. The screen's bracket (see ../distances/shortlist.pxd) turns scores into bounds on distances, which may not overlap.
2. With e the relative error of a float32 sum and c the longest centre, any score errs by less than
   e (|c|^2 / 2 + |q| |c|), so a margin of twice that over the second best decides. This is far sharper where the
   centres lie closer together than the rows, as they do in many dimensions.

A row that passes neither is measured in float64. At a tie it is labelled UNDECIDED, and the caller searches exactly.
"""

from libc.math cimport sqrt

from ..common.simd cimport vf, vif_less, vmax, vmin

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


cdef struct Bracket:
    # A score plus its row's bias is half a squared distance, to within `min_slack + slack_per_bias * bias`. The factors
    # turn that into bounds on the square, and the gaps widen the bounds on its root.
    double slack_per_bias
    double min_slack
    double lower_factor
    double upper_factor
    double lower_gap
    double upper_gap
    Margin margin
