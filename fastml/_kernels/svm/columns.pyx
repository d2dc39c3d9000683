# build: simd
"""Kernel matrices, evaluated a tile of rows and a strip of columns at a time, in float64.

`Columns` holds the rows of data that are the matrix's columns, and reads other rows as its `Queries`. A value depends
only on its two rows, and not on the tile or the strip that it is computed in.

The RBF kernel needs |x - y|^2. Taking it as |x|^2 + |y|^2 - 2 x.y halves the work, but is wrong by a few roundings of
|x|^2 + |y|^2. That error, times gamma, is the kernel's relative error. So products are used only while gamma |y|^2 is
at most MAX_EXPONENT, and otherwise differences. Since |x|^2 <= 2 |y|^2 + 2 |x - y|^2, the relative error is then a few
roundings of 3 MAX_EXPONENT + 2 gamma |x - y|^2 for any x, which is about 1e-12.
"""

from libc.math cimport INFINITY
from libc.string cimport memcpy, memset

from ..common.dense cimport Dense, read_row, view_dense
from ..common.simd cimport (
    DOUBLE_LANES, TILE_ROWS, TILE_SIZE, TILE_VECTORS, assume, transpose_four, vabs, vd, vdivide, vif_less, vload,
    vmax, vmuladd, vsplat, vstore,
)
from ..common.source cimport feature_at, read_strip, row_start, take_zeros, view_source
from ..common.sparse cimport value_at
from ..distances.metric cimport Formula, FusedSquare
from ..distances.norms cimport sum_of_squares
from ..distances.products cimport fused_products
from ..distances.tile cimport tile
from ..linear.scores cimport exponential
from .decay cimport decay_panel

import numpy as np

cdef enum:
    MAX_EXPONENT = 1024
    UNDERFLOW_EXPONENT = 750  # exp(-750) is 0
    STRIP_BYTES = 128 * 1024  # the panels that all queries share stay in the L2 cache
    DENSE_STRIP = 256  # a tile's values for this many columns stay in the L1 cache
    SPARSE_STRIP = 4096  # wide enough to amortise searching each feature's postings

PANEL_WIDTH = DOUBLE_PANEL
MAX_PRODUCT_EXPONENT = MAX_EXPONENT


cdef class Queries:
    """Some rows of X, or all for None. `Columns.read` makes them."""

    def __cinit__(self, X, const int64_t[::1] rows):
        self.matrix, self.X, self.scratch = X, view_source(X), Scratch()
        self.count = self.X.n_rows if rows is None else rows.shape[0]
        self.rows = <int64_t*>self.scratch.take(self.count * sizeof(int64_t))
        self.squares = take_zeros(self.scratch, self.count + TILE_ROWS)
        cdef Py_ssize_t i
        for i in range(self.count):
            self.rows[i] = i if rows is None else rows[i]
            if not 0 <= self.rows[i] < self.X.n_rows:
                raise ValueError("A row is out of range.")


cdef class Columns:
    """The columns of a kernel matrix. A subclass measures products, or squared distances for the RBF kernel."""

    def __init__(self, kernel, Py_ssize_t count):
        self.kind, self.gamma, self.degree, self.coef0 = kernel
        self.count, self.padded_count = count, whole_panels(count)
        self.strip_width, self.scratch = DENSE_STRIP, Scratch()

    def read(self, X, rows=None):
        """Return some rows of X, or all, as queries for these columns."""
        cdef Queries queries = Queries(X, rows)
        self.prepare(queries)
        queries.columns = self
        return queries

    cdef int prepare(self, Queries queries) except -1:
        raise NotImplementedError

    cdef void measure(self, Queries queries, Py_ssize_t first, Py_ssize_t height, Py_ssize_t start, Py_ssize_t stop,
                      double* out) noexcept nogil:
        pass

    cdef double measure_own(self, Queries queries, Py_ssize_t position) noexcept nogil:
        """Measure a query against the column at the same position, which must be the same row."""
        return 0 if self.kind == RBF else queries.squares[position]

    cdef void transform(self, double* values, Py_ssize_t count) noexcept nogil:
        """Turn whole panels of products or squared distances into the kernel's values."""
        cdef vd gamma = vsplat(self.gamma), coef0 = vsplat(self.coef0), zero = vsplat(0.0), one = vsplat(1.0)
        cdef vd value, result
        cdef Py_ssize_t v, n_vectors = count // DOUBLE_LANES
        cdef int64_t degree
        cdef double rate = self.gamma
        if self.kind == RBF:
            for v in range(count // DOUBLE_PANEL):
                decay_panel(values + v * DOUBLE_PANEL, rate)
        elif self.kind == SIGMOID:
            for v in range(n_vectors):
                value = gamma * vload(values + v * DOUBLE_LANES) + coef0
                result = exponential(vsplat(-2.0) * vabs(value))
                result = vdivide(one - result, one + result)
                vstore(values + v * DOUBLE_LANES, vif_less(value, zero, -result, result))
        elif self.kind == POLY:
            for v in range(n_vectors):
                value = gamma * vload(values + v * DOUBLE_LANES) + coef0
                result, degree = one, self.degree
                while degree > 0:
                    if degree & 1:
                        result = result * value
                    value = value * value
                    degree >>= 1
                vstore(values + v * DOUBLE_LANES, result)

    cdef void evaluate(self, Queries queries, Py_ssize_t first, Py_ssize_t height, Py_ssize_t start, Py_ssize_t stop,
                       double* out) noexcept nogil:
        """Write the kernel between up to TILE_ROWS queries and a strip of columns, in lines `strip_width` apart.

        The strip starts at a panel. Each line is padded to whole panels, as if with columns of zeros. With more than
        two queries, `out` must have room for TILE_ROWS lines.
        """
        cdef Py_ssize_t row
        self.measure(queries, first, height, start, stop, out)
        for row in range(height):
            self.transform(out + row * self.strip_width, whole_panels(stop - start))

    cdef int check(self, Queries queries, Py_ssize_t start, Py_ssize_t stop) except -1:
        if (queries is None or queries.columns is not self or not 0 <= start <= stop <= self.count
                or start % DOUBLE_PANEL):
            raise ValueError("The queries or the range do not fit the columns.")
        return 0

    def fill(self, Queries queries, Py_ssize_t start, Py_ssize_t stop, double[:, :] out not None):
        """Write the kernel between the queries and a range of columns into `out`, whose rows are contiguous."""
        self.check(queries, start, stop)
        if (out.shape[0] != queries.count or out.shape[1] != stop - start
                or out.shape[1] > 1 and out.strides[1] != sizeof(double)):
            raise ValueError("The output does not fit the rows.")
        cdef Scratch scratch = Scratch()
        cdef double* lines = <double*>scratch.take(TILE_ROWS * self.strip_width * sizeof(double))
        cdef Py_ssize_t left = start, right, first, height, row
        with nogil:
            while left < stop:
                first, right = 0, min(left + self.strip_width, stop)
                while first < queries.count:
                    height = min(queries.count - first, TILE_ROWS)
                    self.evaluate(queries, first, height, left, right, lines)
                    for row in range(height):
                        memcpy(&out[first + row, left - start], lines + row * self.strip_width,
                               (right - left) * sizeof(double))
                    first += height
                left = right


cdef inline void store_tile(const vd* totals, Py_ssize_t height, double* out, Py_ssize_t pitch) noexcept nogil:
    cdef Py_ssize_t row, v
    for row in range(height):
        for v in range(TILE_VECTORS):
            vstore(out + row * pitch + v * DOUBLE_LANES, totals[row * TILE_VECTORS + v])


cdef inline void difference_tile(const double* rows, Py_ssize_t height, const double* panel, Py_ssize_t n_features,
                                 double* out, Py_ssize_t pitch) noexcept nogil:
    """Write the squared distances between some rows and a panel. `height` must be a compile-time constant."""
    cdef vd totals[TILE_SIZE]
    cdef Py_ssize_t v
    for v in range(height * TILE_VECTORS):
        totals[v] = vsplat(0.0)
    tile(<FusedSquare*>NULL, <const Formula*>NULL, &totals[0], rows, n_features, height, panel, n_features, NULL)
    store_tile(totals, height, out, pitch)


cdef inline void product_tile(const double* rows, Py_ssize_t height, const double* panel, Py_ssize_t n_features,
                              const double* ahead, const double* row_squares, const double* panel_squares, double* out,
                              Py_ssize_t pitch) noexcept nogil:
    """Write their products likewise, or if the panel's squared norms are given, the squared distances from those."""
    cdef vd totals[TILE_SIZE]
    cdef vd squares
    cdef Py_ssize_t row, v
    assume(ahead != NULL)
    fused_products(rows, height, panel, n_features, ahead, totals)
    if panel_squares == NULL:
        store_tile(totals, height, out, pitch)
        return
    for row in range(height):
        for v in range(TILE_VECTORS):
            squares = vsplat(row_squares[row]) + vload(panel_squares + v * DOUBLE_LANES)
            squares = vmuladd(vsplat(-2.0), totals[row * TILE_VECTORS + v], squares)
            vstore(out + row * pitch + v * DOUBLE_LANES, vmax(vsplat(0.0), squares))


cdef class DenseColumns(Columns):
    """Some rows of X, or all for None, less an origin and transposed into the distance engine's panels.

    The RBF kernel takes differences unless it is given an origin, about which the rows must meet the bound above.
    """

    cdef Py_ssize_t n_features
    cdef bint takes_differences
    cdef double* origin
    cdef double* panels
    cdef double* squares

    def __init__(self, kernel, X, rows, const double[::1] origin):
        cdef Queries source = Queries(X, rows)
        cdef Py_ssize_t n_features = source.X.n_features, group, i, feature, at
        if n_features < 1 or origin is not None and origin.shape[0] != n_features:
            raise ValueError("The origin does not fit the rows.")
        Columns.__init__(self, kernel, source.count)
        self.n_features, self.takes_differences = n_features, self.kind == RBF and origin is None
        self.strip_width = min(whole_panels(1 + STRIP_BYTES // (n_features * sizeof(double))), DENSE_STRIP)
        self.origin = take_zeros(self.scratch, n_features)
        if origin is not None:
            memcpy(self.origin, &origin[0], n_features * sizeof(double))
        self.panels = <double*>self.scratch.take(self.padded_count * n_features * sizeof(double))
        self.squares = take_zeros(self.scratch, self.padded_count)
        cdef double* four = <double*>source.scratch.take(4 * n_features * sizeof(double))
        cdef double* lanes
        with nogil:
            for group in range(self.padded_count // 4):
                for i in range(4):
                    if 4 * group + i < self.count:
                        self.squares[4 * group + i] = self.read_centred(source, 4 * group + i, four + i * n_features)
                    else:
                        memset(four + i * n_features, 0, n_features * sizeof(double))
                at = 4 * group % DOUBLE_PANEL
                lanes = self.panels + (4 * group - at) * n_features + at
                for feature in range(0, n_features - 3, 4):
                    transpose_four(four + feature, four + n_features + feature, four + 2 * n_features + feature,
                                   four + 3 * n_features + feature, lanes + feature * DOUBLE_PANEL, DOUBLE_PANEL)
                for feature in range(n_features // 4 * 4, n_features):
                    for i in range(4):
                        lanes[feature * DOUBLE_PANEL + i] = four[i * n_features + feature]

    cdef double read_centred(self, Queries source, Py_ssize_t position, double* out) noexcept nogil:
        """Copy a row less the origin, and return its squared norm."""
        cdef Py_ssize_t feature
        if source.X.is_dense:
            read_row(&source.X.dense, source.rows[position], out, 1)
        else:
            read_strip(&source.X, source.rows[position], 1, out, 0)
        for feature in range(self.n_features):
            out[feature] -= self.origin[feature]
        cdef double square = sum_of_squares(out, self.n_features)
        if square == INFINITY and self.kind == RBF and not self.takes_differences:
            memset(out, 0, self.n_features * sizeof(double))  # an infinite product would make the distance NaN
        return square

    cdef int prepare(self, Queries queries) except -1:
        cdef Py_ssize_t i, n_features = self.n_features
        if queries.X.n_features != n_features:
            raise ValueError("The queries do not fit the columns.")
        queries.values = <double*>queries.scratch.take((queries.count + TILE_ROWS) * n_features * sizeof(double))
        with nogil:
            for i in range(queries.count):
                queries.squares[i] = self.read_centred(queries, i, queries.values + i * n_features)
            memset(queries.values + queries.count * n_features, 0, TILE_ROWS * n_features * sizeof(double))
        return 0

    def combine(self, X, rows, const double[::1] coefficients not None):
        """Return one query, the weighted sum of these rows. Under the linear kernel it stands for them all."""
        cdef Queries terms = self.read(X, rows), total = self.read(X, rows[:1])
        cdef Py_ssize_t i, feature
        if not 0 < terms.count == coefficients.shape[0]:
            raise ValueError("The coefficients do not fit the rows.")
        with nogil:
            memset(total.values, 0, self.n_features * sizeof(double))
            for i in range(terms.count):
                for feature in range(self.n_features):
                    total.values[feature] += coefficients[i] * terms.values[i * self.n_features + feature]
        return total

    cdef void measure(self, Queries queries, Py_ssize_t first, Py_ssize_t height, Py_ssize_t start, Py_ssize_t stop,
                      double* out) noexcept nogil:
        cdef Py_ssize_t row
        if height > 2:  # a single row waits on its sums, and takes a third as long as a whole tile
            measure_tiles(self, queries, first, TILE_ROWS, start, stop, out)
        else:
            for row in range(height):
                measure_tiles(self, queries, first + row, 1, start, stop, out + row * self.strip_width)


cdef inline void measure_tiles(DenseColumns columns, Queries queries, Py_ssize_t first, Py_ssize_t height,
                               Py_ssize_t start, Py_ssize_t stop, double* out) noexcept nogil:
    cdef Py_ssize_t n_features = columns.n_features, pitch = columns.strip_width
    cdef const double* rows = queries.values + first * n_features
    cdef const double* panel
    # Successive tiles of queries fetch successive pieces of the next strip, which would otherwise wait for memory.
    cdef Py_ssize_t lead = (pitch + first // TILE_ROWS % TILE_VECTORS * DOUBLE_LANES) * n_features
    while start < stop:
        panel = columns.panels + start * n_features
        if columns.takes_differences:
            difference_tile(rows, height, panel, n_features, out, pitch)
        else:
            product_tile(rows, height, panel, n_features, panel + lead, queries.squares + first,
                         columns.squares + start if columns.kind == RBF else NULL, out, pitch)
        start, out = start + DOUBLE_PANEL, out + DOUBLE_PANEL


cdef inline Py_ssize_t lower_bound(const int64_t* values, Py_ssize_t start, Py_ssize_t stop,
                                   int64_t wanted) noexcept nogil:
    """Return the first position in a sorted range whose value is at least `wanted`."""
    cdef Py_ssize_t count = stop - start, half
    while count > 1:
        half = count // 2
        start += half * (values[start + half - 1] < wanted)
        count -= half
    return start + (count == 1 and values[start] < wanted)


cdef void write_sparse_squares(Queries queries) noexcept nogil:
    cdef Py_ssize_t i, at
    for i in range(queries.count):
        for at in range(row_start(&queries.X, queries.rows[i]), row_start(&queries.X, queries.rows[i] + 1)):
            queries.squares[i] += value_at(&queries.X.sparse, at) * value_at(&queries.X.sparse, at)


cdef double sparse_squared_distance(const Source* X, Py_ssize_t x, const Source* Y, Py_ssize_t y) noexcept nogil:
    cdef Py_ssize_t i = row_start(X, x), x_stop = row_start(X, x + 1), j = row_start(Y, y), y_stop = row_start(Y, y + 1)
    cdef Py_ssize_t left, right
    cdef double total = 0, gap
    while i < x_stop or j < y_stop:
        left = feature_at(X, i) if i < x_stop else X.n_features
        right = feature_at(Y, j) if j < y_stop else X.n_features
        gap = (value_at(&X.sparse, i) if left <= right else 0) - (value_at(&Y.sparse, j) if right <= left else 0)
        total += gap * gap
        i, j = i + (left <= right), j + (right <= left)
    return total


cdef class SparseColumns(Columns):
    """Some rows of a CSR matrix, or all for None, as postings: for each feature, the columns that have it.

    A product visits only the features that both rows have.
    """

    cdef Queries source
    cdef double largest_square
    cdef const int64_t[::1] features  # those that have postings, or None if all have
    cdef const int64_t[::1] offsets
    cdef const int64_t[::1] positions
    cdef const double[::1] values

    def __init__(self, kernel, X, rows):
        held = X.copy() if rows is None else X[rows]
        self.source = Queries(held, None)
        Columns.__init__(self, kernel, self.source.count)
        self.strip_width = min(whole_panels(self.count + 1), SPARSE_STRIP)
        write_sparse_squares(self.source)
        cdef Py_ssize_t i
        for i in range(self.count):
            self.largest_square = max(self.largest_square, self.source.squares[i])
        self.features = None
        if self.source.X.n_features > 16 * held.nnz:  # most lists would be empty
            features, renumbered = np.unique(held.indices, return_inverse=True)
            self.features = features.astype(np.int64)
            held = type(held)((held.data, renumbered, held.indptr), (self.count, len(features) + 1))
        postings = held.tocsc()
        self.offsets, self.positions = postings.indptr.astype(np.int64), postings.indices.astype(np.int64)
        self.values = postings.data.astype(np.float64, copy=False)

    cdef int prepare(self, Queries queries) except -1:
        if queries.X.is_dense or queries.X.n_features != self.source.X.n_features:
            raise ValueError("The queries do not fit the columns.")
        write_sparse_squares(queries)
        return 0

    cdef void measure(self, Queries queries, Py_ssize_t first, Py_ssize_t height, Py_ssize_t start, Py_ssize_t stop,
                      double* out) noexcept nogil:
        cdef Py_ssize_t row
        for row in range(height):
            self.multiply(&queries.X, queries.rows[first + row], start, stop, out + row * self.strip_width)
            if self.kind == RBF:
                self.to_distances(queries, first + row, start, stop, out + row * self.strip_width)

    cdef void multiply(self, const Source* X, Py_ssize_t row, Py_ssize_t start, Py_ssize_t stop,
                       double* out) noexcept nogil:
        cdef Py_ssize_t at, feature, posting, end, line = 0
        cdef const int64_t* positions = &self.positions[0]
        cdef const double* values = &self.values[0]
        cdef double value
        memset(out, 0, whole_panels(stop - start) * sizeof(double))
        for at in range(row_start(X, row), row_start(X, row + 1)):
            feature, value = feature_at(X, at), value_at(&X.sparse, at)
            if self.features is None:
                line = feature
            else:
                line = lower_bound(&self.features[0], line, self.features.shape[0], feature)
                if line == self.features.shape[0] or self.features[line] != feature:
                    continue
            posting, end = self.offsets[line], self.offsets[line + 1]
            if start > 0:
                posting = lower_bound(positions, posting, end, start)
            while posting < end and positions[posting] < stop:
                out[positions[posting] - start] += value * values[posting]
                posting += 1

    cdef void to_distances(self, Queries queries, Py_ssize_t query, Py_ssize_t start, Py_ssize_t stop,
                           double* out) noexcept nogil:
        """Turn a query's products into squared distances. Those that products cannot give are measured again."""
        cdef double square = queries.squares[query]
        cdef const double* squares = self.source.squares + start
        cdef Py_ssize_t i
        for i in range(stop - start):
            out[i] = square + squares[i] - 2 * out[i]
            out[i] = 0 if out[i] < 0 else out[i]
        if self.gamma * (square + self.largest_square) <= 2 * MAX_EXPONENT:
            return
        for i in range(stop - start):  # 1e-6 is far more than the relative error of any sum
            if not (self.gamma * (square + squares[i]) <= 2 * MAX_EXPONENT
                    or self.gamma * (out[i] - 1e-6 * (square + squares[i])) > UNDERFLOW_EXPONENT):
                out[i] = sparse_squared_distance(&queries.X, queries.rows[query], &self.source.X, start + i)


cdef class PrecomputedColumns(Columns):
    """Some columns of a kernel matrix that the queries are rows of."""

    cdef int64_t* positions
    cdef Py_ssize_t min_width

    def __init__(self, const int64_t[::1] positions not None):
        Columns.__init__(self, (LINEAR, 0, 0, 0), positions.shape[0])
        self.positions = <int64_t*>self.scratch.take(self.count * sizeof(int64_t))
        cdef Py_ssize_t i
        for i in range(self.count):
            if not 0 <= positions[i] < 1LL << 62:
                raise ValueError("A column is out of range.")
            self.positions[i], self.min_width = positions[i], max(self.min_width, positions[i] + 1)

    cdef int prepare(self, Queries queries) except -1:
        if not queries.X.is_dense or queries.X.n_features < self.min_width:
            raise ValueError("The queries do not fit the columns.")
        return 0

    cdef double measure_own(self, Queries queries, Py_ssize_t position) noexcept nogil:
        return entry(&queries.X.dense, queries.rows[position], self.positions[position])

    cdef void measure(self, Queries queries, Py_ssize_t first, Py_ssize_t height, Py_ssize_t start, Py_ssize_t stop,
                      double* out) noexcept nogil:
        cdef Dense K = queries.X.dense
        cdef Py_ssize_t row, i
        cdef double* line
        for row in range(height):
            line = out + row * self.strip_width
            for i in range(stop - start):
                line[i] = entry(&K, queries.rows[first + row], self.positions[start + i])
            for i in range(stop - start, whole_panels(stop - start)):
                line[i] = 0


cdef inline double entry(const Dense* X, Py_ssize_t row, Py_ssize_t column) noexcept nogil:
    cdef const char* address = X.data + row * X.row_stride + column * X.feature_stride
    return (<const double*>address)[0] if X.is_double else (<const float*>address)[0]


def measure_spread(matrix):
    """Return the mean of dense rows, and each row's squared distance from it. The memory order changes no bit."""
    cdef Dense X = view_dense(matrix)
    means, distances = np.zeros(X.n_features), np.empty(X.n_rows)
    cdef double[::1] mean = means, squares = distances, values = np.empty(X.n_features)
    cdef Py_ssize_t row, feature
    with nogil:
        for row in range(X.n_rows):
            read_row(&X, row, &values[0], 1)
            for feature in range(X.n_features):
                mean[feature] += values[feature]
        for feature in range(X.n_features):
            mean[feature] /= X.n_rows
        for row in range(X.n_rows):
            read_row(&X, row, &values[0], 1)
            for feature in range(X.n_features):
                values[feature] -= mean[feature]
            squares[row] = sum_of_squares(&values[0], X.n_features)
    return means, distances
