"""The terms of a whole corpus, which all threads add to at once.

They are spread by hash over shards, each with a lock. A term's number therefore depends on timing, but its statistics
are sums and minima of integers, and do not.
"""

import numpy as np

from cpython.pythread cimport (
    WAIT_LOCK, PyThread_acquire_lock, PyThread_allocate_lock, PyThread_free_lock, PyThread_release_lock,
    PyThread_type_lock,
)
from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from ..common.scratch cimport Scratch
from .counts cimport TermCounts
from .table cimport Table, Term, clear_table, hash_of, intern_term, prefetch_terms, process_seed, reserve_terms

cdef enum:
    SHARD_BITS = 6  # the highest of a term's hash, and the lowest of its number
    SHARDS = 1 << SHARD_BITS
    MAX_SHARD_TERMS = 1 << (31 - SHARD_BITS)  # so that columns fit in an int32
    TERMS_PER_RUN = 128

N_SHARDS = SHARDS

cdef uint64_t SEED = process_seed()


cdef struct Shard:
    Table table  # a term's `position` orders the terms by their first appearance
    PyThread_type_lock lock
    char padding[64]  # keeps neighbours out of each other's cache lines


cdef void group_by_shard(const Table* block, uint32_t* hashes, uint64_t* keys, Py_ssize_t* starts) noexcept nogil:
    """Write each term's hash and number as a key, shard by shard, and where each shard's keys start."""
    cdef Py_ssize_t ends[SHARDS]
    cdef Py_ssize_t i, shard
    memset(starts, 0, (SHARDS + 1) * sizeof(Py_ssize_t))
    for i in range(block.n_terms):
        hashes[i] = hash_of(block.text + block.terms[i].start, block.terms[i].length, SEED)
        starts[(hashes[i] >> (32 - SHARD_BITS)) + 1] += 1
    for shard in range(SHARDS):
        ends[shard] = starts[shard]
        starts[shard + 1] += starts[shard]
    for i in range(block.n_terms):
        shard = hashes[i] >> (32 - SHARD_BITS)
        keys[ends[shard]] = <uint64_t>hashes[i] << 32 | <uint64_t>i
        ends[shard] += 1


cdef int merge_terms(Table* table, Py_ssize_t shard, const Table* block, int64_t block_number, const uint64_t* keys,
                     Py_ssize_t count, uint32_t* numbers) except -1 nogil:
    """Add the block's terms that have these keys to a shard, and write their numbers in the corpus."""
    cdef Py_ssize_t i, own, number
    cdef const Term* source
    cdef Term* term
    if table.n_terms + count > MAX_SHARD_TERMS:
        with gil:
            raise ValueError("The documents have over two billion distinct terms. Use HashingVectorizer.")
    reserve_terms(table, table.n_terms + count)
    for i in range(count):
        if i % TERMS_PER_RUN == 0:
            prefetch_terms(table, keys + i, min(count - i, <Py_ssize_t>TERMS_PER_RUN))
        own = <uint32_t>keys[i]
        source = &block.terms[own]
        number = intern_term(table, block.text + source.start, source.length, keys[i] >> 32)
        term = &table.terms[number]
        term.position = min(<uint64_t>term.position, <uint64_t>(block_number << 32 | own))
        term.total += source.total
        term.n_documents += source.n_documents
        numbers[own] = number << SHARD_BITS | shard
    return 0


cdef class CorpusTerms:
    """Every distinct term, with its number of documents, its number of occurrences and its first appearance."""

    cdef Shard shards[SHARDS]

    def __cinit__(self):
        cdef Py_ssize_t shard
        for shard in range(SHARDS):
            self.shards[shard].lock = PyThread_allocate_lock()
            if self.shards[shard].lock == NULL:
                raise MemoryError

    def __dealloc__(self):
        cdef Py_ssize_t shard
        for shard in range(SHARDS):
            clear_table(&self.shards[shard].table)
            if self.shards[shard].lock != NULL:
                PyThread_free_lock(self.shards[shard].lock)

    @property
    def n_numbers(self):
        """A bound on the terms' numbers, which is 0 if there are none."""
        cdef Py_ssize_t shard, fullest = 0
        for shard in range(SHARDS):
            fullest = max(fullest, self.shards[shard].table.n_terms)
        return fullest * SHARDS

    def add(self, TermCounts counts not None, int64_t block_number):
        """Add the terms of a block, which afterwards knows them only by their numbers here."""
        cdef Scratch scratch = Scratch()
        cdef uint64_t* keys = <uint64_t*>scratch.take(counts.table.n_terms * sizeof(uint64_t))
        cdef uint32_t* numbers = <uint32_t*>scratch.take(counts.table.n_terms * sizeof(uint32_t))
        cdef Py_ssize_t starts[SHARDS + 1]
        cdef Py_ssize_t turn, shard
        if counts.table.n_slots == 0:
            raise ValueError("The block has been added before.")
        with nogil:
            group_by_shard(&counts.table, numbers, keys, starts)
            for turn in range(SHARDS):
                shard = (turn + 25 * block_number) & (SHARDS - 1)  # so that consecutive blocks start far apart
                if starts[shard] == starts[shard + 1]:
                    continue
                PyThread_acquire_lock(self.shards[shard].lock, WAIT_LOCK)
                try:
                    merge_terms(&self.shards[shard].table, shard, &counts.table, block_number, keys + starts[shard],
                                starts[shard + 1] - starts[shard], numbers)
                finally:
                    PyThread_release_lock(self.shards[shard].lock)
            counts.renumber(numbers)

    def take_terms(self, Py_ssize_t first, Py_ssize_t end, int64_t min_documents, int64_t max_documents,
                   bint is_binary):
        """Empty a range of shards, and return those of their terms whose number of documents is within the bounds.

        The result is the terms' joined text, and a row each of their lengths, numbers, first appearances and
        frequencies, which are numbers of documents if `is_binary` and otherwise of occurrences.
        """
        cdef Py_ssize_t shard, i, n_terms = 0, n_bytes = 0
        cdef Table* table
        cdef const Term* term
        cdef bint is_kept
        if not 0 <= first <= end <= SHARDS:
            raise ValueError("The shards are out of range.")
        with nogil:
            for shard in range(first, end):
                table = &self.shards[shard].table
                for i in range(table.n_terms):
                    is_kept = (min_documents <= table.terms[i].n_documents) & (table.terms[i].n_documents
                                                                               <= max_documents)
                    n_terms += is_kept
                    n_bytes += is_kept * table.terms[i].length
        result = np.empty(n_bytes, np.uint8), np.empty((4, n_terms), np.int64)
        cdef uint8_t[::1] text = result[0]
        cdef int64_t[:, ::1] fields = result[1]
        with nogil:
            n_terms = n_bytes = 0
            for shard in range(first, end):
                table = &self.shards[shard].table
                for i in range(table.n_terms):
                    term = &table.terms[i]
                    if min_documents <= term.n_documents <= max_documents:
                        if term.length:
                            memcpy(&text[n_bytes], table.text + term.start, term.length)
                        fields[0, n_terms] = term.length
                        fields[1, n_terms] = i << SHARD_BITS | shard
                        fields[2, n_terms] = term.position
                        fields[3, n_terms] = term.n_documents if is_binary else term.total
                        n_terms += 1
                        n_bytes += term.length
                clear_table(table)
        return result
