# build: simd
"""Per-cluster sums, the centres that follow from them, and each row's distance to its own. All in float64."""

cimport cython
from libc.stdint cimport int32_t, int64_t

from ..common.dense cimport Dense, prefetch_row, read_row, view_dense
from ..distances.norms cimport normalize, sum_of_squares
from ..common.scratch cimport Scratch
from ..common.simd cimport DOUBLE_LANES, prefetch, vd, vdivide, vif_less, vload, vsplat, vstore
from ..common.sparse cimport Sparse, SparseRow, longest_row, read_sparse_row, take_sparse_row, view_sparse


@cython.final
cdef class Rows:
    """Reads dense or sparse rows as float64, at unit length if they are `spherical`."""

    cdef object source
    cdef Scratch scratch
    cdef Dense dense
    cdef Sparse sparse
    cdef SparseRow row
    cdef bint is_dense, spherical
    cdef Py_ssize_t n_rows, n_features

    def __init__(self, rows, bint spherical):
        self.source, self.scratch, self.spherical = rows, Scratch(), spherical
        self.is_dense = not hasattr(rows, "indptr")
        self.n_rows, self.n_features = rows.shape
        if self.is_dense:
            self.dense = view_dense(rows)
        else:
            self.sparse = view_sparse(rows)
        self.row = take_sparse_row(self.scratch, self.n_features if self.is_dense else longest_row(&self.sparse))
        self.row.count = self.n_features

    cdef inline bint read(self, Py_ssize_t position) noexcept nogil:
        """Returns False for a spherical row that has no direction."""
        if self.is_dense:
            read_row(&self.dense, position, self.row.values, 1)
        else:
            read_sparse_row(&self.sparse, position, &self.row)
        return not self.spherical or normalize(self.row.values, self.row.count)

    cdef int expect(self, const int32_t[::1] labels, const double[:, :] by_cluster) except -1:
        cdef Py_ssize_t i
        cdef unsigned n_bad = 0, k = by_cluster.shape[0]
        with nogil:
            for i in range(labels.shape[0]):
                n_bad |= <unsigned>labels[i] >= k
        if n_bad or labels.shape[0] != self.n_rows or by_cluster.shape[1] != self.n_features or (
                self.is_dense and self.n_features > 1 and by_cluster.strides[1] != sizeof(double)):
            raise ValueError("The labels and clusters do not fit the rows.")
        return 0


cdef inline void add_row(Rows rows, double weight, const double* anchor, double* total,
                         Py_ssize_t step) noexcept nogil:
    cdef const double* values = rows.row.values
    cdef Py_ssize_t i
    if not rows.is_dense:
        for i in range(rows.row.count):
            total[rows.row.features[i] * step] += weight * values[i]
    elif anchor == NULL:
        for i in range(rows.n_features):
            total[i] += weight * values[i]
    else:
        for i in range(rows.n_features):
            total[i] += weight * (values[i] - anchor[i])


cdef inline void prefetch_values(const Dense* X, Py_ssize_t row) noexcept nogil:
    cdef Py_ssize_t feature
    if X.feature_stride < 64:
        prefetch_row(X, row)
        return
    for feature in range(min(X.n_features, 64)):
        prefetch(X.data + row * X.row_stride + feature * X.feature_stride)


cdef Py_ssize_t list_changes(const int32_t* before, const int32_t* after, Py_ssize_t count,
                             int64_t* changed) noexcept nogil:
    cdef Py_ssize_t row, n_changed = 0
    for row in range(count):
        changed[n_changed] = row
        n_changed += before == NULL or before[row] != after[row]
    return n_changed


def add_moves(Rows rows not None, const int32_t[::1] before, const int32_t[::1] after, const double[::1] weights,
              const double[:, ::1] anchors, double[:, :] sums, double[::1] masses, int64_t[::1] counts):
    """Move each row whose label changed between the clusters' sums, and return how many did.

    With None for `before`, every row is added. A dense row counts from its cluster's anchor, if there are any.
    `counts` are of the rows that have weight.
    """
    cdef bint is_new = before is None, is_weighted = weights is not None, is_anchored = anchors is not None
    rows.expect(after, sums)
    if not is_new:
        rows.expect(before, sums)
    if is_anchored:
        rows.expect(after, anchors)
    if (is_weighted and weights.shape[0] != rows.n_rows or is_anchored and anchors.shape[0] != sums.shape[0]
            or not sums.shape[0] == masses.shape[0] == counts.shape[0]):
        raise ValueError("The weights and sums do not fit the rows.")
    cdef Scratch scratch = Scratch()
    cdef int64_t* moved = <int64_t*>scratch.take((rows.n_rows + 1) * sizeof(int64_t))
    cdef Py_ssize_t row, i, label, n_moved, step = sums.strides[1] // sizeof(double)
    cdef const double* anchor = NULL
    cdef double weight
    cdef int sign
    cdef const int32_t* earlier = NULL
    if not is_new:
        earlier = &before[0]
    with nogil:
        n_moved = list_changes(earlier, &after[0], rows.n_rows, moved)
        for i in range(n_moved):
            if rows.is_dense:
                prefetch_values(&rows.dense, moved[min(i + 8, n_moved - 1)])
            row = moved[i]
            weight = weights[row] if is_weighted else 1
            if weight == 0:
                continue
            rows.read(row)
            for sign in range(1, 0 if is_new else -2, -2):
                label = after[row] if sign > 0 else before[row]
                if is_anchored:
                    anchor = &anchors[label, 0]
                add_row(rows, sign * weight, anchor, &sums[label, 0], step)
                masses[label] += sign * weight
                counts[label] += sign
    return n_moved


cdef inline void recentre_feature(const double* sums, const double* divisors, Py_ssize_t k, double unit,
                                  double* centres, double* shifts) noexcept nogil:
    cdef Py_ssize_t i, at
    cdef vd zero = vsplat(0.0), old, value
    cdef double single
    for i in range(k // DOUBLE_LANES):
        at = i * DOUBLE_LANES
        old = vload(centres + at)
        value = vif_less(zero, vload(divisors + at), vdivide(vload(sums + at), vload(divisors + at)), old)
        vstore(centres + at, value)
        value = (value - old) * vsplat(unit)
        vstore(shifts + at, vload(shifts + at) + value * value)
    for i in range(k // DOUBLE_LANES * DOUBLE_LANES, k):
        single = sums[i] / divisors[i] if divisors[i] > 0 else centres[i]
        shifts[i] += ((single - centres[i]) * unit) ** 2
        centres[i] = single


def recentre(const double[:, :] sums, const double[::1] divisors, const double[:, :] anchors, double unit,
             double[:, :] centres, double[::1] shifts):
    """Put each centre with a divisor at anchor + sum / divisor, and add (its move * unit)^2 to `shifts`."""
    cdef Py_ssize_t k = centres.shape[0], n_features = centres.shape[1], feature, cluster
    cdef bint is_anchored = anchors is not None
    cdef double value
    if not (sums.shape[0] == divisors.shape[0] == shifts.shape[0] == k and sums.shape[1] == n_features) or (
            is_anchored and (anchors.shape[0] != k or anchors.shape[1] != n_features)):
        raise ValueError("The sums do not fit the centres.")
    cdef bint is_by_feature = not is_anchored and sums.strides[0] == centres.strides[0] == sizeof(double)
    with nogil:
        for feature in range(n_features):
            if is_by_feature:
                recentre_feature(&sums[0, feature], &divisors[0], k, unit, &centres[0, feature], &shifts[0])
                continue
            for cluster in range(k):
                if divisors[cluster] > 0:
                    value = sums[cluster, feature] / divisors[cluster]
                    if is_anchored:
                        value += anchors[cluster, feature]
                    shifts[cluster] += ((value - centres[cluster, feature]) * unit) ** 2
                    centres[cluster, feature] = value


cdef double sparse_square(Rows rows, const double* centre, Py_ssize_t step, double whole, double unit) noexcept nogil:
    """`whole` is the centre's own square. Where the row cancels most of that, the rest is summed directly."""
    cdef const SparseRow* row = &rows.row
    cdef double stored = 0, rest = whole
    cdef Py_ssize_t i, feature
    for i in range(row.count):
        stored += ((row.values[i] - centre[row.features[i] * step]) * unit) ** 2
        rest -= (centre[row.features[i] * step] * unit) ** 2
    if stored + rest < whole / 64:
        i, rest = 0, 0
        for feature in range(rows.n_features):
            if feature == row.features[i]:
                i += 1
            else:
                rest += (centre[feature * step] * unit) ** 2
    return stored + rest


def own_squares(Rows rows not None, const int32_t[::1] labels, const double[:, :] centres,
                const double[::1] centre_squares, double unit, double[::1] out):
    """(distance * unit)^2 from each row to its centre. A spherical row or centre of zeros is at right angles."""
    rows.expect(labels, centres)
    if out.shape[0] != rows.n_rows or centre_squares.shape[0] != centres.shape[0]:
        raise ValueError("The output does not fit the rows.")
    cdef Py_ssize_t row, i, step = centres.strides[1] // sizeof(double)
    cdef double* values = rows.row.values
    cdef const double* centre
    with nogil:
        for row in range(rows.n_rows):
            centre = &centres[labels[row], 0]
            if not rows.read(row) or (rows.spherical and centre_squares[labels[row]] == 0):
                out[row] = 2
            elif rows.is_dense:
                for i in range(rows.n_features):
                    values[i] = (values[i] - centre[i]) * unit
                out[row] = sum_of_squares(values, rows.n_features)
            else:
                out[row] = sparse_square(rows, centre, step, centre_squares[labels[row]], unit)
