"""Bounds on Gini and squared error, which rule out most thresholds of a column before anything is sorted.

Let the sides of a threshold weigh L and R, and W = L + R. A slot's *excess* e is its sum on the left, less L / W of its
total. Gini and squared error both rise with the *separation* Q = sum(e^2) / (L R), summed over the slots:

    Gini's score = sum(total^2) / W + W Q          squared error's score = W^2 Q

A *bucket* is a range of ranks, and bucket 0 is the lowest rank alone. It is one bin of a histogram for classes, and
two for a numeric target: its rows below the node's mean, and then the others.

Some rows of a bucket raise a slot's excess as they move left: those of its class, or those above the mean. Let them add
g in all. However the bucket's rows are ordered, e stays between (e after the bucket) - g and (e before it) + g. L R is
least at one end of the bucket. Together these bound Q at every threshold in the bucket, both ends included.

That bound is infinite at the ends of the column, where L or R is 0. But no row adds more than its weight times some
`reach` to the length of the vector e, so Q is also at most reach^2 min(L / R, R / L).

Each e, here or in an exact score, is off by a few roundings of sums that are below some M. A `slack` of 2^-48 M covers
that, and the factor 1 - 1e-12 on the score covers all relative errors.
"""

from libc.stdint cimport int64_t, uint8_t

from .criteria cimport to_double
from .node cimport Node, tallied_weight
from .targets cimport SCALE_BITS, RowData

cdef enum:
    MAX_BUCKETS = 1024 + 1


cdef struct Buckets:
    Py_ssize_t count
    Py_ssize_t width  # the words in a bin
    Py_ssize_t stride  # the words in a bucket
    const int64_t* sums  # the cumulative histogram: the sums up to the end of a bucket are at `bucket * stride`
    double reach

    # These are at the end of each bucket.
    double left[MAX_BUCKETS]
    double right[MAX_BUCKETS]
    double squares[MAX_BUCKETS]  # sum(e^2)
    double peaks[MAX_BUCKETS]  # a bound on sum(e^2) within the bucket


cdef inline double side_sum(const int64_t* sums, const int64_t* added, Py_ssize_t word, bint is_tally) noexcept nogil:
    return tallied_weight(sums[word] + added[word]) if is_tally else sums[word] + added[word]


cdef inline void weigh_sides(Buckets* buckets, const RowData* rows, const Node* node,
                             const int64_t* added) noexcept nogil:
    """Find the weight of each side. The bin `added` is on the left of every threshold."""
    cdef bint is_plain = rows.weights == NULL
    cdef Py_ssize_t first = 0 if is_plain and rows.slots != NULL else rows.n_slots, bucket, word
    cdef Py_ssize_t stop = buckets.width if is_plain else first + 1
    cdef int64_t weight, added_weight = 0
    for word in range(first, stop):
        added_weight += added[word]
    for bucket in range(buckets.count):
        weight = added_weight
        for word in range(first, stop):
            weight += buckets.sums[bucket * buckets.stride + word]
        weight = tallied_weight(weight) if is_plain else weight
        buckets.left[bucket], buckets.right[bucket] = weight, node.weight - weight
        buckets.squares[bucket] = buckets.peaks[bucket] = 0


cdef inline void bound_classes(Buckets* buckets, const RowData* rows, const Node* node,
                               const int64_t* added) noexcept nogil:
    """Fill `squares` and `peaks` for Gini."""
    cdef bint is_tally = rows.weights == NULL
    cdef double slack = <double>node.weight / (<int64_t>1 << 48), share, total, after, excess, gain, peak
    cdef Py_ssize_t slot, bucket
    for slot in range(rows.n_slots):
        if node.totals[slot] == 0:
            continue
        share, total = <double>node.totals[slot] / node.weight, side_sum(buckets.sums, added, slot, is_tally)
        excess = total - share * buckets.left[0]
        for bucket in range(1, buckets.count):
            after = side_sum(buckets.sums + bucket * buckets.stride, added, slot, is_tally)
            gain, peak = (after - total) * (1 - share) + slack, excess
            total, excess = after, after - share * buckets.left[bucket]
            peak = gain + max(peak, -excess)
            buckets.squares[bucket] += excess * excess
            buckets.peaks[bucket] += peak * peak


cdef inline void bound_target(Buckets* buckets, const RowData* rows, const Node* node,
                              const int64_t* added) noexcept nogil:
    """Fill `squares` and `peaks` for the squared error of one output."""
    cdef bint is_tally = rows.weights == NULL
    cdef double slack = <int64_t>2 << (SCALE_BITS - 48), mean = <double>node.totals[0] / node.weight, least, peak
    cdef double excess = side_sum(buckets.sums, added, 0, False) - mean * buckets.left[0]
    cdef const int64_t* middle
    cdef Py_ssize_t bucket
    for bucket in range(1, buckets.count):
        middle = buckets.sums + bucket * buckets.stride - buckets.width
        least, peak = side_sum(middle, added, 0, False) - mean * side_sum(middle, added, 1, is_tally), excess
        excess = side_sum(middle + buckets.width, added, 0, False) - mean * buckets.left[bucket]
        peak = max(peak + (excess - least), -least) + slack
        buckets.squares[bucket], buckets.peaks[bucket] = excess * excess, peak * peak


cdef inline double separation_to_reach(const RowData* rows, const Node* node, double score) noexcept nogil:
    """Return a separation below which no threshold has this score."""
    cdef double weight = node.weight
    if rows.slots == NULL:
        return max(score, 0.0) * (1 - 1e-12) / (weight * weight)
    return max(score * (1 - 1e-12) - to_double(node.squares) / weight, 0.0) / weight


cdef inline Py_ssize_t find_best_end(const Buckets* buckets, double separation) noexcept nogil:
    """Return the bucket whose end separates best, or 0 if none exceeds this separation."""
    cdef Py_ssize_t bucket, best = 0
    cdef double product
    for bucket in range(1, buckets.count - 1):
        product = buckets.left[bucket] * buckets.right[bucket]
        if buckets.squares[bucket] > separation * product:
            separation, best = buckets.squares[bucket] / product, bucket
    return best


cdef inline bint mark_survivors(const Buckets* buckets, double separation, uint8_t* survives) noexcept nogil:
    """Mark the buckets after the first in which a threshold may reach this separation. Return whether there is one."""
    cdef const double* left = &buckets.left[0]
    cdef const double* right = &buckets.right[0]
    cdef double steepest = buckets.reach * buckets.reach
    cdef Py_ssize_t i
    cdef bint may_reach, any_survives = False
    for i in range(1, buckets.count):
        may_reach = ((buckets.peaks[i] >= separation * min(left[i - 1] * right[i - 1], left[i] * right[i]))
                     & (steepest * left[i] >= separation * right[i])
                     & (steepest * right[i - 1] >= separation * left[i - 1]))
        survives[i], any_survives = may_reach, any_survives | may_reach
    return any_survives
