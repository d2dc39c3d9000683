"""Compiling a user's function of two rows with Numba."""

import functools
import inspect
from collections.abc import Callable, Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numba
import numpy as np

from .metrics import UserMetric

_ROWS = numba.types.Array(numba.float64, 2, "C", readonly=True)
_MAX_COPIED_BYTES = 10**6  # Numba copies a contiguous global array up to this size, and reads any other in place


class CannotCompile(Exception):
    """Numba cannot compile a metric. The message gives the reason."""


def compile_table(metric: UserMetric) -> Callable[[np.ndarray, np.ndarray, np.ndarray], None]:
    """Return a function that fills `out` with the distances from `queries` to `rows`, without the GIL."""
    function, parameters = metric
    while isinstance(function, functools.partial) and not function.args:
        parameters = {**function.keywords, **parameters}
        function = function.func
    source = getattr(function, "py_func", function)  # it may be compiled already
    if not isinstance(source, FunctionType):
        raise CannotCompile("it is not a plain function")
    bound = inspect.signature(source, follow_wrapped=False).bind(None, None, **parameters)
    bound.apply_defaults()
    if bound.kwargs:
        raise CannotCompile("it takes keyword-only arguments")
    extras = tuple(np.asarray(value) if _is_list_of_numbers(value) else value for value in bound.args[2:])
    try:
        extra_types = numba.typeof(extras)
    except (ValueError, numba.NumbaError) as error:
        raise CannotCompile(_reason(error)) from None
    fill = _compile(function, extra_types, (source.__code__, *map(_fingerprint, _frozen_values(source))))
    if isinstance(fill, str):
        raise CannotCompile(fill)
    return lambda queries, rows, out: fill(queries, rows, out, extras)


@functools.lru_cache(maxsize=32)
def _compile(function: Any, extra_types: Any, frozen: tuple[Any, ...]) -> Any:
    """Return the compiled loop, or the reason that compilation failed. `frozen` serves only as a key of the cache."""
    distance = function if hasattr(function, "py_func") else numba.njit(function, boundscheck=True, error_model="numpy")

    def fill(queries: np.ndarray, rows: np.ndarray, out: np.ndarray, extras: tuple[Any, ...]) -> None:
        for i in range(len(queries)):
            for j in range(len(rows)):
                out[i, j] = distance(queries[i], rows[j], *extras)

    try:
        return numba.njit(numba.void(_ROWS, _ROWS, numba.float64[:, ::1], extra_types), nogil=True)(fill)
    except Exception as error:  # Numba's failures share no base class
        return _reason(error)


def _reason(error: Exception) -> str:
    lines = (line.strip() for line in str(error).splitlines())
    return next((line for line in lines if line and "Failed in nopython mode" not in line), type(error).__name__)


def _is_list_of_numbers(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, (int, float)) for item in value)


def _names(code: CodeType) -> Iterator[str]:
    """Yield the global and attribute names that a function uses, in nested functions too."""
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


def _frozen_values(function: FunctionType) -> Iterator[Any]:
    """Yield the globals and closure values that Numba treats as constants, through any depth of modules."""
    names, seen = list(_names(function.__code__)), set()
    try:
        reached = [cell.cell_contents for cell in function.__closure__ or ()]
    except ValueError:
        raise CannotCompile("it names a variable that has no value yet") from None
    reached += map(function.__globals__.get, names)
    while reached:
        yield (value := reached.pop())
        if isinstance(value, ModuleType) and value not in seen:
            seen.add(value)
            reached += map(vars(value).get, names)


class _Identity:
    """A key that is equal only for the same object. It keeps the object alive, so no other can take its address."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def __hash__(self) -> int:
        return id(self.value)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Identity) and other.value is self.value


def _fingerprint(value: Any) -> Any:
    """Return a hashable value that changes when compiled code that reads the given one goes out of date."""
    if isinstance(value, np.ndarray):
        is_copied = value.flags.forc and value.nbytes <= _MAX_COPIED_BYTES
        contents = value.tobytes() if is_copied else (_Identity(value), value.ctypes.data)
        return value.dtype, value.shape, value.strides, contents
    if isinstance(value, tuple):
        return type(value), *map(_fingerprint, value)
    return (type(value), repr(value)) if np.isscalar(value) else _Identity(value)
