"""What surrounds every fit: parameter checks, rollback after a failure, and the test for being fitted."""

import functools
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar, cast

from ...exceptions import NotFittedError
from ..compat.bridge import traits_of
from ..compat.callbacks import needs_callback_context, with_callbacks
from .constraints import check_parameters

Method = TypeVar("Method", bound=Callable[..., Any])


def fitting(method: Method) -> Method:
    """Decorate a fitting method, so that parameters are checked first and a failure leaves the estimator as it was.

    The method must replace fitted attributes, not modify them in place. Callbacks see it as one task.
    """

    @functools.wraps(method)
    def atomic(self: Any, *args: Any, **kwargs: Any) -> Any:
        before = vars(self).copy()
        check_parameters(type(self).__name__, self._constraints, before)
        try:
            return (with_callbacks(method) if needs_callback_context(before) else method)(self, *args, **kwargs)
        except BaseException:
            self.__dict__ = before
            raise

    atomic.is_fitting = True  # type: ignore[attr-defined]
    return cast(Method, atomic)


def supports_callbacks(estimator: Any) -> bool:
    """Return whether any of the estimator's methods is decorated with `fitting`."""
    return any(hasattr(member, "is_fitting") for cls in type(estimator).__mro__ for member in vars(cls).values())


@contextmanager
def restored_on_failure(estimators: Iterable[Any]) -> Iterator[None]:
    """Restore the attributes of a composite's steps, from any library, if the block raises."""
    states = [(estimator, vars(estimator).copy()) for estimator in estimators if hasattr(estimator, "__dict__")]
    try:
        yield
    except BaseException:
        for estimator, before in states:
            estimator.__dict__ = before
        raise


def is_fitted(estimator: Any) -> bool:
    if hasattr(estimator, "__sklearn_is_fitted__"):
        return estimator.__sklearn_is_fitted__()
    learned = any(name.endswith("_") and not name.startswith("__") for name in vars(estimator))
    return learned or not traits_of(estimator).requires_fit


def check_fitted(estimator: Any) -> None:
    if not is_fitted(estimator):
        raise NotFittedError(
            f"This {type(estimator).__name__} instance is not fitted yet. Call 'fit' with appropriate arguments before "
            "using this estimator."
        )
