"""Shares short tasks between threads, without the GIL.

Each split of a tree is a few parallel steps of some microseconds, and waking a thread through Python takes longer than
that. So threads of the pool wait in `assist` for a whole fit. The leader claims tasks like any of them, and waits only
for tasks that are under way. A helper that is late, or that never comes, therefore delays nobody.
"""

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from libc.string cimport memset
from posix.time cimport CLOCK_THREAD_CPUTIME_ID, clock_gettime, timespec
from posix.unistd cimport usleep

from .atomic cimport atomic_load, atomic_store, fetch_add
from .simd cimport spin_pause

cdef extern from "<sched.h>" nogil:
    int sched_yield()

cdef extern from * nogil:
    enum:
        ACQUIRE "__ATOMIC_ACQUIRE"
        RELEASE "__ATOMIC_RELEASE"

cdef enum:
    SPINS = 200  # some microseconds
    YIELDS = 1000  # some hundreds of microseconds, if no other thread wants the core
    SLEEP_MICROSECONDS = 200
    BATCH_NANOSECONDS = 30_000  # every claim moves one cache line between cores, so short tasks are claimed together
    NANOSECONDS_PER_CHECKPOINT = 10_000_000

cdef object observer = None


def observe(callback):
    """Have leaders run shared tasks alone, and pass each job's list of seconds to `callback`. None ends that.

    It is for estimating the gain from more cores than the machine has.
    """
    global observer
    observer = callback


cdef double thread_seconds() noexcept nogil:
    cdef timespec now
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now)
    return now.tv_sec + 1e-9 * now.tv_nsec


cdef int run_observed(Task task, void* context, Py_ssize_t n_tasks) except -1 with gil:
    cdef double start = thread_seconds()
    seconds = []
    for index in range(n_tasks):
        task(context, index, 0)
        seconds.append(thread_seconds() - start)
        start += seconds[index]
    observer(seconds)
    return 0


cdef inline void back_off(Py_ssize_t n_waits) noexcept nogil:
    """Wait a moment. The longer a thread has waited, the more readily it gives up its core."""
    if n_waits < SPINS:
        spin_pause()
    elif n_waits < SPINS + YIELDS:
        sched_yield()
    else:
        usleep(SLEEP_MICROSECONDS)


cdef Py_ssize_t run_batch(Job* job, Py_ssize_t worker) noexcept nogil:
    """Claim and run the next few tasks, and return how many there were.

    The job's task and context are read after the claim, which keeps the leader from replacing them. The size of the
    batch may be an earlier job's, which does no harm.
    """
    if atomic_load(&job.n_unclaimed, ACQUIRE) <= 0:
        return 0
    cdef int64_t size = atomic_load(&job.batch_size, ACQUIRE), n_unclaimed = fetch_add(&job.n_unclaimed, -size), i
    if n_unclaimed <= 0:
        return 0
    cdef Task task = job.task
    cdef void* context = job.context
    cdef Py_ssize_t first = job.n_tasks - n_unclaimed
    size = min(size, n_unclaimed)
    for i in range(size):
        task(context, first + i, worker)
    fetch_add(&job.n_done, size)
    return size


cdef void finish(Job* job) noexcept nogil:
    """Withdraw any tasks that are left, and wait for those under way. What they wrote is then visible."""
    cdef int64_t n_withdrawn = max(fetch_add(&job.n_unclaimed, -job.n_tasks), 0)
    cdef Py_ssize_t n_waits = 0
    while atomic_load(&job.n_done, ACQUIRE) != job.n_tasks - n_withdrawn:
        back_off(n_waits)
        n_waits += 1


@cython.final
cdef class Team:
    """A leader, which is worker 0, and its helpers. A job of under `serial_nanoseconds` stays with the leader.

    The leader calls `checkpoint` now and then, which may raise to stop it.
    """

    def __cinit__(self, Py_ssize_t n_workers, double serial_nanoseconds, checkpoint):
        self.n_workers, self.serial_nanoseconds, self.checkpoint = max(n_workers, 1), serial_nanoseconds, checkpoint
        self.scratch = Scratch()
        self.job = <Job*>memset(self.scratch.take(sizeof(Job)), 0, sizeof(Job))

    def assist(self, Py_ssize_t worker):
        """Run tasks until the team is dismissed. Each helper has its own number, from 1."""
        cdef Py_ssize_t n_waits = 0
        if not 0 < worker < self.n_workers:
            raise ValueError("The team has no such helper.")
        with nogil:
            while not atomic_load(&self.job.is_dismissed, ACQUIRE):
                if run_batch(self.job, worker):
                    n_waits = 0
                else:
                    back_off(n_waits)
                    n_waits += 1

    def dismiss(self):
        """Let the helpers return to the pool."""
        atomic_store(&self.job.is_dismissed, True, RELEASE)

    cdef int run(self, Task task, void* context, Py_ssize_t n_tasks, double nanoseconds) except -1 nogil:
        """Run tasks that take about this long in all. No task may wait for another, and none outlasts this call."""
        cdef Py_ssize_t index, n_run = 1
        if self.n_workers == 1 or n_tasks < 2 or nanoseconds < self.serial_nanoseconds:
            for index in range(n_tasks):
                task(context, index, 0)
                self.count_work(nanoseconds / n_tasks)
            return 0
        if observer is not None:
            return run_observed(task, context, n_tasks)
        self.job.task, self.job.context, self.job.n_tasks, self.job.n_done = task, context, n_tasks, 0
        cdef double size = min(n_tasks * BATCH_NANOSECONDS / (nanoseconds + 1), n_tasks // (4 * self.n_workers))
        atomic_store(&self.job.batch_size, max(<int64_t>size, 1), RELEASE)
        atomic_store(&self.job.n_unclaimed, n_tasks, RELEASE)
        try:
            while n_run:
                n_run = run_batch(self.job, 0)
                self.count_work(n_run * nanoseconds / n_tasks)
        finally:
            finish(self.job)
        return 0

    cdef int count_work(self, double nanoseconds) except -1 nogil:
        self.unchecked_nanoseconds += nanoseconds
        if self.unchecked_nanoseconds > NANOSECONDS_PER_CHECKPOINT:
            self.unchecked_nanoseconds = 0
            with gil:
                PyErr_CheckSignals()
                self.checkpoint()
        return 0
