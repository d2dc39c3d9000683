"""The targets and weights of a growing tree, and the arithmetic that the criteria share. See node.pxd for terms."""

cimport cython
from libc.math cimport fabs, frexp, ldexp, nearbyint
from libc.stdint cimport int32_t, int64_t, uint8_t

from ..common.checkpoint cimport Checkpoint
from ..common.logarithm cimport natural_log
from ..common.scratch cimport Scratch
from .node cimport Node

cpdef enum:
    SCALE_BITS = 59  # a new scale gives a node's total this many bits, which leaves room for small multiples
    MIN_SCALE_BITS = 51  # a node whose total has fewer bits gets a new scale

cpdef enum Criterion:
    GINI
    ENTROPY
    SQUARED_ERROR
    POISSON
    ABSOLUTE_ERROR


cdef struct Sums:
    int64_t weight
    int64_t sum_y


cdef struct RowData:
    Py_ssize_t n_rows
    Py_ssize_t n_outputs
    Py_ssize_t n_slots
    const int64_t* n_log_n_table  # for entropy: `n_log_n` of each count up to `last_tabulated`
    size_t last_tabulated
    double entropy_scale

    # These are indexed by position, and then by output. Those that the criterion does not use are NULL.
    int32_t* row_indices  # the row of X
    int32_t* slots  # the slot of the row's class
    uint8_t* counts  # the weights of a plain criterion
    int64_t* weights  # those of any other, in fixed point
    int64_t* weighted_y  # weight * (y - centre), in fixed point
    int32_t* y_ranks  # the rank of the row's y within its node

    # For absolute error. These are indexed by output, and then by the node's start plus the rank of y.
    Sums* by_y_rank
    Sums* fenwick


cdef struct NodeSummary:
    double weight
    double impurity
    bint is_pure


@cython.final
cdef class Targets:
    cdef RowData rows
    cdef readonly Criterion criterion
    cdef readonly bint is_plain  # whether a plain criterion applies (see criteria.pxd)
    cdef readonly Py_ssize_t n_values  # the number of numeric outputs, or 0 for classes
    cdef readonly Py_ssize_t bin_width  # the 64-bit words in a bin of a histogram
    cdef bint is_unweighted
    cdef const double[:, ::1] y
    cdef const double[::1] weights
    cdef double min_weight_leaf, total_weight
    cdef int32_t[:, ::1] y_ranks
    cdef Scratch scratch
    cdef readonly object row_indices

    cdef bint partition_rows(self, const Node* parent, const int32_t* goes_left, void* buffer) noexcept nogil
    cdef int apply_split(self, const Node* parent, const int32_t* destinations, Py_ssize_t n_left, void* buffer,
                         Checkpoint* checkpoint) except -1 nogil
    cdef int summarise(self, Node* node, NodeSummary* summary, double* values, Checkpoint* checkpoint) except -1 nogil
    cdef void set_min_weight_leaf(self, Node* node, double weight) noexcept nogil
    cdef void write_weights(self, const Node* node) noexcept nogil
    cdef void write_weighted_y(self, const Node* node, Py_ssize_t output, double centre) noexcept nogil
    cdef void summarise_totals(self, Node* node, NodeSummary* summary) noexcept nogil
    cdef double impurity_decrease(self, const Node* node) noexcept nogil

    cdef void split_y_ranks(self, const Node* parent, Py_ssize_t output, const int32_t* destinations, Py_ssize_t n_left,
                            int32_t* by_rank) noexcept nogil
    cdef double weight_at(self, Py_ssize_t position) noexcept nogil
    cdef double target_at(self, Py_ssize_t position, Py_ssize_t output) noexcept nogil
    cdef double sum_weights(self, Node* node) noexcept nogil
    cdef void summarise_classes(self, Node* node, NodeSummary* summary) noexcept nogil
    cdef int summarise_regression(self, Node* node, NodeSummary* summary, double* values,
                                  Checkpoint* checkpoint) except -1 nogil
    cdef double mean(self, const Node* node, Py_ssize_t output, NodeSummary* summary) noexcept nogil
    cdef double median(self, const Node* node, Py_ssize_t output, NodeSummary* summary) noexcept nogil
    cdef double sum_deviations(self, const Node* node, Py_ssize_t output, double value, double* loss) noexcept nogil
    cdef bint is_near_mean(self, const Node* node, const double* means) noexcept nogil
    cdef void quantize_targets(self, Node* node, Py_ssize_t output, double value, double weight) noexcept nogil
    cdef void build_fenwick(self, Node* node, Py_ssize_t output) noexcept nogil


cdef inline double scale_for(double total) noexcept nogil:
    """Return the fixed-point scale for a total. It is a power of two, so integer weights and targets stay exact."""
    cdef int exponent
    frexp(total, &exponent)
    return ldexp(1, min(SCALE_BITS - exponent, 1023))


cdef inline double centre_for(double value, double mean_deviation) noexcept nogil:
    """Return what to subtract from a node's targets before they are put in fixed point.

    It is a round number within the mean deviation of the value, so that integer targets stay exact, and ties too.
    """
    cdef double step = ldexp(1 / scale_for(mean_deviation), SCALE_BITS - 1) if mean_deviation > 1e-280 else 0.0
    return nearbyint(value / step) * step if step > fabs(value) * 1e-15 else value


cdef inline bint is_coarse(double scale, double total) noexcept nogil:
    """Return whether a scale leaves the total too few bits."""
    return scale * total < <double>(<int64_t>1 << MIN_SCALE_BITS)


cdef inline int64_t fixed_weight(const RowData* rows, Py_ssize_t position) noexcept nogil:
    return rows.counts[position] if rows.weights == NULL else rows.weights[position]


cdef inline int64_t n_log_n(const RowData* rows, int64_t count) noexcept nogil:
    """Return count * ln(count) in fixed point."""
    if <size_t>count <= rows.last_tabulated:
        return rows.n_log_n_table[count]
    return <int64_t>(count * natural_log(count) * rows.entropy_scale)


cdef inline int64_t entropy_term(int64_t part, int64_t whole) noexcept nogil:
    """Return part * ln(part / whole) / 32. An integer keeps running sums exact, and the 32 prevents overflow."""
    return <int64_t>(part * natural_log(<double>part / whole) / 32) if part else 0


cdef inline double half_deviance(double observed, double expected, double excess) noexcept nogil:
    """Return half the Poisson deviance, observed * ln(observed / expected) - excess.

    The excess is observed - expected, which the caller knows more precisely than that subtraction gives it. The two
    terms cancel when it is small, so a series is used there. With z = excess / (observed + expected) the logarithm is
    2 (z + z^3 / 3 + ...), and 2 observed z - excess = excess z. For |z| < 1/16 the terms after z^13 are below rounding.
    """
    if observed <= 0:  # negative only when a negligible weight was rounded
        return expected
    if 16 * fabs(excess) >= observed + expected:
        return observed * natural_log(observed / expected) - excess
    cdef double z = excess / (observed + expected), s = z * z
    cdef double series = (2.0 / 3 + s * (2.0 / 5)) + s * s * ((2.0 / 7 + s * (2.0 / 9))
                                                              + s * s * (2.0 / 11 + s * (2.0 / 13)))
    return z * (excess + observed * s * series)


cdef inline Py_ssize_t find_median(const Sums* fenwick, const Sums* excluded, Py_ssize_t count, int64_t weight,
                                   Sums* sums_below) noexcept nogil:
    """Return the first rank of y at which the cumulative weight reaches half of `weight`.

    It counts the rows that are in `fenwick` and not in `excluded`. `sums_below` receives the sums of lower ranks.
    """
    cdef Py_ssize_t y_rank = 0, step = 1
    cdef Sums below = Sums(0, 0), part
    cdef int64_t takes
    while 2 * step < count:
        step *= 2
    while step:
        if y_rank + step < count:
            part = fenwick[y_rank + step - 1]
            if excluded != NULL:
                part.weight -= excluded[y_rank + step - 1].weight
                part.sum_y -= excluded[y_rank + step - 1].sum_y
            takes = -<int64_t>(2 * (below.weight + part.weight) < weight)
            below.weight += part.weight & takes
            below.sum_y += part.sum_y & takes
            y_rank += step & takes
        step //= 2
    sums_below[0] = below
    return y_rank


cdef inline int64_t absolute_loss(const Sums* by_y_rank, const Sums* fenwick, const Sums* excluded, Py_ssize_t count,
                                  Sums total) noexcept nogil:
    """Return the absolute error about the median: the weighted y of the upper half less that of the lower half."""
    cdef Sums below
    cdef Py_ssize_t y_rank = find_median(fenwick, excluded, count, total.weight, &below)
    # The median row straddles the halves. This share of it counts, net, in the lower one.
    cdef double excess = <double>(total.weight - 2 * below.weight) / by_y_rank[y_rank].weight
    return total.sum_y - 2 * below.sum_y - <int64_t>(excess * by_y_rank[y_rank].sum_y)
