"""Whether a test runs one of fastml's modules: a generous guess beforehand, and the fact while it runs."""

import contextlib
import functools
import inspect
import sys
import types

from .suites import shared_names


def belongs(value, module):
    """Whether it is a function or class of fastml's module, or a subclass or an instance of such a class."""
    kind = value if isinstance(value, type) else type(value)
    owners = [value] if inspect.isfunction(value) else kind.__mro__
    return any(f"{owner.__module__}.".startswith(f"fastml.{module}.") for owner in owners)


def may_run(item, module):
    """Whether anything of the module can be reached from the test's code, parameters or fixtures."""
    namespace = vars(item.module)
    parameters = item.callspec.params if hasattr(item, "callspec") else {}
    pending = [item.function, *parameters.values(), *map(namespace.get, item.fixturenames)]
    names, seen = [value for value in parameters.values() if isinstance(value, str)], {}
    while pending:
        value = pending.pop()
        if id(value) not in seen:
            seen[id(value)] = value
            if value in shared_names(module) if isinstance(value, str) else belongs(value, module):
                return True
            pending += _chosen(value, names) or _parts(value, namespace)
    return False


def _chosen(value, names):
    """Of a table of functions, a test takes the one that its parameter names."""
    return [value[name] for name in names if name in value and callable(value[name])] if type(value) is dict else []


def _parts(value, namespace):
    if isinstance(value, types.CodeType):
        return [*value.co_names, *map(namespace.get, value.co_names), *value.co_consts]
    if isinstance(value, dict):
        return value.values()
    if isinstance(value, list | tuple | set):
        return value
    if isinstance(value, functools.partial):
        return [value.func, value.args, value.keywords]
    if inspect.isfunction(value) and value.__globals__ is namespace:
        return [value.__code__, value.__defaults__, inspect.getclosurevars(value).nonlocals]
    if isinstance(value, type):
        return [*value.__bases__, *vars(value).values()] if value.__module__ == namespace["__name__"] else []
    # Decorated functions, fixtures and meta-estimators hold what they wrap as attributes.
    return [] if inspect.ismodule(value) else getattr(value, "__dict__", {}).values()


@contextlib.contextmanager
def watching(module, notify):
    """Calls `notify` once fastml runs code of the module, or shared code on behalf of one of its objects."""

    def on_call(frame, event, argument):
        place = f"{frame.f_globals.get('__name__')}."
        if place.startswith("fastml.") and (
            place.startswith(f"fastml.{module}.") or any(belongs(value, module) for value in frame.f_locals.values())
        ):
            sys.settrace(previous)
            notify()

    previous = sys.gettrace()
    sys.settrace(on_call)
    try:
        yield
    finally:
        sys.settrace(previous)
