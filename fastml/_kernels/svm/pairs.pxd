"""Pairs of classes are numbered in the order (0, 1), (0, 2), ..., (1, 2), ..."""


cdef inline Py_ssize_t pair_number(Py_ssize_t one, Py_ssize_t other, Py_ssize_t n_classes) noexcept nogil:
    cdef Py_ssize_t first = min(one, other), second = max(one, other)
    return first * (2 * n_classes - first - 3) // 2 + second - 1
