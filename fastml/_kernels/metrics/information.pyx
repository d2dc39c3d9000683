"""The mutual information that two clusterings have by chance (Vinh, Epps and Bailey, 2010)."""

from libc.math cimport floor, log

# Probabilities fall on both sides of the mode. Those below this share of the mode's are left out: there are under 2^40
# of them, so together they are below 2^-60 of the total.
cdef double NEGLIGIBLE = 2.0 ** -100


cdef inline double information(double shared, double a, double b, double n) noexcept nogil:
    return shared / n * log(n * shared / (a * b)) if shared else 0


cdef double expectation(double a, double b, double n) noexcept nogil:
    """Return the mean `information` of clusters of a and b rows among n, whose overlap is hypergeometric.

    Each probability comes from its neighbour's by their ratio, and their sum normalises them. Logarithms of factorials
    would lose digits in proportion to n. Either ratio is 0 at its end of the overlap's range.
    """
    cdef double mode = min(max(floor((a + 1) * (b + 1) / (n + 2)), a + b - n), a, b)
    cdef double total = information(mode, a, b, n), mass = 1, shared = mode
    cdef double weight = 1
    while True:
        weight *= (a - shared) * (b - shared) / ((shared + 1) * (n - a - b + shared + 1))
        shared += 1
        if not weight > NEGLIGIBLE:
            break
        total += weight * information(shared, a, b, n)
        mass += weight
    shared, weight = mode, 1
    while True:
        weight *= shared * (n - a - b + shared) / ((a - shared + 1) * (b - shared + 1))
        shared -= 1
        if not weight > NEGLIGIBLE:
            break
        total += weight * information(shared, a, b, n)
        mass += weight
    return total / mass


def expected_information(double size, const double[::1] other_sizes, double n_rows, double[::1] expectations):
    """Write what a cluster of `size` rows is expected to add to the mutual information, with each other cluster."""
    cdef Py_ssize_t other
    if expectations.shape[0] != other_sizes.shape[0]:
        raise ValueError("The expectations do not fit the clusters.")
    with nogil:
        for other in range(other_sizes.shape[0]):
            expectations[other] = expectation(size, other_sizes[other], n_rows)
