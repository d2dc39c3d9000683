# build: simd
"""Dual coordinate descent with shrinking, for a linear machine with an L2 penalty (Hsieh et al., 2008).

The primal is |w|^2 / 2 + sum_i c_i distance(x_i' w, [lower_i, upper_i])^p. With w = sum_i b_i x_i, the dual minimises
|w|^2 / 2 - sum_i b_i e_i, where e_i is lower_i if b_i > 0 and otherwise upper_i. For p = 1 it keeps |b_i| <= c_i, and
for p = 2 it adds sum_i b_i^2 / (4 c_i).

A constant column adds its square to the curvature of every variable, which shortens all steps. So its weight follows
them only by a share, and moves by that share towards its true value after each sweep. This is the method of
multipliers for that one equation. On text it halves the sweeps, and a large constant no longer stalls them.

Steps are over-relaxed, and the more so the slower the progress. Rows that are nearly equal but have different targets
would otherwise trade tiny steps until one reaches its bound.
"""

cimport cython
from libc.math cimport INFINITY, fabs
from libc.stdint cimport int64_t, uint64_t

from ..common.checkpoint cimport Checkpoint, count_work
from ..common.scratch cimport Scratch
from .linear_rows cimport Rows, add_row, dense_dot, prefetch_start, row_dot, row_length, view_rows

cdef enum:
    AHEAD = 2  # the prefetch distance, in rows
    VISIT_COST = 16  # of reaching a row, in stored values
    PASSES_PER_CHECK = 8  # the most work that sweeps may do while some rows are set aside

cdef double SHRINKING_MARGIN = 0.1  # the slack that sets a row aside, as a share of the largest violation
cdef double FIRST_RELAXATION = 1.3, MAX_RELAXATION = 1.8, RELAXATION_STEP = 0.05
cdef double GAIN_PER_CHECK = 0.03  # by which sweeps reduce the violation before all rows are checked again
cdef double CONSTANT_CURVATURE = 0.05  # what the constant column may add to a typical curvature, as a share of it


cdef struct Variable:
    # What a visit needs, kept together since the order is random.
    Py_ssize_t row
    double dual, lower, upper
    double ridge  # 1 / (2 c) for a squared loss
    double bound  # c for a loss that is not squared
    double curvature  # in which all but the ridge is divided by the relaxation


cdef inline double violation(const Variable* v, double slope) noexcept nogil:
    """Return the size of the projected gradient, or minus the slack of a variable that is held at 0 or a bound."""
    cdef double outwards = v.lower - slope if v.dual > 0 else slope - v.upper
    if v.dual == 0:
        return max(v.lower - slope, outwards)
    return -outwards if fabs(v.dual) >= v.bound else fabs(outwards)


cdef inline double best_dual(const Variable* v, double slope) noexcept nogil:
    cdef double positive = v.dual + (v.lower - slope) / v.curvature
    cdef double negative = v.dual + (v.upper - slope) / v.curvature
    return min(positive, v.bound) if positive > 0 else max(negative, -v.bound) if negative < 0 else 0


@cython.final
cdef class DualDescent:
    """One problem, whose solution goes to `w` and `duals`. Both must start at 0.

    `squares` has each row's product with itself, without the constant.
    """

    cdef object held
    cdef Scratch scratch
    cdef Checkpoint checkpoint
    cdef Rows rows
    cdef const double[::1] lower, upper, costs, squares
    cdef double[::1] w, duals
    cdef Variable* active
    cdef Py_ssize_t n_active
    cdef bint is_squared
    cdef uint64_t seed
    cdef double share, true_weight  # of the constant column
    cdef double relaxation
    cdef double work, gap, objective

    def __init__(self, matrix, double constant, const double[::1] lower not None, const double[::1] upper not None,
                 const double[::1] costs not None, bint is_squared, const double[::1] squares not None,
                 double[::1] w not None, double[::1] duals not None, uint64_t seed, callback):
        self.held, self.rows = (matrix, callback), view_rows(matrix, constant)
        self.checkpoint = Checkpoint(<void*>callback, 0)
        if not (lower.shape[0] == upper.shape[0] == costs.shape[0] == squares.shape[0] == duals.shape[0]
                == self.rows.X.n_rows and w.shape[0] == self.rows.width):
            raise ValueError("The problem does not fit the rows.")
        self.lower, self.upper, self.costs, self.squares, self.w, self.duals = lower, upper, costs, squares, w, duals
        self.is_squared, self.seed, self.scratch = is_squared, seed, Scratch()
        self.active = <Variable*>self.scratch.take(costs.shape[0] * sizeof(Variable))

    def solve(self, double tol, double unit, int64_t[::1] n_iter not None, int64_t max_iter, double max_passes):
        """Sweep until no violation exceeds `tol * unit` and the relative duality gap is within `tol`, and return True.

        Return False once `n_iter[0]`, which counts the sweeps, reaches `max_iter`, or they have done the work of
        `max_passes` over all rows.
        """
        cdef Py_ssize_t n_rows = self.rows.X.n_rows
        cdef double one_pass = VISIT_COST * n_rows + self.rows.X.n_stored, worst, goal, next_check
        cdef bint is_solved = False
        if self.rows.X.is_dense:
            one_pass += n_rows * self.rows.X.n_features
        with nogil:
            self.relaxation = FIRST_RELAXATION
            self.choose_share(unit)
            worst = self.check(INFINITY, True)
            while not is_solved and n_iter[0] < max_iter and self.work < max_passes * one_pass:
                goal = max(GAIN_PER_CHECK * worst, min(tol * unit, worst) / 2)
                next_check = min(self.work + PASSES_PER_CHECK * one_pass, max_passes * one_pass)
                while True:
                    worst = self.sweep(SHRINKING_MARGIN * worst)
                    n_iter[0] += 1
                    if not (worst > goal and n_iter[0] < max_iter and self.work < next_check):
                        break
                if worst > goal:  # the lag of the constant's weight may be to blame
                    self.share = min(2 * self.share, 1)
                    self.relaxation = min(self.relaxation + RELAXATION_STEP, MAX_RELAXATION)
                worst = self.check(worst, False)
                is_solved = worst <= tol * unit and self.gap <= tol * self.objective
        return is_solved

    @property
    def relative_gap(self):
        """The duality gap over the objective, when `solve` returned."""
        return self.gap / self.objective

    cdef void choose_share(self, double unit) noexcept nogil:
        """A bound c_i limits steps much as the curvature 1 / (2 c_i) of a squared loss does, so it counts alike."""
        cdef double total = 0, n_counted = 0, squares = 0
        cdef Py_ssize_t row
        for row in range(self.rows.X.n_rows):
            total += self.costs[row]
            squares += self.costs[row] * self.squares[row]
            n_counted += self.costs[row] > 0
        cdef double typical = (squares + (1 if self.is_squared else unit) * n_counted / 2) / total
        self.share = CONSTANT_CURVATURE * typical / (self.rows.constant * self.rows.constant)
        if not self.share < 1:
            self.share = 1

    cdef double sweep(self, double slack) except? -1 nogil:
        """Take an over-relaxed step in each active variable, in random order, and return the largest violation met.

        Those with more than this slack become inactive.
        """
        cdef Rows rows = self.rows, damped = self.rows
        cdef Variable* v
        cdef double* w = &self.w[0]
        cdef Py_ssize_t n_kept = 0, i, cost
        cdef double worst = 0, slope, size, dual, moved = 0
        damped.constant *= self.share
        self.shuffle()
        for i in range(self.n_active):
            v = &self.active[i]
            prefetch_start(&rows, self.active[min(i + AHEAD, self.n_active - 1)].row)
            cost = row_length(&rows, v.row) + VISIT_COST
            self.work += cost
            count_work(&self.checkpoint, cost)
            slope = row_dot(&rows, v.row, w) + v.ridge * v.dual
            size = violation(v, slope)
            if size > 0:
                worst, dual = max(worst, size), best_dual(v, slope)
                add_row(&damped, v.row, dual - v.dual, w)
                moved += dual - v.dual
                v.dual = self.duals[v.row] = dual
            self.active[n_kept] = v[0]
            n_kept += size >= -slack
        self.n_active = n_kept
        self.true_weight += moved * rows.constant
        moved = self.share * (self.true_weight - w[rows.width - 1])
        w[rows.width - 1] += moved
        return max(worst, fabs(moved * rows.constant))

    cdef double check(self, double recent_violation, bint is_start) except? -1 nogil:
        """Measure all rows at the current w, choose the active ones afresh, and return the largest violation."""
        cdef Rows rows = self.rows
        cdef Variable* v
        cdef const double* w = &self.w[0]
        cdef Py_ssize_t row
        cdef double lag = self.true_weight - w[rows.width - 1], score = 0, cost, size, loss
        cdef double worst = fabs(self.share * lag * rows.constant)
        self.n_active, self.gap, self.objective = 0, lag * lag / 2, dense_dot(w, w, rows.width) / 2
        for row in range(rows.X.n_rows):
            cost, v = self.costs[row], &self.active[self.n_active]
            if cost == 0:
                continue
            if not is_start:
                count_work(&self.checkpoint, row_length(&rows, row) + 1)
                score = row_dot(&rows, row, w)
            v.row, v.dual, v.lower, v.upper = row, self.duals[row], self.lower[row], self.upper[row]
            v.ridge, v.bound = 0.5 / cost if self.is_squared else 0, INFINITY if self.is_squared else cost
            v.curvature = (self.squares[row] + self.share * rows.constant * rows.constant) / self.relaxation + v.ridge
            size = violation(v, score + v.ridge * v.dual)
            worst = max(worst, size)
            self.n_active += size >= -SHRINKING_MARGIN * recent_violation
            loss = max(v.lower - score, score - v.upper, 0)
            loss *= cost * loss if self.is_squared else cost
            self.objective += loss
            if v.dual != 0:  # by the Fenchel-Young inequality, no row's share of the gap is negative
                loss -= v.dual * ((v.lower if v.dual > 0 else v.upper) - score - v.ridge * v.dual / 2)
            self.gap += loss
        return worst

    cdef void shuffle(self) noexcept nogil:
        """Shuffle the active variables, by Fisher-Yates on a linear congruential generator with Knuth's constants."""
        cdef uint64_t seed = self.seed
        cdef Py_ssize_t i, other
        for i in range(1, self.n_active):
            seed = seed * 6364136223846793005ULL + 1442695040888963407ULL
            other = (seed >> 32) * <uint64_t>(i + 1) >> 32
            self.active[i], self.active[other] = self.active[other], self.active[i]
        self.seed = seed
