"""The collector of a search by radius."""

import numpy as np

cimport cython
from cpython.mem cimport PyMem_RawCalloc, PyMem_RawFree, PyMem_RawRealloc
from cpython.pyport cimport PY_SSIZE_T_MAX
from libc.math cimport INFINITY

from .sorting cimport copy_neighbours, sort_neighbours, starting_at

cdef enum:
    MIN_CAPACITY = 16


@cython.final
cdef class Within(Collector):
    """Every row within a radius of each query, in a list that grows as matches arrive.

    When the lists outgrow `max_matches`, queries are dropped from the end, for the caller to search again. The first
    query is never dropped.
    """

    def __init__(self, const double[:] radii, Py_ssize_t max_matches, bint keeps_distances=True):
        Collector.__init__(self, radii.shape[0], 0)
        self.lists = <Matches*>PyMem_RawCalloc(self.n_queries, sizeof(Matches))
        if self.lists == NULL:
            raise MemoryError
        self.n_kept, self.max_capacity, self.keeps_distances = self.n_queries, max_matches, keeps_distances
        cdef Py_ssize_t query
        for query in range(self.n_queries):
            self.bounds[query] = radii[query]

    def __dealloc__(self):
        cdef Py_ssize_t query
        for query in range(self.n_kept):
            release(self.lists + query)
        PyMem_RawFree(self.lists)

    cdef void drop_last(self) noexcept nogil:
        self.n_kept -= 1
        self.capacity -= self.lists[self.n_kept].capacity
        self.bounds[self.n_kept] = -INFINITY
        release(self.lists + self.n_kept)

    cdef bint grow(self, Py_ssize_t query, Py_ssize_t count) noexcept nogil:
        """Make room for `count` more matches of a query, and return False if it has been dropped instead."""
        cdef Matches* matches = self.lists + query
        cdef Py_ssize_t capacity = max(2 * matches.capacity, matches.count + count, MIN_CAPACITY)
        cdef void* grown
        if matches.capacity == 0 and query:  # the previous query's count is a good guess, and saves most copying
            capacity = max(capacity, self.lists[query - 1].count * 5 // 4 + count)
        while self.n_kept > max(query, 1) and self.capacity + capacity - matches.capacity > self.max_capacity:
            self.drop_last()
        if query >= self.n_kept or self.out_of_memory:
            return False
        grown = PyMem_RawRealloc(matches.items.rows, capacity * sizeof(int64_t))
        if grown != NULL:
            matches.items.rows = <int64_t*>grown
            if self.keeps_distances:
                grown = PyMem_RawRealloc(matches.items.distances, capacity * sizeof(double))
                if grown != NULL:
                    matches.items.distances = <double*>grown
        if grown == NULL:
            self.out_of_memory = True
            return False
        self.capacity += capacity - matches.capacity
        matches.capacity = capacity
        return True

    cdef void keep(self, Py_ssize_t query, int64_t row, double distance) noexcept nogil:
        cdef Matches* matches = reserve(self, query, 1)
        if matches != NULL:
            matches.items.rows[matches.count] = row
            if self.keeps_distances:
                matches.items.distances[matches.count] = distance
            matches.count += 1

    cdef void offer_run(self, Py_ssize_t query, int64_t first_row, const double* distances,
                        Py_ssize_t count) noexcept nogil:
        cdef double radius = self.bounds[query]
        cdef Py_ssize_t i, n_matches = 0
        for i in range(count):
            n_matches += distances[i] <= radius
        if n_matches == 0:
            return
        cdef Matches* matches = reserve(self, query, n_matches)
        if matches == NULL:
            return
        cdef Neighbours items = matches.items
        cdef Py_ssize_t slot = matches.count, stop = slot + n_matches
        for i in range(count):  # every row is written, and only a match is kept, so that no branch is unpredictable
            if slot == stop:
                break
            items.rows[slot] = first_row + i
            if items.distances != NULL:
                items.distances[slot] = distances[i]
            slot += distances[i] <= radius
        matches.count = slot

    def extend(self, Within other not None):
        """Take over the matches of a collector for other rows. A query that either has dropped stays dropped."""
        cdef Py_ssize_t query, count
        cdef Matches* matches
        if other.n_queries != self.n_queries or other.keeps_distances != self.keeps_distances or other is self:
            raise ValueError("The collectors do not fit each other.")
        self.out_of_memory |= other.out_of_memory
        self.max_capacity = PY_SSIZE_T_MAX
        with nogil:
            while self.n_kept > other.n_kept:
                self.drop_last()
            for query in range(self.n_kept):
                count = other.lists[query].count
                matches = reserve(self, query, count)
                if matches != NULL:
                    copy_neighbours(other.lists[query].items, count, starting_at(matches.items, matches.count))
                    matches.count += count

    def finish(self, bint by_distance, first_own_row, checkpoint):
        """Return the kept queries' offsets, rows and distances, each list in order of distance or of row.

        The distances are empty unless they are kept. If `first_own_row` is not None, the queries are the rows from that
        one on, and each is left out of its own list.
        """
        if self.out_of_memory:
            raise MemoryError("The neighbours within the radius do not fit in memory. Use a smaller radius.")
        if by_distance and not self.keeps_distances:
            raise ValueError("Sorting by distance needs the distances.")
        cdef Py_ssize_t query, n_matches = 0
        cdef bint has_own_rows = first_own_row is not None
        cdef int64_t first_row = first_own_row if has_own_rows else 0
        with nogil:
            for query in range(self.n_kept):
                if has_own_rows:
                    remove_row(self.lists + query, first_row + query)
                n_matches += self.lists[query].count
        result = (np.zeros(self.n_kept + 1, np.int64), np.empty(n_matches, np.int64),
                  np.empty(n_matches if self.keeps_distances else 0))
        if n_matches == 0:
            return result
        cdef int64_t[::1] offsets = result[0], rows = result[1]
        cdef double[::1] distances = result[2]
        cdef Neighbours out = Neighbours(NULL, &rows[0])
        if self.keeps_distances:
            out.distances = &distances[0]
        cdef Matches* matches
        with nogil:
            for query in range(self.n_kept):
                matches = self.lists + query
                sort_neighbours(matches.items, matches.count, by_distance, out, checkpoint)
                copy_neighbours(matches.items, matches.count, out)
                out, offsets[query + 1] = starting_at(out, matches.count), offsets[query] + matches.count
        return result


cdef void release(Matches* matches) noexcept nogil:
    PyMem_RawFree(matches.items.distances)
    PyMem_RawFree(matches.items.rows)
    matches[0] = Matches(Neighbours(NULL, NULL), 0, 0)


cdef void remove_row(Matches* matches, int64_t row) noexcept nogil:
    """Remove a row from a list that has it. The others keep their order, which may already be the final one."""
    cdef Py_ssize_t i, slot = 0
    cdef Neighbours items = matches.items
    for i in range(matches.count):
        items.rows[slot] = items.rows[i]
        if items.distances != NULL:
            items.distances[slot] = items.distances[i]
        slot += items.rows[i] != row
    matches.count = slot
