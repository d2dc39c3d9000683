"""Sums of gradients, hessians and rows by bin, in fixed point.

Integers add exactly in any order. So neither threads nor the subtraction of one histogram from another change a bit.

A row's terms are one `Pair`, which a single instruction adds to a bin. The count rides in the low bits of the hessian,
so a *partial* histogram of pairs holds at most MAX_PARTIAL_ROWS. A node's `Histogram` is the sum of its partial ones,
unpacked. It is cumulative within each column: an entry holds the sums of the left side of a threshold.

Hessians of very different sizes need all the bits. Then the pairs hold no count, and a slower second pass counts rows.
"""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t

from .binning cimport N_CODES, Column, Slab

cdef enum:
    COUNT_BITS = 14
    MAX_PARTIAL_ROWS = (1 << COUNT_BITS) - 1
    PITCH = N_CODES + 20  # pairs between the columns of a partial histogram; 69 cache lines spread them over the sets
    PADDING = 8  # entries after a histogram's last, since the search reads whole vectors


cdef struct Pair:
    int64_t gradient
    int64_t hessian_and_count


cdef struct Sums:
    int64_t gradient
    int64_t hessian
    int64_t count


cdef struct Histogram:
    int64_t* gradients
    int64_t* hessians
    int32_t* counts


cdef struct Derivatives:  # of some rows
    const double* gradients
    const double* hessians
    const double* repeats  # whole weights by which they have yet to be multiplied, or NULL
    Py_ssize_t count


cdef struct Magnitudes:
    double total_gradient  # of the absolute values
    double total_hessian
    double max_hessian
    double min_hessian  # of those above 0


cdef inline Histogram part_of(Histogram histogram, const Column* column) noexcept nogil:
    return Histogram(histogram.gradients + column.offset, histogram.hessians + column.offset,
                     histogram.counts + column.offset)


cdef inline Sums sums_at(Histogram histogram, Py_ssize_t code) noexcept nogil:
    return Sums(histogram.gradients[code], histogram.hessians[code], histogram.counts[code])


cdef inline void set_sums(Histogram histogram, Py_ssize_t code, Sums sums) noexcept nogil:
    histogram.gradients[code], histogram.hessians[code] = sums.gradient, sums.hessian
    histogram.counts[code] = sums.count


cdef inline Sums plus(Sums a, Sums b) noexcept nogil:
    return Sums(a.gradient + b.gradient, a.hessian + b.hessian, a.count + b.count)


cdef inline Sums minus(Sums a, Sums b) noexcept nogil:
    return Sums(a.gradient - b.gradient, a.hessian - b.hessian, a.count - b.count)


cdef inline Magnitudes joined(Magnitudes a, Magnitudes b) noexcept nogil:
    return Magnitudes(a.total_gradient + b.total_gradient, a.total_hessian + b.total_hessian,
                      max(a.max_hessian, b.max_hessian), min(a.min_hessian, b.min_hessian))


cdef Magnitudes measure(Derivatives rows) noexcept nogil
cdef Sums to_fixed_point(Derivatives rows, double gradient_scale, double hessian_scale, bint with_counts,
                         Pair* pairs) noexcept nogil
cdef void accumulate(Slab slab, const Column* columns, const uint8_t* is_wanted, const uint32_t* rows, Py_ssize_t count,
                     const Pair* pairs, Pair* partial) noexcept nogil
cdef void count_rows(Slab slab, const uint32_t* rows, Py_ssize_t count, uint16_t* counts) noexcept nogil
cdef void merge(const Pair* partials, const uint16_t* counts, Py_ssize_t n_partials, Py_ssize_t stride,
                Py_ssize_t n_codes, Histogram out) noexcept nogil
cdef void subtract(Histogram total, Histogram part, Py_ssize_t n_codes) noexcept nogil
