"""Which of scikit-learn's classes and functions are accelerated."""

import functools
import importlib.util
from collections.abc import Callable, Iterable
from typing import Any

from .._conversion.counterparts import FASTML, SKLEARN, counterpart, member_of, public_module_of
from ._classes import accelerated_class
from ._function import AcceleratedFunction, accelerated_function
from ._report import REPORT

# These define what the program's `except`, `class` and `isinstance` mean, or have no loop to make faster.
_KEPT_MODULES = {"base", "datasets", "exceptions", "utils"}
# These make or read scikit-learn's own objects, or are called once for each document.
_KEPT_FUNCTIONS = {
    *("check_cv", "check_scoring", "get_scorer", "get_scorer_names", "make_scorer"),
    *("export_graphviz", "export_text", "plot_tree"),
    *("strip_accents_ascii", "strip_accents_unicode", "strip_tags"),
}
_BUILDERS = {"make_column_transformer", "make_pipeline", "make_union"}

_excluded: set[str] = set()  # modules and names, without the leading "sklearn."


def _exists(path: str) -> bool:
    """Return whether scikit-learn has a module or name such as "tree", "KMeans" or "cluster.KMeans"."""
    module, _, name = path.rpartition(".")
    if not all(part.isidentifier() for part in path.split(".")):
        return False
    if module:
        return member_of(SKLEARN, module, name) is not None
    if importlib.util.find_spec(f"{SKLEARN}.{name}") is not None:
        return True
    return any(name in getattr(member_of(SKLEARN, "", top), "__all__", ()) for top in member_of(SKLEARN, "", "__all__"))


def exclude_from_acceleration(entries: Iterable[str]) -> None:
    paths = {entry.strip().removeprefix(f"{SKLEARN}."): entry for entry in entries}
    if unknown := [entry for path, entry in paths.items() if not _exists(path)]:
        raise ValueError(
            f"Cannot exclude {unknown[0]!r}: scikit-learn has no such module, class or function. Give a module such as "
            "'sklearn.tree', or a name such as 'KMeans'."
        )
    _excluded.update(paths)


def _is_excluded(member: Any) -> bool:
    module, name = public_module_of(member), member.__name__
    package = module.partition(".")[0]
    return not _excluded.isdisjoint({name, module, package, f"{module}.{name}", f"{package}.{name}"})


@functools.cache
def _has_counterpart(member: Any) -> bool:
    if public_module_of(member) in _KEPT_MODULES or member.__name__ in _KEPT_FUNCTIONS:
        return False
    return (not isinstance(member, type) or hasattr(member, "fit")) and counterpart(member, FASTML) is not None


@functools.cache
def _builder(build: Callable[..., Any]) -> AcceleratedFunction:
    """Return a function such as `make_pipeline`, whose result is of the class that the user would get by name."""

    def call(*args: Any, **kwargs: Any) -> Any:
        estimator = build(*args, **kwargs)
        estimator.__class__ = name_for_user(type(estimator))
        return estimator

    return AcceleratedFunction(build, call)


def name_for_user(member: Any) -> Any:
    """Return what the user's code gets in place of one of scikit-learn's classes or functions."""
    if _is_excluded(member) or not _has_counterpart(member):
        REPORT.watch(member, "excluded" if _is_excluded(member) else "fastml lacks it")
        return member
    if isinstance(member, type):
        return accelerated_class(member)
    return _builder(member) if member.__name__ in _BUILDERS else accelerated_function(member)
