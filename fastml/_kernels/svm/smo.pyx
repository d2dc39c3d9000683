# build: simd
"""Sequential minimal optimisation of a small dual problem, with the second-order selection of Fan, Chen and Lin (2005).

Shrinking is a recursion over *levels*. Once at most half of a level's rows are active, they are copied to the next
level, which is optimised on its own for a while. A level's kernel rows are made when they are first needed: those of
level 0 from the data, and the others from the level above.

Steps on two rows zigzag where the problem is ill-conditioned, as with a large C or unscaled columns. So once they have
been many, a share of the time goes to Newton steps on all free rows, as in an active-set method.
"""

from libc.float cimport DBL_EPSILON
from libc.math cimport INFINITY, fabs
from libc.stdint cimport int64_t
from libc.string cimport memcpy, memset

from ..common.scratch cimport Scratch
from ..common.simd cimport DOUBLE_LANES, TILE_ROWS, vload, vmuladd, vsplat, vstore
from ..common.source cimport padded, take_zeros
from .columns cimport Columns, Queries, whole_panels
from .dual cimport Dual, Variables, all_below, fall, find_gap, find_intercept, is_free, rise
from .level cimport Best, Level, begin, bound_ahead, resolution, select_partner, step_and_select
from .newton cimport newton_cost, newton_direction

import numpy as np

cdef enum:
    MAX_LEVELS = 12
    MIN_LEVEL_ROWS = 16  # a step on fewer is no quicker
    MAX_SUBSET = 128  # the rows that level 1 always has room for
    STEPS_PER_REVIEW = 24  # a review costs about two steps
    SHRUNK_STEPS_PER_ROW = 20  # of the level above, after which its other rows are looked at again
    STEPS_PER_CHECKPOINT = 1 << 15
    PLAIN_STEPS_PER_ROW = 2  # before any Newton step; most problems need fewer
    MAX_NEWTON_ROWS = 512
    STEP_OVERHEAD = 150  # a step costs about as much as this many more rows
    MAX_CREDIT = 1 << 27  # so that a run of Newton steps ends soon enough for Ctrl-C
    NEWTON_MARGIN = 64  # over the resolution; a Newton step rounds many coefficients, and must not undo the last steps
    MAX_ROUNDED_STEPS = 50000  # within that margin, where an unbounded problem would stay for ever

cdef double SHRUNK_REDUCTION = 0.1  # of the gap, after which they are looked at again too

MAX_SUBSET_ROWS = MAX_SUBSET


cdef class Subproblem:
    """The kernel matrix of a few rows, which are both the columns and the queries, and the solver that works on it."""

    cdef readonly bint is_finite  # whether the diagonal is
    cdef Columns columns
    cdef Queries queries
    cdef Scratch scratch
    cdef Level levels[MAX_LEVELS]
    cdef Py_ssize_t n_levels
    cdef double* line  # for one strip of a row
    cdef double min_curvature  # in place of one that is not positive
    cdef bint shrinks
    cdef int64_t n_steps
    cdef int64_t last_plain_step
    cdef object checkpoint
    cdef int64_t patience  # the steps that may still be taken too near the resolution for Newton steps
    cdef double credit  # the cost of the steps so far, less that of the Newton steps
    cdef int64_t* free
    cdef double* direction
    cdef double* hessian

    def __cinit__(self, Columns columns not None, Queries queries):
        cdef Py_ssize_t count = columns.count, t
        columns.check(queries, 0, count)
        if queries.count != count or count > 1 << 20:
            raise ValueError("The queries must be the columns.")
        self.columns, self.queries, self.scratch = columns, queries, Scratch()
        self.line = <double*>self.scratch.take(columns.strip_width * sizeof(double))
        cdef Py_ssize_t room = count
        while self.n_levels < 2 or self.n_levels < MAX_LEVELS and room >= MIN_LEVEL_ROWS // 2:
            self.allocate(&self.levels[self.n_levels], room)
            room = max(room // 2, min(room, MAX_SUBSET) if self.n_levels == 0 else 0)
            self.n_levels += 1
        cdef Py_ssize_t n_free = min(count, MAX_NEWTON_ROWS)
        self.free = <int64_t*>self.scratch.take((count + 1) * sizeof(int64_t))
        self.direction = <double*>self.scratch.take((n_free + 1) * n_free * sizeof(double))
        self.hessian = self.direction + n_free
        cdef double* diagonal = take_zeros(self.scratch, whole_panels(count))
        self.levels[0].diagonal = diagonal
        cdef double largest = 0
        for t in range(count):
            diagonal[t] = columns.measure_own(queries, t)
        columns.transform(diagonal, whole_panels(count))
        for t in range(count):
            largest = max(largest, fabs(diagonal[t]))
        self.is_finite = largest < INFINITY
        self.min_curvature = 4 * DBL_EPSILON * (largest if largest > 1e-280 else 1)

    cdef int allocate(self, Level* level, Py_ssize_t count) except -1:
        cdef Py_ssize_t width = padded(count)
        cdef double* lines = take_zeros(self.scratch, 9 * width)
        level.variables = Variables(count, 0, lines, lines + width, lines + 2 * width, lines + 3 * width)
        level.rises, level.falls, level.diagonal = lines + 4 * width, lines + 5 * width, lines + 6 * width
        level.rows, level.origins = <double**>(lines + 7 * width), <int64_t*>(lines + 8 * width)
        level.memory = <double*>self.scratch.take(count * width * sizeof(double))
        return 0

    def fill(self, Py_ssize_t start, Py_ssize_t stop):
        """Make a range of the matrix's columns by tiles, from the diagonal down, and their mirror image.

        Calls for different ranges may overlap in time. They must cover the matrix, before it is first optimised.
        """
        self.columns.check(self.queries, start, stop)
        cdef Level* level = &self.levels[0]
        cdef Py_ssize_t count = self.columns.count, width = padded(count), pitch = self.columns.strip_width
        cdef Py_ssize_t right, first, height, row, column
        cdef Scratch scratch = Scratch()
        cdef double* lines = <double*>scratch.take(TILE_ROWS * pitch * sizeof(double))
        with nogil:
            while start < stop:
                first, right = start, min(start + pitch, stop)
                while first < count:
                    height = min(count - first, TILE_ROWS)
                    self.columns.evaluate(self.queries, first, height, start, right, lines)
                    for row in range(height):
                        memcpy(level.memory + (first + row) * width + start, lines + row * pitch,
                               (right - start) * sizeof(double))
                    for column in range(start, right):
                        for row in range(height):
                            level.memory[column * width + first + row] = lines[row * pitch + column - start]
                    first += height
                for row in range(start, right):
                    level.rows[row] = level.memory + row * width
                    memset(level.rows[row] + count, 0, (width - count) * sizeof(double))
                start = right

    cdef const double* row(self, Py_ssize_t depth, Py_ssize_t position) noexcept nogil:
        cdef Level* level = &self.levels[depth]
        if level.rows[position] != NULL:
            return level.rows[position]
        cdef Py_ssize_t count = level.variables.count, start = 0, stop, t
        cdef double* row = level.memory + level.n_made * padded(count)
        cdef const double* whole
        if depth == 0:
            while start < count:
                stop = min(start + self.columns.strip_width, count)
                self.columns.evaluate(self.queries, position, 1, start, stop, self.line)
                memcpy(row + start, self.line, (stop - start) * sizeof(double))
                start = stop
        else:
            whole = self.row(depth - 1, level.origins[position])
            for t in range(count):
                row[t] = whole[level.origins[t]]
        for t in range(count, padded(count)):
            row[t] = 0
        level.rows[position], level.n_made = row, level.n_made + 1
        return row

    cdef void move(self, Py_ssize_t depth, Py_ssize_t position, double change) noexcept nogil:
        """Update a level's residuals for a change to one coefficient."""
        cdef const double* row = self.row(depth, position)
        cdef double* residuals = self.levels[depth].variables.residuals
        cdef Py_ssize_t v, at
        for v in range(padded(self.levels[depth].variables.count) // DOUBLE_LANES):
            at = v * DOUBLE_LANES
            vstore(residuals + at, vmuladd(vsplat(-change), vload(row + at), vload(residuals + at)))

    cdef Best step(self, Py_ssize_t depth, Best first, Py_ssize_t j) noexcept nogil:
        """Grow the first row's coefficient and shrink row j's by the best amount, and return the next first row."""
        cdef Level* level = &self.levels[depth]
        cdef Variables* v = &level.variables
        cdef Py_ssize_t i = first.position
        cdef const double* grown = self.row(depth, i)
        cdef const double* shrunk = self.row(depth, j)
        cdef double* b = v.coefficients
        cdef double curvature = max(grown[i] + shrunk[j] - 2 * grown[j], self.min_curvature)
        cdef double best_step = (first.value - (v.residuals[j] + level.falls[j])) / curvature
        cdef double ceiling = bound_ahead(v, i, 1), floor = bound_ahead(v, j, -1)
        cdef double step = min(best_step, ceiling - b[i], b[j] - floor)
        b[i] = ceiling if step == ceiling - b[i] else min(b[i] + step, ceiling)
        b[j] = floor if step == b[j] - floor else max(b[j] - step, floor)
        level.rises[i], level.falls[i], level.rises[j], level.falls[j] = rise(v, i), fall(v, i), rise(v, j), fall(v, j)
        # A whole step ties the two rows. Hiding one keeps rounding from choosing between them, and so from setting the
        # path: kernels that differ in their last bits then give the same model.
        if b[i] != ceiling and b[j] != floor:
            level.rises[min(i, j)] = -INFINITY
        first = step_and_select(level, step, grown, shrunk)
        level.rises[min(i, j)] = rise(v, min(i, j))
        return first

    cdef bint newton_steps(self, Py_ssize_t depth) noexcept nogil:
        """Minimise over the free rows, if the credit allows, and return whether that was tried.

        A step that meets a bound ends there, and the next has one row fewer.
        """
        cdef Level* level = &self.levels[depth]
        cdef Variables* v = &level.variables
        cdef Py_ssize_t count = 0, a, t, blocker
        cdef double length, limit, before
        cdef bint was_tried = False
        while self.credit > 0:
            count = 0
            for t in range(v.count):
                self.free[count] = t
                count += is_free(v, t)
            if not 2 < count <= MAX_NEWTON_ROWS or not was_tried and self.credit < 4 * newton_cost(count, v.count):
                break
            self.credit, was_tried = self.credit - newton_cost(count, v.count), True
            for a in range(count):
                self.row(depth, self.free[a])
                self.direction[a] = v.residuals[self.free[a]] + level.rises[self.free[a]]
            if not newton_direction(level.rows, self.free, count, 4 * count * self.min_curvature, self.hessian,
                                    self.direction):
                break
            length, blocker = 1, -1
            for a in range(count):
                limit = bound_ahead(v, self.free[a], self.direction[a]) - v.coefficients[self.free[a]]
                if fabs(limit) < length * fabs(self.direction[a]):
                    length, blocker = limit / self.direction[a], a
            for a in range(count):
                t = self.free[a]
                before, limit = v.coefficients[t], bound_ahead(v, t, self.direction[a])
                v.coefficients[t] += length * self.direction[a]
                if a == blocker or (v.coefficients[t] > limit) == (self.direction[a] > 0):
                    v.coefficients[t] = limit
                self.move(depth, t, v.coefficients[t] - before)
                level.rises[t], level.falls[t] = rise(v, t), fall(v, t)
            if blocker < 0:
                break
        return was_tried

    cdef bint shrink(self, Py_ssize_t depth, double top, double bottom) noexcept nogil:
        """Copy a level's active rows to the next level, and return whether they are few enough for that."""
        cdef Level* level = &self.levels[depth]
        cdef Level* inner = level + 1
        cdef Variables* v = &level.variables
        cdef Py_ssize_t count = 0, t, origin
        if not self.shrinks or depth + 1 == self.n_levels or v.count < MIN_LEVEL_ROWS:
            return False
        for t in range(v.count):
            count += (v.residuals[t] + level.rises[t] >= bottom) | (v.residuals[t] + level.falls[t] <= top)
        if count > v.count // 2:
            return False
        inner.variables.count, inner.variables.epsilon, inner.n_made, t = count, v.epsilon, 0, 0
        for origin in range(v.count):
            if v.residuals[origin] + level.rises[origin] >= bottom or v.residuals[origin] + level.falls[origin] <= top:
                inner.origins[t], inner.rows[t], inner.diagonal[t] = origin, NULL, level.diagonal[origin]
                inner.variables.coefficients[t] = v.coefficients[origin]
                inner.variables.residuals[t] = v.residuals[origin]
                inner.variables.lower[t], inner.variables.upper[t] = v.lower[origin], v.upper[origin]
                t += 1
        begin(inner)
        return True

    cdef bint unshrink(self, Py_ssize_t depth) noexcept nogil:
        """Apply the next level's changes to this one, and return whether there are any."""
        cdef Level* level = &self.levels[depth]
        cdef Level* inner = level + 1
        cdef Variables* v = &level.variables
        cdef Py_ssize_t t, origin
        cdef bint has_changed = False
        for t in range(inner.variables.count):
            origin = inner.origins[t]
            if inner.variables.coefficients[t] != v.coefficients[origin]:
                self.move(depth, origin, inner.variables.coefficients[t] - v.coefficients[origin])
                v.coefficients[origin], has_changed = inner.variables.coefficients[t], True
                level.rises[origin], level.falls[origin] = rise(v, origin), fall(v, origin)
        return has_changed

    cdef int descend(self, Py_ssize_t depth, double target, int64_t last_step) except -1 nogil:
        """Take steps on a level until its gap is below the target or the resolution, or until the last step."""
        cdef Level* level = &self.levels[depth]
        cdef Py_ssize_t count = level.variables.count, countdown = 0
        cdef Best first = step_and_select(level, 0, NULL, NULL), partner
        cdef double gap, least_gap
        while self.n_steps < last_step and self.patience > 0 and first.position < count:
            partner = select_partner(level, first, self.row(depth, first.position), self.min_curvature)
            gap = partner.value
            if not target <= gap < INFINITY or partner.position >= count or level.falls[partner.position] == INFINITY:
                break
            if countdown == 0:
                countdown, least_gap = STEPS_PER_REVIEW, resolution(level, first.value)
                if not gap > least_gap:
                    break
                if gap <= NEWTON_MARGIN * least_gap:
                    self.patience -= STEPS_PER_REVIEW
                elif self.n_steps > self.last_plain_step and self.newton_steps(depth):
                    first = step_and_select(level, 0, NULL, NULL)
                    continue
                if self.shrink(depth, first.value, first.value - gap):
                    self.descend(depth + 1, max(target, SHRUNK_REDUCTION * gap),
                                 min(last_step, self.n_steps + SHRUNK_STEPS_PER_ROW * count))
                    if not self.unshrink(depth):
                        break
                    first, countdown = step_and_select(level, 0, NULL, NULL), 0
                    continue
            first = self.step(depth, first, partner.position)
            self.n_steps, countdown = self.n_steps + 1, countdown - 1
            self.credit = min(self.credit + count + STEP_OVERHEAD, MAX_CREDIT)
            if self.n_steps % STEPS_PER_CHECKPOINT == 0:
                with gil:
                    self.checkpoint(self.n_steps)
        return 0

    cdef int improve(self, Py_ssize_t depth, const Variables* given, double target, int64_t last_step) except -1 nogil:
        """Optimise variables in place, on a level that has their rows. Return whether rounding prevents more progress.

        The residuals are derived again from the net changes, so they do not hold the rounding of every step.
        """
        cdef Variables* v = &self.levels[depth].variables
        cdef Py_ssize_t n_bytes = v.count * sizeof(double), t
        cdef bint has_changed = False
        self.credit, self.patience, v.epsilon = 0, MAX_ROUNDED_STEPS, given.epsilon
        self.last_plain_step = self.n_steps + PLAIN_STEPS_PER_ROW * v.count
        memcpy(v.coefficients, given.coefficients, n_bytes)
        memcpy(v.residuals, given.residuals, n_bytes)
        memcpy(v.lower, given.lower, n_bytes)
        memcpy(v.upper, given.upper, n_bytes)
        begin(&self.levels[depth])
        self.descend(depth, target, last_step)
        memcpy(v.residuals, given.residuals, n_bytes)
        for t in range(v.count):
            if v.coefficients[t] != given.coefficients[t]:
                self.move(depth, t, v.coefficients[t] - given.coefficients[t])
                has_changed = True
        memcpy(given.coefficients, v.coefficients, n_bytes)
        memcpy(given.residuals, v.residuals, n_bytes)
        return self.patience <= 0 or not has_changed

    def optimise(self, Dual dual not None, double target, int64_t max_steps, bint shrinks, checkpoint):
        """Lower the gap of the rows' dual problem below `target`, in at most `max_steps` steps.

        Return their number, and whether rounding prevents further progress. `checkpoint` is sometimes given the number
        so far.
        """
        cdef bint is_stalled
        if dual.variables.count != self.columns.count:
            raise ValueError("The problem does not fit the rows.")
        self.n_steps, self.shrinks, self.checkpoint = 0, shrinks, checkpoint
        with nogil:
            is_stalled = self.improve(0, &dual.variables, target, max_steps)
        return self.n_steps, is_stalled

    def optimise_subsets(self, Dual duals not None, const int64_t[::1] positions not None,
                         const int64_t[::1] sizes not None, double target, int64_t max_steps, bint shrinks, checkpoint):
        """Optimise many dual problems likewise, each on at most MAX_SUBSET_ROWS of the rows.

        Their variables lie end to end in `duals`, and their rows in `positions`. Return an array with their intercepts,
        their numbers of steps and their gaps.
        """
        cdef Py_ssize_t count = self.columns.count, start = 0, i, t
        if (not np.sum(sizes) == positions.shape[0] == duals.variables.count
                or not all_below(positions, count) or not all_below(sizes, min(count, MAX_SUBSET) + 1)):
            raise ValueError("The problems do not fit the rows.")
        result = np.empty((3, sizes.shape[0]))
        cdef double[:, ::1] out = result
        cdef Level* level = &self.levels[1]
        cdef const Variables* every = &duals.variables
        cdef Variables own
        cdef int64_t first_step
        self.n_steps, self.shrinks, self.checkpoint = 0, shrinks, checkpoint
        with nogil:
            for i in range(sizes.shape[0]):
                own = Variables(sizes[i], every.epsilon, every.coefficients + start, every.residuals + start,
                                every.lower + start, every.upper + start)
                level.variables.count, level.n_made, first_step = own.count, 0, self.n_steps
                for t in range(own.count):
                    level.origins[t], level.rows[t] = positions[start + t], NULL
                    level.diagonal[t] = self.levels[0].diagonal[positions[start + t]]
                while find_gap(&own) >= target and self.n_steps - first_step < max_steps:
                    if self.improve(1, &own, target, first_step + max_steps):
                        break
                out[0, i], out[1, i], out[2, i] = find_intercept(&own), self.n_steps - first_step, find_gap(&own)
                start += own.count
        return result
