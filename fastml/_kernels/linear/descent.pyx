# build: simd
"""The inner loop of stochastic gradient descent. Several models train on each row, so that it is read once."""

cimport cython
from libc.math cimport copysign, pow, sqrt
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memset

from ..common.dense cimport read_row
from .losses cimport LossTerm, LossView, loss_at, target_address, view_loss
from ..common.scratch cimport Scratch
from ..common.simd cimport DOUBLE_LANES, prefetch
from ..common.source cimport Source, feature_at, padded, row_start, take_zeros, view_source
from ..common.sparse cimport value_at
from .sparse_products cimport has_default_types, multiply_sparse_row
from .steps cimport (
    PLAIN, Model, UpdateRule, add_multiple, add_to_weight, add_to_weights, apply_scale, dot, step_with_moments,
    truncate_all, truncate_one, truncation, update_norms,
)

cdef enum:
    AHEAD = 8  # rows between a prefetch and its use, since a shuffle scatters them over memory
    BURST = 8  # rows whose pages are looked up together: a lone prefetch stalls the steps until its page is found


cpdef enum Schedule:
    CONSTANT
    OPTIMAL
    INVSCALING
    PA1  # passive-aggressive
    PA2


cdef struct Optimizer:  # mirrors `Optimizer` in linear_model/_optimizer.py
    UpdateRule update
    Schedule schedule
    double alpha
    double power
    double l1
    double l2
    double weight_decay
    double intercept_rate
    double average_from
    Py_ssize_t batch_size


cdef struct Stats:  # a model's row of the `stats` array
    double eta  # 0 once the model has stopped
    double n_steps
    double n_averaged
    double losses  # this and the next three are sums over the current epoch
    double weighted_losses
    double weight
    double penalties
    double padding[9]  # prevents false sharing between threads with neighbouring models


@cython.final
cdef class Descent:
    """Trains a group of models on one thread. `stats` has a row for each, and `t` is the number of the next step."""

    cdef object owners  # of the memory that the views point to
    cdef Source X
    cdef LossView loss
    cdef Optimizer optimizer
    cdef Scratch scratch
    cdef Model* models
    cdef Stats* stats
    cdef const double* row  # the current row, if dense: in float64, and padded with zeros to `width`
    cdef double* row_copy
    cdef double* products  # of the current row with each model's weights
    cdef double* batch_weights  # each model's total weight in the batch so far
    cdef readonly Py_ssize_t width
    cdef readonly double t
    cdef Py_ssize_t n_models
    cdef Py_ssize_t first_value, stop_value  # the current row's stored values, if sparse
    cdef double row_square, optimal_start
    cdef double rate_factor  # what the schedule multiplies each model's eta by
    cdef bint is_by_row  # whether each row takes a plain step, with no gradient array
    cdef bint is_lazy  # whether a step touches only the features that its sparse rows store
    cdef double padding[8]  # prevents false sharing with another thread's `Descent`

    def __init__(self, rows, targets, weights, loss, Optimizer optimizer, double[:, ::1] stats not None, double t):
        self.owners = rows, targets, weights, loss, stats
        self.X, self.n_models, self.scratch = view_source(rows), stats.shape[0], Scratch()
        if stats.shape[1] * sizeof(double) != sizeof(Stats):
            raise ValueError("The statistics do not fit the models.")
        self.loss = view_loss(loss, targets, weights, self.X.n_rows, self.n_models)
        self.optimizer, self.t = optimizer, t
        self.stats, self.width = <Stats*>&stats[0, 0], padded(self.X.n_features)
        self.is_by_row = optimizer.update.method == PLAIN and optimizer.batch_size == 1
        self.is_lazy = optimizer.update.method == PLAIN and optimizer.batch_size > 0 and not self.X.is_dense
        self.optimal_start = pow(optimizer.alpha, -0.75) - 1  # so that the first rate is alpha^(-1/4)
        self.advance_schedule(0)
        self.row_copy = take_zeros(self.scratch, self.width if self.X.is_dense else 0)
        self.products = take_zeros(self.scratch, self.n_models)
        self.batch_weights = take_zeros(self.scratch, self.n_models)
        self.models = <Model*>self.scratch.take(self.n_models * sizeof(Model))

        # Interleave the models feature by feature, if the sparse rows touch more entries than a sweep over them all.
        cdef bint interleaves = self.is_lazy and self.X.n_stored > self.X.n_features
        cdef Py_ssize_t size = self.width + DOUBLE_LANES, c, at
        cdef bint has_moments = optimizer.update.method != PLAIN
        cdef bint[6] is_needed = [  # for each of the arrays of `Model`
            True, not self.is_by_row, has_moments, has_moments, optimizer.average_from > 0, optimizer.l1 > 0]
        cdef double* arrays[6]
        for c in range(6):
            arrays[c] = take_zeros(self.scratch, self.n_models * (size if is_needed[c] else 0))
        for c in range(self.n_models):
            at = c if interleaves else c * size
            self.models[c] = Model(
                width=self.width, stride=self.n_models if interleaves else 1,
                weights=arrays[0] + at, gradient=arrays[1] + at, first=arrays[2] + at, second=arrays[3] + at,
                sums=arrays[4] + at, l1_applied=arrays[5] + at,
                l1_accrued=0, scale=1, scale_sum=0, square_norm=0, l1_norm=0,
                first_power=pow(optimizer.update.first_decay, self.stats[c].n_steps),
                second_power=pow(optimizer.update.second_decay, self.stats[c].n_steps))

    cdef double* array_of(self, str name, Py_ssize_t c) except NULL:
        if name == "iterate":
            return self.models[c].weights
        if name == "sums" and self.optimizer.average_from > 0:
            return self.models[c].sums
        if name == "l1_applied" and self.optimizer.l1 > 0:
            return self.models[c].l1_applied
        if name == "gradient" and not self.is_by_row:
            return self.models[c].gradient
        if name in ("first", "second") and self.optimizer.update.method != PLAIN:
            return self.models[c].first if name == "first" else self.models[c].second
        raise ValueError(f"This descent has no {name}.")

    def copy_array(self, str name, double[:, :] values not None, bint loads):
        """Copy a named array into the models if `loads`, else out. `values` has a row for each, intercept last.

        The L1 penalty does not apply to the intercept, so its place in "l1_applied" holds `l1_accrued`.
        """
        cdef Py_ssize_t n_features = self.X.n_features, c, feature
        cdef double* array
        cdef double* entry
        cdef bint is_l1 = name == "l1_applied"
        if values.shape[0] != self.n_models or values.shape[1] != n_features + 1:
            raise ValueError(f"The model's {name} does not fit the columns and classes of this data.")
        for c in range(self.n_models):
            array = self.array_of(name, c)
            for feature in range(n_features + 1):
                entry = array + (feature if feature < n_features else self.width) * self.models[c].stride
                if is_l1 and feature == n_features:
                    entry = &self.models[c].l1_accrued
                if loads:
                    entry[0] = values[c, feature]
                else:
                    values[c, feature] = entry[0]

    def apply_scales(self):
        """Apply each model's scale, after a load or before a copy out. Return the L1 norm of all parameters."""
        cdef Py_ssize_t c
        cdef double norm = 0
        with nogil:
            for c in range(self.n_models):
                apply_scale(self.models + c)
                norm += self.models[c].l1_norm + abs(self.intercept_of(c)[0])
        return norm

    def run(self, const int64_t[::1] order not None, Py_ssize_t start, Py_ssize_t stop):
        """Train on the rows `order[start:stop]` of an epoch. The row numbers are not checked."""
        cdef Py_ssize_t n = order.shape[0], at, later
        with nogil:
            for at in range(start, min(stop, n)):
                if at % BURST == 0:
                    for later in range(at + BURST, min(at + 2 * BURST, n)):
                        self.prefetch_pages(order[later])
                self.prefetch_row(order[min(at + AHEAD, n - 1)], 0)
                self.load_row(order[at])
                self.prefetch_row(order[min(at + AHEAD, n - 1)], 1)
                self.train_on_row(&self.loss, order[at], &order[0], at, n)

    def run_gathered(self, const double[:, ::1] rows not None, targets, weights, loss, Py_ssize_t start,
                     Py_ssize_t n_rows):
        """Train on copies of dense rows, padded to `width` with zeros, from position `start` of `n_rows` on."""
        cdef LossView view = view_loss(loss, targets, weights, rows.shape[0], self.n_models)
        cdef Py_ssize_t row
        if rows.shape[1] != self.width or not self.X.is_dense:
            raise ValueError("The rows do not fit the models.")
        with nogil:
            for row in range(rows.shape[0]):
                self.multiply(&rows[row, 0])
                self.train_on_row(&view, row, NULL, start + row, n_rows)

    def step_by_full_batch(self, const double[:, ::1] totals not None):
        """Take one step along the loaded gradient, given the totals that `add_loss_and_gradient` gave with it."""
        cdef Py_ssize_t c
        if totals.shape[0] != self.n_models or totals.shape[1] != 3 or self.optimizer.batch_size:
            raise ValueError("The totals do not fit the models.")
        with nogil:
            for c in range(self.n_models):
                self.batch_weights[c] = totals[c, 2]
                self.record_loss(c, LossTerm(totals[c, 0] / totals[c, 2] if totals[c, 2] else 0.0, 0, totals[c, 2]))
            self.step_by_batch(NULL, 0)

    cdef inline double* intercept_of(self, Py_ssize_t c) noexcept nogil:
        return self.models[c].weights + self.width * self.models[c].stride

    cdef inline void prefetch_pages(self, Py_ssize_t row) noexcept nogil:
        """Touch the pages of a row, its target and its weight, so that their addresses are translated early."""
        cdef const Source* X = &self.X
        prefetch(target_address(&self.loss, row, 0))
        if self.loss.weights != NULL:
            prefetch(self.loss.weights + row)
        if X.is_dense:
            prefetch(X.dense.data + row * X.dense.row_stride)
            prefetch(X.dense.data + row * X.dense.row_stride + (X.n_features - 1) * X.dense.feature_stride)
        else:
            prefetch(<const char*>X.sparse.offsets + row * (8 if X.sparse.has_long_indices else 4))

    cdef inline void prefetch_row(self, Py_ssize_t row, Py_ssize_t half) noexcept nogil:
        """Prefetch half of a row. A processor drops prefetches that it has no room for, so work goes between."""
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
        for c in range(self.n_models):
            if self.stats[c].eta:
                self.products[c] = dot(row, self.models[c].weights, self.width)

    cdef inline void load_row(self, Py_ssize_t row) noexcept nogil:
        """Make this the current row, and compute its squared norm and its product with each model."""
        cdef Py_ssize_t at
        cdef double square = 0
        if self.X.is_dense:
            read_row(&self.X.dense, row, self.row_copy, 1)
            self.multiply(self.row_copy)
            return
        self.first_value, self.stop_value = row_start(&self.X, row), row_start(&self.X, row + 1)
        multiply_sparse_row(&self.X, row, self.models[0].weights, self.models[0].stride,
                            1 if self.models[0].stride > 1 else self.width + DOUBLE_LANES, self.n_models, self.products)
        for at in range(self.first_value, self.stop_value if self.optimizer.schedule >= PA1 else 0):
            square += value_at(&self.X.sparse, at) ** 2
        self.row_square = square

    cdef inline void train_on_row(self, const LossView* loss, Py_ssize_t row, const int64_t* order, Py_ssize_t at,
                                  Py_ssize_t n_rows) noexcept nogil:
        """Train on the current row, which is at position `at` of its epoch. Only sparse rows need the `order`."""
        cdef Py_ssize_t c, count
        if self.is_by_row:
            self.step_by_row(loss, row)
            return
        for c in range(self.n_models):
            if self.stats[c].eta:
                self.add_to_gradient(loss, c, row)
        count = at % self.optimizer.batch_size + 1
        if count == self.optimizer.batch_size or at + 1 == n_rows:
            self.step_by_batch(order + at + 1 - count if self.is_lazy else NULL, count)

    cdef inline void record_loss(self, Py_ssize_t c, LossTerm term) noexcept nogil:
        cdef const Model* model = self.models + c
        cdef Stats* stats = self.stats + c
        stats.losses += term.value
        stats.weighted_losses += term.weight * term.value
        stats.weight += term.weight
        stats.penalties += model.scale * self.optimizer.l2 / 2 * model.scale * model.square_norm
        if self.optimizer.schedule < PA1:
            stats.penalties += model.scale * self.optimizer.l1 * model.l1_norm

    cdef inline LossTerm evaluate_loss(self, const LossView* loss, Py_ssize_t c, Py_ssize_t row) noexcept nogil:
        cdef double prediction = self.models[c].scale * self.products[c] + self.intercept_of(c)[0]
        cdef LossTerm term = loss_at(loss, row, c, prediction)
        self.record_loss(c, term)
        return term

    cdef inline void advance_schedule(self, bint has_stepped) noexcept nogil:
        """Compute the next step's rate early, so that its square roots overlap with the next row's products."""
        self.t += has_stepped
        if self.optimizer.schedule == OPTIMAL:
            self.rate_factor = 1 / (self.optimizer.alpha * (self.optimal_start + self.t))
        elif self.optimizer.schedule == INVSCALING:
            self.rate_factor = 1 / (sqrt(sqrt(self.t)) if self.optimizer.power == 0.25
                                    else pow(self.t, self.optimizer.power))
        else:
            self.rate_factor = 1

    cdef inline void apply_penalties(self, Py_ssize_t c, double eta) noexcept nogil:
        cdef Model* model = self.models + c
        model.scale *= max(1 - eta * self.optimizer.weight_decay, 0.0)
        model.l1_accrued += eta * self.optimizer.l1
        # With averaging, a small scale would make the two terms of the iterates' sum cancel.
        if model.scale < (1e-6 if self.optimizer.average_from else 1e-30):
            self.products[c] *= model.scale
            apply_scale(model)

    cdef inline void end_step(self, Py_ssize_t c) noexcept nogil:
        cdef Model* model = self.models + c
        self.stats[c].n_steps += 1
        if 0 < self.optimizer.average_from <= self.t:
            self.stats[c].n_averaged += 1
            model.sums[self.width * model.stride] += self.intercept_of(c)[0]
            if self.optimizer.update.method == PLAIN:
                model.scale_sum += model.scale
            else:
                add_multiple(model.sums, model.weights, 1, self.width)

    cdef inline void step_by_row(self, const LossView* loss, Py_ssize_t row) noexcept nogil:
        cdef double rate_factor = self.rate_factor, eta, change
        cdef bint skips_row = self.optimizer.schedule == PA1 and self.row_square == 0
        cdef Py_ssize_t c
        cdef Model* model
        cdef LossTerm term
        for c in range(self.n_models):
            model, eta = self.models + c, self.stats[c].eta * rate_factor
            if self.stats[c].eta == 0:
                continue
            term = self.evaluate_loss(loss, c, row)
            if skips_row:
                continue
            if self.optimizer.schedule == PA1:
                change = -copysign(min(term.value / self.row_square, eta), term.slope) * term.weight
            elif self.optimizer.schedule == PA2:
                change = -copysign(term.value / (self.row_square + 0.5 / eta), term.slope) * term.weight
            else:
                change = -eta * term.slope * term.weight
            self.apply_penalties(c, eta)
            if change:
                self.intercept_of(c)[0] += change * self.optimizer.intercept_rate
                change /= model.scale
                if self.X.is_dense:
                    add_to_weights(model, self.row, change)
                    model.square_norm += change * (2 * self.products[c] + change * self.row_square)
            if not self.X.is_dense and (change or self.optimizer.l1):
                self.add_sparse_row(model, change)
            elif self.optimizer.l1:
                truncate_all(model)
                update_norms(model)
            self.end_step(c)
        self.advance_schedule(not skips_row)

    cdef void add_sparse_row(self, Model* target, double factor) noexcept nogil:
        cdef Source X = self.X
        cdef Model model = target[0]  # a copy, whose norms stay in registers
        cdef bint truncates = self.optimizer.l1 > 0
        cdef Py_ssize_t at, position
        cdef double* weight
        cdef double change, old, new
        if has_default_types(&X) and not (truncates or model.scale_sum):  # only L1 reads `l1_norm` during an epoch
            for at in range(self.first_value, self.stop_value):
                weight = model.weights + (<const int32_t*>X.sparse.features)[at] * model.stride
                change, old = factor * (<const double*>X.sparse.values)[at], weight[0]
                weight[0] = old + change
                model.square_norm += change * (old + weight[0])
            target.square_norm = model.square_norm
            return
        if has_default_types(&X) and not model.scale_sum:  # the steps below, with the weight held in a register
            for at in range(self.first_value, self.stop_value):
                position = (<const int32_t*>X.sparse.features)[at] * model.stride
                old = model.weights[position]
                new = old + factor * (<const double*>X.sparse.values)[at]
                change = truncation[double](new, model.l1_applied[position], model.l1_accrued, 1 / model.scale)
                model.l1_applied[position] += model.scale * change
                model.weights[position] = new = new + change
                model.square_norm += (new - old) * (new + old)
                model.l1_norm += abs(new) - abs(old)
            target.square_norm, target.l1_norm = model.square_norm, model.l1_norm
            return
        for at in range(self.first_value, self.stop_value):
            add_to_weight(&model, feature_at(&X, at), factor * value_at(&X.sparse, at))
            if truncates:
                truncate_one(&model, feature_at(&X, at))
        target.square_norm, target.l1_norm = model.square_norm, model.l1_norm

    cdef inline void add_to_gradient(self, const LossView* loss, Py_ssize_t c, Py_ssize_t row) noexcept nogil:
        cdef Model* model = self.models + c
        cdef LossTerm term = self.evaluate_loss(loss, c, row)
        cdef double factor = term.weight * term.slope
        cdef Py_ssize_t at
        # A batch of one row is not divided by its weight, which would cancel that weight.
        self.batch_weights[c] += term.weight if self.optimizer.batch_size > 1 else 1.0
        if factor == 0:
            return
        model.gradient[self.width * model.stride] += factor
        if self.X.is_dense:
            add_multiple(model.gradient, self.row, factor, self.width)
        else:
            for at in range(self.first_value, self.stop_value):
                model.gradient[feature_at(&self.X, at) * model.stride] += factor * value_at(&self.X.sparse, at)

    cdef void step_by_batch(self, const int64_t* rows, Py_ssize_t count) noexcept nogil:
        cdef double rate_factor = self.rate_factor, eta, share
        cdef Py_ssize_t width = self.width, c
        cdef UpdateRule update = self.optimizer.update
        cdef Model* model
        for c in range(self.n_models):
            model, eta = self.models + c, self.stats[c].eta * rate_factor
            share, self.batch_weights[c] = 1 / self.batch_weights[c] if self.batch_weights[c] else 0.0, 0
            if self.stats[c].eta == 0:
                continue
            if update.method == PLAIN:
                self.apply_penalties(c, eta)
                self.apply_gradient(model, -eta * share / model.scale, rows, count)
                self.intercept_of(c)[0] -= (eta * share * model.gradient[width * model.stride]
                                            * self.optimizer.intercept_rate)
                model.gradient[width * model.stride] = 0
            else:
                model.first_power *= update.first_decay * (model.first_power > 1e-20)
                model.second_power *= update.second_decay * (model.second_power > 1e-20)
                step_with_moments(model, update, 0, width, share, eta, self.optimizer.l1, self.optimizer.l2,
                                  self.optimizer.weight_decay)
                step_with_moments(model, update, width, width + DOUBLE_LANES, share * self.optimizer.intercept_rate,
                                  eta * self.optimizer.intercept_rate, 0, 0, 0)
            if not self.is_lazy and (self.optimizer.l1 or self.optimizer.l2):
                update_norms(model)
            self.end_step(c)
        self.advance_schedule(1)

    cdef void apply_gradient(self, Model* model, double factor, const int64_t* rows, Py_ssize_t count) noexcept nogil:
        """Add `factor` times the gradient to the weights, and clear it. If lazy, only at the features of `rows`."""
        cdef Py_ssize_t i, at, feature
        if not self.is_lazy:
            add_to_weights(model, model.gradient, factor)
            memset(model.gradient, 0, self.width * sizeof(double))
            if self.optimizer.l1:
                truncate_all(model)
            return
        for i in range(count):
            for at in range(row_start(&self.X, rows[i]), row_start(&self.X, rows[i] + 1)):
                feature = feature_at(&self.X, at)
                add_to_weight(model, feature, factor * model.gradient[feature * model.stride])
                model.gradient[feature * model.stride] = 0
                if self.optimizer.l1:
                    truncate_one(model, feature)
