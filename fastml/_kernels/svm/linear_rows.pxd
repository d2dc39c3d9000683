"""The rows of a linear machine, read where they lie. Each ends in a constant, whose weight gives the intercept."""

from libc.stdint cimport int32_t, int64_t

from ..common.dense cimport prefetch_row
from ..common.simd cimport DOUBLE_LANES, prefetch, real, vd, vload, vload_doubles, vmuladd, vsplat, vstore, vsum
from ..common.source cimport Source, row_start, view_source
from ..common.sparse cimport index

cdef enum:
    CACHE_LINE = 64
    PREFETCHED_LINES = 16  # of a row; the processor's own prefetcher follows a longer one


cdef struct Rows:
    Source X
    double constant
    Py_ssize_t width  # the features and the constant


cdef inline Rows view_rows(matrix, double constant) except *:
    """View dense rows whose values are adjacent, or CSR rows of float64 values whose indices have been checked."""
    cdef Source X = view_source(matrix)
    if X.is_dense and X.n_features > 1 and X.dense.feature_stride != (8 if X.dense.is_double else 4):
        raise ValueError("The values of a row must be adjacent.")
    if not (X.is_dense or X.sparse.is_double):
        raise ValueError("Sparse values must be float64.")
    return Rows(X, constant, X.n_features + 1)


cdef inline double dense_dot(const real* values, const double* w, Py_ssize_t size) noexcept nogil:
    cdef vd first = vsplat(0.0), second = vsplat(0.0)  # independent sums hide the latency of adding
    cdef Py_ssize_t at = 0, i
    cdef double rest = 0
    while at + 2 * DOUBLE_LANES <= size:
        first = vmuladd(vload_doubles(values + at), vload(w + at), first)
        second = vmuladd(vload_doubles(values + at + DOUBLE_LANES), vload(w + at + DOUBLE_LANES), second)
        at += 2 * DOUBLE_LANES
    if at + DOUBLE_LANES <= size:
        first = vmuladd(vload_doubles(values + at), vload(w + at), first)
        at += DOUBLE_LANES
    for i in range(DOUBLE_LANES - 1):  # a constant bound, so that the compiler unrolls it
        if at + i < size:
            rest += values[at + i] * w[at + i]
    return vsum(first + second) + rest


cdef inline void dense_add(const real* values, double factor, double* out, Py_ssize_t size) noexcept nogil:
    cdef vd factors = vsplat(factor)
    cdef Py_ssize_t at = 0, i
    while at + DOUBLE_LANES <= size:
        vstore(out + at, vmuladd(factors, vload_doubles(values + at), vload(out + at)))
        at += DOUBLE_LANES
    for i in range(DOUBLE_LANES - 1):
        if at + i < size:
            out[at + i] += factor * values[at + i]


cdef inline double sparse_dot(const index* offsets, const index* features, const double* values,
                              const double* w) noexcept nogil:
    cdef Py_ssize_t at = offsets[0], stop = offsets[1]
    cdef double first = 0, second = 0
    while at + 4 <= stop:
        first += values[at] * w[features[at]] + values[at + 1] * w[features[at + 1]]
        second += values[at + 2] * w[features[at + 2]] + values[at + 3] * w[features[at + 3]]
        at += 4
    while at < stop:
        first += values[at] * w[features[at]]
        at += 1
    return first + second


cdef inline void sparse_add(const index* offsets, const index* features, const double* values, double factor,
                            double* out) noexcept nogil:
    cdef Py_ssize_t at
    for at in range(offsets[0], offsets[1]):
        out[features[at]] += factor * values[at]


cdef inline double row_dot(const Rows* rows, Py_ssize_t row, const double* w) noexcept nogil:
    """Return the product of a row with `width` weights."""
    cdef const Source* X = &rows.X
    cdef const char* values = X.dense.data + row * X.dense.row_stride
    cdef double last = rows.constant * w[X.n_features]
    if X.is_dense and X.dense.is_double:
        return last + dense_dot(<const double*>values, w, X.n_features)
    if X.is_dense:
        return last + dense_dot(<const float*>values, w, X.n_features)
    if X.sparse.has_long_indices:
        return last + sparse_dot(<const int64_t*>X.sparse.offsets + row, <const int64_t*>X.sparse.features,
                                 <const double*>X.sparse.values, w)
    return last + sparse_dot(<const int32_t*>X.sparse.offsets + row, <const int32_t*>X.sparse.features,
                             <const double*>X.sparse.values, w)


cdef inline void add_row(const Rows* rows, Py_ssize_t row, double factor, double* out) noexcept nogil:
    """Add a multiple of a row to `width` sums."""
    cdef const Source* X = &rows.X
    cdef const char* values = X.dense.data + row * X.dense.row_stride
    out[X.n_features] += factor * rows.constant
    if X.is_dense and X.dense.is_double:
        dense_add(<const double*>values, factor, out, X.n_features)
    elif X.is_dense:
        dense_add(<const float*>values, factor, out, X.n_features)
    elif X.sparse.has_long_indices:
        sparse_add(<const int64_t*>X.sparse.offsets + row, <const int64_t*>X.sparse.features,
                   <const double*>X.sparse.values, factor, out)
    else:
        sparse_add(<const int32_t*>X.sparse.offsets + row, <const int32_t*>X.sparse.features,
                   <const double*>X.sparse.values, factor, out)


cdef inline Py_ssize_t row_length(const Rows* rows, Py_ssize_t row) noexcept nogil:
    """Return the number of a row's stored values, less the constant."""
    return rows.X.n_features if rows.X.is_dense else row_start(&rows.X, row + 1) - row_start(&rows.X, row)


cdef inline void prefetch_start(const Rows* rows, Py_ssize_t row) noexcept nogil:
    """Ask for a row's first cache lines. A sparse row's length is ignored, since a loop over it would mispredict."""
    cdef const Source* X = &rows.X
    cdef Py_ssize_t line, start
    if X.is_dense:
        prefetch_row(&X.dense, row)
        return
    start = row_start(X, row)
    for line in range(PREFETCHED_LINES):
        prefetch(<const char*>X.sparse.values + 8 * start + line * CACHE_LINE)
    for line in range(PREFETCHED_LINES // 2):
        prefetch(<const char*>X.sparse.features + (8 if X.sparse.has_long_indices else 4) * start + line * CACHE_LINE)
