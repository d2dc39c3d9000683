"""Recognising and refusing Dask's collections, without importing Dask."""

import sys
from types import FrameType
from typing import Any


def is_dask(values: Any) -> bool:
    """Return whether the value is a Dask array, frame or series."""
    return type(values).__module__.startswith(("dask.array.", "dask.dataframe.")) and getattr(values, "ndim", 0) > 0


def refuse_dask(values: Any, name: str) -> None:
    """Raise an error for a Dask collection, or a wrapper of one, that would otherwise be loaded whole in silence."""
    if hasattr(type(values), "__dask_graph__") and values.__dask_graph__() is not None:
        raise TypeError(
            f"{_public_caller()} cannot take Dask input for {name}. If it fits in memory, pass {name}.compute(). "
            "Otherwise pass a sample, or one chunk at a time where there is a partial_fit."
        )


def _public_caller() -> str:
    """Return the name of the innermost running method of an estimator, or else of the function that the user called."""
    frame: FrameType | None = sys._getframe()
    caller = "fastml"
    while frame is not None and frame.f_globals.get("__name__", "").startswith("fastml."):
        name, owner = frame.f_code.co_name, frame.f_locals.get("self")
        if not name.startswith("_") and hasattr(owner, "get_params") and hasattr(owner, name):
            return f"{type(owner).__name__}.{name}"
        if not name.startswith("_") and "<locals>" not in frame.f_code.co_qualname:
            caller = frame.f_code.co_qualname
        frame = frame.f_back
    return caller
