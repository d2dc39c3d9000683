"""The weighted median of each row of predictions, by which AdaBoost.R2 combines its estimators."""

from ..common.scratch cimport Scratch


cdef struct Vote:
    double value
    double weight


cdef double weighted_median(Vote* votes, Py_ssize_t count, double needed, Vote* spare) noexcept nogil:
    """Return the lowest value at which the cumulative weight reaches `needed`, by quickselect. Both arrays change."""
    cdef Py_ssize_t n_lower, n_higher, i
    cdef double pivot, lower_weight, higher_weight, total = 2 * needed
    cdef Vote vote
    while True:
        pivot, n_lower, n_higher, lower_weight, higher_weight = votes[count // 2].value, 0, 0, 0, 0
        for i in range(count):  # to avoid a branch, each vote is written to both sides
            vote = votes[i]
            votes[n_lower] = spare[n_higher] = vote
            n_lower += vote.value < pivot
            n_higher += vote.value > pivot
        for i in range(n_lower):
            lower_weight += votes[i].weight
        if n_lower and lower_weight >= needed:
            count, total = n_lower, lower_weight
            continue
        for i in range(n_higher):
            higher_weight += spare[i].weight
        if n_higher == 0 or total - higher_weight >= needed:
            return pivot
        votes, spare, count, needed, total = spare, votes, n_higher, needed - (total - higher_weight), higher_weight


def weighted_medians(const double[:, :] values not None, const double[::1] weights not None, double[::1] out not None):
    """Write, for each row of `values`, the lowest at which the weights of its columns reach half of their total."""
    cdef Py_ssize_t count = weights.shape[0], row, i
    if count == 0 or values.shape[1] != count or values.shape[0] != out.shape[0]:
        raise ValueError("The arrays do not fit each other.")
    cdef Scratch scratch = Scratch()
    cdef Vote* votes = <Vote*>scratch.take(2 * count * sizeof(Vote))
    cdef double total = 0
    with nogil:
        for i in range(count):
            total += weights[i]
        for row in range(out.shape[0]):
            for i in range(count):
                votes[i] = Vote(values[row, i], weights[i])
            out[row] = weighted_median(votes, count, total / 2, votes + count)
