"""The best split of a column, for both children of a node at once, while the column is still in the cache."""

from array import array

cimport cython
from libc.math cimport INFINITY, ceil
from libc.string cimport memcpy, memset

from .columns cimport MOST_BINS, UNSORTED_SPARE_WORDS, Run, count_present, position_of, rank_of
from .node cimport ASCENDING, DESCENDING, scramble
from .scans cimport SPARE_BINS, scans_for
from .targets cimport ABSOLUTE_ERROR, Mass, Rows, sort_keyed

cdef enum:
    ROWS_PER_KEPT_WORD = 8  # so kept histograms take a byte a value; 2, 4 and 12 measured alike on Fashion-MNIST
    WORDS_PER_ROW = 12  # of histogram, that cost as much as sorting and scanning a row; 24 measured the same
    MOST_ORDERS = 8  # of a column's categories, one for each of the heaviest classes
    SHUFFLE_ROUNDS = 6
    ENTRIES_PER_LOOKUP = 16  # of a sparse node, that cost about as much to pass over as one column does to find


cdef inline uint64_t swap_or_not(uint64_t key, uint64_t place, uint64_t n_features) noexcept nogil:
    """One round of the shuffle. It is its own inverse."""
    cdef uint64_t partner = ((key >> 32) * n_features >> 32) + n_features - place
    partner -= n_features if partner >= n_features else 0
    return partner if scramble(key + max(place, partner)) & 1 else place


cdef inline Py_ssize_t turn_of(uint64_t key, uint64_t feature, uint64_t n_features) noexcept nogil:
    """The feature's place in a random order: a rotation, and then the swap-or-not shuffle. No order is stored."""
    cdef uint64_t place = (feature + scramble(~key) % n_features) % n_features
    cdef int _round
    for _round in range(SHUFFLE_ROUNDS):
        key = scramble(key + 1)
        place = swap_or_not(key, place, n_features)
    return place


cdef inline Py_ssize_t feature_at(uint64_t key, uint64_t place, uint64_t n_features) noexcept nogil:
    """The inverse of `turn_of`."""
    cdef uint64_t keys[SHUFFLE_ROUNDS]
    cdef int i
    for i in range(SHUFFLE_ROUNDS):
        keys[i] = scramble((keys[i - 1] if i else key) + 1)
    for i in range(SHUFFLE_ROUNDS - 1, -1, -1):
        place = swap_or_not(keys[i], place, n_features)
    return (place + n_features - scramble(~key) % n_features) % n_features


cdef inline double fraction_for(const Node* node, Py_ssize_t feature) noexcept nogil:
    """Uniform from 0 to below 1."""
    return (scramble(~node.key + scramble(feature + 1)) >> 11) / 9007199254740992.0


@cython.final
cdef class Problem:
    """What the threads that grow one tree share."""

    def __init__(self, Columns columns not None, Targets targets not None, limits, Py_ssize_t most_categories):
        cdef Py_ssize_t n_rows = targets.rows.n_rows, feature, size = 0
        self.columns, self.targets, self.most_categories, self.scratch = columns, targets, most_categories, Scratch()
        self.max_depth, self.least_split, self.least_leaf = limits.depth, limits.split_rows, limits.leaf_rows
        self.max_features, self.least_decrease = limits.features, limits.decrease
        self.draws_thresholds = limits.draws_thresholds
        self.directions = None if limits.directions is None else array("b", limits.directions)
        if targets.is_plain:
            self.least_leaf = max(self.least_leaf, <Py_ssize_t>ceil(targets.least_weight))
        self.destinations = <int32_t*>self.scratch.take(n_rows * sizeof(int32_t))
        if columns.is_sparse or columns.is_unsorted:
            return
        self.kept_starts = <Py_ssize_t*>self.scratch.take(columns.n_features * sizeof(Py_ssize_t))
        for feature in range(columns.n_features):
            self.kept_starts[feature] = size
            if n_rows >= self.rows_per_kept(feature):
                size += ((n_rows - 1) // self.rows_per_kept(feature) + 1) * columns.n_bins[feature] * targets.bin_width
        if size:
            self.kept = <int64_t*>self.scratch.take(size * sizeof(int64_t))

    cdef inline Py_ssize_t rows_per_kept(self, Py_ssize_t feature) noexcept nogil:
        """A node with this many rows keeps its histogram."""
        if (self.columns.n_bins[feature] < 0 or self.columns.is_categorical[feature] or self.draws_thresholds
                or self.max_features < self.columns.n_features or self.targets.criterion == ABSOLUTE_ERROR):
            return self.targets.rows.n_rows + 1
        return ROWS_PER_KEPT_WORD * self.columns.n_bins[feature] * self.targets.bin_width

    cdef inline int64_t* kept_for(self, Py_ssize_t feature, const Node* node) noexcept nogil:
        """Such a node's range holds a multiple of `rows_per_kept`, which numbers a place that no other has."""
        cdef Py_ssize_t rows = self.rows_per_kept(feature), size = rows // ROWS_PER_KEPT_WORD
        return self.kept + self.kept_starts[feature] + (node.start + rows - 1) // rows * size


@cython.final
cdef class Searcher:
    """One thread's working memory."""

    def __init__(self, Problem problem not None):
        cdef Targets targets = problem.targets
        self.problem, self.columns, self.scans, self.scratch = problem, problem.columns, scans_for(targets), Scratch()
        self.scan.rows, self.scan.bin_width = &targets.rows, targets.bin_width
        self.scan.least_count = problem.least_leaf
        if problem.directions is not None:
            self.scan.directions = &problem.directions[0]
        self.scan.moved.sums = <int64_t*>self.scratch.take(targets.rows.n_slots * sizeof(int64_t))
        self.scan.moved.terms = <int64_t*>self.scratch.take(targets.rows.n_slots * sizeof(int64_t))
        self.categories = <Keyed*>self.scratch.take((problem.most_categories + 1) * sizeof(Keyed))
        cdef Py_ssize_t largest = min(MOST_BINS * targets.bin_width, WORDS_PER_ROW * targets.rows.n_rows)
        self.histograms = <int64_t*>self.scratch.take((2 * largest + SPARE_BINS * targets.bin_width) * sizeof(int64_t))

    cdef int reserve(self, const Node* node) except -1:
        """Make room for this node and those below it."""
        cdef Py_ssize_t size = max(node.count, node.n_entries), n_masses = size * self.scan.rows.n_outputs
        if size <= self.capacity:
            return 0
        self.capacity, self.row_scratch = 0, Scratch()
        cdef Py_ssize_t n_spare = size * (UNSORTED_SPARE_WORDS if self.columns.is_unsorted else 1)
        self.spare = <uint64_t*>self.row_scratch.take(n_spare * sizeof(uint64_t))
        if self.problem.most_categories:
            self.arranged = <uint64_t*>self.row_scratch.take(size * sizeof(uint64_t))
        if self.problem.targets.criterion == ABSOLUTE_ERROR:
            self.scan.moved.fenwick = <Mass*>self.row_scratch.take(n_masses * sizeof(Mass))
            memset(self.scan.moved.fenwick, 0, n_masses * sizeof(Mass))
        self.capacity = size
        return 0

    cdef void search(self, Py_ssize_t feature, const Node* parent, Node* nodes) noexcept nogil:
        """Move the column through the parent's split, and offer each open node its best. The root has no parent."""
        cdef int side
        cdef Node* node
        if parent != NULL and not self.columns.is_unsorted:
            if not (self.columns.is_sparse or self.columns.varies(feature, parent)):
                return
            self.columns.move(feature, parent, nodes, self.problem.destinations, self.spare)
            if (not self.columns.is_sparse and parent.count >= self.problem.rows_per_kept(feature)
                    and nodes[nodes[1].count > nodes[0].count].is_open
                    and not (nodes[0].has_new_grid or nodes[1].has_new_grid)):
                self.search_by_subtraction(feature, parent, nodes)
                return
        for side in range(2):
            node = nodes + side
            if not node.is_open:
                continue
            if self.columns.is_sparse:
                if not self.search_sparse_by_turns(node):
                    self.search_sparse(node)
            elif self.columns.is_unsorted:
                self.search_unsorted(node)
            elif not (self.columns.varies(feature, node) and self.is_drawn(feature, node)):
                continue
            elif self.columns.is_categorical[feature]:
                self.search_categories(feature, node)
            elif self.suits_histogram(feature, node):
                self.fill(feature, node, self.histograms)
                self.search_bins(feature, node, self.histograms)
            else:
                self.search_rows(feature, node)

    cdef inline bint is_drawn(self, Py_ssize_t feature, const Node* node) noexcept nogil:
        """Whether a split of this column could win. If so, the scan is set up for it."""
        cdef Py_ssize_t turn = 0
        if self.problem.max_features < self.columns.n_features:
            turn = max(turn_of(node.key, feature, self.columns.n_features) + 1 - self.problem.max_features, 0)
        self.scan.split.feature, self.scan.split.turn, self.scan.split.order = feature, turn, ASCENDING
        return turn <= node.split.turn

    cdef inline double value_of(self, uint64_t entry) noexcept nogil:
        return self.columns.values[self.columns.value_starts[self.scan.split.feature] + rank_of(entry)]

    cdef void draw_threshold(self, const Node* node, Run run, bint has_zeros) noexcept nogil:
        """Between the column's extremes in the node. If they are equal, only missing values can be parted from it."""
        cdef double low = self.value_of(run.entries[0]), high = self.value_of(run.entries[run.count - 1])
        if has_zeros:
            low, high = min(low, 0.0), max(high, 0.0)
        cdef double fraction = fraction_for(node, self.scan.split.feature)
        cdef double drawn = low * (1 - fraction) + high * fraction
        self.scan.split.threshold = INFINITY if low == high else drawn if low <= drawn < high else low

    cdef inline void scan_run(self, Node* node, Run run) noexcept nogil:
        """Every threshold among these numbers, or the one that was drawn."""
        cdef Py_ssize_t n_below = 0
        if self.problem.draws_thresholds:
            while n_below < run.count and self.value_of(run.entries[n_below]) <= self.scan.split.threshold:
                n_below += 1
            if self.scan.split.order == DESCENDING:
                run = Run(run.entries + n_below, run.count - n_below)
            else:
                run.count = n_below
            self.scan.least_moved = run.count
        self.scans.entries(NULL, &self.scan, node, run.entries, run.count)

    cdef void search_rows(self, Py_ssize_t feature, Node* node) noexcept nogil:
        """Ascending leaves missing values on the right. Descending leaves them on the left, with the lowest number."""
        cdef const uint64_t* entries = self.columns.in_order(feature, node, self.spare)
        cdef Run present = Run(entries, count_present(entries, node.count))
        if self.problem.draws_thresholds:
            self.draw_threshold(node, present, False)
        self.scan_run(node, present)
        if present.count < node.count:
            while present.count and rank_of(present.entries[0]) == rank_of(entries[0]):
                present = Run(present.entries + 1, present.count - 1)
            self.scan.split.order = DESCENDING
            self.scan_run(node, present)

    cdef void search_unsorted(self, Node* node) noexcept nogil:
        cdef Py_ssize_t place, feature
        for place in range(self.columns.n_features):
            feature = feature_at(node.key, place, self.columns.n_features)
            if not self.is_drawn(feature, node):
                return
            if self.columns.is_categorical[feature]:
                self.search_categories(feature, node)
            else:
                self.search_rows(feature, node)

    cdef inline void search_segment(self, Py_ssize_t segment, Node* node, Run run) noexcept nogil:
        """Negative values are moved from the lowest up and positive ones from the highest down, so zeros stay."""
        cdef bint is_positive = segment % 2
        cdef Run both
        if self.problem.draws_thresholds:
            both = self.columns.segment(segment ^ 1, node)
            both.count += run.count
            if not is_positive:
                both.entries = run.entries
            self.draw_threshold(node, both, both.count < node.count)
            if (self.scan.split.threshold >= 0) != is_positive:
                return
        self.scan.split.order = DESCENDING if is_positive else ASCENDING
        self.scan_run(node, run)

    cdef bint search_sparse_by_turns(self, Node* node) noexcept nogil:
        """Look up the drawn columns alone. Returns False where a pass over all the entries would be quicker."""
        cdef Py_ssize_t n_features = self.columns.n_features, most = node.n_entries // ENTRIES_PER_LOOKUP
        cdef Py_ssize_t place, feature, segment
        cdef Run run
        if self.problem.max_features >= min(n_features, most):
            return False
        for place in range(min(n_features, most)):
            feature = feature_at(node.key, place, n_features)
            for segment in range(2 * feature, 2 * feature + 2):
                run = self.columns.segment(segment, node)
                if run.count and self.is_drawn(feature, node):
                    self.search_segment(segment, node, run)
            if place + 1 >= self.problem.max_features and node.split.feature >= 0:
                return True
        return n_features <= most

    cdef void search_sparse(self, Node* node) noexcept nogil:
        if node.n_entries == 0:
            return
        cdef const uint64_t* entries = &self.columns.entries[0, node.first_entry]
        cdef const int64_t* segments = &self.columns.segments[0]
        cdef Py_ssize_t first = 0, stop, segment
        while first < node.n_entries:
            segment, stop = segments[rank_of(entries[first])], first + 1
            while stop < node.n_entries and segments[rank_of(entries[stop])] == segment:
                stop += 1
            if self.is_drawn(segment // 2, node):
                self.search_segment(segment, node, Run(entries + first, stop - first))
            first = stop

    cdef inline bint suits_histogram(self, Py_ssize_t feature, const Node* node) noexcept nogil:
        return (0 < self.columns.n_bins[feature] * self.scan.bin_width <= WORDS_PER_ROW * node.count
                and self.problem.targets.criterion != ABSOLUTE_ERROR and not self.problem.draws_thresholds)

    cdef void fill(self, Py_ssize_t feature, const Node* node, int64_t* histogram) noexcept nogil:
        self.scans.fill(NULL, &self.scan, node, &self.columns.codes[feature, 0], self.columns.n_bins[feature],
                        histogram)

    cdef void search_bins(self, Py_ssize_t feature, Node* node, const int64_t* histogram) noexcept nogil:
        cdef Py_ssize_t n_bins = self.columns.n_bins[feature], width = self.scan.bin_width, word = 0, lowest
        self.scans.bins(NULL, &self.scan, node, histogram, n_bins - self.columns.has_missing[feature])
        if self.columns.has_missing[feature]:
            while histogram[word] == 0:
                word += 1
            lowest, self.scan.split.order = word // width, DESCENDING
            self.scans.bins(NULL, &self.scan, node, histogram + (lowest + 1) * width, n_bins - lowest - 2)
        if self.problem.kept != NULL and node.count >= self.problem.rows_per_kept(feature):
            memcpy(self.problem.kept_for(feature, node), histogram, n_bins * width * sizeof(int64_t))

    cdef void search_by_subtraction(self, Py_ssize_t feature, const Node* parent, Node* nodes) noexcept nogil:
        cdef Py_ssize_t size = self.columns.n_bins[feature] * self.scan.bin_width, i
        cdef Node* larger = nodes + (nodes[1].count > nodes[0].count)
        cdef Node* smaller = nodes + (nodes[1].count <= nodes[0].count)
        cdef const int64_t* whole = self.problem.kept_for(feature, parent)
        cdef int64_t* part = self.histograms
        self.fill(feature, smaller, part)
        for i in range(size):
            part[size + i] = whole[i] - part[i]
        if self.is_drawn(feature, larger):
            self.search_bins(feature, larger, part + size)
        if smaller.is_open and self.is_drawn(feature, smaller):
            self.search_bins(feature, smaller, part)

    cdef void search_categories(self, Py_ssize_t feature, Node* node) noexcept nogil:
        """For two classes, or one mean, the best set is among the cuts of one order (Fisher 1958; Breiman 1984)."""
        cdef const uint64_t* entries = self.columns.in_order(feature, node, self.spare)
        cdef const Rows* rows = self.scan.rows
        cdef Py_ssize_t n_orders = rows.n_slots, slot, last = -1, n_moved = node.count
        cdef const uint64_t* arranged
        if rows.slots != NULL:
            n_orders = 1 if rows.n_slots == 2 else min(rows.n_slots, MOST_ORDERS)
        for slot in range(n_orders):
            last = slot if rows.slots == NULL else next_heaviest(node.totals, rows.n_slots, last)
            if rows.slots == NULL or node.totals[last]:
                self.scan.split.order = last
                arranged = self.arrange(entries, node.count, last)
                if self.problem.draws_thresholds:
                    n_moved = self.scan.least_moved = drawn_cut(arranged, node.count, fraction_for(node, feature))
                self.scans.entries(NULL, &self.scan, node, arranged, n_moved)

    cdef const uint64_t* arrange(self, const uint64_t* entries, Py_ssize_t count, Py_ssize_t slot) noexcept nogil:
        """The entries, with their categories in order of mean in this slot. Missing values are one category."""
        cdef const Rows* rows = self.scan.rows
        cdef Py_ssize_t first = 0, stop = 0, n_categories = 0, position, i
        cdef int64_t weight, total_weight, total
        while first < count:
            total_weight = total = 0
            while stop < count and rank_of(entries[stop]) == rank_of(entries[first]):
                position = position_of(entries[stop])
                weight = 1 if rows.weights == NULL else rows.weights[position]
                total_weight += weight
                if rows.slots == NULL:
                    total += rows.amounts[position * rows.n_outputs + slot]
                else:
                    for i in range(position * rows.n_outputs, (position + 1) * rows.n_outputs):
                        total += weight * (rows.slots[i] == slot)
                stop += 1
            self.categories[n_categories] = Keyed(<double>total / total_weight, first, stop - first)
            n_categories, first = n_categories + 1, stop
        sort_keyed(self.categories, n_categories)
        first = 0
        for i in range(n_categories):
            memcpy(self.arranged + first, entries + self.categories[i].index,
                   self.categories[i].count * sizeof(uint64_t))
            first += self.categories[i].count
        return self.arranged


cdef Py_ssize_t drawn_cut(const uint64_t* entries, Py_ssize_t count, double fraction) noexcept nogil:
    """How many entries come before one of the changes of category, each as likely as the others."""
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
    cdef Py_ssize_t slot, best = -1
    for slot in range(n_slots):
        if last < 0 or totals[slot] < totals[last] or (totals[slot] == totals[last] and slot > last):
            if best < 0 or totals[slot] > totals[best]:
                best = slot
    return best
