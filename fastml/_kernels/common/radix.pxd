from libc.stdint cimport uint64_t


cdef void sort_words(uint64_t* words, Py_ssize_t count, uint64_t rising, uint64_t* spare) noexcept nogil
