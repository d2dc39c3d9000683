"""Partitions the columns at each split, so that they are sorted only once. columns.pxd describes the layouts."""

from array import array

cimport cython
from libc.string cimport memcmp, memcpy, memset

from ..common.dense cimport view_dense
from ..common.simd cimport lowest_bit

cdef enum:
    BITMAP_WORDS = MAX_BINS >> 6
    MIN_ROWS_TO_SWEEP = 48  # with fewer rows, a bitmap finds the occupied bins faster than a sweep over all bins


cdef inline Py_ssize_t partition(uint64_t* entries, Py_ssize_t count, const int32_t* destinations, Py_ssize_t middle,
                                 uint64_t* buffer) noexcept nogil:
    """Partition entries stably, and return how many go left.

    To avoid a branch, each entry is written to both sides, and only one side advances.
    """
    cdef Py_ssize_t i, n_left = 0, position
    cdef uint64_t entry
    for i in range(count):
        position = destinations[position_of(entries[i])]
        entry = entry_of(rank_of(entries[i]), position)
        entries[n_left] = entry
        buffer[i - n_left] = entry
        n_left += position < middle
    memcpy(entries + n_left, buffer, (count - n_left) * sizeof(uint64_t))
    return n_left


cdef inline void gather(uint8_t* codes, Py_ssize_t count, const uint32_t* sources, uint8_t* buffer) noexcept nogil:
    """Permute codes in place. The loop takes eight at a time, so that the compiler unrolls it."""
    cdef Py_ssize_t i, eight
    memcpy(buffer, codes, count)
    for eight in range(count // 8):
        for i in range(8):
            codes[8 * eight + i] = buffer[sources[8 * eight + i]]
    for i in range(count - count % 8, count):
        codes[i] = buffer[sources[i]]


cdef inline void sort_codes(const uint8_t* codes, Py_ssize_t start, Py_ssize_t count, Py_ssize_t n_bins,
                            Py_ssize_t missing_code, uint64_t* entries) noexcept nogil:
    """Write a node's entries for a binned column in order of code, by counting sort."""
    cdef int32_t ends[MAX_BINS]
    cdef uint64_t used[BITMAP_WORDS]
    cdef Py_ssize_t position, code, word, total = 0
    cdef uint64_t bits
    memset(ends, 0, n_bins * sizeof(int32_t))
    for position in range(start, start + count):
        ends[codes[position]] += 1
    if count >= min(n_bins, MIN_ROWS_TO_SWEEP):
        for code in range(n_bins):
            total, ends[code] = total + ends[code], total
    else:
        memset(used, 0, sizeof(used))
        for position in range(start, start + count):
            used[codes[position] // 64] |= <uint64_t>1 << (codes[position] % 64)
        for word in range(BITMAP_WORDS):
            bits = used[word]
            while bits:
                code = 64 * word + lowest_bit(bits)
                total, ends[code] = total + ends[code], total
                bits &= bits - 1
    for position in range(start, start + count):
        code = codes[position]
        entries[ends[code]] = entry_of(MISSING if code == missing_code else code, position)
        ends[code] += 1


cdef struct KeyedRow:
    uint64_t key
    uint64_t position


cdef inline void merge(const KeyedRow* items, Py_ssize_t middle, Py_ssize_t count, KeyedRow* merged) noexcept nogil:
    """Merge two adjacent sorted runs, with no branch on the keys."""
    cdef Py_ssize_t first = 0, second = middle, takes_second
    while first < middle and second < count:
        takes_second = items[second].key < items[first].key
        merged[first + second - middle] = items[first + ((second - first) & -takes_second)]
        first, second = first + 1 - takes_second, second + takes_second
    for first in range(first, middle):
        merged[first + count - middle] = items[first]
    for second in range(second, count):
        merged[second] = items[second]


cdef void sort_values(const Dense* X, const int32_t* row_indices, Py_ssize_t feature, const Node* node,
                      uint64_t* buffer) noexcept nogil:
    """Merge-sort a node's values in a column of X, and leave their entries at the start of `buffer`."""
    cdef KeyedRow* items = <KeyedRow*>buffer
    cdef KeyedRow* merged = items + node.count
    cdef Py_ssize_t count = node.count, run = 1, rank = 0, i
    cdef uint64_t last = 0
    for i in range(count):
        items[i] = KeyedRow(key_at(X, row_indices[node.start + i], feature), node.start + i)
    while run < count:
        i = 0
        while i < count:
            merge(items + i, min(run, count - i), min(2 * run, count - i), merged + i)
            i += 2 * run
        items, merged, run = merged, items, 2 * run
    for i in range(count):
        rank, last = rank + (items[i].key != last), items[i].key
        buffer[i] = entry_of(MISSING if last == NAN_KEY else rank, items[i].position)


@cython.final
cdef class Columns:
    """The features of the training rows, ordered by node. The static methods construct each layout."""

    @staticmethod
    def dense(entries, sorted_index, codes, sources, n_bins, has_missing, is_categorical):
        """Return columns of which each is either sorted or binned."""
        cdef Columns self = Columns()
        self.n_features, self.entries, self.sorted_index, self.codes = len(sorted_index), entries, sorted_index, codes
        self.sources, self.n_bins, self.has_missing, self.is_categorical = sources, n_bins, has_missing, is_categorical
        self.n_tasks = self.n_features
        return self

    @staticmethod
    def unsorted(matrix, row_indices, is_categorical):
        """Return columns that are read from the matrix, and sorted in each node."""
        cdef Columns self = Columns()
        self.matrix, self.X = matrix, view_dense(matrix)
        self.row_indices, self.is_categorical = row_indices, is_categorical
        self.n_features, self.n_tasks, self.is_unsorted = self.X.n_features, 1, True
        return self

    @staticmethod
    def without_rows(Py_ssize_t n_features, Py_ssize_t n_bins):
        """Return binned columns with no rows, for histograms built elsewhere. Each has a bin for missing values."""
        cdef Columns self = Columns()
        self.n_features, self.n_bins = n_features, array("i", [n_bins]) * n_features
        self.has_missing, self.is_categorical = b"\1" * n_features, bytes(n_features)
        return self

    @staticmethod
    def sparse(entries, segments, n_features):
        """Return the columns of a sparse matrix."""
        cdef Columns self = Columns()
        self.n_features, self.n_tasks, self.is_sparse, self.segments = n_features, 1, True, segments
        self.entries = entries.reshape(1, -1)
        return self

    cdef bint varies(self, Py_ssize_t feature, const Node* node) noexcept nogil:
        """Return whether a column has more than one value in the node.

        This reads no positions, so a column that is constant in a node need not be partitioned below it.
        """
        cdef const uint64_t* entries
        cdef const uint8_t* codes
        if self.n_bins[feature] < 0:
            entries = &self.entries[self.sorted_index[feature], node.start]
            return rank_of(entries[0]) != rank_of(entries[node.count - 1])
        codes = &self.codes[feature, node.start]
        return memcmp(codes, codes + 1, node.count - 1) != 0

    cdef void prepare_split(self, const Node* parent, const int32_t* destinations) noexcept nogil:
        """Invert a split's permutation for the binned columns. Call it once, before `apply_split`."""
        cdef Py_ssize_t i
        if not (self.is_sparse or self.is_unsorted) and self.codes.shape[0]:
            for i in range(parent.count):
                self.sources[destinations[parent.start + i]] = i

    cdef void apply_split(self, Py_ssize_t feature, const Node* parent, Node* children, const int32_t* destinations,
                          uint64_t* buffer) noexcept nogil:
        """Partition one column between the children. A sparse matrix is partitioned as a whole."""
        cdef Py_ssize_t middle = children[1].start, count = parent.count, n_left
        if self.is_sparse:
            n_left = partition(&self.entries[0, parent.first_entry], parent.n_entries, destinations, middle, buffer)
            children[0].first_entry, children[0].n_entries = parent.first_entry, n_left
            children[1].first_entry, children[1].n_entries = parent.first_entry + n_left, parent.n_entries - n_left
        elif self.n_bins[feature] < 0:
            partition(&self.entries[self.sorted_index[feature], parent.start], count, destinations, middle, buffer)
        else:
            gather(&self.codes[feature, parent.start], count, &self.sources[parent.start], <uint8_t*>buffer)

    cdef const uint64_t* sorted_entries(self, Py_ssize_t feature, const Node* node, uint64_t* buffer) noexcept nogil:
        """Return the node's entries in a dense column, sorted by value. They may be written to `buffer`."""
        if self.is_unsorted:
            sort_values(&self.X, &self.row_indices[0], feature, node, buffer)
            return buffer
        cdef Py_ssize_t n_bins = self.n_bins[feature]
        if n_bins < 0:
            return &self.entries[self.sorted_index[feature], node.start]
        sort_codes(&self.codes[feature, 0], node.start, node.count, n_bins, n_bins - self.has_missing[feature], buffer)
        return buffer

    cdef EntryRange segment(self, Py_ssize_t segment, const Node* node) noexcept nogil:
        """Return the node's entries in one segment of a sparse matrix."""
        cdef const uint64_t* entries = &self.entries[0, node.first_entry]
        cdef Py_ssize_t low = 0, high = node.n_entries
        while low < high:
            if self.segments[rank_of(entries[(low + high) // 2])] < segment:
                low = (low + high) // 2 + 1
            else:
                high = (low + high) // 2
        while high < node.n_entries and self.segments[rank_of(entries[high])] == segment:
            high += 1
        return EntryRange(entries + low, high - low)
