"""The distance between one pair of rows, at any scale."""

from libc.math cimport fabs, frexp, isinf, ldexp

cdef enum:
    MAX_INTEGER_P = 16  # repeated multiplication is as quick as one `pow` up to about here


cdef class Metric:
    """A built-in metric for rows of `n_features` values. Only MINKOWSKI reads `p`."""

    def __init__(self, Kind kind, Py_ssize_t n_features, double p=2, weights=None):
        cdef const double[::1] values
        if n_features < 1:
            raise ValueError("A metric needs at least one feature.")
        if kind != MINKOWSKI:
            p = 1 if kind == MANHATTAN or kind == CHEBYSHEV or kind == HAMMING else 2
        self.formula = Formula(kind, p, <int>p if p <= MAX_INTEGER_P and p == <int>p else 0, NULL, n_features, False)
        self.n_features = n_features
        if weights is not None:
            values = self.weights = weights.copy()
            if values.shape[0] != n_features:
                raise ValueError("A metric needs one weight per feature.")
            self.formula.weights = &values[0]
            self.formula.total_weight = weights.sum()

    @property
    def kind(self):
        return self.formula.kind

    @property
    def p(self):
        return self.formula.p

    @property
    def allows_bounds(self):
        """Whether p and the weights are moderate enough for the error bounds that rule rows out to hold."""
        if self.weights is not None and ((self.weights > 1e30) | (self.weights < 1e-30) & (self.weights > 0)).any():
            return False
        return 0.25 <= self.formula.p <= 1000


cdef double squared_norm(const double* a, Py_ssize_t step, Py_ssize_t count) noexcept nogil:
    cdef double total = 0
    cdef Py_ssize_t i
    for i in range(count):
        total += a[i * step] * a[i * step]
    return total


cdef double rescaled_norm(const Formula* formula, const double* a, const double* b, Py_ssize_t b_step,
                          const double* weights, Py_ssize_t count) noexcept nogil:
    """Return a Minkowski distance, computed in units of the largest difference so that the powers stay in range."""
    cdef double largest = 0, total = 0, zero = 0
    cdef Py_ssize_t i
    for i in range(count):
        if weights == NULL or weights[i] > 0:
            largest = vmax(largest, fabs(a[i] - b[i * b_step]))
    if largest == 0 or isinf(largest):
        return largest
    for i in range(count):
        total = accumulate[Power, double](NULL, formula, total, (a[i] - b[i * b_step]) / largest, zero, weights, i)
    return largest * finish(formula, total, zero)


cdef int largest_exponent(const double* a, Py_ssize_t step, Py_ssize_t count) noexcept nogil:
    """Return the binary exponent of the largest absolute value."""
    cdef double largest = 0
    cdef int exponent
    cdef Py_ssize_t i
    for i in range(count):
        largest = vmax(largest, fabs(a[i * step]))
    frexp(largest, &exponent)
    return exponent


cdef double angular_distance(const Formula* formula, const double* a, const double* b, Py_ssize_t b_step,
                             Py_ssize_t count) noexcept nogil:
    """Return the cosine distance or similarity. Rows of extreme norm are first scaled by a power of two."""
    cdef double a_square = squared_norm(a, 1, count), b_square = squared_norm(b, b_step, count)
    cdef double x, y, product = 0
    cdef int a_shift, b_shift
    cdef Py_ssize_t i
    if is_safe_square(a_square) and is_safe_square(b_square):
        return finish(formula, sum_terms(<Product*>NULL, formula, a, b, b_step, NULL, count), a_square * b_square)
    a_shift, b_shift = -largest_exponent(a, 1, count), -largest_exponent(b, b_step, count)
    a_square = b_square = 0
    for i in range(count):
        x = ldexp(a[i], a_shift) if a[i] != 0 else 0
        y = ldexp(b[i * b_step], b_shift) if b[i * b_step] != 0 else 0
        product, a_square, b_square = product + x * y, a_square + x * x, b_square + y * y
    # A row of zeros is at right angles to every row.
    return finish[double](formula, product, a_square * b_square if a_square > 0 and b_square > 0 else 1)


cdef double pair_distance(const Formula* formula, const double* a, const double* b, Py_ssize_t b_step,
                          const double* weights, Py_ssize_t count) noexcept nogil:
    """Return the exact distance between rows a and b. `weights` has an entry for each of their values, or is NULL."""
    cdef double total
    if is_angular(formula):
        return angular_distance(formula, a, b, b_step, count)
    if formula.kind == CHEBYSHEV:
        total = sum_terms(<Largest*>NULL, formula, a, b, b_step, weights, count)
    elif formula.kind == HAMMING:
        total = sum_terms(<Unequal*>NULL, formula, a, b, b_step, weights, count)
    elif formula.integer_p == 1:
        total = sum_terms(<Absolute*>NULL, formula, a, b, b_step, weights, count)
    elif formula.integer_p == 2:
        total = sum_terms(<Square*>NULL, formula, a, b, b_step, weights, count)
    else:
        total = sum_terms(<Power*>NULL, formula, a, b, b_step, weights, count)
    if min_safe_total(formula) > 0 and not is_safe_total(formula, total):
        return rescaled_norm(formula, a, b, b_step, weights, count)
    return finish(formula, total, total)
