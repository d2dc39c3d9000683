"""Searches one dense shared column in one node, from the ranks or values of its rows.

Few distinct ranks are counted into a histogram. Many are counted into buckets where bounds.pxd can rule most of those
out, and otherwise they are sorted. All three ways find the same split.
"""

cimport cython
from libc.math cimport fabs, sqrt
from libc.string cimport memset

from ..common.dense cimport Dense
from .bounds cimport (
    MAX_BUCKETS, bound_classes, bound_target, find_best_end, mark_survivors, separation_to_reach, weigh_sides,
)
from .columns cimport MISSING, NAN_KEY, entry_of, key_at, rank_of
from .node cimport ASCENDING, DESCENDING
from .scans cimport COPIES, scan_bins, scan_sorted, scans_for
from .shuffle cimport random_threshold, uniform_draw
from .targets cimport ABSOLUTE_ERROR, GINI, SQUARED_ERROR, RowData, Targets, fixed_weight
from .vectors cimport (
    MAX_FEW_ENTRIES, MAX_FEW_RANK, ValueRange, assign_bins, cut_ranks, cut_values, find_rank_range, find_value_range,
    select_side, sort_few, sum_left_classes, sum_left_targets,
)

cdef enum:
    MIN_DIGIT_BITS = 4
    MAX_DIGIT_BITS = 11
    HISTOGRAM_WORDS = 1 << 13
    WORDS_PER_ROW = 3  # this many words of histogram cost as much as sorting and scanning a row
    MIN_ROWS_TO_BOUND = 64
    MIN_ROWS_PER_BUCKET = 6
    MIN_BUCKETS = 8
    MAX_SUMMED_SLOTS = 10  # with more, moving the rows of one side is faster than a vector pass for each slot
    RANKS_PER_BUCKET = 2  # with no more ranks for each bucket than this, a bin for each is as fast

ctypedef fused stored:
    uint8_t
    uint32_t
    float
    double

ctypedef fused widened:
    uint32_t
    double


cdef inline void gather(const stored* column, Py_ssize_t stride, const int32_t* rows, Py_ssize_t count,
                        widened* gathered) noexcept nogil:
    """Read these rows of a column, whose stride is in bytes. The loop is unrolled by four."""
    cdef Py_ssize_t four, i
    for four in range(count // 4):
        for i in range(4):
            gathered[4 * four + i] = <widened>(<const stored*>(<const char*>column + rows[4 * four + i] * stride))[0]
    for i in range(count - count % 4, count):
        gathered[i] = <widened>(<const stored*>(<const char*>column + rows[i] * stride))[0]


cdef void read_values(Columns columns, Py_ssize_t feature, const int32_t* rows, Py_ssize_t count,
                      double* values) noexcept nogil:
    """Read these rows of an unranked column, from the copy that suits their number."""
    cdef const Dense* X = &columns.X if count <= columns.max_cached_rows else &columns.X_by_column
    cdef const char* column = X.data + feature * X.feature_stride
    if X.is_double:
        gather(<const double*>column, X.row_stride, rows, count, values)
    else:
        gather(<const float*>column, X.row_stride, rows, count, values)


cdef void read_ranks(Columns columns, Py_ssize_t feature, const int32_t* rows, Py_ssize_t count,
                     uint32_t* ranks) noexcept nogil:
    """Read these rows of a ranked column, from the copy that suits their number. A code counts as a rank."""
    cdef Py_ssize_t index = columns.sorted_index[feature], i
    cdef uint32_t missing_code = columns.n_bins[feature] - 1
    if columns.n_bins[feature] < 0:
        if count <= columns.max_cached_rows:
            gather(&columns.ranks_by_row[0, index], columns.ranks_by_row.strides[0], rows, count, ranks)
        else:
            gather(&columns.ranks[index, 0], sizeof(uint32_t), rows, count, ranks)
        return
    if count <= columns.max_cached_rows:
        gather(&columns.codes_by_row[0, feature - index - 1], columns.codes_by_row.strides[0], rows, count, ranks)
    else:
        gather(<const uint8_t*>&columns.codes[feature, 0], 1, rows, count, ranks)
    if columns.has_missing[feature]:
        for i in range(count):
            ranks[i] = <uint32_t>MISSING if ranks[i] == missing_code else ranks[i]


cdef inline int bit_length(uint64_t number) noexcept nogil:
    cdef int n_bits = 0
    while number >> n_bits:
        n_bits += 1
    return n_bits


cdef const uint64_t* sort_entries(uint64_t* entries, Py_ssize_t count, Py_ssize_t lowest, Py_ssize_t highest,
                                  uint64_t* buffer) noexcept nogil:
    """Sort entries whose ranks are in this range or missing. Return whichever of the two arrays holds the result."""
    if count <= MAX_FEW_ENTRIES and highest < MAX_FEW_RANK:
        sort_few(entries, count, buffer)
        return buffer
    cdef uint32_t starts[1 << MAX_DIGIT_BITS]
    cdef Py_ssize_t top = max(highest + 1 - lowest, 1), i, digit
    cdef int n_bits = bit_length(top), max_bits = min(max(bit_length(count), MIN_DIGIT_BITS), MAX_DIGIT_BITS)
    cdef int n_passes = (n_bits + max_bits - 1) // max_bits, bits = (n_bits + n_passes - 1) // n_passes, shift = 0
    cdef uint32_t start, mask = (1 << bits) - 1
    while shift < n_bits:
        memset(starts, 0, sizeof(uint32_t) << bits)
        for i in range(count):
            starts[min(rank_of(entries[i]) - lowest, top) >> shift & mask] += 1
        start = 0
        for digit in range(1 << bits):
            starts[digit], start = start, start + starts[digit]
        for i in range(count):
            digit = min(rank_of(entries[i]) - lowest, top) >> shift & mask
            start = starts[digit]
            buffer[start], starts[digit] = entries[i], start + 1
        entries, buffer, shift = buffer, entries, shift + bits
    return entries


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
    """Merge-sort a node's values in a column of X, and leave their entries at the start of 4 words a row."""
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


cdef inline int mark_constant(Node* node, Py_ssize_t feature) noexcept nogil:
    if feature < 64:
        node.constant_features |= <uint64_t>1 << feature
    return 0


@cython.final
cdef class GatheredSearch:
    """One thread's search of dense shared columns, with its working memory."""

    def __init__(self, Columns columns not None, Targets targets not None):
        cdef Py_ssize_t width = targets.bin_width
        self.columns, self.scans, self.scratch = columns, scans_for(targets), Scratch()
        self.has_histograms = targets.criterion != ABSOLUTE_ERROR and 2 * width <= HISTOGRAM_WORDS
        self.has_bounds = targets.criterion == GINI or (targets.criterion == SQUARED_ERROR and targets.n_values == 1)
        self.sums_sides = targets.is_plain and targets.rows.n_slots <= MAX_SUMMED_SLOTS
        if self.has_histograms:
            self.empty_bin = <int64_t*>self.scratch.take((HISTOGRAM_WORDS + 4 * width) * sizeof(int64_t))
            self.moved_bin, self.histogram = self.empty_bin + width, self.empty_bin + 2 * width
            memset(self.empty_bin, 0, width * sizeof(int64_t))
            self.buckets = <Buckets*>self.scratch.take(sizeof(Buckets))
            self.survives = <uint8_t*>self.scratch.take(MAX_BUCKETS + 1)
            self.survives_at = <uint8_t*>self.scratch.take(HISTOGRAM_WORDS + 2 * width)
            self.buckets.reach = sqrt(2 * targets.rows.n_outputs)  # two vectors of class shares are no further apart

    cdef int reserve(self, Py_ssize_t n_rows) except -1:
        """Make the buffers large enough for nodes of this many rows."""
        self.row_scratch, self.low_count = Scratch(), 0
        self.entries = <uint64_t*>self.row_scratch.take((4 if self.columns.is_unranked else 2) * n_rows * 8)
        self.buffer = self.entries + n_rows
        self.values = <double*>self.buffer
        self.ranks = <uint32_t*>self.row_scratch.take(n_rows * sizeof(uint32_t))
        self.offsets = <uint16_t*>self.row_scratch.take(n_rows * sizeof(uint16_t))
        self.is_low = <uint8_t*>self.row_scratch.take(n_rows)
        return 0

    cdef inline void gather_values(self, Py_ssize_t feature, const Node* node) noexcept nogil:
        read_values(self.columns, feature, self.scan.rows.row_indices + node.start, node.count, self.values)

    cdef inline void gather_ranks(self, Py_ssize_t feature, const Node* node) noexcept nogil:
        """Fill `ranks`. In unranked columns only categories have them: they are their own ranks."""
        cdef Py_ssize_t i
        if not self.columns.is_unranked:
            read_ranks(self.columns, feature, self.scan.rows.row_indices + node.start, node.count, self.ranks)
            return
        self.gather_values(feature, node)
        for i in range(node.count):
            self.ranks[i] = <uint32_t>self.values[i] if self.values[i] == self.values[i] else <uint32_t>MISSING

    cdef inline const uint64_t* sort_ranks(self, const Node* node, RankRange found) noexcept nogil:
        cdef Py_ssize_t start = node.start, count = node.count, i
        for i in range(count):
            self.entries[i] = entry_of(self.ranks[i], start + i)
        return sort_entries(self.entries, count, found.lowest, found.highest, self.buffer)

    cdef const uint64_t* sorted_entries(self, Py_ssize_t feature, const Node* node) noexcept nogil:
        """Return the node's entries in a column, sorted by value."""
        if self.columns.is_unranked and not self.columns.is_categorical[feature]:
            sort_values(&self.columns.X, self.scan.rows.row_indices, feature, node, self.entries)
            return self.entries
        self.gather_ranks(feature, node)
        return self.sort_ranks(node, find_rank_range(self.ranks, node.count))

    cdef int search_best(self, Py_ssize_t feature, Node* node) except -1 nogil:
        """Search every threshold of a numeric column."""
        if self.columns.is_unranked:
            return scan_sorted(&self.scans, self.scan, node, self.sorted_entries(feature, node))
        self.gather_ranks(feature, node)
        cdef RankRange found = find_rank_range(self.ranks, node.count)
        cdef Py_ssize_t n_ranks = found.highest + 1 - found.lowest, width = self.scan.bin_width, max_buckets
        if n_ranks + found.has_missing <= 1:
            return mark_constant(node, feature)
        cdef Py_ssize_t max_words = min(WORDS_PER_ROW * node.count, <Py_ssize_t>HISTOGRAM_WORDS)
        if self.has_histograms:
            if self.has_bounds and node.count >= MIN_ROWS_TO_BOUND:
                # Noise moves the excess by about sqrt(n) over the column, which a bucket must stay well below.
                max_buckets = min(node.count // MIN_ROWS_PER_BUCKET, <Py_ssize_t>(4 * sqrt(node.count)),
                                  max_words // (2 * width), MAX_BUCKETS - 1)
                if max_buckets >= MIN_BUCKETS and n_ranks > RANKS_PER_BUCKET * max_buckets:
                    return self.search_buckets(node, found, max_buckets)
            if n_ranks * width <= max_words:
                self.fill_histogram(node, found, 0, NULL, n_ranks)
                scan_bins(&self.scans, self.scan, node, self.histogram, n_ranks, found.has_missing, found.lowest)
                return 0
        return scan_sorted(&self.scans, self.scan, node, self.sort_ranks(node, found))

    cdef inline void fill_histogram(self, const Node* node, RankRange found, int shift, const uint8_t* is_low,
                                    Py_ssize_t n_present) noexcept nogil:
        """Count the gathered ranks into the `n_present` bins of `assign_bins`, and one more if any is missing.

        Rows take turns among copies of a small histogram, or each would wait for the last row of its bin.
        """
        cdef Py_ssize_t width = self.scan.bin_width, n_words = (n_present + found.has_missing) * width, word
        cdef bint has_copies = shift == 0 and 2 * COPIES * n_words <= min(node.count, <Py_ssize_t>HISTOGRAM_WORDS)
        cdef int64_t* sums = self.histogram
        assign_bins(self.ranks, node.count, found.lowest, shift, is_low, n_present, width, self.offsets)
        memset(sums, 0, (COPIES if has_copies else 1) * n_words * sizeof(int64_t))
        self.scans.add_rows(NULL, self.scan, node, self.offsets, sums, n_words * has_copies)
        for word in range(n_words * has_copies):
            sums[word] += sums[word + n_words] + sums[word + 2 * n_words] + sums[word + 3 * n_words]

    cdef void compare_with_mean(self, const Node* node) noexcept nogil:
        """Fill `is_low`, and find how far the targets reach from their mean. The node's other columns reuse both."""
        if node.start == self.low_start and node.count == self.low_count:
            return
        cdef RowData rows = self.scan.rows[0]
        cdef double mean = <double>node.totals[0] / node.weight, reach = 0, deviation
        cdef uint8_t* is_low = self.is_low
        cdef Py_ssize_t start = node.start, count = node.count, i
        for i in range(count):
            deviation = <double>rows.weighted_y[start + i] / fixed_weight(&rows, start + i) - mean
            is_low[i], reach = deviation < 0, max(reach, fabs(deviation))
        self.low_start, self.low_count, self.buckets.reach = start, count, reach + 1e-12 * fabs(mean)

    cdef int search_buckets(self, Node* node, RankRange found, Py_ssize_t max_buckets) except -1 nogil:
        """Search the gathered ranks through at most this many buckets after the first, as `scan_sorted` would."""
        cdef Py_ssize_t width = self.scan.bin_width, span = found.highest - found.lowest, word
        cdef bint is_numeric = self.scan.rows.slots == NULL
        cdef int shift = bit_length((span - 1) // max_buckets)
        cdef Py_ssize_t last = ((span - 1) >> shift) + 1, n_present = (last << is_numeric) + 1
        cdef int64_t* sums = self.histogram
        if is_numeric:
            self.compare_with_mean(node)
        self.fill_histogram(node, found, shift, self.is_low if is_numeric else <uint8_t*>NULL, n_present)
        for word in range(width, n_present * width):
            sums[word] += sums[word - width]
        self.buckets.count, self.buckets.width, self.buckets.stride = last + 1, width, width << is_numeric
        self.buckets.sums = sums
        self.scans.histogram(NULL, self.scan, node, sums, 1, found.lowest)
        if self.find_survivors(node, self.empty_bin):
            self.scan_survivors(node, found, shift)
        if found.has_missing:
            self.scan.split.order = DESCENDING
            if self.find_survivors(node, sums + n_present * width):
                self.scan_survivors(node, found, shift)
        return 0

    cdef inline const int64_t* moved_at(self, Py_ssize_t bucket) noexcept nogil:
        """Return the bin of all the rows that the scan has moved when its threshold is at the end of a bucket."""
        cdef const int64_t* below = self.buckets.sums + bucket * self.buckets.stride
        cdef const int64_t* present = self.buckets.sums + (self.buckets.count - 1) * self.buckets.stride
        cdef Py_ssize_t word
        if self.scan.split.order == ASCENDING:
            return below
        for word in range(self.buckets.width):
            self.moved_bin[word] = present[word] - below[word]
        return self.moved_bin

    cdef bint find_survivors(self, const Node* node, const int64_t* on_left) noexcept nogil:
        """Mark the buckets that may hold the node's best split, and return whether there is one.

        A bucket must reach the node's best score so far, and that of the best end of a bucket. That end is scored on a
        copy of the node, since a lower threshold that ties with it must still win.
        """
        cdef const RowData* rows = self.scan.rows
        weigh_sides(self.buckets, rows, node, on_left)
        if rows.slots == NULL:
            bound_target(self.buckets, rows, node, on_left)
        else:
            bound_classes(self.buckets, rows, node, on_left)
        cdef Node trial = node[0]
        cdef Py_ssize_t draw_round = self.scan.split.draw_round
        cdef double score = node.split.score if node.split.draw_round == draw_round else 0
        cdef Py_ssize_t best_end = find_best_end(self.buckets, separation_to_reach(rows, node, score))
        if best_end:
            self.scans.histogram(NULL, self.scan, &trial, self.moved_at(best_end), 1, 0)
            score = trial.split.score if trial.split.draw_round == draw_round else 0
        self.survives[self.buckets.count] = False  # ends the last run
        return mark_survivors(self.buckets, separation_to_reach(rows, node, score), self.survives)

    cdef int scan_survivors(self, Node* node, RankRange found, int shift) except -1 nogil:
        """Sort the rows of the surviving buckets, and scan each run of such buckets.

        The runs go from the lowest up in either order of scan, because the first of equal scores is kept.
        """
        cdef const uint8_t* survives = self.survives
        cdef const uint16_t* offsets = self.offsets
        cdef uint8_t* survives_at = self.survives_at
        cdef uint64_t* entries = self.entries
        cdef Py_ssize_t stride = self.buckets.stride, last_bin = stride - self.buckets.width
        cdef Py_ssize_t start = node.start, count = 0, first = 0, stop, first_bucket, bucket, i
        survives_at[0] = survives_at[self.buckets.count * stride - last_bin] = False  # the lowest rank, and NaN
        for bucket in range(1, self.buckets.count):
            survives_at[bucket * stride - last_bin] = survives_at[bucket * stride] = survives[bucket]
        for i in range(node.count):
            entries[count] = i
            count += survives_at[offsets[i]]
        for i in range(count):
            entries[i] = entry_of(self.ranks[entries[i]], start + entries[i])
        cdef const uint64_t* ordered = sort_entries(entries, count, found.lowest, found.highest, self.buffer)
        while first < count:
            first_bucket = bucket = ((rank_of(ordered[first]) - found.lowest - 1) >> shift) + 1
            while survives[bucket + 1]:
                bucket += 1
            stop = first + 1
            while stop < count and rank_of(ordered[stop]) <= found.lowest + (bucket << shift):
                stop += 1
            self.scan.moved_before = self.moved_at(first_bucket - 1 if self.scan.split.order == ASCENDING else bucket)
            self.scans.entries(NULL, self.scan, node, ordered + first, stop - first)
            self.scan.moved_before, first = NULL, stop
        return 0

    cdef Cut mark_best(self, const Node* node, int32_t* goes_left) noexcept nogil:
        """Mark the node's rows that its split of a ranked column sends left."""
        cdef bint descends = node.split.order == DESCENDING
        self.gather_ranks(node.split.feature, node)
        return cut_ranks(self.ranks, node.count, node.split.last_rank + (not descends), descends, goes_left)

    cdef int search_random(self, Py_ssize_t feature, Node* node) except -1 nogil:
        """Score one random threshold of a numeric column, with any missing values on either side."""
        self.gather_values(feature, node)
        cdef ValueRange found = find_value_range(self.values, node.count)
        if found.lowest > found.highest or (found.lowest == found.highest and not found.has_missing):
            return mark_constant(node, feature)
        cdef double fraction = uniform_draw(node.seed, feature)
        self.scan.split.threshold = random_threshold(found.lowest, found.highest, fraction)
        if self.sums_sides and not found.has_missing:
            self.sum_left_side(node)
            self.scans.histogram(NULL, self.scan, node, self.moved_bin, 1, 0)
            return 0
        # Without missing values both sides give the same score, so only the one that is likely smaller is moved.
        if found.has_missing or fraction < 0.5:
            self.scan_side(node, ASCENDING)
        if found.has_missing or fraction >= 0.5:
            self.scan_side(node, DESCENDING)
        return 0

    cdef inline void sum_left_side(self, const Node* node) noexcept nogil:
        """Fill `moved_bin` with the rows whose gathered values are at most the random threshold."""
        cdef const RowData* rows = self.scan.rows
        cdef int32_t* goes_left = <int32_t*>self.ranks
        cdef const uint8_t* counts = rows.counts + node.start
        cut_values(self.values, node.count, self.scan.split.threshold, False, goes_left)
        if rows.slots == NULL:
            sum_left_targets(goes_left, rows.weighted_y + node.start, counts, node.count, self.moved_bin)
        else:
            sum_left_classes(goes_left, rows.slots + node.start, counts, node.count, rows.n_slots, self.moved_bin)

    cdef inline int scan_side(self, Node* node, Py_ssize_t order) except -1 nogil:
        """Score the split that moves the gathered values below, or above, the random threshold."""
        cdef Py_ssize_t count = select_side(self.values, node.count, self.scan.split.threshold, order == DESCENDING,
                                            node.start, self.entries)
        self.scan.split.order, self.scan.min_moved = order, count
        return self.scans.entries(NULL, self.scan, node, self.entries, count)

    cdef Cut mark_random(self, const Node* node, int32_t* goes_left) noexcept nogil:
        """Mark the node's rows that its random threshold sends left."""
        cdef bint descends = node.split.order == DESCENDING
        self.gather_values(node.split.feature, node)
        cdef bint has_missing = cut_values(self.values, node.count, node.split.threshold, descends, goes_left)
        return Cut(node.count - node.split.n_moved if descends else node.split.n_moved, -1, -1, has_missing)
