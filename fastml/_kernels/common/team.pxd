cimport cython
from libc.stdint cimport int64_t

from .scratch cimport Scratch

ctypedef void (*Task)(void* context, Py_ssize_t index, Py_ssize_t worker) noexcept nogil


cdef struct Job:  # it fills less than one cache line, which is all that waiting threads read
    int64_t n_unclaimed  # late claims take it below 0
    int64_t batch_size  # the tasks in one claim
    int64_t n_done
    int64_t is_dismissed
    Task task
    void* context
    Py_ssize_t n_tasks


@cython.final
cdef class Team:
    cdef readonly Py_ssize_t n_workers
    cdef double serial_nanoseconds
    cdef double unchecked_nanoseconds
    cdef object checkpoint
    cdef Scratch scratch
    cdef Job* job

    cdef int run(self, Task task, void* context, Py_ssize_t n_tasks, double nanoseconds) except -1 nogil
    cdef int count_work(self, double nanoseconds) except -1 nogil
