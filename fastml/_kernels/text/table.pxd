"""A hash table that numbers distinct byte strings in order of appearance, with linear probing.

Strings are read and copied in words, so each must be followed by PADDING readable bytes. The hash has Python's random
seed, so no text can be prepared to collide, and no result depends on it.
"""

from cpython.mem cimport PyMem_RawCalloc, PyMem_RawFree
from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcmp, memcpy, memset

from ..common.simd cimport prefetch
from .growth cimport out_of_memory, reserve

cdef extern from *:
    ctypedef unsigned long long uint128_t "unsigned __int128"

cdef enum:
    PADDING = 16


cdef struct Term:
    int64_t start  # in the table's text
    int64_t position  # for the table's owner to use. It starts at -1
    int64_t total  # occurrences
    uint32_t n_documents
    uint32_t length  # in bytes


cdef struct Table:  # all zeros is an empty one
    uint64_t* slots  # a term's hash in the high half and its number plus one in the low half, or 0
    Term* terms
    uint8_t* text
    Py_ssize_t n_slots  # a power of two
    Py_ssize_t n_terms
    Py_ssize_t n_bytes
    Py_ssize_t term_capacity
    Py_ssize_t byte_capacity


cdef inline uint64_t process_seed() except? 0:
    return <uint64_t>hash(b"terms")


cdef inline uint64_t word_at(const uint8_t* text) noexcept nogil:
    cdef uint64_t word
    memcpy(&word, text, 8)
    return word


cdef inline const uint8_t* mask_of(Py_ssize_t length) noexcept nogil:
    """Return 16 bytes, of which the first `length` have every bit set and the rest none."""
    cdef const char* ones_then_zeros = (b"\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff"
                                        b"\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0")
    return <const uint8_t*>ones_then_zeros + 16 - length


cdef inline uint64_t folded_product(uint64_t a, uint64_t b) noexcept nogil:
    cdef uint128_t product = <uint128_t>a * b
    return <uint64_t>product ^ <uint64_t>(product >> 64)


cdef inline uint32_t hash_of(const uint8_t* text, Py_ssize_t length, uint64_t seed) noexcept nogil:
    """Hash by folded multiplication, as in wyhash. Up to 16 bytes take no branch."""
    cdef uint64_t state = (seed + <uint64_t>length) * 0x9E3779B97F4A7C15ULL
    while length > 16:
        state = folded_product(word_at(text) ^ seed, word_at(text + 8) ^ state)
        text += 16
        length -= 16
    cdef const uint8_t* mask = mask_of(length)
    state = folded_product((word_at(text) & word_at(mask)) ^ seed, (word_at(text + 8) & word_at(mask + 8)) ^ state)
    return <uint32_t>folded_product(state, 0x9E3779B97F4A7C15ULL)


cdef inline bint are_equal(const uint8_t* a, const uint8_t* b, Py_ssize_t length) noexcept nogil:
    if length > 16:
        return memcmp(a, b, length) == 0
    cdef const uint8_t* mask = mask_of(length)
    return (((word_at(a) ^ word_at(b)) & word_at(mask)) | ((word_at(a + 8) ^ word_at(b + 8)) & word_at(mask + 8))) == 0


cdef inline void copy_term(uint8_t* out, const uint8_t* text, Py_ssize_t length) noexcept nogil:
    """Copy a string, and up to PADDING bytes after it."""
    if length <= PADDING:
        memcpy(out, text, PADDING)
    else:
        memcpy(out, text, length)


cdef inline void clear_table(Table* table) noexcept nogil:
    PyMem_RawFree(table.slots)
    PyMem_RawFree(table.terms)
    PyMem_RawFree(table.text)
    memset(table, 0, sizeof(Table))


cdef inline int reserve_terms(Table* table, Py_ssize_t count) except -1 nogil:
    """Make room for `count` terms in all, in at most five eighths of the slots."""
    cdef Py_ssize_t i, at, n_slots = max(table.n_slots, 16)
    cdef uint64_t* slots
    reserve(&table.terms, &table.term_capacity, count, sizeof(Term))
    while 8 * count > 5 * n_slots:
        n_slots *= 2
    if n_slots == table.n_slots:
        return 0
    slots = <uint64_t*>PyMem_RawCalloc(n_slots, sizeof(uint64_t))
    if slots == NULL:
        return out_of_memory()
    for i in range(table.n_slots):
        if table.slots[i]:
            at = (table.slots[i] >> 32) & (n_slots - 1)
            while slots[at]:
                at = (at + 1) & (n_slots - 1)
            slots[at] = table.slots[i]
    PyMem_RawFree(table.slots)
    table.slots, table.n_slots = slots, n_slots
    return 0


cdef inline uint64_t* slot_of(const Table* table, const uint8_t* text, Py_ssize_t length,
                              uint32_t hashed) noexcept nogil:
    """Return the slot that holds a string, or the empty one where it belongs. The table must have slots."""
    cdef Py_ssize_t at = hashed & (table.n_slots - 1)
    cdef const Term* term
    while table.slots[at]:
        if table.slots[at] >> 32 == hashed:
            term = &table.terms[<uint32_t>table.slots[at] - 1]
            if term.length == length and are_equal(table.text + term.start, text, length):
                break
        at = (at + 1) & (table.n_slots - 1)
    return &table.slots[at]


cdef inline Py_ssize_t find_term(const Table* table, const uint8_t* text, Py_ssize_t length,
                                 uint32_t hashed) noexcept nogil:
    """Return a string's number, or -1."""
    return <Py_ssize_t><uint32_t>slot_of(table, text, length, hashed)[0] - 1


cdef inline Py_ssize_t intern_term(Table* table, const uint8_t* text, Py_ssize_t length,
                                   uint32_t hashed) except -1 nogil:
    """Return a string's number, which is the next one if it is new. `reserve_terms` must have made room for it."""
    cdef uint64_t* slot = slot_of(table, text, length, hashed)
    if slot[0] == 0:
        reserve(&table.text, &table.byte_capacity, table.n_bytes + length + PADDING, 1)
        copy_term(table.text + table.n_bytes, text, length)
        table.terms[table.n_terms] = Term(table.n_bytes, -1, 0, 0, length)
        table.n_bytes += length
        table.n_terms += 1
        slot[0] = <uint64_t>hashed << 32 | <uint64_t>table.n_terms
    return <uint32_t>slot[0] - 1


cdef inline void prefetch_terms(const Table* table, const uint64_t* keys, Py_ssize_t count) noexcept nogil:
    """Start to load what the lookups of these keys will read. A key has a hash in its high half.

    In a large table a lookup misses the cache three times in a row: for the slot, the term and its text. Here the
    misses of many lookups overlap.
    """
    cdef Py_ssize_t i, mask = table.n_slots - 1
    cdef uint64_t slot
    cdef uint32_t number
    if table.n_terms == 0:
        return
    for i in range(count):
        prefetch(&table.slots[(keys[i] >> 32) & mask])
    for i in range(count):
        slot = table.slots[(keys[i] >> 32) & mask]
        number = (<uint32_t>slot - 1) * (slot >> 32 == keys[i] >> 32) * (slot != 0)
        prefetch(table.text + table.terms[number].start)
