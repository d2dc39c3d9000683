"""The exact grower's passes over a node's rows. Each takes a list of row numbers in ascending order."""

from libc.math cimport INFINITY, fabs
from libc.stdint cimport int32_t, int64_t, uint16_t, uint32_t
from libc.string cimport memcpy

from ..common.simd cimport add_pair
from .bins cimport PANEL_COLUMNS
from .splitting cimport Pair


cdef struct Rows:
    int32_t* rows
    Py_ssize_t count


cdef struct Moments:  # of the weighted differences between y and an origin
    double weight
    double sum
    double squares
    double magnitudes
    double lowest  # of y itself
    double highest


cdef inline Moments no_moments() noexcept nogil:
    return Moments(0, 0, 0, 0, INFINITY, -INFINITY)


cdef inline Moments merge_moments(Moments a, Moments b) noexcept nogil:
    return Moments(a.weight + b.weight, a.sum + b.sum, a.squares + b.squares, a.magnitudes + b.magnitudes,
                   min(a.lowest, b.lowest), max(a.highest, b.highest))


cdef inline Moments sum_moments(Rows span, const double* y, const double* weights, double origin) noexcept nogil:
    """Return the moments of these rows. `weights` may be NULL."""
    cdef Moments total = no_moments()
    cdef double value, weight, term
    cdef Py_ssize_t i
    for i in range(span.count):
        value, weight = y[span.rows[i]], weights[span.rows[i]] if weights else 1.0
        term = weight * (value - origin)
        total = merge_moments(total, Moments(weight, term, term * (value - origin), fabs(term), value, value))
    return total


cdef inline void add_to_cells(Rows span, const uint16_t* codes, Py_ssize_t n_columns, const Pair* pairs,
                              const int32_t* planes, Py_ssize_t n_cells, Pair* histogram) noexcept nogil:
    """Add each row's pair to its cell in each column of a panel, in the row's plane unless `planes` is NULL."""
    cdef Py_ssize_t i, row, column
    cdef const uint16_t* row_codes
    cdef int64_t* plane  # codes count words, since an address can be scaled by 8 but not by 16
    for i in range(span.count):
        row = span.rows[i]
        row_codes = codes + row * PANEL_COLUMNS
        plane = <int64_t*>(histogram + planes[row] * n_cells if planes else histogram)
        for column in range(PANEL_COLUMNS):
            if column < n_columns:
                add_pair(plane + row_codes[column], pairs + row)


cdef inline void accumulate(Pair* cells, Py_ssize_t count) noexcept nogil:
    """Replace each cell by the sum up to it."""
    cdef Pair total = Pair(0, 0)
    cdef Py_ssize_t i
    for i in range(count):
        total = Pair(total.sum + cells[i].sum, total.counts + cells[i].counts)
        cells[i] = total


cdef inline void add_cells(Pair* cells, const Pair* others, Py_ssize_t count, int sign) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(count):
        cells[i] = Pair(cells[i].sum + sign * others[i].sum, cells[i].counts + sign * others[i].counts)


cdef inline Py_ssize_t partition(Rows span, const uint16_t* codes, uint32_t first_right_code, int32_t* node_of,
                                 int32_t left, int32_t* buffer) noexcept nogil:
    """Partition rows stably between the nodes `left` and `left + 1`, and return how many go left.

    A row goes left by its code, or if `node_of` already says so. To avoid a branch, each is written to both sides.
    """
    cdef Py_ssize_t n_left = 0, i, row, goes_left
    for i in range(span.count):
        row = span.rows[i]
        goes_left = (codes[row * PANEL_COLUMNS] < first_right_code) | (node_of[row] == left)
        node_of[row] = left + 1 - goes_left
        span.rows[n_left] = buffer[i - n_left] = row
        n_left += goes_left
    memcpy(span.rows + n_left, buffer, (span.count - n_left) * sizeof(int32_t))
    return n_left
