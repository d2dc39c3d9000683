"""The weighted median of each row of predictions, by which AdaBoost.R2 combines its estimators."""

from ..boosting.line_search cimport Residual, select_by_weight
from ..common.scratch cimport Scratch


def weighted_medians(const double[:, :] values not None, const double[::1] weights not None, double[::1] out not None):
    """Write, for each row of `values`, the lowest at which the weights of its columns reach half of their total."""
    cdef Py_ssize_t count = weights.shape[0], row, i
    if count == 0 or values.shape[1] != count or values.shape[0] != out.shape[0]:
        raise ValueError("The arrays do not fit each other.")
    cdef Scratch scratch = Scratch()
    cdef Residual* votes = <Residual*>scratch.take(count * sizeof(Residual))
    cdef double total = 0
    with nogil:
        for i in range(count):
            total += weights[i]
        for row in range(out.shape[0]):
            for i in range(count):
                votes[i] = Residual(values[row, i], weights[i])
            out[row] = select_by_weight(votes, count, total / 2)
