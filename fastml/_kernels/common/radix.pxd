from libc.stdint cimport uint64_t


cdef void sort_words(uint64_t* words, Py_ssize_t count, uint64_t sorted_bits, uint64_t* buffer) noexcept nogil
