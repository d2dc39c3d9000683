"""Finding the column of each of a block's terms: in a known vocabulary, or by hashing."""

import numpy as np

from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport int8_t, int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy

from .counts cimport TermCounts, decode_string, decode_term, is_object, object_number
from .table cimport (
    PROBES_PER_RUN, Probe, Term, find_term, length_of, prefetch_terms, probe_term, process_seed, text_of,
)
from .tokens cimport TermSet

cdef uint64_t SEED = process_seed()


def look_up_in_mapping(TermCounts counts not None, vocabulary):
    """Return each term's value in a mapping, or -1. It returns None if a value is no position in the mapping.

    A term that is no string has been looked up before, and its number is its value.
    """
    result = np.empty(counts.table.n_terms, np.int32)
    cdef int32_t[::1] columns = result
    cdef Py_ssize_t i, length, n_columns = len(vocabulary)
    cdef const uint8_t* text
    find = vocabulary.get
    for i in range(counts.table.n_terms):
        text, length = text_of(&counts.table, &counts.table.terms[i]), length_of(&counts.table.terms[i])
        column = object_number(text) if is_object(text, length) else find(decode_string(text, length))
        if column is not None and not 0 <= column < n_columns:
            return None
        columns[i] = -1 if column is None else column
        PyErr_CheckSignals()
    return result


def look_up_in_set(TermCounts counts not None, TermSet known not None, const int32_t[::1] known_columns):
    """Return each term's place in a set, or the one of `known_columns` at that place, or -1. It releases the GIL."""
    cdef bint has_columns = known_columns is not None
    if has_columns and known_columns.shape[0] != known.table.n_terms:
        raise ValueError("The columns do not fit the terms.")
    result = np.empty(counts.table.n_terms, np.int32)
    cdef int32_t[::1] columns = result
    cdef Probe probes[PROBES_PER_RUN]
    cdef const Term* term
    cdef Py_ssize_t i, count, first = 0
    with nogil:
        while first < counts.table.n_terms:
            count = min(counts.table.n_terms - first, <Py_ssize_t>PROBES_PER_RUN)
            for i in range(count):
                probe_term(&probes[i], &counts.table, first + i, SEED)
            prefetch_terms(&known.table, probes, count)
            for i in range(count):
                columns[first + i] = find_term(&known.table, &probes[i])
            first += count
        for i in range(counts.table.n_terms if has_columns else 0):
            term = &counts.table.terms[i]
            if columns[i] >= 0:
                columns[i] = known_columns[columns[i]]
            elif is_object(text_of(&counts.table, term), length_of(term)):  # equal to a string, and looked up before
                columns[i] = min(<Py_ssize_t>object_number(text_of(&counts.table, term)), known.table.n_terms - 1)
    return result


cdef inline uint32_t rotated(uint32_t word, int bits) noexcept nogil:
    return word << bits | word >> (32 - bits)


cdef inline uint32_t scrambled(uint32_t word) noexcept nogil:
    return rotated(word * 0xCC9E2D51U, 15) * 0x1B873593U


cdef int32_t murmur_hash(const uint8_t* text, Py_ssize_t length) noexcept nogil:
    """Return Austin Appleby's 32-bit MurmurHash3 with seed 0, on a little-endian processor."""
    cdef uint32_t word, state = 0
    cdef Py_ssize_t i
    for i in range(length // 4):
        memcpy(&word, text + 4 * i, 4)
        state = rotated(state ^ scrambled(word), 13) * 5U + 0xE6546B64U
    word = 0
    for i in range(length % 4):
        word = word << 8 | text[length - 1 - i]
    state ^= scrambled(word) ^ <uint32_t>length
    state = (state ^ state >> 16) * 0x85EBCA6BU
    state = (state ^ state >> 13) * 0xC2B2AE35U
    return <int32_t>(state ^ state >> 16)


cdef int32_t hash_object(term) except? -1:
    if not isinstance(term, bytes):
        raise TypeError(f"To be hashed, feature names must be strings or bytes, and the analyzer gave {term!r}.")
    return murmur_hash(term, len(term))


def hash_terms(TermCounts counts not None, uint32_t n_columns, list objects not None):
    """Return each term's column, which is the size of its hash modulo `n_columns`, and the sign of its hash."""
    if not 0 < n_columns < 1U << 31:
        raise ValueError("The number of columns is out of range.")
    result = np.empty(counts.table.n_terms, np.int32), np.empty(counts.table.n_terms, np.int8)
    cdef int32_t[::1] columns = result[0]
    cdef int8_t[::1] signs = result[1]
    cdef const uint8_t* text
    cdef Py_ssize_t i, length
    cdef int64_t hashed
    with nogil:
        for i in range(counts.table.n_terms):
            text, length = text_of(&counts.table, &counts.table.terms[i]), length_of(&counts.table.terms[i])
            if is_object(text, length):
                with gil:
                    hashed = hash_object(decode_term(text, length, objects))
            else:
                hashed = murmur_hash(text, length)
            signs[i] = -1 if hashed < 0 else 1
            columns[i] = <uint32_t>(hashed * signs[i]) % n_columns
    return result
