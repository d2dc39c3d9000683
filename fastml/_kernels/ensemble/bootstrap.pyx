# build: simd
"""Counts the rows of a bootstrap sample, several times as fast as NumPy can draw them.

The numbers are those of `RandomState.randint`: words of the Mersenne Twister (Matsumoto and Nishimura, 1998), masked to
the bits of the last row, and rejected if they exceed it.
"""

from libc.stdint cimport int64_t, uint32_t

cdef enum:
    N_WORDS = 624
    SHIFT = 397


cdef inline uint32_t twisted(uint32_t word, uint32_t following, uint32_t distant) noexcept nogil:
    return distant ^ ((word & 0x80000000u) | (following & 0x7fffffffu)) >> 1 ^ (-(following & 1) & 0x9908b0dfu)


cdef inline uint32_t tempered(uint32_t word) noexcept nogil:
    word ^= word >> 11
    word ^= word << 7 & 0x9d2c5680u
    word ^= word << 15 & 0xefc60000u
    return word ^ word >> 18


def count_uniform_draws(uint32_t seed, Py_ssize_t n_draws, int64_t[::1] counts not None):
    """Add 1 to a row's count each time that `RandomState(seed).randint(len(counts), size=n_draws)` has it."""
    if not 0 < counts.shape[0] <= 1LL << 32:
        raise ValueError("A bootstrap needs from 1 to 2**32 rows.")
    cdef uint32_t state[N_WORDS]
    cdef uint32_t rows[N_WORDS]
    cdef uint32_t last = counts.shape[0] - 1, mask = 0, row
    cdef Py_ssize_t n_accepted, i
    with nogil:
        while mask < last:
            mask = 2 * mask + 1
        state[0] = seed
        for i in range(1, N_WORDS):
            state[i] = 1812433253u * (state[i - 1] ^ state[i - 1] >> 30) + <uint32_t>i
        while n_draws > 0:
            for i in range(N_WORDS - SHIFT):
                state[i] = twisted(state[i], state[i + 1], state[i + SHIFT])
            for i in range(N_WORDS - SHIFT, N_WORDS - 1):
                state[i] = twisted(state[i], state[i + 1], state[i + SHIFT - N_WORDS])
            state[N_WORDS - 1] = twisted(state[N_WORDS - 1], state[0], state[SHIFT - 1])
            for i in range(N_WORDS):
                rows[i] = tempered(state[i]) & mask
            n_accepted = 0
            for i in range(N_WORDS):
                row = rows[n_accepted] = rows[i]
                n_accepted += row <= last
            for i in range(min(n_accepted, n_draws)):
                counts[rows[i]] += 1
            n_draws -= n_accepted
