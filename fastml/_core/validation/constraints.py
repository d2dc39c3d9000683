"""Constraints on parameters. Each estimator and function has a table of them, which `check_parameters` applies."""

import functools
import inspect
import math
from collections.abc import Callable, Mapping, Sequence
from numbers import Integral, Real
from typing import Any, NamedTuple, ParamSpec, TypeVar

import numpy as np

from ..compat.bridge import Bridged

P = ParamSpec("P")
R = TypeVar("R")


class InvalidParameterError(Bridged, ValueError, TypeError):
    _sklearn_module = "sklearn.utils._param_validation"


class Constraint(NamedTuple):
    """One kind of value that a parameter may take. A parameter must meet one of its constraints."""

    description: str
    accepts: Callable[[Any], bool]


Constraints = Mapping[str, Sequence[Constraint]]


def is_integer(value: Any) -> bool:
    return isinstance(value, (int, Integral))  # the plain type first, since it is far quicker to test


def is_real(value: Any) -> bool:
    return isinstance(value, (float, int, Real))


def integer(low: float = -math.inf, high: float = math.inf) -> Constraint:
    """Return the constraint of an integer from `low` to `high`, both included."""
    span = "" if low == -math.inf else f" in the range [{low}, {high}{')' if high == math.inf else ']'}"
    return Constraint(f"an int{span}", lambda value: is_integer(value) and low <= value <= high)


def real(low: float, high: float, brackets: str = "[)") -> Constraint:
    """Return the constraint of a number in an interval, whose ends are closed or open as `brackets` shows."""

    def accepts(value: Any) -> bool:
        return is_real(value) and (
            low < value < high or (value == low and brackets[0] == "[") or (value == high and brackets[1] == "]")
        )

    return Constraint(f"a float in the range {brackets[0]}{low}, {high}{brackets[1]}", accepts)


def fraction(brackets: str) -> Constraint:
    """Return the constraint for a float between 0 and 1. An integer is a count, and is not accepted here."""
    within = real(0.0, 1.0, brackets)
    return within._replace(accepts=lambda value: not is_integer(value) and within.accepts(value))


def one_of(*options: str) -> Constraint:
    listed = ", ".join(map(repr, options))
    return Constraint(f"a str among {{{listed}}}", lambda value: isinstance(value, str) and value in options)


def instance_of(kind: type) -> Constraint:
    return Constraint(f"an instance of {kind.__name__!r}", lambda value: isinstance(value, kind))


def implementing(*methods: str) -> Constraint:
    description = f"an object implementing {' and '.join(map(repr, methods))}"
    return Constraint(description, lambda value: all(hasattr(value, method) for method in methods))


NONE = Constraint("None", lambda value: value is None)
BOOL = Constraint("a bool", lambda value: isinstance(value, (bool, np.bool_)))
CALLABLE = Constraint("a callable", callable)
ARRAY = Constraint(
    "an array-like",
    lambda value: (
        (hasattr(value, "__len__") or hasattr(value, "__array__"))
        and not (np.isscalar(value) or isinstance(value, (Mapping, set)))
    ),
)
N_JOBS = [NONE, Constraint("an int other than 0", lambda value: is_integer(value) and value != 0)]
MEMORY = [NONE, instance_of(str), Constraint("an object with 'cache'", lambda value: hasattr(value, "cache"))]
SEED = [
    NONE,
    integer(0, 2**32 - 1),
    Constraint("an instance of 'RandomState'", lambda value: isinstance(value, np.random.RandomState)),
]


def check_parameters(owner: str, table: Constraints, values: Mapping[str, Any]) -> None:
    """Raise an `InvalidParameterError` for the first value that meets none of its constraints."""
    for name, constraints in table.items():
        if name not in values:
            continue
        for constraint in constraints:  # `any` over a generator would add microseconds to every fit
            if constraint.accepts(values[name]):
                break
        else:
            *others, last = (constraint.description for constraint in constraints)
            allowed = f"{', '.join(others)} or {last}" if others else last
            raise InvalidParameterError(
                f"The {name!r} parameter of {owner} must be {allowed}. Got {values[name]!r} instead."
            )


def constrained(**table: Sequence[Constraint]) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """Return a decorator that checks a function's arguments against a table before each call."""

    def decorate(function: Callable[P, R]) -> Callable[P, R]:
        code = inspect.unwrap(function).__code__
        positional = code.co_varnames[: code.co_argcount]

        @functools.wraps(function)
        def checked(*args: P.args, **kwargs: P.kwargs) -> R:
            check_parameters(function.__name__, table, dict(zip(positional, args, strict=False), **kwargs))
            return function(*args, **kwargs)

        return checked

    return decorate


def random_state_from(seed: Any) -> "np.random.RandomState":
    """Return the generator that scikit-learn would draw from. None means NumPy's global one."""
    if seed is None:
        return np.random.mtrand._rand
    return seed if isinstance(seed, np.random.RandomState) else np.random.RandomState(seed)
