cimport cython
from libc.math cimport fabs
from libc.stdint cimport int32_t, int64_t

from ..common.logarithm cimport natural_log
from ..common.scratch cimport Scratch
from .node cimport Node

cpdef enum:
    GRID_BITS = 59  # of a node's total on a new grid, which leaves room for the sums' multiples
    LEAST_GRID_BITS = 51

cpdef enum Criterion:
    GINI
    ENTROPY
    SQUARED_ERROR
    POISSON
    ABSOLUTE_ERROR


cdef struct Mass:
    int64_t weight
    int64_t amount


cdef struct Rows:
    Py_ssize_t n_rows
    Py_ssize_t n_outputs
    Py_ssize_t n_slots
    const int64_t* count_terms  # for entropy, a table of `count_term` up to `last_term`
    size_t last_term
    double term_scale

    # By position, and then by output. Those that a criterion does without are NULL.
    int32_t* originals  # the rows of X
    int32_t* slots  # of the classes
    int64_t* weights
    int64_t* amounts  # weight * (y - a centre)
    int32_t* places  # in the node's order of y

    # For absolute error: by output, and then from the node's start by place.
    Mass* by_place
    Mass* fenwick


cdef struct Summary:
    double weight
    double impurity
    bint is_pure


cdef struct Keyed:
    double key
    int32_t index
    int32_t count


cdef void sort_keyed(Keyed* items, Py_ssize_t count) noexcept nogil


@cython.final
cdef class Targets:
    cdef Rows rows
    cdef readonly Criterion criterion
    cdef readonly bint is_plain
    cdef readonly Py_ssize_t n_values
    cdef readonly Py_ssize_t bin_width
    cdef const double[:, ::1] y
    cdef const double[::1] weights
    cdef double least_weight, total_weight
    cdef Keyed* by_target
    cdef Scratch scratch
    cdef readonly object originals

    cdef void move(self, const Node* parent, const int32_t* destinations, void* spare) noexcept nogil
    cdef Summary summarise(self, Node* node, double* values) noexcept nogil
    cdef void write_weights(self, const Node* node) noexcept nogil
    cdef void write_amounts(self, const Node* node, Py_ssize_t output, double centre) noexcept nogil
    cdef void weigh_classes(self, Node* node, Summary* summary) noexcept nogil
    cdef double decrease(self, const Node* node) noexcept nogil

    cdef double weight_at(self, Py_ssize_t position) noexcept nogil
    cdef double target_at(self, Py_ssize_t position, Py_ssize_t output) noexcept nogil
    cdef void round_weights(self, Node* node, double weight) noexcept nogil
    cdef void summarise_classes(self, Node* node, Summary* summary) noexcept nogil
    cdef void summarise_numbers(self, Node* node, Summary* summary, double* values) noexcept nogil
    cdef double mean(self, const Node* node, Py_ssize_t output, Summary* summary) noexcept nogil
    cdef double median(self, const Node* node, Py_ssize_t output, Summary* summary) noexcept nogil
    cdef double spread(self, const Node* node, Py_ssize_t output, double value, double* loss) noexcept nogil
    cdef bint is_narrow(self, const Node* node, const double* means) noexcept nogil
    cdef void round_targets(self, Node* node, Py_ssize_t output, double value, double weight) noexcept nogil
    cdef void index_places(self, Node* node, Py_ssize_t output) noexcept nogil


cdef inline int64_t count_term(const Rows* rows, int64_t count) noexcept nogil:
    if <size_t>count <= rows.last_term:
        return rows.count_terms[count]
    return <int64_t>(count * natural_log(count) * rows.term_scale)


cdef inline int64_t weight_term(int64_t part, int64_t whole) noexcept nogil:
    """Entropy's term, whole so that a running sum is exact, and over 32 so that it cannot overflow."""
    return <int64_t>(part * natural_log(<double>part / whole) / 32) if part else 0


cdef inline double half_deviance(double seen, double expected, double excess) noexcept nogil:
    """Poisson's seen ln(seen / expected) - excess. The caller knows the excess better than their difference gives it.

    The two terms cancel where it is small. But with z = excess / (seen + expected) the logarithm is
    2 (z + z^3 / 3 + ...), and 2 seen z - excess = excess z. For |z| < 1/16 the terms after z^13 are below rounding.
    """
    if seen <= 0:  # below only by the rounding of a negligible weight
        return expected
    if 16 * fabs(excess) >= seen + expected:
        return seen * natural_log(seen / expected) - excess
    cdef double z = excess / (seen + expected), s = z * z
    cdef double series = (2.0 / 3 + s * (2.0 / 5)) + s * s * ((2.0 / 7 + s * (2.0 / 9))
                                                              + s * s * (2.0 / 11 + s * (2.0 / 13)))
    return z * (excess + seen * s * series)


cdef inline Py_ssize_t halfway(const Mass* fenwick, const Mass* without, Py_ssize_t count, int64_t weight,
                               Mass* passed) noexcept nogil:
    """The first place that reaches half of `weight`, among the rows that are in one Fenwick tree and not in another."""
    cdef Py_ssize_t place = 0, step = 1
    cdef Mass below = Mass(0, 0), part
    cdef int64_t takes
    while 2 * step < count:
        step *= 2
    while step:
        if place + step < count:
            part = fenwick[place + step - 1]
            if without != NULL:
                part.weight -= without[place + step - 1].weight
                part.amount -= without[place + step - 1].amount
            takes = -<int64_t>(2 * (below.weight + part.weight) < weight)
            below.weight += part.weight & takes
            below.amount += part.amount & takes
            place += step & takes
        step //= 2
    passed[0] = below
    return place


cdef inline int64_t absolute_loss(const Mass* by_place, const Mass* fenwick, const Mass* without, Py_ssize_t count,
                                  Mass total) noexcept nogil:
    """The upper half's amount less the lower half's."""
    cdef Mass below
    cdef Py_ssize_t place = halfway(fenwick, without, count, total.weight, &below)
    cdef double excess = <double>(total.weight - 2 * below.weight) / by_place[place].weight  # of the median row
    return total.amount - 2 * below.amount - <int64_t>(excess * by_place[place].amount)
