cdef class Columns:
    cdef readonly Py_ssize_t count
    cdef readonly Py_ssize_t state_size
    cdef Py_ssize_t cost  # of one column's two operations, in units of `count_work`
    cdef bint can_solve
    cdef double correlation(self, Py_ssize_t column, const double* state) noexcept nogil
    cdef void subtract(self, Py_ssize_t column, double amount, double* state) noexcept nogil
    cdef double loss_change(self, const double* before, const double* after, const double* step) noexcept nogil
    cdef bint solve(self, const Py_ssize_t* subset, Py_ssize_t size, const double* ridges, double* right,
                    double* factor) noexcept nogil


cdef inline double half_change_of_squares(const double* before, const double* after, Py_ssize_t size) noexcept nogil:
    """Return (|after|^2 - |before|^2) / 2, without the cancellation of subtracting two sums."""
    cdef double total = 0
    cdef Py_ssize_t i
    for i in range(size):
        total += (after[i] - before[i]) * (after[i] + before[i])
    return total / 2
