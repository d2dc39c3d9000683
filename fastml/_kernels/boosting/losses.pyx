# build: simd
"""The losses of boosting, and their first two derivatives with respect to the raw prediction.

A last bit could tip a split. So no multiply-add is fused, nothing comes from the C library, and sums are taken in one
order at every vector width.
"""

from libc.string cimport memcpy, memset

from ..common.logarithm cimport natural_log
from ..common.simd cimport (DOUBLE_LANES, vabs, vd, vdivide, vif_less, vlane, vload, vmax, vmin, vpower_of_two, vsplat,
                            vstore, vunequal)

cdef enum:
    N_TOTALS = 8  # running sums of the loss; a multiple of every DOUBLE_LANES


cdef struct Terms:  # of a vector of rows, unweighted
    vd loss
    vd gradient
    vd hessian


cdef inline vd exponential(vd x) noexcept nogil:
    """Return exp(x), with x clamped to where that is a normal number.

    With x = n ln 2 + r and |r| <= ln 2 / 2, the Taylor series of exp(r) is within 1e-17 at degree 13. Its even and odd
    terms are summed apart, which halves the chain of dependent operations.
    """
    cdef vd rounder = vsplat(6755399441055744.0), clamped = vmin(vsplat(709.0), vmax(vsplat(-708.0), x))
    cdef vd n = (clamped * vsplat(1.4426950408889634) + rounder) - rounder
    cdef vd r = (clamped - n * vsplat(0.6931471803691238)) - n * vsplat(1.9082149292705877e-10), square = r * r
    cdef double factorial = 6227020800.0
    cdef vd odd = vsplat(1 / factorial), even = vsplat(13 / factorial)
    cdef int degree
    for degree in range(11, 1, -2):
        factorial /= (degree + 1) * (degree + 2)
        odd = odd * square + vsplat(1 / factorial)
        even = even * square + vsplat(degree / factorial)
    return (vsplat(1.0) + (r + square * (even + r * odd))) * vpower_of_two(n)


cdef inline vd log_one_plus(vd x) noexcept nogil:
    """Return ln(1 + x) for x from 0 to 1.

    It is k ln 2 + 2 atanh(z), where z = (1 + x - 2^k) / (1 + x + 2^k). With k = 1 above sqrt(2) - 1, |z| < 0.172, and
    the series of atanh is within 1e-17 at degree 21.
    """
    cdef vd k = vif_less(x, vsplat(0.41421356), vsplat(0.0), vsplat(1.0))
    cdef vd z = vdivide(x - k, x + (k + vsplat(2.0))), square = z * z, series = vsplat(2.0 / 21)
    cdef int degree
    for degree in range(19, 0, -2):
        series = series * square + vsplat(2.0 / degree)
    return k * vsplat(0.6931471805599453) + z * series


cdef inline Terms terms_of(LossKind kind, double parameter, vd y, vd raw) noexcept nogil:
    """Return the terms of a loss with one output. One that is not smooth has a hessian of 1, for a gradient step."""
    cdef Terms terms
    cdef vd zero = vsplat(0.0), one = vsplat(1.0), half = vsplat(0.5), residual = raw - y, power, sign, margin, larger
    terms.hessian = one
    if kind == SQUARED_ERROR:
        terms.gradient = residual
        terms.loss = half * residual * residual
    elif kind == ABSOLUTE_ERROR:
        terms.gradient = vif_less(y, raw, one, zero - one)
        terms.loss = vabs(residual)
    elif kind == PINBALL:
        terms.gradient = vif_less(y, raw, vsplat(1 - parameter), vsplat(-parameter))
        terms.loss = terms.gradient * residual
    elif kind == HUBER:
        terms.gradient = vmin(vmax(residual, vsplat(-parameter)), vsplat(parameter))
        terms.loss = terms.gradient * (residual - half * terms.gradient)
    elif kind == POISSON:
        terms.hessian = exponential(raw)
        terms.gradient = terms.hessian - y
        terms.loss = terms.hessian - y * raw
    elif kind == GAMMA:
        terms.hessian = y * exponential(zero - raw)
        terms.gradient = one - terms.hessian
        terms.loss = raw + terms.hessian
    else:
        sign = one - (y + y)
        margin = sign * raw  # positive where the prediction is wrong
        if kind == EXPONENTIAL:
            terms.hessian = exponential(margin)
            terms.gradient = sign * terms.hessian
            terms.loss = terms.hessian
        else:
            power = exponential(zero - vabs(raw))
            larger = vdivide(one, one + power)  # the probability of the likelier class
            terms.gradient = sign * vif_less(margin, zero, power * larger, larger)
            terms.hessian = power * larger * larger
            terms.loss = vmax(margin, zero) + log_one_plus(power)
    return terms


cdef inline vd load(const double* values, Py_ssize_t count) noexcept nogil:
    """Return `count` values, and zeros in the other lanes."""
    cdef double lanes[DOUBLE_LANES]
    if count == DOUBLE_LANES:
        return vload(values)
    memset(lanes, 0, sizeof(lanes))
    memcpy(lanes, values, count * sizeof(double))
    return vload(lanes)


cdef inline void store(double* values, Py_ssize_t at, Py_ssize_t count, vd v) noexcept nogil:
    """Store the first `count` lanes, unless `values` is NULL."""
    cdef double lanes[DOUBLE_LANES]
    if values != NULL and count == DOUBLE_LANES:
        vstore(values + at, v)
    elif values != NULL:
        vstore(lanes, v)
        memcpy(values + at, lanes, count * sizeof(double))


cdef vd evaluate_softmax(const Objective* o, Py_ssize_t row, Py_ssize_t count, vd y, vd weight) noexcept nogil:
    """Store the multinomial loss's gradient and the diagonal of its hessian, and return the unweighted loss."""
    cdef vd one = vsplat(1.0), total = vsplat(0.0), true_raw = total, largest = load(o.raw + row, count), raw, share
    cdef double logarithms[DOUBLE_LANES]
    cdef Py_ssize_t k, at
    for k in range(1, o.n_outputs):
        largest = vmax(largest, load(o.raw + k * o.n_rows + row, count))
    for k in range(o.n_outputs):
        at = k * o.n_rows + row
        raw = load(o.raw + at, count) - largest
        true_raw = true_raw + raw * (one - vunequal(y, vsplat(<double>k)))
        share = exponential(raw)
        total = total + share
        store(o.gradients, at, count, share)
    for k in range(o.n_outputs if o.gradients != NULL else 0):
        at = k * o.n_rows + row
        share = vdivide(load(o.gradients + at, count), total)
        store(o.gradients, at, count, weight * (share - (one - vunequal(y, vsplat(<double>k)))))
        store(o.hessians, at, count, weight * (share * (one - share)))
    for k in range(DOUBLE_LANES):
        logarithms[k] = natural_log(vlane(total, k))
    return vload(logarithms) - true_raw


cdef inline vd evaluate_vector(const Objective* o, Py_ssize_t row, Py_ssize_t count) noexcept nogil:
    """Store the derivatives of up to one vector of rows, and return their weighted losses."""
    cdef double ones[DOUBLE_LANES]
    vstore(ones, vsplat(1.0))
    cdef vd y = load(o.y + row, count), weight = load(o.weights + row if o.weights != NULL else ones, count)
    cdef vd factor = weight
    if not o.weighs_derivatives:
        factor = vsplat(1.0)
    if o.kind == MULTINOMIAL:
        return weight * evaluate_softmax(o, row, count, y, factor)
    cdef Terms terms = terms_of(o.kind, o.parameter, y, load(o.raw + row, count))
    store(o.gradients, row, count, factor * terms.gradient)
    store(o.hessians, row, count, factor * terms.hessian)
    return weight * terms.loss


cdef double evaluate_rows(const Objective* objective, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
    """Store the derivatives of a range of rows, and return the sum of their weighted losses."""
    cdef Objective o = objective[0]  # a copy, which no store can alias
    cdef double totals[N_TOTALS]
    cdef double* lanes
    cdef double total = 0
    cdef Py_ssize_t row = start, i
    memset(totals, 0, sizeof(totals))
    while row < stop:
        lanes = totals + ((row - start) & (N_TOTALS - 1))
        if row + DOUBLE_LANES <= stop:
            vstore(lanes, vload(lanes) + evaluate_vector(&o, row, DOUBLE_LANES))
        else:
            vstore(lanes, vload(lanes) + evaluate_vector(&o, row, stop - row))
        row += DOUBLE_LANES
    for i in range(N_TOTALS):
        total += totals[i]
    return total


cdef Objective view_objective(loss, const double[::1] y, const double[:, ::1] raw, const double[::1] weights,
                              double[:, ::1] gradients, double[:, ::1] hessians) except *:
    """Return a view of a `Loss` of ensemble/_losses.py and its arrays, which the caller must keep alive."""
    cdef Objective o = Objective(loss.kind, loss.parameter, y.shape[0], loss.n_outputs, NULL, NULL, NULL, NULL, NULL,
                                 True)
    shape = o.n_outputs, o.n_rows
    if (
        min(shape) < 1
        or (raw.shape[0], raw.shape[1]) != shape
        or (weights is not None and weights.shape[0] != o.n_rows)
        or (gradients is not None and (gradients.shape[0], gradients.shape[1]) != shape)
        or (hessians is not None and (gradients is None or (hessians.shape[0], hessians.shape[1]) != shape))
    ):
        raise ValueError("The arrays of a loss do not fit each other.")
    o.y, o.raw = &y[0], &raw[0, 0]
    if weights is not None:
        o.weights = &weights[0]
    if gradients is not None:
        o.gradients = &gradients[0, 0]
    if hessians is not None:
        o.hessians = &hessians[0, 0]
    return o


def total_loss(loss, y, raw, weights, gradients, hessians):
    """Return the sum of the weighted losses, and store the weighted derivatives in the arrays that are not None."""
    cdef Objective objective = view_objective(loss, y, raw, weights, gradients, hessians)
    cdef double total
    with nogil:
        total = evaluate_rows(&objective, 0, objective.n_rows)
    return total
