"""The micro-kernel: a tile of a few rows against one panel, with every total held in a register.

A panel is TILE_VECTORS vectors' worth of rows, transposed so that each row has a lane:

    panel[feature * width + lane]     width = FLOAT_PANEL or DOUBLE_PANEL

Each step broadcasts one value of a row against a feature of the whole panel, so a pair's total is built
in feature order and nothing is ever summed across lanes.
"""

from .metric cimport Formula, Term, accumulate
from ..common.simd cimport TILE_VECTORS, assume, real, vd, vec, vf, vload, vsplat


cdef inline void tile(Term* term, const Formula* formula, vec* totals, const real* rows, Py_ssize_t row_stride,
                      Py_ssize_t height, const real* panel, Py_ssize_t n_features,
                      const double* weights) noexcept nogil:
    """Add the terms between `height` rows and a panel to `totals[row * TILE_VECTORS + v]`.

    `height` must be a compile-time constant and `n_features` positive. A constant NULL for `weights` removes their test
    from the loop.
    """
    cdef Py_ssize_t lanes = sizeof(vec) // sizeof(real), feature, row, v
    cdef vec value, column
    assume(n_features > 0)  # if the loop could be skipped, the compiler would also keep the totals in memory
    if (real is float and vec is vf) or (real is double and vec is vd):
        for feature in range(n_features):
            for row in range(height):
                value = vsplat(rows[row * row_stride + feature])
                for v in range(TILE_VECTORS):
                    column = vload(panel + (feature * TILE_VECTORS + v) * lanes)
                    totals[row * TILE_VECTORS + v] = accumulate(
                        term, formula, totals[row * TILE_VECTORS + v], value, column, weights, feature)


cdef inline void narrow_tile(Term* term, const Formula* formula, vec* totals, const real** rows, Py_ssize_t height,
                             const real* panel, Py_ssize_t width, Py_ssize_t stride,
                             Py_ssize_t n_features) noexcept nogil:
    """Like `tile`, for scattered rows and for panels one vector wide, which waste fewer lanes on few centres.

    It reads `width` panels, `stride` values apart, and adds to `totals[row * width + v]`.
    """
    cdef Py_ssize_t lanes = sizeof(vec) // sizeof(real), feature, row, v
    cdef vec value, column
    assume(n_features > 0)  # if the loop could be skipped, the compiler would also keep the totals in memory
    if (real is float and vec is vf) or (real is double and vec is vd):
        for feature in range(n_features):
            for row in range(height):
                value = vsplat(rows[row][feature])
                for v in range(width):
                    column = vload(panel + v * stride + feature * lanes)
                    totals[row * width + v] = accumulate(
                        term, formula, totals[row * width + v], column, value, NULL, feature)
