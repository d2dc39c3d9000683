# build: simd
"""The centres of clusters from their sums, and each row's distance to its own centre, in float64."""

from libc.stdint cimport int32_t, int64_t

from ..common.dense cimport Dense
from ..common.scratch cimport Scratch
from ..common.simd cimport DOUBLE_LANES, real, vd, vdivide, vif_less, vload, vsplat, vstore
from ..common.sparse cimport SparseRow
from ..distances.norms cimport CHAINS, sum_of_squares
from .dominant cimport check_dominant, take_dominant
from .rows cimport RowReader, has_contiguous_rows, prefetch_values, read, row_reader


cdef void update_by_feature(const double* sums, const double* divisors, Py_ssize_t k, Py_ssize_t size, double scale,
                            double* centres, double* squared_moves, double* scratch) noexcept nogil:
    """Do the work of `update_centres` on one run of `size` values, in which the k centres take turns.

    CHAINS features are taken at once, which fills whole vectors for any k. `scratch` holds twice their values.
    """
    cdef Py_ssize_t width = CHAINS * k, first = 0, i, at
    cdef double* repeated = scratch
    cdef double* squares = scratch + width
    cdef vd zero = vsplat(0.0), old, value
    cdef double scalar
    for i in range(width):
        repeated[i], squares[i] = divisors[i % k], 0
    while first + width <= size:
        for i in range(width // DOUBLE_LANES):
            at = i * DOUBLE_LANES
            old = vload(centres + first + at)
            value = vif_less(zero, vload(repeated + at), vdivide(vload(sums + first + at), vload(repeated + at)), old)
            vstore(centres + first + at, value)
            value = (value - old) * vsplat(scale)
            vstore(squares + at, vload(squares + at) + value * value)
        first += width
    for i in range(size - first):
        scalar = sums[first + i] / repeated[i] if repeated[i] > 0 else centres[first + i]
        squares[i] += ((scalar - centres[first + i]) * scale) ** 2
        centres[first + i] = scalar
    for i in range(width):
        squared_moves[i % k] += squares[i]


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
    cdef bint is_by_feature = (k > 1 and not has_origins and sums.strides[0] == centres.strides[0] == sizeof(double)
                               and sums.strides[1] == centres.strides[1] == k * centres.strides[0])
    cdef Scratch scratch = Scratch()
    cdef double* moves = <double*>scratch.take((2 * CHAINS * k if is_by_feature else n_features) * sizeof(double))
    with nogil:
        if is_by_feature:
            update_by_feature(&sums[0, 0], &divisors[0], k, k * n_features, scale, &centres[0, 0], &squared_moves[0],
                              moves)
        for cluster in range(0 if is_by_feature else k):
            if divisors[cluster] > 0:
                for feature in range(n_features):
                    value = sums[cluster, feature] / divisors[cluster]
                    if has_origins:
                        value += origins[cluster, feature]
                    moves[feature], centres[cluster, feature] = (value - centres[cluster, feature]) * scale, value
                squared_moves[cluster] += sum_of_squares(moves, n_features)


cdef inline void measure_contiguous(const real* tag, const Dense* X, const int32_t* labels, const double* centres,
                                    double scale, double* gaps, double* out) noexcept nogil:
    """Do the work of `squared_distances` for dense rows whose values are adjacent, and which are not normalised."""
    cdef Py_ssize_t n_features = X.n_features, row, i
    cdef const real* values
    cdef const double* centre
    cdef double total
    for row in range(X.n_rows):
        values, centre = <const real*>(X.data + row * X.row_stride), centres + labels[row] * n_features
        if n_features < CHAINS:  # `sum_of_squares` adds so few in their order
            total = 0
            for i in range(n_features):
                total += ((values[i] - centre[i]) * scale) ** 2
            out[row] = total
        else:
            for i in range(n_features):
                gaps[i] = (values[i] - centre[i]) * scale
            out[row] = sum_of_squares(gaps, n_features)


cdef double sparse_squared_distance(RowReader* rows, const double* centre, Py_ssize_t step, const int64_t* dominant,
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


def squared_distances(block, bint spherical, const int32_t[::1] labels, const double[:, :] centres,
                      const int64_t[::1] dominant, const double[::1] squared_norms, double scale, double[::1] out):
    """Write (distance * scale)^2 from each row to the centre that its label names.

    `squared_norms` are those of the scaled centres, without the `dominant` features.

    In the spherical case, a row or centre of zeros counts as orthogonal to everything.
    """
    cdef Scratch scratch = Scratch()
    cdef RowReader rows = row_reader(block, spherical, scratch)
    cdef Py_ssize_t row, i, step = centres.strides[1] // sizeof(double)
    cdef unsigned n_bad = 0, k = centres.shape[0]
    with nogil:
        for row in range(labels.shape[0]):
            n_bad |= <unsigned>labels[row] >= k
    if (n_bad or not out.shape[0] == labels.shape[0] == rows.n_rows or squared_norms.shape[0] != k
            or centres.shape[1] != rows.n_features or rows.is_dense and not centres.base.flags.c_contiguous):
        raise ValueError("The labels and clusters do not fit the rows.")
    cdef double* values = rows.row.values
    cdef const double* centre
    check_dominant(dominant, rows.n_features)
    cdef double* dominant_values = <double*>scratch.take(dominant.shape[0] * sizeof(double))
    cdef const int64_t* dominant_features = NULL
    if dominant.shape[0]:
        dominant_features = &dominant[0]
    cdef bint is_direct = rows.is_dense and not spherical and has_contiguous_rows(&rows.dense)
    with nogil:
        if is_direct and rows.dense.is_double:
            measure_contiguous(<const double*>NULL, &rows.dense, &labels[0], &centres[0, 0], scale, values, &out[0])
        elif is_direct:
            measure_contiguous(<const float*>NULL, &rows.dense, &labels[0], &centres[0, 0], scale, values, &out[0])
        for row in range(0 if is_direct else rows.n_rows):
            centre = &centres[labels[row], 0]
            if rows.is_dense and row % 8 == 0:
                prefetch_values(&rows.dense, row + 16)
            if not read(&rows, row) or (rows.spherical and squared_norms[labels[row]] == 0):
                out[row] = 2
            elif rows.is_dense:
                for i in range(rows.n_features):
                    values[i] = (values[i] - centre[i]) * scale
                out[row] = sum_of_squares(values, rows.n_features)
            else:
                out[row] = sparse_squared_distance(&rows, centre, step, dominant_features, dominant.shape[0],
                                                   dominant_values, squared_norms[labels[row]], scale)
