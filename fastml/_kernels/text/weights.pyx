"""Document frequencies and TF-IDF weights of a CSR matrix without duplicates. A stored zero is no occurrence."""

from libc.math cimport isfinite, log
from libc.stdint cimport uint32_t

from ..common.simd cimport prefetch, real
from ..common.sparse cimport Sparse, index_at, value_at, view_sparse

cdef enum:
    PREFETCH_DISTANCE = 32  # in stored values. The weights of a large vocabulary do not fit the cache


def count_documents(rows, uint32_t[::1] frequencies not None):
    """Add to each column's frequency the number of rows in which it is not zero."""
    cdef Sparse X = view_sparse(rows)
    cdef Py_ssize_t i
    if not frequencies.shape[0] == X.n_features > 0:
        raise ValueError("The frequencies do not fit the rows.")
    with nogil:
        for i in range(X.n_values):
            frequencies[min(<size_t>index_at(&X, X.features, i), <size_t>X.n_features - 1)] += value_at(&X, i) != 0


def weigh(rows, Py_ssize_t start, Py_ssize_t end, const real[::1] weights not None, bint is_sublinear):
    """Replace a range of stored values in place, and return whether the results are finite.

    A value becomes 1 plus its logarithm if `is_sublinear`, and is multiplied by its column's weight if there are any.
    """
    cdef Sparse X = view_sparse(rows)
    cdef Py_ssize_t i, n_weights = weights.shape[0]
    cdef size_t last = n_weights - 1
    cdef double value
    cdef bint are_finite = True
    if not (0 <= start <= end <= X.n_values and n_weights in (0, X.n_features) and rows.data.flags.writeable):
        raise ValueError("The rows must be writable, and fit the range and the weights.")
    with nogil:
        for i in range(start, end):
            if n_weights:
                prefetch(&weights[min(<size_t>index_at(&X, X.features, min(i + PREFETCH_DISTANCE, end - 1)), last)])
            value = value_at(&X, i)
            if value == 0:
                continue
            if is_sublinear and value != 1:
                value = 1 + log(value)
            if n_weights:
                value *= weights[min(<size_t>index_at(&X, X.features, i), last)]
            if X.is_double:
                (<double*>X.values)[i] = value
            else:
                (<float*>X.values)[i] = <float>value
            are_finite &= isfinite(value_at(&X, i)) != 0
    return are_finite
