"""A *tile* is a copy of up to 64 training rows, with those of their columns that have been drawn.

A set of its rows is a word with a bit for each. They keep the order of their positions, and so a sum over a set rounds
as the general grower's does. A tile is padded to a multiple of 16 rows with copies of its first, which are in no set.
"""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t

from ..common.simd cimport (
    DOUBLE_LANES, FLOAT_LANES, count_bits, lowest_bit, vat_most, vat_most_whole, vd, vf, vload, vsplat,
)
from ..tree.columns cimport MISSING, Columns
from ..tree.gathered cimport read_ranks, read_values

cdef enum:
    MAX_ROWS = 64
    WIDTH_STEP = 16
    MAX_CLASSES = 16
    CACHED_COLUMNS = 256


cdef union Rank:  # vectors load and store whole numbers as floats
    int32_t whole
    float bits


cdef struct TileRows:
    const int32_t* indices  # in X
    const uint8_t* counts
    const int32_t* slots  # NULL for a numeric target
    const int64_t* weighted_y


cdef struct Tile:
    Py_ssize_t width  # the rows, with the padding
    int32_t indices[MAX_ROWS]
    uint8_t counts[MAX_ROWS]
    int32_t slots[MAX_ROWS]
    int64_t weighted_y[MAX_ROWS]
    double y[MAX_ROWS]
    Py_ssize_t n_count_bits, n_classes
    uint64_t count_bits[8]  # the rows whose count has each bit set
    uint64_t classes[MAX_CLASSES]  # the rows of each class that is present

    # A direct-mapped cache of columns. A tag is the feature plus `first_tag`, which rises to empty the cache.
    int64_t first_tag
    int64_t tags[CACHED_COLUMNS]
    uint64_t missing[CACHED_COLUMNS]
    double* cells  # `width` ranks or values for each


cdef inline void fill_tile(Tile* tile, TileRows source, uint64_t rows, const double* y,
                           uint64_t* rows_by_slot) noexcept nogil:
    """Copy a set of rows into a tile. `y` is indexed by row of X. `rows_by_slot` is all zeros between calls."""
    cdef Py_ssize_t count = count_bits(rows), i, row, bit
    cdef uint64_t any_count = 0, members
    for i in range(count):
        row, rows = lowest_bit(rows), rows & (rows - 1)
        tile.indices[i], tile.counts[i] = source.indices[row], source.counts[row]
        any_count |= source.counts[row]
        if source.slots == NULL:
            tile.weighted_y[i], tile.y[i] = source.weighted_y[row], y[source.indices[row]]
        else:
            tile.slots[i] = source.slots[row]
            rows_by_slot[source.slots[row]] |= <uint64_t>1 << i
    tile.width, tile.first_tag = (count + WIDTH_STEP - 1) // WIDTH_STEP * WIDTH_STEP, tile.first_tag + (1LL << 31)
    for i in range(count, tile.width):
        tile.indices[i] = tile.indices[0]
    tile.n_count_bits = 1 if any_count == 1 else 3 if any_count < 8 else 8
    for bit in range(tile.n_count_bits):
        members = 0
        for i in range(tile.width // 8):  # the product moves the lowest bit of each byte into the top byte
            members |= ((eight_counts(tile, i) >> bit & 0x0101010101010101ULL) * 0x0102040810204080ULL >> 56) << 8 * i
        tile.count_bits[bit] = members
    tile.n_classes, rows = 0, 0 if source.slots == NULL else first_rows(count)
    while rows:
        i = tile.slots[lowest_bit(rows)]
        tile.classes[tile.n_classes], rows = rows_by_slot[i], rows ^ rows_by_slot[i]
        tile.n_classes, rows_by_slot[i] = tile.n_classes + 1, 0


cdef inline uint64_t eight_counts(const Tile* tile, Py_ssize_t eight) noexcept nogil:
    cdef uint64_t word = 0
    cdef Py_ssize_t i
    for i in range(8):
        word |= <uint64_t>tile.counts[8 * eight + i] << 8 * i
    return word


cdef inline uint64_t first_rows(Py_ssize_t count) noexcept nogil:
    return ~<uint64_t>0 >> (MAX_ROWS - count)


cdef inline Py_ssize_t n_vectors_of(size_t width, size_t n_lanes) noexcept nogil:
    return width // n_lanes  # unsigned, so that it is one shift


cdef inline int64_t weight_of(const Tile* tile, uint64_t rows) noexcept nogil:
    cdef int64_t weight = count_bits(rows & tile.count_bits[0])
    cdef Py_ssize_t bit
    if tile.n_count_bits > 1:
        weight += 2 * count_bits(rows & tile.count_bits[1]) + 4 * count_bits(rows & tile.count_bits[2])
        for bit in range(3, tile.n_count_bits):
            weight += count_bits(rows & tile.count_bits[bit]) << bit
    return weight


cdef inline uint64_t ranks_at_most(const Rank* ranks, Py_ssize_t width, int32_t highest) noexcept nogil:
    cdef Rank limit
    cdef uint64_t rows = 0
    cdef Py_ssize_t i
    limit.whole = highest
    cdef vf limits = vsplat(limit.bits), vector
    for i in range(n_vectors_of(width, FLOAT_LANES)):
        vector = vload(&ranks[i * FLOAT_LANES].bits)
        rows |= <uint64_t>vat_most_whole(vector, limits) << i * FLOAT_LANES
    return rows


cdef inline uint64_t values_at_most(const double* values, Py_ssize_t width, double highest) noexcept nogil:
    cdef vd limits = vsplat(highest), vector
    cdef uint64_t rows = 0
    cdef Py_ssize_t i
    for i in range(n_vectors_of(width, DOUBLE_LANES)):
        vector = vload(values + i * DOUBLE_LANES)
        rows |= <uint64_t>vat_most(vector, limits) << i * DOUBLE_LANES
    return rows


cdef inline const Rank* ranks_of(Tile* tile, Columns columns, size_t feature) noexcept nogil:
    """Return a ranked column, which is valid until another is asked for."""
    cdef size_t line = feature % CACHED_COLUMNS
    cdef Rank* ranks = <Rank*>tile.cells + line * tile.width
    if tile.tags[line] != tile.first_tag + <int64_t>feature:
        read_ranks(columns, feature, tile.indices, tile.width, <uint32_t*>ranks)
        tile.tags[line] = tile.first_tag + feature
        tile.missing[line] = ~ranks_at_most(ranks, tile.width, MISSING - 1) if columns.has_missing[feature] else 0
    return ranks


cdef inline uint64_t missing_ranks(const Tile* tile, size_t feature) noexcept nogil:
    """Return the rows that are missing in the column that `ranks_of` last gave."""
    return tile.missing[feature % CACHED_COLUMNS]


cdef inline const double* values_of(Tile* tile, Columns columns, size_t feature) noexcept nogil:
    """Return an unranked column, which is valid until another is asked for."""
    cdef size_t line = feature % CACHED_COLUMNS
    cdef double* values = tile.cells + line * tile.width
    if tile.tags[line] != tile.first_tag + <int64_t>feature:
        read_values(columns, feature, tile.indices, tile.width, values)
        tile.tags[line] = tile.first_tag + feature
    return values
