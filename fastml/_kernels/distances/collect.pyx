"""Collectors, which receive the distances of a search. Any search can feed any collector, in any order of rows."""

cimport cython
from cpython.mem cimport PyMem_RawFree, PyMem_RawRealloc
from libc.math cimport INFINITY
from libc.stdint cimport INT64_MAX

from ..common.dense cimport Dense, view_dense
from ..common.scratch cimport Scratch


cdef class Collector:
    """The base class. It holds a bound for each query, which tells a search which rows it may skip."""

    def __init__(self, Py_ssize_t n_queries, double bound):
        cdef Scratch scratch = Scratch()
        cdef Py_ssize_t query
        self.scratch, self.n_queries = scratch, n_queries
        self.bounds = <double*>scratch.take(n_queries * sizeof(double))
        self.tie_rows = <int64_t*>scratch.take(n_queries * sizeof(int64_t))
        for query in range(n_queries):
            self.bounds[query], self.tie_rows[query] = bound, INT64_MAX

    cdef void keep(self, Py_ssize_t query, int64_t row, double distance) noexcept nogil:
        """Store a distance that is within the query's bound, and tighten the bound if possible."""
        pass

    cdef void offer_run(self, Py_ssize_t query, int64_t first_row, const double* distances,
                        Py_ssize_t count) noexcept nogil:
        """Offer one query its distances to `count` consecutive rows."""
        cdef Py_ssize_t i
        for i in range(count):
            offer(self, query, first_row + i, distances[i])

    cdef int check_range(self, Py_ssize_t n_queries, Py_ssize_t start, Py_ssize_t stop, Py_ssize_t n_rows) except -1:
        """Check that a search of rows `start` to `stop`, out of `n_rows`, stays inside every array."""
        if n_queries != self.n_queries or not 0 <= start <= stop <= n_rows:
            raise ValueError("The search does not fit its collector.")
        return 0

    def offer_table(self, const double[:, ::1] distances, Py_ssize_t first_row):
        """Offer a matrix of distances, from every query to consecutive rows that start at `first_row`."""
        cdef Py_ssize_t query, count = distances.shape[1]
        self.check_range(distances.shape[0], first_row, first_row + count, first_row + count)
        with nogil:
            for query in range(self.n_queries):
                self.offer_run(query, first_row, &distances[query, 0], count)

    def offer_lists(self, const int64_t[::1] offsets, const int64_t[::1] rows, const double[::1] distances):
        """Offer query i the entries from `offsets[i]` to `offsets[i + 1]`."""
        cdef Py_ssize_t query, i, n_entries = min(rows.shape[0], distances.shape[0])
        self.check_range(offsets.shape[0] - 1, 0, 0, 0)
        with nogil:
            for query in range(self.n_queries):
                for i in range(max(offsets[query], 0), min(offsets[query + 1], n_entries)):
                    offer(self, query, rows[i], distances[i])


cdef struct Neighbours:
    double* distances
    int64_t* rows


cdef inline bint precedes(double distance, int64_t row, double other_distance, int64_t other_row,
                          bint by_distance) noexcept nogil:
    """Return whether one entry sorts before another: by distance and then by row, or by row alone."""
    if by_distance:
        return (distance < other_distance) | ((distance == other_distance) & (row < other_row))
    return row < other_row


cdef inline void sift_down(Neighbours heap, Py_ssize_t size, Py_ssize_t hole, double distance, int64_t row,
                           bint by_distance) noexcept nogil:
    """Place an entry in a max-heap, starting at the free position `hole`."""
    cdef Py_ssize_t child = 2 * hole + 1
    while child < size:
        if child + 1 < size:
            child += precedes(heap.distances[child], heap.rows[child], heap.distances[child + 1],
                              heap.rows[child + 1], by_distance)
        if not precedes(distance, row, heap.distances[child], heap.rows[child], by_distance):
            break
        heap.distances[hole], heap.rows[hole] = heap.distances[child], heap.rows[child]
        hole, child = child, 2 * child + 1
    heap.distances[hole], heap.rows[hole] = distance, row


cdef inline void sort(Neighbours items, Py_ssize_t size, bint by_distance) noexcept nogil:
    """Sort the entries by heapsort, unless they are already in order."""
    cdef Py_ssize_t i
    cdef double distance
    cdef int64_t row
    for i in range(1, size):
        if precedes(items.distances[i], items.rows[i], items.distances[i - 1], items.rows[i - 1], by_distance):
            break
    else:
        return
    for i in range(size // 2 - 1, -1, -1):
        sift_down(items, size, i, items.distances[i], items.rows[i], by_distance)
    for i in range(size - 1, 0, -1):
        distance, row = items.distances[i], items.rows[i]
        items.distances[i], items.rows[i] = items.distances[0], items.rows[0]
        sift_down(items, i, 0, distance, row, by_distance)


cdef enum:
    MAX_INSERTION_K = 48  # up to about this k, insertion into a sorted list is quicker than a heap


@cython.final
cdef class Nearest(Collector):
    """The k nearest rows of each query, ties to the lowest row, written into the given arrays."""

    cdef double[:, ::1] distances
    cdef int64_t[:, ::1] rows

    def __init__(self, double[:, ::1] distances, int64_t[:, ::1] rows):
        if distances.shape[0] != rows.shape[0] or not 0 < distances.shape[1] == rows.shape[1]:
            raise ValueError("The outputs must have one shape.")
        Collector.__init__(self, rows.shape[0], INFINITY)
        self.distances, self.rows, self.k = distances, rows, rows.shape[1]
        cdef Py_ssize_t query, slot
        for query in range(self.n_queries):
            for slot in range(self.k):
                distances[query, slot], rows[query, slot] = INFINITY, INT64_MAX

    cdef void keep(self, Py_ssize_t query, int64_t row, double distance) noexcept nogil:
        cdef Neighbours best = Neighbours(&self.distances[query, 0], &self.rows[query, 0])
        cdef Py_ssize_t slot = self.k - 1, worst = 0
        if self.k <= MAX_INSERTION_K:
            while slot > 0 and precedes(distance, row, best.distances[slot - 1], best.rows[slot - 1], True):
                best.distances[slot], best.rows[slot] = best.distances[slot - 1], best.rows[slot - 1]
                slot -= 1
            best.distances[slot], best.rows[slot] = distance, row
            worst = self.k - 1
        else:
            sift_down(best, self.k, 0, distance, row, True)
        self.bounds[query], self.tie_rows[query] = best.distances[worst], best.rows[worst]

    def finish(self):
        """Put each query's neighbours in order, nearest first."""
        cdef Py_ssize_t query
        if self.k > MAX_INSERTION_K:
            with nogil:
                for query in range(self.n_queries):
                    sort(Neighbours(&self.distances[query, 0], &self.rows[query, 0]), self.k, True)
        for query in range(self.n_queries):
            if self.rows[query, self.k - 1] == INT64_MAX:  # a slot stays empty only if distances were NaN
                raise ValueError("Some distances are NaN: the fitted data has been edited since fit. Fit it again.")


cdef struct Match:
    Py_ssize_t query
    int64_t row
    double distance


@cython.final
cdef class Within(Collector):
    """Every row within a radius of each query, in a buffer that grows as matches arrive."""

    cdef Match* matches
    cdef Py_ssize_t capacity, max_matches
    cdef bint out_of_memory
    cdef readonly Py_ssize_t n_matches

    def __init__(self, const double[:] radii, Py_ssize_t max_matches):
        """Finding more than `max_matches` is treated as running out of memory."""
        Collector.__init__(self, radii.shape[0], 0)
        cdef Py_ssize_t query
        for query in range(self.n_queries):
            self.bounds[query] = radii[query]
        self.max_matches = max_matches

    def __dealloc__(self):
        PyMem_RawFree(self.matches)

    cdef void keep(self, Py_ssize_t query, int64_t row, double distance) noexcept nogil:
        cdef void* grown
        if self.n_matches == self.capacity:
            grown = NULL if self.out_of_memory or self.capacity > self.max_matches else PyMem_RawRealloc(
                self.matches, (2 * self.capacity + 1024) * sizeof(Match))
            if grown == NULL:
                self.out_of_memory = True
                return
            self.matches, self.capacity = <Match*>grown, 2 * self.capacity + 1024
        self.matches[self.n_matches] = Match(query, row, distance)
        self.n_matches += 1

    def finish(self, int64_t[::1] offsets, int64_t[::1] rows, double[::1] distances, bint by_distance):
        """Write the lists as `offer_lists` reads them, each in order of distance or of row."""
        cdef Py_ssize_t query, i, slot
        if self.out_of_memory:
            raise MemoryError("The neighbours within the radius do not fit in memory. Use a smaller radius.")
        if offsets.shape[0] != self.n_queries + 1 or not rows.shape[0] == distances.shape[0] == self.n_matches:
            raise ValueError("The outputs do not fit the matches.")
        with nogil:
            for query in range(self.n_queries + 1):
                offsets[query] = 0
            for i in range(self.n_matches):
                offsets[self.matches[i].query] += 1
            for query in range(self.n_queries):
                offsets[query + 1] += offsets[query]
            for i in range(self.n_matches - 1, -1, -1):
                offsets[self.matches[i].query] -= 1
                slot = offsets[self.matches[i].query]
                rows[slot], distances[slot] = self.matches[i].row, self.matches[i].distance
            for query in range(self.n_queries):
                slot = offsets[query]
                if slot < offsets[query + 1]:
                    sort(Neighbours(&distances[slot], &rows[slot]), offsets[query + 1] - slot, by_distance)


@cython.final
cdef class Table(Collector):
    """Every distance, written into a float32 or float64 matrix with contiguous rows."""

    cdef object array
    cdef Dense out

    def __init__(self, array):
        self.array, self.out = array, view_dense(array)
        if not array.flags.writeable or (self.out.feature_stride != array.itemsize and self.out.n_features > 1):
            raise ValueError("The output must be writeable, with contiguous rows.")
        Collector.__init__(self, self.out.n_rows, INFINITY)
        self.wants_all = True

    cdef int check_range(self, Py_ssize_t n_queries, Py_ssize_t start, Py_ssize_t stop, Py_ssize_t n_rows) except -1:
        return Collector.check_range(self, n_queries, start, stop, min(n_rows, self.out.n_features))

    cdef void keep(self, Py_ssize_t query, int64_t row, double distance) noexcept nogil:
        if 0 <= row < self.out.n_features:
            self.offer_run(query, row, &distance, 1)

    cdef void offer_run(self, Py_ssize_t query, int64_t first_row, const double* distances,
                        Py_ssize_t count) noexcept nogil:
        cdef char* line = <char*>self.out.data + query * self.out.row_stride
        cdef Py_ssize_t i
        if self.out.is_double:
            for i in range(count):
                (<double*>line)[first_row + i] = distances[i]
        else:
            for i in range(count):
                (<float*>line)[first_row + i] = <float>distances[i]
