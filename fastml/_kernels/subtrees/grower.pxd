"""The declarations of grower.pyx."""

cimport cython
from libc.stdint cimport int32_t, uint64_t

from ..common.checkpoint cimport Checkpoint
from ..common.scratch cimport Scratch
from ..tree.columns cimport Columns
from ..tree.node cimport Node
from ..tree.records cimport NodeRecord, SplitRecord
from ..tree.splitter cimport SplitContext

cdef enum:
    MAX_SPLITS = 63


@cython.final
cdef class SubtreeGrower:
    cdef SplitContext context
    cdef Columns columns
    cdef Scratch scratch
    cdef void* tiles  # one of each width
    cdef void* search
    cdef uint64_t* rows_by_slot
    cdef Checkpoint* checkpoint
    cdef int32_t rows_below[MAX_SPLITS]  # the rows of X on each side of each threshold
    cdef int32_t rows_above[MAX_SPLITS]

    # The result of `grow`. Each split makes two nodes.
    cdef Py_ssize_t n_splits, max_depth
    cdef SplitRecord splits[MAX_SPLITS]
    cdef NodeRecord nodes[2 * MAX_SPLITS]
    cdef double means[2 * MAX_SPLITS]

    cdef bint suits_node(self, const Node* node) noexcept nogil
    cdef int grow(self, const Node* node, Checkpoint* checkpoint) except -1 nogil
