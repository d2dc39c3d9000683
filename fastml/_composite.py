"""What `Pipeline` and `ColumnTransformer` share."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, ClassVar, Self

from ._core.compat.representation import default_parameters
from ._core.compat.routing import HOW_TO_ROUTE, ByMethod, is_routing, refuse_metadata, route
from .base import BaseEstimator

FITTING_METHODS = ("fit", "fit_transform", "fit_predict")


def fit_transform_one(transformer: Any, X: Any, y: Any, params: ByMethod) -> tuple[Any, Any]:
    """The output and the fitted transformer, which is another object if this ran in another process."""
    if hasattr(transformer, "fit_transform"):
        return transformer.fit_transform(X, y, **params.get("fit_transform", {})), transformer
    return transformer.fit(X, y, **params.get("fit", {})).transform(X, **params.get("transform", {})), transformer


def fit_transform_calls(transformer: Any, *callers: str) -> list[tuple[str, str]]:
    """The routes from methods that call `fit_transform_one`."""
    callees = ["fit_transform"] if hasattr(transformer, "fit_transform") else ["fit", "transform"]
    return [(caller, callee) for caller in callers for callee in callees]


@contextmanager
def timed_step(owner: Any, message: str) -> Iterator[None]:
    """Print a step's time, if its owner is verbose."""
    started = time.perf_counter()
    yield
    if owner.verbose:
        label, report = f"[{type(owner).__name__}] ", f" {message}, total={time.perf_counter() - started:6.1f}s"
        print(label + report.rjust(70 - len(label), "."))


class _Composite(BaseEstimator):
    """An estimator with a list of named steps, each of which is also a parameter."""

    _steps_parameter: ClassVar[str]

    def _named_steps(self) -> dict[str, Any]:
        try:
            return {step[0]: step[1] for step in getattr(self, self._steps_parameter)}
        except (TypeError, IndexError, KeyError):  # `fit` says what is wrong with them
            return {}

    def _settable(self) -> dict[str, Any]:
        return self._named_steps() | self.get_params(deep=False)

    def _set_one(self, name: str, value: Any) -> None:
        if name in default_parameters(type(self)):
            setattr(self, name, value)
        else:
            steps = getattr(self, self._steps_parameter)
            setattr(self, self._steps_parameter, [(name, value, *s[2:]) if s[0] == name else s for s in steps])

    def set_params(self, **params: Any) -> Self:
        """Set parameters, whole steps by name, or their parameters as `step__parameter`."""
        if self._steps_parameter in params:  # first, since it decides which names there are
            setattr(self, self._steps_parameter, params.pop(self._steps_parameter))
        return super().set_params(**params)

    def _check_names_and_classes(self) -> None:
        steps = getattr(self, self._steps_parameter)
        names = [step[0] for step in steps]
        if not all(isinstance(name, str) for name in names):
            raise TypeError(f"Estimator names must be strings: got {names}.")
        if len(set(names)) < len(names):
            raise ValueError(f"Names provided are not unique: {names}.")
        if taken := [name for name in names if name in default_parameters(type(self))]:
            raise ValueError(f"Estimator names conflict with constructor arguments: {taken}.")
        if nested := [name for name in names if "__" in name]:
            raise ValueError(f"Estimator names must not contain __: got {nested}.")
        for name, step, *_ in steps:
            if isinstance(step, type):
                raise TypeError(
                    f"Step {name!r} lacks its parentheses. Expected an estimator instance ({step.__name__}()), got "
                    f"estimator class instead ({step.__name__})."
                )

    @staticmethod
    def _default_names(estimators: Any) -> list[str]:
        """Class names in lower case, numbered where they repeat."""
        names = [item if isinstance(item, str) else type(item).__name__.lower() for item in estimators]
        return [f"{n}-{names[: i + 1].count(n)}" if names.count(n) > 1 else n for i, n in enumerate(names)]

    def _route(self, method: str, params: dict[str, Any]) -> dict[str, ByMethod]:
        """A method's arguments by step: as requested if routing is on, and otherwise as addressed by `step__name`."""
        if not params or is_routing():
            return route(self, method, params)
        if method not in FITTING_METHODS:
            refuse_metadata(type(self).__name__, params)
        addressed: dict[str, dict[str, Any]] = {name: {} for name in self._named_steps()}
        for key, value in params.items():
            step, separator, name = key.partition("__")
            if not separator or step not in addressed:
                raise ValueError(
                    f"{type(self).__name__}.fit does not accept the {key} parameter without a step, which "
                    f"{HOW_TO_ROUTE}. Address it to one of {list(addressed)} as step__parameter."
                )
            addressed[step][name] = value
        return {step: dict.fromkeys(FITTING_METHODS, own) for step, own in addressed.items()}
