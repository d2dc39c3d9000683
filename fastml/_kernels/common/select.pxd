"""Quickselect without unpredictable branches."""

from libc.stdint cimport uint64_t

from .simd cimport real


cdef inline real select(const real* values, Py_ssize_t count, Py_ssize_t rank, real* scratch) noexcept nogil:
    """Return the value that sorting would put at `rank`. `scratch` holds 2 * count values."""
    cdef real* below = scratch
    cdef real* above = scratch + count
    cdef real pivot, value
    cdef Py_ssize_t i, n_below, n_above
    cdef uint64_t state = 0x9E3779B97F4A7C15ULL
    while True:
        state = state * 6364136223846793005ULL + 1442695040888963407ULL  # random pivots, so no input is quadratic
        pivot = values[((state >> 32) * count) >> 32]
        n_below = n_above = 0
        for i in range(count):  # in place after the first round: writes never pass the read
            value = values[i]
            below[n_below] = value
            above[n_above] = value
            n_below += value < pivot
            n_above += value > pivot
        if rank < n_below:
            values, count = below, n_below
        elif rank >= count - n_above:
            values, rank, count = above, rank - (count - n_above), n_above
        else:
            return pivot
