"""Newton's direction for the free rows of a dual problem, with the other rows held at their bounds."""

from libc.stdint cimport int64_t


cdef inline double newton_cost(double n_free, double n_rows) noexcept nogil:
    """Return the cost of a Newton step, where a plain step costs 1 for each row."""
    return n_free * (n_free * n_free / 32 + 4 * n_free + n_rows / 4) + n_rows


cdef inline bint newton_direction(double** rows, const int64_t* free, Py_ssize_t count, double ridge, double* work,
                                  double* rates) noexcept nogil:
    """Replace the free rows' rates by the changes that make them equal. Return False if the kernel is indefinite.

    The last change is minus the sum of the others. Their Hessian gets a ridge, so where it is singular the direction is
    very long, and leads to a bound. `work` holds `count` squared values.
    """
    cdef Py_ssize_t n = count - 1, a, b, c
    cdef const double* last = rows[free[n]]
    cdef double* pivot_line
    cdef double* line
    cdef double factor, total = 0
    for a in range(n):  # the upper triangle, with the right-hand side as its last column
        for b in range(a, n):
            work[a * count + b] = (rows[free[a]][free[b]] - last[free[a]]) - (last[free[b]] - last[free[n]])
        work[a * count + a] += ridge
        work[a * count + n] = rates[a] - rates[n]
    for a in range(n):  # symmetric Gaussian elimination
        pivot_line = work + a * count
        if not pivot_line[a] > 0:
            return False
        for b in range(a + 1, n):
            factor, line = pivot_line[b] / pivot_line[a], work + b * count
            for c in range(b, count):
                line[c] -= factor * pivot_line[c]
    for a in range(n - 1, -1, -1):
        line = work + a * count
        for b in range(a + 1, n):
            line[n] -= line[b] * rates[b]
        rates[a] = line[n] / line[a]
        total += rates[a]
    rates[n] = -total
    return total - total == 0
