"""The state of the dual problem, its optimality conditions, and the choice of a working set."""

cimport cython
from libc.math cimport NAN
from libc.stdint cimport int64_t
from libc.string cimport memset

from ..common.scratch cimport Scratch
from ..common.select cimport select

import numpy as np

cdef Py_ssize_t WORST_SHARE = 5  # one in this many of a working set's new rows is chosen for violating most


cdef struct Extremes:
    double top  # the greatest rate of a coefficient that may grow, or NaN if a residual is not finite
    double bottom  # the least rate of one that may shrink


cdef Extremes find_extremes(const Variables* v) noexcept nogil:
    cdef double top = -INFINITY, bottom = INFINITY, zero = 0
    cdef Py_ssize_t t
    for t in range(v.count):
        top, bottom = max(top, v.residuals[t] + rise(v, t)), min(bottom, v.residuals[t] + fall(v, t))
        zero += 0 * v.residuals[t]
    return Extremes(top if zero == 0 else NAN, bottom)


cdef double find_gap(const Variables* v) noexcept nogil:
    """Return the largest violation of the optimality conditions, or NaN if the residuals have overflowed."""
    cdef Extremes extremes = find_extremes(v)
    return extremes.top - extremes.bottom


cdef double find_intercept(const Variables* v) noexcept nogil:
    """Return the mean rate of the free rows, or without any, the middle of the range that the others allow."""
    cdef Py_ssize_t t, n_free = 0
    cdef double total = 0
    for t in range(v.count):
        if is_free(v, t):
            total, n_free = total + (v.residuals[t] + rise(v, t)), n_free + 1
    if n_free:
        return total / n_free
    cdef Extremes extremes = find_extremes(v)
    if extremes.top == -INFINITY or extremes.bottom == INFINITY:  # one class has no rows, or neither has
        return (extremes.top > -INFINITY) - (extremes.bottom < INFINITY) + 0.0
    return (extremes.top + extremes.bottom) / 2


cdef Py_ssize_t take_greatest(const double* keys, const int64_t* rows, Py_ssize_t count, Py_ssize_t n_wanted,
                              double* scratch, unsigned char* is_taken, int64_t* out) noexcept nogil:
    """Write the rows that have the greatest keys, mark them, and return their number.

    Tied rows are taken at even steps. All tie at the start, when the first rows of sorted data would be a poor sample.
    """
    n_wanted = min(n_wanted, count)
    if n_wanted == 0:
        return 0
    cdef double least = select(keys, count, count - n_wanted, scratch)
    cdef Py_ssize_t i, n_tied = 0, n_left = n_wanted, credit = 0, n_taken = 0
    for i in range(count):
        n_tied, n_left = n_tied + (keys[i] == least), n_left - (keys[i] > least)
    for i in range(count):
        if keys[i] < least:
            continue
        if keys[i] == least:
            credit += n_left
            if credit < n_tied:
                continue
            credit -= n_tied
        out[n_taken], is_taken[rows[i]] = rows[i], True
        n_taken += 1
    return n_taken


cdef void flatten(double* keys, Py_ssize_t count, Py_ssize_t n_spared, double floor, double* scratch) noexcept nogil:
    """Lower the keys that are above the floor to it, apart from the `n_spared` greatest and their ties."""
    if count <= n_spared:
        return
    cdef double least_spared = select(keys, count, count - n_spared, scratch)
    cdef Py_ssize_t i
    for i in range(count):
        keys[i] = keys[i] if keys[i] >= least_spared else min(keys[i], floor)


cdef class Dual:
    """A dual problem, whose `state` has four rows: coefficients, residuals, lower bounds and upper bounds."""

    def __cinit__(self, state, double epsilon):
        cdef double[:, ::1] rows = state
        if state is None or rows.shape[0] != 4:
            raise ValueError("The state must have four rows.")
        self.state, self.coefficients, self.residuals = state, state[0], state[1]
        with cython.boundscheck(False):  # there may be no variables
            self.variables = Variables(rows.shape[1], epsilon, &rows[0, 0], &rows[1, 0], &rows[2, 0], &rows[3, 0])

    def subset(self, rows):
        """Return a copy of the problem in which only these rows may change."""
        return Dual(self.state.take(rows, axis=1), self.variables.epsilon)

    def gap(self):
        return find_gap(&self.variables)

    def intercept(self):
        return find_intercept(&self.variables)

    def active_rows(self):
        """Return the rows that violate the optimality conditions with some other row, or that are free."""
        cdef const Variables* v = &self.variables
        result = np.empty(v.count + 1, np.int64)
        cdef int64_t[::1] rows = result
        cdef Py_ssize_t t, count = 0
        cdef Extremes extremes
        with nogil:
            extremes = find_extremes(v)
            for t in range(v.count):
                rows[count] = t
                count += ((v.residuals[t] + rise(v, t) >= extremes.bottom)
                          | (v.residuals[t] + fall(v, t) <= extremes.top))
        return result[:count]

    def working_set(self, const int64_t[::1] active not None, const int64_t[::1] previous not None, Py_ssize_t size):
        """Return at most `size` rows to optimise next, the newest first. The residuals must be finite.

        Up to half are the newest free rows of the previous set, without which successive sets would undo each other's
        steps. The rest are active rows, equally many in each direction. Those that violate the conditions most tend to
        lie together, where moving a few satisfies them all. So only some are those, and the others are an even sample
        of the rows that violate them at the present intercept.
        """
        cdef const Variables* v = &self.variables
        cdef Py_ssize_t n_active = active.shape[0], n_kept = 0, n_new = 0, count, i, t, room
        if size < 4 or not all_below(active, v.count) or not all_below(previous, v.count):
            raise ValueError("A row is out of range.")
        cdef Scratch scratch = Scratch()
        cdef unsigned char* is_taken = <unsigned char*>memset(scratch.take(v.count), 0, v.count)
        cdef double* keys = <double*>scratch.take(3 * n_active * sizeof(double))
        cdef int64_t* rows = <int64_t*>scratch.take(n_active * sizeof(int64_t))
        cdef int64_t* kept = <int64_t*>scratch.take(size * sizeof(int64_t))
        result = np.empty(size, np.int64)
        cdef int64_t[::1] chosen = result
        cdef int falls
        cdef double intercept = find_intercept(v)
        with nogil:
            for i in range(previous.shape[0]):
                if n_kept < size // 2 and is_free(v, previous[i]):
                    kept[n_kept], is_taken[previous[i]] = previous[i], True
                    n_kept += 1
            for falls in range(2):
                count = 0
                for i in range(n_active):
                    t = rows[count] = active[i]
                    keys[count] = -(v.residuals[t] + fall(v, t)) if falls else v.residuals[t] + rise(v, t)
                    count += (keys[count] > -INFINITY) & (not is_taken[t])
                room = size - n_kept - n_new if falls else (size - n_kept) // 2
                flatten(keys, count, 1 + room // WORST_SHARE, -intercept if falls else intercept, keys + n_active)
                n_new += take_greatest(keys, rows, count, room, keys + n_active, is_taken, &chosen[n_new])
            for i in range(n_kept):
                chosen[n_new + i] = kept[i]
        return result[:n_new + n_kept]


cdef bint all_below(const int64_t[::1] values, Py_ssize_t limit) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(values.shape[0]):
        if <size_t>values[i] >= <size_t>limit:
            return False
    return True
