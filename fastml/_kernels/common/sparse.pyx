"""Views of sparse matrices. Reading stays in bounds even if their owner edits them after the checks."""

from cpython.buffer cimport PyBUF_C_CONTIGUOUS, PyBuffer_Release, PyObject_GetBuffer
from libc.stdint cimport INT32_MAX, INT64_MAX, int32_t, int64_t
from libc.string cimport memcpy

from .simd cimport real


cdef const void* address(array) except? NULL:
    cdef Py_buffer buffer
    PyObject_GetBuffer(array, &buffer, PyBUF_C_CONTIGUOUS)
    cdef const void* first = buffer.buf
    PyBuffer_Release(&buffer)
    return first


cdef Sparse view_sparse(matrix) except *:
    """Return a view that is valid for as long as the caller holds the matrix's three arrays."""
    offsets, features, values = matrix.indptr, matrix.indices, matrix.data
    n_rows, n_features = matrix.shape  # unpacked, since a kernel's subscripts are not checked
    if not (offsets.dtype == features.dtype and features.dtype.kind == "i" and features.itemsize in (4, 8)
            and values.dtype.kind == "f" and values.itemsize in (4, 8) and offsets.size == n_rows + 1):
        raise TypeError("A kernel needs a CSR matrix of float32 or float64 values.")
    return Sparse(address(offsets), address(features), address(values), n_rows, n_features,
                  min(features.size, values.size), features.itemsize == 8, values.itemsize == 8)


cdef Py_ssize_t longest_row(const Sparse* X) noexcept nogil:
    cdef Py_ssize_t row, longest = 0
    for row in range(X.n_rows):
        longest = max(longest, index_at(X, X.offsets, row + 1) - index_at(X, X.offsets, row))
    return min(longest, X.n_values)


cdef SparseRow take_sparse_row(Scratch scratch, Py_ssize_t capacity) except *:
    cdef int64_t* features = <int64_t*>scratch.take((capacity + 1) * sizeof(int64_t))
    cdef double* values = <double*>scratch.take((capacity + 1) * sizeof(double))
    return SparseRow(features, values, 0, capacity)


cdef void read_sparse_row(const Sparse* X, Py_ssize_t row, SparseRow* out) noexcept nogil:
    cdef Py_ssize_t start = max(index_at(X, X.offsets, row), 0), i
    out.count = max(min(min(index_at(X, X.offsets, row + 1), X.n_values) - start, out.capacity), 0)
    cdef Sparse own = X[0]  # a copy, so that the compiler moves the tests of its types out of the loop
    cdef SparseRow read = out[0]
    for i in range(read.count):
        read.features[i] = min(<size_t>index_at(&own, own.features, start + i), <size_t>own.n_features - 1)
        read.values[i] = value_at(&own, start + i)
    out.features[out.count], out.values[out.count] = X.n_features, 0


cdef bint scan_indices(const Sparse* X, const index* indices, bint* is_sorted) noexcept nogil:
    """Return whether the offsets and indices are in range, and set whether each line's indices rise.

    They rise if every fall in the whole array is at the start of a line. Counted so, the long loop vectorises.
    """
    cdef const index* offsets = <const index*>X.offsets
    cdef Py_ssize_t line, i, start = 0, stop, n_falls = 0
    if offsets[0] != 0:
        return False
    for line in range(X.n_rows):
        stop = offsets[line + 1]
        if not start <= stop <= X.n_values:
            return False
        if 0 < start < stop:
            n_falls -= indices[start] <= indices[start - 1]
        start = stop
    cdef index last = min(X.n_features - 1, INT32_MAX if index is int32_t else INT64_MAX), is_outside = 0, count = 0
    for i in range(1, start):
        is_outside |= (indices[i] < 0) | (indices[i] > last)
        count += indices[i] <= indices[i - 1]
    is_sorted[0] = n_falls + count == 0
    return not is_outside and (start == 0 or 0 <= indices[0] <= last)


def describe_compressed(offsets, indices, Py_ssize_t n_minor):
    """Return whether CSR or CSC arrays are well formed, and whether their indices are sorted and distinct."""
    cdef Sparse X = Sparse(address(offsets), address(indices), NULL, offsets.size - 1, n_minor, indices.size,
                           indices.itemsize == 8, False)
    cdef bint well_formed, is_sorted = True
    if offsets.dtype != indices.dtype or indices.dtype.kind != "i" or indices.itemsize < 4 or X.n_rows < 0:
        return False, False
    with nogil:
        if X.has_long_indices:
            well_formed = scan_indices(&X, <const int64_t*>X.features, &is_sorted)
        else:
            well_formed = scan_indices(&X, <const int32_t*>X.features, &is_sorted)
    return well_formed, is_sorted


def copy_runs(const unsigned char[::1] source, const int64_t[::1] starts, const int64_t[::1] offsets,
              Py_ssize_t itemsize, unsigned char[::1] target):
    """Copy a run of items from each of `starts`, to lie between two consecutive `offsets`."""
    cdef Py_ssize_t i, size
    cdef bint fits = starts.shape[0] < offsets.shape[0]
    with nogil:
        for i in range(starts.shape[0] if fits else 0):
            size = (offsets[i + 1] - offsets[i]) * itemsize
            fits &= (0 <= size and 0 <= starts[i] * itemsize <= source.shape[0] - size
                     and 0 <= offsets[i] * itemsize <= target.shape[0] - size)
            if fits and size:
                memcpy(&target[offsets[i] * itemsize], &source[starts[i] * itemsize], size)
    if not fits:
        raise ValueError("The runs do not fit the arrays.")


def count_columns(matrix, Py_ssize_t start, Py_ssize_t stop, int64_t[::1] counts):
    """Add to each column's count the values that some rows store in it."""
    cdef Sparse X = view_sparse(matrix)
    cdef Py_ssize_t at
    if not (0 <= start <= stop <= X.n_rows and 0 < counts.shape[0] == X.n_features):
        raise ValueError("The counts do not fit the rows.")
    with nogil:
        for at in range(max(index_at(&X, X.offsets, start), 0), min(index_at(&X, X.offsets, stop), X.n_values)):
            counts[min(<size_t>index_at(&X, X.features, at), <size_t>X.n_features - 1)] += 1


def scatter_columns(matrix, Py_ssize_t start, Py_ssize_t stop, int64_t[::1] places, index[::1] rows, real[::1] values):
    """Write some rows' numbers and values at their columns' places, and advance those."""
    cdef Sparse X = view_sparse(matrix)
    cdef Py_ssize_t row, at
    cdef size_t column, place
    if not (0 <= start <= stop <= X.n_rows and 0 < places.shape[0] == X.n_features
            and 0 < rows.shape[0] == values.shape[0]
            and X.has_long_indices == (sizeof(index) == 8) and X.is_double == (sizeof(real) == 8)):
        raise ValueError("The places do not fit the rows.")
    cdef const index* offsets = <const index*>X.offsets
    with nogil:
        for row in range(start, stop):
            for at in range(max(offsets[row], 0), min(offsets[row + 1], X.n_values)):
                column = min(<size_t>(<const index*>X.features)[at], <size_t>X.n_features - 1)
                place = min(<size_t>places[column], <size_t>rows.shape[0] - 1)
                rows[place], values[place], places[column] = row, (<const real*>X.values)[at], place + 1
