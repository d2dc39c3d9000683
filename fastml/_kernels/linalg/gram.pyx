# build: simd
"""The weighted Gram matrix of shifted rows, in float64, with no copy of more than a strip.

A strip is packed by vectors of columns, `packed[(vector * PITCH + row) * DOUBLE_LANES + lane]`. A tile multiplies each
lane of one vector by up to three whole vectors.
"""

from libc.math cimport sqrt

from ..common.scratch cimport Scratch
from ..common.simd cimport DOUBLE_LANES, vd, vload, vmuladd, vsplat, vstore
from ..common.source cimport Source, padded, prefetch_rows, read_strip, take_zeros, view_source

cdef enum:
    STRIP = 128  # rows; three vectors of columns stay in the L1 cache while the others stream past
    PITCH = STRIP + 2  # so that vectors do not all fall on the same sets of the cache
    READ_ROWS = 16
    TILE_VECTORS = 3


cdef inline void add_tile(const double* lanes, const double* vectors, Py_ssize_t n_vectors, Py_ssize_t count,
                          double* sums, Py_ssize_t width) noexcept nogil:
    """Add the products of each lane of one vector of columns with `n_vectors` whole vectors, over `count` rows."""
    cdef vd totals[TILE_VECTORS * DOUBLE_LANES]
    cdef vd value
    cdef Py_ssize_t row, lane, v
    for v in range(n_vectors * DOUBLE_LANES):
        totals[v] = vsplat(0.0)
    for row in range(count):
        for lane in range(DOUBLE_LANES):
            value = vsplat(lanes[row * DOUBLE_LANES + lane])
            for v in range(n_vectors):
                totals[lane * n_vectors + v] = vmuladd(value, vload(vectors + (v * PITCH + row) * DOUBLE_LANES),
                                                       totals[lane * n_vectors + v])
    for lane in range(DOUBLE_LANES):
        for v in range(n_vectors):
            vstore(sums + lane * width + v * DOUBLE_LANES,
                   vload(sums + lane * width + v * DOUBLE_LANES) + totals[lane * n_vectors + v])


cdef void add_strip(const Source* X, Py_ssize_t next_row, const double* packed, Py_ssize_t count, double* sums,
                    Py_ssize_t width) noexcept nogil:
    """Add the lower triangle of a packed strip, and meanwhile prefetch the next strip of X."""
    cdef Py_ssize_t n_vectors = width // DOUBLE_LANES, left = 0, vector, stop_row = next_row + STRIP
    cdef Py_ssize_t rows_per_tile = 2 * TILE_VECTORS * STRIP // (n_vectors * (n_vectors + TILE_VECTORS)) + 1
    cdef const double* lanes
    cdef const double* vectors
    cdef double* corner
    while left < n_vectors:
        for vector in range(left, n_vectors):
            prefetch_rows(X, next_row, min(rows_per_tile, stop_row - next_row))
            next_row += rows_per_tile
            lanes, vectors = packed + vector * PITCH * DOUBLE_LANES, packed + left * PITCH * DOUBLE_LANES
            corner = sums + (vector * width + left) * DOUBLE_LANES
            if vector == left:
                add_tile(lanes, vectors, 1, count, corner, width)
            elif vector == left + 1:
                add_tile(lanes, vectors, 2, count, corner, width)
            else:
                add_tile(lanes, vectors, TILE_VECTORS, count, corner, width)
        left += TILE_VECTORS


def gram_width(Py_ssize_t n_columns):
    """Return the side of the square of sums that `add_gram` needs for this many columns, the ones included."""
    return padded(n_columns)


def add_gram(rows, extra, const double[::1] weights, const double[::1] origin, double[:, ::1] sums):
    """Add to `sums` the lower triangle of the Gram matrix of the columns (rows - origin, extra - origin, 1)."""
    cdef Source X = view_source(rows), Y = view_source(extra)
    cdef Py_ssize_t n_values = X.n_features + Y.n_features, width = padded(n_values + 1), first = 0, done, count, i, v
    cdef bint is_weighted = weights is not None
    if (Y.n_rows != X.n_rows or is_weighted and weights.shape[0] != X.n_rows or origin.shape[0] != n_values
            or not sums.shape[0] == sums.shape[1] == width):
        raise ValueError("The sums do not fit the rows.")
    cdef Scratch scratch = Scratch()
    cdef double* packed = <double*>scratch.take(PITCH * width * sizeof(double))
    cdef double* unpacked = take_zeros(scratch, READ_ROWS * width)
    cdef double* shift = take_zeros(scratch, width)
    cdef vd shifted, root = vsplat(1.0)
    for i in range(n_values):
        shift[i] = origin[i]
    shift[n_values] = -1
    with nogil:
        while first < X.n_rows:
            done = 0
            while done < STRIP and first < X.n_rows:
                count = min(READ_ROWS, X.n_rows - first)
                read_strip(&X, first, count, unpacked, width)
                read_strip(&Y, first, count, unpacked + X.n_features, width)
                for i in range(count):
                    if is_weighted:
                        root = vsplat(sqrt(weights[first + i]))
                    for v in range(width // DOUBLE_LANES):
                        shifted = vload(unpacked + i * width + v * DOUBLE_LANES) - vload(shift + v * DOUBLE_LANES)
                        vstore(packed + (v * PITCH + done + i) * DOUBLE_LANES, shifted * root)
                done, first = done + count, first + count
            add_strip(&X, first, packed, done, &sums[0, 0], width)
