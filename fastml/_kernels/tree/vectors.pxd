"""The declarations of vectors.pyx."""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t

cdef enum:
    INDEX_BITS = 7
    MAX_FEW_ENTRIES = 1 << INDEX_BITS
    MAX_FEW_RANK = (1 << (31 - INDEX_BITS)) - 1  # a rank and an index share an int32; this rank stands for NaN

ctypedef fused word:
    uint8_t
    int32_t
    int64_t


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
                      uint32_t missing_bin, uint32_t width, uint16_t* offsets) noexcept nogil
cdef void sort_few(const uint64_t* entries, Py_ssize_t count, uint64_t* ordered) noexcept nogil
cdef Cut cut_ranks(const uint32_t* ranks, Py_ssize_t count, uint32_t lowest_right, bint missing_goes_left,
                   int32_t* goes_left) noexcept nogil
cdef Py_ssize_t select_side(const double* values, Py_ssize_t count, double threshold, bint is_above, Py_ssize_t start,
                            uint64_t* positions) noexcept nogil
cdef bint cut_values(const double* values, Py_ssize_t count, double threshold, bint missing_goes_left,
                     int32_t* goes_left) noexcept nogil
cdef void partition(word* values, Py_ssize_t count, const int32_t* goes_left, word* buffer) noexcept nogil
cdef int64_t sum_class(const int32_t* slots, const uint8_t* counts, Py_ssize_t count, int32_t slot) noexcept nogil
cdef void sum_left_classes(const int32_t* goes_left, const int32_t* slots, const uint8_t* counts, Py_ssize_t count,
                           Py_ssize_t n_slots, int64_t* bin) noexcept nogil
cdef void sum_left_targets(const int32_t* goes_left, const int64_t* weighted_y, const uint8_t* counts, Py_ssize_t count,
                           int64_t* bin) noexcept nogil
