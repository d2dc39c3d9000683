"""Quantile regression forests (Meinshausen, 2006).

Each tree shares one unit of weight among the training rows in a query's leaf. Rows go by the rank of their target, and
two levels of bits mark those that have weight, so they are read in order without a sort.
"""

from libc.math cimport NAN
from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.string cimport memset

from ..common.scratch cimport Scratch
from ..common.simd cimport lowest_bit

cdef double TOLERANCE = 1e-12  # so that a share which is exactly the quantile reaches it, however its sum rounds


cdef struct Distribution:
    Py_ssize_t n_ranks
    double* weights  # by rank
    uint64_t* ranks  # a bit for each rank that has weight
    uint64_t* words  # a bit for each word of `ranks` that is not zero
    double total


cdef bint add_leaf(Distribution* found, const int32_t* ranks, Py_ssize_t count, const double* weights) noexcept nogil:
    """Share a weight of 1 among a leaf's rows. Return False if a rank does not exist."""
    cdef Py_ssize_t i, rank
    cdef double total = 0
    for i in range(count):
        if <size_t>ranks[i] >= <size_t>found.n_ranks:
            return False
        total += weights[ranks[i]]
    for i in range(count):
        rank = ranks[i]
        found.weights[rank] += weights[rank] / total
        found.ranks[rank >> 6] |= <uint64_t>1 << (rank & 63)
        found.words[rank >> 12] |= <uint64_t>1 << (rank >> 6 & 63)
    found.total += count > 0
    return True


cdef void take_quantiles(Distribution* found, const double* targets, const double[::1] quantiles,
                         double* out) noexcept nogil:
    """Write the least target at which the weight reaches each quantile, and empty the distribution."""
    cdef Py_ssize_t group, word, rank, n_done = 0
    cdef double below = 0, target = NAN
    for group in range((found.n_ranks >> 12) + 1):
        while found.words[group]:
            word = 64 * group + lowest_bit(found.words[group])
            found.words[group] &= found.words[group] - 1
            while found.ranks[word]:
                rank = 64 * word + lowest_bit(found.ranks[word])
                found.ranks[word] &= found.ranks[word] - 1
                below, target, found.weights[rank] = below + found.weights[rank], targets[rank], 0
                while n_done < quantiles.shape[0] and below >= quantiles[n_done] * found.total * (1 - TOLERANCE):
                    out[n_done], n_done = target, n_done + 1
    for rank in range(n_done, quantiles.shape[0]):
        out[rank] = target
    found.total = 0


cdef void* zeroed_words(Scratch scratch, Py_ssize_t count) except NULL:
    return memset(scratch.take(8 * count), 0, 8 * count)


def find_quantiles(const int64_t[:, ::1] leaves not None, const int32_t[::1] starts not None,
                   const int32_t[:, ::1] ranks not None, const double[::1] targets not None,
                   const double[::1] weights not None, const double[::1] quantiles not None,
                   double[:, ::1] out not None):
    """Write each query's quantiles, which must rise. Return False if the arrays do not fit each other.

    A query's leaf in tree t is an index into `starts`, and holds the rows `ranks[t, starts[leaf]:starts[leaf + 1]]`.
    """
    cdef Py_ssize_t n = targets.shape[0], row, tree, leaf
    if not (0 < n == weights.shape[0] == ranks.shape[1] and leaves.shape[1] == ranks.shape[0]
            and out.shape[0] == leaves.shape[0] and 0 < out.shape[1] == quantiles.shape[0]):
        return False
    cdef Scratch scratch = Scratch()
    cdef Distribution found = Distribution(n, <double*>zeroed_words(scratch, n),
                                           <uint64_t*>zeroed_words(scratch, (n >> 6) + 1),
                                           <uint64_t*>zeroed_words(scratch, (n >> 12) + 1), 0)
    with nogil:
        for row in range(leaves.shape[0]):
            for tree in range(leaves.shape[1]):
                leaf = leaves[row, tree]
                if not (0 <= leaf < starts.shape[0] - 1 and 0 <= starts[leaf] <= starts[leaf + 1] <= n
                        and add_leaf(&found, &ranks[tree, 0] + starts[leaf], starts[leaf + 1] - starts[leaf],
                                     &weights[0])):
                    with gil:
                        return False
            take_quantiles(&found, &targets[0], quantiles, &out[row, 0])
    return True
