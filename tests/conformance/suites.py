"""Which of scikit-learn's test files belong to which of fastml's modules."""

import functools
import importlib
import re
from pathlib import Path

import sklearn

import fastml

SKLEARN = Path(sklearn.__file__).parent
# scikit-learn has no tests of its exceptions, and no plot module.
MODULES = sorted(set(fastml._MODULES) - {"exceptions", "plot"})


@functools.cache
def shared_names(module):
    """The names of the classes and functions that both libraries have in a module."""
    ours, theirs = (importlib.import_module(f"{library}.{module}") for library in ("fastml", "sklearn"))
    return frozenset(name for name in ours.__all__ if callable(getattr(theirs, name, None)))


@functools.cache
def files_of(module):
    """The module's test files that mention anything that fastml has of it."""
    files = [*SKLEARN.glob(f"{module}/**/tests/test_*.py"), *SKLEARN.glob(f"tests/test_{module}.py")]
    return sorted(path for path in files if shared_names(module) & set(re.findall(r"\w+", path.read_text("utf-8"))))


@functools.cache
def module_by_file():
    return {path: module for module in MODULES for path in files_of(module)}
