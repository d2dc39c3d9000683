# build: simd
"""The weighted Gram matrix of shifted rows, summed in float64 a strip of rows at a time.

A strip is packed by vectors of columns, `packed[(vector * PITCH + row) * lanes + lane]`. A tile multiplies each of a
few columns by up to three whole vectors. With `single`, the shifted values are rounded to float32, and so are the sums
within a strip.
"""

cimport cython
from libc.math cimport sqrt

from ..common.scratch cimport Scratch
from ..common.simd cimport (
    DOUBLE_LANES,
    FLOAT_LANES,
    VECTOR_BYTES,
    prefetch,
    real,
    vd,
    vec,
    vf,
    vload,
    vload_doubles,
    vmuladd,
    vsplat,
    vstore,
    vstore_floats,
)
from ..common.source cimport Source, prefetch_rows, read_strip, take_zeros, view_source

import numpy as np

cdef enum:
    STRIP = 128  # rows; three vectors of columns stay in the L1 cache while the others stream past
    PITCH = STRIP + 2  # so that vectors do not all fall on the same sets of the cache
    READ_ROWS = 16
    WIDE = 256  # columns, beyond which that many rows overflow the L1 cache
    TILE_VECTORS = 3
    CACHE_LINE = 64

STRIP_ROWS = STRIP
COLUMN_STEP = 48  # a multiple of a tile's sides at every vector width


cdef struct Rectangle:
    # A part of the square of sums. Only what lies in the lower triangle is computed.
    double* sums
    Py_ssize_t width, top, bottom, left, right


cdef inline void add_tile(const real* columns, const real* vectors, Py_ssize_t n_vectors, Py_ssize_t count,
                          double* sums, Py_ssize_t width, const real* coming, vec zero) noexcept nogil:
    """Add the products of DOUBLE_LANES columns with `n_vectors` whole vectors, over `count` rows.

    Meanwhile prefetch as much from `coming` as one packed vector of columns takes.
    """
    cdef vec totals[TILE_VECTORS * DOUBLE_LANES]
    cdef vec value
    cdef real spilled[FLOAT_LANES]
    cdef double* out
    cdef Py_ssize_t lanes = VECTOR_BYTES // sizeof(real), row, i, v, half
    if (real is float and vec is vf) or (real is double and vec is vd):
        for i in range(DOUBLE_LANES):
            for v in range(n_vectors):
                totals[i * n_vectors + v] = zero
        for row in range(count):
            prefetch(coming + row * lanes)
            for i in range(DOUBLE_LANES):
                value = vsplat(columns[row * lanes + i])
                for v in range(n_vectors):
                    totals[i * n_vectors + v] = vmuladd(value, vload(vectors + (v * PITCH + row) * lanes),
                                                        totals[i * n_vectors + v])
        for i in range(DOUBLE_LANES):
            for v in range(n_vectors):
                vstore(&spilled[0], totals[i * n_vectors + v])
                for half in range(lanes // DOUBLE_LANES):
                    out = sums + i * width + v * lanes + half * DOUBLE_LANES
                    vstore(out, vload(out) + vload_doubles(&spilled[half * DOUBLE_LANES]))


cdef void add_tiles(const real* packed, Py_ssize_t count, const Rectangle* part, const Source* X, Py_ssize_t next_row,
                    vec zero) noexcept nogil:
    """Add a packed strip's products, and prefetch the next strip: from X if that is given, and else from `packed`."""
    cdef Py_ssize_t lanes = VECTOR_BYTES // sizeof(real), left = part.left, width = part.width, top
    cdef Py_ssize_t n_tiles = width // DOUBLE_LANES * (width // lanes + TILE_VECTORS) // (2 * TILE_VECTORS)
    cdef Py_ssize_t rows_per_tile = STRIP // max(n_tiles, 1) + 1, stop_row = next_row + STRIP, next_column = left
    cdef const real* columns
    cdef const real* coming
    cdef double* corner
    while left < part.right:
        top = max(part.top, left)
        while top < part.bottom:
            columns, corner = packed + (top - top % lanes) * PITCH + top % lanes, part.sums + top * width + left
            coming = columns
            if X != NULL:
                prefetch_rows(X, next_row, min(rows_per_tile, stop_row - next_row))
                next_row += rows_per_tile
            elif next_column < part.bottom:
                coming = packed + (width + next_column) * PITCH
                next_column = max(part.top, part.right) if next_column + lanes == part.right else next_column + lanes
            if top < left + lanes:
                add_tile(columns, packed + left * PITCH, 1, count, corner, width, coming, zero)
            elif top < left + 2 * lanes:
                add_tile(columns, packed + left * PITCH, 2, count, corner, width, coming, zero)
            else:
                add_tile(columns, packed + left * PITCH, TILE_VECTORS, count, corner, width, coming, zero)
            top += DOUBLE_LANES
        left += TILE_VECTORS * lanes


cdef void add_strip(const char* packed, bint single, Py_ssize_t count, const Rectangle* part, const Source* X,
                    Py_ssize_t next_row) noexcept nogil:
    if single:
        add_tiles[float, vf](<const float*>packed, count, part, X, next_row, vsplat(<float>0))
    else:
        add_tiles[double, vd](<const double*>packed, count, part, X, next_row, vsplat(0.0))


cpdef Py_ssize_t gram_width(Py_ssize_t n_columns, bint single):
    """Return the side of the square of sums for this many columns, the ones included."""
    cdef Py_ssize_t lanes = FLOAT_LANES if single else DOUBLE_LANES
    return (n_columns + lanes - 1) // lanes * lanes


cdef Py_ssize_t strip_bytes(Py_ssize_t width, bint single) noexcept nogil:
    return PITCH * width * (sizeof(float) if single else sizeof(double))


@cython.final
cdef class ShiftedRows:
    """The columns (rows - origin, extra - origin, 1), each row times the root of its weight. One thread may use it."""

    cdef object held
    cdef Scratch scratch
    cdef Source X, Y
    cdef const double[::1] weights
    cdef bint is_weighted, single
    cdef Py_ssize_t width, step
    cdef double* unpacked
    cdef double* shift

    def __cinit__(self, rows, extra, const double[::1] weights, const double[::1] origin not None, bint single):
        self.held, self.X, self.Y = (rows, extra), view_source(rows), view_source(extra)
        self.weights, self.is_weighted, self.single = weights, weights is not None, single
        cdef Py_ssize_t n_values = self.X.n_features + self.Y.n_features, i
        if (self.Y.n_rows != self.X.n_rows or self.is_weighted and weights.shape[0] != self.X.n_rows
                or origin.shape[0] != n_values):
            raise ValueError("The weights or the origin do not fit the rows.")
        self.scratch, self.width = Scratch(), gram_width(n_values + 1, single)
        self.step = READ_ROWS if self.X.is_by_column or self.width <= WIDE else 1
        self.unpacked = take_zeros(self.scratch, self.step * self.width)
        self.shift = take_zeros(self.scratch, self.width)
        for i in range(n_values):
            self.shift[i] = origin[i]
        self.shift[n_values] = -1

    cdef Py_ssize_t pack(self, Py_ssize_t first, char* packed) noexcept nogil:
        """Pack the strip that starts at this row, and return its number of rows."""
        cdef Py_ssize_t n_rows = min(STRIP, self.X.n_rows - first), width = self.width, step = self.step, row, v
        cdef const double* shift = self.shift
        cdef const double* values
        cdef bint single = self.single
        cdef vd shifted, root = vsplat(1.0)
        cdef char* out
        for row in range(n_rows):
            if row & (step - 1) == 0:
                read_strip(&self.X, first + row, min(step, n_rows - row), self.unpacked, width)
                read_strip(&self.Y, first + row, min(step, n_rows - row), self.unpacked + self.X.n_features, width)
            if self.is_weighted:
                root = vsplat(sqrt(self.weights[first + row]))
            values = self.unpacked + (row & (step - 1)) * width
            for v in range(width // DOUBLE_LANES):
                shifted = (vload(values + v * DOUBLE_LANES) - vload(shift + v * DOUBLE_LANES)) * root
                out = packed + ((v >> single) * PITCH + row) * VECTOR_BYTES
                if width > WIDE:
                    prefetch(out + 2 * CACHE_LINE)
                if single:
                    vstore_floats(<float*>out + (v & 1) * DOUBLE_LANES, shifted)
                else:
                    vstore(<double*>out, shifted)
        return n_rows

    def add_gram(self, double[:, ::1] sums not None):
        """Add the lower triangle of their Gram matrix to `sums`."""
        if not sums.shape[0] == sums.shape[1] == self.width:
            raise ValueError("The sums do not fit the rows.")
        cdef Scratch scratch = Scratch()
        cdef char* packed = <char*>scratch.take(strip_bytes(self.width, self.single))
        cdef Rectangle whole = Rectangle(&sums[0, 0], self.width, 0, self.width, 0, self.width)
        cdef Py_ssize_t first = 0, count
        with nogil:
            while first < self.X.n_rows:
                count = self.pack(first, packed)
                first += count
                add_strip(packed, self.single, count, &whole, &self.X, first)


@cython.final
cdef class PackedRows:
    """Strips that threads first pack together, and then multiply into separate parts of one square of sums."""

    cdef signed char[::1] memory  # NumPy's, which comes in huge pages
    cdef char* packed
    cdef Py_ssize_t n_strips, width
    cdef bint single

    def __cinit__(self, Py_ssize_t n_rows, Py_ssize_t width, bint single):
        self.n_strips, self.width, self.single = (n_rows + STRIP - 1) // STRIP, width, single
        self.memory = np.empty(self.n_strips * strip_bytes(width, single) + CACHE_LINE, np.byte)
        self.packed = <char*>((<size_t>&self.memory[0] // CACHE_LINE + 1) * CACHE_LINE)

    def pack(self, Py_ssize_t strip, ShiftedRows rows not None):
        """Replace one strip by these rows."""
        if not (0 <= strip < self.n_strips and rows.width == self.width and rows.single == self.single):
            raise ValueError("The rows do not fit the strip.")
        with nogil:
            rows.pack(0, self.packed + strip * strip_bytes(self.width, self.single))

    def add_products(self, Py_ssize_t n_rows, double[:, ::1] sums not None, Py_ssize_t top, Py_ssize_t left,
                     Py_ssize_t side):
        """Add the first `n_rows` rows' products to one square of `sums`, whose bounds are multiples of COLUMN_STEP."""
        if (not sums.shape[0] == sums.shape[1] == self.width or n_rows > self.n_strips * STRIP or min(top, left) < 0
                or top % COLUMN_STEP or left % COLUMN_STEP or side % COLUMN_STEP):
            raise ValueError("The sums do not fit the rows.")
        cdef Rectangle part = Rectangle(&sums[0, 0], self.width, top, min(top + side, self.width), left,
                                        min(left + side, self.width))
        cdef Py_ssize_t strip
        with nogil:
            for strip in range((n_rows + STRIP - 1) // STRIP):
                add_strip(self.packed + strip * strip_bytes(self.width, self.single), self.single,
                          min(STRIP, n_rows - strip * STRIP), &part, NULL, 0)
