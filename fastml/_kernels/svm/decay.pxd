"""Exponential decay, which takes most of the time of an RBF kernel on narrow rows.

One exponential is a long chain of dependent instructions, so a panel's vectors go through it side by side.
"""

from libc.float cimport DBL_MAX
from libc.math cimport M_LOG2E

from ..common.simd cimport DOUBLE_LANES, TILE_VECTORS, vd, vload, vmax, vmuladd, vpower_of_two, vsplat, vstore


cdef inline void decay_panel(double* values, double rate) noexcept nogil:
    """Replace a panel of values x >= 0 by exp(-rate x), or by 0 where that is about to be subnormal.

    With -rate x / ln 2 = n + r and |r| <= 1/2, it is 2^n (1 + r p(r)). The polynomial p is the Taylor series of
    (2^r - 1) / r, economised to degree 10 by Chebyshev's polynomials, and is within 2e-17 of it. Adding and subtracting
    1.5 * 2^52 rounds to an integer, and `vpower_of_two` gives 0 for -1023.
    """
    cdef double[11] p = [
        0.6931471805599453, 0.24022650695910097, 0.055504108664821625, 0.009618129107606887, 0.0013333558146406469,
        0.00015403530441738847, 1.5252733841558449e-05, 1.3215442586429446e-06, 1.0178057086967843e-07,
        7.0725862145606216e-09, 4.4558180309131884e-10,
    ]
    cdef vd rounder = vsplat(6755399441055744.0), exponent
    cdef vd factor = vsplat(-min(rate * M_LOG2E, DBL_MAX))
    cdef vd n[TILE_VECTORS]
    cdef vd r[TILE_VECTORS]
    cdef vd series[TILE_VECTORS]
    cdef Py_ssize_t v, degree
    for v in range(TILE_VECTORS):
        exponent = vmax(vsplat(-1023.0), factor * vload(values + v * DOUBLE_LANES))
        n[v] = (exponent + rounder) - rounder
        r[v] = exponent - n[v]
        series[v] = vsplat(p[10])
    for degree in range(9, -1, -1):
        for v in range(TILE_VECTORS):
            series[v] = vmuladd(series[v], r[v], vsplat(p[degree]))
    for v in range(TILE_VECTORS):
        vstore(values + v * DOUBLE_LANES, vmuladd(series[v], r[v], vsplat(1.0)) * vpower_of_two(n[v]))
