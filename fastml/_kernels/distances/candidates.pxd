"""One query's nearest rows so far, ordered by counting ranks, which mispredicts no branch as insertion would.

A candidate's *key* is the top half of its total's bits, with its position in the lowest ones. So keys are distinct,
and in the order of the totals unless those share their exponent and 13 bits of mantissa.
"""

from libc.math cimport INFINITY
from libc.stdint cimport INT32_MAX, int32_t, int64_t

from ..common.simd cimport FLOAT_LANES, vcount_less, vf, vload, vsplat, vstore

cdef enum:
    MAX_CANDIDATES = 128
    POSITION_BITS = MAX_CANDIDATES - 1


cdef union Bits:
    double real
    int64_t whole


cdef union Key:
    float real  # whole numbers travel in a vector of floats
    int32_t whole


cdef struct Candidates:
    Py_ssize_t count
    double totals[MAX_CANDIDATES]  # none is negative
    int32_t rows[MAX_CANDIDATES]


cdef inline int32_t top_bits(double total) noexcept nogil:
    cdef Bits bits
    bits.real = total
    return bits.whole >> 32 & ~POSITION_BITS


cdef inline void sort_candidates(Candidates* found) noexcept nogil:
    """Put the candidates in the order of their keys."""
    cdef Key keys[MAX_CANDIDATES + 2 * FLOAT_LANES]
    cdef Key ranks[MAX_CANDIDATES + 2 * FLOAT_LANES]
    cdef double totals[MAX_CANDIDATES]
    cdef int32_t rows[MAX_CANDIDATES]
    cdef Py_ssize_t count = found.count, i, first = 0
    cdef vf key, low_keys, high_keys, low_ranks, high_ranks
    for i in range(count):
        keys[i].whole, totals[i], rows[i] = top_bits(found.totals[i]) | i, found.totals[i], found.rows[i]
    for i in range(2 * FLOAT_LANES):
        keys[count + i].whole = INT32_MAX
    while first < count:
        low_keys = vload(&keys[first].real)
        high_keys = vload(&keys[first + FLOAT_LANES].real)
        low_ranks = vsplat(<float>0)
        high_ranks = low_ranks
        for i in range(count):
            key = vsplat(keys[i].real)
            low_ranks = vcount_less(low_ranks, key, low_keys)
            high_ranks = vcount_less(high_ranks, key, high_keys)
        vstore(&ranks[first].real, low_ranks)
        vstore(&ranks[first + FLOAT_LANES].real, high_ranks)
        first += 2 * FLOAT_LANES
    for i in range(count):
        found.totals[ranks[i].whole], found.rows[ranks[i].whole] = totals[i], rows[i]


cdef inline double keep_nearest(Candidates* found, Py_ssize_t k) noexcept nogil:
    """Sort at least k candidates, and drop those that cannot be among the k nearest. Return the largest total that can.

    That exceeds the first k totals by over 2^-14 of them, which is far more than any root's rounding. Totals near the
    ends of float64's range may have underflowed or overflowed, so they rule nothing out.
    """
    cdef Bits limit
    cdef Py_ssize_t count = k
    sort_candidates(found)
    if not found.totals[k - 1] < 1e270:
        return INFINITY
    limit.whole = <int64_t>(top_bits(found.totals[k - 1] + 1e-270) + 2 * MAX_CANDIDATES) << 32
    while count < found.count and found.totals[count] < limit.real:
        count += 1
    found.count = count
    return limit.real
