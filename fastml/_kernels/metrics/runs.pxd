"""What the scans share. A run is a few vectors' worth of consecutive rows, measured against one query at once."""

from libc.math cimport NAN, isnan

from ..common.simd cimport DOUBLE_LANES, lowest_bit, vat_most, vd, vsplat, vstore
from ..distances.collect cimport Collector, offer

cdef enum:
    RUN_VECTORS = 4  # enough independent sums to hide the latency of an addition
    RUN = RUN_VECTORS * DOUBLE_LANES
    STRIP_ROWS = 256  # a collector that wants every distance gets this many at a time
    NO_ROW = -1


cdef inline unsigned long long lanes_below(const vd* values, double limit, Py_ssize_t count) noexcept nogil:
    """Return a bit for each of a run's first `count` lanes that is below the limit, or where either is NaN."""
    cdef unsigned long long beyond = 0
    cdef Py_ssize_t v
    for v in range(RUN_VECTORS):
        beyond |= <unsigned long long>vat_most(vsplat(limit), values[v]) << v * DOUBLE_LANES
    return ~beyond & ((1ULL << count) - 1)


cdef inline double just_above(double bound) noexcept nogil:
    """Return a limit for `lanes_below` that admits the bound itself."""
    return bound * (1 + 1e-15) + 1e-300 if bound < 1e300 else NAN


cdef inline Py_ssize_t deliver_run(Collector collector, Py_ssize_t query, Py_ssize_t first_row, const vd* distances,
                                   Py_ssize_t first_lane, Py_ssize_t count, double* out) noexcept nogil:
    """Store a run's distances in `out`, and offer those within the bound unless the collector wants them all.

    Only the lanes from `first_lane` up to `count` are offered. Return a row that could not be, because its distance is
    NaN, or NO_ROW.
    """
    cdef Py_ssize_t v, lane, nan_row = NO_ROW
    cdef double bound = collector.bounds[query]
    cdef unsigned long long hits
    for v in range(RUN_VECTORS):
        vstore(out + v * DOUBLE_LANES, distances[v])
    if collector.wants_all:
        return NO_ROW
    hits = lanes_below(distances, bound if collector.tie_rows[query] <= first_row else just_above(bound), count)
    hits = hits >> first_lane << first_lane
    while hits:
        lane = lowest_bit(hits)
        hits &= hits - 1
        if not offer(collector, query, first_row + lane, out[lane]) and isnan(out[lane]) and nan_row == NO_ROW:
            nan_row = first_row + lane
    return nan_row
