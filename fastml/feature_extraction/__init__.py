"""Turning raw data into columns of numbers. `text` does so for documents."""

from .._core.compat.public import publish
from . import text

__all__ = ["text"]

publish(__name__)
