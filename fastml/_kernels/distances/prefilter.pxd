"""A last, cheap test of wide rows before their exact distances. It sums along each row, so nothing is transposed."""

from libc.math cimport sqrt
from libc.stdint cimport int64_t

from ..common.dense cimport Dense
from .norms cimport sum_of_squares
from .metric cimport COSINE, EUCLIDEAN, SQEUCLIDEAN, Formula, is_safe_square, total_limit
from ..common.simd cimport DOUBLE_LANES, prefetch, real, vd, vload, vload_doubles, vmuladd, vsplat, vsum

cdef enum:
    MIN_PREFILTER_FEATURES = 128
    PREFILTER_CHAINS = 4
    PREFILTER_STEP = PREFILTER_CHAINS * DOUBLE_LANES


cdef inline bint is_beyond(bint angular, const double* query, double query_square, const real* row,
                           const real* next_row, Py_ssize_t count, double limit) noexcept nogil:
    """Return whether a row is certainly beyond the limit, and meanwhile prefetch `next_row`."""
    cdef vd totals[PREFILTER_CHAINS]
    cdef vd squares[PREFILTER_CHAINS]
    cdef vd value, gap
    cdef Py_ssize_t step, chain, at
    cdef double total = 0, square = 0
    for chain in range(PREFILTER_CHAINS):
        totals[chain] = squares[chain] = vsplat(0.0)
    for step in range(count // PREFILTER_STEP):
        for chain in range(PREFILTER_CHAINS):
            at = step * PREFILTER_STEP + chain * DOUBLE_LANES
            if chain * DOUBLE_LANES * sizeof(real) % 64 == 0:
                prefetch(next_row + at)
            value = vload_doubles(row + at)
            if angular:
                totals[chain] = vmuladd(value, vload(query + at), totals[chain])
                squares[chain] = vmuladd(value, value, squares[chain])
            else:
                gap = value - vload(query + at)
                totals[chain] = vmuladd(gap, gap, totals[chain])
    for chain in range(PREFILTER_CHAINS):
        total += vsum(totals[chain])
        square += vsum(squares[chain])
    if not angular:  # the remaining features could only increase the total
        return total > limit
    for at in range(count // PREFILTER_STEP * PREFILTER_STEP, count):
        total += row[at] * query[at]
        square += <double>row[at] * row[at]
    return is_safe_square(square) and 1 - total / sqrt(square * query_square) > limit


cdef inline Py_ssize_t prefilter_rows(const real* tag, const Formula* formula, const double* query, const Dense* X,
                                      int64_t* rows, Py_ssize_t count, double bound) noexcept nogil:
    cdef Py_ssize_t i, kept = 0
    cdef const real* row
    cdef const real* next_row
    cdef double query_square = sum_of_squares(query, X.n_features), limit = total_limit(formula, bound)
    if formula.kind == COSINE:
        limit = bound + 1e-9  # each sum errs by under (2 m + 12) 2^-53, and no screen takes m above 100,000
        if not is_safe_square(query_square):
            return count
    for i in range(count):
        row = <const real*>(X.data + rows[i] * X.row_stride)
        next_row = <const real*>(X.data + rows[min(i + 2, count - 1)] * X.row_stride)
        rows[kept] = rows[i]
        if formula.kind == COSINE:
            kept += not is_beyond(True, query, query_square, row, next_row, X.n_features, limit)
        else:
            kept += not is_beyond(False, query, 0, row, next_row, X.n_features, limit)
    return kept


cdef inline Py_ssize_t prefilter(const Formula* formula, const double* query, const Dense* X, int64_t* rows,
                                 Py_ssize_t count, double bound) noexcept nogil:
    """Drop from `rows` some that are certainly beyond `bound`, and return how many are left."""
    if (X.n_features < MIN_PREFILTER_FEATURES or X.feature_stride != (8 if X.is_double else 4) or not bound < 1e100
            or formula.weights != NULL or formula.kind not in (EUCLIDEAN, SQEUCLIDEAN, COSINE)):
        return count
    if X.is_double:
        return prefilter_rows(<const double*>NULL, formula, query, X, rows, count, bound)
    return prefilter_rows(<const float*>NULL, formula, query, X, rows, count, bound)
