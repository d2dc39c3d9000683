# build: simd
"""Rounds dense rows for the 16-bit screen, once for all iterations. See quantized.pxd."""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t
from libc.string cimport memcpy

from ..common.dense cimport prefetch_row, view_dense
from ..common.scratch cimport Scratch
from ..common.simd cimport (
    FLOAT_LANES, FLOAT_PANEL, HAS_PAIR_TILES, TILE_VECTORS, vf, vfill, vfrom_whole, vif_less, vleast, vload, vmax,
    vsplat, vstore,
)
from ..distances.quantize cimport Code, Encoder
from .encoding cimport RowEncoder, encode_panel, encode_row, row_encoder, take_panel
from .quantized cimport MAX_NORM, Rounded, Rounding, count_words, max_bias, residual_for, round_pair, round_row

IS_QUICKER = bool(HAS_PAIR_TILES)
NORM_LIMIT = MAX_NORM


def quantize_rows(Encoder encoder not None, rows, float scale, float[:, ::1] out):
    """Write each row's bias and words to a row of `out`, and return the largest residual."""
    cdef Scratch scratch = Scratch()
    cdef RowEncoder encoding = row_encoder(encoder, view_dense(rows), scratch)
    cdef Py_ssize_t n_features = encoding.X.n_features, n_words = count_words(n_features), row
    if out.shape[0] != encoding.X.n_rows or out.shape[1] != 1 + n_words:
        raise ValueError("The output does not fit the rows.")
    cdef float* values = <float*>scratch.take((n_features + FLOAT_LANES) * sizeof(float))
    cdef float* words = <float*>scratch.take((n_words + FLOAT_LANES) * sizeof(float))
    cdef double largest = 0
    cdef Code code
    cdef Rounded rounded
    encoding.takes_zero_rows = False
    with nogil:
        for row in range(encoding.X.n_rows):
            prefetch_row(&encoding.X, row + 4)
            code, out[row, 0] = encode_row(encoder, &encoding, row, values), INFINITY
            if code.in_range and code.bias < max_bias(scale):
                rounded = round_row(values, n_features, scale, words)
                out[row, 0], largest = rounded.square / 2.0, max(largest, rounded.residual)
                memcpy(&out[row, 1], words, n_words * sizeof(float))
    return largest


cdef inline vf round_lanes(const float* panel, Py_ssize_t n_features, vf bias, float scale, float* out) noexcept nogil:
    """Round one vector of a panel's rows, and return their squared errors. Those out of range become zeros."""
    cdef Py_ssize_t n_words = count_words(n_features), word
    cdef vf zero = vfill(bias, 0), limit = vsplat(max_bias(scale)), low, high
    cdef Rounding sums
    sums.squares = zero
    sums.errors = zero
    for word in range(n_words):
        low = vif_less(bias, limit, vload(panel + word * FLOAT_PANEL) * vsplat(scale), zero)
        high = zero
        if n_words + word < n_features:
            high = vif_less(bias, limit, vload(panel + (n_words + word) * FLOAT_PANEL) * vsplat(scale), zero)
        vstore(out + (1 + word) * FLOAT_PANEL, round_pair(low, high, &sums))
    vstore(out, vif_less(bias, limit, vfrom_whole(sums.squares) * vfill(bias, 0.5), vfill(bias, INFINITY)))
    return sums.errors


def quantize_panels(Encoder encoder not None, rows, float scale, float[:, :, ::1] out):
    """Do the same, with each panel of rows transposed: `out[panel, line, lane]`."""
    cdef Scratch scratch = Scratch()
    cdef RowEncoder encoding = row_encoder(encoder, view_dense(rows), scratch)
    cdef Py_ssize_t n_features = encoding.X.n_features, n_rows = encoding.X.n_rows, i, v, at
    if (out.shape[0] != (n_rows + FLOAT_PANEL - 1) // FLOAT_PANEL or out.shape[1] != 1 + count_words(n_features)
            or out.shape[2] != FLOAT_PANEL):
        raise ValueError("The output does not fit the rows.")
    cdef float* words = take_panel(scratch, n_features)
    cdef float* panel = take_panel(scratch, n_features)
    cdef float biases[FLOAT_PANEL]
    cdef int32_t lanes[FLOAT_PANEL]
    cdef vf errors = vsplat(<float>0)
    encoding.takes_zero_rows = False
    with nogil:
        for i in range(FLOAT_PANEL):
            lanes[i] = i
        for i in range(out.shape[0]):
            encode_panel(encoder, &encoding, i * FLOAT_PANEL, lanes, n_rows - i * FLOAT_PANEL, words, panel, biases)
            for v in range(TILE_VECTORS):
                at = v * FLOAT_LANES
                errors = vmax(errors, round_lanes(panel + at, n_features, vload(biases + at), scale, &out[i, 0, at]))
    return residual_for(-vleast(vfill(errors, 0) - errors))
