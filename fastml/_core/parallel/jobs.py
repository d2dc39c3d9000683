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
_PROCESS = os.urandom(
    16
)  # a process id may repeat on a cluster. A forked child keeps this, and the warning filters too


def wants_workers(n_jobs: int | None) -> bool:
    """Return whether `n_jobs`, or joblib's `parallel_config`, asks for more than one worker."""
    if n_jobs is None and "joblib" in sys.modules:  # its parallel_config may ask for some
        return sys.modules["joblib"].effective_n_jobs(None) > 1
    return n_jobs not in (None, 1)


def has_remote_workers() -> bool:
    """Return whether joblib was given a backend other than its own threads and processes, such as Dask's."""
    joblib = sys.modules.get("joblib")
    return joblib is not None and type(joblib.parallel.get_active_backend()[0]).__name__ not in _LOCAL_BACKENDS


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
                cast(list[Any], warnings.filters).extend(self.warning_filters)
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
    run = _CallerState(_PROCESS, dict(stored_settings()), sklearn_setting(None, None), list(warnings.filters)).run
    rest = iter(functools.partial(run, lambda: next(jobs, None)), None)
    calls = (joblib.delayed(run)(job) for job in itertools.chain([first], rest))
    yield from joblib.Parallel(n_jobs, pre_dispatch=pre_dispatch)(calls)
