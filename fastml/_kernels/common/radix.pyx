"""A radix sort of 64-bit words. NumPy's sort is about as quick with AVX2, but its AVX-512 form is slow on Zen 4."""

from libc.stdint cimport uint32_t
from libc.string cimport memcpy, memset

cdef enum:
    DIGITS = 3  # they cover the highest bits that differ, which tell nearly all of a column's values apart
    MAX_DIGIT_BITS = 11
    MAX_INSERTION_SORT = 24


cdef inline void insertion_sort(uint64_t* words, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t i, at
    cdef uint64_t word
    for i in range(1, count):
        word, at = words[i], i
        while at and words[at - 1] > word:
            words[at] = words[at - 1]
            at -= 1
        words[at] = word


cdef void radix_passes(uint64_t* words, Py_ssize_t count, int shift, int bits, uint64_t* buffer) noexcept nogil:
    """Sort stably by the digits from bit `shift` up. An odd number of digits leaves the words in `buffer`."""
    cdef uint32_t starts[DIGITS][1 << MAX_DIGIT_BITS]
    cdef uint32_t start
    cdef uint64_t word, value, mask = (1 << bits) - 1
    cdef Py_ssize_t digit, i
    for digit in range(DIGITS):
        memset(starts[digit], 0, sizeof(uint32_t) << bits)
    for i in range(count):
        for digit in range(DIGITS):
            starts[digit][(words[i] >> (shift + digit * bits)) & mask] += 1
    for digit in range(DIGITS):
        start = 0
        for i in range(1 << bits):
            starts[digit][i], start = start, start + starts[digit][i]
        for i in range(count):
            word = words[i]
            value = (word >> (shift + digit * bits)) & mask
            buffer[starts[digit][value]] = word
            starts[digit][value] += 1
        words, buffer = buffer, words


cdef void sort_words(uint64_t* words, Py_ssize_t count, uint64_t sorted_bits, uint64_t* buffer) noexcept nogil:
    """Sort fewer than 2^32 words, whose lowest bits, those in the mask `sorted_bits`, are already in order."""
    cdef uint64_t differing = 0
    cdef Py_ssize_t i, first = 0
    cdef int bits = 1, shift = 0
    if count <= MAX_INSERTION_SORT:
        insertion_sort(words, count)
        return
    for i in range(count):
        differing |= (words[i] ^ words[0]) & ~sorted_bits
    if differing == 0:
        return
    while bits < MAX_DIGIT_BITS and count >> (bits + 1):
        bits += 1
    while differing >> shift >> DIGITS * bits:
        shift += 1
    radix_passes(words, count, shift, bits, buffer)
    memcpy(words, buffer, count * sizeof(uint64_t))
    if differing >> shift << shift == differing:
        return
    for i in range(1, count + 1):
        if i == count or (words[i] ^ words[i - 1]) >> shift:
            if i - first > 1:
                sort_words(words + first, i - first, sorted_bits, buffer)
            first = i
