"""Finds the best of all thresholds of a column by branch and bound. bins.pxd defines the terms.

A histogram gives the exact score of the threshold after each bin, and an upper bound on the scores of those inside it.
Only the few bins whose bound reaches the best score are then searched row by row. Sums are in the trees' fixed point,
and scores and ties follow their rules, so the split is the one that a scan of every threshold finds.

A histogram is cumulative along each column, and has one or more *planes* of cells. A cell is a `Pair`:

PlainSquaredError  one plane: the sum of y; the sum of |y| and the count. Weights are whole, and counted as rows.
SquaredError       that plane, of weight * y; then one of the weight.
Gini               a plane for each class: its weight; its count.
"""

from libc.math cimport fabs
from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t

from ..tree.criteria cimport to_double
from ..tree.node cimport int128, tie_break
from .bins cimport Column, has_one_value

cdef enum:
    MAGNITUDE_SHIFT = 31  # |y| sums to under 2^61, so in these units, rounded up, 2^31 rows of it fit 32 bits
    EXCESS_SLACK = 1 << 14  # sums are under 2^62, so each of the few roundings in a bound or a score costs under 2^10
    WHOLE_BIN = 0x7fffffff  # the rank of a split that sends all of its bin left
    TILE_ENTRIES = 256


cdef struct PlainSquaredError:
    char unused

cdef struct SquaredError:
    char unused

cdef struct Gini:
    char unused

ctypedef fused Criterion:
    PlainSquaredError
    SquaredError
    Gini


cdef struct Pair:
    int64_t sum
    uint64_t counts  # the count in the low half, and any sum of |y| in the high half


cdef struct Sums:
    int64_t count
    int64_t weight
    int64_t y


cdef struct Split:
    double score
    uint64_t tie_break  # random for each column; the lowest wins among equal scores
    Py_ssize_t feature  # -1 until there is a split
    Py_ssize_t bin  # the last bin with rows on the left
    Py_ssize_t rank  # the highest rank on the left, or WHOLE_BIN
    Sums left


cdef struct Search:  # of one node
    const Pair* histogram
    Py_ssize_t n_cells  # in a plane
    Py_ssize_t n_planes
    const Pair* pairs  # what each row adds to a cell; for SquaredError, the second plane's follow the first's
    const int32_t* classes  # by row
    const int32_t* node_of  # by row
    Py_ssize_t n_rows
    int32_t node
    uint64_t seed
    int64_t min_count  # of a child
    int64_t min_weight
    Sums total
    const int64_t* class_totals
    double unsplit_score  # the score of a split that gains nothing
    Split best


cdef inline Pair make_pair(int64_t weighted_y, uint64_t count) noexcept nogil:
    cdef uint64_t magnitude = -weighted_y if weighted_y < 0 else weighted_y
    return Pair(weighted_y, ((magnitude >> MAGNITUDE_SHIFT) + 1) << 32 | count)


cdef inline bint is_better(const Split* split, const Split* best) noexcept nogil:
    """Order splits totally, so that they can be compared in any order. In a column the lowest threshold wins a tie."""
    if split.score != best.score:
        return split.score > best.score
    if split.feature != best.feature:
        return split.tie_break < best.tie_break
    return split.bin < best.bin or (split.bin == best.bin and split.rank < best.rank)


cdef inline Sums sums_at(Criterion* tag, const Search* search, Py_ssize_t cell) noexcept nogil:
    """Return the sums over a bin and the lower bins of its column."""
    cdef const Pair* pair = search.histogram + cell
    cdef Sums sums = Sums(<uint32_t>pair.counts, <uint32_t>pair.counts, pair.sum)
    cdef Py_ssize_t plane
    if Criterion is SquaredError:
        sums.weight = pair[search.n_cells].sum
    elif Criterion is Gini:
        sums.weight = pair.sum
        for plane in range(1, search.n_planes):
            sums.count += pair[plane * search.n_cells].counts
            sums.weight += pair[plane * search.n_cells].sum
    return sums


cdef inline bint has_rows(const Search* search, Py_ssize_t cell) noexcept nogil:
    cdef const Pair* pair = search.histogram + cell
    cdef Py_ssize_t plane
    for plane in range(search.n_planes):
        if pair[plane * search.n_cells].counts != (pair - 1)[plane * search.n_cells].counts:
            return True
    return False


cdef inline void consider(Criterion* tag, Search* search, Py_ssize_t feature, Py_ssize_t bin, Py_ssize_t rank,
                          Sums left, const int64_t* left_classes) noexcept nogil:
    """Score a split, and keep it if it is allowed and the best."""
    cdef double w_left = left.weight, w_right = search.total.weight - left.weight, gap, score
    cdef int128 left_squares = 0, right_squares = 0
    cdef int64_t right
    cdef Py_ssize_t plane
    cdef Split split
    if (min(left.count, search.total.count - left.count) < search.min_count
            or min(left.weight, search.total.weight - left.weight) < search.min_weight):
        return
    if Criterion is Gini:
        for plane in range(search.n_planes):
            right = search.class_totals[plane] - left_classes[plane]
            left_squares += <int128>left_classes[plane] * left_classes[plane]
            right_squares += <int128>right * right
        score = (to_double(left_squares) * w_right + to_double(right_squares) * w_left) / (w_left * w_right)
    else:
        gap = left.y * w_right - (search.total.y - left.y) * w_left
        score = gap * gap / (w_left * w_right)
    if score >= search.best.score:
        split = Split(score, tie_break(search.seed, feature), feature, bin, rank, left)
        if is_better(&split, &search.best):
            search.best = split


cdef inline double needed_ratio(Criterion* tag, const Search* search) noexcept nogil:
    """Return the least value of (2 excess)^2 / (w_left w_right) with which a split can score as the best does.

    The *excess* is the left side's sum less its share of the node's total, by weight. With a node's weight w, squared
    error scores w^2 excess^2 / (w_left w_right). Gini scores w excess^2 / (w_left w_right), summed over the classes,
    more than no split does. The margin of 1e-12 is far larger than the relative rounding of any of these.
    """
    cdef double weight = search.total.weight, gain = max(search.best.score * (1 - 1e-12) - search.unsplit_score, 0.0)
    return 4 * gain / (weight if Criterion is Gini else weight * weight)


cdef inline double least_product(const Search* search, Sums before, Sums after) noexcept nogil:
    """Return the least w_left w_right over a bin. The product is concave, so that is at one of the bin's ends."""
    return min(<double>before.weight * (search.total.weight - before.weight),
               <double>after.weight * (search.total.weight - after.weight))


cdef inline double squared_excess(Criterion* tag, const Search* search, Sums left, const int64_t* left_classes,
                                  double inverse_weight) noexcept nogil:
    """Return an upper bound on (2 excess)^2 at one threshold. It costs much less than the score."""
    cdef double squares = 0, reach
    cdef Py_ssize_t plane
    if Criterion is Gini:
        for plane in range(search.n_planes):
            reach = 2 * fabs(left_classes[plane] - search.class_totals[plane] * inverse_weight * left.weight)
            squares += (reach + EXCESS_SLACK) * (reach + EXCESS_SLACK)
    else:
        reach = 2 * fabs(left.y - search.total.y * inverse_weight * left.weight)
        squares = (reach + EXCESS_SLACK) * (reach + EXCESS_SLACK)
    return squares


cdef inline double squared_excess_in_bin(Criterion* tag, const Search* search, Py_ssize_t cell, Sums before, Sums after,
                                         double inverse_weight) noexcept nogil:
    """Return an upper bound on (2 excess)^2 at every threshold inside a bin or at its end.

    Each of the bin's rows either adds its term to the excess or does not. So the excess differs from the mean of those
    at the bin's two ends by at most half of the sum of the terms' magnitudes.
    """
    cdef const Pair* pair = search.histogram + cell
    cdef double ends = before.weight + after.weight, inside = after.weight - before.weight
    cdef double squares = 0, mean, magnitudes, reach
    cdef Py_ssize_t plane
    if Criterion is Gini:
        for plane in range(search.n_planes):
            mean = search.class_totals[plane] * inverse_weight
            magnitudes = (pair.sum - (pair - 1).sum) * (1 - 2 * mean) + inside * mean
            reach = fabs(pair.sum + (pair - 1).sum - mean * ends) + magnitudes + EXCESS_SLACK
            squares += reach * reach
            pair += search.n_cells
    else:
        mean = search.total.y * inverse_weight
        magnitudes = <int64_t>((pair.counts - (pair - 1).counts) >> 32 << MAGNITUDE_SHIFT) + inside * fabs(mean)
        reach = fabs(before.y + after.y - mean * ends) + magnitudes + EXCESS_SLACK
        squares = reach * reach
    return squares


cdef inline void read_classes(Criterion* tag, const Search* search, Py_ssize_t cell, int64_t* classes) noexcept nogil:
    cdef Py_ssize_t plane
    if Criterion is Gini:
        for plane in range(search.n_planes):
            classes[plane] = search.histogram[plane * search.n_cells + cell].sum


cdef inline void search_between_bins(Criterion* tag, Search* search, Py_ssize_t feature, const Column* column,
                                     int32_t* open_bins, int64_t* left_classes) noexcept nogil:
    """Try the threshold after each bin. List in `open_bins` those that may hide a better one, followed by a 0."""
    cdef double inverse_weight = 1.0 / search.total.weight, ratio = needed_ratio(tag, search)
    cdef Sums before, after = Sums(0, 0, 0)
    cdef Py_ssize_t bin, cell
    for bin in range(1, column.n_bins + 1):
        cell, before = column.first_cell + bin, after
        after = sums_at(tag, search, cell)
        if (squared_excess_in_bin(tag, search, cell, before, after, inverse_weight)
                < ratio * least_product(search, before, after) or after.count == before.count):
            continue
        read_classes(tag, search, cell, left_classes)
        consider(tag, search, feature, bin, WHOLE_BIN, after, left_classes)
        ratio = needed_ratio(tag, search)
        if (after.count - before.count > 1 and not has_one_value(column, bin)
                and min(after.count, search.total.count - before.count) > search.min_count):
            open_bins[0] = bin
            open_bins += 1
    open_bins[0] = 0


cdef inline void search_inside_bin(Criterion* tag, Search* search, Py_ssize_t feature, const Column* column,
                                   Py_ssize_t bin, int64_t* left_classes) noexcept nogil:
    """Try the thresholds between the node's values in one bin, unless the best score is out of their reach by now."""
    cdef Py_ssize_t cell = column.first_cell + bin, start = column.ends[bin - 1], stop, n_members, i, row
    cdef Py_ssize_t rank, last_rank = WHOLE_BIN
    cdef Sums left = sums_at(tag, search, cell - 1), after = sums_at(tag, search, cell)
    cdef double needed = needed_ratio(tag, search) * least_product(search, left, after)
    cdef double inverse_weight = 1.0 / search.total.weight
    cdef uint64_t members[TILE_ENTRIES]
    if squared_excess_in_bin(tag, search, cell, left, after, inverse_weight) < needed:
        return
    read_classes(tag, search, cell - 1, left_classes)
    while start < column.ends[bin]:
        stop, n_members = min(start + TILE_ENTRIES, column.ends[bin]), 0
        for i in range(start, stop):  # a branch on membership would be unpredictable
            members[n_members] = column.entries[i]
            n_members += search.node_of[<uint32_t>column.entries[i]] == search.node
        for i in range(n_members):
            rank, row = members[i] >> 32, <uint32_t>members[i]
            if squared_excess(tag, search, left, left_classes, inverse_weight) >= needed and rank > last_rank:
                consider(tag, search, feature, bin, last_rank, left, left_classes)
            last_rank = rank
            left.count += <uint32_t>search.pairs[row].counts
            if Criterion is Gini:
                left.weight += search.pairs[row].sum
                left_classes[search.classes[row]] += search.pairs[row].sum
            else:
                left.y += search.pairs[row].sum
                if Criterion is SquaredError:
                    left.weight += search.pairs[search.n_rows + row].sum
                else:
                    left.weight = left.count
        start = stop
