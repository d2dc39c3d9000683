# A disjoint-set forest. `parents[i]` is the parent of element i, and a root is its own parent.
from libc.stdint cimport int64_t


cdef inline int64_t find_root(int64_t* parents, int64_t element) noexcept nogil:
    """Return the root of an element's set, halving the path to it."""
    while parents[element] != element:
        parents[element] = parents[parents[element]]
        element = parents[element]
    return element


cdef inline bint unite(int64_t* parents, int64_t first, int64_t second) noexcept nogil:
    """Join two elements' sets, and return whether they were apart. A set's root is always its lowest element."""
    first, second = find_root(parents, first), find_root(parents, second)
    parents[max(first, second)] = min(first, second)
    return first != second
