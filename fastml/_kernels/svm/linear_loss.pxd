from ..common.scratch cimport Scratch
from .linear_rows cimport Rows


cdef enum Task:
    UPDATE
    PROJECT
    PROBE
    MULTIPLY
    SQUARE
    MEASURE


cdef struct Sums:
    # What a task finds out about a block of rows, or about all.
    double value  # of the loss
    double slope, curvature  # its derivatives along the direction
    double n_changed  # rows that moved to another piece
    double gap, violation  # of the loss that is not smoothed


cdef class PiecewiseLoss:
    cdef object held, map_blocks
    cdef Scratch scratch
    cdef Rows rows
    cdef const double[::1] lower, upper, costs
    cdef readonly object curvatures, pull
    cdef Py_ssize_t n_blocks, block_rows, pitch
    cdef readonly bint keeps_hessian
    cdef double stiffness, reach
    cdef double* scores
    cdef double* moves
    cdef double* shifts
    cdef double* duals
    cdef double* row_curvatures
    cdef double* pieces
    cdef double* total_pull
    cdef double* block_pulls
    cdef double* block_products
    cdef double* block_hessians
    cdef Sums* block_sums
    cdef Sums total  # of the latest task
    # The task in hand, and its arguments.
    cdef Task task
    cdef const double* vector
    cdef double length
    cdef bint is_fresh

    cdef const Sums* run(self, Task task) except NULL nogil
    cdef void run_block(self, Py_ssize_t block) noexcept nogil
    cdef Sums update_block(self, Py_ssize_t block, Py_ssize_t start, Py_ssize_t stop) noexcept nogil
    cdef void update_strip(self, Py_ssize_t start, Py_ssize_t count, double* dual_changes, double* curvature_changes,
                           Sums* sums) noexcept nogil
    cdef Sums probe_block(self, Py_ssize_t start, Py_ssize_t stop) noexcept nogil
    cdef Sums measure_block(self, Py_ssize_t start, Py_ssize_t stop) noexcept nogil
    cdef void sum_blocks(self, const double* blocks, Py_ssize_t pitch, Py_ssize_t size, double* out) noexcept nogil
    cdef const Sums* advance(self, double length, bint is_fresh) except NULL nogil
    cdef int aim(self, const double* direction) except -1 nogil
    cdef const Sums* probe(self, double length) except NULL nogil
    cdef void smooth(self, double stiffness, const double* duals) noexcept nogil
