"""Functions that run on fastml where they can."""

import functools
import inspect
import pkgutil
from collections.abc import Callable
from types import MethodType
from typing import Any

from .._conversion.counterparts import FASTML, counterpart
from ._classes import accelerated_class
from ._evaluation import Evaluation, is_evaluation, random_states
from ._fallback import repeatable_arguments, run_with_fallback
from ._sparse import in_sparse_interface


class AcceleratedFunction:
    """Stands for one of scikit-learn's functions: it equals that function, and is pickled as it."""

    __wrapped__: Callable[..., Any]

    def __init__(self, genuine: Callable[..., Any], call: Callable[..., Any]) -> None:
        functools.update_wrapper(self, genuine)
        self._call = call

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self._call(*args, **kwargs)

    def __get__(self, instance: Any, owner: type | None = None) -> Any:
        return self if instance is None else MethodType(self, instance)

    def __eq__(self, other: object) -> bool:
        return other is self or other is self.__wrapped__

    def __hash__(self) -> int:
        return hash(self.__wrapped__)

    def __repr__(self) -> str:
        return repr(self.__wrapped__)

    def __deepcopy__(self, memo: dict[int, Any]) -> "AcceleratedFunction":
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return pkgutil.resolve_name, (f"{self.__wrapped__.__module__}:{self.__wrapped__.__name__}",)


@functools.cache
def accelerated_function(genuine: Callable[..., Any]) -> AcceleratedFunction:
    ours, evaluates, names = counterpart(genuine, FASTML), is_evaluation(genuine), {genuine.__name__}

    def evaluate(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        arguments = inspect.signature(genuine).bind(*args, **kwargs).arguments
        evaluation = Evaluation(genuine, accelerated_class)
        return evaluation.wrap(ours(**evaluation.plain_arguments(arguments)))

    def call(*args: Any, **kwargs: Any) -> Any:
        args, kwargs = repeatable_arguments(args, kwargs)
        given = [*args, *kwargs.values()]
        return run_with_fallback(
            genuine,
            given,
            lambda: evaluate(args, kwargs) if evaluates else in_sparse_interface(ours(*args, **kwargs), names, given),
            lambda reason: genuine(*args, **kwargs),
            retries_users_errors=evaluates,
            generators=random_states(given) if evaluates else (),
        )

    return AcceleratedFunction(genuine, call)
