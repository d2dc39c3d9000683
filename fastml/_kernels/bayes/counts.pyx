# build: simd
"""Weighted sums by class: of each column's values, or of the rows in each of its categories.

`codes` holds each row's class, and `weights` its weight or None. Each function adds to the arrays that it is given.
"""

from libc.stdint cimport int64_t

from ..common.scratch cimport Scratch
from ..common.simd cimport DOUBLE_LANES, vat_most, vd, vif_less, vload, vmin, vmuladd, vsplat, vstore, vsum
from ..common.source cimport Source, feature_at, padded, prefetch_rows, read_strip, row_start, take_zeros, view_source
from ..common.sparse cimport value_at

cdef enum:
    STRIP = 16  # rows that are converted to float64 together
    PREFETCH_DISTANCE = 4  # rows


cdef const double* view_weights(const Source* X, const int64_t[::1] codes, const double[::1] weights) except? NULL:
    """Check that each row has a class and a weight, and return the weights, or NULL if there are none."""
    if codes.shape[0] != X.n_rows or weights is not None and weights.shape[0] != X.n_rows:
        raise ValueError("The classes and weights do not fit the rows.")
    if weights is None:
        return NULL
    return &weights[0]


def add_dense(rows, const int64_t[::1] codes not None, const double[::1] weights, threshold, double[:, ::1] sums):
    """Add each dense row to its class's row of `sums`. Return False if a value may be negative or not finite.

    With a `threshold`, a value counts as 1 if it is above it, and otherwise as 0.
    """
    cdef Source X = view_source(rows)
    cdef const double* row_weights = view_weights(&X, codes, weights)
    cdef Py_ssize_t width = padded(X.n_features), n_classes = sums.shape[0], first = 0, count, i, v
    cdef Py_ssize_t height = STRIP if X.is_by_column else 1
    if sums.shape[1] != X.n_features or not X.is_dense:
        raise ValueError("The sums do not fit the rows.")
    cdef Scratch scratch = Scratch()
    cdef double* strip = take_zeros(scratch, height * width)
    cdef double* totals = take_zeros(scratch, n_classes * width)
    cdef double* class_sums
    cdef bint is_binary = threshold is not None
    cdef double cutoff = threshold or 0
    cdef vd values, weight, zero = vsplat(0.0), minimum = zero
    cdef vd non_finite = zero  # becomes NaN if any total is not finite
    with nogil:
        while first < X.n_rows:
            count = min(height, X.n_rows - first)
            prefetch_rows(&X, first + PREFETCH_DISTANCE, count)
            read_strip(&X, first, count, strip, width)
            for i in range(count):
                class_sums = totals + min(max(codes[first + i], 0), n_classes - 1) * width
                weight = vsplat(1.0 if row_weights == NULL else row_weights[first + i])
                for v in range(width // DOUBLE_LANES):
                    values = vload(strip + i * width + v * DOUBLE_LANES)
                    if is_binary:  # values - values is NaN for a value that is not finite, and otherwise 0
                        values = vif_less(vsplat(cutoff), values, vsplat(1.0), zero) + (values - values)
                    minimum = vmin(minimum, values)
                    vstore(class_sums + v * DOUBLE_LANES,
                           vmuladd(weight, values, vload(class_sums + v * DOUBLE_LANES)))
            first += count
        for i in range(n_classes):
            for v in range(width // DOUBLE_LANES):
                non_finite = non_finite + vload(totals + i * width + v * DOUBLE_LANES) * zero
            for v in range(X.n_features):
                sums[i, v] += totals[i * width + v]
    return vsum(non_finite) == 0 and vat_most(zero, minimum) == (1u << DOUBLE_LANES) - 1


def add_sparse(rows, const int64_t[::1] codes not None, const double[::1] weights, threshold, double[:, ::1] sums):
    """Do as `add_dense` does, for CSR rows.

    A row is skipped if its class has no row in `sums`, so that threads can divide the classes among them.
    """
    cdef Source X = view_source(rows)
    cdef const double* row_weights = view_weights(&X, codes, weights)
    if sums.shape[1] != X.n_features or X.is_dense:
        raise ValueError("The sums do not fit the rows.")
    cdef bint is_binary = threshold is not None, is_valid = True
    cdef double cutoff = threshold or 0, value, weight
    cdef double* class_sums
    cdef Py_ssize_t row, at
    with nogil:
        for row in range(X.n_rows):
            if not 0 <= codes[row] < sums.shape[0]:
                continue
            class_sums, weight = &sums[codes[row], 0], 1.0 if row_weights == NULL else row_weights[row]
            for at in range(row_start(&X, row), row_start(&X, row + 1)):
                value = value_at(&X.sparse, at)
                is_valid &= (value - value == 0) & (is_binary | (value >= 0))
                class_sums[feature_at(&X, at)] += weight * (<double>(value > cutoff) if is_binary else value)
    return is_valid


def add_categories(rows, const int64_t[::1] codes not None, const double[::1] weights, const int64_t[::1] offsets,
                   double[:, ::1] table, double[::1] maxima):
    """Count each column's categories by class. Return False if a value is NaN, negative or fractional.

    The count of category v of column j in class c is `table[offsets[j] + v, c]`. A value with no place in the table is
    not counted, but `maxima` records each column's greatest value, so that the caller can size a larger table.
    """
    cdef Source X = view_source(rows)
    cdef const double* row_weights = view_weights(&X, codes, weights)
    cdef Py_ssize_t n_features = X.n_features, n_classes = table.shape[1], first = 0, count, i, feature, code
    if offsets.shape[0] != n_features + 1 or offsets[n_features] != table.shape[0] or maxima.shape[0] != n_features:
        raise ValueError("The table does not fit the rows.")
    cdef Scratch scratch = Scratch()
    cdef double* strip = take_zeros(scratch, STRIP * n_features)
    cdef double value, weight
    cdef bint is_valid = True
    with nogil:
        while first < X.n_rows:
            count = min(STRIP, X.n_rows - first)
            read_strip(&X, first, count, strip, n_features)
            for i in range(count):
                prefetch_rows(&X, first + STRIP + i, 1)
                code = min(max(codes[first + i], 0), n_classes - 1)
                weight = 1.0 if row_weights == NULL else row_weights[first + i]
                for feature in range(n_features):
                    value = strip[i * n_features + feature]
                    if value > maxima[feature]:
                        maxima[feature] = value
                    if 0 <= value < offsets[feature + 1] - offsets[feature]:
                        table[offsets[feature] + <int64_t>value, code] += weight
                    is_valid &= 0 <= value < 1e18 and <int64_t>value == value
            first += count
    return is_valid
