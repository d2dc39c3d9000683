"""Transformers that fill in missing values, or mark where they are."""

from .._core.compat.public import publish
from ._indicator import MissingIndicator
from ._simple import SimpleImputer

__all__ = ["MissingIndicator", "SimpleImputer"]

publish(__name__)
