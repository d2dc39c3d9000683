"""Products of one sparse row with a dense table that has an entry for each feature and each of k classes."""

from libc.string cimport memset

from ..common.simd cimport DOUBLE_LANES, prefetch, vload, vsplat, vstore
from ..common.source cimport Source, feature_at, row_start
from ..common.sparse cimport value_at

cdef enum:
    SPARSE_AHEAD = 12  # the prefetch distance in stored values; a table for text is far larger than the L2 cache
    FEWEST_TOGETHER = 4  # with fewer classes, a separate pass over the row for each is quicker


cdef inline void add_scaled(double* out, const double* values, double factor, Py_ssize_t count) noexcept nogil:
    """Add `factor * values` to `out`. The multiply-add is not fused, so the vector and scalar loops round alike."""
    cdef Py_ssize_t at = 0
    while at + DOUBLE_LANES <= count:
        vstore(out + at, vload(out + at) + vsplat(factor) * vload(values + at))
        at += DOUBLE_LANES
    while at < count:
        out[at] += factor * values[at]
        at += 1


cdef inline void prefetch_entries(const Source* X, Py_ssize_t at, const double* table, Py_ssize_t k) noexcept nogil:
    """Prefetch the k entries that the stored value SPARSE_AHEAD positions after `at` will need."""
    cdef const double* entries = table + feature_at(X, min(at + SPARSE_AHEAD, X.n_stored - 1)) * k
    cdef Py_ssize_t line
    for line in range(min(k // 8 + 1, 8)):
        prefetch(entries + 8 * line)
    prefetch(entries + k - 1)


cdef inline double dot_stored(const Source* X, Py_ssize_t start, Py_ssize_t stop, const double* entries,
                              Py_ssize_t step) noexcept nogil:
    """Return the dot product of the stored values from `start` to `stop` with one class's entries, `step` apart.

    This and `add_stored` are quicker where `step` is a compile-time 1.
    """
    cdef double total = 0
    cdef Py_ssize_t at
    for at in range(start, stop):
        total += value_at(&X.sparse, at) * entries[feature_at(X, at) * step]
    return total


cdef inline void add_stored(const Source* X, Py_ssize_t start, Py_ssize_t stop, double factor, double* entries,
                            Py_ssize_t step) noexcept nogil:
    """Add `factor` times the stored values from `start` to `stop` to one class's entries, `step` apart."""
    cdef Py_ssize_t at
    for at in range(start, stop):
        entries[feature_at(X, at) * step] += value_at(&X.sparse, at) * factor


cdef inline void multiply_sparse_row(const Source* source, Py_ssize_t row, const double* table, Py_ssize_t feature_step,
                                     Py_ssize_t class_step, Py_ssize_t k, double* products) noexcept nogil:
    """Write a row's dot product with each class's entries. Every layout of the table sums in the same order."""
    cdef Source X = source[0]  # a copy, so that the compiler hoists the tests of its types out of the loops
    cdef Py_ssize_t start = row_start(&X, row), stop = row_start(&X, row + 1), at, c
    cdef const double* entries
    cdef double value
    if k == 1 and feature_step == 1:
        products[0] = dot_stored(&X, start, stop, table, 1)
        return
    if k < FEWEST_TOGETHER or class_step != 1 or feature_step != k:
        for c in range(k):
            products[c] = dot_stored(&X, start, stop, table + c * class_step, feature_step)
        return
    memset(products, 0, k * sizeof(double))
    for at in range(start, stop):
        prefetch_entries(&X, at, table, k)
        value, entries = value_at(&X.sparse, at), table + feature_at(&X, at) * k
        add_scaled(products, entries, value, k)


cdef inline void add_sparse_row_to(const Source* source, Py_ssize_t row, const double* factors, Py_ssize_t k,
                                   double* table) noexcept nogil:
    """Add the outer product of a row and k factors to a table that is laid out as `table[feature * k + class]`."""
    cdef Source X = source[0]
    cdef Py_ssize_t start = row_start(&X, row), stop = row_start(&X, row + 1), at, c
    if k == 1:
        add_stored(&X, start, stop, factors[0], table, 1)
    elif k < FEWEST_TOGETHER:
        for c in range(k):
            add_stored(&X, start, stop, factors[c], table + c, k)
    else:
        for at in range(start, stop):
            prefetch_entries(&X, at, table, k)
            add_scaled(table + feature_at(&X, at) * k, factors, value_at(&X.sparse, at), k)
