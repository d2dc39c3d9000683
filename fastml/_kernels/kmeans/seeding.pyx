# build: simd
"""One round of greedy k-means++ in one pass over dense rows, with a lane for each trial centre."""

from ..common.dense cimport Dense, prefetch_row, read_row, view_dense
from ..common.scratch cimport Scratch
from ..common.simd cimport DOUBLE_LANES, NARROW_ROWS, vd, vlane, vload, vmin, vsplat, vstore
from ..distances.metric cimport FusedSquare
from ..distances.norms cimport normalize
from ..distances.tile cimport narrow_tile

LANES = DOUBLE_LANES

cdef enum:
    HALF = NARROW_ROWS // 2


cdef inline void squared_distances(const double** tile_rows, Py_ssize_t height, const double* panel, Py_ssize_t width,
                                   Py_ssize_t n_features, vd* squares) noexcept nogil:
    """Compute the squared distances in a tile of `height` rows by `width` vectors of centres."""
    cdef vd totals[NARROW_ROWS]
    cdef Py_ssize_t i
    for i in range(NARROW_ROWS):
        totals[i] = vsplat(0.0)
    narrow_tile(<FusedSquare*>NULL, NULL, &totals[0], tile_rows, height, panel, width, n_features * DOUBLE_LANES,
                n_features)
    for i in range(NARROW_ROWS):
        squares[i] = totals[i]


cdef inline void add_potentials(const vd* squares, Py_ssize_t width, Py_ssize_t height, bint has_newest,
                                double* closest, const double* weights, double* sums) noexcept nogil:
    """Add to each lane of `sums` the rows' weighted potential if that lane's centre were chosen too.

    If `has_newest`, lane 0 is the newest centre, and `closest` is first lowered to account for it.
    """
    cdef vd totals[2]
    cdef vd nearest
    cdef Py_ssize_t i, v
    for v in range(width):
        totals[v] = vload(sums + v * DOUBLE_LANES)
    for i in range(height):
        if has_newest:
            closest[i] = vmin(vlane(squares[i * width], 0), closest[i])
        for v in range(width):
            nearest = vmin(squares[i * width + v], vsplat(closest[i]))
            if weights != NULL:
                nearest = nearest * vsplat(weights[i])
            totals[v] = totals[v] + nearest
    for v in range(width):
        vstore(sums + v * DOUBLE_LANES, totals[v])


def trial_potentials(rows, const double[:, :, ::1] panels, const double[::1] weights, double scale, bint spherical,
                     double[::1] closest, Py_ssize_t segment_rows, double[:, ::1] potentials):
    """Compute the potential of each segment of `segment_rows` rows, for each trial centre.

    `panels[v, feature]` holds one vector of centres, times `scale`. The first centre is the newest one chosen, and the
    others are trials. `closest` holds each row's squared distance to its closest centre, and is updated for the newest.
    `potentials[segment, lane]` then gains the weighted sum of `closest` as it would be with that lane's centre too.
    """
    cdef Dense X = view_dense(rows)
    cdef Py_ssize_t n_features = X.n_features, first = 0, i, feature, vector, height, n_vectors = panels.shape[0]
    cdef bint is_weighted = weights is not None
    if (not 0 < n_features == panels.shape[1] or panels.shape[2] != DOUBLE_LANES or closest.shape[0] != X.n_rows
            or is_weighted and weights.shape[0] != X.n_rows or segment_rows <= 0 or segment_rows % NARROW_ROWS
            or potentials.shape[0] * segment_rows < X.n_rows or potentials.shape[1] != panels.shape[0] * DOUBLE_LANES):
        raise ValueError("The trials do not fit the rows.")
    cdef Scratch scratch = Scratch()
    cdef double* values = <double*>scratch.take(NARROW_ROWS * n_features * sizeof(double))
    cdef const double* tile_rows[NARROW_ROWS]
    cdef double* sums
    cdef const double* panel
    cdef const double* tile_weights = NULL
    cdef vd squares[2 * NARROW_ROWS]
    cdef bint is_contiguous = X.row_stride == n_features * X.feature_stride  # if so, a tile is read as one long row
    cdef Dense tiles = Dense(X.data, 0, NARROW_ROWS * n_features, NARROW_ROWS * X.row_stride, X.feature_stride,
                             X.is_double)
    with nogil:
        for i in range(NARROW_ROWS):
            tile_rows[i] = values + i * n_features
        while first < X.n_rows:
            height = min(X.n_rows - first, NARROW_ROWS)
            if is_contiguous and height == NARROW_ROWS:
                prefetch_row(&tiles, first // NARROW_ROWS + 4)
                read_row(&tiles, first // NARROW_ROWS, values, 1)
            else:
                for i in range(NARROW_ROWS):
                    prefetch_row(&X, first + i + 4 * NARROW_ROWS)
                    read_row(&X, first + min(i, height - 1), values + i * n_features, 1)
            for i in range(NARROW_ROWS if spherical else 0):
                if not normalize(values + i * n_features, n_features):
                    closest[first + min(i, height - 1)] = 0  # a row of zeros has no direction, so it is never drawn
            if scale != 1:
                for feature in range(NARROW_ROWS * n_features):
                    values[feature] *= scale
            if is_weighted:
                tile_weights = &weights[first]
            for vector in range(0, n_vectors, 2):  # two vectors at a time halve the loads of the rows' values
                panel, sums = &panels[vector, 0, 0], &potentials[first // segment_rows, vector * DOUBLE_LANES]
                if vector + 1 < n_vectors:
                    for i in range(2):
                        squared_distances(tile_rows + i * HALF, HALF, panel, 2, n_features, squares + 2 * i * HALF)
                    add_potentials(squares, 2, height, vector == 0, &closest[first], tile_weights, sums)
                else:
                    squared_distances(tile_rows, NARROW_ROWS, panel, 1, n_features, squares)
                    add_potentials(squares, 1, height, vector == 0, &closest[first], tile_weights, sums)
            first += height
