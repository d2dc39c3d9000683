"""The weighted Gram matrix of sparse rows, from the pairs of values that each row stores."""

from libc.math cimport sqrt
from libc.stdint cimport int64_t

from ..common.scratch cimport Scratch
from ..common.source cimport Source, feature_at, read_strip, row_start, take_zeros, view_source
from ..common.sparse cimport value_at


cdef inline void add_pairs(const Py_ssize_t* columns, const double* values, Py_ssize_t count, double* sums,
                           Py_ssize_t size) noexcept nogil:
    """Add each pair's product once, on either side of the diagonal. Two lines of sums share each value that is read."""
    cdef Py_ssize_t i = count % 2, j
    cdef double* upper
    cdef double* lower
    cdef double first, second
    if i:
        sums[columns[0] * (size + 1)] += values[0] * values[0]
    while i < count:
        upper, lower, first, second = sums + columns[i] * size, sums + columns[i + 1] * size, values[i], values[i + 1]
        for j in range(i + 1):
            upper[columns[j]] += first * values[j]
            lower[columns[j]] += second * values[j]
        lower[columns[i + 1]] += second * second
        i += 2


def add_sparse_gram(rows, const int64_t[::1] positions not None, extra, const double[::1] weights,
                    const double[::1] origin not None, double[:, ::1] sums not None):
    """Add the products of the columns (rows - origin, extra - origin, 1) to `sums`, each pair on one side of it.

    The rows are checked CSR without duplicates. `positions` gives each of their columns its place, or -1 to leave it
    out. A column whose origin is not 0 costs as much as a stored value in every row.
    """
    cdef Source X = view_source(rows), Y = view_source(extra)
    cdef Py_ssize_t size = sums.shape[0], n_taken = size - 1 - Y.n_features, n_filled = 0, row, at, column, count
    cdef bint is_weighted = weights is not None
    if (X.is_dense or positions.shape[0] != X.n_features or Y.n_rows != X.n_rows or n_taken < 0
            or is_weighted and weights.shape[0] != X.n_rows or not sums.shape[1] == origin.shape[0] + 1 == size):
        raise ValueError("The sums do not fit the rows.")
    cdef Scratch scratch = Scratch()
    cdef Py_ssize_t* filled = <Py_ssize_t*>scratch.take(size * sizeof(Py_ssize_t))  # the columns that every row has
    cdef Py_ssize_t* columns = <Py_ssize_t*>scratch.take((size + 1) * sizeof(Py_ssize_t))
    cdef double* values = take_zeros(scratch, size + 1)
    cdef double* dense = take_zeros(scratch, size + 1) + 1  # the row, after a place for the columns that are left out
    cdef double* shifts = take_zeros(scratch, size + 1) + 1
    cdef double root = 1
    with nogil:
        (shifts - 1)[0] = shifts[size - 1] = -1
        for column in range(size):
            if column < size - 1:
                shifts[column] = origin[column]
            filled[n_filled] = column
            n_filled += column >= n_taken or shifts[column] != 0
        for row in range(X.n_rows):
            count = 0
            if is_weighted:
                root = sqrt(weights[row])
            for at in range(row_start(&X, row), row_start(&X, row + 1)):
                column = min(max(positions[feature_at(&X, at)], -1), n_taken - 1)
                dense[column] = value_at(&X.sparse, at)
                columns[count], values[count] = column, dense[column] * root
                count += (shifts[column] == 0) & (count < size - n_filled)
            read_strip(&Y, row, 1, dense + n_taken, Y.n_features)
            for at in range(n_filled):
                column = filled[at]
                columns[count], values[count] = column, (dense[column] - shifts[column]) * root
                dense[column] = 0
                count += values[count] != 0
            add_pairs(columns, values, count, &sums[0, 0], size)
