"""Settings for the process, and overrides for one thread or task. scikit-learn's settings are passed on to it."""

import math
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from typing import Any

from .compat.bridge import configure_sklearn, load_sklearn, sklearn_context, sklearn_setting
from .validation.constraints import BOOL, NONE, check_parameters, integer, one_of, real

# Each setting's default and constraints.
_OWN: dict[str, tuple[Any, Any]] = {
    "n_threads": (None, [integer(1), NONE]),
    "progress": ("auto", [BOOL, one_of("auto")]),
}
_SHARED: dict[str, tuple[Any, Any]] = {
    "transform_output": ("default", [one_of("default", "pandas", "polars")]),
    "working_memory": (1024, [real(0, math.inf, "()")]),
}
_SKLEARNS: dict[str, tuple[Any, Any]] = {
    "array_api_dispatch": (False, [BOOL]),
    "assume_finite": (False, [BOOL]),
    "display": ("diagram", [one_of("text", "diagram")]),
    "enable_cython_pairwise_dist": (True, [BOOL]),
    "enable_metadata_routing": (False, [BOOL]),
    "pairwise_dist_chunk_size": (256, [integer(1)]),
    "print_changed_only": (True, [BOOL]),
    "skip_parameter_validation": (False, [BOOL]),
    "sparse_interface": ("spmatrix", [one_of("spmatrix", "sparray")]),
}
_DEFAULTS = {name: default for name, (default, _) in (_OWN | _SHARED | _SKLEARNS).items()}
_CONSTRAINTS = {name: constraints for name, (_, constraints) in (_OWN | _SHARED | _SKLEARNS).items()}

_process_settings = dict(_DEFAULTS)
_overrides: ContextVar[dict[str, Any] | None] = ContextVar("fastml_settings", default=None)


def stored_settings() -> dict[str, Any]:
    """Return the values that were given to fastml, which must not be modified."""
    return _overrides.get() or _process_settings


def setting(name: str) -> Any:
    """Return the value of one setting that is in force for this thread.

    If scikit-learn is loaded, it decides its own settings, and those shared ones that are at their default here.
    """
    value = stored_settings()[name]
    if name in _OWN or (name in _SHARED and value != _DEFAULTS[name]):
        return value
    return sklearn_setting(name, value)


@contextmanager
def overridden(settings: dict[str, Any]) -> Iterator[None]:
    """Apply settings that are known to be valid to this thread, and to fastml alone."""
    token = _overrides.set(stored_settings() | settings)
    try:
        yield
    finally:
        _overrides.reset(token)


def shared_output_setting() -> AbstractContextManager[Any]:
    """Return a context in which scikit-learn's transformers follow fastml's `transform_output`.

    `set_config` cannot reach a scikit-learn that is imported later, nor its settings on other threads.
    """
    container = stored_settings()["transform_output"]
    return nullcontext() if container == "default" else sklearn_context({"transform_output": container})


def _checked(owner: str, settings: dict[str, Any]) -> dict[str, Any]:
    """Return the settings to change. As in scikit-learn, None leaves one of its settings as it is."""
    for name in settings.keys() - _CONSTRAINTS.keys():
        raise TypeError(f"{owner} has no setting {name!r}. The settings are {', '.join(_CONSTRAINTS)}.")
    changes = {name: value for name, value in settings.items() if value is not None or name in _OWN}
    check_parameters(owner, {name: _CONSTRAINTS[name] for name in changes}, changes)
    return changes


def _pass_on(changes: dict[str, Any]) -> None:
    """Give scikit-learn its settings. It is imported only for one that is its alone, and that leaves its default."""
    needed = [name for name in changes.keys() & _SKLEARNS if changes[name] != _DEFAULTS[name]]
    if needed and not load_sklearn() and changes.get("enable_metadata_routing"):
        raise ImportError("enable_metadata_routing=True needs scikit-learn, whose router does the work. Install it.")
    configure_sklearn(changes)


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
    return {name: setting(name) for name in _DEFAULTS}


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
        display : {"diagram", "text"}, default="diagram"
            Whether a notebook shows an estimator as a collapsible diagram or as its `repr`.
        print_changed_only : bool, default=True
            Whether an estimator's `repr` leaves out the parameters that are at their defaults.
        enable_metadata_routing : bool, default=False
            Whether pipelines and searches pass metadata to the objects that request it. It needs scikit-learn.

        scikit-learn's other settings, such as `assume_finite`, are accepted too. All but `n_threads` and
        `progress` are passed on to scikit-learn, and None leaves them as they are.

    Examples
    --------
    >>> set_config(progress="auto")
    """
    changes = _checked("set_config", settings)
    _pass_on(changes)
    if _overrides.get() is None:
        _process_settings.update(changes)
    else:
        _overrides.set(stored_settings() | changes)


@contextmanager
def config_context(**settings: Any) -> Iterator[None]:
    """Change settings for this thread, inside a `with` block.

    Parameters
    ----------
    **settings : dict
        New values for `n_threads`, `progress`, `transform_output` or any other setting that `set_config` describes.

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
    changes = _checked("config_context", settings)
    outer = dict(stored_settings())
    sklearns = outer | sklearn_setting(None, {})
    with overridden(changes):
        try:
            _pass_on(changes)
            yield
        finally:
            changed = [name for name, value in stored_settings().items() if name in changes or value != outer[name]]
            configure_sklearn({name: sklearns[name] for name in changed})
