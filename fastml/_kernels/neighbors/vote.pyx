"""Turning neighbours into predictions. `labels` holds the class of each query's neighbours, nearest first."""

from libc.math cimport frexp, isinf, ldexp
from libc.stdint cimport int64_t
from libc.string cimport memset

from ..common.scratch cimport Scratch


def inverse_distance_weights(const double[:, :] distances, double[:, ::1] weights):
    """Write weights proportional to 1 / distance.

    If a query's smallest distance is 0 or infinite, the neighbours at that distance get 1 and the others 0.
    """
    cdef Py_ssize_t query, slot
    cdef double nearest, unit
    cdef int exponent
    if weights.shape[0] != distances.shape[0] or not 0 < weights.shape[1] == distances.shape[1]:
        raise ValueError("The weights do not fit the distances.")
    with nogil:
        for query in range(distances.shape[0]):
            nearest = distances[query, 0]
            frexp(nearest, &exponent)
            unit = ldexp(0.5, exponent)  # rounds as 1 / distance would, but cannot overflow
            for slot in range(distances.shape[1]):
                if nearest == 0 or isinf(nearest):
                    weights[query, slot] = distances[query, slot] == nearest
                else:
                    weights[query, slot] = unit / distances[query, slot]


cdef int check_votes(const int64_t[:, ::1] labels, const double[:, ::1] weights, Py_ssize_t n_queries,
                     Py_ssize_t n_classes) except -1:
    """Raise an error unless the shapes agree and every label is a class's index."""
    cdef Py_ssize_t query, slot
    cdef bint fits = labels.shape[0] == n_queries and labels.shape[1] > 0 and (
        weights is None or (weights.shape[0] == n_queries and weights.shape[1] == labels.shape[1]))
    for query in range(labels.shape[0]):
        for slot in range(labels.shape[1]):
            fits &= <size_t>labels[query, slot] < <size_t>n_classes
    if not fits:
        raise ValueError("The neighbours' labels do not fit the model's classes.")
    return 0


def count_votes(const int64_t[:, ::1] labels, const double[:, ::1] weights, double[:, ::1] votes):
    """Add each neighbour's weight, or 1, to the votes for its class."""
    cdef Py_ssize_t query, slot
    cdef bint weighted = weights is not None
    check_votes(labels, weights, votes.shape[0], votes.shape[1])
    with nogil:
        for query in range(labels.shape[0]):
            for slot in range(labels.shape[1]):
                votes[query, labels[query, slot]] += weights[query, slot] if weighted else 1


def majority_vote(const int64_t[:, ::1] labels, const double[:, ::1] weights, Py_ssize_t n_classes,
                  int64_t[::1] winners):
    """Write each query's class with the most votes, ties to the lowest. A query costs O(k), however many classes."""
    cdef Py_ssize_t query, slot, label, best
    cdef bint weighted = weights is not None
    check_votes(labels, weights, winners.shape[0], n_classes)
    cdef Scratch scratch = Scratch()
    cdef double* votes = <double*>scratch.take(n_classes * sizeof(double))
    with nogil:
        memset(votes, 0, n_classes * sizeof(double))
        for query in range(labels.shape[0]):
            for slot in range(labels.shape[1]):
                votes[labels[query, slot]] += weights[query, slot] if weighted else 1
            best = labels[query, 0]
            for slot in range(1, labels.shape[1]):
                label = labels[query, slot]
                if votes[label] > votes[best] or (votes[label] == votes[best] and label < best):
                    best = label
            for slot in range(labels.shape[1]):
                votes[labels[query, slot]] = 0
            winners[query] = best
