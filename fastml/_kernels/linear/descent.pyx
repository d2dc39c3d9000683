# build: simd
"""The epoch of every model that is fitted by gradient descent. Several models share each row as it is read."""

cimport cython
from libc.math cimport copysign, pow, sqrt
from libc.stdint cimport int64_t
from libc.string cimport memset

from ..common.dense cimport read_row
from .losses cimport Error, Goal, error_at, target_address, view_goal
from ..common.scratch cimport Scratch
from ..common.simd cimport DOUBLE_LANES, prefetch
from ..common.source cimport Source, feature_at, padded, row_start, take_zeros, view_source
from ..common.sparse cimport value_at
from .sparse_products cimport multiply_sparse_row
from .steps cimport (
    PLAIN, Model, Moments, add_multiple, add_vector, dot, follow_moments, measure, nudge, settle, truncate_all,
    truncate_one,
)

cdef enum:
    AHEAD = 8  # rows, which a shuffle scatters over memory
    BURST = 8  # rows whose pages are looked up together: a lone prefetch stalls the steps until its page is found


cpdef enum Schedule:
    CONSTANT
    OPTIMAL
    INVSCALING
    PA1  # passive-aggressive
    PA2


cdef struct Rule:  # as `Rule` in linear_model/_rule.py
    Moments moments
    Schedule schedule
    double alpha
    double power
    double l1
    double l2
    double decay
    double intercept_rate
    double average_from
    Py_ssize_t batch_size


cdef struct Tally:  # a row of `Descent.tallies`
    double eta  # 0 once the model has stopped
    double n_steps
    double n_averaged
    double losses  # from here on, over the epoch
    double weighted_losses
    double weight
    double penalties
    double spacing[9]  # or threads with neighbouring models would fight over a cache line


@cython.final
cdef class Descent:
    """`tallies` has a row for each model, and `t` is the number of the next step."""

    cdef object held
    cdef Source X
    cdef Goal goal
    cdef Rule rule
    cdef Scratch scratch
    cdef Model* models
    cdef Tally* tallies
    cdef const double* row  # if dense: in float64, and padded with zeros to `width`
    cdef double* row_copy
    cdef double* products  # of the row and each model's stored coefficients
    cdef double* masses  # of the batch so far
    cdef readonly Py_ssize_t width
    cdef readonly double t
    cdef Py_ssize_t k, first_value, stop_value
    cdef double row_square, optimal_start
    cdef double slowdown  # what the schedule multiplies each model's eta by
    cdef bint is_by_row, is_lazy
    cdef double spacing[8]  # likewise, from another thread's descent

    def __init__(self, rows, goal, Rule rule, double[:, ::1] tallies not None, double t):
        self.held, self.X, self.k, self.scratch = (rows, goal, tallies), view_source(rows), tallies.shape[0], Scratch()
        if tallies.shape[1] * sizeof(double) != sizeof(Tally):
            raise ValueError("The tallies do not fit the models.")
        self.goal, self.rule, self.t = view_goal(goal, self.X.n_rows, self.k), rule, t
        self.tallies, self.width = <Tally*>&tallies[0, 0], padded(self.X.n_features)
        self.is_by_row = rule.moments.optimizer == PLAIN and rule.batch_size == 1
        self.is_lazy = rule.moments.optimizer == PLAIN and rule.batch_size > 0 and not self.X.is_dense
        self.optimal_start = pow(rule.alpha, -0.75) - 1  # so that the first rate is alpha^(-1/4)
        self.advance(0)
        self.row_copy = take_zeros(self.scratch, self.width if self.X.is_dense else 0)
        self.products, self.masses = take_zeros(self.scratch, self.k), take_zeros(self.scratch, self.k)
        self.models = <Model*>self.scratch.take(self.k * sizeof(Model))

        # The models' entries for a feature lie together, if sparse rows touch more entries than a sweep of them does.
        cdef bint interleaves = self.is_lazy and self.X.n_stored > self.X.n_features
        cdef Py_ssize_t size = self.width + DOUBLE_LANES, gap = 1 if interleaves else size, c
        cdef bint has_moments = rule.moments.optimizer != PLAIN
        cdef bint[6] needs = [True, not self.is_by_row, has_moments, has_moments, rule.average_from > 0, rule.l1 > 0]
        cdef double* arrays[6]
        for c in range(6):
            arrays[c] = take_zeros(self.scratch, self.k * (size if needs[c] else 0))
        for c in range(self.k):
            self.models[c] = Model(
                self.width, self.k if interleaves else 1, arrays[0] + c * gap, arrays[1] + c * gap,
                arrays[2] + c * gap, arrays[3] + c * gap, arrays[4] + c * gap, arrays[5] + c * gap, 0, 1, 0, 0, 0,
                pow(rule.moments.first_decay, self.tallies[c].n_steps),
                pow(rule.moments.second_decay, self.tallies[c].n_steps))

    cdef double* array_of(self, str name, Py_ssize_t c) except NULL:
        if name == "iterate":
            return self.models[c].weights
        if name == "sums" and self.rule.average_from > 0:
            return self.models[c].sums
        if name == "taken" and self.rule.l1 > 0:
            return self.models[c].taken
        if name == "gradient" and not self.is_by_row:
            return self.models[c].gradient
        if name in ("first", "second") and self.rule.moments.optimizer != PLAIN:
            return self.models[c].first if name == "first" else self.models[c].second
        raise ValueError(f"This descent has no {name}.")

    def exchange(self, str name, double[:, :] values not None, bint loads):
        """Copy one of the models' arrays in or out. `values` has a row for each, with the intercept last.

        The L1 penalty takes nothing from the intercept, so that place in "taken" holds what is owed.
        """
        cdef Py_ssize_t n_features = self.X.n_features, c, feature
        cdef double* own
        cdef double* entry
        cdef bint is_taken = name == "taken"
        if values.shape[0] != self.k or values.shape[1] != n_features + 1:
            raise ValueError(f"The model's {name} does not fit the columns and classes of this data.")
        for c in range(self.k):
            own = self.array_of(name, c)
            for feature in range(n_features + 1):
                entry = own + (feature if feature < n_features else self.width) * self.models[c].step
                if is_taken and feature == n_features:
                    entry = &self.models[c].owed
                if loads:
                    entry[0] = values[c, feature]
                else:
                    values[c, feature] = entry[0]

    def settle(self):
        """Call it after loading, and before anything is copied out. Returns the sum of the iterate's sizes."""
        cdef Py_ssize_t c
        cdef double size = 0
        with nogil:
            for c in range(self.k):
                settle(self.models + c)
                size += self.models[c].absolutes + abs(self.intercept_of(c)[0])
        return size

    def run(self, const int64_t[::1] order not None, Py_ssize_t start, Py_ssize_t stop):
        """A part of an epoch. `order` must hold rows of X."""
        cdef Py_ssize_t n = order.shape[0], at, later
        with nogil:
            for at in range(start, min(stop, n)):
                if at % BURST == 0:
                    for later in range(at + BURST, min(at + 2 * BURST, n)):
                        self.locate(order[later])
                self.fetch(order[min(at + AHEAD, n - 1)], 0)
                self.read(order[at])
                self.fetch(order[min(at + AHEAD, n - 1)], 1)
                self.learn(&self.goal, order[at], &order[0], at, n)

    def run_gathered(self, const double[:, ::1] rows not None, goal, Py_ssize_t start, Py_ssize_t n_rows):
        """The same for a dense X's rows from `start` on in an epoch of `n_rows`, padded to `width` with zeros."""
        cdef Goal own = view_goal(goal, rows.shape[0], self.k)
        cdef Py_ssize_t row
        if rows.shape[1] != self.width or not self.X.is_dense:
            raise ValueError("The rows do not fit the models.")
        with nogil:
            for row in range(rows.shape[0]):
                self.multiply(&rows[row, 0])
                self.learn(&own, row, NULL, start + row, n_rows)

    def step_by_all(self, const double[:, ::1] totals not None):
        """With the loaded gradient, and the totals that `sum_errors` gave with it."""
        cdef Py_ssize_t c
        if totals.shape[0] != self.k or totals.shape[1] != 3 or self.rule.batch_size:
            raise ValueError("The totals do not fit the models.")
        with nogil:
            for c in range(self.k):
                self.masses[c] = totals[c, 2]
                self.count(c, Error(totals[c, 0] / totals[c, 2] if totals[c, 2] else 0.0, 0, totals[c, 2]))
            self.step_by_batch(NULL, 0)

    cdef inline double* intercept_of(self, Py_ssize_t c) noexcept nogil:
        return self.models[c].weights + self.width * self.models[c].step

    cdef inline void locate(self, Py_ssize_t row) noexcept nogil:
        cdef const Source* X = &self.X
        prefetch(target_address(&self.goal, row, 0))
        if self.goal.weights != NULL:
            prefetch(self.goal.weights + row)
        if X.is_dense:
            prefetch(X.dense.data + row * X.dense.row_stride)
            prefetch(X.dense.data + row * X.dense.row_stride + (X.n_features - 1) * X.dense.feature_stride)
        else:
            prefetch(<const char*>X.sparse.offsets + row * (8 if X.sparse.has_long_indices else 4))

    cdef inline void fetch(self, Py_ssize_t row, Py_ssize_t half) noexcept nogil:
        """In two halves with work between them, since a processor drops the prefetches that it has no room for."""
        cdef const Source* X = &self.X
        cdef Py_ssize_t i, at, step = X.dense.feature_stride, count = min(X.n_features, 256)
        if X.is_dense:
            if not X.is_by_column:
                step, count = 64, min(X.n_features * step // 64 + 1, 32)
            for i in range(half * (count // 2), count if half else count // 2):
                prefetch(X.dense.data + row * X.dense.row_stride + i * step)
        elif half:
            for i in range(min((row_start(X, row + 1) - row_start(X, row)) // 8 + 1, 16)):
                at = row_start(X, row) + 8 * i
                prefetch(<const char*>X.sparse.values + at * (8 if X.sparse.is_double else 4))
                prefetch(<const char*>X.sparse.features + at * (8 if X.sparse.has_long_indices else 4))

    cdef inline void multiply(self, const double* row) noexcept nogil:
        cdef Py_ssize_t c
        self.row, self.row_square = row, dot(row, row, self.width)
        for c in range(self.k):
            if self.tallies[c].eta:
                self.products[c] = dot(row, self.models[c].weights, self.width)

    cdef inline void read(self, Py_ssize_t row) noexcept nogil:
        """The row's square, and its product with each model."""
        cdef Py_ssize_t at
        cdef double square = 0
        if self.X.is_dense:
            read_row(&self.X.dense, row, self.row_copy, 1)
            self.multiply(self.row_copy)
            return
        self.first_value, self.stop_value = row_start(&self.X, row), row_start(&self.X, row + 1)
        multiply_sparse_row(&self.X, row, self.models[0].weights, self.models[0].step,
                            1 if self.models[0].step > 1 else self.width + DOUBLE_LANES, self.k, self.products)
        for at in range(self.first_value, self.stop_value if self.rule.schedule >= PA1 else 0):
            square += value_at(&self.X.sparse, at) ** 2
        self.row_square = square

    cdef inline void learn(self, const Goal* goal, Py_ssize_t row, const int64_t* order, Py_ssize_t at,
                           Py_ssize_t n_rows) noexcept nogil:
        """From the row that was just read, which is number `at` of its epoch. Only sparse rows need the `order`."""
        cdef Py_ssize_t c, count
        if self.is_by_row:
            self.step_by_row(goal, row)
            return
        for c in range(self.k):
            if self.tallies[c].eta:
                self.gather(goal, c, row)
        count = at % self.rule.batch_size + 1
        if count == self.rule.batch_size or at + 1 == n_rows:
            self.step_by_batch(order + at + 1 - count if self.is_lazy else NULL, count)

    cdef inline void count(self, Py_ssize_t c, Error error) noexcept nogil:
        cdef const Model* model = self.models + c
        cdef Tally* tally = self.tallies + c
        tally.losses += error.loss
        tally.weighted_losses += error.weight * error.loss
        tally.weight += error.weight
        tally.penalties += model.scale * self.rule.l2 / 2 * model.scale * model.squares
        if self.rule.schedule < PA1:
            tally.penalties += model.scale * self.rule.l1 * model.absolutes

    cdef inline Error error_of(self, const Goal* goal, Py_ssize_t c, Py_ssize_t row) noexcept nogil:
        cdef double prediction = self.models[c].scale * self.products[c] + self.intercept_of(c)[0]
        cdef Error error = error_at(goal, row, c, prediction)
        self.count(c, error)
        return error

    cdef inline void advance(self, bint has_stepped) noexcept nogil:
        """The next rate is worked out now, so that its roots are taken while the next row is multiplied."""
        self.t += has_stepped
        if self.rule.schedule == OPTIMAL:
            self.slowdown = 1 / (self.rule.alpha * (self.optimal_start + self.t))
        elif self.rule.schedule == INVSCALING:
            self.slowdown = 1 / (sqrt(sqrt(self.t)) if self.rule.power == 0.25 else pow(self.t, self.rule.power))
        else:
            self.slowdown = 1

    cdef inline void shrink(self, Py_ssize_t c, double eta) noexcept nogil:
        cdef Model* model = self.models + c
        model.scale *= max(1 - eta * self.rule.decay, 0.0)
        model.owed += eta * self.rule.l1
        if model.scale < (1e-6 if self.rule.average_from else 1e-30):  # the two parts of the iterates' sum cancel
            self.products[c] *= model.scale
            settle(model)

    cdef inline void end_step(self, Py_ssize_t c) noexcept nogil:
        cdef Model* model = self.models + c
        self.tallies[c].n_steps += 1
        if 0 < self.rule.average_from <= self.t:
            self.tallies[c].n_averaged += 1
            model.sums[self.width * model.step] += self.intercept_of(c)[0]
            if self.rule.moments.optimizer == PLAIN:
                model.scale_sum += model.scale
            else:
                add_multiple(model.sums, model.weights, 1, self.width)

    cdef inline void step_by_row(self, const Goal* goal, Py_ssize_t row) noexcept nogil:
        cdef double slowdown = self.slowdown, eta, change
        cdef bint is_idle = self.rule.schedule == PA1 and self.row_square == 0
        cdef Py_ssize_t c
        cdef Model* model
        cdef Error error
        for c in range(self.k):
            model, eta = self.models + c, self.tallies[c].eta * slowdown
            if self.tallies[c].eta == 0:
                continue
            error = self.error_of(goal, c, row)
            if is_idle:
                continue
            if self.rule.schedule == PA1:
                change = -copysign(min(error.loss / self.row_square, eta), error.slope) * error.weight
            elif self.rule.schedule == PA2:
                change = -copysign(error.loss / (self.row_square + 0.5 / eta), error.slope) * error.weight
            else:
                change = -eta * error.slope * error.weight
            self.shrink(c, eta)
            if change:
                self.intercept_of(c)[0] += change * self.rule.intercept_rate
                change /= model.scale
                if self.X.is_dense:
                    add_vector(model, self.row, change)
                    model.squares += change * (2 * self.products[c] + change * self.row_square)
            if not self.X.is_dense and (change or self.rule.l1):
                self.add_sparse_row(model, change)
            elif self.rule.l1:
                truncate_all(model)
                measure(model)
            self.end_step(c)
        self.advance(not is_idle)

    cdef void add_sparse_row(self, Model* target, double factor) noexcept nogil:
        cdef Source X = self.X
        cdef Model model = target[0]  # a copy, whose norms stay in registers
        cdef bint truncates = self.rule.l1 > 0
        cdef Py_ssize_t at
        for at in range(self.first_value, self.stop_value):
            nudge(&model, feature_at(&X, at), factor * value_at(&X.sparse, at))
            if truncates:
                truncate_one(&model, feature_at(&X, at))
        target.squares, target.absolutes = model.squares, model.absolutes

    cdef inline void gather(self, const Goal* goal, Py_ssize_t c, Py_ssize_t row) noexcept nogil:
        cdef Model* model = self.models + c
        cdef Error error = self.error_of(goal, c, row)
        cdef double factor = error.weight * error.slope
        cdef Py_ssize_t at
        self.masses[c] += error.weight if self.rule.batch_size > 1 else 1.0  # or a lone row's weight would cancel
        if factor == 0:
            return
        model.gradient[self.width * model.step] += factor
        if self.X.is_dense:
            add_multiple(model.gradient, self.row, factor, self.width)
        else:
            for at in range(self.first_value, self.stop_value):
                model.gradient[feature_at(&self.X, at) * model.step] += factor * value_at(&self.X.sparse, at)

    cdef void step_by_batch(self, const int64_t* rows, Py_ssize_t count) noexcept nogil:
        cdef double slowdown = self.slowdown, eta, share
        cdef Py_ssize_t width = self.width, c
        cdef Moments moments = self.rule.moments
        cdef Model* model
        for c in range(self.k):
            model, eta = self.models + c, self.tallies[c].eta * slowdown
            share, self.masses[c] = 1 / self.masses[c] if self.masses[c] else 0.0, 0
            if self.tallies[c].eta == 0:
                continue
            if moments.optimizer == PLAIN:
                self.shrink(c, eta)
                self.add_gradient(model, -eta * share / model.scale, rows, count)
                self.intercept_of(c)[0] -= eta * share * model.gradient[width * model.step] * self.rule.intercept_rate
                model.gradient[width * model.step] = 0
            else:
                model.first_power *= moments.first_decay * (model.first_power > 1e-20)
                model.second_power *= moments.second_decay * (model.second_power > 1e-20)
                follow_moments(model, moments, 0, width, share, eta, self.rule.l1, self.rule.l2, self.rule.decay)
                follow_moments(model, moments, width, width + DOUBLE_LANES, share * self.rule.intercept_rate,
                               eta * self.rule.intercept_rate, 0, 0, 0)
            if not self.is_lazy and (self.rule.l1 or self.rule.l2):
                measure(model)
            self.end_step(c)
        self.advance(1)

    cdef void add_gradient(self, Model* model, double factor, const int64_t* rows, Py_ssize_t count) noexcept nogil:
        """And clear it. Sparse rows say where it is not 0."""
        cdef Py_ssize_t i, at, feature
        if not self.is_lazy:
            add_vector(model, model.gradient, factor)
            memset(model.gradient, 0, self.width * sizeof(double))
            if self.rule.l1:
                truncate_all(model)
            return
        for i in range(count):
            for at in range(row_start(&self.X, rows[i]), row_start(&self.X, rows[i] + 1)):
                feature = feature_at(&self.X, at)
                nudge(model, feature, factor * model.gradient[feature * model.step])
                model.gradient[feature * model.step] = 0
                if self.rule.l1:
                    truncate_one(model, feature)
