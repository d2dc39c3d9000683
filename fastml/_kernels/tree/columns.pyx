"""Holds the columns in each layout of columns.pxd, and partitions the presorted ones at each split."""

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


cdef inline Py_ssize_t count_edges_below(const double* edges, double value) noexcept nogil:
    """Return a value's bin, by binary search among `MAX_BINS` - 1 edges."""
    cdef Py_ssize_t found = 0, step = MAX_BINS // 2
    while step:
        found += step & -<Py_ssize_t>(edges[found + step - 1] < value)
        step //= 2
    return found


@cython.final
cdef class Columns:
    """The features of the training rows. The static methods construct each layout."""

    @staticmethod
    def unranked(matrix, is_categorical):
        """Return shared columns that are read from the matrix."""
        cdef Columns self = Columns()
        self.matrix, self.X, self.is_categorical, self.bin_edges = matrix, view_dense(matrix), is_categorical, None
        self.X_by_column, self.n_features, self.is_shared, self.is_unranked = self.X, self.X.n_features, True, True
        return self

    @staticmethod
    def ranked(matrix, is_categorical, bin_edges, codes, n_bins, has_missing, sorted_index, ranks):
        """Return shared columns of which each has either ranks or codes."""
        cdef Columns self = Columns.unranked(matrix, is_categorical)
        self.is_unranked, self.bin_edges, self.codes, self.n_bins = False, bin_edges, codes, n_bins
        self.has_missing, self.sorted_index, self.ranks = has_missing, sorted_index, ranks
        return self

    @staticmethod
    def presorted(matrix, is_categorical, bin_edges, codes, n_bins, has_missing, sorted_index, entries, sources):
        """Return columns of which each is either sorted or binned."""
        cdef Columns self = Columns.ranked(matrix, is_categorical, bin_edges, codes, n_bins, has_missing, sorted_index,
                                           None)
        self.is_shared, self.entries, self.sources = False, entries, sources
        return self

    @staticmethod
    def without_rows(Py_ssize_t n_features, Py_ssize_t n_bins):
        """Return binned columns with no rows, for histograms built elsewhere. Each has a bin for missing values."""
        cdef Columns self = Columns()
        self.n_features, self.n_bins = n_features, array("i", [n_bins]) * n_features
        self.has_missing, self.is_categorical = b"\1" * n_features, bytes(n_features)
        return self

    @staticmethod
    def presorted_sparse(n_features, entries, segments, values):
        """Return the columns of a sparse matrix, for one tree."""
        cdef Columns self = Columns()
        self.n_features, self.is_sparse, self.segments, self.values = n_features, True, segments, values
        self.entries = entries.reshape(1, -1)
        return self

    @staticmethod
    def shared_sparse(entries, segments, values, column_starts, row_starts, row_features, row_ranks):
        """Return the shared columns of a sparse matrix."""
        cdef Columns self = Columns.presorted_sparse(len(column_starts) - 1, entries, segments, values)
        self.is_shared, self.column_starts, self.row_starts = True, column_starts, row_starts
        self.row_features, self.row_ranks = row_features, row_ranks
        return self

    def add_values_by_column(self, transposed, Py_ssize_t max_cached_rows):
        """Give unranked columns a column-major copy of X, for the nodes of more rows than this."""
        self.transposed, self.X_by_column, self.max_cached_rows = transposed, view_dense(transposed), max_cached_rows

    def add_ranks_by_row(self, ranks, codes, Py_ssize_t max_cached_rows):
        """Give ranked columns the transposes of their ranks and codes, for the nodes of up to this many rows."""
        self.ranks_by_row, self.codes_by_row, self.max_cached_rows = ranks, codes, max_cached_rows

    cdef double threshold_between(self, Py_ssize_t feature, Py_ssize_t row_below, Py_ssize_t row_above) noexcept nogil:
        """Return the threshold between two rows of dense X. With no row above, which is -1, it is infinite.

        Between bins it is halfway across the empty ones.
        """
        if row_above < 0:
            return INFINITY
        cdef double below = value_at(&self.X, row_below, feature), above = value_at(&self.X, row_above, feature)
        cdef const double* edges
        if self.bin_edges is not None:
            edges = &self.bin_edges[feature, 0]
            below, above = edges[count_edges_below(edges, below)], edges[count_edges_below(edges, above) - 1]
        return midpoint(below + 0.0, above)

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
        if not (self.is_sparse or self.is_shared) and self.codes.shape[0]:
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
        """Return the node's entries in a dense presorted column, sorted by value. They may be written to `buffer`."""
        cdef Py_ssize_t n_bins = self.n_bins[feature]
        if n_bins < 0:
            return &self.entries[self.sorted_index[feature], node.start]
        sort_codes(&self.codes[feature, 0], node.start, node.count, n_bins, n_bins - self.has_missing[feature], buffer)
        return buffer

    cdef EntryRange nonzeros(self, Py_ssize_t feature, const Node* node) noexcept nogil:
        """Return the node's entries in one column of a presorted sparse matrix."""
        cdef const uint64_t* entries = &self.entries[0, node.first_entry]
        cdef Py_ssize_t low = 0, high = node.n_entries
        while low < high:
            if self.segments[rank_of(entries[(low + high) // 2])] // 2 < feature:
                low = (low + high) // 2 + 1
            else:
                high = (low + high) // 2
        while high < node.n_entries and self.segments[rank_of(entries[high])] // 2 == feature:
            high += 1
        return EntryRange(entries + low, high - low)
