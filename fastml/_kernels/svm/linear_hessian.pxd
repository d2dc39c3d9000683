"""Sums of the rows' outer products, of which only the lower triangle counts, and of their diagonals."""

from ..common.dense cimport read_row
from ..common.simd cimport DOUBLE_LANES, vd, vload, vmuladd, vsplat, vstore
from ..common.source cimport feature_at, padded, row_start
from ..common.sparse cimport value_at
from .linear_rows cimport Rows, add_row

cdef enum:
    MAX_DENSE_WIDTH = 160
    BATCH = 24  # dense rows, whose copies stay in the L1 cache


cdef inline void add_dense_batch(const Rows* rows, const Py_ssize_t* chosen, const double* factors, Py_ssize_t count,
                                 double* sums) noexcept nogil:
    """Add at most BATCH rows' outer products to a square of `padded(width)`, a square of DOUBLE_LANES at a time."""
    cdef double values[BATCH * MAX_DENSE_WIDTH]
    cdef vd totals[DOUBLE_LANES]
    cdef vd scaled
    cdef Py_ssize_t pitch = padded(rows.width), top = 0, left, i, k
    for k in range(count):
        vstore(&values[(k + 1) * pitch - DOUBLE_LANES], vsplat(0.0))
        read_row(&rows.X.dense, chosen[k], &values[k * pitch], 1)
        values[k * pitch + rows.width - 1] = rows.constant
    while top < pitch:
        left = 0
        while left <= top:
            for i in range(DOUBLE_LANES):
                totals[i] = vload(sums + (top + i) * pitch + left)
            for k in range(count):
                scaled = vsplat(factors[k]) * vload(&values[k * pitch + left])
                for i in range(DOUBLE_LANES):
                    totals[i] = vmuladd(vsplat(values[k * pitch + top + i]), scaled, totals[i])
            for i in range(DOUBLE_LANES):
                vstore(sums + (top + i) * pitch + left, totals[i])
            left += DOUBLE_LANES
        top += DOUBLE_LANES


cdef inline void add_sparse_product(const Rows* rows, Py_ssize_t row, double factor, double* sums,
                                    Py_ssize_t pitch) noexcept nogil:
    cdef const double* stored = <const double*>rows.X.sparse.values
    cdef Py_ssize_t start = row_start(&rows.X, row), i, j, first, second
    cdef double scaled
    add_row(rows, row, factor * rows.constant, sums + (rows.width - 1) * pitch)
    for i in range(start, row_start(&rows.X, row + 1)):
        first, scaled = feature_at(&rows.X, i), factor * stored[i]
        for j in range(start, i + 1):
            second = feature_at(&rows.X, j)
            sums[max(first, second) * pitch + min(first, second)] += scaled * stored[j]


cdef inline void add_outer_products(const Rows* rows, const Py_ssize_t* chosen, const double* factors, Py_ssize_t count,
                                    double* sums) noexcept nogil:
    """Add the chosen rows' outer products, each times its factor, to a square of `padded(width)`."""
    cdef Py_ssize_t i = 0
    while i < count:
        if rows.X.is_dense:
            add_dense_batch(rows, chosen + i, factors + i, min(count - i, BATCH), sums)
            i += BATCH
        else:
            add_sparse_product(rows, chosen[i], factors[i], sums, padded(rows.width))
            i += 1


cdef inline void add_squares(const Rows* rows, Py_ssize_t row, double factor, double* sums) noexcept nogil:
    """Add a multiple of the squares of a row's values to `sums`."""
    cdef const char* values = rows.X.dense.data + row * rows.X.dense.row_stride
    cdef Py_ssize_t i
    cdef double value
    sums[rows.X.n_features] += factor * rows.constant * rows.constant
    if rows.X.is_dense:
        for i in range(rows.X.n_features):
            value = (<const double*>values)[i] if rows.X.dense.is_double else (<const float*>values)[i]
            sums[i] += factor * value * value
    else:
        for i in range(row_start(&rows.X, row), row_start(&rows.X, row + 1)):
            value = value_at(&rows.X.sparse, i)
            sums[feature_at(&rows.X, i)] += factor * value * value
