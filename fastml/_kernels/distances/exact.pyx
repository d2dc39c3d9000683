# build: simd
"""Exact distances between dense rows, on the float64 tile."""

from libc.float cimport DBL_MAX
from libc.math cimport NAN
from libc.string cimport memset

from .collect cimport Collector
from ..common.dense cimport prefetch_row, read_row, view_dense
from .metric cimport (
    CHEBYSHEV, HAMMING, Absolute, Cube, FusedSquare, Largest, Metric, Power, Product, Square, Term, Unequal,
    accumulate, finish, is_angular, is_safe_square, is_safe_total, min_safe_total, pair_distance, squared_norm,
)
from .products cimport fused_products
from ..common.simd cimport (
    DOUBLE_LANES, DOUBLE_PANEL, TILE_ROWS, TILE_SIZE, TILE_VECTORS, lowest_bit, real, transpose_four, vat_most,
    vd, vfill, vlane, vload, vsplat, vstore,
)
from .tile cimport tile

cdef enum:
    STRIP_BYTES = 128 * 1024  # the panels that a block of queries shares stay in the L2 cache
    MIN_WIDE_FEATURES = 128
    TRANSPOSED_FEATURES = 16  # at a time, so that the next are transposed while these are summed
    STRIP_ROWS = 256  # a tile's distances to this many rows stay in the L1 cache


cdef struct Panel:
    double* values
    double* squares  # each row's squared norm, for cosines


cdef inline Py_ssize_t panel_bytes(Py_ssize_t n_features) noexcept nogil:
    return (n_features + 1) * DOUBLE_PANEL * sizeof(double)


cdef double* allocate_panels(Scratch scratch, Py_ssize_t count, Py_ssize_t n_features) except NULL:
    """Allocate panels. The last may be only partly filled, so it is zeroed: denormals in unused lanes are slow."""
    cdef double* memory = <double*>scratch.take(count * panel_bytes(n_features))
    memset(panel_at(memory, count - 1, n_features).values, 0, panel_bytes(n_features))
    return memory


cdef inline Panel panel_at(double* memory, Py_ssize_t position, Py_ssize_t n_features) noexcept nogil:
    cdef double* values = memory + position * (n_features + 1) * DOUBLE_PANEL
    return Panel(values, values + n_features * DOUBLE_PANEL)


cdef inline double safe_square_or_nan(double square) noexcept nogil:
    """Return NaN for a squared norm that needs rescaling, which sends all of its row's pairs to `pair_distance`."""
    return square if is_safe_square(square) else NAN


cdef inline void pack_four(const real* tag, const Dense* X, const int64_t* rows, Py_ssize_t count,
                           double* out) noexcept nogil:
    """Transpose up to four contiguous rows into four lanes of a panel."""
    cdef const real* lines[4]
    cdef Py_ssize_t i, at, n_features = X.n_features
    for i in range(4):
        lines[i] = <const real*>(X.data + rows[min(i, count - 1)] * X.row_stride)
    for i in range((n_features + 3) // 4):
        at = min(4 * i, n_features - 4)
        transpose_four(lines[0] + at, lines[1] + at, lines[2] + at, lines[3] + at, out + at * DOUBLE_PANEL,
                       DOUBLE_PANEL)


cdef void pack_panel(const Formula* formula, const Dense* X, const int64_t* rows, Py_ssize_t count,
                     Panel panel) noexcept nogil:
    """Transpose `count` rows into a panel. The other lanes keep their values, or get a copy of the last row."""
    cdef Py_ssize_t lane, feature, v
    cdef vd column
    cdef vd squares[TILE_VECTORS]
    if X.n_features >= 4 and X.feature_stride == (8 if X.is_double else 4):
        for v in range((count + 3) // 4):
            if X.is_double:
                pack_four(<const double*>NULL, X, rows + 4 * v, count - 4 * v, panel.values + 4 * v)
            else:
                pack_four(<const float*>NULL, X, rows + 4 * v, count - 4 * v, panel.values + 4 * v)
    else:
        for lane in range(count):
            read_row(X, rows[lane], panel.values + lane, DOUBLE_PANEL)
    if not is_angular(formula):
        return
    for v in range(TILE_VECTORS):
        squares[v] = vsplat(0.0)
    for feature in range(X.n_features):
        for v in range(TILE_VECTORS):
            column = vload(panel.values + feature * DOUBLE_PANEL + v * DOUBLE_LANES)
            squares[v] = accumulate(<Product*>NULL, formula, squares[v], column, column, NULL, 0)
    for v in range(TILE_VECTORS):
        vstore(panel.squares + v * DOUBLE_LANES, squares[v])
    for lane in range(DOUBLE_PANEL):
        panel.squares[lane] = safe_square_or_nan(panel.squares[lane])


cdef inline void sum_tile(Term* term, const Formula* formula, const double* queries, Py_ssize_t height, Panel panel,
                          Py_ssize_t n_features, const double* weights, vd* out) noexcept nogil:
    cdef vd totals[TILE_SIZE]
    cdef Py_ssize_t i
    for i in range(height * TILE_VECTORS):
        totals[i] = vsplat(0.0)
    tile(term, formula, &totals[0], queries, n_features, height, <const double*>panel.values, n_features, weights)
    for i in range(height * TILE_VECTORS):
        out[i] = totals[i]


cdef inline void sum_rows(Term* term, const Formula* formula, const double* queries, Py_ssize_t height, Panel panel,
                          Py_ssize_t n_features, vd* totals) noexcept nogil:
    """Compute the totals from `height` queries to a panel, as one full tile if possible and otherwise row by row."""
    cdef Py_ssize_t row
    if Term is not Power:  # `pow` is too slow to gain from a taller tile
        if height == TILE_ROWS and formula.weights == NULL:
            sum_tile(term, formula, queries, TILE_ROWS, panel, n_features, NULL, totals)
            return
    for row in range(height):
        sum_tile(term, formula, queries + row * n_features, 1, panel, n_features, formula.weights,
                 totals + row * TILE_VECTORS)


cdef void measure_panel(const Formula* formula, const double* queries, const double* query_squares, Py_ssize_t height,
                        Panel panel, Py_ssize_t count, Py_ssize_t n_features, double* out,
                        Py_ssize_t out_stride) noexcept nogil:
    """Write the distances from up to TILE_ROWS queries to the first `count` rows of a panel."""
    cdef vd totals[TILE_SIZE]
    cdef vd total, squares, min_total = vsplat(min_safe_total(formula))
    cdef Py_ssize_t row, v, lane
    cdef unsigned long long safe, unsafe
    if is_angular(formula) and formula.may_fuse and height == TILE_ROWS:
        fused_products(queries, TILE_ROWS, panel.values, n_features, NULL, totals)
    elif is_angular(formula):
        sum_rows(<Product*>NULL, formula, queries, height, panel, n_features, totals)
    elif formula.kind == CHEBYSHEV:
        sum_rows(<Largest*>NULL, formula, queries, height, panel, n_features, totals)
    elif formula.kind == HAMMING:
        sum_rows(<Unequal*>NULL, formula, queries, height, panel, n_features, totals)
    elif formula.integer_p == 1:
        sum_rows(<Absolute*>NULL, formula, queries, height, panel, n_features, totals)
    elif formula.integer_p == 2 and formula.may_fuse and formula.weights == NULL:
        sum_rows(<FusedSquare*>NULL, formula, queries, height, panel, n_features, totals)
    elif formula.integer_p == 2:
        sum_rows(<Square*>NULL, formula, queries, height, panel, n_features, totals)
    elif formula.integer_p == 3:
        sum_rows(<Cube*>NULL, formula, queries, height, panel, n_features, totals)
    else:
        sum_rows(<Power*>NULL, formula, queries, height, panel, n_features, totals)

    for row in range(height):
        safe = 0
        for v in range(TILE_VECTORS):
            total = squares = totals[row * TILE_VECTORS + v]
            if is_angular(formula):
                squares = vsplat(query_squares[row]) * vload(panel.squares + v * DOUBLE_LANES)
            safe |= (<unsigned long long>(vat_most(min_total, squares) & vat_most(squares, vfill(min_total, DBL_MAX)))
                     << v * DOUBLE_LANES)
            vstore(out + row * out_stride + v * DOUBLE_LANES, finish(formula, total, squares))
        unsafe = ~safe & ((1ULL << count) - 1)
        while unsafe:
            lane = lowest_bit(unsafe)
            unsafe &= unsafe - 1
            out[row * out_stride + lane] = pair_distance(formula, queries + row * n_features, panel.values + lane,
                                                         DOUBLE_PANEL, formula.weights, n_features)


cdef inline bint measure_vector(Term* term, const real* tag, const Formula* formula, const double* query,
                                const Dense* X, const int64_t* rows, Py_ssize_t count,
                                double* distances) noexcept nogil:
    """Measure up to one vector of contiguous rows, without a panel. Return False if a total needs rescaling."""
    cdef const real* lines[8]
    cdef double columns[8 * TRANSPOSED_FEATURES]
    cdef Py_ssize_t n_features = X.n_features, width = max(DOUBLE_LANES, 4), done = 0, start, at, i, four
    cdef vd total = vsplat(0.0), squares = total, query_square = total, value, column
    for i in range(width):
        lines[i] = <const real*>(X.data + rows[min(i, count - 1)] * X.row_stride)
    while done < n_features:
        start = min(done, n_features - TRANSPOSED_FEATURES)
        for i in range(TRANSPOSED_FEATURES // 4):
            at = start + 4 * i
            for four in range(width // 4):
                transpose_four(lines[4 * four] + at, lines[4 * four + 1] + at, lines[4 * four + 2] + at,
                               lines[4 * four + 3] + at, columns + 4 * i * width + 4 * four, width)
        for at in range(done, start + TRANSPOSED_FEATURES):
            value = vsplat(query[at])
            column = vload(columns + (at - start) * width)
            total = accumulate(term, formula, total, value, column, NULL, 0)
            if Term is Product:
                squares = accumulate(term, formula, squares, column, column, NULL, 0)
                query_square = accumulate(term, formula, query_square, value, value, NULL, 0)
        done = start + TRANSPOSED_FEATURES
    vstore(distances, finish(formula, total, query_square * squares))
    for i in range(count):
        if not (is_safe_square(vlane(squares, i)) and is_safe_square(vlane(query_square, 0)) if Term is Product
                else is_safe_total(formula, vlane(total, i))):
            return False
    return True


cdef bint measure_wide_rows(const real* tag, const Formula* formula, const double* query, const Dense* X,
                            const int64_t* rows, Py_ssize_t count, double* distances) noexcept nogil:
    """Do the work of `measure_rows` where a panel would not stay in the L1 cache. Return False to leave it to that."""
    cdef Py_ssize_t first = 0, n_lanes
    cdef bint is_safe = True
    while is_safe and first < count:
        n_lanes = min(count - first, DOUBLE_LANES)
        if is_angular(formula):
            is_safe = measure_vector(<Product*>NULL, tag, formula, query, X, rows + first, n_lanes, distances + first)
        else:
            is_safe = measure_vector(<Square*>NULL, tag, formula, query, X, rows + first, n_lanes, distances + first)
        first += n_lanes
    return is_safe


cdef void measure_rows(const Formula* formula, const double* query, const Dense* X, const int64_t* rows,
                       Py_ssize_t count, double* memory, double* distances) noexcept nogil:
    """Write the distances from one query to scattered rows. `distances` needs DOUBLE_PANEL values of padding."""
    if (X.n_features >= MIN_WIDE_FEATURES and X.feature_stride == (8 if X.is_double else 4) and formula.weights == NULL
            and (is_angular(formula) or formula.integer_p == 2) and formula.kind not in (HAMMING, CHEBYSHEV)):
        if (measure_wide_rows(<const double*>NULL, formula, query, X, rows, count, distances) if X.is_double
                else measure_wide_rows(<const float*>NULL, formula, query, X, rows, count, distances)):
            return
    cdef Panel panel = panel_at(memory, 0, X.n_features)
    cdef double square = safe_square_or_nan(squared_norm(query, 1, X.n_features)) if is_angular(formula) else 0
    cdef Py_ssize_t first = 0, n_prefetched = 0, width
    while first < count:
        while n_prefetched < min(count, first + 2 * DOUBLE_PANEL):
            prefetch_row(X, rows[n_prefetched])
            n_prefetched += 1
        width = min(count - first, DOUBLE_PANEL)
        pack_panel(formula, X, rows + first, width, panel)
        measure_panel(formula, query, &square, 1, panel, width, X.n_features, distances + first, 0)
        first += width


def scan(Metric metric not None, queries, rows, Py_ssize_t start, Py_ssize_t stop, Collector collector not None):
    """Offer the collector every distance from `queries` to `rows[start:stop]`."""
    cdef Dense Q = view_dense(queries), X = view_dense(rows)
    cdef Formula own_formula = metric.formula
    cdef const Formula* formula = &own_formula
    # A product of two float32 values is exact in float64, so fusing it with the addition changes no bit.
    own_formula.may_fuse = not (Q.is_double or X.is_double) if is_angular(formula) else collector.only_sums
    cdef Py_ssize_t n_features = metric.n_features, first, count, query, height, position, lane, width
    if not Q.n_features == X.n_features == n_features:
        raise ValueError("The rows do not fit the metric.")
    collector.check_range(Q.n_rows, start, stop, X.n_rows)

    cdef Py_ssize_t n_panels = (min(stop - start, STRIP_ROWS) + DOUBLE_PANEL - 1) // DOUBLE_PANEL
    n_panels = max(min(n_panels, STRIP_BYTES // panel_bytes(n_features)), 1)
    cdef Scratch scratch = Scratch()
    cdef double* queries64 = <double*>scratch.take(Q.n_rows * (n_features + 1) * sizeof(double))
    cdef double* query_squares = queries64 + Q.n_rows * n_features
    cdef double* strip = allocate_panels(scratch, n_panels, n_features)
    cdef double distances[TILE_ROWS * STRIP_ROWS]
    cdef int64_t panel_rows[DOUBLE_PANEL]

    with nogil:
        for query in range(Q.n_rows):
            read_row(&Q, query, queries64 + query * n_features, 1)
            if is_angular(formula):
                query_squares[query] = safe_square_or_nan(squared_norm(queries64 + query * n_features, 1, n_features))
        first = start
        while first < stop:
            count = min(stop - first, n_panels * DOUBLE_PANEL)
            query = 0
            while query < Q.n_rows:
                height = min(Q.n_rows - query, TILE_ROWS)
                for position in range((count + DOUBLE_PANEL - 1) // DOUBLE_PANEL):
                    width = min(count - position * DOUBLE_PANEL, DOUBLE_PANEL)
                    if query == 0:
                        for lane in range(width):
                            panel_rows[lane] = first + position * DOUBLE_PANEL + lane
                        pack_panel(formula, &X, panel_rows, width, panel_at(strip, position, n_features))
                    measure_panel(formula, queries64 + query * n_features, query_squares + query, height,
                                  panel_at(strip, position, n_features), width, n_features,
                                  distances + position * DOUBLE_PANEL, STRIP_ROWS)
                for lane in range(height):
                    collector.offer_run(query + lane, first, distances + lane * STRIP_ROWS, count)
                query += height
            first += count
