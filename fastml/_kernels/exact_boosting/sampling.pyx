"""Draws the rows of a round from uniform numbers in [0, 1), one for each row, so that a seed gives scikit-learn's."""

from libc.stdint cimport int32_t, int64_t
from libc.string cimport memset

from ..common.scratch cimport Scratch


def select_rows(const double[::1] uniforms not None, Py_ssize_t n_wanted, const double[::1] weights,
                double[::1] in_bag not None, double[::1] out_of_bag not None):
    """Choose `n_wanted` rows by selection sampling, Knuth's Algorithm S. Write each row's weight on its side only."""
    cdef Py_ssize_t n_rows = uniforms.shape[0], row, is_chosen
    cdef double weight
    if not in_bag.shape[0] == out_of_bag.shape[0] == n_rows == (n_rows if weights is None else weights.shape[0]):
        raise ValueError("The arrays differ in length.")
    with nogil:
        for row in range(n_rows):
            is_chosen = <Py_ssize_t>(uniforms[row] * (n_rows - row)) < n_wanted  # only integers wait for the last row
            n_wanted -= is_chosen
            weight = 1.0 if weights is None else weights[row]
            in_bag[row], out_of_bag[row] = weight * is_chosen, weight - weight * is_chosen


cdef inline Py_ssize_t cell_of(double share, Py_ssize_t n_cells) noexcept nogil:
    return min(max(<Py_ssize_t>(share * n_cells), 0), n_cells - 1)


def count_draws(const double[::1] uniforms not None, const double[::1] weights not None, int64_t[::1] counts not None):
    """Write how often each row is drawn with replacement, in proportion to its weight.

    A draw takes the first row whose cumulative share exceeds its number. Chen and Asau's guide table holds, for each of
    n equal cells of [0, 1), how many rows end below that cell. A search from there takes under two steps on average.
    """
    cdef Py_ssize_t n_rows = weights.shape[0], row, i
    if not 0 < n_rows == counts.shape[0]:
        raise ValueError("The arrays differ in length.")
    cdef Scratch scratch = Scratch()
    cdef double* ends = <double*>scratch.take(n_rows * sizeof(double))
    cdef int32_t* guide = <int32_t*>scratch.take((n_rows + 1) * sizeof(int32_t))
    cdef double total = 0, uniform
    with nogil:
        memset(guide, 0, (n_rows + 1) * sizeof(int32_t))
        memset(&counts[0], 0, n_rows * sizeof(int64_t))
        for row in range(n_rows):
            total += weights[row]
            ends[row] = total
        for row in range(n_rows - 1):
            ends[row] /= total
            guide[cell_of(ends[row], n_rows) + 1] = row + 1
        ends[n_rows - 1] = 1  # every search stops here
        for i in range(n_rows):
            guide[i + 1] = max(guide[i], guide[i + 1])
        for i in range(uniforms.shape[0]):
            uniform = uniforms[i] if uniforms[i] < 1 else 0
            row = guide[cell_of(uniform, n_rows)]
            row += ends[row] <= uniform  # the first steps take no branch, which would be unpredictable
            row += ends[row] <= uniform
            while ends[row] <= uniform:
                row += 1
            counts[row] += 1
