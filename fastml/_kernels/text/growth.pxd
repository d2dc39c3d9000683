"""Arrays that grow without the GIL. Their memory is Python's, so tracemalloc sees it."""

from cpython.mem cimport PyMem_RawRealloc
from posix.mman cimport MADV_DONTNEED, madvise
from posix.unistd cimport _SC_PAGESIZE, sysconf

cdef enum:
    MIN_RELEASED_BYTES = 1 << 17  # less is not worth a system call and the page faults of its next user


cdef inline int out_of_memory() except -1 nogil:
    with gil:
        raise MemoryError


cdef inline int reserve(void* array, Py_ssize_t* capacity, Py_ssize_t count, Py_ssize_t item_size) except -1 nogil:
    """Make room for `count` items. `array` is the address of the pointer, which stays valid if this fails."""
    cdef void* moved
    if count > capacity[0]:
        count = max(count, capacity[0] + capacity[0] // 2)
        moved = PyMem_RawRealloc((<void**>array)[0], count * item_size)
        if moved == NULL:
            return out_of_memory()
        (<void**>array)[0], capacity[0] = moved, count
    return 0


cdef inline void release_pages(void* array, Py_ssize_t n_bytes) noexcept nogil:
    """Return the inner pages of an array that is about to be freed to the system.

    `free` keeps them for the thread that allocated them, where they cannot become part of the large matrix to come.
    """
    cdef Py_ssize_t page = sysconf(_SC_PAGESIZE), gap = -<size_t>array % page
    if n_bytes - gap >= MIN_RELEASED_BYTES + page:
        madvise(<char*>array + gap, (n_bytes - gap) & -page, MADV_DONTNEED)
