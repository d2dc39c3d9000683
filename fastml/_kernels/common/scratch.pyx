"""Working memory for one kernel call."""

from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_FromStringAndSize

cdef enum:
    CACHE_LINE = 64


cdef class Scratch:
    """Hands out uninitialised, cache-aligned memory that lives as long as this object."""

    def __cinit__(self):
        self.blocks = []

    cdef void* take(self, Py_ssize_t n_bytes) except NULL:
        cdef bytes block = PyBytes_FromStringAndSize(NULL, n_bytes + CACHE_LINE)
        self.blocks.append(block)
        return <void*>((<size_t>PyBytes_AS_STRING(block) // CACHE_LINE + 1) * CACHE_LINE)

    cdef void* take_for_rows(self, Py_ssize_t n_bytes) except NULL:
        """Return the same from NumPy, which asks for huge pages. On small ones, scattered rows would miss the TLB."""
        import numpy

        cdef unsigned char[::1] block = numpy.empty(n_bytes + CACHE_LINE, numpy.uint8)
        self.blocks.append(block)
        return <void*>((<size_t>&block[0] // CACHE_LINE + 1) * CACHE_LINE)
