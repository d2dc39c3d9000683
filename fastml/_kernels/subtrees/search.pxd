"""Finds the best split of a set of a tile's rows, by plain Gini or squared error, with nothing sorted.

Each lane of a vector takes one row's rank as its threshold, and bounds the separation of tree/bounds.pxd there. Only
the thresholds whose bounds are near the highest are scored exactly.

A row's *term* is 32 bits: its count in the low half, and in the high half what it adds to a slot's excess, scaled and
rounded. Summing terms gives a side's weight exactly, and its excess to within half a unit for each row. The *slack* is
that and one unit more, for every rounding in float64. The excesses of all classes sum to 0, so the last needs no terms.

Adding the slack to each |excess| gives an upper bound on the separation Q. It lengthens the vector of excesses by at
most twice the length s of the vector of slacks, and L R is at least W - 1. So the root of Q is at most
2 s / sqrt(W - 1) below the root of its bound. A factor of 1 - 1e-5 covers the roundings in float32.
"""

from libc.float cimport DBL_MAX
from libc.math cimport INFINITY, fabs, sqrt
from libc.stdint cimport UINT64_MAX, int32_t, int64_t, uint64_t

from ..common.simd cimport (
    FLOAT_LANES, count_bits, lowest_bit, vabs, vadd_if_at_most, vadd_whole, vat_most, veven_halves, vf, vfrom_whole,
    vif_less, vleast, vload, vmin, vodd_halves, vsplat, vstore,
)
from ..tree.columns cimport MISSING, Columns
from ..tree.criteria cimport gini_score, squared_error_score
from ..tree.node cimport tie_break
from ..tree.shuffle cimport random_threshold, uniform_draw
from .tiles cimport (
    MAX_CLASSES, MAX_ROWS, Rank, Tile, missing_ranks, n_vectors_of, ranks_at_most, ranks_of, values_at_most, values_of,
    weight_of,
)

cdef enum:
    MAX_DRAWS = 32  # that are searched together
    MAX_TERMS = 192
    EXCESS_UNITS = 60000  # the sum of the rows' |excess|, of which any side has at most half


cdef struct SmallSplit:
    double score
    Py_ssize_t feature  # -1 until there is a split
    uint64_t left
    bint missing_goes_left  # if the node has missing values in the column
    Py_ssize_t row_below  # for a ranked column, a row with the highest rank on the left
    double threshold  # for a random one


cdef struct Bounds:  # of one column, with its missing values on one side
    float negated[MAX_ROWS]  # by threshold, or 1 where the limits forbid the split
    Py_ssize_t feature
    bint missing_goes_left


cdef struct Search:
    Py_ssize_t min_samples_leaf
    int64_t min_weight_leaf  # at least 1

    Tile* tile
    uint64_t rows, seed
    uint64_t useless_features  # a bit for each of the first 64 that can split neither this node nor one below it
    Py_ssize_t count
    int32_t members[MAX_ROWS + 1]  # the rows as a list, and then row 0
    int64_t weight, sum_y
    Py_ssize_t n_classes  # that are present, or 0 for a numeric target
    uint64_t classes[MAX_CLASSES + 1]
    int64_t totals[MAX_CLASSES + 1]

    Py_ssize_t n_slots  # that have terms; 0 until they are written
    Rank terms[MAX_TERMS + MAX_CLASSES]  # by slot, and then by member with a 0 after the last
    Rank ones[MAX_ROWS + 1]  # the terms that count rows, if a leaf needs several
    Bounds bounds[2 * MAX_DRAWS]
    uint64_t scored  # the last side to be scored, since many columns of a small node divide it alike
    double its_score
    SmallSplit best


cdef inline void start_search(Search* search, Tile* tile, uint64_t rows) noexcept nogil:
    """List a node's rows, and sum its targets."""
    cdef Py_ssize_t count = count_bits(rows), n_classes = 0, i
    cdef int64_t sum_y = 0
    search.tile, search.rows, search.count, search.weight = tile, rows, count, weight_of(tile, rows)
    for i in range(tile.n_classes):
        search.classes[n_classes] = tile.classes[i] & rows
        search.totals[n_classes] = weight_of(tile, tile.classes[i] & rows)
        n_classes += tile.classes[i] & rows != 0
    for i in range(count):
        search.members[i] = lowest_bit(rows)
        if n_classes == 0:
            sum_y += tile.weighted_y[lowest_bit(rows)]
        rows &= rows - 1
    search.members[count] = 0
    search.n_classes, search.sum_y, search.n_slots, search.scored = n_classes, sum_y, 0, 0
    search.best.score, search.best.feature = -DBL_MAX, -1


cdef inline double exact_score(const Search* search, uint64_t left) noexcept nogil:
    """Return the score of the general grower for a split, or -inf if a side is too light."""
    cdef int64_t weight = weight_of(search.tile, left), squares = 0, rest_squares = 0, part = 0
    cdef Py_ssize_t i
    if min(weight, search.weight - weight) < search.min_weight_leaf:
        return -INFINITY
    if search.n_classes == 0:
        while left:
            part, left = part + search.tile.weighted_y[lowest_bit(left)], left & (left - 1)
        return squared_error_score(part, search.sum_y - part, weight, search.weight - weight)
    for i in range(search.n_classes):
        part = weight_of(search.tile, left & search.classes[i])
        squares += part * part
        rest_squares += (search.totals[i] - part) * (search.totals[i] - part)
    return gini_score(squares, rest_squares, weight, search.weight - weight)


cdef inline void consider(Search* search, SmallSplit split) noexcept nogil:
    """Score a split, and keep it if it is the best. Within a column, a tie goes as in the general scans."""
    cdef const SmallSplit* best = &search.best
    cdef Py_ssize_t n_left = count_bits(split.left)
    if min(n_left, search.count - n_left) < search.min_samples_leaf:
        return
    if (split.left != search.scored) & (split.left != search.scored ^ search.rows):
        search.scored, search.its_score = split.left, exact_score(search, split.left)
    split.score = search.its_score
    if split.score < best.score:
        return
    if split.score == best.score:
        if split.feature != best.feature:
            if tie_break(search.seed, split.feature) > tie_break(search.seed, best.feature):
                return
        elif split.missing_goes_left * MAX_ROWS + n_left >= best.missing_goes_left * MAX_ROWS + count_bits(best.left):
            return
    search.best = split


cdef inline void mark_useless(Search* search, Py_ssize_t feature, bint is_useless) noexcept nogil:
    search.useless_features |= <uint64_t>(is_useless & (feature < 64)) << (feature & 63)


cdef inline void search_random(Search* search, Columns columns, const int64_t* features,
                               Py_ssize_t n_features) noexcept nogil:
    """Score one random threshold of each column, with any missing values on either side."""
    cdef Py_ssize_t width = search.tile.width, draw, i
    cdef const double* values
    cdef double lowest, highest, value, threshold
    cdef uint64_t left, missing
    for draw in range(n_features):  # all the reads start before any is waited for
        values_of(search.tile, columns, features[draw])
    for draw in range(n_features):
        values, lowest, highest = values_of(search.tile, columns, features[draw]), INFINITY, -INFINITY
        for i in range(search.count):
            value = values[search.members[i]]
            lowest, highest = value if value < lowest else lowest, value if value > highest else highest
        threshold = random_threshold(lowest, highest, uniform_draw(search.seed, features[draw]))
        left = search.rows & values_at_most(values, width, threshold)
        missing = search.rows & ~values_at_most(values, width, INFINITY)
        mark_useless(search, features[draw], (left == search.rows) | (missing == search.rows))
        consider(search, SmallSplit(0, features[draw], left, False, 0, threshold))
        if missing:
            consider(search, SmallSplit(0, features[draw], left | missing, True, 0, threshold))


cdef inline void search_pair(Search* search, Columns columns, const int64_t* features,
                             Py_ssize_t n_features) noexcept nogil:
    """Search a node of two rows. It has only one split, so every column that parts them ties."""
    cdef Py_ssize_t first = search.members[0], second = search.members[1], best = -1, draw, below
    cdef uint64_t least = UINT64_MAX, key
    cdef const Rank* ranks
    for draw in range(n_features):
        ranks = ranks_of(search.tile, columns, features[draw])
        key = tie_break(search.seed, features[draw]) | -<uint64_t>(ranks[first].whole == ranks[second].whole)
        best, least = best + ((features[draw] - best) & -<int64_t>(key < least)), min(key, least)
    if best >= 0:
        ranks = ranks_of(search.tile, columns, best)
        below = first + ((second - first) & -<int64_t>(ranks[second].whole < ranks[first].whole))
        consider(search, SmallSplit(0, best, <uint64_t>1 << below, False, below, 0))


cdef inline int32_t term_of(double excess, int32_t count) noexcept nogil:
    return (<int32_t>(excess + 32768.5) - 32768) * 65536 + count


cdef inline void write_terms(Search* search) noexcept nogil:
    cdef const Tile* tile = search.tile
    cdef Py_ssize_t count = search.count, slot, i, row
    cdef double mean = <double>search.sum_y / search.weight, spread = 0, scale
    for i in range(count + 1 if search.min_samples_leaf > 1 else 0):
        search.ones[i].whole = i < count
    search.terms[count].whole = 0
    if search.n_classes == 0:
        for i in range(count):
            spread += fabs(tile.weighted_y[search.members[i]] - mean * tile.counts[search.members[i]])
        # Targets may be too tiny for any fixed-point scale. A scale of 0 then lets every threshold be scored.
        search.n_slots, scale = 1, EXCESS_UNITS / spread if spread >= 1LL << 40 else 0
        for i in range(count):
            row = search.members[i]
            search.terms[i].whole = term_of((tile.weighted_y[row] - mean * tile.counts[row]) * scale, tile.counts[row])
        return
    for slot in range(search.n_classes):
        spread = max(spread, 2.0 * search.totals[slot] * (search.weight - search.totals[slot]))
    search.n_slots, scale = search.n_classes - 1, EXCESS_UNITS * <double>search.weight / spread
    for slot in range(search.n_slots):
        mean = <double>search.totals[slot] / search.weight
        for i in range(count):
            row = search.members[i]
            search.terms[slot * (count + 1) + i].whole = term_of(
                (<int32_t>(search.classes[slot] >> row & 1) - mean) * tile.counts[row] * scale, tile.counts[row])
        search.terms[slot * (count + 1) + count].whole = 0


cdef inline vf sum_terms(const Search* search, const Rank* ranks, const Rank* terms, vf thresholds) noexcept nogil:
    """Sum, for each lane's threshold, the terms of the rows whose rank is at most it."""
    cdef vf even = vsplat(<float>0), odd = even
    cdef Py_ssize_t i
    for i in range(0, search.count, 2):  # two sums halve the wait for each other, and the padding adds nothing
        even = vadd_if_at_most(even, vsplat(ranks[search.members[i]].bits), thresholds, vsplat(terms[i].bits))
        odd = vadd_if_at_most(odd, vsplat(ranks[search.members[i + 1]].bits), thresholds, vsplat(terms[i + 1].bits))
    return vadd_whole(even, odd)


cdef inline Py_ssize_t slack_of(const Search* search) noexcept nogil:
    return search.count // 2 + 2


cdef inline vf bound_column(const Search* search, const Rank* ranks, float* negated) noexcept nogil:
    """Write the negated bound at each row's rank, and return the least in each lane.

    Both halves of a sum are read as 2^16 times their value, which cancels out.
    """
    cdef vf zero = vsplat(<float>0), one = vsplat(<float>1), least = one, total = vsplat(<float>(search.weight << 16))
    cdef vf slack = vsplat(<float>(slack_of(search) << 16)), thresholds, sums = zero, excess, last, squares, left, bound
    cdef Py_ssize_t i, slot
    for i in range(n_vectors_of(search.tile.width, FLOAT_LANES)):
        thresholds = vload(&ranks[i * FLOAT_LANES].bits)
        squares = zero
        last = zero
        for slot in range(search.n_slots):
            sums = sum_terms(search, ranks, &search.terms[slot * (search.count + 1)], thresholds)
            excess = vfrom_whole(vodd_halves(sums))
            last = last + excess
            excess = vabs(excess) + slack
            squares = squares + excess * excess
        if search.n_classes:
            excess = vabs(last) + slack * vsplat(<float>search.n_slots)
            squares = squares + excess * excess
        left = vfrom_whole(veven_halves(sums))
        bound = vif_less(vmin(left, total - left), vsplat(<float>(search.min_weight_leaf << 16)), one,
                         squares / (left * (left - total)))
        if search.min_samples_leaf > 1:
            left = vfrom_whole(sum_terms(search, ranks, &search.ones[0], thresholds))
            left = vmin(left, vsplat(<float>search.count) - left)
            bound = vif_less(left, vsplat(<float>search.min_samples_leaf), one, bound)
        vstore(negated + i * FLOAT_LANES, bound)
        least = vmin(least, bound)
    return least


cdef inline double separation_reached(const Search* search, double bound) noexcept nogil:
    """Return a separation that a threshold with this upper bound is sure to have."""
    cdef double n_slacks = search.n_slots * (search.n_slots + 1) if search.n_classes else 1
    cdef double root = sqrt(bound) * (1 - 1e-5) - 2 * slack_of(search) * sqrt(n_slacks / (search.weight - 1))
    return root * root if root > 0 else 0


cdef inline void score_survivors(Search* search, Columns columns, const Bounds* bounds, uint64_t rows) noexcept nogil:
    """Score the thresholds of one column that are at the ranks of these rows."""
    cdef const Rank* ranks = ranks_of(search.tile, columns, bounds.feature)
    cdef uint64_t missing = missing_ranks(search.tile, bounds.feature), left
    cdef Py_ssize_t row
    rows &= ~missing
    while rows:
        row = lowest_bit(rows)
        left = ranks_at_most(ranks, search.tile.width, ranks[row].whole)
        rows &= ~left | ranks_at_most(ranks, search.tile.width, ranks[row].whole - 1)
        left = (left | missing if bounds.missing_goes_left else left) & search.rows
        consider(search, SmallSplit(0, bounds.feature, left, bounds.missing_goes_left, row, 0))


cdef inline void search_best(Search* search, Columns columns, const int64_t* features,
                             Py_ssize_t n_features) noexcept nogil:
    """Search every threshold of each column."""
    cdef Py_ssize_t width = search.tile.width, n_bounds = 0, n_surviving = 0, draw, i
    cdef Rank missing_first[MAX_ROWS]
    cdef uint64_t survivors[2 * MAX_DRAWS]
    cdef const Bounds* surviving[2 * MAX_DRAWS]
    cdef const Rank* ranks
    cdef Bounds* bounds
    cdef uint64_t rows
    cdef vf zero = vsplat(<float>0), least = vsplat(<float>1), in_column, cutoff
    for draw in range(n_features):  # all the reads start before any is waited for
        ranks_of(search.tile, columns, features[draw])
    if search.n_slots == 0:
        write_terms(search)
    for draw in range(n_features):
        ranks, bounds = ranks_of(search.tile, columns, features[draw]), &search.bounds[n_bounds]
        in_column = bound_column(search, ranks, bounds.negated)
        bounds.feature, bounds.missing_goes_left, n_bounds = features[draw], False, n_bounds + 1
        if missing_ranks(search.tile, features[draw]) & search.rows:
            for i in range(width):
                missing_first[i].whole = -1 if ranks[i].whole == MISSING else ranks[i].whole
            in_column = vmin(in_column, bound_column(search, missing_first, bounds[1].negated))
            bounds[1].feature, bounds[1].missing_goes_left, n_bounds = features[draw], True, n_bounds + 1
        mark_useless(search, features[draw], vat_most(in_column, zero) == 0)
        least = vmin(least, in_column)
    if vat_most(least, zero) == 0:
        return
    cutoff = vsplat(<float>-separation_reached(search, -vleast(least)))
    for draw in range(n_bounds):
        bounds, rows = &search.bounds[draw], 0
        for i in range(n_vectors_of(width, FLOAT_LANES)):
            in_column = vload(&bounds.negated[i * FLOAT_LANES])
            rows |= <uint64_t>vat_most(in_column, cutoff) << i * FLOAT_LANES
        surviving[n_surviving], survivors[n_surviving] = bounds, rows & search.rows
        n_surviving += rows & search.rows != 0
    for i in range(n_surviving):
        score_survivors(search, columns, surviving[i], survivors[i])
