"""Settings for the process, and overrides for one thread or task."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from .validation.constraints import BOOL, NONE, check_parameters, integer, one_of, real

_CONSTRAINTS = {
    "n_threads": [integer(1), NONE],
    "progress": [BOOL, one_of("auto")],
    "transform_output": [one_of("default", "pandas", "polars")],
    "working_memory": [real(0, math.inf, "()")],
}
_process_settings: dict[str, Any] = {
    "n_threads": None,
    "progress": "auto",
    "transform_output": "default",
    "working_memory": 1024,
}
_overrides: ContextVar[dict[str, Any] | None] = ContextVar("fastml_settings", default=None)


def setting(name: str) -> Any:
    """Return the value of one setting that is in force for this thread."""
    return (_overrides.get() or _process_settings)[name]


def _checked(owner: str, settings: dict[str, Any]) -> dict[str, Any]:
    for name in settings.keys() - _CONSTRAINTS.keys():
        raise TypeError(
            f"{owner} has no setting {name!r}. The settings are {', '.join(_CONSTRAINTS)}. For one of scikit-learn's, "
            f"such as enable_metadata_routing, call sklearn.{owner}."
        )
    check_parameters(owner, _CONSTRAINTS, settings)
    return settings


def get_config() -> dict[str, Any]:
    """Return the settings that are in force for this thread.

    Returns
    -------
    dict
        A copy of the value of each setting that `set_config` describes, by name.

    Examples
    --------
    >>> get_config()["working_memory"]
    1024
    """
    return dict(_overrides.get() or _process_settings)


def set_config(**settings: Any) -> None:
    """Change settings for the whole process or, inside `config_context`, until that ends.

    Parameters
    ----------
    **settings : dict
        New values, by name. Settings that are left out keep theirs.

        n_threads : int or None, default=None
            The number of threads for each call. None leaves it to `FASTML_NUM_THREADS`, then `OMP_NUM_THREADS`, then
            the number of cores. An estimator's `n_jobs` overrides it.
        progress : bool or "auto", default="auto"
            Whether a call that has run for two seconds draws a progress bar. "auto" draws in terminals and notebooks.
        transform_output : {"default", "pandas", "polars"}, default="default"
            The container that transformers return, unless their `set_output` says otherwise.
        working_memory : float, default=1024
            The size in MiB of each chunk of `pairwise_distances_chunked`.

    Examples
    --------
    >>> set_config(progress="auto")
    """
    _checked("set_config", settings)
    if _overrides.get() is None:
        _process_settings.update(settings)
    else:
        _overrides.set(get_config() | settings)


@contextmanager
def config_context(**settings: Any) -> Iterator[None]:
    """Change settings for this thread, inside a `with` block.

    Parameters
    ----------
    **settings : dict
        New values for any of `n_threads`, `progress`, `transform_output` and `working_memory`, which `set_config`
        describes.

    Yields
    ------
    None
        The earlier settings return when the block ends, also after an error.

    Examples
    --------
    >>> with config_context(n_threads=1):
    ...     get_config()["n_threads"]
    1
    """
    token = _overrides.set(get_config() | _checked("config_context", settings))
    try:
        yield
    finally:
        _overrides.reset(token)
