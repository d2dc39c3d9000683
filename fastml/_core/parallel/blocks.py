"""Runs `nogil` kernels over blocks, on one pool of threads that the whole process shares.

The calling thread works through the blocks too, and helpers join it if they are free. So a call never waits
for the pool, and Python sees Ctrl-C between two blocks. A block should take well under a second, or call
`checkpoint` that often.
"""

import atexit
import contextvars
import os
import threading
import time
from collections.abc import Callable, Sequence
from queue import SimpleQueue
from typing import Any, TypeVar

from ..._kernels.common.counter import Counter
from .blas import inherited_blas_limit
from .machine import thread_count
from .progress import Progress

Block = TypeVar("Block")
Result = TypeVar("Result")

_UNMERGED_BLOCKS_PER_THREAD = 4
_POLL_SECONDS = 1e-4
_IDLE_MICROSECONDS = 500  # for which a helper stays awake; the steps of an iterative fit come sooner
_SPIN_MICROSECONDS = 200  # for which the caller does, while the last blocks end
_EXIT_SECONDS = 5  # for which an exit waits for interrupted blocks; a user's own function may never return

_current_job: contextvars.ContextVar["_Job | None"] = contextvars.ContextVar("fastml_job", default=None)


class _Cancelled(BaseException):
    """Unwinds a block whose call has been interrupted."""


class _Job:
    """One call of `map_blocks`, whose blocks the calling thread and its helpers claim one at a time."""

    def __init__(self, work: Callable[[Any], Any], blocks: Sequence[Any]) -> None:
        self.work: Any = work
        self.blocks = blocks
        self.results: list[Any] = [None] * len(blocks)
        self.errors: dict[int, BaseException] = {}
        self.n_claimed = self.n_done = 0
        self.is_cancelled = False
        # Both are written in C. Ctrl-C could leave a Condition locked, and its helpers waiting for ever.
        self.lock = threading.Lock()
        self.completions: SimpleQueue[None] = SimpleQueue()

    def run_next(self, stored_errors: type[BaseException]) -> bool:
        """Run the next block, and return False if there is none. Errors of the given type are stored, not raised.

        Blocks are claimed in order, so when one fails every earlier one is already under way.
        """
        with self.lock:
            position = self.n_claimed
            if self.is_cancelled or self.errors or position == len(self.blocks):
                return False
            self.n_claimed += 1
        try:
            self.results[position] = self.work(self.blocks[position])
        except stored_errors as error:
            self.errors[position] = error
        finally:
            with self.lock:
                self.n_done += 1
        self.completions.put(None)
        return True

    def run_as_helper(self) -> None:
        """Run blocks on a thread of the pool until none is left."""
        with inherited_blas_limit():
            while self.run_next(BaseException):
                pass

    def run_as_caller(self, progress: Progress) -> list[Any]:
        """Run blocks on the calling thread, wait for the helpers, and return the results or raise the first error."""
        while self.run_next(Exception):
            progress.reach(self.n_done)
        seen = _pool.n_returns.value
        while self.n_done < self.n_claimed and _pool.n_returns.spin(seen, _SPIN_MICROSECONDS):
            seen = _pool.n_returns.value
        while self.n_done < self.n_claimed:
            self.completions.get()
        if self.errors:
            raise self.errors[min(self.errors)]
        return self.results

    def cancel(self) -> None:
        """Stop the helpers, and release the data, since the pool's queue may still refer to this job."""
        self.is_cancelled = True
        self.work, self.blocks, self.results, self.errors = None, (), [], {}


class _Pool:
    """Daemon threads, started on first need, that take jobs from one queue."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self.queue: SimpleQueue[tuple[contextvars.Context, _Job]] = SimpleQueue()
        self.lock = threading.Lock()
        self.size = 0
        self.busy: dict[int, _Job] = {}  # by the identifier of the helper
        self.n_offers, self.n_returns = Counter(), Counter()  # of jobs, and of helpers from them

    def submit(self, job: _Job, n_helpers: int) -> None:
        """Offer a job to `n_helpers` threads."""
        with self.lock:
            while self.size < n_helpers:
                try:
                    threading.Thread(target=self.run_worker, name=f"fastml-{self.size}", daemon=True).start()
                except RuntimeError:  # out of threads, or shutting down: the caller can do the work alone
                    break
                self.size += 1
        for _ in range(min(n_helpers, self.size)):
            self.queue.put((contextvars.copy_context(), job))
        if n_helpers:
            self.n_offers.increment()

    def run_worker(self) -> None:
        while True:
            context, job = self.queue.get()
            self.busy[threading.get_ident()] = job
            context.run(job.run_as_helper)
            del context, job, self.busy[threading.get_ident()]  # or an idle thread would keep whatever they refer to
            seen = self.n_offers.value
            self.n_offers.idle(seen, _IDLE_MICROSECONDS if self.queue.empty() else 0, self.n_returns)

    def wait_for_interrupted(self) -> None:
        """Let the blocks of interrupted calls reach their checkpoints, before the interpreter is taken down.

        A kernel that asked for the GIL after that, or was still in BLAS as it unloads, would crash the process.
        """
        deadline = time.monotonic() + _EXIT_SECONDS
        while any(job.is_cancelled for job in self.busy.copy().values()) and time.monotonic() < deadline:
            time.sleep(_POLL_SECONDS)


_pool = _Pool()
atexit.register(_pool.wait_for_interrupted)
os.register_at_fork(after_in_child=_pool.reset)  # threads do not survive a fork


def _running_job() -> _Job | None:
    """Return the job that this code is a block of. A copy of a block's context may outlive the job."""
    job = _current_job.get()
    return None if job is None or (job.is_cancelled and job.n_done == job.n_claimed) else job


def available_threads(n_jobs: int | None) -> int:
    """Return how many threads a call may use. One that is made from inside a block keeps to that block's thread."""
    return 1 if _running_job() else thread_count(n_jobs)


def checkpoint() -> None:
    """End a long block early if its call has been interrupted."""
    job = _running_job()
    if job is not None and job.is_cancelled:
        raise _Cancelled


def map_blocks(
    work: Callable[[Block], Result], blocks: Sequence[Block], n_jobs: int | None = None, label: str = "fastml"
) -> list[Result]:
    """Return `work(block)` for each block, in order. If several blocks fail, the first one's error is raised."""
    if len(blocks) < 2 or _running_job():
        results = []
        for block in blocks:
            checkpoint()
            results.append(work(block))
        return results
    n_helpers = min(thread_count(n_jobs), len(blocks)) - 1
    job = _Job(work, blocks)
    try:
        return contextvars.copy_context().run(_run_job, job, n_helpers, label)
    finally:
        job.cancel()


def _run_job(job: _Job, n_helpers: int, label: str) -> list[Any]:
    """Run a job. It is called in a copy of the context, so that there is nothing to undo when Ctrl-C arrives."""
    _current_job.set(job)
    _pool.submit(job, n_helpers)
    with Progress(label, len(job.blocks)) as progress:
        return job.run_as_caller(progress)


def start_helpers(assist: Callable[[int], object], n_helpers: int) -> None:
    """Call `assist(1)` to `assist(n_helpers)` on threads of the pool, as they become free, and wait for none of them.

    It is for a kernel that hands out its own tasks, because they are too short for a Python call each. The caller must
    be able to do all of them alone, and must make `assist` return when it has finished or failed.
    """
    _pool.submit(_Job(assist, range(1, n_helpers + 1)), n_helpers)


def fold_blocks(
    work: Callable[[Block], Result],
    blocks: Sequence[Block],
    merge: Callable[[Result], object],
    n_jobs: int | None = None,
    label: str = "fastml",
) -> None:
    """Pass each block's result to `merge`, in block order and as early as possible, so that few are held at once.

    If one thread stalls, as on a busy machine, the others go a few blocks ahead and then wait for it.
    """
    waiting: dict[int, Result] = {}
    lock, next_position, has_failed = threading.Lock(), 0, False
    max_unmerged = _UNMERGED_BLOCKS_PER_THREAD * (available_threads(n_jobs) if len(blocks) > 1 else 1)

    def run(position: int) -> None:
        nonlocal next_position, has_failed
        while position - next_position >= max_unmerged and not has_failed:
            checkpoint()
            time.sleep(_POLL_SECONDS)  # Ctrl-C could leave a Condition locked
        try:
            result = work(blocks[position])
            with lock:
                waiting[position] = result
                while next_position in waiting:
                    merge(waiting.pop(next_position))
                    next_position += 1
        except BaseException:
            has_failed = True
            raise

    map_blocks(run, range(len(blocks)), n_jobs, label)


def spans(count: int, size: int) -> list[slice]:
    """Cut `range(count)` into slices of `size`. The last may be shorter."""
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]


def even_spans(count: int, n_spans: int) -> list[slice]:
    """Cut `range(count)` into at most `n_spans` slices of equal size. The last may be shorter."""
    return spans(count, -(-count // n_spans))


def thread_spans(count: int, n_spans: int, n_threads: int) -> list[slice]:
    """Return `even_spans`, with a few more if they outnumber the threads, so that every thread gets as many."""
    return even_spans(count, n_spans + -n_spans % n_threads * (n_spans > n_threads))
