"""The order of an epoch."""

from libc.stdint cimport int64_t, uint32_t

from .simd cimport prefetch

cdef enum:
    BATCH = 32  # of draws, whose rows are fetched together


def shuffle(int64_t[::1] order, uint32_t seed):
    """Fisher and Yates's shuffle on Marsaglia's xorshift (13, 17, 5), which gives scikit-learn's order for a seed."""
    cdef Py_ssize_t n = order.shape[0], first = 0, count, i
    cdef Py_ssize_t partners[BATCH]
    seed = seed or 1
    with nogil:
        while first < n - 1:
            count = min(BATCH, n - 1 - first)
            for i in range(count):
                seed ^= seed << 13
                seed ^= seed >> 17
                seed ^= seed << 5
                partners[i] = first + i + (seed & 0x7fffffff) % <uint32_t>min(n - first - i, <int64_t>1 << 31)
                prefetch(&order[partners[i]])
            for i in range(count):
                order[first + i], order[partners[i]] = order[partners[i]], order[first + i]
            first += count
