"""Finding the class or function of the same public name in the other library."""

import importlib
import itertools
from typing import Any

FASTML, SKLEARN = "fastml", "sklearn"


def library_of(member: Any) -> str:
    """Return the top package of a class or function."""
    return str(getattr(member, "__module__", "")).partition(".")[0]


def public_module_of(member: Any) -> str:
    """Return the path of a member's public module within its library, such as "tree" or "metrics.pairwise"."""
    parts = str(member.__module__).split(".")[1:]
    return ".".join(itertools.takewhile(lambda part: not part.startswith("_"), parts))


def member_of(library: str, module: str, name: str) -> Any:
    """Return what a library's module offers under a name, or None. scikit-learn itself must be installed."""
    importlib.import_module(library)
    try:
        return getattr(importlib.import_module(f"{library}.{module}".rstrip(".")), name, None)
    except ModuleNotFoundError:
        return None


def counterpart(member: Any, library: str) -> Any:
    """Return the namesake in `library` of the other library's class or function, or None if it has none."""
    name, module = getattr(member, "__name__", "_"), public_module_of(member)
    if name.startswith("_") or not module:
        return None
    return member_of(library, module, name) or member_of(library, module.partition(".")[0], name)
