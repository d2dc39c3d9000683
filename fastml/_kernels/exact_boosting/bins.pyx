"""Cuts sorted columns into bins. bins.pxd describes the layout."""

cimport cython
from libc.stdint cimport int64_t
from libc.string cimport memcpy


cdef inline Py_ssize_t end_of_value(const uint64_t* entries, Py_ssize_t start, Py_ssize_t n_rows) noexcept nogil:
    """Return where the run of equal values that begins at `start` ends."""
    cdef Py_ssize_t stop = start + 1
    while stop < n_rows and entries[stop] >> 32 == entries[start] >> 32:
        stop += 1
    return stop


cdef Py_ssize_t find_bins(const uint64_t* entries, Py_ssize_t n_rows, const int64_t* cuts, Py_ssize_t n_cuts,
                          int32_t* ends) noexcept nogil:
    """Write where each bin ends among the sorted rows, and return the number of bins, at most `2 * n_cuts + 1`.

    Each value gets a bin if they are few enough. Otherwise bins end at the cuts, and a value that spans a cut is alone.
    """
    cdef Py_ssize_t n_values = 1, n_bins = 0, cut = 0, limit = 0, start = 0, stop, i
    for i in range(1, n_rows):
        n_values += entries[i] >> 32 != entries[i - 1] >> 32
    while start < n_rows:
        stop = end_of_value(entries, start, n_rows)
        if stop > limit or n_values <= 2 * n_cuts:
            ends[n_bins] = start
            n_bins += 1
            while cut < n_cuts and cuts[cut] <= start:
                cut += 1
            limit = cuts[cut] if cut < n_cuts else n_rows
        start = stop
    ends[n_bins] = n_rows
    return n_bins


cdef Py_ssize_t encode(Column* column, uint64_t* entries, int32_t* ends) noexcept nogil:
    """Write the rows' codes, drop all entries but one from each bin of one value, and return how many remain."""
    cdef uint16_t* codes = <uint16_t*>column.codes
    cdef Py_ssize_t start = 0, n_kept = 0, stop, bin, i
    for bin in range(1, column.n_bins + 1):
        stop = ends[bin]
        for i in range(start, stop):
            codes[(entries[i] & 0xffffffffU) * PANEL_COLUMNS] = 2 * (column.first_cell + bin)
        for i in range(start, start + 1 if entries[start] >> 32 == entries[stop - 1] >> 32 else stop):
            entries[n_kept] = entries[i]
            n_kept += 1
        start, ends[bin] = stop, n_kept
    return n_kept


@cython.final
cdef class Panel:
    """Up to `PANEL_COLUMNS` binned columns.

    `entries` has the sorted entries of all rows for each column, and is overwritten. `cuts` are the ascending places in
    that order at which bins should end.
    """

    def __init__(self, uint64_t[:, ::1] entries not None, const int64_t[::1] cuts not None):
        self.n_columns, self.n_rows, self.scratch = entries.shape[0], entries.shape[1], Scratch()
        if not (0 < self.n_columns <= PANEL_COLUMNS and 0 < cuts.shape[0] <= MAX_CUTS and self.n_rows):
            raise ValueError("A panel needs rows, and has limits on its columns and cuts.")
        cdef uint16_t* codes = <uint16_t*>self.scratch.take_for_rows(self.n_rows * PANEL_COLUMNS * sizeof(uint16_t))
        cdef int32_t* ends
        cdef Column* column
        cdef Py_ssize_t i, n_kept
        for i in range(self.n_columns):
            ends = <int32_t*>self.scratch.take((2 * cuts.shape[0] + 2) * sizeof(int32_t))
            column = &self.columns[i]
            column.codes, column.ends, column.first_cell = codes + i, ends, self.n_cells
            with nogil:
                column.n_bins = find_bins(&entries[i, 0], self.n_rows, &cuts[0], cuts.shape[0], ends)
                n_kept = encode(column, &entries[i, 0], ends)
            column.entries = <uint64_t*>self.scratch.take(n_kept * sizeof(uint64_t))
            memcpy(<void*>column.entries, &entries[i, 0], n_kept * sizeof(uint64_t))
            self.n_cells += column.n_bins + 1
