"""Trying a call on fastml, so that it can be made again on scikit-learn if fastml refuses it."""

import functools
import traceback
from collections.abc import Callable, Iterator
from types import FunctionType
from typing import Any

from .._conversion.counterparts import FASTML, SKLEARN
from .._core.compat.bridge import sklearn_setting
from ._callers import is_users
from ._report import REPORT


class Refusal(Exception):
    """Says why a call must run on scikit-learn."""


def _call(function: Callable[[], Any]) -> Any:
    return function()


@functools.cache
def _caller_in(module: str) -> Callable[[Callable[[], Any]], Any]:
    """Return `_call` as a function of scikit-learn's module.

    fastml's warnings belong to the nearest frame outside fastml. With this one, filters for `module="sklearn"` match.
    """
    return FunctionType(_call.__code__.replace(co_filename=f"<fastml, for {module}>"), {"__name__": module})


def _came_from_user(error: Exception) -> bool:
    return any(is_users(frame) for frame, _ in traceback.walk_tb(error.__traceback__))


def run_with_fallback(
    genuine: Any, on_fastml: Callable[[], Any], on_sklearn: Callable[[str], Any], retries_users_errors: bool = False
) -> Any:
    """Return `on_fastml()` or, if that fails, `on_sklearn(reason)`, for scikit-learn's class or function `genuine`.

    So bad input raises scikit-learn's own error. An error from the user's own code, such as a step of a pipeline, is
    raised at once, because running that code again would repeat its effects.
    """
    with REPORT.timing(genuine.__name__, FASTML) as row:
        try:
            if sklearn_setting("array_api_dispatch", False):
                raise Refusal("array_api_dispatch is set")
            return _caller_in(genuine.__module__)(on_fastml)
        except Refusal as refusal:
            reason = str(refusal)
        except Exception as error:
            if _came_from_user(error) and not retries_users_errors:
                raise
            reason = f"fastml raised {type(error).__name__}: {error}"
        row.library, row.reason = SKLEARN, reason
        return on_sklearn(reason)  # outside `except`, so that its traceback does not mention fastml's error


def repeatable(value: Any) -> Any:
    """Return an argument that two calls can both read, which an iterator such as `cv=folds.split(X)` is not."""
    return list(value) if isinstance(value, Iterator) else value
