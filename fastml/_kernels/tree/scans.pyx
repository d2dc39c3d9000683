"""Scans of all thresholds of one column in one node. Each loop is written once, and compiled for every criterion."""

from libc.float cimport DBL_MAX
from libc.math cimport sqrt
from libc.stdint cimport SIZE_MAX
from libc.string cimport memset

from ..common.checkpoint cimport count_work
from .columns cimport position_of, rank_of
from .criteria cimport (
    AbsoluteError, Entropy, Gini, PlainEntropy, PlainGini, PlainSquaredError, Poisson, SquaredError, State, bin_row,
    clear_fenwick_path, is_monotonic, move_bin, move_row, reset, score, skip_block,
)
from .node cimport ASCENDING, DESCENDING, tallied_rows, tallied_weight, tie_break, update_best_split
from .targets cimport ABSOLUTE_ERROR, ENTROPY, GINI, POISSON, SCALE_BITS

cdef enum:
    BLOCK_ROWS = 16  # rows are scored or skipped in blocks of this size; 24 measured the same for Gini
    BLOCK_BINS = 8  # 16 measured slower on Fashion-MNIST
    MIN_ROWS_TO_SKIP = 4 * BLOCK_ROWS
    ROWS_PER_COUNT = 64  # a slow criterion counts its work towards a checkpoint after this many rows
    GENERAL_ROW_COST = 8  # the cost of moving one output of a row and scoring it, in entries of a plain scan
    ABSOLUTE_ROW_COST = 128  # the same for absolute error, whose Fenwick trees miss the cache in large nodes
    COUNTER_BITS = 5  # a block's count of each class is packed into this many bits of one word
    MAX_PACKED_CLASSES = 64 // COUNTER_BITS
    SCORE_SLACK = 1 << 12  # |weighted_y| sums to under 2^60, so a score's rounding is under 2^9 units of excess


cdef struct BestInColumn:
    double score
    Py_ssize_t n_moved
    Py_ssize_t tie_limit  # a later split of the same score wins if it has moved fewer rows than this


cdef inline BestInColumn initial_best(const Scan* scan, const Node* node) noexcept nogil:
    """Start from the best score of earlier columns, so that the branch in `consider_split` is rarely taken."""
    cdef double score_to_reach = node.split.score if node.split.draw_round == scan.split.draw_round else -DBL_MAX
    return BestInColumn(score_to_reach, 0, node.count)


cdef inline Py_ssize_t tie_limit(Py_ssize_t order, Py_ssize_t n_moved, Py_ssize_t n_rows) noexcept nogil:
    """Return the `tie_limit` of a split.

    In a numeric column the lowest threshold wins a tie, in either order. Among categories the most balanced cut wins:
    where no cut gains anything, the first would split off one category a level, in quadratic time.
    """
    return 0 if order == ASCENDING else n_rows if order == DESCENDING else n_rows - n_moved


cdef inline bint consider_split(State* state, const RowData* rows, const Node* node, const MovedRows* moved,
                                const Scan* scan, BestInColumn* best) noexcept nogil:
    """Score the current split. If it is the best, keep it and return True."""
    cdef double split_score = score(state, rows, node, moved)
    cdef int direction
    if not (split_score >= best.score and (split_score > best.score or moved.count < best.tie_limit)):
        return False
    if State is PlainGini or State is PlainEntropy or State is PlainSquaredError:
        if min(moved.weight, node.weight - moved.weight) < node.min_weight_leaf:  # `score` checks it for the others
            return False
    elif scan.monotonic_cst != NULL:
        direction = scan.monotonic_cst[scan.split.feature] * (-1 if scan.split.order == DESCENDING else 1)
        if not is_monotonic(state, rows, node, moved, direction):
            return False
    best[0] = BestInColumn(split_score, moved.count, tie_limit(scan.split.order, moved.count, node.count))
    return True


cdef inline void submit_best(Scan* scan, Node* node, BestInColumn best, Py_ssize_t last_rank) noexcept nogil:
    """Report the column's best split to the node."""
    scan.split.score, scan.split.n_moved, scan.split.last_rank = best.score, best.n_moved, last_rank
    scan.split.tie_break = tie_break(node.seed, scan.split.feature)
    update_best_split(node, &scan.split)


cdef inline const int64_t* count_classes_in_rows(const RowData* rows, const uint64_t* entries, Py_ssize_t step,
                                                 int64_t* counts) noexcept nogil:
    """Count the classes in a block of unweighted rows. The counters share a register, so none waits on a store."""
    cdef uint64_t counters = 0
    cdef Py_ssize_t i
    for i in range(BLOCK_ROWS):
        counters += <uint64_t>1 << COUNTER_BITS * rows.slots[position_of(entries[i * step])]
    for i in range(rows.n_slots):
        counts[i] = counters % (1 << COUNTER_BITS)
        counters >>= COUNTER_BITS
    return counts


cdef inline Py_ssize_t count_classes_in_bins(const RowData* rows, const int64_t* bins, Py_ssize_t step,
                                             int64_t* counts) noexcept nogil:
    """Sum the weight of each class in a block of bins, and return the number of rows."""
    cdef Py_ssize_t slot, i
    cdef int64_t tally, total = 0
    for slot in range(rows.n_slots):
        tally = 0
        for i in range(BLOCK_BINS):
            tally += bins[i * step + slot]
        counts[slot], total = tallied_weight(tally), total + tally
    return tallied_rows(total)


cdef inline Py_ssize_t skip_rows(PlainSquaredError* state, const RowData* rows, const Node* node, MovedRows* moved,
                                 const uint64_t* entry, Py_ssize_t step, Py_ssize_t stop, double best) noexcept nogil:
    """Move unweighted rows without scoring them, while no threshold can reach `best`. Return how many were moved.

    It stops when `stop` rows are on the moved side. The score is (n excess)^2 / (n_moved n_rest), where the excess is
    the moved sum less its share of the node's total. Over a stretch of rows the product n_moved n_rest is smallest at
    one end. That gives the whole stretch one limit on the excess, which is tested in integers.
    """
    cdef Py_ssize_t n = node.count, first = moved.count, count = first, end
    cdef int64_t mean = node.totals[0] // n, excess = state.sum_y - count * mean, after, limit
    cdef double limit_factor = sqrt(max(best, 0.0)) * (1 - 1e-12) / n, min_product
    while count < stop:
        end = min(count + min(count, (n - count) // 2) + BLOCK_ROWS, stop)  # the product changes about twofold
        min_product = min((count + 1) * (n - count - 1), end * (n - end))
        # The mean was rounded to an integer, which costs less than 1 for each row.
        limit = <int64_t>min(limit_factor * sqrt(min_product), <double>(<int64_t>4 << SCALE_BITS))
        limit = max(limit - n - SCORE_SLACK, 0)
        while count < end:
            after = excess + (rows.weighted_y[position_of(entry[0])] - mean)
            if <uint64_t>(after + limit) >= <uint64_t>(2 * limit):
                stop = count
                break
            excess, count, entry = after, count + 1, entry + step
    state.sum_y, moved.count, moved.weight = excess + count * mean, count, count
    return count - first


cdef inline int count_rows(State* tag, Scan* scan, Py_ssize_t n_rows) except -1 nogil:
    """Count moved rows towards a checkpoint. A plain scan is so short that the grower counts it as a whole."""
    if State is AbsoluteError:
        count_work(scan.checkpoint, n_rows * scan.rows.n_outputs * ABSOLUTE_ROW_COST)
    elif not (State is PlainGini or State is PlainEntropy or State is PlainSquaredError):
        count_work(scan.checkpoint, n_rows * scan.rows.n_outputs * GENERAL_ROW_COST)
    return 0


cdef int scan_entries(State* tag, Scan* scan, Node* result, const uint64_t* entries, Py_ssize_t count) except -1 nogil:
    """Try every threshold between sorted entries, and update the best split of `result`."""
    # With local copies, the compiler can see that stores to the sums do not change these.
    cdef RowData rows = scan.rows[0]
    cdef Node node = result[0]
    cdef MovedRows moved = scan.moved
    cdef State state
    cdef BestInColumn best = initial_best(scan, result)
    cdef Py_ssize_t step = 1, stop, i
    rows.last_tabulated = SIZE_MAX  # the table covers all local rows, so this removes a test from the loop
    reset(&state, &rows, &node, &moved)
    if scan.moved_before != NULL:
        move_bin(&state, &rows, &node, &moved, scan.moved_before)
    cdef Py_ssize_t n_before = moved.count, max_moved = min(n_before + count, node.count - scan.min_samples_leaf)
    cdef Py_ssize_t min_moved = max(scan.min_samples_leaf, scan.min_moved, n_before + 1)
    if max_moved < min_moved:
        return 0
    if scan.split.order == DESCENDING:
        entries, step = entries + count - 1, -1
    cdef const uint64_t* entry = entries
    while moved.count < min_moved - 1:
        count_rows(tag, scan, 1)
        move_row(&state, &rows, &node, &moved, position_of(entry[0]))
        entry += step
    while moved.count < max_moved - 1:
        stop = max_moved - 1
        if State is PlainGini:
            if node.count >= MIN_ROWS_TO_SKIP and node.weight == node.count and rows.n_slots <= MAX_PACKED_CLASSES:
                while moved.count + BLOCK_ROWS <= stop and skip_block(
                        &state, &rows, &node, &moved, count_classes_in_rows(&rows, entry, step, moved.terms),
                        BLOCK_ROWS, best.score):
                    entry += BLOCK_ROWS * step
                stop = min(stop, moved.count + BLOCK_ROWS)
        elif State is PlainSquaredError:
            if moved.count + BLOCK_ROWS <= stop and node.weight == node.count:
                entry += step * skip_rows(&state, &rows, &node, &moved, entry, step, stop, best.score)
                stop = min(stop, moved.count + BLOCK_ROWS)
        elif State is not PlainEntropy:
            stop = min(stop, moved.count + ROWS_PER_COUNT)
            count_rows(tag, scan, stop - moved.count)
        while moved.count < stop:
            move_row(&state, &rows, &node, &moved, position_of(entry[0]))
            if rank_of(entry[0] ^ entry[step]):
                consider_split(&state, &rows, &node, &moved, scan, &best)
            entry += step
    move_row(&state, &rows, &node, &moved, position_of(entry[0]))
    if max_moved == n_before + count or rank_of(entry[0] ^ entry[step]):
        consider_split(&state, &rows, &node, &moved, scan, &best)
    if State is AbsoluteError:
        for i in range(max_moved):
            count_work(scan.checkpoint, rows.n_outputs * GENERAL_ROW_COST)
            clear_fenwick_path(&rows, &node, &moved, position_of(entry[-i * step]))
    if best.n_moved:
        submit_best(scan, result, best, rank_of(entries[(best.n_moved - n_before - 1) * step]))
    return 0


cdef void scan_histogram(State* tag, Scan* scan, Node* result, const int64_t* histogram, Py_ssize_t n_bins,
                         Py_ssize_t first_rank) noexcept nogil:
    """Try the threshold after each bin, and update the best split of `result`.

    An empty bin repeats the previous split, which changes nothing.
    """
    cdef RowData rows = scan.rows[0]
    cdef Node node = result[0]
    cdef MovedRows moved = scan.moved
    cdef State state
    cdef BestInColumn best = initial_best(scan, result)
    cdef Py_ssize_t min_moved = scan.min_samples_leaf, step = scan.bin_width, i = 0, n_best = 0, n_rows
    if scan.split.order == DESCENDING:
        histogram, step = histogram + (n_bins - 1) * step, -step
    reset(&state, &rows, &node, &moved)
    while i < n_bins:
        if State is PlainGini:
            if i % BLOCK_BINS == 0 and i + BLOCK_BINS <= n_bins:
                n_rows = count_classes_in_bins(&rows, histogram + i * step, step, moved.terms)
                if skip_block(&state, &rows, &node, &moved, moved.terms, n_rows, best.score):
                    i += BLOCK_BINS
                    continue
        move_bin(&state, &rows, &node, &moved, histogram + i * step)
        i += 1
        if moved.count > node.count - min_moved:
            break
        if moved.count >= min_moved and consider_split(&state, &rows, &node, &moved, scan, &best):
            n_best = i
    if n_best:
        submit_best(scan, result, best, first_rank + (n_best - 1 if step > 0 else n_bins - n_best))


cdef void fill_histogram(State* tag, const Scan* scan, const Node* node, const uint8_t* codes, Py_ssize_t n_bins,
                         int64_t* histogram) noexcept nogil:
    """Build the histogram of one column, from the code of each of the node's rows.

    Rows in bin 0 are spread over the spare bins and added up afterwards. Otherwise each zero in a run would wait for
    the previous store.
    """
    cdef RowData rows = scan.rows[0]
    cdef Py_ssize_t width = scan.bin_width, start = node.start, position = start, stop = start + node.count
    cdef Py_ssize_t code, spare_bin, word
    memset(histogram, 0, (n_bins + SPARE_BINS) * width * sizeof(int64_t))
    while position + SPARE_BINS <= stop:
        for spare_bin in range(SPARE_BINS):
            code = codes[position - start]
            bin_row(tag, &rows, histogram + (code if code else n_bins + spare_bin) * width, position)
            position += 1
    for position in range(position, stop):
        bin_row(tag, &rows, histogram + codes[position - start] * width, position)
    for spare_bin in range(n_bins, n_bins + SPARE_BINS):
        for word in range(width):
            histogram[word] += histogram[spare_bin * width + word]


cdef void add_rows(State* tag, const Scan* scan, const Node* node, const uint16_t* offsets, int64_t* histogram,
                   Py_ssize_t stride) noexcept nogil:
    """Add each of the node's rows to the bin at its offset, in turn in `COPIES` histograms `stride` apart."""
    cdef RowData rows = scan.rows[0]
    cdef Py_ssize_t start = node.start, count = node.count, turn, i
    for turn in range(count // COPIES):
        for i in range(COPIES):
            bin_row(tag, &rows, histogram + i * stride + offsets[COPIES * turn + i], start + COPIES * turn + i)
    for i in range(count - count % COPIES, count):
        bin_row(tag, &rows, histogram + offsets[i], start + i)


cdef ScanFunctions scans_of(State* tag) noexcept:
    return ScanFunctions(<ScanEntries>scan_entries[State], <ScanHistogram>scan_histogram[State],
                         <FillHistogram>fill_histogram[State], <AddRows>add_rows[State])


cdef ScanFunctions scans_for(Targets targets) noexcept:
    """Return the scans that were compiled for the criterion of these targets."""
    if targets.criterion == GINI:
        return scans_of(<PlainGini*>NULL) if targets.is_plain else scans_of(<Gini*>NULL)
    if targets.criterion == ENTROPY:
        return scans_of(<PlainEntropy*>NULL) if targets.is_plain else scans_of(<Entropy*>NULL)
    if targets.criterion == POISSON:
        return scans_of(<Poisson*>NULL)
    if targets.criterion == ABSOLUTE_ERROR:
        return scans_of(<AbsoluteError*>NULL)
    return scans_of(<PlainSquaredError*>NULL) if targets.is_plain else scans_of(<SquaredError*>NULL)
