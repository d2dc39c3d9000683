"""Products of one sparse row with a dense table that has an entry for each feature and each of k classes."""

from libc.stdint cimport int32_t
from libc.string cimport memset

from ..common.simd cimport DOUBLE_LANES, prefetch, vd, vload, vsplat, vstore
from ..common.source cimport Source, feature_at, row_start
from ..common.sparse cimport value_at

cdef enum:
    SPARSE_AHEAD = 12  # the prefetch distance in stored values; a table for text is far larger than the L2 cache
    STREAM_AHEAD = 768  # likewise, for X itself, where two short rows in step hide the order from the processor
    SHORT_PAIR_LINES = 4
    MIN_VECTOR_CLASSES = 4  # with fewer, or fewer than fill a vector, they are scalars
    HELD_VECTORS = 3  # up to this many vectors of classes stay in registers for a whole row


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


cdef inline bint has_default_types(const Source* X) noexcept nogil:
    """Return whether X has SciPy's usual types. Their loops are written out, or each value would test its type."""
    return X.sparse.is_double and not X.sparse.has_long_indices


cdef inline double dot_stored(const Source* X, Py_ssize_t start, Py_ssize_t stop, const double* entries,
                              Py_ssize_t step) noexcept nogil:
    """Return the dot product of the stored values from `start` to `stop` with one class's entries, `step` apart.

    This and `add_stored` are quicker where `step` is a compile-time 1.
    """
    cdef const double* values = <const double*>X.sparse.values
    cdef const int32_t* features = <const int32_t*>X.sparse.features
    cdef double total = 0
    cdef Py_ssize_t at
    if has_default_types(X):
        for at in range(start, stop):
            total += values[at] * entries[features[at] * step]
        return total
    for at in range(start, stop):
        total += value_at(&X.sparse, at) * entries[feature_at(X, at) * step]
    return total


cdef inline void add_stored(const Source* X, Py_ssize_t start, Py_ssize_t stop, double factor, double* entries,
                            Py_ssize_t step) noexcept nogil:
    """Add `factor` times the stored values from `start` to `stop` to one class's entries, `step` apart."""
    cdef const double* values = <const double*>X.sparse.values
    cdef const int32_t* features = <const int32_t*>X.sparse.features
    cdef Py_ssize_t at
    if has_default_types(X):
        for at in range(start, stop):
            entries[features[at] * step] += values[at] * factor
        return
    for at in range(start, stop):
        entries[feature_at(X, at) * step] += value_at(&X.sparse, at) * factor


cdef inline double add_row_dots(const Source* source, Py_ssize_t first, Py_ssize_t count, const double* entries,
                                double* scores) noexcept nogil:
    """Add consecutive rows' dot products with one class's entries to their scores, and return the products' sum.

    Two rows go in step, since each one's sum waits for its own last term.
    """
    cdef Source X = source[0]
    cdef const double* values = <const double*>X.sparse.values
    cdef const int32_t* features = <const int32_t*>X.sparse.features
    cdef Py_ssize_t i = 0, at, start, middle, stop, n_shared
    cdef double total = 0, upper, lower
    while has_default_types(&X) and i + 1 < count:
        start, middle, stop = row_start(&X, first + i), row_start(&X, first + i + 1), row_start(&X, first + i + 2)
        for at in range(SHORT_PAIR_LINES):
            prefetch(values + start + STREAM_AHEAD + 8 * at)
        for at in range(SHORT_PAIR_LINES // 2):
            prefetch(features + start + STREAM_AHEAD + 16 * at)
        n_shared, upper, lower = min(middle - start, stop - middle), 0, 0
        for at in range(n_shared):
            upper += values[start + at] * entries[features[start + at]]
            lower += values[middle + at] * entries[features[middle + at]]
        for at in range(start + n_shared, middle):
            upper += values[at] * entries[features[at]]
        for at in range(middle + n_shared, stop):
            lower += values[at] * entries[features[at]]
        scores[i] += upper
        scores[i + 1] += lower
        total += upper + lower
        i += 2
    for i in range(i, count):
        upper = dot_stored(&X, row_start(&X, first + i), row_start(&X, first + i + 1), entries, 1)
        scores[i] += upper
        total += upper
    return total


cdef inline void add_scaled_rows(const Source* source, Py_ssize_t first, Py_ssize_t count, const double* factors,
                                 double* entries) noexcept nogil:
    """Add consecutive rows, each times its factor, to one class's entries."""
    cdef Source X = source[0]
    cdef Py_ssize_t i
    for i in range(count):
        add_stored(&X, row_start(&X, first + i), row_start(&X, first + i + 1), factors[i], entries, 1)


cdef inline void multiply_scalars(const Source* X, Py_ssize_t start, Py_ssize_t stop, const double* table,
                                  Py_ssize_t k, double* products) noexcept nogil:
    """Write the products for fewer classes than fill a vector. k must be a compile-time constant below 8."""
    cdef double totals[8]
    cdef const double* entries
    cdef double value
    cdef Py_ssize_t at, c
    for c in range(k):
        totals[c] = 0
    for at in range(start, stop):
        if has_default_types(X):
            value, entries = (<const double*>X.sparse.values)[at], table + (<const int32_t*>X.sparse.features)[at] * k
        else:
            value, entries = value_at(&X.sparse, at), table + feature_at(X, at) * k
        for c in range(k):
            totals[c] += value * entries[c]
    for c in range(k):
        products[c] = totals[c]


cdef inline void add_scalars(const Source* X, Py_ssize_t start, Py_ssize_t stop, const double* factors, Py_ssize_t k,
                             double* table) noexcept nogil:
    """Add the outer product likewise."""
    cdef double held[8]
    cdef double* entries
    cdef double value
    cdef Py_ssize_t at, c
    for c in range(k):
        held[c] = factors[c]
    for at in range(start, stop):
        value, entries = value_at(&X.sparse, at), table + feature_at(X, at) * k
        for c in range(k):
            entries[c] += value * held[c]


cdef inline Py_ssize_t vector_start(Py_ssize_t v, Py_ssize_t n_vectors, Py_ssize_t k) noexcept nogil:
    """Return the first class of a vector. The last one ends at the last class, so it may overlap the one before."""
    return v * DOUBLE_LANES if v + 1 < n_vectors else k - DOUBLE_LANES


cdef inline void multiply_vectors(const Source* X, Py_ssize_t start, Py_ssize_t stop, const double* table,
                                  Py_ssize_t k, Py_ssize_t n_vectors, double* products) noexcept nogil:
    """Write the products for classes that take `n_vectors`, which must be a compile-time constant."""
    cdef vd totals[HELD_VECTORS]
    cdef const double* entries
    cdef Py_ssize_t at, v
    for v in range(n_vectors):
        totals[v] = vsplat(0.0)
    for at in range(start, stop):
        prefetch_entries(X, at, table, k)
        entries = table + feature_at(X, at) * k
        for v in range(n_vectors):
            totals[v] = totals[v] + vsplat(value_at(&X.sparse, at)) * vload(entries + vector_start(v, n_vectors, k))
    for v in range(n_vectors):
        vstore(products + vector_start(v, n_vectors, k), totals[v])


cdef inline void add_vectors(const Source* X, Py_ssize_t start, Py_ssize_t stop, const double* factors, Py_ssize_t k,
                             Py_ssize_t n_vectors, double* table) noexcept nogil:
    """Add the outer product likewise. All the loads come before the stores, so that an overlap is added only once."""
    cdef vd held[HELD_VECTORS]
    cdef vd sums[HELD_VECTORS]
    cdef double* entries
    cdef Py_ssize_t at, v
    for v in range(n_vectors):
        held[v] = vload(factors + vector_start(v, n_vectors, k))
    for at in range(start, stop):
        prefetch_entries(X, at, table, k)
        entries = table + feature_at(X, at) * k
        for v in range(n_vectors):
            sums[v] = vload(entries + vector_start(v, n_vectors, k)) + vsplat(value_at(&X.sparse, at)) * held[v]
        for v in range(n_vectors):
            vstore(entries + vector_start(v, n_vectors, k), sums[v])


cdef inline void multiply_sparse_row(const Source* source, Py_ssize_t row, const double* table, Py_ssize_t feature_step,
                                     Py_ssize_t class_step, Py_ssize_t k, double* products) noexcept nogil:
    """Write a row's dot product with each class's entries. Every layout of the table sums in the same order."""
    cdef Source X = source[0]  # a copy, which no store to the products can change
    cdef Py_ssize_t start = row_start(&X, row), stop = row_start(&X, row + 1), at, c
    if k == 1 and feature_step == 1:
        products[0] = dot_stored(&X, start, stop, table, 1)
    elif class_step != 1 or feature_step != k:
        for c in range(k):
            products[c] = dot_stored(&X, start, stop, table + c * class_step, feature_step)
    elif k < max(DOUBLE_LANES, MIN_VECTOR_CLASSES):
        if k == 2:
            multiply_scalars(&X, start, stop, table, 2, products)
        elif k == 3:
            multiply_scalars(&X, start, stop, table, 3, products)
        elif k == 4:
            multiply_scalars(&X, start, stop, table, 4, products)
        elif k == 5:
            multiply_scalars(&X, start, stop, table, 5, products)
        elif k == 6:
            multiply_scalars(&X, start, stop, table, 6, products)
        else:
            multiply_scalars(&X, start, stop, table, 7, products)
    elif k <= 2 * DOUBLE_LANES:
        multiply_vectors(&X, start, stop, table, k, 2, products)
    elif k <= HELD_VECTORS * DOUBLE_LANES:
        multiply_vectors(&X, start, stop, table, k, HELD_VECTORS, products)
    else:
        memset(products, 0, k * sizeof(double))
        for at in range(start, stop):
            prefetch_entries(&X, at, table, k)
            add_scaled(products, table + feature_at(&X, at) * k, value_at(&X.sparse, at), k)


cdef inline void add_sparse_row_to(const Source* source, Py_ssize_t row, const double* factors, Py_ssize_t k,
                                   double* table) noexcept nogil:
    """Add the outer product of a row and k factors to a table that is laid out as `table[feature * k + class]`."""
    cdef Source X = source[0]
    cdef Py_ssize_t start = row_start(&X, row), stop = row_start(&X, row + 1), at
    if k == 1:
        add_stored(&X, start, stop, factors[0], table, 1)
    elif k < max(DOUBLE_LANES, MIN_VECTOR_CLASSES):
        if k == 2:
            add_scalars(&X, start, stop, factors, 2, table)
        elif k == 3:
            add_scalars(&X, start, stop, factors, 3, table)
        elif k == 4:
            add_scalars(&X, start, stop, factors, 4, table)
        elif k == 5:
            add_scalars(&X, start, stop, factors, 5, table)
        elif k == 6:
            add_scalars(&X, start, stop, factors, 6, table)
        else:
            add_scalars(&X, start, stop, factors, 7, table)
    elif k <= 2 * DOUBLE_LANES:
        add_vectors(&X, start, stop, factors, k, 2, table)
    elif k <= HELD_VECTORS * DOUBLE_LANES:
        add_vectors(&X, start, stop, factors, k, HELD_VECTORS, table)
    else:
        for at in range(start, stop):
            prefetch_entries(&X, at, table, k)
            add_scaled(table + feature_at(&X, at) * k, factors, value_at(&X.sparse, at), k)
