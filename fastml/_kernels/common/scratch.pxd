cdef class Scratch:
    cdef list blocks
    cdef void* take(self, Py_ssize_t n_bytes) except NULL
    cdef void* take_for_rows(self, Py_ssize_t n_bytes) except NULL
