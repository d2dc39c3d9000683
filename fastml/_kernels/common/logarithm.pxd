"""A logarithm in plain arithmetic. The C library's last bit varies with the processor, and could tip a near tie."""

from libc.stdint cimport int64_t


cdef union Bits:
    double real
    int64_t whole


cdef inline double natural_log(double x) noexcept nogil:
    """Return ln x for a positive normal x.

    With x = m 2^e and z = (m - 1) / (m + 1), ln m = 2 (z + z^3 / 3 + z^5 / 5 + ...).
    """
    cdef Bits m
    m.real = x
    cdef int64_t exponent = (m.whole - <int64_t>0x3fe6a09e667f3bcdLL) >> 52  # leaves m between sqrt(1/2) and sqrt(2)
    m.whole -= exponent * (<int64_t>1 << 52)
    cdef double z = (m.real - 1) / (m.real + 1), s = z * z, s2 = s * s, s4 = s2 * s2
    cdef double low = (2.0 / 3 + s * (2.0 / 5)) + s2 * (2.0 / 7 + s * (2.0 / 9))
    cdef double high = (2.0 / 11 + s * (2.0 / 13)) + s2 * (2.0 / 15 + s * (2.0 / 17))
    high += s4 * (2.0 / 19 + s * (2.0 / 21))
    return exponent * 0.6931471805599453 + (2 * z + z * s * (low + s4 * high))
