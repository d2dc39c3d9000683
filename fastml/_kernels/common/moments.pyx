# build: simd
"""Each column's weight, mean, spread and range, in one pass over memory. NaN is left out.

The mean is kept as an offset from one of the column's own values. So a constant column has exactly its value for
a mean and exactly no spread, and a column far from zero loses no digits.
"""

import numpy as np

from libc.math cimport INFINITY, NAN, frexp, isfinite, isnan, ldexp, sqrt
from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.string cimport memset

from .dense cimport Dense, view_dense
from .scratch cimport Scratch
from .simd cimport (
    DOUBLE_LANES, prefetch, real, vd, vfill, vlane, vload, vload_doubles, vmax, vmin, vmuladd, vnumber_or, vsplat,
    vstore, vunequal,
)
from .sparse cimport Sparse, index, view_sparse

cdef enum:
    SPARSE_AHEAD = 24  # stored values
    BATCH = 512  # likewise
    MAX_CANCELLATION = 16  # by which centring may shrink a sparse column's squares before they are summed again
    STRIP = 128  # vectors, read from memory once and then from the L1 cache


cdef struct Moments:  # as one row of the arrays that Python holds
    double weight
    double origin
    double offset  # mean - origin
    double squares  # the weighted sum of ((x - mean) * unit)^2
    double unit  # a power of two that keeps squares in range
    double least
    double greatest


cdef struct SparseColumn:  # a cache line
    Moments stored  # of the stored values that are not NaN
    double row_weight  # of the rows that store any value


cdef struct Entry:
    size_t column
    double value
    double weight


cdef struct Cursor:  # the next stored value to read
    Py_ssize_t row
    Py_ssize_t at


cdef struct Strip:
    double values[STRIP * DOUBLE_LANES]
    double weights[STRIP * DOUBLE_LANES]
    Py_ssize_t count


cdef inline double unit_for(double extent) noexcept nogil:
    cdef int exponent
    if 1e-100 < extent < 1e100 or extent == 0 or not isfinite(extent):
        return 1
    frexp(extent, &exponent)
    return ldexp(1, min(-exponent, 1000))


cdef inline double squares_in(const Moments* moments, double unit) noexcept nogil:
    if moments.squares == 0 or moments.unit == unit:
        return moments.squares
    return moments.squares * (unit / moments.unit) * (unit / moments.unit)


cdef inline void merge_moments(Moments* total, Moments part) noexcept nogil:
    """Add `part` to `total`, by Chan, Golub and LeVeque's update."""
    if part.weight == 0:
        return
    if total.weight == 0:
        total[0] = part
        return
    cdef double delta = (part.origin - total.origin) + (part.offset - total.offset)
    cdef double share = part.weight / (total.weight + part.weight)
    total.least, total.greatest = min(total.least, part.least), max(total.greatest, part.greatest)
    cdef double unit = unit_for(total.greatest - total.least)
    total.squares = squares_in(total, unit) + squares_in(&part, unit) + (delta * unit) ** 2 * total.weight * share
    total.offset += delta * share
    total.weight, total.unit = total.weight + part.weight, unit


cdef void merge_strip(const Strip* strip, Moments* columns, Py_ssize_t lane_step, Py_ssize_t n_lanes) noexcept nogil:
    """Summarise each lane of a strip, and add lane i to `columns[i * lane_step]`."""
    cdef double origins[DOUBLE_LANES]
    cdef double offsets[DOUBLE_LANES]
    cdef double units[DOUBLE_LANES]
    cdef Py_ssize_t i, lane
    for lane in range(DOUBLE_LANES):
        origins[lane] = 0
        for i in range(strip.count if lane < n_lanes else 0):
            if not isnan(strip.values[i * DOUBLE_LANES + lane]):
                origins[lane] = strip.values[i * DOUBLE_LANES + lane]
                break

    cdef vd value, weight, origin = vload(origins), least = origin, greatest = origin
    cdef vd total_weight = vsplat(0.0), total = total_weight, squares = total_weight
    for i in range(strip.count):
        value = vload(strip.values + i * DOUBLE_LANES)
        weight = vload(strip.weights + i * DOUBLE_LANES) * (vfill(value, 1) - vunequal(value, value))
        value = vnumber_or(value, origin)
        least = vmin(least, value)
        greatest = vmax(greatest, value)
        total_weight = total_weight + weight
        total = vmuladd(weight, value - origin, total)
    for lane in range(DOUBLE_LANES):
        offsets[lane] = vlane(total, lane) / vlane(total_weight, lane)
        units[lane] = unit_for(vlane(greatest, lane) - vlane(least, lane))

    cdef vd offset = vload(offsets), unit = vload(units)
    for i in range(strip.count):
        value = vnumber_or((vload(strip.values + i * DOUBLE_LANES) - origin - offset) * unit, vfill(unit, 0))
        squares = vmuladd(vload(strip.weights + i * DOUBLE_LANES) * value, value, squares)
    for lane in range(n_lanes):
        merge_moments(columns + lane * lane_step,
                      Moments(vlane(total_weight, lane), origins[lane], offsets[lane], vlane(squares, lane),
                              units[lane], vlane(least, lane), vlane(greatest, lane)))


cdef inline void gather(const real* first, Py_ssize_t step, Py_ssize_t lane_step, Py_ssize_t n_lanes,
                        Py_ssize_t count, double* out) noexcept nogil:
    """Copy `count` vectors that lie `step` bytes apart to `out`, with NaN in the unused lanes."""
    cdef Py_ssize_t i, lane
    cdef const char* values
    for i in range(count):
        values = <const char*>first + i * step
        prefetch(values + STRIP * step)
        if n_lanes == DOUBLE_LANES and lane_step == sizeof(real):
            vstore(out + i * DOUBLE_LANES, vload_doubles(<const real*>values))
        else:
            for lane in range(DOUBLE_LANES):
                out[i * DOUBLE_LANES + lane] = (<const real*>(values + lane * lane_step))[0] if lane < n_lanes else NAN


cdef inline void mask_zero_weights(Strip* strip) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(strip.count * DOUBLE_LANES):
        strip.values[i] = strip.values[i] if strip.weights[i] != 0 else NAN


cdef void add_rows(const Dense* X, const real* data, const double* weights, Strip* strip,
                   Moments* columns) noexcept nogil:
    """Add all rows. Each lane takes a column if rows are contiguous and wide enough, and otherwise a row."""
    cdef bint lane_per_column = X.feature_stride == sizeof(real) and X.n_features >= DOUBLE_LANES
    cdef Py_ssize_t strip_rows = STRIP if lane_per_column else STRIP * DOUBLE_LANES
    cdef Py_ssize_t row = 0, n_rows, feature, i, n_lanes, whole
    cdef const char* first
    while row < X.n_rows:
        n_rows, feature = min(X.n_rows - row, strip_rows), 0
        strip.count = n_rows if lane_per_column else (n_rows + DOUBLE_LANES - 1) // DOUBLE_LANES
        for i in range(strip.count * DOUBLE_LANES if weights != NULL or row == 0 else 0):
            strip.weights[i] = (
                1 if weights == NULL else weights[row + min(i // DOUBLE_LANES if lane_per_column else i, n_rows - 1)])
        while feature < X.n_features:
            first = <const char*>data + row * X.row_stride + feature * X.feature_stride
            if lane_per_column:
                n_lanes = min(X.n_features - feature, DOUBLE_LANES)
                gather(<const real*>first, X.row_stride, sizeof(real), n_lanes, n_rows, strip.values)
            else:
                n_lanes, whole = DOUBLE_LANES, n_rows // DOUBLE_LANES
                gather(<const real*>first, DOUBLE_LANES * X.row_stride, X.row_stride, n_lanes, whole, strip.values)
                gather(<const real*>(first + whole * DOUBLE_LANES * X.row_stride), 0, X.row_stride,
                       n_rows % DOUBLE_LANES, strip.count - whole, strip.values + whole * DOUBLE_LANES)
            if weights != NULL:
                mask_zero_weights(strip)
            merge_strip(strip, columns + feature, lane_per_column, n_lanes)
            feature += n_lanes if lane_per_column else 1
        row += n_rows


cdef Moments* as_moments(double[:, ::1] summary, Py_ssize_t n_features) except NULL:
    if summary.shape[0] != n_features or summary.shape[1] * sizeof(double) != sizeof(Moments) or n_features == 0:
        raise ValueError("The summary does not fit the columns.")
    return <Moments*>&summary[0, 0]


cdef const double* as_weights(const double[::1] weights, Py_ssize_t n_rows) except? NULL:
    if weights is not None and weights.shape[0] != n_rows:
        raise ValueError("The weights do not fit the rows.")
    if weights is None:
        return NULL
    return &weights[0]


def add_dense(rows, const double[::1] weights, double[:, ::1] summary):
    """Add rows to a summary, which starts as zeros."""
    cdef Dense X = view_dense(rows)
    cdef Moments* columns = as_moments(summary, X.n_features)
    cdef const double* row_weights = as_weights(weights, X.n_rows)
    cdef Scratch scratch = Scratch()
    cdef Strip* strip = <Strip*>scratch.take(sizeof(Strip))
    with nogil:
        if X.is_double:
            add_rows(&X, <const double*>X.data, row_weights, strip, columns)
        else:
            add_rows(&X, <const float*>X.data, row_weights, strip, columns)


cdef void add_indexed_rows(const Dense* X, const real* data, const Py_ssize_t* rows, Py_ssize_t n_rows,
                           const double* weights, Strip* strip, Moments* columns) noexcept nogil:
    """Add the listed rows, with a column in each lane."""
    cdef Py_ssize_t done = 0, feature, n_lanes, i, lane
    cdef const char* values
    while done < n_rows:
        strip.count, feature = min(n_rows - done, STRIP), 0
        for i in range(strip.count):
            vstore(strip.weights + i * DOUBLE_LANES, vsplat(1.0 if weights == NULL else weights[rows[done + i]]))
        while feature < X.n_features:
            n_lanes = min(X.n_features - feature, DOUBLE_LANES)
            for i in range(strip.count):
                values = <const char*>data + rows[done + i] * X.row_stride + feature * X.feature_stride
                prefetch(values + 128)
                if n_lanes == DOUBLE_LANES and X.feature_stride == sizeof(real):
                    vstore(strip.values + i * DOUBLE_LANES, vload_doubles(<const real*>values))
                else:
                    for lane in range(DOUBLE_LANES):
                        strip.values[i * DOUBLE_LANES + lane] = (
                            (<const real*>(values + lane * X.feature_stride))[0] if lane < n_lanes else 0)
            if weights != NULL:
                mask_zero_weights(strip)
            merge_strip(strip, columns + feature, 1, n_lanes)
            feature += n_lanes
        done += strip.count


def add_by_class(rows, const int64_t[::1] codes not None, const double[::1] weights, double[:, :, ::1] summaries):
    """Add each row to its class's summary. The rows should fit in the cache, since they are read out of order."""
    cdef Dense X = view_dense(rows)
    cdef Py_ssize_t k = summaries.shape[0], row, c, start = 0
    cdef Moments* columns = as_moments(summaries[0], X.n_features)
    cdef const double* row_weights = as_weights(weights, X.n_rows)
    if codes.shape[0] != X.n_rows:
        raise ValueError("The classes do not fit the rows.")
    cdef Scratch scratch = Scratch()
    cdef Strip* strip = <Strip*>scratch.take(sizeof(Strip))
    cdef Py_ssize_t* order = <Py_ssize_t*>scratch.take(X.n_rows * sizeof(Py_ssize_t))
    cdef Py_ssize_t* ends = <Py_ssize_t*>scratch.take((k + 1) * sizeof(Py_ssize_t))
    with nogil:
        memset(ends, 0, (k + 1) * sizeof(Py_ssize_t))
        for row in range(X.n_rows):
            ends[min(max(codes[row], 0), k - 1) + 1] += 1
        for c in range(k):
            ends[c + 1] += ends[c]
        for row in range(X.n_rows):
            c = min(max(codes[row], 0), k - 1)
            order[ends[c]] = row
            ends[c] += 1
        for c in range(k):
            if X.is_double:
                add_indexed_rows(&X, <const double*>X.data, order + start, ends[c] - start, row_weights, strip,
                                 columns + c * X.n_features)
            else:
                add_indexed_rows(&X, <const float*>X.data, order + start, ends[c] - start, row_weights, strip,
                                 columns + c * X.n_features)
            start = ends[c]


cdef inline double number_or(double value, double fallback) noexcept nogil:
    """A vector's select takes no branch, which the first value of each column would mispredict."""
    return vlane(vnumber_or(vsplat(value), vsplat(fallback)), 0)


cdef inline Py_ssize_t take_entries(const Sparse* X, const index* features, const real* values, const double* weights,
                                    Py_ssize_t first, size_t width, Cursor* cursor, Entry* entries) noexcept nogil:
    """Copy the next entries that have weight and lie in `width` columns from `first`, and return how many."""
    cdef const index* offsets = <const index*>X.offsets
    cdef Py_ssize_t row = cursor.row, at = cursor.at, count = 0, end, stop, i
    cdef double weight
    while row < X.n_rows and count < BATCH:
        weight, end = 1 if weights == NULL else weights[row], min(offsets[row + 1], X.n_values)
        stop = min(end, at + BATCH)
        for i in range(at, stop if weight != 0 else 0):
            entries[count] = Entry(<size_t>features[i] - first, values[i], weight)
            count += <size_t>features[i] - first < width
        row, at = row + (stop == end), max(stop, 0)
    cursor[0] = Cursor(row, at)
    return count


cdef inline void sum_values(const Entry* entries, Py_ssize_t count, SparseColumn* columns) noexcept nogil:
    """Add entries to sums about each column's `origin`, which starts as NaN. `centre_sums` turns them into moments."""
    cdef Py_ssize_t i
    cdef SparseColumn* column
    cdef double value, origin, weight
    for i in range(count):
        prefetch(columns + entries[min(i + SPARSE_AHEAD, count - 1)].column)  # they exceed the L2 cache
        column, value, weight = columns + entries[i].column, entries[i].value, entries[i].weight
        column.row_weight += weight
        if isnan(value):
            continue
        origin = column.stored.origin = number_or(column.stored.origin, value)
        column.stored.weight += weight
        column.stored.offset += weight * (value - origin)
        column.stored.squares += weight * (value - origin) * (value - origin)
        column.stored.least = min(value, column.stored.least)
        column.stored.greatest = max(value, column.stored.greatest)


cdef inline bint centre_sums(Moments* stored) noexcept nogil:
    """Return False, with squares of 0, if those have lost digits or left the range, and need another pass."""
    if stored.weight == 0:
        return True
    cdef double total = stored.offset, about_origin = stored.squares
    stored.offset, stored.unit = total / stored.weight, unit_for(stored.greatest - stored.least)
    stored.squares -= total * stored.offset
    if stored.unit == 1 and about_origin <= MAX_CANCELLATION * stored.squares < INFINITY:
        return True
    stored.squares = 0
    return False


cdef inline void sum_squares(const Entry* entries, Py_ssize_t count, const uint8_t* is_done,
                             SparseColumn* columns) noexcept nogil:
    cdef Py_ssize_t i
    cdef Moments* stored
    cdef double deviation
    for i in range(count):
        if not (is_done[entries[i].column] or isnan(entries[i].value)):
            stored = &columns[entries[i].column].stored
            deviation = (entries[i].value - stored.origin - stored.offset) * stored.unit
            stored.squares += entries[i].weight * deviation * deviation


cdef inline void merge_column(Moments* total, const SparseColumn* column, double total_weight) noexcept nogil:
    """Add a column's stored values and its zeros. Summed in one order, a full column's two weights are equal."""
    merge_moments(total, column.stored)
    merge_moments(total, Moments(max(total_weight - column.row_weight, 0), 0, 0, 0, 1, 0, 0))


cdef void add_sparse_rows(const Sparse* X, const index* features, const real* values, const double* weights,
                          Py_ssize_t first, Py_ssize_t width, SparseColumn* columns, Moments* totals) noexcept nogil:
    cdef uint8_t* is_done = <uint8_t*>(columns + width)
    cdef Entry entries[2 * BATCH]
    cdef Cursor cursor = Cursor(0, 0)
    cdef Py_ssize_t i
    cdef double total_weight = 0
    cdef bint are_done = True
    for i in range(width):
        columns[i] = SparseColumn(Moments(0, NAN, 0, 0, 1, INFINITY, -INFINITY), 0)
    for i in range(X.n_rows):
        total_weight += 1 if weights == NULL else weights[i]
    while cursor.row < X.n_rows:
        sum_values(entries, take_entries(X, features, values, weights, first, width, &cursor, entries), columns)
    for i in range(width):
        is_done[i] = centre_sums(&columns[i].stored)
        are_done &= is_done[i]
        if is_done[i]:
            merge_column(totals + i, columns + i, total_weight)
    if are_done:
        return
    cursor = Cursor(0, 0)
    while cursor.row < X.n_rows:
        i = take_entries(X, features, values, weights, first, width, &cursor, entries)
        sum_squares(entries, i, is_done, columns)
    for i in range(width):
        if not is_done[i]:
            merge_column(totals + i, columns + i, total_weight)


def add_sparse(rows, const double[::1] weights, double[:, ::1] summary not None, Py_ssize_t first=0):
    """Add the rows of a CSR matrix without duplicates, to a summary of its columns from `first` on.

    The indices need not be sorted.
    """
    cdef Sparse X = view_sparse(rows)
    cdef Py_ssize_t width = summary.shape[0]
    cdef Moments* totals = as_moments(summary, min(width, X.n_features - first))
    cdef const double* by_row = as_weights(weights, X.n_rows)
    cdef Scratch scratch = Scratch()
    cdef SparseColumn* sums = <SparseColumn*>scratch.take_for_rows(width * (sizeof(SparseColumn) + 1))
    with nogil:
        if X.has_long_indices and X.is_double:
            add_sparse_rows(&X, <const int64_t*>X.features, <const double*>X.values, by_row, first, width, sums, totals)
        elif X.has_long_indices:
            add_sparse_rows(&X, <const int64_t*>X.features, <const float*>X.values, by_row, first, width, sums, totals)
        elif X.is_double:
            add_sparse_rows(&X, <const int32_t*>X.features, <const double*>X.values, by_row, first, width, sums, totals)
        else:
            add_sparse_rows(&X, <const int32_t*>X.features, <const float*>X.values, by_row, first, width, sums, totals)


def merge(double[:, ::1] summary, double[:, ::1] part):
    cdef Moments* totals = as_moments(summary, part.shape[0])
    cdef Moments* parts = as_moments(part, summary.shape[0])
    cdef Py_ssize_t feature
    with nogil:
        for feature in range(summary.shape[0]):
            merge_moments(totals + feature, parts[feature])


def describe(const double[:, :] summary not None):
    """Return each column's mean, variance, standard deviation, least and greatest. They are NaN without weight."""
    if summary.shape[1] * sizeof(double) != sizeof(Moments):
        raise ValueError("The summary is damaged.")
    cdef double[::1] means, variances, deviations, least, greatest
    cdef double spread, unit
    cdef Py_ssize_t i
    means, variances, deviations, least, greatest = results = [np.empty(summary.shape[0]) for _ in range(5)]
    with nogil:
        for i in range(summary.shape[0]):
            spread, unit = summary[i, 3] / summary[i, 0], summary[i, 4]
            means[i], least[i], greatest[i] = summary[i, 1] + summary[i, 2], summary[i, 5], summary[i, 6]
            variances[i], deviations[i] = spread, sqrt(spread)
            if unit != 1:  # the deviation is in range even where the variance is not
                variances[i], deviations[i] = spread / unit / unit, deviations[i] / unit
            if not summary[i, 0] > 0:
                means[i] = variances[i] = deviations[i] = least[i] = greatest[i] = NAN
    return results
