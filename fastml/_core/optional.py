"""Methods that an instance has only under some condition, as `hasattr` sees it."""

import functools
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
        if not self.condition(instance):
            raise AttributeError(f"This {owner.__name__!r} has no attribute {self.method.__name__!r}")
        return MethodType(self.method, instance)


def available_if(condition: Callable[[Any], Any]) -> Callable[[Callable[..., Any]], Any]:
    return lambda method: _OptionalMethod(method, condition)
