# build: simd
"""Builds the histograms that histogram.pxd describes."""

from libc.math cimport INFINITY, copysign, fabs
from libc.stdint cimport uint64_t
from libc.string cimport memcpy, memset

from ..common.simd cimport DOUBLE_LANES, add_pair, prefetch, vabs, vd, vif_less, vload, vmax, vmin, vsplat, vstore
from .binning cimport MAX_SLAB_WIDTH

cdef enum:
    N_TOTALS = 8  # running sums; a multiple of every DOUBLE_LANES, so that each width rounds alike
    GROUP = 8  # columns whose codes are one word, and whose bins about fill the L1 cache
    MAX_GROUPS = MAX_SLAB_WIDTH >> 3
    CHUNK_ROWS = 1024
    WORDS_PITCH = CHUNK_ROWS + 8  # so that the groups' words fall on different sets of the cache
    UNROLLED_ROWS = 4


cdef Magnitudes measure(Derivatives rows) noexcept nogil:
    """Return the sizes of some rows' derivatives, from which the units of the fixed point are chosen."""
    cdef double lanes[4][N_TOTALS]
    cdef Magnitudes found = Magnitudes(0, 0, 0, INFINITY)
    cdef Py_ssize_t step, part, lane, i
    cdef vd weights = vsplat(1.0), infinity = vsplat(<double>INFINITY), hessians
    cdef double weight, hessian
    memset(lanes, 0, sizeof(lanes))
    for lane in range(N_TOTALS):
        lanes[3][lane] = INFINITY
    for step in range(rows.count // N_TOTALS):
        for part in range(N_TOTALS // DOUBLE_LANES):
            lane = part * DOUBLE_LANES
            i = step * N_TOTALS + lane
            if rows.repeats != NULL:
                weights = vload(rows.repeats + i)
            hessians = weights * vload(rows.hessians + i)
            vstore(lanes[0] + lane, vload(lanes[0] + lane) + weights * vabs(vload(rows.gradients + i)))
            vstore(lanes[1] + lane, vload(lanes[1] + lane) + hessians)
            vstore(lanes[2] + lane, vmax(vload(lanes[2] + lane), hessians))
            vstore(lanes[3] + lane, vmin(vload(lanes[3] + lane), vif_less(vsplat(0.0), hessians, hessians, infinity)))
    for lane in range(N_TOTALS):
        found = joined(found, Magnitudes(lanes[0][lane], lanes[1][lane], lanes[2][lane], lanes[3][lane]))
    for i in range(rows.count - rows.count % N_TOTALS, rows.count):
        weight = 1.0 if rows.repeats == NULL else rows.repeats[i]
        hessian = weight * rows.hessians[i]
        found = joined(found, Magnitudes(weight * fabs(rows.gradients[i]), hessian, hessian,
                                         hessian if hessian > 0 else INFINITY))
    return found


cdef inline int64_t rounded(double x) noexcept nogil:
    return <int64_t>(x + copysign(0.5, x))


cdef Sums to_fixed_point(Derivatives rows, double gradient_scale, double hessian_scale, bint with_counts,
                         Pair* pairs) noexcept nogil:
    """Round the scaled derivatives to the nearest integers, and return their sums.

    Whole weights multiply the integers, so that the sums are those of repeated rows, and splits tie as theirs do.
    """
    cdef int64_t gradient, hessian, total_gradient = 0, total_hessian = 0, repeats
    cdef uint64_t one = with_counts, shift = one * COUNT_BITS
    cdef double is_present
    cdef Py_ssize_t i
    for i in range(rows.count):
        if rows.repeats == NULL:
            gradient, hessian = rounded(rows.gradients[i] * gradient_scale), rounded(rows.hessians[i] * hessian_scale)
        else:
            repeats = <int64_t>rows.repeats[i]
            is_present = <double>min(repeats, 1)  # the scales do not bound a row of weight 0
            gradient = repeats * rounded(is_present * rows.gradients[i] * gradient_scale)
            hessian = repeats * rounded(is_present * rows.hessians[i] * hessian_scale)
        pairs[i].gradient, pairs[i].hessian_and_count = gradient, <uint64_t>hessian << shift | one
        total_gradient += gradient
        total_hessian += hessian
    return Sums(total_gradient, total_hessian, rows.count)


cdef struct Upcoming:  # the rows of the next chunk that have not been prefetched
    const uint32_t* rows
    const uint32_t* end
    Py_ssize_t rows_per_step
    const Pair* pairs
    Slab slab


cdef inline void add_group(const uint64_t* words, const Pair* terms, Py_ssize_t n_steps, Py_ssize_t width, Pair* bins,
                           Upcoming* upcoming) noexcept nogil:
    """Add a gathered chunk to the bins of one group of columns, and meanwhile prefetch a share of the next chunk."""
    cdef Upcoming ahead = upcoming[0]
    cdef Py_ssize_t step, i, column, row
    cdef uint64_t word, offset
    cdef Pair term
    for step in range(n_steps):
        for _ in range(min(ahead.rows_per_step, ahead.end - ahead.rows)):
            row = ahead.rows[0]
            ahead.rows += 1
            prefetch(ahead.pairs + row)
            prefetch(ahead.slab.codes + row * ahead.slab.stride)
            prefetch(ahead.slab.codes + (row + 1) * ahead.slab.stride - 1)
        for i in range(UNROLLED_ROWS):
            word, term = words[step * UNROLLED_ROWS + i], terms[step * UNROLLED_ROWS + i]
            for column in range(width):  # one shift and one mask give 16 times the code
                offset = (word >> (8 * column - 4) if column else word << 4) & 0xff0
                add_pair(<char*>(bins + column * PITCH) + offset, &term)
    upcoming.rows = ahead.rows


cdef void add_any_group(const uint64_t* words, const Pair* terms, Py_ssize_t n_steps, Py_ssize_t width, Pair* bins,
                        Upcoming* upcoming) noexcept nogil:
    """Call `add_group` with a constant width, which the compiler unrolls."""
    if width == 8:
        add_group(words, terms, n_steps, 8, bins, upcoming)
    elif width == 7:
        add_group(words, terms, n_steps, 7, bins, upcoming)
    elif width == 6:
        add_group(words, terms, n_steps, 6, bins, upcoming)
    elif width == 5:
        add_group(words, terms, n_steps, 5, bins, upcoming)
    elif width == 4:
        add_group(words, terms, n_steps, 4, bins, upcoming)
    elif width == 3:
        add_group(words, terms, n_steps, 3, bins, upcoming)
    elif width == 2:
        add_group(words, terms, n_steps, 2, bins, upcoming)
    else:
        add_group(words, terms, n_steps, 1, bins, upcoming)


cdef inline void gather(Slab slab, const Py_ssize_t* starts, Py_ssize_t n_groups, const uint32_t* rows,
                        Py_ssize_t count, const Pair* pairs, uint64_t* words, Pair* terms) noexcept nogil:
    """Copy a chunk's terms, and a word of codes for each group. Rows of zeros pad it to whole steps."""
    cdef Py_ssize_t i, group, row
    for i in range(count):
        row = rows[i]
        terms[i] = pairs[row]
        for group in range(n_groups):
            memcpy(words + group * WORDS_PITCH + i, slab.codes + row * slab.stride + starts[group], 8)
    for i in range(count, count + (-count & (UNROLLED_ROWS - 1))):
        terms[i] = Pair(0, 0)
        for group in range(n_groups):
            words[group * WORDS_PITCH + i] = 0


cdef void accumulate(Slab slab, const Column* columns, const uint8_t* is_wanted, const uint32_t* rows, Py_ssize_t count,
                     const Pair* pairs, Pair* partial) noexcept nogil:
    """Fill a partial histogram of a slab's wanted columns.

    Rows are gathered a chunk at a time, and then added to one group of columns after another, whose bins stay in L1.
    """
    cdef uint64_t words[MAX_GROUPS * WORDS_PITCH]
    cdef Pair terms[CHUNK_ROWS]
    cdef Py_ssize_t starts[MAX_GROUPS]
    cdef Py_ssize_t widths[MAX_GROUPS]
    cdef Py_ssize_t n_groups = (slab.width + GROUP - 1) // GROUP, width = (slab.width + n_groups - 1) // n_groups
    cdef Py_ssize_t column, group, size
    cdef const uint32_t* end = rows + count
    n_groups = 0
    for column in range(slab.width):
        memset(partial + column * PITCH, 0, columns[slab.first_feature + column].n_codes * sizeof(Pair))
        if is_wanted[slab.first_feature + column]:
            if n_groups == 0 or column - starts[n_groups - 1] >= width:
                starts[n_groups] = column
                n_groups += 1
            widths[n_groups - 1] = column + 1 - starts[n_groups - 1]
    if n_groups == 0:
        return
    cdef Upcoming upcoming = Upcoming(NULL, NULL, (UNROLLED_ROWS + n_groups - 1) // n_groups, pairs, slab)
    while rows < end:
        size = min(CHUNK_ROWS, end - rows)
        if n_groups == 1:
            gather(slab, starts, 1, rows, size, pairs, words, terms)
        elif n_groups == 2:
            gather(slab, starts, 2, rows, size, pairs, words, terms)
        elif n_groups == 3:
            gather(slab, starts, 3, rows, size, pairs, words, terms)
        else:
            gather(slab, starts, 4, rows, size, pairs, words, terms)
        rows += size
        upcoming.rows, upcoming.end = rows, rows + min(CHUNK_ROWS, end - rows)
        for group in range(n_groups):
            add_any_group(words + group * WORDS_PITCH, terms, (size + UNROLLED_ROWS - 1) // UNROLLED_ROWS,
                          widths[group], partial + starts[group] * PITCH, &upcoming)


cdef void count_rows(Slab slab, const uint32_t* rows, Py_ssize_t count, uint16_t* counts) noexcept nogil:
    """Count the rows in each bin of a slab, in the layout of a partial histogram."""
    cdef Py_ssize_t i, column
    cdef const uint8_t* codes
    memset(counts, 0, slab.width * PITCH * sizeof(uint16_t))
    for i in range(count):
        codes = slab.codes + rows[i] * slab.stride
        for column in range(slab.width):
            counts[column * PITCH + codes[column]] += 1


cdef inline Sums unpacked(Pair pair) noexcept nogil:
    cdef uint64_t both = pair.hessian_and_count
    return Sums(pair.gradient, both >> COUNT_BITS, both & MAX_PARTIAL_ROWS)


cdef void merge(const Pair* partials, const uint16_t* counts, Py_ssize_t n_partials, Py_ssize_t stride,
                Py_ssize_t n_codes, Histogram out) noexcept nogil:
    """Write one column's cumulative histogram, from partial ones that are `stride` apart.

    `counts` is NULL if the pairs hold them.
    """
    cdef Sums total = Sums(0, 0, 0)
    cdef Py_ssize_t code, index
    cdef Pair running[N_CODES]
    cdef Pair pair = Pair(0, 0)
    if counts != NULL:
        for code in range(n_codes):
            for index in range(n_partials):
                pair = partials[index * stride + code]
                total = plus(total, Sums(pair.gradient, pair.hessian_and_count, counts[index * stride + code]))
            set_sums(out, code, total)
        return
    if n_partials == 1:  # even the running sums fit in pairs, which are then unpacked by vectors
        for code in range(n_codes):
            add_pair(&pair, partials + code)
            running[code] = pair
        for code in range(n_codes):
            set_sums(out, code, unpacked(running[code]))
        return
    for code in range(n_codes):
        set_sums(out, code, unpacked(partials[code]))
    for index in range(1, n_partials):
        for code in range(n_codes):
            set_sums(out, code, plus(sums_at(out, code), unpacked(partials[index * stride + code])))
    for code in range(n_codes):
        total = plus(total, sums_at(out, code))
        set_sums(out, code, total)


cdef void subtract(Histogram total, Histogram part, Py_ssize_t n_codes) noexcept nogil:
    """Turn one column of a node's histogram into that of the sibling of `part`."""
    cdef Py_ssize_t code
    for code in range(n_codes):
        total.gradients[code] -= part.gradients[code]
    for code in range(n_codes):
        total.hessians[code] -= part.hessians[code]
    for code in range(n_codes):
        total.counts[code] -= part.counts[code]
