"""Every threshold of one column in one node. The loops are written once, and compiled for each criterion."""

from libc.float cimport DBL_MAX
from libc.math cimport sqrt
from libc.stdint cimport SIZE_MAX
from libc.string cimport memset

from .columns cimport position_of, rank_of
from .criteria cimport (
    AbsoluteError, Entropy, Gini, PlainEntropy, PlainGini, PlainSquaredError, Poisson, SquaredError, State, begin,
    bin_row, forget_row, is_monotonic, move_bin, move_row, pass_over, score,
)
from .node cimport DESCENDING, offer, scramble
from .targets cimport ABSOLUTE_ERROR, ENTROPY, GINI, GRID_BITS, POISSON

cdef enum:
    BLOCK_ROWS = 16  # that are scored or passed over together; 24 measured the same for Gini
    BLOCK_BINS = 8  # 16 measured slower on Fashion-MNIST
    FEWEST_BLOCKED_ROWS = 4 * BLOCK_ROWS
    COUNTER_BITS = 5  # of each class in one word, which hold a block's rows
    MOST_BLOCKED_CLASSES = 64 // COUNTER_BITS
    SCORE_SLACK = 1 << 12  # the amounts' sizes sum to under 2^60, so a score's rounding is worth under 2^9 of excess


cdef struct Best:
    double score
    Py_ssize_t n_moved
    bint takes_equal


cdef inline Best to_beat(const Scan* scan, const Node* node) noexcept nogil:
    """Starting from the other columns' best makes the branch in `note` rare, and so predictable."""
    return Best(node.split.score if node.split.turn == scan.split.turn else -DBL_MAX, 0, True)


cdef inline void note(State* state, const Rows* rows, const Node* node, const Moved* moved, const Scan* scan,
                      Best* best) noexcept nogil:
    """Among a column's equal splits the lowest threshold wins, in either direction."""
    cdef double merit = score(state, rows, node, moved)
    cdef int direction
    if merit >= best.score and (merit > best.score or best.takes_equal):
        if not (State is PlainGini or State is PlainEntropy or State is PlainSquaredError):
            if scan.directions != NULL:
                direction = scan.directions[scan.split.feature] * (-1 if scan.split.order == DESCENDING else 1)
                if not is_monotonic(state, rows, node, moved, direction):
                    return
        best[0] = Best(merit, moved.count, scan.split.order == DESCENDING)


cdef inline void finish(Scan* scan, Node* node, Best best) noexcept nogil:
    if best.n_moved:
        scan.split.score, scan.split.n_moved = best.score, best.n_moved
        scan.split.lot = scramble(node.key + scramble(scan.split.feature + 1))
        offer(node, &scan.split)


cdef inline const int64_t* count_rows(const Rows* rows, const uint64_t* entries, Py_ssize_t step,
                                      int64_t* counts) noexcept nogil:
    """A block's classes. Counters in memory would each wait for their last store."""
    cdef uint64_t counters = 0
    cdef Py_ssize_t i
    for i in range(BLOCK_ROWS):
        counters += <uint64_t>1 << COUNTER_BITS * rows.slots[position_of(entries[i * step])]
    for i in range(rows.n_slots):
        counts[i] = counters % (1 << COUNTER_BITS)
        counters >>= COUNTER_BITS
    return counts


cdef inline const int64_t* count_bins(const Rows* rows, const int64_t* bins, Py_ssize_t step,
                                      int64_t* counts) noexcept nogil:
    cdef Py_ssize_t slot, i
    cdef int64_t count
    for slot in range(rows.n_slots):
        count = 0
        for i in range(BLOCK_BINS):
            count += bins[i * step + slot]
        counts[slot] = count
    return counts


cdef inline Py_ssize_t pass_weak_rows(PlainSquaredError* state, const Rows* rows, const Node* node, Moved* moved,
                                      const uint64_t* entry, Py_ssize_t step, Py_ssize_t stop,
                                      double best) noexcept nogil:
    """Move rows, up to a count of `stop`, while the threshold after each cannot reach `best`. Returns how many.

    The score is (n excess)^2 / (near far), for the moved amount's excess over its share of the node's. Over a stretch
    of rows near far is least at an end, which gives them all one limit on the excess, to be tested in whole numbers.
    """
    cdef Py_ssize_t n = node.count, first = moved.count, count = first, end
    cdef int64_t mean = node.totals[0] // n, excess = state.amount - count * mean, after, limit
    cdef double reach = sqrt(max(best, 0.0)) * (1 - 1e-12) / n, least_product
    while count < stop:
        end = min(count + min(count, (n - count) // 2) + BLOCK_ROWS, stop)  # so that near far changes about twofold
        least_product = min((count + 1) * (n - count - 1), end * (n - end))
        # The whole mean is off by under 1 a row.
        limit = max(<int64_t>min(reach * sqrt(least_product), <double>(<int64_t>4 << GRID_BITS)) - n - SCORE_SLACK, 0)
        while count < end:
            after = excess + (rows.amounts[position_of(entry[0])] - mean)
            if <uint64_t>(after + limit) >= <uint64_t>(2 * limit):
                stop = count
                break
            excess, count, entry = after, count + 1, entry + step
    state.amount, moved.count = excess + count * mean, count
    return count - first


cdef void scan_entries(State* tag, Scan* scan, Node* target, const uint64_t* entries, Py_ssize_t count) noexcept nogil:
    # Copies, which the compiler can see that no store to the sums changes.
    cdef Rows rows = scan.rows[0]
    cdef Node node = target[0]
    cdef Moved moved = scan.moved
    cdef State state
    cdef Best best = to_beat(scan, target)
    cdef Py_ssize_t most = min(count, node.count - scan.least_count), step = 1, stop, i
    cdef Py_ssize_t least = max(scan.least_count, scan.least_moved)
    cdef const uint64_t* entry = entries
    rows.last_term = SIZE_MAX  # whoever has the rows has the whole table. Saying so takes a test out of the loop.
    if most < least:
        return
    if scan.split.order == DESCENDING:
        entry, step = entries + count - 1, -1
    begin(&state, &rows, &node, &moved)
    while moved.count < least - 1:
        move_row(&state, &rows, &node, &moved, position_of(entry[0]))
        entry += step
    while moved.count < most - 1:
        stop = most - 1
        if State is PlainGini:
            if node.count >= FEWEST_BLOCKED_ROWS and rows.n_slots <= MOST_BLOCKED_CLASSES:
                while moved.count + BLOCK_ROWS <= stop and pass_over(
                        &state, &rows, &node, &moved, count_rows(&rows, entry, step, moved.terms), best.score):
                    entry += BLOCK_ROWS * step
                stop = min(stop, moved.count + BLOCK_ROWS)
        elif State is PlainSquaredError:
            if moved.count + BLOCK_ROWS <= stop:
                entry += step * pass_weak_rows(&state, &rows, &node, &moved, entry, step, stop, best.score)
                stop = min(stop, moved.count + BLOCK_ROWS)
        while moved.count < stop:
            move_row(&state, &rows, &node, &moved, position_of(entry[0]))
            if rank_of(entry[0] ^ entry[step]):
                note(&state, &rows, &node, &moved, scan, &best)
            entry += step
    move_row(&state, &rows, &node, &moved, position_of(entry[0]))
    if most == count or rank_of(entry[0] ^ entry[step]):
        note(&state, &rows, &node, &moved, scan, &best)
    if State is AbsoluteError:
        for i in range(most):
            forget_row(&rows, &node, &moved, position_of(entry[-i * step]))
    finish(scan, target, best)


cdef void scan_bins(State* tag, Scan* scan, Node* target, const int64_t* histogram, Py_ssize_t n_bins) noexcept nogil:
    """An empty bin offers the last split again, which changes nothing."""
    cdef Rows rows = scan.rows[0]
    cdef Node node = target[0]
    cdef Moved moved = scan.moved
    cdef State state
    cdef Best best = to_beat(scan, target)
    cdef Py_ssize_t least = scan.least_count, step = scan.bin_width, i = 0
    if scan.split.order == DESCENDING:
        histogram, step = histogram + (n_bins - 1) * step, -step
    begin(&state, &rows, &node, &moved)
    while i < n_bins:
        if State is PlainGini:
            if i % BLOCK_BINS == 0 and i + BLOCK_BINS <= n_bins and pass_over(
                    &state, &rows, &node, &moved, count_bins(&rows, histogram + i * step, step, moved.terms),
                    best.score):
                i += BLOCK_BINS
                continue
        move_bin(&state, &rows, &node, &moved, histogram + i * step)
        i += 1
        if moved.count > node.count - least:
            break
        if moved.count >= least:
            note(&state, &rows, &node, &moved, scan, &best)
    finish(scan, target, best)


cdef void fill_bins(State* tag, const Scan* scan, const Node* node, const uint8_t* codes, Py_ssize_t n_bins,
                    int64_t* histogram) noexcept nogil:
    """Rows of the lowest value take turns in the spare bins. A run of zeros would otherwise wait for each store."""
    cdef Rows rows = scan.rows[0]
    cdef Py_ssize_t width = scan.bin_width, position = node.start, stop = node.start + node.count, code, spare, word
    memset(histogram, 0, (n_bins + SPARE_BINS) * width * sizeof(int64_t))
    while position + SPARE_BINS <= stop:
        for spare in range(SPARE_BINS):
            code = codes[position]
            bin_row(tag, &rows, histogram + (code if code else n_bins + spare) * width, position)
            position += 1
    for position in range(position, stop):
        bin_row(tag, &rows, histogram + codes[position] * width, position)
    for spare in range(n_bins, n_bins + SPARE_BINS):
        for word in range(width):
            histogram[word] += histogram[spare * width + word]


cdef Scans scans_of(State* tag) noexcept:
    return Scans(<ScanEntries>scan_entries[State], <ScanBins>scan_bins[State], <FillBins>fill_bins[State])


cdef Scans scans_for(Targets targets) noexcept:
    if targets.criterion == GINI:
        return scans_of(<PlainGini*>NULL) if targets.is_plain else scans_of(<Gini*>NULL)
    if targets.criterion == ENTROPY:
        return scans_of(<PlainEntropy*>NULL) if targets.is_plain else scans_of(<Entropy*>NULL)
    if targets.criterion == POISSON:
        return scans_of(<Poisson*>NULL)
    if targets.criterion == ABSOLUTE_ERROR:
        return scans_of(<AbsoluteError*>NULL)
    return scans_of(<PlainSquaredError*>NULL) if targets.is_plain else scans_of(<SquaredError*>NULL)
