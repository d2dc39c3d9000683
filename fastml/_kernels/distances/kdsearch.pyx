# build: simd
"""Searching a kd-tree: the nearer child first, and the other only if its box is within the collector's bound."""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t

from .candidates cimport MAX_CANDIDATES, Candidates, keep_nearest
from .collect cimport Collector, offer
from ..common.dense cimport Dense, read_row, view_dense
from .kdtree cimport DUPLICATES, LEAF, KDTree, Node
from .metric cimport (
    CHEBYSHEV, EUCLIDEAN, HAMMING, MINKOWSKI, Absolute, Formula, Largest, Metric, Power, Square, accumulate, finish,
    is_angular, is_safe_total, min_safe_total, pair_distance, power, sum_terms,
)
from ..common.scratch cimport Scratch
from ..common.simd cimport (
    DOUBLE_LANES, compress_sixteen, count_bits, lowest_bit, prefetch, real, vat_most, vd, vload_doubles, vsplat, vstore,
)
from .sorting cimport poll
from .within cimport Matches, Within, reserve, sure_total

from .collect import Nearest

cdef enum:
    MAX_RANKED_K = 48  # up to which candidates are ranked before they are offered
    MIN_WHOLE_ROWS = 512  # of a node that is tested for lying wholly within the radius
    MIN_COMPRESSED_RUN = 32  # narrower vectors have no instruction that gathers their hits
    PATH_LENGTH = 24  # that one call descends
    RUN_VECTORS = 4
    RUN = RUN_VECTORS * DOUBLE_LANES  # rows measured at once; no more than the tree's PADDING

ctypedef fused TreeTerm:
    Absolute
    Square
    Power
    Largest


cdef struct Detour:  # the farther child of a node on a query's path
    int32_t node
    int32_t feature
    double edge  # its nearest value in that feature


cdef struct Search:
    Formula formula
    Dense X
    const Node* nodes
    const int32_t* order
    const char* columns
    Py_ssize_t column_length
    Py_ssize_t query
    double* point
    double* corner  # the point of the current node's box that is nearest to the query
    double* gathered  # a run of rows, transposed, for a tree without columns
    double limit  # the largest total that the collector may accept
    bint is_by_radius  # whether the collector is a `Within`
    Py_ssize_t k  # if the nearest rows gather in `found`, and otherwise 0
    Candidates* found
    bint has_new  # whether `found` has grown since it was narrowed
    Py_ssize_t n_visited  # rows since the last check for Ctrl-C
    Py_ssize_t budget  # rows between two checks
    void* checkpoint


cdef inline double measure_row(Search* search, Py_ssize_t row) noexcept nogil:
    cdef double* values = search.gathered + RUN * search.X.n_features
    read_row(&search.X, row, values, 1)
    return pair_distance(&search.formula, search.point, values, 1, search.formula.weights, search.X.n_features)


cdef inline void update_limit(Search* search, Collector collector) noexcept nogil:
    """Lower the limit to the largest total whose distance may round to the collector's bound.

    Totals are summed here as the exact formula sums them, and rounding is monotonic, so a box's total is at most that
    of any row in it. Only the root needs a margin, which must be tight: for a distant query, all totals share their
    leading digits. A square root and its square are off by under 2^-51. With `pow`, rounding 1 / p costs
    |log(total)| 2^-53, the root and the power (p + 1) 2^-51, and the m terms, which need not be monotonic, m 2^-50.
    """
    cdef const Formula* formula = &search.formula
    cdef double total = collector.bounds[search.query]
    if total < 0:
        search.limit = -1
        return
    if formula.kind == EUCLIDEAN:
        total = total * total * (1 + 1.0 / (1LL << 50))
    elif formula.kind == MINKOWSKI:
        total = power(formula, total) * (1 + (100 + formula.p + search.X.n_features) / (1LL << 50))
    search.limit = min(search.limit, total + 1e-270 if total < 1e270 else INFINITY)


cdef inline unsigned long long lanes_at_most(const vd* values, double limit) noexcept nogil:
    """Return a bit for each of a run's values that is at most the limit."""
    cdef unsigned long long lanes = 0
    cdef Py_ssize_t v
    for v in range(RUN_VECTORS):
        lanes |= <unsigned long long>vat_most(values[v], vsplat(limit)) << v * DOUBLE_LANES
    return lanes


cdef unsigned long long keep_matches(Search* search, Within collector, const double* lane_totals, const int32_t* rows,
                                     Py_ssize_t count, unsigned long long hits) noexcept nogil:
    """Append the hits that are well inside the radius to the query's list. Return the others, to be offered singly."""
    cdef vd totals[RUN_VECTORS]
    cdef double distances[RUN]
    cdef Py_ssize_t v, lane, slot
    for v in range(RUN_VECTORS):
        totals[v] = vload_doubles(lane_totals + v * DOUBLE_LANES)
    cdef unsigned long long sure = hits & lanes_at_most(totals, sure_total(search.limit))
    if collector.keeps_distances:
        if search.formula.kind == MINKOWSKI:  # `pow` is too slow to spend on the other lanes
            return hits
        sure &= ~lanes_at_most(totals, min_safe_total(&search.formula))
    if not sure:
        return hits
    cdef Matches* matches = reserve(collector, search.query, count)
    if matches == NULL:
        return hits
    hits &= ~sure
    if collector.keeps_distances:
        for v in range(RUN_VECTORS):
            vstore(distances + v * DOUBLE_LANES, finish(&search.formula, totals[v], totals[v]))
    cdef int64_t* kept_rows = matches.items.rows
    cdef double* kept_distances = matches.items.distances
    slot = matches.count
    if sure == (1ULL << count) - 1:
        for lane in range(count):
            kept_rows[slot + lane] = rows[lane]
        for lane in range(count if kept_distances != NULL else 0):
            kept_distances[slot + lane] = distances[lane]
        slot += count
    else:
        while sure:
            lane = lowest_bit(sure)
            sure &= sure - 1
            kept_rows[slot] = rows[lane]
            if kept_distances != NULL:
                kept_distances[slot] = distances[lane]
            slot += 1
    matches.count = slot
    return hits


cdef inline bint offer_total(Search* search, Collector collector, int32_t row, double total) noexcept nogil:
    cdef bint is_safe = is_safe_total(&search.formula, total)
    return offer(collector, search.query, row,
                 finish(&search.formula, total, total) if is_safe else measure_row(search, row))


cdef void offer_candidates(Search* search, Collector collector) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(search.found.count):
        offer_total(search, collector, search.found.rows[i], search.found.totals[i])
    search.found.count = 0
    update_limit(search, collector)


cdef void narrow_candidates(Search* search, Collector collector) noexcept nogil:
    """Lower the limit by the candidates. If many are nearly tied, the collector decides among them."""
    search.limit, search.has_new = min(search.limit, keep_nearest(search.found, search.k)), False
    if search.found.count > MAX_CANDIDATES // 2:
        offer_candidates(search, collector)


cdef inline void scan_run(TreeTerm* term, Search* search, Collector collector, const real* columns,
                          Py_ssize_t step, const int32_t* rows, Py_ssize_t count) noexcept nogil:
    """Compute the totals of up to RUN rows, and offer the distances of those within the limit."""
    cdef vd totals[RUN_VECTORS]
    cdef vd value, column
    cdef double lane_totals[RUN]
    cdef double total
    cdef Py_ssize_t feature, v, lane
    cdef unsigned long long hits
    for v in range(RUN_VECTORS):
        totals[v] = vsplat(0.0)
    for feature in range(search.X.n_features):
        value = vsplat(search.point[feature])
        for v in range(RUN_VECTORS):
            column = vload_doubles(columns + feature * step + v * DOUBLE_LANES)
            totals[v] = accumulate(term, &search.formula, totals[v], value, column, search.formula.weights, feature)
    for v in range(RUN_VECTORS):
        vstore(lane_totals + v * DOUBLE_LANES, totals[v])
    hits = lanes_at_most(totals, search.limit) & ((1ULL << count) - 1)
    if search.is_by_radius and hits:
        hits = keep_matches(search, <Within>collector, lane_totals, rows, count, hits)
    cdef Candidates* found = search.found
    cdef Py_ssize_t n_found = found.count
    if RUN >= MIN_COMPRESSED_RUN and search.k:
        for v in range(RUN // 16):
            compress_sixteen(found.totals + n_found, lane_totals + 16 * v, hits >> 16 * v & 0xFFFF)
            compress_sixteen(found.rows + n_found, rows + 16 * v, hits >> 16 * v & 0xFFFF)
            n_found += count_bits(hits >> 16 * v & 0xFFFF)
        hits = 0
    while hits:
        lane = lowest_bit(hits)
        hits &= hits - 1
        total = lane_totals[lane]
        if search.k:
            found.totals[n_found], found.rows[n_found] = total, rows[lane]
            n_found += 1
        elif total <= search.limit and offer_total(search, collector, rows[lane], total):
            update_limit(search, collector)
    search.has_new |= n_found > found.count
    found.count = n_found


cdef inline void scan_leaf(TreeTerm* term, Search* search, Collector collector, const Node* leaf) noexcept nogil:
    cdef Py_ssize_t first = leaf.start, count, lane
    cdef const int32_t* rows
    search.n_visited += leaf.stop - leaf.start
    while first < leaf.stop:
        count, rows = min(leaf.stop - first, RUN), search.order + first
        prefetch(rows)
        if search.columns == NULL:
            for lane in range(count):
                read_row(&search.X, rows[lane], search.gathered + lane, RUN)
            scan_run(term, search, collector, <const double*>search.gathered, RUN, rows, count)
        elif search.X.is_double:
            scan_run(term, search, collector, <const double*>search.columns + first, search.column_length, rows, count)
        else:
            scan_run(term, search, collector, <const float*>search.columns + first, search.column_length, rows, count)
        first += count
        if search.has_new and search.found.count >= (search.k if first == leaf.stop else MAX_CANDIDATES - RUN):
            narrow_candidates(search, collector)


cdef void scan_duplicates(Search* search, Collector collector, const Node* leaf) noexcept nogil:
    """Offer a leaf of equal rows. They are in increasing order, so once one loses the tie, the rest do too."""
    cdef double distance = measure_row(search, search.order[leaf.start])
    cdef Py_ssize_t position
    for position in range(leaf.start, leaf.stop):
        if not offer(collector, search.query, search.order[position], distance):
            break
        search.n_visited += 1
    search.n_visited += 1
    update_limit(search, collector)


cdef int visit(TreeTerm* term, Search* search, Collector collector, const Node* node) except -1 nogil:
    """Go down through the nearer children, and on the way back visit those others that may hold a neighbour."""
    cdef Detour detours[PATH_LENGTH]
    cdef Py_ssize_t depth = 0, feature
    cdef double value, previous, zero = 0
    while node.feature >= 0 and depth < PATH_LENGTH:
        value = search.point[node.feature]
        if value - node.left_max > node.right_min - value:  # queries come in order, so a branch is predicted well
            detours[depth], node = Detour(node.left, node.feature, node.left_max), search.nodes + node.left + 1
        else:
            detours[depth], node = Detour(node.left + 1, node.feature, node.right_min), search.nodes + node.left
        depth += 1
    if node.feature == LEAF:
        scan_leaf(term, search, collector, node)
    elif node.feature == DUPLICATES:
        scan_duplicates(search, collector, node)
    else:
        visit(term, search, collector, node)
    if search.n_visited > search.budget:
        search.n_visited = 0
        poll(<object>search.checkpoint)
    while depth:
        depth -= 1
        feature, value = detours[depth].feature, detours[depth].edge
        if accumulate(term, &search.formula, zero, search.point[feature], value, search.formula.weights,
                      feature) > search.limit:  # one term rules out most
            continue
        previous, search.corner[feature] = search.corner[feature], value
        if sum_terms(term, &search.formula, search.point, search.corner, 1, search.formula.weights,
                     search.X.n_features) <= search.limit:
            visit(term, search, collector, search.nodes + detours[depth].node)
        search.corner[feature] = previous
    return 0


cdef int visit_whole(TreeTerm* term, Search* search, Within collector, const Node* node, double* box) except -1 nogil:
    """Search by radius without distances, and take large nodes that lie within it unmeasured.

    `box` holds each feature's minimum over the node, then its maximum, and then has room for a point.
    """
    cdef Py_ssize_t count = node.stop - node.start, n_features = search.X.n_features, i, side
    cdef double* farthest = box + 2 * n_features
    cdef double* edge
    cdef double previous_edge, previous_corner
    cdef Matches* matches
    if sum_terms(term, &search.formula, search.point, search.corner, 1, search.formula.weights,
                 n_features) > search.limit:
        return 0
    if node.feature < 0 or count < MIN_WHOLE_ROWS:
        return visit(term, search, collector, node)
    for i in range(n_features):
        farthest[i] = box[i + n_features * (box[n_features + i] - search.point[i] > search.point[i] - box[i])]
    if sum_terms(term, &search.formula, search.point, farthest, 1, search.formula.weights,
                 n_features) <= sure_total(search.limit):
        matches = reserve(collector, search.query, count)
        if matches != NULL:
            for i in range(count):
                matches.items.rows[matches.count + i] = search.order[node.start + i]
            matches.count += count
        return 0
    i = node.feature
    for side in range(2):
        edge = box + i + n_features * (1 - side)
        previous_edge, previous_corner = edge[0], search.corner[i]
        edge[0] = node.right_min if side else node.left_max
        search.corner[i] = min(max(search.point[i], box[i]), box[n_features + i])
        visit_whole(term, search, collector, search.nodes + node.left + side, box)
        edge[0], search.corner[i] = previous_edge, previous_corner
    return 0


cdef inline int visit_root(TreeTerm* term, Search* search, Collector collector, double* box) except -1 nogil:
    if search.is_by_radius and not (<Within>collector).keeps_distances:
        return visit_whole(term, search, <Within>collector, search.nodes, box)
    return visit(term, search, collector, search.nodes)


def scan(KDTree tree not None, Metric metric not None, const double[:, ::1] box, queries,
         Collector collector not None, checkpoint, Py_ssize_t budget):
    """Offer the collector every distance that it may accept, and call `checkpoint` after every `budget` rows.

    `box` holds each feature's minimum and maximum.
    """
    cdef Dense Q = view_dense(queries)
    cdef Py_ssize_t n_features = tree.n_features, feature, query
    if not Q.n_features == metric.n_features == box.shape[1] == n_features or box.shape[0] != 2:
        raise ValueError("The queries do not fit the tree.")
    if is_angular(&metric.formula) or metric.formula.kind == HAMMING:
        raise ValueError("A kd-tree cannot serve this metric.")
    collector.check_range(Q.n_rows, 0, tree.n_rows, tree.n_rows)

    cdef Scratch scratch = Scratch()
    cdef double* memory = <double*>scratch.take((RUN + 3) * n_features * sizeof(double))
    cdef Candidates found
    cdef Py_ssize_t k = collector.k if isinstance(collector, Nearest) and collector.k <= MAX_RANKED_K else 0
    found.count = 0
    cdef Search search = Search(metric.formula, view_dense(tree.rows), tree.nodes, tree.order, tree.columns,
                                tree.column_length, 0, memory, memory + n_features, memory + 2 * n_features, 0,
                                isinstance(collector, Within), k, &found, False, 0, budget, <void*>checkpoint)
    cdef double* node_box = <double*>scratch.take(3 * n_features * sizeof(double))
    with nogil:
        for feature in range(n_features):
            node_box[feature], node_box[n_features + feature] = box[0, feature], box[1, feature]
        for feature in range(RUN * n_features):
            search.gathered[feature] = 0
        for query in range(Q.n_rows):
            search.query = query
            read_row(&Q, query, search.point, 1)
            for feature in range(n_features):
                search.corner[feature] = min(max(search.point[feature], box[0, feature]), box[1, feature])
            search.limit = INFINITY
            update_limit(&search, collector)
            if search.limit < 0:
                continue
            if search.formula.kind == CHEBYSHEV:
                visit_root(<Largest*>NULL, &search, collector, node_box)
            elif search.formula.integer_p == 1:
                visit_root(<Absolute*>NULL, &search, collector, node_box)
            elif search.formula.integer_p == 2:
                visit_root(<Square*>NULL, &search, collector, node_box)
            else:
                visit_root(<Power*>NULL, &search, collector, node_box)
            if found.count:
                offer_candidates(&search, collector)
