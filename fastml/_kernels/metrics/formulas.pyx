# build: simd
"""Exact scans under the dense metrics that read numbers. Each row of a run has a lane, so no sum crosses lanes."""

from libc.math cimport NAN, cos, isnan
from libc.stdint cimport uint64_t
from libc.string cimport memset

from ..common.dense cimport Dense, read_row, view_dense
from ..common.scratch cimport Scratch
from ..common.simd cimport (
    DOUBLE_LANES, count_bits, lowest_bit, vabs, vat_most, vd, vdivide, vif_less, vlane, vload, vmuladd, vsplat,
    vsqrt, vstore,
)
from ..distances.collect cimport Collector
from .dense_metric cimport BRAYCURTIS, CANBERRA, HAVERSINE, MAHALANOBIS, NAN_EUCLIDEAN, DenseFormula, DenseMetric
from .haversine cimport haversine_of_gaps
from .runs cimport NO_ROW, RUN, RUN_VECTORS, STRIP_ROWS, deliver_run, just_above, lanes_below
from .trigonometry cimport ALL_LANES, MAX_REDUCED_ANGLE

cdef enum:
    STRIP_VALUES = 3072  # the rows that all queries visit in turn stay in the L1 cache, if one run fits


cdef struct Rows:
    # Either one query, or a run that is transposed: values[feature * RUN + lane], and likewise the others.
    double* values  # for NAN_EUCLIDEAN, 0 where missing; then each feature again, as -1 if present and otherwise 0
    uint64_t* present  # for NAN_EUCLIDEAN, a bit for each feature that is not missing
    double* factors  # the cosine of the latitude, or for NAN_EUCLIDEAN the share of the features that are present


cdef inline Py_ssize_t count_values(const DenseFormula* formula) noexcept nogil:
    return formula.n_features * (2 if formula.kind == NAN_EUCLIDEAN else 1)


cdef inline Py_ssize_t count_words(const DenseFormula* formula) noexcept nogil:
    return (formula.n_features + 63) // 64 if formula.kind == NAN_EUCLIDEAN else 0


cdef Rows allocate_rows(Scratch scratch, const DenseFormula* formula, Py_ssize_t count) except *:
    """Allocate rows of zeros, since denormals in a run's unused lanes would be slow."""
    cdef Py_ssize_t n_values = count_values(formula)
    cdef Py_ssize_t n_bytes = count * (n_values + 1 + count_words(formula)) * sizeof(double)
    cdef double* values = <double*>memset(scratch.take(n_bytes), 0, n_bytes)
    return Rows(values, <uint64_t*>(values + count * (n_values + 1)), values + count * n_values)


cdef inline Rows rows_from(const DenseFormula* formula, Rows rows, Py_ssize_t first) noexcept nogil:
    return Rows(rows.values + first * count_values(formula), rows.present + first * count_words(formula),
                rows.factors + first)


cdef inline void load_row(const DenseFormula* formula, const Dense* X, Py_ssize_t row, Rows out, Py_ssize_t lane,
                          Py_ssize_t step) noexcept nogil:
    """Read a row into one lane of `out`, whose features are `step` apart."""
    cdef double* values = out.values + lane
    cdef Py_ssize_t word, feature, n_present = 0
    cdef uint64_t present
    cdef bint is_present
    cdef double missing = formula.missing_value if X.is_double else <float>formula.missing_value  # as X would hold it
    read_row(X, row, values, step)
    if formula.kind == HAVERSINE:
        out.factors[lane] = cos(values[0])
    elif formula.kind == NAN_EUCLIDEAN:
        for word in range(count_words(formula)):
            present = 0
            for feature in range(64 * word, min(64 * word + 64, formula.n_features)):
                is_present = values[feature * step] != missing and not isnan(values[feature * step])
                values[feature * step] = values[feature * step] if is_present else 0
                values[(formula.n_features + feature) * step] = -1 if is_present else 0
                present |= <uint64_t>is_present << (feature & 63)
            out.present[word * step + lane] = present
            n_present += count_bits(present)
        out.factors[lane] = <double>n_present / formula.n_features


cdef inline void fill(vd* totals, double value) noexcept nogil:
    cdef Py_ssize_t v
    for v in range(RUN_VECTORS):
        totals[v] = vsplat(value)


cdef inline void braycurtis(const double* query, const double* run, Py_ssize_t n_features, vd* out) noexcept nogil:
    cdef vd sums[RUN_VECTORS]
    cdef vd value, column
    cdef Py_ssize_t feature, v
    fill(out, 0)
    fill(sums, 0)
    for feature in range(n_features):
        value = vsplat(query[feature])
        for v in range(RUN_VECTORS):
            column = vload(run + feature * RUN + v * DOUBLE_LANES)
            out[v] = out[v] + vabs(value - column)
            sums[v] = sums[v] + vabs(value + column)
    for v in range(RUN_VECTORS):
        out[v] = vif_less(vsplat(0.0), out[v], vdivide(out[v], sums[v]), out[v])


cdef inline void canberra(const double* query, const double* run, Py_ssize_t n_features, vd* out) noexcept nogil:
    cdef vd value, column, gap
    cdef Py_ssize_t feature, v
    fill(out, 0)
    for feature in range(n_features):
        value = vsplat(query[feature])
        for v in range(RUN_VECTORS):
            column = vload(run + feature * RUN + v * DOUBLE_LANES)
            gap = vabs(value - column)
            out[v] = out[v] + vif_less(vsplat(0.0), gap, vdivide(gap, vabs(value) + vabs(column)), gap)


cdef inline void haversine(Rows query, Rows run, vd* out) noexcept nogil:
    cdef double distances[DOUBLE_LANES]
    cdef vd north, east, cosines
    cdef Py_ssize_t v, lane
    for v in range(RUN_VECTORS):
        north = vsplat(query.values[0]) - vload(run.values + v * DOUBLE_LANES)
        east = vsplat(query.values[1]) - vload(run.values + RUN + v * DOUBLE_LANES)
        cosines = vsplat(query.factors[0]) * vload(run.factors + v * DOUBLE_LANES)
        if vat_most(vabs(north) + vabs(east), vsplat(<double>MAX_REDUCED_ANGLE)) == ALL_LANES:
            out[v] = haversine_of_gaps(north, east, cosines)
        else:
            for lane in range(DOUBLE_LANES):
                distances[lane] = haversine_of_gaps[double](vlane(north, lane), vlane(east, lane), vlane(cosines, lane))
            out[v] = vload(distances)


cdef inline void mahalanobis(const DenseFormula* formula, const double* query, const double* run, double* gaps,
                             vd* out) noexcept nogil:
    cdef vd lines[RUN_VECTORS]
    cdef vd entry
    cdef Py_ssize_t i, j, v, at
    for j in range(formula.n_features):
        for v in range(RUN_VECTORS):
            at = j * RUN + v * DOUBLE_LANES
            vstore(gaps + at, vsplat(query[j]) - vload(run + at))
    fill(out, 0)
    for i in range(formula.n_features):
        fill(lines, 0)
        for j in range(formula.n_features):
            entry = vsplat(formula.inverse_covariance[i * formula.n_features + j])
            for v in range(RUN_VECTORS):
                lines[v] = lines[v] + entry * vload(gaps + j * RUN + v * DOUBLE_LANES)
        for v in range(RUN_VECTORS):
            out[v] = out[v] + lines[v] * vload(gaps + i * RUN + v * DOUBLE_LANES)
    for v in range(RUN_VECTORS):
        out[v] = vsqrt(out[v])


cdef inline bint nan_euclidean(const DenseFormula* formula, Rows query, Rows run, double bound, vd* out) noexcept nogil:
    """Measure a run, or return False as soon as all of it is known to be beyond the bound."""
    cdef double n_shared[RUN]
    cdef vd value, gap
    cdef Py_ssize_t feature, v, lane, word, count
    cdef uint64_t features
    cdef const double* column
    fill(out, 0)
    for word in range(count_words(formula)):
        features = query.present[word]
        while features:
            feature = 64 * word + lowest_bit(features)
            features &= features - 1
            value = vsplat(query.values[feature])
            for v in range(RUN_VECTORS):
                column = run.values + feature * RUN + v * DOUBLE_LANES
                # The product with 0 or -1 is exact, so fusing changes no bit.
                gap = vmuladd(value, vload(column + formula.n_features * RUN), vload(column))
                out[v] = out[v] + gap * gap
    # A pair shares no more features than the query has. The margin covers the rounding of both sides.
    if not lanes_below(out, just_above((bound if formula.is_squared else bound * bound) * query.factors[0]
                                       * (1 + 1e-14)), RUN):
        return False
    for lane in range(RUN):
        count = count_bits(query.present[0] & run.present[lane])
        for word in range(1, count_words(formula)):
            count += count_bits(query.present[word] & run.present[word * RUN + lane])
        n_shared[lane] = count
    for v in range(RUN_VECTORS):
        out[v] = out[v] * vdivide(vsplat(<double>formula.n_features), vload(n_shared + v * DOUBLE_LANES))
        if not formula.is_squared:
            out[v] = vsqrt(out[v])
    return True


cdef Py_ssize_t scan_strip(const DenseFormula* formula, Collector collector, Py_ssize_t query, Rows point, Rows strip,
                           Py_ssize_t first_row, Py_ssize_t count, double* gaps) noexcept nogil:
    """Offer one query its distances to a strip of runs. Return the first row at a distance of NaN, or NO_ROW."""
    cdef double distances[STRIP_ROWS]
    cdef vd out[RUN_VECTORS]
    cdef Py_ssize_t position, at, width, found, nan_row = NO_ROW
    cdef Rows run
    for position in range((count + RUN - 1) // RUN):
        at = position * RUN
        run, width = rows_from(formula, strip, at), min(count - at, RUN)
        if formula.kind == BRAYCURTIS:
            braycurtis(point.values, run.values, formula.n_features, out)
        elif formula.kind == CANBERRA:
            canberra(point.values, run.values, formula.n_features, out)
        elif formula.kind == HAVERSINE:
            haversine(point, run, out)
        elif formula.kind == MAHALANOBIS:
            mahalanobis(formula, point.values, run.values, gaps, out)
        elif not nan_euclidean(formula, point, run, NAN if collector.wants_all else collector.bounds[query], out):
            continue
        found = deliver_run(collector, query, first_row + at, out, 0, width, distances + at)
        if nan_row == NO_ROW:
            nan_row = found
    if collector.wants_all:
        collector.offer_run(query, first_row, distances, count)
    return nan_row


def scan(DenseMetric metric not None, queries, rows, Py_ssize_t start, Py_ssize_t stop, Collector collector not None):
    """Offer the collector every distance from `queries` to `rows[start:stop]` that it may accept.

    A distance of NaN goes only to a collector that wants all. Return a row that was left out for that reason, or None.
    """
    cdef Dense Q = view_dense(queries), X = view_dense(rows)
    cdef const DenseFormula* formula = &metric.formula
    if formula.kind not in (BRAYCURTIS, CANBERRA, HAVERSINE, MAHALANOBIS, NAN_EUCLIDEAN):
        raise ValueError("This scan cannot serve the metric.")
    if not Q.n_features == X.n_features == formula.n_features:
        raise ValueError("The rows do not fit the metric.")
    collector.check_range(Q.n_rows, start, stop, X.n_rows)

    cdef Py_ssize_t strip_rows = max(min(STRIP_VALUES // count_values(formula), STRIP_ROWS) // RUN, 1) * RUN
    cdef Scratch scratch = Scratch()
    cdef Rows points = allocate_rows(scratch, formula, Q.n_rows), strip = allocate_rows(scratch, formula, strip_rows)
    cdef double* gaps = <double*>scratch.take(RUN * formula.n_features * sizeof(double))
    cdef Py_ssize_t query, i, count, found, nan_row = NO_ROW
    with nogil:
        for query in range(Q.n_rows):
            load_row(formula, &Q, query, rows_from(formula, points, query), 0, 1)
        while start < stop:
            count = min(stop - start, strip_rows)
            for i in range(count):
                load_row(formula, &X, start + i, rows_from(formula, strip, i - i % RUN), i % RUN, RUN)
            for query in range(Q.n_rows):
                found = scan_strip(formula, collector, query, rows_from(formula, points, query), strip, start, count,
                                   gaps)
                if nan_row == NO_ROW:
                    nan_row = found
            start += count
    return None if nan_row == NO_ROW else nan_row
