from .scores cimport Terms


cdef class Products(Terms):
    cdef const double[:, :] coefficients
    cdef const double* padded_coefficients
    cdef const double* origin
    cdef double* totals
    cdef bint is_binary
    cdef double threshold

    cdef bint add(self, Py_ssize_t first, Py_ssize_t count, double* scores) noexcept nogil
    cdef double add_dense(self, Py_ssize_t first, Py_ssize_t count, double* scores) noexcept nogil
    cdef double add_sparse(self, Py_ssize_t first, Py_ssize_t count, double* scores) noexcept nogil
    cdef void add_transposed(self, Py_ssize_t first, Py_ssize_t count, const double* factors,
                             double* sums) noexcept nogil
