# build: simd
"""A linear model's loss and its gradient, in one pass over the rows."""

from libc.string cimport memset

from ..common.logarithm cimport natural_log
from .losses cimport CROSS_ENTROPY, Error, Goal, error_at, target_at, view_goal
from .products cimport Products
from .scores cimport STRIP, exponentiate, fill_scores
from ..common.scratch cimport Scratch
from ..common.source cimport take_zeros


cdef inline void separate_errors(const Goal* goal, Py_ssize_t first, Py_ssize_t count, Py_ssize_t n_models,
                                 const double* scores, double* factors, Error* totals) noexcept nogil:
    cdef Py_ssize_t model, i
    cdef Error error, total
    for model in range(n_models):
        total = Error(0, 0, 0)
        for i in range(count):
            error = error_at(goal, first + i, model, scores[model * STRIP + i])
            factors[model * STRIP + i] = error.weight * error.slope
            total = Error(total.loss + error.weight * error.loss, total.slope + error.weight * error.slope,
                          total.weight + error.weight)
        totals[model] = Error(totals[model].loss + total.loss, totals[model].slope + total.slope,
                              totals[model].weight + total.weight)


cdef inline void joint_errors(const Goal* goal, Py_ssize_t first, Py_ssize_t count, Py_ssize_t n_classes,
                              double* scores, double* factors, Error* total) noexcept nogil:
    """The targets are the classes' numbers."""
    cdef double shares[STRIP]
    cdef double weights[STRIP]
    cdef Py_ssize_t labels[STRIP]
    cdef Py_ssize_t c, i
    cdef double loss = 0
    exponentiate(scores, n_classes, factors, shares)
    for i in range(count):
        labels[i] = min(max(<Py_ssize_t>target_at(goal, first + i, 0), 0), n_classes - 1)
        weights[i] = 1.0 if goal.weights == NULL else goal.weights[first + i]
        loss += weights[i] * (natural_log(shares[i]) - scores[labels[i] * STRIP + i])
        shares[i] = weights[i] / shares[i]
    for c in range(n_classes):
        for i in range(count):
            factors[c * STRIP + i] *= shares[i]
    for i in range(count):
        factors[labels[i] * STRIP + i] -= weights[i]
        total.weight += weights[i]
    total.loss += loss


def sum_errors(Products products not None, goal, const double[::1] intercepts, double[:, ::1] totals, gradient):
    """Add to each model's weighted sums of loss, slope and 1 in `totals`, and of slope times row in `gradient`.

    That is in C order for dense rows and in Fortran order for sparse ones, or None. Cross-entropy's loss and weight
    go to the first model. Returns False if the rows may hold a value that is not finite.
    """
    cdef Py_ssize_t n_rows = products.X.n_rows, k = products.n_classes, first = 0, count, model, i
    cdef Goal view = view_goal(goal, n_rows, k)
    cdef bint is_dense = products.X.is_dense, is_clean = True, wants_gradient = gradient is not None
    if intercepts.shape[0] != k or totals.shape[0] != k or totals.shape[1] != 3 or (
            wants_gradient and gradient.shape != (k, products.X.n_features)):
        raise ValueError("The sums do not fit the models.")
    cdef double[:, ::1] out = None if not wants_gradient else gradient if is_dense else gradient.T
    cdef Py_ssize_t n_zeros = view.loss == CROSS_ENTROPY and k == 1  # two classes have one score, beside a 0
    cdef Scratch scratch = Scratch()
    cdef double* scores = take_zeros(scratch, (n_zeros + k) * STRIP)
    # Sparse rows are all scored before any is added, so that coefficients and gradient take turns in the cache.
    cdef Py_ssize_t n_deferred = 0 if is_dense or not wants_gradient else (n_rows + STRIP - 1) // STRIP
    cdef double* all_factors = take_zeros(scratch, (n_zeros + k) * STRIP * max(n_deferred, 1))
    cdef double* factors = all_factors
    cdef double* sums = NULL
    if wants_gradient:
        sums = take_zeros(scratch, k * products.width) if is_dense else &out[0, 0]
    cdef Error* errors = <Error*>&totals[0, 0]
    cdef double slope
    with nogil:
        while first < n_rows:
            count = min(STRIP, n_rows - first)
            memset(scores, 0, n_zeros * STRIP * sizeof(double))
            fill_scores(scores + n_zeros * STRIP, &intercepts[0], k)
            is_clean &= products.add(first, count, scores + n_zeros * STRIP)
            if view.loss == CROSS_ENTROPY:
                joint_errors(&view, first, count, n_zeros + k, scores, factors, errors)
                for model in range(k):
                    slope = 0
                    for i in range(count):
                        slope += factors[(n_zeros + model) * STRIP + i]
                    errors[model].slope += slope
            else:
                separate_errors(&view, first, count, k, scores, factors, errors)
            if n_deferred:
                factors += (n_zeros + k) * STRIP
            elif wants_gradient:
                products.add_transposed(first, count, factors + n_zeros * STRIP, sums)
            first += count
        for i in range(n_deferred):
            factors = all_factors + i * (n_zeros + k) * STRIP
            products.add_transposed(i * STRIP, min(STRIP, n_rows - i * STRIP), factors + n_zeros * STRIP, sums)
        for model in range(k if wants_gradient and is_dense else 0):
            for i in range(products.X.n_features):
                out[model, i] += sums[model * products.width + i]
    return is_clean
