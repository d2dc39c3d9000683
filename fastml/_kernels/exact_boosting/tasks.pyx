"""The pieces of a tree's growth that threads share: a chunk of rows, a panel or a column each. See growth.pxd."""

from libc.stdint cimport int32_t, int64_t, uint16_t
from libc.string cimport memset

from ..tree.columns cimport value_at
from .bins cimport PANEL_COLUMNS, Column
from .growth cimport SPARE_CLASSES, Node, class_weights_of, code_of
from .rows cimport Rows, accumulate, add_cells, add_to_cells, partition, sum_moments
from .splitting cimport (
    WHOLE_BIN, Criterion, Gini, Pair, PlainSquaredError, Split, SquaredError, make_pair, search_between_bins,
    search_inside_bin,
)


cdef void sum_rows(const Growth* growth, Py_ssize_t side, Py_ssize_t chunk) noexcept nogil:
    """Write the moments of a sibling's rows in one chunk about its value, or their class weights."""
    cdef Rows span = growth.siblings[side].spans[chunk]
    cdef double* sums = class_weights_of(growth, side, chunk)
    cdef Py_ssize_t i
    if growth.y:
        growth.moments[side * growth.n_chunks + chunk] = sum_moments(span, growth.y, growth.weights,
                                                                     growth.siblings[side].value[0])
        return
    memset(sums, 0, growth.n_classes * sizeof(double))
    for i in range(span.count):
        sums[growth.classes[span.rows[i]]] += growth.weights[span.rows[i]] if growth.weights else 1.0


cdef void list_rows(void* context, Py_ssize_t chunk, Py_ssize_t worker) noexcept nogil:
    """Give the root the rows of positive weight, and sum them."""
    cdef const Growth* growth = <Growth*>context
    cdef Py_ssize_t start = chunk * growth.chunk_rows, row, has_weight
    cdef Rows span = Rows(growth.rows + start, 0)
    for row in range(start, min(start + growth.chunk_rows, growth.n_rows)):
        has_weight = growth.weights == NULL or growth.weights[row] > 0
        span.rows[span.count], growth.node_of[row] = row, has_weight - 1
        span.count += has_weight
    growth.siblings.spans[chunk] = span
    sum_rows(growth, 0, chunk)


cdef void partition_rows(void* context, Py_ssize_t chunk, Py_ssize_t worker) noexcept nogil:
    """Send the parent's rows to the siblings, and sum them."""
    cdef const Growth* growth = <Growth*>context
    cdef const Node* parent = growth.parent
    cdef const Split* split = &parent.search.best
    cdef Py_ssize_t first_right = code_of(growth, split.feature, split.bin + (split.rank == WHOLE_BIN))
    cdef Rows span = parent.spans[chunk]
    cdef Py_ssize_t n_left = partition(span, parent.codes, first_right, growth.node_of, parent.left,
                                       growth.buffers + worker * growth.chunk_rows)
    growth.siblings[0].spans[chunk] = Rows(span.rows, n_left)
    growth.siblings[1].spans[chunk] = Rows(span.rows + n_left, span.count - n_left)
    sum_rows(growth, 0, chunk)
    sum_rows(growth, 1, chunk)


cdef void sum_rows_again(void* context, Py_ssize_t chunk, Py_ssize_t worker) noexcept nogil:
    cdef const Growth* growth = <Growth*>context
    sum_rows(growth, growth.node - growth.siblings, chunk)


cdef void quantize_rows(void* context, Py_ssize_t chunk, Py_ssize_t worker) noexcept nogil:
    """Write the pairs of the node's rows in its scales. No weight is rounded to 0."""
    cdef Growth growth = (<Growth*>context)[0]  # a copy, which no store can alias
    cdef double weight_scale = growth.node.weight_scale, y_scale = growth.node.y_scale, centre = growth.node.centre
    cdef Pair* weight_pairs = growth.pairs + (growth.n_rows if growth.y else 0)
    cdef Rows span = growth.node.spans[chunk]
    cdef Py_ssize_t i, row
    cdef double weight
    for i in range(span.count):
        row = span.rows[i]
        weight = growth.weights[row] if growth.weights else 1.0
        if not growth.is_plain:
            weight_pairs[row] = Pair(max(<int64_t>(weight * weight_scale), 1), 1)
        if growth.y:
            growth.pairs[row] = make_pair(<int64_t>(weight * (growth.y[row] - centre) * y_scale),
                                          <int64_t>weight if growth.is_plain else 1)


cdef inline Pair* part_of_histogram(const Growth* growth, Py_ssize_t part) noexcept nogil:
    return growth.parts + (part - 1) * growth.n_planes * growth.n_cells if part else <Pair*>growth.node.search.histogram


cdef void fill_part(void* context, Py_ssize_t index, Py_ssize_t worker) noexcept nogil:
    """Sum the node's rows into one panel of one part of its histogram. A full panel has a loop of its own."""
    cdef const Growth* growth = <Growth*>context
    cdef Py_ssize_t part = index // growth.n_panels, feature = index % growth.n_panels * PANEL_COLUMNS, plane, chunk
    cdef Py_ssize_t n_columns = min(growth.n_features - feature, PANEL_COLUMNS), n_cells = growth.n_cells
    cdef const Column* columns = growth.columns + feature
    cdef const uint16_t* codes = columns.codes
    cdef Pair* cells = part_of_histogram(growth, part) + columns.first_cell
    cdef const Pair* pairs
    cdef Rows span
    for plane in range(growth.n_planes):
        memset(cells + plane * n_cells, 0, (columns[n_columns].first_cell - columns.first_cell) * sizeof(Pair))
    for plane in range(growth.n_planes if growth.y else 1):
        pairs = growth.pairs + plane * growth.n_rows
        for chunk in range(part * growth.n_chunks // growth.n_parts, (part + 1) * growth.n_chunks // growth.n_parts):
            span = growth.node.spans[chunk]
            if n_columns == PANEL_COLUMNS:
                add_to_cells(span, codes, PANEL_COLUMNS, pairs, growth.classes, n_cells, cells + plane * n_cells)
            else:
                add_to_cells(span, codes, n_columns, pairs, growth.classes, n_cells, cells + plane * n_cells)


cdef void finish_histogram(void* context, Py_ssize_t feature, Py_ssize_t worker) noexcept nogil:
    """Add up the parts of the node's histogram of a column, make it cumulative, and subtract it from the parent's."""
    cdef const Growth* growth = <Growth*>context
    cdef Py_ssize_t count = growth.columns[feature].n_bins + 1, plane, part, start
    cdef Pair* cells = part_of_histogram(growth, 0)
    for plane in range(growth.n_planes):
        start = plane * growth.n_cells + growth.columns[feature].first_cell
        for part in range(1, growth.n_parts):
            add_cells(cells + start, part_of_histogram(growth, part) + start, count, 1)
        accumulate(cells + start, count)
        if growth.subtracted != NULL:
            add_cells(<Pair*>growth.subtracted.search.histogram + start, cells + start, count, -1)


cdef void search_bins(Criterion* tag, Search* result, Py_ssize_t feature, const Column* column, int32_t* open_bins,
                      int64_t* class_sums, bint is_inside) noexcept nogil:
    cdef Search search = result[0]  # a copy, which no store can alias
    if not is_inside:
        search_between_bins(tag, &search, feature, column, open_bins, class_sums)
    while is_inside and open_bins[0]:
        search_inside_bin(tag, &search, feature, column, open_bins[0], class_sums)
        open_bins += 1
    result.best = search.best


cdef void search_column(const Growth* growth, Search* search, Py_ssize_t side, Py_ssize_t feature, Py_ssize_t worker,
                        bint is_inside) noexcept nogil:
    """Search a column between its bins, or inside those which that search left open."""
    cdef const Column* column = growth.columns + feature
    cdef int32_t* open_bins = growth.open_bins + side * growth.n_cells + column.first_cell
    cdef int64_t* sums = growth.class_sums + worker * (growth.n_classes + SPARE_CLASSES)
    if growth.n_classes:
        search_bins(<Gini*>NULL, search, feature, column, open_bins, sums, is_inside)
    elif growth.is_plain:
        search_bins(<PlainSquaredError*>NULL, search, feature, column, open_bins, sums, is_inside)
    else:
        search_bins(<SquaredError*>NULL, search, feature, column, open_bins, sums, is_inside)


cdef void search_siblings(const Growth* growth, Py_ssize_t feature, Py_ssize_t worker, bint is_inside) noexcept nogil:
    """Search a column in each sibling that drew it, for a better split than this worker has found."""
    cdef Py_ssize_t side
    cdef Search search
    for side in range(growth.n_siblings):
        if growth.is_drawn[side * growth.n_features + feature]:
            search = growth.siblings[side].search
            search.best = growth.best[2 * worker + side]
            search_column(growth, &search, side, feature, worker, is_inside)
            growth.best[2 * worker + side] = search.best


cdef void search_boundaries(void* context, Py_ssize_t feature, Py_ssize_t worker) noexcept nogil:
    search_siblings(<Growth*>context, feature, worker, False)


cdef void search_open_bins(void* context, Py_ssize_t feature, Py_ssize_t worker) noexcept nogil:
    search_siblings(<Growth*>context, feature, worker, True)


cdef void write_leaves(void* context, Py_ssize_t chunk, Py_ssize_t worker) noexcept nogil:
    """Write each row's leaf. Rows without weight descend the finished tree together, a level at a time.

    Their codes are in the cache and X is not, so a value is read only near a threshold.
    """
    cdef Growth growth = (<Growth*>context)[0]
    cdef Py_ssize_t start = chunk * growth.chunk_rows, stop = min(start + growth.chunk_rows, growth.n_rows)
    cdef Py_ssize_t n_descending = 0, n_kept, code, child, row, i
    cdef int32_t* descending = growth.buffers + worker * growth.chunk_rows
    cdef const Node* node
    if growth.nodes.count < growth.n_rows:
        for row in range(start, stop):
            descending[n_descending] = row
            n_descending += growth.node_of[row] < 0
            growth.node_of[row] = max(growth.node_of[row], 0)
    while n_descending and growth.nodes.left:
        n_kept = 0
        for i in range(n_descending):
            row = descending[i]
            node = growth.nodes + growth.node_of[row]
            code = node.codes[row * PANEL_COLUMNS]
            child = node.left + (code >= node.near_stop)
            if <size_t>(code - node.near_start) < <size_t>(node.near_stop - node.near_start):
                child += value_at(&growth.X, row, node.search.best.feature) > node.threshold
            growth.node_of[row], descending[n_kept] = child, row
            n_kept += growth.nodes[child].left != 0
        n_descending = n_kept
    for row in range(start, stop):
        growth.leaves[row] = growth.nodes[growth.node_of[row]].number
