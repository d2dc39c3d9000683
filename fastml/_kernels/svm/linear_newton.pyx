# build: simd
"""Newton's method for a linear machine with an L2 penalty, |w|^2 / 2 plus a piecewise quadratic loss.

With an exact line search it ends in finitely many steps (Keerthi and DeCoste, 2005). A loss that is not squared is
minimised by the augmented Lagrangian method, whose inner problems are of that form.
"""

cimport cython
from libc.math cimport INFINITY, fabs, sqrt
from libc.stdint cimport int64_t
from libc.string cimport memcpy

from ..common.checkpoint cimport Checkpoint, count_work
from ..common.scratch cimport Scratch
from ..common.source cimport take_zeros
from .linear_loss cimport MEASURE, PiecewiseLoss, Sums
from .linear_rows cimport dense_add, dense_dot

import numpy as np

cdef enum:
    MAX_PROBES = 40  # in a line search

cdef double FLAT_SLOPE = 1e-3  # a line search ends at this share of its first slope
cdef double MIN_PIVOT = 1e-12  # over the largest that the diagonal entry has been; a smaller one is mostly rounding
cdef double MAX_CANCELLATION = 1e4  # by which updates may shrink a diagonal entry before the Hessian is summed anew
cdef double NOISE = 1e-26  # a decrement under this share of the objective comes from rounding the scores
cdef double STIFFENING = 4  # from one inner problem to the next
cdef double MAX_STIFFNESS = 1e8  # times the unit; it magnifies the scores' rounding errors in the dual variables
cdef double INNER_SHARE = 1e-2  # of the duality gap, to which an inner problem is solved


cdef bint solve_by_cholesky(double* matrix, Py_ssize_t size, Py_ssize_t pitch, const double* peaks,
                            double* right) noexcept nogil:
    """Factorise the lower triangle and solve, both in place. Return False if a pivot is too small to trust."""
    cdef Py_ssize_t i, j
    cdef double* row
    for i in range(size):
        row = matrix + i * pitch
        for j in range(i):
            row[j] = (row[j] - dense_dot(row, matrix + j * pitch, j)) * matrix[j * pitch + j]
        row[i] -= dense_dot(row, row, i)
        if not row[i] > MIN_PIVOT * peaks[i]:
            return False
        row[i] = 1 / sqrt(row[i])
        right[i] = (right[i] - dense_dot(row, right, i)) * row[i]
    for i in range(size - 1, -1, -1):
        right[i] *= matrix[i * pitch + i]
        dense_add(matrix + i * pitch, -right[i], right, i)
    return True


@cython.final
cdef class Newton:
    """Moves `w` from where it starts to the minimum, and counts its steps in `n_iter[0]`, up to `max_iter`.

    `solve(descent)` must return `inverse(I + Hessian) @ descent`. It is called unless the loss keeps a Hessian that
    is well conditioned.
    """

    cdef PiecewiseLoss loss
    cdef object solve, callback
    cdef Scratch scratch
    cdef Checkpoint checkpoint
    cdef double[::1] w
    cdef int64_t[::1] n_iter
    cdef int64_t max_iter
    cdef Py_ssize_t width
    cdef double* descent  # minus the gradient
    cdef double* direction
    cdef double* hessian
    cdef double* peaks  # of the Hessian's diagonal, since it was last summed anew
    cdef double objective, w_squared, descent_squared
    cdef bint is_settled  # whether the last step left every row on its piece

    def __init__(self, PiecewiseLoss loss not None, double[::1] w not None, solve, int64_t[::1] n_iter not None,
                 int64_t max_iter, callback):
        if w.shape[0] != loss.rows.width or n_iter.shape[0] != 1:
            raise ValueError("The weights do not fit the rows.")
        self.loss, self.w, self.solve, self.n_iter, self.max_iter = loss, w, solve, n_iter, max_iter
        self.callback, self.checkpoint, self.scratch = callback, Checkpoint(<void*>callback, 0), Scratch()
        self.width = w.shape[0]
        self.descent, self.direction = take_zeros(self.scratch, self.width), take_zeros(self.scratch, self.width)
        self.hessian = take_zeros(self.scratch, self.width * loss.pitch if loss.keeps_hessian else 0)
        self.peaks = take_zeros(self.scratch, self.width)

    def minimise_squared(self, double tol):
        """Minimise with the squared loss, and return whether `tol` was reached."""
        cdef bint is_solved
        with nogil:
            self.start()
            is_solved = self.converge(tol)
        return is_solved

    def minimise_absolute(self, const double[::1] duals not None, double stiffness, double tol, double unit):
        """Minimise with the loss that is not squared, from these dual variables.

        Return whether no violation exceeds `tol * unit` and the relative duality gap is within `tol`.
        """
        if duals.shape[0] != self.loss.rows.X.n_rows:
            raise ValueError("The dual variables do not fit the rows.")
        cdef bint is_solved = False
        cdef double gap = INFINITY
        with nogil:
            self.loss.smooth(stiffness, &duals[0])
            self.start()
            self.is_optimal(tol, unit, &gap)
            while self.n_iter[0] < self.max_iter:
                while self.step() > INNER_SHARE * gap and not self.is_settled and self.n_iter[0] < self.max_iter:
                    pass
                # The rows' share is the whole gap only once the inner problem is solved.
                if self.is_optimal(tol, unit, &gap) and self.converge(tol) and self.is_optimal(tol, unit, &gap):
                    is_solved = True
                    break
                stiffness = min(STIFFENING * stiffness, MAX_STIFFNESS / unit)
                self.loss.smooth(stiffness, self.loss.duals)
                self.update(0, True)
        return is_solved

    cdef bint is_optimal(self, double tol, double unit, double* gap) except -1 nogil:
        cdef Sums sums = self.loss.run(MEASURE)[0]
        gap[0] = sums.gap
        return sums.violation <= tol * unit and sums.gap <= tol * (sums.value + self.w_squared / 2)

    cdef int start(self) except -1 nogil:
        if dense_dot(&self.w[0], &self.w[0], self.width) > 0:
            self.loss.aim(&self.w[0])
        return self.update(1, True)

    cdef bint converge(self, double tol) except -1 nogil:
        """Step until the smooth problem is solved, and return False if `max_iter` comes first.

        The objective is 1-strongly convex, so the gradient's norm bounds the distance to the minimum, and half its
        square bounds the objective's excess. Where columns are large, rounding keeps that bound high. Newton's
        decrement has no such scale, but it speaks only of the pieces that the rows are on.
        """
        cdef double decrement
        while self.n_iter[0] < self.max_iter:
            decrement = self.step()
            if self.descent_squared <= tol * tol * self.w_squared or decrement <= NOISE * self.objective:
                return True
            if decrement <= tol * tol * self.objective and (
                    self.is_settled or self.descent_squared <= tol * self.objective):
                return True
        return False

    cdef double step(self) except? -1 nogil:
        """Take a Newton step, and return its decrement: twice the decrease that the quadratic model promised."""
        cdef Py_ssize_t n_rows = self.loss.rows.X.n_rows
        self.n_iter[0] += 1
        count_work(&self.checkpoint, self.loss.rows.X.n_stored + n_rows * (
            self.width if self.loss.rows.X.is_dense else 8) + self.width * min(self.width, 256))
        if not (self.loss.keeps_hessian and self.solve_kept()):
            with gil:
                self.solve_outside()
        cdef double decrement = dense_dot(self.descent, self.direction, self.width), length
        if not decrement > 0:
            return fabs(decrement)
        self.loss.aim(self.direction)
        length = self.search_line(decrement)
        dense_add(self.direction, length, &self.w[0], self.width)
        self.update(length, False)
        return decrement

    cdef int update(self, double length, bint is_fresh) except -1 nogil:
        cdef Sums sums = self.loss.advance(length, is_fresh)[0]
        cdef Py_ssize_t j
        for j in range(self.width):
            self.descent[j] = self.loss.total_pull[j] - self.w[j]
            if is_fresh:
                self.peaks[j] = 0
        self.w_squared = dense_dot(&self.w[0], &self.w[0], self.width)
        self.descent_squared = dense_dot(self.descent, self.descent, self.width)
        self.objective, self.is_settled = sums.value + self.w_squared / 2, sums.n_changed == 0
        return 0

    cdef bint solve_kept(self) except -1 nogil:
        cdef Py_ssize_t pitch = self.loss.pitch, j
        self.loss.sum_blocks(self.loss.block_hessians, pitch * pitch, self.width * pitch, self.hessian)
        for j in range(self.width):
            self.hessian[j * pitch + j] += 1
            if self.peaks[j] > 0 and self.peaks[j] > MAX_CANCELLATION * self.hessian[j * pitch + j]:
                self.update(0, True)
                return self.solve_kept()
            self.peaks[j] = max(self.peaks[j], self.hessian[j * pitch + j])
        memcpy(self.direction, self.descent, self.width * sizeof(double))
        return solve_by_cholesky(self.hessian, self.width, pitch, self.peaks, self.direction)

    cdef int solve_outside(self) except -1:
        descent = np.empty(self.width)
        cdef double[::1] values = descent
        memcpy(&values[0], self.descent, self.width * sizeof(double))
        values = self.solve(descent)
        if values.shape[0] != self.width:
            raise ValueError("The direction does not fit the rows.")
        memcpy(self.direction, &values[0], self.width * sizeof(double))
        return 0

    cdef double search_line(self, double decrement) except? -1 nogil:
        """Return the length at which the slope, which rises piecewise linearly from `-decrement`, is about 0."""
        cdef double along = dense_dot(&self.w[0], self.direction, self.width)
        cdef double squared = dense_dot(self.direction, self.direction, self.width)
        cdef double length = 1, low = 0, high = INFINITY, low_slope = -decrement, high_slope = 0, slope
        cdef Sums sums
        cdef int n_probes
        for n_probes in range(MAX_PROBES):
            sums = self.loss.probe(length)[0]
            slope = along + length * squared + sums.slope
            if fabs(slope) <= FLAT_SLOPE * decrement:
                return length
            if slope < 0:
                low, low_slope = length, slope
            else:
                high, high_slope = length, slope
            if high - low <= 1e-9 * low:
                break
            length -= slope / (squared + sums.curvature)
            if not low < length < high:  # the secant is quick, and bisection is sure
                length = low + (high - low) * (0.5 if n_probes % 2 else low_slope / (low_slope - high_slope))
        return low
