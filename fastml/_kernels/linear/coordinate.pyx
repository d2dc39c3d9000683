"""Coordinate descent for the elastic net, with gap-safe screening, Anderson acceleration and Newton steps.

It minimises |y - A w|^2 / 2 + sum_j factor_j (l1 |w_j| + l2 |w_j|^2 / 2). With several targets, w_j holds column j's
coefficient for each, and |w_j| is its Euclidean norm. Coefficients are laid out as `w[target * n_columns + column]`.
"""

cimport cython
from libc.math cimport INFINITY, copysign, fabs, hypot, isnan, sqrt
from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memcpy

from ..common.checkpoint cimport Checkpoint, count_work
from ..common.scratch cimport Scratch
from ..common.source cimport take_zeros

cdef enum:
    HISTORY = 5  # sweeps that one Anderson extrapolation combines
    SWEEPS_PER_SCREENING = 20
    MAX_NEWTON_COLUMNS = 1024  # whose factorisation takes some tens of milliseconds

cdef double ANDERSON_RIDGE = 1e-10  # relative to the steps' squares; it limits how far rounding errors are magnified
cdef double NEWTON_RIDGE = 1e-12  # relative to the columns' squares; it allows collinear ones


cdef class Columns:
    """The columns of A. A *state* is a vector from which their correlations with the residual y - A w follow."""

    cdef double correlation(self, Py_ssize_t column, const double* state) noexcept nogil:
        """Return the column's dot product with the residual."""
        return 0

    cdef void subtract(self, Py_ssize_t column, double amount, double* state) noexcept nogil:
        """Subtract a multiple of the column from the residual."""

    cdef double loss_change(self, const double* before, const double* after, const double* step) noexcept nogil:
        """Return the change in half the residual's squares between two states, whose coefficients differ by `step`."""
        return 0

    cdef bint solve(self, const Py_ssize_t* subset, Py_ssize_t size, const double* ridges, double* right,
                    double* factor) noexcept nogil:
        """Replace `right` by the solution x of (B' B + diag(ridges)) x = right, where B holds a subset of the columns.

        `factor` is room for size * size values. Return False if the matrix is not positive definite.
        """
        return False


cdef class SparseColumns(Columns):
    """Sparse columns s_j less their projections on an orthonormal basis Q, which would make them dense.

    `loadings[j]` is Q' s_j. The state is a residual r of the sparse columns followed by Q' r, so a correlation is
    s_j' r - loadings[j]' Q' r. The caller must own the arrays, whose indices are not checked.
    """

    cdef const int64_t[::1] offsets
    cdef const int64_t[::1] rows
    cdef const double[::1] values
    cdef const double[:, ::1] loadings
    cdef Py_ssize_t n_rows

    def __init__(self, const int64_t[::1] offsets not None, const int64_t[::1] rows not None,
                 const double[::1] values not None, Py_ssize_t n_rows, const double[:, ::1] loadings not None):
        if offsets.shape[0] != loadings.shape[0] + 1 or rows.shape[0] != values.shape[0]:
            raise ValueError("The loadings do not fit the columns.")
        self.offsets, self.rows, self.values, self.n_rows, self.loadings = offsets, rows, values, n_rows, loadings
        self.count, self.state_size = loadings.shape[0], n_rows + loadings.shape[1]
        self.cost = values.shape[0] // max(self.count, 1) + loadings.shape[1] + 1

    cdef double correlation(self, Py_ssize_t column, const double* state) noexcept nogil:
        cdef const int64_t* rows = &self.rows[0]
        cdef const double* values = &self.values[0]
        cdef Py_ssize_t at = self.offsets[column], stop = self.offsets[column + 1], i
        cdef double first = 0, second = 0, third = 0, fourth = 0  # independent sums hide the latency of adding
        while at + 4 <= stop:
            first += values[at] * state[rows[at]]
            second += values[at + 1] * state[rows[at + 1]]
            third += values[at + 2] * state[rows[at + 2]]
            fourth += values[at + 3] * state[rows[at + 3]]
            at += 4
        for i in range(at, stop):
            first += values[i] * state[rows[i]]
        for i in range(self.loadings.shape[1]):
            second -= self.loadings[column, i] * state[self.n_rows + i]
        return (first + second) + (third + fourth)

    cdef void subtract(self, Py_ssize_t column, double amount, double* state) noexcept nogil:
        cdef const int64_t* rows = &self.rows[0]
        cdef const double* values = &self.values[0]
        cdef Py_ssize_t i
        for i in range(self.offsets[column], self.offsets[column + 1]):
            state[rows[i]] -= amount * values[i]
        for i in range(self.loadings.shape[1]):
            state[self.n_rows + i] -= amount * self.loadings[column, i]

    cdef double loss_change(self, const double* before, const double* after, const double* step) noexcept nogil:
        return (half_change_of_squares(before, after, self.n_rows)
                - half_change_of_squares(before + self.n_rows, after + self.n_rows, self.loadings.shape[1]))


cdef inline double group_norm(const double* values, Py_ssize_t stride, Py_ssize_t count) noexcept nogil:
    cdef double norm = fabs(values[0])
    cdef Py_ssize_t i
    for i in range(1, count):
        norm = hypot(norm, values[i * stride])
    return norm


cdef class Descent:
    """The coefficients of one problem, which `follow` moves along a path of penalties.

    `squares` holds each column's sum of squares. One for which that is 0 keeps the coefficient 0. `targets` holds each
    target's state at w = 0, and `target_squares` is |y|^2. A `seed` other than 0 shuffles the columns for each sweep.
    """

    cdef Columns columns
    cdef Scratch scratch
    cdef object callback
    cdef Checkpoint checkpoint
    cdef const double[::1] squares
    cdef const double[::1] factors
    cdef const double[:, ::1] targets
    cdef const double* target_values
    cdef Py_ssize_t n_columns, n_targets, n_coefficients, state_size, n_active
    cdef double target_squares, l1, l2
    cdef bint is_positive, has_correlations
    cdef uint64_t seed
    cdef Py_ssize_t* active  # the columns that screening has not ruled out
    cdef double* w
    cdef double* state
    cdef double* correlations  # laid out as w, and up to date if `has_correlations`
    cdef double* slopes  # for each column, how fast moving it lowers the smooth part of the objective
    cdef double* group  # a value for each target
    cdef double* history  # HISTORY + 1 successive values of w
    cdef double* trial
    cdef double* trial_step
    cdef double* trial_state
    cdef Py_ssize_t max_support  # for a Newton step, which has the following four arrays
    cdef Py_ssize_t* support
    cdef double* ridges
    cdef double* direction
    cdef double* factor

    def __init__(self, Columns columns not None, const double[::1] squares not None, const double[::1] factors not None,
                 const double[:, ::1] targets not None, double target_squares, bint is_positive, uint64_t seed,
                 callback):
        if not squares.shape[0] == factors.shape[0] == columns.count or targets.shape[1] != columns.state_size:
            raise ValueError("The targets and factors do not fit the columns.")
        self.columns, self.squares, self.factors, self.targets = columns, squares, factors, targets
        self.target_squares, self.is_positive, self.seed = target_squares, is_positive, seed
        self.callback, self.checkpoint = callback, Checkpoint(<void*>callback, 0)
        self.n_columns, self.n_targets, self.state_size = columns.count, targets.shape[0], columns.state_size
        self.n_coefficients, self.scratch = self.n_targets * self.n_columns, Scratch()
        self.active = <Py_ssize_t*>self.scratch.take(self.n_columns * sizeof(Py_ssize_t))
        self.w = take_zeros(self.scratch, self.n_coefficients)
        self.correlations = take_zeros(self.scratch, self.n_coefficients)
        self.slopes = take_zeros(self.scratch, self.n_columns)
        self.group = take_zeros(self.scratch, self.n_targets)
        self.history = take_zeros(self.scratch, (HISTORY + 1) * self.n_coefficients)
        self.trial = take_zeros(self.scratch, self.n_coefficients)
        self.trial_step = take_zeros(self.scratch, self.n_coefficients)
        self.state = take_zeros(self.scratch, self.n_targets * self.state_size)
        self.trial_state = take_zeros(self.scratch, self.n_targets * self.state_size)
        self.max_support = min(self.n_columns, MAX_NEWTON_COLUMNS) if columns.can_solve and self.n_targets == 1 else 0
        self.support = <Py_ssize_t*>self.scratch.take(self.n_columns * sizeof(Py_ssize_t))
        self.ridges = take_zeros(self.scratch, self.max_support)
        self.direction = take_zeros(self.scratch, self.max_support)
        self.factor = <double*>self.scratch.take(self.max_support * self.max_support * sizeof(double))
        with cython.boundscheck(False):  # a working set may have no columns
            self.target_values = &targets[0, 0]
        memcpy(self.state, self.target_values, self.n_targets * self.state_size * sizeof(double))

    def follow(self, const double[::1] alphas not None, double l1_scale, double l2_scale,
               const double[:, ::1] start not None, double start_alpha, Py_ssize_t n_guesses, double tol,
               Py_ssize_t max_iter, double[:, :, ::1] solutions not None, double[::1] gaps not None,
               int64_t[::1] n_sweeps not None):
        """Solve for l1 = alpha * l1_scale and l2 = alpha * l2_scale at each alpha, and write the three results.

        `start` is the solution for `start_alpha`, which may be NaN. The first `n_guesses` of `solutions` hold guesses.
        """
        cdef Py_ssize_t count = alphas.shape[0], i, j
        if not (solutions.shape[0] == gaps.shape[0] == n_sweeps.shape[0] == count
                and solutions.shape[1] == start.shape[0] == self.n_targets > 0
                and solutions.shape[2] == start.shape[1] == self.n_columns):
            raise ValueError("The results do not fit the problem.")
        cdef const double* earlier = NULL  # the solution before the current one
        cdef const double* current
        cdef double* results
        with cython.boundscheck(False):  # a working set may have no columns
            current, results = &start[0, 0], &solutions[0, 0, 0]
        cdef double earlier_alpha = 0, current_alpha = start_alpha, ratio
        with nogil:
            memcpy(self.trial, current, self.n_coefficients * sizeof(double))
            self.move_to_trial(True)
            for i in range(count):
                self.l1, self.l2, n_sweeps[i] = alphas[i] * l1_scale, alphas[i] * l2_scale, 0
                if i < n_guesses:
                    memcpy(self.trial, results + i * self.n_coefficients, self.n_coefficients * sizeof(double))
                    self.move_to_trial(False)
                gaps[i] = self.gap_and_screen()
                # Only the caller's own start may be close enough. Reusing a neighbour would put steps in the path.
                if i < n_guesses or not isnan(current_alpha) or gaps[i] > tol * self.target_squares:
                    if i >= n_guesses and earlier != NULL and earlier_alpha > current_alpha:
                        # The Lasso's path is linear in alpha for as long as no column enters or leaves.
                        ratio = (current_alpha - alphas[i]) / (earlier_alpha - current_alpha)
                        for j in range(self.n_coefficients):
                            self.trial[j] = current[j] + ratio * (current[j] - earlier[j])
                        self.keep_signs()
                        self.move_to_trial(False)
                    if not isnan(current_alpha):
                        self.try_newton_step(HISTORY)
                    n_sweeps[i] = self.converge(tol, max_iter, &gaps[i])
                earlier, earlier_alpha = current, current_alpha
                current, current_alpha = results + i * self.n_coefficients, alphas[i]
                memcpy(results + i * self.n_coefficients, self.w, self.n_coefficients * sizeof(double))

    cdef Py_ssize_t converge(self, double tol, Py_ssize_t max_iter, double* gap) except -1 nogil:
        """Sweep until both the steps and the duality gap are within `tol`, and return the number of sweeps."""
        cdef Py_ssize_t n_sweeps = 0, n_stalls = 0, last_newton = 0, size = self.n_coefficients * sizeof(double)
        cdef double step
        while True:
            memcpy(self.history + n_sweeps % HISTORY * self.n_coefficients, self.w, size)
            step = self.sweep()
            n_sweeps += 1
            n_stalls = n_stalls + 1 if step == 0 else 0
            if step <= tol or n_sweeps == max_iter or n_sweeps % SWEEPS_PER_SCREENING == 0:
                gap[0] = self.gap_and_screen()
                # Only rounding errors are left once a sweep has changed nothing, before and after a new screening.
                if (step <= tol and gap[0] <= tol * self.target_squares or n_sweeps == max_iter or n_stalls == 2
                        or isnan(gap[0])):
                    return n_sweeps
            if n_sweeps % HISTORY:
                continue
            if self.seed == 0:  # extrapolation needs the same order in each sweep
                memcpy(self.history + HISTORY * self.n_coefficients, self.w, size)
                if self.extrapolate():
                    self.keep_signs()
                    self.move_to_trial(False)
            if self.try_newton_step(n_sweeps - last_newton):
                last_newton = n_sweeps

    cdef double sweep(self) except -1 nogil:
        """Minimise over each active column in turn. Return the largest step over the largest coefficient."""
        cdef Py_ssize_t m = self.n_columns, i, j, t
        cdef double largest_step = 0, largest = 0, norm, shrunk, value, step
        if self.seed:
            self.shuffle()
        for i in range(self.n_active):
            j = self.active[i]
            count_work(&self.checkpoint, self.columns.cost * self.n_targets)
            for t in range(self.n_targets):
                value = self.columns.correlation(j, self.state + t * self.state_size)
                value += self.squares[j] * self.w[t * m + j]
                self.group[t] = 0 if self.is_positive and value < 0 else value
            norm = group_norm(self.group, 1, self.n_targets)
            shrunk = max(norm - self.l1 * self.factors[j], 0) / (self.squares[j] + self.l2 * self.factors[j])
            largest = max(largest, shrunk)
            for t in range(self.n_targets):
                value = self.group[t] / norm * shrunk if shrunk > 0 else 0
                step = value - self.w[t * m + j]
                if step != 0:
                    self.columns.subtract(j, step, self.state + t * self.state_size)
                    self.w[t * m + j], largest_step = value, max(largest_step, fabs(step))
        self.has_correlations = False
        return largest_step / max(largest, largest_step) if largest_step > 0 else 0

    cdef void shuffle(self) noexcept nogil:
        """Shuffle the active columns, by Fisher-Yates on Marsaglia's xorshift (13, 7, 17)."""
        cdef Py_ssize_t i, other
        for i in range(1, self.n_active):
            self.seed ^= self.seed << 13
            self.seed ^= self.seed >> 7
            self.seed ^= self.seed << 17
            other = self.seed % <uint64_t>(i + 1)
            self.active[i], self.active[other] = self.active[other], self.active[i]

    cdef double gap_and_screen(self) except? -1 nogil:
        """Return the duality gap, and make active only the columns that may be other than 0 at the optimum.

        The L2 penalty is taken as further rows of A, so that this is a Lasso with residual r and correlations
        g_j = a_j' r - l2 factor_j w_j. The dual point is s r, with the largest s <= 1 for which every
        s |g_j| <= l1 factor_j. Putting y = r + A w into the two objectives gives
        gap = (1 - s)^2 |r|^2 / 2 + sum_j (l1 factor_j |w_j| - s w_j' g_j), in which no term is negative.

        The dual is 1-strongly concave, so its optimum is within sqrt(2 gap) of s r. Column j is therefore 0 there if
        s |g_j| + |a_j| sqrt(2 gap) < l1 factor_j (Fercoq, Gramfort and Salmon, 2015). Each call tests all the columns
        again, so one that rounding has wrongly ruled out comes back.

        Without an L1 penalty, strong convexity bounds the distance to the minimum by sum_j |g_j|^2 / (2 l2 factor_j).
        With no penalty there is no such bound, and |a_j|^2 takes the place of l2 factor_j.
        """
        cdef Py_ssize_t m = self.n_columns, j, t
        cdef double scale = 1, penalty = 0, alignment = 0, residual_squares = self.target_squares, smooth_gap = 0
        cdef double l1, l2, value, slope, gap, radius
        for t in range(self.n_targets):
            residual_squares += 2 * self.columns.loss_change(self.target_values + t * self.state_size,
                                                             self.state + t * self.state_size, self.w + t * m)
        for j in range(m):
            if self.squares[j] == 0:
                continue
            count_work(&self.checkpoint, self.columns.cost * self.n_targets)
            l1, l2 = self.l1 * self.factors[j], self.l2 * self.factors[j]
            for t in range(self.n_targets):
                if not self.has_correlations:
                    self.correlations[t * m + j] = self.columns.correlation(j, self.state + t * self.state_size)
                value = self.w[t * m + j]
                slope = self.correlations[t * m + j] - l2 * value
                alignment += value * slope
                residual_squares += l2 * value * value
                self.group[t] = 0 if self.is_positive and slope < 0 and (l1 > 0 or value == 0) else slope
            slope = self.slopes[j] = group_norm(self.group, 1, self.n_targets)
            penalty += l1 * group_norm(self.w + j, m, self.n_targets)
            if l1 == 0:
                smooth_gap += slope * (slope / (2 * (l2 if l2 > 0 else self.squares[j])))
            elif scale * slope > l1:
                scale = l1 / slope
        self.has_correlations = True
        gap = smooth_gap if self.l1 == 0 else (1 - scale) ** 2 * residual_squares / 2 + (penalty - scale * alignment)
        gap = 0 if gap < 0 else gap
        radius, self.n_active = sqrt(2 * gap), 0
        for j in range(m):
            if self.squares[j] > 0 and (
                    scale * self.slopes[j] + radius * sqrt(self.squares[j] + self.l2 * self.factors[j])
                    >= self.l1 * self.factors[j] or group_norm(self.w + j, m, self.n_targets) > 0):
                self.active[self.n_active] = j
                self.n_active += 1
        return gap

    cdef bint extrapolate(self) noexcept nogil:
        """Write to `trial` the affine combination of the last iterates whose steps most nearly cancel.

        This is Anderson acceleration (Bertrand and Massias, 2021). Return False if there is no such combination.
        """
        cdef double system[HISTORY][HISTORY]
        cdef double steps[HISTORY]
        cdef double shares[HISTORY]
        cdef Py_ssize_t size = self.n_coefficients, i, t, at, a, b, c
        cdef double total = 0, ratio
        for a in range(HISTORY):
            shares[a] = 1
            for b in range(HISTORY):
                system[a][b] = 0
        for t in range(self.n_targets):
            for i in range(self.n_active):
                at = t * self.n_columns + self.active[i]
                for a in range(HISTORY):
                    steps[a] = self.history[(a + 1) * size + at] - self.history[a * size + at]
                for a in range(HISTORY):
                    for b in range(a, HISTORY):
                        system[a][b] += self.squares[self.active[i]] * steps[a] * steps[b]
        for a in range(HISTORY):
            system[a][a] *= 1 + ANDERSON_RIDGE
        for a in range(HISTORY):  # Gaussian elimination on the upper triangle
            if not 0 < system[a][a] < INFINITY:
                return False
            for b in range(a + 1, HISTORY):
                ratio = system[a][b] / system[a][a]
                shares[b] -= ratio * shares[a]
                for c in range(b, HISTORY):
                    system[b][c] -= ratio * system[a][c]
        for a in reversed(range(HISTORY)):
            for b in range(a + 1, HISTORY):
                shares[a] -= system[a][b] * shares[b]
            shares[a] /= system[a][a]
            total += shares[a]
        if not 0 < total < INFINITY:
            return False
        memcpy(self.trial, self.w, size * sizeof(double))
        for a in range(HISTORY - 1):
            ratio = shares[a] / total
            for at in range(size):
                self.trial[at] += ratio * (self.history[(a + 1) * size + at] - self.w[at])
        return True

    cdef int try_newton_step(self, Py_ssize_t n_sweeps) except -1 nogil:
        """Step towards the minimum for the present signs, if that costs no more than `n_sweeps`. Return whether it did.

        While no sign changes the objective is quadratic, so this ends a descent that correlated columns make slow.
        """
        cdef Py_ssize_t size = 0, i, j
        cdef double reach = 1  # the share of the step at which a coefficient first meets 0
        for j in range(self.n_columns if self.max_support else 0):
            self.support[size] = j
            size += self.w[j] != 0
        # A factorisation takes size^3 / 6 products, and a sweep size * n_columns.
        if not 0 < size <= self.max_support or size * size > 6 * n_sweeps * self.n_columns:
            return False
        count_work(&self.checkpoint, size * size * size // 24)
        for i in range(size):
            j = self.support[i]
            self.ridges[i] = self.l2 * self.factors[j] + NEWTON_RIDGE * self.squares[j]
            self.direction[i] = self.columns.correlation(j, self.state)
            self.direction[i] -= self.factors[j] * (self.l2 * self.w[j] + copysign(self.l1, self.w[j]))
        if not self.columns.solve(self.support, size, self.ridges, self.direction, self.factor):
            return True
        for i in range(size):
            if -self.direction[i] / self.w[self.support[i]] * reach > 1:
                reach = -self.w[self.support[i]] / self.direction[i]
        if not self.move_along_direction(size, 1) and reach < 1:
            self.move_along_direction(size, reach)
        return True

    cdef int move_along_direction(self, Py_ssize_t size, double share) except -1 nogil:
        cdef Py_ssize_t i
        memcpy(self.trial, self.w, self.n_columns * sizeof(double))
        for i in range(size):
            self.trial[self.support[i]] += share * self.direction[i]
        self.keep_signs()
        return self.move_to_trial(False)

    cdef void keep_signs(self) noexcept nogil:
        """Stop each coefficient of `trial` at 0 if it would cross or leave it, since the objective has a kink there."""
        cdef bint has_kinks = self.is_positive or self.l1 > 0 and self.n_targets == 1
        cdef Py_ssize_t at
        for at in range(self.n_coefficients):
            if self.w[at] == 0 or has_kinks and (self.trial[at] < 0) != (self.w[at] < 0):
                self.trial[at] = 0

    cdef int move_to_trial(self, bint always) except -1 nogil:
        """Replace w by `trial` if that lowers the objective, or `always`. Return whether it did."""
        cdef Py_ssize_t m = self.n_columns, size = self.state_size, j, t, at
        cdef double change = 0, before, after
        memcpy(self.trial_state, self.state, self.n_targets * size * sizeof(double))
        for t in range(self.n_targets):
            for j in range(m):
                at = t * m + j
                if self.squares[j] == 0 or self.is_positive and self.trial[at] < 0:
                    self.trial[at] = 0
                self.trial_step[at] = self.trial[at] - self.w[at]
                if self.trial_step[at] != 0:
                    count_work(&self.checkpoint, self.columns.cost)
                    self.columns.subtract(j, self.trial_step[at], self.trial_state + t * size)
            change += self.columns.loss_change(self.state + t * size, self.trial_state + t * size,
                                               self.trial_step + t * m)
        for j in range(m):
            before, after = group_norm(self.w + j, m, self.n_targets), group_norm(self.trial + j, m, self.n_targets)
            if after != before:
                change += self.factors[j] * (after - before) * (self.l1 + self.l2 * (after + before) / 2)
        if not (always or change < 0):
            return False
        self.w, self.trial = self.trial, self.w
        self.state, self.trial_state = self.trial_state, self.state
        self.has_correlations = False
        return True
