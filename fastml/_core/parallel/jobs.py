"""Whole fits in parallel through joblib, for estimators that do not bring their own threads."""

import functools
import itertools
import os
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple, TypeVar, cast

from ..compat.bridge import load_sklearn, sklearn_context, sklearn_setting
from ..config import overridden, stored_settings

Result = TypeVar("Result")
_LOCAL_BACKENDS = ("LokyBackend", "MultiprocessingBackend", "SequentialBackend", "ThreadingBackend")
# A process id may repeat on a cluster. A forked child keeps this value, and the warning filters too.
_PROCESS = os.urandom(16)


def wants_workers(n_jobs: int | None) -> bool:
    """Return whether `n_jobs`, or joblib's `parallel_config`, asks for more than one worker."""
    if n_jobs is None and "joblib" in sys.modules:  # its parallel_config may ask for some
        return sys.modules["joblib"].effective_n_jobs(None) > 1
    return n_jobs not in (None, 1)


def has_remote_workers() -> bool:
    """Return whether joblib was given a backend other than its own threads and processes, such as Dask's."""
    joblib = sys.modules.get("joblib")
    return joblib is not None and type(joblib.parallel.get_active_backend()[0]).__name__ not in _LOCAL_BACKENDS


class _NamedCategory(type):
    """A stand-in for a class of warnings, which matches by module and name.

    The class itself may be impossible to pickle, or belong to a module that a worker lacks or is slow to import.
    """

    def __subclasscheck__(cls, category: type) -> bool:
        return _full_name(cls) in map(_full_name, category.__mro__)


def _full_name(category: type) -> tuple[str, str]:
    return category.__module__, category.__name__


@functools.cache
def _named_category(module: str, name: str) -> type:
    return _NamedCategory(name, (Warning,), {"__module__": module})


def _portable_filters() -> list[Any]:
    """Return the warning filters, with each category as its full name. A category may also be a tuple of them."""
    return [
        (action, message, _full_name(category), *place)
        for action, message, categories, *place in warnings.filters
        for category in (categories if isinstance(categories, tuple) else [categories])
    ]


class _CallerState(NamedTuple):
    """What a job inherits from the thread that made it."""

    process: bytes
    settings: dict[str, Any]
    sklearn_settings: dict[str, Any] | None
    warning_filters: list[Any]

    def run(self, job: Callable[[], Any]) -> Any:
        theirs = self.sklearn_settings
        if theirs and (
            theirs["enable_metadata_routing"] or theirs["transform_output"] != self.settings["transform_output"]
        ):
            load_sklearn()  # fastml's objects obey these too, but unpickling them does not import it
        with overridden(self.settings), sklearn_context(self.sklearn_settings):
            if self.process == _PROCESS:  # threads share their filters, and cannot safely change them
                return job()
            with warnings.catch_warnings():
                warnings.resetwarnings()
                for action, message, name, *place in self.warning_filters:
                    cast(list[Any], warnings.filters).append((action, message, _named_category(*name), *place))
                return job()


def run_jobs(
    jobs: Iterable[Callable[[], Result]], n_jobs: int | None, pre_dispatch: int | str = "2*n_jobs"
) -> Iterator[Result]:
    """Yield the jobs' results in order. Jobs are created as workers become free, and without jobs no worker starts."""
    jobs = iter(jobs)
    if not wants_workers(n_jobs):
        yield from (job() for job in jobs)
        return
    if (first := next(jobs, None)) is None:
        return
    import joblib

    # joblib draws jobs from a thread of its own, which would not see this one's settings.
    run = _CallerState(_PROCESS, dict(stored_settings()), sklearn_setting(None, None), _portable_filters()).run
    rest = iter(functools.partial(run, lambda: next(jobs, None)), None)
    calls = (joblib.delayed(run)(job) for job in itertools.chain([first], rest))
    yield from joblib.Parallel(n_jobs, pre_dispatch=pre_dispatch)(calls)
