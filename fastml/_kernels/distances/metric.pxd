"""The definition of every built-in metric.

`accumulate` builds a pair's *total* feature by feature, first to last, in float64 and without fused multiply-adds, and
`finish` turns the total into the distance. For the Euclidean metric, the total is the sum of the squared differences.

The same code serves scalars and vectors, one pair to a lane, so every algorithm and every instruction set gives the
same bits. A feature that is zero in both rows adds exactly nothing, so sparse rows give those bits too.
"""

from libc.float cimport DBL_MAX
from libc.math cimport INFINITY

from ..common.simd cimport (
    number, vabs, vd, vdivide, vdot_bytes, vdot_pairs, vexp2_whole, vexponent, vf, vfill, vlargest_gaps, vmantissa,
    vmax, vmin, vmuladd, vpow, vround, vsqrt, vsum_gaps, vunequal,
)


cpdef enum Kind:
    EUCLIDEAN
    SQEUCLIDEAN
    MANHATTAN
    CHEBYSHEV
    MINKOWSKI
    HAMMING
    COSINE
    COSINE_SIMILARITY


cdef struct Formula:
    Kind kind
    double p  # the power to which differences are raised
    int integer_p  # p if it is a small integer, otherwise 0
    const double* weights  # one per feature, or NULL
    double total_weight
    bint may_fuse  # set where distances are only summed, so that their rounding may differ between processors


cdef class Metric:
    cdef Formula formula
    cdef readonly object weights
    cdef readonly Py_ssize_t n_features


# A term is a tag type: Cython compiles each loop once per term, with no branch left inside.
cdef struct Product:  # a * b
    char unused
cdef struct Absolute:  # |a - b|
    char unused
cdef struct Square:  # (a - b)^2
    char unused
cdef struct FusedSquare:  # (a - b)^2 by a fused multiply-add: quicker, but its rounding depends on the processor
    char unused
cdef struct Cube:  # |a - b|^3
    char unused
cdef struct Power:  # |a - b|^p
    char unused
cdef struct Largest:  # |a - b|, reduced by a maximum instead of a sum
    char unused
cdef struct Unequal:  # 1 if a != b, otherwise 0
    char unused
cdef struct Larger:  # max(a, b), for the Manhattan screen
    char unused
cdef struct PairProduct:  # two products of int16 values, for K-Means
    char unused
cdef struct ByteProduct:  # four products of bytes; this and the next two serve the byte screens
    char unused
cdef struct ByteAbsolute:  # eight absolute differences of bytes
    char unused
cdef struct ByteLargest:  # four absolute differences of bytes, reduced by a maximum
    char unused

ctypedef fused Term:
    Product
    Absolute
    Square
    Cube
    Power
    Largest
    Unequal
    Larger
    PairProduct
    ByteProduct
    ByteAbsolute
    ByteLargest
    FusedSquare


cdef inline vf approximate_power(vf base, double p) noexcept nogil:
    """Return base^p for screens, within a relative 2^-13 max(p, 1) while both lie between 2^-126 and 2^126.

    With base = m 2^e and t = (m - 1) / (m + 1), |t| < 0.172, so three terms of the series for log2(m) leave
    under 2e-6. Rounding p log2(base) adds under 3e-5. Five terms of 2^f, |f| <= 1/2, leave under 6e-5.
    """
    cdef vf one = vfill(base, 1)
    cdef vf t = (vmantissa(base) - one) / (vmantissa(base) + one)
    cdef vf series = vmuladd(vfill(t, 0.5770780163555853), t * t, vfill(t, 0.9617966939259756))
    series = vmuladd(series, t * t, vfill(t, 2.8853900817779268))
    cdef vf exponent = vmuladd(series, t, vexponent(base)) * vfill(t, p)
    exponent = vmin(vmax(exponent, vfill(t, -126)), vfill(t, 126))
    cdef vf fraction = exponent - vround(exponent)
    series = vmuladd(vfill(t, 0.009618129107628477), fraction, vfill(t, 0.05550410866482158))
    series = vmuladd(series, fraction, vfill(t, 0.2402265069591007))
    series = vmuladd(series, fraction, vfill(t, 0.6931471805599453))
    return vmuladd(series, fraction, one) * vexp2_whole(vround(exponent))


cdef inline number power(const Formula* formula, number base) noexcept nogil:
    """Return base^p, by multiplication or a square root where p allows."""
    cdef number result = base
    cdef int _
    if formula.integer_p:
        for _ in range(formula.integer_p - 1):
            result = result * base
        return result
    if formula.p == 0.5:
        return vsqrt(base)
    if number is vf:
        return approximate_power(base, formula.p)
    else:
        return vpow(base, formula.p)


cdef inline number accumulate(Term* term, const Formula* formula, number total, number a, number b,
                              const double* weights, Py_ssize_t feature) noexcept nogil:
    """Return the total with one more feature's term, for the values a and b. `weights` may be NULL."""
    cdef number value, gap = a - b
    if number is vf and Term is Product:  # float32 is used only by screens, so it may fuse
        return vmuladd(a, b, total)
    elif number is vf and Term is PairProduct:
        return vdot_pairs(total, a, b)
    elif number is vf and Term is ByteProduct:
        return vdot_bytes(total, a, b)
    elif number is vd and Term is ByteAbsolute:
        return vsum_gaps(total, a, b)
    elif number is vf and Term is ByteLargest:
        return vlargest_gaps(total, a, b)
    elif number is not double and Term is FusedSquare:
        return vmuladd(gap, gap, total)
    elif number is vf and Term is Cube:
        return vmuladd(gap * gap, vabs(gap), total)
    else:
        if Term is Product:
            value = a * b
        elif Term is Square:
            value = gap * gap
        elif Term is Cube:
            value = gap * gap * vabs(gap)
        elif Term is Power:
            value = power(formula, <number>vabs(gap))
        elif Term is Unequal:
            value = vunequal(a, b)
        elif Term is Larger:
            value = vmax(a, b)
        else:
            value = vabs(gap)
        if weights != NULL:
            if weights[feature] == 0:  # skip the term, which may be infinite
                return total
            value = value * vfill(value, weights[feature])
        if Term is Largest:
            return vmax(total, value)
        else:
            return total + value


cdef inline bint is_angular(const Formula* formula) noexcept nogil:
    return formula.kind == COSINE or formula.kind == COSINE_SIMILARITY


cdef inline number finish(const Formula* formula, number total, number squares) noexcept nogil:
    """Return the distance for a total. Cosines also need `squares`, the product of the rows' squared norms."""
    cdef number cosine
    if number is not vf:
        if formula.kind == EUCLIDEAN:
            return vsqrt(total)
        if formula.kind == MINKOWSKI:
            return vpow(total, 1 / formula.p)
        if formula.kind == HAMMING:
            return vdivide(total, vfill(total, formula.total_weight))
        if is_angular(formula):
            cosine = vmin(vmax(vdivide(total, vsqrt(squares)), vfill(total, -1)), vfill(total, 1))
            if formula.kind == COSINE:
                return vfill(total, 1) - cosine
            return cosine
    return total


cdef inline double min_safe_total(const Formula* formula) noexcept nogil:
    """Return the smallest total that no underflow can have spoiled. `pair_distance` rescales smaller ones."""
    return 1e-270 if formula.kind == EUCLIDEAN or formula.kind == MINKOWSKI else 0


cdef inline bint is_safe_square(double squared_norm) noexcept nogil:
    """Return whether the cosines of a row with this squared norm can be computed without rescaling."""
    return 1e-130 <= squared_norm <= 1e130


cdef inline double total_limit(const Formula* formula, double distance) noexcept nogil:
    """Return an upper bound on the total of any pair within `distance`, in any order of summation.

    It holds where `Metric.allows_bounds`. The margin of 2^-20 covers the rounding of the root and of two sums of 2^30
    terms.
    """
    cdef double total = distance
    if distance < 0:
        return -1
    if formula.kind == EUCLIDEAN or formula.kind == MINKOWSKI:
        total = power(formula, distance)
    elif formula.kind == HAMMING:
        total = distance * formula.total_weight
    return total * (1 + 1.0 / (1 << 20)) + 1e-270 if total < 1e270 else INFINITY


cdef inline bint is_safe_total(const Formula* formula, double total) noexcept nogil:
    """Return whether a total is free of underflow and overflow, so that `finish` gives the distance."""
    return min_safe_total(formula) <= total <= DBL_MAX


cdef inline double sum_terms(Term* term, const Formula* formula, const double* a, const double* b, Py_ssize_t b_step,
                             const double* weights, Py_ssize_t count) noexcept nogil:
    """Return the total between rows a and b. The values of b are `b_step` apart."""
    cdef double total = 0
    cdef Py_ssize_t i
    for i in range(count):
        total = accumulate(term, formula, total, a[i], b[i * b_step], weights, i)
    return total


cdef double squared_norm(const double* a, Py_ssize_t step, Py_ssize_t count) noexcept nogil
cdef double pair_distance(const Formula* formula, const double* a, const double* b, Py_ssize_t b_step,
                          const double* weights, Py_ssize_t count) noexcept nogil
