"""Runs `nogil` kernels over blocks, on one pool of threads that the whole process shares.

The calling thread works through the blocks too, and helpers join it if they are free. So a call never waits
for the pool, and Python sees Ctrl-C between two blocks. A block should take well under a second, or call
`checkpoint` that often.
"""

import contextvars
import os
import threading
from collections.abc import Callable, Sequence
from queue import SimpleQueue
from typing import Any, TypeVar

from .machine import thread_count
from .progress import Progress

Block = TypeVar("Block")
Result = TypeVar("Result")

_current_job: contextvars.ContextVar["_Job | None"] = contextvars.ContextVar("fastml_job", default=None)


class _Abandoned(BaseException):
    """Unwinds a block whose call has been interrupted."""


class _Job:
    def __init__(self, work: Callable[[Any], Any], blocks: Sequence[Any]) -> None:
        self.work: Any = work
        self.blocks = blocks
        self.results: list[Any] = [None] * len(blocks)
        self.errors: dict[int, BaseException] = {}
        self.n_claimed = self.n_done = 0
        self.abandoned = False
        # Both are written in C. Ctrl-C could leave a Condition locked, and its helpers waiting for ever.
        self.lock = threading.Lock()
        self.endings: SimpleQueue[None] = SimpleQueue()

    def run_next(self, held_errors: type[BaseException]) -> bool:
        """Blocks are claimed in order, so when one fails every earlier one is already under way."""
        with self.lock:
            position = self.n_claimed
            if self.abandoned or self.errors or position == len(self.blocks):
                return False
            self.n_claimed += 1
        try:
            self.results[position] = self.work(self.blocks[position])
        except held_errors as error:
            self.errors[position] = error
        with self.lock:
            self.n_done += 1
        self.endings.put(None)
        return True

    def assist(self) -> None:
        while self.run_next(BaseException):
            pass

    def lead(self, progress: Progress) -> list[Any]:
        while self.run_next(Exception):
            progress.reach(self.n_done)
        while self.n_done < self.n_claimed:
            self.endings.get()
        if self.errors:
            raise self.errors[min(self.errors)]
        return self.results

    def abandon(self) -> None:
        """Stop the helpers, and free the data from invitations that are still in the queue."""
        self.abandoned = True
        self.work, self.blocks, self.results, self.errors = None, (), [], {}


class _Pool:
    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self.invitations: SimpleQueue[tuple[contextvars.Context, _Job]] = SimpleQueue()
        self.lock = threading.Lock()
        self.size = 0

    def invite(self, job: _Job, n_helpers: int) -> None:
        with self.lock:
            while self.size < n_helpers:
                try:
                    threading.Thread(target=self.serve, name=f"fastml-{self.size}", daemon=True).start()
                except RuntimeError:  # out of threads, or shutting down: the caller can do the work alone
                    break
                self.size += 1
        for _ in range(min(n_helpers, self.size)):
            self.invitations.put((contextvars.copy_context(), job))

    def serve(self) -> None:
        while True:
            context, job = self.invitations.get()
            context.run(job.assist)


_pool = _Pool()
os.register_at_fork(after_in_child=_pool.reset)  # threads do not survive a fork


def available_threads(n_jobs: int | None) -> int:
    """A call made from inside a block keeps to that block's thread."""
    return 1 if _current_job.get() else thread_count(n_jobs)


def checkpoint() -> None:
    """Ends a long block early once its call has been interrupted."""
    job = _current_job.get()
    if job is not None and job.abandoned:
        raise _Abandoned


def map_blocks(
    work: Callable[[Block], Result], blocks: Sequence[Block], n_jobs: int | None = None, label: str = "fastml"
) -> list[Result]:
    """`work` of each block, in block order. If several blocks fail, the first one's error is raised."""
    if len(blocks) < 2 or _current_job.get():
        results = []
        for block in blocks:
            checkpoint()
            results.append(work(block))
        return results
    n_helpers = min(thread_count(n_jobs), len(blocks)) - 1
    job = _Job(work, blocks)
    try:
        return contextvars.copy_context().run(_share_out, job, n_helpers, label)
    finally:
        job.abandon()


def _share_out(job: _Job, n_helpers: int, label: str) -> list[Any]:
    """Runs in a context of its own, so that there is nothing to undo when Ctrl-C arrives."""
    _current_job.set(job)
    _pool.invite(job, n_helpers)
    with Progress(label, len(job.blocks)) as progress:
        return job.lead(progress)


def fold_blocks(
    work: Callable[[Block], Result],
    blocks: Sequence[Block],
    absorb: Callable[[Result], object],
    n_jobs: int | None = None,
    label: str = "fastml",
) -> None:
    """`absorb` each block's result in block order, as soon as its turn comes, so that few are held at once."""
    waiting: dict[int, Result] = {}
    lock, turn = threading.Lock(), 0

    def run(position: int) -> None:
        nonlocal turn
        result = work(blocks[position])
        with lock:
            waiting[position] = result
            while turn in waiting:
                absorb(waiting.pop(turn))
                turn += 1

    map_blocks(run, range(len(blocks)), n_jobs, label)


def spans(count: int, size: int) -> list[slice]:
    """`range(count)` in slices of `size`, the last perhaps shorter."""
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]
