# build: simd
"""The chi-squared distance between histograms: the sum of (x - y)^2 / (x + y), in which 0 / 0 counts as 0."""

from libc.string cimport memcpy, memset

from ..common.scratch cimport Scratch
from ..common.simd cimport DOUBLE_LANES, vd, vdivide, vif_less, vload, vsplat, vstore


def chi2_distances(const double[:, ::1] queries not None, const double[:, ::1] rows not None,
                   double[:, :] out not None):
    """Write the distance from each query to each row into `out`, whose rows are contiguous. No value is negative."""
    cdef Py_ssize_t n_features = rows.shape[1], panel_bytes = n_features * DOUBLE_LANES * sizeof(double)
    if (queries.shape[1] != n_features or out.shape[0] != queries.shape[0] or out.shape[1] != rows.shape[0]
            or out.shape[1] > 1 and out.strides[1] != sizeof(double)):
        raise ValueError("The output does not fit the rows.")
    cdef Scratch scratch = Scratch()
    cdef double* panel = <double*>memset(scratch.take(panel_bytes), 0, panel_bytes)  # a row in each lane
    cdef double distances[DOUBLE_LANES]
    cdef Py_ssize_t first = 0, count, lane, feature, query
    cdef vd total, value, column, gap, zero = vsplat(0.0)
    with nogil:
        while first < rows.shape[0]:
            count = min(rows.shape[0] - first, DOUBLE_LANES)
            for lane in range(count):
                for feature in range(n_features):
                    panel[feature * DOUBLE_LANES + lane] = rows[first + lane, feature]
            for query in range(queries.shape[0]):
                total = zero
                for feature in range(n_features):
                    value = vsplat(queries[query, feature])
                    column = vload(panel + feature * DOUBLE_LANES)
                    gap = value - column
                    total = total + vif_less(zero, value + column, gap * vdivide(gap, value + column), zero)
                vstore(distances, total)
                memcpy(&out[query, first], distances, count * sizeof(double))
            first += count
