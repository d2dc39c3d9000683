"""Collectors, which receive the distances of a search. Any search can feed any collector, in any order of rows."""

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport INT64_MAX
from libc.string cimport memcpy, memset

from ..common.dense cimport Dense, view_dense
from ..common.scratch cimport Scratch
from ..common.select cimport select
from .sorting cimport POLL_NEIGHBOURS, Neighbours, poll, precedes, sort_neighbours, starting_at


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


cdef enum:
    MAX_INSERTION_K = 48  # up to about this k, insertion into a sorted list is quicker than selection
    SPARE_ONE_IN = 4  # more spare slots make selection rarer, but leave the bound looser meanwhile


@cython.final
cdef class Nearest(Collector):
    """The k nearest rows of each query, ties to the lowest row, written into the given arrays.

    A short list is kept sorted. A long one is not: new rows wait in spare slots, and when those are full the k nearest
    of all are selected. That takes constant time for each row, where a heap would miss the cache at every level.
    """

    cdef double[:, ::1] distances
    cdef int64_t[:, ::1] rows
    cdef Py_ssize_t n_spare  # for each query
    cdef Py_ssize_t* counts  # of each query's rows, spare ones included; for a short list, of all that it has kept
    cdef Neighbours spare
    cdef double* work  # room for three copies of one query's distances

    def __init__(self, double[:, ::1] distances, int64_t[:, ::1] rows):
        if distances.shape[0] != rows.shape[0] or not 0 < distances.shape[1] == rows.shape[1]:
            raise ValueError("The outputs must have one shape.")
        Collector.__init__(self, rows.shape[0], INFINITY)
        self.distances, self.rows, self.k = distances, rows, rows.shape[1]
        cdef Scratch scratch = self.scratch
        cdef Py_ssize_t query, slot
        with nogil:
            for query in range(self.n_queries):
                for slot in range(self.k):
                    distances[query, slot], rows[query, slot] = INFINITY, INT64_MAX
        if self.k > MAX_INSERTION_K:
            self.n_spare = self.k // SPARE_ONE_IN
            self.spare.distances = <double*>scratch.take(self.n_queries * self.n_spare * sizeof(double))
            self.spare.rows = <int64_t*>scratch.take(self.n_queries * self.n_spare * sizeof(int64_t))
            self.work = <double*>scratch.take(3 * (self.k + self.n_spare) * sizeof(double))
        self.counts = <Py_ssize_t*>scratch.take(self.n_queries * sizeof(Py_ssize_t))
        memset(self.counts, 0, self.n_queries * sizeof(Py_ssize_t))

    cdef inline Neighbours best(self, Py_ssize_t query) noexcept nogil:
        return Neighbours(&self.distances[query, 0], &self.rows[query, 0])

    cdef void keep(self, Py_ssize_t query, int64_t row, double distance) noexcept nogil:
        cdef Neighbours best = self.best(query)
        cdef Py_ssize_t slot = min(self.counts[query], self.k - 1)
        if self.k > MAX_INSERTION_K:
            self.append(query, row, distance)
            return
        while slot > 0 and precedes(distance, row, best.distances[slot - 1], best.rows[slot - 1]):
            best.distances[slot], best.rows[slot] = best.distances[slot - 1], best.rows[slot - 1]
            slot -= 1
        best.distances[slot], best.rows[slot] = distance, row
        self.counts[query] += 1
        self.bounds[query], self.tie_rows[query] = best.distances[self.k - 1], best.rows[self.k - 1]

    cdef inline void append(self, Py_ssize_t query, int64_t row, double distance) noexcept nogil:
        cdef Py_ssize_t count = self.counts[query]
        cdef Neighbours slot = (starting_at(self.best(query), count) if count < self.k
                                else starting_at(self.spare, query * self.n_spare + count - self.k))
        slot.distances[0], slot.rows[0], self.counts[query] = distance, row, count + 1
        if count + 1 == self.k or count + 1 == self.k + self.n_spare:
            self.select_best(query)

    cdef void select_best(self, Py_ssize_t query) noexcept nogil:
        """Make the k-th nearest of a query's rows its bound, and replace those beyond it with spare ones."""
        cdef Neighbours best = self.best(query), spare = starting_at(self.spare, query * self.n_spare)
        cdef Py_ssize_t k = self.k, count = self.counts[query], i, n_nearer = 0, n_tied = 0, slot = 0
        cdef double distance
        memcpy(self.work, best.distances, k * sizeof(double))
        memcpy(self.work + k, spare.distances, (count - k) * sizeof(double))
        cdef double bound = select[double](self.work, count, k - 1, self.work + count)
        for i in range(count):
            distance = self.work[i]
            n_nearer += distance < bound
            if distance == bound:
                self.work[n_tied] = best.rows[i] if i < k else spare.rows[i - k]
                n_tied += 1
        cdef int64_t tie_row = <int64_t>select[double](self.work, n_tied, k - 1 - n_nearer, self.work + count)
        self.bounds[query], self.tie_rows[query], self.counts[query] = bound, tie_row, k
        for i in range(k):
            best.distances[slot], best.rows[slot] = best.distances[i], best.rows[i]
            slot += not precedes(bound, tie_row, best.distances[i], best.rows[i])
        for i in range(count - k):
            if slot == k:
                break
            best.distances[slot], best.rows[slot] = spare.distances[i], spare.rows[i]
            slot += not precedes(bound, tie_row, spare.distances[i], spare.rows[i])

    def settle(self):
        """Leave each query's nearest rows so far in the arrays, in any order. An empty slot is infinitely far."""
        cdef Py_ssize_t query
        if self.k > MAX_INSERTION_K:
            with nogil:
                for query in range(self.n_queries):
                    if self.counts[query] > self.k:
                        self.select_best(query)

    def finish(self, checkpoint=None):
        """Put each query's neighbours in order, nearest first. `checkpoint` is called often enough for Ctrl-C."""
        cdef Py_ssize_t query
        for query in range(self.n_queries):
            if self.rows[query, self.k - 1] == INT64_MAX:  # a slot stays empty only if distances were NaN
                raise ValueError("Some distances are NaN: the fitted data has been edited since fit. Fit it again.")
        if self.k > MAX_INSERTION_K:
            self.settle()
            with nogil:
                for query in range(self.n_queries):
                    sort_neighbours(self.best(query), self.k, True,
                                    Neighbours(self.work, <int64_t*>(self.work + self.k)), checkpoint)
                    if query * self.k // POLL_NEIGHBOURS < (query + 1) * self.k // POLL_NEIGHBOURS:
                        poll(checkpoint)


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
