"""Reductions over pairs of rows, which any index can feed. All threads update one reduction, in any order.

A row's *degree* is the total weight of the rows within the radius. Weights are integers, so that sums are exact.
"""

import numpy as np

cimport cython
from libc.stdint cimport INT32_MAX, int32_t, int64_t

from ..common.atomic cimport fetch_add, find_shared_root, load, lower_to, unite_shared
from ..distances.collect cimport Collector


cdef class Reduction:
    """The base class. It must be given each pair of distinct rows at most once."""

    cdef Py_ssize_t n_rows

    cdef void add(self, int64_t first, int64_t second) noexcept nogil:
        pass

    cdef int64_t group(self, int64_t row) noexcept nogil:
        """Return a group within which pairs can no longer change the result, or -1."""
        return -1

    def needs(self, slice queries, slice rows):
        """Return whether any pair of a query and a row could still change the result."""
        cdef Py_ssize_t row, start, stop
        cdef int64_t group = self.group(range(self.n_rows)[queries][0])
        for part in (queries, rows):
            start, stop, _ = part.indices(self.n_rows)
            for row in range(start, stop):
                if group < 0 or self.group(row) != group:
                    return True
        return False

    def add_pairs(self, const int32_t[:, ::1] pairs):
        """Reduce stored pairs."""
        cdef Py_ssize_t i
        if pairs.shape[1] != 2:
            raise ValueError("A pair has two rows.")
        with nogil:
            for i in range(pairs.shape[0]):
                if <size_t>pairs[i, 0] < <size_t>self.n_rows and <size_t>pairs[i, 1] < <size_t>self.n_rows:
                    self.add(pairs[i, 0], pairs[i, 1])


@cython.final
cdef class Forest:
    """A disjoint-set forest over the rows."""

    cdef int64_t[::1] parents

    def __init__(self, Py_ssize_t n_rows):
        self.parents = np.arange(n_rows, dtype=np.int64)

    def roots(self):
        """Return the lowest row of each row's set."""
        cdef Py_ssize_t row
        with nogil:
            for row in range(self.parents.shape[0]):
                self.parents[row] = self.parents[self.parents[row]]  # the parent is lower, so it points to the root
        return np.array(self.parents)


@cython.final
cdef class Degrees(Reduction):
    """Adds up each row's degree, from its own weight on, until that is `enough`.

    A pair whose rows both have enough is united in the forest at once. The others are deferred, while there is room.
    Each of them raises a degree that is not yet enough, so there are at most `enough` unweighted ones for each row.
    """

    cdef const int64_t[::1] weights
    cdef int64_t[::1] sums
    cdef int64_t[::1] parents
    cdef int32_t[:, ::1] pairs
    cdef int64_t enough, n_deferred

    def __init__(self, const int64_t[::1] weights, int64_t enough, Forest forest not None, Py_ssize_t max_deferred):
        if not weights.shape[0] == forest.parents.shape[0] <= INT32_MAX:
            raise ValueError("The weights do not fit the forest.")
        self.n_rows, self.weights, self.enough, self.parents = weights.shape[0], weights, enough, forest.parents
        self.sums, self.pairs = np.array(weights), np.empty((max_deferred, 2), np.int32)

    @property
    def degrees(self):
        return self.sums.base

    @property
    def deferred(self):
        """The pairs that were not united, or None if there was no room for them all."""
        return self.pairs.base[:self.n_deferred] if self.n_deferred <= self.pairs.shape[0] else None

    cdef inline bint raise_degree(self, int64_t row, int64_t weight) noexcept nogil:
        """Add a weight unless the degree is enough already, and return whether it is now."""
        return load(&self.sums[row]) >= self.enough or fetch_add(&self.sums[row], weight) + weight >= self.enough

    cdef void add(self, int64_t first, int64_t second) noexcept nogil:
        cdef int64_t slot
        if self.raise_degree(first, self.weights[second]) & self.raise_degree(second, self.weights[first]):
            unite_shared(&self.parents[0], first, second)
        elif load(&self.n_deferred) <= self.pairs.shape[0]:
            slot = fetch_add(&self.n_deferred, 1)
            if slot < self.pairs.shape[0]:
                self.pairs[slot, 0], self.pairs[slot, 1] = first, second

    cdef int64_t group(self, int64_t row) noexcept nogil:
        return find_shared_root(&self.parents[0], row) if load(&self.sums[row]) >= self.enough else -1


@cython.final
cdef class Components(Reduction):
    """Unites each pair of core rows in the forest."""

    cdef const unsigned char[::1] is_core
    cdef int64_t[::1] parents

    def __init__(self, const unsigned char[::1] is_core, Forest forest not None):
        if is_core.shape[0] != forest.parents.shape[0]:
            raise ValueError("The core rows do not fit the forest.")
        self.n_rows, self.is_core, self.parents = is_core.shape[0], is_core, forest.parents

    cdef void add(self, int64_t first, int64_t second) noexcept nogil:
        if self.is_core[first] and self.is_core[second]:
            unite_shared(&self.parents[0], first, second)

    cdef int64_t group(self, int64_t row) noexcept nogil:
        return find_shared_root(&self.parents[0], row) if self.is_core[row] else self.n_rows


@cython.final
cdef class Borders(Reduction):
    """Lowers the seed of each row that is not core to the least seed of its core neighbours."""

    cdef const unsigned char[::1] is_core
    cdef int64_t[::1] seeds

    def __init__(self, const unsigned char[::1] is_core, int64_t[::1] seeds):
        if is_core.shape[0] != seeds.shape[0]:
            raise ValueError("The core rows do not fit the seeds.")
        self.n_rows, self.is_core, self.seeds = is_core.shape[0], is_core, seeds

    cdef void add(self, int64_t first, int64_t second) noexcept nogil:
        if self.is_core[first] and not self.is_core[second]:
            lower_to(&self.seeds[second], self.seeds[first])
        elif self.is_core[second] and not self.is_core[first]:
            lower_to(&self.seeds[first], self.seeds[second])

    cdef int64_t group(self, int64_t row) noexcept nogil:
        return self.is_core[row]


@cython.final
cdef class LaterPairs(Collector):
    """Passes to a reduction each pair within the radius of a query and a later row. The queries are rows themselves."""

    cdef Reduction reduction
    cdef Py_ssize_t first_query

    def __init__(self, Reduction reduction not None, Py_ssize_t first_query, Py_ssize_t n_queries, double radius):
        if not 0 <= first_query <= reduction.n_rows - n_queries:
            raise ValueError("The queries do not fit the reduction.")
        Collector.__init__(self, n_queries, radius)
        self.reduction, self.first_query = reduction, first_query

    cdef void keep(self, Py_ssize_t query, int64_t row, double distance) noexcept nogil:
        if self.first_query + query < row < self.reduction.n_rows:
            self.reduction.add(self.first_query + query, row)
