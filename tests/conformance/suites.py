"""Finds the modules and names that both libraries have, and scikit-learn's test files for each module."""

import functools
import importlib.util
import inspect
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


def namespaces(module):
    """Return fastml's and scikit-learn's module that hold a package's names: itself, or its only member if a module."""
    ours = getattr(fastml, module)
    if len(ours.__all__) == 1 and inspect.ismodule(nested := getattr(ours, ours.__all__[0])):
        ours = nested
    return ours, importlib.import_module(ours.__name__.replace("fastml", "sklearn", 1))


@functools.cache
def shared_names(module):
    """Return the names of the classes and functions that both libraries have in a module."""
    ours, theirs = namespaces(module)
    return frozenset(name for name in ours.__all__ if callable(getattr(theirs, name, None)))


@functools.cache
def swapped_objects():
    """Return fastml's classes and functions that replace scikit-learn's, by names such as `cluster.KMeans`."""
    return {
        f"{module}.{name}": getattr(namespaces(module)[0], name) for module in MODULES for name in shared_names(module)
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
