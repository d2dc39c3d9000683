"""Trying a call on fastml, so that it can be made again on scikit-learn if fastml refuses it."""

import functools
import traceback
from collections.abc import Callable, Iterable, Iterator, Sequence
from types import FrameType, FunctionType
from typing import Any

from .._conversion.counterparts import FASTML, SKLEARN
from .._core.compat.bridge import sklearn_setting
from .._core.validation.dask_input import refuse_dask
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


def _is_in_foreign_estimator(frame: FrameType) -> bool:
    """Return whether a frame runs a method of an estimator, in code that is not fastml's."""
    code, package = frame.f_code, str(frame.f_globals.get("__name__")).partition(".")[0]
    return package != FASTML and code.co_argcount > 0 and hasattr(type(frame.f_locals.get(code.co_varnames[0])), "fit")


def _would_recur(error: Exception, genuine: Any) -> bool:
    """Return whether an error is from the user's code, or from a step that either library's pipeline calls alike."""
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    return any(map(is_users, frames)) or (genuine.__name__ == "Pipeline" and any(map(_is_in_foreign_estimator, frames)))


def _check_call(arguments: Iterable[Any]) -> None:
    """Refuse a call whose result would be of another kind on fastml, as it is lazy for Dask's collections."""
    if sklearn_setting("array_api_dispatch", False):
        raise Refusal("array_api_dispatch is set")
    try:
        for argument in arguments:
            refuse_dask(argument, "X")
    except TypeError:
        raise Refusal("its input is a Dask collection") from None


def run_with_fallback(
    genuine: Any,
    arguments: Iterable[Any],
    on_fastml: Callable[[], Any],
    on_sklearn: Callable[[str], Any],
    retries_users_errors: bool = False,
    generators: Sequence[Any] = (),
    consumes_input: bool = False,
) -> Any:
    """Return `on_fastml()` or, if that fails, `on_sklearn(reason)`, for scikit-learn's class or function `genuine`.

    So bad input raises scikit-learn's own error. An error from the user's own code or from a step of a pipeline is
    raised at once, because running that code again would repeat its effects. The random `generators` are
    rewound for the second call, so that it draws what it would have without the first. A call that `consumes_input`
    cannot be made twice, so its error is fastml's.
    """
    states = [generator.get_state(legacy=False) for generator in generators]
    with REPORT.timing(genuine.__name__, FASTML) as row:
        try:
            _check_call(arguments)
            return _caller_in(genuine.__module__)(on_fastml)
        except Refusal as refusal:
            reason = str(refusal)
        except Exception as error:
            if consumes_input or (_would_recur(error, genuine) and not retries_users_errors):
                raise
            reason = f"fastml raised {type(error).__name__}: {error}"
        for generator, state in zip(generators, states, strict=True):
            generator.set_state(state)
        row.library, row.reason = SKLEARN, reason
        return on_sklearn(reason)  # outside `except`, so that its traceback does not mention fastml's error


def repeatable(value: Any) -> Any:
    """Return an argument that two calls can both read, which an iterator such as `cv=folds.split(X)` is not."""
    return list(value) if isinstance(value, Iterator) else value


def repeatable_arguments(args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[tuple[Any, ...], dict[str, Any]]:
    return tuple(map(repeatable, args)), {name: repeatable(value) for name, value in kwargs.items()}
