"""Sorting one query's neighbours in linear time: by row, or by distance and then by row."""

from libc.stdint cimport UINT64_MAX, uint64_t
from libc.string cimport memcpy, memset

from ..common.simd cimport count_bits, lowest_bit

cdef enum:
    MAX_INSERTION_SORT = 24
    MAX_DIGIT_BITS = 11
    MAX_BITMAP_SPARSITY = 16  # rows for each neighbour; at this, the bitmap and its ranks take half of the buffer


cdef struct Digit:  # a key's digit is ((key - least) >> shift) & mask
    uint64_t least
    int shift
    uint64_t mask


cdef int poll(object checkpoint) except -1 nogil:
    """Call a Python function, if there is one, which raises if the search has been interrupted."""
    if checkpoint is not None:
        with gil:
            checkpoint()
    return 0


cdef void copy_neighbours(Neighbours source, Py_ssize_t count, Neighbours target) noexcept nogil:
    if count:
        memcpy(target.rows, source.rows, count * sizeof(int64_t))
        if source.distances != NULL:
            memcpy(target.distances, source.distances, count * sizeof(double))


cdef inline uint64_t key_at(Neighbours items, Py_ssize_t i, bint by_distance) noexcept nogil:
    """Return an integer that sorts as the row or the distance does. A user's metric may be negative."""
    cdef double distance
    cdef uint64_t bits
    if not by_distance:
        return items.rows[i]
    distance = items.distances[i] + 0.0  # turns -0 into 0
    memcpy(&bits, &distance, sizeof(double))
    return ~bits if bits >> 63 else bits | (1ULL << 63)


cdef inline uint64_t digit_at(Neighbours items, Py_ssize_t i, bint by_distance, Digit digit) noexcept nogil:
    return ((key_at(items, i, by_distance) - digit.least) >> digit.shift) & digit.mask


cdef void insertion_sort(Neighbours items, Py_ssize_t count, bint by_distance) noexcept nogil:
    cdef Py_ssize_t i, at
    cdef double distance = 0
    cdef int64_t row
    for i in range(1, count):
        row, at = items.rows[i], i
        if items.distances != NULL:
            distance = items.distances[i]
        while at and (precedes(distance, row, items.distances[at - 1], items.rows[at - 1]) if by_distance
                      else row < items.rows[at - 1]):
            items.rows[at] = items.rows[at - 1]
            if items.distances != NULL:
                items.distances[at] = items.distances[at - 1]
            at -= 1
        items.rows[at] = row
        if items.distances != NULL:
            items.distances[at] = distance


cdef int bitmap_sort(Neighbours items, Py_ssize_t count, uint64_t least, Py_ssize_t n_words, Neighbours buffer,
                     object checkpoint) except -1 nogil:
    """Sort distinct rows that fill much of their range, by setting a bit for each and reading the bits in order."""
    cdef uint64_t* words = <uint64_t*>buffer.rows
    cdef int64_t* ranks = buffer.rows + n_words  # of each word's first row
    cdef uint64_t at, bits
    cdef Py_ssize_t i, rank = 0
    memset(words, 0, n_words * sizeof(uint64_t))
    for i in range(count):
        at = items.rows[i] - least
        words[at >> 6] |= 1ULL << (at & 63)
    if items.distances != NULL:
        for i in range(n_words):
            ranks[i] = rank
            rank += count_bits(words[i])
        for i in range(count):
            at = items.rows[i] - least
            bits = words[at >> 6] & ((1ULL << (at & 63)) - 1)
            buffer.distances[ranks[at >> 6] + count_bits(bits)] = items.distances[i]
            if (i + 1) % POLL_NEIGHBOURS == 0:
                poll(checkpoint)
        memcpy(items.distances, buffer.distances, count * sizeof(double))
    rank = 0
    for i in range(n_words):
        bits = words[i]
        while bits:
            items.rows[rank] = least + 64 * i + lowest_bit(bits)
            bits &= bits - 1
            rank += 1
    return 0


cdef void place_consecutive(Neighbours items, Py_ssize_t count, uint64_t least, Neighbours buffer) noexcept nogil:
    """Sort distinct rows that fill their whole range, so that each row's number gives its place."""
    cdef Py_ssize_t i
    if items.distances != NULL:
        for i in range(count):
            buffer.distances[items.rows[i] - least] = items.distances[i]
        memcpy(items.distances, buffer.distances, count * sizeof(double))
    for i in range(count):
        items.rows[i] = least + i


cdef inline int radix_pass(Neighbours source, Py_ssize_t count, bint by_distance, Digit digit, Neighbours target,
                           object checkpoint) except -1 nogil:
    """Copy the neighbours in order of one digit, keeping the order of those that share it."""
    cdef Py_ssize_t starts[1 << MAX_DIGIT_BITS]
    cdef Py_ssize_t i, slot, first = 0
    cdef uint64_t value
    memset(starts, 0, (digit.mask + 1) * sizeof(Py_ssize_t))
    for i in range(count):
        starts[digit_at(source, i, by_distance, digit)] += 1
    for value in range(digit.mask + 1):
        starts[value], first = first, first + starts[value]
    first = 0
    while first < count:
        if first:
            poll(checkpoint)
        for i in range(first, min(first + POLL_NEIGHBOURS, count)):
            value = digit_at(source, i, by_distance, digit)
            slot = starts[value]
            starts[value] = slot + 1
            target.rows[slot] = source.rows[i]
            if source.distances != NULL:
                target.distances[slot] = source.distances[i]
        first += POLL_NEIGHBOURS
    return 0


cdef int radix_passes(Neighbours items, Py_ssize_t count, bint by_distance, Digit low, int bits, Neighbours buffer,
                      object checkpoint) except -1 nogil:
    """Sort by the digit `low` and the one above it. Each branch is compiled for its own kind of key."""
    cdef Digit high = Digit(low.least, low.shift + bits, low.mask)
    if by_distance:
        radix_pass(items, count, True, low, buffer, checkpoint)
        radix_pass(buffer, count, True, high, items, checkpoint)
    else:
        radix_pass(items, count, False, low, buffer, checkpoint)
        radix_pass(buffer, count, False, high, items, checkpoint)
    return 0


cdef int sort_neighbours(Neighbours items, Py_ssize_t count, bint by_distance, Neighbours buffer,
                         object checkpoint) except -1 nogil:
    """Sort neighbours in place. Their rows must be distinct, and `buffer` must have room for them all.

    Two radix passes order the leading bits of the keys' range. Runs that share those bits are then sorted likewise.
    """
    cdef uint64_t key, least = UINT64_MAX, most = 0
    cdef Py_ssize_t i, first = 0
    cdef int bits = 1, shift = 0
    cdef bint is_sorted = True
    if count <= MAX_INSERTION_SORT:
        insertion_sort(items, count, by_distance)
        return 0
    for i in range(count):
        key = key_at(items, i, by_distance)
        is_sorted &= key >= most
        least, most = min(least, key), max(most, key)
    if not by_distance:
        if is_sorted:
            return 0
        if most - least + 1 == <uint64_t>count:
            place_consecutive(items, count, least, buffer)
            return 0
        if most - least < <uint64_t>count * MAX_BITMAP_SPARSITY:
            return bitmap_sort(items, count, least, (most - least) // 64 + 1, buffer, checkpoint)
    elif least == most:
        return sort_neighbours(items, count, False, buffer, checkpoint)

    while bits < MAX_DIGIT_BITS and count >> bits and (most - least) >> 2 * bits:
        bits += 1
    while (most - least) >> shift >> 2 * bits:
        shift += 1
    radix_passes(items, count, by_distance, Digit(least, shift, (1 << bits) - 1), bits, buffer, checkpoint)
    if shift == 0 and not by_distance:
        return 0
    cdef Digit leading = Digit(least, shift, UINT64_MAX)
    for i in range(1, count + 1):
        if i == count or digit_at(items, i, by_distance, leading) != digit_at(items, i - 1, by_distance, leading):
            if i - first > 1:
                sort_neighbours(starting_at(items, first), i - first, by_distance, buffer, checkpoint)
            if i // POLL_NEIGHBOURS > first // POLL_NEIGHBOURS:
                poll(checkpoint)
            first = i
    return 0
