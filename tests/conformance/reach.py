"""Finds out what a test uses of fastml: by inspecting its code beforehand, and by tracing it while it runs."""

import contextlib
import functools
import inspect
import sys
import types

from .suites import shared_names, swapped_objects


def belongs(value, module):
    """Return whether a value is a function or class of fastml's module, or a subclass or instance of such a class."""
    return any(f"{owner.__module__}.".startswith(f"fastml.{module}.") for owner in _owners(value))


def may_run(item, module):
    """Return whether a test refers to anything of fastml's module."""
    return any(
        value in shared_names(module) if isinstance(value, str) else belongs(value, module)
        for value in _reachable(item)
    )


def names_used(item, names):
    """Return those of the given swapped names, such as `cluster.KMeans`, that a test refers to."""
    if not names:
        return set()
    values = list(_reachable(item))
    words = {value for value in values if isinstance(value, str)}
    owners = {id(owner) for value in values for owner in _owners(value)}
    return {name for name in names if name.partition(".")[2] in words or id(swapped_objects()[name]) in owners}


def _owners(value):
    """Return a function itself, or the classes that a class or an instance takes its code from."""
    kind = value if isinstance(value, type) else type(value)
    return [value] if inspect.isfunction(value) else kind.__mro__


def _reachable(item):
    """Yield every name and object that can be reached from a test's code, parameters and fixtures."""
    namespace = vars(item.module)
    parameters = item.callspec.params if hasattr(item, "callspec") else {}
    pending = [item.function, *parameters.values(), *map(namespace.get, item.fixturenames)]
    keys, seen = [value for value in parameters.values() if isinstance(value, str)], {}
    while pending:
        value = pending.pop()
        if id(value) not in seen:
            seen[id(value)] = value
            yield value
            pending += _selected(value, keys) or _parts(value, namespace)


def _selected(value, keys):
    """Return the functions that a test's parameters select from a dict, whose other entries the test does not use."""
    return [value[key] for key in keys if key in value and callable(value[key])] if type(value) is dict else []


def _parts(value, namespace):
    """Return what a value refers to. Code is followed only within the test's own file."""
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
def tracing(module, notify):
    """Call `notify` once fastml runs code of the module, or shared code on behalf of one of its objects."""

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
