"""Searches and cross-validation, which share work among candidates only if those are fastml's own estimators.

So they get plain estimators, and the first failure ends them. scikit-learn's search then starts again on the
accelerated estimators, each of which falls back by itself, and applies the user's `error_score`.
"""

import functools
import inspect
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from .._conversion.converter import is_flat
from .._conversion.counterparts import FASTML, SKLEARN, counterpart, library_of, public_module_of
from .._conversion.parameters import own_option
from .._core.validation.constraints import is_real
from ._fallback import Refusal
from ._report import REPORT, Call
from ._state import AcceleratedState

_HOLD_ESTIMATORS = ("estimator", "param_grid", "param_distributions", "param_range")


@functools.cache
def _parameter_names(member: Any) -> frozenset[str]:
    return frozenset(inspect.signature(member).parameters)


def is_evaluation(member: Any) -> bool:
    """Return whether a class or function fits clones of an estimator in order to score them."""
    return public_module_of(member) == "model_selection" and "estimator" in _parameter_names(member)


def random_states(arguments: Iterable[Any]) -> list[Any]:
    """Return the generators that an evaluation draws from: NumPy's global one, its own and its splitter's."""
    held = (getattr(argument, "random_state", argument) for argument in arguments if not hasattr(argument, "shape"))
    return [np.random, *(generator for generator in held if isinstance(generator, np.random.RandomState))]


def _map_items(function: Callable[[Any], Any], value: Any) -> Any:
    """Return a container with the function applied to its items, or the same object if none changes."""
    if is_flat(value):
        return value
    if type(value) in (list, tuple):
        items = list(map(function, value))
        return value if all(new is old for new, old in zip(items, value, strict=True)) else type(value)(items)
    if type(value) is dict:
        items = list(value.values())
        return value if (mapped := _map_items(function, items)) is items else dict(zip(value, mapped, strict=True))
    return value


class Evaluation:
    """Replaces accelerated estimators by plain ones in a call's arguments, and the reverse in its results."""

    def __init__(self, genuine: Any, accelerated_class: Callable[[type], Any]) -> None:
        self.genuine, self.accelerated_class = genuine, accelerated_class
        self.wrappers: dict[int, tuple[Any, Any]] = {}  # by id, with the plain model so that its id stays taken

    def plain_arguments(self, arguments: dict[str, Any]) -> dict[str, Any]:
        scoring = arguments.get("scoring")
        for scorer in scoring.values() if isinstance(scoring, dict) else [scoring]:
            if callable(scorer) and not hasattr(scorer, "_score_func"):
                raise Refusal("its scoring function is given the estimator")
        plain = arguments | {name: self._unwrap(arguments[name]) for name in _HOLD_ESTIMATORS if name in arguments}
        if REPORT.is_on:
            for name in {type(model).__name__ for model, _ in self.wrappers.values()}:
                REPORT.add(Call(name, FASTML, f"timed as part of {self.genuine.__name__}"), 0)
        if "error_score" in _parameter_names(self.genuine) and is_real(arguments.get("error_score", 0)):
            plain["error_score"] = "raise"
        return plain

    def _unwrap(self, value: Any) -> Any:
        if not isinstance(value, AcceleratedState):
            return _map_items(self._unwrap, value)
        if value._obstacle() or is_evaluation(value._genuine):
            return value
        model = value._new_model()
        vars(model).update({name: self._unwrap(getattr(model, name)) for name in value._shared_names})
        self.wrappers[id(model)] = model, value
        return model

    def wrap(self, value: Any) -> Any:
        """Return a result in which fastml's estimators are accelerated ones."""
        if id(value) in self.wrappers:
            return self.wrappers[id(value)][1]
        if isinstance(value, np.ma.MaskedArray) and value.dtype == object:  # a column of `cv_results_`
            for position, item in enumerate(value.data):
                value.data[position] = self.wrap(item)
            return value
        if library_of(type(value)) != FASTML or isinstance(value, AcceleratedState):
            return _map_items(self.wrap, value)
        genuine = counterpart(type(value), SKLEARN) if hasattr(value, "fit") else None
        if genuine is None or own_option(value, genuine):
            return value
        wrapper = object.__new__(self.accelerated_class(genuine))
        wrapper._take_over(value, self.wrap)
        return wrapper
