"""The declarations of vectors.pyx."""

from libc.stdint cimport int32_t, uint8_t, uint16_t, uint32_t, uint64_t

cdef enum:
    INDEX_BITS = 7
    MAX_FEW_ENTRIES = 1 << INDEX_BITS
    MAX_FEW_RANK = (1 << (31 - INDEX_BITS)) - 1  # a rank and an index share an int32; this rank stands for NaN


cdef struct RankRange:
    Py_ssize_t lowest  # `MISSING` if all are missing
    Py_ssize_t highest  # of those that are present, or -1
    bint has_missing


cdef struct ValueRange:
    double lowest  # above `highest` if all are missing
    double highest
    bint has_missing


cdef struct Cut:
    Py_ssize_t n_left
    Py_ssize_t below  # the indices of the nearest ranks on each side; -1 if only missing values are above
    Py_ssize_t above
    bint has_missing


cdef RankRange find_rank_range(const uint32_t* ranks, Py_ssize_t count) noexcept nogil
cdef ValueRange find_value_range(const double* values, Py_ssize_t count) noexcept nogil
cdef void assign_bins(const uint32_t* ranks, Py_ssize_t count, uint32_t lowest, int shift, const uint8_t* is_low,
                      uint32_t missing_bin, uint16_t* bins) noexcept nogil
cdef void sort_few(const uint64_t* entries, Py_ssize_t count, uint64_t* ordered) noexcept nogil
cdef Cut cut_ranks(const uint32_t* ranks, Py_ssize_t count, uint32_t lowest_right, bint missing_goes_left,
                   int32_t* goes_left) noexcept nogil
