"""From the decisions between pairs of classes to votes and probabilities. A positive one favours the first class."""

from libc.math cimport exp, fabs, log, log1p

from ..common.scratch cimport Scratch

import numpy as np

cdef double MIN_PROBABILITY = 1e-7  # of a class within a pair; it keeps the coupling's matrix regular


cdef int check_pairs(Py_ssize_t n_pairs, Py_ssize_t n_classes) except -1:
    if not 2 <= n_classes <= n_pairs + 1 or n_pairs != n_classes * (n_classes - 1) // 2:
        raise ValueError("The decisions do not fit the classes.")
    return 0


def count_votes(const double[:, ::1] decisions not None, Py_ssize_t n_classes, bint breaks_ties):
    """Return how many pairs each class wins for each row.

    `breaks_ties` adds the sum of the class's decisions, squeezed into (-1/3, 1/3) so that it never outweighs a vote. As
    in scikit-learn, a decision of 0 then counts for the first class, and otherwise for the second.
    """
    check_pairs(decisions.shape[1], n_classes)
    result = np.zeros((decisions.shape[0], n_classes))
    cdef double[:, ::1] votes = result
    cdef double[::1] margins = np.zeros(n_classes)
    cdef Py_ssize_t row, first, second, pair
    cdef double decision
    with nogil:
        for row in range(decisions.shape[0]):
            pair = 0
            for first in range(n_classes):
                for second in range(first + 1, n_classes):
                    decision, pair = decisions[row, pair], pair + 1
                    votes[row, first if decision > 0 or breaks_ties and decision == 0 else second] += 1
                    margins[first] += decision
                    margins[second] -= decision
                if breaks_ties:
                    votes[row, first] += margins[first] / (3 * (fabs(margins[first]) + 1))
                margins[first] = 0
    return result


cdef inline double platt(double exponent) noexcept nogil:
    return 1 / (1 + exp(exponent))


cdef void couple(const double* Q, Py_ssize_t n, double* p, double* product) noexcept nogil:
    """Minimise p'Qp over the p that sum to 1, by coordinates. At the minimum, every entry of Qp equals p'Qp.

    The tolerance is libsvm's, so that a converted model gives the same probabilities in both libraries.
    """
    cdef Py_ssize_t i, j, _
    cdef double value, error, step, scale
    for i in range(n):
        p[i] = 1.0 / n
    for _ in range(max(100, n)):
        value = error = 0
        for i in range(n):
            product[i] = 0
            for j in range(n):
                product[i] += Q[i * n + j] * p[j]
            value += p[i] * product[i]
        for i in range(n):
            error = max(error, fabs(product[i] - value))
        if error < 0.005 / n:
            return
        for i in range(n):
            step = (value - product[i]) / Q[i * n + i]
            scale = 1 / (1 + step)
            value = (value + step * (step * Q[i * n + i] + 2 * product[i])) * scale * scale
            p[i] += step
            for j in range(n):
                product[j] = (product[j] + step * Q[i * n + j]) * scale
                p[j] *= scale


def couple_probabilities(const double[:, ::1] decisions not None, Py_ssize_t n_classes,
                         const double[:] slopes not None, const double[:] offsets not None):
    """Return each class's probability, by the second method of Wu, Lin and Weng (2004).

    With r[i, j] the probability of i within its pair with j, p minimises the sum of (r[j, i] p[i] - r[i, j] p[j])^2.
    """
    check_pairs(decisions.shape[1], n_classes)
    if not slopes.shape[0] == offsets.shape[0] == decisions.shape[1]:
        raise ValueError("The sigmoids do not fit the classes.")
    result = np.empty((decisions.shape[0], n_classes))
    cdef double[:, ::1] probabilities = result
    cdef Scratch scratch = Scratch()
    cdef Py_ssize_t n = n_classes, row, i, j, pair
    cdef double* Q = <double*>scratch.take((n + 1) * n * sizeof(double))
    cdef double share
    with nogil:
        for row in range(decisions.shape[0]):
            pair = 0
            for i in range(n):
                Q[i * n + i] = 0
            for i in range(n):
                for j in range(i + 1, n):
                    share = platt(slopes[pair] * decisions[row, pair] + offsets[pair])
                    share, pair = min(max(share, MIN_PROBABILITY), 1 - MIN_PROBABILITY), pair + 1
                    Q[i * n + i] += (1 - share) * (1 - share)
                    Q[j * n + j] += share * share
                    Q[i * n + j] = Q[j * n + i] = -share * (1 - share)
            couple(Q, n, &probabilities[row, 0], Q + n * n)
    return result


cdef double cross_entropy(const double[::1] decisions, const double* targets, double slope,
                          double offset) noexcept nogil:
    cdef double total = 0, exponent
    cdef Py_ssize_t i
    for i in range(decisions.shape[0]):
        exponent = slope * decisions[i] + offset
        total += (targets[i] - (exponent < 0)) * exponent + log1p(exp(-fabs(exponent)))
    return total


def fit_sigmoid(const double[::1] decisions not None, Py_ssize_t n_first):
    """Return A and B, for which 1 / (1 + exp(A decision + B)) is the probability of the first class.

    The first `n_first` rows belong to it. The method is Platt's (1999), with his smoothed targets, solved by Newton's
    method with backtracking, as Lin, Lin and Weng (2007) advise.
    """
    cdef Py_ssize_t n_second = decisions.shape[0] - n_first, i, _
    cdef Scratch scratch = Scratch()
    cdef double* targets = <double*>scratch.take(decisions.shape[0] * sizeof(double))
    cdef double slope = 0, offset = log((n_second + 1.0) / (n_first + 1)), loss, trial, length, p, weight
    cdef double by_slope, by_offset, h_slope, h_offset, h_both, determinant, slope_step, offset_step
    with nogil:
        for i in range(decisions.shape[0]):
            targets[i] = (n_first + 1.0) / (n_first + 2) if i < n_first else 1.0 / (n_second + 2)
        loss = cross_entropy(decisions, targets, slope, offset)
        for _ in range(100):
            by_slope = by_offset = h_both = 0
            h_slope = h_offset = 1e-12  # equal decisions make the Hessian singular
            for i in range(decisions.shape[0]):
                p = platt(slope * decisions[i] + offset)
                weight = p * (1 - p)
                by_slope, by_offset = by_slope + decisions[i] * (targets[i] - p), by_offset + (targets[i] - p)
                h_slope += weight * decisions[i] * decisions[i]
                h_both, h_offset = h_both + weight * decisions[i], h_offset + weight
            if max(fabs(by_slope), fabs(by_offset)) < 1e-5:
                break
            determinant = h_slope * h_offset - h_both * h_both
            slope_step = (h_both * by_offset - h_offset * by_slope) / determinant
            offset_step = (h_both * by_slope - h_slope * by_offset) / determinant
            length = 1
            while length > 1e-10:
                trial = cross_entropy(decisions, targets, slope + length * slope_step, offset + length * offset_step)
                if trial < loss + 1e-4 * length * (by_slope * slope_step + by_offset * offset_step):
                    break
                length /= 2
            else:
                break
            slope, offset, loss = slope + length * slope_step, offset + length * offset_step, trial
    return slope, offset
