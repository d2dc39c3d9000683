"""The base class and helpers of `Pipeline`, `FeatureUnion` and `ColumnTransformer`: estimators made of named steps."""

import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, ClassVar, Self

from ._core.compat.representation import default_parameters
from ._core.compat.routing import HOW_TO_ROUTE, ByMethod, is_routing, refuse_metadata, route
from .base import BaseEstimator

FITTING_METHODS = ("fit", "fit_transform", "fit_predict")


def is_passthrough(step: Any) -> bool:
    """Return whether a pipeline's step leaves X unchanged, being None or "passthrough"."""
    return step is None or (isinstance(step, str) and step == "passthrough")


def fit_transform_one(transformer: Any, X: Any, y: Any, params: ByMethod) -> tuple[Any, Any]:
    """Fit a transformer, and return its output and itself. The caller needs both if this ran in another process."""
    if hasattr(transformer, "fit_transform"):
        return transformer.fit_transform(X, y, **params.get("fit_transform", {})), transformer
    return transformer.fit(X, y, **params.get("fit", {})).transform(X, **params.get("transform", {})), transformer


def fit_transform_calls(transformer: Any, *callers: str) -> list[tuple[str, str]]:
    """Return the (caller, callee) pairs that metadata routing needs for methods that use `fit_transform_one`."""
    callees = ["fit_transform"] if hasattr(transformer, "fit_transform") else ["fit", "transform"]
    return [(caller, callee) for caller in callers for callee in callees]


def require_unique_names(names: list[str]) -> None:
    """Raise an error if output columns that lack their transformers' names as prefixes share a name."""
    if repeated := sorted(name for name, count in Counter(names).items() if count > 1):
        listed = ", ".join([*map(repr, repeated[:5]), *["..."] * (len(repeated) > 5)])
        raise ValueError(
            f"Output feature names: [{listed}] are not unique. Please set verbose_feature_names_out=True to add "
            "prefixes to feature names."
        )


@contextmanager
def timed_step(owner: "BaseComposite", message: str) -> Iterator[None]:
    """Print a step's time, if its owner is verbose."""
    started = time.perf_counter()
    yield
    if owner.verbose:
        label, report = f"[{type(owner).__name__}] ", f" {message}, total={time.perf_counter() - started:6.1f}s"
        print(label + report.rjust(70 - len(label), "."))


class BaseComposite(BaseEstimator):
    """An estimator with a list of named steps, each of which is also a parameter."""

    _steps_parameter: ClassVar[str]  # the parameter that holds the steps, as tuples of (name, estimator, ...)

    verbose: bool

    def _steps_by_name(self) -> dict[str, Any]:
        try:
            return {step[0]: step[1] for step in getattr(self, self._steps_parameter)}
        except (TypeError, IndexError, KeyError):  # malformed steps are reported by `fit`
            return {}

    def _nested_steps(self) -> Iterator[Any]:
        """Yield every step, and the steps of any composites among them."""
        for step in self._steps_by_name().values():
            yield from [step, *(step._nested_steps() if isinstance(step, BaseComposite) else [])]

    def _settable(self) -> dict[str, Any]:
        return self._steps_by_name() | self.get_params(deep=False)

    def _set_one(self, name: str, value: Any) -> None:
        if name in default_parameters(type(self)):
            setattr(self, name, value)
        else:
            steps = getattr(self, self._steps_parameter)
            replaced = [(name, value, *step[2:]) if step[0] == name else step for step in steps]
            setattr(self, self._steps_parameter, replaced)

    def set_params(self, **params: Any) -> Self:
        """Set parameters, replace whole steps, or set the parameters of steps.

        Parameters
        ----------
        **params : dict
            New values by name. A key is a parameter of the constructor, a step's name to replace that step, or
            `step__parameter` for a parameter of that step. `get_params` lists them all.

        Returns
        -------
        self
            This estimator. It must be fitted again for the changes to take effect.
        """
        if self._steps_parameter in params:  # set first, since the steps decide which other names are valid
            setattr(self, self._steps_parameter, params.pop(self._steps_parameter))
        return super().set_params(**params)

    def _check_step_names_and_instances(self) -> None:
        steps = getattr(self, self._steps_parameter)
        names = [step[0] for step in steps]
        if not all(isinstance(name, str) for name in names):
            raise TypeError(f"Estimator names must be strings: got {names}.")
        if len(set(names)) < len(names):
            raise ValueError(f"Names provided are not unique: {names}.")
        if reserved := [name for name in names if name in default_parameters(type(self))]:
            raise ValueError(f"Estimator names conflict with constructor arguments: {reserved}.")
        if nested := [name for name in names if "__" in name]:
            raise ValueError(f"Estimator names must not contain __: got {nested}.")
        for name, step, *_ in steps:
            if isinstance(step, type):
                raise TypeError(
                    f"Step {name!r} lacks its parentheses. Expected an estimator instance ({step.__name__}()), got "
                    f"estimator class instead ({step.__name__})."
                )

    @staticmethod
    def _default_names(estimators: Sequence[Any]) -> list[str]:
        """Return the estimators' class names in lower case, numbered where they repeat."""
        names = [item if isinstance(item, str) else type(item).__name__.lower() for item in estimators]
        return [
            f"{name}-{names[:end].count(name)}" if names.count(name) > 1 else name for end, name in enumerate(names, 1)
        ]

    def _route_params(self, method: str, params: dict[str, Any]) -> dict[str, ByMethod]:
        """Return a method's arguments by step: as requested if routing is on, or else by their `step__` prefixes."""
        if not params or is_routing():
            return route(self, method, params)
        if method not in FITTING_METHODS:
            refuse_metadata(type(self).__name__, params)
        by_step: dict[str, dict[str, Any]] = {name: {} for name in self._steps_by_name()}
        for key, value in params.items():
            step, separator, name = key.partition("__")
            if not separator or step not in by_step:
                raise ValueError(
                    f"{type(self).__name__}.fit does not accept the {key} parameter without a step, which "
                    f"{HOW_TO_ROUTE}. Address it to one of {list(by_step)} as step__parameter."
                )
            by_step[step][name] = value
        return {step: dict.fromkeys(FITTING_METHODS, arguments) for step, arguments in by_step.items()}
