"""The features of sparse rows that are summed directly. See `dominant_features` in _distances/centres.py."""

from libc.stdint cimport int64_t

from ..common.sparse cimport SparseRow


cdef inline int check_dominant(const int64_t[::1] dominant, Py_ssize_t n_features) except -1:
    cdef Py_ssize_t i
    for i in range(dominant.shape[0]):
        if not (dominant[i - 1] if i else -1) < dominant[i] < n_features:
            raise ValueError("The dominant features must be increasing and in range.")
    return 0


cdef inline void take_dominant(SparseRow* row, const int64_t* dominant, Py_ssize_t count,
                               double* values) noexcept nogil:
    """Move a row's values of the dominant features into `values`, with 0 for those that it lacks."""
    cdef Py_ssize_t i, at = 0, n_left = 0
    if count == 0:
        return
    for i in range(count):
        values[i] = 0
    for i in range(row.count):
        while at < count and dominant[at] < row.features[i]:
            at += 1
        if at < count and dominant[at] == row.features[i]:
            values[at] = row.values[i]
        else:
            row.features[n_left], row.values[n_left] = row.features[i], row.values[i]
            n_left += 1
    row.features[n_left], row.values[n_left] = row.features[row.count], row.values[row.count]
    row.count = n_left
