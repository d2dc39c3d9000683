"""Memory for the arrays that have an entry for each row."""

from ..common.scratch cimport Scratch


cdef inline void* take_for_rows(Scratch scratch, Py_ssize_t n_bytes) except NULL:
    """Return what `Scratch.take` does, but from NumPy, which asks for huge pages.

    A node's rows are scattered, so on small pages nearly every one would miss the TLB.
    """
    import numpy

    cdef unsigned char[::1] block = numpy.empty(n_bytes + 64, numpy.uint8)
    scratch.blocks.append(block)
    return <void*>((<size_t>&block[0] // 64 + 1) * 64)
