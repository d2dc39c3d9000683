"""Counting the n-grams of a block of documents, in a table of the block's own that is small enough for the cache."""

import numpy as np

from cpython.mem cimport PyMem_RawFree
from cpython.pyport cimport PY_SSIZE_T_MAX
from libc.stdint cimport int8_t, int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy

from ..common.checkpoint cimport Checkpoint, count_work
from ..common.radix cimport sort_words
from ..common.scratch cimport Scratch
from ..common.simd cimport prefetch
from .growth cimport release_pages, reserve
from .table cimport (
    PROBES_PER_RUN, Probe, Table, Term, clear_table, intern_term, prefetch_terms, probe_text, process_seed,
    reserve_terms,
)
from .tokens cimport PADDED_WORDS, WORDS, Tokens

cdef enum:
    WORK_PER_TERM = 8  # in the units of a checkpoint
    PREFETCH_DISTANCE = 32  # in entries
    MAX_INITIAL_TERMS = 30_000

cdef uint64_t SEED = process_seed()


cdef int count_ngrams(TermCounts counts, const uint8_t* text, const uint32_t* starts, Py_ssize_t n_tokens,
                      Py_ssize_t n, Py_ssize_t gap, Py_ssize_t first_entry, Checkpoint* checkpoint) except -1 nogil:
    """Count every `n` consecutive tokens, less their last `gap` bytes, for the document at `first_entry`.

    A term's `position` is one past that of its latest entry.
    """
    cdef Table* table = &counts.table
    cdef Probe probes[PROBES_PER_RUN]
    cdef Py_ssize_t i, count, number, is_new, position, n_entries = counts.n_entries, n_left = n_tokens - n + 1
    cdef uint64_t seed = SEED
    cdef uint64_t* entries
    cdef Term* term
    while n_left > 0:
        count = min(n_left, <Py_ssize_t>PROBES_PER_RUN)
        reserve_terms(table, table.n_terms + count, seed)
        reserve(&counts.entries, &counts.entry_capacity, n_entries + count, sizeof(uint64_t))
        entries = counts.entries
        for i in range(count):
            probe_text(&probes[i], text + starts[i], starts[i + n] - starts[i] - gap, seed)
        prefetch_terms(table, probes, count)
        for i in range(count):
            number = intern_term(table, &probes[i])
            term = &table.terms[number]
            position = term.position
            is_new = position <= first_entry  # to this document. It is unpredictable, so nothing branches on it
            entries[n_entries] = <uint64_t>number << 32
            n_entries += is_new
            position += (n_entries - position) & -is_new
            entries[position - 1] += 1
            term.position = position
            term.n_documents += is_new
            term.total += 1
        counts.n_entries = n_entries
        count_work(checkpoint, count * (WORK_PER_TERM + (starts[n] - starts[0]) // 8))
        starts += count
        n_left -= count
    return 0


cdef int count_document(TermCounts counts, Tokens tokens, Py_ssize_t first, Py_ssize_t end, Py_ssize_t min_n,
                        Py_ssize_t max_n, Checkpoint* checkpoint) except -1 nogil:
    """Count the n-grams of these tokens. Those of padded words stay within a word, and a short one counts whole."""
    cdef Py_ssize_t n, count, least = min_n, first_entry = counts.n_entries
    while first < end:
        count = end - first
        if tokens.unit == PADDED_WORDS:
            count = 2
            while first + count < end and tokens.text[tokens.starts[first + count - 1]] != 32:  # a space
                count += 1
            least = min(min_n, count)
        for n in range(least, min(max_n, count) + 1):
            count_ngrams(counts, tokens.text, tokens.starts + first, count, n, tokens.unit == WORDS, first_entry,
                         checkpoint)
        first += count
    return 0


cdef class TermCounts:
    """The distinct terms of a block, and how often each document has each. Only one thread at a time may use it."""

    def __cinit__(self, Tokens tokens not None, Py_ssize_t min_n, Py_ssize_t max_n, callback):
        cdef Checkpoint checkpoint = Checkpoint(<void*>callback, 0)
        cdef Py_ssize_t document, first = 0
        if not 1 <= min_n <= max_n:
            raise ValueError("The sizes of the n-grams must be positive and in order.")
        with nogil:
            reserve(&self.document_ends, &self.document_capacity, tokens.n_documents, sizeof(Py_ssize_t))
            reserve_terms(&self.table, min(tokens.n_tokens, <Py_ssize_t>MAX_INITIAL_TERMS), SEED)
            reserve(&self.entries, &self.entry_capacity, min(2 * tokens.n_tokens, 2 * MAX_INITIAL_TERMS),
                    sizeof(uint64_t))
            for document in range(tokens.n_documents):
                count_document(self, tokens, first, tokens.document_ends[document], min_n, max_n, &checkpoint)
                first, self.document_ends[document] = tokens.document_ends[document], self.n_entries
        self.n_documents, self.n_numbers = tokens.n_documents, self.table.n_terms

    def __dealloc__(self):
        clear_table(&self.table)
        PyMem_RawFree(self.entries)
        PyMem_RawFree(self.document_ends)

    cdef int trim(self) except -1 nogil:
        """Move the entries out of a roomy array, which the next block can then use. `realloc` would cut it in two."""
        cdef uint64_t* entries = NULL
        cdef Py_ssize_t capacity = 0
        reserve(&entries, &capacity, self.n_entries + 1, sizeof(uint64_t))
        if self.n_entries:
            memcpy(entries, self.entries, self.n_entries * sizeof(uint64_t))
        PyMem_RawFree(self.entries)
        self.entries, self.entry_capacity = entries, capacity
        return 0

    cdef int renumber(self, const uint32_t* numbers) except -1 nogil:
        """Give the terms these numbers, and free all but the entries."""
        cdef Py_ssize_t i
        self.trim()
        for i in range(self.n_entries):
            self.entries[i] = <uint64_t>numbers[self.entries[i] >> 32] << 32 | <uint32_t>self.entries[i]
        self.n_numbers = 0
        for i in range(self.table.n_terms):
            self.n_numbers = max(self.n_numbers, <Py_ssize_t>numbers[i] + 1)
        clear_table(&self.table)
        return 0

    def to_columns(self, const int32_t[::1] columns not None, const int8_t[::1] signs=None):
        """Replace each document's terms by their sorted columns, free all but the entries, and return the block.

        `columns` has the column of each term's number, or -1 to leave it out. Terms that share a column are added up,
        each times its sign.
        """
        cdef bint has_signs = signs is not None
        if columns.shape[0] < self.n_numbers or (has_signs and signs.shape[0] < self.n_numbers):
            raise ValueError("The columns do not fit the terms.")
        cdef Py_ssize_t document, i, number, first, start = 0, n_kept = 0, longest = 0
        cdef uint64_t* entries = self.entries
        cdef uint32_t count
        for document in range(self.n_documents):
            longest, start = max(longest, self.document_ends[document] - start), self.document_ends[document]
        cdef Scratch scratch = Scratch()
        cdef uint64_t* buffer = <uint64_t*>scratch.take(longest * sizeof(uint64_t))
        self.n_numbers = PY_SSIZE_T_MAX  # so that no later call takes the columns for numbers
        with nogil:
            start = 0
            for document in range(self.n_documents):
                first = n_kept
                for i in range(start, self.document_ends[document]):
                    prefetch(&columns[entries[min(i + PREFETCH_DISTANCE, self.n_entries - 1)] >> 32])
                    number, count = entries[i] >> 32, <uint32_t>entries[i]
                    if has_signs:
                        count *= <uint32_t>signs[number]
                    entries[n_kept] = <uint64_t><uint32_t>columns[number] << 32 | count
                    n_kept += columns[number] >= 0
                sort_words(entries + first, n_kept - first, 0xFFFFFFFFULL, buffer)
                n_kept = first + sum_duplicates(entries + first, n_kept - first)
                start, self.document_ends[document] = self.document_ends[document], n_kept
            self.n_entries = n_kept
            if self.table.n_slots or 2 * n_kept < self.entry_capacity:
                self.trim()
            clear_table(&self.table)
        return self

    def take_rows(self):
        """Return where each document ends, and the columns and counts of the entries. No entry is left."""
        cdef Py_ssize_t i
        result = np.empty(self.n_documents, np.int64), np.empty(self.n_entries, "i4"), np.empty(self.n_entries, "i4")
        cdef int64_t[::1] ends = result[0]
        cdef int32_t[::1] columns = result[1], counts = result[2]
        cdef uint64_t* entries = self.entries
        with nogil:
            for i in range(self.n_documents):
                ends[i], self.document_ends[i] = self.document_ends[i], 0
            for i in range(columns.shape[0]):
                columns[i], counts[i] = <int32_t>(entries[i] >> 32), <int32_t>entries[i]
            release_pages(entries, self.entry_capacity * sizeof(uint64_t))
            PyMem_RawFree(entries)
        self.entries, self.entry_capacity, self.n_entries = NULL, 0, 0
        return result


cdef inline Py_ssize_t sum_duplicates(uint64_t* entries, Py_ssize_t count) noexcept nogil:
    """Merge neighbouring entries of the same column, and return how many are left."""
    cdef Py_ssize_t i, last = 0
    for i in range(1, count):
        if entries[i] >> 32 == entries[last] >> 32:
            entries[last] = entries[i] >> 32 << 32 | <uint32_t>(entries[last] + entries[i])
        else:
            last += 1
            entries[last] = entries[i]
    return min(last + 1, count)
