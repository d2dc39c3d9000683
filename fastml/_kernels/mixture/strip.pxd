"""The layout of a strip of rows: `strip[line * PITCH + row]`, so that each lane of a vector belongs to one row.

A line is a feature or a component. Features are padded with lines of zeros to whole groups.
"""

from ..common.dense cimport Dense, copy_values, prefetch_row, read_row
from ..common.simd cimport DOUBLE_LANES, transpose_four, vload, vsplat, vstore

cdef enum:
    STRIP_ROWS = 128  # a multiple of every DOUBLE_PANEL
    PITCH = STRIP_ROWS + 8  # so that lines do not all fall on the same sets of the cache
    GROUP = 4  # features; a tile is one group by TILE_VECTORS vectors


cdef inline Py_ssize_t round_up(Py_ssize_t count, Py_ssize_t unit) noexcept nogil:
    return (count + unit - 1) // unit * unit


cdef inline void read_four_rows(const Dense* X, Py_ssize_t row, double* out) noexcept nogil:
    """Transpose four rows, each of whose values are adjacent, into a strip."""
    cdef const char* a = X.data + row * X.row_stride
    cdef const char* b = a + X.row_stride
    cdef const char* c = b + X.row_stride
    cdef const char* d = c + X.row_stride
    cdef Py_ssize_t group, at
    for group in range(round_up(X.n_features, 4) // 4):
        at = min(4 * group, X.n_features - 4)  # the last group may overlap the one before
        if X.is_double:
            transpose_four(<const double*>a + at, <const double*>b + at, <const double*>c + at, <const double*>d + at,
                           out + at * PITCH, PITCH)
        else:
            transpose_four(<const float*>a + at, <const float*>b + at, <const float*>c + at, <const float*>d + at,
                           out + at * PITCH, PITCH)


cdef inline void read_transposed(const Dense* X, Py_ssize_t first, Py_ssize_t count, double* strip) noexcept nogil:
    """Copy `count` rows from `first` on into a strip. Its other rows keep the values that they had."""
    cdef Py_ssize_t row = 0, feature, i
    cdef const char* column
    if X.n_features >= 4 and X.feature_stride == (8 if X.is_double else 4):
        while row + 4 <= count:
            for i in range(4):
                prefetch_row(X, first + row + 16 + i)
            read_four_rows(X, first + row, strip + row)
            row += 4
        for row in range(row, count):
            read_row(X, first + row, strip + row, PITCH)
        return
    for feature in range(X.n_features):
        column = X.data + first * X.row_stride + feature * X.feature_stride
        if X.is_double:
            copy_values(<const double*>column, X.row_stride, count, strip + feature * PITCH, 1)
        else:
            copy_values(<const float*>column, X.row_stride, count, strip + feature * PITCH, 1)


cdef inline void subtract_point(const double* strip, const double* point, Py_ssize_t n_features, Py_ssize_t n_vectors,
                                double* out) noexcept nogil:
    """Write the strip's first `n_vectors` vectors of rows, less a point, to another strip."""
    cdef Py_ssize_t feature, v, at
    cdef double value
    for feature in range(n_features):
        value = point[feature]
        for v in range(n_vectors):
            at = feature * PITCH + v * DOUBLE_LANES
            vstore(out + at, vload(strip + at) - vsplat(value))
