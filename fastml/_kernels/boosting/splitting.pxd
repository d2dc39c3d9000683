"""The search for a node's best split. All quantities are in the units of the fixed point.

A side with sums G and H has the value -G / (H + l2), which lowers twice the loss by about G^2 / (H + l2). With
A = H_left + l2 and B = H_right + l2,

    G_left^2 / A + G_right^2 / B = (G^2 + score) / (A + B),  where score = (G_left B - G_right A)^2 / (A B).

G and A + B are the same for all of a node's splits, so the highest score wins. Unlike the sum on the left, it keeps its
digits where the two values are close together and far from zero.

Under monotonic constraints the values are clipped, and the score is -(G_left value_left + G_right value_right).
"""

from libc.stdint cimport int8_t, int32_t, int64_t, uint8_t

from .binning cimport N_CODES, Column
from .histogram cimport Histogram, Sums


cdef struct Criterion:
    double l2
    double unit_hessian  # a hessian of 1
    int64_t min_hessian  # of each side; at least 1
    int64_t min_count
    const int8_t* directions  # -1, 0 or 1 for each feature, or NULL if none is monotonic


cdef struct Parent:
    Sums sums
    double lower  # bounds on the values of the node and its descendants
    double upper


cdef struct Split:
    double score
    int32_t feature  # -1 until a split beats the score
    int32_t last_left_bin
    bint missing_goes_left
    Sums left
    uint8_t left_codes[N_CODES >> 3]  # a bit for each, in a categorical split


cdef inline bint has_code(const Split* split, Py_ssize_t code) noexcept nogil:
    return split.left_codes[code >> 3] >> (code & 7) & 1


cdef inline double value_of(const Parent* node, const Criterion* criterion) noexcept nogil:
    return min(max(-node.sums.gradient / (node.sums.hessian + criterion.l2), node.lower), node.upper)


cdef void improve_split(Split* best, const Parent* parent, const Criterion* criterion, Py_ssize_t feature,
                        const Column* column, Histogram histogram) noexcept nogil
