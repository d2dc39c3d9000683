"""Arrays that grow without the GIL. Their memory is Python's, so tracemalloc sees it."""

from cpython.mem cimport PyMem_RawRealloc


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
