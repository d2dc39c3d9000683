"""What holds for every public module: it lists its names, explains those it lacks, and is what pickles refer to."""

import sys
from typing import Any, Self

from .unimplemented import raise_unimplemented

_FIRST_LINE = "__firstlineno__"  # Python 3.13 finds a class's source by it, and drops it when `__module__` is set


class _PublicModuleName(str):
    """The `__module__` of a public class that is defined in a private file.

    `pickle` writes `cls.__module__` into its output, where only a public name may stand, since private files move.
    `inspect` and `doctest` look up `sys.modules[cls.__module__]`, and need the file that holds the class. No plain
    string serves both. This one reads as the public name, and as a dictionary key it finds the private module.
    """

    defining_module: str

    def __new__(cls, public_module: str, defining_module: str) -> Self:
        name = super().__new__(cls, public_module)
        name.defining_module = defining_module
        return name

    def __hash__(self) -> int:
        return hash(self.defining_module)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, str) and str(other) in (str(self), self.defining_module)

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __reduce__(self) -> tuple[Any, ...]:
        return str, (str(self),)


def set_public_module(member: Any, name: str) -> None:
    """Make pickles refer to a class or function through the public module `name`, which must offer it."""
    if not isinstance(member, type):
        member.__module__ = name  # a function's code knows its file
        return
    first_line = vars(member).get(_FIRST_LINE)
    member.__module__ = _PublicModuleName(name, member.__module__)
    if first_line is not None:
        setattr(member, _FIRST_LINE, first_line)


def publish(name: str) -> None:
    """Make a module the home of what its `__all__` lists, and have it explain what it lacks.

    The hooks are set here to hide them from type checkers, which would take `__getattr__` to supply every name.
    """
    namespace = vars(sys.modules[name])
    for member in map(namespace.get, namespace["__all__"]):
        if getattr(member, "__module__", "").startswith((f"{name}._", "fastml._core.splitters.")):
            set_public_module(member, name)
    namespace.setdefault("__getattr__", lambda missing: raise_unimplemented(name, missing, sys._getframe().f_back))
    namespace.setdefault("__dir__", lambda: [*namespace["__all__"], *(key for key in namespace if key[:2] == "__")])
