"""Sines and arcsines that give the same bits for a scalar and in any vector, which the C library's do not.

Each polynomial is a Taylor series economised by Chebyshev polynomials, which leaves a relative error under 2^-57. It is
evaluated by Estrin's scheme, whose terms do not wait for each other. With rounding, a sine errs by under 6 u and an
arcsine by under 8 u, relatively, where u is 2^-53.
"""

from libc.math cimport M_1_PI, M_PI_2, fabs, sin, sqrt

from ..common.simd cimport DOUBLE_LANES, vat_most, vd, vfill, vif_less, vsplat, vsqrt

ctypedef fused doubles:
    double
    vd

cdef enum:
    MAX_REDUCED_ANGLE = 1 << 20
    ALL_LANES = (1 << DOUBLE_LANES) - 1


cdef inline doubles linear(doubles z, double constant, double slope) noexcept nogil:
    return vfill(z, constant) + vfill(z, slope) * z


cdef inline doubles sine_series(doubles x) noexcept nogil:
    """Return sin(x), for |x| <= 1.58."""
    cdef doubles z = x * x
    cdef doubles z2 = z * z
    cdef doubles low = (linear(z, -0.16666666666666666, 0.008333333333333314)
                        + z2 * linear(z, -0.00019841269841253773, 2.755731921884102e-06))
    cdef doubles high = (linear(z, -2.5052107576191865e-08, 1.605897468213816e-10)
                         + z2 * linear(z, -7.643886810929771e-13, 2.730409996620595e-15))
    return x + x * z * (low + z2 * z2 * high)


cdef inline doubles arcsine_series(doubles x, doubles z) noexcept nogil:
    """Return asin(x), for |x| <= 1 / 2, given its square z."""
    cdef doubles z2 = z * z
    cdef doubles z4 = z2 * z2
    cdef doubles low = (linear(z, 0.16666666666666669, 0.0749999999999834)
                        + z2 * linear(z, 0.04464285714653523, 0.03038194412500875))
    cdef doubles middle = (linear(z, 0.022372173467043486, 0.017352380709839098)
                           + z2 * linear(z, 0.013971387083102126, 0.011477517005507197))
    cdef doubles high = (linear(z, 0.010333372152967063, 0.005413184483716408)
                         + z2 * linear(z, 0.01751883397953609, -0.015032162599246056)
                         + z4 * vfill(z, 0.028878362746449324))
    return x + x * z * (low + z4 * (middle + z4 * high))


cdef inline doubles modulo_pi(doubles x) noexcept nogil:
    """Return x less the nearest multiple of pi, for |x| <= MAX_REDUCED_ANGLE.

    As Cody and Waite do, pi is taken in three parts. The first two have 33 bits, so their multiples are exact.
    """
    cdef doubles shift = vfill(x, 6755399441055744.0)  # 1.5 * 2^52: adding it rounds to a whole number
    cdef doubles n = x * vfill(x, M_1_PI) + shift
    n = n - shift
    return (x - n * vfill(x, 3.1415926534682512) - n * vfill(x, 1.215420100718692e-10)
            - n * vfill(x, 5.825464112186712e-20))


cdef inline doubles unsigned_sine(doubles x) noexcept nogil:
    """Return sin(x) or its negative. No lane of a vector may exceed MAX_REDUCED_ANGLE."""
    if doubles is double:
        if fabs(x) <= 1.5:
            return sine_series(x)
        if not fabs(x) <= MAX_REDUCED_ANGLE:
            return sin(x)
    return sine_series(<doubles>modulo_pi(x))


cdef inline doubles arcsine_of_root(doubles square) noexcept nogil:
    """Return asin(sqrt(square)), for a square from 0 to 1.

    Above 1 / 2, it uses asin(x) = pi / 2 - 2 asin(sqrt((1 - x) / 2)).
    """
    cdef doubles x = vsqrt(square)
    cdef doubles z = (vfill(x, 1) - x) * vfill(x, 0.5)
    cdef doubles angle
    if doubles is double:
        return arcsine_series(x, square) if square <= 0.25 else M_PI_2 - 2 * arcsine_series[double](sqrt(z), z)
    else:
        if vat_most(square, vsplat(0.25)) == ALL_LANES:
            return arcsine_series(x, square)
        x = vif_less(vsplat(0.25), square, vsqrt(z), x)
        z = vif_less(vsplat(0.25), square, z, square)
        angle = arcsine_series(x, z)
        return vif_less(vsplat(0.25), square, vsplat(M_PI_2) - (angle + angle), angle)
