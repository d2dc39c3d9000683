# build: simd
"""The log-likelihood terms of normal and of categorical features. A NaN adds nothing to any class's score."""

from libc.stdint cimport int64_t
from libc.string cimport memset

from ..common.dense cimport copy_values
from ..common.simd cimport (
    DOUBLE_LANES, real, transpose_four, vd, vload, vmin, vmuladd, vnumber_or, vsplat, vstore, vsum,
)
from ..common.source cimport prefetch_rows, read_strip, take_zeros
from ..linear.scores cimport STRIP, Terms
from ..linear.sparse_products cimport add_scaled

cdef enum:
    PANEL = 64  # features; a strip's values of so many stay in the L1 cache while every class is scored
    TILE_VECTORS = 4  # vectors of rows that are scored together


cdef inline void subtract_squares(const double* columns, Py_ssize_t n_features, const double* means,
                                  const double* scales, const double* constants, bint skips_nan,
                                  double* scores) noexcept nogil:
    """Subtract from a tile's scores for one class the sum over features of `((x - mean) * scale)^2`.

    The square is not expanded, so that data far from zero loses no digits. With `skips_nan`, which must be a
    compile-time constant, each term includes its feature's constant, and a term that is NaN is left out.
    """
    cdef vd totals[TILE_VECTORS]
    cdef vd deviation
    cdef Py_ssize_t feature, v
    for v in range(TILE_VECTORS):
        totals[v] = vsplat(0.0)
    for feature in range(n_features):
        for v in range(TILE_VECTORS):
            deviation = vload(columns + feature * STRIP + v * DOUBLE_LANES) - vsplat(means[feature])
            deviation = deviation * vsplat(scales[feature])
            if skips_nan:
                totals[v] = totals[v] + vnumber_or(vmuladd(deviation, deviation, vsplat(constants[feature])),
                                                   vsplat(0.0))
            else:
                totals[v] = vmuladd(deviation, deviation, totals[v])
    for v in range(TILE_VECTORS):  # the sum is capped, so that a row that fits no class has probabilities
        vstore(scores + v * DOUBLE_LANES, vload(scores + v * DOUBLE_LANES) - vmin(totals[v], vsplat(1e300)))


cdef inline void copy_by_column(const real* corner, Py_ssize_t row_stride, Py_ssize_t feature_stride,
                                Py_ssize_t count, Py_ssize_t size, double* columns) noexcept nogil:
    """Transpose `count` rows of `size` features into `columns[feature * STRIP + row]`. Strides are in bytes."""
    cdef Py_ssize_t n_squares = size // 4 if feature_stride == sizeof(real) and count == STRIP else 0, i, square
    cdef const char* row
    for i in range(STRIP // 4):
        for square in range(n_squares):
            row = <const char*>(corner + 4 * square) + 4 * i * row_stride
            transpose_four(<const real*>row, <const real*>(row + row_stride), <const real*>(row + 2 * row_stride),
                           <const real*>(row + 3 * row_stride), columns + 4 * (square * STRIP + i), STRIP)
    for i in range(4 * n_squares, size):
        copy_values(<const real*>(<const char*>corner + i * feature_stride), row_stride, count, columns + i * STRIP, 1)


cdef class GaussianTerms(Terms):
    """Subtracts `((x - means) * scales)^2` from each class's score, for each feature of dense rows.

    The arrays are by class and feature. If `constants` are given, they are subtracted too, and NaN is skipped.
    """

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
        """Copy `size` features from `left` on, of `count` rows from `first` on. Return whether all are finite."""
        cdef Py_ssize_t row_stride = self.X.dense.row_stride, feature_stride = self.X.dense.feature_stride, i
        cdef const char* corner = self.X.dense.data + first * row_stride + left * feature_stride
        cdef vd non_finite = vsplat(0.0)  # x - x is NaN unless x is finite
        if self.X.dense.is_double:
            copy_by_column(<const double*>corner, row_stride, feature_stride, count, size, self.columns)
        else:
            copy_by_column(<const float*>corner, row_stride, feature_stride, count, size, self.columns)
        for i in range(size * STRIP // DOUBLE_LANES):
            non_finite = non_finite + (vload(self.columns + i * DOUBLE_LANES) - vload(self.columns + i * DOUBLE_LANES))
        return vsum(non_finite) == 0

    cdef bint add(self, Py_ssize_t first, Py_ssize_t count, double* scores) noexcept nogil:
        cdef Py_ssize_t n_tiles = (count - 1) // (TILE_VECTORS * DOUBLE_LANES) + 1, left = 0, n_prefetched = 0
        # The next strip is prefetched a few rows for each tile, so that loading it overlaps the arithmetic.
        cdef Py_ssize_t n_per_tile = STRIP // (n_tiles * self.n_classes * (self.width // PANEL + 1)) + 1
        cdef Py_ssize_t size, c, tile, at, row
        cdef bint is_valid = True
        while left < self.X.n_features:
            size = min(PANEL, self.X.n_features - left)
            is_valid &= self.read_panel(first, count, left, size)
            for c in range(self.n_classes):
                for tile in range(n_tiles):
                    prefetch_rows(&self.X, first + STRIP + n_prefetched, min(n_per_tile, STRIP - n_prefetched))
                    n_prefetched += n_per_tile
                    at, row = c * self.width + left, tile * TILE_VECTORS * DOUBLE_LANES
                    if self.constants == NULL:
                        subtract_squares(self.columns + row, size, self.means + at, self.scales + at, NULL, False,
                                         scores + c * STRIP + row)
                    else:
                        subtract_squares(self.columns + row, size, self.means + at, self.scales + at,
                                         self.constants + at, True, scores + c * STRIP + row)
            left += size
        return is_valid


cdef class CategoricalTerms(Terms):
    """Adds `table[offsets[j] + v, c]` to the score of class c, for the category v in each column j of dense rows.

    A value with no place in the table adds nothing, and a fraction is truncated. `add` returns False for both.
    """

    cdef const double[:, ::1] table
    cdef const int64_t[::1] offsets
    cdef double* totals

    def __init__(self, rows, const double[:, ::1] table not None, const int64_t[::1] offsets not None):
        self.bind(rows, table.shape[1], offsets.shape[0] - 1)
        if not self.X.is_dense or offsets[self.X.n_features] != table.shape[0]:
            raise ValueError("The model's arrays do not fit each other.")
        self.table, self.offsets, self.totals = table, offsets, take_zeros(self.scratch, self.n_classes)

    cdef bint add(self, Py_ssize_t first, Py_ssize_t count, double* scores) noexcept nogil:
        cdef Py_ssize_t n_classes = self.n_classes, i, feature, c
        cdef const int64_t* offsets = &self.offsets[0]
        cdef const double* table = &self.table[0, 0]
        cdef double* totals = self.totals
        cdef double value
        cdef bint is_valid = True
        read_strip(&self.X, first, count, self.strip, self.width)
        for i in range(count):
            prefetch_rows(&self.X, first + STRIP + i, 1)
            memset(totals, 0, n_classes * sizeof(double))
            for feature in range(self.X.n_features):
                value = self.strip[i * self.width + feature]
                if 0 <= value < offsets[feature + 1] - offsets[feature]:
                    add_scaled(totals, table + (offsets[feature] + <int64_t>value) * n_classes, 1, n_classes)
                    is_valid &= <int64_t>value == value
                else:
                    is_valid = False
            for c in range(n_classes):
                scores[c * STRIP + i] += totals[c]
        return is_valid
