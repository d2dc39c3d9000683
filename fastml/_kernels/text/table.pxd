"""A hash table that numbers distinct byte strings in order of appearance, with linear probing.

A lookup costs its cache misses. So a slot has four bytes, and a short string lies in its term beside its counts:

    slot    | the hash's bits above the slot's index | the term's number plus one |    or 0 if it is empty
    key     | up to 15 bytes, then zeros                          | their number |
            | where a longer string starts in `text` | its length |         0xFF |    on a little-endian processor

The hash has Python's random seed, so no text can be prepared to collide. No result depends on it.
"""

from cpython.mem cimport PyMem_RawCalloc, PyMem_RawFree
from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcmp, memcpy, memmove, memset

from ..common.simd cimport prefetch
from .growth cimport out_of_memory, reserve

cdef extern from *:
    ctypedef unsigned long long uint128_t "unsigned __int128"

cdef enum:
    PADDING = 16  # a string is read in words, so this many bytes from its start must be readable
    LONG_MARK = 0xFF
    MAX_TERMS = 1 << 30
    PROBES_PER_RUN = 64  # prefetched together, so that their cache misses overlap


cdef struct Key:
    uint64_t head
    uint64_t tail


cdef struct Term:
    Key key
    int64_t total  # occurrences
    uint32_t n_documents
    uint32_t position  # for the table's owner to use. It starts at 0


cdef struct Probe:  # a string to look up
    Key key  # without the start of a long string
    const uint8_t* text
    uint64_t hashed  # the table uses the low half


cdef struct Table:  # all zeros is an empty one
    uint32_t* slots
    Term* terms  # aligned within `term_memory`, so that none straddles two cache lines
    char* term_memory
    uint8_t* text
    Py_ssize_t n_slots  # a power of two
    Py_ssize_t n_terms
    Py_ssize_t n_bytes
    Py_ssize_t term_capacity
    Py_ssize_t byte_capacity


cdef inline uint64_t process_seed() except? 0:
    return <uint64_t>hash(b"terms")


cdef inline uint64_t word_at(const void* bytes) noexcept nogil:
    cdef uint64_t word
    memcpy(&word, bytes, 8)
    return word


cdef inline uint64_t folded_product(uint64_t a, uint64_t b) noexcept nogil:
    cdef uint128_t product = <uint128_t>a * b
    return <uint64_t>product ^ <uint64_t>(product >> 64)


cdef inline uint64_t absorb(uint64_t state, uint64_t head, uint64_t tail, uint64_t seed) noexcept nogil:
    """Hash 16 more bytes by folded multiplication, as wyhash does."""
    return folded_product(folded_product(head ^ seed, tail ^ state * 0xD6E8FEB86659FD93ULL), 0x9E3779B97F4A7C15ULL)


cdef inline bint is_long(Key key) noexcept nogil:
    return key.tail >> 56 == LONG_MARK


cdef inline Py_ssize_t length_of(const Term* term) noexcept nogil:
    return <uint32_t>term.key.tail if is_long(term.key) else term.key.tail >> 56


cdef inline const uint8_t* text_of(const Table* table, const Term* term) noexcept nogil:
    return table.text + term.key.head if is_long(term.key) else <uint8_t*>&term.key


cdef inline void probe_text(Probe* probe, const uint8_t* text, Py_ssize_t length, uint64_t seed) noexcept nogil:
    cdef const char* ones_then_zeros = (b"\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff"
                                        b"\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0")
    cdef uint64_t state = seed + <uint64_t>length
    cdef Py_ssize_t i
    probe.text = text
    if length < 16:
        probe.key.head = word_at(text) & word_at(ones_then_zeros + 16 - length)
        probe.key.tail = word_at(text + 8) & word_at(ones_then_zeros + 24 - length) | <uint64_t>length << 56
        probe.hashed = absorb(seed, probe.key.head, probe.key.tail, seed)
        return
    for i in range((length - 1) // 16):
        state = absorb(state, word_at(text + 16 * i), word_at(text + 16 * i + 8), seed)
    probe.key = Key(0, <uint64_t>LONG_MARK << 56 | <uint64_t>length)
    probe.hashed = absorb(state, word_at(text + length - 16), word_at(text + length - 8), seed)


cdef inline void probe_term(Probe* probe, const Table* table, Py_ssize_t number, uint64_t seed) noexcept nogil:
    cdef const Term* term = &table.terms[number]
    if is_long(term.key):
        probe_text(probe, text_of(table, term), length_of(term), seed)
    else:
        probe[0] = Probe(term.key, NULL, absorb(seed, term.key.head, term.key.tail, seed))


cdef inline void clear_table(Table* table) noexcept nogil:
    PyMem_RawFree(table.slots)
    PyMem_RawFree(table.term_memory)
    PyMem_RawFree(table.text)
    memset(table, 0, sizeof(Table))


cdef inline int grow_terms(Table* table, Py_ssize_t count) except -1 nogil:
    cdef size_t old_gap = <size_t>table.terms - <size_t>table.term_memory
    reserve(&table.term_memory, &table.term_capacity, count + 1, sizeof(Term))  # one more, for the gap
    cdef size_t gap = -<size_t>table.term_memory % sizeof(Term)
    table.terms = <Term*>(table.term_memory + gap)
    if gap != old_gap:
        memmove(table.terms, table.term_memory + old_gap, table.n_terms * sizeof(Term))
    return 0


cdef inline int reserve_terms(Table* table, Py_ssize_t count, uint64_t seed) except -1 nogil:
    """Make room for `count` terms in all, in at most half of the slots."""
    cdef Py_ssize_t number, at, n_slots = max(table.n_slots, 16)
    cdef uint32_t* slots
    cdef Probe probe
    if count > MAX_TERMS:
        with gil:
            raise ValueError("A document or vocabulary has over a billion distinct terms.")
    if count >= table.term_capacity:
        grow_terms(table, count)
    while 2 * count > n_slots:
        n_slots *= 2
    if n_slots == table.n_slots:
        return 0
    slots = <uint32_t*>PyMem_RawCalloc(n_slots, sizeof(uint32_t))
    if slots == NULL:
        return out_of_memory()
    for number in range(table.n_terms):
        probe_term(&probe, table, number, seed)
        at = probe.hashed & (n_slots - 1)
        while slots[at]:
            at = (at + 1) & (n_slots - 1)
        slots[at] = <uint32_t>(probe.hashed & -n_slots) | (number + 1)
    PyMem_RawFree(table.slots)
    table.slots, table.n_slots = slots, n_slots
    return 0


cdef inline void prefetch_terms(const Table* table, const Probe* probes, Py_ssize_t count) noexcept nogil:
    """Start to load the slots that these lookups will read first, and any term that those name with the same hash."""
    cdef Py_ssize_t i
    cdef uint32_t hashed, first, second, mask = table.n_slots - 1
    for i in range(count):
        prefetch(&table.slots[probes[i].hashed & mask])
    for i in range(count):
        hashed = probes[i].hashed
        first, second = table.slots[hashed & mask], table.slots[hashed + 1 & mask]
        first = first * ((first ^ hashed) <= mask) | second * ((second ^ hashed) <= mask)
        prefetch(table.terms - 1 + (first & mask))


cdef inline uint32_t* slot_of(const Table* table, const Probe* probe) noexcept nogil:
    """Return the slot that holds a string, or the empty one where it belongs. The table must have slots."""
    cdef uint32_t mask = table.n_slots - 1, at = probe.hashed & mask
    cdef const Term* term
    while table.slots[at]:
        if (table.slots[at] ^ <uint32_t>probe.hashed) <= mask:
            term = &table.terms[(table.slots[at] & mask) - 1]
            if term.key.tail == probe.key.tail and (
                    memcmp(text_of(table, term), probe.text, length_of(term)) == 0 if is_long(probe.key)
                    else term.key.head == probe.key.head):
                break
        at = (at + 1) & mask
    return &table.slots[at]


cdef inline Py_ssize_t find_term(const Table* table, const Probe* probe) noexcept nogil:
    """Return a string's number, or -1."""
    return (slot_of(table, probe)[0] & (table.n_slots - 1)) - 1


cdef inline Py_ssize_t intern_term(Table* table, const Probe* probe) except -1 nogil:
    """Return a string's number, which is the next one if it is new. `reserve_terms` must have made room for it."""
    cdef uint32_t* slot = slot_of(table, probe)
    cdef Term* term
    if slot[0] == 0:
        term = &table.terms[table.n_terms]
        term[0] = Term(probe.key, 0, 0, 0)
        if is_long(probe.key):
            reserve(&table.text, &table.byte_capacity, table.n_bytes + length_of(term), 1)
            memcpy(table.text + table.n_bytes, probe.text, length_of(term))
            term.key.head = table.n_bytes
            table.n_bytes += length_of(term)
        table.n_terms += 1
        slot[0] = <uint32_t>(probe.hashed & -table.n_slots) | table.n_terms
    return (slot[0] & (table.n_slots - 1)) - 1
