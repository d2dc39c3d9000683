"""The cost of merging two clusters."""

cdef enum:
    PARTIAL_SUMS = 8  # a fixed number, so that the compiler can use vectors of any width and give the same bits


cdef inline double ward_cost(const double* a, double a_size, const double* b, double b_size,
                             Py_ssize_t n_features) noexcept nogil:
    """Return how much merging clusters with these centroids raises the sum of squares. It is symmetric to the bit."""
    cdef double sums[PARTIAL_SUMS]
    cdef double gap, total = 0
    cdef Py_ssize_t step, lane, feature
    if n_features >= PARTIAL_SUMS:
        for lane in range(PARTIAL_SUMS):
            sums[lane] = 0
        for step in range(n_features // PARTIAL_SUMS):
            for lane in range(PARTIAL_SUMS):
                gap = a[step * PARTIAL_SUMS + lane] - b[step * PARTIAL_SUMS + lane]
                sums[lane] += gap * gap
        total = ((sums[0] + sums[4]) + (sums[2] + sums[6])) + ((sums[1] + sums[5]) + (sums[3] + sums[7]))
    for feature in range(n_features // PARTIAL_SUMS * PARTIAL_SUMS, n_features):
        total += (a[feature] - b[feature]) * (a[feature] - b[feature])
    return total * (a_size * b_size / (a_size + b_size))


cdef inline void merge_centroids(const double* a, double a_size, double* b, double b_size,
                                 Py_ssize_t n_features) noexcept nogil:
    """Move b to the centroid of both clusters. Where the two are equal, it stays exactly as it is."""
    cdef double share = a_size / (a_size + b_size)
    cdef Py_ssize_t feature
    for feature in range(n_features):
        b[feature] += (a[feature] - b[feature]) * share


cdef inline double merged_distance(bint is_average, double to_a, double a_size, double to_b,
                                   double b_size) noexcept nogil:
    """Return a cluster's average or complete linkage to the union of a and b, by Lance and Williams' formula."""
    if is_average:
        return (a_size * to_a + b_size * to_b) / (a_size + b_size)
    return to_a if to_a > to_b else to_b
