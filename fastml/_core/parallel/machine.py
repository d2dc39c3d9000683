"""The cores and memory that this process may use."""

import functools
import itertools
import math
import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext

from ..config import overridden, setting

_CGROUP_ROOT = "/sys/fs/cgroup"
_CGROUP_MEMBERSHIP = "/proc/self/cgroup"


def _text(path: str) -> str:
    try:
        with open(path) as file:
            return file.read()
    except OSError:
        return ""


def _words(path: str) -> list[str]:
    return _text(path).split()


def _cgroup_folders(controller: str) -> Iterator[str]:
    """Yield the folders of this process's cgroups and their ancestors, whose limits all apply, for v1 and v2."""
    for membership in _text(_CGROUP_MEMBERSHIP).splitlines():
        controllers, _, path = membership.partition(":")[2].partition(":")
        if not controllers or controller in controllers.split(","):
            parts = [part for part in path.split("/") if part]
            # In v1, controllers that are mounted together may be listed in another order than their folder's name has.
            # The folder, or a link to it, may also be named after one of them alone.
            mounts = {controllers, ",".join(sorted(controllers.split(","))), controllers and controller}
            for mount, depth in itertools.product(mounts, range(len(parts) + 1)):
                yield os.path.join(_CGROUP_ROOT, mount, *parts[:depth])


@functools.cache
def _cpu_quota() -> float:
    quota = math.inf
    for folder in _cgroup_folders("cpu"):
        words = _words(f"{folder}/cpu.max") or [
            *_words(f"{folder}/cpu.cfs_quota_us"),
            *_words(f"{folder}/cpu.cfs_period_us"),
        ]
        if len(words) == 2 and words[0].isdigit():
            quota = min(quota, math.ceil(int(words[0]) / int(words[1])))
    return quota


@functools.cache
def memory_limit() -> int:
    """Return the bytes of physical memory, or the container's limit if that is lower."""
    limit = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    for folder in _cgroup_folders("memory"):
        for word in _words(f"{folder}/memory.max") + _words(f"{folder}/memory.limit_in_bytes"):
            if word.isdigit():
                limit = min(limit, int(word))
    return limit


def core_count() -> int:
    """Return the number of cores that the affinity mask and the container's quota allow."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return int(min(allowed, _cpu_quota()))


def thread_count(n_jobs: int | None = None) -> int:
    """Return the number of threads for one call. As in joblib, an `n_jobs` of -1 is every core and -2 all but one."""
    if n_jobs is not None:
        return int(n_jobs if n_jobs > 0 else max(core_count() + 1 + n_jobs, 1))
    if (configured := setting("n_threads")) is not None:
        return int(configured)
    if own := os.environ.get("FASTML_NUM_THREADS", "").strip():
        if not own.isdecimal() or int(own) < 1:
            raise ValueError(f"FASTML_NUM_THREADS must be a whole number above 0. Got {own!r} instead.")
        return int(own)
    outer_level = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    if outer_level.isdecimal() and int(outer_level) > 0:
        return min(int(outer_level), core_count())
    return core_count()


def threads_for(n_jobs: int | None) -> AbstractContextManager[None]:
    """Return a context in which calls that are given no `n_jobs` of their own follow this one."""
    return nullcontext() if n_jobs is None else overridden({"n_threads": thread_count(n_jobs)})


class TooLargeError(MemoryError, ValueError):
    """A result that cannot fit in memory, refused before any work is done."""


def require_memory(n_bytes: int, what: str, remedy: str) -> None:
    """Raise a `TooLargeError` if `what` would need more bytes than the machine has."""
    if n_bytes > 1 << 24 and n_bytes > memory_limit():
        raise TooLargeError(
            f"{what} would take {n_bytes / 2**30:,.1f} GiB, and this machine has {memory_limit() / 2**30:,.1f} GiB. "
            + remedy
        )
