"""A binned table, with one byte, the *code*, for each value.

A column with n bins has the codes 0 to n - 1 in the order of its values, and n for a missing value. The codes are held
twice. A partition reads one column, so it takes them by column. A histogram reads whole rows, so it takes them in
*slabs* of adjacent columns, each stored by row and narrow enough for its histograms to stay in the L2 cache.
"""

cimport cython
from libc.stdint cimport int32_t, uint8_t

cdef enum:
    N_CODES = 256
    MAX_SLAB_WIDTH = 32


cdef struct Column:
    int32_t n_bins
    int32_t n_codes  # those in the training rows: one more than `n_bins` if any value is missing
    bint is_categorical
    Py_ssize_t offset  # of its bins in a histogram of all the columns


cdef struct Slab:
    const uint8_t* codes  # eight bytes can be read from any code
    Py_ssize_t first_feature
    Py_ssize_t width
    Py_ssize_t stride  # between rows; if little padding makes it a power of two, no row straddles two cache lines


@cython.final
cdef class BinnedTable:
    cdef readonly Py_ssize_t n_rows
    cdef readonly Py_ssize_t n_features
    cdef Py_ssize_t n_slabs
    cdef Py_ssize_t slab_width  # the last slab may have fewer columns
    cdef Py_ssize_t total_codes
    cdef const uint8_t[:, ::1] by_column
    cdef const double[:, ::1] edges
    cdef object scratch
    cdef uint8_t* by_row
    cdef Column* columns

    cdef Slab slab(self, Py_ssize_t index) noexcept nogil
