"""Greedy assignment of groups to folds. Each function adds to the folds' totals, so a call can continue another."""

from libc.math cimport INFINITY, fabs, sqrt
from libc.stdint cimport int64_t

import numpy as np


def assign_by_size(const int64_t[::1] sizes, int64_t[::1] fold_sizes, int64_t[::1] folds):
    """Put each group in turn in the first of the smallest folds."""
    cdef Py_ssize_t group, fold, smallest
    if folds.shape[0] != sizes.shape[0] or fold_sizes.shape[0] == 0:
        raise ValueError("The folds do not fit the groups.")
    with nogil:
        for group in range(sizes.shape[0]):
            smallest = 0
            for fold in range(1, fold_sizes.shape[0]):
                if fold_sizes[fold] < fold_sizes[smallest]:
                    smallest = fold
            fold_sizes[smallest] += sizes[group]
            folds[group] = smallest


cdef double pairwise_sum(const double *values, Py_ssize_t count) noexcept nogil:
    """Sum in the order in which NumPy sums a contiguous array: by halves down to 128 values, and those in 8 lanes."""
    cdef double lanes[8]
    cdef double total = 0
    cdef Py_ssize_t i, half = count // 16 * 8, n_in_lanes = count // 8 * 8
    if count > 128:
        return pairwise_sum(values, half) + pairwise_sum(values + half, count - half)
    if n_in_lanes:
        for i in range(8):
            lanes[i] = values[i]
        for i in range(8, n_in_lanes):
            lanes[i & 7] += values[i]
        total = ((lanes[0] + lanes[1]) + (lanes[2] + lanes[3])) + ((lanes[4] + lanes[5]) + (lanes[6] + lanes[7]))
    for i in range(n_in_lanes, count):
        total += values[i]
    return total


cdef inline double sum_over_folds(const double *values, Py_ssize_t n_folds, bint is_pairwise) noexcept nogil:
    cdef double total = 0
    cdef Py_ssize_t fold
    if is_pairwise:
        return pairwise_sum(values, n_folds)
    for fold in range(n_folds):
        total += values[fold]
    return total


cdef double deviation(const double *shares, Py_ssize_t n_folds, bint is_pairwise, double *squares) noexcept nogil:
    """Return the standard deviation of one class's shares in the folds. `squares` is working memory."""
    cdef double mean = sum_over_folds(shares, n_folds, is_pairwise) / n_folds
    cdef Py_ssize_t fold
    for fold in range(n_folds):
        squares[fold] = (shares[fold] - mean) * (shares[fold] - mean)
    return sqrt(sum_over_folds(squares, n_folds, is_pairwise) / n_folds)


def assign_by_classes(const double[:, ::1] counts, const double[::1] class_sizes, double[:, ::1] fold_counts,
                      int64_t[::1] folds):
    """Put each group in turn in the fold that leaves the classes most evenly spread, or if that is close, the smaller.

    `counts` is groups by classes, and `fold_counts` classes by folds. The imbalance is the mean, over classes, of the
    standard deviation of a class's shares in the folds. Rounding decides between folds that are equally good, so every
    sum is taken in NumPy's order, which gives scikit-learn's folds. NumPy sums a lone column pairwise.
    """
    cdef Py_ssize_t n_classes = fold_counts.shape[0], n_folds = fold_counts.shape[1], group, fold, label, best
    cdef double imbalance, least, share
    cdef bint is_pairwise = n_classes == 1
    if not (0 < n_classes == counts.shape[1] == class_sizes.shape[0] and n_folds and folds.shape[0] == counts.shape[0]):
        raise ValueError("The folds do not fit the groups.")
    cdef double[:, ::1] shares = np.divide(fold_counts, np.asarray(class_sizes)[:, None])
    cdef double[::1] fold_sizes = np.sum(fold_counts, axis=0)
    cdef double[::1] deviations = np.empty(n_classes), squares = np.empty(n_folds)
    with nogil:
        for label in range(n_classes):
            deviations[label] = deviation(&shares[label, 0], n_folds, is_pairwise, &squares[0])
        for group in range(counts.shape[0]):
            best, least = 0, INFINITY
            for fold in range(n_folds):
                for label in range(n_classes):
                    if counts[group, label]:  # the other classes keep their deviations
                        share = shares[label, fold]
                        shares[label, fold] = (fold_counts[label, fold] + counts[group, label]) / class_sizes[label]
                        deviations[label] = deviation(&shares[label, 0], n_folds, is_pairwise, &squares[0])
                        shares[label, fold] = share
                imbalance = pairwise_sum(&deviations[0], n_classes) / n_classes
                if imbalance < least or (  # "close" is as `np.isclose` defines it
                        fabs(imbalance - least) <= 1e-8 + 1e-5 * least and fold_sizes[fold] < fold_sizes[best]):
                    best, least = fold, imbalance
            folds[group] = best
            for label in range(n_classes):
                if counts[group, label]:
                    fold_sizes[best] += counts[group, label]
                    fold_counts[label, best] += counts[group, label]
                    shares[label, best] = fold_counts[label, best] / class_sizes[label]
                    deviations[label] = deviation(&shares[label, 0], n_folds, is_pairwise, &squares[0])
