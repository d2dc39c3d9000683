"""Keeps each column in order through the splits."""

from array import array

cimport cython
from libc.string cimport memcmp, memcpy, memset

from ..common.dense cimport view_dense
from ..common.simd cimport lowest_bit

cdef enum:
    BITMAP_WORDS = MOST_BINS >> 6
    FEWEST_SWEPT_ROWS = 48  # with fewer, a bitmap finds the bins in use sooner than a sweep of all


cdef inline Py_ssize_t partition(uint64_t* entries, Py_ssize_t count, const int32_t* destinations, Py_ssize_t middle,
                                 uint64_t* spare) noexcept nogil:
    """Stable and without branches: each entry is written to both sides, and one side moves on."""
    cdef Py_ssize_t i, n_left = 0, position
    cdef uint64_t entry
    for i in range(count):
        position = destinations[position_of(entries[i])]
        entry = entry_of(rank_of(entries[i]), position)
        entries[n_left] = entry
        spare[i - n_left] = entry
        n_left += position < middle
    memcpy(entries + n_left, spare, (count - n_left) * sizeof(uint64_t))
    return n_left


cdef inline void gather(uint8_t* codes, Py_ssize_t count, const uint32_t* sources, uint8_t* spare) noexcept nogil:
    """In eights, which the compiler unrolls."""
    cdef Py_ssize_t i, eight
    memcpy(spare, codes, count)
    for eight in range(count // 8):
        for i in range(8):
            codes[8 * eight + i] = spare[sources[8 * eight + i]]
    for i in range(count - count % 8, count):
        codes[i] = spare[sources[i]]


cdef inline void sort_codes(const uint8_t* codes, Py_ssize_t start, Py_ssize_t count, Py_ssize_t n_bins,
                            Py_ssize_t missing_code, uint64_t* entries) noexcept nogil:
    cdef int32_t ends[MOST_BINS]
    cdef uint64_t used[BITMAP_WORDS]
    cdef Py_ssize_t position, code, word, total = 0
    cdef uint64_t bits
    memset(ends, 0, n_bins * sizeof(int32_t))
    for position in range(start, start + count):
        ends[codes[position]] += 1
    if count >= min(n_bins, FEWEST_SWEPT_ROWS):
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


cdef struct Cell:
    uint64_t key
    uint64_t position


cdef inline void merge(const Cell* cells, Py_ssize_t middle, Py_ssize_t count, Cell* merged) noexcept nogil:
    """Two sorted runs, with no branch on the keys."""
    cdef Py_ssize_t first = 0, second = middle, takes_second
    while first < middle and second < count:
        takes_second = cells[second].key < cells[first].key
        merged[first + second - middle] = cells[first + ((second - first) & -takes_second)]
        first, second = first + 1 - takes_second, second + takes_second
    for first in range(first, middle):
        merged[first + count - middle] = cells[first]
    for second in range(second, count):
        merged[second] = cells[second]


cdef void sort_values(const Dense* X, const int32_t* originals, Py_ssize_t feature, const Node* node,
                      uint64_t* spare) noexcept nogil:
    """Leaves the entries at the start of `spare`."""
    cdef Cell* cells = <Cell*>spare
    cdef Cell* others = cells + node.count
    cdef Py_ssize_t count = node.count, run = 1, rank = 0, i
    cdef uint64_t last = 0
    for i in range(count):
        cells[i] = Cell(key_at(X, originals[node.start + i], feature), node.start + i)
    while run < count:
        i = 0
        while i < count:
            merge(cells + i, min(run, count - i), min(2 * run, count - i), others + i)
            i += 2 * run
        cells, others, run = others, cells, 2 * run
    for i in range(count):
        rank, last = rank + (cells[i].key != last), cells[i].key
        spare[i] = entry_of(MISSING if last == NAN_KEY else rank, cells[i].position)


@cython.final
cdef class Columns:
    @staticmethod
    def dense(entries, lines, codes, sources, n_bins, has_missing, is_categorical):
        cdef Columns self = Columns()
        self.n_features, self.entries, self.lines, self.codes = len(lines), entries, lines, codes
        self.sources, self.n_bins, self.has_missing, self.is_categorical = sources, n_bins, has_missing, is_categorical
        self.n_parts = self.n_features
        return self

    @staticmethod
    def unsorted(matrix, originals, is_categorical):
        cdef Columns self = Columns()
        self.matrix, self.X, self.originals, self.is_categorical = matrix, view_dense(matrix), originals, is_categorical
        self.n_features, self.n_parts, self.is_unsorted = self.X.n_features, 1, True
        return self

    @staticmethod
    def without_rows(Py_ssize_t n_features, Py_ssize_t n_bins):
        """For histograms that are filled elsewhere. Each has a bin for missing values."""
        cdef Columns self = Columns()
        self.n_features, self.n_bins = n_features, array("i", [n_bins]) * n_features
        self.has_missing, self.is_categorical = b"\1" * n_features, bytes(n_features)
        return self

    @staticmethod
    def sparse(entries, segments, n_features):
        cdef Columns self = Columns()
        self.n_features, self.n_parts, self.is_sparse, self.segments = n_features, 1, True, segments
        self.entries = entries.reshape(1, -1)
        return self

    cdef bint varies(self, Py_ssize_t feature, const Node* node) noexcept nogil:
        """A column that does not vary in a node need not be moved again, since this looks at no position."""
        cdef const uint64_t* entries
        cdef const uint8_t* codes
        if self.n_bins[feature] < 0:
            entries = &self.entries[self.lines[feature], node.start]
            return rank_of(entries[0]) != rank_of(entries[node.count - 1])
        codes = &self.codes[feature, node.start]
        return memcmp(codes, codes + 1, node.count - 1) != 0

    cdef void note_split(self, const Node* parent, const int32_t* destinations) noexcept nogil:
        """Once, before the columns move."""
        cdef Py_ssize_t i
        if not (self.is_sparse or self.is_unsorted) and self.codes.shape[0]:
            for i in range(parent.count):
                self.sources[destinations[parent.start + i]] = i

    cdef void move(self, Py_ssize_t feature, const Node* parent, Node* children, const int32_t* destinations,
                   uint64_t* spare) noexcept nogil:
        """Follow a split. A sparse matrix moves as a whole."""
        cdef Py_ssize_t middle = children[1].start, count = parent.count, n_left
        if self.is_sparse:
            n_left = partition(&self.entries[0, parent.first_entry], parent.n_entries, destinations, middle, spare)
            children[0].first_entry, children[0].n_entries = parent.first_entry, n_left
            children[1].first_entry, children[1].n_entries = parent.first_entry + n_left, parent.n_entries - n_left
        elif self.n_bins[feature] < 0:
            partition(&self.entries[self.lines[feature], parent.start], count, destinations, middle, spare)
        else:
            gather(&self.codes[feature, parent.start], count, &self.sources[parent.start], <uint8_t*>spare)

    cdef const uint64_t* in_order(self, Py_ssize_t feature, const Node* node, uint64_t* spare) noexcept nogil:
        """The node's entries in a dense column."""
        if self.is_unsorted:
            sort_values(&self.X, &self.originals[0], feature, node, spare)
            return spare
        cdef Py_ssize_t n_bins = self.n_bins[feature]
        if n_bins < 0:
            return &self.entries[self.lines[feature], node.start]
        sort_codes(&self.codes[feature, 0], node.start, node.count, n_bins, n_bins - self.has_missing[feature], spare)
        return spare

    cdef Run segment(self, Py_ssize_t segment, const Node* node) noexcept nogil:
        cdef const uint64_t* entries = &self.entries[0, node.first_entry]
        cdef Py_ssize_t low = 0, high = node.n_entries
        while low < high:
            if self.segments[rank_of(entries[(low + high) // 2])] < segment:
                low = (low + high) // 2 + 1
            else:
                high = (low + high) // 2
        while high < node.n_entries and self.segments[rank_of(entries[high])] == segment:
            high += 1
        return Run(entries + low, high - low)
