"""Views of sparse matrices. Reading stays in bounds even if their owner edits them after the checks."""

from cpython.buffer cimport PyBUF_C_CONTIGUOUS, PyBuffer_Release, PyObject_GetBuffer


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


def describe_compressed(offsets, indices, Py_ssize_t n_minor):
    """Return whether CSR or CSC arrays are well formed, and whether their indices are sorted and distinct."""
    cdef Sparse X = Sparse(address(offsets), address(indices), NULL, offsets.size - 1, n_minor, indices.size,
                           indices.itemsize == 8, False)
    cdef Py_ssize_t line, i, start, stop, index, previous
    cdef bint well_formed, is_sorted = True
    if offsets.dtype != indices.dtype or indices.dtype.kind != "i" or indices.itemsize < 4 or X.n_rows < 0:
        return False, False
    with nogil:
        well_formed = index_at(&X, X.offsets, 0) == 0
        for line in range(X.n_rows):
            start, stop, previous = index_at(&X, X.offsets, line), index_at(&X, X.offsets, line + 1), -1
            if not (well_formed and start <= stop <= X.n_values):
                well_formed = False
                break
            for i in range(start, stop):
                index = index_at(&X, X.features, i)
                well_formed &= <size_t>index < <size_t>n_minor
                is_sorted &= index > previous
                previous = index
    return well_formed, is_sorted
