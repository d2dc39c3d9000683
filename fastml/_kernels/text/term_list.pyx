"""Sorting, indexing and decoding terms that lie one after another in an array of UTF-8."""

import numpy as np

from libc.stdint cimport UINT32_MAX, UINT64_MAX, int64_t, uint8_t, uint32_t, uint64_t

from ..common.radix cimport sort_words
from ..common.scratch cimport Scratch
from ..common.simd cimport prefetch
from .counts cimport decode_term
from .table cimport PADDING, PROBES_PER_RUN, Probe, intern_term, prefetch_terms, probe_text, process_seed, reserve_terms
from .tokens cimport TermSet

cdef enum:
    PREFETCH_DISTANCE = 8  # in terms
    MAX_BUCKETS = 256

TEXT_PADDING = PADDING
MAX_SPLITTERS = MAX_BUCKETS - 1

cdef uint64_t SEED = process_seed()


cdef inline uint64_t key_of(const uint8_t* text, const int64_t* offsets, Py_ssize_t term,
                            Py_ssize_t depth) noexcept nogil:
    """Return four of a term's bytes from `depth` on, each plus one, and zeros after its end. UTF-8 has no byte 255."""
    cdef Py_ssize_t start = min(offsets[term] + depth, offsets[term + 1]), count = min(offsets[term + 1] - start, 4)
    cdef const uint8_t* at = text + start
    cdef uint32_t key = (<uint32_t>at[0] << 24 | at[1] << 16 | at[2] << 8 | at[3]) + 0x01010101U
    return key & 0xFFFFFFFF00000000ULL >> 8 * count


cdef inline uint64_t prefix_of(const uint8_t* text, const int64_t* offsets, Py_ssize_t term) noexcept nogil:
    return key_of(text, offsets, term, 0) << 32 | key_of(text, offsets, term, 4)


cdef void sort_from(const uint8_t* text, const int64_t* offsets, uint64_t* words, Py_ssize_t count, Py_ssize_t depth,
                    uint64_t* buffer) noexcept nogil:
    """Radix sort terms that agree in their first `depth` bytes. The low half of a word is a term's position.

    The longest run of ties is sorted by the loop and not by recursion, whose depth is therefore logarithmic.
    """
    cdef Py_ssize_t i, first, run_start, run_count, longest_start, longest_count
    while count > 1:
        for i in range(count):
            prefetch(&offsets[<uint32_t>words[min(i + 2 * PREFETCH_DISTANCE, count - 1)]])
            prefetch(text + offsets[<uint32_t>words[min(i + PREFETCH_DISTANCE, count - 1)]])
            words[i] = key_of(text, offsets, <uint32_t>words[i], depth) << 32 | <uint32_t>words[i]
        sort_words(words, count, UINT32_MAX, buffer)
        first = longest_start = longest_count = 0
        depth += 4
        for i in range(1, count + 1):
            if i < count and words[i] >> 32 == words[first] >> 32:
                continue
            run_start, run_count, first = first, i - first, i
            if run_count == 1 or words[run_start] >> 32 == 0:  # no bytes are left to tell these apart
                continue
            if run_count > longest_count:
                run_start, run_count, longest_start, longest_count = longest_start, longest_count, run_start, run_count
            sort_from(text, offsets, words + run_start, run_count, depth, buffer)
        words, count = words + longest_start, longest_count


def distribute(const int64_t[::1] positions not None, const uint8_t[::1] buckets not None, int64_t[::1] starts not None,
               int64_t[::1] out not None):
    """Write each position to `out` at its bucket's start, which then moves on by one."""
    cdef Py_ssize_t i
    cdef bint is_valid = buckets.shape[0] == positions.shape[0]
    with nogil:
        for i in range(positions.shape[0]):
            is_valid = is_valid and buckets[i] < starts.shape[0] and 0 <= starts[buckets[i]] < out.shape[0]
            if is_valid:
                out[starts[buckets[i]]] = positions[i]
                starts[buckets[i]] += 1
    if not is_valid:
        raise ValueError("The buckets do not fit the positions.")


cdef class TermList:
    """Terms, given as their joined text and TEXT_PADDING bytes, and the offsets of their starts and of their end."""

    cdef const uint8_t[::1] held_text
    cdef const int64_t[::1] offsets
    cdef const uint8_t* text

    def __cinit__(self, const uint8_t[::1] text not None, const int64_t[::1] offsets not None):
        cdef Py_ssize_t i
        cdef bint is_valid = 0 < offsets.shape[0] <= UINT32_MAX
        for i in range(offsets.shape[0]):
            is_valid &= (offsets[i - 1] if i else 0) <= offsets[i] <= text.shape[0] - PADDING
        if not is_valid:
            raise ValueError("The offsets do not fit the text.")
        self.held_text, self.offsets, self.text = text, offsets, &text[0]

    cdef int check_positions(self, const int64_t[::1] positions) except -1:
        cdef Py_ssize_t i
        cdef uint64_t greatest = 0
        for i in range(positions.shape[0]):
            greatest = max(greatest, <uint64_t>positions[i])
        if positions.shape[0] and greatest >= <uint64_t>self.offsets.shape[0] - 1:
            raise ValueError("A position is out of range.")
        return 0

    def prefixes(self, const int64_t[::1] positions not None):
        """Return a number for the first eight bytes of each of these terms, which sorts as they do."""
        cdef Py_ssize_t i
        self.check_positions(positions)
        result = np.empty(positions.shape[0], np.uint64)
        cdef uint64_t[::1] prefixes = result
        for i in range(positions.shape[0]):
            prefixes[i] = prefix_of(self.text, &self.offsets[0], positions[i])
        return result

    def find_buckets(self, const int64_t[::1] positions not None, const uint64_t[::1] splitters not None):
        """Return each term's bucket, the number of sorted splitters below its prefix, and each bucket's size."""
        cdef uint64_t padded[MAX_BUCKETS]
        cdef uint64_t prefix
        cdef Py_ssize_t i, bit, bucket
        self.check_positions(positions)
        if splitters.shape[0] >= MAX_BUCKETS:
            raise ValueError("There are too many splitters.")
        result = np.empty(positions.shape[0], np.uint8), np.zeros(splitters.shape[0] + 1, np.int64)
        cdef uint8_t[::1] buckets = result[0]
        cdef int64_t[::1] sizes = result[1]
        with nogil:
            for i in range(MAX_BUCKETS):
                padded[i] = splitters[i] if i < splitters.shape[0] else UINT64_MAX
            for i in range(positions.shape[0]):
                prefix, bucket = prefix_of(self.text, &self.offsets[0], positions[i]), 0
                for bit in range(7, -1, -1):  # a binary search without branches
                    bucket += <Py_ssize_t>(padded[bucket + (1 << bit) - 1] < prefix) << bit
                buckets[i] = bucket
                sizes[bucket] += 1
        return result

    def sort(self, int64_t[::1] positions not None):
        """Put positions in the order of their terms."""
        cdef Py_ssize_t i, count = positions.shape[0]
        cdef Scratch scratch = Scratch()
        cdef uint64_t* words = <uint64_t*>scratch.take(2 * count * sizeof(uint64_t))
        self.check_positions(positions)
        with nogil:
            for i in range(count):
                words[i] = positions[i]
            sort_from(self.text, &self.offsets[0], words, count, 0, words + count)
            for i in range(count):
                positions[i] = <uint32_t>words[i]

    def add_to(self, TermSet known not None, const int64_t[::1] positions not None, Py_ssize_t n_expected):
        """Add the terms at these positions to a set that no other thread has yet, and that will hold `n_expected`."""
        cdef Probe probes[PROBES_PER_RUN]
        cdef Py_ssize_t i, count, term, first = 0
        self.check_positions(positions)
        with nogil:
            reserve_terms(&known.table, max(known.table.n_terms + positions.shape[0], n_expected), SEED)
            while first < positions.shape[0]:
                count = min(positions.shape[0] - first, <Py_ssize_t>PROBES_PER_RUN)
                for i in range(count):
                    prefetch(self.text + self.offsets[positions[first + i]])
                for i in range(count):
                    term = positions[first + i]
                    probe_text(&probes[i], self.text + self.offsets[term], self.offsets[term + 1] - self.offsets[term],
                               SEED)
                prefetch_terms(&known.table, probes, count)
                for i in range(count):
                    intern_term(&known.table, &probes[i])
                first += count

    def decode(self, const int64_t[::1] positions not None, list objects not None):
        """Return the terms at these positions, as strings or as the ones of `objects` that they stand for."""
        cdef Py_ssize_t i, start, count = positions.shape[0]
        cdef list terms = []
        self.check_positions(positions)
        for i in range(count):
            if i + 2 * PREFETCH_DISTANCE < count:
                prefetch(&self.offsets[positions[i + 2 * PREFETCH_DISTANCE]])
                prefetch(self.text + self.offsets[positions[i + PREFETCH_DISTANCE]])
            start = self.offsets[positions[i]]
            terms.append(decode_term(self.text + start, self.offsets[positions[i] + 1] - start, objects))
        return terms
