"""Reading dense rows as the float32 words of the screen, one at a time or a panel at once.

Words are negated, so that a dot product with a centre gives -q.c. Half of a row's squared norm is its *bias*.
"""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t

from ..common.dense cimport Dense
from ..common.scratch cimport Scratch
from ..common.simd cimport (
    FLOAT_LANES, FLOAT_PANEL, TILE_VECTORS, prefetch, real, transpose_floats, vf, vfill, vif_less, vload, vmuladd,
    vsplat, vstore,
)
from ..distances.metric cimport is_angular
from ..distances.quantize cimport MAX_SQUARED_NORM, Code, Encoder, encode_for_dot, encode_for_dot32

cdef enum:
    MIN_TRANSPOSED_FEATURES = 12  # with fewer, a call for each row costs more than gathering its values


cdef struct RowEncoder:  # rows are encoded again in every iteration, so the common cases bypass the Encoder's methods
    Dense X
    double* z  # scratch space for one row
    const float* centre  # NULL unless the rows are encoded in float32 arithmetic
    float factor
    bint is_direct_double  # whether the rows are float64, and are read in place
    bint takes_zero_rows  # for cosines, where such a row lies along an extra axis that has no word


cdef inline RowEncoder row_encoder(Encoder encoder, Dense X, Scratch scratch) except *:
    if X.n_features != encoder.n_words:
        raise ValueError("The rows do not fit the centres.")
    cdef RowEncoder rows
    rows.X, rows.z, rows.centre, rows.factor = X, encoder.allocate_row(scratch), NULL, -encoder.float_factor
    rows.is_direct_double, rows.takes_zero_rows = X.is_double and encoder.reads_in_place(&X), True
    if encoder.reads_float32_in_place(&X):
        rows.centre = &encoder.float_centre[0]
    return rows


cdef inline Code encode_row(Encoder encoder, const RowEncoder* rows, Py_ssize_t row, float* words) noexcept nogil:
    """Write a row's words, and return its bias and magnitude."""
    cdef const char* values = rows.X.data + row * rows.X.row_stride
    cdef Code code
    if rows.is_direct_double:
        return encode_for_dot(<const double*>values, rows.X.n_features, &encoder.centre[0], &encoder.factors[0], -1.0,
                              words)
    if rows.centre != NULL:
        return encode_for_dot32(<const float*>values, rows.X.n_features, rows.centre, rows.factor, words)
    code = encoder.encode(&rows.X, row, True, rows.z, words)
    code.in_range &= rows.takes_zero_rows or code.bias == code.magnitude
    return code


cdef inline float* take_panel(Scratch scratch, Py_ssize_t n_features) except NULL:
    """Allocate a panel, or the words of its rows. Transposing may write three lines beyond the last."""
    return <float*>scratch.take(FLOAT_PANEL * (n_features + 3) * sizeof(float))


cdef inline void transpose_panel(const float** sources, Py_ssize_t count, float* panel) noexcept nogil:
    """Copy `count` values of each source row into its lane of the panel. `count` must be at least 4."""
    cdef Py_ssize_t step, at, four
    for step in range((count + 3) // 4):
        at = min(4 * step, count - 4)
        for four in range(FLOAT_PANEL // 4):
            transpose_floats(sources[4 * four] + at, sources[4 * four + 1] + at, sources[4 * four + 2] + at,
                             sources[4 * four + 3] + at, panel + at * FLOAT_PANEL + 4 * four, FLOAT_PANEL)


cdef inline void gather_panel(const real* tag, const Dense* X, const float** sources, bint is_run, const double* centre,
                              const double* factors, float* panel) noexcept nogil:
    """Encode the source rows into the panel, for any strides. `is_run` says that a feature's values are adjacent."""
    cdef Py_ssize_t feature, lane
    cdef double value, origin, factor
    cdef const real* run
    for feature in range(X.n_features):
        origin, factor = centre[feature], factors[feature]
        for lane in range(FLOAT_PANEL * <int>sizeof(real) // 32):  # too many streams for the hardware prefetcher
            prefetch(<const char*>sources[FLOAT_PANEL - 1] + feature * X.feature_stride + 64 * (lane + 1))
        if is_run:
            run = <const real*>(<const char*>sources[0] + feature * X.feature_stride)
            for lane in range(FLOAT_PANEL):
                panel[feature * FLOAT_PANEL + lane] = <float>((origin - run[lane]) * factor)
            continue
        for lane in range(FLOAT_PANEL):
            value = (<const real*>(<const char*>sources[lane] + feature * X.feature_stride))[0]
            panel[feature * FLOAT_PANEL + lane] = <float>((origin - value) * factor)


cdef inline void compute_biases(float* panel, Py_ssize_t n_features, const float* centre, float factor,
                                float* biases) noexcept nogil:
    """Compute the biases of a panel's rows. With a `centre`, first encode them as `encode_for_dot32` does."""
    cdef vf squares[TILE_VECTORS]
    cdef vf z
    cdef Py_ssize_t feature, v
    for v in range(TILE_VECTORS):
        squares[v] = vsplat(<float>0)
    for feature in range(n_features):
        for v in range(TILE_VECTORS):
            z = vload(panel + v * FLOAT_LANES)
            if centre != NULL:
                z = (z - vsplat(centre[feature])) * vsplat(factor)
                vstore(panel + v * FLOAT_LANES, z)
            squares[v] = vmuladd(z, z, squares[v])
        panel += FLOAT_PANEL
    for v in range(TILE_VECTORS):
        z = squares[v]
        vstore(biases + v * FLOAT_LANES, vif_less(z, vfill(z, MAX_SQUARED_NORM), z * vfill(z, 0.5), vfill(z, INFINITY)))


cdef inline void encode_panel(Encoder encoder, const RowEncoder* rows, Py_ssize_t first, const int32_t* chosen,
                              Py_ssize_t count, float* words, float* panel, float* biases) noexcept nogil:
    """Encode some rows, counted from `first` and in rising order. One too large for float32 gets an infinite bias."""
    cdef Py_ssize_t n_features = rows.X.n_features, lane
    cdef bint is_row_major = rows.X.feature_stride <= 8 and n_features >= MIN_TRANSPOSED_FEATURES
    cdef bint is_run = (count >= FLOAT_PANEL and chosen[FLOAT_PANEL - 1] - chosen[0] == FLOAT_PANEL - 1
                        and rows.X.row_stride == (8 if rows.X.is_double else 4))
    cdef const float* sources[FLOAT_PANEL]
    cdef const double* centre = &encoder.centre[0]
    cdef Code code
    for lane in range(FLOAT_PANEL):
        sources[lane] = <const float*>(rows.X.data + (first + chosen[min(lane, count - 1)]) * rows.X.row_stride)
    if rows.centre != NULL and n_features >= 4:
        transpose_panel(sources, n_features, panel)
        compute_biases(panel, n_features, rows.centre, rows.factor, biases)
    elif is_row_major or is_angular(&encoder.metric.formula):
        for lane in range(FLOAT_PANEL):
            code = encode_row(encoder, rows, first + chosen[min(lane, count - 1)], words)
            biases[lane], sources[lane] = code.bias if code.in_range else INFINITY, words
            words += n_features
        transpose_panel(sources, max(n_features, 4), panel)
    else:
        if rows.X.is_double:
            gather_panel(<const double*>NULL, &rows.X, sources, is_run, centre, &encoder.factors[0], panel)
        else:
            gather_panel(<const float*>NULL, &rows.X, sources, is_run, centre, &encoder.factors[0], panel)
        compute_biases(panel, n_features, NULL, 0, biases)
