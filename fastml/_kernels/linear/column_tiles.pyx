# build: simd
"""Sparse rows, rearranged for a fit that multiplies them many times.

A CSR row is a short loop, and reads coefficients from all over the cache. So the rows are cut into tiles, whose scores
stay in the L1 cache, and a tile stores its columns in order. Each common column is one run:

    column    rows                      values
    ONES      16-bit row numbers        none, since all are 1
    VALUES    likewise                  float64
    BITS      a bit for each row        none, since all are 1
    DENSE     none                      float64 for each row

One-hot columns thus take a sixth of their CSR size or less, and common columns are multiplied as whole vectors. The
entries of a tile's rare columns share one list, of their rows, columns and values.
"""

cimport cython
from libc.stdint cimport INT32_MAX, int32_t, uint8_t, uint16_t
from libc.string cimport memcpy, memset

from ..common.scratch cimport Scratch
from ..common.simd cimport DOUBLE_LANES, vadd_where, vd, vload, vmuladd, vsplat, vstore, vsum
from ..common.source cimport Source, feature_at, row_start, view_source
from ..common.sparse cimport value_at
from .products cimport Products
from .scores cimport STRIP

cdef enum:
    TILE = 4096  # rows
    PITCH = TILE + 8  # of a class's scores; the row numbered TILE pads the runs
    MIN_RUN = 12  # entries; a shorter loop would cost more to leave than to run
    GROUP = 4  # row numbers that one turn of a loop takes
    STRIP_VECTORS = STRIP // DOUBLE_LANES
    DENSE_ONE_IN = 4  # of a tile's rows must store a column, for it to be DENSE
    BITS_ONE_IN = DOUBLE_LANES * DOUBLE_LANES // 6 + 1  # likewise; narrow vectors have no masked addition

cdef enum:
    ONES
    VALUES
    BITS
    DENSE

TILE_ROWS = TILE


cdef struct Run:
    Py_ssize_t feature
    Py_ssize_t kind
    Py_ssize_t count  # of row numbers, with their padding
    char* rows
    double* values


cdef struct Entries:
    uint16_t* rows
    int32_t* features
    double* values


cdef struct Tile:
    Run* runs
    Py_ssize_t n_runs
    Py_ssize_t n_strips
    Entries rare
    Py_ssize_t n_rare


cdef struct ColumnCount:  # of one column in one tile
    int32_t count
    int32_t has_others  # than 1


cdef Entries take_entries(Scratch scratch, Py_ssize_t count) except *:
    cdef uint16_t* rows = <uint16_t*>scratch.take(count * sizeof(uint16_t))
    cdef int32_t* features = <int32_t*>scratch.take(count * sizeof(int32_t))
    return Entries(rows, features, <double*>scratch.take(count * sizeof(double)))


cdef void count_entries(Source X, Py_ssize_t start, Py_ssize_t stop, Tile* tile, ColumnCount* columns) noexcept nogil:
    """Count each column's entries in the tile's rows, and so its strips, runs and rare entries."""
    cdef Py_ssize_t at, n_runs = 0, n_rare = 0
    cdef ColumnCount* column
    memset(columns, 0, X.n_features * sizeof(ColumnCount))
    for at in range(row_start(&X, start), row_start(&X, stop)):
        column = columns + feature_at(&X, at)
        column.count += 1
        column.has_others |= value_at(&X.sparse, at) != 1
    for at in range(X.n_features):
        n_runs += columns[at].count >= MIN_RUN
        n_rare += columns[at].count * (columns[at].count < MIN_RUN)
    tile.n_strips, tile.n_runs, tile.n_rare = (stop - start + STRIP - 1) // STRIP, n_runs, n_rare


cdef inline Py_ssize_t row_bytes(const Run* run, Py_ssize_t n_rows) noexcept nogil:
    """Return the size of a run's rows, which keeps its values aligned."""
    return (n_rows + 63) // 64 * 8 if run.kind == BITS else 0 if run.kind == DENSE else 2 * run.count


cdef inline Py_ssize_t value_bytes(const Run* run, Py_ssize_t n_rows) noexcept nogil:
    return 8 * n_rows if run.kind == DENSE else 8 * run.count if run.kind == VALUES else 0


cdef Py_ssize_t plan_runs(Tile* tile, ColumnCount* columns, Py_ssize_t n_features) noexcept nogil:
    """Choose each run's kind, and return the bytes that the runs take.

    Each count becomes the place of its column's first entry, in an order that has the rare entries before the runs'.
    """
    cdef Py_ssize_t n_rows = tile.n_strips * STRIP, feature, count, size = 0, next_rare = 0, next_common = tile.n_rare
    cdef Run* run = tile.runs
    for feature in range(n_features):
        count = columns[feature].count
        if count < MIN_RUN:
            columns[feature].count, next_rare = next_rare, next_rare + count
            continue
        columns[feature].count, next_common = next_common, next_common + count
        run.feature, run.count = feature, (count + GROUP - 1) // GROUP * GROUP
        if columns[feature].has_others:
            run.kind = DENSE if count * DENSE_ONE_IN >= n_rows else VALUES
        else:
            run.kind = BITS if count * BITS_ONE_IN >= n_rows else ONES
        size += row_bytes(run, n_rows) + value_bytes(run, n_rows)
        run += 1
    return size


cdef void sort_entries(Source X, Py_ssize_t start, Py_ssize_t stop, ColumnCount* columns, Entries out) noexcept nogil:
    """Write the rows' entries at their columns' places, and advance those."""
    cdef Py_ssize_t row, at, feature, place
    for row in range(start, stop):
        for at in range(row_start(&X, row), row_start(&X, row + 1)):
            feature = feature_at(&X, at)
            place = columns[feature].count
            columns[feature].count = place + 1
            out.rows[place], out.values[place] = row - start, value_at(&X.sparse, at)


cdef void fill_tile(Tile* tile, Entries entries, const ColumnCount* columns, Py_ssize_t n_features,
                    char* memory) noexcept nogil:
    """Copy the sorted entries to the rare list, and to the runs in `memory`, which is zeros."""
    cdef Py_ssize_t n_rows = tile.n_strips * STRIP, first = 0, i, at, stop
    cdef const uint16_t* rows = entries.rows
    cdef Run* run
    memcpy(tile.rare.rows, rows, tile.n_rare * sizeof(uint16_t))
    memcpy(tile.rare.values, entries.values, tile.n_rare * sizeof(double))
    for i in range(n_features):
        if columns[i].count <= tile.n_rare:  # each writes more than it has, which takes no branch on its count
            for at in range(MIN_RUN):
                tile.rare.features[first + at] = i
            first = columns[i].count
    for i in range(tile.n_runs):
        run = tile.runs + i
        run.rows, run.values = memory, <double*>(memory + row_bytes(run, n_rows))
        memory += row_bytes(run, n_rows) + value_bytes(run, n_rows)
        stop = columns[run.feature].count
        if run.kind == BITS:
            for at in range(first, stop):
                (<uint8_t*>run.rows)[rows[at] >> 3] |= 1 << (rows[at] & 7)
        elif run.kind == DENSE:
            for at in range(first, stop):
                run.values[rows[at]] = entries.values[at]
        else:
            for at in range(run.count - GROUP, run.count):
                (<uint16_t*>run.rows)[at] = TILE
            memcpy(run.rows, rows + first, (stop - first) * sizeof(uint16_t))
            memcpy(run.values, entries.values + first, (stop - first) * sizeof(double) if run.kind == VALUES else 0)
        first = stop


cdef inline unsigned bits_of(const Run* run, Py_ssize_t strip, Py_ssize_t v) noexcept nogil:
    """Return the bits of one vector of a strip's rows."""
    return (<const uint8_t*>run.rows)[strip * (STRIP // 8) + v * DOUBLE_LANES // 8] >> v * DOUBLE_LANES % 8


cdef inline void add_run(Run run, Py_ssize_t n_strips, double coefficient, double* scores) noexcept nogil:
    """Add a column, times its coefficient, to the tile's scores."""
    cdef const uint16_t* rows = <const uint16_t*>run.rows
    cdef Py_ssize_t strip, at, i, v
    cdef vd factor = vsplat(coefficient)
    if run.kind == ONES:
        for at in range(run.count // GROUP):
            for i in range(GROUP):
                scores[rows[GROUP * at + i]] += coefficient
    elif run.kind == VALUES:
        for at in range(run.count // GROUP):
            for i in range(GROUP):
                scores[rows[GROUP * at + i]] += coefficient * run.values[GROUP * at + i]
    elif run.kind == BITS:
        for strip in range(n_strips):
            for v in range(STRIP_VECTORS):
                at = strip * STRIP + v * DOUBLE_LANES
                vstore(scores + at, vadd_where(vload(scores + at), bits_of(&run, strip, v), factor))
    else:
        for v in range(n_strips * STRIP_VECTORS):
            at = v * DOUBLE_LANES
            vstore(scores + at, vmuladd(factor, vload(run.values + at), vload(scores + at)))


cdef inline double dot_run(Run run, Py_ssize_t n_strips, const double* factors) noexcept nogil:
    """Return a column's dot product with the tile's factors. GROUP sums hide the latency of an addition."""
    cdef const uint16_t* rows = <const uint16_t*>run.rows
    cdef Py_ssize_t strip, at, i, v
    cdef double sums[GROUP]
    cdef vd totals[GROUP]
    for i in range(GROUP):
        sums[i], totals[i] = 0, vsplat(0.0)
    if run.kind == ONES:
        for at in range(run.count // GROUP):
            for i in range(GROUP):
                sums[i] += factors[rows[GROUP * at + i]]
    elif run.kind == VALUES:
        for at in range(run.count // GROUP):
            for i in range(GROUP):
                sums[i] += factors[rows[GROUP * at + i]] * run.values[GROUP * at + i]
    else:
        for strip in range(n_strips if run.kind == BITS else 0):
            for v in range(STRIP_VECTORS):
                at = strip * STRIP + v * DOUBLE_LANES
                totals[v % GROUP] = vadd_where(totals[v % GROUP], bits_of(&run, strip, v), vload(factors + at))
        for strip in range(n_strips if run.kind == DENSE else 0):
            for v in range(STRIP_VECTORS):
                at = strip * STRIP + v * DOUBLE_LANES
                totals[v % GROUP] = vmuladd(vload(run.values + at), vload(factors + at), totals[v % GROUP])
        return vsum((totals[0] + totals[1]) + (totals[2] + totals[3]))
    return (sums[0] + sums[1]) + (sums[2] + sums[3])


@cython.final
cdef class ColumnTiles:
    """A copy of checked CSR rows without duplicates. Any number of threads may multiply it."""

    cdef readonly object rows
    cdef Scratch memory
    cdef Tile* tiles

    def __cinit__(self, rows):
        cdef Source X = view_source(rows)
        if X.is_dense:
            raise TypeError("Only sparse rows are tiled.")
        cdef Py_ssize_t n_tiles = (X.n_rows + TILE - 1) // TILE, i, start, stop, size, most = 0
        for i in range(n_tiles):
            most = max(most, row_start(&X, min((i + 1) * TILE, X.n_rows)) - row_start(&X, i * TILE))
        if max(most, X.n_features) > INT32_MAX:
            raise ValueError("The rows are too long for tiles.")
        cdef Scratch scratch = Scratch()
        cdef ColumnCount* columns = <ColumnCount*>scratch.take(X.n_features * sizeof(ColumnCount))
        cdef Entries entries = take_entries(scratch, most)  # whose features are not used
        cdef Tile* tile
        cdef void* runs
        self.rows, self.memory = rows, Scratch()
        self.tiles = <Tile*>self.memory.take(n_tiles * sizeof(Tile))
        for i in range(n_tiles):
            tile, start, stop = self.tiles + i, i * TILE, min((i + 1) * TILE, X.n_rows)
            with nogil:
                count_entries(X, start, stop, tile, columns)
            tile.runs = <Run*>self.memory.take(tile.n_runs * sizeof(Run))
            tile.rare = take_entries(self.memory, tile.n_rare + MIN_RUN)
            with nogil:
                size = plan_runs(tile, columns, X.n_features)
                sort_entries(X, start, stop, columns, entries)
            runs = self.memory.take(size)
            with nogil:
                fill_tile(tile, entries, columns, X.n_features, <char*>memset(runs, 0, size))


cdef void multiply_tile(Tile tile, const double* coefficients, Py_ssize_t step, double* scores) noexcept nogil:
    """Write the tile's scores for one class, whose coefficients are `step` apart."""
    cdef Py_ssize_t i
    memset(scores, 0, PITCH * sizeof(double))
    for i in range(tile.n_runs):
        add_run(tile.runs[i], tile.n_strips, coefficients[tile.runs[i].feature * step], scores)
    for i in range(tile.n_rare):
        scores[tile.rare.rows[i]] += coefficients[tile.rare.features[i] * step] * tile.rare.values[i]


cdef void add_transposed_tile(Tile tile, double* factors, double* sums, Py_ssize_t step) noexcept nogil:
    """Add the tile's rows, each times its factor, to one class's sums, which are `step` apart."""
    cdef Py_ssize_t i
    factors[TILE] = 0
    for i in range(tile.n_runs):
        sums[tile.runs[i].feature * step] += dot_run(tile.runs[i], tile.n_strips, factors)
    for i in range(tile.n_rare):
        sums[tile.rare.features[i] * step] += factors[tile.rare.rows[i]] * tile.rare.values[i]


@cython.final
cdef class TiledProducts(Products):
    """The `Products` of tiled rows, whose strips must be taken in order. It does not look for values out of range.

    A tile is scored when its first strip is asked for, and is added to the gradient once it has its last factors.
    """

    cdef ColumnTiles tiles
    cdef double* by_row  # the current tile's scores, which its factors replace: `by_row[class * PITCH + row]`

    def __init__(self, ColumnTiles tiles not None, const double[:, :] coefficients not None):
        Products.__init__(self, tiles.rows, coefficients)
        self.tiles, self.by_row = tiles, <double*>self.scratch.take(self.n_classes * PITCH * sizeof(double))

    cdef bint add(self, Py_ssize_t first, Py_ssize_t count, double* scores) noexcept nogil:
        cdef const Tile* tile = self.tiles.tiles + first // TILE
        cdef Py_ssize_t step = self.coefficients.strides[1] // <Py_ssize_t>sizeof(double), c, i
        cdef double* own
        for c in range(self.n_classes):
            own = self.by_row + c * PITCH
            if first % TILE == 0:
                multiply_tile(tile[0], &self.coefficients[c, 0], step, own)
            for i in range(STRIP_VECTORS):
                vstore(scores + c * STRIP + i * DOUBLE_LANES,
                       vload(scores + c * STRIP + i * DOUBLE_LANES) + vload(own + first % TILE + i * DOUBLE_LANES))
        return True

    cdef void add_transposed(self, Py_ssize_t first, Py_ssize_t count, const double* factors,
                             double* sums) noexcept nogil:
        cdef const Tile* tile = self.tiles.tiles + first // TILE
        cdef Py_ssize_t c, i
        cdef double* own
        for c in range(self.n_classes):
            own = self.by_row + c * PITCH
            memcpy(own + first % TILE, factors + c * STRIP, STRIP * sizeof(double))
            for i in range(count, STRIP):
                own[first % TILE + i] = 0
            if first % TILE == (tile.n_strips - 1) * STRIP:
                add_transposed_tile(tile[0], own, sums + c, self.n_classes)
