"""A context in which BLAS and LAPACK use one thread, since their rounding depends on how many they use.

A library's limit has one of two scopes. MKL and OpenMP keep one for each thread, so every thread that computes sets and
restores its own. Other libraries keep one for the process, which stays at 1 until the last thread has left.

threadpoolctl finds the libraries, but its limiter is not used. Which scope it sets depends on its version, and from 3.8
it lets only one thread at a time limit OpenBLAS, and ignores the others.
"""

import contextvars
import ctypes
import functools
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

_Exchange = Callable[[int], int]  # sets the calling thread's limit, and returns the value that would restore it

# For each context that is open, the thread's earlier limits. A job's helpers inherit it, and so know to limit theirs.
_open_contexts: contextvars.ContextVar[tuple[list[int], ...]] = contextvars.ContextVar("fastml_blas", default=())


class _ProcessLimit:
    """The number of threads of a library that has one setting for the whole process."""

    def __init__(self, get: Callable[[], int], set: Callable[[int], object]) -> None:
        self.get, self.set = get, set
        self.original = 1

    def lower(self) -> None:
        if (current := self.get()) != 1:
            self.original = current
            self.set(1)

    def restore(self) -> None:
        if self.original != 1 and self.get() == 1:  # a limit that the user has set meanwhile stays
            self.set(self.original)
        self.original = 1


class _Limits(NamedTuple):
    per_thread: list[_Exchange]
    per_process: list[_ProcessLimit]


def _exchange(library: Any, n_threads: int) -> int:
    previous = library.get_num_threads()
    library.set_num_threads(n_threads)
    return previous


def _openblas_function(library: Any, name: str) -> Any:
    """Return one of OpenBLAS's own functions, whose symbol has affixes that depend on the build."""
    symbols = (f"{prefix}openblas_{name}{suffix}" for prefix in ("", "scipy_") for suffix in ("", "64_", "_64"))
    return next(getattr(library.dynlib, symbol) for symbol in symbols if hasattr(library.dynlib, symbol))


def _openblas_limit(library: Any) -> _ProcessLimit:
    """Return OpenBLAS's limit for the process.

    A build on OpenMP follows OpenMP's limit instead. From 0.3.34 it stops doing so for good once anyone sets its own,
    so that one is left alone until then.
    """
    get, set = (_openblas_function(library, name) for name in ("get_num_threads", "set_num_threads"))
    if library.threading_layer != "openmp":
        return _ProcessLimit(get, set)
    flag = "blas_is_num_threads_set_explicitly"
    is_set = ctypes.c_int.in_dll(library.dynlib, flag) if hasattr(library.dynlib, flag) else False
    return _ProcessLimit(lambda: get() if is_set else 1, set)


@functools.cache
def _limits() -> _Limits:
    import scipy.linalg  # noqa: F401  its BLAS must be loaded to be found
    from threadpoolctl import ThreadpoolController

    limits = _Limits([], [])
    for library in ThreadpoolController().lib_controllers:
        if library.internal_api == "mkl":  # it returns 0 for a thread that follows the process's setting
            limits.per_thread.append(library.dynlib.MKL_Set_Num_Threads_Local)
        elif library.user_api == "openmp":
            limits.per_thread.append(functools.partial(_exchange, library))
        elif library.internal_api == "openblas":
            limits.per_process.append(_openblas_limit(library))
        elif library.user_api == "blas":
            limits.per_process.append(_ProcessLimit(library.get_num_threads, library.set_num_threads))
    return limits


def _limit_this_thread() -> list[int]:
    return [exchange(1) for exchange in _limits().per_thread]


def _restore_this_thread(previous: list[int]) -> None:
    for exchange, n_threads in reversed(list(zip(_limits().per_thread, previous, strict=True))):
        exchange(n_threads)


class _OneThread:
    """Any number of threads may be inside it at once, each any number of times."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.holders: list[int] = []  # a thread's identifier, for each context that it has open
        self.lowered: list[_ProcessLimit] = []

    def __enter__(self) -> None:
        _open_contexts.set((*_open_contexts.get(), _limit_this_thread()))
        with self.lock:
            self.holders.append(threading.get_ident())
            self.lowered = self.lowered or _limits().per_process  # two threads may have filled the cache at once
            for limit in self.lowered:
                limit.lower()

    def __exit__(self, *error: object) -> None:
        with self.lock:
            self.holders.remove(threading.get_ident())
            self._restore_if_unused()
        *outer, previous = _open_contexts.get()
        _open_contexts.set(tuple(outer))
        _restore_this_thread(previous)

    def _restore_if_unused(self) -> None:
        for limit in () if self.holders else self.lowered:
            limit.restore()

    def after_fork(self) -> None:
        """Drop the holds of the threads that the child process does not have."""
        self.lock = threading.Lock()
        self.holders = [holder for holder in self.holders if holder == threading.get_ident()]
        self._restore_if_unused()


one_blas_thread = _OneThread()
os.register_at_fork(after_in_child=one_blas_thread.after_fork)


@contextmanager
def inherited_blas_limit() -> Iterator[None]:
    """Limit a helper thread too, if the thread whose context it runs in is inside `one_blas_thread`."""
    previous = _limit_this_thread() if _open_contexts.get() else None
    try:
        yield
    finally:
        if previous is not None:
            _restore_this_thread(previous)
