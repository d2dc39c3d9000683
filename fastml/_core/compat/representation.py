"""An estimator's default parameters, and its `repr`, which shows those that differ from them."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

from ..config import setting

_LINE_WIDTH = 80
_MAX_ITEMS = 30


def _default_parameters(cls: Any) -> dict[str, Any]:
    """Return the default of each parameter of the constructor, sorted by name."""
    if cls.__init__ is object.__init__:
        return {}
    parameters = list(inspect.signature(cls.__init__).parameters.values())[1:]
    if any(parameter.kind == parameter.VAR_POSITIONAL for parameter in parameters):
        raise RuntimeError(f"{cls.__name__} must name each parameter of __init__, and cannot take *args.")
    return {p.name: p.default for p in sorted(parameters, key=lambda p: p.name) if p.kind != p.VAR_KEYWORD}


default_parameters: Callable[[type], dict[str, Any]] = functools.cache(_default_parameters)


def format_value(value: Any, column: int = 0, width: float = _LINE_WIDTH) -> str:
    """Return the text of a value that starts at `column`, broken between items where it would pass `width`."""
    if hasattr(value, "get_params") and not isinstance(value, type):
        defaults = default_parameters(type(value))
        items = [
            (f"{name}=", given)
            for name, given in sorted(value.get_params(deep=False).items())
            if not setting("print_changed_only") or name not in defaults or repr(given) != repr(defaults[name])
        ]
        opening, closing = f"{type(value).__name__}(", ")"
    elif type(value) is dict:
        items, opening, closing = [(f"{key!r}: ", value[key]) for key in sorted(value, key=repr)], "{", "}"
    elif type(value) is list:
        items, opening, closing = [("", item) for item in value], "[", "]"
    elif type(value) is tuple:
        items, opening, closing = [("", item) for item in value], "(", ",)" if len(value) == 1 else ")"
    else:
        return repr(value)

    if len(items) > _MAX_ITEMS:
        items, closing = items[:_MAX_ITEMS], f", ...{closing}"
    flat = [label + format_value(item, width=float("inf")) for label, item in items]
    whole = opening + ", ".join(flat) + closing
    if column + len(whole) <= width:
        return whole

    column += len(opening)
    lines: list[str] = []
    room = 0.0  # left on the last line
    for (label, item), text in zip(items, flat, strict=True):
        if len(text) + 2 <= room:
            lines[-1] += f", {text}"
            room -= len(text) + 2
        else:
            lines.append(label + format_value(item, column + len(label), width))
            room = width - column - len(text) - 1
    return opening + (",\n" + " " * column).join(lines) + closing
