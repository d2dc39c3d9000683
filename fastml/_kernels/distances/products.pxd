"""The float64 tile of dot products by fused multiply-adds, which take half as many instructions as the exact one."""

from ..common.simd cimport (
    DOUBLE_LANES, DOUBLE_PANEL, TILE_SIZE, TILE_VECTORS, assume, prefetch, vd, vload, vmuladd, vsplat,
)


cdef inline void fused_products(const double* rows, Py_ssize_t height, const double* panel, Py_ssize_t n_features,
                                const double* ahead, vd* out) noexcept nogil:
    """Write the products of `height` consecutive rows with a panel, in the layout and on the conditions of `tile`.

    Unless `ahead` is NULL, a vector for each feature is prefetched from there.
    """
    cdef vd totals[TILE_SIZE]
    cdef vd value, column
    cdef Py_ssize_t feature, row, v
    assume(n_features > 0)
    for v in range(height * TILE_VECTORS):
        totals[v] = vsplat(0.0)
    for feature in range(n_features):
        if ahead != NULL:
            prefetch(ahead + feature * DOUBLE_LANES)
        for row in range(height):
            value = vsplat(rows[row * n_features + feature])
            for v in range(TILE_VECTORS):
                column = vload(panel + feature * DOUBLE_PANEL + v * DOUBLE_LANES)
                totals[row * TILE_VECTORS + v] = vmuladd(value, column, totals[row * TILE_VECTORS + v])
    for v in range(height * TILE_VECTORS):
        out[v] = totals[v]
