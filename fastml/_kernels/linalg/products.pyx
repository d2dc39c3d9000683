# build: simd
"""Products of dense or sparse rows with a narrow dense matrix. A row's result does not depend on the other rows."""

from libc.string cimport memcpy, memset

from ..common.dense cimport Dense, view_dense
from ..common.scratch cimport Scratch
from ..common.simd cimport (
    DOUBLE_LANES,
    TILE_ROWS,
    TILE_SIZE,
    TILE_VECTORS,
    VECTOR_BYTES,
    prefetch,
    real,
    vd,
    vec,
    vf,
    vlane,
    vload,
    vload_doubles,
    vmuladd,
    vsplat,
    vstore,
)
from ..common.source cimport Source, feature_at, prefetch_rows, read_strip, row_start, take_zeros, view_source
from ..common.sparse cimport value_at

import numpy as np

cdef enum:
    STRIP = 48  # rows, a multiple of TILE_ROWS
    DEPTH = 64  # features, whose part of the narrow matrix stays in the L1 cache for a whole strip
    READ_ROWS = 16  # of data in Fortran order
    GROUP = 4  # stored values that are added together
    AHEAD = 8  # stored values between a prefetch and its use
    NARROW_AHEAD = 32
    LINE = 8  # float64 values in a cache line

PADDING_BYTES = VECTOR_BYTES
NARROW_WIDTH = LINE  # for which a sparse row's sums stay in registers


cdef inline void add_tile(const real* rows, Py_ssize_t n_features, Py_ssize_t depth, const real* right, real* sums,
                          Py_ssize_t width, Py_ssize_t n_vectors, vec zero) noexcept nogil:
    """Add the products of TILE_ROWS rows with `n_vectors` vectors of columns, over `depth` features."""
    cdef vec totals[TILE_SIZE]
    cdef vec value
    cdef Py_ssize_t lanes = VECTOR_BYTES // sizeof(real), feature, i, v
    if (real is float and vec is vf) or (real is double and vec is vd):
        for i in range(TILE_ROWS * n_vectors):
            totals[i] = zero
        for feature in range(depth):
            for i in range(TILE_ROWS):
                value = vsplat(rows[i * n_features + feature])
                for v in range(n_vectors):
                    totals[i * n_vectors + v] = vmuladd(value, vload(right + feature * width + v * lanes),
                                                        totals[i * n_vectors + v])
        for i in range(TILE_ROWS):
            for v in range(n_vectors):
                value = vload(sums + i * width + v * lanes)
                vstore(sums + i * width + v * lanes, value + totals[i * n_vectors + v])


cdef void add_products(const real* left, Py_ssize_t count, Py_ssize_t n_features, Py_ssize_t depth, const real* right,
                       real* sums, Py_ssize_t width, vec zero) noexcept nogil:
    """Add the products of `count` rows, padded to whole tiles, with `width` columns, over `depth` features."""
    cdef Py_ssize_t lanes = VECTOR_BYTES // sizeof(real), column = 0, n_vectors, tile
    cdef const real* rows
    cdef real* corner
    while column < width:
        n_vectors = (width - column) // lanes
        n_vectors = TILE_VECTORS if n_vectors >= TILE_VECTORS else min(n_vectors, 2)
        for tile in range((count + TILE_ROWS - 1) // TILE_ROWS):
            rows, corner = left + tile * TILE_ROWS * n_features, sums + tile * TILE_ROWS * width + column
            if n_vectors > 2:
                add_tile(rows, n_features, depth, right + column, corner, width, TILE_VECTORS, zero)
            elif n_vectors == 2:
                add_tile(rows, n_features, depth, right + column, corner, width, 2, zero)
            else:
                add_tile(rows, n_features, depth, right + column, corner, width, 1, zero)
        column += n_vectors * lanes


cdef void multiply_strip(const real* strip, Py_ssize_t count, Py_ssize_t n_features, const real* right, real* sums,
                         Py_ssize_t width, vec zero) noexcept nogil:
    cdef Py_ssize_t first = 0
    memset(sums, 0, STRIP * width * sizeof(real))
    while first < n_features:
        add_products(strip + first, count, n_features, min(DEPTH, n_features - first), right + first * width, sums,
                     width, zero)
        first += DEPTH


cdef void shift_strip(const Source* X, Py_ssize_t first, Py_ssize_t count, const real* origin, double* unpacked,
                      real* strip) noexcept nogil:
    cdef Py_ssize_t d = X.n_features, row, j
    cdef const real* values
    cdef bint is_plain = X.dense.feature_stride == sizeof(real) and X.dense.is_double == (sizeof(real) == 8)
    for row in range(count):
        if is_plain:
            values = <const real*>(X.dense.data + (first + row) * X.dense.row_stride)
            prefetch_rows(X, first + row + 2, 1)
            for j in range(d):
                strip[row * d + j] = values[j] - origin[j]
        else:
            if row % READ_ROWS == 0:
                read_strip(X, first + row, min(READ_ROWS, count - row), unpacked, d)
            for j in range(d):
                strip[row * d + j] = <real>unpacked[row % READ_ROWS * d + j] - origin[j]


def multiply_dense(rows, const real[::1] origin not None, const real[:, ::1] right not None, real[:, ::1] out not None):
    """Write the first columns of `(rows - origin) @ right` to `out`. Rows of `right` are padded to PADDING_BYTES."""
    cdef Source X = view_source(rows)
    cdef Py_ssize_t d = X.n_features, width = right.shape[1], first = 0, count, row
    if not (origin.shape[0] == right.shape[0] == d > 0 and out.shape[0] == X.n_rows and 0 < out.shape[1] <= width
            and width * sizeof(real) % VECTOR_BYTES == 0):
        raise ValueError("The factors do not fit each other.")
    cdef Scratch scratch = Scratch()
    cdef real* strip = <real*>take_zeros(scratch, min(STRIP, X.n_rows + TILE_ROWS) * d)
    cdef real* sums = <real*>scratch.take(STRIP * width * sizeof(real))
    cdef double* unpacked = <double*>scratch.take(min(READ_ROWS, X.n_rows) * d * sizeof(double))
    with nogil:
        while first < X.n_rows:
            count = min(STRIP, X.n_rows - first)
            shift_strip(&X, first, count, &origin[0], unpacked, strip)
            if real is float:
                multiply_strip[float, vf](strip, count, d, &right[0, 0], sums, width, vsplat(<float>0))
            else:
                multiply_strip[double, vd](strip, count, d, &right[0, 0], sums, width, vsplat(0.0))
            for row in range(count):
                memcpy(&out[first + row, 0], sums + row * width, out.shape[1] * sizeof(real))
            first += count


def combine_shifted_rows(rows, const double[::1] origin not None, const double[:, :] weights not None):
    """Return `weights @ (rows - origin)` in float64, for several rows of weights and up to some hundreds of columns."""
    cdef Source X = view_source(rows)
    cdef Py_ssize_t d = X.n_features, count = weights.shape[0], first = 0, depth, row, j
    if not (origin.shape[0] == d > 0 and weights.shape[1] == X.n_rows):
        raise ValueError("The factors do not fit each other.")
    cdef Py_ssize_t width = (d + LINE - 1) // LINE * LINE | LINE  # an odd number of lines spreads over the cache's sets
    cdef Scratch scratch = Scratch()
    cdef double* left = take_zeros(scratch, (count + TILE_ROWS) * DEPTH)
    cdef double* strip = take_zeros(scratch, DEPTH * width)
    cdef double* sums = take_zeros(scratch, (count + TILE_ROWS) * width)
    cdef double[:, ::1] result = np.empty((count, d))
    with nogil:
        while first < X.n_rows:
            depth = min(DEPTH, X.n_rows - first)
            if X.is_by_column:
                read_strip(&X, first, depth, strip, width)
            for row in range(depth):
                if not X.is_by_column:
                    prefetch_rows(&X, first + row + 4, 1)
                    read_strip(&X, first + row, 1, strip + row * width, width)
                for j in range(d):
                    strip[row * width + j] -= origin[j]
            for row in range(count):
                for j in range(depth):
                    left[row * DEPTH + j] = weights[row, first + j]
            add_products[double, vd](left, count, DEPTH, depth, strip, sums, width, vsplat(0.0))
            first += depth
        for row in range(count):
            memcpy(&result[row, 0], sums + row * width, d * sizeof(double))
    return np.asarray(result)


def sum_shifted_rows(rows, const double[::1] origin not None, const double[::1] weights not None):
    """Return `weights @ (rows - origin)`, computed in float64."""
    cdef Source X = view_source(rows)
    cdef Py_ssize_t d = X.n_features, step = READ_ROWS if X.is_by_column else 1, row, j
    if not (origin.shape[0] == d > 0 and weights.shape[0] == X.n_rows):
        raise ValueError("The factors do not fit each other.")
    cdef Scratch scratch = Scratch()
    cdef double* unpacked = <double*>scratch.take(step * d * sizeof(double))
    cdef double[::1] sums = np.zeros(d)
    with nogil:
        for row in range(X.n_rows):
            if row % step == 0:
                prefetch_rows(&X, row + 2, 1)
                read_strip(&X, row, min(step, X.n_rows - row), unpacked, d)
            for j in range(d):
                sums[j] += weights[row] * (unpacked[row % step * d + j] - origin[j])
    return np.asarray(sums)


cdef inline void add_stored(const Source* X, Py_ssize_t at, Py_ssize_t count, const real* right, Py_ssize_t width,
                            double* sums) noexcept nogil:
    """Add the rows of `right` that `count` stored values select. A last, partial vector overlaps the one before it."""
    cdef const real* selected[GROUP]
    cdef const real* coming[GROUP]
    cdef double values[GROUP]
    cdef Py_ssize_t ahead = NARROW_AHEAD if width <= 4 * LINE else AHEAD, i, v, column
    cdef vd total
    for i in range(count):
        selected[i], values[i] = right + feature_at(X, at + i) * width, value_at(&X.sparse, at + i)
        coming[i] = right + feature_at(X, min(at + i + ahead, X.n_stored - 1)) * width
        prefetch(coming[i] + width - 1)  # an unaligned row ends in one more line
    if width < DOUBLE_LANES:
        for i in range(count):
            for column in range(width):
                total = vmuladd(vsplat(values[i]), vsplat(<double>selected[i][column]), vsplat(sums[column]))
                sums[column] = vlane(total, 0)  # rounded as in a wider product
        return
    for v in range((width + DOUBLE_LANES - 1) // DOUBLE_LANES):
        column, total = min(v * DOUBLE_LANES, width - DOUBLE_LANES), vload(sums + v * DOUBLE_LANES)
        for i in range(count):
            prefetch(coming[i] + column)
            total = vmuladd(vsplat(values[i]), vload_doubles(selected[i] + column), total)
        vstore(sums + v * DOUBLE_LANES, total)


cdef inline void sum_narrow_rows(const Source* X, Py_ssize_t at, Py_ssize_t stop, const real* right,
                                 double* sums) noexcept nogil:
    """Sum the rows of `right`, LINE wide, that the stored values from `at` to `stop` select."""
    cdef vd totals[LINE]
    cdef Py_ssize_t v, last = X.n_stored - 1
    cdef const real* selected
    cdef vd value
    for v in range(LINE // DOUBLE_LANES):
        totals[v] = vsplat(0.0)
    for at in range(at, stop):
        prefetch(right + feature_at(X, min(at + NARROW_AHEAD, last)) * LINE)
        selected, value = right + feature_at(X, at) * LINE, vsplat(value_at(&X.sparse, at))
        for v in range(LINE // DOUBLE_LANES):
            totals[v] = vmuladd(value, vload_doubles(selected + v * DOUBLE_LANES), totals[v])
    for v in range(LINE // DOUBLE_LANES):
        vstore(sums + v * DOUBLE_LANES, totals[v])


cdef inline void sum_rows(const Source* X, Py_ssize_t at, Py_ssize_t stop, const real* right, Py_ssize_t width,
                          double* sums) noexcept nogil:
    """The same for any width. `sums` has room for one more vector."""
    cdef Py_ssize_t n_whole = width - width % DOUBLE_LANES, column
    memset(sums, 0, (n_whole + DOUBLE_LANES) * sizeof(double))
    while at + GROUP <= stop:
        add_stored(X, at, GROUP, right, width, sums)
        at += GROUP
    for at in range(at, stop):
        add_stored(X, at, 1, right, width, sums)
    if n_whole:
        for column in range(n_whole, width):
            sums[column] = sums[column + n_whole + DOUBLE_LANES - width]


def multiply_sparse(rows, Py_ssize_t start, const real[:, ::1] right not None, const double[::1] factors not None,
                    const double[::1] shift not None, out):
    """Write the first columns of `rows[start : start + len(out)] @ right - outer(factors, shift)` to `out`."""
    cdef Source X = view_source(rows)
    cdef Dense result = view_dense(out)
    cdef Py_ssize_t width = right.shape[1], count = result.n_features, row, at, stop, column
    if X.is_dense or not (right.shape[0] == X.n_features > 0 and 0 < count == shift.shape[0] <= width
                          and 0 <= start <= X.n_rows - result.n_rows and factors.shape[0] == result.n_rows
                          and out.flags.carray):
        raise ValueError("The factors do not fit each other.")
    cdef Scratch scratch = Scratch()
    cdef double* sums = take_zeros(scratch, width + DOUBLE_LANES)
    cdef const char* values
    with nogil:
        for row in range(result.n_rows):
            at, stop = row_start(&X, start + row), row_start(&X, start + row + 1)
            values = result.data + row * result.row_stride
            if width == LINE:
                sum_narrow_rows(&X, at, stop, &right[0, 0], sums)
            else:
                sum_rows(&X, at, stop, &right[0, 0], width, sums)
            if result.is_double:
                for column in range(count):
                    (<double*>values)[column] = sums[column] - factors[row] * shift[column]
            else:
                for column in range(count):
                    (<float*>values)[column] = <float>(sums[column] - factors[row] * shift[column])


def add_sparse_twice(rows, Py_ssize_t start, const double[:, ::1] right not None, const double[::1] factors not None,
                     const double[::1] shift not None, double[:, ::1] sums not None):
    """Add `S.T @ U` to `sums`, and `factors @ U` to its one further row, where `U = S @ right - outer(factors, shift)`.

    S is `rows[start : start + len(factors)]`. The other matrices are NARROW_WIDTH wide, and U is never stored.
    """
    cdef Source X = view_source(rows)
    cdef Py_ssize_t row, first, stop, at, v
    if X.is_dense or not (right.shape[0] == sums.shape[0] - 1 == X.n_features > 0
                          and right.shape[1] == sums.shape[1] == shift.shape[0] == LINE
                          and 0 <= start <= X.n_rows - factors.shape[0]):
        raise ValueError("The factors do not fit each other.")
    cdef const double* source = &right[0, 0]
    cdef double* target = &sums[0, 0]
    cdef vd image[LINE]
    cdef vd value
    with nogil:
        for row in range(factors.shape[0]):
            first, stop = row_start(&X, start + row), row_start(&X, start + row + 1)
            for v in range(LINE // DOUBLE_LANES):
                image[v] = vsplat(-factors[row]) * vload(&shift[v * DOUBLE_LANES])
            for at in range(first, stop):
                prefetch(source + feature_at(&X, min(at + NARROW_AHEAD, X.n_stored - 1)) * LINE)
                prefetch(target + feature_at(&X, at) * LINE)
                value = vsplat(value_at(&X.sparse, at))
                for v in range(LINE // DOUBLE_LANES):
                    image[v] = vmuladd(value, vload(source + feature_at(&X, at) * LINE + v * DOUBLE_LANES), image[v])
            for at in range(first, stop):
                add_line(value_at(&X.sparse, at), image, target + feature_at(&X, at) * LINE)
            add_line(factors[row], image, target + X.n_features * LINE)


cdef inline void add_line(double factor, const vd* line, double* sums) noexcept nogil:
    cdef Py_ssize_t v
    for v in range(LINE // DOUBLE_LANES):
        vstore(sums + v * DOUBLE_LANES, vmuladd(vsplat(factor), line[v], vload(sums + v * DOUBLE_LANES)))
