"""What a class needs for its conversion, beyond a copy of its parameters and public fitted attributes."""

from collections.abc import Callable
from typing import Any, NamedTuple, NoReturn


def _nothing(source: Any, target: Any) -> None:
    pass


class Rule(NamedTuple):
    """How to complete a fitted model of the other library.

    Each function takes the source and the target, which already has copies of the public attributes, and sets the
    target's private ones.
    """

    to_sklearn: Callable[[Any, Any], None] = _nothing
    from_sklearn: Callable[[Any, Any], None] = _nothing
    own_attributes: tuple[str, ...] = ()  # public fitted attributes that scikit-learn lacks
    derived_attributes: tuple[str, ...] = ()  # those that scikit-learn predicts from, and fastml only reports


def refuse(model: Any, what: str) -> NoReturn:
    """Raise the error for a feature of a fastml model that scikit-learn lacks."""
    raise ValueError(f"This {type(model).__name__} cannot be converted, because scikit-learn has no {what}.")
