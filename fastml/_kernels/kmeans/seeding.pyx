# build: simd
"""One round of greedy k-means++ in one pass, with a lane for each trial centre."""

from ..common.dense cimport Dense, prefetch_row, read_row, view_dense
from ..distances.norms cimport normalize
from ..distances.metric cimport FusedSquare
from ..common.scratch cimport Scratch
from ..common.simd cimport DOUBLE_LANES, NARROW_ROWS, vd, vlane, vload, vmin, vsplat, vstore
from ..distances.tile cimport narrow_tile

LANES = DOUBLE_LANES

cdef enum:
    HALF = NARROW_ROWS // 2


cdef inline void square_gaps(const double** lines, Py_ssize_t height, const double* panel, Py_ssize_t width,
                             Py_ssize_t n_features, vd* squares) noexcept nogil:
    cdef vd totals[NARROW_ROWS]
    cdef Py_ssize_t i
    for i in range(NARROW_ROWS):
        totals[i] = vsplat(0.0)
    narrow_tile(<FusedSquare*>NULL, NULL, &totals[0], lines, height, panel, width, n_features * DOUBLE_LANES,
                n_features)
    for i in range(NARROW_ROWS):
        squares[i] = totals[i]


cdef inline void add_least(const vd* squares, Py_ssize_t width, Py_ssize_t height, bint has_last, double* closest,
                           const double* weights, double* sums) noexcept nogil:
    cdef vd totals[2]
    cdef vd least
    cdef Py_ssize_t i, v
    for v in range(width):
        totals[v] = vload(sums + v * DOUBLE_LANES)
    for i in range(height):
        if has_last:
            closest[i] = vmin(vlane(squares[i * width], 0), closest[i])
        for v in range(width):
            least = vmin(squares[i * width + v], vsplat(closest[i]))
            if weights != NULL:
                least = least * vsplat(weights[i])
            totals[v] = totals[v] + least
    for v in range(width):
        vstore(sums + v * DOUBLE_LANES, totals[v])


def score_trials(rows, const double[:, :, ::1] panels, const double[::1] weights, double unit, bint spherical,
                 double[::1] closest, Py_ssize_t chunk_rows, double[:, ::1] potentials):
    """`panels[v, feature]` holds a vector of centres, times `unit`. The first is the one that was chosen last.

    `closest`, each row's least squared distance so far, takes that one in. Then `potentials[chunk, lane]` gets what
    the weighted sum of `closest` would be with that lane's centre too.
    """
    cdef Dense X = view_dense(rows)
    cdef Py_ssize_t n_features = X.n_features, first = 0, i, feature, vector, height, n_vectors = panels.shape[0]
    cdef bint is_weighted = weights is not None
    if (not 0 < n_features == panels.shape[1] or panels.shape[2] != DOUBLE_LANES or closest.shape[0] != X.n_rows
            or is_weighted and weights.shape[0] != X.n_rows or chunk_rows <= 0 or chunk_rows % NARROW_ROWS
            or potentials.shape[0] * chunk_rows < X.n_rows or potentials.shape[1] != panels.shape[0] * DOUBLE_LANES):
        raise ValueError("The trials do not fit the rows.")
    cdef Scratch scratch = Scratch()
    cdef double* values = <double*>scratch.take(NARROW_ROWS * n_features * sizeof(double))
    cdef const double* lines[NARROW_ROWS]
    cdef double* sums
    cdef const double* panel
    cdef const double* own_weights = NULL
    cdef vd squares[2 * NARROW_ROWS]
    cdef bint is_run = X.row_stride == n_features * X.feature_stride  # then a tile is read as one long row
    cdef Dense tiles = Dense(X.data, 0, NARROW_ROWS * n_features, NARROW_ROWS * X.row_stride, X.feature_stride,
                             X.is_double)
    with nogil:
        for i in range(NARROW_ROWS):
            lines[i] = values + i * n_features
        while first < X.n_rows:
            height = min(X.n_rows - first, NARROW_ROWS)
            if is_run and height == NARROW_ROWS:
                prefetch_row(&tiles, first // NARROW_ROWS + 4)
                read_row(&tiles, first // NARROW_ROWS, values, 1)
            else:
                for i in range(NARROW_ROWS):
                    prefetch_row(&X, first + i + 4 * NARROW_ROWS)
                    read_row(&X, first + min(i, height - 1), values + i * n_features, 1)
            for i in range(NARROW_ROWS if spherical else 0):
                if not normalize(values + i * n_features, n_features):
                    closest[first + min(i, height - 1)] = 0  # no direction, so nothing to gain
            if unit != 1:
                for feature in range(NARROW_ROWS * n_features):
                    values[feature] *= unit
            if is_weighted:
                own_weights = &weights[first]
            for vector in range(0, n_vectors, 2):  # two at a time halve the loads of the rows' values
                panel, sums = &panels[vector, 0, 0], &potentials[first // chunk_rows, vector * DOUBLE_LANES]
                if vector + 1 < n_vectors:
                    for i in range(2):
                        square_gaps(lines + i * HALF, HALF, panel, 2, n_features, squares + 2 * i * HALF)
                    add_least(squares, 2, height, vector == 0, &closest[first], own_weights, sums)
                else:
                    square_gaps(lines, NARROW_ROWS, panel, 1, n_features, squares)
                    add_least(squares, 1, height, vector == 0, &closest[first], own_weights, sums)
            first += height
