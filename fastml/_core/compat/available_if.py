"""Methods that an instance has only under some condition, so that `hasattr` tells whether it supports them."""

import functools
import inspect
from collections.abc import Callable
from types import MethodType
from typing import Any


class _OptionalMethod:
    def __init__(self, method: Callable[..., Any], condition: Callable[[Any], Any]) -> None:
        self.method, self.condition = method, condition
        functools.update_wrapper(self, method)  # type: ignore[arg-type]

    def __get__(self, instance: Any, owner: type) -> Any:
        if instance is None:
            return self.method
        cause = None
        try:
            if self.condition(instance):
                return MethodType(self.method, instance)
        except AttributeError as error:
            cause = error
        raise AttributeError(f"This {owner.__name__!r} has no attribute {self.method.__name__!r}") from cause


def available_if(condition: Callable[[Any], Any]) -> Callable[[Callable[..., Any]], Any]:
    """Return a decorator for a method that exists only while `condition(self)` is true.

    The condition may raise an AttributeError instead of being false, to give the reason.
    """
    return lambda method: _OptionalMethod(method, condition)


def is_unavailable(instance: Any, name: str) -> bool:
    """Return whether `name` is a conditional method whose condition is false, which `dir` should leave out."""
    member = inspect.getattr_static(instance, name, None)
    return isinstance(member, _OptionalMethod) and not hasattr(instance, name)
