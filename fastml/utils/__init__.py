"""Shuffling and resampling rows."""

from .._core.compat.public import publish
from ._resampling import resample, shuffle

__all__ = ["resample", "shuffle"]

publish(__name__)
