"""The number that is subtracted from a node's targets before they are put in fixed point."""

from libc.math cimport fabs, ldexp, nearbyint

from .targets cimport SCALE_BITS, scale_for


cdef inline double centre_for(double value, double mean_deviation) noexcept nogil:
    """Return a round number within the mean deviation of a value, so that integer targets stay exact, and ties too."""
    cdef double step = ldexp(1 / scale_for(mean_deviation), SCALE_BITS - 1) if mean_deviation > 1e-280 else 0.0
    return nearbyint(value / step) * step if step > fabs(value) * 1e-15 else value
