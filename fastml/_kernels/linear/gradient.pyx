# build: simd
"""A linear model's loss and its gradient, in one pass over the rows."""

from libc.string cimport memcpy, memset

from ..common.logarithm cimport natural_log
from .losses cimport CROSS_ENTROPY, LossTerm, LossView, loss_at, target_address, target_at, view_loss
from .products cimport Products
from .scores cimport STRIP, exponential, exponentiate, fill_scores
from ..common.scratch cimport Scratch
from ..common.simd cimport DOUBLE_LANES, vabs, vd, vif_less, vload, vmin, vsplat, vstore, vsum
from ..common.source cimport take_zeros

cdef enum:
    MAX_CACHED_COEFFICIENTS = 1 << 14


cdef inline void add_separate_losses(const LossView* loss, Py_ssize_t first, Py_ssize_t count, Py_ssize_t n_models,
                                     const double* scores, double* factors, LossTerm* totals) noexcept nogil:
    """Add a strip's losses to each model's totals, and write the weighted derivatives to `factors`."""
    cdef Py_ssize_t model, i
    cdef LossTerm term, total
    for model in range(n_models):
        total = LossTerm(0, 0, 0)
        for i in range(count):
            term = loss_at(loss, first + i, model, scores[model * STRIP + i])
            factors[model * STRIP + i] = term.weight * term.slope
            total = LossTerm(total.value + term.weight * term.value, total.slope + term.weight * term.slope,
                             total.weight + term.weight)
        totals[model] = LossTerm(totals[model].value + total.value, totals[model].slope + total.slope,
                                 totals[model].weight + total.weight)


cdef inline void add_cross_entropy(const LossView* loss, Py_ssize_t first, Py_ssize_t count, Py_ssize_t n_classes,
                                   double* scores, double* factors, LossTerm* total) noexcept nogil:
    """Add a strip's cross-entropy to `total`, and write the weighted derivatives to `factors`. Targets are codes."""
    cdef double normalisers[STRIP]
    cdef double weights[STRIP]
    cdef double logarithms[STRIP]
    cdef Py_ssize_t labels[STRIP]  # where each row has the score of its own class
    cdef Py_ssize_t c, i
    cdef double value = 0, weight = 0
    exponentiate(scores, n_classes, factors, normalisers)
    for i in range(STRIP):  # a loop of its own, so that the compiler vectorises it
        logarithms[i] = natural_log(normalisers[i])
    for i in range(count):
        labels[i] = min(max(<Py_ssize_t>target_at(loss, first + i, 0), 0), n_classes - 1) * STRIP + i
        weights[i] = 1.0 if loss.weights == NULL else loss.weights[first + i]
        value += weights[i] * (logarithms[i] - scores[labels[i]])
        weight += weights[i]
    for i in range(count):
        normalisers[i] = weights[i] / normalisers[i]
    for c in range(n_classes):
        for i in range(STRIP):
            factors[c * STRIP + i] *= normalisers[i]
    for i in range(count):
        factors[labels[i]] -= weights[i]
    total.value += value
    total.weight += weight


cdef inline void add_binary_cross_entropy(const LossView* loss, Py_ssize_t first, const double* scores, double* factors,
                                          LossTerm* total) noexcept nogil:
    """Do the same for a whole strip of two classes, given only the second's scores, and add the derivatives' sum.

    With the margin m and e = exp(-|m|), a row's loss is log(1 + e) - min(m, 0). Without weights, a lane's logarithms
    are summed as the logarithm of a product.
    """
    cdef double signs[STRIP]
    cdef double normalisers[STRIP]
    cdef Py_ssize_t i, at
    cdef bint is_weighted = loss.weights != NULL
    cdef vd zero = vsplat(0.0), one = vsplat(1.0), product = one, value = zero, slope = zero, weights = zero
    cdef vd sign, margin, power, factor, weight = one
    if loss.targets.is_double and loss.targets.row_stride == sizeof(double):
        memcpy(signs, target_address(loss, first, 0), sizeof(signs))
    else:
        for i in range(STRIP):
            signs[i] = target_at(loss, first + i, 0)
    for i in range(STRIP // DOUBLE_LANES):
        at = i * DOUBLE_LANES
        if is_weighted:
            weight = vload(loss.weights + first + at)
        sign = vif_less(vload(signs + at), one, zero - one, one)
        margin = sign * vload(scores + at)
        power = exponential(zero - vabs(margin))
        factor = (zero - sign) * weight * vif_less(margin, zero, one, power) / (one + power)
        vstore(factors + at, factor)
        vstore(normalisers + at, one + power)
        product = product * (one + power)
        value = value - weight * vmin(zero, margin)
        slope = slope + factor
        weights = weights + weight
    if is_weighted:
        for i in range(STRIP):
            normalisers[i] = loss.weights[first + i] * natural_log(normalisers[i])
    else:
        vstore(normalisers, product)
        for i in range(DOUBLE_LANES):
            normalisers[i] = natural_log(normalisers[i])
    for i in range(STRIP // DOUBLE_LANES if is_weighted else 1):
        value = value + vload(normalisers + i * DOUBLE_LANES)
    total[0] = LossTerm(total.value + vsum(value), total.slope + vsum(slope), total.weight + vsum(weights))


def add_loss_and_gradient(Products products not None, loss, targets, weights, const double[::1] intercepts,
                          double[:, ::1] totals, gradient, double[:, ::1] derivatives=None):
    """Add the rows' weighted losses, derivatives and weights to `totals`, and their gradients to `gradient`.

    Both have a row for each model. `gradient` is in C order for dense rows, in Fortran order for sparse ones, or None.
    The loss and weight of cross-entropy go to the first model. Return False if a value of the rows may not be finite.
    `derivatives`, if given, receives each row's weighted derivative for each model.
    """
    cdef Py_ssize_t n_rows = products.X.n_rows, k = products.n_classes, first = 0, count, model, i
    cdef Py_ssize_t n_features = products.X.n_features
    cdef LossView view = view_loss(loss, targets, weights, n_rows, k)
    cdef bint is_dense = products.X.is_dense, is_finite = True, wants_gradient = gradient is not None
    cdef bint wants_derivatives = derivatives is not None
    if wants_derivatives and (derivatives.shape[0] != n_rows or derivatives.shape[1] != k):
        raise ValueError("The derivatives do not fit the rows.")
    if intercepts.shape[0] != k or totals.shape[0] != k or totals.shape[1] != 3 or (
            wants_gradient and gradient.shape != (k, n_features)):
        raise ValueError("The sums do not fit the models.")
    cdef double[:, ::1] out = None if not wants_gradient else gradient if is_dense else gradient.T
    cdef Py_ssize_t n_zeros = view.kind == CROSS_ENTROPY and k == 1  # of two classes, the first always scores 0
    cdef Scratch scratch = Scratch()
    cdef double* scores = take_zeros(scratch, (n_zeros + k) * STRIP)
    # Wide sparse rows are all scored before any is added, so that coefficients and gradient take turns in the cache.
    cdef bint defers = wants_gradient and not is_dense and k * n_features > MAX_CACHED_COEFFICIENTS
    cdef Py_ssize_t n_deferred = (n_rows + STRIP - 1) // STRIP if defers else 0
    cdef double* all_factors = take_zeros(scratch, (n_zeros + k) * STRIP * max(n_deferred, 1))
    cdef double* factors = all_factors
    cdef double* sums = NULL
    if wants_gradient:
        sums = &out[0, 0] if defers else take_zeros(scratch, k * (products.width if is_dense else n_features))
    # Small arrays of different threads may share a cache line, so the sums are made apart and added at the end.
    cdef LossTerm* model_totals = <LossTerm*>take_zeros(scratch, 3 * k)
    cdef double slope
    with nogil:
        while first < n_rows:
            count = min(STRIP, n_rows - first)
            memset(scores, 0, n_zeros * STRIP * sizeof(double))
            fill_scores(scores + n_zeros * STRIP, &intercepts[0], k)
            is_finite &= products.add(first, count, scores + n_zeros * STRIP)
            if n_zeros and count == STRIP:
                add_binary_cross_entropy(&view, first, scores + STRIP, factors + STRIP, model_totals)
            elif view.kind == CROSS_ENTROPY:
                add_cross_entropy(&view, first, count, n_zeros + k, scores, factors, model_totals)
                for model in range(k):
                    slope = 0
                    for i in range(count):
                        slope += factors[(n_zeros + model) * STRIP + i]
                    model_totals[model].slope += slope
            else:
                add_separate_losses(&view, first, count, k, scores, factors, model_totals)
            for i in range(count if wants_derivatives else 0):
                for model in range(k):
                    derivatives[first + i, model] = factors[(n_zeros + model) * STRIP + i]
            if n_deferred:
                factors += (n_zeros + k) * STRIP
            elif wants_gradient:
                products.add_transposed(first, count, factors + n_zeros * STRIP, sums)
            first += count
        for i in range(n_deferred):
            factors = all_factors + i * (n_zeros + k) * STRIP
            products.add_transposed(i * STRIP, min(STRIP, n_rows - i * STRIP), factors + n_zeros * STRIP, sums)
        for model in range(k if wants_gradient and is_dense else 0):
            for i in range(n_features):
                out[model, i] += sums[model * products.width + i]
        for i in range(k * n_features if wants_gradient and not (is_dense or defers) else 0):
            (&out[0, 0])[i] += sums[i]
        for i in range(3 * k):
            (&totals[0, 0])[i] += (<double*>model_totals)[i]
    return is_finite
