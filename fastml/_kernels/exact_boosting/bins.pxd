"""The columns of X for the exact grower: each is sorted once, and cut into bins of consecutive values.

The bins only speed up the search, and change no split. A bin that holds several values keeps its rows in sorted order,
as *entries* with the value's rank in the high half and the row in the low half. A bin of one value keeps one entry.

A histogram has a *cell* for each bin of each column. Bins count from 1, and cell 0 of each column stays empty.
Columns are grouped in *panels*, whose cells fit in the L1 cache together.
"""

cimport cython
from libc.stdint cimport int32_t, uint16_t, uint64_t

from ..common.scratch cimport Scratch

cpdef enum:
    PANEL_COLUMNS = 8
    MAX_CUTS = 511


cdef struct Column:
    const uint16_t* codes  # `codes[row * PANEL_COLUMNS]` is twice the row's cell, counted from the panel's first
    const uint64_t* entries
    const int32_t* ends  # the entries of a bin are those from `ends[bin - 1]` to `ends[bin]`
    Py_ssize_t n_bins
    Py_ssize_t first_cell


cdef inline bint has_one_value(const Column* column, Py_ssize_t bin) noexcept nogil:
    return column.ends[bin] - column.ends[bin - 1] == 1


@cython.final
cdef class Panel:
    cdef Column columns[PANEL_COLUMNS]
    cdef readonly Py_ssize_t n_rows, n_columns, n_cells
    cdef Scratch scratch
