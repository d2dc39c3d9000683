"""A count that one thread raises while others watch it, awake and without the GIL.

Waking a thread that sleeps takes tens of microseconds, which an iterative fit would pay twice in every step.
"""

cimport cython
from libc.stdint cimport int64_t
from posix.time cimport CLOCK_MONOTONIC, clock_gettime, timespec

from .atomic cimport fetch_add, load
from .simd cimport spin_pause

cdef extern from "<sched.h>" nogil:
    int sched_yield()


cdef inline int64_t microseconds() noexcept nogil:
    cdef timespec now
    clock_gettime(CLOCK_MONOTONIC, &now)
    return now.tv_sec * 1_000_000 + now.tv_nsec // 1000


@cython.final
cdef class Counter:
    cdef int64_t count

    @property
    def value(self):
        return load(&self.count)

    def increment(self):
        fetch_add(&self.count, 1)

    def spin(self, int64_t seen, int64_t timeout):
        """Wait until the count is no longer `seen`. Return False if `timeout` microseconds pass first."""
        cdef int64_t deadline = microseconds() + timeout
        with nogil:
            while load(&self.count) == seen and microseconds() < deadline:
                spin_pause()
        return load(&self.count) != seen

    def idle(self, int64_t seen, int64_t timeout, Counter announcement not None):
        """Wait likewise, but yield the core to any thread that wants it.

        `announcement` is incremented once the GIL is free, so that its watcher can take the GIL without sleeping.
        """
        cdef int64_t deadline = microseconds() + timeout
        with nogil:
            fetch_add(&announcement.count, 1)
            while load(&self.count) == seen and microseconds() < deadline:
                sched_yield()
