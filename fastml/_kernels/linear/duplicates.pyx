"""Finds duplicate entries in a sparse matrix without sorting it."""

from ..common.scratch cimport Scratch
from ..common.sparse cimport Sparse, index_at, view_sparse


def has_duplicates(matrix):
    """Return whether a row of a well-formed CSR matrix stores a column twice, in whatever order its indices are."""
    cdef Sparse X = view_sparse(matrix)
    cdef Scratch scratch = Scratch()
    cdef Py_ssize_t* last_rows = <Py_ssize_t*>scratch.take(X.n_features * sizeof(Py_ssize_t))
    cdef Py_ssize_t row, i, feature
    cdef bint found = False
    with nogil:
        for feature in range(X.n_features):
            last_rows[feature] = -1
        for row in range(X.n_rows):
            for i in range(index_at(&X, X.offsets, row), index_at(&X, X.offsets, row + 1)):
                feature = index_at(&X, X.features, i)
                found |= last_rows[feature] == row
                last_rows[feature] = row
    return found
