# build: simd
"""The dot products of rows with each class's coefficients, and the transposed product that makes a gradient."""

from .scores cimport STRIP, TILE_HEIGHT
from ..common.simd cimport DOUBLE_LANES, vadd_four_sums, vd, vheld, vif_less, vload, vmuladd, vsplat, vstore, vsum
from ..common.source cimport prefetch_rows, read_strip, take_zeros
from .sparse_products cimport add_row_dots, add_scaled_rows, add_sparse_row_to, multiply_sparse_row

cdef enum:
    TILE_CLASSES = 3
    TILE_VECTORS = 4
    TILE_SIZE = 12  # accumulators, which stay in registers


cdef inline double multiply_tile(const double* rows, const double* coefficients, Py_ssize_t n_classes, Py_ssize_t width,
                                 double* scores) noexcept nogil:
    """Add the dot products of TILE_HEIGHT rows with `n_classes` classes to the scores.

    `n_classes` must be a compile-time constant. Return the sum of the first class's products, to check it for NaN.
    """
    cdef vd totals[TILE_SIZE]
    cdef vd values
    cdef Py_ssize_t v, i, c
    for i in range(TILE_HEIGHT * n_classes):
        totals[i] = vsplat(0.0)
    for v in range(width // DOUBLE_LANES):
        for i in range(TILE_HEIGHT):
            values = vheld(vload(rows + i * width + v * DOUBLE_LANES))
            for c in range(n_classes):
                totals[c * TILE_HEIGHT + i] = vmuladd(values, vload(coefficients + c * width + v * DOUBLE_LANES),
                                                      totals[c * TILE_HEIGHT + i])
    for c in range(n_classes):
        vadd_four_sums(scores + c * STRIP, totals + c * TILE_HEIGHT)
    return vsum((totals[0] + totals[1]) + (totals[2] + totals[3]))


cdef inline void gather_tile(const double* rows, Py_ssize_t count, Py_ssize_t width, const double* factors,
                             Py_ssize_t n_classes, Py_ssize_t n_vectors, double* sums) noexcept nogil:
    """Add `factors @ rows` to `sums`, for `n_vectors` vectors of features. It and `n_classes` must be constants."""
    cdef vd totals[TILE_SIZE]
    cdef vd values
    cdef Py_ssize_t v, i, c
    for c in range(n_classes):
        for v in range(n_vectors):
            totals[c * n_vectors + v] = vload(sums + c * width + v * DOUBLE_LANES)
    for i in range(count):
        for v in range(n_vectors):
            values = vload(rows + i * width + v * DOUBLE_LANES)
            for c in range(n_classes):
                totals[c * n_vectors + v] = vmuladd(values, vsplat(factors[c * STRIP + i]), totals[c * n_vectors + v])
    for c in range(n_classes):
        for v in range(n_vectors):
            vstore(sums + c * width + v * DOUBLE_LANES, totals[c * n_vectors + v])


cdef inline void gather_classes(const double* rows, Py_ssize_t count, Py_ssize_t width, const double* factors,
                                Py_ssize_t n_classes, double* sums) noexcept nogil:
    """Add `factors @ rows` to `sums`, for all the features and up to TILE_CLASSES classes."""
    cdef Py_ssize_t at = 0
    while at + TILE_VECTORS * DOUBLE_LANES <= width:
        gather_tile(rows + at, count, width, factors, n_classes, TILE_VECTORS, sums + at)
        at += TILE_VECTORS * DOUBLE_LANES
    while at < width:
        gather_tile(rows + at, count, width, factors, n_classes, 1, sums + at)
        at += DOUBLE_LANES


cdef class Products(Terms):
    """Adds the dot product of a row with each class's coefficients to that class's score.

    Dense rows may first be centred on an `origin`, or binarised: 1 above a `threshold`, and otherwise 0.
    Sparse rows are quickest with `coefficients` in Fortran order.
    """

    def __init__(self, rows, const double[:, :] coefficients not None, const double[::1] origin=None, threshold=None):
        cdef double* padded_origin
        cdef Py_ssize_t feature
        self.bind(rows, coefficients.shape[0], coefficients.shape[1])
        self.coefficients, self.is_binary, self.threshold = coefficients, threshold is not None, threshold or 0
        if not self.X.is_dense:
            self.totals = take_zeros(self.scratch, self.n_classes)
            return
        self.padded_coefficients = self.copy_padded(coefficients)
        if origin is not None:
            self.origin = padded_origin = take_zeros(self.scratch, self.width)
            for feature in range(min(self.X.n_features, origin.shape[0])):
                padded_origin[feature] = origin[feature]

    cdef bint add(self, Py_ssize_t first, Py_ssize_t count, double* scores) noexcept nogil:
        # Even 0 times infinity is NaN, so one class's products reveal any value that is not finite.
        cdef double total = (
            self.add_dense(first, count, scores) if self.X.is_dense else self.add_sparse(first, count, scores))
        return total - total == 0

    cdef double add_dense(self, Py_ssize_t first, Py_ssize_t count, double* scores) noexcept nogil:
        cdef Py_ssize_t width = self.width, i, c, v
        cdef double* rows = self.strip
        cdef const double* coefficients = self.padded_coefficients
        cdef double total = 0
        cdef vd values
        read_strip(&self.X, first, count, rows, width)
        for i in range(count if self.origin != NULL or self.is_binary else 0):
            for v in range(width // DOUBLE_LANES):
                values = vload(rows + i * width + v * DOUBLE_LANES)
                if self.is_binary:
                    values = vif_less(vsplat(self.threshold), values, vsplat(1.0), vsplat(0.0)) + (values - values)
                else:
                    values = values - vload(self.origin + v * DOUBLE_LANES)
                vstore(rows + i * width + v * DOUBLE_LANES, values)
        i = 0
        while i < count:
            c = 0
            while c < self.n_classes:
                prefetch_rows(&self.X, first + STRIP + i + c // TILE_CLASSES,
                              1 if c + TILE_CLASSES < self.n_classes else TILE_HEIGHT - c // TILE_CLASSES)
                if c + 1 == self.n_classes:
                    total += multiply_tile(rows + i * width, coefficients + c * width, 1, width, scores + c * STRIP + i)
                elif c + 2 == self.n_classes:
                    total += multiply_tile(rows + i * width, coefficients + c * width, 2, width, scores + c * STRIP + i)
                else:
                    total += multiply_tile(rows + i * width, coefficients + c * width, 3, width, scores + c * STRIP + i)
                c += TILE_CLASSES
            i += TILE_HEIGHT
        return total

    cdef double add_sparse(self, Py_ssize_t first, Py_ssize_t count, double* scores) noexcept nogil:
        cdef Py_ssize_t class_step = self.coefficients.strides[0] // <Py_ssize_t>sizeof(double), i, c
        cdef Py_ssize_t step = self.coefficients.strides[1] // <Py_ssize_t>sizeof(double)
        cdef double total = 0
        if self.n_classes == 1 and step == 1:
            return add_row_dots(&self.X, first, count, &self.coefficients[0, 0], scores)
        for i in range(count):
            multiply_sparse_row(&self.X, first + i, &self.coefficients[0, 0], step, class_step, self.n_classes,
                                self.totals)
            total += self.totals[0]
            for c in range(self.n_classes):
                scores[c * STRIP + i] += self.totals[c]
        return total

    cdef void add_transposed(self, Py_ssize_t first, Py_ssize_t count, const double* factors,
                             double* sums) noexcept nogil:
        """Add to each class's `sums` the rows that were last scored, each times its factor for that class.

        `factors` are laid out as scores are. The layout of the result is `sums[class * width + feature]` for dense
        rows, and `sums[feature * n_classes + class]` for sparse ones.
        """
        cdef Py_ssize_t k = self.n_classes, width = self.width, c = 0, i
        while self.X.is_dense and c < k:
            if c + 1 == k:
                gather_classes(self.strip, count, width, factors + c * STRIP, 1, sums + c * width)
            elif c + 2 == k:
                gather_classes(self.strip, count, width, factors + c * STRIP, 2, sums + c * width)
            else:
                gather_classes(self.strip, count, width, factors + c * STRIP, 3, sums + c * width)
            c += TILE_CLASSES
        if k == 1 and not self.X.is_dense:
            add_scaled_rows(&self.X, first, count, factors, sums)
            return
        for i in range(0 if self.X.is_dense else count):
            for c in range(k):
                self.totals[c] = factors[c * STRIP + i]
            add_sparse_row_to(&self.X, first + i, self.totals, k, sums)
