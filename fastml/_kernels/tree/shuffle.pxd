"""A node's random order of features, computed one index at a time so that no permutation is stored.

The permutation is a rotation followed by the swap-or-not shuffle (Hoang, Morris and Rogaway, 2012).
"""

from libc.math cimport INFINITY
from libc.stdint cimport uint64_t

from .node cimport mix64

cdef enum:
    SHUFFLE_ROUNDS = 6


cdef struct Shuffle:
    uint64_t seed
    uint64_t n_features
    uint64_t rotation
    uint64_t round_seeds[SHUFFLE_ROUNDS]
    uint64_t pivots[SHUFFLE_ROUNDS]


cdef inline void make_shuffle(Shuffle* shuffle, uint64_t seed, uint64_t n_features) noexcept nogil:
    cdef int i
    shuffle.seed, shuffle.n_features, shuffle.rotation = seed, n_features, mix64(~seed) % n_features
    for i in range(SHUFFLE_ROUNDS):
        seed = mix64(seed + 1)
        shuffle.round_seeds[i], shuffle.pivots[i] = seed, (seed >> 32) * n_features >> 32


cdef inline uint64_t wrapped(const Shuffle* shuffle, uint64_t index) noexcept nogil:
    """Reduce an index below twice the number of features. A branch here would be mispredicted half of the time."""
    return min(index, index - shuffle.n_features)


cdef inline uint64_t swap_or_not(const Shuffle* shuffle, int i, uint64_t index) noexcept nogil:
    """Apply one round. A round is its own inverse."""
    cdef uint64_t partner = wrapped(shuffle, shuffle.pivots[i] + shuffle.n_features - index)
    return index ^ ((index ^ partner) & -(mix64(shuffle.round_seeds[i] + max(index, partner)) & 1))


cdef inline Py_ssize_t shuffled_index(const Shuffle* shuffle, uint64_t feature) noexcept nogil:
    """Return a feature's index in the random order."""
    cdef uint64_t index = wrapped(shuffle, feature + shuffle.rotation)
    cdef int i
    for i in range(SHUFFLE_ROUNDS):
        index = swap_or_not(shuffle, i, index)
    return index


cdef inline Py_ssize_t feature_at_index(const Shuffle* shuffle, uint64_t index) noexcept nogil:
    """Return the feature at an index of the random order. This is the inverse of `shuffled_index`."""
    cdef int i
    for i in range(SHUFFLE_ROUNDS - 1, -1, -1):
        index = swap_or_not(shuffle, i, index)
    return wrapped(shuffle, index + shuffle.n_features - shuffle.rotation)


cdef inline double uniform_draw(uint64_t node_seed, Py_ssize_t feature) noexcept nogil:
    """Return a uniform number in [0, 1) that depends only on the node's seed and the feature."""
    return (mix64(~node_seed + mix64(feature + 1)) >> 11) / 9007199254740992.0


cdef inline double random_threshold(double low, double high, double fraction) noexcept nogil:
    """Return the threshold at this fraction of the way between a column's extremes in a node.

    If they are equal it is infinite, which separates only the missing values.
    """
    cdef double drawn = low * (1 - fraction) + high * fraction
    return INFINITY if low == high else drawn if low <= drawn < high else low + 0.0
