"""Gives fastml's classes and functions to scikit-learn's test files when they import scikit-learn's.

scikit-learn itself is left as it is, so its forests still grow its own trees.
"""

import builtins
import types

from .suites import MODULES, module_by_file, namespaces, shared_names


class SwappedModule:
    """A proxy for one of scikit-learn's modules, which returns fastml's object wherever fastml has one."""

    __slots__ = ("_module", "_swaps")  # so `vars` gives the module's, where `monkeypatch` looks for what to put back

    def __init__(self, module, swaps):
        object.__setattr__(self, "_module", module)
        object.__setattr__(self, "_swaps", swaps)

    def __getattr__(self, name):
        value = getattr(self._module, name)
        if isinstance(value, types.ModuleType) and value.__name__.startswith("sklearn"):
            return SwappedModule(value, self._swaps)
        return self._swaps.get(id(value), value)

    def __setattr__(self, name, value):
        setattr(self._module, name, value)

    def __delattr__(self, name):
        delattr(self._module, name)

    def __dir__(self):
        return dir(self._module)


def swaps_for(tested):
    """Return the replacements for the tests of one module, by the `id` of scikit-learn's object.

    A name would not do as the key, because tests import the same object from private modules too.
    """
    swaps = {}
    for module in MODULES:
        ours, theirs = namespaces(module)
        for name in shared_names(module):
            # Elsewhere these classes only build mock estimators, which use their private parts on import.
            if module not in ("base", "dummy") or tested == module or not isinstance(getattr(ours, name), type):
                swaps[id(getattr(theirs, name))] = getattr(ours, name)
    return swaps


def install():
    """Replace `__import__`, so that the test files, and nothing else, import the proxies."""
    swaps_by_file = {str(path): swaps_for(module) for path, module in module_by_file().items()}
    plain_import = builtins.__import__

    def swapping_import(name, globals=None, locals=None, fromlist=(), level=0):
        module = plain_import(name, globals, locals, fromlist, level)
        swaps = name.partition(".")[0] == "sklearn" and globals and swaps_by_file.get(globals.get("__file__"))
        return SwappedModule(module, swaps) if swaps else module

    builtins.__import__ = swapping_import
