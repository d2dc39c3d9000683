"""Finds the best split of a node, among the columns that it draws."""

from array import array

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport uint8_t
from libc.stdlib cimport qsort
from libc.string cimport memcpy, memset

from ..common.checkpoint cimport count_work
from .columns cimport MAX_BINS, EntryRange, position_of, rank_of
from .node cimport ASCENDING, DESCENDING, tie_break
from .nonzeros cimport (
    COLLECT_COST, DRAW_COST, MIN_COLLECTED, VISIT_COST, collect_rows, column_cost, expected_nonzeros, filter_column,
    find_column,
)
from .scans cimport SPARE_BINS, scan_bins, scan_sorted, scans_for
from .shuffle cimport feature_at_index, make_shuffle, random_threshold, shuffled_index, uniform_draw
from .targets cimport ABSOLUTE_ERROR, RowData, Sums, fixed_weight

cdef enum:
    ROWS_PER_CACHED_WORD = 8  # the cache then takes a byte per value; 2, 4 and 12 measured alike on Fashion-MNIST
    WORDS_PER_ROW = 12  # this many words of histogram cost as much as sorting and scanning a row; 24 measured the same
    MAX_CATEGORY_ORDERS = 8  # categories are sorted once for each of this many heaviest classes
    ENTRIES_PER_SORTED_CATEGORY = 64  # the cost of sorting a category, in entries scanned
    ENTRIES_PER_SORTED_VALUE = 16  # the cost of sorting a row of an unranked column, likewise
    ENTRIES_PER_GATHERED_ROW = 2
    DRAWS_PER_BATCH = 32  # draws are made ahead of their searches, so that the processor overlaps their hashes


cdef inline bint is_constant(const Node* node, Py_ssize_t feature) noexcept nogil:
    """Return whether a search of this node or of an ancestor has found only one value in a column."""
    return feature < 64 and node.constant_features >> feature & 1


@cython.final
cdef class SplitContext:
    """The data, parameters and histogram cache that all threads share while they grow one tree."""

    def __init__(self, Columns columns not None, Targets targets not None, parameters, Py_ssize_t max_categories,
                 chain_lengths=None):
        cdef Py_ssize_t n_rows = targets.rows.n_rows, feature, position, n_cached, size = 0
        self.columns, self.targets, self.max_categories, self.scratch = columns, targets, max_categories, Scratch()
        self.max_depth, self.min_samples_split = parameters.max_depth, parameters.min_samples_split
        self.min_samples_leaf, self.chain_lengths = parameters.min_samples_leaf, chain_lengths
        self.max_features, self.min_impurity_decrease = parameters.max_features, parameters.min_impurity_decrease
        self.random_thresholds = parameters.random_thresholds
        self.monotonic_cst = None if parameters.monotonic_cst is None else array("b", parameters.monotonic_cst)
        self.destinations = <int32_t*>self.scratch.take(n_rows * sizeof(int32_t))
        self.n_tasks = 1 if columns.is_sparse else self.max_features if columns.is_shared else columns.n_features
        if columns.is_sparse and columns.is_shared:
            self.positions = <int32_t*>self.scratch.take(columns.row_starts.shape[0] * sizeof(int32_t))
            memset(self.positions, -1, columns.row_starts.shape[0] * sizeof(int32_t))
            for position in range(n_rows):
                self.positions[targets.rows.row_indices[position]] = position
        if columns.is_sparse or columns.is_shared:
            return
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
        if (self.columns.n_bins[feature] < 0 or self.columns.is_categorical[feature]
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
        make_shuffle(&self.shuffle, 0, self.columns.n_features)
        if not self.columns.is_shared:
            size = 2 * min(MAX_BINS * targets.bin_width, WORDS_PER_ROW * targets.rows.n_rows)
            self.histograms = <int64_t*>self.scratch.take((size + SPARE_BINS * targets.bin_width) * sizeof(int64_t))
        elif self.columns.is_sparse:
            self.finder.row_indices, self.finder.positions = targets.rows.row_indices, context.positions
            self.finder.capacity = targets.rows.n_rows + MIN_COLLECTED
            self.finder.entries = <uint64_t*>self.scratch.take(2 * self.finder.capacity * sizeof(uint64_t))
            self.finder.buffer = self.finder.entries + self.finder.capacity
            self.finder.is_selected = <uint8_t*>self.scratch.take(self.columns.n_features)
            memset(self.finder.is_selected, False, self.columns.n_features)
        else:
            self.gathered = GatheredSearch(self.columns, targets)
            self.gathered.scan = &self.scan

    cdef int reserve(self, const Node* node) except -1:
        """Make the buffers large enough for this node, and so for its descendants."""
        cdef Py_ssize_t size = max(node.count, node.n_entries), n_sums = size * self.scan.rows.n_outputs
        if size <= self.capacity:
            return 0
        self.capacity, self.row_scratch = 0, Scratch()
        if self.gathered is None:
            self.buffer = <uint64_t*>self.row_scratch.take(size * sizeof(uint64_t))
        else:
            self.gathered.reserve(size)
            self.buffer = self.gathered.buffer
        if self.context.max_categories:
            self.reordered = <uint64_t*>self.row_scratch.take(size * sizeof(uint64_t))
        if self.context.targets.criterion == ABSOLUTE_ERROR:
            self.scan.moved.fenwick = <Sums*>self.row_scratch.take(n_sums * sizeof(Sums))
            memset(self.scan.moved.fenwick, 0, n_sums * sizeof(Sums))
        self.capacity = size
        return 0

    cdef int search(self, Py_ssize_t feature, const Node* parent, Node* nodes) except -1 nogil:
        """Partition a presorted column, and search it in each splittable child while it is in cache.

        The root has no parent. A sparse matrix counts as one column.
        """
        cdef int side
        cdef Node* node
        if parent != NULL:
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
                with cython.boundscheck(False):  # a node without entries may start at the end of the list
                    self.search_sparse(node, EntryRange(&self.columns.entries[0, node.first_entry], node.n_entries))
            elif self.columns.varies(feature, node) and self.is_drawn(feature, node):
                self.search_presorted(feature, node)
        return 0

    cdef int search_draws(self, Node* node, Py_ssize_t first, Py_ssize_t stop) except -1 nogil:
        """Search the dense shared columns at these indices of the node's random order.

        The range that ends at `max_features` goes on until the node has a split.
        """
        cdef Py_ssize_t features[DRAWS_PER_BATCH]
        cdef Py_ssize_t last = self.columns.n_features if stop == self.context.max_features else stop, count, i
        while first < (last if node.split.feature < 0 else stop):
            count = min(max(stop - first, 1), DRAWS_PER_BATCH)
            for i in range(count):
                features[i] = self.drawn_feature(first + i, node)
            for i in range(count):
                self.is_drawn_at(first + i, features[i], node)
                self.search_gathered(features[i], node)
            first += count
        return 0

    cdef inline int search_gathered(self, Py_ssize_t feature, Node* node) except -1 nogil:
        """Search a dense shared column, for which the scan has been set up."""
        if is_constant(node, feature):
            return 0
        # Two rows have only one split, so every column that parts them ties.
        if node.count == 2 and node.split.draw_round == 0 and tie_break(node.seed, feature) > node.split.tie_break:
            return 0
        cdef Py_ssize_t row_cost = ENTRIES_PER_GATHERED_ROW * self.scan.rows.n_outputs
        if self.columns.is_unranked and not self.context.random_thresholds:
            row_cost += ENTRIES_PER_SORTED_VALUE
        count_work(self.scan.checkpoint, node.count * row_cost + self.scan.rows.n_slots)
        if self.columns.is_categorical[feature]:
            return self.search_categories(feature, node)
        if self.context.random_thresholds:
            return self.gathered.search_random(feature, node)
        return self.gathered.search_best(feature, node)

    cdef inline const Shuffle* shuffle_of(self, const Node* node) noexcept nogil:
        if self.shuffle.seed != node.seed:
            make_shuffle(&self.shuffle, node.seed, self.columns.n_features)
        return &self.shuffle

    cdef inline Py_ssize_t drawn_feature(self, Py_ssize_t index, const Node* node) noexcept nogil:
        """Return the feature at an index of the node's random order. If all are drawn, any order gives one result."""
        if self.context.max_features >= self.columns.n_features:
            return index
        return feature_at_index(self.shuffle_of(node), index)

    cdef inline bint is_drawn(self, Py_ssize_t feature, const Node* node) noexcept nogil:
        """Set up the scan for a column, and return whether `max_features` lets a split on it win."""
        if self.context.max_features >= self.columns.n_features:
            return self.is_drawn_at(0, feature, node)
        return self.is_drawn_at(shuffled_index(self.shuffle_of(node), feature), feature, node)

    cdef inline bint is_drawn_at(self, Py_ssize_t index, Py_ssize_t feature, const Node* node) noexcept nogil:
        """Return `is_drawn` for a column whose index in the node's random order is known."""
        cdef Py_ssize_t draw_round = max(index + 1 - self.context.max_features, 0)
        self.scan.split.feature, self.scan.split.draw_round, self.scan.split.order = feature, draw_round, ASCENDING
        return draw_round <= node.split.draw_round

    cdef const uint64_t* sorted_entries(self, Py_ssize_t feature, const Node* node) noexcept nogil:
        """Return the node's entries in a dense column, sorted by value."""
        if self.columns.is_shared:
            return self.gathered.sorted_entries(feature, node)
        return self.columns.sorted_entries(feature, node, self.buffer)

    cdef inline int search_presorted(self, Py_ssize_t feature, Node* node) except -1 nogil:
        """Search a dense presorted column, for which the scan has been set up, in the way that suits it."""
        if self.columns.is_categorical[feature]:
            return self.search_categories(feature, node)
        if not self.suits_histogram(feature, node):
            return scan_sorted(&self.scans, &self.scan, node, self.columns.sorted_entries(feature, node, self.buffer))
        self.build_histogram(feature, node, self.histograms)
        self.search_histogram(feature, node, self.histograms)
        return 0

    cdef EntryRange nonzeros(self, Py_ssize_t feature, const Node* node) noexcept nogil:
        """Return the node's entries in a sparse column, sorted by value."""
        if self.columns.is_shared:
            return find_column(&self.finder, self.columns, feature, node)
        return self.columns.nonzeros(feature, node)

    cdef Py_ssize_t count_negative(self, EntryRange nonzero) noexcept nogil:
        cdef Py_ssize_t count = 0
        while count < nonzero.count and self.columns.segments[rank_of(nonzero.entries[count])] % 2 == 0:
            count += 1
        return count

    cdef inline int search_nonzeros(self, Node* node, EntryRange nonzero, Py_ssize_t n_negative) except -1 nogil:
        """Search a sparse column, for which the scan has been set up.

        Negative values are moved from the lowest up and positive ones from the highest down, so the zeros never move.
        """
        if self.context.random_thresholds:
            return self.search_random_nonzeros(node, nonzero)
        if n_negative:
            self.scans.entries(NULL, &self.scan, node, nonzero.entries, n_negative)
        if n_negative < nonzero.count:
            self.scan.split.order = DESCENDING
            self.scans.entries(NULL, &self.scan, node, nonzero.entries + n_negative, nonzero.count - n_negative)
        return 0

    cdef int search_random_nonzeros(self, Node* node, EntryRange nonzero) except -1 nogil:
        """Score one random threshold of a sparse column, by moving the side that has no zeros."""
        cdef const double* values = &self.columns.values[0]
        cdef double low = values[rank_of(nonzero.entries[0])]
        cdef double high = values[rank_of(nonzero.entries[nonzero.count - 1])]
        cdef Py_ssize_t n_below = 0, stop = nonzero.count, middle
        if nonzero.count < node.count:
            low, high = min(low, 0.0), max(high, 0.0)
        self.scan.split.threshold = random_threshold(low, high, uniform_draw(node.seed, self.scan.split.feature))
        while n_below < stop:
            middle = (n_below + stop) // 2
            if values[rank_of(nonzero.entries[middle])] <= self.scan.split.threshold:
                n_below = middle + 1
            else:
                stop = middle
        if self.scan.split.threshold >= 0:
            self.scan.split.order, nonzero = DESCENDING, EntryRange(nonzero.entries + n_below, nonzero.count - n_below)
        else:
            nonzero.count = n_below
        self.scan.min_moved = nonzero.count
        return self.scans.entries(NULL, &self.scan, node, nonzero.entries, nonzero.count)

    cdef int search_sparse(self, Node* node, EntryRange span) except -1 nogil:
        """Search the drawn columns in one pass over the node's entries in many sparse columns."""
        if span.count == 0:
            return 0
        cdef const uint32_t* segments = &self.columns.segments[0]
        cdef Py_ssize_t first = 0, stop, feature, segment, n_positive
        while first < span.count:
            segment, stop = segments[rank_of(span.entries[first])], first + 1
            feature, n_positive = segment >> 1, segment & 1
            while stop < span.count:
                segment = segments[rank_of(span.entries[stop])]
                if segment >> 1 != feature:
                    break
                stop, n_positive = stop + 1, n_positive + (segment & 1)
            if self.is_drawn(feature, node):
                self.search_nonzeros(node, EntryRange(span.entries + first, stop - first), stop - first - n_positive)
            first = stop
        return 0

    cdef int search_shared_sparse(self, Node* node) except -1 nogil:
        """Search shared sparse columns in the node's random order, until no further one can win.

        No one can tell how many draws that takes. So once filtering columns has cost as much as collecting all the
        node's non-zeros would, those are collected.
        """
        cdef Py_ssize_t n_features = self.columns.n_features, max_features = self.context.max_features
        cdef double n_own = expected_nonzeros(self.columns, node), share = <double>max_features / n_features
        cdef double budget = n_own * (COLLECT_COST + DRAW_COST)
        cdef Py_ssize_t index = 0, feature, cost
        cdef EntryRange nonzero
        if budget < max_features * DRAW_COST:
            budget = 0
        elif n_own * (VISIT_COST + share * COLLECT_COST) < share * self.columns.entries.shape[1]:
            index = max_features if self.search_collected(node, False) else 0
        while index < (n_features if node.split.feature < 0 else max_features):
            if budget <= 0:
                if self.search_collected(node, True):
                    break
                budget = INFINITY
            feature = self.drawn_feature(index, node)
            nonzero, cost = filter_column(&self.finder, self.columns, feature, node), column_cost(self.columns, feature)
            if nonzero.count and self.is_drawn_at(index, feature, node):
                self.search_nonzeros(node, nonzero, self.count_negative(nonzero))
            count_work(self.scan.checkpoint, cost + nonzero.count * self.scan.rows.n_outputs)
            index, budget = index + 1, budget - cost
        return 0

    cdef bint search_collected(self, Node* node, bint takes_all) except -1 nogil:
        """Search all of the node's non-zeros, or those in its drawn columns. Return False if they are too many."""
        cdef Py_ssize_t n_selected = 0 if takes_all else self.context.max_features, index
        for index in range(n_selected):
            self.finder.is_selected[self.drawn_feature(index, node)] = True
        cdef EntryRange span = collect_rows(&self.finder, self.columns, node, takes_all)
        if self.columns.n_features < 32 * DRAW_COST * n_selected:  # memset clears some 32 bytes for each unit of cost
            memset(self.finder.is_selected, False, self.columns.n_features)
        else:
            for index in range(n_selected):
                self.finder.is_selected[self.drawn_feature(index, node)] = False
        if span.count < 0:
            return False
        count_work(self.scan.checkpoint, <Py_ssize_t>expected_nonzeros(self.columns, node) + span.count * COLLECT_COST)
        self.search_sparse(node, span)
        return True

    cdef inline bint suits_histogram(self, Py_ssize_t feature, const Node* node) noexcept nogil:
        """Return whether a histogram can serve this column, and is faster than sorting its codes."""
        return (0 < self.columns.n_bins[feature] * self.scan.bin_width <= WORDS_PER_ROW * node.count
                and self.context.targets.criterion != ABSOLUTE_ERROR)

    cdef void build_histogram(self, Py_ssize_t feature, const Node* node, int64_t* histogram) noexcept nogil:
        self.scans.fill(NULL, &self.scan, node, &self.columns.codes[feature, node.start], self.columns.n_bins[feature],
                        histogram)

    cdef void search_histogram(self, Py_ssize_t feature, Node* node, const int64_t* histogram) noexcept nogil:
        """Search a column's histogram, with missing values on either side, and cache it if the node is large."""
        cdef Py_ssize_t n_bins = self.columns.n_bins[feature], width = self.scan.bin_width
        cdef bint has_missing = self.columns.has_missing[feature]
        scan_bins(&self.scans, &self.scan, node, histogram, n_bins - has_missing, has_missing, 0)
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
        cdef const uint64_t* entries = self.sorted_entries(feature, node)
        if rank_of(entries[0]) == rank_of(entries[node.count - 1]):
            return 0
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
                    n_moved = self.scan.min_moved = random_cut(reordered, node.count, uniform_draw(node.seed, feature))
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
                weight = fixed_weight(rows, position)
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
