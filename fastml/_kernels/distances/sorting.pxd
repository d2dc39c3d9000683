from libc.stdint cimport int64_t

cdef enum:
    POLL_NEIGHBOURS = 1 << 20  # between two checks for Ctrl-C


cdef struct Neighbours:
    double* distances  # NULL if only the rows are kept
    int64_t* rows


cdef inline Neighbours starting_at(Neighbours items, Py_ssize_t start) noexcept nogil:
    if items.distances != NULL:
        items.distances += start
    items.rows += start
    return items


cdef inline bint precedes(double distance, int64_t row, double other_distance, int64_t other_row) noexcept nogil:
    """Return whether one neighbour is nearer than another, or as near with a lower row."""
    return (distance < other_distance) | ((distance == other_distance) & (row < other_row))


cdef int poll(object checkpoint) except -1 nogil
cdef void copy_neighbours(Neighbours source, Py_ssize_t count, Neighbours target) noexcept nogil
cdef int sort_neighbours(Neighbours items, Py_ssize_t count, bint by_distance, Neighbours buffer,
                         object checkpoint) except -1 nogil
