# build: simd
"""The two dense forms of the columns that coordinate descent works on."""

from libc.math cimport sqrt

from .coordinate cimport Columns, half_change_of_squares
from ..common.simd cimport DOUBLE_LANES, vd, vload, vmuladd, vsplat, vstore, vsum

cdef enum:
    N_SUMS = 4  # independent ones, which hide the latency of adding


cdef inline double dot(const double* first, const double* second, Py_ssize_t size) noexcept nogil:
    cdef vd totals[N_SUMS]
    cdef Py_ssize_t at = 0, v
    cdef double rest = 0
    for v in range(N_SUMS):
        totals[v] = vsplat(0.0)
    while at + N_SUMS * DOUBLE_LANES <= size:
        for v in range(N_SUMS):
            totals[v] = vmuladd(vload(first + at), vload(second + at), totals[v])
            at += DOUBLE_LANES
    while at + DOUBLE_LANES <= size:
        totals[0] = vmuladd(vload(first + at), vload(second + at), totals[0])
        at += DOUBLE_LANES
    for v in range(at, size):
        rest += first[v] * second[v]
    return vsum((totals[0] + totals[1]) + (totals[2] + totals[3])) + rest


cdef inline void add_multiple(double amount, const double* values, double* out, Py_ssize_t size) noexcept nogil:
    cdef vd amounts = vsplat(amount)
    cdef Py_ssize_t at = 0, i
    while at + DOUBLE_LANES <= size:
        vstore(out + at, vmuladd(amounts, vload(values + at), vload(out + at)))
        at += DOUBLE_LANES
    for i in range(at, size):
        out[i] += amount * values[i]


cdef class DenseColumns(Columns):
    """Columns that are the rows of `values`. The state is the residual."""

    cdef const double[:, ::1] values

    def __init__(self, const double[:, ::1] values not None):
        self.values, self.count, self.state_size = values, values.shape[0], values.shape[1]
        self.cost = self.state_size // 2 + 1

    cdef double correlation(self, Py_ssize_t column, const double* state) noexcept nogil:
        return dot(&self.values[column, 0], state, self.state_size)

    cdef void subtract(self, Py_ssize_t column, double amount, double* state) noexcept nogil:
        add_multiple(-amount, &self.values[column, 0], state, self.state_size)

    cdef double loss_change(self, const double* before, const double* after, const double* step) noexcept nogil:
        return half_change_of_squares(before, after, self.state_size)


cdef class GramColumns(Columns):
    """Columns known by their Gram matrix, which is the first `count` rows and columns of `gram`.

    The state is every column's correlation, so a coefficient that stays as it is costs nothing.
    """

    cdef const double[:, ::1] gram

    def __init__(self, const double[:, ::1] gram not None, Py_ssize_t count):
        if not 0 <= count <= min(gram.shape[0], gram.shape[1]):
            raise ValueError("The Gram matrix does not fit the columns.")
        self.gram, self.count, self.state_size, self.cost = gram, count, count, count // 4 + 1
        self.can_solve = True

    cdef double correlation(self, Py_ssize_t column, const double* state) noexcept nogil:
        return state[column]

    cdef void subtract(self, Py_ssize_t column, double amount, double* state) noexcept nogil:
        add_multiple(-amount, &self.gram[column, 0], state, self.count)

    cdef double loss_change(self, const double* before, const double* after, const double* step) noexcept nogil:
        return -(dot(step, before, self.count) + dot(step, after, self.count)) / 2  # exact, since the loss is quadratic

    cdef bint solve(self, const Py_ssize_t* subset, Py_ssize_t size, const double* ridges, double* right,
                    double* factor) noexcept nogil:
        """By Cholesky's factorisation, a row of the lower triangle at a time."""
        cdef Py_ssize_t i, j
        cdef double* row
        cdef double pivot
        for i in range(size):
            row = factor + i * size
            for j in range(i):
                row[j] = (self.gram[subset[i], subset[j]] - dot(row, factor + j * size, j)) / factor[j * size + j]
            pivot = self.gram[subset[i], subset[i]] + ridges[i] - dot(row, row, i)
            if not pivot > 0:
                return False
            row[i] = sqrt(pivot)
            right[i] = (right[i] - dot(row, right, i)) / row[i]
        for i in reversed(range(size)):
            right[i] /= factor[i * size + i]
            add_multiple(-right[i], factor + i * size, right, i)
        return True
