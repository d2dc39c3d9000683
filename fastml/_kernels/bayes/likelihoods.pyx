# build: simd
"""The log-likelihoods of measurements and of categories. A NaN adds nothing to any class's score."""

from libc.stdint cimport int64_t
from libc.string cimport memset

from ..common.dense cimport copy_values
from ..linear.scores cimport STRIP, Terms
from ..common.simd cimport DOUBLE_LANES, real, transpose_four, vd, vload, vmin, vmuladd, vnumber_or, vsplat, vstore, vsum
from ..common.source cimport prefetch_rows, read_strip, take_zeros
from ..linear.sparse_products cimport add_scaled

cdef enum:
    PANEL = 64  # features, whose values in a strip stay in the L1 cache while the classes pass
    TILE_VECTORS = 4


cdef inline void subtract_squares(const double* columns, Py_ssize_t n_features, const double* means,
                                  const double* scales, const double* constants, bint skips_nan,
                                  double* scores) noexcept nogil:
    """Of `(x - mean) * scale`, which is not expanded, so that data far from zero loses no digits."""
    cdef vd totals[TILE_VECTORS]
    cdef vd gap
    cdef Py_ssize_t feature, v
    for v in range(TILE_VECTORS):
        totals[v] = vsplat(0.0)
    for feature in range(n_features):
        for v in range(TILE_VECTORS):
            gap = vload(columns + feature * STRIP + v * DOUBLE_LANES) - vsplat(means[feature])
            gap = gap * vsplat(scales[feature])
            if skips_nan:
                totals[v] = totals[v] + vnumber_or(vmuladd(gap, gap, vsplat(constants[feature])), vsplat(0.0))
            else:
                totals[v] = vmuladd(gap, gap, totals[v])
    for v in range(TILE_VECTORS):  # kept finite, so that even a row that fits no class has probabilities
        vstore(scores + v * DOUBLE_LANES, vload(scores + v * DOUBLE_LANES) - vmin(totals[v], vsplat(1e300)))


cdef inline void copy_by_column(const real* corner, Py_ssize_t down, Py_ssize_t across, Py_ssize_t count,
                                Py_ssize_t size, double* columns) noexcept nogil:
    """`count` rows of `size` features, whose strides are in bytes."""
    cdef Py_ssize_t n_squares = size // 4 if across == sizeof(real) and count == STRIP else 0, i, square
    cdef const char* row
    for i in range(STRIP // 4):
        for square in range(n_squares):
            row = <const char*>(corner + 4 * square) + 4 * i * down
            transpose_four(<const real*>row, <const real*>(row + down), <const real*>(row + 2 * down),
                           <const real*>(row + 3 * down), columns + 4 * (square * STRIP + i), STRIP)
    for i in range(4 * n_squares, size):
        copy_values(<const real*>(<const char*>corner + i * across), down, count, columns + i * STRIP, 1)


cdef class Gaussians(Terms):
    """Takes `((x - means) * scales)^2` from each class's score, and `constants` too if NaN is allowed."""

    cdef const double* means
    cdef const double* scales
    cdef const double* constants
    cdef double* columns  # a panel of the strip, by feature and then by row

    def __init__(self, rows, const double[:, :] means not None, const double[:, :] scales,
                 const double[:, :] constants):
        self.bind(rows, means.shape[0], means.shape[1])
        if not self.X.is_dense:
            raise TypeError("Gaussians need dense rows.")
        self.means, self.scales = self.copy_padded(means), self.copy_padded(scales)
        if constants is not None:
            self.constants = self.copy_padded(constants)
        self.columns = take_zeros(self.scratch, min(PANEL, self.width) * STRIP)

    cdef bint read_panel(self, Py_ssize_t first, Py_ssize_t count, Py_ssize_t left, Py_ssize_t size) noexcept nogil:
        """Returns whether it is finite."""
        cdef Py_ssize_t down = self.X.dense.row_stride, across = self.X.dense.feature_stride, i
        cdef const char* corner = self.X.dense.data + first * down + left * across
        cdef vd spoilt = vsplat(0.0)
        if self.X.dense.is_double:
            copy_by_column(<const double*>corner, down, across, count, size, self.columns)
        else:
            copy_by_column(<const float*>corner, down, across, count, size, self.columns)
        for i in range(size * STRIP // DOUBLE_LANES):
            spoilt = spoilt + (vload(self.columns + i * DOUBLE_LANES) - vload(self.columns + i * DOUBLE_LANES))
        return vsum(spoilt) == 0

    cdef bint add(self, Py_ssize_t first, Py_ssize_t count, double* scores) noexcept nogil:
        cdef Py_ssize_t n_tiles = (count - 1) // (TILE_VECTORS * DOUBLE_LANES) + 1, left = 0, n_fetched = 0
        cdef Py_ssize_t share = STRIP // (n_tiles * self.n_classes * (self.width // PANEL + 1)) + 1
        cdef Py_ssize_t size, c, tile, at, row
        cdef bint is_clean = True
        while left < self.X.n_features:
            size = min(PANEL, self.X.n_features - left)
            is_clean &= self.read_panel(first, count, left, size)
            for c in range(self.n_classes):
                for tile in range(n_tiles):
                    prefetch_rows(&self.X, first + STRIP + n_fetched, min(share, STRIP - n_fetched))
                    at, row, n_fetched = c * self.width + left, tile * TILE_VECTORS * DOUBLE_LANES, n_fetched + share
                    if self.constants == NULL:
                        subtract_squares(self.columns + row, size, self.means + at, self.scales + at, NULL, False,
                                         scores + c * STRIP + row)
                    else:
                        subtract_squares(self.columns + row, size, self.means + at, self.scales + at,
                                         self.constants + at, True, scores + c * STRIP + row)
            left += size
        return is_clean


cdef class Categories(Terms):
    """Adds the row of `table` that each value names, counted from its column's place in `starts`."""

    cdef const double[:, ::1] table
    cdef const int64_t[::1] starts
    cdef double* totals

    def __init__(self, rows, const double[:, ::1] table not None, const int64_t[::1] starts not None):
        self.bind(rows, table.shape[1], starts.shape[0] - 1)
        if not self.X.is_dense or starts[self.X.n_features] != table.shape[0]:
            raise ValueError("The model's arrays do not fit each other.")
        self.table, self.starts, self.totals = table, starts, take_zeros(self.scratch, self.n_classes)

    cdef bint add(self, Py_ssize_t first, Py_ssize_t count, double* scores) noexcept nogil:
        cdef Py_ssize_t k = self.n_classes, i, feature, c
        cdef const int64_t* starts = &self.starts[0]
        cdef const double* table = &self.table[0, 0]
        cdef double* totals = self.totals
        cdef double value
        cdef bint is_clean = True
        read_strip(&self.X, first, count, self.strip, self.width)
        for i in range(count):
            prefetch_rows(&self.X, first + STRIP + i, 1)
            memset(totals, 0, k * sizeof(double))
            for feature in range(self.X.n_features):
                value = self.strip[i * self.width + feature]
                if 0 <= value < starts[feature + 1] - starts[feature]:
                    add_scaled(totals, table + (starts[feature] + <int64_t>value) * k, 1, k)
                    is_clean &= <int64_t>value == value
                else:
                    is_clean = False
            for c in range(k):
                scores[c * STRIP + i] += totals[c]
        return is_clean
