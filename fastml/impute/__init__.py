"""Filling in missing values."""

from ._indicator import MissingIndicator
from ._simple import SimpleImputer

__all__ = ["MissingIndicator", "SimpleImputer"]
