"""Updates that threads make to shared arrays without a lock. Each has the same final result in any order."""

from libc.stdint cimport int64_t

cdef extern from * nogil:
    enum:
        RELAXED "__ATOMIC_RELAXED"
    int64_t atomic_load "__atomic_load_n"(const int64_t* target, int order)
    void atomic_store "__atomic_store_n"(int64_t* target, int64_t value, int order)
    int64_t fetch_add "__sync_fetch_and_add"(int64_t* target, int64_t value)
    bint compare_and_swap "__sync_bool_compare_and_swap"(int64_t* target, int64_t expected, int64_t value)


cdef inline int64_t load(const int64_t* target) noexcept nogil:
    return atomic_load(target, RELAXED)


cdef inline void store(int64_t* target, int64_t value) noexcept nogil:
    atomic_store(target, value, RELAXED)


cdef inline void lower_to(int64_t* target, int64_t value) noexcept nogil:
    """Replace the target by the value, if that is smaller."""
    cdef int64_t current = load(target)
    while value < current and not compare_and_swap(target, current, value):
        current = load(target)


# The forest of common/disjoint_set.pxd, shared between threads. A parent is never above its child, and an element that
# has stopped being a root never is one again. So halving a path may store any ancestor, and only a link needs a swap.

cdef inline int64_t find_shared_root(int64_t* parents, int64_t element) noexcept nogil:
    """Return the root of an element's set. Another thread may link it at any time, so only equal roots prove a fact."""
    cdef int64_t parent = load(parents + element), grandparent = load(parents + parent)
    while parent != grandparent:
        store(parents + element, grandparent)
        element = grandparent
        parent = load(parents + element)
        grandparent = load(parents + parent)
    return parent


cdef inline void unite_shared(int64_t* parents, int64_t first, int64_t second) noexcept nogil:
    """Join two elements' sets under the lower of their roots."""
    while True:
        first, second = find_shared_root(parents, first), find_shared_root(parents, second)
        if first == second or compare_and_swap(parents + max(first, second), max(first, second), min(first, second)):
            return
