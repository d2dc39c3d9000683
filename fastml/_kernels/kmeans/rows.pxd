"""Reading the rows of a dense or sparse block as float64, normalised to unit length if they are spherical."""

from ..common.dense cimport Dense, prefetch_row, read_row, view_dense
from ..common.scratch cimport Scratch
from ..common.simd cimport prefetch
from ..common.sparse cimport Sparse, SparseRow, longest_row, read_sparse_row, take_sparse_row, view_sparse
from ..distances.norms cimport normalize


cdef struct RowReader:
    Dense dense
    Sparse sparse
    SparseRow row  # the one that was read last
    bint is_dense
    bint spherical
    Py_ssize_t n_rows
    Py_ssize_t n_features


cdef inline RowReader row_reader(rows, bint spherical, Scratch scratch) except *:
    cdef RowReader reader
    reader.is_dense, reader.spherical = not hasattr(rows, "indptr"), spherical
    reader.n_rows, reader.n_features = rows.shape
    if reader.is_dense:
        reader.dense = view_dense(rows)
    else:
        reader.sparse = view_sparse(rows)
    reader.row = take_sparse_row(scratch, reader.n_features if reader.is_dense else longest_row(&reader.sparse))
    reader.row.count = reader.n_features
    return reader


cdef inline bint read(RowReader* rows, Py_ssize_t position) noexcept nogil:
    """Load one row into `rows.row`. Return False if it should be normalised but holds only zeros."""
    if rows.is_dense:
        read_row(&rows.dense, position, rows.row.values, 1)
    else:
        read_sparse_row(&rows.sparse, position, &rows.row)
    return not rows.spherical or normalize(rows.row.values, rows.row.count)


cdef inline bint has_contiguous_rows(const Dense* X) noexcept nogil:
    return X.feature_stride == (8 if X.is_double else 4) or X.n_features == 1


cdef inline void prefetch_values(const Dense* X, Py_ssize_t row) noexcept nogil:
    """Prefetch a row, whether its values are adjacent or a cache line or more apart."""
    cdef Py_ssize_t feature
    if X.feature_stride < 64:
        prefetch_row(X, row)
        return
    for feature in range(min(X.n_features, 64)):
        prefetch(X.data + row * X.row_stride + feature * X.feature_stride)
