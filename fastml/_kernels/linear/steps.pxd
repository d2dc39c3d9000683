"""One model during a descent, and the rules by which a step changes it.

Its coefficients are `scale` times those stored, so that shrinking them all costs one multiplication. The sum of its
iterates is `sums + scale_sum * weights`, so that averaging too touches only what a step does. Each array has the
intercept's entry after the coefficients' whole vectors, and that one is never scaled.
"""

from libc.math cimport fabs, sqrt

from ..common.simd cimport (
    DOUBLE_LANES, number, vabs, vd, vfill, vif_less, vload, vmax, vmin, vmuladd, vsplat, vsqrt, vstore, vsum,
)

cdef enum Optimizer:  # numbered as in linear_model/_rule.py
    PLAIN
    MOMENTUM
    ADAM
    RMSPROP


cdef struct Moments:
    Optimizer optimizer
    double first_decay
    double second_decay
    double epsilon


cdef struct Model:
    Py_ssize_t width  # of the coefficients, padded
    Py_ssize_t step  # between one's entry and the next; the functions on vectors need 1
    double* weights
    double* gradient  # of the batch so far
    double* first  # moments of the gradient
    double* second
    double* sums
    double* taken  # from each coefficient by the L1 penalty so far, with its sign
    double owed  # what that penalty could have taken
    double scale
    double scale_sum
    double squares  # the stored coefficients' norms
    double absolutes
    double first_power  # each decay, to the number of steps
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


cdef inline void measure(Model* model) noexcept nogil:
    cdef vd absolutes = vsplat(0.0)
    cdef Py_ssize_t v
    for v in range(model.width // DOUBLE_LANES):
        absolutes = absolutes + vabs(vload(model.weights + v * DOUBLE_LANES))
    model.squares, model.absolutes = dot(model.weights, model.weights, model.width), vsum(absolutes)


cdef inline void settle(Model* model) noexcept nogil:
    """Bring the scale back to 1, and the norms back from their running sums."""
    cdef double squares = 0, absolutes = 0, weight
    cdef Py_ssize_t feature
    for feature in range(model.width):
        weight = model.weights[feature * model.step]
        if model.scale_sum:
            model.sums[feature * model.step] += model.scale_sum * weight
        weight = model.weights[feature * model.step] = weight * model.scale
        squares, absolutes = squares + weight * weight, absolutes + fabs(weight)
    model.scale, model.scale_sum, model.squares, model.absolutes = 1, 0, squares, absolutes


cdef inline void add_vector(Model* model, const double* values, double factor) noexcept nogil:
    """To the stored coefficients. The caller sees to the norms."""
    add_multiple(model.weights, values, factor, model.width)
    if model.scale_sum:
        add_multiple(model.sums, values, -factor * model.scale_sum, model.width)


cdef inline void nudge(Model* model, Py_ssize_t feature, double change) noexcept nogil:
    """One stored coefficient."""
    cdef double old = model.weights[feature * model.step], new = old + change
    model.weights[feature * model.step] = new
    model.squares += change * (old + new)
    model.absolutes += fabs(new) - fabs(old)
    if model.scale_sum:
        model.sums[feature * model.step] -= model.scale_sum * change


cdef inline number truncation(number weight, number taken, number owed, number unscale) noexcept nogil:
    """The change that the cumulative L1 penalty makes, up to 0 and not past it (Tsuruoka, Tsujii and Ananiadou)."""
    cdef number zero = vfill(weight, 0)
    return vmin(vmax(zero - weight, vmin((zero - owed - taken) * unscale, zero)), vmax((owed - taken) * unscale, zero))


cdef inline void truncate_one(Model* model, Py_ssize_t feature) noexcept nogil:
    cdef Py_ssize_t at = feature * model.step
    cdef double change = truncation[double](model.weights[at], model.taken[at], model.owed, 1 / model.scale)
    model.taken[at] += model.scale * change
    nudge(model, feature, change)


cdef inline void truncate_all(Model* model) noexcept nogil:
    cdef vd weight, taken, change, owed = vsplat(model.owed), unscale = vsplat(1 / model.scale)
    cdef Py_ssize_t v, at
    for v in range(model.width // DOUBLE_LANES):
        at = v * DOUBLE_LANES
        weight = vload(model.weights + at)
        taken = vload(model.taken + at)
        change = truncation[vd](weight, taken, owed, unscale)
        vstore(model.weights + at, weight + change)
        vstore(model.taken + at, taken + vsplat(model.scale) * change)
        if model.scale_sum:
            vstore(model.sums + at, vload(model.sums + at) - vsplat(model.scale_sum) * change)


cdef inline vd flushed(vd moment) noexcept nogil:
    """A moment that only decays would end as a subnormal number, on which some processors are very slow."""
    return vif_less(vabs(moment), vsplat(1e-300), vsplat(0.0), moment)


cdef inline void follow_moments(const Model* source, Moments rule, Py_ssize_t first, Py_ssize_t stop, double share,
                                double eta, double l1, double l2, double decay) noexcept nogil:
    """PyTorch's updates, from `share` times the gathered gradient, which is cleared. The scale must be 1."""
    cdef Model model = source[0]
    cdef vd weight, gradient, mean, square, zero = vsplat(0.0), pull = vsplat(l1)
    cdef double correction = 1, rate = eta
    cdef Py_ssize_t v, at
    if rule.optimizer == ADAM:
        rate, correction = eta / (1 - model.first_power), 1 / sqrt(1 - model.second_power)
    for v in range(first // DOUBLE_LANES, stop // DOUBLE_LANES):
        at = v * DOUBLE_LANES
        weight = vload(model.weights + at)
        mean = gradient = vmuladd(vload(model.gradient + at), vsplat(share), weight * vsplat(l2))
        vstore(model.gradient + at, zero)
        if l1:
            mean = gradient = gradient + vif_less(zero, weight, pull, zero) - vif_less(weight, zero, pull, zero)
        if rule.optimizer != RMSPROP:
            if rule.optimizer == ADAM:
                mean = gradient * vsplat(1 - rule.first_decay)
            mean = flushed(vmuladd(vload(model.first + at), vsplat(rule.first_decay), mean))
            vstore(model.first + at, mean)
        if rule.optimizer != MOMENTUM:
            square = gradient * gradient * vsplat(1 - rule.second_decay)
            square = flushed(vmuladd(vload(model.second + at), vsplat(rule.second_decay), square))
            vstore(model.second + at, square)
            mean = mean / vmuladd(vsqrt(square), vsplat(correction), vsplat(rule.epsilon))
        vstore(model.weights + at, weight * vsplat(1 - eta * decay) - mean * vsplat(rate))
