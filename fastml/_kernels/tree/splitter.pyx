"""Finds the best split of a node. A column is partitioned and then searched for both children while it is in cache."""

from array import array

cimport cython
from libc.math cimport INFINITY, ceil
from libc.stdlib cimport qsort
from libc.string cimport memcpy, memset

from .checkpoint cimport count_work
from .columns cimport MAX_BINS, UNSORTED_BUFFER_WORDS, EntryRange, count_present, position_of, rank_of
from .node cimport ASCENDING, DESCENDING, mix64
from .scans cimport SPARE_BINS, scans_for
from .targets cimport ABSOLUTE_ERROR, RowData, Sums

cdef enum:
    ROWS_PER_CACHED_WORD = 8  # the cache then takes a byte per value; 2, 4 and 12 measured alike on Fashion-MNIST
    WORDS_PER_ROW = 12  # this many words of histogram cost as much as sorting and scanning a row; 24 measured the same
    MAX_CATEGORY_ORDERS = 8  # categories are sorted once for each of this many heaviest classes
    ENTRIES_PER_SORTED_CATEGORY = 64  # the cost of sorting a category, in entries scanned
    SHUFFLE_ROUNDS = 6
    ENTRIES_PER_LOOKUP = 16  # passing over this many sparse entries costs about as much as looking up one column


cdef inline uint64_t swap_or_not(uint64_t seed, uint64_t index, uint64_t n_features) noexcept nogil:
    """Apply one round of the swap-or-not shuffle. A round is its own inverse."""
    cdef uint64_t partner = ((seed >> 32) * n_features >> 32) + n_features - index
    partner -= n_features if partner >= n_features else 0
    return partner if mix64(seed + max(index, partner)) & 1 else index


cdef inline Py_ssize_t shuffled_index(uint64_t seed, uint64_t feature, uint64_t n_features) noexcept nogil:
    """Return a feature's index in the node's random order of features, without storing the permutation.

    The permutation is a rotation followed by the swap-or-not shuffle.
    """
    cdef uint64_t index = feature + mix64(~seed) % n_features
    cdef int _round
    index -= n_features if index >= n_features else 0
    for _round in range(SHUFFLE_ROUNDS):
        seed = mix64(seed + 1)
        index = swap_or_not(seed, index, n_features)
    return index


cdef inline Py_ssize_t feature_at_index(uint64_t seed, uint64_t index, uint64_t n_features) noexcept nogil:
    """Return the feature at an index of the random order. This is the inverse of `shuffled_index`."""
    cdef uint64_t seeds[SHUFFLE_ROUNDS]
    cdef int i
    for i in range(SHUFFLE_ROUNDS):
        seeds[i] = mix64((seeds[i - 1] if i else seed) + 1)
    for i in range(SHUFFLE_ROUNDS - 1, -1, -1):
        index = swap_or_not(seeds[i], index, n_features)
    index += n_features - mix64(~seed) % n_features
    return index - (n_features if index >= n_features else 0)


cdef inline double uniform_draw(const Node* node, Py_ssize_t feature) noexcept nogil:
    """Return a uniform number in [0, 1) that depends only on the node's seed and the feature."""
    return (mix64(~node.seed + mix64(feature + 1)) >> 11) / 9007199254740992.0


@cython.final
cdef class SplitContext:
    """The data, parameters and histogram cache that all threads share while they grow one tree."""

    def __init__(self, Columns columns not None, Targets targets not None, parameters, Py_ssize_t max_categories):
        cdef Py_ssize_t n_rows = targets.rows.n_rows, feature, n_cached, size = 0
        self.columns, self.targets, self.max_categories, self.scratch = columns, targets, max_categories, Scratch()
        self.max_depth, self.min_samples_split = parameters.max_depth, parameters.min_samples_split
        self.min_samples_leaf = parameters.min_samples_leaf
        self.max_features, self.min_impurity_decrease = parameters.max_features, parameters.min_impurity_decrease
        self.random_thresholds = parameters.random_thresholds
        self.monotonic_cst = None if parameters.monotonic_cst is None else array("b", parameters.monotonic_cst)
        if targets.is_plain:
            self.min_samples_leaf = max(self.min_samples_leaf, <Py_ssize_t>ceil(targets.min_weight_leaf))
        self.destinations = <int32_t*>self.scratch.take(n_rows * sizeof(int32_t))
        if columns.is_sparse or columns.is_unsorted:
            return
        self.draws_few = 2 * self.max_features <= columns.n_features
        self.cache_starts = <Py_ssize_t*>self.scratch.take(columns.n_features * sizeof(Py_ssize_t))
        for feature in range(columns.n_features):
            self.cache_starts[feature] = size
            if n_rows >= self.min_rows_to_cache(feature):
                n_cached = (n_rows - 1) // self.min_rows_to_cache(feature) + 1
                size += n_cached * columns.n_bins[feature] * targets.bin_width
        if size:
            self.histogram_cache = <int64_t*>self.scratch.take(size * sizeof(int64_t))

    cdef inline Py_ssize_t min_rows_to_cache(self, Py_ssize_t feature) noexcept nogil:
        """Return the fewest rows for which a node's histogram is cached. It exceeds every node if none is."""
        if (self.columns.n_bins[feature] < 0 or self.columns.is_categorical[feature] or self.random_thresholds
                or self.max_features < self.columns.n_features or self.targets.criterion == ABSOLUTE_ERROR):
            return self.targets.rows.n_rows + 1
        return ROWS_PER_CACHED_WORD * self.columns.n_bins[feature] * self.targets.bin_width

    cdef inline int64_t* cached_histogram(self, Py_ssize_t feature, const Node* node) noexcept nogil:
        """Return the node's place in the cache.

        The range of a large enough node contains a multiple of `min_rows_to_cache`. No disjoint node contains the same
        multiple, so it serves as the index.
        """
        cdef Py_ssize_t rows = self.min_rows_to_cache(feature), size = rows // ROWS_PER_CACHED_WORD
        return self.histogram_cache + self.cache_starts[feature] + (node.start + rows - 1) // rows * size


@cython.final
cdef class Splitter:
    """Searches columns for the best split of a node. Each thread has its own, for the working memory."""

    def __init__(self, SplitContext context not None):
        cdef Targets targets = context.targets
        self.context, self.columns, self.scans, self.scratch = context, context.columns, scans_for(targets), Scratch()
        self.scan.rows, self.scan.bin_width = &targets.rows, targets.bin_width
        self.scan.min_samples_leaf = context.min_samples_leaf
        if context.monotonic_cst is not None:
            self.scan.monotonic_cst = &context.monotonic_cst[0]
        self.scan.moved.sums = <int64_t*>self.scratch.take(targets.rows.n_slots * sizeof(int64_t))
        self.scan.moved.terms = <int64_t*>self.scratch.take(targets.rows.n_slots * sizeof(int64_t))
        self.categories = <Category*>self.scratch.take((context.max_categories + 1) * sizeof(Category))
        cdef Py_ssize_t largest = min(MAX_BINS * targets.bin_width, WORDS_PER_ROW * targets.rows.n_rows)
        self.histograms = <int64_t*>self.scratch.take((2 * largest + SPARE_BINS * targets.bin_width) * sizeof(int64_t))

    cdef int reserve(self, const Node* node) except -1:
        """Make the buffers large enough for this node, and so for its descendants."""
        cdef Py_ssize_t size = max(node.count, node.n_entries), n_sums = size * self.scan.rows.n_outputs
        if size <= self.capacity:
            return 0
        self.capacity, self.row_scratch = 0, Scratch()
        cdef Py_ssize_t buffer_size = size * (UNSORTED_BUFFER_WORDS if self.columns.is_unsorted else 1)
        self.buffer = <uint64_t*>self.row_scratch.take(buffer_size * sizeof(uint64_t))
        if self.context.max_categories:
            self.reordered = <uint64_t*>self.row_scratch.take(size * sizeof(uint64_t))
        if self.context.targets.criterion == ABSOLUTE_ERROR:
            self.scan.moved.fenwick = <Sums*>self.row_scratch.take(n_sums * sizeof(Sums))
            memset(self.scan.moved.fenwick, 0, n_sums * sizeof(Sums))
        self.capacity = size
        return 0

    cdef int search(self, Py_ssize_t feature, const Node* parent, Node* nodes) except -1 nogil:
        """Partition a column by the parent's split, and search it in each splittable child. The root has no parent."""
        cdef int side
        cdef Node* node
        if parent != NULL and not self.columns.is_unsorted:
            if not (self.columns.is_sparse or self.columns.varies(feature, parent)):
                return 0
            self.columns.apply_split(feature, parent, nodes, self.context.destinations, self.buffer)
            if (not self.columns.is_sparse and parent.count >= self.context.min_rows_to_cache(feature)
                    and nodes[nodes[1].count > nodes[0].count].is_splittable
                    and not (nodes[0].is_rescaled or nodes[1].is_rescaled)):
                self.search_by_subtraction(feature, parent, nodes)
                return 0
        for side in range(2):
            node = nodes + side
            if not node.is_splittable:
                continue
            if self.columns.is_sparse:
                if not self.search_sparse_drawn(node):
                    self.search_sparse(node)
            elif self.columns.is_unsorted:
                self.search_in_draw_order(node)
            elif self.columns.varies(feature, node) and self.is_drawn(feature, node):
                self.search_dense(feature, node)
        return 0

    cdef int search_drawn(self, const Node* parent, Node* nodes) except -1 nogil:
        """Do what `search` does for all the sorted and binned columns, without a visit to those that are not drawn."""
        cdef Py_ssize_t feature, side
        for feature in range(0 if parent == NULL else self.columns.n_features):
            if self.columns.varies(feature, parent):
                self.columns.apply_split(feature, parent, nodes, self.context.destinations, self.buffer)
            count_work(self.scan.checkpoint, parent.count)
        for side in range(2):
            if nodes[side].is_splittable:
                self.search_in_draw_order(nodes + side)
        return 0

    cdef inline bint is_drawn(self, Py_ssize_t feature, const Node* node) noexcept nogil:
        """Set up the scan for a column, and return whether `max_features` lets a split on it win."""
        if self.context.max_features >= self.columns.n_features:
            return self.is_drawn_at(0, feature, node)
        return self.is_drawn_at(shuffled_index(node.seed, feature, self.columns.n_features), feature, node)

    cdef inline bint is_drawn_at(self, Py_ssize_t index, Py_ssize_t feature, const Node* node) noexcept nogil:
        """Return `is_drawn` for a column whose index in the node's random order is known."""
        cdef Py_ssize_t draw_round = max(index + 1 - self.context.max_features, 0)
        self.scan.split.feature, self.scan.split.draw_round, self.scan.split.order = feature, draw_round, ASCENDING
        return draw_round <= node.split.draw_round

    cdef inline double value_of(self, uint64_t entry) noexcept nogil:
        return self.columns.values[self.columns.value_starts[self.scan.split.feature] + rank_of(entry)]

    cdef void draw_threshold(self, const Node* node, EntryRange span, bint has_zeros) noexcept nogil:
        """Draw a threshold uniformly between the column's extremes in the node.

        If they are equal the threshold is infinite, which separates only the missing values.
        """
        cdef double low = self.value_of(span.entries[0]), high = self.value_of(span.entries[span.count - 1])
        if has_zeros:
            low, high = min(low, 0.0), max(high, 0.0)
        cdef double fraction = uniform_draw(node, self.scan.split.feature)
        cdef double drawn = low * (1 - fraction) + high * fraction
        self.scan.split.threshold = INFINITY if low == high else drawn if low <= drawn < high else low

    cdef inline int scan_range(self, Node* node, EntryRange span) except -1 nogil:
        """Try every threshold among these entries, or only the random one."""
        cdef Py_ssize_t n_below = 0, high = span.count, middle
        if self.context.random_thresholds:
            while n_below < high:
                middle = (n_below + high) // 2
                if self.value_of(span.entries[middle]) <= self.scan.split.threshold:
                    n_below = middle + 1
                else:
                    high = middle
            if self.scan.split.order == DESCENDING:
                span = EntryRange(span.entries + n_below, span.count - n_below)
            else:
                span.count = n_below
            self.scan.min_moved = span.count
        return self.scans.entries(NULL, &self.scan, node, span.entries, span.count)

    cdef int search_sorted(self, Py_ssize_t feature, Node* node) except -1 nogil:
        """Search a numeric column in sorted order.

        The ascending scan leaves missing values on the right. If there are any, a descending scan leaves them on the
        left, together with at least the lowest value.
        """
        cdef const uint64_t* entries = self.columns.sorted_entries(feature, node, self.buffer)
        cdef EntryRange present = EntryRange(entries, count_present(entries, node.count))
        if self.context.random_thresholds:
            self.draw_threshold(node, present, False)
        self.scan_range(node, present)
        if present.count < node.count:
            while present.count and rank_of(present.entries[0]) == rank_of(entries[0]):
                present = EntryRange(present.entries + 1, present.count - 1)
            self.scan.split.order = DESCENDING
            self.scan_range(node, present)
        return 0

    cdef int search_in_draw_order(self, Node* node) except -1 nogil:
        """Search dense columns in the node's random order, until no further one can win."""
        cdef Py_ssize_t index, feature
        for index in range(self.columns.n_features):
            if index >= self.context.max_features and node.split.feature >= 0:
                break
            feature = feature_at_index(node.seed, index, self.columns.n_features)
            if self.columns.is_unsorted or self.columns.varies(feature, node):
                count_work(self.scan.checkpoint, node.count * self.scan.rows.n_outputs + self.scan.rows.n_slots)
                self.is_drawn_at(index, feature, node)
                self.search_dense(feature, node)
        return 0

    cdef inline int search_dense(self, Py_ssize_t feature, Node* node) except -1 nogil:
        """Search a dense column, for which the scan has been set up, in the way that suits it."""
        if self.columns.is_categorical[feature]:
            return self.search_categories(feature, node)
        if self.columns.is_unsorted or not self.suits_histogram(feature, node):
            return self.search_sorted(feature, node)
        self.build_histogram(feature, node, self.histograms)
        self.search_histogram(feature, node, self.histograms)
        return 0

    cdef inline int search_segment(self, Py_ssize_t segment, Node* node, EntryRange span) except -1 nogil:
        """Search one segment of a sparse column.

        Negative values are moved from the lowest up and positive ones from the highest down, so the zeros never move.
        """
        cdef bint is_positive = segment % 2
        cdef EntryRange nonzero
        if self.context.random_thresholds:
            nonzero = self.columns.segment(segment ^ 1, node)
            nonzero.count += span.count
            if not is_positive:
                nonzero.entries = span.entries
            self.draw_threshold(node, nonzero, nonzero.count < node.count)
            if (self.scan.split.threshold >= 0) != is_positive:
                return 0
        self.scan.split.order = DESCENDING if is_positive else ASCENDING
        return self.scan_range(node, span)

    cdef bint search_sparse_drawn(self, Node* node) except -1 nogil:
        """Look up and search only the drawn columns. Return False if a pass over all entries is needed, or faster."""
        cdef Py_ssize_t n_features = self.columns.n_features, max_lookups = node.n_entries // ENTRIES_PER_LOOKUP
        cdef Py_ssize_t index, feature, segment
        cdef EntryRange span
        if self.context.max_features >= min(n_features, max_lookups):
            return False
        for index in range(min(n_features, max_lookups)):
            feature = feature_at_index(node.seed, index, n_features)
            for segment in range(2 * feature, 2 * feature + 2):
                span = self.columns.segment(segment, node)
                if span.count and self.is_drawn_at(index, feature, node):
                    self.search_segment(segment, node, span)
            if index + 1 >= self.context.max_features and node.split.feature >= 0:
                return True
        return n_features <= max_lookups

    cdef int search_sparse(self, Node* node) except -1 nogil:
        """Search the drawn columns in one pass over all the node's sparse entries."""
        if node.n_entries == 0:
            return 0
        cdef const uint64_t* entries = &self.columns.entries[0, node.first_entry]
        cdef const int64_t* segments = &self.columns.segments[0]
        cdef Py_ssize_t first = 0, stop, segment
        while first < node.n_entries:
            segment, stop = segments[rank_of(entries[first])], first + 1
            while stop < node.n_entries and segments[rank_of(entries[stop])] == segment:
                stop += 1
            if self.is_drawn(segment // 2, node):
                self.search_segment(segment, node, EntryRange(entries + first, stop - first))
            first = stop
        return 0

    cdef inline bint suits_histogram(self, Py_ssize_t feature, const Node* node) noexcept nogil:
        """Return whether a histogram can serve this column, and is faster than sorting its codes."""
        return (0 < self.columns.n_bins[feature] * self.scan.bin_width <= WORDS_PER_ROW * node.count
                and self.context.targets.criterion != ABSOLUTE_ERROR and not self.context.random_thresholds)

    cdef void build_histogram(self, Py_ssize_t feature, const Node* node, int64_t* histogram) noexcept nogil:
        self.scans.fill(NULL, &self.scan, node, &self.columns.codes[feature, 0], self.columns.n_bins[feature],
                        histogram)

    cdef void search_histogram(self, Py_ssize_t feature, Node* node, const int64_t* histogram) noexcept nogil:
        """Search a column's histogram, with missing values on either side, and cache it if the node is large."""
        cdef Py_ssize_t n_bins = self.columns.n_bins[feature], width = self.scan.bin_width, word = 0, lowest
        self.scans.histogram(NULL, &self.scan, node, histogram, n_bins - self.columns.has_missing[feature])
        if self.columns.has_missing[feature]:
            while histogram[word] == 0:
                word += 1
            lowest, self.scan.split.order = word // width, DESCENDING
            self.scans.histogram(NULL, &self.scan, node, histogram + (lowest + 1) * width, n_bins - lowest - 2)
        if self.context.histogram_cache != NULL and node.count >= self.context.min_rows_to_cache(feature):
            memcpy(self.context.cached_histogram(feature, node), histogram, n_bins * width * sizeof(int64_t))

    cdef void search_by_subtraction(self, Py_ssize_t feature, const Node* parent, Node* nodes) noexcept nogil:
        """Search both children. The larger one's histogram is the parent's less the smaller one's."""
        cdef Py_ssize_t size = self.columns.n_bins[feature] * self.scan.bin_width, i
        cdef Node* larger = nodes + (nodes[1].count > nodes[0].count)
        cdef Node* smaller = nodes + (nodes[1].count <= nodes[0].count)
        cdef const int64_t* parent_histogram = self.context.cached_histogram(feature, parent)
        cdef int64_t* part = self.histograms
        self.build_histogram(feature, smaller, part)
        for i in range(size):
            part[size + i] = parent_histogram[i] - part[i]
        if self.is_drawn(feature, larger):
            self.search_histogram(feature, larger, part + size)
        if smaller.is_splittable and self.is_drawn(feature, smaller):
            self.search_histogram(feature, smaller, part)

    cdef int search_categories(self, Py_ssize_t feature, Node* node) except -1 nogil:
        """Search a categorical column, by sorting its categories by mean target and trying each cut.

        For two classes or one mean, the best subset is among those cuts (Fisher 1958; Breiman 1984). Otherwise several
        orders are tried, as a heuristic.
        """
        cdef const uint64_t* entries = self.columns.sorted_entries(feature, node, self.buffer)
        cdef const RowData* rows = self.scan.rows
        cdef Py_ssize_t n_orders = rows.n_slots, slot, last = -1, n_moved = node.count
        cdef Py_ssize_t cost = node.count + min(node.count, self.context.max_categories) * ENTRIES_PER_SORTED_CATEGORY
        cdef const uint64_t* reordered
        if rows.slots != NULL:
            n_orders = 1 if rows.n_slots == 2 else min(rows.n_slots, MAX_CATEGORY_ORDERS)
        for slot in range(n_orders):
            last = slot if rows.slots == NULL else next_heaviest(node.totals, rows.n_slots, last)
            if rows.slots == NULL or node.totals[last]:
                count_work(self.scan.checkpoint, cost)
                self.scan.split.order = last
                reordered = self.order_categories(entries, node.count, last)
                if self.context.random_thresholds:
                    n_moved = self.scan.min_moved = random_cut(reordered, node.count, uniform_draw(node, feature))
                self.scans.entries(NULL, &self.scan, node, reordered, n_moved)
        return 0

    cdef const uint64_t* order_categories(self, const uint64_t* entries, Py_ssize_t count,
                                          Py_ssize_t slot) noexcept nogil:
        """Return the entries with their categories sorted by mean in this slot. Missing values are one category."""
        cdef const RowData* rows = self.scan.rows
        cdef Py_ssize_t first = 0, stop = 0, n_categories = 0, position, i
        cdef int64_t weight, total_weight, total
        while first < count:
            total_weight = total = 0
            while stop < count and rank_of(entries[stop]) == rank_of(entries[first]):
                position = position_of(entries[stop])
                weight = 1 if rows.weights == NULL else rows.weights[position]
                total_weight += weight
                if rows.slots == NULL:
                    total += rows.weighted_y[position * rows.n_outputs + slot]
                else:
                    for i in range(position * rows.n_outputs, (position + 1) * rows.n_outputs):
                        total += weight * (rows.slots[i] == slot)
                stop += 1
            self.categories[n_categories] = Category(<double>total / total_weight, first, stop - first)
            n_categories, first = n_categories + 1, stop
        qsort(self.categories, n_categories, sizeof(Category), compare_categories)
        first = 0
        for i in range(n_categories):
            memcpy(self.reordered + first, entries + self.categories[i].first,
                   self.categories[i].count * sizeof(uint64_t))
            first += self.categories[i].count
        return self.reordered


cdef int compare_categories(const void* first, const void* second) noexcept nogil:
    """Order by mean, and then by code."""
    cdef const Category* a = <const Category*>first
    cdef const Category* b = <const Category*>second
    return (a.mean > b.mean) - (a.mean < b.mean) if a.mean != b.mean else (a.first > b.first) - (a.first < b.first)


cdef Py_ssize_t random_cut(const uint64_t* entries, Py_ssize_t count, double fraction) noexcept nogil:
    """Choose uniformly among the boundaries between categories, and return how many entries precede it."""
    cdef Py_ssize_t n_cuts = 0, i = 0
    for i in range(1, count):
        n_cuts += rank_of(entries[i]) != rank_of(entries[i - 1])
    n_cuts = <Py_ssize_t>(fraction * n_cuts)
    for i in range(1, count):
        n_cuts -= rank_of(entries[i]) != rank_of(entries[i - 1])
        if n_cuts < 0:
            break
    return i


cdef Py_ssize_t next_heaviest(const int64_t* totals, Py_ssize_t n_slots, Py_ssize_t last) noexcept nogil:
    """Return the slot after `last` in order of decreasing total, or the heaviest if `last` is -1."""
    cdef Py_ssize_t slot, best = -1
    for slot in range(n_slots):
        if last < 0 or totals[slot] < totals[last] or (totals[slot] == totals[last] and slot > last):
            if best < 0 or totals[slot] > totals[best]:
                best = slot
    return best
