# build: simd
"""Vector passes over a node's rows, or over what it has gathered from one column. The plain loops vectorise too."""

from libc.math cimport INFINITY
from libc.stdint cimport UINT64_MAX
from libc.string cimport memcpy

from ..common.simd cimport (
    DOUBLE_LANES, FLOAT_LANES, compress_sixteen, count_bits, lowest_bit, vat_most, vcount_less, vd, vf, vfrom_whole,
    vif_less, vlane, vload, vsplat, vstore,
)
from .columns cimport MISSING, rank_of


cdef union Lanes:  # whole numbers, which vectors load and store as floats
    int32_t whole[MAX_FEW_ENTRIES]
    float bits[MAX_FEW_ENTRIES]


cdef RankRange find_rank_range(const uint32_t* ranks, Py_ssize_t count) noexcept nogil:
    cdef int32_t lowest = MISSING, highest = 0, after_present = 0
    cdef Py_ssize_t i
    for i in range(count):
        lowest, highest = min(lowest, <int32_t>ranks[i]), max(highest, <int32_t>ranks[i])
        after_present = max(after_present, <int32_t>(ranks[i] + 1u))  # `MISSING` wraps to a negative number
    return RankRange(lowest, after_present - 1, highest == MISSING)


cdef ValueRange find_value_range(const double* values, Py_ssize_t count) noexcept nogil:
    cdef ValueRange found = ValueRange(INFINITY, -INFINITY, False)
    cdef vd lowest, highest, vector
    cdef unsigned all_lanes = (1 << DOUBLE_LANES) - 1, are_present = all_lanes
    cdef Py_ssize_t n_vectors = count // DOUBLE_LANES if count >= 4 * DOUBLE_LANES else 0, i
    if n_vectors:
        lowest = vsplat(found.lowest)
        highest = vsplat(found.highest)
        for i in range(n_vectors):
            vector = vload(values + i * DOUBLE_LANES)
            lowest = vif_less(vector, lowest, vector, lowest)
            highest = vif_less(highest, vector, vector, highest)
            are_present &= vat_most(vector, vector)
        for i in range(DOUBLE_LANES):
            found.lowest, found.highest = min(found.lowest, vlane(lowest, i)), max(found.highest, vlane(highest, i))
        found.has_missing = are_present != all_lanes
    for i in range(n_vectors * DOUBLE_LANES, count):
        found.lowest = values[i] if values[i] < found.lowest else found.lowest
        found.highest = values[i] if values[i] > found.highest else found.highest
        found.has_missing |= values[i] != values[i]
    return found


cdef void assign_bins(const uint32_t* ranks, Py_ssize_t count, uint32_t lowest, int shift, const uint8_t* is_low,
                      uint32_t missing_bin, uint32_t width, uint16_t* offsets) noexcept nogil:
    """Give the lowest rank bin 0, and each following 2^shift ranks one bin, or two if `is_low` is not NULL.

    Of two bins, the first takes the rows that `is_low` marks. `offsets` receives each row's bin times `width`.
    """
    cdef uint32_t offset = (1u << shift) - 1 - lowest, bucket
    cdef Py_ssize_t i
    if is_low == NULL:
        for i in range(count):
            offsets[i] = width * (missing_bin if ranks[i] == MISSING else (ranks[i] + offset) >> shift)
    else:
        for i in range(count):
            bucket = (ranks[i] + offset) >> shift
            bucket = max(<int32_t>(2 * bucket - is_low[i]), <int32_t>0)
            offsets[i] = width * (missing_bin if ranks[i] == MISSING else bucket)


cdef void sort_few(const uint64_t* entries, Py_ssize_t count, uint64_t* ordered) noexcept nogil:
    """Sort up to `MAX_FEW_ENTRIES` by counting how many are less than each, which takes no branch on the ranks."""
    cdef Lanes keys, places
    cdef vf own, n_less
    cdef Py_ssize_t first = 0, i
    for i in range(count):
        keys.whole[i] = min(<int32_t>rank_of(entries[i]), <int32_t>MAX_FEW_RANK) << INDEX_BITS | <int32_t>i
    while first < count:
        own = vload(&keys.bits[first])
        n_less = vsplat(<float>0)
        for i in range(count):
            n_less = vcount_less(n_less, vsplat(keys.bits[i]), own)
        vstore(&places.bits[first], n_less)
        first += FLOAT_LANES
    for i in range(count):
        ordered[places.whole[i]] = entries[i]


cdef Cut cut_ranks(const uint32_t* ranks, Py_ssize_t count, uint32_t lowest_right, bint missing_goes_left,
                   int32_t* goes_left) noexcept nogil:
    """Mark the rows that go left at a threshold, and find the nearest on each side of it."""
    cdef uint64_t nearest_above = UINT64_MAX, nearest_below = 0, distance
    cdef int32_t n_left = 0, has_missing = False, is_missing, is_left
    cdef Py_ssize_t i
    for i in range(count):
        is_missing = ranks[i] == MISSING
        is_left = (ranks[i] < lowest_right) | (is_missing & missing_goes_left)
        goes_left[i], n_left, has_missing = is_left, n_left + is_left, has_missing | is_missing
    for i in range(count):
        distance = <uint64_t>(ranks[i] - lowest_right) << 32 | <uint64_t>i  # ranks below wrap around to the top
        nearest_above, nearest_below = min(nearest_above, distance), max(nearest_below, distance)
    cdef Py_ssize_t above = <uint32_t>nearest_above
    return Cut(n_left, <uint32_t>nearest_below, -1 if ranks[above] == MISSING else above, has_missing)


cdef Py_ssize_t select_side(const double* values, Py_ssize_t count, double threshold, bint is_above, Py_ssize_t start,
                            uint64_t* positions) noexcept nogil:
    """List the positions of the values above a threshold, or of those that are at most it. Return their number."""
    cdef vd limit = vsplat(threshold), vector
    cdef Py_ssize_t n_selected = 0, first = 0, i
    cdef uint64_t are_at_most, are_present, selected
    while first + 64 <= count:
        are_at_most = are_present = 0
        for i in range(64 // DOUBLE_LANES):
            vector = vload(values + first + i * DOUBLE_LANES)
            are_at_most |= <uint64_t>vat_most(vector, limit) << i * DOUBLE_LANES
            if is_above:
                are_present |= <uint64_t>vat_most(vector, vector) << i * DOUBLE_LANES
        selected = are_present ^ are_at_most
        while selected:
            positions[n_selected] = start + first + lowest_bit(selected)
            n_selected, selected = n_selected + 1, selected & (selected - 1)
        first += 64
    for i in range(first, count):
        positions[n_selected] = start + i
        n_selected += values[i] > threshold if is_above else values[i] <= threshold
    return n_selected


cdef bint cut_values(const double* values, Py_ssize_t count, double threshold, bint missing_goes_left,
                     int32_t* goes_left) noexcept nogil:
    """Mark the rows that go left at a threshold. Return whether any value is missing."""
    cdef int32_t has_missing = False, is_missing
    cdef Py_ssize_t i
    for i in range(count):
        is_missing = values[i] != values[i]
        goes_left[i] = (values[i] <= threshold) | (is_missing & missing_goes_left)
        has_missing |= is_missing
    return has_missing


cdef void partition(word* values, Py_ssize_t count, const int32_t* goes_left, word* buffer) noexcept nogil:
    """Partition values stably. To avoid a branch, each is written to both sides, and only one side advances."""
    cdef vf one = vsplat(<float>1)
    cdef Py_ssize_t first = 0, n_left = 0, i
    cdef unsigned are_left
    cdef word value
    while first + 16 <= count:
        are_left = 0
        for i in range(16 // FLOAT_LANES):
            are_left |= vat_most(one, vfrom_whole(vload(<const float*>goes_left + first + i * FLOAT_LANES))) << (
                i * FLOAT_LANES)
        compress_sixteen(buffer + first - n_left, values + first, are_left ^ 0xffff)
        compress_sixteen(values + n_left, values + first, are_left)
        first, n_left = first + 16, n_left + count_bits(are_left)
    for i in range(first, count):
        value = values[i]
        values[n_left], buffer[i - n_left] = value, value
        n_left += goes_left[i]
    memcpy(values + n_left, buffer, (count - n_left) * sizeof(word))


cdef int64_t sum_class(const int32_t* slots, const uint8_t* counts, Py_ssize_t count, int32_t slot) noexcept nogil:
    """Return the total count of the rows of one class."""
    cdef int32_t total = 0
    cdef Py_ssize_t i
    for i in range(count):
        total += counts[i] & -<int32_t>(slots[i] == slot)
    return total


cdef void sum_left_classes(const int32_t* goes_left, const int32_t* slots, const uint8_t* counts, Py_ssize_t count,
                           Py_ssize_t n_slots, int64_t* bin) noexcept nogil:
    """Write the bin of the rows that go left. A scan needs only their total number, so the first tally holds it."""
    cdef int32_t n_left = 0, weight = 0, total, slot
    cdef Py_ssize_t i
    for i in range(count):
        n_left, weight = n_left + goes_left[i], weight + (counts[i] & -goes_left[i])
    bin[0] = (<int64_t>n_left << 32) + weight
    for slot in range(1, n_slots):
        total = 0
        for i in range(count):
            total += counts[i] & -(goes_left[i] & (slots[i] == slot))
        bin[0], bin[slot] = bin[0] - total, total


cdef void sum_left_targets(const int32_t* goes_left, const int64_t* weighted_y, const uint8_t* counts, Py_ssize_t count,
                           int64_t* bin) noexcept nogil:
    """Write the bin of the rows that go left, for plain squared error."""
    cdef int32_t n_left = 0, weight = 0
    cdef int64_t total = 0
    cdef Py_ssize_t i
    for i in range(count):
        n_left, weight = n_left + goes_left[i], weight + (counts[i] & -goes_left[i])
        total += weighted_y[i] & -<int64_t>goes_left[i]
    bin[0], bin[1] = total, (<int64_t>n_left << 32) + weight
