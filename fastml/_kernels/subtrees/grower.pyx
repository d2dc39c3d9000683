# build: simd
"""Grows everything below a node of up to 64 rows. Nothing is partitioned: a split only divides a set of bits."""

cimport cython
from libc.math cimport INFINITY, ceil, fabs
from libc.stdint cimport UINT64_MAX, int64_t, uint32_t
from libc.string cimport memset

from ..common.checkpoint cimport count_work
from ..common.dense cimport Dense
from ..common.simd cimport DOUBLE_LANES, FLOAT_LANES, count_bits, lowest_bit, prefetch
from ..tree.columns cimport MISSING
from ..tree.node cimport mix64
from ..tree.records cimport NodeKey
from ..tree.shuffle cimport Shuffle, feature_at_index, make_shuffle
from ..tree.targets cimport GINI, SQUARED_ERROR, RowData, centre_for, is_coarse, scale_for
from .search cimport MAX_DRAWS, MAX_TERMS, Search, search_best, search_pair, search_random, start_search
from .tiles cimport (
    CACHED_COLUMNS, MAX_CLASSES, MAX_ROWS, WIDTH_STEP, Rank, Tile, TileRows, fill_tile, first_rows, missing_ranks,
    ranks_of, values_at_most, values_of, weight_of,
)

cdef enum:
    N_TILES = MAX_ROWS // WIDTH_STEP
    TERMS_PER_LANE = 12  # the bounds take quadratic time, and beat a sort up to so many rows times slots for each lane


cdef struct SmallNode:
    uint64_t rows
    uint64_t seed
    uint64_t useless_features
    double y_scale
    NodeKey key
    Py_ssize_t depth


@cython.final
cdef class SubtreeGrower:
    """One thread's grower of small subtrees, with its working memory."""

    def __init__(self, SplitContext context not None):
        self.context, self.columns, self.scratch = context, context.columns, Scratch()
        cdef Tile* tiles = <Tile*>self.scratch.take(N_TILES * sizeof(Tile))
        cdef Search* search = <Search*>self.scratch.take(sizeof(Search))
        cdef Py_ssize_t n_slots = context.targets.rows.n_slots, n_cached = min(self.columns.n_features, CACHED_COLUMNS)
        memset(tiles, 0, N_TILES * sizeof(Tile))
        for i in range(N_TILES):
            tiles[i].cells = <double*>self.scratch.take(n_cached * (i + 1) * WIDTH_STEP * sizeof(double))
        search.min_samples_leaf = context.min_samples_leaf
        search.min_weight_leaf = <int64_t>min(max(ceil(context.targets.min_weight_leaf), 1.0), 256.0 * MAX_ROWS)
        self.tiles, self.search = tiles, search
        self.rows_by_slot = <uint64_t*>self.scratch.take(n_slots * sizeof(uint64_t))
        memset(self.rows_by_slot, 0, n_slots * sizeof(uint64_t))

    @staticmethod
    def suits_tree(SplitContext context not None):
        """Return whether the tree has the columns, criterion and limits that this class handles."""
        cdef Columns columns = context.columns
        return (columns.is_shared and not columns.is_sparse and columns.is_unranked == context.random_thresholds
                and context.targets.is_plain and context.targets.criterion in (GINI, SQUARED_ERROR)
                and context.max_categories == 0 and context.min_impurity_decrease == 0)

    cdef bint suits_node(self, const Node* node) noexcept nogil:
        """Return whether a node has few enough rows and classes. So then have all those below it."""
        cdef Py_ssize_t n_present = 0, slot
        if node.count > MAX_ROWS:
            return False
        for slot in range(self.context.targets.rows.n_slots):
            n_present += node.totals[slot] != 0
        return n_present <= MAX_CLASSES and (self.context.random_thresholds or max(n_present - 1, 1) * node.count
                                             <= min(TERMS_PER_LANE * FLOAT_LANES, <Py_ssize_t>MAX_TERMS))

    cdef int grow(self, const Node* node, Checkpoint* checkpoint) except -1 nogil:
        """Grow the subtree of a splittable node, and group its rows of X by leaf."""
        cdef const RowData* rows = &self.context.targets.rows
        cdef TileRows source = TileRows(rows.row_indices + node.start, rows.counts + node.start, NULL, NULL)
        cdef SmallNode root = SmallNode(first_rows(node.count), node.seed, node.constant_features, node.y_scale,
                                        NodeKey(node.start, node.n_left_steps), node.depth)
        cdef Py_ssize_t i
        if rows.slots == NULL:
            source.weighted_y = rows.weighted_y + node.start
        else:
            source.slots = rows.slots + node.start
        self.checkpoint, self.n_splits, self.max_depth = checkpoint, 0, node.depth
        split_node(self, new_tile(self, source, &root), &root)
        if not self.context.random_thresholds:
            for i in range(self.n_splits):
                self.splits[i].threshold = self.columns.threshold_between(self.splits[i].feature, self.rows_below[i],
                                                                          self.rows_above[i])
        return 0


cdef Tile* new_tile(SubtreeGrower self, TileRows source, SmallNode* node) noexcept nogil:
    """Move a node to the narrowest tile that holds it. Growth is depth first, so no waiting node is in that one."""
    cdef Py_ssize_t count = count_bits(node.rows)
    cdef Tile* tile = <Tile*>self.tiles + (count - 1) // WIDTH_STEP
    cdef const double* y = &self.context.targets.y[0, 0] if source.slots == NULL else <const double*>NULL
    fill_tile(tile, source, node.rows, y, self.rows_by_slot)
    node.rows = first_rows(count)
    return tile


cdef int split_node(SubtreeGrower self, Tile* tile, SmallNode* node) except -1 nogil:
    """Search a splittable node, and grow what is below it."""
    cdef Search* search = <Search*>self.search
    cdef TileRows source
    if count_bits(node.rows) <= tile.width - WIDTH_STEP:
        source = TileRows(&tile.indices[0], &tile.counts[0], NULL, &tile.weighted_y[0])
        if tile.n_classes:
            source.slots = tile.slots
        tile = new_tile(self, source, node)
    search.seed, search.useless_features = node.seed, node.useless_features
    start_search(search, tile, node.rows)
    search_draws(self, search)
    if search.best.feature < 0:
        place_leaf(self, tile, node)
        return 0
    cdef Py_ssize_t first = 2 * self.n_splits, side
    cdef uint64_t left = search.best.left
    cdef SmallNode children[2]
    record_split(self, search, node)
    children[0] = SmallNode(left, mix64(node.seed + 1), search.useless_features, node.y_scale,
                            NodeKey(node.key.start, node.key.n_left_steps + 1), node.depth + 1)
    children[1] = SmallNode(node.rows ^ left, mix64(node.seed + 2), search.useless_features, node.y_scale,
                            NodeKey(node.key.start + count_bits(left), 0), node.depth + 1)
    self.max_depth = max(self.max_depth, node.depth + 1)
    for side in range(2):
        if record_node(self, tile, children + side, first + side):
            split_node(self, tile, children + side)
        else:
            place_leaf(self, tile, children + side)
    return 0


cdef inline int search_draws(SubtreeGrower self, Search* search) except -1 nogil:
    """Search `max_features` columns of the node's random order, and then one at a time until it has a split."""
    cdef Py_ssize_t n_features = self.columns.n_features, max_features = self.context.max_features
    cdef Py_ssize_t first = 0, n_drawn, start, stop, i
    cdef int64_t features[MAX_DRAWS]
    cdef Shuffle shuffle
    if max_features < n_features:
        make_shuffle(&shuffle, search.seed, n_features)
    while first < (n_features if search.best.feature < 0 else max_features):
        n_drawn = min(max(max_features - first, 1), <Py_ssize_t>MAX_DRAWS)
        n_drawn = (n_drawn + DOUBLE_LANES - 1) // DOUBLE_LANES * DOUBLE_LANES  # a whole vector costs no more than one
        if max_features < n_features:
            for i in range(n_drawn):
                features[i] = feature_at_index(&shuffle, first + i)
        else:
            for i in range(n_drawn):
                features[i] = first + i
        n_drawn = min(n_drawn, n_features - first)
        start = 0
        while start < n_drawn and (start == 0 or search.best.feature < 0):
            stop = min(max(max_features - first, start + 1), n_drawn)
            search_features(self, search, features + start, stop - start)
            start = stop
        count_work(self.checkpoint, n_drawn * search.tile.width)
        first += n_drawn
    return 0


cdef void search_features(SubtreeGrower self, Search* search, int64_t* features, Py_ssize_t count) noexcept nogil:
    """Search those of these columns that may have a split. The list is overwritten."""
    cdef Py_ssize_t n_kept = 0, i
    cdef int64_t feature
    for i in range(count):
        feature = features[n_kept] = features[i]
        n_kept += 1 - (search.useless_features >> (feature & 63) & (feature < 64))
    if n_kept == 0:
        return
    if self.context.random_thresholds:
        search_random(search, self.columns, features, n_kept)
    elif search.count == 2:
        search_pair(search, self.columns, features, n_kept)
    else:
        search_best(search, self.columns, features, n_kept)


cdef inline void record_split(SubtreeGrower self, Search* search, const SmallNode* node) noexcept nogil:
    """Record the best split. Unless it is random, its threshold needs two values of X, which are fetched meanwhile."""
    cdef Tile* tile = search.tile
    cdef const Dense* X = &self.columns.X
    cdef Py_ssize_t feature = search.best.feature, n_left = count_bits(search.best.left), i
    cdef uint64_t missing, nearest = UINT64_MAX
    cdef const Rank* ranks
    cdef uint32_t lowest_right, above
    if self.context.random_thresholds:
        missing = ~values_at_most(values_of(tile, self.columns, feature), tile.width, INFINITY)
    else:
        ranks = ranks_of(tile, self.columns, feature)
        missing, lowest_right = missing_ranks(tile, feature), ranks[search.best.row_below].whole + 1
        for i in range(search.count):  # ranks on the left wrap around to the top
            above = <uint32_t>ranks[search.members[i]].whole - lowest_right
            nearest = min(nearest, <uint64_t>above << 32 | <uint32_t>search.members[i])
        above = <uint32_t>nearest
        self.rows_below[self.n_splits] = tile.indices[search.best.row_below]
        self.rows_above[self.n_splits] = -1 if ranks[above].whole == MISSING else tile.indices[above]
        prefetch(X.data + tile.indices[search.best.row_below] * X.row_stride + feature * X.feature_stride)
        prefetch(X.data + tile.indices[above] * X.row_stride + feature * X.feature_stride)
    cdef bint missing_goes_left = search.best.missing_goes_left if missing & node.rows else 2 * n_left > search.count
    self.splits[self.n_splits] = SplitRecord(node.key, search.best.threshold, feature, node.key.start + n_left,
                                             missing_goes_left)
    self.n_splits += 1


cdef inline bint record_node(SubtreeGrower self, Tile* tile, SmallNode* node, Py_ssize_t index) noexcept nogil:
    """Record a new node as `Targets.summarise` describes it, and return whether it is splittable."""
    cdef NodeRecord* record = &self.nodes[index]
    cdef int64_t weight = weight_of(tile, node.rows), count = count_bits(node.rows), squares = 0, total
    cdef Py_ssize_t i
    cdef bint is_pure
    record[0] = NodeRecord(node.key, count, weight, 0)
    if tile.n_classes:
        for i in range(tile.n_classes):
            total = weight_of(tile, node.rows & tile.classes[i])
            squares += total * total
        record.impurity, is_pure = 1 - <double>squares / (weight * weight), squares == weight * weight
    else:
        is_pure = summarise_targets(tile, node, record, &self.means[index])
    return (not is_pure and node.depth < self.context.max_depth
            and count >= max(self.context.min_samples_split, 2 * self.context.min_samples_leaf))


cdef inline bint summarise_targets(Tile* tile, SmallNode* node, NodeRecord* record, double* value) noexcept nogil:
    """Find a node's mean and impurity, rescale its targets if they are too coarse, and return whether it is pure."""
    cdef double first = tile.y[lowest_bit(node.rows)], total = 0, loss = 0, deviations = 0, mean, centre, weight
    cdef uint64_t rows = node.rows
    cdef Py_ssize_t row
    cdef bint is_pure = True
    while rows:
        row, rows = lowest_bit(rows), rows & (rows - 1)
        total, is_pure = total + tile.counts[row] * tile.y[row], is_pure & (tile.y[row] == first)
    if is_pure:
        value[0] = first
        return True
    mean, rows = total / record.weight, node.rows
    while rows:
        row, rows = lowest_bit(rows), rows & (rows - 1)
        weight = tile.counts[row]
        deviations += weight * fabs(tile.y[row] - mean)
        loss += weight * (tile.y[row] - mean) * (tile.y[row] - mean)
    value[0], record.impurity = mean, loss / record.weight
    if record.count > 2 and is_coarse(node.y_scale, deviations):  # the one split of two rows needs no precise score
        node.y_scale, centre, rows = scale_for(deviations), centre_for(mean, deviations / record.weight), node.rows
        while rows:
            row, rows = lowest_bit(rows), rows & (rows - 1)
            tile.weighted_y[row] = <int64_t>(tile.counts[row] * (tile.y[row] - centre) * node.y_scale)
    return False


cdef inline void place_leaf(SubtreeGrower self, const Tile* tile, const SmallNode* node) noexcept nogil:
    """End the chain of a leaf, and write its rows of X at its positions."""
    cdef int32_t* indices = self.context.targets.rows.row_indices + node.key.start
    cdef uint64_t rows = node.rows
    self.context.chain_lengths[node.key.start] = node.key.n_left_steps + 1
    while rows:
        indices[0], rows = tile.indices[lowest_bit(rows)], rows & (rows - 1)
        indices += 1
