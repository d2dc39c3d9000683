"""Making scikit-learn's public modules answer the user's code with accelerated names.

The modules' dictionaries are not changed, so scikit-learn's internals and other packages see what they always did.
"""

import copyreg
import importlib
import importlib.machinery
import opcode
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from types import FrameType, FunctionType, ModuleType
from typing import Any

from .._conversion.counterparts import SKLEARN, library_of
from ._callers import is_users
from ._selection import name_for_user

_CALLS = {code for name, code in opcode.opmap.items() if "CALL" in name and "INTRINSIC" not in name}


def _may_be_pickle(frame: FrameType) -> bool:
    """Return whether the frame is in a call, and not importing a name or reading an attribute itself.

    `pickle` is written in C, so its lookups seem to come from its caller.
    """
    return frame.f_code.co_code[frame.f_lasti] in _CALLS


class AcceleratedModule(ModuleType):
    """One of scikit-learn's public modules."""

    def __getattribute__(self, name: str) -> Any:
        member = super().__getattribute__(name)
        if name[:1] == "_" or not isinstance(member, (type, FunctionType)) or library_of(member) != SKLEARN:
            return member
        caller = sys._getframe().f_back
        if caller is None or not is_users(caller) or (member.__module__ == self.__name__ and _may_be_pickle(caller)):
            return member
        return name_for_user(member)


def _is_public_module(name: str) -> bool:
    return name.startswith(f"{SKLEARN}.") and "._" not in name and not name.startswith(f"{SKLEARN}.externals")


class _Finder:
    """Has scikit-learn's public modules created as `AcceleratedModule`."""

    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        spec = importlib.machinery.PathFinder.find_spec(name, path) if _is_public_module(name) else None
        if spec is not None and isinstance(spec.loader, importlib.machinery.SourceFileLoader):
            vars(spec.loader)["create_module"] = _create_module
        return spec


def _create_module(spec: ModuleSpec) -> ModuleType:
    return AcceleratedModule(spec.name)


def _reduce_module(module: ModuleType) -> Any:
    return importlib.import_module, (module.__name__,)


def install_import_hook() -> None:
    """Accelerate scikit-learn's modules, both those that are imported and those that will be."""
    if _Finder in sys.meta_path:
        return
    # joblib sends its workers the modules that a function uses, and by itself knows only plain ones.
    copyreg.pickle(AcceleratedModule, _reduce_module)
    sys.meta_path.insert(0, _Finder)
    for name, module in list(sys.modules.items()):
        if _is_public_module(name) and type(module) is ModuleType:
            module.__class__ = AcceleratedModule
