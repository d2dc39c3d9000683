"""Evaluates a loss on all threads, and turns its derivatives into fixed point."""

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport INFINITY, NAN, frexp, isfinite, ldexp

from ..common.scratch cimport Scratch
from .histogram cimport COUNT_BITS, MAX_PARTIAL_ROWS, Derivatives, joined, measure, plus, to_fixed_point
from .losses cimport evaluate_rows, view_objective

cdef enum:
    BLOCK_ROWS = 2048  # fixed, since the losses are summed by block
    MAX_REPEATS = 256  # a whole weight multiplies the rounding error of its row too
    MAX_EXPONENT = 1000
    HESSIAN_BITS = 20  # the least that the count must leave to a small hessian


cdef int exponent_for(double bound, int bits) noexcept nogil:
    """Return the power of two that brings a bound just under 2^bits."""
    cdef int exponent
    frexp(bound, &exponent)
    return min(bits - exponent, MAX_EXPONENT)


cdef bint are_repeats(const double* weights, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(count):
        if not 0 <= weights[i] <= MAX_REPEATS or weights[i] != <int>weights[i]:
            return False
    return True


cdef Derivatives block_of(const Objective* o, Py_ssize_t output, Py_ssize_t block) noexcept nogil:
    cdef Py_ssize_t start = block * BLOCK_ROWS, at = output * o.n_rows + start
    cdef Derivatives rows = Derivatives(o.gradients + at, o.hessians + at, NULL, min(BLOCK_ROWS, o.n_rows - start))
    if not o.weighs_derivatives:
        rows.repeats = o.weights + start
    return rows


cdef void evaluate_block(void* context, Py_ssize_t block, Py_ssize_t worker) noexcept nogil:
    cdef const Objective* o = &(<Gradients>context).objective
    cdef Py_ssize_t start = block * BLOCK_ROWS, n_blocks = (<Gradients>context).n_blocks, output
    (<Gradients>context).block_losses[block] = evaluate_rows(o, start, min(start + BLOCK_ROWS, o.n_rows))
    for output in range(o.n_outputs if o.hessians != NULL else 0):
        (<Gradients>context).block_magnitudes[output * n_blocks + block] = measure(block_of(o, output, block))


cdef void fix_block(void* context, Py_ssize_t block, Py_ssize_t worker) noexcept nogil:
    (<Gradients>context).block_sums[block] = to_fixed_point(
        block_of(&(<Gradients>context).objective, (<Gradients>context).output, block),
        ldexp(1, (<Gradients>context).gradient_exponent), ldexp(1, (<Gradients>context).hessian_exponent),
        (<Gradients>context).pairs_hold_counts, (<Gradients>context).pairs + block * BLOCK_ROWS)


@cython.final
cdef class Gradients:
    """A loss on some rows, whose raw predictions change in place. Validation rows need no derivatives."""

    def __cinit__(self, Team team not None, loss, y, raw, weights, bint with_derivatives):
        cdef Scratch scratch = Scratch()
        self.team, self.arrays = team, (y, raw, weights, scratch)
        self.objective = view_objective(loss, y, raw, weights, None, None)
        cdef Py_ssize_t n_rows = self.objective.n_rows, n_outputs = self.objective.n_outputs, output
        self.n_blocks = (n_rows + BLOCK_ROWS - 1) // BLOCK_ROWS
        self.block_losses = <double*>scratch.take(self.n_blocks * sizeof(double))
        if with_derivatives:
            self.objective.weighs_derivatives = weights is None or not are_repeats(self.objective.weights, n_rows)
            self.objective.gradients = <double*>scratch.take_for_rows(n_outputs * n_rows * sizeof(double))
            self.objective.hessians = <double*>scratch.take_for_rows(n_outputs * n_rows * sizeof(double))
            # The first block would otherwise take the page faults of every output, which can last for seconds.
            for output in range(n_outputs):
                self.objective.gradients[output * n_rows] = self.objective.hessians[output * n_rows] = 0
                PyErr_CheckSignals()
            self.block_magnitudes = <Magnitudes*>scratch.take(n_outputs * self.n_blocks * sizeof(Magnitudes))
            self.block_sums = <Sums*>scratch.take(self.n_blocks * sizeof(Sums))
            self.pairs = <Pair*>scratch.take_for_rows(n_rows * sizeof(Pair))

    def evaluate(self):
        """Renew the derivatives, and return the sum of the weighted losses, or NaN if a derivative has overflowed."""
        cdef double total = 0
        cdef Py_ssize_t block, output
        cdef Magnitudes sizes
        with nogil:
            self.team.run(evaluate_block, <void*>self, self.n_blocks,
                          3.0 * self.objective.n_rows * self.objective.n_outputs)
            for block in range(self.n_blocks):
                total += self.block_losses[block]
            for output in range(self.objective.n_outputs if self.pairs != NULL else 0):
                sizes = self.magnitudes(output)
                if not isfinite(sizes.total_gradient + sizes.total_hessian):
                    total = NAN
        return total

    cdef Magnitudes magnitudes(self, Py_ssize_t output) noexcept nogil:
        cdef Magnitudes sizes = Magnitudes(0, 0, 0, INFINITY)
        cdef Py_ssize_t block
        for block in range(self.n_blocks):
            sizes = joined(sizes, self.block_magnitudes[output * self.n_blocks + block])
        return sizes

    cdef int fix(self, Py_ssize_t output) except -1 nogil:
        """Fill `pairs` and `total` with one output's derivatives, in the finest units at which no sum can overflow.

        The sums of |gradient| and of the hessians come just under 2^61. Rounding adds under 2^38, so even a difference
        of two sums fits. The hessians of a partial histogram sum to no more than all of them, nor than its rows times
        the largest. That bound comes under 2^(63 - COUNT_BITS), to leave room for the count, unless that would
        round the smallest hessians coarsely. Those far below a leaf's least sum matter only in proportion to it.
        """
        cdef Magnitudes sizes = self.magnitudes(output)
        cdef Py_ssize_t block
        self.output, self.gradient_exponent = output, exponent_for(sizes.total_gradient, 61)
        self.hessian_exponent = exponent_for(sizes.total_hessian, 61)
        cdef int packed = exponent_for(min(sizes.total_hessian, MAX_PARTIAL_ROWS * sizes.max_hessian), 63 - COUNT_BITS)
        self.pairs_hold_counts = ldexp(max(sizes.min_hessian, min_leaf_hessian()), packed - HESSIAN_BITS) >= 1
        if self.pairs_hold_counts:
            self.hessian_exponent = min(self.hessian_exponent, packed)
        self.team.run(fix_block, <void*>self, self.n_blocks, 1.5 * self.objective.n_rows)
        self.total = Sums(0, 0, 0)
        for block in range(self.n_blocks):
            self.total = plus(self.total, self.block_sums[block])
        return 0
