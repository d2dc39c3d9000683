# build: simd
"""The update step of K-Means, in float64: per-cluster sums, their centres, and each row's distance to its centre."""

cimport cython
from libc.stdint cimport int32_t, int64_t

from ..common.dense cimport Dense, prefetch_row, read_row, view_dense
from ..common.scratch cimport Scratch
from ..common.simd cimport DOUBLE_LANES, prefetch, vd, vdivide, vif_less, vload, vsplat, vstore
from ..common.sparse cimport Sparse, SparseRow, longest_row, read_sparse_row, take_sparse_row, view_sparse
from ..distances.norms cimport normalize, sum_of_squares
from .dominant cimport check_dominant, take_dominant


@cython.final
cdef class RowReader:
    """Reads the rows of a dense or sparse block as float64, normalised to unit length if `spherical`."""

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
        """Load one row into `self.row`. Return False if it should be normalised but holds only zeros."""
        if self.is_dense:
            read_row(&self.dense, position, self.row.values, 1)
        else:
            read_sparse_row(&self.sparse, position, &self.row)
        return not self.spherical or normalize(self.row.values, self.row.count)

    cdef int check_shapes(self, const int32_t[::1] labels, const double[:, :] per_cluster) except -1:
        """Raise an error unless every row has a label that indexes `per_cluster`, whose width is that of the rows."""
        cdef Py_ssize_t i
        cdef unsigned n_bad = 0, k = per_cluster.shape[0]
        with nogil:
            for i in range(labels.shape[0]):
                n_bad |= <unsigned>labels[i] >= k
        if n_bad or labels.shape[0] != self.n_rows or per_cluster.shape[1] != self.n_features or (
                self.is_dense and self.n_features > 1 and per_cluster.strides[1] != sizeof(double)):
            raise ValueError("The labels and clusters do not fit the rows.")
        return 0


cdef inline void add_row(RowReader rows, double weight, const double* origin, double* total,
                         Py_ssize_t step) noexcept nogil:
    """Add `weight` times the current row to `total`, after subtracting `origin` if there is one."""
    cdef const double* values = rows.row.values
    cdef Py_ssize_t i
    if not rows.is_dense:
        for i in range(rows.row.count):
            total[rows.row.features[i] * step] += weight * values[i]
    elif origin == NULL:
        for i in range(rows.n_features):
            total[i] += weight * values[i]
    else:
        for i in range(rows.n_features):
            total[i] += weight * (values[i] - origin[i])


cdef inline void prefetch_values(const Dense* X, Py_ssize_t row) noexcept nogil:
    """Prefetch a row, whether its values are adjacent or a cache line or more apart."""
    cdef Py_ssize_t feature
    if X.feature_stride < 64:
        prefetch_row(X, row)
        return
    for feature in range(min(X.n_features, 64)):
        prefetch(X.data + row * X.row_stride + feature * X.feature_stride)


cdef Py_ssize_t list_changed_rows(const int32_t* old_labels, const int32_t* new_labels, Py_ssize_t count,
                                  int64_t* changed) noexcept nogil:
    """List the rows whose label changed, or all of them if there are no old labels. Return how many there are."""
    cdef Py_ssize_t row, n_changed = 0
    for row in range(count):
        changed[n_changed] = row
        n_changed += old_labels == NULL or old_labels[row] != new_labels[row]
    return n_changed


def update_sums(RowReader rows not None, const int32_t[::1] old_labels, const int32_t[::1] new_labels,
                const double[::1] weights, const double[:, ::1] origins, double[:, :] sums, double[::1] cluster_weights,
                int64_t[::1] counts):
    """Move each row whose label changed from its old cluster's sums to its new one's, and return how many changed.

    If `old_labels` is None, every row is added. A dense row is summed relative to its cluster's row of `origins`, if
    that is given. `counts` leaves out rows of zero weight.
    """
    cdef bint is_new = old_labels is None, is_weighted = weights is not None, has_origins = origins is not None
    rows.check_shapes(new_labels, sums)
    if not is_new:
        rows.check_shapes(old_labels, sums)
    if has_origins:
        rows.check_shapes(new_labels, origins)
    if (is_weighted and weights.shape[0] != rows.n_rows or has_origins and origins.shape[0] != sums.shape[0]
            or not sums.shape[0] == cluster_weights.shape[0] == counts.shape[0]):
        raise ValueError("The weights and sums do not fit the rows.")
    cdef Scratch scratch = Scratch()
    cdef int64_t* moved = <int64_t*>scratch.take((rows.n_rows + 1) * sizeof(int64_t))
    cdef Py_ssize_t row, i, label, n_moved, step = sums.strides[1] // sizeof(double)
    cdef const double* origin = NULL
    cdef double weight
    cdef int sign
    cdef const int32_t* old = NULL
    if not is_new:
        old = &old_labels[0]
    with nogil:
        n_moved = list_changed_rows(old, &new_labels[0], rows.n_rows, moved)
        for i in range(n_moved):
            if rows.is_dense:
                prefetch_values(&rows.dense, moved[min(i + 8, n_moved - 1)])
            row = moved[i]
            weight = weights[row] if is_weighted else 1
            if weight == 0:
                continue
            rows.read(row)
            for sign in range(1, 0 if is_new else -2, -2):
                label = new_labels[row] if sign > 0 else old_labels[row]
                if has_origins:
                    origin = &origins[label, 0]
                add_row(rows, sign * weight, origin, &sums[label, 0], step)
                cluster_weights[label] += sign * weight
                counts[label] += sign
    return n_moved


cdef inline void update_feature(const double* sums, const double* divisors, Py_ssize_t k, double scale, double* centres,
                                double* squared_moves) noexcept nogil:
    """Do the work of `update_centres` for one feature, whose values in all the centres are contiguous."""
    cdef Py_ssize_t i, at
    cdef vd zero = vsplat(0.0), old, value
    cdef double scalar
    for i in range(k // DOUBLE_LANES):
        at = i * DOUBLE_LANES
        old = vload(centres + at)
        value = vif_less(zero, vload(divisors + at), vdivide(vload(sums + at), vload(divisors + at)), old)
        vstore(centres + at, value)
        value = (value - old) * vsplat(scale)
        vstore(squared_moves + at, vload(squared_moves + at) + value * value)
    for i in range(k // DOUBLE_LANES * DOUBLE_LANES, k):
        scalar = sums[i] / divisors[i] if divisors[i] > 0 else centres[i]
        squared_moves[i] += ((scalar - centres[i]) * scale) ** 2
        centres[i] = scalar


def update_centres(const double[:, :] sums, const double[::1] divisors, const double[:, :] origins, double scale,
                   double[:, :] centres, double[::1] squared_moves):
    """Set each centre whose divisor is positive to origin + sum / divisor.

    Its entry of `squared_moves` gains (move * scale)^2.
    """
    cdef Py_ssize_t k = centres.shape[0], n_features = centres.shape[1], feature, cluster
    cdef bint has_origins = origins is not None
    cdef double value
    if not (sums.shape[0] == divisors.shape[0] == squared_moves.shape[0] == k and sums.shape[1] == n_features) or (
            has_origins and (origins.shape[0] != k or origins.shape[1] != n_features)):
        raise ValueError("The sums do not fit the centres.")
    cdef bint is_by_feature = not has_origins and sums.strides[0] == centres.strides[0] == sizeof(double)
    with nogil:
        for feature in range(n_features):
            if is_by_feature:
                update_feature(&sums[0, feature], &divisors[0], k, scale, &centres[0, feature], &squared_moves[0])
                continue
            for cluster in range(k):
                if divisors[cluster] > 0:
                    value = sums[cluster, feature] / divisors[cluster]
                    if has_origins:
                        value += origins[cluster, feature]
                    squared_moves[cluster] += ((value - centres[cluster, feature]) * scale) ** 2
                    centres[cluster, feature] = value


cdef double sparse_squared_distance(RowReader rows, const double* centre, Py_ssize_t step, const int64_t* dominant,
                                    Py_ssize_t n_dominant, double* dominant_values, double squared_norm,
                                    double scale) noexcept nogil:
    """Return the scaled squared distance from the current row to a centre.

    The ordinary features that the row lacks contribute the centre's `squared_norm` less the part on the row's own
    features. Where this difference would cancel most digits, they are summed directly.
    """
    cdef SparseRow* row = &rows.row
    cdef double stored = 0, rest = squared_norm
    cdef Py_ssize_t i, feature, at = 0
    take_dominant(row, dominant, n_dominant, dominant_values)
    for i in range(n_dominant):
        stored += ((dominant_values[i] - centre[dominant[i] * step]) * scale) ** 2
    for i in range(row.count):
        stored += ((row.values[i] - centre[row.features[i] * step]) * scale) ** 2
        rest -= (centre[row.features[i] * step] * scale) ** 2
    if stored + rest < squared_norm / 64:
        i, rest = 0, 0
        for feature in range(rows.n_features):
            if feature == row.features[i]:
                i += 1
            elif at < n_dominant and feature == dominant[at]:
                at += 1
            else:
                rest += (centre[feature * step] * scale) ** 2
    return stored + rest


def squared_distances(RowReader rows not None, const int32_t[::1] labels, const double[:, :] centres,
                      const int64_t[::1] dominant, const double[::1] squared_norms, double scale, double[::1] out):
    """Write (distance * scale)^2 from each row to the centre that its label names.

    `squared_norms` are those of the scaled centres, without the `dominant` features.

    In the spherical case, a row or centre of zeros counts as orthogonal to everything.
    """
    rows.check_shapes(labels, centres)
    if out.shape[0] != rows.n_rows or squared_norms.shape[0] != centres.shape[0]:
        raise ValueError("The output does not fit the rows.")
    cdef Py_ssize_t row, i, step = centres.strides[1] // sizeof(double)
    cdef double* values = rows.row.values
    cdef const double* centre
    check_dominant(dominant, rows.n_features)
    cdef Scratch scratch = Scratch()
    cdef double* dominant_values = <double*>scratch.take(dominant.shape[0] * sizeof(double))
    cdef const int64_t* dominant_features = NULL
    if dominant.shape[0]:
        dominant_features = &dominant[0]
    with nogil:
        for row in range(rows.n_rows):
            centre = &centres[labels[row], 0]
            if not rows.read(row) or (rows.spherical and squared_norms[labels[row]] == 0):
                out[row] = 2
            elif rows.is_dense:
                for i in range(rows.n_features):
                    values[i] = (values[i] - centre[i]) * scale
                out[row] = sum_of_squares(values, rows.n_features)
            else:
                out[row] = sparse_squared_distance(rows, centre, step, dominant_features, dominant.shape[0],
                                                   dominant_values, squared_norms[labels[row]], scale)
