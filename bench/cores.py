"""An upper bound on the gain from sixteen cores: python -m bench.cores [--docs] [--steps] [WORKLOAD ...]

The library is told that it has 16 threads. Each parallel call's blocks then run one after another, and their processor
times are scheduled on 16 cores, in the order in which threads would claim them. The bound is the whole time over the
time that remains. It ignores memory bandwidth, waking threads and the GIL, whose share of the blocks' time is sampled.
"""

import argparse
import ctypes
import heapq
import signal
import sys
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from time import thread_time
from typing import Any
from unittest import mock

import fastml
from fastml._core.parallel import blocks, machine
from fastml._core.parallel.blas import one_blas_thread
from fastml._kernels.common.team import observe

from .compiler import load_c
from .report import duration, publish
from .workload import MissingData, Workload
from .workloads import WORKLOADS

CORES = 16
SAMPLE_SECONDS = 2e-4
LEAST_SECONDS = 0.1  # on one core; a quicker workload is not a large one
REPEAT_BELOW_SECONDS = 1.0


def makespan(seconds: list[float], n_threads: int) -> float:
    """Return when the last block ends, if each goes to the first thread that is free."""
    ends = [0.0] * n_threads
    for block_seconds in seconds:
        heapq.heapreplace(ends, ends[0] + block_seconds)
    return max(ends)


def calling_line() -> str:
    """Return the innermost line that belongs to an algorithm, and not to the core or to this file."""
    frame: Any = sys._getframe()
    while frame.f_back and (frame.f_code.co_filename == __file__ or "_core" in frame.f_code.co_filename):
        frame = frame.f_back
    return f"{'/'.join(Path(frame.f_code.co_filename).parts[-2:])}:{frame.f_lineno}"


class Schedule:
    """The times of one call's steps on one core and on sixteen, by the line that starts each parallel step."""

    def __init__(self, sampler: ctypes.CDLL) -> None:
        self.on_one: Any = Counter()
        self.on_all: Any = Counter()
        self.is_sampling, self.n_samples, self.n_held = (
            ctypes.c_long.in_dll(sampler, name) for name in ("is_sampling", "n_samples", "n_held")
        )
        self.n_samples.value = self.n_held.value = 0
        self.gil_share = 0.0
        self.mark = thread_time()

    def add(self, step: str, seconds: list[float], n_threads: int) -> None:
        self.on_one[step] += sum(seconds)
        self.on_all[step] += makespan(seconds, n_threads)

    def add_parallel(self, seconds: list[float], n_threads: int = CORES) -> None:
        """Record blocks that have just ended, and the serial stretch before them."""
        serial, line = thread_time() - self.mark - sum(seconds), calling_line()
        self.add(f"serial, before {line}", [serial], 1)
        self.add(f"blocks of {line}", seconds, n_threads)
        self.mark = thread_time()

    def run_job(self, job: Any, n_helpers: int, label: str) -> list[Any]:
        blocks._current_job.set(job)
        seconds, results = [], []
        for block in job.blocks:
            start = thread_time()
            self.is_sampling.value = True
            results.append(job.work(block))
            self.is_sampling.value = False
            seconds.append(thread_time() - start)
        self.add_parallel(seconds, n_helpers + 1)
        return results

    def finish(self) -> None:
        self.add("serial, at the end", [thread_time() - self.mark], 1)
        self.gil_share = self.n_held.value / max(self.n_samples.value, 1)

    @property
    def bound(self) -> float:
        return self.on_one.total() / self.on_all.total()


@contextmanager
def on_paper(schedule: Schedule) -> Iterator[None]:
    with (
        fastml.config_context(n_threads=CORES),
        mock.patch.object(machine, "core_count", return_value=CORES),
        mock.patch.object(blocks, "_run_job", schedule.run_job),
        mock.patch.object(blocks._pool, "submit"),
    ):
        observe(schedule.add_parallel)
        signal.setitimer(signal.ITIMER_REAL, SAMPLE_SECONDS, SAMPLE_SECONDS)
        try:
            schedule.mark = thread_time()
            yield
            schedule.finish()
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
            observe(None)


def estimate(call: Callable[[], object], sampler: ctypes.CDLL) -> Schedule:
    """Return the schedule of the quickest of a few runs. A long call is run once."""
    schedules: list[Schedule] = []
    while len(schedules) < 3 and sum(schedule.on_one.total() for schedule in schedules) < REPEAT_BELOW_SECONDS:
        schedules.append(Schedule(sampler))
        with on_paper(schedules[-1]):
            answer = call()
        del answer  # freeing it is no part of the call
    return min(schedules, key=lambda schedule: schedule.on_all.total())


def estimate_workload(workload: Workload, sampler: ctypes.CDLL) -> Schedule:
    workload.run("fastml", workload.data(0.002))  # so that imports do not count
    data = workload.data(1)
    return estimate(lambda: workload.run("fastml", data), sampler)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="the workloads to run, or all")
    parser.add_argument("--docs", action="store_true", help="write into docs/ as well as printing")
    parser.add_argument("--steps", action="store_true", help="list the steps that would take longest")
    arguments = parser.parse_args()
    by_name = {workload.name: workload for workload in WORKLOADS}
    if unknown := set(arguments.names) - by_name.keys():
        parser.error(f"no such workloads: {sorted(unknown)}")
    if arguments.docs and arguments.names:
        parser.error("only a whole run goes into the docs")
    warnings.simplefilter("ignore")
    with one_blas_thread:  # its first use imports SciPy, which small data may never need
        pass
    sampler = load_c("gil.c")
    sampler.handle_alarms()
    text = "| workload | one core | bound, of 16 | GIL held in blocks |\n|---|--:|--:|--:|\n"
    for name in arguments.names or by_name:
        try:
            schedule = estimate_workload(by_name[name], sampler)
        except MissingData as reason:
            print(f"{name}: {reason}")
            continue
        seconds = schedule.on_one.total() / by_name[name].calls
        line = f"| `{name}` | {duration(seconds)} | {schedule.bound:.1f} | {100 * schedule.gil_share:.1f} % |"
        print(line, flush=True)
        text += f"{line}\n" * (seconds >= LEAST_SECONDS)
        for step, remaining in schedule.on_all.most_common(6 * arguments.steps):
            print(f"    {duration(remaining):>9} left of {duration(schedule.on_one[step]):>9}  {step}")
    if arguments.docs:
        publish("cores", text)


if __name__ == "__main__":
    main()
