# build: simd
"""The loss of a linear machine as a piecewise quadratic, with the passes over the rows that Newton's method needs.

Row i has the residual r = clip(u, lower_i, upper_i) - u at u = score_i - shift_i. Its loss is k c_i r^2 / 2 while
|r| <= reach, and goes on linearly beyond. A squared loss has the stiffness k = 2, no shifts and an infinite reach. With
reach = 1 / k and shift_i = b_i / (k c_i), it is the augmented Lagrangian of the loss c_i |r| at the dual variables b.
"""

from libc.math cimport INFINITY
from libc.stdint cimport int64_t
from libc.string cimport memset

from ..common.dense cimport read_row
from ..common.simd cimport (
    DOUBLE_LANES,
    vabs,
    vd,
    vdivide,
    vif_less,
    vlane,
    vload,
    vmax,
    vmin,
    vsplat,
    vstore,
    vsum,
    vunequal,
)
from ..common.source cimport padded, row_start, take_zeros
from .linear_hessian cimport MAX_DENSE_WIDTH, add_outer_products, add_sparse_product, add_squares
from .linear_rows cimport add_row, dense_add, dense_dot, row_dot, view_rows

import numpy as np

cdef enum:
    STRIP = 256  # rows whose derivatives are found before any is added
    MIN_POOLED_ROWS = 1 << 17  # for a task that does not read X

MAX_KEPT_DENSE_WIDTH = MAX_DENSE_WIDTH


cdef class PiecewiseLoss:
    """The loss at some weights, which start at 0 and move along one direction after another.

    `pull` is minus its gradient, and `curvatures` has each row's second derivative. Tasks run on blocks of
    `block_rows`, through `map_blocks`, and their sums are added in order.
    """

    def __init__(self, matrix, double constant, const double[::1] lower not None, const double[::1] upper not None,
                 const double[::1] costs not None, Py_ssize_t block_rows, bint keeps_hessian, map_blocks):
        self.held, self.rows, self.map_blocks = matrix, view_rows(matrix, constant), map_blocks
        cdef Py_ssize_t n_rows = self.rows.X.n_rows, width = self.rows.width
        if not lower.shape[0] == upper.shape[0] == costs.shape[0] == n_rows > 0 or block_rows < 1 or (
                keeps_hessian and self.rows.X.is_dense and width > MAX_DENSE_WIDTH):
            raise ValueError("The problem does not fit the rows.")
        self.lower, self.upper, self.costs, self.keeps_hessian = lower, upper, costs, keeps_hessian
        self.block_rows = padded(block_rows)  # so that blocks share no vector
        self.n_blocks = (n_rows + self.block_rows - 1) // self.block_rows
        self.stiffness, self.reach, self.pitch, self.scratch = 2, INFINITY, padded(width), Scratch()
        cdef Py_ssize_t size = padded(n_rows)
        cdef double[::1] curvatures = np.zeros(size), pull = np.zeros(width)
        self.curvatures, self.pull = curvatures.base[:n_rows], pull.base
        self.row_curvatures, self.total_pull = &curvatures[0], &pull[0]
        self.scores, self.moves = take_zeros(self.scratch, size), take_zeros(self.scratch, size)
        self.shifts, self.duals = take_zeros(self.scratch, size), take_zeros(self.scratch, size)
        self.pieces = take_zeros(self.scratch, size)
        self.block_pulls = take_zeros(self.scratch, self.n_blocks * self.pitch)
        self.block_products = take_zeros(self.scratch, self.n_blocks * self.pitch)
        self.block_hessians = take_zeros(self.scratch, keeps_hessian * self.n_blocks * self.pitch * self.pitch)
        self.block_sums = <Sums*>self.scratch.take(self.n_blocks * sizeof(Sums))

    def set_direction(self, const double[::1] direction not None):
        if direction.shape[0] != self.rows.width:
            raise ValueError("The direction does not fit the rows.")
        with nogil:
            self.aim(&direction[0])

    def value_at(self, double length):
        """Return the loss at this multiple of the direction from here."""
        cdef Sums sums
        with nogil:
            sums = self.probe(length)[0]
        return sums.value

    def move(self, double length):
        """Go this multiple of the direction, and return the loss there."""
        cdef Sums sums
        with nogil:
            sums = self.advance(length, False)[0]
        return sums.value

    def hessian_product(self, const double[::1] vector not None):
        if vector.shape[0] != self.rows.width:
            raise ValueError("The vector does not fit the rows.")
        self.vector = &vector[0]
        return summed_products(self, MULTIPLY)

    def hessian_diagonal(self):
        return summed_products(self, SQUARE)

    def kept_hessian(self):
        """Return a matrix whose lower triangle is the Hessian's."""
        if not self.keeps_hessian:
            raise ValueError("The Hessian is not kept.")
        cdef Py_ssize_t size = self.rows.width * self.pitch
        hessian = np.empty((self.rows.width, self.pitch))
        cdef double[:, ::1] out = hessian
        self.sum_blocks(self.block_hessians, self.pitch * self.pitch, size, &out[0, 0])
        return hessian[:, :self.rows.width]

    def _run_block(self, Py_ssize_t block):
        if not 0 <= block < self.n_blocks:
            raise ValueError("There is no such block.")
        with nogil:
            self.run_block(block)

    cdef int aim(self, const double* direction) except -1 nogil:
        self.vector = direction
        self.run(PROJECT)
        return 0

    cdef const Sums* probe(self, double length) except NULL nogil:
        self.length = length
        return self.run(PROBE)

    cdef const Sums* advance(self, double length, bint is_fresh) except NULL nogil:
        """Move, and update the derivatives by the rows that changed, or with `is_fresh` sum them anew."""
        self.length, self.is_fresh = length, is_fresh
        cdef const Sums* sums = self.run(UPDATE)
        self.sum_blocks(self.block_pulls, self.pitch, self.rows.width, self.total_pull)
        return sums

    cdef void smooth(self, double stiffness, const double* duals) noexcept nogil:
        """Become the augmented Lagrangian at these dual variables. A fresh `advance` must follow."""
        cdef Py_ssize_t row
        self.stiffness, self.reach = stiffness, 1 / stiffness
        for row in range(self.rows.X.n_rows):
            self.shifts[row] = duals[row] / (stiffness * self.costs[row]) if self.costs[row] > 0 else 0

    cdef const Sums* run(self, Task task) except NULL nogil:
        cdef Sums total = Sums(0, 0, 0, 0, 0, 0), part
        cdef Py_ssize_t block
        self.task = task
        if self.n_blocks == 1 or task in (PROBE, MEASURE) and self.rows.X.n_rows < MIN_POOLED_ROWS:
            for block in range(self.n_blocks):
                self.run_block(block)
        else:
            with gil:
                self.map_blocks(self._run_block, range(self.n_blocks))
        for block in range(self.n_blocks):
            part = self.block_sums[block]
            total = Sums(total.value + part.value, total.slope + part.slope, total.curvature + part.curvature,
                         total.n_changed + part.n_changed, total.gap + part.gap, max(total.violation, part.violation))
        self.total = total
        return &self.total

    cdef void sum_blocks(self, const double* blocks, Py_ssize_t pitch, Py_ssize_t size, double* out) noexcept nogil:
        cdef Py_ssize_t block
        memset(out, 0, size * sizeof(double))
        for block in range(self.n_blocks):
            dense_add(blocks + block * pitch, 1, out, size)

    cdef void run_block(self, Py_ssize_t block) noexcept nogil:
        cdef Rows rows = self.rows
        cdef Py_ssize_t start = block * self.block_rows, stop = min(start + self.block_rows, rows.X.n_rows), row
        cdef double* products = self.block_products + block * self.pitch
        cdef Sums sums = Sums(0, 0, 0, 0, 0, 0)
        if self.task == UPDATE:
            sums = self.update_block(block, start, stop)
        elif self.task == PROBE:
            sums = self.probe_block(start, stop)
        elif self.task == MEASURE:
            sums = self.measure_block(start, stop)
        elif self.task == PROJECT:
            for row in range(start, stop):
                self.moves[row] = row_dot(&rows, row, self.vector)
        else:
            memset(products, 0, rows.width * sizeof(double))
            for row in range(start, stop):
                if self.row_curvatures[row] != 0 and self.task == SQUARE:
                    add_squares(&rows, row, self.row_curvatures[row], products)
                elif self.row_curvatures[row] != 0:
                    add_row(&rows, row, self.row_curvatures[row] * row_dot(&rows, row, self.vector), products)
        self.block_sums[block] = sums

    cdef Sums update_block(self, Py_ssize_t block, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
        cdef Rows rows = self.rows
        cdef double* pull = self.block_pulls + block * self.pitch
        cdef double* hessian = self.block_hessians + block * self.pitch * self.pitch
        cdef double dual_changes[STRIP]
        cdef double curvature_changes[STRIP]
        cdef Py_ssize_t chosen[STRIP]
        cdef Py_ssize_t count, n_chosen, i
        cdef Sums sums = Sums(0, 0, 0, 0, 0, 0)
        # Under a squared loss every dual variable that is not 0 changes, so an update would save nothing.
        if self.is_fresh or self.reach == INFINITY:
            memset(pull, 0, rows.width * sizeof(double))
            memset(self.duals + start, 0, (stop - start) * sizeof(double))
        if self.is_fresh:
            memset(hessian, 0, self.keeps_hessian * self.pitch * self.pitch * sizeof(double))
            memset(self.row_curvatures + start, 0, (stop - start) * sizeof(double))
        while start < stop:
            count = min(STRIP, stop - start)
            self.update_strip(start, count, dual_changes, curvature_changes, &sums)
            for i in range(keep_nonzero(dual_changes, count, start, chosen)):
                add_row(&rows, chosen[i], dual_changes[i], pull)
            if self.keeps_hessian:
                n_chosen = keep_nonzero(curvature_changes, count, start, chosen)
                add_outer_products(&rows, chosen, curvature_changes, n_chosen, hessian)
            start += count
        return sums

    cdef void update_strip(self, Py_ssize_t start, Py_ssize_t count, double* dual_changes, double* curvature_changes,
                           Sums* sums) noexcept nogil:
        """Move these rows' scores, and write how that changes their derivatives."""
        cdef vd zero = vsplat(0.0), one = vsplat(1.0), half = vsplat(0.5), reach = vsplat(self.reach)
        cdef vd value = zero, n_changed = zero, lower, upper, weight, u, residual, clipped, side, piece, curvature
        cdef Py_ssize_t i = 0, row
        while i < count:
            row = start + i
            lower, upper = load_some(&self.lower[row], count - i), load_some(&self.upper[row], count - i)
            weight = vsplat(self.stiffness) * load_some(&self.costs[row], count - i)
            u = vload(self.scores + row) + vsplat(self.length) * vload(self.moves + row)
            vstore(self.scores + row, u)
            u = u - vload(self.shifts + row)
            residual = vmin(vmax(u, lower), upper) - u
            clipped = vmin(vmax(residual, zero - reach), reach)
            value = value + weight * clipped * (residual - half * clipped)
            vstore(dual_changes + i, weight * clipped - vload(self.duals + row))
            vstore(self.duals + row, weight * clipped)
            # A piece is 0 where the loss is flat, 1 or -1 where it is quadratic, and 2 or -2 where it is linear. The
            # two quadratic pieces are one if the interval is a point.
            side = vif_less(residual, zero, zero - one, vunequal(residual, zero))
            piece = vif_less(reach, vabs(residual), side + side, vif_less(lower, upper, side, one))
            n_changed = n_changed + vunequal(piece, vload(self.pieces + row)) * vunequal(weight, zero)
            vstore(self.pieces + row, piece)
            curvature = weight * (one - vunequal(vabs(piece), one))
            vstore(curvature_changes + i, curvature - vload(self.row_curvatures + row))
            vstore(self.row_curvatures + row, curvature)
            i += DOUBLE_LANES
        sums.value += vsum(value)
        sums.n_changed += vsum(n_changed)

    cdef Sums probe_block(self, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
        cdef vd zero = vsplat(0.0), reach = vsplat(self.reach), length = vsplat(self.length), half = vsplat(0.5)
        cdef vd value = zero, slope = zero, curvature = zero, move, u, residual, clipped, cost, bend
        cdef Py_ssize_t row = start, count
        while row < stop:
            count = stop - row
            move, cost = vload(self.moves + row), load_some(&self.costs[row], count)
            u = vload(self.scores + row) + length * move - vload(self.shifts + row)
            residual = vmin(vmax(u, load_some(&self.lower[row], count)), load_some(&self.upper[row], count)) - u
            clipped = vmin(vmax(residual, zero - reach), reach)
            value = value + cost * clipped * (residual - half * clipped)
            slope = slope - cost * clipped * move
            bend = vif_less(vabs(residual), reach, cost * move * move, zero)
            curvature = curvature + vif_less(zero, vabs(residual), bend, zero)
            row += DOUBLE_LANES
        cdef double stiffness = self.stiffness
        return Sums(stiffness * vsum(value), stiffness * vsum(slope), stiffness * vsum(curvature), 0, 0, 0)

    cdef Sums measure_block(self, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
        """Compare the scores with the dual variables, under the loss c_i |r| that is not smoothed."""
        cdef vd zero = vsplat(0.0), value = zero, gap = zero, violation = zero, below, above, cost, loss, dual, step
        cdef Py_ssize_t row = start, lane
        cdef double largest = 0
        while row < stop:
            below = load_some(&self.lower[row], stop - row) - vload(self.scores + row)
            above = vload(self.scores + row) - load_some(&self.upper[row], stop - row)
            cost, dual = load_some(&self.costs[row], stop - row), vload(self.duals + row)
            loss = cost * vmax(vmax(below, above), zero)
            value = value + loss
            gap = gap + (loss - vabs(dual) * vif_less(zero, dual, below, vif_less(dual, zero, above, zero)))
            # The step of a dual variable, in units of the score, bounds how far that score is from optimal.
            step = vdivide(dual, vsplat(self.stiffness) * cost) - vload(self.shifts + row)
            violation = vmax(violation, vif_less(zero, cost, vabs(step), zero))
            row += DOUBLE_LANES
        for lane in range(DOUBLE_LANES):
            largest = max(largest, vlane(violation, lane))
        return Sums(vsum(value), 0, 0, 0, vsum(gap), largest)


cdef inline Py_ssize_t keep_nonzero(double* values, Py_ssize_t count, Py_ssize_t start,
                                    Py_ssize_t* rows) noexcept nogil:
    """Move the values that are not 0 to the front, with no branch. Write their rows, and return their number."""
    cdef Py_ssize_t n_kept = 0, i
    cdef double value
    for i in range(count):
        value = values[i]
        values[n_kept], rows[n_kept] = value, start + i
        n_kept += value != 0
    return n_kept


cdef inline vd load_some(const double* values, Py_ssize_t count) noexcept nogil:
    """Load a vector, which ends in zeros if there are too few values."""
    cdef double lanes[DOUBLE_LANES]
    cdef Py_ssize_t lane
    if count >= DOUBLE_LANES:
        return vload(values)
    for lane in range(DOUBLE_LANES):
        lanes[lane] = values[lane] if lane < count else 0
    return vload(&lanes[0])


cdef summed_products(PiecewiseLoss loss, Task task):
    products = np.empty(loss.rows.width)
    cdef double[::1] out = products
    with nogil:
        loss.run(task)
        loss.sum_blocks(loss.block_products, loss.pitch, loss.rows.width, &out[0])
    return products


def add_sparse_gram(matrix, double constant, const int64_t[::1] chosen not None, const double[::1] factors not None,
                    double[:, ::1] sums not None):
    """Add the chosen sparse rows' outer products, each times its factor, to the lower triangle of `sums`."""
    cdef Rows rows = view_rows(matrix, constant)
    cdef Py_ssize_t i
    if rows.X.is_dense or chosen.shape[0] != factors.shape[0] or not sums.shape[0] == sums.shape[1] == rows.width:
        raise ValueError("The sums do not fit the rows.")
    with nogil:
        for i in range(chosen.shape[0]):
            if 0 <= chosen[i] < rows.X.n_rows:
                add_sparse_product(&rows, chosen[i], factors[i], &sums[0, 0], rows.width)


def sum_squares(matrix, Py_ssize_t start, double[::1] out not None):
    """Write the products with themselves of the rows from `start` on."""
    cdef Rows rows = view_rows(matrix, 0)
    cdef Py_ssize_t i, first
    cdef Scratch scratch = Scratch()
    cdef double* widened = take_zeros(scratch, rows.width if rows.X.is_dense else 0)
    cdef const double* stored = <const double*>rows.X.sparse.values
    if not 0 <= start <= rows.X.n_rows - out.shape[0]:
        raise ValueError("The sums do not fit the rows.")
    with nogil:
        for i in range(out.shape[0]):
            if rows.X.is_dense:
                read_row(&rows.X.dense, start + i, widened, 1)
                out[i] = dense_dot(widened, widened, rows.X.n_features)
            else:
                first = row_start(&rows.X, start + i)
                out[i] = dense_dot(stored + first, stored + first, row_start(&rows.X, start + i + 1) - first)
