"""The terms of a whole corpus, which all threads add to at once.

They are spread by hash over shards, each with a lock. A term's number therefore depends on timing, but its statistics
are sums of integers, and do not.
"""

import numpy as np

from cpython.pythread cimport (
    NOWAIT_LOCK, WAIT_LOCK, PyThread_acquire_lock, PyThread_allocate_lock, PyThread_free_lock, PyThread_release_lock,
    PyThread_type_lock,
)
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from ..common.scratch cimport Scratch
from ..common.simd cimport prefetch
from .counts cimport TermCounts
from .growth cimport release_pages
from .table cimport (
    PROBES_PER_RUN, Probe, Table, Term, clear_table, intern_term, length_of, prefetch_terms, probe_term, process_seed,
    reserve_terms, text_of,
)

cdef enum:
    SHARD_BITS = 6  # the highest of a term's hash, and the lowest of its number
    SHARDS = 1 << SHARD_BITS
    MAX_SHARD_TERMS = 1 << (31 - SHARD_BITS)  # so that numbers fit in an int32

N_SHARDS = SHARDS

cdef uint64_t SEED = process_seed()


cdef struct Shard:
    Table table  # a term's `position` is the complement of the earliest block that has it
    PyThread_type_lock lock
    char padding[64]  # keeps neighbours out of each other's cache lines


cdef struct Block:
    const Table* table
    uint32_t position  # in the corpus
    uint32_t* by_shard  # its terms
    Py_ssize_t starts[SHARDS + 1]  # of each shard's among them
    uint32_t* numbers  # of its terms in the corpus
    uint8_t* is_earliest  # whether no earlier block is known to have each term


cdef void group_by_shard(Block* block) noexcept nogil:
    cdef Py_ssize_t ends[SHARDS]
    cdef Py_ssize_t i, shard
    cdef uint32_t* shards = block.numbers  # which are not yet needed
    cdef Probe probe
    memset(block.starts, 0, sizeof(block.starts))
    for i in range(block.table.n_terms):
        probe_term(&probe, block.table, i, SEED)
        shards[i] = probe.hashed >> (64 - SHARD_BITS)
        block.starts[shards[i] + 1] += 1
    for shard in range(SHARDS):
        ends[shard] = block.starts[shard]
        block.starts[shard + 1] += block.starts[shard]
    for i in range(block.table.n_terms):
        block.by_shard[ends[shards[i]]] = i
        ends[shards[i]] += 1


cdef int merge_terms(Table* table, Py_ssize_t shard, const Block* block) except -1 nogil:
    """Add a block's terms of one shard to that shard's table."""
    cdef Py_ssize_t i, count, number, n_left = block.starts[shard + 1] - block.starts[shard]
    cdef const uint32_t* sources = block.by_shard + block.starts[shard]
    cdef Probe probes[PROBES_PER_RUN]
    cdef Term* term
    if table.n_terms + n_left > MAX_SHARD_TERMS:
        with gil:
            raise ValueError("The documents have over two billion distinct terms. Use HashingVectorizer.")
    reserve_terms(table, table.n_terms + n_left, SEED)
    while n_left:
        count = min(n_left, <Py_ssize_t>PROBES_PER_RUN)
        for i in range(count):
            prefetch(&block.table.terms[sources[i]])
        for i in range(count):
            probe_term(&probes[i], block.table, sources[i], SEED)
        prefetch_terms(table, probes, count)
        for i in range(count):
            number = intern_term(table, &probes[i])
            term = &table.terms[number]
            block.is_earliest[sources[i]] = ~block.position > term.position
            term.position = max(term.position, ~block.position)
            term.total += block.table.terms[sources[i]].total
            term.n_documents += block.table.terms[sources[i]].n_documents
            block.numbers[sources[i]] = number << SHARD_BITS | shard
        sources += count
        n_left -= count
    return 0


cdef int merge_block(Shard* shards, const Block* block) except -1 nogil:
    """Add a block's terms to every shard. One that another thread holds is put off until the others are done."""
    cdef bint is_done[SHARDS]
    cdef Py_ssize_t turn, shard
    for shard in range(SHARDS):
        is_done[shard] = block.starts[shard] == block.starts[shard + 1]
    for turn in range(2 * SHARDS):
        shard = (turn + 25 * <Py_ssize_t>block.position) & (SHARDS - 1)  # so that consecutive blocks start far apart
        if is_done[shard] or not PyThread_acquire_lock(shards[shard].lock, NOWAIT_LOCK if turn < SHARDS else WAIT_LOCK):
            continue
        try:
            merge_terms(&shards[shard].table, shard, block)
        finally:
            PyThread_release_lock(shards[shard].lock)
        is_done[shard] = True
    return 0


cdef class CorpusTerms:
    """Every distinct term, with its numbers of documents and of occurrences."""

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

    def add(self, TermCounts counts not None, uint32_t position):
        """Add the terms of the block at a position, which afterwards knows them only by their numbers here.

        It returns, in order of appearance, the numbers of those that no earlier block has been seen to have.
        """
        cdef Py_ssize_t i, n_terms = counts.table.n_terms, n_new = 0
        cdef Scratch scratch = Scratch()
        cdef Block block
        if counts.table.n_slots == 0:
            raise ValueError("The block has been added before.")
        block.table, block.position = &counts.table, position
        block.by_shard = <uint32_t*>scratch.take(n_terms * sizeof(uint32_t))
        block.numbers = <uint32_t*>scratch.take(n_terms * sizeof(uint32_t))
        block.is_earliest = <uint8_t*>scratch.take(n_terms)
        with nogil:
            group_by_shard(&block)
            merge_block(self.shards, &block)
            counts.renumber(block.numbers)
            for i in range(n_terms):
                block.numbers[n_new] = block.numbers[i]
                n_new += block.is_earliest[i]
        return np.frombuffer((<char*>block.numbers)[:n_new * sizeof(uint32_t)], np.int32)

    def take_terms(self, Py_ssize_t first, Py_ssize_t end, int64_t min_documents, int64_t max_documents):
        """Empty a range of shards, and return those of their terms whose number of documents is within the bounds.

        The result is the terms' joined text, where each ends in it, their numbers, and how many documents and
        occurrences they have.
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
                    term = &table.terms[i]
                    is_kept = (min_documents <= term.n_documents) & (term.n_documents <= max_documents)
                    n_terms += is_kept
                    n_bytes += is_kept * length_of(term)
        cdef uint8_t[::1] text
        cdef int32_t[::1] numbers
        cdef uint32_t[::1] n_documents
        cdef int64_t[::1] ends, totals
        result = np.empty(n_bytes, np.uint8), *[np.empty(n_terms, kind) for kind in ("i8", "i4", "u4", "i8")]
        text, ends, numbers, n_documents, totals = result
        with nogil:
            n_terms = n_bytes = 0
            for shard in range(first, end):
                table = &self.shards[shard].table
                for i in range(table.n_terms):
                    term = &table.terms[i]
                    if min_documents <= term.n_documents <= max_documents:
                        if length_of(term):
                            memcpy(&text[n_bytes], text_of(table, term), length_of(term))
                        n_bytes += length_of(term)
                        ends[n_terms], numbers[n_terms] = n_bytes, i << SHARD_BITS | shard
                        n_documents[n_terms], totals[n_terms] = term.n_documents, term.total
                        n_terms += 1
                release_pages(table.terms, table.n_terms * sizeof(Term))
                clear_table(table)
        return result
