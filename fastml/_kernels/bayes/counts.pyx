# build: simd
"""Weighted totals by class: of each column's values, or of each of its categories."""

from libc.stdint cimport int64_t

from ..common.scratch cimport Scratch
from ..common.simd cimport DOUBLE_LANES, vat_most, vd, vif_less, vload, vmin, vmuladd, vsplat, vstore, vsum
from ..common.source cimport Source, feature_at, padded, prefetch_rows, read_strip, row_start, take_zeros, view_source
from ..common.sparse cimport value_at

cdef enum:
    STRIP = 16
    AHEAD = 4  # rows


cdef const double* view_weights(const Source* X, const int64_t[::1] codes, const double[::1] weights) except? NULL:
    if codes.shape[0] != X.n_rows or weights is not None and weights.shape[0] != X.n_rows:
        raise ValueError("The classes and weights do not fit the rows.")
    if weights is None:
        return NULL
    return &weights[0]


def add_dense(rows, const int64_t[::1] codes not None, const double[::1] weights, threshold, double[:, ::1] sums):
    """With a `threshold`, a value counts 1 above it and otherwise 0. Returns False if a count may be negative or not
    finite."""
    cdef Source X = view_source(rows)
    cdef const double* row_weights = view_weights(&X, codes, weights)
    cdef Py_ssize_t width = padded(X.n_features), k = sums.shape[0], first = 0, count, i, v
    cdef Py_ssize_t height = STRIP if X.is_by_column else 1
    if sums.shape[1] != X.n_features or not X.is_dense:
        raise ValueError("The sums do not fit the rows.")
    cdef Scratch scratch = Scratch()
    cdef double* strip = take_zeros(scratch, height * width)
    cdef double* totals = take_zeros(scratch, k * width)
    cdef double* own
    cdef bint is_binary = threshold is not None
    cdef double cut = threshold or 0
    cdef vd values, weight, zero = vsplat(0.0), least = zero, spoilt = zero
    with nogil:
        while first < X.n_rows:
            count = min(height, X.n_rows - first)
            prefetch_rows(&X, first + AHEAD, count)
            read_strip(&X, first, count, strip, width)
            for i in range(count):
                own = totals + min(max(codes[first + i], 0), k - 1) * width
                weight = vsplat(1.0 if row_weights == NULL else row_weights[first + i])
                for v in range(width // DOUBLE_LANES):
                    values = vload(strip + i * width + v * DOUBLE_LANES)
                    if is_binary:
                        values = vif_less(vsplat(cut), values, vsplat(1.0), zero) + (values - values)
                    least = vmin(least, values)
                    vstore(own + v * DOUBLE_LANES, vmuladd(weight, values, vload(own + v * DOUBLE_LANES)))
            first += count
        for i in range(k):
            for v in range(width // DOUBLE_LANES):
                spoilt = spoilt + vload(totals + i * width + v * DOUBLE_LANES) * zero
            for v in range(X.n_features):
                sums[i, v] += totals[i * width + v]
    return vsum(spoilt) == 0 and vat_most(zero, least) == (1u << DOUBLE_LANES) - 1


def add_sparse(rows, const int64_t[::1] codes not None, const double[::1] weights, threshold, double[:, ::1] sums):
    """The same, but rows whose class has no row in `sums` are skipped. So threads can share out the classes."""
    cdef Source X = view_source(rows)
    cdef const double* row_weights = view_weights(&X, codes, weights)
    if sums.shape[1] != X.n_features or X.is_dense:
        raise ValueError("The sums do not fit the rows.")
    cdef bint is_binary = threshold is not None, is_clean = True
    cdef double cut = threshold or 0, value, weight
    cdef double* own
    cdef Py_ssize_t row, at
    with nogil:
        for row in range(X.n_rows):
            if not 0 <= codes[row] < sums.shape[0]:
                continue
            own, weight = &sums[codes[row], 0], 1.0 if row_weights == NULL else row_weights[row]
            for at in range(row_start(&X, row), row_start(&X, row + 1)):
                value = value_at(&X.sparse, at)
                is_clean &= (value - value == 0) & (is_binary | (value >= 0))
                own[feature_at(&X, at)] += weight * (<double>(value > cut) if is_binary else value)
    return is_clean


def add_categories(rows, const int64_t[::1] codes not None, const double[::1] weights, const int64_t[::1] starts,
                   double[:, ::1] table, double[::1] greatest):
    """Column j's categories are the rows of `table` from `starts[j]`, and a class is a column of it.

    A value without a row there only raises `greatest`. Returns False if any was NaN, negative or fractional.
    """
    cdef Source X = view_source(rows)
    cdef const double* row_weights = view_weights(&X, codes, weights)
    cdef Py_ssize_t d = X.n_features, k = table.shape[1], first = 0, count, i, feature, code
    if starts.shape[0] != d + 1 or starts[d] != table.shape[0] or greatest.shape[0] != d:
        raise ValueError("The table does not fit the rows.")
    cdef Scratch scratch = Scratch()
    cdef double* strip = take_zeros(scratch, STRIP * d)
    cdef double value, weight
    cdef bint is_clean = True
    with nogil:
        while first < X.n_rows:
            count = min(STRIP, X.n_rows - first)
            read_strip(&X, first, count, strip, d)
            for i in range(count):
                prefetch_rows(&X, first + STRIP + i, 1)
                code = min(max(codes[first + i], 0), k - 1)
                weight = 1.0 if row_weights == NULL else row_weights[first + i]
                for feature in range(d):
                    value = strip[i * d + feature]
                    if value > greatest[feature]:
                        greatest[feature] = value
                    if 0 <= value < starts[feature + 1] - starts[feature]:
                        table[starts[feature] + <int64_t>value, code] += weight
                    is_clean &= 0 <= value < 1e18 and <int64_t>value == value
            first += count
    return is_clean
