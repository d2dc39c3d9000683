# build: simd
"""Scores every threshold of a cumulative histogram, as splitting.pxd describes."""

from libc.math cimport INFINITY
from libc.string cimport memset

from ..common.simd cimport (DOUBLE_LANES, vd, vdivide, vif_less, vlane, vload, vmax, vmin, vsplat, vstore,
                            vwhole_minus)
from .histogram cimport PADDING, minus, plus, set_sums, sums_at

cdef enum:
    MAX_LEFT_CATEGORIES = N_CODES >> 1
    CATEGORY_SMOOTHING = 10  # the rows that a category needs, and the hessian that shrinks its rank towards the middle


cdef struct Scan:  # the splits whose left side is `moved` plus one of a histogram's first `count` entries
    Histogram histogram
    Py_ssize_t count
    Sums moved
    int direction
    bint prefers_last  # among equal scores


cdef struct Category:
    double key
    Py_ssize_t code


cdef inline vd score_vector(const Scan* scan, Py_ssize_t at, const Parent* parent, double l2,
                            bint is_clipped) noexcept nogil:
    cdef const int64_t* gradients = scan.histogram.gradients + at
    cdef const int64_t* hessians = scan.histogram.hessians + at
    cdef vd left = vwhole_minus(gradients, -scan.moved.gradient)
    cdef vd minus_right = vwhole_minus(gradients, parent.sums.gradient - scan.moved.gradient)
    cdef vd a = vsplat(l2) + vwhole_minus(hessians, -scan.moved.hessian)
    cdef vd b = vsplat(l2) - vwhole_minus(hessians, parent.sums.hessian - scan.moved.hessian)
    cdef vd cross = left * b + minus_right * a, zero = vsplat(0.0)
    if not is_clipped:
        return vdivide(cross * cross, a * b)
    cdef vd left_value = vmin(vmax(vdivide(zero - left, a), vsplat(parent.lower)), vsplat(parent.upper))
    cdef vd right_value = vmin(vmax(vdivide(minus_right, b), vsplat(parent.lower)), vsplat(parent.upper))
    cdef vd rise = (right_value - left_value) * vsplat(<double>scan.direction)
    return vif_less(rise, zero, vsplat(<double>-INFINITY), minus_right * right_value - left * left_value)


cdef inline bint is_large_enough(Sums side, const Criterion* criterion) noexcept nogil:
    return side.count >= criterion.min_count and side.hessian >= criterion.min_hessian


cdef Py_ssize_t run_scan(Scan scan, Parent parent, const Criterion* criterion, Split* best) noexcept nogil:
    """If a split beats the best, store its score and its left side, and return its entry. Otherwise return -1."""
    cdef double scores[N_CODES + PADDING]
    cdef Sums unmoved = minus(parent.sums, scan.moved)
    cdef Py_ssize_t start = 0, stop = scan.count, n_vectors, v, at, step = -1 if scan.prefers_last else 1
    # Counts and hessians only rise, so the splits with two sides that are large enough form a range.
    while start < stop and not is_large_enough(plus(scan.moved, sums_at(scan.histogram, start)), criterion):
        start += 1
    while start < stop and not is_large_enough(minus(unmoved, sums_at(scan.histogram, stop - 1)), criterion):
        stop -= 1
    n_vectors = (stop - start + DOUBLE_LANES - 1) // DOUBLE_LANES
    cdef double l2 = criterion.l2, highest = best.score
    cdef bint is_clipped = criterion.directions != NULL
    for v in range(n_vectors):
        vstore(scores + v * DOUBLE_LANES, score_vector(&scan, start + v * DOUBLE_LANES, &parent, l2, is_clipped))
    vstore(scores + (stop - start), vsplat(highest))
    cdef vd maxima = vsplat(highest)
    for v in range(n_vectors):
        maxima = vmax(maxima, vload(scores + v * DOUBLE_LANES))
    for v in range(DOUBLE_LANES):
        highest = max(highest, vlane(maxima, v))
    if not highest > best.score:
        return -1
    at = stop - 1 if scan.prefers_last else start
    while scores[at - start] != highest:
        at += step
    best.score, best.left = highest, plus(scan.moved, sums_at(scan.histogram, at))
    return at


cdef inline Sums sums_of_code(Histogram histogram, Py_ssize_t code) noexcept nogil:
    return minus(sums_at(histogram, code), sums_at(histogram, code - 1)) if code else sums_at(histogram, 0)


cdef void sort_categories(Category* categories, Py_ssize_t count) noexcept nogil:
    """Shell's sort by key, and then by code."""
    cdef Py_ssize_t gap = 121, i, at
    cdef Category moved, other
    while gap > 1:
        gap //= 3
        for i in range(gap, count):
            moved, at = categories[i], i
            while at >= gap:
                other = categories[at - gap]
                if other.key < moved.key or (other.key == moved.key and other.code < moved.code):
                    break
                categories[at] = other
                at -= gap
            categories[at] = moved


cdef void improve_by_categories(Split* best, const Parent* parent, const Criterion* criterion, const Column* column,
                                Histogram histogram) noexcept nogil:
    """Order the categories by their values, after Fisher, and try sending up to half of them left, from either end.

    Missing values are one more category. Rare categories stay on the right, with the majority.
    """
    cdef Category categories[N_CODES]
    cdef int64_t gradients[MAX_LEFT_CATEGORIES + PADDING]
    cdef int64_t hessians[MAX_LEFT_CATEGORIES + PADDING]
    cdef int32_t counts[MAX_LEFT_CATEGORIES]
    cdef Scan scan = Scan(Histogram(&gradients[0], &hessians[0], &counts[0]), 0, Sums(0, 0, 0), 0, False)
    cdef Sums sums
    cdef Py_ssize_t n = 0, code, from_top, i, last
    for code in range(column.n_codes):
        sums = sums_of_code(histogram, code)
        if <double>sums.hessian * parent.sums.count >= <double>parent.sums.hessian * CATEGORY_SMOOTHING:
            categories[n] = Category(sums.gradient / (sums.hessian + CATEGORY_SMOOTHING * criterion.unit_hessian), code)
            n += 1
    if n < 2:
        return
    sort_categories(categories, n)
    for from_top in range(2):
        scan.count, sums = (n + 1) // 2 - from_top, Sums(0, 0, 0)
        for i in range(scan.count):
            sums = plus(sums, sums_of_code(histogram, categories[n - 1 - i if from_top else i].code))
            set_sums(scan.histogram, i, sums)
        for i in range(scan.count, scan.count + PADDING):
            gradients[i] = hessians[i] = 0
        last = run_scan(scan, parent[0], criterion, best)
        if last >= 0:
            memset(best.left_codes, 0, sizeof(best.left_codes))
            for i in range(last + 1):
                code = categories[n - 1 - i if from_top else i].code
                best.left_codes[code >> 3] |= 1 << (code & 7)
            best.last_left_bin, best.missing_goes_left = 0, has_code(best, column.n_bins)


cdef void improve_by_threshold(Split* best, const Parent* parent, const Criterion* criterion, int direction,
                               const Column* column, Histogram histogram) noexcept nogil:
    """Try every threshold with the missing values on the right, and then with them on the left."""
    cdef Scan scan = Scan(histogram, column.n_codes - 1, Sums(0, 0, 0), direction, False)
    cdef Py_ssize_t last = run_scan(scan, parent[0], criterion, best)
    if last >= 0:
        best.last_left_bin, best.missing_goes_left = last, False
    cdef Sums missing = minus(parent.sums, sums_at(histogram, column.n_bins - 1))
    if missing.count:
        last = run_scan(Scan(histogram, column.n_bins - 1, missing, direction, True), parent[0], criterion, best)
        if last >= 0:
            best.last_left_bin, best.missing_goes_left = last, True


cdef void improve_split(Split* best, const Parent* parent, const Criterion* criterion, Py_ssize_t feature,
                        const Column* column, Histogram histogram) noexcept nogil:
    """Replace the best split by this feature's, if that has a higher score."""
    cdef double score = best.score
    cdef int direction = 0 if criterion.directions == NULL else criterion.directions[feature]
    if column.is_categorical:
        improve_by_categories(best, parent, criterion, column, histogram)
    else:
        improve_by_threshold(best, parent, criterion, direction, column, histogram)
    if best.score > score:
        best.feature = feature
        if column.n_codes == column.n_bins:  # no training value is missing, so one that is follows the majority
            best.missing_goes_left = 2 * best.left.count > parent.sums.count
