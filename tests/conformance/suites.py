"""Finds the modules and names that both libraries have, and scikit-learn's test files for each module."""

import functools
import importlib.util
import re
from pathlib import Path

import sklearn

import fastml

SKLEARN = Path(sklearn.__file__).parent
# scikit-learn's exceptions have no tests, and need no swap because they catch fastml's too.
MODULES = [
    name
    for name in dir(fastml)
    if not name.startswith("_") and name != "exceptions" and importlib.util.find_spec(f"sklearn.{name}")
]


@functools.cache
def shared_names(module):
    """Return the names of the classes and functions that both libraries have in a module."""
    ours, theirs = (importlib.import_module(f"{library}.{module}") for library in ("fastml", "sklearn"))
    return frozenset(name for name in ours.__all__ if callable(getattr(theirs, name, None)))


@functools.cache
def swapped_objects():
    """Return fastml's classes and functions that replace scikit-learn's, by names such as `cluster.KMeans`."""
    return {
        f"{module}.{name}": getattr(getattr(fastml, module), name)
        for module in MODULES
        for name in shared_names(module)
    }


@functools.cache
def files_of(module):
    """Return those of scikit-learn's test files for a module that mention one of its shared names."""
    files = [*SKLEARN.glob(f"{module}/**/tests/test_*.py"), *SKLEARN.glob(f"tests/test_{module}.py")]
    return sorted(path for path in files if shared_names(module) & set(re.findall(r"\w+", path.read_text("utf-8"))))


@functools.cache
def module_by_file():
    """Return the module that each test file is about."""
    return {path: module for module in MODULES for path in files_of(module)}
