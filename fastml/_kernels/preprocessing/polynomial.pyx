"""The products of a dense row's values, or those of a sparse row's stored ones and their columns among all.

The monomials of one degree are in lexicographic order of their ascending factors. Those that come after a given one
agree with it up to some factor, and take all their remaining factors from later columns. So its column is the
degree's last one, less the sum of those counts over its factors.
"""

import numpy as np

from libc.stdint cimport int64_t

from ..common.scratch cimport Scratch
from ..common.simd cimport real
from ..common.sparse cimport Sparse, SparseRow, index, longest_row, read_sparse_row, take_sparse_row, view_sparse


cdef struct Factor:  # one level of the depth-first walk over a row's monomials
    Py_ssize_t position  # in the row
    double product  # of the factors before this one
    int64_t column  # the last of the monomials that begin with those factors


cdef inline int64_t count_monomials(int64_t n_features, int64_t degree, bint distinct) noexcept nogil:
    """Return a binomial coefficient. No intermediate overflows if the result is below 2^62."""
    cdef int64_t n = n_features if distinct else n_features + degree - 1, count = 1, i
    if n < degree:
        return 0
    if degree == 2:
        return n * (n - 1) // 2
    for i in range(1, min(degree, n - degree) + 1):
        count = count // i * (n - i + 1) + count % i * (n - i + 1) // i
    return count


def expand_dense(const real[:, ::1] rows not None, const int64_t[::1] degrees not None, bint distinct,
                 real[:, ::1] out not None):
    """Write each row's monomials of these degrees, of which the positive ones are consecutive.

    Each degree is built from the one below. The monomials whose first factor is a given feature are that feature times
    those of the degree below that have no earlier factor. In lexicographic order, the latter are a suffix.
    """
    cdef Py_ssize_t n_features = rows.shape[1], highest = max(degrees), row, degree, feature, count, i
    cdef Py_ssize_t lowest = min([kept for kept in degrees if kept > 0], default=1), has_bias = degrees[0] == 0
    cdef int64_t[:, ::1] counts = np.empty((highest + 1, n_features), np.int64)  # of each suffix
    for degree in range(1, highest + 1):
        for feature in range(n_features):
            counts[degree, feature] = 1 if degree == 1 else count_monomials(
                n_features - feature - distinct, degree - 1, distinct)
    widths = np.sum(counts[1:], axis=1).tolist() if highest else []
    if out.shape[0] != rows.shape[0] or out.shape[1] != has_bias + sum(widths[lowest - 1:]):
        raise ValueError("The output does not fit the rows.")
    cdef Py_ssize_t widest = max(widths[:lowest - 1], default=0)
    cdef Scratch scratch = Scratch()
    cdef real* unkept = <real*>scratch.take(2 * widest * sizeof(real))  # the two latest degrees below the lowest
    cdef real value, one = 1
    cdef real* products = NULL
    cdef const real* lower_end
    with nogil:
        for row in range(rows.shape[0]):
            lower_end = &one + 1
            if has_bias:
                out[row, 0] = 1
            for degree in range(1, highest + 1):
                if degree <= lowest:
                    products = &out[row, has_bias] if degree == lowest else unkept + degree % 2 * widest
                for feature in range(n_features):
                    value, count = rows[row, feature], counts[degree, feature]
                    for i in range(count):
                        products[i] = lower_end[i - count] * value
                    products += count
                lower_end = products


cdef Py_ssize_t expand_row(const SparseRow* row, int64_t n_features, Py_ssize_t degree, bint distinct,
                           int64_t last_column, Factor* factors, real* values, index* columns,
                           Py_ssize_t room) noexcept nogil:
    """Write the row's monomials of a positive degree, as far as there is room, and return how many were written."""
    cdef Py_ssize_t level = 0, written = 0, i, count
    cdef Factor factor
    factors[0] = Factor(0, 1, last_column)
    while level >= 0:
        factor = factors[level]
        if level == degree - 1:
            count = min(row.count - factor.position, room - written)
            for i in range(count):
                values[written + i] = <real>(factor.product * row.values[factor.position + i])
                columns[written + i] = factor.column - (n_features - 1 - row.features[factor.position + i])
            written += max(count, 0)
            level -= 1
        elif factor.position + distinct * (degree - 1 - level) >= row.count:
            level -= 1
        else:
            factors[level + 1] = Factor(
                factor.position + distinct, factor.product * row.values[factor.position],
                factor.column - count_monomials(n_features - 1 - row.features[factor.position], degree - level,
                                                distinct))
            factors[level].position += 1
            level += 1
    return written


def expand_sparse(rows, const int64_t[::1] degrees not None, bint distinct, real[::1] values not None,
                  index[::1] columns not None):
    """Write the monomials of each row of a canonical CSR matrix, one row after another, as a CSR matrix holds them.

    With `distinct`, no monomial has a factor twice. The outputs must be exactly as long as they need to be.
    """
    cdef Sparse X = view_sparse(rows)
    cdef Py_ssize_t n_degrees = degrees.shape[0], room = min(values.shape[0], columns.shape[0])
    cdef Py_ssize_t position, i, written = 0, highest = 0
    cdef Scratch scratch = Scratch()
    cdef int64_t* ends = <int64_t*>scratch.take(n_degrees * sizeof(int64_t))
    for i in range(n_degrees):
        highest = max(highest, degrees[i])
        ends[i] = (ends[i - 1] if i else 0) + count_monomials(X.n_features, degrees[i], distinct)
    cdef SparseRow row = take_sparse_row(scratch, longest_row(&X))
    cdef Factor* factors = <Factor*>scratch.take(highest * sizeof(Factor))
    with nogil:
        for position in range(X.n_rows):
            read_sparse_row(&X, position, &row)
            for i in range(n_degrees):
                if written < room and degrees[i] <= 0:
                    values[written], columns[written] = 1, 0
                    written += 1
                elif written < room:
                    written += expand_row(&row, X.n_features, degrees[i], distinct, ends[i] - 1, factors,
                                          &values[written], &columns[written], room - written)
    if written != room:
        raise ValueError("The outputs do not fit the rows.")
