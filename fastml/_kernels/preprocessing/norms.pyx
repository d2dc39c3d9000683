# build: simd
"""Divides rows by their norms, which are summed in float64. The C compiler vectorises the loops."""

from libc.float cimport DBL_MAX
from libc.math cimport fabs, frexp, ldexp, sqrt

from ..common.dense cimport Dense, view_dense
from ..common.scratch cimport Scratch
from ..common.simd cimport real
from ..common.sparse cimport Sparse, index_at, view_sparse

NORMS = ("l1", "l2", "max")

cdef enum Norm:  # in the order of NORMS
    L1
    L2
    MAX

cdef enum:
    N_SUMS = 8  # independent partial sums, so that additions overlap

# A square that underflows is wrong by under 1e-323. Even 2^63 of them are then under 1e-24 of a total this large.
cdef double LEAST_SAFE_TOTAL = 1e-280


cdef inline double accumulate(double total, double value, Norm norm) noexcept nogil:
    return total + value * value if norm == L2 else total + fabs(value) if norm == L1 else max(total, fabs(value))


cdef inline double total_of(const real* values, Py_ssize_t count, Norm norm) noexcept nogil:
    """Return the norm of contiguous values, squared if it is L2. `norm` must be a compile-time constant."""
    cdef double sums[N_SUMS]
    cdef double total = 0
    cdef Py_ssize_t i, lane, n_whole = count // N_SUMS
    for lane in range(N_SUMS):
        sums[lane] = 0
    for i in range(n_whole):
        for lane in range(N_SUMS):
            sums[lane] = accumulate(sums[lane], values[i * N_SUMS + lane], norm)
    for i in range(n_whole * N_SUMS, count):
        total = accumulate(total, values[i], norm)
    for lane in range(N_SUMS):
        total = max(total, sums[lane]) if norm == MAX else total + sums[lane]
    return total


cdef inline bint is_safe(double total) noexcept nogil:
    return LEAST_SAFE_TOTAL <= total <= DBL_MAX


cdef double normalize_extreme(const real* values, real* out, Py_ssize_t count, Py_ssize_t step,
                              Norm norm) noexcept nogil:
    """Normalise a row whose total is out of range or zero. Dividing it first by a power of two is exact."""
    cdef double largest = 0, total = 0
    cdef Py_ssize_t i
    cdef int exponent
    for i in range(count):
        largest = accumulate(largest, values[i * step], MAX)
    frexp(largest, &exponent)
    for i in range(count if largest else 0):
        total = accumulate(total, ldexp(values[i * step], -exponent), norm)
    total = 1 if total == 0 else sqrt(total) if norm == L2 else total
    for i in range(count):
        out[i * step] = <real>(ldexp(values[i * step], -exponent) / total) if largest else values[i * step]
    return ldexp(total, exponent)


cdef inline double normalize_line(const real* values, real* out, Py_ssize_t count, Norm norm) noexcept nogil:
    """Normalise contiguous values, and return their norm."""
    cdef Py_ssize_t i
    cdef double total = (total_of(values, count, L2) if norm == L2 else total_of(values, count, L1) if norm == L1
                         else total_of(values, count, MAX))
    if not is_safe(total):
        return normalize_extreme(values, out, count, 1, norm)
    total = sqrt(total) if norm == L2 else total
    for i in range(count):
        out[i] = <real>(values[i] / total)
    return total


cdef void normalize_by_rows(const Dense* X, const real* values, real* out, Norm norm, double* norms) noexcept nogil:
    cdef Py_ssize_t row, step = X.row_stride // <Py_ssize_t>sizeof(real)
    for row in range(X.n_rows):
        norms[row] = normalize_line(values + row * step, out + row * step, X.n_features, norm)


cdef void normalize_by_columns(const Dense* X, const real* values, real* out, Norm norm, double* norms,
                               double* divisors) noexcept nogil:
    """Normalise the rows of a matrix whose columns are contiguous, all at once."""
    cdef Py_ssize_t row, feature, n_rows = X.n_rows, step = X.feature_stride // <Py_ssize_t>sizeof(real)
    for row in range(n_rows):
        norms[row] = 0
    for feature in range(X.n_features):
        for row in range(n_rows):
            norms[row] = accumulate(norms[row], values[feature * step + row], norm)
    for row in range(n_rows):
        divisors[row] = 1 if not is_safe(norms[row]) else sqrt(norms[row]) if norm == L2 else norms[row]
    for feature in range(X.n_features):
        for row in range(n_rows):
            out[feature * step + row] = <real>(values[feature * step + row] / divisors[row])
    for row in range(n_rows):
        norms[row] = (divisors[row] if is_safe(norms[row])
                      else normalize_extreme(out + row, out + row, X.n_features, step, norm))


def normalize_dense(rows, str name, result, double[::1] norms not None):
    """Write the finite rows over their norms to `result`, and the norms to `norms`. That of a row of zeros is 1.

    The two matrices must have the same type and strides, and be contiguous along an axis. They may be one array.
    """
    cdef Dense X = view_dense(rows), out = view_dense(result)
    cdef Norm norm = <Norm><int>NORMS.index(name)
    cdef bint by_rows = X.n_features == 1 or X.feature_stride == rows.itemsize
    if not (rows.shape == result.shape and X.is_double == out.is_double and result.flags.writeable
            and (X.n_rows == 1 or X.row_stride == out.row_stride) and norms.shape[0] == X.n_rows > 0
            and (X.n_features == 1 or X.feature_stride == out.feature_stride)
            and (by_rows or X.n_rows == 1 or X.row_stride == rows.itemsize)):
        raise ValueError("The rows, result and norms do not fit each other.")
    cdef Scratch scratch = Scratch()
    cdef double* divisors = <double*>scratch.take(X.n_rows * sizeof(double))
    with nogil:
        if by_rows and X.is_double:
            normalize_by_rows(&X, <const double*>X.data, <double*>out.data, norm, &norms[0])
        elif by_rows:
            normalize_by_rows(&X, <const float*>X.data, <float*>out.data, norm, &norms[0])
        elif X.is_double:
            normalize_by_columns(&X, <const double*>X.data, <double*>out.data, norm, &norms[0], divisors)
        else:
            normalize_by_columns(&X, <const float*>X.data, <float*>out.data, norm, &norms[0], divisors)


def normalize_sparse(rows, Py_ssize_t first, str name, double[::1] norms not None):
    """Divide in place rows of a finite CSR matrix without duplicates by their norms, from `first` to fill `norms`."""
    cdef Sparse X = view_sparse(rows)
    cdef Norm norm = <Norm><int>NORMS.index(name)
    cdef Py_ssize_t row, start, count
    if not (0 <= first <= X.n_rows - norms.shape[0] and rows.data.flags.writeable):
        raise ValueError("The rows must be writable, and fit the norms.")
    with nogil:
        for row in range(norms.shape[0]):
            start = min(max(index_at(&X, X.offsets, first + row), 0), X.n_values)
            count = max(min(index_at(&X, X.offsets, first + row + 1), X.n_values) - start, 0)
            if X.is_double:
                norms[row] = normalize_line(<const double*>X.values + start, <double*>X.values + start, count, norm)
            else:
                norms[row] = normalize_line(<const float*>X.values + start, <float*>X.values + start, count, norm)
