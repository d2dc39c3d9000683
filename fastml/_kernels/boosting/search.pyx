"""Spreads the histograms of two siblings, and the search for their splits, over threads.

Sums are exact and ties go to the first feature, so the way in which the work is cut changes no result.
"""

cimport cython

from ..common.scratch cimport Scratch
from .binning cimport Column, Slab
from .histogram cimport MAX_PARTIAL_ROWS, PITCH, accumulate, count_rows, merge, part_of, subtract
from .splitting cimport improve_split

cdef enum:
    MIN_RANGE_ROWS = 512  # fewer do not repay the merging of one more partial histogram
    TASKS_PER_WORKER = 2


cdef void accumulate_task(void* context, Py_ssize_t task, Py_ssize_t worker) noexcept nogil:
    cdef Py_ssize_t n_ranges = (<Search>context).n_ranges
    (<Search>context).accumulate_range(task // n_ranges, task % n_ranges, (<Search>context).partial(task))


cdef void search_task(void* context, Py_ssize_t task, Py_ssize_t worker) noexcept nogil:
    cdef Py_ssize_t n_features = (<Search>context).table.n_features, n_tasks = (<Search>context).n_tasks
    (<Search>context).search_features(task, task * n_features // n_tasks, (task + 1) * n_features // n_tasks, NULL)


cdef void slab_task(void* context, Py_ssize_t task, Py_ssize_t worker) noexcept nogil:
    """Do both steps for one slab, while its partial histogram is in this worker's cache."""
    cdef Slab slab = (<Search>context).table.slab(task)
    cdef Pair* partial = (<Search>context).partial(worker)
    (<Search>context).accumulate_range(task, 0, partial)
    (<Search>context).search_features(task, slab.first_feature, slab.first_feature + slab.width, partial)


@cython.final
cdef class Search:
    """The working memory for searching the nodes of one table."""

    def __cinit__(self, BinnedTable table not None, Gradients gradients not None):
        cdef Scratch scratch = Scratch()
        cdef Team team = gradients.team
        self.team, self.table, self.gradients, self.scratch = team, table, gradients, scratch
        cdef Py_ssize_t n_ranges = self.count_ranges(table.n_rows)
        cdef Py_ssize_t n_partials = team.n_workers if self.is_by_slab(n_ranges) else table.n_slabs * n_ranges
        self.partials = <Pair*>scratch.take(n_partials * table.slab_width * PITCH * sizeof(Pair))
        self.counts = <uint16_t*>scratch.take(n_partials * table.slab_width * PITCH * sizeof(uint16_t))
        self.found = <Split*>scratch.take(2 * max(table.n_slabs, TASKS_PER_WORKER * team.n_workers) * sizeof(Split))

    cdef int run(self, const Criterion* criterion, const uint8_t* is_allowed, Rows rows, Request* requests,
                 Py_ssize_t n_requests) except -1 nogil:
        """Fill the histograms of the allowed features, and find the splits.

        The first request is for the node with these rows. A second is for its sibling, and holds their parent's
        histogram, from which the first is subtracted.
        """
        self.criterion, self.is_allowed, self.rows = criterion, is_allowed, rows
        self.requests, self.n_requests, self.n_ranges = requests, n_requests, self.count_ranges(rows.count)
        cdef double summing = 1.5 * rows.count * self.table.n_features
        cdef double searching = (3.0 + self.n_ranges) * self.table.total_codes + 100.0 * self.table.n_features
        cdef Py_ssize_t task, i
        if self.is_by_slab(self.n_ranges):
            self.n_tasks = self.table.n_slabs
            self.team.run(slab_task, <void*>self, self.n_tasks, summing + searching)
        else:
            self.n_tasks = min(self.table.n_features, TASKS_PER_WORKER * self.team.n_workers)
            self.team.run(accumulate_task, <void*>self, self.table.n_slabs * self.n_ranges, summing)
            self.team.run(search_task, <void*>self, self.n_tasks, searching)
        for task in range(self.n_tasks):
            for i in range(n_requests):
                if self.found[2 * task + i].score > requests[i].split.score:
                    requests[i].split[0] = self.found[2 * task + i]
        return 0

    cdef Py_ssize_t count_ranges(self, Py_ssize_t n_rows) noexcept nogil:
        """Return into how many ranges a node's rows are cut. It never falls as they rise."""
        cdef Py_ssize_t needed = (n_rows + MAX_PARTIAL_ROWS - 1) // MAX_PARTIAL_ROWS
        cdef Py_ssize_t one_each = (self.team.n_workers + self.table.n_slabs - 1) // self.table.n_slabs
        return min((needed + one_each - 1) // one_each * one_each, max(n_rows // MIN_RANGE_ROWS, 1))

    cdef bint is_by_slab(self, Py_ssize_t n_ranges) noexcept nogil:
        return n_ranges == 1 and self.table.n_slabs >= self.team.n_workers

    cdef Pair* partial(self, Py_ssize_t index) noexcept nogil:
        return self.partials + index * self.table.slab_width * PITCH

    cdef uint16_t* counts_beside(self, const Pair* partial) noexcept nogil:
        return NULL if self.gradients.pairs_hold_counts else self.counts + (partial - self.partials)

    cdef void accumulate_range(self, Py_ssize_t slab, Py_ssize_t index, Pair* partial) noexcept nogil:
        cdef Py_ssize_t start = index * self.rows.count // self.n_ranges
        cdef Py_ssize_t stop = (index + 1) * self.rows.count // self.n_ranges
        accumulate(self.table.slab(slab), self.table.columns, self.is_allowed, self.rows.rows + start, stop - start,
                   self.gradients.pairs, partial)
        if not self.gradients.pairs_hold_counts:
            count_rows(self.table.slab(slab), self.rows.rows + start, stop - start, self.counts_beside(partial))

    cdef void search_features(self, Py_ssize_t task, Py_ssize_t start, Py_ssize_t stop,
                              const Pair* own_partial) noexcept nogil:
        cdef Py_ssize_t width = self.table.slab_width, feature, i
        cdef const Request* requests = self.requests
        cdef const Column* column
        cdef const Pair* partials
        cdef Split best[2]
        for i in range(self.n_requests):
            best[i] = requests[i].split[0]
        for feature in range(start, stop):
            if not self.is_allowed[feature]:
                continue
            column = self.table.columns + feature
            partials = own_partial if own_partial != NULL else self.partial(feature // width * self.n_ranges)
            partials += feature % width * PITCH
            merge(partials, self.counts_beside(partials), self.n_ranges, width * PITCH, column.n_codes,
                  part_of(requests[0].histogram, column))
            if self.n_requests == 2:
                subtract(part_of(requests[1].histogram, column), part_of(requests[0].histogram, column), column.n_codes)
            for i in range(self.n_requests):
                if requests[i].is_candidate != NULL and requests[i].is_candidate[feature]:
                    improve_split(best + i, &requests[i].node, self.criterion, feature, column,
                                  part_of(requests[i].histogram, column))
        for i in range(self.n_requests):
            self.found[2 * task + i] = best[i]
