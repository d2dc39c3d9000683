"""One round of greedy k-means++ in one pass, with a lane for each trial centre."""

from .dense cimport Dense, prefetch_row, read_row, view_dense
from .lengths cimport make_unit
from .metric cimport FusedSquare
from .scratch cimport Scratch
from .simd cimport DOUBLE_LANES, NARROW_ROWS, vd, vlane, vload, vmin, vsplat, vstore
from .tile cimport narrow_tile

LANES = DOUBLE_LANES


def score_trials(rows, const double[:, :, ::1] panels, const double[::1] weights, double unit, bint spherical,
                 double[::1] closest, Py_ssize_t chunk_rows, double[:, ::1] potentials):
    """`panels[v, feature]` holds a vector of centres, times `unit`. The first is the one that was chosen last.

    `closest`, each row's least squared distance so far, takes that one in. Then `potentials[chunk, lane]` gets what
    the weighted sum of `closest` would be with that lane's centre too.
    """
    cdef Dense X = view_dense(rows)
    cdef Py_ssize_t n_features = X.n_features, first = 0, i, feature, vector, height
    cdef bint is_weighted = weights is not None
    if (panels.shape[1] != n_features or panels.shape[2] != DOUBLE_LANES or closest.shape[0] != X.n_rows
            or is_weighted and weights.shape[0] != X.n_rows or chunk_rows <= 0 or chunk_rows % NARROW_ROWS
            or potentials.shape[0] * chunk_rows < X.n_rows or potentials.shape[1] != panels.shape[0] * DOUBLE_LANES):
        raise ValueError("The trials do not fit the rows.")
    cdef Scratch scratch = Scratch()
    cdef double* values = <double*>scratch.take(NARROW_ROWS * n_features * sizeof(double))
    cdef const double* lines[NARROW_ROWS]
    cdef double* sums
    cdef vd squares[NARROW_ROWS]
    cdef vd total, least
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
                if not make_unit(values + i * n_features, n_features):
                    closest[first + min(i, height - 1)] = 0  # no direction, so nothing to gain
            if unit != 1:
                for feature in range(NARROW_ROWS * n_features):
                    values[feature] *= unit
            sums = &potentials[first // chunk_rows, 0]
            for vector in range(panels.shape[0]):
                for i in range(NARROW_ROWS):
                    squares[i] = vsplat(0.0)
                narrow_tile(<FusedSquare*>NULL, NULL, &squares[0], &lines[0], NARROW_ROWS, &panels[vector, 0, 0], 1, 0,
                            n_features)
                total = vload(sums + vector * DOUBLE_LANES)
                for i in range(NARROW_ROWS):
                    if i < height:
                        if vector == 0:
                            closest[first + i] = min(closest[first + i], vlane(squares[i], 0))
                        least = vmin(squares[i], vsplat(closest[first + i]))
                        if is_weighted:
                            least = least * vsplat(weights[first + i])
                        total = total + least
                vstore(sums + vector * DOUBLE_LANES, total)
            first += height
