"""What holds around every fit."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

from ..exceptions import NotFittedError
from .constraints import check_parameters

Method = TypeVar("Method", bound=Callable[..., Any])


def fitting(method: Method) -> Method:
    """Check the parameters first, and leave the estimator as it was if the method fails or is interrupted.

    The method must replace fitted attributes, not edit them in place.
    """

    @functools.wraps(method)
    def atomic(self: Any, *args: Any, **kwargs: Any) -> Any:
        before = vars(self).copy()
        check_parameters(type(self).__name__, self._constraints, before)
        try:
            return method(self, *args, **kwargs)
        except BaseException:
            self.__dict__ = before
            raise

    return cast(Method, atomic)


def is_fitted(estimator: Any) -> bool:
    if hasattr(estimator, "__sklearn_is_fitted__"):
        return estimator.__sklearn_is_fitted__()
    return any(name.endswith("_") and not name.startswith("__") for name in vars(estimator))


def check_fitted(estimator: Any) -> None:
    if not is_fitted(estimator):
        raise NotFittedError(
            f"This {type(estimator).__name__} instance is not fitted yet. Call 'fit' before using this estimator."
        )
