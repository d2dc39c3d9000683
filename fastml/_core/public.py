"""What holds for every public module."""

import sys

from .absent import refuse


def publish(name: str) -> None:
    """Make a module offer what its `__all__` lists, and explain what it lacks.

    A pickle names a class or function by its `__module__`. That becomes the public one, so that private files can move.
    The hooks are set here to hide them from type checkers, which would take `__getattr__` to supply every name.
    """
    namespace = vars(sys.modules[name])
    for member in map(namespace.get, namespace["__all__"]):
        if getattr(member, "__module__", "").startswith(f"{name}._"):
            member.__module__ = name
    namespace.setdefault("__getattr__", lambda absent: refuse(name, absent, sys._getframe().f_back))
    namespace.setdefault("__dir__", lambda: [*namespace["__all__"], *(key for key in namespace if key[:2] == "__")])
