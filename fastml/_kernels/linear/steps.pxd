"""The state of one model during gradient descent, and the updates that a step makes to it.

The coefficients are `scale * weights`, so that weight decay costs one multiplication. The sum of the iterates is
`sums + scale_sum * weights`, so that averaging touches only the entries that a step changes. In each array the
coefficients are padded to whole vectors. The intercept's entry follows them, and is never scaled.
"""

from libc.math cimport fabs, sqrt

from ..common.simd cimport (
    DOUBLE_LANES, number, vabs, vd, vfill, vif_less, vload, vmax, vmin, vmuladd, vsplat, vsqrt, vstore, vsum,
)

cdef enum Method:  # numbered as `METHODS` in linear_model/_optimizer.py
    PLAIN
    MOMENTUM
    ADAM
    RMSPROP


cdef struct UpdateRule:
    Method method
    double first_decay
    double second_decay
    double epsilon


cdef struct Model:
    Py_ssize_t width  # the number of coefficients, with padding
    Py_ssize_t stride  # between entries; the functions that work on whole vectors need it to be 1
    double* weights
    double* gradient  # summed over the batch so far
    double* first  # the first and second moments of the gradient
    double* second
    double* sums
    double* l1_applied  # the signed change that the L1 penalty has made to each coefficient so far
    double l1_accrued  # the most that it could have changed any coefficient so far
    double scale
    double scale_sum
    double square_norm  # the squared L2 norm of `weights`
    double l1_norm
    double first_power  # each decay raised to the number of steps, for Adam's bias correction
    double second_power


cdef inline double dot(const double* a, const double* b, Py_ssize_t width) noexcept nogil:
    cdef vd totals[4]
    cdef Py_ssize_t at = 0, v
    for v in range(4):
        totals[v] = vsplat(0.0)
    while at + 4 * DOUBLE_LANES <= width:
        for v in range(4):
            totals[v] = vmuladd(vload(a + at + v * DOUBLE_LANES), vload(b + at + v * DOUBLE_LANES), totals[v])
        at += 4 * DOUBLE_LANES
    while at < width:
        totals[0] = vmuladd(vload(a + at), vload(b + at), totals[0])
        at += DOUBLE_LANES
    return vsum((totals[0] + totals[1]) + (totals[2] + totals[3]))


cdef inline void add_multiple(double* out, const double* values, double factor, Py_ssize_t width) noexcept nogil:
    cdef Py_ssize_t v
    for v in range(width // DOUBLE_LANES):
        vstore(out + v * DOUBLE_LANES,
               vmuladd(vsplat(factor), vload(values + v * DOUBLE_LANES), vload(out + v * DOUBLE_LANES)))


cdef inline void update_norms(Model* model) noexcept nogil:
    cdef vd l1_norm = vsplat(0.0)
    cdef Py_ssize_t v
    for v in range(model.width // DOUBLE_LANES):
        l1_norm = l1_norm + vabs(vload(model.weights + v * DOUBLE_LANES))
    model.square_norm, model.l1_norm = dot(model.weights, model.weights, model.width), vsum(l1_norm)


cdef inline void apply_scale(Model* model) noexcept nogil:
    """Multiply the scale into the weights, and recompute the norms, whose running values drift."""
    cdef double square_norm = 0, l1_norm = 0, weight
    cdef Py_ssize_t feature
    for feature in range(model.width):
        weight = model.weights[feature * model.stride]
        if model.scale_sum:
            model.sums[feature * model.stride] += model.scale_sum * weight
        weight = model.weights[feature * model.stride] = weight * model.scale
        square_norm, l1_norm = square_norm + weight * weight, l1_norm + fabs(weight)
    model.scale, model.scale_sum, model.square_norm, model.l1_norm = 1, 0, square_norm, l1_norm


cdef inline void add_to_weights(Model* model, const double* values, double factor) noexcept nogil:
    """Add `factor * values` to the weights. The caller must update the norms."""
    add_multiple(model.weights, values, factor, model.width)
    if model.scale_sum:
        add_multiple(model.sums, values, -factor * model.scale_sum, model.width)


cdef inline void add_to_weight(Model* model, Py_ssize_t feature, double change) noexcept nogil:
    """Add to one weight, and update the norms."""
    cdef double old = model.weights[feature * model.stride], new = old + change
    model.weights[feature * model.stride] = new
    model.square_norm += change * (old + new)
    model.l1_norm += fabs(new) - fabs(old)
    if model.scale_sum:
        model.sums[feature * model.stride] -= model.scale_sum * change


cdef inline number truncation(number weight, number applied, number accrued, number unscale) noexcept nogil:
    """Return the cumulative L1 penalty's change to a weight, which stops at 0 (Tsuruoka, Tsujii and Ananiadou)."""
    cdef number zero = vfill(weight, 0)
    return vmin(vmax(zero - weight, vmin((zero - accrued - applied) * unscale, zero)),
                vmax((accrued - applied) * unscale, zero))


cdef inline void truncate_one(Model* model, Py_ssize_t feature) noexcept nogil:
    cdef Py_ssize_t at = feature * model.stride
    cdef double change = truncation[double](model.weights[at], model.l1_applied[at], model.l1_accrued, 1 / model.scale)
    model.l1_applied[at] += model.scale * change
    add_to_weight(model, feature, change)


cdef inline void truncate_all(Model* model) noexcept nogil:
    cdef vd weight, l1_applied, change, l1_accrued = vsplat(model.l1_accrued), unscale = vsplat(1 / model.scale)
    cdef Py_ssize_t v, at
    for v in range(model.width // DOUBLE_LANES):
        at = v * DOUBLE_LANES
        weight = vload(model.weights + at)
        l1_applied = vload(model.l1_applied + at)
        change = truncation[vd](weight, l1_applied, l1_accrued, unscale)
        vstore(model.weights + at, weight + change)
        vstore(model.l1_applied + at, l1_applied + vsplat(model.scale) * change)
        if model.scale_sum:
            vstore(model.sums + at, vload(model.sums + at) - vsplat(model.scale_sum) * change)


cdef inline vd flush_to_zero(vd moment) noexcept nogil:
    """Round tiny values to 0. A decaying moment would become subnormal, which is very slow on some processors."""
    return vif_less(vabs(moment), vsplat(1e-300), vsplat(0.0), moment)


cdef inline void step_with_moments(const Model* source, UpdateRule rule, Py_ssize_t first, Py_ssize_t stop,
                                   double share, double eta, double l1, double l2, double decay) noexcept nogil:
    """Step by PyTorch's rules, along `share` times the summed gradient, and clear that. The scale must be 1."""
    cdef Model model = source[0]
    cdef vd weight, gradient, mean, square, zero = vsplat(0.0), l1s = vsplat(l1)
    cdef double correction = 1, rate = eta
    cdef Py_ssize_t v, at
    if rule.method == ADAM:
        rate, correction = eta / (1 - model.first_power), 1 / sqrt(1 - model.second_power)
    for v in range(first // DOUBLE_LANES, stop // DOUBLE_LANES):
        at = v * DOUBLE_LANES
        weight = vload(model.weights + at)
        mean = gradient = vmuladd(vload(model.gradient + at), vsplat(share), weight * vsplat(l2))
        vstore(model.gradient + at, zero)
        if l1:
            mean = gradient = gradient + vif_less(zero, weight, l1s, zero) - vif_less(weight, zero, l1s, zero)
        if rule.method != RMSPROP:
            if rule.method == ADAM:
                mean = gradient * vsplat(1 - rule.first_decay)
            mean = flush_to_zero(vmuladd(vload(model.first + at), vsplat(rule.first_decay), mean))
            vstore(model.first + at, mean)
        if rule.method != MOMENTUM:
            square = gradient * gradient * vsplat(1 - rule.second_decay)
            square = flush_to_zero(vmuladd(vload(model.second + at), vsplat(rule.second_decay), square))
            vstore(model.second + at, square)
            mean = mean / vmuladd(vsqrt(square), vsplat(correction), vsplat(rule.epsilon))
        vstore(model.weights + at, weight * vsplat(1 - eta * decay) - mean * vsplat(rate))
